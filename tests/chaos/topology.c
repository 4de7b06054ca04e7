#include "tests/chaos/topology.h"

Topology topology_of_seed(unsigned seed)
{
    static const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};
    Random rng = {seed * UINT64_C(0x9E3779B97F4A7C15)};
    Topology topology = {.engines = {[SOURCE] = engines[seed % 3],
                                     [TARGET] = engines[seed / 3 % 3],
                                     [CONTROL] = engines[seed / 9 % 3]},
                         .control_at = CONTROL};
    const Role partner = random_below(&rng, 3) == 0 ? SOURCE : TARGET;
    if (topology.engines[CONTROL] == topology.engines[partner] && seed / 27 % 2 == 1)
        topology.control_at = partner;
    topology.shares_hosts = seed / 27 % 2 == 1 && random_below(&rng, 2) == 0;
    topology.odbc = random_below(&rng, 2) == 0;
    topology.journal = random_below(&rng, 4) == 0;
    topology.base_aggregate = random_below(&rng, 2) == 0;
    topology.enhanced = random_below(&rng, 4) == 0;
    topology.parallel = topology.engines[SOURCE] == &postgresql_engine &&
                        topology.engines[TARGET] == &postgresql_engine && seed / 27 % 2 == 1;
    topology.odbc = topology.odbc && !topology.parallel;
    topology.commit_count = random_below(&rng, 3);
    return topology;
}

const char *role_name(Role role)
{
    return role == SOURCE ? "source" : role == CONTROL ? "control" : "target";
}

const char *topology_describe(const Topology *topology)
{
    static char description[120];
    const bool apart = topology->control_at == CONTROL;
    snprintf(description, sizeof description, "%s-%s-%s/%s%s%s%s%s%s", topology->engines[SOURCE]->name,
             apart ? topology->engines[CONTROL]->name : role_name(topology->control_at),
             topology->engines[TARGET]->name, topology->odbc ? "odbc" : "native",
             topology->shares_hosts ? ",shared" : "", topology->journal ? ",journal" : "",
             topology->base_aggregate ? ",base" : "", topology->enhanced ? ",enhanced" : "",
             topology->parallel ? ",parallel" : "");
    return description;
}

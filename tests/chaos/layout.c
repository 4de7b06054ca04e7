#include "tests/chaos/layout.h"

Layout layout_of_seed(unsigned seed)
{
    static const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};
    Dice dice = {seed * UINT64_C(0x9E3779B97F4A7C15)};
    Layout layout = {.engines = {[SOURCE] = engines[seed % 3],
                                 [TARGET] = engines[seed / 3 % 3],
                                 [CONTROL] = engines[seed / 9 % 3]},
                     .control_at = CONTROL};
    const Role partner = roll(&dice, 3) == 0 ? SOURCE : TARGET;
    if (layout.engines[CONTROL] == layout.engines[partner] && seed / 27 % 2 == 1)
        layout.control_at = partner;
    layout.shares_hosts = seed / 27 % 2 == 1 && roll(&dice, 2) == 0;
    layout.odbc = roll(&dice, 2) == 0;
    layout.journal = roll(&dice, 4) == 0;
    layout.base_aggregate = roll(&dice, 2) == 0;
    layout.enhanced = roll(&dice, 4) == 0;
    layout.parallel = layout.engines[SOURCE] == &postgresql_engine &&
                      layout.engines[TARGET] == &postgresql_engine && seed / 27 % 2 == 1;
    layout.odbc = layout.odbc && !layout.parallel;
    layout.commit_count = roll(&dice, 3);
    return layout;
}

const char *role_name(Role role)
{
    return role == SOURCE ? "source" : role == CONTROL ? "control" : "target";
}

const char *layout_describe(const Layout *layout)
{
    static char description[120];
    const bool apart = layout->control_at == CONTROL;
    snprintf(description, sizeof description, "%s-%s-%s/%s%s%s%s%s%s", layout->engines[SOURCE]->name,
             apart ? layout->engines[CONTROL]->name : role_name(layout->control_at),
             layout->engines[TARGET]->name, layout->odbc ? "odbc" : "native",
             layout->shares_hosts ? ",shared" : "", layout->journal ? ",journal" : "",
             layout->base_aggregate ? ",base" : "", layout->enhanced ? ",enhanced" : "",
             layout->parallel ? ",parallel" : "");
    return description;
}

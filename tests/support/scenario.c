#include "tests/support/scenario.h"

#include "tests/support/server_script.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    HUNG_SECONDS = 300
};

static const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};

typedef struct {
    char name[160];
    void (*body)(void);
    const Engine *source_engine;
    const Engine *target_engine;
    const char *transport;
    bool passed;
} Case;

static Case *cases;
static size_t case_count;

Db *source;
Db *target;

static void add_case(const char *name, void (*body)(void), const Engine *from, const Engine *to,
                     const char *transport)
{
    Case added = {.body = body, .source_engine = from, .target_engine = to, .transport = transport};
    snprintf(added.name, sizeof added.name, "%s/%s%s%s/%s", name, from->name, to ? "-" : "",
             to ? to->name : "", transport);
    const char *filter = getenv("DPR_TEST");
    if (filter && !strstr(added.name, filter))
        return;

    Case *grown = realloc(cases, (case_count + 1) * sizeof *cases);
    if (!grown)
        abort();
    cases = grown;
    cases[case_count++] = added;
}

static size_t number_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? strtoul(value, NULL, 10) : 0;
}

static bool is_share(const char *name)
{
    const char *share = getenv("DPR_TEST_SHARE");
    return strcmp(share ? share : "", name) == 0;
}

/* Chooses a scenario's pairs and transport. The hash of the name spreads the scenarios of one run over all
 * pairs. The rotation, which tests/support/run advances with each commit, moves each on to its next pairs. */
static size_t turn_of(const char *name)
{
    uint32_t hash = 2166136261U;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    return (hash >> 8) + number_variable("DPR_TEST_ROTATION");
}

/* A pair comes round every `pairs` turns, and then has the transport that it did not have last time. */
static const char *transport_of(size_t turn, size_t pairs)
{
    return (turn % pairs + turn / pairs + is_share("2")) % 2 ? "odbc" : "native";
}

/* A NULL transport stands for both. MariaDB has no native one, so a scenario on it alone runs once. */
static void add_pair(const char *name, void (*body)(void), const Engine *from, const Engine *to,
                     const char *transport)
{
    const char *asked = getenv("DPR_TRANSPORT");
    if (asked && *asked)
        transport = strcmp(asked, "odbc") == 0 ? "odbc" : "native";
    if (!transport && (from->id | (to ? to->id : NONE)) != MARIADB)
        add_case(name, body, from, to, "native");
    add_case(name, body, from, to, transport ? transport : "odbc");
}

/* For NONE the list is one NULL. */
static size_t list_engines(unsigned wanted, const Engine **list)
{
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(engines); i++)
        if (wanted & engines[i]->id)
            list[count++] = engines[i];
    if (count == 0)
        list[count++] = NULL;
    return count;
}

/* Shares 1 and 2 together are one diagonal of the table of pairs, with each engine once as source and once as
 * target. Share 2 has one pair of it, and share 1 the others. In as many turns as there are pairs, each share
 * has every pair. */
static bool is_in_share(size_t turn, size_t from, size_t sources, size_t to, size_t targets)
{
    if (sources * targets == 1)
        return true;
    if (sources > 1 && targets > 1 && (from + turn) % targets != to)
        return false;
    const bool in_second = sources > 1 ? turn / targets % sources == from : turn % targets == to;
    return in_second == is_share("2");
}

/* `pair` is like sqlite-postgresql. A scenario without a target needs only the source to match. */
static bool is_pair(const char *pair, const Engine *from, const Engine *to)
{
    const size_t size = strlen(from->name);
    return strncmp(pair, from->name, size) == 0 && pair[size] == '-' &&
           (!to || strcmp(pair + size + 1, to->name) == 0);
}

/* For a run on another version of PostgreSQL: one pair, with that engine on each side that can have it. */
static void add_postgresql_pair(const char *name, void (*body)(void), unsigned sources, unsigned targets)
{
    const Engine *from[LENGTH(engines)];
    const Engine *to[LENGTH(engines)];
    const size_t turn = turn_of(name) + (size_t)postgresql_version();
    const size_t from_count = list_engines(sources & POSTGRESQL ? POSTGRESQL : sources, from);
    const size_t to_count = list_engines(targets & POSTGRESQL ? POSTGRESQL : targets, to);
    if (from[turn % from_count] && ((sources | targets) & POSTGRESQL))
        add_case(name, body, from[turn % from_count], to[turn % to_count],
                 transport_of(turn, from_count * to_count));
}

/* The sample moves on by one scenario with each rotation, and by one more after each round of the pairs.
 * Without that extra step, every third scenario would always be sampled on the same diagonal. */
static bool is_in_sample(void)
{
    static size_t seen;
    const size_t step = number_variable("DPR_TEST_SAMPLE");
    const size_t rotation = number_variable("DPR_TEST_ROTATION");
    const size_t rounds = rotation / (LENGTH(engines) * LENGTH(engines));
    return step < 2 || (seen++ + rotation + rounds) % step == 0;
}

void add_scenario(const char *name, void (*body)(void), unsigned sources, unsigned targets)
{
    if (!is_in_sample())
        return;
    const char *pair = getenv("DPR_TEST_PAIR");
    const bool one_pair = pair && *pair;
    if (!one_pair && is_share("postgresql")) {
        add_postgresql_pair(name, body, sources, targets);
        return;
    }
    const Engine *from[LENGTH(engines)];
    const Engine *to[LENGTH(engines)];
    const size_t from_count = list_engines(sources, from);
    const size_t to_count = list_engines(targets, to);
    const size_t turn = turn_of(name);
    for (size_t i = 0; i < from_count && from[i]; i++) {
        for (size_t j = 0; j < to_count; j++) {
            if (one_pair) {
                if (is_pair(pair, from[i], to[j]))
                    add_pair(name, body, from[i], to[j], transport_of(turn, 1));
            } else if (is_share("")) {
                add_pair(name, body, from[i], to[j], NULL);
            } else if (is_in_share(turn, i, from_count, j, to_count)) {
                add_pair(name, body, from[i], to[j], transport_of(turn, from_count * to_count));
            }
        }
    }
}

static void run_case(void **state)
{
    Case *current = *state;
    /* Ends the program if a scenario blocks outside eventually(), which has its own limit. */
    alarm(HUNG_SECONDS);
    fixture_begin();
    set_env("DPR_TRANSPORT", current->transport);
    for (size_t i = 0; i < LENGTH(engines); i++)
        append_file(scratch("../home/odbcinst.ini"), engines[i]->odbcinst_entry);
    source = new_database(current->source_engine, "origin");
    target = current->target_engine ? new_database(current->target_engine, "mirror") : NULL;
    current->body();
    current->passed = true;
}

static int end_case(void **state)
{
    const Case *current = *state;
    if (!current->passed)
        print_transcript();
    fixture_end();
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < case_count; i++)
            puts(cases[i].name);
        return EXIT_SUCCESS;
    }
    if (case_count == 0)
        return EXIT_SUCCESS;

    struct CMUnitTest *tests = calloc(case_count, sizeof *tests);
    if (!tests)
        abort();
    for (size_t i = 0; i < case_count; i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, NULL, end_case, &cases[i]};

    server_script_remember_environment();
    int failures = _cmocka_run_group_tests("scenarios", tests, case_count, NULL, NULL);
    for (size_t i = 0; i < LENGTH(engines); i++) {
        if (engines[i]->stop)
            engines[i]->stop();
    }
    free(tests);
    free(cases);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

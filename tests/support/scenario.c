#include "tests/support/scenario.h"

#include "tests/support/keeper.h"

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

static size_t lot_of(const char *name)
{
    uint32_t hash = 2166136261U;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    return hash >> 8;
}

/* Each share has one transport, and the other share the other. MariaDB has no native one, so a scenario on it
 * alone runs once. */
static void add_pair(const char *name, void (*body)(void), const Engine *from, const Engine *to)
{
    const char *asked = getenv("DPR_TRANSPORT");
    const char *share = getenv("DPR_TEST_SHARE");
    const bool has_choice = (from->id | (to ? to->id : NONE)) != MARIADB;
    if (asked && *asked) {
        add_case(name, body, from, to, strcmp(asked, "odbc") == 0 ? "odbc" : "native");
    } else if (share && *share) {
        add_case(name, body, from, to,
                 (strcmp(share, "2") == 0) == (lot_of(name) / 64 % 2 == 0) ? "odbc" : "native");
    } else {
        if (has_choice)
            add_case(name, body, from, to, "native");
        add_case(name, body, from, to, "odbc");
    }
}

static size_t choose(unsigned wanted, const Engine **chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(engines); i++)
        if (wanted & engines[i]->id)
            chosen[count++] = engines[i];
    if (count == 0)
        chosen[count++] = NULL;
    return count;
}

/* The two shares together have one diagonal of the pairs, with each engine once as source and once as target.
 * Share 2 has one pair of it, and share 1 the others. The scenario's name decides which. */
static bool is_in_share(const char *name, size_t from, size_t sources, size_t to, size_t targets)
{
    const char *share = getenv("DPR_TEST_SHARE");
    if (!share || !*share || sources * targets == 1)
        return true;
    const size_t turn = lot_of(name);
    if (sources > 1 && targets > 1 && (from + turn) % targets != to)
        return false;
    const bool is_drawn = sources > 1 ? turn / targets % sources == from : turn % targets == to;
    return is_drawn == (strcmp(share, "2") == 0);
}

static bool is_postgresql_share(void)
{
    const char *share = getenv("DPR_TEST_SHARE");
    return share && strcmp(share, "postgresql") == 0;
}

/* For a run on another version of PostgreSQL: one pair, with that engine on each side that can have it. */
static void add_postgresql_pair(const char *name, void (*body)(void), unsigned sources, unsigned targets)
{
    const Engine *from[LENGTH(engines)];
    const Engine *to[LENGTH(engines)];
    const size_t turn = lot_of(name) + (size_t)postgresql_version();
    const size_t from_count = choose(sources & POSTGRESQL ? POSTGRESQL : sources, from);
    const size_t to_count = choose(targets & POSTGRESQL ? POSTGRESQL : targets, to);
    if ((sources | targets) & POSTGRESQL)
        add_case(name, body, from[turn % from_count], to[turn % to_count], turn % 2 ? "odbc" : "native");
}

static bool is_in_sample(void)
{
    static long seen;
    const char *sample = getenv("DPR_TEST_SAMPLE");
    const long step = sample ? strtol(sample, NULL, 10) : 1;
    return step < 2 || seen++ % step == 0;
}

void add_scenario(const char *name, void (*body)(void), unsigned sources, unsigned targets)
{
    if (!is_in_sample())
        return;
    if (is_postgresql_share()) {
        add_postgresql_pair(name, body, sources, targets);
        return;
    }
    const Engine *from[LENGTH(engines)];
    const Engine *to[LENGTH(engines)];
    const size_t from_count = choose(sources, from);
    const size_t to_count = choose(targets, to);
    for (size_t i = 0; i < from_count && from[i]; i++)
        for (size_t j = 0; j < to_count; j++)
            if (is_in_share(name, i, from_count, j, to_count))
                add_pair(name, body, from[i], to[j]);
}

static void run_case(void **state)
{
    Case *current = *state;
    /* Ends the program if a scenario blocks outside eventually(), which has its own limit. */
    alarm(HUNG_SECONDS);
    scene_begin();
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
    scene_end();
    return 0;
}

int main(void)
{
    if (case_count == 0)
        return EXIT_SUCCESS;

    struct CMUnitTest *tests = calloc(case_count, sizeof *tests);
    if (!tests)
        abort();
    for (size_t i = 0; i < case_count; i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, NULL, end_case, &cases[i]};

    keeper_remember_environment();
    int failures = _cmocka_run_group_tests("scenarios", tests, case_count, NULL, NULL);
    for (size_t i = 0; i < LENGTH(engines); i++) {
        if (engines[i]->stop)
            engines[i]->stop();
    }
    free(tests);
    free(cases);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

#include "tests/support/scenario.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    HUNG_SECONDS = 300
};

static const Engine *const engines[] = {&sqlite_engine, &postgresql_engine};

typedef struct {
    char name[160];
    void (*body)(void);
    const Engine *source_engine;
    const Engine *target_engine;
    bool passed;
} Case;

static Case *cases;
static size_t case_count;

Db *source;
Db *target;

static void add_case(const char *name, void (*body)(void), const Engine *from, const Engine *to)
{
    Case added = {.body = body, .source_engine = from, .target_engine = to};
    snprintf(added.name, sizeof added.name, "%s/%s%s%s", name, from->name, to ? "-" : "", to ? to->name : "");
    const char *filter = getenv("DPR_TEST");
    if (filter && !strstr(added.name, filter))
        return;

    Case *grown = realloc(cases, (case_count + 1) * sizeof *cases);
    if (!grown)
        abort();
    cases = grown;
    cases[case_count++] = added;
}

void add_scenario(const char *name, void (*body)(void), unsigned sources, unsigned targets)
{
    bool mixed_only = sources == ANY && targets == ANY && getenv("DPR_TEST_MIXED");
    for (size_t i = 0; i < LENGTH(engines); i++) {
        if (!(sources & engines[i]->id))
            continue;
        if (targets == NONE)
            add_case(name, body, engines[i], NULL);
        for (size_t j = 0; j < LENGTH(engines); j++) {
            if ((targets & engines[j]->id) && !(mixed_only && i == j))
                add_case(name, body, engines[i], engines[j]);
        }
    }
}

static void run_case(void **state)
{
    Case *current = *state;
    /* Ends the program if a scenario blocks outside eventually(), which has its own limit. */
    alarm(HUNG_SECONDS);
    scene_begin();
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

    for (size_t i = 0; i < LENGTH(engines); i++) {
        if (engines[i]->start)
            engines[i]->start();
    }
    int failures = _cmocka_run_group_tests("scenarios", tests, case_count, NULL, NULL);
    for (size_t i = 0; i < LENGTH(engines); i++) {
        if (engines[i]->stop)
            engines[i]->stop();
    }
    free(tests);
    free(cases);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

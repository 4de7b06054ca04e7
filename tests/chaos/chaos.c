/*
 * chaos                               the short suite, or its share
 * chaos random SEED FAULTS [WORD]     random faults, only those whose name contains the word
 * chaos commands SEED ROUNDS [FIRST]  interrupts every command
 * chaos sweep SEED STRIDE             interrupts a cycle at every STRIDEth step
 *
 * The seed chooses the topology too. See docs/chaos.md.
 */
#include "tests/chaos/commands.h"
#include "tests/chaos/counters.h"
#include "tests/chaos/interrupt.h"
#include "tests/chaos/random_faults.h"
#include "tests/chaos/regressions.h"

#include <stdlib.h>
#include <string.h>

#define CORRECT_BUILD "dpr-stopping"

typedef struct ChaosTest ChaosTest;

struct ChaosTest {
    const char *name;
    void (*body)(const ChaosTest *test);
    void (*reduced)(Cluster *cluster);
    const char *only; /* the WORD or FIRST argument */
    Topology topology;
    int share; /* the DPR_TEST_SHARE that runs it; 0 for any */
    int size;  /* the FAULTS, ROUNDS or STRIDE argument */
    unsigned seed;
    bool quick;
    bool passed;
    char title[242];
};

static void expect_no_violation(const Cluster *cluster)
{
    if (cluster->violation)
        give_up("violated guarantee: %s", cluster->violation);
}

static void random_faults(const ChaosTest *test)
{
    Cluster *cluster = cluster_open(&test->topology, test->seed, CORRECT_BUILD);
    random_faults_run(
        cluster,
        &(RandomFaults){.faults = test->size, .only = test->only, .quick = test->quick, .group = "fault"});
    expect_no_violation(cluster);
}

static void interrupt_commands(const ChaosTest *test)
{
    Cluster *cluster = cluster_open(&test->topology, test->seed, CORRECT_BUILD);
    interrupt_commands_run(cluster, test->only ? (int)strtol(test->only, NULL, 10) : 1, test->size);
    expect_no_violation(cluster);
}

static void sweep(const ChaosTest *test)
{
    Cluster *cluster = cluster_open(&test->topology, test->seed, CORRECT_BUILD);
    sweep_run(cluster, test->size);
    expect_no_violation(cluster);
}

static void reduced(const ChaosTest *test)
{
    test->reduced(cluster_open(&test->topology, test->seed, CORRECT_BUILD));
}

/* A faulty build must be detected from the target's rows, by the ordinary checks of a random test. */
static void expect_caught(const ChaosTest *test, const char *build)
{
    Cluster *cluster = cluster_open(&test->topology, test->seed, build);
    const int injected = random_faults_run(cluster, &(RandomFaults){.faults = test->size,
                                                                    .only = test->only,
                                                                    .quick = true,
                                                                    .group = "fault of a faulty build"});
    if (!cluster->violation)
        give_up("%s was not caught in %d faults", build, injected);
    if (!strstr(cluster->violation, "exactly once: ") && !strstr(cluster->violation, "consistent: "))
        give_up("%s was caught for something else: %s", build, cluster->violation);
    printf("%s was caught at fault %d: %.200s\n", build, injected, cluster->violation);
}

static void late_progress(const ChaosTest *test)
{
    expect_caught(test, "dpr-late-progress");
}

static void highest_number(const ChaosTest *test)
{
    expect_caught(test, "dpr-highest-number");
}

static bool starts_with_words(const char *line, const char *words)
{
    return strncmp(line, words, strlen(words)) == 0 && line[strlen(words)] == ' ';
}

static bool is_tested(const char *words)
{
    for (const CommandGroup *group = command_groups; group < command_groups + command_group_count; group++)
        for (size_t i = 0; i < group->count; i++)
            if (starts_with_words(group->commands[i].line, words) && !(group->commands[i].flags & SETUP_ONLY))
                return true;
    return false;
}

/* Each command must be interrupted, or shown to write nothing. The monitor reads as `status` does. */
static void every_command(const ChaosTest *test)
{
    static const struct {
        const char *words;
    } all_commands[] = {
#define COMMAND(id, handler, check, words, ...) {words},
#include "cli/commands.def"
#undef COMMAND
    };
    (void)test;
    for (size_t i = 0; i < LENGTH(all_commands); i++)
        if (!is_tested(all_commands[i].words) && !strstr("help explain monitor", all_commands[i].words))
            give_up("tests/chaos/commands.c has no entry for 'dpr %s'", all_commands[i].words);
}

#define LITE &sqlite_engine
#define PG &postgresql_engine
#define MARIA &mariadb_engine
#define ON(source, control, target)                                                                          \
    .topology.engines = {source, control, target}, .topology.control_at = CONTROL
#define IN_FILES ON(LITE, LITE, LITE)
#define CASE(case) .name = #case, .body = reduced, .reduced = case, .share = 1

/* The faulty builds are caught long before their last fault. */
static ChaosTest suite[] = {
    {"every_command_is_interrupted_or_only_reads", every_command, .share = 1, IN_FILES},
    {CASE(capture_outlasts_a_full_disk), IN_FILES},
    {CASE(a_member_that_is_there_already_gets_all_later_changes), IN_FILES},
    {CASE(a_second_unreplicate_leaves_nothing), IN_FILES},
    {CASE(a_second_removal_leaves_nothing), ON(MARIA, LITE, LITE), .topology.shares_hosts = true},
    {"random", random_faults, .share = 1, ON(PG, LITE, MARIA), .topology.shares_hosts = true,
     .topology.commit_count = 2},
    {"commands", interrupt_commands, .share = 1, IN_FILES, .size = 1},
    {"a_progress_row_outside_its_transaction_is_caught", late_progress, .share = 1, IN_FILES, .size = 500,
     .only = "kill Apply"},
    {"reading_by_highest_number_is_caught", highest_number, .share = 1, ON(PG, LITE, LITE), .size = 100,
     .only = "kill Apply"},
    {"random", random_faults, .share = 2, ON(LITE, LITE, PG), .topology.odbc = true,
     .topology.base_aggregate = true, .size = 8, .quick = true},
};

static void run_chaos_test(void **state)
{
    ChaosTest *test = *state;
    fixture_begin();
    test->body(test);
    test->passed = true;
}

static int end_chaos_test(void **state)
{
    const ChaosTest *test = *state;
    if (!test->passed)
        print_events();
    fixture_end();
    return 0;
}

static bool is_wanted(const ChaosTest *test)
{
    const char *share = getenv("DPR_TEST_SHARE");
    const char *filter = getenv("DPR_TEST");
    if (share && strcmp(share, "postgresql") == 0 && !strstr(test->title, "postgresql"))
        return false;
    return (!filter || strstr(test->title, filter)) &&
           (test->share == 0 || !share || !*share || (strcmp(share, "2") == 0) == (test->share == 2));
}

static int run_chaos_tests(ChaosTest *chaos_tests, size_t count)
{
    struct CMUnitTest tests[LENGTH(suite)];
    size_t wanted = 0;
    for (ChaosTest *test = chaos_tests; test < chaos_tests + count; test++) {
        snprintf(test->title, sizeof test->title, "%s/%s/seed=%u", test->name,
                 topology_describe(&test->topology), test->seed);
        if (is_wanted(test))
            tests[wanted++] = (struct CMUnitTest){test->title, run_chaos_test, NULL, end_chaos_test, test};
    }
    if (wanted == 0)
        return EXIT_SUCCESS;
    setvbuf(stdout, NULL, _IOLBF, 0);
    hosts_begin();
    const int failures = _cmocka_run_group_tests("chaos", tests, wanted, NULL, NULL);
    hosts_end();
    counters_print();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_suite(void)
{
    const char *seed = getenv("DPR_TEST_SEED");
    for (size_t i = 0; i < LENGTH(suite); i++)
        suite[i].seed = seed ? (unsigned)strtoul(seed, NULL, 10) : 1;
    return run_chaos_tests(suite, LENGTH(suite));
}

int main(int argc, char **argv)
{
    static ChaosTest kinds[] = {{.name = "random", .body = random_faults},
                                {.name = "commands", .body = interrupt_commands},
                                {.name = "sweep", .body = sweep}};
    if (argc == 1)
        return run_suite();
    for (ChaosTest *test = kinds; (argc == 4 || argc == 5) && test < kinds + LENGTH(kinds); test++) {
        test->seed = (unsigned)strtoul(argv[2], NULL, 10);
        test->topology = topology_of_seed(test->seed);
        test->size = (int)strtol(argv[3], NULL, 10);
        test->only = argv[4];
        if (strcmp(test->name, argv[1]) == 0 && test->size > 0)
            return run_chaos_tests(test, 1);
    }
    fputs("usage: chaos [random SEED FAULTS [WORD] | commands SEED ROUNDS [FIRST] | sweep SEED STRIDE]\n",
          stderr);
    return 2;
}

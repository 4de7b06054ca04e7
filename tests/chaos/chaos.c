/*
 * chaos                        the short suite, or its share
 * chaos storm SEED FAULTS [WORD]  one storm, with only the faults whose name holds the word
 * chaos tour SEED LAPS [FIRST]
 * chaos sweep SEED STRIDE
 *
 * The seed chooses the layout too. See docs/chaos.md.
 */
#include "tests/chaos/cases.h"
#include "tests/chaos/drills.h"
#include "tests/chaos/storm.h"
#include "tests/chaos/tally.h"
#include "tests/chaos/tour.h"

#include <stdlib.h>
#include <string.h>

#define SOUND_BUILD "dpr-stopping"

typedef struct Trial Trial;

struct Trial {
    const char *name;
    void (*body)(const Trial *trial);
    void (*reduced)(Rig *rig);
    const char *only; /* a storm's word, or a tour's first lap */
    Layout layout;
    int share; /* of CI */
    int size;  /* faults, laps or stride */
    unsigned seed;
    bool quick;
    bool passed;
    char title[242];
};

static void expect_kept(const Rig *rig)
{
    if (rig->broken)
        give_up("broken promise: %s", rig->broken);
}

static void storm(const Trial *trial)
{
    Rig *rig = rig_open(&trial->layout, trial->seed, SOUND_BUILD);
    storm_run(rig,
              &(Storm){.faults = trial->size, .only = trial->only, .quick = trial->quick, .group = "fault"});
    expect_kept(rig);
}

static void tour(const Trial *trial)
{
    Rig *rig = rig_open(&trial->layout, trial->seed, SOUND_BUILD);
    tour_run(rig, trial->only ? (int)strtol(trial->only, NULL, 10) : 1, trial->size);
    expect_kept(rig);
}

static void sweep(const Trial *trial)
{
    Rig *rig = rig_open(&trial->layout, trial->seed, SOUND_BUILD);
    sweep_run(rig, trial->size);
    expect_kept(rig);
}

static void reduced(const Trial *trial)
{
    trial->reduced(rig_open(&trial->layout, trial->seed, SOUND_BUILD));
}

/* It must be the rows at the target that give it away, in a storm like any other. */
static void expect_caught(const Trial *trial, const char *build)
{
    Rig *rig = rig_open(&trial->layout, trial->seed, build);
    const int struck = storm_run(rig, &(Storm){.faults = trial->size,
                                               .only = trial->only,
                                               .quick = true,
                                               .group = "fault of a faulty build"});
    if (!rig->broken)
        give_up("%s was not caught in %d faults", build, struck);
    if (!strstr(rig->broken, "exactly once: ") && !strstr(rig->broken, "consistent: "))
        give_up("%s was caught for something else: %s", build, rig->broken);
    printf("%s was caught at fault %d: %.200s\n", build, struck, rig->broken);
}

static void late_progress(const Trial *trial)
{
    expect_caught(trial, "dpr-late-progress");
}

static void highest_number(const Trial *trial)
{
    expect_caught(trial, "dpr-highest-number");
}

static bool starts_with_words(const char *line, const char *words)
{
    return strncmp(line, words, strlen(words)) == 0 && line[strlen(words)] == ' ';
}

static bool has_drill(const char *words)
{
    for (const Course *course = courses; course < courses + course_count; course++)
        for (size_t i = 0; i < course->count; i++)
            if (starts_with_words(course->drills[i].line, words) && !(course->drills[i].flags & PLAIN))
                return true;
    return false;
}

/* A tour interrupts each drill, or shows that it writes nothing. The monitor reads as `status` does. */
static void every_command(const Trial *trial)
{
    static const struct {
        const char *words;
    } commands[] = {
#define COMMAND(id, handler, check, words, ...) {words},
#include "cli/commands.def"
#undef COMMAND
    };
    (void)trial;
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (!has_drill(commands[i].words) && !strstr("help explain monitor", commands[i].words))
            give_up("tests/chaos/drills.c has no drill for 'dpr %s'", commands[i].words);
}

#define LITE &sqlite_engine
#define PG &postgresql_engine
#define MARIA &mariadb_engine
#define ON(source, control, target) .layout.engines = {source, control, target}, .layout.control_at = CONTROL
#define IN_FILES ON(LITE, LITE, LITE)
#define CASE(case) .name = #case, .body = reduced, .reduced = case, .share = 1

/* The faulty builds are caught long before their last fault. */
static Trial suite[] = {
    {"every_command_has_a_drill", every_command, .share = 1, IN_FILES},
    {CASE(capture_outlasts_a_full_disk), IN_FILES},
    {CASE(a_member_that_is_there_already_gets_all_later_changes), IN_FILES},
    {CASE(a_second_unreplicate_leaves_nothing), IN_FILES},
    {CASE(a_second_removal_leaves_nothing), ON(MARIA, LITE, LITE), .layout.shares_hosts = true},
    {"storm", storm, .share = 1, ON(PG, LITE, MARIA), .layout.shares_hosts = true, .layout.commit_count = 2},
    {"tour", tour, .share = 1, IN_FILES, .size = 1},
    {"a_progress_row_outside_its_transaction_is_caught", late_progress, .share = 1, IN_FILES, .size = 500,
     .only = "kill Apply"},
    {"reading_by_highest_number_is_caught", highest_number, .share = 1, ON(PG, LITE, LITE), .size = 100,
     .only = "kill Apply"},
    {"storm", storm, .share = 2, ON(LITE, LITE, PG), .layout.odbc = true, .layout.base_aggregate = true,
     .size = 8, .quick = true},
};

static void run_trial(void **state)
{
    Trial *trial = *state;
    scene_begin();
    trial->body(trial);
    trial->passed = true;
}

static int end_trial(void **state)
{
    const Trial *trial = *state;
    if (!trial->passed)
        print_story();
    scene_end();
    return 0;
}

static bool is_wanted(const Trial *trial)
{
    const char *share = getenv("DPR_TEST_SHARE");
    const char *filter = getenv("DPR_TEST");
    if (share && strcmp(share, "postgresql") == 0 && !strstr(trial->title, "postgresql"))
        return false;
    return (!filter || strstr(trial->title, filter)) &&
           (trial->share == 0 || !share || !*share || (strcmp(share, "2") == 0) == (trial->share == 2));
}

static int run_trials(Trial *trials, size_t count)
{
    struct CMUnitTest tests[LENGTH(suite)];
    size_t wanted = 0;
    for (Trial *trial = trials; trial < trials + count; trial++) {
        snprintf(trial->title, sizeof trial->title, "%s/%s/seed=%u", trial->name,
                 layout_describe(&trial->layout), trial->seed);
        if (is_wanted(trial))
            tests[wanted++] = (struct CMUnitTest){trial->title, run_trial, NULL, end_trial, trial};
    }
    if (wanted == 0)
        return EXIT_SUCCESS;
    setvbuf(stdout, NULL, _IOLBF, 0);
    hosts_begin();
    const int failures = _cmocka_run_group_tests("chaos", tests, wanted, NULL, NULL);
    hosts_end();
    tally_print();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_suite(void)
{
    const char *seed = getenv("DPR_TEST_SEED");
    for (size_t i = 0; i < LENGTH(suite); i++)
        suite[i].seed = seed ? (unsigned)strtoul(seed, NULL, 10) : 1;
    return run_trials(suite, LENGTH(suite));
}

int main(int argc, char **argv)
{
    static Trial kinds[] = {
        {.name = "storm", .body = storm}, {.name = "tour", .body = tour}, {.name = "sweep", .body = sweep}};
    if (argc == 1)
        return run_suite();
    for (Trial *trial = kinds; (argc == 4 || argc == 5) && trial < kinds + LENGTH(kinds); trial++) {
        trial->seed = (unsigned)strtoul(argv[2], NULL, 10);
        trial->layout = layout_of_seed(trial->seed);
        trial->size = (int)strtol(argv[3], NULL, 10);
        trial->only = argv[4];
        if (strcmp(trial->name, argv[1]) == 0 && trial->size > 0)
            return run_trials(trial, 1);
    }
    fputs("usage: chaos [storm SEED FAULTS [WORD] | tour SEED LAPS [FIRST] | sweep SEED STRIDE]\n", stderr);
    return 2;
}

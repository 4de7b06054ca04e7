#include "tests/support/scenario.h"

#include <ctype.h>

static Process *compared(Process *process)
{
    assert_same_tables(source, target);
    return process;
}

Process *copy(void)
{
    return compared(copy_with(NULL));
}

Process *replicate(void)
{
    return compared(replicate_with(NULL));
}

Process *apply_once(int status)
{
    return dpr(status, "apply", "Q", "--control", target->name, "--once");
}

long long refreshes(void)
{
    return number(target, "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'Y'");
}

static const char position_query[] =
    "SELECT synchpoint FROM {asn}ibmsnap_progress WHERE apply_qual = 'Q' AND set_name = 'MAIN'";

long long synchpoint(void)
{
    return number(target, position_query);
}

static void cycle_counting_refreshes(int expected)
{
    long long before = refreshes();
    compared(apply_once(DONE));
    long long found = refreshes() - before;
    if (found != expected)
        give_up("the cycle took %lld full refreshes, not %d", found, expected);
}

void cycle(void)
{
    cycle_counting_refreshes(0);
}

void cycle_with_refresh(void)
{
    cycle_counting_refreshes(1);
}

Process *cycle_stops(void)
{
    const char *rows = user_rows(target);
    const char *position = query(target, position_query);
    Process *apply = apply_once(FAILED);
    assert_unchanged(rows, user_rows(target));
    assert_rows(target, position_query, position);
    assert_rows(target, "SELECT DISTINCT status FROM {asn}ibmsnap_applytrail WHERE apperrm IS NOT NULL",
                "-1");
    return apply;
}

void request_refresh(void)
{
    dpr(DONE, "set", "refresh", "Q", "MAIN", "--control", target->name);
}

void await_in_step(Process *replicator)
{
    while_running(replicator, !difference(source, target));
}

Process *follow(void)
{
    Process *replicator = dpr_in_background("replicate", source->name, target->name, "--name", "Q");
    while_running(
        replicator,
        yields(target, "SELECT DISTINCT status FROM {asn}ibmsnap_applytrail WHERE status = 0", "0"));
    await_in_step(replicator);
    return replicator;
}

void assert_method(const char *methods)
{
    const char *used =
        query(target, "SELECT DISTINCT write_method FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'N'");
    const char *const *furthest = WORDS("PARK", "REPLAY", "REWORK", "NET");
    while (*furthest && !strstr(used, *furthest))
        furthest++;
    if (!*furthest || !strstr(methods, *furthest))
        give_up("the trail shows the methods '%s', where the furthest should be %s", used, methods);
}

long long captured(const char *table)
{
    const char *change_table =
        query(source, text("SELECT cd_table FROM {asn}ibmsnap_register WHERE source_table = '%s'", table));
    return number(source, text("SELECT count(ibmsnap_operation) FROM {asn}\"%s\"", change_table));
}

static int count_messages(const char *output)
{
    int count = 0;
    for (const char *line = output; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if ((strncmp(line, "ASN", 3) == 0 || strncmp(line, "DPR", 3) == 0) && isdigit((unsigned char)line[3]))
            count++;
    }
    return count;
}

Process *run_refused(int status, const char *const *words)
{
    const char *before = everything();
    Process *process = finish(start_program(words, ""), status);
    if (count_messages(process->err) != 1)
        give_up("%s should give exactly one message", process->command);
    assert_unchanged(before, everything());
    return process;
}

void check_mentions(const char *output, const char *const *words, bool expected)
{
    for (; *words; words++) {
        if (mentions(output, *words) != expected)
            give_up("'%s' should %sbe in: %.3000s", *words, expected ? "" : "not ", output);
    }
}

const char *all_output(const Process *process)
{
    return text("%s%s", process->out, process->err);
}

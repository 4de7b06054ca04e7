/* ASNCLP's statements for subscription sets, and for the statements that those run. */
#include "cli/script/asnclp_reader.h"

#include "cli/timetable.h"

static void read_set_type(Asnclp *reader)
{
    const Word *type = asnclp_here(reader);
    const size_t chosen = asnclp_choose(reader, "R|U|P");
    if (chosen == 2)
        asnclp_refuse(reader, type, "dpr has no peer-to-peer sets",
                      "Use SETTYPE U, with members of TYPE REPLICA.");
    const Word *way = asnclp_here(reader);
    if (chosen == 1 && (asnclp_accept(reader, "F ONLY") || asnclp_accept(reader, "S ONLY")))
        asnclp_refuse(reader, way, "both ways of a set go by the same settings", "Leave this out.");
}

static void read_timing(Asnclp *reader, Arguments *arguments)
{
    static const char *const timings[] = {"*EVENT", "*INTERVAL", "*BOTH", "*CONTINUOUS"};
    const char *timing = timings[asnclp_choose(reader, "EVENT|INTERVAL|BOTH EVENT|CONTINUOUS")];
    const bool both = text_equal(timing, "*BOTH");
    asnclp_give_special(reader, arguments, P_TIMING, timing);
    if (both || text_equal(timing, "*EVENT"))
        asnclp_give(reader, arguments, P_EVENT, asnclp_text(reader, "an event"));
    if (both)
        asnclp_expect(reader, "INTERVAL");
    if (both || text_equal(timing, "*INTERVAL"))
        asnclp_give(reader, arguments, P_INTERVAL, asnclp_text(reader, "a number of minutes"));
}

static bool read_clause(Asnclp *reader, Arguments *arguments)
{
    static const char *const activations[] = {"*NO", "*YES", "*ONCE"};
    const Word *first = asnclp_here(reader);
    if (asnclp_accept(reader, "ACTIVATE")) {
        asnclp_give_special(reader, arguments, P_ACTIVATE, activations[asnclp_choose(reader, "NO|YES|ONCE")]);
    } else if (asnclp_accept(reader, "SETTYPE")) {
        read_set_type(reader);
    } else if (asnclp_accept(reader, "TIMING")) {
        read_timing(reader, arguments);
    } else if (asnclp_accept(reader, "COMMIT COUNT NULL")) {
        asnclp_give_special(reader, arguments, P_CMTCNT, "*NULL");
    } else if (asnclp_accept(reader, "COMMIT COUNT")) {
        asnclp_give(reader, arguments, P_CMTCNT, asnclp_text(reader, "a number"));
    } else if (asnclp_accept(reader, "START DATE")) {
        asnclp_text(reader, "a date");
        if (asnclp_accept(reader, "TIME"))
            asnclp_text(reader, "a time");
        asnclp_ignore(reader, first, "a set is first due as soon as it is active");
    } else if (asnclp_accept(reader, "NONIBM SOURCE SERVER")) {
        asnclp_refuse(reader, first, "dpr reaches a source directly, and not through a federated server",
                      "Name it with SET SERVER CAPTURE.");
    } else {
        return false;
    }
    return true;
}

static Arguments *read_set(Asnclp *reader, CommandId id)
{
    Arguments *arguments = asnclp_command(reader, id);
    asnclp_give_set(reader, arguments);
    while (read_clause(reader, arguments))
        continue;
    return arguments;
}

void asnclp_create_set(Asnclp *reader)
{
    Arguments *arguments = read_set(reader, COMMAND_SET_ADD);
    if (!arguments->given[P_ACTIVATE])
        asnclp_give_flag(reader, arguments, P_ACTIVATE, false);
}

void asnclp_alter_set(Asnclp *reader)
{
    const bool *given = read_set(reader, COMMAND_SET_ALTER)->given;
    if (given[P_ACTIVATE] || given[P_TIMING] || given[P_CMTCNT])
        return;
    if (text_equal(asnclp_here(reader)->text, ";"))
        asnclp_refuse(reader, reader->words.items,
                      "there is nothing to alter without ACTIVATE, TIMING or COMMIT COUNT", NULL);
}

void asnclp_drop_set(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_SET_REMOVE);
    asnclp_give_set(reader, arguments);
    asnclp_give_flag(reader, arguments, P_RMVMBRS, true);
    asnclp_give_flag(reader, arguments, P_DLTTGTTBL, reader->drops_targets);
}

static void give_states(Asnclp *reader, Arguments *arguments, const Word *typed)
{
    const TextList states = statement_states(typed->text, reader->arena);
    for (size_t i = 0; i < states.count; i++)
        asnclp_give(reader, arguments, P_STATES, &(Word){states.items[i], typed->place});
}

void asnclp_create_statement(Asnclp *reader)
{
    static const char *const places[] = {"*SOURCE", "*BEFORE", "*AFTER"};
    Arguments *arguments = asnclp_command(reader, COMMAND_STATEMENT_ADD);
    asnclp_give_set(reader, arguments);
    if (asnclp_accept(reader, "SETTYPE"))
        read_set_type(reader);
    const bool is_call = asnclp_choose(reader, "SQL|PROC") == 1;
    const Word *text = asnclp_text(reader, is_call ? "a procedure" : "the SQL");
    asnclp_give(reader, arguments, P_STATEMENT,
                is_call ? &(Word){arena_format(reader->arena, "CALL %s", text->text), text->place} : text);
    for (;;) {
        if (asnclp_accept(reader, "NUMBER"))
            asnclp_give(reader, arguments, P_NUMBER, asnclp_text(reader, "a number"));
        else if (asnclp_accept(reader, "EXECUTE"))
            asnclp_give_special(reader, arguments, P_WHEN,
                                places[asnclp_choose(reader, "AT SOURCE|BEFORE AT TARGET|AFTER AT TARGET")]);
        else if (asnclp_accept(reader, "SQLSTATES"))
            give_states(reader, arguments, asnclp_text(reader, "the states"));
        else
            return;
    }
}

void asnclp_drop_statement(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_STATEMENT_REMOVE);
    asnclp_give_set(reader, arguments);
    if (asnclp_accept(reader, "SETTYPE"))
        read_set_type(reader);
    asnclp_expect(reader, "NUMBER");
    const Words numbers = asnclp_names(reader, "a number");
    for (size_t i = 0; i < numbers.count; i++)
        asnclp_give(reader, arguments, P_NUMBER, &numbers.items[i]);
}

void asnclp_offline_load(Asnclp *reader)
{
    const bool begins = asnclp_choose(reader, "BEFORE|AFTER") == 0;
    asnclp_give_set(reader, asnclp_command(reader, begins ? COMMAND_LOAD_BEGIN : COMMAND_LOAD_END));
}

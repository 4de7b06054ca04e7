#include "cli/args/schedule.h"
#include "cli/script/asnclp_reader.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"
#include "engine/sql/script.h"

#include <string.h>

/* ---- Control tables and registrations ---- */

enum {
    MOST_TABLES = 1000 /* in one statement */
};

static void name_server(Asnclp *reader, CommandId id)
{
    const Word *first = asnclp_here(reader);
    const size_t role = asnclp_choose(reader, "CAPTURE SERVER|APPLY CONTROL SERVER|MONITOR CONTROL SERVER");
    if (role > ROLE_CONTROL) {
        asnclp_ignore(reader, first, "'dpr status' needs no tables of its own");
        return;
    }
    const char *server = reader->servers[role].server;
    asnclp_set(reader, asnclp_command(reader, id), P_SERVER,
               &(Word){server ? server : LOCAL_SERVER, first->location});
}

void asnclp_create_control_tables(Asnclp *reader)
{
    name_server(reader, COMMAND_INIT);
    const Word *first = asnclp_here(reader);
    if (!asnclp_accept(reader, "IN"))
        return;
    asnclp_skip_storage(reader);
    asnclp_ignore(reader, first, "the server chooses where a table is stored");
}

void asnclp_drop_control_tables(Asnclp *reader)
{
    name_server(reader, COMMAND_UNINIT);
    if (asnclp_accept(reader, "ARCHLEVEL"))
        asnclp_name(reader, "a level");
}

static void read_options(Asnclp *reader, Arguments *arguments)
{
    static const char *const levels[] = {"*NONE", "*STANDARD", "*ENHANCED"};
    for (;;) {
        if (asnclp_accept(reader, "CONFLICT"))
            asnclp_set_special(reader, arguments, P_CONFLICT,
                               levels[asnclp_choose(reader, "NONE|STANDARD|ENHANCED")]);
        else if (asnclp_accept(reader, "UPDATE AS DELETE INSERT"))
            asnclp_set_flag(reader, arguments, P_UPDDELINS, asnclp_on_or_off(reader));
        else if (asnclp_accept(reader, "CAPTURE"))
            asnclp_set_special(reader, arguments, P_GENCDROW,
                               asnclp_choose(reader, "ALL|CHANGES") == 0 ? "*ALLCHG" : "*REGCOLCHG");
        else if (asnclp_accept(reader, "FULL REFRESH"))
            asnclp_set_flag(reader, arguments, P_REFRESH, asnclp_on_or_off(reader));
        else if (!asnclp_skip_capture_option(reader))
            return;
    }
}

bool asnclp_skip_capture_option(Asnclp *reader)
{
    const Word *first = asnclp_here(reader);
    const bool forwarding = asnclp_accept(reader, "FORWARDING");
    if (!forwarding && !asnclp_accept(reader, "STOP ON ERROR"))
        return false;
    asnclp_on_or_off(reader);
    asnclp_ignore(reader, first,
                  parameter_of(&commands[COMMAND_REGISTER_ADD], forwarding ? P_RECAP : P_STOPONERR)->help);
    return true;
}

static bool read_image(Asnclp *reader)
{
    return asnclp_choose(reader, "AFTER|BOTH") == 1;
}

/* A registration offers the before images of all its columns or of none. */
static void read_columns(Asnclp *reader, Arguments *arguments)
{
    bool both = false;
    if (asnclp_choose(reader, "ALL|(") == 0) {
        both = asnclp_accept(reader, "IMAGE") && read_image(reader);
    } else {
        do {
            asnclp_set(reader, arguments, P_CAPCOL, asnclp_name(reader, "a column"));
            both = (asnclp_accept(reader, "IMAGE") && read_image(reader)) || both;
        } while (asnclp_accept(reader, ","));
        asnclp_expect(reader, ")");
    }
    if (both)
        asnclp_set_special(reader, arguments, P_IMAGE, "*BOTH");
    const Word *first = asnclp_here(reader);
    const Word *prefix = asnclp_accept(reader, "PREFIX") ? asnclp_text(reader, "a prefix") : NULL;
    if (prefix && both)
        asnclp_set(reader, arguments, P_PREFIX, prefix);
    else if (prefix)
        asnclp_ignore(reader, first, "no column here has IMAGE BOTH");
}

static void set_part(Asnclp *reader, Arguments *arguments, ParameterId id, const char *part, bool quoted,
                     Location location)
{
    if (part)
        asnclp_set(reader, arguments, id,
                   &(Word){quoted ? cl_quote(part, '"', reader->arena) : part, location});
}

static void read_capture(Asnclp *reader, Arguments *arguments, size_t tables)
{
    for (const Word *first = NULL; first != asnclp_here(reader) && !reader->failed;) {
        first = asnclp_here(reader);
        if (asnclp_accept(reader, "STAGE")) {
            const Word *table = asnclp_name(reader, "a change table");
            const TypedName typed = naming_parse(table->text, reader->arena);
            if (tables > 1)
                asnclp_refuse(reader, first,
                              "STAGE names the change table of one table, and here are several", NULL);
            set_part(reader, arguments, P_CDLIB, typed.name.schema, typed.schema_quoted, table->location);
            set_part(reader, arguments, P_CDNAME, typed.name.name, typed.name_quoted, table->location);
        } else if (asnclp_accept(reader, "CONDENSED")) {
            asnclp_on_or_off(reader);
            asnclp_ignore(reader, first, "a change table has a row for each change");
        } else if (asnclp_accept(reader, "NONIBM")) {
            asnclp_name(reader, "a table");
            asnclp_ignore(reader, first, "dpr captures on any source itself");
        } else if (asnclp_accept(reader, "COLS")) {
            read_columns(reader, arguments);
        } else if (asnclp_accept(reader, "OPTIONS")) {
            read_options(reader, arguments);
        } else {
            asnclp_skip_space(reader);
        }
    }
}

static Words read_tables(Asnclp *reader)
{
    Words tables = {0};
    asnclp_expect(reader, "(");
    do {
        if (tables.count == MOST_TABLES)
            asnclp_refuse(reader, asnclp_here(reader),
                          arena_format(reader->arena, "a statement has at most %d tables", MOST_TABLES),
                          NULL);
        *LIST_PUSH(reader->arena, tables) = *asnclp_name(reader, "a table");
        const Word *first = asnclp_here(reader);
        if (!asnclp_accept(reader, "RMTJRN LIB"))
            continue;
        asnclp_name(reader, "a library");
        asnclp_expect(reader, "NAME");
        asnclp_name(reader, "a journal");
        asnclp_ignore(reader, first, parameter_of(&commands[COMMAND_REGISTER_ADD], P_RMTJRN)->help);
    } while (asnclp_accept(reader, ","));
    asnclp_expect(reader, ")");
    return tables;
}

/* Repeats the parsed command for each of the tables. */
static void repeat_for(Asnclp *reader, Arguments *arguments, const Words *tables)
{
    const Arguments common = *arguments;
    for (size_t i = 0; i < tables->count && !reader->failed; i++) {
        Arguments *each = i == 0 ? arguments : asnclp_command(reader, (CommandId)(common.command - commands));
        *each = common;
        asnclp_set(reader, each, P_SRCTBL, &tables->items[i]);
    }
}

void asnclp_create_registration(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_REGISTER_ADD);
    const Word *first = asnclp_here(reader);
    if (asnclp_accept(reader, "INCLUDE HISTORY"))
        asnclp_ignore(reader, first, "a history table is registered as any other is");
    const Words tables = read_tables(reader);
    if (asnclp_choose(reader, "DIFFERENTIAL REFRESH|FULL REFRESH ONLY") == 0)
        read_capture(reader, arguments, tables.count);
    else
        asnclp_set_special(reader, arguments, P_CAPCOL, "*NONE");
    repeat_for(reader, arguments, &tables);
}

void asnclp_alter_registration(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_REGISTER_ALTER);
    const bool adds = asnclp_choose(reader, "ROW|ADD") == 1;
    asnclp_set(reader, arguments, P_SRCTBL, asnclp_name(reader, "a table"));
    if (adds) {
        asnclp_set_flag(reader, arguments, P_ADDING, true);
        asnclp_expect(reader, "COLS");
        read_columns(reader, arguments);
        return;
    }
    asnclp_accept(reader, "OPTIONS");
    const size_t start = reader->at;
    read_options(reader, arguments);
    const bool *given = arguments->given;
    if (reader->at == start)
        asnclp_refuse_word(reader);
    else if (!given[P_CONFLICT] && !given[P_UPDDELINS] && !given[P_GENCDROW] && !given[P_REFRESH])
        reader->commands.count = 0;
}

void asnclp_drop_registration(Asnclp *reader)
{
    const Words tables = read_tables(reader);
    repeat_for(reader, asnclp_command(reader, COMMAND_REGISTER_REMOVE), &tables);
}

/* ---- Subscription sets and their SQL statements ---- */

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
    asnclp_set_special(reader, arguments, P_TIMING, timing);
    if (both || text_equal(timing, "*EVENT"))
        asnclp_set(reader, arguments, P_EVENT, asnclp_text(reader, "an event"));
    if (both)
        asnclp_expect(reader, "INTERVAL");
    if (both || text_equal(timing, "*INTERVAL"))
        asnclp_set(reader, arguments, P_INTERVAL, asnclp_text(reader, "a number of minutes"));
}

static bool read_set_clause(Asnclp *reader, Arguments *arguments)
{
    static const char *const activations[] = {"*NO", "*YES", "*ONCE"};
    const Word *first = asnclp_here(reader);
    if (asnclp_accept(reader, "ACTIVATE")) {
        asnclp_set_special(reader, arguments, P_ACTIVATE, activations[asnclp_choose(reader, "NO|YES|ONCE")]);
    } else if (asnclp_accept(reader, "SETTYPE")) {
        read_set_type(reader);
    } else if (asnclp_accept(reader, "TIMING")) {
        read_timing(reader, arguments);
    } else if (asnclp_accept(reader, "COMMIT COUNT NULL")) {
        asnclp_set_special(reader, arguments, P_CMTCNT, "*NULL");
    } else if (asnclp_accept(reader, "COMMIT COUNT")) {
        asnclp_set(reader, arguments, P_CMTCNT, asnclp_text(reader, "a number"));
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
    asnclp_read_set_name(reader, arguments);
    while (read_set_clause(reader, arguments))
        continue;
    return arguments;
}

void asnclp_create_set(Asnclp *reader)
{
    Arguments *arguments = read_set(reader, COMMAND_SET_ADD);
    if (!arguments->given[P_ACTIVATE])
        asnclp_set_flag(reader, arguments, P_ACTIVATE, false);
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
    asnclp_read_set_name(reader, arguments);
    asnclp_set_flag(reader, arguments, P_RMVMBRS, true);
    asnclp_set_flag(reader, arguments, P_DLTTGTTBL, reader->drops_targets);
}

static void set_states(Asnclp *reader, Arguments *arguments, const Word *typed)
{
    const TextList states = statement_states(typed->text, reader->arena);
    for (size_t i = 0; i < states.count; i++)
        asnclp_set(reader, arguments, P_STATES, &(Word){states.items[i], typed->location});
}

void asnclp_create_statement(Asnclp *reader)
{
    static const char *const places[] = {"*SOURCE", "*BEFORE", "*AFTER"};
    Arguments *arguments = asnclp_command(reader, COMMAND_STATEMENT_ADD);
    asnclp_read_set_name(reader, arguments);
    if (asnclp_accept(reader, "SETTYPE"))
        read_set_type(reader);
    const bool is_call = asnclp_choose(reader, "SQL|PROC") == 1;
    const Word *text = asnclp_text(reader, is_call ? "a procedure" : "the SQL");
    asnclp_set(reader, arguments, P_STATEMENT,
               is_call ? &(Word){arena_format(reader->arena, "CALL %s", text->text), text->location} : text);
    for (;;) {
        if (asnclp_accept(reader, "NUMBER"))
            asnclp_set(reader, arguments, P_NUMBER, asnclp_text(reader, "a number"));
        else if (asnclp_accept(reader, "EXECUTE"))
            asnclp_set_special(reader, arguments, P_WHEN,
                               places[asnclp_choose(reader, "AT SOURCE|BEFORE AT TARGET|AFTER AT TARGET")]);
        else if (asnclp_accept(reader, "SQLSTATES"))
            set_states(reader, arguments, asnclp_text(reader, "the states"));
        else
            return;
    }
}

void asnclp_drop_statement(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_STATEMENT_REMOVE);
    asnclp_read_set_name(reader, arguments);
    if (asnclp_accept(reader, "SETTYPE"))
        read_set_type(reader);
    asnclp_expect(reader, "NUMBER");
    const Words numbers = asnclp_names(reader, "a number");
    for (size_t i = 0; i < numbers.count; i++)
        asnclp_set(reader, arguments, P_NUMBER, &numbers.items[i]);
}

void asnclp_offline_load(Asnclp *reader)
{
    const bool begins = asnclp_choose(reader, "BEFORE|AFTER") == 0;
    asnclp_read_set_name(reader, asnclp_command(reader, begins ? COMMAND_LOAD_BEGIN : COMMAND_LOAD_END));
}

/* ---- Members ---- */

#define DEFAULT_TARGET_PREFIX "TG"

static void set_pair(Asnclp *reader, Arguments *arguments, ParameterId id, const Word *name, const Word *text)
{
    ClItem pair = {.location = name->location};
    *LIST_PUSH(reader->arena, pair.list) = (ClItem){.text = name->text, .quoted = true};
    *LIST_PUSH(reader->arena, pair.list) = (ClItem){.text = text->text, .quoted = true};
    asnclp_set_item(reader, arguments, id, &pair);
}

/* Constants and special registers look like names too. */
static bool is_column(const char *expression, Arena *arena)
{
    const Token token = token_first(expression, TOKENS_DOLLARS);
    return expression_as_name(expression, TOKENS_DOLLARS, arena) && !char_is_digit(*token.start) &&
           !token_is_among(token, "NULL TRUE FALSE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER "
                                  "LOCALTIME LOCALTIMESTAMP SESSION_USER");
}

static void read_expression(Asnclp *reader, Arguments *arguments)
{
    asnclp_expect(reader, "EXPRESSION");
    Word expression = *asnclp_text(reader, "an expression");
    const Word *name = asnclp_accept(reader, "TARGET") ? asnclp_name(reader, "a column") : NULL;
    expression.text = text_trim(reader->arena, expression.text, strlen(expression.text));
    /* If a source column is used twice, its second use becomes a calculated column. */
    const ClList *chosen = &arguments->values[P_COLUMN];
    bool is_copied = is_column(expression.text, reader->arena);
    for (size_t i = 0; i < chosen->count; i++)
        is_copied = is_copied && !text_equal(chosen->items[i].text, expression.text);
    if (is_copied)
        asnclp_set(reader, arguments, P_COLUMN, &expression);
    if (!*expression.text)
        asnclp_refuse(reader, &expression, "the expression is empty", NULL);
    if (!is_copied && !name)
        asnclp_refuse(reader, &expression, "this expression needs a name", "Give it one with TARGET.");
    else if (!is_copied)
        set_pair(reader, arguments, P_CALCCOL, name, &expression);
    else if (name && !text_equal(name->text, expression.text))
        set_pair(reader, arguments, P_TGTCOL, &expression, name);
}

static void read_expressions(Asnclp *reader, Arguments *arguments)
{
    asnclp_expect(reader, "(");
    do
        read_expression(reader, arguments);
    while (asnclp_accept(reader, ","));
    asnclp_expect(reader, ")");
}

static void read_replica(Asnclp *reader)
{
    for (const Word *first = NULL; first != asnclp_here(reader) && !reader->failed;) {
        first = asnclp_here(reader);
        if (asnclp_accept(reader, "CD")) {
            asnclp_name(reader, "a change table");
            asnclp_ignore(reader, first, "dpr names a replica's change table");
            asnclp_skip_space(reader);
        } else if (asnclp_accept(reader, "UPDATE AS DELETE INSERT") ||
                   asnclp_accept(reader, "FULL REFRESH")) {
            asnclp_on_or_off(reader);
            asnclp_ignore(reader, first,
                          "a replica is registered with the defaults, which 'dpr register alter' changes");
        } else {
            asnclp_skip_capture_option(reader);
        }
    }
}

static void read_ccd(Asnclp *reader, Arguments *arguments)
{
    for (;;) {
        const Word *first = asnclp_here(reader);
        if (asnclp_accept(reader, "AS SOURCE"))
            asnclp_set_flag(reader, arguments, P_ADDREG, true);
        else if (asnclp_accept(reader, "INTERNAL"))
            asnclp_set_flag(reader, arguments, P_INTERNAL, true);
        else if (asnclp_accept(reader, "EXTERNAL"))
            asnclp_set_flag(reader, arguments, P_INTERNAL, false);
        else if (asnclp_accept(reader, "COMPLETE"))
            asnclp_set_flag(reader, arguments, P_COMPLETE, asnclp_on_or_off(reader));
        else if (asnclp_accept(reader, "CONDENSED"))
            asnclp_set_flag(reader, arguments, P_UNIQUE, asnclp_on_or_off(reader));
        else if (asnclp_accept(reader, "WITH UOW COLS"))
            asnclp_refuse(reader, first, "a CCD has only its four IBMSNAP columns",
                          "Leave WITH UOW COLS out.");
        else if (!asnclp_accept(reader, "JOIN CD UOW"))
            break;
    }
    /* An internal CCD is always registered as a source. */
    if (argument_flag(arguments, P_INTERNAL)) {
        arguments->values[P_ADDREG] = (ClList){0};
        arguments->given[P_ADDREG] = false;
    }
}

static void read_type(Asnclp *reader, Arguments *arguments)
{
    static const char *const types[] = {"*USERCOPY",  "*POINTINTIME", "*BASEAGR",
                                        "*CHANGEAGR", "*REPLICA",     "*CCD"};
    const char *type = types[asnclp_choose(reader, "USERCOPY|PIT|BASEAGGREGATE|CHANGEAGGREGATE|REPLICA|CCD")];
    asnclp_set_special(reader, arguments, P_TGTTYPE, type);
    if (text_equal(type, "*REPLICA"))
        read_replica(reader);
    else if (text_equal(type, "*CCD"))
        read_ccd(reader, arguments);
}

static const Word *prefixed(const Word *source, const char *prefix, Arena *arena)
{
    const TypedName typed = naming_parse(source->text, arena);
    const char *table = arena_format(arena, "%s%s", prefix, typed.name.name);
    const char *schema = typed.schema_quoted ? cl_quote(typed.name.schema, '"', arena) : typed.name.schema;
    Word *word = ARENA_NEW(arena, Word);
    *word = (Word){arena_format(arena, "%s%s%s", schema ? schema : "", schema ? "." : "",
                                typed.name_quoted ? cl_quote(table, '"', arena) : table),
                   source->location};
    return word;
}

static void read_target(Asnclp *reader, Arguments *arguments, const Word *source)
{
    const Word *target = prefixed(source, DEFAULT_TARGET_PREFIX, reader->arena);
    if (asnclp_accept(reader, "TARGET")) {
        if (asnclp_accept(reader, "NAME"))
            target = asnclp_name(reader, "a table");
        else if (asnclp_accept(reader, "NAMING PREFIX"))
            target = prefixed(source, asnclp_text(reader, "a prefix")->text, reader->arena);
        asnclp_accept(reader, "DEFINITION");
        asnclp_skip_space(reader);
        if (asnclp_accept(reader, "TYPE"))
            read_type(reader, arguments);
    }
    asnclp_set(reader, arguments, P_TGTTBL, target);
}

/* A plus or minus (the sort order) after a key column is ignored. */
static void read_keys(Asnclp *reader, Arguments *arguments)
{
    asnclp_expect(reader, "(");
    do {
        Word key = *asnclp_name(reader, "a column");
        if (text_ends_fold(key.text, "+") || text_ends_fold(key.text, "-"))
            key.text = arena_copy(reader->arena, key.text, strlen(key.text) - 1);
        else if (!asnclp_accept(reader, "+"))
            asnclp_accept(reader, "-");
        asnclp_set(reader, arguments, P_KEYCOL, &key);
    } while (asnclp_accept(reader, ","));
    asnclp_expect(reader, ")");
}

static void read_load_type(Asnclp *reader, const Word *first)
{
    const size_t type = asnclp_choose(
        reader, "NO LOAD|CROSSLOADER LOAD SRC NICKNAME|NO ASNLOAD|USER DEFINED|LOAD EXPORT|IMPORT EXPORT");
    if (type == 0)
        asnclp_refuse(reader, first, "a new member is loaded, unless its whole set is loaded by hand",
                      "Leave this out, and use OFFLINE LOAD BEFORE and AFTER.");
    if (type == 1)
        asnclp_name(reader, "a nickname");
    asnclp_ignore(reader, first, "Apply loads every member itself, or through its --load-exit");
}

static bool read_member_clause(Asnclp *reader, Arguments *arguments)
{
    const Word *first = asnclp_here(reader);
    if (asnclp_accept(reader, "TGT KEY CHANGE")) {
        asnclp_set_flag(reader, arguments, P_TGTKEYCHG, asnclp_on_or_off(reader));
    } else if (asnclp_accept(reader, "WHERE")) {
        asnclp_set(reader, arguments, P_ROWSLT, asnclp_text(reader, "the condition"));
    } else if (asnclp_accept(reader, "COLS ALL REGISTERED")) {
        asnclp_set_special(reader, arguments, P_COLUMN, "*ALL");
    } else if (asnclp_accept(reader, "COLS INCLUDE")) {
        read_expressions(reader, arguments);
        if (!arguments->given[P_COLUMN])
            asnclp_set_special(reader, arguments, P_COLUMN, "*NONE");
    } else if (asnclp_accept(reader, "COLS EXCLUDE") || asnclp_accept(reader, "EXCLUDE")) {
        const Words columns = asnclp_names(reader, "a column");
        for (size_t i = 0; i < columns.count; i++)
            asnclp_set(reader, arguments, P_OMITCOL, &columns.items[i]);
    } else if (asnclp_accept(reader, "KEYS")) {
        read_keys(reader, arguments);
    } else if (asnclp_accept(reader, "LOADX TYPE")) {
        read_load_type(reader, first);
    } else {
        return false;
    }
    return true;
}

/* ACTIVATE YES activates the member's set. NO leaves the set as it is. */
void asnclp_create_member(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_MEMBER_ADD);
    asnclp_read_set_name(reader, arguments);
    const size_t activation = asnclp_accept(reader, "ACTIVATE") ? asnclp_choose(reader, "NO|YES|ONCE") : 0;
    asnclp_expect(reader, "SOURCE");
    const Word *source = asnclp_name(reader, "a table");
    asnclp_set(reader, arguments, P_SRCTBL, source);
    read_target(reader, arguments, source);
    while (read_member_clause(reader, arguments))
        continue;
    if (activation == 0 || reader->failed)
        return;
    Arguments *activating = asnclp_command(reader, COMMAND_SET_ACTIVATE);
    asnclp_set_item(reader, activating, P_APYQUAL, arguments->values[P_APYQUAL].items);
    asnclp_set_item(reader, activating, P_SETNAME, arguments->values[P_SETNAME].items);
    asnclp_set_flag(reader, activating, P_ONCE, activation == 2);
}

/* A set has one member for each target table, so the source's name is not needed. */
static Arguments *name_member(Asnclp *reader, CommandId id)
{
    Arguments *arguments = asnclp_command(reader, id);
    asnclp_read_set_name(reader, arguments);
    asnclp_expect(reader, "SOURCE");
    asnclp_name(reader, "a table");
    asnclp_expect(reader, "TARGET");
    asnclp_set(reader, arguments, P_TGTTBL, asnclp_name(reader, "a table"));
    return arguments;
}

void asnclp_alter_member(Asnclp *reader)
{
    Arguments *arguments = name_member(reader, COMMAND_MEMBER_ALTER);
    asnclp_set_flag(reader, arguments, P_ADDING, true);
    asnclp_expect(reader, "COLS");
    read_expressions(reader, arguments);
}

void asnclp_drop_member(Asnclp *reader)
{
    asnclp_set_flag(reader, name_member(reader, COMMAND_MEMBER_REMOVE), P_DLTTGTTBL, reader->drops_targets);
}

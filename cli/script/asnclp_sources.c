/* ASNCLP's statements for control tables and registrations. */
#include "cli/script/asnclp_reader.h"

#include "engine/sql/naming.h"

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
    asnclp_give(reader, asnclp_command(reader, id), P_SERVER,
                &(Word){server ? server : LOCAL_SERVER, first->place});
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
            asnclp_give_special(reader, arguments, P_CONFLICT,
                                levels[asnclp_choose(reader, "NONE|STANDARD|ENHANCED")]);
        else if (asnclp_accept(reader, "UPDATE AS DELETE INSERT"))
            asnclp_give_flag(reader, arguments, P_UPDDELINS, asnclp_on_or_off(reader));
        else if (asnclp_accept(reader, "CAPTURE"))
            asnclp_give_special(reader, arguments, P_GENCDROW,
                                asnclp_choose(reader, "ALL|CHANGES") == 0 ? "*ALLCHG" : "*REGCOLCHG");
        else if (asnclp_accept(reader, "FULL REFRESH"))
            asnclp_give_flag(reader, arguments, P_REFRESH, asnclp_on_or_off(reader));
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
            asnclp_give(reader, arguments, P_CAPCOL, asnclp_name(reader, "a column"));
            both = (asnclp_accept(reader, "IMAGE") && read_image(reader)) || both;
        } while (asnclp_accept(reader, ","));
        asnclp_expect(reader, ")");
    }
    if (both)
        asnclp_give_special(reader, arguments, P_IMAGE, "*BOTH");
    const Word *first = asnclp_here(reader);
    const Word *prefix = asnclp_accept(reader, "PREFIX") ? asnclp_text(reader, "a prefix") : NULL;
    if (prefix && both)
        asnclp_give(reader, arguments, P_PREFIX, prefix);
    else if (prefix)
        asnclp_ignore(reader, first, "no column here has IMAGE BOTH");
}

static void give_part(Asnclp *reader, Arguments *arguments, ParameterId id, const char *part, bool quoted,
                      Place place)
{
    if (part)
        asnclp_give(reader, arguments, id,
                    &(Word){quoted ? cl_quote(part, '"', reader->arena) : part, place});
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
            give_part(reader, arguments, P_CDLIB, typed.name.schema, typed.schema_quoted, table->place);
            give_part(reader, arguments, P_CDNAME, typed.name.name, typed.name_quoted, table->place);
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

/* The command that has been read is done once for each of the tables. */
static void repeat_for(Asnclp *reader, Arguments *arguments, const Words *tables)
{
    const Arguments common = *arguments;
    for (size_t i = 0; i < tables->count && !reader->failed; i++) {
        Arguments *each = i == 0 ? arguments : asnclp_command(reader, (CommandId)(common.command - commands));
        *each = common;
        asnclp_give(reader, each, P_SRCTBL, &tables->items[i]);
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
        asnclp_give_special(reader, arguments, P_CAPCOL, "*NONE");
    repeat_for(reader, arguments, &tables);
}

void asnclp_alter_registration(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_REGISTER_ALTER);
    const bool adds = asnclp_choose(reader, "ROW|ADD") == 1;
    asnclp_give(reader, arguments, P_SRCTBL, asnclp_name(reader, "a table"));
    if (adds) {
        asnclp_give_flag(reader, arguments, P_ADDING, true);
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

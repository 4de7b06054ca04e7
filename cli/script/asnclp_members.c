/* ASNCLP's statements for members. */
#include "cli/script/asnclp_reader.h"

#include "engine/sql/expression.h"
#include "engine/sql/naming.h"
#include "engine/sql/script.h"

#include <string.h>

#define DEFAULT_TARGET_PREFIX "TG"

static void give_pair(Asnclp *reader, Arguments *arguments, ParameterId id, const Word *name,
                      const Word *text)
{
    ClItem pair = {.place = name->place};
    *LIST_PUSH(reader->arena, pair.list) = (ClItem){.text = name->text, .quoted = true};
    *LIST_PUSH(reader->arena, pair.list) = (ClItem){.text = text->text, .quoted = true};
    asnclp_give_item(reader, arguments, id, &pair);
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
    /* A column that goes to the target twice is calculated the second time. */
    const ClList *chosen = &arguments->values[P_COLUMN];
    bool is_copied = is_column(expression.text, reader->arena);
    for (size_t i = 0; i < chosen->count; i++)
        is_copied = is_copied && !text_equal(chosen->items[i].text, expression.text);
    if (is_copied)
        asnclp_give(reader, arguments, P_COLUMN, &expression);
    if (!*expression.text)
        asnclp_refuse(reader, &expression, "the expression is empty", NULL);
    if (!is_copied && !name)
        asnclp_refuse(reader, &expression, "this expression needs a name", "Give it one with TARGET.");
    else if (!is_copied)
        give_pair(reader, arguments, P_CALCCOL, name, &expression);
    else if (name && !text_equal(name->text, expression.text))
        give_pair(reader, arguments, P_TGTCOL, &expression, name);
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
            asnclp_give_flag(reader, arguments, P_ADDREG, true);
        else if (asnclp_accept(reader, "INTERNAL"))
            asnclp_give_flag(reader, arguments, P_INTERNAL, true);
        else if (asnclp_accept(reader, "EXTERNAL"))
            asnclp_give_flag(reader, arguments, P_INTERNAL, false);
        else if (asnclp_accept(reader, "COMPLETE"))
            asnclp_give_flag(reader, arguments, P_COMPLETE, asnclp_on_or_off(reader));
        else if (asnclp_accept(reader, "CONDENSED"))
            asnclp_give_flag(reader, arguments, P_UNIQUE, asnclp_on_or_off(reader));
        else if (asnclp_accept(reader, "WITH UOW COLS"))
            asnclp_refuse(reader, first, "a CCD has only its four IBMSNAP columns",
                          "Leave WITH UOW COLS out.");
        else if (!asnclp_accept(reader, "JOIN CD UOW"))
            break;
    }
    /* An internal CCD is a source by its nature. */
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
    asnclp_give_special(reader, arguments, P_TGTTYPE, type);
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
                   source->place};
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
    asnclp_give(reader, arguments, P_TGTTBL, target);
}

/* The order that a plus or a minus asks for makes no difference to a key. */
static void read_keys(Asnclp *reader, Arguments *arguments)
{
    asnclp_expect(reader, "(");
    do {
        Word key = *asnclp_name(reader, "a column");
        if (text_ends_fold(key.text, "+") || text_ends_fold(key.text, "-"))
            key.text = arena_copy(reader->arena, key.text, strlen(key.text) - 1);
        else if (!asnclp_accept(reader, "+"))
            asnclp_accept(reader, "-");
        asnclp_give(reader, arguments, P_KEYCOL, &key);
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

static bool read_clause(Asnclp *reader, Arguments *arguments)
{
    const Word *first = asnclp_here(reader);
    if (asnclp_accept(reader, "TGT KEY CHANGE")) {
        asnclp_give_flag(reader, arguments, P_TGTKEYCHG, asnclp_on_or_off(reader));
    } else if (asnclp_accept(reader, "WHERE")) {
        asnclp_give(reader, arguments, P_ROWSLT, asnclp_text(reader, "the condition"));
    } else if (asnclp_accept(reader, "COLS ALL REGISTERED")) {
        asnclp_give_special(reader, arguments, P_COLUMN, "*ALL");
    } else if (asnclp_accept(reader, "COLS INCLUDE")) {
        read_expressions(reader, arguments);
        if (!arguments->given[P_COLUMN])
            asnclp_give_special(reader, arguments, P_COLUMN, "*NONE");
    } else if (asnclp_accept(reader, "COLS EXCLUDE") || asnclp_accept(reader, "EXCLUDE")) {
        const Words columns = asnclp_names(reader, "a column");
        for (size_t i = 0; i < columns.count; i++)
            asnclp_give(reader, arguments, P_OMITCOL, &columns.items[i]);
    } else if (asnclp_accept(reader, "KEYS")) {
        read_keys(reader, arguments);
    } else if (asnclp_accept(reader, "LOADX TYPE")) {
        read_load_type(reader, first);
    } else {
        return false;
    }
    return true;
}

/* ACTIVATE is about the member's set, and NO leaves that as it is. */
void asnclp_create_member(Asnclp *reader)
{
    Arguments *arguments = asnclp_command(reader, COMMAND_MEMBER_ADD);
    asnclp_give_set(reader, arguments);
    const size_t activation = asnclp_accept(reader, "ACTIVATE") ? asnclp_choose(reader, "NO|YES|ONCE") : 0;
    asnclp_expect(reader, "SOURCE");
    const Word *source = asnclp_name(reader, "a table");
    asnclp_give(reader, arguments, P_SRCTBL, source);
    read_target(reader, arguments, source);
    while (read_clause(reader, arguments))
        continue;
    if (activation == 0 || reader->failed)
        return;
    Arguments *activating = asnclp_command(reader, COMMAND_SET_ACTIVATE);
    asnclp_give_item(reader, activating, P_APYQUAL, arguments->values[P_APYQUAL].items);
    asnclp_give_item(reader, activating, P_SETNAME, arguments->values[P_SETNAME].items);
    asnclp_give_flag(reader, activating, P_ONCE, activation == 2);
}

/* A set has one member for each target table, so the source says nothing more. */
static Arguments *name_member(Asnclp *reader, CommandId id)
{
    Arguments *arguments = asnclp_command(reader, id);
    asnclp_give_set(reader, arguments);
    asnclp_expect(reader, "SOURCE");
    asnclp_name(reader, "a table");
    asnclp_expect(reader, "TARGET");
    asnclp_give(reader, arguments, P_TGTTBL, asnclp_name(reader, "a table"));
    return arguments;
}

void asnclp_alter_member(Asnclp *reader)
{
    Arguments *arguments = name_member(reader, COMMAND_MEMBER_ALTER);
    asnclp_give_flag(reader, arguments, P_ADDING, true);
    asnclp_expect(reader, "COLS");
    read_expressions(reader, arguments);
}

void asnclp_drop_member(Asnclp *reader)
{
    asnclp_give_flag(reader, name_member(reader, COMMAND_MEMBER_REMOVE), P_DLTTGTTBL, reader->drops_targets);
}

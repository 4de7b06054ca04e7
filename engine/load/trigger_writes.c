#include "engine/load/trigger_writes.h"

#include "engine/script.h"

typedef struct Search {
    Session *session;
    Arena *arena;
    TriggerWrites *writes;
    TextList routines;   /* every name that may be one */
    TextList procedures; /* those that surely are */
    TextList tables;
} Search;

static bool is_name(Token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
}

static const char *add_name(const Search *search, TextList *names, Token token)
{
    const char *name = text_lower(search->arena, token_value(token, search->arena));
    if (texts_find(names, name) == NOT_FOUND)
        texts_add(search->arena, names, name);
    return name;
}

static bool ends_statement(Token token)
{
    return token.kind == TOKEN_END || token_is(token, ";");
}

static void add_write(Search *search, Token table, TextList columns)
{
    *LIST_PUSH(search->arena, *search->writes) =
        (TriggerWrite){add_name(search, &search->tables, table), columns};
}

/* Every name between SET, or a comma, and the next equals sign. */
static TextList read_assignments(const Search *search, Token at)
{
    TextList columns = {0};
    bool in_value = false;
    for (; !ends_statement(at) && !token_is(at, "WHERE"); at = token_next(at)) {
        if (token_is(at, "=") || token_is(at, ","))
            in_value = token_is(at, "=");
        else if (in_value)
            at = token_closing(at);
        else if (is_name(at) || at.kind == TOKEN_STRING)
            add_name(search, &columns, at);
    }
    return columns;
}

/* Each name in the clause that follows the verb counts as a table, since a join can be written too. Some
 * engines take a string for a name. */
static void read_write(Search *search, Token verb)
{
    const bool updates = token_is(verb, "UPDATE");
    const bool adds = token_is_among(verb, "INSERT REPLACE MERGE COPY");
    const char *ends = updates ? "SET" : adds ? "SELECT VALUES SET USING" : "WHERE";
    const Token first = token_next(verb);
    Token end = first;
    for (int depth = 0; !ends_statement(end) && !(adds && token_is(end, "(")); end = token_next(end)) {
        depth += token_is(end, "(") - token_is(end, ")");
        if (depth <= 0 && token_is_among(end, ends))
            break;
    }
    const TextList columns =
        updates && token_is(end, "SET") ? read_assignments(search, token_next(end)) : (TextList){0};
    /* UPDATE OR REPLACE can delete rows. Its second word is read as a verb of its own. */
    for (Token at = first; at.start < end.start; at = token_next(at))
        if (is_name(at) || at.kind == TOKEN_STRING)
            add_write(search, at, columns);
}

static void read_code(Search *search, const StoredCode *code)
{
    if (!code->text) {
        search->writes->anything = true;
        return;
    }
    Token before = {0};
    for (Token at = token_first(code->text, search->session->dialect->token_rules); at.kind != TOKEN_END;
         before = at, at = token_next(at)) {
        if (code->is_view && is_name(at))
            add_write(search, at, (TextList){0});
        else if (token_is(at, "EXECUTE"))
            search->writes->anything = true;
        else if (token_is_among(at, "INSERT REPLACE MERGE COPY UPDATE DELETE TRUNCATE"))
            read_write(search, at);
        if (is_name(at) && token_is(token_next(at), "("))
            add_name(search, &search->routines, at);
        if (before.start && token_is(before, "CALL")) {
            const Token name = token_is(token_next(at), ".") ? token_next(token_next(at)) : at;
            add_name(search, &search->routines, name);
            add_name(search, &search->procedures, name);
        }
    }
}

static TextList texts_from(const TextList *texts, size_t first)
{
    return first < texts->count ? (TextList){texts->items + first, texts->count - first} : (TextList){0};
}

bool trigger_writes_find(Session *session, const UserTrigger *trigger, Arena *arena, TriggerWrites *writes,
                         Error *error)
{
    Search search = {.session = session, .arena = arena, .writes = writes};
    TextList found = {0};
    read_code(&search, &(StoredCode){.text = trigger->opaque ? NULL : trigger->body});
    for (size_t routines = 0, tables = 0;
         !writes->anything && (routines < search.routines.count || tables < search.tables.count);) {
        const TextList new_routines = texts_from(&search.routines, routines);
        const TextList new_tables = texts_from(&search.tables, tables);
        StoredCodeList code = {0};
        routines = search.routines.count;
        tables = search.tables.count;
        if (!session->dialect->triggers->read_code(session, &new_routines, &new_tables, arena, &code, error))
            return false;
        for (size_t i = 0; i < code.count; i++) {
            texts_add(arena, &found, code.items[i].name);
            read_code(&search, &code.items[i]);
        }
    }
    for (size_t i = 0; i < search.procedures.count; i++)
        writes->anything = writes->anything || texts_find(&found, search.procedures.items[i]) == NOT_FOUND;
    return true;
}

static bool sets_any(const TriggerWrite *write, const TextList *columns)
{
    for (size_t w = 0; w < write->columns.count; w++)
        for (size_t c = 0; c < columns->count; c++)
            if (text_equal_fold(write->columns.items[w], columns->items[c]))
                return true;
    return false;
}

bool trigger_writes_reach(const TriggerWrites *writes, const char *table, const TextList *columns)
{
    for (size_t i = 0; i < writes->count; i++) {
        const TriggerWrite *write = &writes->items[i];
        if (text_equal_fold(write->table, table) && (write->columns.count == 0 || sets_any(write, columns)))
            return true;
    }
    return writes->anything;
}

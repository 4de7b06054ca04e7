/* The user's SEQUENCE objects. Each is a table of one row, which holds its definition and the first value
 * that is not cached. */
#include "dialects/sequences.h"
#include "dialects/mariadb/mariadb.h"

#include <string.h>

enum {
    NEXT_VALUE,
    START,
    INCREMENT,
    MINIMUM,
    MAXIMUM,
    CACHE,
    CYCLES
};

static void spell(const Session *session, Sequence *sequence, Arena *arena)
{
    sequence->reference = session_format(session, arena, "%T", &sequence->name);
    sequence->call = arena_format(arena, "nextval(%s)", sequence->reference);
}

/* The server does not say how much of its cache it has given out, so all of that counts as used. */
static bool read_sequence(Session *session, const Name *name, Arena *arena, Sequence *sequence, Error *error)
{
    Rows rows;
    *sequence = (Sequence){.name = *name,
                           .bytes = sizeof(int64_t),
                           .start = 1,
                           .increment = 1,
                           .minimum = 1,
                           .maximum = INT64_MAX,
                           .cache = 1};
    spell(session, sequence, arena);
    if (!mariadb_try_query(
            session,
            session_format(
                session, arena,
                "SELECT next_not_cached_value, start_value, if(increment = 0, @@auto_increment_increment,"
                " increment), minimum_value, maximum_value, greatest(cache_size, 1), cycle_option FROM %T",
                name),
            arena, &rows, error)) {
        if (error->kind != ERROR_PERMISSION)
            return false;
        error_clear(error);
        return true;
    }
    const int64_t next = rows_integer(&rows, 0, NEXT_VALUE);
    sequence->start = rows_integer(&rows, 0, START);
    sequence->increment = rows_integer(&rows, 0, INCREMENT);
    sequence->minimum = rows_integer(&rows, 0, MINIMUM);
    sequence->maximum = rows_integer(&rows, 0, MAXIMUM);
    sequence->cache = rows_integer(&rows, 0, CACHE);
    sequence->cycles = rows_integer(&rows, 0, CYCLES) != 0;
    sequence->readable = true;
    sequence->is_called = next > sequence->maximum || next < sequence->minimum;
    sequence->value = next > sequence->maximum   ? sequence->maximum
                      : next < sequence->minimum ? sequence->minimum
                                                 : next;
    return true;
}

/* The column defaults that use a sequence: of one table, or of the whole database. */
static bool read_defaults(Session *session, const Name *table, Arena *arena, Rows *rows, Error *error)
{
    return session_query(
        session, arena, rows, error,
        "SELECT COLUMN_NAME, COLUMN_DEFAULT FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = %L%s"
        " AND locate('val(\"', COLUMN_DEFAULT) > 0",
        table ? table->schema : session->default_schema,
        table ? session_format(session, arena, " AND TABLE_NAME = %L", table->name) : "");
}

static NameList sequences_in(const char *expression, Arena *arena)
{
    NameList names = {0};
    for (Token token = token_first(mariadb_unescape(expression, arena), TOKENS_BACKTICKS);
         token.kind != TOKEN_END; token = token_next(token)) {
        const Token schema = token_next(token_next(token));
        if ((token_is(token, "nextval") || token_is(token, "lastval")) && token_is(token_next(schema), "."))
            *LIST_PUSH(arena, names) =
                (Name){token_value(schema, arena), token_value(token_next(token_next(schema)), arena)};
    }
    return names;
}

static bool list_of_table(Session *session, const Name *table, Arena *arena, SequenceList *sequences,
                          Error *error)
{
    Rows defaults;
    NameList known = {0};
    if (!read_defaults(session, table, arena, &defaults, error))
        return false;
    for (size_t i = 0; i < defaults.count; i++) {
        const NameList names = sequences_in(rows_text(&defaults, i, 1), arena);
        for (size_t n = 0; n < names.count; n++) {
            if (names_find(&known, &names.items[n]) == NOT_FOUND) {
                *LIST_PUSH(arena, known) = names.items[n];
                if (!read_sequence(session, &names.items[n], arena, LIST_PUSH(arena, *sequences), error))
                    return false;
            }
            texts_add(arena, &sequences->items[names_find(&known, &names.items[n])].columns,
                      rows_text(&defaults, i, 0));
        }
    }
    return true;
}

static bool read_names(Session *session, const char *schema, Arena *arena, Rows *names, Error *error)
{
    return session_query(session, arena, names, error,
                         "SELECT TABLE_NAME FROM information_schema.TABLES"
                         " WHERE TABLE_SCHEMA = %L AND TABLE_TYPE = 'SEQUENCE' ORDER BY 1",
                         schema);
}

static bool list_unused(Session *session, Arena *arena, SequenceList *sequences, Error *error)
{
    Rows names;
    Rows defaults = {0};
    if (!read_names(session, session->default_schema, arena, &names, error) ||
        (names.count > 0 && !read_defaults(session, NULL, arena, &defaults, error)))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const Name name = {session->default_schema, rows_text(&names, i, 0)};
        bool taken = text_starts_fold(name.name, MARIADB_OWN_PREFIX);
        for (size_t d = 0; !taken && d < defaults.count; d++) {
            const NameList used = sequences_in(rows_text(&defaults, d, 1), arena);
            taken = names_find(&used, &name) != NOT_FOUND;
        }
        if (!taken && !read_sequence(session, &name, arena, LIST_PUSH(arena, *sequences), error))
            return false;
    }
    return true;
}

static bool list(Session *session, const Name *table, Arena *arena, SequenceList *sequences, Error *error)
{
    *sequences = (SequenceList){0};
    return table ? list_of_table(session, table, arena, sequences, error)
                 : list_unused(session, arena, sequences, error);
}

static bool find(Session *session, const Name *name, Arena *arena, Sequence **sequence, Error *error)
{
    Rows names;
    const char *found = NULL;
    *sequence = NULL;
    if (!read_names(session, name->schema, arena, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (text_equal_fold(rows_text(&names, i, 0), name->name) && !text_equal(found, name->name))
            found = rows_text(&names, i, 0);
    if (!found)
        return true;
    Session *ddl_session = NULL;
    *sequence = ARENA_NEW(arena, Sequence);
    /*
     * It is read on the DDL session, because a transaction that had read it would block its restart or drop.
     */
    return mariadb_ddl_session(session, &ddl_session, error) &&
           read_sequence(ddl_session, &(Name){name->schema, found}, arena, *sequence, error);
}

/* The server reserves the lowest and the highest bigint. */
static int64_t within_range(int64_t value)
{
    return value == INT64_MAX ? INT64_MAX - 1 : value == INT64_MIN ? INT64_MIN + 1 : value;
}

static const char *define(const Session *session, const Sequence *sequence, Arena *arena)
{
    return session_format(
        session, arena, "CREATE SEQUENCE %T INCREMENT BY %q MINVALUE %q MAXVALUE %q START WITH %q CACHE %q%s",
        &sequence->name, sequence->increment, within_range(sequence->minimum),
        within_range(sequence->maximum), within_range(sequence->start), sequence->cache,
        sequence->cycles ? " CYCLE" : "");
}

static bool create(Session *session, const Sequence *sequence, Error *error)
{
    Arena arena = {0};
    Session *ddl_session = NULL;
    int64_t schemas = 0;
    const bool ok =
        session_query_integer(session, &schemas, error,
                              "SELECT count(*) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = %L",
                              sequence->name.schema) &&
        (schemas > 0 || session_execute(session, error, "CREATE DATABASE %I", sequence->name.schema)) &&
        mariadb_ddl_session(session, &ddl_session, error) &&
        session_execute(ddl_session, error, "%s", define(session, sequence, &arena));
    if (ok && session_in_transaction(session))
        mariadb_defer(session, DEFERRED_UNDO, &sequence->name,
                      session_format(session, &arena, "DROP SEQUENCE %T", &sequence->name));
    arena_free(&arena);
    return ok;
}

/* SETVAL never goes back, so a sequence that cycles is restarted first. */
static bool set(Session *session, const Sequence *sequence, Error *error)
{
    Session *ddl_session = NULL;
    const int64_t value = within_range(sequence->value);
    return session->dry_run ||
           (mariadb_ddl_session(session, &ddl_session, error) &&
            (!sequence->cycles || session_execute(ddl_session, error, "ALTER SEQUENCE %T RESTART WITH %q",
                                                  &sequence->name, value)) &&
            session_execute(ddl_session, error, "DO setval(%T, %q, %d)", &sequence->name, value,
                            sequence->is_called));
}

const SequenceOps mariadb_sequences = {
    .list = list, .find = find, .spell = spell, .define = define, .create = create, .set = set};

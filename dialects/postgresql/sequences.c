/* Reads, creates and advances sequences, including those of identity columns. */
#include "dialects/sequences.h"
#include "dialects/postgresql/postgresql.h"

enum {
    SCHEMA,
    NAME,
    REFERENCE,
    BYTES,
    START,
    INCREMENT,
    MINIMUM,
    MAXIMUM,
    CACHE,
    CYCLES,
    MAY_SELECT,
    LAST_VALUE,
    COLUMN,
    OWNS
};

#define SEQUENCE_FIELDS                                                                                      \
    "SELECT n.nspname, c.relname, '''' || replace(format('%%s', c.oid::regclass), '''',"                     \
    " '''''') || '''::regclass',"                                                                            \
    " t.typlen, s.seqstart, s.seqincrement, s.seqmin, s.seqmax, s.seqcache, s.seqcycle,"                     \
    " has_sequence_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')"                      \
    " AND (c.relpersistence = 'p' OR NOT pg_is_in_recovery()),"                                              \
    " CASE WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') AND (c.relpersistence = 'p'"                  \
    " OR NOT pg_is_in_recovery())"                                                                           \
    "  THEN pg_sequence_last_value(c.oid) END"
#define SEQUENCE_TABLES                                                                                      \
    " FROM pg_sequence AS s JOIN pg_class AS c ON c.oid = s.seqrelid AND c.relpersistence <> 't'"            \
    " JOIN pg_namespace AS n ON n.oid = c.relnamespace JOIN pg_type AS t ON t.oid = s.seqtypid"

static void spell(const Session *session, Sequence *sequence, Arena *arena)
{
    sequence->reference =
        session_format(session, arena, "%L::regclass", session_format(session, arena, "%T", &sequence->name));
    sequence->call = arena_format(arena, "nextval(%s)", sequence->reference);
}

/*
 * pg_sequence_last_value() is NULL for a sequence that has not been used since its restart, so that one is
 * read directly.
 */
static bool read_sequence(Session *session, const Rows *rows, size_t i, Arena *arena, Sequence *sequence,
                          Error *error)
{
    *sequence = (Sequence){.name = {rows_text(rows, i, SCHEMA), rows_text(rows, i, NAME)},
                           .reference = rows_text(rows, i, REFERENCE),
                           .call = arena_format(arena, "nextval(%s)", rows_text(rows, i, REFERENCE)),
                           .bytes = (int)rows_integer(rows, i, BYTES),
                           .start = rows_integer(rows, i, START),
                           .increment = rows_integer(rows, i, INCREMENT),
                           .minimum = rows_integer(rows, i, MINIMUM),
                           .maximum = rows_integer(rows, i, MAXIMUM),
                           .cache = rows_integer(rows, i, CACHE),
                           .cycles = rows_flag(rows, i, CYCLES),
                           .value = rows_integer(rows, i, LAST_VALUE),
                           .is_called = rows_text(rows, i, LAST_VALUE) != NULL};
    sequence->readable = sequence->is_called || rows_flag(rows, i, MAY_SELECT);
    if (sequence->is_called || !sequence->readable)
        return true;
    Rows state;
    if (!session_query(session, arena, &state, error, "SELECT last_value, is_called FROM %T",
                       &sequence->name))
        return false;
    sequence->value = rows_integer(&state, 0, 0);
    sequence->is_called = rows_flag(&state, 0, 1);
    return true;
}

static bool query_of_table(Session *session, const Name *table, Arena *arena, Rows *rows, Error *error)
{
    const char *name = session_format(session, arena, "%T", table);
    return session_query(
        session, arena, rows, error,
        "WITH used (id, number, owns) AS (SELECT d.refobjid, f.adnum::int, false FROM pg_attrdef AS f"
        "  JOIN pg_depend AS d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid"
        "  AND d.refclassid = 'pg_class'::regclass WHERE f.adrelid = to_regclass(%L)"
        " UNION ALL SELECT objid, refobjsubid, true FROM pg_depend WHERE classid = 'pg_class'::regclass"
        "  AND refclassid = classid AND refobjid = to_regclass(%L) AND deptype = 'a') " SEQUENCE_FIELDS
        ", a.attname, used.owns" SEQUENCE_TABLES " JOIN used ON used.id = c.oid"
        " JOIN pg_attribute AS a ON a.attrelid = to_regclass(%L) AND a.attnum = used.number ORDER BY 1, 2",
        name, name, name);
}

/* Finds the sequences that no column uses or owns. Those of an extension are left out. */
static bool query_of_no_table(Session *session, Arena *arena, Rows *rows, Error *error)
{
    return session_query(
        session, arena, rows, error,
        SEQUENCE_FIELDS
        ", NULL, false" SEQUENCE_TABLES
        " WHERE has_schema_privilege(n.oid, 'USAGE') AND NOT EXISTS (SELECT 1 FROM pg_depend"
        "  WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i', 'e'))"
        " AND NOT EXISTS (SELECT 1 FROM pg_depend WHERE classid = 'pg_attrdef'::regclass"
        "  AND refclassid = 'pg_class'::regclass AND refobjid = c.oid) ORDER BY 1, 2");
}

static bool list(Session *session, const Name *table, Arena *arena, SequenceList *sequences, Error *error)
{
    Rows rows;
    *sequences = (SequenceList){0};
    if (!(table ? query_of_table(session, table, arena, &rows, error)
                : query_of_no_table(session, arena, &rows, error)))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const bool is_next =
            i == 0 || !text_equal(rows_text(&rows, i, REFERENCE), rows_text(&rows, i - 1, REFERENCE));
        if (is_next && !read_sequence(session, &rows, i, arena, LIST_PUSH(arena, *sequences), error))
            return false;
        Sequence *sequence = &sequences->items[sequences->count - 1];
        if (rows_flag(&rows, i, OWNS))
            sequence->owner = rows_text(&rows, i, COLUMN);
        else if (table)
            texts_add(arena, &sequence->columns, rows_text(&rows, i, COLUMN));
    }
    return true;
}

static bool find(Session *session, const Name *name, Arena *arena, Sequence **sequence, Error *error)
{
    Rows rows;
    *sequence = NULL;
    if (!session_query(session, arena, &rows, error,
                       SEQUENCE_FIELDS SEQUENCE_TABLES
                       " WHERE n.nspname = %L AND lower(c.relname) = lower(%L) ORDER BY c.relname <> %L",
                       name->schema, name->name, name->name))
        return false;
    if (rows.count == 0)
        return true;
    *sequence = ARENA_NEW(arena, Sequence);
    return read_sequence(session, &rows, 0, arena, *sequence, error);
}

static const char *define(const Session *session, const Sequence *sequence, Arena *arena)
{
    return session_format(
        session, arena,
        "CREATE SEQUENCE %T AS int%d INCREMENT BY %q MINVALUE %q MAXVALUE %q START WITH %q CACHE %q%s",
        &sequence->name, sequence->bytes, sequence->increment, sequence->minimum, sequence->maximum,
        sequence->start, sequence->cache, sequence->cycles ? " CYCLE" : "");
}

static bool create(Session *session, const Sequence *sequence, Error *error)
{
    Arena arena = {0};
    int64_t schemas = 0;
    const bool ok =
        session_query_integer(session, &schemas, error,
                              "SELECT count(*) FROM pg_namespace WHERE nspname = %L",
                              sequence->name.schema) &&
        (schemas > 0 || session_execute(session, error, "CREATE SCHEMA %I", sequence->name.schema)) &&
        session_execute(session, error, "%s", define(session, sequence, &arena));
    arena_free(&arena);
    return ok;
}

static bool set(Session *session, const Sequence *sequence, Error *error)
{
    return session_execute_intrusive(session, error, "SELECT setval(%s, '%q', %s)", sequence->reference,
                                     sequence->value, sequence->is_called ? "true" : "false");
}

static Property ownership(const Session *session, const Sequence *sequence, const char *column, Arena *arena)
{
    return (Property){.label = arena_format(arena, "the ownership of the sequence %s", sequence->name.name),
                      .head = session_format(session, arena, "ALTER SEQUENCE %T OWNED BY ", &sequence->name),
                      .tail = session_format(session, arena, ".%I", column)};
}

/*
 * The sequence moves in its own direction and by whole increments, so one that gives odd numbers goes on
 * doing so. A sequence that cycles ignores the column's values, which may be from its previous round.
 */
bool postgresql_advance_counter(Session *session, const Table *table, const Column *column, int64_t used,
                                Error *error)
{
    return session_execute_intrusive(
        session, error,
        "SELECT setval(seqrelid, least(greatest(goal, seqmin), seqmax)::bigint) FROM pg_sequence,"
        " LATERAL (SELECT coalesce(pg_sequence_last_value(seqrelid), nullif(%q, 0),"
        " seqstart::numeric - seqincrement)) AS now (last),"
        " LATERAL (SELECT CASE WHEN seqcycle THEN nullif(%q, 0)"
        "  WHEN seqincrement > 0 THEN greatest((SELECT max(%I) FROM %T), nullif(%q, 0))"
        "  ELSE least((SELECT min(%I) FROM %T), nullif(%q, 0)) END) AS used (top),"
        " LATERAL (SELECT last + seqincrement * ceil((top - last) / seqincrement)) AS rounded (goal)"
        " WHERE seqrelid = %L::regclass AND ((top - last) * seqincrement > 0 OR (seqcycle AND top <> last))",
        column->counter, used, column->name, &table->name, used, column->name, &table->name, used,
        column->sequence);
}

const SequenceOps postgresql_sequences = {.list = list,
                                          .find = find,
                                          .spell = spell,
                                          .define = define,
                                          .create = create,
                                          .set = set,
                                          .ownership = ownership};

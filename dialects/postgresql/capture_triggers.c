/*
 * The triggers that capture a PostgreSQL table.
 *
 * They must never be the reason that a writer fails, or sees anything new:
 *
 *   - The function runs with its owner's rights, so writers need none on the change table.
 *   - Changes are numbered by the WAL position, not by nextval(), which would change the writer's lastval().
 *   - The user's own types are stored as text, so that the change table keeps nobody from dropping them.
 *   - After an ALTER of the columns, it writes a gap marker that holds the row as text, which dpr later turns
 *     into an ordinary change (capture_reshape.c). A guard function decides that. It is declared IMMUTABLE
 * and is given regclass constants, so it runs once for each plan, and again after any DDL on either table. It
 * asks the parser, because pg_attribute is stale for a REPEATABLE READ writer.
 *
 * A trigger sees a virtual generated column as NULL, so the function computes it.
 *
 * Inserts are recorded once for each statement, which takes less than half the time in bulk. Updates and
 * deletes cannot be: a statement on an inheritance parent would hide a child's rows, or report them as its
 * own.
 *
 * They are enabled ALWAYS, so session_replication_role does not skip them. Their names sort after the RI_
 * triggers of foreign keys, so they fire later.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/changes.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define GUARD_SUFFIX "$fits"
#define LAYOUT_SUFFIX "$layout"
#define TRUNCATE_SUFFIX "$truncate"
#define RAW_SUFFIX "$raw"
#define RAW_ARGUMENTS "(text, text[], oid, anyelement, anyelement)"

#define INSERTED_ROWS "dpr_inserted"

/*
 * True if a row can arrive without a statement on this table: through a partitioned parent, or from a
 * subscription.
 */
#define MAY_BE_ROUTED                                                                                        \
    "(pg_catalog.pg_partition_root('%q'::regclass) IS NOT NULL"                                              \
    " OR pg_catalog.current_setting('session_replication_role') = 'replica')"

#define CHANGE_VALUES(operation)                                                                             \
    "pg_current_wal_insert_lsn() - '0/0', pg_current_xact_id()::text::bigint, clock_timestamp(), " operation \
    ", nullif(current_setting('dpr.origin', true), '')"

/* The settings that a value's text can depend on. */
#define TEXT_SETTINGS                                                                                        \
    " SET DateStyle = 'ISO, YMD' SET IntervalStyle = 'postgres' SET extra_float_digits = 3 SET"              \
    " lc_monetary = 'C'"

/* The further settings that a generated column's expression can depend on. */
#define EXPRESSION_SETTINGS                                                                                  \
    " SET standard_conforming_strings = on SET array_nulls = on SET xmloption = content"

/* With exit_on_error, even an exception that is caught would end the writer's session. */
#define CATCHING_SETTINGS " SET exit_on_error = off"

/*
 * A row must fit into a page, which has room for 8160 bytes. Most values take up to 32 of them with their
 * padding, because longer ones are TOASTed.
 */
enum {
    USUAL_VALUE_BYTES = 32,
    ROOM_FOR_IMAGES = 7700,
    SAFE_ROW_BYTES = 7000
};

/* The built-in types of a fixed size that is more than that. */
static const struct {
    const char *type;
    size_t bytes;
} wide_types[] = {{"name", 64}, {"box", 40}, {"lseg", 40}};

typedef struct TriggerBuilder {
    Session *session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    const Name *changes;
    const CapturedColumns *columns;
    bool replaces;            /* the functions exist already */
    TextList virtual_columns; /* the names of the captured columns that are virtual */
    TextList expressions;     /* the expression of each virtual column */
} TriggerBuilder;

Name postgresql_capture_object(const Name *changes, const char *suffix, Arena *arena)
{
    const char *own = postgresql_dialect.syntax.control_schema;
    if (text_equal(changes->schema, own) && text_starts(changes->name, "ibmsnap_"))
        return (Name){own, arena_format(arena, "%s%s", changes->name, suffix)};
    const char *full = sql_format(arena, &postgresql_dialect.syntax, "%T", changes);
    return (Name){own,
                  arena_format(arena, "ibmsnap_%016" PRIx64 "%s", XXH3_64bits(full, strlen(full)), suffix)};
}

/* These built-in types can be of any length, and are never TOASTed. */
bool postgresql_is_stored_as_text(const Column *column)
{
    return column->user_defined || text_equal(column->base_type, "tsquery") ||
           text_equal(column->base_type, "oidvector") || text_equal(column->base_type, "int2vector");
}

/*
 * The change table has no collations, or a user's collation could not be dropped. They are applied again when
 * the changes are read.
 */
const char *postgresql_stored_type(const Column *column)
{
    return postgresql_is_stored_as_text(column) ? "text" : column->base_type;
}

static void add_stored_column(Sql *sql, const char *name, const Column *column)
{
    sql_add(sql, ", %I %s", name, postgresql_stored_type(column));
}

static bool create_change_table(const TriggerBuilder *b, Error *error)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql,
            "CREATE TABLE %T (IBMSNAP_INTENTSEQ bigint, IBMSNAP_UOWID bigint, IBMSNAP_LOGMARKER timestamptz,"
            " IBMSNAP_OPERATION text, IBMSNAP_ORIGIN text",
            b->changes);
    for (size_t i = 0; i < b->columns->count; i++)
        add_stored_column(&sql, b->columns->items[i].after, b->columns->items[i].column);
    for (size_t i = 0; i < b->columns->count; i++)
        add_stored_column(&sql, b->columns->items[i].before, b->columns->items[i].column);
    /* Vacuum's truncation locks the table, which would hold writers up. */
    sql_add(&sql, ", " POSTGRESQL_RAW_COLUMN " text[]) WITH (vacuum_truncate = false)");

    /* A publication FOR ALL TABLES would refuse to let rows be pruned from a table without an identity. */
    return session_execute_sql(b->session, &sql, NULL, error) &&
           session_execute(b->session, error, "ALTER TABLE %T REPLICA IDENTITY FULL", b->changes) &&
           session_execute(b->session, error, "CREATE INDEX %I ON %T (IBMSNAP_UOWID)",
                           postgresql_capture_object(b->changes, POSTGRESQL_INDEX_SUFFIX, b->arena).name,
                           b->changes);
}

/* A dry run has left the old change table as it was, so it only shows the functions for the new one. */
static bool define_function(const TriggerBuilder *b, const char *definition, Error *error)
{
    return b->replaces
               ? session_execute_intrusive(b->session, error, "CREATE OR REPLACE FUNCTION %s", definition)
               : session_execute(b->session, error, "CREATE FUNCTION %s", definition);
}

static bool captures_all(const TriggerBuilder *b)
{
    return b->columns->count == b->table->columns.count;
}

/*
 * Gives two texts: the numbers of the columns that a raw row has, and a select list that takes them from the
 * row $1 by their present names. The functions that it calls see the present catalog under any snapshot.
 */
static bool create_layout_function(const TriggerBuilder *b, const char *numbers, Error *error)
{
    const Name function = postgresql_capture_object(b->changes, LAYOUT_SUFFIX, b->arena);
    const char *body = session_format(
        b->session, b->arena,
        "\nDECLARE\n  names text[];\n  each text;\n  number smallint := 0;\n  numbers smallint[] := '{}';\n"
        "  fields text[] := '{}';\nBEGIN\n"
        "  EXECUTE 'SELECT ARRAY(SELECT json_object_keys(row_to_json(r.*))) FROM (SELECT (NULL::' || $1::text"
        " || ').*) AS r' INTO names;\n"
        "  FOREACH each IN ARRAY names LOOP\n    LOOP\n      number := number + 1;\n"
        "      IF number > %d THEN\n        RETURN NULL;\n      END IF;\n"
        "      EXIT WHEN (pg_identify_object_as_address('pg_class'::regclass, $1, number)).object_names[3]"
        " = each;\n    END LOOP;\n"
        "%s    numbers := numbers || number;\n"
        "    fields := fields || concat('($1).\"', replace(each, '\"', '\"\"'), '\"');\n  END LOOP;\n"
        "  RETURN ARRAY[array_to_string(numbers, ','), array_to_string(fields, ',')];\n"
        "EXCEPTION WHEN OTHERS THEN\n  RETURN NULL;\nEND\n",
        POSTGRESQL_MOST_COLUMNS,
        captures_all(b) ? "" : arena_format(b->arena, "    CONTINUE WHEN number NOT IN (%s);\n", numbers));
    return define_function(b,
                           session_format(b->session, b->arena,
                                          "%T(regclass) RETURNS text[] LANGUAGE plpgsql IMMUTABLE"
                                          " SET search_path = pg_catalog, pg_temp" CATCHING_SETTINGS " AS %L",
                                          &function, body),
                           error);
}

/*
 * Gives the value of the raw column, or NULL for a row that is too long as text. A partition may have its
 * columns in another order, and columns that are not captured must not be stored. In those two cases it picks
 * the columns by name, which is slower.
 */
static bool create_raw_function(const TriggerBuilder *b, Error *error)
{
    const Name function = postgresql_capture_object(b->changes, RAW_SUFFIX, b->arena);
    const char *body =
        b->table->kind != TABLE_PARTITIONED && captures_all(b)
            ? "\nBEGIN\n  RETURN CASE WHEN $2 IS NOT NULL THEN"
              " ARRAY[$1, $2[1], $3::text, textin(record_out($4)), textin(record_out($5))] END;\n"
            : "\nDECLARE\n  query text := 'SELECT textin(record_out(ROW(' || $2[2] || ')))';\n"
              "  first text;\n  second text;\nBEGIN\n  EXECUTE query INTO first USING $4;\n"
              "  IF $1 = 'U' THEN\n    EXECUTE query INTO second USING $5;\n  END IF;\n"
              "  RETURN ARRAY[$1, $2[1], $3::text, first, second,"
              " (SELECT min(xmin::text) FROM pg_inherits WHERE inhrelid = $3)];\n";
    return define_function(
        b,
        session_format(
            b->session, b->arena,
            "%T" RAW_ARGUMENTS " RETURNS text[] LANGUAGE plpgsql" TEXT_SETTINGS CATCHING_SETTINGS " AS %L",
            &function, arena_format(b->arena, "%sEXCEPTION WHEN OTHERS THEN\n  RETURN NULL;\nEND\n", body)),
        error);
}

static bool create_guard(const TriggerBuilder *b, const Name *guard, Error *error)
{
    const Name layout = postgresql_capture_object(b->changes, LAYOUT_SUFFIX, b->arena);
    Sql names = session_sql(b->session);
    Sql fields = session_sql(b->session);
    for (size_t i = 0; i < b->columns->count; i++) {
        sql_add_item(&names, i, ", ", "%L", b->columns->items[i].column->name);
        sql_add_item(&fields, i, ",", "($1).%I", b->columns->items[i].column->name);
    }
    const char *list = sql_finish(&fields, b->arena);
    const char *numbers = NULL;
    if (!session_query_text(b->session, b->arena, &numbers, error,
                            "SELECT string_agg(attnum::text, ',' ORDER BY attnum) FROM pg_attribute"
                            " WHERE attrelid = %q AND attname IN (%s)",
                            b->table->id, sql_finish(&names, b->arena)) ||
        !create_layout_function(b, numbers, error))
        return false;

    Sql types = session_sql(b->session);
    sql_add(&types, "SELECT ARRAY[");
    for (size_t i = 0; i < b->columns->count; i++)
        sql_add_item(&types, i, ", ", "pg_typeof(r.%I)", b->columns->items[i].column->name);
    sql_add(&types, "]::oid[]::text FROM (SELECT (NULL::");
    const char *probe = sql_finish(&types, b->arena);

    const char *expected = NULL;
    if (!session_query_text(b->session, b->arena, &expected, error, "%s%T).*) AS r", probe, &b->table->name))
        return false;
    const char *body = session_format(
        b->session, b->arena,
        "\nDECLARE\n  types text;\nBEGIN\n"
        "  EXECUTE %L || $1::text || ').*) AS r WHERE NULL::' || $2::text || ' IS NULL' INTO types;\n"
        "  RETURN types = %L AND %T($1) IS NOT DISTINCT FROM ARRAY[%L, %L];\n"
        "EXCEPTION WHEN syntax_error_or_access_rule_violation THEN\n  RETURN false;\nEND\n",
        probe, expected, &layout, numbers, list);
    return define_function(b,
                           session_format(b->session, b->arena,
                                          "%T(regclass, regclass) RETURNS boolean LANGUAGE plpgsql IMMUTABLE"
                                          " SET search_path = pg_catalog, pg_temp" CATCHING_SETTINGS " AS %L",
                                          guard, body),
                           error);
}

static const char *images(const TriggerBuilder *b, const char *row)
{
    Sql sql = session_sql(b->session);
    for (size_t i = 0; i < b->columns->count; i++) {
        const Column *column = b->columns->items[i].column;
        const char *value = session_format(b->session, b->arena, "%s.%I", row, column->name);
        sql_add(&sql, ", ");
        if (postgresql_is_stored_as_text(column))
            postgresql_add_output(&sql, value);
        else
            sql_add(&sql, "%s", value);
    }
    return sql_finish(&sql, b->arena);
}

/* The change table's columns are named, because their order depends on the DDL that it has followed. */
static const char *insert_into(const TriggerBuilder *b, bool after, bool before)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql, "INSERT INTO %T (" CHANGE_COLUMNS, b->changes);
    for (size_t i = 0; after && i < b->columns->count; i++)
        sql_add(&sql, ", %I", b->columns->items[i].after);
    for (size_t i = 0; before && i < b->columns->count; i++)
        sql_add(&sql, ", %I", b->columns->items[i].before);
    sql_add(&sql, ")");
    return sql_finish(&sql, b->arena);
}

static const char *insert_change(const TriggerBuilder *b, const char *operation, const char *after,
                                 const char *before)
{
    return session_format(b->session, b->arena, "%s VALUES (" CHANGE_VALUES("%s") "%s%s);",
                          insert_into(b, *after != '\0', *before != '\0'), operation, after, before);
}

static bool takes_inserts_in_bulk(const TriggerBuilder *b)
{
    return b->table->kind == TABLE_PLAIN && b->virtual_columns.count == 0;
}

/* Every column is qualified, because the table could have one with the name of a PL/pgSQL variable. */
static const char *insert_changes_in_bulk(const TriggerBuilder *b)
{
    return session_format(b->session, b->arena,
                          "%s SELECT pg_current_wal_insert_lsn() - '0/0',"
                          " (SELECT pg_current_xact_id()::text::bigint), clock_timestamp(), 'I',"
                          " (SELECT nullif(current_setting('dpr.origin', true), ''))%s FROM " INSERTED_ROWS
                          ";",
                          insert_into(b, true, false), images(b, INSERTED_ROWS));
}

static const char *raw_value(const TriggerBuilder *b, const char *operation, const char *first,
                             const char *second)
{
    const Name raw = postgresql_capture_object(b->changes, RAW_SUFFIX, b->arena);
    const Name layout = postgresql_capture_object(b->changes, LAYOUT_SUFFIX, b->arena);
    return session_format(b->session, b->arena, "%T(%s, %T('%q'::regclass), TG_RELID, %s, %s)", &raw,
                          operation, &layout, b->table->id, first, second);
}

static const char *insert_raw(const TriggerBuilder *b, const char *value, const char *from)
{
    return session_format(b->session, b->arena,
                          "INSERT INTO %T (" CHANGE_COLUMNS ", " POSTGRESQL_RAW_COLUMN
                          ") SELECT " CHANGE_VALUES("'G'") ", %s%s;",
                          b->changes, value, from);
}

/* The same cases as for a row that fits. A virtual column's value is not in the row, so that stays a gap. */
static void add_raw_cases(const TriggerBuilder *b, Sql *sql)
{
    const char *inserted = raw_value(b, "'I'", "NEW", "NULL");
    const char *deleted = insert_raw(b, raw_value(b, "'D'", "OLD", "NULL"), "");
    if (takes_inserts_in_bulk(b))
        sql_add(sql, "    ELSIF TG_LEVEL = 'STATEMENT' THEN\n      %s\n",
                insert_raw(b, raw_value(b, "'I'", "r.dpr_row", "NULL"),
                           " FROM (SELECT " INSERTED_ROWS ".*::record AS dpr_row FROM " INSERTED_ROWS
                           ") AS r"));
    sql_add(sql, "    ELSIF TG_OP = 'INSERT' THEN\n      %s\n    ELSIF TG_OP = 'DELETE' THEN\n      %s\n",
            insert_raw(b, inserted, ""), deleted);
    if (b->recording->changes_only)
        sql_add(sql, "    ELSIF %s = %s THEN\n      NULL;\n", inserted, raw_value(b, "'I'", "OLD", "NULL"));
    if (b->recording->update_as_pair)
        sql_add(sql, "    ELSE\n      %s\n      %s\n", deleted, insert_raw(b, inserted, ""));
    else
        sql_add(sql, "    ELSE\n      %s\n", insert_raw(b, raw_value(b, "'U'", "NEW", "OLD"), ""));
}

/* Whether that many images of a row could be too big for one row of the change table. */
static bool may_overflow(const TriggerBuilder *b, size_t images)
{
    size_t bytes = 0;
    for (size_t i = 0; i < b->columns->count; i++) {
        const char *type = postgresql_stored_type(b->columns->items[i].column);
        size_t most = USUAL_VALUE_BYTES;
        for (size_t t = 0; t < COUNT_OF(wide_types); t++)
            most = text_equal(type, wide_types[t].type) ? wide_types[t].bytes : most;
        bytes += most;
    }
    return images * bytes > ROOM_FOR_IMAGES;
}

/* A condition on the change's rows. A value that is stored as text can be longer than it is in its table. */
static const char *is_large(const TriggerBuilder *b, bool in_bulk)
{
    size_t growth = 0;
    for (size_t i = 0; i < b->columns->count; i++)
        growth += postgresql_is_stored_as_text(b->columns->items[i].column) ? USUAL_VALUE_BYTES : 0;
    return arena_format(
        b->arena,
        in_bulk ? "EXISTS (SELECT FROM " INSERTED_ROWS " WHERE pg_column_size(" INSERTED_ROWS
                  ".*) + %zu > %d)"
                : "coalesce(pg_column_size(NEW), 0) + coalesce(pg_column_size(OLD), 0) + 2 * %zu > %d",
        growth, SAFE_ROW_BYTES);
}

static const char *unless_too_big(const TriggerBuilder *b, const char *statements, const char *otherwise)
{
    return arena_format(b->arena, "BEGIN %s\n    EXCEPTION WHEN program_limit_exceeded THEN %s END;",
                        statements, otherwise);
}

/* Catching an error takes a subtransaction, so that is done only for a large change. */
static const char *with_fallback(const TriggerBuilder *b, bool in_bulk, const char *statements,
                                 const char *otherwise)
{
    return arena_format(b->arena, "IF %s THEN %s\n    ELSE %s END IF;", is_large(b, in_bulk),
                        unless_too_big(b, statements, otherwise), statements);
}

/* For statements that store one image in each row. One that does not fit becomes a gap. */
static const char *store_single(const TriggerBuilder *b, bool in_bulk, const char *statements)
{
    return may_overflow(b, 1) ? with_fallback(b, in_bulk, statements, insert_change(b, "'G'", "", ""))
                              : statements;
}

/* For an insert or an update. An update whose two images do not fit together becomes the `pair`. */
static const char *store_both(const TriggerBuilder *b, const char *statement, const char *pair)
{
    const char *gap = insert_change(b, "'G'", "", "");
    if (!may_overflow(b, 2))
        return statement;
    return with_fallback(b, false, statement,
                         arena_format(b->arena, "IF TG_OP = 'UPDATE' THEN %s ELSE %s END IF;",
                                      unless_too_big(b, pair, gap), gap));
}

/* The expressions must name their collations as the function's own search path would. */
static bool read_virtual_columns(TriggerBuilder *b, Error *error)
{
    for (size_t i = 0; i < b->columns->count; i++) {
        const Column *column = b->columns->items[i].column;
        if (column->generated && !column->stored)
            texts_add(b->arena, &b->virtual_columns, column->name);
    }
    if (b->virtual_columns.count == 0)
        return true;
    const char *path = NULL;
    bool ok =
        session_query_text(b->session, b->arena, &path, error, "SELECT current_setting('search_path')") &&
        session_execute(b->session, error, "SET LOCAL search_path = pg_catalog");
    for (size_t i = 0; ok && i < b->virtual_columns.count; i++)
        ok = session_query_text(
            b->session, b->arena, LIST_PUSH(b->arena, b->expressions), error,
            "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef JOIN pg_attribute"
            " ON attrelid = adrelid AND attnum = adnum WHERE adrelid = %q AND attname = %L",
            b->table->id, b->virtual_columns.items[i]);
    return ok && session_execute(b->session, error, "SELECT set_config('search_path', %L, true)", path);
}

static void add_computation(const TriggerBuilder *b, Sql *sql, const char *row, const char *operations)
{
    sql_add(sql, "    IF TG_OP IN (%s) THEN\n      SELECT %s INTO ", operations,
            texts_join(b->arena, &b->expressions, ", "));
    for (size_t i = 0; i < b->virtual_columns.count; i++)
        sql_add_item(sql, i, ", ", "%s.%I", row, b->virtual_columns.items[i]);
    sql_add(sql, " FROM (SELECT %s.*, TG_RELID AS tableoid) AS dpr_row;\n    END IF;\n", row);
}

/* The server accepts a row whose expression fails, and so must the trigger. The change is then a gap. */
static void add_opening(const TriggerBuilder *b, Sql *sql)
{
    if (b->virtual_columns.count == 0) {
        sql_add(sql, "\nBEGIN\n  IF ");
        return;
    }
    sql_add(sql, "\n#variable_conflict use_column\nDECLARE\n  failed boolean := false;\nBEGIN\n  BEGIN\n");
    add_computation(b, sql, "NEW", "'INSERT', 'UPDATE'");
    add_computation(b, sql, "OLD", "'UPDATE', 'DELETE'");
    sql_add(sql, "  EXCEPTION WHEN OTHERS THEN\n    failed := true;\n  END;\n  IF failed OR ");
}

/*
 * OLD is a row of NULLs in an insert. Truncating a partition is a gap, because the table has lost only some
 * rows. When an update is recorded as a pair, the delete advances the WAL position, so the insert gets a
 * higher number. A write to a partition that is not among `partition_ids` is stored raw, because that
 * partition could be dropped again before a cycle has seen it.
 */
static const char *function_body(const TriggerBuilder *b, const Name *guard, const char *changes_id,
                                 const char *partition_ids)
{
    const char *new_row = images(b, "NEW");
    const char *old_row = images(b, "OLD");
    const char *deleted = insert_change(b, "'D'", old_row, "");
    const char *pair = arena_format(b->arena, "%s\n    %s", deleted, insert_change(b, "'I'", new_row, ""));
    const char *marker =
        session_format(b->session, b->arena,
                       "CASE WHEN TG_OP = 'TRUNCATE' AND TG_RELID = %q THEN 'T' ELSE 'G' END", b->table->id);
    Sql sql = session_sql(b->session);
    add_opening(b, &sql);
    sql_add(&sql, "TG_OP = 'TRUNCATE' OR NOT %T('%q'::regclass, %L::regclass)", guard, b->table->id,
            changes_id);
    sql_add(&sql, partition_ids ? " OR TG_RELID <> ALL (%L::oid[]) THEN\n" : " THEN\n", partition_ids);
    sql_add(&sql, "    IF to_regclass(%L) IS NULL THEN\n      NULL;\n    %s\n      %s\n",
            session_format(b->session, b->arena, "%T", b->changes),
            b->virtual_columns.count > 0 ? "ELSE" : "ELSIF TG_OP = 'TRUNCATE' THEN",
            insert_change(b, marker, "", ""));
    if (b->virtual_columns.count == 0)
        add_raw_cases(b, &sql);
    sql_add(&sql, "    END IF;\n");
    if (takes_inserts_in_bulk(b))
        sql_add(&sql, "  ELSIF TG_LEVEL = 'STATEMENT' THEN\n    %s\n",
                store_single(b, true, insert_changes_in_bulk(b)));
    sql_add(&sql, "  ELSIF TG_OP = 'DELETE' THEN\n    %s\n", store_single(b, false, deleted));
    if (b->recording->changes_only)
        sql_add(&sql, "  ELSIF TG_OP = 'UPDATE' AND record_image_eq(ROW(0%s), ROW(0%s)) THEN\n    NULL;\n",
                new_row, old_row);
    if (b->recording->update_as_pair)
        sql_add(&sql, "  ELSIF TG_OP = 'UPDATE' THEN\n    %s\n", store_single(b, false, pair));
    const char *usual = store_both(b, insert_change(b, "left(TG_OP, 1)", new_row, old_row), pair);
    sql_add(&sql, "  ELSE\n    %s\n  END IF;\n  RETURN NULL;\nEND\n", usual);
    return sql_finish(&sql, b->arena);
}

static bool create_function(const TriggerBuilder *b, const Name *function, Error *error)
{
    const Name guard = postgresql_capture_object(b->changes, GUARD_SUFFIX, b->arena);
    const char *changes_id = NULL;
    const char *partition_ids = NULL;
    const bool computes = b->virtual_columns.count > 0;
    const bool catches = computes || may_overflow(b, 2);
    bool stores_text = false;
    for (size_t i = 0; i < b->columns->count; i++)
        stores_text = stores_text || postgresql_is_stored_as_text(b->columns->items[i].column);

    return create_guard(b, &guard, error) && create_raw_function(b, error) &&
           (b->table->kind != TABLE_PARTITIONED ||
            session_query_text(b->session, b->arena, &partition_ids, error,
                               "SELECT array_agg(relid::oid)::text FROM pg_partition_tree('%q'::regclass)",
                               b->table->id)) &&
           session_query_text(b->session, b->arena, &changes_id, error,
                              "SELECT coalesce(to_regclass(%L)::oid, 0)::text",
                              session_format(b->session, b->arena, "%T", b->changes)) &&
           define_function(b,
                           session_format(b->session, b->arena,
                                          "%T() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER"
                                          " SET search_path = pg_catalog, pg_temp%s%s%s AS %L",
                                          function, stores_text || computes ? TEXT_SETTINGS : "",
                                          computes ? EXPRESSION_SETTINGS : "",
                                          catches ? CATCHING_SETTINGS : "",
                                          function_body(b, &guard, changes_id, partition_ids)),
                           error);
}

/* Exactly one of the two triggers fires for any inserted row. */
static bool create_insert_triggers(const TriggerBuilder *b, const Name *function, Error *error)
{
    const char *bulk = postgresql_capture_object(b->changes, "$inserts", b->arena).name;
    const char *routed = postgresql_capture_object(b->changes, "$routed", b->arena).name;
    const Table *table = b->table;
    return session_execute_intrusive(
               b->session, error,
               "CREATE TRIGGER %I AFTER INSERT ON %T REFERENCING NEW TABLE AS " INSERTED_ROWS
               " WHEN (NOT " MAY_BE_ROUTED ") EXECUTE FUNCTION %T()",
               bulk, &table->name, table->id, function) &&
           session_execute_intrusive(b->session, error,
                                     "CREATE TRIGGER %I AFTER INSERT ON %T FOR EACH ROW WHEN " MAY_BE_ROUTED
                                     " EXECUTE FUNCTION %T()",
                                     routed, &table->name, table->id, function) &&
           session_execute_intrusive(b->session, error,
                                     "ALTER TABLE %T ENABLE ALWAYS TRIGGER %I, ENABLE ALWAYS TRIGGER %I",
                                     &table->name, bulk, routed);
}

/*
 * Partitions inherit the row trigger, but no statement trigger. Their markers are written BEFORE the
 * truncation and the table's own AFTER it, so that a TRUNCATE of the whole table supersedes them.
 */
static bool create_truncate_trigger(const TriggerBuilder *b, const Name *table, const Name *function,
                                    Error *error)
{
    const char *rows = postgresql_capture_object(b->changes, POSTGRESQL_ROWS_SUFFIX, b->arena).name;
    const char *truncate = postgresql_capture_object(b->changes, TRUNCATE_SUFFIX, b->arena).name;
    return session_execute_intrusive(
               b->session, error, "CREATE TRIGGER %I %s TRUNCATE ON %T EXECUTE FUNCTION %T()", truncate,
               name_equal(table, &b->table->name) ? "AFTER" : "BEFORE", table, function) &&
           session_execute_intrusive(b->session, error,
                                     "ALTER TABLE %T ENABLE ALWAYS TRIGGER %I, ENABLE ALWAYS TRIGGER %I",
                                     table, rows, truncate);
}

/* A statement's inserted rows are collected in a temporary file, which such a limit would make fail. */
static const char limits_temporary_files[] =
    "SELECT (current_setting('temp_file_limit') <> '-1' OR EXISTS (SELECT FROM pg_db_role_setting,"
    " pg_catalog.unnest(setconfig) AS setting WHERE setting ~ '^temp_file_limit=[^-]'))::int";

static bool create_triggers(const TriggerBuilder *b, const Name *function, Error *error)
{
    const char *rows = postgresql_capture_object(b->changes, POSTGRESQL_ROWS_SUFFIX, b->arena).name;
    const NameList *partitions = &b->table->partitions;
    int64_t is_limited = 0;
    if (!session_query_integer(b->session, &is_limited, error, limits_temporary_files))
        return false;
    const bool in_bulk = takes_inserts_in_bulk(b) && !is_limited;
    bool ok = session_execute_intrusive(
                  b->session, error,
                  "CREATE TRIGGER %I AFTER %sUPDATE OR DELETE ON %T FOR EACH ROW EXECUTE FUNCTION %T()", rows,
                  in_bulk ? "" : "INSERT OR ", &b->table->name, function) &&
              (!in_bulk || create_insert_triggers(b, function, error));

    for (size_t i = 0; ok && i <= partitions->count; i++)
        ok =
            create_truncate_trigger(b, i == 0 ? &b->table->name : &partitions->items[i - 1], function, error);
    return ok;
}

static bool complete_new_partitions(const TriggerBuilder *b, const Name *function, Error *error)
{
    Rows rows = {0};
    if (b->table->kind == TABLE_PARTITIONED &&
        !session_query(
            b->session, b->arena, &rows, error,
            "SELECT n.nspname, c.relname FROM pg_partition_tree('%q'::regclass) AS p"
            " JOIN pg_class AS c ON c.oid = p.relid JOIN pg_namespace AS n ON n.oid = c.relnamespace"
            " WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = %L)",
            b->table->id, postgresql_capture_object(b->changes, TRUNCATE_SUFFIX, b->arena).name))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        if (!create_truncate_trigger(b, &(Name){rows_text(&rows, i, 0), rows_text(&rows, i, 1)}, function,
                                     error))
            return false;
    return true;
}

bool postgresql_check_change_schema(const Name *changes, Error *error)
{
    return !text_starts(changes->schema, "pg_") ||
           FAIL(error, MSG_NAME_CLASH, "the schema %s is the server's own, and cannot hold a change table",
                changes->schema);
}

bool postgresql_define_triggers(Session *session, const Table *table, const Recording *recording,
                                bool keeps_triggers, Error *error)
{
    Arena arena = {0};
    TriggerBuilder builder = {.session = session,
                              .arena = &arena,
                              .table = table,
                              .recording = recording,
                              .changes = &recording->changes,
                              .columns = &recording->columns,
                              .replaces = true};
    const Name function = postgresql_capture_object(builder.changes, POSTGRESQL_FUNCTION_SUFFIX, &arena);
    const bool ok =
        read_virtual_columns(&builder, error) && create_function(&builder, &function, error) &&
        (keeps_triggers ? complete_new_partitions : create_triggers)(&builder, &function, error) &&
        session_execute(session, error, POSTGRESQL_RESET_LOCK_TIMEOUT);
    arena_free(&arena);
    return ok;
}

bool postgresql_install_capture(Session *session, const Table *table, const Recording *recording,
                                Error *error)
{
    const Name *changes = &recording->changes;
    Arena arena = {0};
    TriggerBuilder builder = {.session = session,
                              .arena = &arena,
                              .table = table,
                              .recording = recording,
                              .changes = changes,
                              .columns = &recording->columns};
    const Name function = postgresql_capture_object(changes, POSTGRESQL_FUNCTION_SUFFIX, &arena);
    const bool ok =
        postgresql_check_change_schema(changes, error) && read_virtual_columns(&builder, error) &&
        create_change_table(&builder, error) && postgresql_grant_change_table(session, changes, error) &&
        create_function(&builder, &function, error) && create_triggers(&builder, &function, error) &&
        session_execute(session, error, POSTGRESQL_RESET_LOCK_TIMEOUT);
    arena_free(&arena);
    return ok;
}

/* Dropping the function drops its triggers, even on tables that have been moved or detached. */
bool postgresql_drop_triggers(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    const Name function = postgresql_capture_object(changes, POSTGRESQL_FUNCTION_SUFFIX, &arena);
    const Name guard = postgresql_capture_object(changes, GUARD_SUFFIX, &arena);
    const Name layout = postgresql_capture_object(changes, LAYOUT_SUFFIX, &arena);
    const Name raw = postgresql_capture_object(changes, RAW_SUFFIX, &arena);
    const bool ok = session_execute_intrusive(
        session, error,
        "DROP FUNCTION IF EXISTS %T(), %T(regclass, regclass), %T(regclass), %T" RAW_ARGUMENTS " CASCADE",
        &function, &guard, &layout, &raw);
    arena_free(&arena);
    return ok;
}

/* The change table is checked first, because a user's table may have taken its name. */
bool postgresql_remove_capture(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    int64_t ours = 0;
    const bool ok = session_query_integer(session, &ours, error,
                                          "SELECT count(*) FROM pg_attribute"
                                          " WHERE attrelid = to_regclass(%L) AND attname = 'ibmsnap_origin'",
                                          session_format(session, &arena, "%T", changes)) &&
                    session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT) &&
                    postgresql_drop_triggers(session, changes, error) &&
                    (!ours || session_execute_intrusive(session, error, "DROP TABLE %T", changes)) &&
                    session_execute(session, error, POSTGRESQL_RESET_LOCK_TIMEOUT);
    arena_free(&arena);
    return ok;
}

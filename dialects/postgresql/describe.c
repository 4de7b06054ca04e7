/*
 * Lists and describes tables from PostgreSQL's own catalog: their indexes, constraints, triggers and
 * partitions. ODBC's catalog functions are not exact enough: for one, they report a partial index as a full
 * one.
 */
#include "dialects/postgresql/table_copy.h"

#include <string.h>

#define RELATIONS "pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace"
/*
 * The schema and name of the relation with that OID. Subqueries are planned several times faster than joins.
 */
#define NAME_OF(id)                                                                                          \
    "(SELECT nspname FROM pg_namespace WHERE oid = (SELECT relnamespace FROM pg_class WHERE oid = " id       \
    ")), (SELECT relname FROM pg_class WHERE oid = " id ")"
#define CHILD_NAME NAME_OF("k.conrelid")
#define PARENT_NAME NAME_OF("k.confrelid")
#define ANCESTOR_NAME NAME_OF("parent")
#define CHILD_ATTRIBUTE "(SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = u.child)"
#define PARENT_ATTRIBUTE                                                                                     \
    "(SELECT attname FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = u.parent)"
#define KIND "CASE WHEN c.relispartition THEN 'P' ELSE c.relkind::text END"

typedef struct TableReader {
    Session *session;
    Arena *arena;
    Table *table;
    Error *error;
} TableReader;

static TableKind kind_of(const char *code)
{
    switch (*code) {
    case 'P':
        return TABLE_PARTITION;
    case 'p':
        return TABLE_PARTITIONED;
    case 'v':
    case 'm':
        return TABLE_VIEW;
    case 'f':
        return TABLE_EXTERNAL;
    default:
        return TABLE_PLAIN;
    }
}

static Name name_at(const Rows *rows, size_t row, size_t column)
{
    return (Name){rows_text(rows, row, column), rows_text(rows, row, column + 1)};
}

/* A change table in one of the user's schemas is recognised by the name of its index, and left out. */
bool postgresql_list(Session *session, Arena *arena, Listing *listing, Error *error)
{
    Rows rows;
    *listing = (Listing){0};
    if (!session_query(
            session, arena, &rows, error,
            "SELECT n.nspname, c.relname, " KIND " FROM " RELATIONS
            " WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname !~ %L"
            " AND n.nspname <> 'information_schema' AND (n.nspname <> %L OR c.relname !~ '^ibmsnap_')"
            " AND NOT EXISTS (SELECT 1 FROM pg_depend"
            "  WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"
            " AND c.oid NOT IN (SELECT indrelid FROM pg_index JOIN pg_class AS i ON i.oid = indexrelid"
            "  WHERE i.relname LIKE %L) ORDER BY 1, 2",
            POSTGRESQL_LOAD_SCHEMAS, session->dialect->syntax.control_schema,
            "ibmsnap_%" POSTGRESQL_INDEX_SUFFIX))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *listing) = (Listed){name_at(&rows, i, 0), kind_of(rows_text(&rows, i, 2))};
    return true;
}

static const char *after_table_name(const char *create_index)
{
    Token token = token_first(create_index, TOKENS_DOLLARS);
    while (token.kind != TOKEN_END && !token_is(token, "USING"))
        token = token_next(token);
    return token.start;
}

static const char indexes_query[] =
    "SELECT c.relname, i.indisprimary, i.indisunique OR i.indisexclusion, i.indimmediate,"
    " i.indisexclusion OR m.amname NOT IN ('btree', 'hash'), pg_get_constraintdef(k.oid),"
    " pg_get_indexdef(c.oid), pg_get_expr(i.indpred, i.indrelid), p, a.attname,"
    " pg_get_indexdef(c.oid, p + 1, true), i.indoption[p] & 1"
    " FROM pg_index AS i JOIN pg_class AS c ON c.oid = i.indexrelid JOIN pg_am AS m ON m.oid = c.relam"
    " LEFT JOIN pg_constraint AS k ON k.conindid = c.oid AND k.conrelid = i.indrelid"
    "  AND k.contype IN ('p', 'u', 'x')"
    " CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS p"
    " LEFT JOIN pg_attribute AS a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[p]"
    " WHERE i.indrelid = " DESCRIBED " AND i.indisvalid ORDER BY NOT i.indisprimary, c.relname, p";

static bool read_indexes(const TableReader *reader)
{
    enum {
        NAME,
        PRIMARY,
        UNIQUE,
        IMMEDIATE,
        SPECIAL,
        CONSTRAINT,
        CREATE,
        WHERE,
        POSITION,
        COLUMN,
        EXPRESSION,
        DESCENDING
    };
    Rows rows;
    if (!postgresql_query_prepared(reader->session, indexes_query, reader->arena, &rows, reader->error))
        return false;

    for (size_t i = 0; i < rows.count; i++) {
        const char *constraint = rows_text(&rows, i, CONSTRAINT);
        if (rows_integer(&rows, i, POSITION) == 0)
            *LIST_PUSH(reader->arena, reader->table->indexes) = (Index){
                .name = rows_text(&rows, i, NAME),
                .primary = rows_flag(&rows, i, PRIMARY),
                .unique = rows_flag(&rows, i, UNIQUE),
                .is_constraint = constraint != NULL,
                .deferrable = !rows_flag(&rows, i, IMMEDIATE),
                .nulls_equal = strstr(rows_text(&rows, i, CREATE), ") NULLS NOT DISTINCT") != NULL,
                .special = rows_flag(&rows, i, SPECIAL),
                .where = rows_text(&rows, i, WHERE),
                .definition = constraint ? constraint : after_table_name(rows_text(&rows, i, CREATE)),
            };
        Index *index = &reader->table->indexes.items[reader->table->indexes.count - 1];
        const char *column = rows_text(&rows, i, COLUMN);
        if (!column && index->unique)
            column = postgresql_digested_column(rows_text(&rows, i, EXPRESSION), reader->arena);
        *LIST_PUSH(reader->arena, index->terms) = (IndexTerm){.column = column,
                                                              .expression = rows_text(&rows, i, EXPRESSION),
                                                              .descending = rows_flag(&rows, i, DESCENDING)};
    }
    return true;
}

static Action action_of(const char *code)
{
    static const char codes[] = "arcnd";
    const char *found = strchr(codes, *code);
    return found && *found ? (Action)(found - codes) : ACTION_NONE;
}

/* Gives a row for each column of the foreign keys from and to the table. */
static const char foreign_keys_query[] =
    "SELECT k.conname, " CHILD_NAME ", " PARENT_NAME ", k.confdeltype::text, k.confupdtype::text,"
    " k.condeferrable, k.condeferred, " CHILD_ATTRIBUTE ", " PARENT_ATTRIBUTE ", u.position,"
    " k.confmatchtype = 'f', NOT k.convalidated, j ->> 'conenforced' = 'false', j ->> 'conperiod' = 'true',"
    " j -> 'confdelsetcols' @> to_jsonb(u.child), (SELECT relispartition FROM pg_class"
    " WHERE oid = k.confrelid)"
    " FROM pg_constraint AS k, to_jsonb(k) AS j, unnest(k.conkey, k.confkey) WITH ORDINALITY AS u (child,"
    " parent, position)"
    " WHERE k.contype = 'f' AND k.conparentid = 0 AND " DESCRIBED " IN (k.conrelid, k.confrelid)"
    " ORDER BY k.oid, u.position";

/*
 * A foreign key on a partition, or to one, decides the order in which their partitioned tables are written.
 */
static const char partition_references_query[] =
    "SELECT DISTINCT " ANCESTOR_NAME " FROM pg_constraint,"
    " LATERAL (SELECT confrelid UNION SELECT pg_partition_ancestors(confrelid)) AS above (parent)"
    " WHERE contype = 'f' AND conrelid = ANY (ARRAY(SELECT " DESCRIBED
    "  UNION SELECT relid FROM pg_partition_tree(" DESCRIBED ")))";

static bool read_partition_references(const TableReader *reader)
{
    Rows rows;
    if (!postgresql_query_prepared(reader->session, partition_references_query, reader->arena, &rows,
                                   reader->error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(reader->arena, reader->table->partition_references) = name_at(&rows, i, 0);
    return true;
}

bool postgresql_read_foreign_keys(Session *session, Table *table, bool enforced, Arena *arena, Error *error)
{
    enum {
        NAME,
        CHILD,
        PARENT = 3,
        ON_DELETE = 5,
        ON_UPDATE,
        DEFERRABLE,
        DEFERRED,
        COLUMN,
        PARENT_COLUMN,
        POSITION,
        MATCH_FULL,
        NOT_VALID,
        NOT_ENFORCED,
        TEMPORAL,
        IS_SET,
        TO_PARTITION
    };
    const TableReader *reader = &(TableReader){session, arena, table, error};
    bool has_partitions = table->kind == TABLE_PARTITIONED || table->kind == TABLE_PARTITION;
    Rows rows;
    if (!postgresql_query_prepared(reader->session, foreign_keys_query, reader->arena, &rows, reader->error))
        return false;
    for (size_t i = 0; i < rows.count;) {
        ForeignKey key = {
            .name = rows_text(&rows, i, NAME),
            .child = name_at(&rows, i, CHILD),
            .parent = name_at(&rows, i, PARENT),
            .on_delete = action_of(rows_text(&rows, i, ON_DELETE)),
            .on_update = action_of(rows_text(&rows, i, ON_UPDATE)),
            .deferrable = rows_flag(&rows, i, DEFERRABLE),
            .deferred = rows_flag(&rows, i, DEFERRED),
            .match_full = rows_flag(&rows, i, MATCH_FULL),
            .temporal = rows_flag(&rows, i, TEMPORAL),
            .not_valid = rows_flag(&rows, i, NOT_VALID),
            .not_enforced = rows_flag(&rows, i, NOT_ENFORCED),
        };
        has_partitions = has_partitions || rows_flag(&rows, i, TO_PARTITION);
        do {
            if (rows_flag(&rows, i, IS_SET))
                texts_add(reader->arena, &key.set_columns, rows_text(&rows, i, COLUMN));
            texts_add(reader->arena, &key.columns, rows_text(&rows, i, COLUMN));
            texts_add(reader->arena, &key.parent_columns, rows_text(&rows, i, PARENT_COLUMN));
        } while (++i < rows.count && rows_integer(&rows, i, POSITION) > 1);
        if (key.not_enforced == enforced)
            continue;
        if (name_equal(&key.child, &reader->table->name))
            *LIST_PUSH(reader->arena, reader->table->foreign_keys) = key;
        if (enforced && name_equal(&key.parent, &reader->table->name))
            *LIST_PUSH(reader->arena, reader->table->referenced_by) = key;
    }
    return !enforced || !has_partitions || read_partition_references(reader);
}

static const char checks_and_triggers_query[] =
    "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint"
    "  WHERE conrelid = " DESCRIBED " AND contype = 'c' AND pg_get_constraintdef(oid) !~ ' NOT ENFORCED$'"
    " UNION SELECT tgname, NULL FROM pg_trigger AS g JOIN pg_proc AS f ON f.oid = g.tgfoid"
    "  WHERE tgrelid IN (SELECT " DESCRIBED " UNION SELECT relid::oid FROM pg_partition_tree(" DESCRIBED "))"
    "  AND (NOT tgisinternal OR tgparentid <> 0 AND tgconstraint = 0)"
    "  AND (f.pronamespace::regnamespace::text <> %L OR f.proname !~ '^ibmsnap_')"
    "  AND NOT starts_with(upper(tgname), 'IBMSNAP_FENCE')"
    " UNION ALL SELECT rulename, NULL FROM pg_rewrite WHERE ev_class = " DESCRIBED " AND ev_type <> '1'"
    " ORDER BY 1";

static bool read_checks_and_triggers(const TableReader *reader)
{
    Rows rows;
    const char *sql = session_format(reader->session, reader->arena, checks_and_triggers_query,
                                     reader->session->dialect->syntax.control_schema);
    if (!postgresql_query_prepared(reader->session, sql, reader->arena, &rows, reader->error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        if (rows_text(&rows, i, 1))
            *LIST_PUSH(reader->arena, reader->table->checks) =
                (Definition){rows_text(&rows, i, 0), rows_text(&rows, i, 1)};
        else
            texts_add(reader->arena, &reader->table->triggers, rows_text(&rows, i, 0));
    }
    return true;
}

static void check_storage(Table *table, const char *kind, const char *persistence)
{
    if (*kind == 'f')
        table->uncapturable = "its rows, or a partition's, live on another server";
    else if (*persistence != 'p')
        table->uncapturable =
            "it is unlogged, or has an unlogged partition: a crash empties it and fires no trigger";
}

static const char inheritance_query[] =
    "WITH RECURSIVE below (id) AS (SELECT inhrelid FROM pg_inherits WHERE inhparent = " DESCRIBED
    "  UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = id)"
    " SELECT CASE WHEN c.relispartition THEN 'partition' ELSE 'child' END, n.nspname, c.relname,"
    "  c.relkind::text, c.relpersistence::text, 0 FROM " RELATIONS " JOIN below ON id = c.oid"
    " UNION ALL SELECT 'parent', n.nspname, c.relname, '', '', inhseqno FROM " RELATIONS
    "  JOIN pg_inherits ON inhparent = c.oid WHERE inhrelid = " DESCRIBED " AND c.relkind <> 'p'"
    " ORDER BY 6, 2, 3";

static bool read_inheritance(const TableReader *reader)
{
    enum {
        RELATION,
        NAME,
        RELKIND = 3,
        PERSISTENCE
    };
    Table *table = reader->table;
    Rows rows;
    if (!postgresql_query_prepared(reader->session, inheritance_query, reader->arena, &rows, reader->error))
        return false;

    for (size_t i = 0; i < rows.count; i++) {
        const char *relation = rows_text(&rows, i, RELATION);
        NameList *list = text_equal(relation, "partition") ? &table->partitions
                         : text_equal(relation, "child")   ? &table->children
                                                           : &table->parents;
        *LIST_PUSH(reader->arena, *list) = name_at(&rows, i, NAME);
        if (list == &table->partitions)
            check_storage(table, rows_text(&rows, i, RELKIND), rows_text(&rows, i, PERSISTENCE));
    }
    return true;
}

/*
 * Finds the table, and tells which of the other queries can be skipped. A foreign key has triggers on both of
 * its tables, unless the table is partitioned.
 */
static const char table_query[] =
    "SELECT set_config('dpr.described', c.oid::text, %s), n.nspname, c.relname,"
    " c.relkind::text, c.relpersistence::text, c.relispartition, greatest(c.reltuples, 0)::bigint,"
    " c.relhasindex, c.relhastriggers OR c.relkind = 'p', c.relchecks > 0 OR c.relhastriggers"
    " OR c.relhasrules OR c.relkind = 'p',"
    " c.relhassubclass OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) FROM " RELATIONS
    " WHERE n.nspname = %L AND c.relname = %L AND c.relkind IN ('r', 'p', 'v', 'm', 'f')";

bool postgresql_describe(Session *session, const Name *name, Arena *arena, Table **described, Error *error)
{
    enum {
        ID,
        NAME,
        RELKIND = 3,
        PERSISTENCE,
        IS_PARTITION,
        ROWS,
        HAS_INDEXES,
        HAS_FOREIGN_KEYS,
        HAS_CHECKS_OR_TRIGGERS,
        HAS_INHERITANCE
    };
    Rows found;
    *described = NULL;
    if (!session_query(session, arena, &found, error, table_query, session->pooled ? "true" : "false",
                       name->schema, name->name))
        return false;
    if (found.count == 0)
        return true;

    Table *table = ARENA_NEW(arena, Table);
    const TableReader reader = {session, arena, table, error};
    table->id = rows_integer(&found, 0, ID);
    postgresql_keep_described(session, table->id);
    table->name = name_at(&found, 0, NAME);
    table->kind = kind_of(rows_text(&found, 0, RELKIND));
    if (table->kind == TABLE_PLAIN && rows_flag(&found, 0, IS_PARTITION))
        table->kind = TABLE_PARTITION;
    table->estimated_rows = rows_integer(&found, 0, ROWS);
    check_storage(table, rows_text(&found, 0, RELKIND), rows_text(&found, 0, PERSISTENCE));

    if (!postgresql_read_columns(session, table, arena, error) ||
        (rows_flag(&found, 0, HAS_INDEXES) && !read_indexes(&reader)) ||
        (rows_flag(&found, 0, HAS_FOREIGN_KEYS) &&
         !postgresql_read_foreign_keys(session, table, true, arena, error)) ||
        (rows_flag(&found, 0, HAS_CHECKS_OR_TRIGGERS) && !read_checks_and_triggers(&reader)) ||
        (rows_flag(&found, 0, HAS_INHERITANCE) && !read_inheritance(&reader)))
        return false;
    *described = table;
    return true;
}

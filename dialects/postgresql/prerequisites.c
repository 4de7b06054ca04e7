/*
 * Finds the types, collations, functions, text search configurations and extensions that a table uses, and
 * builds the statements that create them at the target.
 */
#include "dialects/postgresql/table_copy.h"

/*
 * Follows pg_depend from the chosen tables. `depth` orders the statements. It restarts at each dependency
 * that need not be created first: constraints are added last, and a function's body is not checked. The
 * catalog does not record what a body uses, so the names in the body are looked up.
 */
static const char dependencies_query[] =
    "WITH RECURSIVE needed (class, id, required, in_domain, depth) AS ("
    " SELECT 'pg_class'::regclass::oid, id, true, false, 0 FROM (%s) AS chosen (id)"
    " UNION SELECT e.class, e.id, n.required AND e.first"
    "  AND e.class::regclass::text NOT IN ('pg_proc', 'pg_ts_config', 'pg_ts_dict'),"
    "  n.in_domain OR n.class = 'pg_type'::regclass AND NOT e.first,"
    "  CASE WHEN e.first THEN depth + 1 ELSE 0 END"
    " FROM needed AS n LEFT JOIN pg_depend AS x ON x.classid = n.class AND x.objid = n.id"
    "  AND x.deptype = 'e', LATERAL ("
    /* The extension that it is a member of. */
    "  SELECT x.refclassid, x.refobjid, true"
    /* What it depends on. Before version 15, a generated column does so automatically. */
    "  UNION ALL SELECT refclassid, refobjid, true FROM pg_depend WHERE classid = n.class AND objid = n.id"
    "   AND (deptype = 'n' OR deptype = 'a' AND objsubid > 0"
    "    OR deptype = 'i' AND refclassid = 'pg_type'::regclass AND classid = refclassid)"
    "   AND refclassid::regclass::text NOT IN ('pg_class', 'pg_namespace', 'pg_constraint')"
    "   AND (objsubid > 0 OR classid <> 'pg_class'::regclass"
    "    OR EXISTS (SELECT FROM pg_index WHERE indexrelid = n.id))"
    /* Its parts. */
    "  UNION ALL SELECT 'pg_class'::regclass, typrelid, true FROM pg_type"
    "   WHERE class = 'pg_type'::regclass AND oid = n.id"
    "  UNION ALL SELECT 'pg_class'::regclass, indexrelid, false FROM pg_index"
    "   WHERE class = 'pg_class'::regclass AND indrelid = n.id"
    "  UNION ALL SELECT classid, objid, false FROM pg_depend"
    "   WHERE refclassid = n.class AND refobjid = n.id AND deptype IN ('a', 'i')"
    "   AND classid::regclass::text IN ('pg_attrdef', 'pg_constraint', 'pg_policy', 'pg_statistic_ext')"
    /* What its body names. */
    "  UNION ALL SELECT u.* FROM pg_proc AS f, regexp_matches(prosrc, '(\\w+)[\"\\s]*([(]*)', 'g') AS word,"
    "   LATERAL (SELECT tableoid, oid, false FROM pg_proc"
    "     WHERE word[2] <> '' AND proname = ANY (ARRAY[word[1], lower(word[1])]::name[])"
    "    UNION ALL SELECT tableoid, oid, false FROM pg_type"
    "     WHERE typtype IN ('e', 'd', 'r') AND typname = ANY (ARRAY[word[1], lower(word[1])]::name[])) AS u"
    "   WHERE class = 'pg_proc'::regclass AND f.oid = n.id"
    " ) AS e (class, id, first)"
    " WHERE e.id >= " FIRST_USER_OID " AND depth < 32"
    "  AND (x.objid IS NULL OR e.class = 'pg_extension'::regclass)),"
    " used AS (SELECT class, id, bool_or(required) AS required, bool_or(in_domain) AS in_domain,"
    "  max(depth) AS depth FROM needed"
    "  WHERE NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND deptype = 'e')"
    "  GROUP BY class, id),"
    /* A SECURITY DEFINER function is not copied, because it would run with the privileges of dpr's login. */
    " carried AS (SELECT * FROM used WHERE class::regclass::text IN ('pg_extension', 'pg_collation',"
    " 'pg_ts_config', 'pg_ts_dict')"
    "  OR class = 'pg_type'::regclass"
    "   AND (SELECT typtype IN ('e', 'c', 'd', 'r') FROM pg_type WHERE oid = id)"
    "  OR class = 'pg_proc'::regclass"
    "   AND (SELECT prokind = 'f' AND NOT prosecdef AND lanname IN ('sql', 'plpgsql')"
    "    FROM pg_proc AS f JOIN pg_language AS l ON l.oid = prolang WHERE f.oid = id))";

const char *postgresql_with_prerequisites(const char *tables, Arena *arena)
{
    return sql_format(arena, &postgresql_dialect.syntax, dependencies_query, tables);
}

/* Each of `queries` gives these columns, after the stage and the depth that order its rows. */
enum {
    LABEL,
    STATEMENT, /* NULL for what is only listed */
    UNLESS,
    REQUIRED,
    SCHEMA /* NULL where the search path finds the object, which is then made in the target's first schema */
};

#define UNLESS_ON_PATH " AND nspname <> ALL (current_schemas(true)))"
#define TYPES " carried JOIN pg_type AS t ON class = t.tableoid AND t.oid = id, format_type(id, NULL) AS name"
/* A domain that the target had before this transaction gets no default or check. */
#define OLD_DOMAIN_OR "format('SELECT 1 FROM pg_type AS t WHERE oid = to_regtype(%L) AND (age(xmin) > 0 OR "

static const char *const queries[] = {
    "SELECT 0, depth, 'the extension ' || extname, concat(format('CREATE EXTENSION %I', extname),"
    " ' SCHEMA ' || quote_ident(schema), ' CASCADE'), format('SELECT 1 FROM pg_extension"
    " WHERE extname = %L', extname), required, schema"
    " FROM carried JOIN pg_extension AS x ON class = 'pg_extension'::regclass AND x.oid = id,"
    " LATERAL (SELECT (SELECT nspname::text FROM pg_namespace WHERE oid = extnamespace" UNLESS_ON_PATH
    ") AS s (schema)",

    "SELECT 1, depth, 'the collation ' || name, concat('CREATE COLLATION ', name, ' (provider = ',"
    " CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END, CASE"
    " WHEN collprovider = 'c' THEN format(', lc_collate = %L, lc_ctype = %L', collcollate, collctype)"
    " ELSE format(', locale = %L', coalesce(j ->> 'colllocale', j ->> 'colliculocale',"
    " j ->> 'collcollate')) END, ', rules = ' || quote_literal(j ->> 'collicurules'), ', deterministic = ',"
    " collisdeterministic::text, ')'), format('SELECT 1"
    " WHERE to_regcollation(%L) IS NOT NULL', name), required, (SELECT nspname::text FROM pg_namespace"
    " WHERE oid = collnamespace" UNLESS_ON_PATH " FROM carried JOIN pg_collation AS l ON class ="
    " 'pg_collation'::regclass AND l.oid = id, to_jsonb(l) AS j, CAST(id::regcollation AS text) AS name",

    "SELECT 1, depth, 'the text search dictionary ' || name, concat('CREATE TEXT SEARCH DICTIONARY ', name,"
    " ' (TEMPLATE = ', (SELECT concat(CASE WHEN NOT pg_ts_template_is_visible(oid)"
    " THEN tmplnamespace::regnamespace || '.' END, quote_ident(tmplname)) FROM pg_ts_template"
    " WHERE oid = dicttemplate), ', ' || dictinitoption, ')'), format('SELECT 1 FROM pg_ts_dict"
    " WHERE oid::regdictionary::text = %L', name), false, (SELECT nspname::text FROM pg_namespace"
    " WHERE oid = dictnamespace" UNLESS_ON_PATH " FROM carried JOIN pg_ts_dict AS d ON class = d.tableoid"
    " AND d.oid = id, CAST(id::regdictionary AS text) AS name",

    "SELECT 1, depth, 'the text search configuration ' || name, format('DO %L', concat('BEGIN"
    " CREATE TEXT SEARCH CONFIGURATION ', name, ' (PARSER = ', (SELECT format('%s.%I',"
    " prsnamespace::regnamespace, prsname) FROM pg_ts_parser WHERE oid = cfgparser), ');',"
    " (SELECT string_agg(format(' ALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s;', name,"
    " alias,"
    " dictionaries), '') FROM ts_token_type(cfgparser),"
    " LATERAL (SELECT string_agg(mapdict::regdictionary::text,"
    " ', ' ORDER BY mapseqno) FROM pg_ts_config_map WHERE mapcfg = id AND maptokentype = tokid)"
    " AS m (dictionaries) WHERE dictionaries IS NOT NULL), ' END')), format('SELECT 1 FROM pg_ts_config"
    " WHERE oid::regconfig::text = %L', name), false, (SELECT nspname::text FROM pg_namespace"
    " WHERE oid = cfgnamespace" UNLESS_ON_PATH " FROM carried JOIN pg_ts_config AS g ON class = g.tableoid"
    " AND g.oid = id, CAST(id::regconfig AS text) AS name",

    "SELECT 1, depth, 'the function ' || id::regprocedure, format('DO %L',"
    " format('BEGIN SET LOCAL check_function_bodies = off; EXECUTE %L; END', concat('CREATE FUNCTION ',"
    " quote_ident(schema) || '.', substr(pg_get_functiondef(id), length(format('CREATE"
    " OR REPLACE FUNCTION %s.', pronamespace::regnamespace)) + 1)))), format('SELECT 1 FROM pg_proc"
    " WHERE proname = %L AND oid::regprocedure::text = %L', proname, id::regprocedure), false, schema"
    " FROM carried JOIN pg_proc AS f ON class = 'pg_proc'::regclass AND f.oid = id,"
    " LATERAL (SELECT (SELECT nspname::text FROM pg_namespace WHERE oid = pronamespace" UNLESS_ON_PATH
    ") AS s (schema)",

    "SELECT 1, depth, CASE typtype WHEN 'd' THEN 'the domain ' WHEN 'e' THEN 'the enum '"
    " ELSE 'the type ' END || name, CASE typtype WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', name,"
    " (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum"
    " WHERE enumtypid = id)) WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', name,"
    " (SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod), CASE"
    " WHEN attcollation <> b.typcollation THEN ' COLLATE ' || attcollation::regcollation END), ',"
    " ' ORDER BY attnum) FROM pg_attribute JOIN pg_type AS b ON b.oid = atttypid"
    " WHERE attrelid = t.typrelid AND attnum > 0)) WHEN 'r' THEN (SELECT concat('CREATE TYPE ', name,"
    " ' AS RANGE (subtype = ', format_type(rngsubtype, NULL), (SELECT format(', subtype_opclass = %s.%I',"
    " opcnamespace::regnamespace, opcname) FROM pg_opclass"
    " WHERE oid = rngsubopc AND NOT opcdefault), ', collation = ' || nullif(rngcollation, 0)::regcollation,"
    " ', subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc, ',"
    " multirange_type_name = ' || format_type((to_jsonb(r) ->> 'rngmultitypid')::oid, NULL), ')')"
    " FROM pg_range AS r WHERE rngtypid = id) ELSE concat('CREATE DOMAIN ', name, ' AS ',"
    " format_type(typbasetype, typtypmod), (SELECT CASE WHEN t.typcollation <> b.typcollation"
    " THEN ' COLLATE ' || t.typcollation::regcollation END FROM pg_type AS b"
    " WHERE b.oid = t.typbasetype), CASE WHEN typnotnull THEN ' NOT NULL' END) END, format('SELECT 1"
    " WHERE to_regtype(%L) IS NOT NULL', name), required, (SELECT nspname::text FROM pg_namespace"
    " WHERE oid = typnamespace" UNLESS_ON_PATH " FROM" TYPES,

    "SELECT 2, 0, 'the default of the domain ' || name, format('ALTER DOMAIN %s SET DEFAULT %s', name,"
    " pg_get_expr(typdefaultbin, 0)), " OLD_DOMAIN_OR
    "typdefaultbin IS NOT NULL)', name), false, NULL FROM" TYPES " WHERE typdefaultbin IS NOT NULL",

    /*
     * A domain's check runs on every row that is loaded, so it is copied only if it is validated and reads no
     * table.
     */
    "SELECT 2, 0, format('the %s of the domain %s', sql, name), CASE WHEN convalidated"
    " AND NOT (EXISTS (SELECT FROM pg_depend"
    " WHERE classid = k.tableoid AND objid = k.oid AND refclassid = 'pg_proc'::regclass) AND EXISTS (SELECT"
    " FROM used AS u JOIN pg_proc AS f ON u.class = 'pg_proc'::regclass AND f.oid = u.id"
    " WHERE u.in_domain AND (NOT EXISTS (SELECT FROM carried"
    " WHERE class = u.class AND id = u.id) OR EXISTS (SELECT FROM pg_class WHERE oid >= " FIRST_USER_OID
    " AND relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(relname) IN (SELECT word[1]"
    " FROM regexp_matches(lower(CASE WHEN prokind = 'f' THEN pg_get_functiondef(f.oid) END),"
    " '(?:from|join|only|[.,])[\\s\"]*(\\w+)', 'g') AS word)))))"
    " THEN format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', name, conname, sql) END, " OLD_DOMAIN_OR
    "EXISTS (SELECT FROM pg_constraint WHERE contypid = t.oid AND conname = %L))', name, conname), false,"
    " NULL FROM" TYPES ", pg_constraint AS k, pg_get_constraintdef(k.oid) AS sql"
    " WHERE contypid = id AND contype <> 'n'",

    "SELECT 2, 0, format('the comment on %s', name), format('COMMENT ON %s %s IS %L', what, name,"
    " description), format('SELECT 1 WHERE obj_description(to_reg%s(%L), %L) IS NOT NULL', finder, name,"
    " class::regclass), false, NULL FROM carried JOIN pg_description ON classoid = class AND objoid = id,"
    " LATERAL ( SELECT 'TYPE', 'type', id::regtype::text WHERE class = 'pg_type'::regclass UNION ALL"
    " SELECT 'FUNCTION', 'procedure', id::regprocedure::text WHERE class = 'pg_proc'::regclass UNION ALL"
    " SELECT 'COLLATION', 'collation', id::regcollation::text"
    " WHERE class = 'pg_collation'::regclass) AS o (what, finder, name)",

    "SELECT 3, 0, format('the comment on %s', object), format('COMMENT ON %s IS %L', object, description),"
    " format('SELECT 1 FROM pg_type WHERE oid = to_regtype(%L) AND age(xmin) > 0', name), false, NULL"
    " FROM" TYPES ","
    " LATERAL (SELECT format('COLUMN %s.%I', name, attname), col_description(attrelid, attnum)"
    " FROM pg_attribute WHERE attrelid = typrelid AND (SELECT relkind = 'c' FROM pg_class"
    " WHERE oid = attrelid)"
    " UNION ALL SELECT format('CONSTRAINT %I ON DOMAIN %s', conname, name),"
    " obj_description(oid, 'pg_constraint')"
    " FROM pg_constraint WHERE contypid = id) AS o (object, description) WHERE description IS NOT NULL",

    "SELECT 3, 0, (SELECT format('the comment on the %s %s', type, identity)"
    " FROM pg_identify_object(class, id, 0)),"
    " NULL, NULL, false, NULL FROM carried JOIN pg_description ON classoid = class AND objoid = id"
    " WHERE class::regclass::text IN ('pg_ts_config', 'pg_ts_dict')",
};

static const char *combined_query(Arena *arena)
{
    Buffer sql = {0};
    buffer_format(&sql, "%s SELECT label, statement, unless, required, schema FROM (",
                  postgresql_with_prerequisites("SELECT " DESCRIBED, arena));
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        buffer_format(&sql, "%s%s", i > 0 ? " UNION ALL " : "", queries[i]);
    buffer_add(&sql, ") AS q (stage, depth, label, statement, unless, required, schema)"
                     " ORDER BY stage, depth DESC, label");
    return buffer_finish(&sql, arena);
}

static void add_prerequisite(const TableCopy *c, const Rows *rows, size_t i)
{
    const char *schema = rows_text(rows, i, SCHEMA);
    const char *optional = rows_flag(rows, i, REQUIRED) ? NULL : rows_text(rows, i, LABEL);
    if (schema)
        *LIST_PUSH(c->arena, c->table->prerequisites) = (Prerequisite){
            session_format(c->target, c->arena, "CREATE SCHEMA %I", schema),
            session_format(c->target, c->arena, "SELECT 1 FROM pg_namespace WHERE nspname = %L", schema),
            optional ? arena_format(c->arena, "the schema %s", schema) : NULL};
    *LIST_PUSH(c->arena, c->table->prerequisites) =
        (Prerequisite){rows_text(rows, i, STATEMENT), rows_text(rows, i, UNLESS), optional};
}

/*
 * The server checks a domain only when it converts a value to it. A NULL that has the domain's type already,
 * from an outer join or an empty subquery, is stored unchecked. This gives each domain constraint that could
 * reject such a NULL at the target, with a query that finds one: in a column, an array element or an
 * attribute.
 */
static const char null_constraints_query[] =
    "WITH RECURSIVE part (id, query) AS (SELECT atttypid, format('SELECT %I FROM %s', attname,"
    "  attrelid::regclass) COLLATE \"C\" FROM pg_attribute WHERE attrelid = " DESCRIBED
    "  AND atttypid >= " FIRST_USER_OID " AND has_column_privilege(attrelid, attnum, 'SELECT')"
    " UNION ALL SELECT below.* FROM part JOIN pg_type AS t ON t.oid = part.id, LATERAL ("
    "  SELECT typbasetype, query"
    "  UNION ALL SELECT typelem, format('SELECT pg_catalog.unnest(v) FROM (%s) AS q (v)', query)"
    "  UNION ALL SELECT atttypid, format('SELECT (v).%I FROM (%s) AS q (v) WHERE num_nulls(v) = 0',"
    "   attname, query) FROM pg_attribute WHERE attrelid = typrelid"
    "  ) AS below (id, query) WHERE below.id >= " FIRST_USER_OID ")"
    " SELECT format('the %s of the domain %s', what, id::regtype),"
    " id::regtype::text, statement, unless,"
    " format('SELECT 1 FROM (%s) AS q (value) WHERE CASE WHEN num_nulls(value) = 1 THEN NOT (%s) END',"
    "  query, condition)"
    " FROM part JOIN pg_type AS t ON t.oid = part.id, LATERAL ("
    "  SELECT 'NOT NULL', NULL, NULL, 'false'"
    "   WHERE typnotnull"
    /* A check keeps its name, or the next table that has the domain would add it again. */
    "  UNION ALL SELECT pg_get_constraintdef(k.oid), format('DO %L', format("
    "   'BEGIN ALTER DOMAIN %1$s DROP CONSTRAINT %2$I; ALTER DOMAIN %1$s ADD CONSTRAINT %2$I"
    " CHECK (num_nulls(VALUE) = 1 OR %3$s) NOT VALID; END', id::regtype, conname, expression)),"
    "   format('SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE contypid = to_regtype(%L)"
    " AND conname = %L)', id::regtype, conname), expression"
    "   FROM pg_constraint AS k, pg_get_expr(conbin, 0) AS expression"
    "   WHERE contypid = t.oid AND contype = 'c' AND convalidated"
    "   AND (expression ~ 'NULL|nulls|COALESCE|CASE| IS '"
    " OR conbin::text ~ " POSTGRESQL_USER_FUNCTION ")"
    " ) AS c (what, statement, unless, condition) ORDER BY 1";

/* Relaxes the domain constraints that would reject a NULL which the source holds, and lists them. */
static bool relax_violated_domain_constraints(const TableCopy *c)
{
    enum {
        CONSTRAINT,
        DOMAIN_NAME,
        RELAX, /* NULL for a NOT NULL */
        UNLESS_ABSENT,
        SEARCH
    };
    Rows rows;
    const char *relaxed = NULL;
    if (!postgresql_query_prepared(c->source, null_constraints_query, c->arena, &rows, c->error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t violated = 0;
        if (!text_equal(relaxed, rows_text(&rows, i, CONSTRAINT)) &&
            !session_query_first(c->source, &violated, c->error, "%s", rows_text(&rows, i, SEARCH)))
            return false;
        if (!violated)
            continue;
        relaxed = rows_text(&rows, i, CONSTRAINT);
        const char *sql = rows_text(&rows, i, RELAX);
        if (!sql)
            sql = postgresql_drop_domain_not_null(c->target, rows_text(&rows, i, DOMAIN_NAME), c->arena);
        *LIST_PUSH(c->arena, c->table->prerequisites) =
            (Prerequisite){.sql = sql, .unless = rows_text(&rows, i, UNLESS_ABSENT)};
        postgresql_list_not_copied(c, arena_format(c->arena, "%s (the source holds a NULL in it)", relaxed));
    }
    return true;
}

/* A domain's default is not listed for another engine, where each column gets it as its own. */
bool postgresql_read_prerequisites(const TableCopy *c)
{
    Rows rows;
    if (!postgresql_query_prepared(c->source, combined_query(c->arena), c->arena, &rows, c->error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        /* A table that needs nothing new can be loaded on another connection. */
        int64_t committed = 0;
        if (c->target && text_starts(rows_text(&rows, i, LABEL), "the function ") &&
            !session_query_integer(c->target, &committed, c->error, "%s AND age(xmin) > 0",
                                   rows_text(&rows, i, UNLESS)))
            return false;
        if (committed)
            continue;
        if (c->target && rows_text(&rows, i, STATEMENT))
            add_prerequisite(c, &rows, i);
        else if (!text_starts(rows_text(&rows, i, LABEL), "the default of") &&
                 (c->target || !text_starts(rows_text(&rows, i, LABEL), "the CHECK ")))
            postgresql_list_not_copied(c, rows_text(&rows, i, LABEL));
    }
    return !c->target || c->table->types.count == 0 || relax_violated_domain_constraints(c);
}

/*
 * Reads a table's columns from the catalog, with their defaults, their sequences and the user-defined types
 * that they need. Also finds the types of a query's expressions.
 */
#include "dialects/postgresql/table_copy.h"

#include "base/number.h"
#include "dialects/probe.h"

#include <string.h>

enum {
    MICROSECOND_DIGITS = 6,
    MILLISECOND_DIGITS = 3
};

/* The text of the pg_attrdef f of the column a. Given a table, pg_get_expr() goes through all of its columns,
 * which takes milliseconds for a wide one. Only a generated column's expression refers to them. */
#define DEFAULT_TEXT "pg_get_expr(f.adbin, CASE WHEN a.attgenerated <> '' THEN f.adrelid ELSE 0 END)"

/*
 * The sequence of an identity column, or of a default that is only a call of nextval(). A standby has no
 * value for an unlogged sequence.
 */
#define SEQUENCE                                                                                             \
    "LATERAL (SELECT s.*, (SELECT count(*) FROM pg_depend AS o"                                              \
    "   WHERE o.refobjid = s.seqrelid AND o.classid = 'pg_attrdef'::regclass) AS users,"                     \
    " EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = s.seqrelid"             \
    "  AND deptype IN ('a', 'i')) OR (SELECT relname FROM pg_class WHERE oid = s.seqrelid)"                  \
    "  = (SELECT concat(relname, '_', a.attname, '_seq') FROM pg_class WHERE oid = a.attrelid) AS owned"     \
    ", NOT pg_is_in_recovery() OR (SELECT relpersistence = 'p' FROM pg_class"                                \
    " WHERE oid = s.seqrelid) AS present"                                                                    \
    " FROM pg_sequence AS s WHERE s.seqrelid IN ("                                                           \
    "  SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid"            \
    "   AND refobjid = a.attrelid AND refobjsubid = a.attnum AND deptype = 'i'"                              \
    "  UNION ALL SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = f.oid"    \
    "   AND " DEFAULT_TEXT " ~ '^nextval[(]''.*''::regclass[)]$') LIMIT 1)"

enum {
    NAME,
    DECLARED,
    BASE_NAME,
    BASE,
    MODIFIER,
    USER_DEFINED,
    IS_ENUM,
    COLLATION,
    NONDETERMINISTIC,
    NOT_NULL,
    EXPRESSION,
    GENERATED,
    IDENTITY,
    SEQUENCE_NAME,
    ODD_SEQUENCE,
    COUNTER,
    UNCALLED_STEP,
    EQUALS,
    HAS_USER_TYPE,
    CALLS_FUNCTIONS,
    HAS_IMPLICIT_CAST
};

/* dpr writes these in the default of a column that has fewer fractional digits than the clock. */
#define TRUNCATE_TO_SECONDS "date_trunc('second'::text, "
#define TRUNCATE_TO_MILLISECONDS "date_trunc('milliseconds'::text, "

static const char *skip_truncation(const char *sql, int *dropped_digits)
{
    const char *start = sql + strspn(sql, "(");
    const bool to_seconds = text_starts(start, TRUNCATE_TO_SECONDS);
    if (!to_seconds && !text_starts(start, TRUNCATE_TO_MILLISECONDS))
        return sql;
    *dropped_digits = to_seconds ? MICROSECOND_DIGITS : MICROSECOND_DIGITS - MILLISECOND_DIGITS;
    return start + strlen(to_seconds ? TRUNCATE_TO_SECONDS : TRUNCATE_TO_MILLISECONDS);
}

static DefaultKind clock_default_kind(const char *sql, const Type *type)
{
    static const char *const clocks[] = {"now()",        "CURRENT_TIMESTAMP",       "LOCALTIME",
                                         "CURRENT_DATE", "transaction_timestamp()", "CURRENT_TIME",
                                         "'now'::text",  "statement_timestamp()",   "clock_timestamp()"};
    const char *start = sql + strspn(sql, "(");
    bool is_clock = text_starts_fold(start, "timezone('utc'::text, now())");
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        is_clock = is_clock || text_starts(start, clocks[i]);
    if (!is_clock || strpbrk(sql, "+-|") ||
        (strstr(sql, "AT TIME ZONE") && !text_contains_fold(sql, "'utc'")))
        return DEFAULT_EXPRESSION;
    if (type->kind == TYPE_DATE || text_starts(start, "CURRENT_DATE") || strstr(sql, "::date"))
        return DEFAULT_CURRENT_DATE;
    return type->kind == TYPE_TIME ? DEFAULT_CURRENT_TIME : DEFAULT_CURRENT_TIMESTAMP;
}

/*
 * Returns the value of a default that is a plain constant: 'text'::type, a number or a boolean. Otherwise
 * NULL.
 */
static const char *literal_of(const char *sql, Arena *arena)
{
    const Token first = token_first(sql, TOKENS_DOLLARS);
    Decimal number;
    if (decimal_parse(sql, strlen(sql), &number) || text_equal(sql, "true") || text_equal(sql, "false"))
        return sql;
    return *sql == '\'' && (!*first.end || text_starts(first.end, "::")) ? token_value(first, arena) : NULL;
}

static void read_clock_default(const char *sql, Column *column)
{
    const char *clock = skip_truncation(sql, &column->default_dropped_digits);
    const char *digits = strchr(clock + strspn(clock, "("), '(');
    column->default_kind = clock_default_kind(clock, &column->type);
    column->default_is_local = column->type.kind != TYPE_INSTANT && !text_contains_fold(clock, "'utc'");
    if (clock == sql && digits && char_is_digit(digits[1]) && digits[1] - '0' < MICROSECOND_DIGITS)
        column->default_dropped_digits = MICROSECOND_DIGITS - (digits[1] - '0');
}

static void read_default(const char *sql, Column *column, Arena *arena)
{
    if (!sql || text_starts(sql, "NULL::"))
        return;
    const char *literal = literal_of(sql, arena);
    column->default_sql = sql;
    if (literal && postgresql_decode(&column->type, arena_text(arena, literal), strlen(literal),
                                     &column->default_value, arena))
        column->default_kind = DEFAULT_LITERAL;
    else
        read_clock_default(sql, column);
}

/* The column's `user_defined` must already be filled in. */
static void set_type(Column *column, const char *base_name, int64_t modifier)
{
    column->type =
        postgresql_type(column->user_defined && !text_equal(base_name, "citext") ? "" : base_name, modifier);
}

static void read_column(const Rows *rows, size_t i, Column *column, Arena *arena)
{
    const char *base_name = rows_text(rows, i, BASE_NAME);
    column->name = rows_text(rows, i, NAME);
    column->declared = rows_text(rows, i, DECLARED);
    column->base_type = rows_text(rows, i, BASE);
    column->user_defined = rows_flag(rows, i, USER_DEFINED);
    set_type(column, base_name, rows_integer(rows, i, MODIFIER));
    column->collation = rows_text(rows, i, COLLATION);
    column->equals = rows_text(rows, i, EQUALS);
    column->equals_is_ambiguous = !column->equals && rows_flag(rows, i, HAS_IMPLICIT_CAST);
    column->not_null = rows_flag(rows, i, NOT_NULL);
    /* Equal values of these types can differ: 0 equals -0, and one day equals 24 hours. */
    column->loose = rows_flag(rows, i, NONDETERMINISTIC) || text_equal(base_name, "citext") ||
                    column->type.kind == TYPE_FLOAT ||
                    (column->type.kind == TYPE_OTHER && !rows_flag(rows, i, IS_ENUM));

    if (*rows_text(rows, i, GENERATED)) {
        column->generated = rows_text(rows, i, EXPRESSION);
        column->stored = text_equal(rows_text(rows, i, GENERATED), "s");
    } else if (rows_text(rows, i, SEQUENCE_NAME) && column->not_null && column->type.kind == TYPE_INTEGER) {
        column->identity =
            text_equal(rows_text(rows, i, IDENTITY), "a") ? IDENTITY_ALWAYS : IDENTITY_NEVER_REUSED;
        column->sequence = rows_text(rows, i, SEQUENCE_NAME);
        column->odd_sequence = rows_flag(rows, i, ODD_SEQUENCE);
        column->counter = rows_integer(rows, i, COUNTER);
        column->traits = *rows_text(rows, i, IDENTITY) ? POSTGRESQL_IDENTITY : 0;
    } else {
        read_default(rows_text(rows, i, EXPRESSION), column, arena);
    }
}

static const char types_query[] =
    "WITH RECURSIVE needed (id, depth) AS (SELECT atttypid, 0 FROM pg_attribute"
    "   WHERE attrelid = " DESCRIBED " AND attnum > 0 AND NOT attisdropped"
    "  UNION SELECT part.id, depth + 1 FROM needed JOIN pg_type AS t ON t.oid = needed.id,"
    "  LATERAL (SELECT t.typelem UNION SELECT t.typbasetype"
    "   UNION SELECT rngsubtype FROM pg_range AS r WHERE t.typtype IN ('r', 'm')"
    "    AND t.oid IN (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)"
    "   UNION SELECT atttypid FROM pg_attribute"
    "   WHERE attrelid = t.typrelid AND attnum > 0) AS part (id) WHERE part.id <> 0)"
    " SELECT format_type(t.oid, NULL), CASE t.typtype"
    "  WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', format_type(t.oid, NULL),"
    "   (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum"
    "    WHERE enumtypid = t.oid))"
    "  WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', format_type(t.oid, NULL),"
    "   (SELECT string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', '"
    "    ORDER BY attnum) FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))"
    "  ELSE concat('CREATE DOMAIN ', format_type(t.oid, NULL), ' AS ',"
    "   format_type(t.typbasetype, t.typtypmod), ' DEFAULT ' || t.typdefault,"
    "   CASE WHEN t.typnotnull THEN ' NOT NULL' END,"
    "   (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), '')"
    "    FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated)) END"
    ", concat_ws(' ', t.oid, ARRAY(SELECT oid FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),"
    "  ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped"
    " ORDER BY attnum))"
    " FROM (SELECT id, max(depth) AS depth FROM needed GROUP BY id) AS n JOIN pg_type AS t ON t.oid = n.id"
    " WHERE t.typtype IN ('e', 'c', 'd') AND t.oid >= 16384 AND NOT EXISTS (SELECT 1 FROM pg_depend"
    "  WHERE classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'e')"
    " ORDER BY n.depth DESC, t.oid";

/*
 * Reads the enums, domains and composite types that the columns use, at any depth. Those of an extension are
 * left out.
 */
static bool read_types(Session *session, Table *table, Arena *arena, Error *error)
{
    Rows rows;
    if (!postgresql_query_prepared(session, types_query, arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        *LIST_PUSH(arena, table->types) = (Definition){rows_text(&rows, i, 0), rows_text(&rows, i, 1)};
        *LIST_PUSH(arena, table->type_fingerprints) =
            (Definition){rows_text(&rows, i, 0), rows_text(&rows, i, 2)};
    }
    return true;
}

static const char columns_query[] =
    "SELECT a.attname, format_type(a.atttypid, a.atttypmod), b.typname, format_type(b.oid, -1),"
    " b.modifier, b.oid >= 16384, b.typtype = 'e',"
    " CASE WHEN a.attcollation <> b.typcollation THEN a.attcollation::regcollation::text END,"
    " NOT k.collisdeterministic, a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint"
    " WHERE conrelid = a.attrelid"
    "  AND contype = 'n' AND NOT convalidated AND conkey[1] = a.attnum), " DEFAULT_TEXT ","
    " a.attgenerated::text, a.attidentity::text, q.seqrelid::regclass::text,"
    " q.users > 1 OR q.seqincrement <> 1 OR q.seqcycle OR NOT q.owned,"
    " CASE WHEN q.present AND has_sequence_privilege(q.seqrelid, 'SELECT, USAGE')"
    "  THEN coalesce(pg_sequence_last_value(q.seqrelid), q.seqstart - 1) END,"
    " CASE WHEN q.present AND has_sequence_privilege(q.seqrelid, 'SELECT') THEN CASE"
    "  WHEN pg_sequence_last_value(q.seqrelid) IS NULL THEN q.seqincrement END END,"
    " CASE WHEN EXISTS (SELECT FROM pg_operator WHERE oprname = '=' AND oprleft IN (a.atttypid, b.oid)"
    "  AND oid >= 16384) THEN concat('OPERATOR(', coalesce((SELECT oprnamespace::regnamespace::text"
    "   FROM pg_opclass JOIN pg_amop ON amopfamily = opcfamily JOIN pg_operator AS o ON o.oid = amopopr"
    "   WHERE opcdefault AND opcintype = b.oid AND oprname = '=' AND oprleft = b.oid AND oprright = b.oid"
    "   LIMIT 1), 'pg_catalog'), '.=)') END, a.atttypid >= 16384,"
    " a.attgenerated <> '' AND f.adbin::text ~ " POSTGRESQL_USER_FUNCTION
    ", b.typtype IN ('e', 'c') AND EXISTS (SELECT FROM pg_cast WHERE castsource = b.oid"
    " AND castcontext = 'i')"
    " FROM pg_attribute AS a CROSS JOIN " POSTGRESQL_BASE_TYPE " AS b"
    " LEFT JOIN pg_collation AS k ON k.oid = a.attcollation"
    " LEFT JOIN pg_attrdef AS f ON f.adrelid = a.attrelid AND f.adnum = a.attnum"
    " LEFT JOIN " SEQUENCE " AS q ON true"
    " WHERE a.attrelid = " DESCRIBED " AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

bool postgresql_read_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    Rows rows;
    if (!postgresql_query_prepared(session, columns_query, arena, &rows, error))
        return false;

    bool has_user_type = false;
    for (size_t i = 0; i < rows.count; i++) {
        Column *column = LIST_PUSH(arena, table->columns);
        read_column(&rows, i, column, arena);
        /* After RESTART, only the sequence's own row has its position. */
        if (column->sequence && rows_text(&rows, i, UNCALLED_STEP) &&
            !session_query_integer(session, &column->counter, error,
                                   "SELECT last_value - CASE WHEN is_called THEN 0 ELSE %q END FROM %s",
                                   rows_integer(&rows, i, UNCALLED_STEP), column->sequence))
            return false;
        if (rows_flag(&rows, i, CALLS_FUNCTIONS) &&
            !postgresql_digest_functions(session, column, arena, error))
            return false;
        has_user_type = has_user_type || rows_flag(&rows, i, HAS_USER_TYPE);
    }
    return !has_user_type || read_types(session, table, arena, error);
}

/*
 * Gives a row for each column of a domain type, and one for each label of a column's enum. A domain inherits
 * the default of its base in the catalog, but NOT NULL must be looked up along the chain.
 */
static const char resolved_query[] =
    "SELECT a.attname, format_type(a.atttypid, NULL), pg_get_expr(t.typdefaultbin, 0), NOT a.attnotnull AND"
    " (WITH RECURSIVE chain AS (SELECT t.typbasetype, t.typnotnull"
    " UNION ALL SELECT d.typbasetype, d.typnotnull"
    "  FROM chain JOIN pg_type AS d ON d.oid = chain.typbasetype) SELECT bool_or(typnotnull)"
    " FROM chain), enumlabel"
    " FROM pg_attribute AS a JOIN pg_type AS t ON t.oid = a.atttypid CROSS JOIN " POSTGRESQL_BASE_TYPE " AS b"
    " LEFT JOIN pg_enum ON enumtypid = b.oid WHERE a.attrelid = " DESCRIBED " AND a.attnum > 0"
    " AND t.typtype IN ('d', 'e') ORDER BY a.attnum, enumsortorder";

static void limit_to_type(Column *column)
{
    const Type *type = &column->type;
    column->limits.no_nul = type->kind == TYPE_TEXT;
    if (type->kind == TYPE_INTEGER && type->bytes > 0) {
        column->limits.least = type->bytes == sizeof(int16_t) ? "-32768" : "-2147483648";
        column->limits.most = type->bytes == sizeof(int16_t) ? "32767" : "2147483647";
    }
}

static const char domain_checks_query[] =
    "WITH RECURSIVE chain AS (SELECT attnum, attname, atttypid AS id FROM pg_attribute"
    "  WHERE attrelid = " DESCRIBED " AND attnum > 0 AND NOT attisdropped"
    " UNION ALL SELECT attnum, attname, typbasetype FROM chain JOIN pg_type AS t ON t.oid = id AND typtype = "
    "'d')"
    " SELECT attname, conname, pg_get_constraintdef(k.oid) FROM chain JOIN pg_constraint AS k ON contypid = "
    "id"
    " WHERE contype = 'c' ORDER BY attnum, conname";

/* Each check of a column's domain becomes a check of the table, with the column in the place of VALUE. */
static bool add_domain_checks(const TableCopy *c)
{
    Rows rows;
    if (!postgresql_query_prepared(c->source, domain_checks_query, c->arena, &rows, c->error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *column = rows_text(&rows, i, 0);
        const char *copied = rows_text(&rows, i, 2);
        Sql sql = session_sql(c->source);
        for (Token at = token_first(copied, TOKENS_DOLLARS); at.kind != TOKEN_END; at = token_next(at)) {
            if (!token_is(at, "VALUE") || *at.start != 'V')
                continue;
            buffer_append(&sql.text, copied, (size_t)(at.start - copied));
            sql_add(&sql, "%I", column);
            copied = at.end;
        }
        sql_add(&sql, "%s", copied);
        *LIST_PUSH(c->arena, c->table->checks) = (Definition){
            arena_format(c->arena, "%s_%s", column, rows_text(&rows, i, 1)), sql_finish(&sql, c->arena)};
    }
    return true;
}

/* The column of a NOT NULL domain can hold NULLs all the same, such as those of an outer join. */
static bool forbid_null(const TableCopy *c, Column *column, const char *domain)
{
    int64_t any = 0;
    if (!c->table->trusts_rows && c->table->kind != TABLE_VIEW &&
        !session_query_first(c->source, &any, c->error, "SELECT 1 FROM %T WHERE %I IS NOT DISTINCT FROM NULL",
                             &c->table->name, column->name))
        return false;
    column->not_null = !any && c->table->kind != TABLE_VIEW;
    if (any)
        postgresql_list_not_copied(
            c, arena_format(c->arena,
                            "the NOT NULL that %s has from the domain %s (which rows of the source break)",
                            column->name, domain));
    return true;
}

bool postgresql_resolve_types(const TableCopy *c)
{
    enum {
        COLUMN,
        TYPE,
        DEFAULT,
        FORBIDS_NULL,
        LABEL
    };
    Table *table = c->table;
    Rows rows = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        limit_to_type(&table->columns.items[i]);
    if (!postgresql_query_prepared(c->source, resolved_query, c->arena, &rows, c->error))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const size_t index = table_column_index(table, rows_text(&rows, i, COLUMN));
        if (index == NOT_FOUND)
            continue;
        Column *column = &table->columns.items[index];
        if (column->default_kind == DEFAULT_NONE && !column->generated && column->identity == IDENTITY_NONE)
            read_default(rows_text(&rows, i, DEFAULT), column, c->arena);
        if (rows_flag(&rows, i, FORBIDS_NULL) && column->limits.labels.count == 0 &&
            !forbid_null(c, column, rows_text(&rows, i, TYPE)))
            return false;
        if (rows_text(&rows, i, LABEL))
            texts_add(c->arena, &column->limits.labels, rows_text(&rows, i, LABEL));
    }
    return rows.count == 0 || add_domain_checks(c);
}

/* ---- The types of expressions ---- */

/*
 * The outer join supplies a row of typed NULLs, and LIMIT 0 keeps the query from running. A subquery's
 * untyped literals come out as text.
 */
static const char *typing_query(const Session *session, const Probe *probe, Arena *arena)
{
    const TextList *expressions = &probe->expressions;
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT ARRAY[");
    for (size_t i = 0; i < expressions->count; i++)
        sql_add_item(&sql, i, ", ", "pg_typeof(p.c%z)", i);
    sql_add(&sql, "]::oid[] FROM (SELECT) AS one LEFT JOIN (SELECT ");
    for (size_t i = 0; i < expressions->count; i++)
        sql_add_item(&sql, i, ", ", "(%s\n) AS c%z", expressions->items[i], i);
    sql_add(&sql, " FROM %s AS %I %s\nLIMIT 0) AS p ON true", probe->subquery, probe->alias, probe->tail);
    return sql_finish(&sql, arena);
}

bool postgresql_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                                 Error *error)
{
    enum {
        EXPRESSION_BASE_NAME,
        EXPRESSION_BASE,
        EXPRESSION_USER_DEFINED,
        PSEUDO
    };
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT b.typname, format_type(b.oid, -1), b.oid >= 16384, b.typtype = 'p'"
                       " FROM (SELECT *, -1 AS atttypmod"
                       " FROM pg_catalog.unnest((%s)) WITH ORDINALITY AS u (atttypid, n)) AS a"
                       " CROSS JOIN " POSTGRESQL_BASE_TYPE " AS b ORDER BY a.n",
                       typing_query(session, probe, arena)))
        return false;
    if (rows.count != probe->expressions.count)
        return FAIL(error, MSG_INTERNAL, "the server typed %zu of %zu expressions", rows.count,
                    probe->expressions.count);

    for (size_t i = 0; i < rows.count; i++) {
        const Column *plain = probe_plain_column(session, probe, probe->expressions.items[i], arena);
        if (plain) {
            probe_copy_type(&columns[i], plain);
            continue;
        }
        if (rows_flag(&rows, i, PSEUDO))
            return FAIL(error, MSG_UNSUPPORTED_SQL, "%s is of the type %s, which no column can have",
                        probe->expressions.items[i], rows_text(&rows, i, EXPRESSION_BASE));
        columns[i].declared = columns[i].base_type = rows_text(&rows, i, EXPRESSION_BASE);
        columns[i].user_defined = rows_flag(&rows, i, EXPRESSION_USER_DEFINED);
        set_type(&columns[i], rows_text(&rows, i, EXPRESSION_BASE_NAME), -1);
    }
    return true;
}

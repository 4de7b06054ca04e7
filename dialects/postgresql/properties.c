/*
 * Describes a table for its copy: everything in the catalog that describe.c does not read, such as comments,
 * storage settings and policies.
 *
 * Each property that dpr knows comes with a statement that applies it to the copy. The rest is found
 * generically and listed: whatever depends on the table in pg_depend, and any unknown catalog column that is
 * set.
 */
#include "dialects/postgresql/table_copy.h"

#include <string.h>

/*
 * Each of `queries` reads t, which holds the table and its partitions. It gives the relation's OID, then the
 * fields of a Property, the flags below, and the first major version that has the statement.
 */
enum {
    LABEL,
    HEAD,
    TAIL,
    READS,
    INDEX,
    FLAGS,
    SINCE
};

enum {
    FLAG_BEFORE_ROWS = 'b',
    FLAG_ALL_OR_NONE = 'a',
    FLAG_ENDS_IN_INDEX = 'e',
    FLAG_BINDS_OWNER = 'o',
    FLAG_IN_DEFINITION = 'd', /* between PostgreSQL servers, it needs no statement of its own */
    FLAG_OF_TYPE = 't'        /* the same, unless the column in READS gets another type */
};

#define LISTED ", NULL, NULL, NULL, NULL, '', 0"
#define IN_DEFINITION ", NULL, NULL, NULL, NULL, 'd', 0"
#define COLUMNS " t JOIN pg_attribute AS a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped"
#define INDEXES                                                                                              \
    " t JOIN pg_index AS i ON i.indrelid = t.oid AND t.own JOIN pg_class AS x ON x.oid = i.indexrelid"       \
    " AND i.indisvalid AND x.relname NOT ILIKE 'ibmsnap\\_%'"
#define CONSTRAINTS " t JOIN pg_constraint AS k ON k.conrelid = t.oid AND t.own"
#define KEY_COLUMNS                                                                                          \
    "coalesce((SELECT string_agg(quote_ident(attname), ' ') FROM pg_attribute"                               \
    " WHERE attrelid = t.oid AND attnum = ANY (k.conkey)), '')"
#define OPTIONS_OF                                                                                           \
    "(SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table"
#define FIELDS_THAT_ARE_SET " AS f WHERE f.value NOT IN ('', ' ', '0', '-1', 'false')"

static const char *const queries[] = {
    /* The table. */
    "SELECT t.oid, 'the UNLOGGED setting', 'ALTER TABLE ', ' SET UNLOGGED', '', NULL, 'b', 0 FROM t"
    " WHERE relpersistence = 'u'",

    "SELECT t.oid, 'the access method ' || amname, 'ALTER TABLE ', format(' SET ACCESS METHOD %I', amname),"
    " '', NULL, 'b', 15 FROM t JOIN pg_am AS m ON m.oid = relam WHERE amname <> 'heap'",

    "SELECT t.oid, 'the tablespace ' || spcname, 'ALTER TABLE ', format(' SET TABLESPACE %I', spcname), '',"
    " NULL, 'b', 0 FROM t JOIN pg_tablespace AS s ON s.oid = reltablespace",

    "SELECT t.oid, format('the storage parameter %s=%s', prefix || option_name, option_value),"
    " 'ALTER TABLE ', format(' SET (%s%I = %L)', prefix, option_name, option_value), '', NULL, 'b', 0"
    " FROM t, LATERAL (SELECT '', t.reloptions UNION ALL SELECT 'toast.', reloptions FROM pg_class"
    " WHERE oid = t.reltoastrelid) AS o (prefix, options), pg_options_to_table(options)",

    "SELECT t.oid, 'the comment', 'COMMENT ON TABLE ', format(' IS %L', description), '', NULL, '', 0"
    " FROM t JOIN pg_description ON objoid = t.oid AND classoid = 'pg_class'::regclass AND objsubid = 0",

    "SELECT t.oid, 'the replica identity', 'ALTER TABLE ', ' REPLICA IDENTITY ' || CASE relreplident"
    " WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END, '', NULL, '', 0 FROM t"
    " WHERE relkind IN ('r', 'p') AND relreplident NOT IN ('d', 'i')",

    "SELECT t.oid, 'the typed table''s OF ' || format_type(reloftype, NULL)" LISTED
    " FROM t WHERE reloftype <> 0",

    "SELECT t.oid, 'the partition bound ' || pg_get_expr(relpartbound, t.oid)" LISTED
    " FROM t WHERE own AND relispartition",

    "SELECT t.oid, 'the security label of ' || provider" LISTED " FROM t JOIN pg_seclabel ON objoid = t.oid"
    " AND classoid = 'pg_class'::regclass",

    /* Row-level security is enabled first, so that the copy shows no rows if a policy cannot be created. */
    "SELECT t.oid, 'the row-level security', 'ALTER TABLE ', ' ENABLE ROW LEVEL SECURITY', '', NULL, '', 0"
    " FROM t WHERE relrowsecurity",

    "SELECT t.oid, 'the FORCE ROW LEVEL SECURITY', 'ALTER TABLE ', ' FORCE ROW LEVEL SECURITY', '', NULL,"
    " 'o', 0 FROM t WHERE relforcerowsecurity",

    "SELECT t.oid, 'the policy ' || polname, format('CREATE POLICY %I ON ', polname), concat(' AS ', CASE"
    " WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END, ' FOR ', CASE polcmd WHEN '*' THEN 'ALL'"
    " WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,"
    " ' TO ', (SELECT string_agg(CASE WHEN r = 0 THEN 'PUBLIC' ELSE r::regrole::text END, ', ')"
    " FROM pg_catalog.unnest(polroles) AS r), ' USING (' || visible || ')',"
    " ' WITH CHECK (' || writable || ')'),"
    " concat(visible, ' ', writable), NULL, CASE WHEN EXISTS (SELECT FROM pg_policy"
    " WHERE polrelid = t.oid AND NOT polpermissive) THEN 'a' ELSE '' END, 0"
    " FROM t JOIN pg_policy ON polrelid = t.oid, pg_get_expr(polqual, polrelid) AS visible,"
    " pg_get_expr(polwithcheck, polrelid) AS writable",

    "SELECT t.oid, 'the statistics ' || stxname, left(sql, -length(t.oid::regclass::text)), '', sql, NULL,"
    " '', 0 FROM t JOIN pg_statistic_ext AS s ON stxrelid = t.oid, pg_get_statisticsobjdef(s.oid) AS sql",

    "SELECT t.oid, 'the target of the statistics ' || stxname" LISTED " FROM t JOIN pg_statistic_ext ON"
    " stxrelid = t.oid WHERE stxstattarget >= 0",

    /* Its columns. */
    "SELECT t.oid, 'the comment on ' || attname, 'COMMENT ON COLUMN ', format('.%I IS %L', attname,"
    " description), quote_ident(attname), NULL, '', 0 FROM" COLUMNS " JOIN pg_description ON objoid = t.oid"
    " AND classoid = 'pg_class'::regclass AND objsubid = attnum",

    "SELECT t.oid, format('the %s of %s', what, attname), 'ALTER TABLE ', format(' ALTER %I SET %s',"
    " attname, how), quote_ident(attname), NULL, 'b', since FROM" COLUMNS " JOIN pg_type AS y ON y.oid ="
    " atttypid, LATERAL (VALUES ('storage', 0, CASE WHEN attstorage <> typstorage THEN concat('STORAGE ',"
    " CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x'"
    " THEN 'EXTENDED' END) END), ('compression', 14, CASE WHEN to_jsonb(a) ->> 'attcompression' <> ''"
    " THEN concat('COMPRESSION ', CASE to_jsonb(a) ->> 'attcompression' WHEN 'p' THEN 'pglz' WHEN 'l'"
    " THEN 'lz4' END) END), ('statistics target', 0, CASE WHEN attstattarget >= 0"
    " THEN 'STATISTICS ' || attstattarget::text END), ('n_distinct', 0, '(' || " OPTIONS_OF
    "(attoptions)) || ')')) AS s (what, since, how) WHERE how IS NOT NULL",

    "SELECT t.oid, 'the sequence options of ' || attname, 'ALTER TABLE ',"
    " format(' ALTER %I SET INCREMENT BY %s SET MINVALUE %s SET MAXVALUE %s SET START WITH %s SET CACHE %s"
    " SET %sCYCLE RESTART', attname, seqincrement, seqmin, seqmax, seqstart, seqcache, CASE"
    " WHEN NOT seqcycle THEN 'NO ' END), quote_ident(attname), NULL, 'b', 0 FROM" COLUMNS
    " AND own JOIN pg_depend ON classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = t.oid"
    " AND refobjsubid = attnum AND deptype = 'i' JOIN pg_sequence ON seqrelid = objid"
    " WHERE (seqincrement, seqmin, seqstart, seqcache, seqcycle) <> (1, 1, 1, 1, false)"
    " OR seqmax NOT IN (32767, 2147483647, 9223372036854775807)",

    "SELECT t.oid, format('the name %s of the sequence of %s', s.relname, attname)" LISTED " FROM" COLUMNS
    " AND own JOIN pg_depend ON classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = t.oid"
    " AND refobjsubid = attnum AND deptype = 'i' JOIN pg_class AS s ON s.oid = objid AND s.relkind = 'S'"
    " WHERE s.relname::text <> concat(t.relname, '_', attname, '_seq') AND octet_length(s.relname) < 63",

    "SELECT t.oid, format('the type %s of %s', format_type(atttypid, atttypmod), attname), NULL, NULL,"
    " attname::text, NULL, 't', 0 FROM" COLUMNS " AND own WHERE atttypid >= " FIRST_USER_OID,

    "SELECT t.oid, format('the collation %s of %s', collname, attname), NULL, NULL, attname::text, NULL,"
    " 't', 0 FROM" COLUMNS " AND own JOIN pg_collation AS l ON l.oid = attcollation"
    " JOIN pg_type AS y ON y.oid = atttypid"
    " WHERE collisdeterministic AND attcollation <> typcollation AND collname NOT IN ('C', 'POSIX')",

    "SELECT t.oid, format('the kind ''%s%s'' of generated column %s',"
    " attgenerated, attidentity, attname)" LISTED " FROM" COLUMNS
    " WHERE attgenerated NOT IN ('', 's', 'v') OR attidentity NOT IN ('', 'a', 'd')",

    "SELECT t.oid, 'the NOT NULL of ' || attname" LISTED " FROM" COLUMNS " AND NOT own"
    " WHERE attnotnull AND NOT EXISTS (SELECT FROM pg_attribute AS p WHERE p.attrelid = " DESCRIBED
    " AND p.attname = a.attname AND p.attnotnull)",

    /*
     * Its constraints. A validated NOT NULL is already part of the column, under a name that the server
     * chose.
     */
    "SELECT t.oid, format('the constraint %s (%s)', conname, sql), 'ALTER TABLE ', concat(' ', CASE"
    " WHEN convalidated THEN format('ALTER %s DROP NOT NULL, ', columns) END, format('ADD CONSTRAINT %I %s',"
    " conname, sql)), columns, NULL, CASE WHEN convalidated THEN 'b' ELSE '' END, 18 FROM" CONSTRAINTS
    ", pg_get_constraintdef(k.oid) AS sql, LATERAL (SELECT " KEY_COLUMNS ") AS c (columns)"
    " WHERE contype = 'n' AND (NOT convalidated OR connoinherit OR conname !~ '_not_null[0-9]*$')"
    " OR contype = 'c' AND to_jsonb(k) ->> 'conenforced' = 'false'",

    "SELECT t.oid, format('the DEFERRABLE of %s', conname)" IN_DEFINITION " FROM" CONSTRAINTS
    " WHERE contype IN ('p', 'u') AND condeferrable",

    "SELECT t.oid, format('the comment on the %s %s', lower(what), name), format('COMMENT ON %s %I ON ',"
    " what, name), format(' IS %L', description), '', NULL, '', 0"
    " FROM t, LATERAL (SELECT tableoid, oid, 'CONSTRAINT', conname FROM pg_constraint WHERE conrelid = t.oid"
    " UNION ALL SELECT tableoid, oid, 'POLICY', polname FROM pg_policy"
    " WHERE polrelid = t.oid) AS o (class, id, what, name) JOIN pg_description ON classoid = class"
    " AND objoid = id",

    "SELECT t.oid, 'the comment on the statistics ' || stxname" LISTED " FROM t JOIN pg_statistic_ext AS s"
    " ON stxrelid = t.oid JOIN pg_description ON classoid = s.tableoid AND objoid = s.oid",

    /* Its indexes. The definition of a key lacks the parameters of its index. */
    "SELECT t.oid, format('the %s of the index %s', what, x.relname), head, tail, '', x.relname::text,"
    " flags, 0 FROM" INDEXES ", LATERAL (VALUES ('comment', 'COMMENT ON INDEX ',"
    " ' IS ' || quote_literal(obj_description(x.oid, 'pg_class')), ''), ('storage parameters',"
    " 'ALTER INDEX ', ' SET (' || " OPTIONS_OF "(x.reloptions)) || ')', ''), ('tablespace', 'ALTER INDEX ',"
    " (SELECT format(' SET TABLESPACE %I', spcname) FROM pg_tablespace"
    " WHERE oid = x.reltablespace), ''), ('CLUSTER ON', 'ALTER TABLE ', CASE WHEN indisclustered"
    " THEN ' CLUSTER ON ' END, 'e'), ('replica identity', 'ALTER TABLE ', CASE WHEN indisreplident"
    " THEN ' REPLICA IDENTITY USING INDEX ' END, 'e') UNION ALL"
    " SELECT 'statistics target', 'ALTER INDEX ', format(' ALTER %s SET STATISTICS %s', attnum,"
    " attstattarget), '' FROM pg_attribute"
    " WHERE attrelid = x.oid AND attstattarget >= 0) AS s (what, head, tail, flags) WHERE tail IS NOT NULL",

    "SELECT t.oid, format('the %s of the index %s', what, x.relname)" IN_DEFINITION " FROM" INDEXES
    " JOIN pg_am AS m ON m.oid = x.relam AND amname IN ('btree', 'hash'), LATERAL (VALUES ('INCLUDE',"
    " indnatts > indnkeyatts), ('hash method', amname = 'hash'), ('NULLS FIRST or LAST',"
    " indoption::int2[] && ARRAY[1, 2]::int2[]), ('operator class', EXISTS (SELECT FROM pg_opclass"
    " WHERE oid = ANY (indclass) AND NOT opcdefault)), ('collation', EXISTS (SELECT"
    " FROM generate_series(0, indnkeyatts - 1) AS p JOIN pg_attribute ON attrelid = t.oid"
    " AND attnum = indkey[p] WHERE attcollation <> indcollation[p]))) AS s (what, present) WHERE present",

    /* Whatever else depends on the table, except what a partition only inherits. */
    "SELECT DISTINCT t.oid, (SELECT format('the %s %s', type, identity)"
    " FROM pg_identify_object(classid, objid, 0))" LISTED " FROM t JOIN pg_depend AS d ON refclassid ="
    " 'pg_class'::regclass AND refobjid = t.oid AND deptype = 'a'"
    " WHERE CASE classid::regclass::text WHEN 'pg_class' THEN EXISTS (SELECT"
    " FROM pg_class AS x LEFT JOIN pg_index ON indexrelid = x.oid"
    " WHERE x.oid = objid AND x.oid <> t.oid AND x.relkind <> 'S' AND NOT (own AND coalesce(indisvalid,"
    " false)) AND NOT x.relispartition AND x.relname NOT ILIKE 'ibmsnap\\_%') WHEN 'pg_constraint'"
    " THEN EXISTS (SELECT FROM pg_constraint AS k"
    " WHERE k.oid = objid AND conrelid = t.oid AND contype NOT IN ('n', 't') AND CASE WHEN own"
    " THEN contype NOT IN ('c', 'f', 'p', 'u', 'x') OR contype = 'f' AND EXISTS (SELECT FROM pg_constraint"
    " WHERE oid = k.conparentid AND conrelid <> t.oid) ELSE conparentid = 0 AND coninhcount = 0 END)"
    " WHEN 'pg_attrdef' THEN NOT own AND NOT EXISTS (SELECT FROM pg_attrdef AS f, pg_attrdef AS p"
    " WHERE f.oid = objid AND p.adrelid = " DESCRIBED " AND pg_get_expr(p.adbin, p.adrelid) ="
    " pg_get_expr(f.adbin, f.adrelid)) WHEN 'pg_trigger' THEN false WHEN 'pg_rewrite' THEN NOT own"
    " WHEN 'pg_policy' THEN false WHEN 'pg_statistic_ext' THEN false ELSE true END",

    /* Catalog columns that are newer than dpr. */
    "SELECT t.oid, format('the setting %s=%s', f.key, f.value)" LISTED " FROM t, jsonb_each_text(to_jsonb(t)"
    " - string_to_array('own oid relname relnamespace reltype reloftype relowner relam relfilenode"
    " reltablespace relpages reltuples relallvisible relallfrozen reltoastrelid relhasindex relisshared"
    " relpersistence relkind relnatts relchecks relhasrules relhastriggers relhassubclass relrowsecurity"
    " relforcerowsecurity relispopulated relreplident relispartition relrewrite relfrozenxid relminmxid"
    " relacl reloptions relpartbound', ' '))" FIELDS_THAT_ARE_SET,

    "SELECT t.oid, format('the setting %s=%s of %s', f.key, f.value, attname)" LISTED " FROM" COLUMNS
    ", jsonb_each_text(to_jsonb(a) - string_to_array('attrelid attname atttypid attstattarget attlen attnum"
    " attndims attcacheoff atttypmod attbyval attstorage attalign attcompression attnotnull atthasdef"
    " atthasmissing attidentity attgenerated attisdropped attislocal attinhcount attcollation attacl"
    " attoptions attmissingval', ' '))" FIELDS_THAT_ARE_SET,

    "SELECT t.oid, format('the setting %s=%s of %s', f.key, f.value, conname)" LISTED " FROM" CONSTRAINTS
    ", jsonb_each_text(to_jsonb(k) - string_to_array('oid conname connamespace contype condeferrable"
    " condeferred conenforced convalidated conrelid contypid conindid conparentid confrelid confupdtype"
    " confdeltype confmatchtype conislocal coninhcount connoinherit conperiod conkey confkey conpfeqop"
    " conppeqop conffeqop confdelsetcols conexclop conbin', ' '))" FIELDS_THAT_ARE_SET,

    "SELECT t.oid, format('the setting %s=%s of %s', f.key, f.value, x.relname)" LISTED " FROM" INDEXES
    ", jsonb_each_text(to_jsonb(i) - string_to_array('indexrelid indrelid indnatts indnkeyatts indisunique"
    " indnullsnotdistinct indisprimary indisexclusion indimmediate indisclustered indisvalid indcheckxmin"
    " indisready indislive indisreplident indkey indcollation indclass indoption"
    " indexprs indpred', ' '))" FIELDS_THAT_ARE_SET,
};

/* A copy has no partitions, so their properties are only listed. */
static const char *combined_query(Arena *arena)
{
    Buffer sql = {0};
    buffer_add(&sql, "WITH t AS (SELECT *, oid = " DESCRIBED
                     " AS own FROM pg_class WHERE oid = ANY (ARRAY(SELECT " DESCRIBED
                     " UNION SELECT relid FROM pg_partition_tree(" DESCRIBED "))))"
                     " SELECT label || CASE WHEN own THEN '' ELSE ' of the partition ' || relname END,"
                     " CASE WHEN own THEN head END, tail, reads, index, flags, since FROM (");
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        buffer_format(
            &sql,
            "%sSELECT %zu, id, label::text, head::text, tail::text, reads::text, index::text,"
            " flags::text, since FROM (%s) AS q (id, label, head, tail, reads, index, flags, since)",
            i > 0 ? " UNION ALL " : "", i, queries[i]);
    buffer_add(&sql, ") AS p (position) JOIN t ON t.oid = id ORDER BY NOT own, relname, position, label");
    return buffer_finish(&sql, arena);
}

void postgresql_list_not_copied(const TableCopy *c, const char *label)
{
    LIST_PUSH(c->arena, c->table->properties)->label = label;
}

/* format() doubles the backslashes of a literal that has any, and puts an E before it. */
static void read_comment(Property *property, Arena *arena)
{
    const bool of_column = text_equal(property->head, "COMMENT ON COLUMN ");
    if (!of_column && !text_equal(property->head, "COMMENT ON TABLE "))
        return;
    Token token = token_first(property->tail, TOKENS_DOLLARS);
    if (of_column)
        property->comment_on = token_value(token_next(token), arena);
    while (token_next(token).kind != TOKEN_END)
        token = token_next(token);
    token.start += *token.start != '\'';
    Buffer text = {0};
    for (const char *c = token_value(token, arena); *c; c += 1 + (*c == '\\' && c[1]))
        buffer_add_char(&text, *c);
    property->comment = buffer_finish(&text, arena);
}

static void add_property(const TableCopy *c, const Rows *rows, size_t i)
{
    const char *flags = rows_text(rows, i, FLAGS);
    const char *label = rows_text(rows, i, LABEL);
    if (c->target && strchr(flags, FLAG_IN_DEFINITION))
        return;
    if (c->target && rows_integer(rows, i, SINCE) > c->target_version)
        postgresql_list_not_copied(
            c, arena_format(c->arena, "%s (PostgreSQL %d lacks it)", label, c->target_version));
    else if (c->target && strchr(flags, FLAG_BINDS_OWNER) && !c->bypasses_row_security)
        postgresql_list_not_copied(
            c, arena_format(c->arena, "%s (it would keep out dpr, whose login lacks BYPASSRLS)", label));
    else
        *LIST_PUSH(c->arena, c->table->properties) =
            (Property){.label = label,
                       .head = rows_text(rows, i, TAIL) ? rows_text(rows, i, HEAD) : NULL,
                       .tail = rows_text(rows, i, TAIL),
                       .reads = rows_text(rows, i, READS),
                       .index = rows_text(rows, i, INDEX),
                       .ends_in_index = strchr(flags, FLAG_ENDS_IN_INDEX) != NULL,
                       .before_rows = strchr(flags, FLAG_BEFORE_ROWS) != NULL,
                       .all_or_none = strchr(flags, FLAG_ALL_OR_NONE) && rows_text(rows, i, HEAD),
                       .type_of = strchr(flags, FLAG_OF_TYPE) ? rows_text(rows, i, READS) : NULL};
}

static bool read_properties(const TableCopy *c)
{
    Rows rows;
    if (!postgresql_query_prepared(c->source, combined_query(c->arena), c->arena, &rows, c->error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        add_property(c, &rows, i);
    for (size_t i = 0; i < c->table->properties.count; i++)
        read_comment(&c->table->properties.items[i], c->arena);
    return true;
}

#define MAJOR_VERSION "current_setting('server_version_num')::int / 10000"

static bool read_target(TableCopy *c)
{
    Rows facts;
    if (!session_query(c->target, c->arena, &facts, c->error,
                       "SELECT " MAJOR_VERSION
                       ", rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"))
        return false;
    c->target_version = (int)rows_integer(&facts, 0, 0);
    c->bypasses_row_security = rows_flag(&facts, 0, 1);
    return true;
}

/* Gives the database's collation as a user would name it, and in a form in which equal collations are spelled
 * alike. That form is "c" for those that sort by code point. */
static const char collation_query[] =
    "SELECT concat(locale, CASE provider WHEN 'i' THEN ' (ICU)' WHEN 'b' THEN ' (builtin)' END),"
    " CASE WHEN provider = 'b' OR provider = 'c' AND locale ~* '^(C|POSIX)([.]|$)' THEN 'c'"
    "  ELSE concat_ws(' ', provider, lower(split_part(locale, '.', 1)), j ->> 'daticurules') END"
    " FROM pg_database AS d, to_jsonb(d) AS j, coalesce(j ->> 'datlocprovider', 'c') AS provider,"
    " coalesce(j ->> 'datlocale', j ->> 'daticulocale', j ->> 'datcollate') AS locale"
    " WHERE datname = current_database()";

/* Lists the source database's collation if a column uses it and the target sorts differently. At another
 * engine, dpr creates columns that sort by code point. */
static bool compare_database_collations(TableCopy *c)
{
    enum {
        SHOWN,
        COMPARED
    };
    Rows source;
    Rows target = {0};
    const char *columns = NULL;
    if (!session_query(c->source, c->arena, &source, c->error, collation_query) ||
        (c->target && !session_query(c->target, c->arena, &target, c->error, collation_query)))
        return false;
    const char *locale = rows_text(&source, 0, SHOWN);
    for (size_t i = 0; postgresql_has_dotless_i(locale) && i < c->table->columns.count; i++)
        c->table->columns.items[i].traits |= POSTGRESQL_DOTLESS_I;
    c->collation_differs =
        !text_equal(rows_text(&source, 0, COMPARED), c->target ? rows_text(&target, 0, COMPARED) : "c");
    if (c->collation_differs &&
        !session_query_text(c->source, c->arena, &columns, c->error,
                            "SELECT string_agg(attname::text, ', ' ORDER BY attnum) FROM pg_attribute"
                            " WHERE attrelid = " DESCRIBED " AND NOT attisdropped"
                            " AND attcollation = 'pg_catalog.\"default\"'::regcollation"))
        return false;
    if (columns)
        postgresql_list_not_copied(
            c, arena_format(c->arena, "the database collation %s of %s (the target sorts text by %s)",
                            rows_text(&source, 0, SHOWN), columns,
                            c->target ? rows_text(&target, 0, SHOWN) : "code point"));
    return true;
}

#define COPY_LIST(arena, list)                                                                               \
    do {                                                                                                     \
        const void *items_ = (list).items;                                                                   \
        const size_t count_ = (list).count;                                                                  \
        (list).items = NULL;                                                                                 \
        (list).count = 0;                                                                                    \
        for (size_t i_ = 0; i_ < count_; i_++)                                                               \
            memcpy(LIST_PUSH(arena, list), (const char *)items_ + i_ * sizeof *(list).items,                 \
                   sizeof *(list).items);                                                                    \
    } while (false)

bool postgresql_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena, Error *error)
{
    TableCopy c = {.source = session,
                   .target = target->dialect == session->dialect ? target : NULL,
                   .table = table,
                   .arena = arena,
                   .error = error};
    int64_t version = 0;
    COPY_LIST(arena, table->columns);
    COPY_LIST(arena, table->indexes);
    COPY_LIST(arena, table->checks);
    COPY_LIST(arena, table->foreign_keys);
    table->properties = (PropertyList){0};
    table->prerequisites = (PrerequisiteList){0};
    if ((c.target && !read_target(&c)) ||
        !session_query_integer(session, &version, error,
                               "SELECT " MAJOR_VERSION ", set_config('dpr.described', '%q', %s)", table->id,
                               session->pooled ? "true" : "false"))
        return false;
    postgresql_keep_described(session, table->id);
    c.source_version = (int)version;
    return read_properties(&c) && compare_database_collations(&c) && postgresql_read_prerequisites(&c) &&
           postgresql_read_foreign_keys(session, table, false, arena, error) &&
           (c.target ? postgresql_adapt_to_target(&c) : postgresql_resolve_types(&c));
}

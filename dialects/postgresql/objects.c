/*
 * Lists the objects that a copy leaves behind, other than parts of tables. Every catalog that has OIDs is
 * read, including those of future versions. An object is omitted only if it is copied or reported elsewhere.
 */
#include "dialects/postgresql/table_copy.h"

#include <string.h>

/* These catalogs hold parts of other objects, or large objects, which are only counted. */
#define NO_OBJECTS "'pg_enum', 'pg_amop', 'pg_amproc', 'pg_largeobject_metadata', 'pg_largeobject'"
#define LIKE_DPR_NAME "LIKE 'ibmsnap\\_%'"
#define CHOSEN "(SELECT id FROM chosen)"

static const char catalogs_query[] =
    "SELECT relname FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid AND attname = 'oid'"
    " WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' AND NOT relisshared"
    " AND relname NOT IN (" NO_OBJECTS ") AND has_column_privilege(c.oid, attnum, 'SELECT')";

/*
 * Names the objects in `found` that are neither copied nor reported elsewhere. pg_identify_object() works for
 * any catalog that takes part in dependencies.
 */
static const char not_copied_query[] =
    " SELECT CASE WHEN EXISTS (SELECT FROM pg_depend"
    " WHERE classid = class) OR class::regclass::text IN ('pg_namespace', 'pg_publication',"
    " 'pg_foreign_data_wrapper', 'pg_default_acl', 'pg_cast', 'pg_am', 'pg_transform', 'pg_language')"
    " THEN (SELECT format('the %s %s', type, identity)"
    " FROM pg_identify_object(class, id, 0)) ELSE format('the entry %s of %s', id, class::regclass) END"
    " FROM found AS o WHERE NOT EXISTS (SELECT FROM carried"
    " WHERE class = o.class AND id = o.id) AND NOT EXISTS (SELECT FROM pg_depend"
    " WHERE classid = class AND objid = id AND objsubid = 0 AND (deptype IN ('i', 'e') OR deptype = 'a'"
    " AND refclassid::regclass::text IN ('pg_class', 'pg_type') OR refclassid = 'pg_namespace'::regclass"
    " AND refobjid IN (SELECT oid FROM pg_namespace"
    " WHERE nspname ~ '^pg_t'))) AND CASE class::regclass::text WHEN 'pg_class'"
    " THEN (SELECT strpos('rpvmfiIStc', relkind::text) = 0 FROM pg_class"
    " WHERE oid = id) WHEN 'pg_proc' THEN (SELECT proname NOT " LIKE_DPR_NAME " FROM pg_proc"
    " WHERE oid = id) WHEN 'pg_namespace' THEN (SELECT nspname !~ '^(pg_|" POSTGRESQL_LOAD_PREFIX
    "|public$)' FROM pg_namespace WHERE oid = id) AND NOT EXISTS (SELECT FROM pg_depend"
    " WHERE refclassid = class AND refobjid = id) ELSE true END";

/* These queries apply only when the whole database is copied. */
static const char *const database_queries[] = {
    "SELECT 'the subscription ' || subname FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database"
    " WHERE datname = current_database())",

    "SELECT concat('the setting ', split_part(setting, '=', 1), ' of the database',"
    " ' for ' || nullif(setrole, 0)::regrole)"
    " FROM pg_db_role_setting JOIN pg_database AS d"
    " ON d.oid = setdatabase, pg_catalog.unnest(setconfig) AS setting"
    " WHERE datname = current_database()",

    "SELECT 'the comment on the database' FROM pg_database WHERE datname = current_database()"
    " AND oid >= " FIRST_USER_OID " AND shobj_description(oid, 'pg_database') IS NOT NULL",

    "SELECT 'the grants on the database' FROM pg_database"
    " WHERE datname = current_database() AND datacl IS NOT NULL",
};

/* These queries apply to the chosen tables and what they use. */
static const char *const table_queries[] = {
    "SELECT format('%s large object%s', count(*), CASE WHEN count(*) > 1 THEN 's' END)"
    " FROM pg_largeobject_metadata WHERE (SELECT whole FROM scope) OR EXISTS (SELECT"
    " FROM pg_attribute AS a, " POSTGRESQL_BASE_TYPE " AS b WHERE attrelid IN " CHOSEN
    " AND attnum > 0 AND 'oid'::regtype IN (b.oid, b.typelem)) HAVING count(*) > 0",

    "SELECT format('the grants on the table%s %s', CASE WHEN count(*) > 1 THEN 's' END,"
    " string_agg(oid::regclass::text, ' and ' ORDER BY relname)) FROM pg_class AS c WHERE oid IN (SELECT id"
    " FROM chosen UNION SELECT (pg_partition_tree(id)).relid"
    " FROM chosen) AND (relacl <> acldefault('r', relowner) OR EXISTS (SELECT FROM pg_attribute"
    " WHERE attrelid = c.oid AND cardinality(attacl) > 0)) HAVING count(*) > 0",

    "SELECT format('the ownership of %s by %s', CASE count(*) WHEN 1 THEN min(oid::regclass::text)"
    " ELSE count(*)::text || ' tables' END, relowner::regrole) FROM pg_class WHERE oid IN " CHOSEN
    " AND pg_get_userbyid(relowner) <> current_user GROUP BY relowner",

    "SELECT format('the %s the sequence %s', what, c.oid::regclass) FROM pg_class AS c, LATERAL (VALUES"
    " ('grants on', relacl <> acldefault('s', relowner)), ('UNLOGGED setting of', relpersistence = 'u'),"
    " ('comment on', obj_description(c.oid, 'pg_class') IS NOT NULL)) AS s (what, present)"
    " WHERE relkind = 'S' AND present AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid"
    " AND objid = c.oid AND (deptype = 'e' OR what ~ '^UN' AND deptype = 'i'))"
    " AND ((SELECT whole FROM scope) OR c.oid IN (SELECT objid FROM pg_depend"
    " WHERE classid = c.tableoid AND refobjid IN " CHOSEN " UNION SELECT refobjid FROM pg_depend"
    " JOIN pg_attrdef AS f ON classid = f.tableoid AND objid = f.oid WHERE adrelid IN " CHOSEN "))",

    "SELECT 'the grants on the function ' || id::regprocedure"
    " FROM carried JOIN pg_proc AS f ON class = f.tableoid AND id = f.oid"
    " WHERE proacl <> acldefault('f', proowner)",

    "SELECT 'the grants on the type ' || id::regtype"
    " FROM carried JOIN pg_type AS t ON class = t.tableoid AND id = t.oid"
    " WHERE typacl <> acldefault('T', typowner)",

    "SELECT format('the %s on the schema %s', what, nspname)"
    " FROM pg_namespace AS n, LATERAL (VALUES ('grants', nspacl <> acldefault('n', nspowner)), ('comment',"
    " obj_description(n.oid, 'pg_namespace') IS NOT NULL)) AS s (what, present)"
    " WHERE present AND nspname <> 'public'"
    " AND n.oid IN (SELECT relnamespace FROM pg_class WHERE oid IN " CHOSEN ")",

    /* Only grants to a named role count, since the default grants to PUBLIC differ between versions. */
    "SELECT 'the grants on the schema public' FROM pg_namespace AS n, aclexplode(nspacl)"
    " WHERE nspname = 'public'"
    " AND grantee >= " FIRST_USER_OID " AND grantee <> nspowner AND pg_get_userbyid(grantee) <> current_user"
    " AND n.oid IN (SELECT relnamespace FROM pg_class WHERE oid IN " CHOSEN ")",

    "SELECT 'the publication ' || quote_ident(pubname) FROM pg_publication AS p"
    " WHERE puballtables OR EXISTS (SELECT FROM pg_depend AS a JOIN pg_depend AS b USING (classid, objid)"
    " WHERE a.refclassid = p.tableoid AND a.refobjid = p.oid AND b.refclassid = 'pg_namespace'::regclass"
    " AND b.refobjid IN (SELECT relnamespace FROM pg_class WHERE oid IN " CHOSEN "))",
};

/* pg_depend also has the objects of the catalogs that this login may not read. */
static bool add_all_objects(Session *session, Sql *sql, Arena *arena, Error *error)
{
    Rows catalogs;
    if (!session_query(session, arena, &catalogs, error, "%s", catalogs_query))
        return false;
    sql_add(sql, "SELECT classid, objid FROM pg_depend WHERE objid >= " FIRST_USER_OID
                 " AND classid::regclass::text NOT IN (" NO_OBJECTS ")");
    for (size_t i = 0; i < catalogs.count; i++)
        sql_add(sql, " UNION SELECT tableoid, oid FROM pg_catalog.%I WHERE oid >= " FIRST_USER_OID,
                rows_text(&catalogs, i, 0));
    return true;
}

bool postgresql_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                   TextList *objects, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "%s, scope (whole) AS (SELECT %s), chosen (id) AS (SELECT pg_catalog.unnest(ARRAY[",
            postgresql_with_prerequisites("SELECT id FROM chosen", arena), whole ? "true" : "false");
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&sql, i, ", ", "to_regclass(%L)",
                     session_format(session, arena, "%T", &tables->items[i]));
    sql_add(&sql, "]::oid[])), found (class, id) AS (");
    if (!whole) {
        sql_add(&sql, "SELECT class, id FROM used UNION SELECT 'pg_proc'::regclass, tgfoid FROM pg_trigger"
                      " WHERE tgrelid IN " CHOSEN " AND tgfoid >= " FIRST_USER_OID);
    } else if (!add_all_objects(session, &sql, arena, error)) {
        sql_free(&sql);
        return false;
    }
    sql_add(&sql, ")%s", not_copied_query);
    for (size_t i = 0; i < COUNT_OF(table_queries); i++)
        sql_add(&sql, " UNION %s", table_queries[i]);
    for (size_t i = 0; whole && i < COUNT_OF(database_queries); i++)
        sql_add(&sql, " UNION %s", database_queries[i]);

    Rows rows;
    if (!session_query(session, arena, &rows, error, "%s ORDER BY 1", sql_finish(&sql, arena)))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, objects, rows_text(&rows, i, 0));
    return true;
}

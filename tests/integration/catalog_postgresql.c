/* Each kind of object and each clause of a table that PostgreSQL's reference names is carried or listed. */
#include "tests/support/scenario.h"

typedef struct {
    int since;
    const char *sql;
    const char *listed; /* what the report names where it is not carried; NULL where every engine gets it */
} Feature;

/* All of these arrive within the engine. */
static const Feature of_tables[] = {
    {13,
     "CREATE TABLE plain (id integer PRIMARY KEY, a integer NOT NULL DEFAULT 4, b text, UNIQUE (id, a));"
     "INSERT INTO plain VALUES (1, 2, 'b')",
     NULL},
    {13, "CREATE SCHEMA side; CREATE TABLE side.apart (id integer)", NULL},
    {13, "CREATE UNLOGGED TABLE fleeting (id integer)", "UNLOGGED"},
    {13, "CREATE TABLE tuned (b text) WITH (fillfactor = 71, toast.autovacuum_enabled = off)",
     "fillfactor=71"},
    {13, "COMMENT ON TABLE plain IS 'it''s a \\ ? remark'", NULL},
    {13, "COMMENT ON COLUMN plain.b IS 'bee'", NULL},
    {13, "COMMENT ON CONSTRAINT plain_pkey ON plain IS 'key'", "constraint plain_pkey"},
    {13, "ALTER TABLE plain ALTER b SET STORAGE EXTERNAL", "storage of b"},
    {14, "ALTER TABLE plain ALTER b SET COMPRESSION pglz", "compression of b"},
    {13, "ALTER TABLE plain ALTER a SET STATISTICS 77", "statistics target of a"},
    {13, "ALTER TABLE plain ALTER a SET (n_distinct = 5)", "n_distinct of a"},
    {13, "CREATE STATISTICS together (ndistinct) ON a, b FROM plain", "statistics together"},
    {13, "ALTER TABLE tuned REPLICA IDENTITY FULL", "the replica identity"},
    {13, "ALTER TABLE plain REPLICA IDENTITY USING INDEX plain_id_a_key",
     "identity of the index plain_id_a_key"},
    {13, "ALTER TABLE plain CLUSTER ON plain_pkey", "CLUSTER ON"},
    {13, "ALTER INDEX plain_pkey SET (fillfactor = 60)", "parameters of the index plain_pkey"},
    {13, "CREATE INDEX covering ON plain (a) INCLUDE (b)", "INCLUDE of the index covering"},
    {13, "CREATE INDEX nulls_first ON plain (a NULLS FIRST)", "LAST of the index nulls_first"},
    {13, "CREATE INDEX by_pattern ON plain (b text_pattern_ops)", "class of the index by_pattern"},
    {13, "CREATE INDEX by_bytes ON plain (b COLLATE \"C\")", "collation of the index by_bytes"},
    {13, "CREATE INDEX hashed ON plain USING hash (a)", "method of the index hashed"},
    {13, "CREATE INDEX ranged ON plain USING brin (a)", "ranged"},
    {13, "COMMENT ON INDEX covering IS 'wide'", "comment of the index covering"},
    {13, "CREATE INDEX computed ON plain (initcap(b)); ALTER INDEX computed ALTER 1 SET STATISTICS 9",
     "target of the index computed"},
    {13,
     "CREATE TABLE guarded (id integer, owner text, tags jsonb); INSERT INTO guarded VALUES (1, 'x', '[]');"
     "ALTER TABLE guarded ENABLE ROW LEVEL SECURITY",
     "row-level security"},
    {13,
     "CREATE FUNCTION is_known(who text) RETURNS boolean LANGUAGE sql AS 'SELECT who IN (SELECT b FROM "
     "plain)';"
     "CREATE POLICY own_rows ON guarded TO visitor USING (is_known(owner)) WITH CHECK (tags ? 'a')",
     "own_rows"},
    {13,
     "CREATE POLICY no_deletes ON guarded AS RESTRICTIVE FOR DELETE USING (false);"
     "COMMENT ON POLICY no_deletes ON guarded IS 'never'",
     "no_deletes"},
    {13,
     "CREATE TABLE checked (n integer); INSERT INTO checked VALUES (-1);"
     "ALTER TABLE checked ADD CHECK (n > 0) NOT VALID",
     "n > 0"},
    {13, "ALTER TABLE checked ADD CHECK (n < 99) NO INHERIT", "n < 99"},
    {13, "ALTER TABLE checked ADD FOREIGN KEY (n) REFERENCES plain NOT VALID", "it is NOT VALID"},
    {13, "CREATE TABLE heir (b text, extra integer) INHERITS (tuned)", "do not show in tuned"},
    {13, "CREATE TABLE late (n integer CONSTRAINT at_commit UNIQUE DEFERRABLE INITIALLY DEFERRED)",
     "DEFERRABLE of at_commit"},
    {13,
     "CREATE TABLE pair (x integer, y integer, FOREIGN KEY (x, y) REFERENCES plain (id, a) MATCH FULL"
     " ON UPDATE CASCADE)",
     "MATCH FULL"},
    {15,
     "CREATE TABLE half (x integer, y integer, FOREIGN KEY (x, y) REFERENCES plain (id, a)"
     " ON DELETE SET NULL (y))",
     "SET NULL (y)"},
    {15, "CREATE TABLE single (n integer UNIQUE NULLS NOT DISTINCT)", "any number of NULLs"},
    {13,
     "CREATE EXTENSION btree_gist; CREATE TABLE booked (room integer, during int4range,"
     " CONSTRAINT no_overlap EXCLUDE USING gist (room WITH =, during WITH &&))",
     "no_overlap"},
    {13,
     "CREATE TABLE counted (id integer GENERATED ALWAYS AS IDENTITY (START 50 INCREMENT 5 MAXVALUE 900 CACHE "
     "2"
     " CYCLE) PRIMARY KEY)",
     "sequence options of id"},
    {13, "CREATE TABLE derived (n integer, twice integer GENERATED ALWAYS AS (n << 1) STORED)", "twice"},
    {13,
     "CREATE TYPE mood AS ENUM ('sad', 'glad'); COMMENT ON TYPE mood IS 'how';"
     "CREATE TABLE felt (m mood, ms mood[]); INSERT INTO felt VALUES ('sad', NULL)",
     "the enum mood"},
    {13,
     "CREATE FUNCTION side.halve(integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT $1 / 2';"
     "CREATE FUNCTION is_even(n integer) RETURNS boolean LANGUAGE plpgsql AS"
     " 'BEGIN RETURN side.halve(n) * 2 = n; END';"
     "CREATE DOMAIN even AS integer NOT NULL DEFAULT 8 CHECK (is_even(VALUE));"
     "CREATE TABLE evens (id integer, e even); INSERT INTO evens VALUES (1, 2)",
     "is_even("},
    {13, "CREATE COLLATION bytewise (locale = 'C'); CREATE TABLE sorted (s text COLLATE bytewise)",
     "collation bytewise"},
    {13, "CREATE TYPE spot AS (x even, label text COLLATE bytewise); CREATE TABLE spots (s spot)",
     "the type spot"},
    {13,
     "CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = float8mi);"
     "CREATE TABLE spans (s span); INSERT INTO spans VALUES ('[1,2)')",
     "the type span"},
    {13,
     "CREATE EXTENSION citext; CREATE TABLE mail (address citext UNIQUE); INSERT INTO mail VALUES ('A@b')",
     "extension citext"},
    {13, "COMMENT ON COLUMN spot.x IS 'across'", "COLUMN spot.x"},
    {13, "COMMENT ON CONSTRAINT even_check ON DOMAIN even IS 'by two'", "even_check ON DOMAIN even"},
    {13,
     "CREATE TEXT SEARCH DICTIONARY stems (template = snowball, language = english);"
     "CREATE TEXT SEARCH CONFIGURATION prose (parser = default);"
     "ALTER TEXT SEARCH CONFIGURATION prose ADD MAPPING FOR asciiword, int WITH stems, simple;"
     "CREATE TABLE essay (body text, words tsvector GENERATED ALWAYS AS (to_tsvector('prose', body)) STORED)",
     "configuration prose"},
    {18, "CREATE TABLE virtual (n integer, thrice integer GENERATED ALWAYS AS (n * 3) VIRTUAL)", NULL},
    {18, "CREATE TABLE lax (n integer REFERENCES plain NOT ENFORCED); INSERT INTO lax VALUES (404)",
     "it is NOT ENFORCED"},
    {18, "ALTER TABLE lax ADD CONSTRAINT wish CHECK (n < 0) NOT ENFORCED", "constraint wish"},
    {18,
     "CREATE TABLE holed (n integer); INSERT INTO holed VALUES (NULL);"
     "ALTER TABLE holed ADD CONSTRAINT from_now NOT NULL n NOT VALID",
     "from_now"},
    {18, "CREATE TABLE named (n integer CONSTRAINT must_have NOT NULL NO INHERIT)", "must_have"},
    {18, "CREATE TABLE price (id integer, valid daterange, PRIMARY KEY (id, valid WITHOUT OVERLAPS))",
     "price_pkey"},
    {18, "CREATE TABLE sale (id integer, valid daterange, FOREIGN KEY (id, PERIOD valid) REFERENCES price)",
     "on a PERIOD"},
};

/* These are listed, whatever the target is. */
static const Feature left_behind[] = {
    {13, "CREATE TABLE base (id integer PRIMARY KEY, b text); INSERT INTO base VALUES (1, 'x'), (2, 'x')",
     NULL},
    {13, "CREATE ACCESS METHOD own_heap TYPE TABLE HANDLER heap_tableam_handler", "access method own_heap"},
    {13, "CREATE AGGREGATE total (integer) (sfunc = int4pl, stype = integer)", "aggregate public.total"},
    {13, "CREATE TYPE unused AS ENUM ('a'); CREATE CAST (unused AS integer) WITH INOUT",
     "cast (public.unused"},
    {13, "CREATE TYPE unused_pair AS (a integer)", "type public.unused_pair"},
    {13, "CREATE TYPE shell", "type public.shell"},
    {13, "CREATE COLLATION spare (locale = 'C')", "collation public.spare"},
    {13, "CREATE CONVERSION to_latin FOR 'UTF8' TO 'LATIN1' FROM utf8_to_iso8859_1",
     "conversion public.to_latin"},
    {13, "CREATE DOMAIN idle AS integer", "type public.idle"},
    {13,
     "CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';"
     "CREATE EVENT TRIGGER watcher ON sql_drop EXECUTE FUNCTION on_ddl()",
     "event trigger watcher"},
    {13, "CREATE EXTENSION hstore", "extension hstore"},
    {13, "CREATE FOREIGN DATA WRAPPER wrapper", "wrapper wrapper"},
    {13, "CREATE SERVER far FOREIGN DATA WRAPPER wrapper", "server far"},
    {13, "CREATE USER MAPPING FOR visitor SERVER far", "the user mapping"},
    {13, "CREATE FOREIGN TABLE far_rows (id integer) SERVER far", "far_rows"},
    {13, "CREATE FUNCTION answer() RETURNS integer LANGUAGE sql AS 'SELECT 42'", "function public.answer()"},
    {13, "CREATE LANGUAGE own_language HANDLER plpgsql_call_handler", "language own_language"},
    {13, "CREATE MATERIALIZED VIEW kept_view AS SELECT 1", "kept_view"},
    {13, "CREATE VIEW plain_view AS SELECT * FROM base", "plain_view"},
    {13, "CREATE OPERATOR === (leftarg = integer, rightarg = integer, function = int4eq)",
     "operator public.==="},
    {13, "CREATE OPERATOR FAMILY kin USING hash", "operator family public.kin"},
    {13, "CREATE OPERATOR CLASS sort FOR TYPE integer USING hash FAMILY kin AS OPERATOR 1 ===",
     "operator class public.sort"},
    {13, "CREATE PROCEDURE chore() LANGUAGE sql AS 'SELECT 1'", "procedure public.chore()"},
    {13, "CREATE PUBLICATION news FOR TABLE base", "in publication news"},
    {13, "CREATE PUBLICATION nothing_yet", "publication nothing_yet"},
    {13, "CREATE RULE ignoring AS ON DELETE TO base DO INSTEAD NOTHING", "ignoring"},
    {13, "CREATE SCHEMA vacant", "schema vacant"},
    {13, "CREATE TEXT SEARCH CONFIGURATION wording (parser = default)", "configuration public.wording"},
    {13, "CREATE TEXT SEARCH DICTIONARY lexicon (template = simple)", "dictionary public.lexicon"},
    {13,
     "CREATE TEXT SEARCH PARSER splitter (start = prsd_start, gettoken = prsd_nexttoken, end = prsd_end,"
     " lextypes = prsd_lextype)",
     "parser public.splitter"},
    {13, "CREATE TEXT SEARCH TEMPLATE pattern (lexize = dsimple_lexize)", "template public.pattern"},
    {13, "CREATE TRANSFORM FOR integer LANGUAGE sql (FROM SQL WITH FUNCTION prsd_lextype(internal))",
     "the transform for integer"},
    {13,
     "CREATE TRIGGER doorbell BEFORE UPDATE ON base FOR EACH ROW"
     " EXECUTE FUNCTION suppress_redundant_updates_trigger()",
     "doorbell"},
    {13, "SELECT lo_from_bytea(0, 'a'), lo_from_bytea(0, 'b')", "2 large objects"},
    {13, "GRANT SELECT (b) ON base TO visitor", "the grants on the tables"},
    {13, "GRANT CREATE ON SCHEMA public TO visitor", "the grants on the schema public"},
    {13, "CREATE SEQUENCE ticket; GRANT USAGE ON ticket TO visitor", "the grants on the sequence ticket"},
    {13, "COMMENT ON SEQUENCE ticket IS 'next'", "the comment on the sequence ticket"},
    {15, "ALTER SEQUENCE ticket SET UNLOGGED", "UNLOGGED setting of the sequence ticket"},
    {13, "CREATE TABLE numbered (id integer GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME numbers))",
     "the name numbers"},
    {13, "CREATE STATISTICS spread ON id, b FROM base; ALTER STATISTICS spread SET STATISTICS 5",
     "statistics spread"},
    {13, "CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION news WITH (connect = false, slot_name = NONE)",
     "subscription feed"},
    {13, "ALTER DEFAULT PRIVILEGES FOR ROLE visitor GRANT SELECT ON TABLES TO PUBLIC", "default acl"},
    {13, "CREATE TABLE typed OF unused_pair", "OF unused_pair"},
    {13, "DO 'BEGIN EXECUTE format(''ALTER DATABASE %I SET work_mem = 9999'', current_database()); END'",
     "work_mem"},
    {13,
     "CREATE FUNCTION as_owner() RETURNS integer SECURITY DEFINER LANGUAGE sql AS 'SELECT 1';"
     "CREATE TABLE privileged (n integer DEFAULT as_owner())",
     "function public.as_owner()"},
    {13,
     "CREATE TABLE parted (id integer, n integer) PARTITION BY RANGE (id); CREATE INDEX ON parted (id);"
     "CREATE TABLE part PARTITION OF parted FOR VALUES FROM (0) TO (9)",
     "all partitions"},
    {13, "CREATE UNIQUE INDEX only_here ON part (n)", "only_here"},
    {13, "ALTER TABLE part ADD CONSTRAINT part_to_base FOREIGN KEY (n) REFERENCES base", "part_to_base"},
    {13, "ALTER TABLE part ADD CONSTRAINT part_check CHECK (n > 0)", "part_check"},
    {13, "ALTER TABLE part ALTER n SET NOT NULL", "NOT NULL of n of the partition part"},
    {13, "ALTER TABLE part ALTER n SET DEFAULT 1", "default value for public.part.n"},
    {13, "ALTER TABLE part SET (fillfactor = 50)", "fillfactor=50 of the partition part"},
    {13, "CREATE POLICY part_policy ON part USING (true)", "part_policy"},
};

static void build(Db *db, const Feature *features, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (features[i].since <= postgresql_version())
            sql(db, features[i].sql);
}

static void assert_listed(const char *report, const Feature *features, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (features[i].listed && features[i].since <= postgresql_version())
            assert_mentions(report, features[i].listed);
}

/* Less the commands for psql, which have a random key. */
static const char *dump(const Db *db)
{
    const char *all =
        finish(start_program(WORDS(postgresql_program("pg_dump"), "--schema-only", db->name), ""), DONE)->out;
    Builder *kept = builder_open();
    for (const char *line = all; *line; line = strchr(line, '\n') + 1)
        if (*line != '\\')
            fprintf(kept->out, "%.*s\n", (int)strcspn(line, "\n"), line);
    return builder_close(kept);
}

SCENARIO(a_tables_definition_arrives_whole, POSTGRESQL, POSTGRESQL)
{
    build(source, of_tables, LENGTH(of_tables));
    assert_omits(all_output(copy()), "DPR0208");
    assert_unchanged(dump(source), dump(target));
}

SCENARIO(what_another_engine_lacks_of_a_table_is_listed, POSTGRESQL, SQLITE | MARIADB)
{
    build(source, of_tables, LENGTH(of_tables));
    const char *said = all_output(copy_with("--exclude", "apart"));
    assert_listed(said, of_tables, LENGTH(of_tables));
    if (target->engine->id == SQLITE)
        assert_mentions(said, "the comment;", "the comment on b");
    sql(target, "INSERT INTO evens (id) VALUES (2)");
    assert_rows(target, "SELECT e FROM evens ORDER BY id", "2;8");
}

SCENARIO(every_other_kind_of_object_is_listed, POSTGRESQL, ANY)
{
    Db *admin = connect_as(source, "postgres");
    sql(admin, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO app");
    build(admin, left_behind, LENGTH(left_behind));
    const char *report = all_output(dpr(DONE, "copy", source->name, target->name));
    sql(admin, "DROP SUBSCRIPTION feed");
    assert_listed(report, left_behind, LENGTH(left_behind));
    assert_mentions(report, "by postgres");
    assert_omits(report, "part_id_idx", "the setting rel", "the setting att");
}

SCENARIO(dprs_own_objects_are_not_listed_and_the_users_in_asn_are_replicated, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE SCHEMA asn; CREATE TABLE asn.network (id integer PRIMARY KEY, holder text);"
                "INSERT INTO asn.network VALUES (1, 'a'); COMMENT ON TABLE asn.network IS 'old'");
    replicate_with("--quiet");
    const long long loads = refreshes();
    sql(source, "COMMENT ON TABLE asn.network IS 'new'; INSERT INTO asn.network VALUES (2, 'b')");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM asn.network ORDER BY id", "1|a;2|b");
    assert_int_equal(refreshes(), loads);
    Db *third = new_database(&postgresql_engine, "third");
    assert_omits(all_output(dpr(DONE, "copy", source->name, third->name)), "DPR0208", "ibmsnap");
}

SCENARIO(row_security_leaves_the_copy_closed_and_dpr_able_to_write, POSTGRESQL, POSTGRESQL)
{
    sql(source,
        "CREATE TABLE note (id integer PRIMARY KEY, secret boolean); INSERT INTO note VALUES (1, true);"
        "ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY anyone ON note USING (true);"
        "CREATE POLICY no_secrets ON note AS RESTRICTIVE USING (NOT secret)");
    assert_mentions(all_output(replicate_with("--columns", "id")), "anyone", "no_secrets");
    sql(source, "INSERT INTO note VALUES (2, true)");
    apply_once(DONE);
    sql(target, "GRANT SELECT ON note TO visitor");
    assert_rows(target, "SELECT count(*) FROM note", "2");
    assert_rows(connect_as(target, "visitor"), "SELECT count(*) FROM note", "0");
}

SCENARIO(forced_row_security_is_carried_only_for_a_login_that_bypasses_it, POSTGRESQL, POSTGRESQL)
{
    const char *forced = "SELECT relrowsecurity, relforcerowsecurity FROM pg_class WHERE relname =";
    const char *reader = text("postgresql://postgres@127.0.0.1:%s/%s", source->port, source->location);
    create_items(source, 2);
    sql(source, "ALTER TABLE item ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    assert_mentions(all_output(dpr(DONE, "copy", reader, target->name)), "FORCE", "BYPASSRLS");
    assert_rows(target, text("%s 'item'", forced), "1|0");
    dpr(DONE, "copy", reader, text("postgresql://postgres@127.0.0.1:%s/%s", target->port, target->location),
        "item=again");
    assert_rows(target, text("%s 'again'", forced), "1|1");
}

SCENARIO(a_domain_check_that_reads_a_table_is_listed, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TABLE zone (code text); INSERT INTO zone VALUES ('n');"
                "CREATE FUNCTION is_zone(c text) RETURNS boolean LANGUAGE sql AS 'SELECT c IN (SELECT code "
                "FROM zone)';"
                "CREATE DOMAIN zoned AS text CHECK (is_zone(VALUE));"
                "CREATE TABLE address (z zoned); INSERT INTO address VALUES ('n')");
    assert_mentions(all_output(copy_with("address")), "is_zone(VALUE)");
    assert_rows(target, "SELECT * FROM address", "n");
}

SCENARIO(a_new_column_brings_what_it_needs, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 2);
    replicate();
    sql(source, "CREATE EXTENSION citext; CREATE FUNCTION fits(citext) RETURNS boolean LANGUAGE sql AS "
                "'SELECT $1 <> ''no''';"
                "CREATE DOMAIN word AS citext CHECK (fits(VALUE)); ALTER TABLE item ADD w word; UPDATE item "
                "SET w = 'Yes'");
    apply_once(DONE);
    assert_rows(target, "SELECT count(*) FROM item WHERE w = 'YES'", "2");
    assert_rejects(target, "UPDATE item SET w = 'NO'", "word");
}

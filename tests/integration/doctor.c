/* dpr doctor finds each fault, the commands that it suggests fix them, and it changes nothing itself. */
#include "tests/support/test_set.h"

#include <jansson.h>
#include <sys/stat.h>

#define EVERY_ENGINE (SQLITE | POSTGRESQL | MARIADB)
#define examine(status, ...) run_doctor(status, DPR_WORDS("doctor", __VA_ARGS__))

static const char *run_doctor(int status, const char *const *words)
{
    const char *before = everything();
    const Process *doctor = finish(start_program(words, ""), status);
    assert_unchanged(before, everything());
    assert_string_equal(doctor->err, "");
    return doctor->out;
}

/* What follows the last "run: " of each problem's remedy, or of those with this id. */
static const char *suggested_commands(const char *report, const char *id, const char *separator)
{
    json_t *document = json_loads(report, 0, NULL);
    const json_t *problems = json_object_get(document, "problems");
    const char *all = "";
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        const char *remedy = strstr(json_string_value(json_object_get(problem, "remedy")), "un: ");
        if (remedy && strcmp(json_string_value(json_object_get(problem, "id")), id) == 0)
            all = text("%s%s%s", all, remedy + strlen("un: "), separator);
    }
    json_decref(document);
    assert_true(*all);
    return all;
}

static void run_suggested_commands(const char *report, const char *id)
{
    const char *script =
        text("dpr() { '%s' \"$@\"; }\n%s", dpr_program(), suggested_commands(report, id, "\n"));
    finish(start_program(WORDS("/bin/sh", "-ec", script), ""), DONE);
}

SCENARIO(before_any_set_up_the_doctor_checks_the_installation, SQLITE, NONE)
{
    assert_mentions(dpr(DONE, "doctor")->out, "libsqlite3odbc", "DPR1110", "No problems");
    assert_false(file_exists("dpr.db"));
    create_items(source, 1);
    sql(source, "CREATE TABLE loose (a INT)");
    assert_mentions(examine(DONE, "--source", source->name, "--target", "new.db"), "2 of its 2 tables",
                    "no key: loose", "yet to be created");
    assert_mentions(examine(DONE, "--source", text("generic:%s", source->name)), "cannot capture",
                    "cannot check");
    sql(source, "CREATE VIRTUAL TABLE words USING fts5(w)");
    assert_mentions(examine(FOUND, "--source", source->name, "--target", "nowhere/new.db", "typo.db"),
                    "ASN3055", "nowhere", "typo.db");

    append_file("../home/dpr.conf",
                "[server hq]\nurl = hq.db\npassword = sesame\n[server odd]\nurl = NOSUCH\n");
    append_file("../home/odbc.ini", "[OLD]\nDriver = Absent\n[MOVED]\nDriver = /nowhere/libdriver.so\n");
    assert_int_equal(chmod("../home/dpr.conf", 0644), 0);
    const char *report = examine(FOUND, "--json");
    assert_mentions(report, "[server odd]", "lists no driver Absent",
                    "/nowhere/libdriver.so cannot be loaded");
    assert_omits(report, "sesame");
    run_suggested_commands(report, "DPR1113");
    append_file("../home/dpr.conf", "colour = red\n");
    report = examine(FOUND, "--quiet");
    assert_mentions(report, "line 6");
    assert_omits(report, "DPR1113", "  ok ", "  note ");
}

SCENARIO(the_doctor_finds_lost_triggers_tables_and_columns, EVERY_ENGINE, SQLITE)
{
    create_shop(source);
    create_items(source, 2);
    replicate();
    sql(source, "DELETE FROM item");
    assert_mentions(examine(DONE, target->name), "triggers of 4 tables are in order", "2 changes are waiting",
                    "4 of its 4 members");
    assert_mentions(dpr(FOUND, "doctor", target->name, "--max-lag", "0")->out, "DPR0725", "dpr apply Q");

    drop_triggers_on(source, "item");
    sql(target, "DROP TABLE lines; ALTER TABLE item DROP COLUMN label");
    const char *report = examine(FOUND, target->name, "--json");
    assert_mentions(report, "DPR1116", "changes of item", "target table lines is missing",
                    "lacks the column label");
    sql(target, "ALTER TABLE item ADD COLUMN label TEXT");
    run_suggested_commands(report, "DPR1120");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_mentions(dpr(DONE, "ANZDPR", text("RDB('%s') APYQUAL(q) ANZLVL(*SIMPLE)", target->name))->out,
                    "No problems");
}

SCENARIO(the_doctor_leaves_a_rename_to_the_next_cycle, SQLITE, SQLITE)
{
    create_items(source, 1);
    create_shop(source);
    replicate();
    sql(source, "ALTER TABLE item RENAME label TO name; ALTER TABLE lines RENAME TO entries");
    const char *report = examine(FOUND, target->name);
    assert_mentions(report, "member item was not checked", "member lines was not checked", "by itself");
    assert_omits(report, "member remove", "ASN3036");
    apply_once(DONE);
    dpr(DONE, "doctor", target->name);
}

SCENARIO(the_doctor_finds_stopped_sets_and_dead_subscribers, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    dpr(DONE, "replicate", source->name, "gone.db", "--once", "--name", "AWAY");
    dpr(DONE, "replicate", source->name, "lost.db", "--once", "--name", "LOST", "--control", target->name);
    sql(target, "DELETE FROM ibmsnap_subs_set WHERE apply_qual = 'LOST';"
                "CREATE TRIGGER no BEFORE INSERT ON item BEGIN SELECT raise(ABORT, 'not today'); END");
    sql(source, "INSERT INTO item VALUES (2, 'b')");
    apply_once(FAILED);
    const char *report = examine(FOUND, target->name);
    assert_mentions(report, "DPR1119", "not today", "dpr set skip Q MAIN", "set LOST/MAIN, which");
    assert_omits(report, "AWAY");
    report = examine(FOUND, target->name, "--max-lag", "0", "--json");
    assert_mentions(report, "has kept 1 change for the set AWAY/MAIN");
    run_suggested_commands(report, "DPR1117");
    assert_rows(source, "SELECT apply_qual FROM ibmsnap_prune_set", "Q");

    dpr(DONE, "subscriber", "remove", "Q", "MAIN", "--source", source->name);
    sql(source, "INSERT INTO item VALUES (3, 'c'); DROP TABLE ibmsnap_subs_event");
    assert_mentions(examine(FOUND, source->name, "--qual", "NONE"), "DPR0724", "IBMSNAP_SUBS_EVENT",
                    "ASN1504");
    assert_int_equal(rename(source->location, "away.db"), 0);
    assert_mentions(dpr(FOUND, "doctor", target->name)->out, "DPR0103", "were not checked");
}

/* The grants that it names are all that replication needs. */
SCENARIO(the_doctor_names_the_grants_that_a_login_lacks, POSTGRESQL | MARIADB, NONE)
{
    const bool is_postgresql = source->engine == &postgresql_engine;
    Db *administrator = connect_as(source, is_postgresql ? "postgres" : "root");
    const char *server =
        is_postgresql ? text("postgresql://patient@127.0.0.1:%s/%s", postgresql_port(), source->location)
                      : text("mariadb://patient@127.0.0.1:%s/%s", mariadb_port(), source->location);
    create_items(source, 2);
    sql(administrator, is_postgresql
                           ? "CREATE ROLE patient LOGIN"
                           : text("CREATE ROLE reader; GRANT SELECT ON %s.* TO reader; CREATE USER patient;"
                                  " GRANT reader TO patient; SET DEFAULT ROLE reader FOR patient",
                                  source->location));
    const char *report = dpr(FOUND, "doctor", "--source", server, "--json")->out;
    assert_mentions(report, is_postgresql ? "does not own item" : "lacks INSERT, UPDATE");
    sql(administrator, suggested_commands(report, "DPR1114", ";"));
    assert_mentions(dpr(DONE, "doctor", "--source", server)->out, "as patient");
    dpr(DONE, "replicate", server, "copy.db", "--once");
    dpr(DONE, "doctor", "copy.db");
}

SCENARIO(the_doctor_finds_disabled_triggers_and_revoked_rights, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 1);
    replicate();
    sql(source, "ALTER TABLE item DISABLE TRIGGER USER");
    sql(target, "REVOKE DELETE ON item FROM app; REVOKE INSERT ON asn.ibmsnap_applytrail FROM app");
    const char *server = text("postgresql://guarded:%s@127.0.0.1:%s/%s", GUARDED_PASSWORD, postgresql_port(),
                              target->location);
    const char *report = examine(FOUND, server);
    assert_mentions(report, "DPR1116", "disabled", "lacks DELETE on item", "dpr grant app apply");
    assert_omits(report, GUARDED_PASSWORD);

    Db *blocker = connect_as(source, NULL);
    sql(blocker, "BEGIN; LOCK TABLE asn.ibmsnap_register");
    assert_mentions(dpr(FOUND, "doctor", source->name, "--timeout", "0.2")->out, "DPR1101");
}

SCENARIO(explain_takes_ids_as_they_are_pasted_and_lists_them, SQLITE, NONE)
{
    const char *gap = dpr(DONE, "explain", "ASN1051")->out;
    assert_mentions(gap, "ASN1051 A member", "\nWhat to do: ", "\nManual: docs/guarantees.md\n");
    assert_string_equal(dpr(DONE, "explain", "asn1051e:")->out, gap);
    assert_string_equal(dpr(DONE, "explain", "1051")->out, gap);
    assert_mentions(dpr(DONE, "explain", "asn303a")->out, "row selection");
    assert_mentions(refused("explain", "DPR1051")->err, "Did you mean ASN1051?");
    assert_mentions(refused("explain", "dpr205")->err, "Did you mean DPR0205?");
    assert_mentions(refused("explain", "ASN3286")->err, "Did you mean ASN32");
    const char *some = dpr(DONE, "explain", "PASSWORD")->out;
    assert_mentions(some, "DPR0106\t", "DPR1113\t");
    assert_omits(some, "ASN1051");
    assert_true(strstr(dpr(DONE, "explain")->out, "\nDPR0001\t") != NULL);

    for (const char *row = read_file(project_file("cli/advice.def"));
         (row = strstr(row + 1, "\nADVICE(\""));) {
        const char *page = row + strlen("\nADVICE(\"");
        assert_true(file_exists(project_file(text("docs/%.*s", (int)strcspn(page, "\""), page))));
    }
}

/* Moving an application to another database, and back. */
#include "tests/support/scenario.h"
#include "tests/support/test_set.h"

#define cut_over(status, from, to, ...)                                                                      \
    dpr(status, "cutover", (from)->name, (to)->name, "--rest", "0", __VA_ARGS__)

static const char people[] = "SELECT id, name, role FROM person ORDER BY id";

static void create_application(void)
{
    sql(source,
        "CREATE TABLE person (id {serial key}, name varchar(20) NOT NULL UNIQUE, role varchar(9) DEFAULT "
        "'guest');"
        "CREATE TABLE visit (person integer NOT NULL, page varchar(9), FOREIGN KEY (person) REFERENCES "
        "person (id));"
        "CREATE INDEX by_page ON visit (page);"
        "INSERT INTO person (name) VALUES ('Ada'); INSERT INTO visit VALUES (1, 'home'), (1, 'home')");
}

SCENARIO(the_application_moves_over_and_back, ANY, ANY)
{
    create_application();
    create_items(new_database(source->engine, "neighbour"), 0);
    const char *original = objects(source);
    sql(source, "{readers beside writers}");
    sql(target, "{readers beside writers}");
    Process *forward = follow();
    sql(source, "INSERT INTO person (name) VALUES ('Bob'); INSERT INTO person (name) VALUES ('gone'); DELETE "
                "FROM person WHERE name = 'gone'");
    await_in_step(forward);
    stop_with(forward, SIGTERM, DONE);
    sql(source, "UPDATE person SET role = 'admin' WHERE id = 1");
    const char *said = cut_over(DONE, source, target, "--reverse", "--once")->err;
    assert_mentions(said, "DPR0822");
    assert_omits(said, "neighbour");
    assert_omits(objects(source), "ibmsnap_cd");
    assert_rejects(source, "DELETE FROM visit", "cutover");

    /* Keys, defaults, constraints and counters serve at once, and no number is given out twice. */
    sql(target,
        "INSERT INTO person (name) VALUES ('Cy'); DELETE FROM visit; INSERT INTO visit VALUES (2, 'cart')");
    assert_rows(target, people, "1|Ada|admin;2|Bob|guest;4|Cy|guest");
    assert_non_null(try_sql(target, "INSERT INTO person (name) VALUES ('Cy')"));
    assert_non_null(try_sql(target, "INSERT INTO visit VALUES (99, 'lost')"));
    assert_mentions(query(target, "{index names}"), "by_page");

    Process *back = dpr_in_background("cutover", source->name, target->name, "--reverse");
    await_in_step(back);
    stop_with(back, SIGTERM, DONE);
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'Y'", "0");
    cut_over(DONE, target, source, "--no-fence");
    assert_unchanged(original, objects(source));
    assert_omits(objects(target), "ibmsnap");
    sql(source, "INSERT INTO person (name) VALUES ('Di')");
    assert_true(number(source, "SELECT id FROM person WHERE name = 'Di'") > 4);
}

static void create_rental_store(void)
{
    sql(source,
        "CREATE TABLE language (language_id tinyint unsigned AUTO_INCREMENT PRIMARY KEY, name char(20) NOT "
        "NULL,"
        " last_update timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) CHARSET "
        "utf8mb3;"
        "CREATE TABLE film (film_id smallint unsigned AUTO_INCREMENT PRIMARY KEY, title varchar(128) NOT "
        "NULL, description text,"
        " release_year year, language_id tinyint unsigned NOT NULL, rate decimal(4,2) NOT NULL DEFAULT 4.99,"
        " rating enum('G', 'PG', 'PG-13', 'R') DEFAULT 'G', features set('Trailers', 'Commentaries', "
        "'Deleted Scenes'),"
        " last_update timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, KEY (title),"
        " FOREIGN KEY (language_id) REFERENCES language (language_id) ON DELETE RESTRICT ON UPDATE CASCADE) "
        "CHARSET utf8mb4;"
        "CREATE TABLE film_text (film_id smallint unsigned PRIMARY KEY, title varchar(255) NOT NULL, "
        "description text,"
        " FULLTEXT KEY words (title, description)) CHARSET utf8mb4;"
        "CREATE TABLE rental (rental_id int AUTO_INCREMENT PRIMARY KEY, rental_date datetime NOT NULL,"
        " film_id smallint unsigned NOT NULL, paid boolean NOT NULL DEFAULT false, return_date datetime,"
        " last_update timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,"
        " FOREIGN KEY (film_id) REFERENCES film (film_id) ON DELETE RESTRICT ON UPDATE CASCADE);"
        "CREATE SEQUENCE invoice START WITH 1001 NOCACHE;"
        "CREATE VIEW film_list AS SELECT title, rating FROM film;"
        "CREATE TRIGGER rental_date BEFORE INSERT ON rental FOR EACH ROW SET NEW.rental_date = now();"
        "CREATE TRIGGER film_added AFTER INSERT ON film FOR EACH ROW INSERT INTO film_text VALUES "
        "(NEW.film_id, NEW.title, NEW.description);"
        "CREATE TRIGGER film_changed AFTER UPDATE ON film FOR EACH ROW UPDATE film_text SET title = "
        "NEW.title WHERE film_id = OLD.film_id;"
        "CREATE TRIGGER film_removed AFTER DELETE ON film FOR EACH ROW DELETE FROM film_text WHERE film_id = "
        "OLD.film_id;"
        "INSERT INTO language (name) VALUES ('English'); DO nextval(invoice)");
}

/* One transaction of the store's application. Returns its error, or NULL. */
static const char *rent_a_new_film(int round)
{
    const char *failure = try_sql(
        source, text("BEGIN; INSERT INTO film (title, release_year, language_id, rating, features)"
                     " VALUES ('Film %d', 2006, 1, 'PG-13', 'Trailers,Deleted Scenes');"
                     "INSERT INTO rental (film_id, rental_date) VALUES (last_insert_id(), '2000-01-01');"
                     "UPDATE film SET title = upper(title) WHERE film_id = %d; COMMIT",
                     round, round / 2));
    sql(source, "ROLLBACK");
    return failure;
}

SCENARIO(a_store_with_triggers_moves_under_a_writer_and_comes_back, MARIADB, POSTGRESQL)
{
    create_rental_store();
    const char *triggers = "SELECT trigger_name, action_statement, action_order, definer, sql_mode FROM "
                           "information_schema.triggers"
                           " WHERE trigger_schema = database() ORDER BY 1";
    const char *original = query(source, triggers);
    int round = 1;
    assert_null(rent_a_new_film(round++));
    Process *forward = dpr_in_background("replicate", source->name, target->name, "--name", "Q");
    while_running(forward,
                  !rent_a_new_film(round++) && yields(target, "SELECT count(*) > 5 FROM rental", "1"));

    /* The writer goes on, with ever longer pauses, until the fence stops it. */
    Process *back = dpr_in_background("cutover", source->name, target->name, "--reverse", "--rest", "0.1s",
                                      "--wait", "60s");
    const char *refusal = NULL;
    for (int pauses = 1; !(refusal = rent_a_new_film(round++)); pauses++) {
        const double pause = seconds_now() + 0.02 * pauses;
        while_running(back, seconds_now() > pause);
    }
    assert_mentions(refusal, "cutover");
    finish(forward, DONE);
    while_running(back, yields(source, "SELECT count(holder) FROM ibmsnap_appenq", "1"));
    dpr(DONE, "verify", source->name, target->name);

    assert_rows(target, "SELECT nextval('invoice')", "1002");
    assert_rejects(target, "UPDATE film SET rating = 'XXX'", "film");
    sql(target, "INSERT INTO film (title, language_id, rating) VALUES ('Made in PostgreSQL', 1, 'R');"
                "INSERT INTO film_text SELECT film_id, title, 'its own text' FROM film WHERE rating = 'R';"
                "INSERT INTO rental (film_id, rental_date) SELECT film_id, '2005-05-24 22:53:30' FROM film "
                "WHERE rating = 'R';"
                "UPDATE rental SET return_date = '2005-06-01', last_update = '2006-02-15 21:30:53+00' WHERE "
                "rental_id = 1;"
                "UPDATE film SET rate = 0.99 WHERE film_id = 1");
    const char *rented = "SELECT rental_date, description FROM rental JOIN film_text USING (film_id) WHERE "
                         "description IS NOT NULL";
    while_running(back, yields(source, rented, "2005-05-24 22:53:30|its own text"));
    dpr(DONE, "cutover", target->name, source->name, "--rest", "0");
    finish(back, DONE);
    dpr(DONE, "verify", source->name, target->name);
    assert_rows(source, "SELECT unix_timestamp(last_update) FROM rental WHERE rental_id = 1", "1140039053");

    assert_unchanged(original, query(source, triggers));
    assert_null(rent_a_new_film(round));
    assert_rows(source, "SELECT (SELECT count(*) FROM film) - count(*), nextval(invoice) FROM film_text",
                "0|1003");
    assert_rows(source, "SELECT count(*) FROM rental WHERE rental_date < '2001-01-01'", "0");
    assert_rejects(target, "DELETE FROM rental", "cutover");
}

static void write_until_it_fails(Process *cutover)
{
    for (int id = 2; !has_ended(cutover); id++) {
        const double pause = seconds_now() + 0.02;
        sql(source, text("INSERT INTO item VALUES (%d, 'late')", id));
        eventually(seconds_now() > pause);
    }
    assert_int_equal(cutover->status, FAILED);
    assert_mentions(cutover->err, "DPR0820", "item");
}

SCENARIO(a_view_whose_table_is_still_written_is_not_cut_over, SQLITE | POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    sql(source, "{readers beside writers}");
    sql(source, "CREATE VIEW labels AS SELECT id, label FROM item");
    sql(source, "CREATE TABLE other (id integer)");
    replicate_with("other");
    dpr(DONE, "register", "add", "labels", "--source", source->name);
    dpr(DONE, "member", "add", "labels", "labels", "Q", "MAIN", "--control", target->name, "--key", "id");
    write_until_it_fails(dpr_in_background("cutover", source->name, target->name, "--rest", "0.3s"));
    cut_over(DONE, source, target, NULL);
    assert_same_rows(source, "SELECT * FROM labels", target, "SELECT * FROM labels");
}

SCENARIO(a_source_that_is_still_written_is_not_cut_over, ANY, ANY)
{
    create_items(source, 1);
    sql(source, "{readers beside writers}");
    replicate();
    write_until_it_fails(
        dpr_in_background("cutover", source->name, target->name, "--rest", "0.3s", "--reverse", "--once"));
    assert_string_equal(triggers_on(target, "item"), "");
    cycle();
}

SCENARIO(an_open_transaction_or_a_skipped_change_holds_a_cutover_up, POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY, label text CHECK (label <> 'bad'))");
    replicate();
    Db *slow = connect_as(source, NULL);
    sql(slow, "BEGIN; INSERT INTO item VALUES (2, 'bad')");
    assert_mentions(cut_over(FAILED, source, target, NULL)->err, "DPR0820", "open");
    sql(slow, "COMMIT");
    cut_over(FAILED, source, target, NULL);
    dpr(DONE, "set", "skip", "Q", "MAIN", "--control", target->name);
    assert_mentions(cut_over(FAILED, source, target, NULL)->err, "DPR0821", "id=2");
    sql(source, "UPDATE item SET label = 'good' WHERE id = 2; CREATE TABLE forgotten (a integer)");

    const char *before = everything();
    cut_over(DONE, source, target, "--reverse", "--dry-run");
    assert_unchanged(before, everything());
    assert_mentions(cut_over(DONE, source, target, NULL)->err, "forgotten");
    assert_same_rows(source, "SELECT * FROM item", target, "SELECT * FROM item");
}

SCENARIO(reverse_replication_that_cannot_work_is_refused_first, ANY, ANY)
{
    create_items(source, 1);
    replicate_with("--type", "history");
    assert_mentions(refused("cutover", source->name, target->name, "--reverse")->err, "DPR0821", "item");
}

SCENARIO(a_filtered_table_has_no_reverse_replication, SQLITE, ANY)
{
    create_items(source, 2);
    replicate_with("item", "--where", "id > 1");
    assert_mentions(refused("cutover", source->name, target->name, "--reverse", "--once")->err, "DPR0821",
                    "item", "some rows");
    cut_over(DONE, source, target, NULL);
    assert_rows(target, "SELECT id FROM item", "2");
}

SCENARIO(a_renamed_column_goes_back, SQLITE, ANY)
{
    create_items(source, 1);
    replicate_with("--rename", "item.label=title");
    cut_over(DONE, source, target, "--reverse", "--once");
    sql(target, "UPDATE item SET title = 'new'");
    cut_over(DONE, target, source, NULL);
    assert_rows(source, "SELECT label FROM item", "new");
}

/* As a framework's migrations leave it: with rows of its own, real booleans, more columns, and other letter
 * case. */
SCENARIO(a_schema_that_the_application_made_takes_the_rows, SQLITE, ANY)
{
    sql(source, "CREATE TABLE Role (Id INTEGER PRIMARY KEY, Name TEXT, Admin INTEGER);"
                "CREATE TABLE Person (Id INTEGER PRIMARY KEY, Role INTEGER REFERENCES Role, Active BOOLEAN);"
                "INSERT INTO Role VALUES (1, 'guest', 0), (2, 'root', 1), (7, 'clerk', 0); INSERT INTO "
                "Person VALUES (1, 7, 1), (5, 2, 0)");
    sql(target, "CREATE TABLE migrations (version integer); INSERT INTO migrations VALUES (42);"
                "CREATE TABLE role (id {serial key}, name varchar(9) UNIQUE, admin boolean NOT NULL);"
                "CREATE TABLE person (id {serial key}, role integer NOT NULL, active boolean, theme "
                "varchar(9) NOT NULL DEFAULT 'light', FOREIGN KEY (role) REFERENCES role (id));"
                "INSERT INTO role (name, admin) VALUES ('root', true), ('guest', false), ('unused', false); "
                "INSERT INTO person (role, active) VALUES (1, true)");
    assert_mentions(refused("replicate", source->name, target->name, "--data-only", "--once")->err,
                    "--replace");
    replicate_with("--data-only", "--replace");
    sql(source, "UPDATE Person SET Active = 1 - Active");
    cut_over(DONE, source, target, "--reverse", "--once");
    sql(target, "INSERT INTO person (role, active) VALUES (1, true)");
    assert_rows(target,
                "SELECT p.id, name, theme FROM person p JOIN role r ON r.id = p.role WHERE active ORDER BY 1",
                "5|root|light;6|guest|light");
    assert_rows(target, "SELECT version FROM migrations", "42");
    cut_over(DONE, target, source, NULL);
    assert_rows(source, "SELECT * FROM Person ORDER BY 1", "1|7|0;5|2|1;6|1|1");
}

SCENARIO(unreplicate_stops_a_running_replicate, SQLITE | POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    sql(source, "{readers beside writers}");
    sql(target, "{readers beside writers}");
    for (int cuts_over = 0; cuts_over <= 1; cuts_over++) {
        Process *replicator = follow();
        while_running(replicator, yields(target, "SELECT count(holder) FROM ibmsnap_appenq", "1"));
        if (cuts_over)
            cut_over(DONE, source, target, NULL);
        else
            dpr(DONE, "unreplicate", source->name, target->name);
        assert_omits(finish(replicator, DONE)->err, "ERROR");
        sql(target, "DROP TABLE item");
    }
}

SCENARIO(what_an_unfinished_load_left_is_not_replicated, POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    sql(source, "CREATE SCHEMA ibmsnap_load_0123456789abcde_1");
    sql(source, "CREATE TABLE ibmsnap_load_0123456789abcde_1.half (id integer PRIMARY KEY)");
    dpr(DONE, "replicate", source->name, target->name, "--once");
    assert_rows(target, "SELECT source_table FROM ibmsnap_subs_membr", "item");
}

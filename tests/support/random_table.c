#include "tests/support/random_table.h"

#include "tests/support/journal.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_COLUMNS = 3,
    FEWEST_COLUMNS = 2,
    MOST_COLUMNS = 7,
    FIRST_ROWS = 8,
    MOST_WRITES = 4,
    MOST_ATTEMPTS = 200,
    PRINTED_BYTES = 12000
};

typedef struct Column {
    const char *name;
    const char *default_value; /* or NULL */
    const char *index;         /* or NULL */
    bool is_text;
    bool is_wide;
    bool is_required;
    bool is_dropped;
    bool is_successor; /* it was added under the name of a dropped column */
    bool is_known;     /* it existed when the history caught up */
    bool is_renamed;   /* since then */
    struct Column *next;
} Column;

/* A value that the first event of this version must have. */
typedef struct Cell {
    long long id;
    long long version;
    const Column *column;
    const char *value;
    struct Cell *next;
} Cell;

struct RandomTable {
    const char *name;
    RandomTableKind kind;
    Column *columns; /* beside id and version; also those that were dropped */
    Cell *cells;     /* written since the history caught up */
    int serial;
    bool has_dropped; /* a column, since the history caught up */
    const char *log;  /* a file */
};

/* What one schema change works with. */
typedef struct {
    RandomTable *table;
    Db *db;
    Random *rng;
    Column *column; /* a random one */
} Change;

void random_table_note(RandomTable *table, const char *line)
{
    append_file(table->log, text("%s;\n", line));
}

const char *random_table_log(const RandomTable *table)
{
    return read_file_end(table->log, PRINTED_BYTES);
}

static void run(RandomTable *table, Db *db, const char *statements)
{
    random_table_note(table, statements);
    sql(db, statements);
}

/* ---- Columns ---- */

static int count_columns(const RandomTable *table)
{
    int count = 0;
    for (const Column *column = table->columns; column; column = column->next)
        count += !column->is_dropped;
    return count;
}

static Column *pick_column(const RandomTable *table, Random *rng)
{
    Column *column = table->columns;
    for (int left = random_below(rng, count_columns(table)); column->is_dropped || left-- > 0;)
        column = column->next;
    return column;
}

static bool is_in_use(const RandomTable *table, const char *name)
{
    for (const Column *column = table->columns; column; column = column->next)
        if (!column->is_dropped && strcmp(column->name, name) == 0)
            return true;
    return false;
}

static const char *new_name(RandomTable *table)
{
    return text("c%d", ++table->serial);
}

static Column *new_column(RandomTable *table, Random *rng)
{
    Column **end = &table->columns;
    while (*end)
        end = &(*end)->next;
    *end = allocate(sizeof **end);
    **end = (Column){.name = new_name(table), .is_text = random_below(rng, 2)};
    return *end;
}

static const char *type_of(const Column *column)
{
    if (column->is_text)
        return column->is_wide ? "varchar(200)" : "varchar(20)";
    return column->is_wide ? "bigint" : "integer";
}

static const char *definition_of(const Column *column)
{
    return text("%s %s%s%s", column->name, type_of(column), column->is_required ? " NOT NULL" : "",
                column->default_value ? text(" DEFAULT %s", column->default_value) : "");
}

/* A widened column gets values that its first type could not hold. */
static const char *value_for(const Column *column, Random *rng)
{
    const int number = random_below(rng, 100000);
    if (column->is_text)
        return text("'%s\"%d, \xc3\xa9)'", column->is_wide ? "more than twenty characters: " : "", number);
    return text("%s%d", column->is_wide ? "5000000000" : "", number);
}

static const char *creation_of(const RandomTable *table, const char *name)
{
    const char *list = "";
    for (const Column *column = table->columns; column; column = column->next)
        if (!column->is_dropped)
            list = text("%s, %s", list, definition_of(column));
    return text("CREATE TABLE %s (id integer%s, version integer NOT NULL%s)", name,
                table->kind == TABLE_WITHOUT_KEY ? "" : " PRIMARY KEY", list);
}

/* ---- Writes ---- */

/* A trigger need not see a column that is newer than itself. MariaDB's do not follow a rename either. */
static void expect_row(RandomTable *table, Db *db, long long id, long long version)
{
    for (const Column *column = table->columns; column; column = column->next) {
        if (column->is_dropped || !column->is_known || (column->is_renamed && db->engine->id == MARIADB))
            continue;
        Cell *cell = allocate(sizeof *cell);
        *cell = (Cell){id, version, column,
                       query(db, text("SELECT %s FROM %s WHERE id = %lld", column->name, table->name, id)),
                       table->cells};
        table->cells = cell;
    }
}

static void commit_write(RandomTable *table, Db *db, const char *statement, const char *entry)
{
    random_table_note(table, statement);
    sql(db, text("{begin}; %s; %s; COMMIT", statement, entry));
}

static void write_row(RandomTable *table, Db *db, Random *rng, long long id, bool is_new)
{
    const int version = ++table->serial;
    const char *names = "";
    const char *values = "";
    const char *assignments = "";
    for (const Column *column = table->columns; column; column = column->next) {
        const bool is_needed = is_new && column->is_required && !column->default_value;
        if (column->is_dropped || (!is_needed && random_below(rng, 3) == 0))
            continue;
        const char *value = column->is_required || random_below(rng, 8) ? value_for(column, rng) : "NULL";
        names = text("%s, %s", names, column->name);
        values = text("%s, %s", values, value);
        assignments = text("%s, %s = %s", assignments, column->name, value);
    }
    commit_write(
        table, db,
        is_new ? text("INSERT INTO %s (id, version%s) VALUES (%lld, %d%s)", table->name, names, id, version,
                      values)
               : text("UPDATE %s SET version = %d%s WHERE id = %lld", table->name, version, assignments, id),
        journal_entry(table->name, is_new ? 'I' : 'U', id, version));
    if (table->kind == TABLE_WITH_HISTORY)
        expect_row(table, db, id, version);
}

static void write_once(RandomTable *table, Db *db, Random *rng)
{
    const int rows = (int)number(db, text("SELECT count(*) FROM %s", table->name));
    const int choice = random_below(rng, 4);
    if (rows < FIRST_ROWS || choice == 0) {
        write_row(table, db, rng, table->serial, true);
        return;
    }
    const long long id = number(
        db, text("SELECT id FROM %s ORDER BY id LIMIT 1 OFFSET %d", table->name, random_below(rng, rows)));
    if (choice > 1) {
        write_row(table, db, rng, id, false);
        return;
    }
    const long long version = number(db, text("SELECT version FROM %s WHERE id = %lld", table->name, id));
    commit_write(table, db, text("DELETE FROM %s WHERE id = %lld", table->name, id),
                 journal_entry(table->name, 'D', id, version));
}

void random_table_write(RandomTable *table, Db *db, Random *rng)
{
    for (int count = 1 + random_below(rng, MOST_WRITES); count > 0; count--)
        write_once(table, db, rng);
}

RandomTable *random_table_create(Db *db, Random *rng, const char *name, RandomTableKind kind)
{
    RandomTable *table = allocate(sizeof *table);
    *table = (RandomTable){.name = name, .kind = kind, .log = scratch("../output/statements")};
    for (int i = 0; i < FIRST_COLUMNS; i++)
        new_column(table, rng);
    run(table, db, creation_of(table, name));
    for (int i = 0; i < FIRST_ROWS; i++)
        write_once(table, db, rng);
    random_table_caught_up(table);
    return table;
}

/* ---- Schema changes. Each returns false if it does not fit the table as it is. ---- */

static bool is_on(const Change *change, unsigned engines)
{
    return (change->db->engine->id & engines) != 0;
}

static bool alter(const Change *change, const char *action)
{
    run(change->table, change->db, text("ALTER TABLE %s %s", change->table->name, action));
    return true;
}

/* MariaDB states the whole column again where PostgreSQL names what changes. */
static bool redefine(const Change *change, const char *action)
{
    return alter(change, is_on(change, MARIADB) ? text("MODIFY %s", definition_of(change->column))
                                                : text("ALTER %s %s", change->column->name, action));
}

static Column *column_to_add(const Change *change, bool with_default)
{
    if (count_columns(change->table) == MOST_COLUMNS)
        return NULL;
    Column *column = new_column(change->table, change->rng);
    column->default_value = with_default ? value_for(column, change->rng) : NULL;
    column->is_required = with_default && random_below(change->rng, 2);
    return column;
}

static bool add(const Change *change, const Column *column)
{
    const bool in_the_middle = is_on(change, MARIADB) && random_below(change->rng, 3) == 0;
    return column && alter(change, text("ADD %s%s", definition_of(column), in_the_middle ? " AFTER id" : ""));
}

static bool add_nullable(const Change *change)
{
    return add(change, column_to_add(change, false));
}

static bool add_with_default(const Change *change)
{
    return add(change, column_to_add(change, true));
}

static bool add_and_drop_default(const Change *change)
{
    Column *column = column_to_add(change, true);
    if (!add(change, column))
        return false;
    random_table_write(change->table, change->db, change->rng);
    /* After DROP DEFAULT, MariaDB wants a value even for a nullable column. */
    column->default_value = NULL;
    return alter(
        change, text("ALTER %s %s", column->name, column->is_required ? "DROP DEFAULT" : "SET DEFAULT NULL"));
}

/* On SQLite, a history stops at a column that is dropped and added again before dpr has noticed. */
static bool add_under_an_old_name(const Change *change)
{
    if (is_on(change, SQLITE) && change->table->kind == TABLE_WITH_HISTORY && change->table->has_dropped)
        return false;
    const Column *old = change->table->columns;
    while (old && is_in_use(change->table, old->name))
        old = old->next;
    Column *column = old ? column_to_add(change, random_below(change->rng, 2)) : NULL;
    if (!column)
        return false;
    column->name = old->name;
    column->is_successor = true;
    /* A history would hold both types as text, which does not compare equal to a number. */
    if (change->table->kind == TABLE_WITH_HISTORY && column->is_text != old->is_text) {
        column->is_text = old->is_text;
        column->default_value = column->default_value ? value_for(column, change->rng) : NULL;
    }
    return add(change, column);
}

static bool set_default(const Change *change)
{
    change->column->default_value = value_for(change->column, change->rng);
    return alter(change,
                 text("ALTER %s SET DEFAULT %s", change->column->name, change->column->default_value));
}

static bool toggle_required(const Change *change)
{
    Column *column = change->column;
    const char *nulls = text("SELECT min(id) FROM %s WHERE %s IS NULL", change->table->name, column->name);
    const char *value = value_for(column, change->rng);
    while (!yields(change->db, nulls, "<null>")) {
        const long long id = number(change->db, nulls);
        const int version = ++change->table->serial;
        commit_write(change->table, change->db,
                     text("UPDATE %s SET version = %d, %s = %s WHERE id = %lld", change->table->name, version,
                          column->name, value, id),
                     journal_entry(change->table->name, 'U', id, version));
    }
    column->is_required = !column->is_required;
    return redefine(change, column->is_required ? "SET NOT NULL" : "DROP NOT NULL");
}

static bool toggle_index(const Change *change)
{
    Column *column = change->column;
    const char *table = change->table->name;
    const char *old = column->index;
    column->index = old ? NULL : text("%s_%d", table, ++change->table->serial);
    run(change->table, change->db,
        old ? text("DROP INDEX %s%s", old, is_on(change, MARIADB) ? text(" ON %s", table) : "")
            : text("CREATE INDEX %s ON %s (%s)", column->index, table, column->name));
    return true;
}

/* Where a history needs a column's values, SQLite drops it after a rename only once dpr has noticed that. */
static bool drop(const Change *change)
{
    Column *column = change->column;
    if (count_columns(change->table) == FEWEST_COLUMNS ||
        (is_on(change, SQLITE) && change->table->kind == TABLE_WITH_HISTORY && column->is_renamed))
        return false;
    if (column->index)
        toggle_index(change);
    column->is_dropped = change->table->has_dropped = true;
    return alter(change, text("DROP COLUMN %s", column->name));
}

static bool rename_to(const Change *change, Column *column, const char *name)
{
    const char *action = text("RENAME COLUMN %s TO %s", column->name, name);
    column->name = name;
    column->is_renamed = true;
    return alter(change, action);
}

static bool rename_column(const Change *change)
{
    return rename_to(change, change->column, new_name(change->table));
}

static bool swap_names(const Change *change)
{
    Column *other = pick_column(change->table, change->rng);
    const char *names[] = {change->column->name, other->name};
    if (change->table->kind == TABLE_WITH_HISTORY && (other->is_successor || change->column->is_successor))
        return false;
    return other != change->column && rename_column(change) && rename_to(change, other, names[0]) &&
           rename_to(change, change->column, names[1]);
}

static bool widen(const Change *change)
{
    if (change->column->is_wide)
        return false;
    change->column->is_wide = true;
    return redefine(change, text("TYPE %s", type_of(change->column)));
}

static bool widen_text(const Change *change)
{
    return change->column->is_text && widen(change);
}

static bool widen_integer(const Change *change)
{
    return !change->column->is_text && widen(change);
}

static bool comment(const Change *change)
{
    const int number = ++change->table->serial;
    if (is_on(change, MARIADB))
        return alter(change, text("COMMENT '%d'", number));
    run(change->table, change->db, text("COMMENT ON TABLE %s IS '%d'", change->table->name, number));
    return true;
}

static bool set_storage_option(const Change *change)
{
    const int number = 50 + random_below(change->rng, 50);
    return alter(change, is_on(change, MARIADB) ? text("STATS_SAMPLE_PAGES = %d", number)
                                                : text("SET (fillfactor = %d)", number));
}

static bool compact(const Change *change)
{
    run(change->table, change->db,
        is_on(change, SQLITE)
            ? "VACUUM"
            : text("%s %s", is_on(change, MARIADB) ? "OPTIMIZE TABLE" : "VACUUM FULL", change->table->name));
    return true;
}

static bool add_with_volatile_default(const Change *change)
{
    Column *column = column_to_add(change, false);
    if (!column)
        return false;
    column->is_text = false;
    column->default_value = is_on(change, MARIADB) ? "(floor(rand() * 1000))" : "(floor(random() * 1000))";
    return add(change, column);
}

/* The type stays, so that only the values tell of it. */
static bool compute_values(const Change *change)
{
    const Column *column = change->column;
    return alter(
        change, text(column->is_text ? "ALTER %s TYPE %s USING reverse(%s)" : "ALTER %s TYPE %s USING %s + 1",
                     column->name, type_of(column), column->name));
}

static bool turn_into_text(const Change *change)
{
    Column *column = change->column;
    if (column->is_text || column->default_value)
        return false;
    column->is_text = true;
    return redefine(change, text("TYPE %s", type_of(column)));
}

static bool rebuild(const Change *change)
{
    RandomTable *table = change->table;
    const char *values = "id, version + 1";
    for (Column *column = table->columns; column; column = column->next) {
        column->index = NULL;
        if (!column->is_dropped)
            values = text("%s, %s", values, column->name);
    }
    if (random_below(change->rng, 2))
        change->column->name = new_name(table);
    run(table, change->db,
        text("{begin}; %s; INSERT INTO rebuilt SELECT %s FROM %s; DROP TABLE %s;"
             " ALTER TABLE rebuilt RENAME TO %s; COMMIT",
             creation_of(table, "rebuilt"), values, table->name, table->name, table->name));
    return true;
}

static bool truncate_table(const Change *change)
{
    run(change->table, change->db, text("TRUNCATE %s", change->table->name));
    return true;
}

typedef struct {
    const char *name;
    bool (*make)(const Change *change);
    unsigned engines;
    unsigned reads_on; /* the engines on which dpr may have to read the table */
    unsigned gap_on;   /* those on which a history may stop */
} Kind;

/* MariaDB's catalog gives a column no identity. It cannot always prove that values are unchanged, and no
 * catalog can once the table's storage has been rewritten. */
static const Kind kinds[] = {
    {"add a nullable column", add_nullable, ANY, MARIADB, NONE},
    {"add a column with a default", add_with_default, ANY, MARIADB, NONE},
    {"add a column and drop its default", add_and_drop_default, SERVERS, MARIADB, NONE},
    {"add a column under an old name", add_under_an_old_name, ANY, ANY, MARIADB},
    {"drop a column", drop, ANY, MARIADB, NONE},
    {"rename a column", rename_column, ANY, MARIADB, NONE},
    {"swap two names", swap_names, ANY, ANY, MARIADB},
    {"widen text", widen_text, SERVERS, MARIADB, NONE},
    {"widen an integer", widen_integer, SERVERS, SERVERS, NONE},
    {"set a default", set_default, SERVERS, MARIADB, NONE},
    {"set or drop NOT NULL", toggle_required, SERVERS, MARIADB, NONE},
    {"create or drop an index", toggle_index, ANY, MARIADB, NONE},
    {"comment", comment, SERVERS, MARIADB, NONE},
    {"set a storage option", set_storage_option, SERVERS, MARIADB, NONE},
    {"compact", compact, ANY, ANY, NONE},
    {"add a column with a volatile default", add_with_volatile_default, SERVERS, ANY, ANY},
    {"compute new values", compute_values, POSTGRESQL, ANY, ANY},
    {"turn an integer into text", turn_into_text, SERVERS, ANY, ANY},
    {"rebuild", rebuild, ANY, ANY, ANY},
    {"truncate", truncate_table, SERVERS, ANY, ANY},
};

SchemaChange random_table_alter(RandomTable *table, Db *db, Random *rng)
{
    const char *only = getenv("DPR_TEST_ONLY");
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const Kind *kind = &kinds[random_below(rng, LENGTH(kinds))];
        const Change change = {table, db, rng, pick_column(table, rng)};
        const bool had_index = change.column->index != NULL;
        if (is_on(&change, kind->engines) &&
            (!is_on(&change, kind->gap_on) || table->kind != TABLE_WITH_HISTORY) &&
            (!only || strstr(kind->name, only)) && kind->make(&change)) {
            /* On SQLite, a dropped index may have hidden a REPLACE, and a checksum cannot always rule that
             * out. */
            const bool is_suspect = is_on(&change, SQLITE) && had_index && !change.column->index;
            return (SchemaChange){kind->name, is_on(&change, kind->reads_on) ||
                                                  table->kind == TABLE_WITHOUT_KEY || is_suspect};
        }
    }
    return (SchemaChange){"nothing", false};
}

/* ---- The history ---- */

/* NULL for a dropped column whose name in the history is not certain. */
static const char *name_in_history(const RandomTable *table, const Column *column)
{
    if (!column->is_dropped)
        return column->name;
    for (const Column *other = table->columns; other; other = other->next)
        if (other != column && strcmp(other->name, column->name) == 0)
            return NULL;
    return column->is_renamed ? NULL : column->name;
}

const char *random_table_history_difference(const RandomTable *table, Db *from, Db *to, const char *history)
{
    const char *found = history_difference(from, table->name, to, history);
    for (const Cell *cell = table->cells; cell && !found; cell = cell->next) {
        const char *name = name_in_history(table, cell->column);
        const char *value = cell->value;
        if (name)
            found = try_query(to,
                              text("SELECT %s FROM %s WHERE id = %lld AND version = %lld"
                                   " ORDER BY ibmsnap_commitseq, ibmsnap_intentseq LIMIT 1",
                                   name, history, cell->id, cell->version),
                              &value);
        if (!found && strcmp(value, cell->value) != 0)
            found = text("the event of id %lld and version %lld has %s = %s, and not %s", cell->id,
                         cell->version, name, value, cell->value);
    }
    return found;
}

bool random_table_is_successor(const RandomTable *table, const char *name)
{
    for (const Column *column = table->columns; column; column = column->next)
        if (!column->is_dropped && strcmp(column->name, name) == 0)
            return column->is_successor;
    return false;
}

void random_table_caught_up(RandomTable *table)
{
    table->cells = NULL;
    table->has_dropped = false;
    for (Column *column = table->columns; column; column = column->next) {
        column->is_known = true;
        column->is_renamed = false;
    }
}

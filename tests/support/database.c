#include "tests/support/database.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    char **row;
    size_t count;
} Rows;

typedef struct Known {
    Db *db;
    struct Known *next;
} Known;

static Known *databases;

static void disconnect(void *argument)
{
    Db *db = argument;
    db->engine->disconnect(db);
}

Db *connect_as(const Db *db, const char *role)
{
    Db *connection = allocate(sizeof *connection);
    *connection = *db;
    connection->handle = NULL;
    at_end(disconnect, connection);
    const char *error = db->engine->connect(connection, role);
    if (error)
        give_up("%s: %s", db->name, error);
    return connection;
}

static void forget(void *known)
{
    databases = ((Known *)known)->next;
}

Db *new_database(const Engine *engine, const char *label)
{
    Db db = {.engine = engine};
    engine->create(&db, label);
    Known *known = allocate(sizeof *known);
    *known = (Known){connect_as(&db, NULL), databases};
    databases = known;
    at_end(forget, known);
    return known->db;
}

const char *add_dsn(const Db *db, const char *dsn, const char *more_attributes)
{
    char *entry = text("[%s]\n%s;%s\n", dsn, db->attributes, more_attributes);
    for (char *c = entry; (c = strchr(c, ';'));)
        *c = '\n';
    append_file(scratch("../home/odbc.ini"), entry);
    return dsn;
}

Db *back_up(Db *db)
{
    Db *backup = new_database(db->engine, "backup");
    db->engine->overwrite(backup, db);
    return backup;
}

void restore(Db *db, Db *backup)
{
    db->engine->overwrite(db, backup);
}

static const char *spell(const Engine *engine, const char *statements)
{
    Builder *spelled = builder_open();
    while (*statements) {
        const Spelling *spelling = engine->spellings;
        while (spelling->token && strncmp(statements, spelling->token, strlen(spelling->token)) != 0)
            spelling++;
        if (spelling->token) {
            fputs(spelling->sql, spelled->out);
            statements += strlen(spelling->token);
        } else {
            putc(*statements++, spelled->out);
        }
    }
    return builder_close(spelled);
}

/* Every row of the result ends in a semicolon. */
static const char *execute(Db *db, const char *statements, bool exact, char **result)
{
    Builder *rows = builder_open();
    const char *error = db->engine->execute(db, spell(db->engine, statements), exact, rows->out);
    *result = builder_close(rows);
    return error;
}

static char *result_of(Db *db, const char *statements, bool exact)
{
    char *result = NULL;
    const char *error = execute(db, statements, exact, &result);
    if (error)
        give_up("%s on %s: %s", statements, db->name, error);
    return result;
}

const char *try_sql(Db *db, const char *statements)
{
    char *result = NULL;
    return execute(db, statements, false, &result);
}

void sql(Db *db, const char *statements)
{
    result_of(db, statements, false);
}

void fill(Db *db, const char *table, int count, const char *select_list)
{
    sql(db, text("INSERT INTO %s WITH RECURSIVE series (n) AS"
                 " (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < %d) SELECT %s FROM series",
                 table, count, select_list));
}

static const char *without_last_semicolon(char *result)
{
    if (*result)
        result[strlen(result) - 1] = '\0';
    return result;
}

const char *query(Db *db, const char *select)
{
    return without_last_semicolon(result_of(db, select, false));
}

const char *try_query(Db *db, const char *select, const char **rows)
{
    char *result = NULL;
    const char *error = execute(db, select, false, &result);
    *rows = without_last_semicolon(result);
    return error;
}

long long number(Db *db, const char *select)
{
    const char *result = query(db, select);
    char *end = NULL;
    long long value = strtoll(result, &end, 10);
    if (end == result || *end)
        give_up("%s on %s gave '%s', not a number", select, db->name, result);
    return value;
}

bool yields(Db *db, const char *select, const char *expected)
{
    char *result = NULL;
    return !execute(db, select, false, &result) && strcmp(without_last_semicolon(result), expected) == 0;
}

void assert_rows(Db *db, const char *select, const char *expected)
{
    const char *found = query(db, select);
    if (strcmp(found, expected) != 0)
        give_up("%s on %s\n  expected: %s\n     found: %.2000s", select, db->name, expected, found);
}

bool mentions(const char *content, const char *word)
{
    for (; *content; content++) {
        if (strncasecmp(content, word, strlen(word)) == 0)
            return true;
    }
    return false;
}

void assert_rejects(Db *db, const char *statement, const char *cause)
{
    const char *error = try_sql(db, statement);
    if (!error || !mentions(error, cause))
        give_up("%s on %s should fail for '%s': %s", statement, db->name, cause, error ? error : "it worked");
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static Rows sorted(char *result)
{
    Rows rows = {0};
    for (const char *c = result; *c; c++)
        rows.count += *c == ';';
    rows.row = allocate(rows.count * sizeof(char *));
    for (size_t i = 0; i < rows.count; i++)
        rows.row[i] = strsep(&result, ";");
    qsort(rows.row, rows.count, sizeof(char *), compare_rows);
    return rows;
}

const char *rows_difference(Db *a, const char *select_a, Db *b, const char *select_b)
{
    bool exact = a->engine == b->engine;
    char *result = NULL;
    const char *error = execute(b, select_b, exact, &result);
    if (error)
        return text("%s on %s: %s", select_b, b->name, error);

    Rows left = sorted(result_of(a, select_a, exact));
    Rows right = sorted(result);
    for (size_t i = 0; i < left.count || i < right.count; i++) {
        const char *row_a = i < left.count ? left.row[i] : "<no more rows>";
        const char *row_b = i < right.count ? right.row[i] : "<no more rows>";
        if (strcmp(row_a, row_b) != 0)
            return text("%s differs\n  %s (%zu rows): %.500s\n  %s (%zu rows): %.500s", select_a, a->name,
                        left.count, row_a, b->name, right.count, row_b);
    }
    return NULL;
}

void assert_same_rows(Db *a, const char *select_a, Db *b, const char *select_b)
{
    const char *found = rows_difference(a, select_a, b, select_b);
    if (found)
        give_up("%s", found);
}

static Rows tables(Db *db, bool with_control_tables)
{
    Rows all = sorted(result_of(db, db->engine->tables_query, false));
    Rows chosen = {all.row, 0};
    for (size_t i = 0; i < all.count; i++) {
        char *flag = all.row[i] + strlen(all.row[i]) - 2;
        *flag = '\0';
        if (with_control_tables || flag[1] == '0')
            chosen.row[chosen.count++] = all.row[i];
    }
    return chosen;
}

const char *difference(Db *a, Db *b)
{
    Rows names = tables(a, false);
    const char *found = names.count ? NULL : text("%s has no table to compare", a->name);
    for (size_t i = 0; i < names.count && !found; i++) {
        const char *select = text("SELECT * FROM %s", names.row[i]);
        found = rows_difference(a, select, b, select);
    }
    return found;
}

void assert_same_tables(Db *a, Db *b)
{
    const char *found = difference(a, b);
    if (found)
        give_up("%s", found);
}

const char *user_tables(Db *db)
{
    Rows names = tables(db, false);
    for (size_t i = 0; i < names.count; i++) {
        char *kept = names.row[i];
        for (const char *c = names.row[i]; *c; c++) {
            if (*c != '"')
                *kept++ = *c;
        }
        *kept = '\0';
    }
    qsort(names.row, names.count, sizeof(char *), compare_rows);
    Builder *list = builder_open();
    for (size_t i = 0; i < names.count; i++)
        fprintf(list->out, "%s%s", i ? ";" : "", names.row[i]);
    return builder_close(list);
}

static const char *contents(Db *db, bool with_control_tables, const char *select_list)
{
    const char *all = "";
    Rows names = tables(db, with_control_tables);
    for (size_t i = 0; i < names.count; i++) {
        Rows rows = sorted(result_of(db, text("SELECT %s FROM %s", select_list, names.row[i]), true));
        Builder *table = builder_open();
        for (size_t j = 0; j < rows.count; j++)
            fprintf(table->out, "%s: %s;", names.row[i], rows.row[j]);
        all = text("%s%s", all, builder_close(table));
    }
    return all;
}

const char *user_rows(Db *db)
{
    return contents(db, false, "*");
}

const char *objects(Db *db)
{
    return result_of(db, db->engine->objects_query, false);
}

const char *fingerprint(Db *db)
{
    return text("%s%s", objects(db), contents(db, true, "*, {row version}"));
}

const char *everything(void)
{
    const char *all = list_files();
    for (const Known *known = databases; known; known = known->next)
        all = text("%s%s%s", all, objects(known->db), contents(known->db, true, "*"));
    return all;
}

void assert_unchanged(const char *before, const char *after)
{
    size_t row = 0;
    for (size_t i = 0; before[i] == after[i]; i++) {
        if (!before[i])
            return;
        if (before[i] == ';')
            row = i + 1;
    }
    give_up("something changed\n  before: %.400s\n   after: %.400s", before + row, after + row);
}

/*
 * The peer of a drain: applies the changes to `orders` through prepared statements, in one transaction, and
 * prints the seconds that this took. It reads the changes beforehand, one on a line: the operation and then
 * the columns, with | between them.
 *
 *   prepared sqlite FILE
 *   prepared mariadb PORT
 */
#include <mysql.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    COLUMNS = 7,
    RATIO = 3, /* among the parameters, which end with the key */
    KINDS = 3,
    ARRAY_ROWS = 1000
};

static const char OPERATIONS[] = "IUD";
static const char *const statements[KINDS] = {
    "INSERT INTO orders (customer, status, amount, ratio, created, note, id) VALUES (?, ?, ?, ?, ?, ?, ?)",
    "UPDATE orders SET customer = ?, status = ?, amount = ?, ratio = ?, created = ?, note = ? WHERE id = ?",
    "DELETE FROM orders WHERE id = ?"};

typedef struct {
    size_t kind;
    size_t first; /* of the parameters that its statement takes */
    char *parameters[COLUMNS];
    double ratio;
    long long id;
} Change;

static Change *changes;
static size_t count;

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "prepared: %s\n", why);
    exit(EXIT_FAILURE);
}

static void read_changes(void)
{
    size_t room = 0;
    size_t size = 0;
    for (char *line = NULL; getline(&line, &size, stdin) > 0; line = NULL) {
        if (count == room && !(changes = realloc(changes, (room = 2 * room + 1024) * sizeof *changes)))
            die("out of memory");
        Change *change = &changes[count++];
        change->kind = strcspn(OPERATIONS, (char[]){*strsep(&line, "|"), '\0'});
        change->first = change->kind == KINDS - 1 ? COLUMNS - 1 : 0;
        for (size_t i = 0; i < COLUMNS; i++)
            if (change->kind == KINDS ||
                !(change->parameters[(i + COLUMNS - 1) % COLUMNS] = strsep(&line, "|\n")))
                die("a line is no change");
        change->ratio = strtod(change->parameters[RATIO], NULL);
        change->id = strtoll(change->parameters[COLUMNS - 1], NULL, 10);
    }
}

static void write_sqlite(const char *file)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *prepared[KINDS];
    if (sqlite3_open(file, &db) != SQLITE_OK || sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
        die(sqlite3_errmsg(db));
    for (size_t kind = 0; kind < KINDS; kind++)
        if (sqlite3_prepare_v2(db, statements[kind], -1, &prepared[kind], NULL) != SQLITE_OK)
            die(sqlite3_errmsg(db));
    for (const Change *change = changes; change < changes + count; change++) {
        sqlite3_stmt *statement = prepared[change->kind];
        for (size_t i = change->first; i < COLUMNS - 1; i++)
            if (i == RATIO)
                sqlite3_bind_double(statement, (int)i + 1, change->ratio);
            else
                sqlite3_bind_text(statement, (int)i + 1, change->parameters[i], -1, SQLITE_STATIC);
        sqlite3_bind_int64(statement, (int)(COLUMNS - change->first), change->id);
        if (sqlite3_step(statement) != SQLITE_DONE || sqlite3_reset(statement) != SQLITE_OK)
            die(sqlite3_errmsg(db));
    }
    for (size_t kind = 0; kind < KINDS; kind++)
        sqlite3_finalize(prepared[kind]);
    if (sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK || sqlite3_close(db) != SQLITE_OK)
        die(sqlite3_errmsg(db));
}

/* Sends the changes of one kind that follow each other as one array, and returns how many those were. */
static size_t run_mariadb(MYSQL_STMT *statement, const Change *first)
{
    static char *texts[COLUMNS][ARRAY_ROWS];
    static unsigned long lengths[COLUMNS][ARRAY_ROWS];
    static double ratios[ARRAY_ROWS];
    static long long ids[ARRAY_ROWS];
    MYSQL_BIND binds[COLUMNS];
    unsigned rows = 0;
    for (; rows < ARRAY_ROWS && first + rows < changes + count && first[rows].kind == first->kind; rows++) {
        for (size_t i = 0; i < COLUMNS; i++) {
            texts[i][rows] = first[rows].parameters[i];
            lengths[i][rows] = strlen(texts[i][rows]);
        }
        ratios[rows] = first[rows].ratio;
        ids[rows] = first[rows].id;
    }
    for (size_t i = 0; i < COLUMNS; i++)
        binds[i] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_STRING, .buffer = texts[i], .length = lengths[i]};
    binds[RATIO] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = ratios};
    binds[COLUMNS - 1] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = ids};
    if (mysql_stmt_attr_set(statement, STMT_ATTR_ARRAY_SIZE, &rows) ||
        mysql_stmt_bind_param(statement, binds + first->first) || mysql_stmt_execute(statement))
        die(mysql_stmt_error(statement));
    return rows;
}

static void write_mariadb(const char *port)
{
    MYSQL *db = mysql_init(NULL);
    MYSQL_STMT *prepared[KINDS];
    if (!mysql_real_connect(db, "127.0.0.1", "root", NULL, "bench", (unsigned)strtoul(port, NULL, 10), NULL,
                            0) ||
        mysql_query(db, "BEGIN"))
        die(mysql_error(db));
    for (size_t kind = 0; kind < KINDS; kind++) {
        prepared[kind] = mysql_stmt_init(db);
        if (mysql_stmt_prepare(prepared[kind], statements[kind], strlen(statements[kind])))
            die(mysql_stmt_error(prepared[kind]));
    }
    for (size_t i = 0; i < count;)
        i += run_mariadb(prepared[changes[i].kind], &changes[i]);
    if (mysql_commit(db))
        die(mysql_error(db));
    mysql_close(db);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        die("usage: prepared sqlite FILE | prepared mariadb PORT");
    read_changes();
    const double start = now();
    (strcmp(argv[1], "sqlite") == 0 ? write_sqlite : write_mariadb)(argv[2]);
    printf("%.2f\n", now() - start);
    return EXIT_SUCCESS;
}

/* What the harness needs from a database engine. A new engine is one of these and its line in scenario.c. */
#ifndef TESTS_SUPPORT_ENGINE_H
#define TESTS_SUPPORT_ENGINE_H

#include "tests/support/fixture.h"

enum {
    NONE = 0,
    SQLITE = 1,
    POSTGRESQL = 2,
    MARIADB = 4,
    SERVERS = POSTGRESQL | MARIADB,
    NOT_MARIADB = SQLITE | POSTGRESQL,
    ANY = SQLITE | POSTGRESQL | MARIADB
};

typedef struct Engine Engine;

/* One connection to a database. */
typedef struct {
    const Engine *engine;
    const char *location;   /* the file or the database, as the engine calls it */
    const char *name;       /* what to type on dpr's command line */
    const char *attributes; /* the same as an ODBC connection string */
    const char *port;       /* of its server; NULL for a file */
    void *handle;
} Db;

/* Stands for SQL that the engines spell differently. */
typedef struct {
    const char *token;
    const char *sql;
} Spelling;

struct Engine {
    unsigned id;
    const char *name;
    const char *odbcinst_entry;
    const Spelling *spellings;
    const char *tables_query;  /* every table: its name as SQL, and 1 if it is dpr's own, else 0 */
    const char *objects_query; /* every object, with its definition */
    const char *columns_query; /* every column, in order: its table's name, its name and its type */

    /* After the last scenario; may be NULL. A server starts when its first database is created. */
    void (*stop)(void);

    void (*create)(Db *db, const char *label);
    /* Returns NULL, or the error. Either way `disconnect` follows. */
    const char *(*connect)(Db *db, const char *role);
    void (*disconnect)(Db *db);
    /* Replaces all that `to` holds, as restoring a physical backup does. */
    void (*overwrite)(Db *to, Db *from);
    /* Writes each row as cell|cell; and returns NULL, or the error. With `exact`, cells keep what only this
     * engine can tell apart; without, equal values are written alike by all engines. */
    const char *(*execute)(Db *db, const char *sql, bool exact, FILE *rows);
    /* Runs one statement exactly as it is written, and writes all that an application can learn from the
     * answer: rows, counts, generated keys, warnings and error codes. Returns NULL, or the error. */
    const char *(*observe)(Db *db, const char *sql, FILE *outcome);
};

extern const Engine sqlite_engine;
extern const Engine postgresql_engine;
extern const Engine mariadb_engine;

/* The PostgreSQL server's roles: app owns the databases; guarded has app's rights and this password; visitor
 * has no rights; postgres is the superuser. */
#define GUARDED_PASSWORD "Xyzzy-plugh-42"
const char *postgresql_port(void);
/* The major version, as in 15. It starts no server. */
int postgresql_version(void);
const char *postgresql_program(const char *name);
/* Starts a PgBouncer that never resets a connection, and changes the database's name to lead through it. The
 * result is not connected, and is for connect_as(). */
Db *postgresql_add_pooler(Db *db, const char *mode, int size);

/* The MariaDB server has the users app, guarded and visitor too, and root. Its binary log is on. */
const char *mariadb_port(void);
const char *mariadb_translate(const char *sql);

/* NULL is <null>, bytes are <x00ff>, and a character that would confuse these forms is <3b>. */
void write_null(FILE *rows);
void write_text(FILE *rows, const char *value, size_t size);
void write_bytes(FILE *rows, const unsigned char *value, size_t size);
void write_double(FILE *rows, double value);

#endif

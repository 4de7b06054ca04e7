/*
 * The two ends of the latency benchmark. Each prints a line for each row of `ticks`, in order of id: the
 * milliseconds on this machine's monotonic clock at which the row had committed, or was first seen.
 *
 *   probe write DATABASE COUNT RATE   inserts ids 1 to COUNT, each in a transaction of its own
 *   probe watch DATABASE COUNT        polls a PostgreSQL database until it has them all
 */
#include <libpq-fe.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    POLL_MS = 1,
    PATIENCE_MS = 60000
};

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "probe: %s\n", why);
    exit(EXIT_FAILURE);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void pause_ms(double duration)
{
    const long nanoseconds = (long)(duration * 1e6);
    if (nanoseconds > 0)
        nanosleep(&(struct timespec){.tv_sec = nanoseconds / 1000000000, .tv_nsec = nanoseconds % 1000000000},
                  NULL);
}

/* The first value of the result, or 0. */
static long ask(PGconn *server, const char *sql)
{
    PGresult *result = PQexec(server, sql);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        die(PQerrorMessage(server));
    const long value = PQntuples(result) > 0 ? strtol(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    return value;
}

/* By a fixed timetable, so that a slow commit does not lower the rate. */
static void write_ticks(const char *database, long count, double rate)
{
    PGconn *server =
        strncmp(database, "postgresql:", strlen("postgresql:")) == 0 ? PQconnectdb(database) : NULL;
    sqlite3 *file = NULL;
    if (!server &&
        (sqlite3_open(database, &file) != SQLITE_OK || sqlite3_busy_timeout(file, PATIENCE_MS) != SQLITE_OK))
        die(sqlite3_errmsg(file));

    const double start = now_ms();
    for (long id = 1; id <= count; id++) {
        char sql[128];
        snprintf(sql, sizeof sql, "INSERT INTO ticks VALUES (%ld, 'tick %ld')", id, id);
        pause_ms(start + (double)(id - 1) * 1e3 / rate - now_ms());
        if (server)
            ask(server, sql);
        else if (sqlite3_exec(file, sql, NULL, NULL, NULL) != SQLITE_OK)
            die(sqlite3_errmsg(file));
        printf("%.3f\n", now_ms());
    }
    PQfinish(server);
    sqlite3_close(file);
}

/* There is one writer, and the target shows only states that the source had, so the highest id tells all. */
static void watch_ticks(const char *database, long count)
{
    PGconn *server = PQconnectdb(database);
    double news = now_ms();
    for (long seen = 0; seen < count; pause_ms(POLL_MS)) {
        const long highest = ask(server, "SELECT max(id) FROM ticks");
        if (highest > seen)
            news = now_ms();
        else if (now_ms() - news > PATIENCE_MS)
            die("no row has arrived for a minute");
        for (; seen < highest; seen++)
            printf("%.3f\n", news);
    }
    PQfinish(server);
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], "write") == 0 && strtod(argv[4], NULL) > 0)
        write_ticks(argv[2], strtol(argv[3], NULL, 10), strtod(argv[4], NULL));
    else if (argc == 4 && strcmp(argv[1], "watch") == 0)
        watch_ticks(argv[2], strtol(argv[3], NULL, 10));
    else
        die("usage: probe write DATABASE COUNT RATE | probe watch DATABASE COUNT");
    return EXIT_SUCCESS;
}

/* writer DESK ENGINE DATABASE SEED: one process of the application. It writes while its desk has credit,
 * until killed. */
#include "tests/chaos/board.h"
#include "tests/chaos/workload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    IDLE_MICROSECONDS = 5000,
    LONGEST_LINGER_MICROSECONDS = 30000
};

typedef struct {
    Board *board;
    int number;
    Role role;
    Db db;
    int upsets; /* of its server, when it connected */
    Dice dice;
} Writer;

static const char *reach(Writer *writer)
{
    Db *db = &writer->db;
    const int upsets = writer->board->upsets[writer->role];
    if (db->handle && upsets == writer->upsets)
        return NULL;
    db->engine->disconnect(db);
    writer->upsets = upsets;
    const int port = writer->board->ports[writer->role];
    if (port == 0 && db->engine->id != SQLITE)
        return "the server is down";
    db->port = text("%d", port);
    const char *error = db->engine->connect(db, NULL);
    return error ? error : workload_prepare(db);
}

/* A replica's cycle locks rows on both sides, so a payment may be chosen as the victim of a deadlock. */
static bool is_excused(const Writer *writer, bool pays, const char *error)
{
    return writer->upsets % 2 == 1 || writer->upsets != writer->board->upsets[writer->role] ||
           (pays && mentions(error, "deadlock"));
}

/* Some transactions linger before their commit, so that others overtake them. */
static void transact(Writer *writer, Desk *desk)
{
    Dice *dice = &writer->dice;
    const bool at_replica = writer->role == TARGET;
    const bool pays = at_replica || (writer->board->two_way && roll(dice, 4) == 0);
    const int key = (writer->number + 1) * KEYS_OF_A_WRITER + ++desk->serial;
    const char *error = reach(writer);
    if (!error)
        error = pays ? workload_pay(&writer->db, dice, key, at_replica, roll(dice, 3) == 0)
                     : workload_transfer(&writer->db, dice, key, false);
    if (!error && roll(dice, 4) == 0)
        usleep((useconds_t)roll(dice, LONGEST_LINGER_MICROSECONDS));
    if (!error && !(error = workload_commit(&writer->db, at_replica))) {
        desk->commits++;
        return;
    }
    if (!is_excused(writer, pays, error) && !desk->has_failed) {
        snprintf(desk->failure, sizeof desk->failure, "%s", error);
        desk->has_failed = true;
    }
    writer->db.engine->disconnect(&writer->db);
}

int main(int argc, char **argv)
{
    const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};
    const char *board = getenv(BOARD_VARIABLE);
    if (argc != 5 || !board)
        return EXIT_FAILURE;
    Writer writer = {.board = board_open(board),
                     .number = (int)(strtoul(argv[1], NULL, 10) % WRITERS),
                     .db = {.engine = engines[0], .location = argv[3], .name = argv[3]},
                     .dice = {strtoull(argv[4], NULL, 10)}};
    writer.role = writer.number == WRITERS - 1 ? TARGET : SOURCE;
    for (size_t i = 0; i < LENGTH(engines); i++)
        if (strcmp(engines[i]->name, argv[2]) == 0)
            writer.db.engine = engines[i];

    for (Desk *desk = &writer.board->desks[writer.number];; usleep(IDLE_MICROSECONDS)) {
        desk->busy = desk->credit > 0;
        if (desk->busy && count_down(&desk->credit) > 0)
            transact(&writer, desk);
        desk->busy = false;
        scene_end();
    }
}

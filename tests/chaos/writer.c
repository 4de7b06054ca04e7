/* writer INDEX ENGINE DATABASE SEED: one process of the application. It writes while its allowance lasts,
 * until it is killed. */
#include "tests/chaos/shared_state.h"
#include "tests/chaos/workload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    IDLE_MICROSECONDS = 5000,
    LONGEST_LINGER_MICROSECONDS = 30000
};

typedef struct {
    SharedState *shared_state;
    int number;
    Role role;
    Db db;
    int fault_events; /* the count of its server's fault events when it connected */
    Random rng;
} Writer;

static const char *reach(Writer *writer)
{
    Db *db = &writer->db;
    const int fault_events = writer->shared_state->fault_events[writer->role];
    if (db->handle && fault_events == writer->fault_events)
        return NULL;
    db->engine->disconnect(db);
    writer->fault_events = fault_events;
    const int port = writer->shared_state->ports[writer->role];
    if (port == 0 && db->engine->id != SQLITE)
        return "the server is down";
    db->port = text("%d", port);
    const char *error = db->engine->connect(db, NULL);
    return error ? error : workload_prepare(db);
}

/* A replica's cycle locks rows on both sides, so a payment may be chosen as the victim of a deadlock. */
static bool is_expected_failure(const Writer *writer, bool pays, const char *error)
{
    return writer->fault_events % 2 == 1 ||
           writer->fault_events != writer->shared_state->fault_events[writer->role] ||
           (pays && mentions(error, "deadlock"));
}

/* Some transactions pause before their commit, so that others overtake them. */
static void transact(Writer *writer, WriterState *writer_state)
{
    Random *rng = &writer->rng;
    const bool at_replica = writer->role == TARGET;
    const bool pays = at_replica || (writer->shared_state->two_way && random_below(rng, 4) == 0);
    const int key = (writer->number + 1) * KEYS_OF_A_WRITER + ++writer_state->serial;
    const char *error = reach(writer);
    if (!error)
        error = pays ? workload_pay(&writer->db, rng, key, at_replica, random_below(rng, 3) == 0)
                     : workload_transfer(&writer->db, rng, key, false);
    if (!error && random_below(rng, 4) == 0)
        usleep((useconds_t)random_below(rng, LONGEST_LINGER_MICROSECONDS));
    if (!error && !(error = workload_commit(&writer->db, at_replica))) {
        writer_state->commits++;
        return;
    }
    if (!is_expected_failure(writer, pays, error) && !writer_state->has_failed) {
        snprintf(writer_state->failure, sizeof writer_state->failure, "%s", error);
        writer_state->has_failed = true;
    }
    writer->db.engine->disconnect(&writer->db);
}

int main(int argc, char **argv)
{
    const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};
    const char *shared_state = getenv(SHARED_STATE_VARIABLE);
    if (argc != 5 || !shared_state)
        return EXIT_FAILURE;
    Writer writer = {.shared_state = shared_state_open(shared_state),
                     .number = (int)(strtoul(argv[1], NULL, 10) % WRITERS),
                     .db = {.engine = engines[0], .location = argv[3], .name = argv[3]},
                     .rng = {strtoull(argv[4], NULL, 10)}};
    writer.role = writer.number == WRITERS - 1 ? TARGET : SOURCE;
    for (size_t i = 0; i < LENGTH(engines); i++)
        if (strcmp(engines[i]->name, argv[2]) == 0)
            writer.db.engine = engines[i];

    for (WriterState *writer_state = &writer.shared_state->writer_states[writer.number];;
         usleep(IDLE_MICROSECONDS)) {
        writer_state->busy = writer_state->allowance > 0;
        if (writer_state->busy && count_down(&writer_state->allowance) > 0)
            transact(&writer, writer_state);
        writer_state->busy = false;
        fixture_end();
    }
}

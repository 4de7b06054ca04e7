/* The master will name the replica's last pass, so that pass must not be part of a transaction that may yet
 * fail. */
#include "engine/replica/hold.h"

#include "engine/capture/sequencer.h"

enum {
    MOST_TURNS = 100
};

static bool lock_tables(const Exchange *exchange, Error *error)
{
    for (size_t i = 0; i < exchange->pairs.count; i++)
        if (!session_lock(exchange->replica, exchange->pairs.items[i].down->to, LOCK_TO_CAPTURE, error))
            return FAIL_IN(error, "waiting for the writers of %s", exchange->pairs.items[i].down->label);
    return true;
}

static bool sequence_beside(Exchange *exchange, Error *error)
{
    Session *second = NULL;
    const Pass *head = NULL;
    if (!workspace_open_reader(exchange->subscription->workspace, exchange->replica, &second, error))
        return false;
    const bool ok = sequencer_pass(second, &exchange->arena, &head, error);
    workspace_close_reader(exchange->replica, second);
    return ok;
}

/* No second connection can write here. So a pass is committed, and the lock taken again at once, until nobody
 * has come between. */
static bool hold_alone(Exchange *exchange, Error *error)
{
    Session *replica = exchange->replica;
    for (int turn = 0; turn < MOST_TURNS; turn++) {
        const Pass *before = NULL;
        const Pass *after = NULL;
        if (!session_begin(replica, ACCESS_WRITE, error))
            return false;
        const bool ok = pass_read_head(replica, &exchange->arena, &before, error) &&
                        sequencer_pass_for(replica, replica, &exchange->arena, &after, error);
        if (ok && (!after || (before && before->synchpoint == after->synchpoint)))
            return true;
        if (!session_end(replica, ok, error))
            return false;
    }
    error_set(error, MSG_SQL, "the writers of %s never pause", replica->address.label);
    error->kind = ERROR_BUSY;
    return false;
}

bool hold_begin(Exchange *exchange, Error *error)
{
    if (exchange->replica->dialect->single_writer)
        return hold_alone(exchange, error);
    if (!session_begin(exchange->replica, ACCESS_WRITE, error))
        return false;
    if (lock_tables(exchange, error) && (exchange->pairs.count == 0 || sequence_beside(exchange, error)))
        return true;
    session_rollback(exchange->replica);
    return false;
}

#include "engine/load/snapshot.h"

bool snapshot_begin(Session *reader, const TransferList *transfers, Error *error)
{
    if (!session_begin(reader, ACCESS_READ, error))
        return false;
    for (size_t i = 0; i < transfers->count; i++) {
        if (!session_lock(reader, transfers->items[i]->mapping.from, LOCK_TO_READ, error)) {
            session_rollback(reader);
            return false;
        }
    }
    return true;
}

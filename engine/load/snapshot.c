#include "engine/load/snapshot.h"

bool snapshot_begin(Session *reader, const TransferList *transfers, Error *error)
{
    if (!session_begin(reader, ACCESS_READ, error))
        return false;
    for (size_t i = 0; i < transfers->count; i++) {
        const Mapping *mapping = &transfers->items[i]->mapping;
        if (!mapping->is_query && !session_lock(reader, mapping->from, LOCK_TO_READ, error)) {
            session_rollback(reader);
            return false;
        }
    }
    return true;
}

/* Finds the foreign keys whose actions reach a table. InnoDB carries them out below the triggers. */
#include "dialects/mariadb/capture.h"

Action mariadb_hop_action(const Hop *hop)
{
    return hop->on_delete ? hop->key.on_delete : hop->key.on_update;
}

bool mariadb_hop_leads_to(const Hop *first, const Hop *second)
{
    const bool deletes = first->on_delete && mariadb_hop_action(first) == ACTION_CASCADE;
    if (!name_equal(&first->key.child, &second->key.parent) || deletes != second->on_delete)
        return false;
    for (size_t i = 0; !deletes && i < first->key.columns.count; i++)
        for (size_t p = 0; p < second->key.parent_columns.count; p++)
            if (text_equal_fold(first->key.columns.items[i], second->key.parent_columns.items[p]))
                return true;
    return deletes;
}

static bool is_known(const HopList *hops, const Hop *hop)
{
    for (size_t i = 0; i < hops->count; i++)
        if (hops->items[i].on_delete == hop->on_delete &&
            text_equal(hops->items[i].key.name, hop->key.name) &&
            name_equal(&hops->items[i].key.child, &hop->key.child))
            return true;
    return false;
}

/* The actions on this table: all, or those that lead to `next`. InnoDB refuses an update that comes back to
 * its table. */
static bool add_hops(Session *session, Name table, const Hop *next, KeyCache *cache, Arena *arena,
                     HopList *hops, Error *error)
{
    if (texts_find(&cache->schemas, table.schema) == NOT_FOUND) {
        texts_add(arena, &cache->schemas, table.schema);
        if (!mariadb_read_foreign_keys(session, &(Name){table.schema, NULL}, arena, &cache->keys, error))
            return false;
    }
    for (size_t i = 0; i < 2 * cache->keys.count; i++) {
        const Hop hop = {cache->keys.items[i / 2], i % 2 == 0};
        if (name_equal(&hop.key.child, &table) && mariadb_hop_action(&hop) != ACTION_NONE &&
            (hop.on_delete || !name_equal(&hop.key.parent, &table)) &&
            (!next || mariadb_hop_leads_to(&hop, next)) && !is_known(hops, &hop))
            *LIST_PUSH(arena, *hops) = hop;
    }
    return true;
}

bool mariadb_find_hops(Session *session, const Name *table, KeyCache *cache, Arena *arena, HopList *hops,
                       Error *error)
{
    *hops = (HopList){0};
    bool ok = add_hops(session, *table, NULL, cache, arena, hops, error);
    for (size_t i = 0; ok && i < hops->count; i++) {
        const Hop next = hops->items[i];
        ok = add_hops(session, next.key.parent, &next, cache, arena, hops, error);
    }
    return ok;
}

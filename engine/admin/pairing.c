#include "engine/admin/pairing.h"

#include "engine/naming.h"

#include <string.h>

enum {
    LONGEST_STEM = 14
};

static bool read_identity(Session *session, Arena *arena, const char **id, Error *error)
{
    const ServerRow *server = NULL;
    const bool ok = !session || catalog_find(session, arena, &server, error);
    *id = server ? server->id : NULL;
    return ok;
}

static bool is_taken(const Sets *sets, const char *qualifier)
{
    for (size_t i = 0; i < sets->count; i++)
        if (text_equal(sets->items[i].qualifier, qualifier))
            return true;
    return false;
}

/* After the source's DSN, file or database. */
static const char *make_up_qualifier(const char *source_name, const Sets *sets, Arena *arena)
{
    const char *path = arena_copy(arena, source_name, strcspn(source_name, "?"));
    const char *last = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t size = 0;
    while (size < LONGEST_STEM && char_is_word(last[size]) && (unsigned char)last[size] < 0x80)
        size++;
    const char *stem =
        size == 0 || strchr(path, '=') ? "DPR" : text_upper(arena, arena_copy(arena, last, size));
    const char *qualifier = stem;
    for (int number = 2; is_taken(sets, qualifier); number++)
        qualifier = arena_format(arena, "%s%d", stem, number);
    return qualifier;
}

typedef struct Wanted {
    const char *qualifier; /* or NULL */
    const char *source_id;
    const char *source_name;
    const char *target_id;
    const char *target_name;
} Wanted;

static bool fits(const SetRow *set, const Wanted *wanted, bool by_name)
{
    if (!text_equal(set->name, REPLICATE_SET) ||
        !(wanted->qualifier ? text_equal(set->qualifier, wanted->qualifier)
                            : text_equal(set->added_by, ADDED_BY_REPLICATE)))
        return false;
    return (text_equal(set->source_id, wanted->source_id) ||
            (by_name && text_equal(set->source_server, wanted->source_name))) &&
           (text_equal(set->target_id, wanted->target_id) ||
            (by_name && text_equal(set->target_server, wanted->target_name)));
}

static bool choose(const Sets *sets, const Wanted *wanted, Arena *arena, const SetRow **chosen, Error *error)
{
    TextList found = {0};
    for (int by_name = 0; by_name <= 1 && found.count == 0; by_name++) {
        for (size_t i = 0; i < sets->count; i++) {
            if (!fits(&sets->items[i], wanted, by_name))
                continue;
            *chosen = &sets->items[i];
            texts_add(arena, &found, sets->items[i].qualifier);
        }
    }
    if (found.count > 1) {
        error_set(error, MSG_AMBIGUOUS_NAME, "these two databases are joined under the qualifiers %s",
                  texts_join(arena, &found, ", "));
        return FAIL_ADVISING(error, "Choose one with --name.");
    }
    for (size_t i = 0; found.count == 0 && i < sets->count; i++) {
        const SetRow *set = &sets->items[i];
        if (text_equal(set->qualifier, wanted->qualifier) && text_equal(set->name, REPLICATE_SET)) {
            error_set(error, MSG_SET_EXISTS, "the set %s/%s copies from %s to %s", set->qualifier, set->name,
                      set->source_server, set->target_server);
            return FAIL_ADVISING(error, "Choose another qualifier with --name.");
        }
    }
    return true;
}

bool pairing_find(Subscription *subscription, const char *source_name, const char *qualifier, bool *found,
                  Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    Wanted wanted = {.source_name = source_name, .target_name = subscription->target->address.name};
    SetKey *key = &subscription->key;
    Sets sets = {0};
    const SetRow *chosen = NULL;
    if ((qualifier && !naming_qualifier("Apply qualifier", qualifier, arena, &wanted.qualifier, error)) ||
        !read_identity(subscription->control, arena, &key->control_id, error) ||
        !read_identity(subscription->source, arena, &wanted.source_id, error) ||
        !read_identity(subscription->target, arena, &wanted.target_id, error) ||
        (key->control_id && !sets_read(subscription->control, NULL, NULL, arena, &sets, error)) ||
        !choose(&sets, &wanted, arena, &chosen, error))
        return false;

    *found = chosen != NULL;
    key->name = REPLICATE_SET;
    key->qualifier = chosen             ? chosen->qualifier
                     : wanted.qualifier ? wanted.qualifier
                                        : make_up_qualifier(source_name, &sets, arena);
    if (chosen)
        subscription->set = *chosen;
    return true;
}

#include "engine/setup/replication_lookup.h"

#include "engine/mapping/member_plan.h"
#include "engine/sql/naming.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum {
    MAX_STEM_LENGTH = 14,
    MAX_SUFFIX_LENGTH = 10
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

static bool is_plain(char c)
{
    return char_is_word(c) && (unsigned char)c < 0x80;
}

/* Uses a hash for a tag value that is too long, or has characters that a qualifier cannot have. */
static const char *tag_suffix(Tag tag, Arena *arena)
{
    if (!tag.column)
        return "";
    bool plain = strlen(tag.value) < MAX_SUFFIX_LENGTH;
    for (const char *c = tag.value; *c; c++)
        plain = plain && (is_plain(*c) || *c == '-');
    return plain ? arena_format(arena, "_%s", text_upper(arena, tag.value))
                 : arena_format(arena, "_%08" PRIX32, (uint32_t)XXH3_64bits(tag.value, strlen(tag.value)));
}

/* Derives an unused qualifier from the source's DSN, file or database name, and from its tag. */
static const char *generate_qualifier(const char *source_name, Tag tag, const Sets *sets, Arena *arena)
{
    const char *suffix = tag_suffix(tag, arena);
    const char *path = arena_copy(arena, source_name, strcspn(source_name, "?"));
    const char *last = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t size = 0;
    while (size + strlen(suffix) < MAX_STEM_LENGTH && is_plain(last[size]))
        size++;
    const char *stem =
        size == 0 || strchr(path, '=') ? "DPR" : text_upper(arena, arena_copy(arena, last, size));
    const char *qualifier = arena_format(arena, "%s%s", stem, suffix);
    for (int number = 2; is_taken(sets, qualifier); number++)
        qualifier = arena_format(arena, "%s%d%s", stem, number, suffix);
    return qualifier;
}

typedef struct SetSearch {
    const char *qualifier; /* or NULL */
    const char *source_id;
    const char *source_name;
    const char *target_id;
    const char *target_name;
    Tag tag;
    MemberColumns tags; /* of all sets; read only where there is a tag */
} SetSearch;

static bool matches(const SetRow *set, const SetSearch *search, bool by_name)
{
    if (!text_equal(set->name, REPLICATE_SET) ||
        !(search->qualifier ? text_equal(set->qualifier, search->qualifier)
                            : set->added_by == ADDED_BY_REPLICATE))
        return false;
    /* Machines cloned from one image have the same file names, so a match by name needs the same tag too. */
    return (text_equal(set->source_id, search->source_id) ||
            (by_name && text_equal(set->source_server, search->source_name) &&
             tag_equal(search->tag, member_tags_of_set(&search->tags, set)))) &&
           (text_equal(set->target_id, search->target_id) ||
            (by_name && text_equal(set->target_server, search->target_name)));
}

static bool choose_set(const Sets *sets, const SetSearch *search, Arena *arena, const SetRow **chosen,
                       Error *error)
{
    TextList found = {0};
    for (int by_name = 0; by_name <= 1 && found.count == 0; by_name++) {
        for (size_t i = 0; i < sets->count; i++) {
            if (!matches(&sets->items[i], search, by_name))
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
        if (text_equal(set->qualifier, search->qualifier) && text_equal(set->name, REPLICATE_SET)) {
            error_set(error, MSG_SET_EXISTS, "the set %s/%s copies from %s to %s", set->qualifier, set->name,
                      set->source_server, set->target_server);
            return FAIL_ADVISING(error, "Choose another qualifier with --name.");
        }
    }
    return true;
}

bool replication_lookup_tags(const Subscription *subscription, MemberColumns *tags, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const char *control_id = NULL;
    const char *target_id = NULL;
    *tags = (MemberColumns){0};
    return read_identity(subscription->control, arena, &control_id, error) &&
           read_identity(subscription->target, arena, &target_id, error) &&
           (!control_id || !target_id ||
            member_tags_read(subscription->control, target_id, arena, tags, error));
}

bool replication_lookup_set(Subscription *subscription, const char *source_name, const char *qualifier,
                            Tag tag, bool *found, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    SetSearch search = {
        .source_name = source_name, .target_name = subscription->target->address.name, .tag = tag};
    SetKey *key = &subscription->key;
    Sets sets = {0};
    const SetRow *chosen = NULL;
    if ((qualifier && !naming_qualifier("Apply qualifier", qualifier, arena, &search.qualifier, error)) ||
        !read_identity(subscription->control, arena, &key->control_id, error) ||
        !read_identity(subscription->source, arena, &search.source_id, error) ||
        !read_identity(subscription->target, arena, &search.target_id, error) ||
        (key->control_id && !sets_read(subscription->control, NULL, NULL, arena, &sets, error)) ||
        (tag.column && !replication_lookup_tags(subscription, &search.tags, error)) ||
        !choose_set(&sets, &search, arena, &chosen, error))
        return false;

    *found = chosen != NULL;
    key->name = REPLICATE_SET;
    key->qualifier = chosen             ? chosen->qualifier
                     : search.qualifier ? search.qualifier
                                        : generate_qualifier(source_name, tag, &sets, arena);
    if (chosen)
        subscription->set = *chosen;
    return true;
}

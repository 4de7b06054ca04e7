/*
 * Learns an encoding from the server, which converts each of its characters to UTF-8 and back. That takes a
 * tenth of a second or more for the EUC encodings, so a process does it once for each version of the server.
 */
#include "dialects/postgresql/postgresql.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct Known {
    ServerEncoding encoding;
    int64_t version;
    Arena arena; /* holds all of this */
    struct Known *next;
} Known;

/* It guards only the list, so a server that does not answer holds up no other. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Known *known;

/* The first bytes of characters that have more than one. A later row overrides an earlier one. */
static const struct {
    const char *prefix; /* of the encoding's name */
    unsigned char first;
    unsigned char last;
    unsigned char size;
} leads[] = {
    {"EUC_", 0x80, 0xFF, 2},  {"EUC_J", 0x8F, 0x8F, 3}, {"EUC_TW", 0x8E, 0x8E, 4},
    {"MULE_", 0x81, 0x8D, 2}, {"MULE_", 0x90, 0x9B, 3}, {"MULE_", 0x9C, 0x9D, 4},
};

#define EUC_BYTES "generate_series(161, 254)"
#define EUC_CODES(prefixes)                                                                                  \
    "SELECT p::bigint * 65536 + a * 256 + b FROM " prefixes " AS p, " EUC_BYTES " AS a, " EUC_BYTES " AS b"

/* A query for all that could be a character beyond ASCII, as numbers. */
static const char *candidates(const char *name)
{
    if (text_starts(name, "EUC_J"))
        return EUC_CODES("pg_catalog.unnest(ARRAY[0, 143])") " UNION ALL SELECT 142 * 256 + b FROM " EUC_BYTES
                                                             " AS b";
    if (text_equal(name, "EUC_TW"))
        return EUC_CODES("pg_catalog.unnest(0 || ARRAY(SELECT 142 * 256 + generate_series(161, 167)))");
    return text_starts(name, "EUC_") ? EUC_CODES("generate_series(0, 0)")
                                     : "SELECT generate_series(128, 255)";
}

/* A block can return nothing, so it leaves its findings in a setting. Its search path keeps out any
 * conversion that a user has made the default. */
static const char survey[] =
    "DECLARE code bigint; stored bytea; unicode bytea; exact boolean; found text[];"
    " BEGIN PERFORM pg_catalog.set_config('search_path', 'pg_catalog', true);"
    " FOR code IN %s LOOP"
    "  stored := decode(to_hex(code), 'hex'); unicode := NULL; exact := false;"
    "  BEGIN unicode := convert(stored, getdatabaseencoding(), 'UTF8');"
    "   exact := convert(unicode, 'UTF8', getdatabaseencoding()) = stored;"
    "  EXCEPTION WHEN data_exception THEN NULL; END;"
    "  IF unicode IS NOT NULL THEN"
    "   found := array_append(found, concat_ws(' ', to_hex(code), encode(unicode, 'hex'), exact::int)); END "
    "IF;"
    " END LOOP; PERFORM set_config('dpr.characters', array_to_string(found, ' '), false); END";

static bool read_characters(Session *session, ServerEncoding *encoding, Arena *kept, Error *error)
{
    Arena arena = {0};
    const char *found = NULL;
    const bool ok = session_execute(session, error, "DO %L",
                                    session_format(session, &arena, survey, candidates(encoding->name))) &&
                    session_query_text(session, &arena, &found, error,
                                       "SELECT pg_catalog.current_setting('dpr.characters')") &&
                    session_execute(session, error, "RESET dpr.characters");
    for (char *at = arena_text(&arena, found); ok && at && *at;) {
        Character *character = LIST_PUSH(kept, encoding->by_stored);
        character->stored = strtoull(at, &at, 16);
        character->unicode = strtoull(at, &at, 16);
        character->exact = strtoull(at, &at, 16) != 0;
        at += strcspn(at, " ");
    }
    arena_free(&arena);
    return ok || FAIL_IN(error, "cannot learn its encoding %s", encoding->name);
}

static bool learn(Session *session, ServerEncoding *encoding, Arena *arena, Error *error)
{
    bool single_byte = true;
    memset(encoding->sizes, 1, sizeof encoding->sizes);
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        if (!text_starts(encoding->name, leads[i].prefix))
            continue;
        memset(encoding->sizes + (leads[i].first - ENCODING_LEAD_BYTES), leads[i].size,
               (size_t)leads[i].last - leads[i].first + 1);
        single_byte = false;
    }
    encoding->is_bytes = text_equal(encoding->name, "SQL_ASCII");
    /* The server has no conversion between MULE_INTERNAL and Unicode. */
    if (!encoding->is_bytes && !text_equal(encoding->name, "MULE_INTERNAL") &&
        !read_characters(session, encoding, arena, error))
        return false;
    encoding_index(encoding, arena);
    encoding->is_exact = single_byte && encoding->by_unicode.count == ENCODING_LEAD_BYTES;
    return true;
}

static const ServerEncoding *find_known(const char *name, int64_t version)
{
    for (const Known *one = known; one; one = one->next)
        if (one->version == version && text_equal(one->encoding.name, name))
            return &one->encoding;
    return NULL;
}

bool postgresql_use_encoding(Session *session, const char *name, int number, int64_t version, Error *error)
{
    if (text_equal(name, "UTF8"))
        return true;
    pthread_mutex_lock(&lock);
    const ServerEncoding *encoding = find_known(name, version);
    pthread_mutex_unlock(&lock);
    if (!encoding) {
        Arena arena = {0};
        Known *one = ARENA_NEW(&arena, Known);
        one->encoding = (ServerEncoding){.name = arena_text(&arena, name), .number = number};
        one->version = version;
        if (!learn(session, &one->encoding, &arena, error)) {
            arena_free(&arena);
            return false;
        }
        one->arena = arena;
        encoding = &one->encoding;
        pthread_mutex_lock(&lock);
        one->next = known;
        known = one;
        pthread_mutex_unlock(&lock);
    }
    session->connection.encoding = encoding;
    return true;
}

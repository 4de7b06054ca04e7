/*
 * Builds the conversion table of a database's encoding, by having the server convert each character to UTF-8
 * and back. That takes a tenth of a second or more for the EUC encodings, so a process caches the table for
 * each encoding and server version.
 */
#include "dialects/postgresql/postgresql.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct CachedEncoding {
    ServerEncoding encoding;
    int64_t version;
    Arena arena; /* owns this entry */
    struct CachedEncoding *next;
} CachedEncoding;

/* The lock guards only the list, so a server that does not answer blocks no other session. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CachedEncoding *cache;

/* The lead bytes of multibyte characters. A later row overrides an earlier one. */
static const struct {
    const char *prefix; /* of the encoding's name */
    unsigned char first;
    unsigned char last;
    unsigned char size;
} lead_bytes[] = {
    {"EUC_", 0x80, 0xFF, 2},  {"EUC_J", 0x8F, 0x8F, 3}, {"EUC_TW", 0x8E, 0x8E, 4},
    {"MULE_", 0x81, 0x8D, 2}, {"MULE_", 0x90, 0x9B, 3}, {"MULE_", 0x9C, 0x9D, 4},
};

#define EUC_BYTES "generate_series(161, 254)"
#define EUC_CODES(prefixes)                                                                                  \
    "SELECT p::bigint * 65536 + a * 256 + b FROM " prefixes " AS p, " EUC_BYTES " AS a, " EUC_BYTES " AS b"

/* Returns a query for every byte sequence that could be a character beyond ASCII, as numbers. */
static const char *possible_characters_query(const char *name)
{
    if (text_starts(name, "EUC_J"))
        return EUC_CODES("pg_catalog.unnest(ARRAY[0, 143])") " UNION ALL SELECT 142 * 256 + b FROM " EUC_BYTES
                                                             " AS b";
    if (text_equal(name, "EUC_TW"))
        return EUC_CODES("pg_catalog.unnest(0 || ARRAY(SELECT 142 * 256 + generate_series(161, 167)))");
    return text_starts(name, "EUC_") ? EUC_CODES("generate_series(0, 0)")
                                     : "SELECT generate_series(128, 255)";
}

/*
 * A DO block cannot return rows, so it stores its result in a setting. Its search path excludes any
 * conversion that a user has made the default.
 */
static const char conversion_block[] =
    "DECLARE code bigint; stored bytea; unicode bytea; exact boolean; found text[];"
    " BEGIN PERFORM pg_catalog.set_config('search_path', 'pg_catalog', true);"
    " FOR code IN %s LOOP"
    "  stored := decode(to_hex(code), 'hex'); unicode := NULL; exact := false;"
    "  BEGIN unicode := convert(stored, getdatabaseencoding(), 'UTF8');"
    "   exact := convert(unicode, 'UTF8', getdatabaseencoding()) = stored;"
    "  EXCEPTION WHEN data_exception THEN NULL; END;"
    "  IF unicode IS NOT NULL THEN"
    "   found := array_append(found, concat_ws(' ', to_hex(code), encode(unicode, 'hex'),"
    " exact::int)); END IF;"
    " END LOOP; PERFORM set_config('dpr.characters', array_to_string(found, ' '), true); END";

static bool read_characters(Session *session, ServerEncoding *encoding, Arena *kept, Error *error)
{
    Arena arena = {0};
    const char *found = NULL;
    if (!session_begin(session, ACCESS_READ, error))
        return false;
    const bool ok = session_execute(session, error, "DO %L",
                                    session_format(session, &arena, conversion_block,
                                                   possible_characters_query(encoding->name))) &&
                    session_query_text(session, &arena, &found, error,
                                       "SELECT pg_catalog.current_setting('dpr.characters')");
    session_rollback(session);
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

static bool read_encoding(Session *session, ServerEncoding *encoding, Arena *arena, Error *error)
{
    bool single_byte = true;
    memset(encoding->sizes, 1, sizeof encoding->sizes);
    for (size_t i = 0; i < COUNT_OF(lead_bytes); i++) {
        if (!text_starts(encoding->name, lead_bytes[i].prefix))
            continue;
        memset(encoding->sizes + (lead_bytes[i].first - ENCODING_LEAD_BYTES), lead_bytes[i].size,
               (size_t)lead_bytes[i].last - lead_bytes[i].first + 1);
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

static const ServerEncoding *find_cached(const char *name, int64_t version)
{
    for (const CachedEncoding *one = cache; one; one = one->next)
        if (one->version == version && text_equal(one->encoding.name, name))
            return &one->encoding;
    return NULL;
}

bool postgresql_use_encoding(Session *session, const char *name, int number, int64_t version, Error *error)
{
    if (text_equal(name, "UTF8"))
        return true;
    pthread_mutex_lock(&lock);
    const ServerEncoding *encoding = find_cached(name, version);
    pthread_mutex_unlock(&lock);
    if (!encoding) {
        Arena arena = {0};
        CachedEncoding *one = ARENA_NEW(&arena, CachedEncoding);
        one->encoding = (ServerEncoding){.name = arena_text(&arena, name), .number = number};
        one->version = version;
        if (!read_encoding(session, &one->encoding, &arena, error)) {
            arena_free(&arena);
            return false;
        }
        one->arena = arena;
        encoding = &one->encoding;
        pthread_mutex_lock(&lock);
        one->next = cache;
        cache = one;
        pthread_mutex_unlock(&lock);
    }
    session->connection.encoding = encoding;
    return true;
}

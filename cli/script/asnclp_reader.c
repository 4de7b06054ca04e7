#include "cli/script/asnclp_reader.h"

#include "base/token.h"
#include "cli/args/suggest.h"

#include <string.h>

#define PUNCTUATION "(),;"

/* In ASNCLP a comment is always a whole line. */
static const char *skip_blanks(const char *at, bool starts_line)
{
    for (;; at += script_blank_size(at)) {
        if (starts_line && *at == '#')
            at += strcspn(at, "\n");
        if (script_blank_size(at) == 0)
            return at;
        starts_line = starts_line || *at == '\n';
    }
}

/* NULL where a double quote is never closed. Two in a row close and open, and so stay in the word. */
static const char *end_of_word(const char *at)
{
    if (strchr(PUNCTUATION, *at))
        return at + 1;
    for (; *at && script_blank_size(at) == 0 && !strchr(PUNCTUATION, *at); at++)
        if (*at == '"' && !(at = strchr(at + 1, '"')))
            return NULL;
    return at;
}

void asnclp_read_words(Asnclp *reader, const char **text, Location *location)
{
    const char *start = NULL;
    reader->words = (Words){0};
    for (bool ended = false; !ended && !reader->failed;) {
        const char *at = skip_blanks(*text, location->column == 1);
        location_advance(location, *text, (size_t)(at - *text));
        *text = at;
        start = start ? start : at;
        if (!*at && reader->words.count == 0)
            return;
        const char *end = *at ? end_of_word(at) : at;
        Word *word = LIST_PUSH(reader->arena, reader->words);
        *word = (Word){"", *location};
        if (!end) {
            asnclp_refuse(reader, word, "this double quote is never closed", NULL);
        } else if (end - start > LONGEST_STATEMENT) {
            asnclp_refuse(
                reader, reader->words.items,
                arena_format(reader->arena, "this statement is longer than %d KiB", LONGEST_STATEMENT / 1024),
                NULL);
        } else {
            word->text = arena_copy(reader->arena, at, (size_t)(end - at));
            location_advance(location, at, (size_t)(end - at));
            *text = end;
            ended = !*at || *at == ';';
        }
    }
}

const Word *asnclp_here(const Asnclp *reader)
{
    return &reader->words.items[reader->at < reader->words.count ? reader->at : reader->words.count - 1];
}

static void move_on(Asnclp *reader, size_t count)
{
    reader->at += count;
    reader->expected = (TextList){0};
}

/* How many of the keywords come next; `rest` becomes the others. */
static size_t count_matching(const Asnclp *reader, const char *keywords, const char **rest)
{
    size_t count = 0;
    for (*rest = keywords; **rest && reader->at + count < reader->words.count; count++) {
        const size_t size = strcspn(*rest, " ");
        const char *word = reader->words.items[reader->at + count].text;
        if (strlen(word) != size || !text_starts_fold(*rest, word))
            break;
        *rest += size + ((*rest)[size] == ' ');
    }
    return count;
}

bool asnclp_accept(Asnclp *reader, const char *keywords)
{
    const char *rest = NULL;
    if (reader->failed)
        return false;
    const size_t count = count_matching(reader, keywords, &rest);
    if (*rest)
        texts_add(reader->arena, &reader->expected, keywords);
    else
        move_on(reader, count);
    return !*rest;
}

void asnclp_refuse(Asnclp *reader, const Word *word, const char *why, const char *advice)
{
    if (reader->failed)
        return;
    reader->failed = true;
    script_error(reader->error, word->location, "%s", why);
    if (advice)
        error_advise(reader->error, "%s", advice);
}

/* Text in quotes or after a server's name may be a password. */
static const char *show_word(const Asnclp *reader, const Word *word)
{
    if (!*word->text)
        return "the end of the file";
    const bool is_secret =
        strchr(word->text, '"') || (reader->words.count > 2 && word > reader->words.items + 4 &&
                                    text_equal_fold(reader->words.items[1].text, "SERVER"));
    return is_secret ? "this"
                     : arena_format(reader->arena, "'%s'", argument_excerpt(word->text, reader->arena));
}

/* The mistake is at the furthest word that any of the expected phrases has reached. */
void asnclp_refuse_word(Asnclp *reader)
{
    Arena *arena = reader->arena;
    TextList phrases = {0};
    TextList firsts = {0};
    size_t furthest = 0;
    if (reader->failed)
        return;
    for (size_t i = 0; i < reader->expected.count; i++) {
        const char *rest = NULL;
        const size_t count = count_matching(reader, reader->expected.items[i], &rest);
        if (count > furthest)
            phrases = firsts = (TextList){0};
        furthest = count > furthest ? count : furthest;
        const char *first = arena_copy(arena, rest, strcspn(rest, " "));
        const char *shown = strchr(PUNCTUATION, *rest) ? arena_format(arena, "'%s'", first) : first;
        if (count == furthest && texts_find(&firsts, first) == NOT_FOUND) {
            texts_add(arena, &firsts, first);
            texts_add(arena, &phrases, shown);
        }
    }
    reader->at += furthest;
    const Word *word = asnclp_here(reader);
    asnclp_refuse(reader, word,
                  arena_format(arena, "expected %s%s, and not %s", phrases.count > 1 ? "one of " : "",
                               texts_join(arena, &phrases, ", "), show_word(reader, word)),
                  NULL);
    if (texts_find(&firsts, ";") != NOT_FOUND && (!*word->text || asnclp_starts_statement(word->text)))
        error_advise(reader->error, "End each statement with a semicolon.");
    suggest_instead(word->text, &firsts, reader->error);
}

void asnclp_expect(Asnclp *reader, const char *keywords)
{
    if (!asnclp_accept(reader, keywords))
        asnclp_refuse_word(reader);
}

size_t asnclp_choose(Asnclp *reader, const char *alternatives)
{
    size_t index = 0;
    for (const char *at = alternatives; *at; index++) {
        const size_t size = strcspn(at, "|");
        if (asnclp_accept(reader, arena_copy(reader->arena, at, size)))
            return index;
        at += size + (at[size] == '|');
    }
    asnclp_refuse_word(reader);
    return 0;
}

bool asnclp_on_or_off(Asnclp *reader)
{
    return asnclp_choose(reader, "ON|OFF") == 0;
}

const Word *asnclp_name(Asnclp *reader, const char *what)
{
    const Word *word = asnclp_here(reader);
    if (strchr(PUNCTUATION, *word->text))
        asnclp_refuse(reader, word,
                      arena_format(reader->arena, "expected %s, and not %s", what, show_word(reader, word)),
                      NULL);
    else if (!reader->failed)
        move_on(reader, 1);
    return word;
}

const Word *asnclp_text(Asnclp *reader, const char *what)
{
    Word *word = ARENA_NEW(reader->arena, Word);
    *word = *asnclp_name(reader, what);
    const Token token = token_first(word->text, TOKENS_DOLLARS);
    if (*word->text == '"' && !*token.end)
        word->text = token_value(token, reader->arena);
    else if (strchr(word->text, '"') || *word->text == '\'')
        asnclp_refuse(reader, word,
                      arena_format(reader->arena, "%s must stand in double quotes as a whole", what),
                      "Within them, write \"\" for one.");
    return word;
}

Words asnclp_names(Asnclp *reader, const char *what)
{
    Words names = {0};
    asnclp_expect(reader, "(");
    do
        *LIST_PUSH(reader->arena, names) = *asnclp_name(reader, what);
    while (asnclp_accept(reader, ","));
    asnclp_expect(reader, ")");
    return names;
}

void asnclp_ignore(Asnclp *reader, const Word *first, const char *why)
{
    enum {
        MOST_SHOWN = 8
    };
    TextList words = {0};
    for (const Word *word = first; word < asnclp_here(reader) && words.count < MOST_SHOWN; word++)
        texts_add(reader->arena, &words, argument_excerpt(word->text, reader->arena));
    if (!reader->failed)
        executor_note_ignored(reader->executor, first->location, texts_join(reader->arena, &words, " "), why);
}

void asnclp_skip_space(Asnclp *reader)
{
    const Word *first = asnclp_here(reader);
    if (!asnclp_accept(reader, "IN"))
        return;
    if (asnclp_accept(reader, "DB"))
        asnclp_name(reader, "a database");
    asnclp_name(reader, asnclp_accept(reader, "NAMING PREFIX") ? "a prefix" : "a table space");
    if (asnclp_accept(reader, "CREATE USING PROFILE"))
        asnclp_name(reader, "a profile");
    else
        asnclp_accept(reader, "REUSE");
    asnclp_ignore(reader, first, "the server chooses where a table is stored");
}

/* Stops at the next statement, in case the semicolon is missing. */
void asnclp_skip_storage(Asnclp *reader)
{
    while (!reader->failed && reader->at + 1 < reader->words.count) {
        const char *word = asnclp_here(reader)->text;
        const char *rest = NULL;
        if (asnclp_starts_statement(word) && count_matching(reader, "CREATE USING", &rest) < 2)
            return;
        move_on(reader, 1);
    }
}

void asnclp_set_item(Asnclp *reader, Arguments *arguments, ParameterId id, const ClItem *value)
{
    reader->failed = reader->failed ||
                     !arguments_add(arguments, parameter_of(arguments->command, id), value, reader->error);
}

void asnclp_set(Asnclp *reader, Arguments *arguments, ParameterId id, const Word *value)
{
    asnclp_set_item(reader, arguments, id,
                    &(ClItem){.text = value->text, .quoted = true, .location = value->location});
}

void asnclp_set_special(Asnclp *reader, Arguments *arguments, ParameterId id, const char *special)
{
    const Word *last = &reader->words.items[reader->at > 0 ? reader->at - 1 : 0];
    asnclp_set_item(reader, arguments, id, &(ClItem){.text = special, .location = last->location});
}

void asnclp_set_flag(Asnclp *reader, Arguments *arguments, ParameterId id, bool on)
{
    asnclp_set_special(reader, arguments, id, on ? "*YES" : "*NO");
}

void asnclp_read_set_name(Asnclp *reader, Arguments *arguments)
{
    asnclp_expect(reader, "SETNAME");
    asnclp_set(reader, arguments, P_SETNAME, asnclp_text(reader, "a set's name"));
    asnclp_expect(reader, "APPLYQUAL");
    asnclp_set(reader, arguments, P_APYQUAL, asnclp_text(reader, "an Apply qualifier"));
}

Arguments *asnclp_command(Asnclp *reader, CommandId id)
{
    static const ParameterId parameters[ROLE_COUNT] = {
        [ROLE_CAPTURE] = P_SRCSVR, [ROLE_CONTROL] = P_CTLSVR, [ROLE_TARGET] = P_TGTSVR};
    Arguments *arguments = ARENA_NEW(reader->arena, Arguments);
    *arguments = (Arguments){.arena = reader->arena, .command = &commands[id]};
    *LIST_PUSH(reader->arena, reader->commands) = arguments;
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        const Parameter *parameter = parameter_of(arguments->command, parameters[role]);
        if (parameter && !parameter_is_altered(arguments->command, parameter) && reader->servers[role].server)
            asnclp_set(reader, arguments, parameter->id,
                       &(Word){reader->servers[role].server, reader->words.items[0].location});
    }
    return arguments;
}

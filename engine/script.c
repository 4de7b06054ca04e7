#include "engine/script.h"

#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

bool token_is_among(Token token, const char *words)
{
    const size_t size = (size_t)(token.end - token.start);
    for (const char *word = words; token.kind != TOKEN_END && *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (length == size && strncasecmp(word, token.start, size) == 0)
            return true;
        word += length;
    }
    return false;
}

void script_add(Script *script, const char *lines)
{
    if (script->lines == 0 && script->text.size == 0 && text_starts(lines, BYTE_ORDER_MARK))
        lines += strlen(BYTE_ORDER_MARK);
    if (script->taken > 0) {
        const size_t left = script->text.size - script->taken;
        memmove(script->text.data, script->text.data + script->taken, left);
        buffer_truncate(&script->text, left);
        script->taken = 0;
        script->scan = (Scan){0};
    }
    buffer_add(&script->text, lines);
    script->may_end = script->may_end || strchr(lines, ';');
}

Token script_peek(const Script *script)
{
    return token_first(buffer_text(&script->text) + script->taken, script->rules);
}

/*
 * A body opens at a BEGIN that a statement follows, and closes at an END that follows a semicolon. So neither
 * the END of a CASE nor a column that is called "begin" or "end" can be mistaken for them.
 */
static void take_in(Scan *scan, const char *text, Token token)
{
    if (scan->tokens++ == 0) {
        scan->first = (size_t)(token.start - text);
        scan->is_create = token_is(token, "CREATE");
    } else if (scan->is_create) {
        const Token previous = token_first(text + scan->last, token.rules);
        if (token_is(previous, "BEGIN") &&
            token_is_among(token, "ATOMIC SELECT VALUES WITH INSERT REPLACE UPDATE DELETE"))
            scan->in_body = true;
        else if (token_is(token, "END") && token_is_among(previous, "; ATOMIC"))
            scan->in_body = false;
        scan->depth += token_is(token, "(");
        scan->depth -= scan->depth > 0 && token_is(token, ")");
    }
    scan->last = (size_t)(token.start - text);
    scan->end = (size_t)(token.end - text);
}

static void hand_out(Script *script, size_t through)
{
    const char *text = buffer_text(&script->text);
    for (; script->taken < through; script->taken++)
        script->lines += text[script->taken] == '\n';
}

static bool cut(Script *script, size_t through, Arena *arena, ScriptStatement *statement)
{
    const Scan scan = script->scan;
    if (scan.tokens > 0) {
        hand_out(script, scan.first);
        *statement = (ScriptStatement){
            arena_copy(arena, buffer_text(&script->text) + scan.first, scan.end - scan.first),
            script->lines + 1};
    }
    hand_out(script, through);
    script->scan = (Scan){.end = through};
    return scan.tokens > 0;
}

bool script_next(Script *script, bool ended, Arena *arena, ScriptStatement *statement)
{
    const char *text = buffer_text(&script->text);
    Scan *scan = &script->scan;
    if (!script->may_end && !ended)
        return false;
    for (Token token = token_first(text + scan->end, script->rules); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (token_is(token, ";") && !scan->in_body && scan->depth == 0) {
            if (cut(script, (size_t)(token.end - text), arena, statement))
                return true;
        } else if (*token.end || ended) {
            /* Else it may be a quote that the next line goes on with. */
            take_in(scan, text, token);
        }
    }
    script->may_end = false;
    return ended && cut(script, script->text.size, arena, statement);
}

void script_free(Script *script)
{
    buffer_free(&script->text);
}

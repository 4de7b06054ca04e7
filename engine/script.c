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

bool script_is_block(Token first)
{
    return token_is(first, "BEGIN") && token_is(token_next(first), "NOT");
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

static Token token_from(Script *script, size_t offset)
{
    return script->text.data ? token_first_in_file(script->text.data + offset, script->rules)
                             : token_first("", script->rules);
}

Token script_peek(Script *script)
{
    return token_from(script, script->taken);
}

/* Whether a BEGIN before this token opens a block. Only the engine that has backticks nests them. */
static bool starts_block(const Scan *scan, Token token)
{
    const bool is_plain = token_is_among(token, "ATOMIC SELECT VALUES WITH INSERT REPLACE UPDATE DELETE");
    if (token.rules != TOKENS_BACKTICKS)
        return is_plain && scan->blocks == 0;
    return scan->depth == 0 &&
           (is_plain || token_is(token_next(token), ":") ||
            token_is_among(
                token, "BEGIN END DECLARE SET IF CASE LOOP WHILE REPEAT FOR CALL DO RETURN SIGNAL RESIGNAL"
                       " GET OPEN CLOSE FETCH LEAVE EXECUTE PREPARE START COMMIT ROLLBACK CREATE ALTER DROP "
                       "TRUNCATE"));
}

/*
 * A block opens at a BEGIN that a statement follows, and closes at an END that follows a semicolon. So
 * neither the END of a CASE nor a column that is called "begin" or "end" can be mistaken for them.
 */
static void follow_blocks(Scan *scan, Token previous, Token token)
{
    const bool ends_other = scan->has_closed && token_is_among(token, "IF CASE LOOP WHILE FOR");
    const bool opens = token_is(previous, "BEGIN") && starts_block(scan, token);
    scan->blocks += ends_other || opens;
    scan->has_closed =
        scan->blocks > 0 && token_is(token, "END") && (opens || token_is_among(previous, "; ATOMIC"));
    scan->blocks -= scan->has_closed;
    scan->depth += token_is(token, "(");
    scan->depth -= scan->depth > 0 && token_is(token, ")");
}

static void take_in(Scan *scan, const char *text, Token token)
{
    if (scan->tokens++ == 0) {
        scan->first = (size_t)(token.start - text);
        scan->is_create = token_is(token, "CREATE");
    } else if (scan->is_create) {
        follow_blocks(scan, token_first(text + scan->last, token.rules), token);
    } else if (scan->tokens == 2 && script_is_block(token_first(text + scan->first, token.rules))) {
        scan->is_create = true;
        scan->blocks = 1;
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
    for (Token token = token_from(script, scan->end); token.kind != TOKEN_END;
         token = token_from(script, (size_t)(token.end - text))) {
        if (token_is(token, ";") && scan->blocks == 0 && scan->depth == 0) {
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

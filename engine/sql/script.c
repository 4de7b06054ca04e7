#include "engine/sql/script.h"

#include "catalog/tables.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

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
        script->scan = (ScriptScan){0};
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
static bool starts_block(const ScriptScan *scan, Token token)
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
static void follow_blocks(ScriptScan *scan, Token previous, Token token)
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

static void scan_token(ScriptScan *scan, const char *text, Token token)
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

static void consume(Script *script, size_t through)
{
    const char *text = buffer_text(&script->text);
    for (; script->taken < through; script->taken++)
        script->lines += text[script->taken] == '\n';
}

static bool end_statement(Script *script, size_t through, Arena *arena, ScriptStatement *statement)
{
    const ScriptScan scan = script->scan;
    if (scan.tokens > 0) {
        consume(script, scan.first);
        *statement = (ScriptStatement){
            arena_copy(arena, buffer_text(&script->text) + scan.first, scan.end - scan.first),
            script->lines + 1};
    }
    consume(script, through);
    script->scan = (ScriptScan){.end = through};
    return scan.tokens > 0;
}

bool script_next(Script *script, bool ended, Arena *arena, ScriptStatement *statement)
{
    const char *text = buffer_text(&script->text);
    ScriptScan *scan = &script->scan;
    if (!script->may_end && !ended)
        return false;
    for (Token token = token_from(script, scan->end); token.kind != TOKEN_END;
         token = token_from(script, (size_t)(token.end - text))) {
        if (token_is(token, ";") && scan->blocks == 0 && scan->depth == 0) {
            if (end_statement(script, (size_t)(token.end - text), arena, statement))
                return true;
        } else if (*token.end || ended) {
            /* A token at the end of the text may be a quote that goes on in the next line. */
            scan_token(scan, text, token);
        }
    }
    script->may_end = false;
    return ended && end_statement(script, script->text.size, arena, statement);
}

void script_free(Script *script)
{
    buffer_free(&script->text);
}

typedef struct IbmTranslation {
    const Dialect *dialect;
    Arena *arena;
    Buffer sql;
    const char *copied; /* the statement is in `sql` up to here */
    bool defines_columns;
    bool names_ibmsnap;    /* an IBMSNAP_ table or column occurs in the statement */
    bool on_control_table; /* the first table that it names is a control table */
    Token previous;
    Token compared; /* the name before the operators that lead up to this token */
} IbmTranslation;

static bool is_name(Token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
}

static bool has_ibmsnap_prefix(Token token)
{
    return is_name(token) && text_starts_fold(token.start + (token.kind == TOKEN_QUOTED_NAME), "IBMSNAP_");
}

static bool is_control_table(Token token, Arena *arena)
{
    if (token_is(token_next(token), "."))
        token = token_next(token_next(token));
    for (const ControlTable *const *table = control_tables; is_name(token) && *table; table++)
        if (text_equal_fold((*table)->name, token_value(token, arena)))
            return true;
    return false;
}

static void classify_statement(IbmTranslation *translation, Token first)
{
    bool table_seen = false;
    for (Token token = first; token.kind != TOKEN_END; token = token_next(token)) {
        translation->names_ibmsnap = translation->names_ibmsnap || has_ibmsnap_prefix(token);
        if (!table_seen && token_is_among(token, "FROM INTO UPDATE") && !token_is(token_next(token), "OR")) {
            table_seen = true;
            translation->on_control_table = is_control_table(token_next(token), translation->arena);
        }
    }
    const Token second = token_next(first);
    translation->defines_columns = token_is_among(first, "CREATE ALTER") &&
                                   (token_is(second, "TABLE") || token_is(token_next(second), "TABLE"));
}

static void replace(IbmTranslation *translation, Token first, Token last, const char *text)
{
    buffer_append(&translation->sql, translation->copied, (size_t)(first.start - translation->copied));
    buffer_add(&translation->sql, text);
    translation->copied = last.end;
}

static bool is_synchpoint(const IbmTranslation *translation)
{
    if (!translation->names_ibmsnap)
        return false;
    if (!is_name(translation->compared) || !token_is_among(translation->previous, "= < >"))
        return translation->on_control_table;
    const char *column = token_value(translation->compared, translation->arena);
    return text_ends_fold(column, "SYNCHPOINT") ||
           (has_ibmsnap_prefix(translation->compared) && text_ends_fold(column, "SEQ"));
}

static bool translate_hexadecimal(IbmTranslation *translation, Token prefix, Token string, Error *error)
{
    const char *digits = token_value(string, translation->arena);
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")] || !is_synchpoint(translation))
        return true;
    errno = 0;
    const long long synchpoint = strtoll(digits, NULL, 16);
    if (errno == ERANGE) {
        error_set(error, MSG_REFUSED_VALUE, "x'%s' is too large for a synchpoint", digits);
        return FAIL_ADVISING(error, "Synchpoints are the integers that the control tables show.");
    }
    replace(translation, prefix, string, arena_format(translation->arena, "%lld", synchpoint));
    return true;
}

static bool translate_at(IbmTranslation *translation, Token token, Error *error)
{
    if (token_is(token, "ASN") && !translation->dialect->syntax.control_schema) {
        const Token dot = token_next(token);
        if (token_is(dot, ".") && has_ibmsnap_prefix(token_next(dot)))
            replace(translation, token, dot, "");
    } else if (token_is(token, "CURRENT") && token_is(token_next(token), "TIMESTAMP")) {
        /* Or it is a column called "current", and its type. */
        if (!translation->defines_columns || !token_is_among(translation->previous, "( , ADD COLUMN EXISTS"))
            replace(translation, token, token_next(token), "CURRENT_TIMESTAMP");
    } else if (token_is(token, "X") && *token.end == '\'') {
        return translate_hexadecimal(translation, token, token_next(token), error);
    }
    return true;
}

bool script_translate_ibm_syntax(const Dialect *dialect, const char *statement, Arena *arena,
                                 const char **sql, Error *error)
{
    const Token first = token_first(statement, dialect->token_rules);
    IbmTranslation translation = {
        .dialect = dialect, .arena = arena, .copied = statement, .previous = first, .compared = first};
    bool ok = true;
    classify_statement(&translation, first);
    for (Token token = first; ok && token.kind != TOKEN_END; token = token_next(token)) {
        ok = translate_at(&translation, token, error);
        translation.previous = token;
        if (!token_is_among(token, "= < > !"))
            translation.compared = token;
    }
    buffer_add(&translation.sql, translation.copied);
    *sql = buffer_finish(&translation.sql, arena);
    return ok;
}

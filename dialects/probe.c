#include "dialects/probe.h"

#include <string.h>

const char *probe_bare(const Session *session, const char *expression, Arena *arena)
{
    const TokenRules rules = session->dialect->token_rules;
    Token first = token_first(expression, rules);
    Token end = token_first(expression + strlen(expression), rules);
    while (token_is(first, "(") && token_next(token_closing(first)).start == end.start) {
        end = token_closing(first);
        first = token_next(first);
    }
    return token_span(first, end, arena);
}

static bool names(const Session *session, Token token, const char *name, Arena *arena)
{
    if (token.kind != TOKEN_QUOTED_NAME && (token.kind != TOKEN_WORD || char_is_digit(*token.start)))
        return false;
    const char *typed = token_value(token, arena);
    if (session->dialect->names_ignore_case)
        return text_equal_fold(typed, name);
    return text_equal(token.kind == TOKEN_WORD ? session_fold(session, typed, arena) : typed, name);
}

const Column *probe_plain_column(const Session *session, const Probe *probe, const char *expression,
                                 Arena *arena)
{
    Token name = token_first(probe_bare(session, expression, arena), session->dialect->token_rules);
    if (token_is(token_next(name), ".") && names(session, name, probe->alias, arena))
        name = token_next(token_next(name));
    for (size_t i = 0; token_next(name).kind == TOKEN_END && i < probe->frame_width; i++)
        if (names(session, name, probe->frame_columns[i].name, arena))
            return &probe->frame_columns[i];
    return NULL;
}

void probe_copy_type(Column *to, const Column *from)
{
    to->type = from->type;
    to->declared = from->declared;
    to->base_type = from->base_type;
    to->user_defined = from->user_defined;
}

/* statement add, remove and list. */
#include "cli/grid.h"
#include "cli/handlers.h"
#include "cli/timetable.h"
#include "engine/commands/set.h"

#include <stdlib.h>

static const struct {
    StatementPlace code;
    const char *special;
    const char *word;
} places[] = {{AT_SOURCE, "*SOURCE", "source"},
              {BEFORE_CHANGES, "*BEFORE", "before"},
              {AFTER_CHANGES, "*AFTER", "after"}};

const char *statement_place(const SetStatement *statement)
{
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i].code == statement->when)
            return places[i].word;
    return NULL;
}

const char *statement_as_typed(const SetStatement *statement, Arena *arena)
{
    const bool lacks_verb =
        statement->how == RUN_AS_CALL && !token_is(token_first(statement->sql, TOKENS_DOLLARS), "CALL");
    return lacks_verb ? arena_format(arena, "CALL %s", statement->sql) : statement->sql;
}

static bool asked_statement(const Arguments *arguments, SetStatement *statement, Error *error)
{
    const ClItem states = {.list = arguments->values[P_STATES]};
    *statement = (SetStatement){.number = argument_number(arguments, P_NUMBER, NO_NUMBER),
                                .sql = argument_text(arguments, P_STATEMENT)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (argument_is(arguments, P_WHEN, places[i].special))
            statement->when = places[i].code;
    return asked_states(&states, arguments->arena, &statement->accepted, error);
}

bool check_statement_add(const Arguments *arguments, Error *error)
{
    return asked_statement(arguments, &(SetStatement){0}, error);
}

bool run_statement_add(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    SetStatement statement;
    return asked_statement(call->arguments, &statement, error) &&
           admin_add_statement(call->ctx, &set, &statement, error);
}

bool run_statement_remove(Invocation *call, Error *error)
{
    const SetName set = named_set(call->arguments);
    const TextList typed = argument_list(call->arguments, P_NUMBER);
    int64_t *numbers = ARENA_ARRAY(call->arguments->arena, int64_t, typed.count);
    for (size_t i = 0; i < typed.count; i++)
        numbers[i] = strtoll(typed.items[i], NULL, 10);
    return admin_remove_statements(call->ctx, &set, numbers, typed.count, error);
}

bool run_statement_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"NUMBER", "WHEN", "ACCEPTS", "STATEMENT"};
    const SetName set = named_set(call->arguments);
    SetStatements statements;
    if (!admin_list_statements(call->ctx, &set, &statements, error))
        return false;
    Grid grid = grid_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < statements.count; i++) {
        grid_number(&grid, statements.items[i].number);
        grid_text(&grid, statement_place(&statements.items[i]));
        grid_text(&grid, statements.items[i].accepted);
        grid_text(&grid, statement_as_typed(&statements.items[i], call->arguments->arena));
    }
    grid_finish(&grid);
    return true;
}

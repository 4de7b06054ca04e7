#include "cli/args/arguments.h"

#include "base/token.h"
#include "cli/args/duration.h"
#include "cli/args/suggest.h"
#include "drivers/address/secrets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_EXCERPT = 60,
    DEEPEST_SQL = 200 /* reading an expression takes as long as its depth times its length */
};

const char *arguments_command_name(const Arguments *arguments)
{
    return arguments->in_cl ? arguments->command->cl
                            : arena_format(arguments->arena, "'dpr %s'", arguments->command->words);
}

const char *argument_name(const Arguments *arguments, ParameterId id)
{
    const Parameter *parameter = parameter_of(arguments->command, id);
    if (arguments->in_cl && parameter->keyword)
        return parameter->keyword;
    if (!parameter->option)
        return parameter->value;
    const bool negated = parameter->kind == KIND_FLAG && parameter_is_on(parameter);
    return arena_format(arguments->arena, "--%s%s", negated ? "no-" : "", parameter->option);
}

const char *argument_excerpt(const char *typed, Arena *arena)
{
    return secrets_excerpt(typed, LONGEST_EXCERPT, arena);
}

bool arguments_refuse(const Arguments *arguments, Error *error)
{
    return FAIL_ADVISING(error, "See 'dpr help %s'.",
                         arguments->in_cl ? arguments->command->cl : arguments->command->words);
}

static const char *without_star(const char *text)
{
    return text + (*text == '*');
}

static bool is_in_range(const char *text, const Parameter *parameter)
{
    char *end = NULL;
    const int64_t number = strtoll(text, &end, 10);
    return (number >= 0 || parameter->any_sign) && number <= parameter->highest && end != text && !*end;
}

static bool is_plain(const ClItem *item)
{
    return item->text && *item->text && !(cl_is_special(item) && item->location.line > 0);
}

static bool refuse_pair(const Parameter *parameter, const ClItem *value, Error *error)
{
    if (value->location.line == 0)
        return FAIL(error, MSG_USAGE, "--%s takes %s", parameter->option, parameter->value);
    return FAIL(error, MSG_USAGE, "%s takes pairs, each in parentheses of its own, as in %s((a 'b') (c 'd'))",
                parameter->keyword, parameter->keyword);
}

static bool normalise_duration(const Arguments *arguments, const Parameter *parameter, ClItem *value,
                               Error *error)
{
    const bool in_cl = value->location.line > 0;
    const char *name = argument_name(arguments, parameter->id);
    int64_t length = 0;
    if (!(value->text
              ? duration_read(value->text, in_cl || parameter->unit == SECOND ? parameter->unit : 0, &length)
              : duration_read_list(&value->list, &length)))
        return FAIL(error, MSG_USAGE, "%s takes a length of time, such as %s", name,
                    in_cl ? "(90 *SEC) or ((1 *HOUR) (30 *MIN))" : "0.5s, 90s, 1h30m or 7d");
    if (length == 0 && parameter->positive)
        return FAIL(error, MSG_USAGE, "%s must be longer than 0", name);
    *value = (ClItem){.text = arena_format(arguments->arena, "%" PRId64, length),
                      .quoted = true,
                      .location = value->location};
    return true;
}

/* Converts a statement given as an option to CL's form, ('sql' *N ()), with no SQLSTATEs yet. */
static void normalise_statement(Arena *arena, ClItem *value)
{
    ClItem whole = {.location = value->location};
    *LIST_PUSH(arena, whole.list) = (ClItem){.text = value->text, .quoted = true};
    *LIST_PUSH(arena, whole.list) = (ClItem){.text = "*N"};
    *LIST_PUSH(arena, whole.list) = (ClItem){0};
    *value = whole;
}

/* Replaces `value` with the special value that it names. Otherwise checks it, and marks it as plain text. */
static bool normalise(const Arguments *arguments, const Parameter *parameter, ClItem *value, Error *error)
{
    Arena *arena = arguments->arena;
    const char *name = argument_name(arguments, parameter->id);
    const bool closed = parameter->kind == KIND_CHOICE || parameter->kind == KIND_FLAG;
    const TextList specials = parameter_specials(parameter, true, arena);
    for (size_t i = 0; (closed || cl_is_special(value)) && i < specials.count; i++) {
        if (text_equal_fold(without_star(specials.items[i]), without_star(value->text))) {
            *value = (ClItem){.text = specials.items[i], .location = value->location};
            return true;
        }
    }

    if (parameter->kind == KIND_PAIR)
        return refuse_pair(parameter, value, error);
    if (parameter->kind == KIND_DURATION)
        return normalise_duration(arguments, parameter, value, error);
    const TextList allowed = parameter_specials(parameter, arguments->in_cl, arena);
    const char *typed = argument_excerpt(value->text, arena);
    if (closed) {
        const TextList spellings = parameter_spellings(parameter, arguments->in_cl, arena);
        error_set(error, MSG_USAGE, "%s takes %s, not '%s'", name, texts_join(arena, &allowed, " or "),
                  typed);
        return suggest_instead(typed, &spellings, error);
    }
    /* In words there are no apostrophes to tell a glob from a special value. */
    if (cl_is_special(value) && value->location.line > 0) {
        error_set(error, MSG_USAGE, "%s has no special value %s%s%s", name, typed,
                  allowed.count > 0 ? ", only " : "", texts_join(arena, &allowed, ", "));
        return suggest_instead(typed, &allowed, error);
    }
    if (!*value->text && parameter->kind != KIND_TEXT)
        return FAIL(error, MSG_USAGE, "%s is empty", name);
    if (parameter->kind == KIND_NUMBER && !is_in_range(value->text, parameter))
        return FAIL(error, MSG_USAGE, "%s takes a whole number from 0 up to %" PRId64 ", not '%s'", name,
                    parameter->highest, typed);
    if (parameter->longest && utf8_length(value->text, strlen(value->text)) > parameter->longest)
        return FAIL(error, MSG_USAGE, "%s '%s' is longer than %zu character%s", name, typed,
                    parameter->longest, text_plural((int64_t)parameter->longest));
    value->quoted = true;
    if (parameter->kind == KIND_STATEMENT)
        normalise_statement(arena, value);
    return true;
}

static bool check_list(const Arguments *arguments, const Parameter *parameter, ClItem *value, Error *error)
{
    if (parameter->kind == KIND_DURATION)
        return normalise_duration(arguments, parameter, value, error);
    if (parameter->kind == KIND_STATEMENT)
        return true;
    if (parameter->kind != KIND_PAIR)
        return FAIL(error, MSG_USAGE, "%s takes no list within its list",
                    argument_name(arguments, parameter->id));
    const ClList *pair = &value->list;
    return (pair->count == 2 && is_plain(&pair->items[0]) && is_plain(&pair->items[1])) ||
           refuse_pair(parameter, value, error);
}

static bool accept_state(Arguments *arguments, const ClItem *state, Error *error)
{
    if (!arguments->last_statement)
        return FAIL(error, MSG_USAGE, "--accept follows the statement that it is for");
    ClItem *states = &arguments->last_statement->items[arguments->last_statement->count - 1];
    *LIST_PUSH(arguments->arena, states->list) = *state;
    return true;
}

static bool check_depth(const Parameter *parameter, const ClItem *value, const char *name, Error *error)
{
    const char *sql = parameter->kind == KIND_SQL                              ? value->text
                      : parameter->kind == KIND_PAIR && value->list.count == 2 ? value->list.items[1].text
                                                                               : NULL;
    return !sql || token_depth(sql, TOKENS_DOLLARS) <= DEEPEST_SQL ||
           FAIL(error, MSG_USAGE, "%s has parentheses that are nested more than %d deep", name, DEEPEST_SQL);
}

static bool append(Arguments *arguments, const Parameter *parameter, ClItem value, Error *error)
{
    const char *name = argument_name(arguments, parameter->id);
    ClList *values = &arguments->values[parameter->id];
    if (parameter->id == P_ACCEPT)
        return accept_state(arguments, &value, error);
    if (!(value.text ? normalise(arguments, parameter, &value, error)
                     : check_list(arguments, parameter, &value, error)) ||
        !check_depth(parameter, &value, name, error))
        return false;
    if (values->count > 0) {
        const ClItem *first = &values->items[0];
        if (parameter->kind == KIND_FLAG && text_equal(first->text, value.text))
            return true;
        if (parameter->most == 0)
            return FAIL(error, MSG_USAGE, "%s takes only one value", name);
        if (values->count == parameter->most)
            return FAIL(error, MSG_USAGE, "%s takes at most %zu values", name, parameter->most);
        if (cl_is_special(first) || cl_is_special(&value))
            return FAIL(error, MSG_USAGE, "%s takes %s only by itself", name,
                        cl_is_special(first) ? first->text : value.text);
    }
    *LIST_PUSH(arguments->arena, *values) = value;
    arguments->given[parameter->id] = true;
    if (parameter->kind == KIND_STATEMENT)
        arguments->last_statement = value.text ? NULL : &values->items[values->count - 1].list;
    return true;
}

void arguments_note_password(Arguments *arguments, const Parameter *parameter, const char *text)
{
    const bool takes_server = parameter->specials && strstr(parameter->specials, "*LOCAL");
    const bool takes_sql = parameter->kind == KIND_SQL || parameter->kind == KIND_STATEMENT ||
                           parameter->id == P_STATEMENT || parameter->id == P_QUERY ||
                           parameter->id == P_ROWSLT;
    if (text && !takes_server && parameter->id != P_SCRIPT_ARGUMENTS &&
        (secrets_in_server_name(text) || (takes_sql && secrets_given_as_sql(text))))
        arguments->with_password = parameter;
}

bool arguments_add(Arguments *arguments, const Parameter *parameter, const ClItem *value, Error *error)
{
    arguments_note_password(arguments, parameter, value->text);
    for (size_t i = 0; parameter->kind == KIND_PAIR && i < value->list.count; i++)
        arguments_note_password(arguments, parameter, value->list.items[i].text);
    return append(arguments, parameter, *value, error) || cl_fail_at(value->location, error);
}

static const Parameter *find_keyword(const Arguments *arguments, const char *keyword, Error *error)
{
    const Command *command = arguments->command;
    TextList known = {0};
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        if (text_equal(each->keyword, keyword) || text_equal(each->other_keyword, keyword))
            return each;
        texts_add(arguments->arena, &known, each->keyword);
    }
    error_set(error, MSG_USAGE, "%s has no keyword %s", command->cl,
              argument_excerpt(keyword, arguments->arena));
    suggest_instead(keyword, &known, error);
    return NULL;
}

/* The parameter that item `index` is for, or NULL. */
static const Parameter *identify(const Arguments *arguments, const ClList *items, size_t index, Error *error)
{
    const ClItem *item = &items->items[index];
    if (item->keyword)
        return find_keyword(arguments, item->keyword, error);

    const ParameterId id =
        command_positions(arguments->command, true)[index < MOST_POSITIONS ? index : MOST_POSITIONS];
    const char *typed = item->text ? argument_excerpt(item->text, arguments->arena) : "(...)";
    if (index > 0 && items->items[index - 1].keyword)
        error_set(error, MSG_USAGE, "'%s' follows a keyword, so it must be written as KEYWORD(value) too",
                  typed);
    else if (id == NO_PARAMETER)
        error_set(error, MSG_USAGE, "%s has no position for '%s'; write it as KEYWORD(value)",
                  arguments->command->cl, typed);
    else
        return parameter_of(arguments->command, id);
    return NULL;
}

static bool add_item(Arguments *arguments, const Parameter *parameter, const ClItem *item, Error *error)
{
    const char *name = argument_name(arguments, parameter->id);
    if (arguments->given[parameter->id] || (!item->text && item->list.count == 0)) {
        error_set(error, MSG_USAGE, "%s %s", name,
                  arguments->given[parameter->id] ? "is given twice" : "has nothing in its parentheses");
        return cl_fail_at(item->location, error);
    }
    const ClItem *values = item->text ? item : item->list.items;
    const size_t count = item->text ? 1 : item->list.count;
    if (count == 1 && cl_is_special(values) && text_equal_fold(values->text, "*N"))
        return true;
    if (parameter->kind == KIND_ANY) {
        arguments->given[parameter->id] = true;
        return true;
    }
    /* A duration's list is one value, and a single statement needs no parentheses of its own. */
    if (parameter->kind == KIND_DURATION
            ? count > 1 || !values->text
            : parameter->kind == KIND_STATEMENT && count > 1 && values->text && !cl_is_special(values))
        return arguments_add(arguments, parameter, item, error);
    for (size_t i = 0; i < count; i++)
        if (!arguments_add(arguments, parameter, &values[i], error))
            return false;
    return true;
}

bool arguments_add_cl(Arguments *arguments, const ClList *parameters, Error *error)
{
    for (size_t i = 0; i < parameters->count; i++) {
        const Parameter *parameter = identify(arguments, parameters, i, error);
        if (!parameter)
            return cl_fail_at(parameters->items[i].location, error);
        if (!add_item(arguments, parameter, &parameters->items[i], error))
            return false;
    }
    return true;
}

static bool check_alterations(const Arguments *arguments, Error *error)
{
    const Command *command = arguments->command;
    TextList options = {0};
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        if (!parameter_is_altered(command, each))
            continue;
        if (arguments->given[each->id])
            return true;
        texts_add(arguments->arena, &options, argument_name(arguments, each->id));
    }
    return options.count == 0 ||
           FAIL(error, MSG_USAGE, "%s has nothing to alter without one of %s",
                arguments_command_name(arguments), texts_join(arguments->arena, &options, ", "));
}

bool arguments_complete(Arguments *arguments, Error *error)
{
    const Command *command = arguments->command;
    TextList missing = {0};
    for (size_t i = 0; i < command->required; i++)
        if (!arguments->given[command->positions[i]] &&
            command_requires(command, command->positions[i], arguments->in_cl))
            texts_add(arguments->arena, &missing, argument_name(arguments, command->positions[i]));
    if (missing.count > 0)
        return FAIL(error, MSG_USAGE, "%s needs %s", arguments_command_name(arguments),
                    texts_join(arguments->arena, &missing, " and "));
    if (arguments->with_password) {
        error_set(error, MSG_MISPLACED_PASSWORD,
                  "%s takes no server, and was given what seems to be one with its password",
                  argument_name(arguments, arguments->with_password->id));
        return FAIL_ADVISING(error, "Check the number and order of the arguments. Put a table or column that "
                                    "has such a name in double quotes.");
    }

    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each))
        if (each->default_value && !arguments->given[each->id])
            *LIST_PUSH(arguments->arena, arguments->values[each->id]) = (ClItem){.text = each->default_value};
    return check_alterations(arguments, error);
}

unsigned arguments_given(const Arguments *arguments, const unsigned bits[PARAMETER_COUNT])
{
    unsigned given = 0;
    for (size_t id = 0; id < PARAMETER_COUNT; id++)
        given |= arguments->given[id] ? bits[id] : 0;
    return given;
}

bool argument_is(const Arguments *arguments, ParameterId id, const char *special)
{
    const ClList *values = &arguments->values[id];
    return values->count > 0 && !values->items[0].quoted && text_equal(values->items[0].text, special);
}

const char *argument_text(const Arguments *arguments, ParameterId id)
{
    const ClList *values = &arguments->values[id];
    return values->count == 0 || argument_is(arguments, id, "*NONE") ? NULL : values->items[0].text;
}

const char *argument_plain(const Arguments *arguments, ParameterId id)
{
    const ClList *values = &arguments->values[id];
    return values->count == 0 || cl_is_special(&values->items[0]) ? NULL : values->items[0].text;
}

int64_t argument_number(const Arguments *arguments, ParameterId id, int64_t otherwise)
{
    const char *text = argument_plain(arguments, id);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

bool argument_flag(const Arguments *arguments, ParameterId id)
{
    return argument_is(arguments, id, "*YES");
}

TextList argument_list(const Arguments *arguments, ParameterId id)
{
    const ClList *values = &arguments->values[id];
    TextList texts = {0};
    for (size_t i = 0; i < values->count; i++)
        if (!cl_is_special(&values->items[i]))
            texts_add(arguments->arena, &texts, values->items[i].text);
    return texts;
}

NamedTexts argument_pairs(const Arguments *arguments, ParameterId id)
{
    const ClList *values = &arguments->values[id];
    NamedTexts pairs = {0};
    for (size_t i = 0; i < values->count; i++) {
        const ClList *pair = &values->items[i].list;
        if (pair->count > 0)
            *LIST_PUSH(arguments->arena, pairs) = (NamedText){pair->items[0].text, pair->items[1].text};
    }
    return pairs;
}

#include "cli/script/cl_variables.h"

#include "base/number.h"
#include "cli/args/suggest.h"

#include <string.h>

typedef enum Concatenation {
    CONCAT_NONE,
    CONCAT_PLAIN,
    CONCAT_BLANK,  /* exactly one blank goes between the two */
    CONCAT_TRIMMED /* the first loses the blanks at its end */
} Concatenation;

typedef struct Expander {
    const Variables *variables;
    Arena *arena;
    size_t size; /* the total size of the values so far */
    Error *error;
} Expander;

/* The size of the variable name that starts here, with its ampersand, or 0. */
static size_t name_size(const char *text)
{
    size_t size = 1;
    while (*text == '&' && text[size] && (char_is_word(text[size]) || strchr("$#@", text[size])))
        size++;
    return size > 1 ? size : 0;
}

static bool check_name(const ClItem *name, Error *error)
{
    return (name->text && !name->quoted && *name->text && !name->text[name_size(name->text)]) ||
           FAIL_AT(error, name->location, "a variable, such as &NAME, must stand here");
}

static Variable *look_up(const Variables *variables, const char *name)
{
    for (size_t i = 0; i < variables->count; i++)
        if (text_equal_fold(variables->items[i].name, name))
            return &variables->items[i];
    return NULL;
}

Variable *variables_find(const Variables *variables, const ClItem *name, Error *error)
{
    if (!check_name(name, error))
        return NULL;
    Variable *variable = look_up(variables, name->text);
    if (variable)
        return variable;
    Arena arena = {0};
    TextList known = {0};
    for (size_t i = 0; i < variables->count; i++)
        texts_add(&arena, &known, variables->items[i].name);
    script_error(error, name->location, "the variable %s is not declared",
                 argument_excerpt(name->text, &arena));
    suggest_instead(name->text, &known, error);
    error_advise(error, "Declare it with DCL, or put the text in apostrophes.");
    arena_free(&arena);
    return NULL;
}

static bool read_type(const ClItem *item, VariableType *type, Error *error)
{
    static const char *names[] = {"*CHAR", "*DEC", "*INT", "*UINT", "*LGL"};
    static const VariableType types[] = {VARIABLE_TEXT, VARIABLE_DECIMAL, VARIABLE_INTEGER, VARIABLE_INTEGER,
                                         VARIABLE_LOGICAL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *type = types[i];
        if (text_equal_fold(item->text, names[i]))
            return true;
    }
    script_error(error, item->location, "TYPE takes *CHAR, *DEC, *INT, *UINT or *LGL");
    return item->text && suggest_instead(item->text, &(TextList){names, COUNT_OF(names)}, error);
}

bool variables_declare(Variables *variables, const ClItem *name, const ClItem *type, const ClItem *length,
                       Error *error)
{
    Variable variable = {.longest = LONGEST_VALUE};
    int64_t longest = LONGEST_VALUE;
    if (!check_name(name, error) || !read_type(type, &variable.type, error))
        return false;
    if (look_up(variables, name->text))
        return FAIL_AT(error, name->location, "this variable is declared twice");
    if (variables->count == MOST_VARIABLES)
        return FAIL_AT(error, name->location, "a script has at most %d variables", MOST_VARIABLES);
    if (length && !(length->text && integer_parse(length->text, strlen(length->text), &longest) &&
                    longest > 0 && longest <= LONGEST_VALUE))
        return FAIL_AT(error, length->location, "LEN takes a number from 1 to %d", LONGEST_VALUE);
    variable.name = text_upper(&variables->arena, name->text);
    if (variable.type == VARIABLE_TEXT)
        variable.longest = (size_t)longest;
    else
        buffer_add(&variable.value, "0");
    *LIST_PUSH(&variables->arena, *variables) = variable;
    return true;
}

static bool is_number(const char *text, bool has_fraction)
{
    static const char digits[] = "0123456789";
    const char *whole = text + (*text == '-' || *text == '+');
    const char *end = whole + strspn(whole, digits);
    if (has_fraction && *end == '.')
        end += 1 + strspn(end + 1, digits);
    return !*end && strpbrk(text, digits);
}

bool variable_check(const Variable *variable, const char *value, Location location, Error *error)
{
    const VariableType type = variable->type;
    if (type == VARIABLE_LOGICAL && !text_equal(value, "0") && !text_equal(value, "1"))
        return FAIL_AT(error, location, "%s takes '0' or '1'", variable->name);
    if (type != VARIABLE_TEXT && !is_number(value, type == VARIABLE_DECIMAL))
        return FAIL_AT(error, location, "%s takes a %snumber", variable->name,
                       type == VARIABLE_DECIMAL ? "" : "whole ");
    const size_t length = utf8_length(value, strlen(value));
    if (length <= variable->longest)
        return true;
    script_error(error, location, "%s holds %zu character%s, and this value has %zu", variable->name,
                 variable->longest, text_plural((int64_t)variable->longest), length);
    return variable->longest < LONGEST_VALUE && FAIL_ADVISING(error, "Raise its LEN, or leave LEN out.");
}

bool variable_assign(Variable *variable, const char *value, Location location, Error *error)
{
    if (!variable_check(variable, value, location, error))
        return false;
    buffer_truncate(&variable->value, 0);
    buffer_add(&variable->value, value);
    variable->has_value = true;
    return true;
}

static bool add_counted(Expander *expander, Buffer *text, const char *part, size_t size, Location location)
{
    expander->size += size;
    buffer_append(text, part, size);
    return expander->size <= LONGEST_STATEMENT ||
           FAIL_AT(expander->error, location, "with its variables' values, the command is longer than %d KiB",
                   LONGEST_STATEMENT / 1024);
}

/* A variable is the whole word, or a part of it as in &LIB/&TABLE. Its value is not expanded again. */
static bool add_word(Expander *expander, const ClItem *item, Buffer *text)
{
    bool in_quotes = false;
    for (const char *at = item->text; *at;) {
        const bool may_start = !item->quoted && !in_quotes && (at == item->text || strchr("/.=", at[-1]));
        const size_t size = may_start ? name_size(at) : 0;
        in_quotes = in_quotes != (*at == '"');
        if (size == 0) {
            if (!add_counted(expander, text, at++, 1, item->location))
                return false;
            continue;
        }
        const ClItem name = {.text = arena_copy(expander->arena, at, size), .location = item->location};
        const Variable *variable = variables_find(expander->variables, &name, expander->error);
        if (!variable ||
            !add_counted(expander, text, buffer_text(&variable->value), variable->value.size, item->location))
            return false;
        at += size;
    }
    return true;
}

static Concatenation concatenation_of(const ClItem *item)
{
    static const char *const spellings[][2] = {[CONCAT_PLAIN] = {"*CAT", "||"},
                                               [CONCAT_BLANK] = {"*BCAT", "|>"},
                                               [CONCAT_TRIMMED] = {"*TCAT", "|<"}};
    for (size_t concatenation = CONCAT_PLAIN; !item->quoted && concatenation < COUNT_OF(spellings);
         concatenation++)
        if (text_equal_fold(item->text, spellings[concatenation][0]) ||
            text_equal(item->text, spellings[concatenation][1]))
            return (Concatenation)concatenation;
    return CONCAT_NONE;
}

static bool refuse_concatenation(const Expander *expander, const ClItem *concatenation)
{
    return FAIL_AT(expander->error, concatenation->location, "%s needs a text or a variable on each side",
                   concatenation->text);
}

/* Takes the value at `*at` and all that is joined to it, and leaves `*at` on the last of them. */
static bool join_values(Expander *expander, const ClList *items, size_t *at, Buffer *text)
{
    for (;; *at += 2) {
        if (concatenation_of(&items->items[*at]) != CONCAT_NONE)
            return refuse_concatenation(expander, &items->items[*at]);
        if (!add_word(expander, &items->items[*at], text))
            return false;
        const Concatenation concatenation =
            *at + 1 < items->count ? concatenation_of(&items->items[*at + 1]) : CONCAT_NONE;
        if (concatenation == CONCAT_NONE)
            return true;
        if (*at + 2 == items->count || !items->items[*at + 2].text)
            return refuse_concatenation(expander, &items->items[*at + 1]);
        while (concatenation != CONCAT_PLAIN && text->size > 0 && text->data[text->size - 1] == ' ')
            buffer_truncate(text, text->size - 1);
        buffer_add(text, concatenation == CONCAT_BLANK ? " " : "");
    }
}

static bool expand_list(Expander *expander, const ClList *items, ClList *expanded)
{
    *expanded = (ClList){0};
    for (size_t i = 0; i < items->count; i++) {
        const size_t first = i;
        ClItem item = items->items[i];
        Buffer text = {0};
        const bool ok = item.text ? join_values(expander, items, &i, &text)
                                  : expand_list(expander, &items->items[i].list, &item.list);
        item.text = item.text ? buffer_finish(&text, expander->arena) : NULL;
        item.quoted = item.quoted || i > first;
        if (!ok)
            return false;
        *LIST_PUSH(expander->arena, *expanded) = item;
    }
    return true;
}

bool variables_expand(const Variables *variables, const ClList *items, Arena *arena, ClList *expanded,
                      Error *error)
{
    return expand_list(&(Expander){.variables = variables, .arena = arena, .error = error}, items, expanded);
}

void variables_free(Variables *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        buffer_free(&variables->items[i].value);
    arena_free(&variables->arena);
}

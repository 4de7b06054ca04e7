#include "cli/args/grammar.h"

#include "base/clock.h"

#include <string.h>

_Static_assert(COMMAND_COUNT <= 64, "Parameter.commands has one bit for each command");

#define IN(id) (UINT64_C(1) << COMMAND_##id)
#define EVERY_COMMAND UINT64_MAX
#define ON .kind = KIND_FLAG, .specials = "*YES *NO", .default_value = "*YES"
#define OFF .kind = KIND_FLAG, .specials = "*NO *YES", .default_value = "*NO"

static const Parameter parameters[] = {
#define PARAMETER(name, taken_by, ...) {.id = P_##name, .commands = (taken_by), __VA_ARGS__},
#define VARIANT PARAMETER
#include "cli/parameters.def"
#undef PARAMETER
#undef VARIANT
};

const Command commands[COMMAND_COUNT] = {
#define COMMAND(id, handler, check, ...) {__VA_ARGS__},
#include "cli/commands.def"
#undef COMMAND
};

/* The command's second word, if `noun` is the first of two. */
static const char *verb_after(const Command *command, const char *noun)
{
    const size_t size = strlen(noun);
    return text_starts_fold(command->words, noun) && command->words[size] == ' ' ? command->words + size + 1
                                                                                 : NULL;
}

const Command *command_find(const TextList *words, size_t *used, bool *in_cl)
{
    for (size_t i = 0; words->count > 0 && i < COMMAND_COUNT; i++) {
        const Command *command = &commands[i];
        const char *verb = words->count > 1 ? verb_after(command, words->items[0]) : NULL;
        *in_cl = command->cl && text_equal_fold(command->cl, words->items[0]);
        *used = verb ? 2 : 1;
        if (*in_cl || (verb ? text_equal_fold(verb, words->items[1])
                            : text_equal_fold(command->words, words->items[0])))
            return command;
    }
    return NULL;
}

TextList command_verbs(const char *noun, Arena *arena)
{
    TextList verbs = {0};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (verb_after(&commands[i], noun))
            texts_add(arena, &verbs, verb_after(&commands[i], noun));
    return verbs;
}

const ParameterId *command_positions(const Command *command, bool in_cl)
{
    return in_cl && command->cl_positions[0] != NO_PARAMETER ? command->cl_positions : command->positions;
}

size_t command_position_of(const Command *command, ParameterId id, bool in_cl)
{
    const ParameterId *positions = command_positions(command, in_cl);
    for (size_t i = 0; positions[i] != NO_PARAMETER; i++)
        if (positions[i] == id)
            return i;
    return NOT_FOUND;
}

bool command_requires(const Command *command, ParameterId id, bool in_cl)
{
    return command_position_of(command, id, false) < command->required &&
           !(in_cl && parameter_of(command, id)->default_value);
}

static uint64_t bit_of(const Command *command)
{
    return UINT64_C(1) << (size_t)(command - commands);
}

const Parameter *parameter_next(const Command *command, const Parameter *previous)
{
    for (size_t i = previous ? (size_t)(previous - parameters) + 1 : 0; i < COUNT_OF(parameters); i++)
        if ((parameters[i].commands | parameters[i].altered_by) & bit_of(command))
            return &parameters[i];
    return NULL;
}

const Parameter *parameter_of(const Command *command, ParameterId id)
{
    const Parameter *parameter = parameter_next(command, NULL);
    while (parameter && parameter->id != id)
        parameter = parameter_next(command, parameter);
    return parameter;
}

bool parameter_is_altered(const Command *command, const Parameter *parameter)
{
    return (parameter->altered_by & bit_of(command)) != 0;
}

static TextList split_at_blanks(const char *text, Arena *arena)
{
    TextList parts = {0};
    for (const char *at = text; at && *at; at += strspn(at, " ")) {
        const size_t size = strcspn(at, " ");
        texts_add(arena, &parts, arena_copy(arena, at, size));
        at += size;
    }
    return parts;
}

bool parameter_is_on(const Parameter *parameter)
{
    return text_equal(parameter->default_value, "*YES") ||
           (parameter->synonyms && text_starts(parameter->synonyms, "*YES=") &&
            text_starts(parameter->synonyms + strlen("*YES="), parameter->default_value));
}

const char *parameter_synonym(const Parameter *parameter, const char *spelling, Arena *arena)
{
    const TextList synonyms = split_at_blanks(parameter->synonyms, arena);
    const char *start = arena_format(arena, "%s=", spelling);
    for (size_t i = 0; i < synonyms.count; i++)
        if (text_starts_fold(synonyms.items[i], start))
            return synonyms.items[i] + strlen(start);
    return spelling;
}

TextList parameter_specials(const Parameter *parameter, bool in_cl, Arena *arena)
{
    const TextList specials = split_at_blanks(parameter->specials, arena);
    for (size_t i = 0; !in_cl && parameter->kind == KIND_CHOICE && i < specials.count; i++)
        specials.items[i] = text_lower(arena, specials.items[i] + (*specials.items[i] == '*'));
    return specials;
}

TextList parameter_spellings(const Parameter *parameter, bool in_cl, Arena *arena)
{
    TextList spellings = parameter_specials(parameter, in_cl, arena);
    const TextList synonyms = split_at_blanks(parameter->synonyms, arena);
    for (size_t i = 0; !in_cl && parameter->kind == KIND_CHOICE && i < synonyms.count; i++) {
        const size_t size = strcspn(synonyms.items[i], "=");
        if (strstr(parameter->specials, synonyms.items[i] + size + 1))
            texts_add(arena, &spellings, arena_copy(arena, synonyms.items[i], size));
    }
    return spellings;
}

TextList command_options(const Command *command, Arena *arena)
{
    TextList options = {0};
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        const bool is_on = each->kind == KIND_FLAG && parameter_is_on(each);
        const bool both = each->kind == KIND_FLAG && parameter_is_altered(command, each);
        if (each->option && (both || !is_on))
            texts_add(arena, &options, arena_format(arena, "--%s", each->option));
        if (each->option && (both || is_on))
            texts_add(arena, &options, arena_format(arena, "--no-%s", each->option));
    }
    return options;
}

/* The script needs nothing of the bash-completion package, and never runs dpr. */
#include "cli/help.h"

#include <string.h>

static const char function[] =
    "_dpr() {\n"
    "    local typed=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} at=1 command word\n"
    "    COMPREPLY=()\n"
    "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $typed == = ]] && typed=\n"
    "    while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; do at=$((at + 1)); done\n"
    "    ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == help && $typed != -* ]] && at=$((at + 1))\n"
    "    command=${COMP_WORDS[at],,}\n"
    "    local offered=()\n"
    "    if ((at == COMP_CWORD)); then\n"
    "        _dpr_offer\n"
    "    elif _dpr_offer \"$command verbs\" && ((at + 1 == COMP_CWORD)); then\n"
    "        :\n"
    "    else\n"
    "        ((${#offered[@]} > 0)) && command+=\" ${COMP_WORDS[at + 1],,}\"\n"
    "        if [[ $typed == -* ]]; then\n"
    "            _dpr_offer \"$command options\"\n"
    "        elif ! { [[ $option == --* ]] && _dpr_offer \"$command $option\"; }; then\n"
    "            _dpr_offer \"$command keywords\" && compopt -o nospace 2>/dev/null\n"
    "        fi\n"
    "    fi\n"
    "    for word in \"${offered[@]}\"; do\n"
    "        [[ ${word,,} == \"${typed,,}\"* ]] && COMPREPLY+=(\"$word\")\n"
    "    done\n"
    "    return 0\n"
    "}\n"
    "\n"
    "complete -o default -F _dpr dpr\n";

/* With no words, the shell offers files. */
static void add_case(Buffer *script, const char *subject, const TextList *words, Arena *arena)
{
    buffer_format(script, "    '%s') offered=(", subject);
    for (size_t i = 0; i < words->count; i++)
        buffer_format(script, "%s%s", i > 0 ? " " : "", text_shell_word(arena, words->items[i]));
    buffer_add(script, ") ;;\n");
}

static void add_command(Buffer *script, const Command *command, bool in_cl, Arena *arena)
{
    const char *name = in_cl ? text_lower(arena, command->cl) : command->words;
    const TextList options = command_options(command, arena);
    TextList keywords = {0};
    add_case(script, arena_format(arena, "%s options", name), &options, arena);
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        const TextList choices =
            each->kind == KIND_CHOICE ? parameter_spellings(each, false, arena) : (TextList){0};
        if (each->option && each->kind != KIND_FLAG && (in_cl || choices.count > 0))
            add_case(script, arena_format(arena, "%s --%s", name, each->option), &choices, arena);
        if (in_cl && each->keyword && !each->ignored)
            texts_add(arena, &keywords, arena_format(arena, "%s\\(", each->keyword));
    }
    if (in_cl)
        add_case(script, arena_format(arena, "%s keywords", name), &keywords, arena);
}

void help_add_completion(Buffer *script, Arena *arena)
{
    TextList firsts = {0};
    buffer_add(script, "# shellcheck shell=bash\n# Completion for dpr, written by 'dpr help --bash'.\n\n"
                       "_dpr_offer() {\n    case ${1-} in\n");
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        const char *first = arena_copy(arena, command->words, strcspn(command->words, " "));
        const TextList verbs = command_verbs(first, arena);
        if (texts_find(&firsts, first) == NOT_FOUND) {
            texts_add(arena, &firsts, first);
            if (verbs.count > 0)
                add_case(script, arena_format(arena, "%s verbs", first), &verbs, arena);
        }
        if (command->example)
            add_command(script, command, false, arena);
        if (command->cl) {
            texts_add(arena, &firsts, command->cl);
            add_command(script, command, true, arena);
        }
    }
    texts_add(arena, &firsts, "--help");
    texts_add(arena, &firsts, "--version");
    add_case(script, "", &firsts, arena);
    buffer_format(script, "    *) offered=() && return 1 ;;\n    esac\n}\n\n%s", function);
}

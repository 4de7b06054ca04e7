#include "cli/script/cl_program.h"

#include "cli/suggest.h"
#include "cli/words.h"

#include <string.h>

typedef bool Builtin(Program *program, const ClCommand *command, Arena *arena, Error *error);

static size_t find_slot(const ClCommand *command, const TextList *keywords, size_t index, Arena *arena,
                        Error *error)
{
    const ClItem *item = &command->parameters.items[index];
    if (!item->keyword) {
        if (index < keywords->count && (index == 0 || !item[-1].keyword))
            return index;
        script_error(error, item->place, "%s has no position for this value", command->name);
        return NOT_FOUND;
    }
    const size_t slot = texts_find(keywords, item->keyword);
    if (slot == NOT_FOUND) {
        script_error(error, item->place, "%s has no keyword %s here", command->name,
                     argument_excerpt(item->keyword, arena));
        suggest_instead(item->keyword, keywords, error);
    }
    return slot;
}

bool program_bind(const ClCommand *command, const Signature *signature, Arena *arena,
                  ClList values[MOST_KEYWORDS], Error *error)
{
    TextList keywords = {0};
    for (size_t i = 0; i < MOST_KEYWORDS; i++) {
        values[i] = (ClList){0};
        if (signature->keywords[i])
            texts_add(arena, &keywords, signature->keywords[i]);
    }
    for (size_t i = 0; i < command->parameters.count; i++) {
        ClItem *item = &command->parameters.items[i];
        const size_t slot = find_slot(command, &keywords, i, arena, error);
        if (slot >= keywords.count)
            return false;
        if (values[slot].count > 0)
            return FAIL_AT(error, item->place, "%s is given twice", keywords.items[slot]);
        if (!(cl_is_special(item) && text_equal_fold(item->text, "*N")))
            values[slot] = item->text ? (ClList){item, 1} : item->list;
    }
    for (size_t i = 0; i < signature->required; i++)
        if (values[i].count == 0)
            return FAIL_AT(error, command->place, "%s needs %s", command->name, signature->keywords[i]);
    return true;
}

/* An expression may stand in parentheses of its own. */
static bool take_single(const ClList *list, const ClItem **single, Error *error)
{
    const ClItem *item = &list->items[0];
    if (list->count == 1 && !item->text && !item->keyword && item->list.count > 0)
        return take_single(&item->list, single, error);
    *single = item;
    if (list->count == 1 && item->text)
        return true;
    script_error(error, list->items[list->count > 1].place, "only one value can stand here");
    return FAIL_ADVISING(error,
                         "dpr works out no expressions but *CAT, *BCAT and *TCAT. Put text with blanks "
                         "or parentheses in apostrophes.");
}

static bool evaluate(const Program *program, const ClList *list, Arena *arena, const ClItem **value,
                     Error *error)
{
    ClList expanded;
    return variables_expand(&program->variables, list, arena, &expanded, error) &&
           take_single(&expanded, value, error);
}

static bool assign(Program *program, const ClList *name, const ClList *expression, Arena *arena, Error *error)
{
    const ClItem *target = NULL;
    const ClItem *value = NULL;
    if (!take_single(name, &target, error) || !evaluate(program, expression, arena, &value, error))
        return false;
    Variable *variable = variables_find(&program->variables, target, error);
    return variable && (program->is_supposed ? variable_check(variable, value->text, value->place, error)
                                             : variable_assign(variable, value->text, value->place, error));
}

bool program_declare(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    static const Signature signature = {{"VAR", "TYPE", "LEN", "VALUE"}, 2};
    ClList values[MOST_KEYWORDS];
    const ClItem *name = NULL;
    const ClItem *type = NULL;
    return program_bind(command, &signature, arena, values, error) && take_single(&values[0], &name, error) &&
           take_single(&values[1], &type, error) &&
           variables_declare(&program->variables, name, type, values[2].items, error) &&
           (values[3].count == 0 || assign(program, &values[0], &values[3], arena, error));
}

static bool change_variable(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    static const Signature signature = {{"VAR", "VALUE"}, 2};
    ClList values[MOST_KEYWORDS];
    return program_bind(command, &signature, arena, values, error) &&
           assign(program, &values[0], &values[1], arena, error);
}

static bool go_to(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    static const Signature signature = {{"CMDLBL"}, 1};
    ClList values[MOST_KEYWORDS];
    const ClItem *label = NULL;
    if (!program_bind(command, &signature, arena, values, error) || !take_single(&values[0], &label, error))
        return false;
    program->jump = *label;
    return true;
}

static bool leave(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    ClList values[MOST_KEYWORDS];
    program->returned = true;
    return program_bind(command, &(Signature){0}, arena, values, error);
}

/* dpr has no message files, so MSGDTA stands for the text, as it does with CPF9898. */
static bool send_message(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    enum {
        TEXT,
        ID,
        DATA,
        TYPE
    };
    static const Signature signature = {
        {"MSG", "MSGID", "MSGDTA", "MSGTYPE", "MSGF", "TOPGMQ", "TOMSGQ", "TOUSR"}, 0};
    ClList values[MOST_KEYWORDS];
    const ClItem *text = NULL;
    const ClItem *type = &(ClItem){0};
    if (!program_bind(command, &signature, arena, values, error))
        return false;
    const ClList *said = &values[values[TEXT].count > 0 ? TEXT : values[DATA].count > 0 ? DATA : ID];
    if (said->count == 0)
        return FAIL_AT(error, command->place, "SNDPGMMSG needs MSG");
    if (!evaluate(program, said, arena, &text, error) ||
        (values[TYPE].count > 0 && !evaluate(program, &values[TYPE], arena, &type, error)))
        return false;
    if (!program->performer->perform)
        return true;
    program->escaped = text_equal_fold(type->text, "*ESCAPE");
    if (program->escaped)
        return FAIL(error, MSG_SCRIPT_STOPPED, "%s", text->text);
    log_notice(program->performer->log, MSG_SCRIPT_SAYS, "%s", text->text);
    return true;
}

static bool pass_over(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    ClList expanded;
    performer_note_ignored(program->performer, command->place, command->name,
                           text_equal(command->name, "INZDPRCAP")
                               ? "a registration counts as soon as it is made"
                               : "dpr has no library list");
    return variables_expand(&program->variables, &command->parameters, arena, &expanded, error);
}

static bool hand_over(const Program *program, const ClCommand *command, const Arguments *arguments,
                      Error *error)
{
    return performer_take(program->performer,
                          &(ScriptCommand){.arguments = arguments, .place = command->place}, error);
}

/* DPR and then any command as a shell would get it. */
static bool do_in_words(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    ClList items;
    TextList words = {0};
    Arguments arguments;
    if (command->parameters.count == 0)
        return FAIL(error, MSG_USAGE, "DPR needs a command, as in DPR status");
    if (!variables_expand(&program->variables, &command->parameters, arena, &items, error))
        return false;
    for (size_t i = 0; i < items.count; i++) {
        const ClItem *word = NULL;
        if (!take_single(&(ClList){&items.items[i], 1}, &word, error))
            return false;
        texts_add(arena, &words, word->text);
    }
    return words_parse(&words, arena, &arguments, error) && hand_over(program, command, &arguments, error);
}

static bool do_in_cl(const Program *program, const Command *found, const ClCommand *command, Arena *arena,
                     Error *error)
{
    Arguments arguments = {.arena = arena, .command = found, .in_cl = true};
    ClList parameters;
    if (!variables_expand(&program->variables, &command->parameters, arena, &parameters, error))
        return false;
    if (!arguments_add_cl(&arguments, &parameters, error) || !arguments_complete(&arguments, error))
        return arguments_refuse(&arguments, error);
    return hand_over(program, command, &arguments, error);
}

static bool is_among(const char *name, const char *names, Arena *arena)
{
    return strstr(names, arena_format(arena, " %s ", name)) != NULL;
}

static bool refuse_unknown(const ClCommand *command, TextList *known, Arena *arena, Error *error)
{
    static const char *const others[] = {"PGM", "ENDPGM", "DCL", "MONMSG"};
    const char *name = argument_excerpt(command->name, arena);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        texts_add(arena, known, others[i]);
    if (is_among(name, " PGM ENDPGM DCL MONMSG ", arena))
        return FAIL(error, MSG_USAGE, "%s cannot stand here", name);
    if (is_among(name, " IF ELSE DO ENDDO DOWHILE DOUNTIL DOFOR SELECT WHEN CALL CALLSUBR SUBR SBMJOB ",
                 arena)) {
        error_set(error, MSG_USAGE, "dpr does not run %s", name);
        return FAIL_ADVISING(error, "A script runs from top to bottom, with MONMSG, GOTO and RETURN.");
    }
    error_set(error, MSG_USAGE, "dpr has no CL command %s", name);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (text_equal_fold(name, arena_copy(arena, commands[i].words, strcspn(commands[i].words, " "))))
            error_advise(error, "Put DPR before a command that is spelled in words.");
    suggest_instead(name, known, error);
    return FAIL_ADVISING(error, "'dpr --help' lists the commands.");
}

static bool dispatch(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    static const struct {
        const char *name;
        Builtin *action;
    } own[] = {{"DPR", do_in_words},    {"CHGVAR", change_variable}, {"GOTO", go_to},
               {"RETURN", leave},       {"SNDPGMMSG", send_message}, {"ADDLIBLE", pass_over},
               {"RMVLIBLE", pass_over}, {"INZDPRCAP", pass_over}};
    TextList known = {0};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (text_equal(own[i].name, command->name))
            return own[i].action(program, command, arena, error);
        texts_add(arena, &known, own[i].name);
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (text_equal(commands[i].cl, command->name))
            return do_in_cl(program, &commands[i], command, arena, error);
        texts_add(arena, &known, commands[i].cl);
    }
    return refuse_unknown(command, &known, arena, error);
}

bool program_do(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    return dispatch(program, command, arena, error) || cl_fail_at(command->place, error);
}

#include "cli/args/command_line.h"
#include "cli/args/suggest.h"
#include "cli/script/cl_source.h"
#include "cli/script/cl_variables.h"

#include <string.h>

typedef struct Program {
    ScriptExecutor *executor;
    Variables variables;
    bool only_checking; /* an EXEC is only being checked, so CHGVAR changes nothing */
    ClItem jump;        /* the label that GOTO jumps to; it has no text otherwise */
    bool returned;
    bool escaped; /* SNDPGMMSG has ended it with a failure, which no MONMSG handles */
} Program;

/* The parameters of one of CL's own commands. */
enum {
    MOST_KEYWORDS = 10
};

typedef struct Signature {
    const char *keywords[MOST_KEYWORDS]; /* in the order of their positions */
    size_t required;
} Signature;

typedef bool Builtin(Program *program, const ClCommand *command, Arena *arena, Error *error);

static size_t find_slot(const ClCommand *command, const TextList *keywords, size_t index, Arena *arena,
                        Error *error)
{
    const ClItem *item = &command->parameters.items[index];
    if (!item->keyword) {
        if (index < keywords->count && (index == 0 || !item[-1].keyword))
            return index;
        script_error(error, item->location, "%s has no position for this value", command->name);
        return NOT_FOUND;
    }
    const size_t slot = texts_find(keywords, item->keyword);
    if (slot == NOT_FOUND) {
        script_error(error, item->location, "%s has no keyword %s here", command->name,
                     argument_excerpt(item->keyword, arena));
        suggest_instead(item->keyword, keywords, error);
    }
    return slot;
}

/* `values` gets a list for each keyword, which is empty where that is not given. */
static bool program_bind(const ClCommand *command, const Signature *signature, Arena *arena,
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
            return FAIL_AT(error, item->location, "%s is given twice", keywords.items[slot]);
        if (!(cl_is_special(item) && text_equal_fold(item->text, "*N")))
            values[slot] = item->text ? (ClList){item, 1} : item->list;
    }
    for (size_t i = 0; i < signature->required; i++)
        if (values[i].count == 0)
            return FAIL_AT(error, command->location, "%s needs %s", command->name, signature->keywords[i]);
    return true;
}

/* An expression may be in parentheses of its own. */
static bool take_single(const ClList *list, const ClItem **single, Error *error)
{
    const ClItem *item = &list->items[0];
    if (list->count == 1 && !item->text && !item->keyword && item->list.count > 0)
        return take_single(&item->list, single, error);
    *single = item;
    if (list->count == 1 && item->text)
        return true;
    script_error(error, list->items[list->count > 1].location, "only one value can stand here");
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
    return variable &&
           (program->only_checking ? variable_check(variable, value->text, value->location, error)
                                   : variable_assign(variable, value->text, value->location, error));
}

static bool program_declare(Program *program, const ClCommand *command, Arena *arena, Error *error)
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

/* dpr has no message files, so MSGDTA is the text, as it does with CPF9898. */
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
        return FAIL_AT(error, command->location, "SNDPGMMSG needs MSG");
    if (!evaluate(program, said, arena, &text, error) ||
        (values[TYPE].count > 0 && !evaluate(program, &values[TYPE], arena, &type, error)))
        return false;
    if (!program->executor->execute)
        return true;
    program->escaped = text_equal_fold(type->text, "*ESCAPE");
    if (program->escaped)
        return FAIL(error, MSG_SCRIPT_STOPPED, "%s", text->text);
    log_notice(program->executor->log, MSG_SCRIPT_SAYS, "%s", text->text);
    return true;
}

static bool ignore_command(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    ClList expanded;
    executor_note_ignored(program->executor, command->location, command->name,
                          text_equal(command->name, "INZDPRCAP")
                              ? "a registration counts as soon as it is made"
                              : "dpr has no library list");
    return variables_expand(&program->variables, &command->parameters, arena, &expanded, error);
}

static bool submit(const Program *program, const ClCommand *command, const Arguments *arguments, Error *error)
{
    return executor_submit(program->executor,
                           &(ScriptCommand){.arguments = arguments, .location = command->location}, error);
}

/* Runs DPR followed by a command's words, as they would be typed in a shell. */
static bool run_in_words(Program *program, const ClCommand *command, Arena *arena, Error *error)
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
    return command_line_parse(&words, arena, &arguments, error) &&
           submit(program, command, &arguments, error);
}

static bool run_in_cl(const Program *program, const Command *found, const ClCommand *command, Arena *arena,
                      Error *error)
{
    Arguments arguments = {.arena = arena, .command = found, .in_cl = true};
    ClList parameters;
    if (!variables_expand(&program->variables, &command->parameters, arena, &parameters, error))
        return false;
    if (!arguments_add_cl(&arguments, &parameters, error) || !arguments_complete(&arguments, error))
        return arguments_refuse(&arguments, error);
    return submit(program, command, &arguments, error);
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
    } own[] = {{"DPR", run_in_words},
               {"CHGVAR", change_variable},
               {"GOTO", go_to},
               {"RETURN", leave},
               {"SNDPGMMSG", send_message},
               {"ADDLIBLE", ignore_command},
               {"RMVLIBLE", ignore_command},
               {"INZDPRCAP", ignore_command}};
    TextList known = {0};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (text_equal(own[i].name, command->name))
            return own[i].action(program, command, arena, error);
        texts_add(arena, &known, own[i].name);
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (text_equal(commands[i].cl, command->name))
            return run_in_cl(program, &commands[i], command, arena, error);
        texts_add(arena, &known, commands[i].cl);
    }
    return refuse_unknown(command, &known, arena, error);
}

/* Runs any command but PGM, ENDPGM, DCL and MONMSG. */
static bool run_command(Program *program, const ClCommand *command, Arena *arena, Error *error)
{
    return dispatch(program, command, arena, error) || cl_fail_at(command->location, error);
}

/*
 * ---- Control flow ----
 *
 * GOTO jumps only forward, so every program ends. Only each command's location is kept, and it is parsed
 * again when it runs, so a long file takes little memory.
 */

enum {
    MESSAGE_ID_SIZE = 7,
    MOST_MONITORED = 50,
    MOST_MONITORS = 100,
    MOST_LABELS = 1000
};

typedef struct Line {
    ClSource source;
    Location location;
    const char *name; /* NULL where a label stands alone */
} Line;

typedef struct Interpreter {
    Program program;
    Arena script_arena;
    Arena scratch; /* for one command */
    struct {
        Line *items;
        size_t count;
    } lines;
    TextList labels;
    size_t labelled[MOST_LABELS]; /* the line of each label */
    size_t monitors;              /* the line at which the program-level MONMSG commands start */
} Interpreter;

typedef struct Monitor {
    ClList ids;
    ClCommand exec; /* it has no name if the failure is only ignored */
} Monitor;

static bool add_label(Interpreter *interpreter, const ClCommand *command, Error *error)
{
    if (texts_find(&interpreter->labels, command->label) != NOT_FOUND)
        return FAIL_AT(error, command->location, "this line's label is used twice");
    if (interpreter->labels.count == MOST_LABELS)
        return FAIL_AT(error, command->location, "a script has at most %d labels", MOST_LABELS);
    interpreter->labelled[interpreter->labels.count] = interpreter->lines.count;
    texts_add(&interpreter->script_arena, &interpreter->labels,
              arena_text(&interpreter->script_arena, command->label));
    return true;
}

static bool find_lines(Interpreter *interpreter, const ScriptText *script, Error *error)
{
    for (ClSource source = cl_source_start(script);;) {
        const ClSource start = source;
        ClCommand command;
        if (!cl_source_next(&source, &interpreter->scratch, &command, error))
            return false;
        if (!command.name && !command.label)
            return true;
        if (interpreter->lines.count == MOST_SCRIPT_STATEMENTS)
            return FAIL_AT(error, command.location, "a script has at most %d commands",
                           MOST_SCRIPT_STATEMENTS);
        if (command.label && !add_label(interpreter, &command, error))
            return false;
        *LIST_PUSH(&interpreter->script_arena, interpreter->lines) =
            (Line){start, command.location, arena_text(&interpreter->script_arena, command.name)};
    }
}

static bool line_is(const Interpreter *interpreter, size_t line, const char *name)
{
    return line < interpreter->lines.count && text_equal(interpreter->lines.items[line].name, name);
}

static bool read_line(Interpreter *interpreter, size_t line, ClCommand *command, Error *error)
{
    ClSource source = interpreter->lines.items[line].source;
    return cl_source_next(&source, &interpreter->scratch, command, error);
}

/* A parameter whose DCL has a VALUE may be left out. */
static bool take_arguments(Interpreter *interpreter, const ScriptText *script, Error *error)
{
    static const Signature signature = {{"PARM"}, 0};
    const TextList *given = &script->arguments;
    ClList values[MOST_KEYWORDS] = {{0}};
    ClCommand header = {.location = {1, 1, script->name}};
    if (line_is(interpreter, 0, "PGM") &&
        !(read_line(interpreter, 0, &header, error) &&
          program_bind(&header, &signature, &interpreter->scratch, values, error)))
        return false;
    if (given->count > values[0].count)
        return FAIL_AT(error, header.location, "PGM PARM takes %zu argument%s, and the script was given %zu",
                       values[0].count, text_plural((int64_t)values[0].count), given->count);
    for (size_t i = 0; i < values[0].count; i++) {
        const ClItem *name = &values[0].items[i];
        Variable *variable = variables_find(&interpreter->program.variables, name, error);
        if (!variable ||
            (i < given->count && !variable_assign(variable, given->items[i], name->location, error)))
            return false;
        if (!variable->has_value) {
            script_error(error, name->location, "%s has got no argument", variable->name);
            return FAIL_ADVISING(error, "Give its value after the script's name.");
        }
    }
    return true;
}

static bool is_message_id(const char *text)
{
    bool is = text && strlen(text) == MESSAGE_ID_SIZE && !char_is_digit(*text);
    for (size_t i = 0; is && i < MESSAGE_ID_SIZE; i++)
        is = char_is_word(text[i]);
    return is;
}

static bool read_monitor(Interpreter *interpreter, size_t line, Monitor *monitor, Error *error)
{
    static const Signature signature = {{"MSGID", "CMPDTA", "EXEC"}, 1};
    ClList values[MOST_KEYWORDS];
    ClCommand command;
    if (!read_line(interpreter, line, &command, error) ||
        !program_bind(&command, &signature, &interpreter->scratch, values, error))
        return false;
    *monitor = (Monitor){.ids = values[0]};
    if (monitor->ids.count > MOST_MONITORED)
        return FAIL_AT(error, command.location, "MSGID takes at most %d ids", MOST_MONITORED);
    for (size_t i = 0; i < monitor->ids.count; i++)
        if (!is_message_id(monitor->ids.items[i].text))
            return FAIL_AT(error, monitor->ids.items[i].location,
                           "MSGID takes ids such as ASN3254 or CPF0000");
    if (values[1].count > 0 && !text_equal_fold(values[1].items[0].text, "*NONE")) {
        script_error(error, values[1].items[0].location,
                     "this is CMPDTA, and dpr's messages have no data to compare");
        return FAIL_ADVISING(error, "Several ids stand in parentheses, and a command in EXEC().");
    }
    return values[2].count == 0 || cl_command_make(values[2], &interpreter->scratch, &monitor->exec, error);
}

/* Two or four zeros at the end stand for any digits. CPF9999 is what every unhandled failure becomes. */
static bool is_monitored(const Monitor *monitor, const char *code, Arena *arena)
{
    for (size_t i = 0; i < monitor->ids.count; i++) {
        const char *id = monitor->ids.items[i].text;
        const size_t zeros = text_ends_fold(id, "0000") ? 4 : text_ends_fold(id, "00") ? 2 : 0;
        const char *start = arena_copy(arena, id, MESSAGE_ID_SIZE - zeros);
        if (text_starts_fold(code, start) || text_starts_fold("CPF9999", start))
            return true;
    }
    return false;
}

/* Runs the command, and updates `next` if it jumps. A check always continues with the next line. */
static bool run_and_jump(Interpreter *interpreter, const ClCommand *command, size_t line, size_t *next,
                         Error *error)
{
    Program *program = &interpreter->program;
    program->jump = (ClItem){0};
    program->returned = false;
    if (!run_command(program, command, &interpreter->scratch, error))
        return false;
    size_t wanted = program->returned ? interpreter->lines.count : *next;
    if (program->jump.text) {
        const size_t label =
            texts_find(&interpreter->labels, text_upper(&interpreter->scratch, program->jump.text));
        if (label == NOT_FOUND) {
            script_error(error, program->jump.location, "no line has this label");
            return suggest_instead(program->jump.text, &interpreter->labels, error);
        }
        wanted = interpreter->labelled[label];
        if (wanted <= line)
            return FAIL_AT(error, program->jump.location,
                           "GOTO leads only forward, and this label lies behind");
    }
    *next = program->executor->execute ? wanted : *next;
    return true;
}

/* Moves `line` past the MONMSG commands that start there. */
static bool pass_monitors(Interpreter *interpreter, size_t *line, Error *error)
{
    Program *program = &interpreter->program;
    for (const size_t first = *line; line_is(interpreter, *line, "MONMSG"); ++*line) {
        Monitor monitor;
        size_t next = 0;
        if (*line - first == MOST_MONITORS)
            return FAIL_AT(error, interpreter->lines.items[*line].location,
                           "at most %d MONMSG can follow each other", MOST_MONITORS);
        if (program->executor->execute)
            continue;
        program->only_checking = true;
        if (!read_monitor(interpreter, *line, &monitor, error) ||
            (monitor.exec.name && !run_and_jump(interpreter, &monitor.exec, *line, &next, error)))
            return false;
        program->only_checking = false;
    }
    return true;
}

/* Tries the command's own MONMSGs, and then the program's. `failure` is kept if none handles it. */
static bool handle(Interpreter *interpreter, size_t line, size_t *next, Error *failure)
{
    const size_t starts[] = {line + 1, interpreter->monitors};
    for (size_t s = 0; s < COUNT_OF(starts); s++) {
        for (size_t at = starts[s]; line_is(interpreter, at, "MONMSG"); at++) {
            Monitor monitor;
            if (!read_monitor(interpreter, at, &monitor, failure))
                return false;
            if (!is_monitored(&monitor, message_code(failure->id), &interpreter->scratch))
                continue;
            log_error(interpreter->program.executor->log, SEVERITY_WARNING, failure);
            error_clear(failure);
            return !monitor.exec.name || run_and_jump(interpreter, &monitor.exec, line, next, failure);
        }
    }
    return false;
}

static bool run_line(Interpreter *interpreter, size_t line, size_t *next, Error *error)
{
    const ScriptExecutor *executor = interpreter->program.executor;
    ClCommand command;
    if (!interpreter->lines.items[line].name)
        return true;
    if (line_is(interpreter, line, "ENDPGM"))
        return *next == interpreter->lines.count ||
               FAIL_AT(error, interpreter->lines.items[*next].location, "nothing can follow ENDPGM");
    if (executor->execute && !pass_monitors(interpreter, next, error))
        return false;
    if (read_line(interpreter, line, &command, error) &&
        run_and_jump(interpreter, &command, line, next, error))
        return executor->execute || pass_monitors(interpreter, next, error);
    return executor->execute && !executor->ended && !interpreter->program.escaped &&
           handle(interpreter, line, next, error);
}

static bool interpret(Interpreter *interpreter, const ScriptText *script, Error *error)
{
    size_t line = line_is(interpreter, 0, "PGM");
    for (ClCommand command; line_is(interpreter, line, "DCL"); line++)
        if (!read_line(interpreter, line, &command, error) ||
            !program_declare(&interpreter->program, &command, &interpreter->scratch, error))
            return false;
    interpreter->monitors = line;
    if (!take_arguments(interpreter, script, error) || !pass_monitors(interpreter, &line, error))
        return false;
    for (size_t next = 0; line < interpreter->lines.count && !interpreter->program.executor->ended;
         line = next) {
        next = line + 1;
        if (!run_line(interpreter, line, &next, error))
            return false;
    }
    return true;
}

bool cl_execute(const ScriptText *script, ScriptExecutor *executor, Error *error)
{
    Interpreter interpreter = {.program.executor = executor};
    const bool ok = find_lines(&interpreter, script, error) && interpret(&interpreter, script, error);
    variables_free(&interpreter.program.variables);
    arena_free(&interpreter.scratch);
    arena_free(&interpreter.script_arena);
    return ok;
}

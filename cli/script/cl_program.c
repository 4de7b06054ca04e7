/*
 * The order in which a CL program's commands run. GOTO leads only forward, so every program ends. Only the
 * place of each command is kept, and it is read again when its turn comes, so a long file takes little
 * memory.
 */
#include "cli/script/cl_program.h"

#include "cli/suggest.h"

#include <string.h>

enum {
    MESSAGE_ID_SIZE = 7,
    MOST_MONITORED = 50,
    MOST_MONITORS = 100,
    MOST_LABELS = 1000
};

typedef struct Line {
    ClSource source;
    Place place;
    const char *name; /* NULL where a label stands alone */
} Line;

typedef struct Walk {
    Program program;
    Arena lasting;
    Arena scratch; /* for one command */
    struct {
        Line *items;
        size_t count;
    } lines;
    TextList labels;
    size_t labelled[MOST_LABELS]; /* the line of each */
    size_t monitors;              /* the line at which those for the whole program start */
} Walk;

typedef struct Monitor {
    ClList ids;
    ClCommand exec; /* it has no name where the failure is only passed over */
} Monitor;

static bool add_label(Walk *walk, const ClCommand *command, Error *error)
{
    if (texts_find(&walk->labels, command->label) != NOT_FOUND)
        return FAIL_AT(error, command->place, "this line's label is used twice");
    if (walk->labels.count == MOST_LABELS)
        return FAIL_AT(error, command->place, "a script has at most %d labels", MOST_LABELS);
    walk->labelled[walk->labels.count] = walk->lines.count;
    texts_add(&walk->lasting, &walk->labels, arena_text(&walk->lasting, command->label));
    return true;
}

static bool find_lines(Walk *walk, const ScriptText *script, Error *error)
{
    for (ClSource source = cl_source_start(script);;) {
        const ClSource start = source;
        ClCommand command;
        if (!cl_source_next(&source, &walk->scratch, &command, error))
            return false;
        if (!command.name && !command.label)
            return true;
        if (walk->lines.count == MOST_SCRIPT_STATEMENTS)
            return FAIL_AT(error, command.place, "a script has at most %d commands", MOST_SCRIPT_STATEMENTS);
        if (command.label && !add_label(walk, &command, error))
            return false;
        *LIST_PUSH(&walk->lasting, walk->lines) =
            (Line){start, command.place, arena_text(&walk->lasting, command.name)};
    }
}

static bool line_is(const Walk *walk, size_t line, const char *name)
{
    return line < walk->lines.count && text_equal(walk->lines.items[line].name, name);
}

static bool read_line(Walk *walk, size_t line, ClCommand *command, Error *error)
{
    ClSource source = walk->lines.items[line].source;
    return cl_source_next(&source, &walk->scratch, command, error);
}

/* A parameter whose DCL has a VALUE may be left out. */
static bool take_arguments(Walk *walk, const ScriptText *script, Error *error)
{
    static const Signature signature = {{"PARM"}, 0};
    const TextList *given = &script->arguments;
    ClList values[MOST_KEYWORDS] = {{0}};
    ClCommand header = {.place = {1, 1, script->name}};
    if (line_is(walk, 0, "PGM") && !(read_line(walk, 0, &header, error) &&
                                     program_bind(&header, &signature, &walk->scratch, values, error)))
        return false;
    if (given->count > values[0].count)
        return FAIL_AT(error, header.place, "PGM PARM takes %zu argument%s, and the script was given %zu",
                       values[0].count, text_plural((int64_t)values[0].count), given->count);
    for (size_t i = 0; i < values[0].count; i++) {
        const ClItem *name = &values[0].items[i];
        Variable *variable = variables_find(&walk->program.variables, name, error);
        if (!variable ||
            (i < given->count && !variable_assign(variable, given->items[i], name->place, error)))
            return false;
        if (!variable->has_value) {
            script_error(error, name->place, "%s has got no argument", variable->name);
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

static bool read_monitor(Walk *walk, size_t line, Monitor *monitor, Error *error)
{
    static const Signature signature = {{"MSGID", "CMPDTA", "EXEC"}, 1};
    ClList values[MOST_KEYWORDS];
    ClCommand command;
    if (!read_line(walk, line, &command, error) ||
        !program_bind(&command, &signature, &walk->scratch, values, error))
        return false;
    *monitor = (Monitor){.ids = values[0]};
    if (monitor->ids.count > MOST_MONITORED)
        return FAIL_AT(error, command.place, "MSGID takes at most %d ids", MOST_MONITORED);
    for (size_t i = 0; i < monitor->ids.count; i++)
        if (!is_message_id(monitor->ids.items[i].text))
            return FAIL_AT(error, monitor->ids.items[i].place, "MSGID takes ids such as ASN3254 or CPF0000");
    if (values[1].count > 0 && !text_equal_fold(values[1].items[0].text, "*NONE")) {
        script_error(error, values[1].items[0].place,
                     "this is CMPDTA, and dpr's messages have no data to compare");
        return FAIL_ADVISING(error, "Several ids stand in parentheses, and a command in EXEC().");
    }
    return values[2].count == 0 || cl_command_make(values[2], &walk->scratch, &monitor->exec, error);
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

/* Does the command, and moves `next` where that says so. A check goes on with the next line in any case. */
static bool obey(Walk *walk, const ClCommand *command, size_t line, size_t *next, Error *error)
{
    Program *program = &walk->program;
    program->jump = (ClItem){0};
    program->returned = false;
    if (!program_do(program, command, &walk->scratch, error))
        return false;
    size_t wanted = program->returned ? walk->lines.count : *next;
    if (program->jump.text) {
        const size_t label = texts_find(&walk->labels, text_upper(&walk->scratch, program->jump.text));
        if (label == NOT_FOUND) {
            script_error(error, program->jump.place, "no line has this label");
            return suggest_instead(program->jump.text, &walk->labels, error);
        }
        wanted = walk->labelled[label];
        if (wanted <= line)
            return FAIL_AT(error, program->jump.place, "GOTO leads only forward, and this label lies behind");
    }
    *next = program->performer->perform ? wanted : *next;
    return true;
}

/* Moves `line` past the monitors that start there. */
static bool pass_monitors(Walk *walk, size_t *line, Error *error)
{
    Program *program = &walk->program;
    for (const size_t first = *line; line_is(walk, *line, "MONMSG"); ++*line) {
        Monitor monitor;
        size_t next = 0;
        if (*line - first == MOST_MONITORS)
            return FAIL_AT(error, walk->lines.items[*line].place, "at most %d MONMSG can follow each other",
                           MOST_MONITORS);
        if (program->performer->perform)
            continue;
        program->is_supposed = true;
        if (!read_monitor(walk, *line, &monitor, error) ||
            (monitor.exec.name && !obey(walk, &monitor.exec, *line, &next, error)))
            return false;
        program->is_supposed = false;
    }
    return true;
}

/* The command's own come before those of the program. `failure` stays where none handles it. */
static bool handle(Walk *walk, size_t line, size_t *next, Error *failure)
{
    const size_t starts[] = {line + 1, walk->monitors};
    for (size_t s = 0; s < COUNT_OF(starts); s++) {
        for (size_t at = starts[s]; line_is(walk, at, "MONMSG"); at++) {
            Monitor monitor;
            if (!read_monitor(walk, at, &monitor, failure))
                return false;
            if (!is_monitored(&monitor, message_code(failure->id), &walk->scratch))
                continue;
            log_error(walk->program.performer->log, SEVERITY_WARNING, failure);
            error_clear(failure);
            return !monitor.exec.name || obey(walk, &monitor.exec, line, next, failure);
        }
    }
    return false;
}

static bool do_line(Walk *walk, size_t line, size_t *next, Error *error)
{
    const Performer *performer = walk->program.performer;
    ClCommand command;
    if (!walk->lines.items[line].name)
        return true;
    if (line_is(walk, line, "ENDPGM"))
        return *next == walk->lines.count ||
               FAIL_AT(error, walk->lines.items[*next].place, "nothing can follow ENDPGM");
    if (performer->perform && !pass_monitors(walk, next, error))
        return false;
    if (read_line(walk, line, &command, error) && obey(walk, &command, line, next, error))
        return performer->perform || pass_monitors(walk, next, error);
    return performer->perform && !performer->ended && !walk->program.escaped &&
           handle(walk, line, next, error);
}

static bool walk_through(Walk *walk, const ScriptText *script, Error *error)
{
    size_t line = line_is(walk, 0, "PGM");
    for (ClCommand command; line_is(walk, line, "DCL"); line++)
        if (!read_line(walk, line, &command, error) ||
            !program_declare(&walk->program, &command, &walk->scratch, error))
            return false;
    walk->monitors = line;
    if (!take_arguments(walk, script, error) || !pass_monitors(walk, &line, error))
        return false;
    for (size_t next = 0; line < walk->lines.count && !walk->program.performer->ended; line = next) {
        next = line + 1;
        if (!do_line(walk, line, &next, error))
            return false;
    }
    return true;
}

bool cl_perform(const ScriptText *script, Performer *performer, Error *error)
{
    Walk walk = {.program.performer = performer};
    const bool ok = find_lines(&walk, script, error) && walk_through(&walk, script, error);
    variables_free(&walk.program.variables);
    arena_free(&walk.scratch);
    arena_free(&walk.lasting);
    return ok;
}

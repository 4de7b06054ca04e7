/*
 * Reads what must stay unchanged for a table's captured changes to be complete.
 *
 * TRUNCATE fires no trigger, and neither does dropping or exchanging a partition. All of them give the table
 * a new InnoDB id, as does every ALTER that rewrites the rows. Dropping a column and adding it again rewrites
 * nothing, and shows only in the table's CREATE_TIME. That is in whole seconds, so it is trusted only once
 * its second is over.
 */
#include "dialects/mariadb/capture.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

/* A file's time may lag behind the clock by a tick of the kernel. */
#define FILE_TIME_LAG (20 * MILLISECOND)

enum {
    MOST_WAITS = 3
};

enum {
    TRIGGER_SCHEMA,
    TRIGGER_TABLE,
    TRIGGER_NAME,
    TRIGGER_IS_BEFORE,
    TRIGGER_VERSION,
    TRIGGER_LABEL,
    TRIGGER_DEFINER,
    TRIGGER_CREATED,
    TRIGGER_PROCEDURE
};

typedef struct CaptureReader {
    Session *session;
    Arena *arena;
    ForeignKeyCache keys;
    TextList schemas; /* whose triggers have been read */
    struct {
        Rows *items;
        size_t count;
    } triggers;
    const char *sequence; /* the sequence's InnoDB id; NULL until it is read, and empty if it is gone */
    Rows routines;        /* dpr's own, with the times of their creation */
    bool knows_routines;
    ServerActivity *activity;
    int64_t running; /* ALTER TABLE and TRUNCATE statements that are counted, and may not have ended */
    int64_t began;   /* by the server's clock, when the activity was read */
    int64_t wait;    /* until the newest definition's second is over; 0 where it was when reading began */
    Error *error;
} CaptureReader;

bool mariadb_read_innodb_ids(Session *session, const Name *table, Arena *arena, const char **storage,
                             Error *error)
{
    if (session_query_text(
            session, arena, storage, error,
            "SELECT group_concat(TABLE_ID ORDER BY TABLE_ID) FROM information_schema.INNODB_SYS_TABLES"
            " WHERE BINARY substring_index(NAME, '#', 1) = concat(BINARY CONVERT(%L USING filename), '/',"
            " BINARY CONVERT(%L USING filename))",
            table->schema, table->name))
        return true;
    if (error->kind == ERROR_PERMISSION) {
        buffer_truncate(&error->advice, 0);
        error_advise(
            error,
            "A TRUNCATE fires no trigger, and only a login with the right PROCESS can see that there was one:"
            " GRANT PROCESS ON *.* TO the login.");
    }
    return false;
}

static bool triggers_of(CaptureReader *reader, const char *schema, Rows *rows)
{
    const size_t known = texts_find(&reader->schemas, schema);
    if (known != NOT_FOUND) {
        *rows = reader->triggers.items[known];
        return true;
    }
    if (!session_query(reader->session, reader->arena, rows, reader->error,
                       "SELECT TRIGGER_SCHEMA, EVENT_OBJECT_TABLE, TRIGGER_NAME,"
                       " ACTION_TIMING = 'BEFORE' AND EVENT_MANIPULATION <> 'INSERT',"
                       " concat_ws(' ', TRIGGER_NAME, CREATED, crc32(ACTION_STATEMENT)),"
                       " left(substring_index(ACTION_STATEMENT, ':', 1), 64), DEFINER, CAST(CREATED AS char),"
                       " regexp_substr(ACTION_STATEMENT, '" MARIADB_OWN_PREFIX "[0-9a-f]+_open_[0-9a-f]+')"
                       " FROM information_schema.TRIGGERS"
                       " WHERE EVENT_OBJECT_SCHEMA = %L ORDER BY BINARY TRIGGER_NAME",
                       schema))
        return false;
    texts_add(reader->arena, &reader->schemas, schema);
    *LIST_PUSH(reader->arena, reader->triggers) = *rows;
    return true;
}

/*
 * On a table where a cascade starts, the user's BEFORE triggers count too: one that is newer than dpr's could
 * change the row after dpr's has read it.
 */
static bool add_triggers(CaptureReader *reader, const Name *table, const char *prefix, bool starts_cascade,
                         Buffer *text)
{
    Rows rows;
    if (!triggers_of(reader, table->schema, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = rows_text(&rows, i, TRIGGER_NAME);
        if (text_equal(rows_text(&rows, i, TRIGGER_TABLE), table->name) &&
            (text_starts(name, prefix) || (starts_cascade && rows_flag(&rows, i, TRIGGER_IS_BEFORE) &&
                                           !text_starts(name, MARIADB_OWN_PREFIX))))
            buffer_format(text, "%s;", rows_text(&rows, i, TRIGGER_VERSION));
    }
    return true;
}

/*
 * The parent's name if a cascade passes through it, because the triggers name such tables. Empty for the
 * table where it starts, whose triggers follow a rename.
 */
static const char *name_parent(const CaptureReader *reader, const KeyActionList *actions,
                               const ForeignKey *key)
{
    for (size_t i = 0; i < actions->count; i++)
        if (name_equal(&actions->items[i].key.child, &key->parent))
            return session_format(reader->session, reader->arena, "%T", &key->parent);
    return "";
}

static const char *routine_created(const CaptureReader *reader, const char *name)
{
    for (size_t i = 0; i < reader->routines.count; i++)
        if (text_equal(rows_text(&reader->routines, i, 0), name))
            return rows_text(&reader->routines, i, 1);
    return NULL;
}

/*
 * While its procedure is missing, a trigger records nothing. The procedure is made before the trigger, so one
 * that is newer has been missing. Intact routines add no text, because not every login can see them.
 */
static bool add_routines(CaptureReader *reader, const char *procedure, const char *trigger_created,
                         Buffer *text)
{
    if (!reader->knows_routines &&
        !session_query(reader->session, reader->arena, &reader->routines, reader->error,
                       "SELECT ROUTINE_NAME, CAST(CREATED AS char) FROM information_schema.ROUTINES"
                       " WHERE ROUTINE_SCHEMA = %L AND locate(%L, ROUTINE_NAME) = 1",
                       reader->session->default_schema, MARIADB_OWN_PREFIX))
        return false;
    reader->knows_routines = true;
    const char *created = routine_created(reader, procedure);
    if (!created || !routine_created(reader, mariadb_number_function(reader->session).name))
        buffer_add(text, ";a routine is missing");
    else if (strcmp(created, trigger_created) > 0)
        buffer_format(text, ";%s", created);
    return true;
}

/*
 * Adds what the triggers need beside the change table, and finds whether this login could make better ones.
 * Release 1's have no label and need nothing, and their stored shapes end here.
 */
static bool add_support(CaptureReader *reader, const Capture *capture, const KeyActionList *actions,
                        Shape *shape, Buffer *text)
{
    Session *session = reader->session;
    const Name sequence = mariadb_sequence(session);
    const char *name =
        arena_format(reader->arena, "%sinsert", mariadb_trigger_prefix(&capture->changes, reader->arena));
    Definer planned;
    Rows rows;
    size_t at = 0;
    if (!triggers_of(reader, capture->source.schema, &rows) ||
        !mariadb_plan_definer(session, capture, actions, reader->arena, &planned, reader->error))
        return false;
    while (at < rows.count && !text_equal(rows_text(&rows, at, TRIGGER_NAME), name))
        at++;
    shape->needs_upgrade =
        at == rows.count || !text_starts(rows_text(&rows, at, TRIGGER_LABEL), MARIADB_LABEL_PREFIX);
    if (shape->needs_upgrade)
        return true;
    const char *procedure = rows_text(&rows, at, TRIGGER_PROCEDURE);
    const char *definer = rows_text(&rows, at, TRIGGER_DEFINER);
    shape->needs_upgrade = !text_equal(rows_text(&rows, at, TRIGGER_LABEL),
                                       mariadb_trigger_label(&capture->source, actions, reader->arena)) ||
                           (planned.has_routines && !*procedure) ||
                           (planned.role && !text_equal(definer, planned.role) &&
                            !text_equal(definer, arena_format(reader->arena, "%s@", planned.role)));
    if (!reader->sequence &&
        !mariadb_read_innodb_ids(session, &sequence, reader->arena, &reader->sequence, reader->error))
        return false;
    reader->sequence = reader->sequence ? reader->sequence : "";
    buffer_format(text, ";%s", reader->sequence);
    return !*procedure || !planned.has_routines ||
           add_routines(reader, procedure, rows_text(&rows, at, TRIGGER_CREATED), text);
}

/*
 * Asks for a second reading if CREATE_TIME is too recent: another ALTER in the same second would not change
 * it, and one since the server's counters were read is missing from them.
 */
static void wait_for_definition(CaptureReader *reader, int64_t time, int64_t now)
{
    const int64_t over = time + SECOND + FILE_TIME_LAG;
    if (over <= reader->began || time > now || reader->session->dry_run)
        return;
    const int64_t wait = over > now ? over - now : 1;
    reader->wait = wait > reader->wait ? wait : reader->wait;
}

/* The versions of the capture's triggers in the table's database, whichever tables they are on. */
static bool add_own_triggers(CaptureReader *reader, const char *schema, const char *prefix, Buffer *text)
{
    Rows rows;
    if (!triggers_of(reader, schema, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        if (text_starts(rows_text(&rows, i, TRIGGER_NAME), prefix))
            buffer_format(text, "%s %s;", rows_text(&rows, i, TRIGGER_TABLE),
                          rows_text(&rows, i, TRIGGER_VERSION));
    return true;
}

/* Also fills in the `triggers` and `updating_actions` of `state`. */
static bool read_capture(CaptureReader *reader, const Capture *capture, Shape *shape, TableState *state)
{
    Arena *arena = reader->arena;
    const char *prefix = mariadb_trigger_prefix(&capture->changes, arena);
    const char *changes = NULL;
    Buffer text = {0};
    Buffer fixed = {0};
    KeyActionList actions = {0};
    bool ok = mariadb_read_innodb_ids(reader->session, &capture->source, arena, &shape->parts[SHAPE_STORAGE],
                                      reader->error) &&
              mariadb_read_innodb_ids(reader->session, &capture->changes, arena, &changes, reader->error) &&
              mariadb_find_key_actions(reader->session, &capture->source, &reader->keys, arena, &actions,
                                       reader->error) &&
              add_triggers(reader, &capture->source, prefix, false, &text) &&
              add_own_triggers(reader, capture->source.schema, prefix, &fixed);
    for (size_t i = 0; ok && i < actions.count; i++) {
        const KeyAction *action = &actions.items[i];
        const ForeignKey *key = &action->key;
        const size_t start = text.size;
        buffer_add(&text,
                   session_format(reader->session, arena, "%T (%N) %s (%N) %d %d;", &key->child,
                                  &key->columns, name_parent(reader, &actions, key), &key->parent_columns,
                                  action->on_delete, (int)mariadb_key_action_rule(action)));
        ok = add_triggers(reader, &key->parent, prefix, true, &text);
        if (action->on_delete && key->on_delete == ACTION_CASCADE)
            buffer_add(&fixed, buffer_text(&text) + start);
        else
            texts_add(arena, &state->updating_actions, mariadb_text_mark(buffer_text(&text) + start, arena));
    }
    const size_t start = text.size;
    buffer_add(&text, changes ? changes : "");
    ok = ok && add_support(reader, capture, &actions, shape, &text);
    buffer_add(&fixed, buffer_text(&text) + start);
    state->triggers = mariadb_text_digest(buffer_finish(&fixed, arena));
    shape->activity = reader->activity;
    shape->parts[SHAPE_TRIGGERS] = buffer_finish(&text, arena);
    shape->parts[SHAPE_DEFINITION] = shape->parts[SHAPE_STORAGE];
    return ok;
}

bool mariadb_read_partitions(Session *session, const Name *table, Arena *arena, TextList *names, Error *error)
{
    Rows rows;
    *names = (TextList){0};
    if (!session_query(session, arena, &rows, error,
                       "SELECT DISTINCT PARTITION_NAME FROM information_schema.PARTITIONS"
                       " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L AND PARTITION_NAME IS NOT NULL",
                       table->schema, table->name))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, names, rows_text(&rows, i, 0));
    return true;
}

/* The numbers of TableState in their order, and then its lists, each after a semicolon. */
static bool add_details(const CaptureReader *reader, const Name *table, TableState *state, Shape *shape)
{
    Arena *arena = reader->arena;
    const ServerActivity *activity = reader->activity;
    if (shape->exchangeable &&
        !mariadb_read_partitions(reader->session, table, arena, &state->partitions, reader->error))
        return false;
    for (size_t i = 0; i < state->partitions.count; i++)
        state->partitions.items[i] = mariadb_text_mark(state->partitions.items[i], arena);
    const char *ids = shape->parts[SHAPE_STORAGE];
    shape->details = session_format(reader->session, arena, "%s %q %q %q %q %q %q;%s;%s;%s",
                                    activity->instant_alters, activity->alters, activity->truncates,
                                    reader->running, state->unique_indexes, state->options, state->triggers,
                                    ids ? ids : "", texts_join(arena, &state->partitions, ","),
                                    texts_join(arena, &state->updating_actions, ","));
    return true;
}

static TextList parse_list(const char **at, Arena *arena)
{
    TextList list = {0};
    *at += **at == ';';
    while (char_is_digit(**at)) {
        const size_t size = strcspn(*at, ",;");
        texts_add(arena, &list, arena_copy(arena, *at, size));
        *at += size + ((*at)[size] == ',');
    }
    return list;
}

bool mariadb_parse_table_state(const char *details, Arena *arena, TableState *state)
{
    int64_t *const numbers[] = {&state->server_start, &state->instant_alters, &state->alters,
                                &state->truncates,    &state->running,        &state->unique_indexes,
                                &state->options,      &state->triggers};
    const char *at = details ? details : "";
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end = NULL;
        *numbers[i] = strtoll(at, &end, 10);
        at = end;
    }
    state->ids = parse_list(&at, arena);
    state->partitions = parse_list(&at, arena);
    state->updating_actions = parse_list(&at, arena);
    return state->ids.count > 0;
}

static bool read_shape(CaptureReader *reader, const Capture *capture, Shape *shape)
{
    enum {
        COLUMNS,
        KEYS,
        DEFINED,
        DEFINED_SECOND,
        NOW,
        PARTITIONED,
        OPTIONS,
        UNIQUE_INDEXES
    };
    const Name *name = &capture->source;
    Rows rows;
    *shape = (Shape){0};
    const char *here = session_format(reader->session, reader->arena, "TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                                      name->schema, name->name);
    if (!session_query(
            reader->session, reader->arena, &rows, reader->error,
            "SELECT group_concat(concat_ws(' ', COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME,"
            " GENERATION_EXPRESSION)  ORDER BY ORDINAL_POSITION),"
            " concat_ws(';', group_concat(concat_ws(' ', IS_NULLABLE, COLUMN_DEFAULT, EXTRA, COLUMN_COMMENT)"
            "  ORDER BY ORDINAL_POSITION),"
            "  (SELECT group_concat(concat_ws(' ', INDEX_NAME, NON_UNIQUE, COLUMN_NAME)"
            "   ORDER BY INDEX_NAME, SEQ_IN_INDEX) FROM information_schema.STATISTICS WHERE %s),"
            "  (SELECT group_concat(CONSTRAINT_NAME ORDER BY CONSTRAINT_NAME)"
            "   FROM information_schema.TABLE_CONSTRAINTS WHERE %s)),"
            " CAST(max(t.defined) AS char), floor(unix_timestamp(max(t.defined))),"
            " CAST(unix_timestamp(sysdate(6)) * 1000000 AS SIGNED), max(t.partitioned), max(t.options),"
            " (SELECT group_concat(INDEX_NAME, ' ', SEQ_IN_INDEX, ' ', coalesce(SUB_PART, 0), ' ', "
            "COLUMN_NAME ORDER BY INDEX_NAME, SEQ_IN_INDEX)"
            "  FROM information_schema.STATISTICS WHERE %s AND NOT NON_UNIQUE)"
            " FROM (SELECT CREATE_TIME AS defined, locate('partitioned', CREATE_OPTIONS) > 0 AS partitioned,"
            " CREATE_OPTIONS AS options"
            " FROM information_schema.TABLES WHERE %s LIMIT 1) AS t"
            " STRAIGHT_JOIN information_schema.COLUMNS WHERE %s",
            here, here, here, here, here))
        return false;
    shape->parts[SHAPE_COLUMNS] = rows_text(&rows, 0, COLUMNS);
    shape->parts[SHAPE_KEYS] = rows_text(&rows, 0, KEYS);
    shape->parts[SHAPE_ALTERED] = capture->changes.name ? rows_text(&rows, 0, DEFINED) : NULL;
    shape->exchangeable = rows_integer(&rows, 0, PARTITIONED) != 0;
    if (shape->parts[SHAPE_ALTERED])
        wait_for_definition(reader, rows_integer(&rows, 0, DEFINED_SECOND) * SECOND,
                            rows_integer(&rows, 0, NOW));
    if (!capture->changes.name)
        return mariadb_view_shape(reader->session, name, reader->arena, &shape->parts[SHAPE_QUERY],
                                  reader->error);
    TableState state = {.unique_indexes = mariadb_text_digest(rows_text(&rows, 0, UNIQUE_INDEXES)),
                        .options = mariadb_text_digest(rows_text(&rows, 0, OPTIONS))};
    return read_capture(reader, capture, shape, &state) && add_details(reader, name, &state, shape);
}

/* The server counts a statement when it begins, and the table shows it when it has ended. */
static bool count_running(CaptureReader *reader)
{
    SessionState *state = reader->session->state;
    const int64_t begun = reader->activity->alters + reader->activity->truncates;
    if (begun != state->ddl_ended &&
        !session_query_integer(
            reader->session, &reader->running, reader->error,
            "SELECT count(*) FROM information_schema.PROCESSLIST WHERE ID <> connection_id()"
            " AND INFO_BINARY RLIKE '(?is)\\balter\\b.*\\btable\\b|\\btruncate\\s' AND locate('PROCESSLIST', "
            "INFO) = 0"))
        return false;
    state->ddl_ended = reader->running == 0 ? begun : state->ddl_ended;
    return true;
}

static bool read_all(CaptureReader *reader, const Capture *captures, size_t count, Shape *shapes)
{
    reader->activity = ARENA_NEW(reader->arena, ServerActivity);
    if (!mariadb_read_activity(reader->session, reader->arena, reader->activity, &reader->began,
                               reader->error) ||
        !count_running(reader))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_shape(reader, &captures[i], &shapes[i]))
            return false;
    return true;
}

bool mariadb_read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error)
{
    for (int waits = 0; waits <= MOST_WAITS; waits++) {
        CaptureReader reader = {.session = session, .arena = arena, .error = error};
        if (!read_all(&reader, captures, count, shapes))
            return false;
        if (reader.wait == 0)
            return true;
        log_pause(session->log, reader.wait);
        if (!log_may_continue(session->log, error))
            return false;
    }
    error_set(error, MSG_TABLE_ALTERED, "%s: a captured table keeps being altered", session->address.label);
    error->kind = ERROR_BUSY;
    return false;
}

/*
 * A shape that was read earlier had its second over, so every later ALTER differs from it at once. The
 * counters are read again if they may lack the ALTER that a table shows.
 */
bool mariadb_peek_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error)
{
    CaptureReader reader = {.session = session, .arena = arena, .error = error};
    return read_all(&reader, captures, count, shapes) &&
           (reader.wait == 0 || mariadb_read_activity(session, arena, reader.activity, &reader.began, error));
}

/*
 * Captures what foreign key actions do to a table. InnoDB runs them without firing triggers, so they are
 * logged by a BEFORE trigger on the table where the cascade starts.
 *
 * A path is a chain of actions from that table to the captured one. Its rows are found by following the keys
 * down from OLD, and their new values follow from the actions. A row that several paths reach is logged once,
 * by the first; paths that delete come first. A table's cascade to itself is one step, followed by a
 * recursive query.
 *
 * The parent row may still stay as it is, under IGNORE. So a gap marker is logged with the changes, and the
 * AFTER trigger deletes it. After an update, that trigger fires in any case, and first looks at the children.
 * If the paths are too many or form a cycle, only the marker is logged, and it stays.
 */
#include "dialects/mariadb/capture.h"

/* ---- Finding the actions that reach a table ---- */

Action mariadb_key_action_rule(const KeyAction *action)
{
    return action->on_delete ? action->key.on_delete : action->key.on_update;
}

/* Whether what `first` does to its child rows sets off `second`. */
static bool key_action_sets_off(const KeyAction *first, const KeyAction *second)
{
    const bool deletes = first->on_delete && mariadb_key_action_rule(first) == ACTION_CASCADE;
    if (!name_equal(&first->key.child, &second->key.parent) || deletes != second->on_delete)
        return false;
    for (size_t i = 0; !deletes && i < first->key.columns.count; i++)
        for (size_t p = 0; p < second->key.parent_columns.count; p++)
            if (text_equal_fold(first->key.columns.items[i], second->key.parent_columns.items[p]))
                return true;
    return deletes;
}

static bool is_known(const KeyActionList *actions, const KeyAction *action)
{
    for (size_t i = 0; i < actions->count; i++)
        if (actions->items[i].on_delete == action->on_delete &&
            text_equal(actions->items[i].key.name, action->key.name) &&
            name_equal(&actions->items[i].key.child, &action->key.child))
            return true;
    return false;
}

/*
 * Adds the actions that change this table: all of them, or only those that set off `next`. An ON UPDATE
 * action of a table on itself is left out, because InnoDB refuses it.
 */
static bool add_key_actions(Session *session, Name table, const KeyAction *next, ForeignKeyCache *cache,
                            Arena *arena, KeyActionList *actions, Error *error)
{
    if (texts_find(&cache->schemas, table.schema) == NOT_FOUND) {
        texts_add(arena, &cache->schemas, table.schema);
        if (!mariadb_read_foreign_keys(session, &(Name){table.schema, NULL}, arena, &cache->keys, error))
            return false;
    }
    for (size_t i = 0; i < 2 * cache->keys.count; i++) {
        const KeyAction action = {cache->keys.items[i / 2], i % 2 == 0, ""};
        if (name_equal(&action.key.child, &table) && mariadb_key_action_rule(&action) != ACTION_NONE &&
            (action.on_delete || !name_equal(&action.key.parent, &table)) &&
            (!next || key_action_sets_off(&action, next)) && !is_known(actions, &action))
            *LIST_PUSH(arena, *actions) = action;
    }
    return true;
}

bool mariadb_is_first_action_of_trigger(const KeyActionList *actions, size_t index)
{
    const KeyAction *action = &actions->items[index];
    for (size_t i = 0; i < index; i++)
        if (actions->items[i].on_delete == action->on_delete &&
            name_equal(&actions->items[i].key.parent, &action->key.parent))
            return false;
    return true;
}

static bool find_index(Session *session, KeyAction *action, Arena *arena, Error *error)
{
    const ForeignKey *key = &action->key;
    const char *index = NULL;
    const bool ok = session_query_text(
        session, arena, &index, error,
        "SELECT INDEX_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L"
        " AND SEQ_IN_INDEX <= %z AND INDEX_TYPE = 'BTREE' AND SUB_PART IS NULL AND IGNORED = 'NO'"
        " GROUP BY INDEX_NAME HAVING group_concat(COLUMN_NAME ORDER BY SEQ_IN_INDEX) = %L"
        " ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME LIMIT 1",
        key->child.schema, key->child.name, key->columns.count, texts_join(arena, &key->columns, ","));
    action->index = index ? index : "";
    return ok;
}

bool mariadb_find_key_actions(Session *session, const Name *table, ForeignKeyCache *cache, Arena *arena,
                              KeyActionList *actions, Error *error)
{
    *actions = (KeyActionList){0};
    bool ok = add_key_actions(session, *table, NULL, cache, arena, actions, error);
    for (size_t i = 0; ok && i < actions->count; i++) {
        const KeyAction next = actions->items[i];
        ok = find_index(session, &actions->items[i], arena, error) &&
             add_key_actions(session, next.key.parent, &next, cache, arena, actions, error);
    }
    return ok;
}

/* ---- Logging their changes ---- */

enum {
    MOST_PATHS = 12,
    MOST_STEPS = 2000
};

/* The column gets this value where the condition holds. */
typedef struct CascadeAssignment {
    const char *column;
    const char *value;
    const char *when;
} CascadeAssignment;

typedef struct CascadePath {
    const char *when;  /* the condition under which it acts at all */
    const char *rows;  /* a FROM clause and a WHERE clause that find its rows c */
    const char *match; /* a condition that tells whether it changes a row c */
    bool deletes;
    struct {
        CascadeAssignment *items;
        size_t count;
    } assignments;
} CascadePath;

typedef struct PathSearch {
    TriggerBody *body;
    const KeyActionList *actions;
    bool *used;
    struct {
        CascadePath *items;
        size_t count;
    } paths;
    size_t steps;
    size_t aliases;
    bool gap_only;
} PathSearch;

static const char *columns_of(const TriggerBody *body, const char *row, const TextList *columns)
{
    Sql sql = session_sql(body->session);
    for (size_t i = 0; i < columns->count; i++)
        sql_add_item(&sql, i, ", ", "%s.%I", row, columns->items[i]);
    return sql_finish(&sql, body->arena);
}

static bool is_self_cascade(const KeyAction *action)
{
    return action->on_delete && action->key.on_delete == ACTION_CASCADE &&
           name_equal(&action->key.child, &action->key.parent);
}

/* The index is forced, because a scan would lock rows that the cascade does not reach. */
static const char *child_table(const TriggerBody *body, const KeyAction *action, const char *alias)
{
    return session_format(body->session, body->arena,
                          *action->index ? "%s AS %s FORCE INDEX (%I)" : "%s AS %s",
                          mariadb_body_table(body, &action->key.child), alias, action->index);
}

static const char *affected_rows(PathSearch *s, const KeyAction *const *chain, size_t length,
                                 const char *row);

/*
 * A query for the distinct parent keys whose children the chain's last action changes. It uses locking reads,
 * which see the same rows as InnoDB's cascade will.
 */
static const char *affected_keys(PathSearch *s, const KeyAction *const *chain, size_t length)
{
    const TriggerBody *body = s->body;
    const KeyAction *last = chain[length - 1];
    const TextList *columns = &last->key.parent_columns;
    const char *alias = arena_format(body->arena, "p%zu", ++s->aliases);
    const char *keys = columns_of(body, alias, columns);
    const char *parents = length == 1
                              ? arena_format(body->arena, "SELECT %s", columns_of(body, "OLD", columns))
                              : arena_format(body->arena, "SELECT DISTINCT %s FROM %s LOCK IN SHARE MODE",
                                             keys, affected_rows(s, chain, length - 1, alias));
    if (!is_self_cascade(last))
        return parents;
    const char *tree = arena_format(body->arena, "dpr_tree_%s", alias);
    return session_format(body->session, body->arena,
                          "WITH RECURSIVE %s (%N) AS ((%s) UNION (SELECT %s FROM %s"
                          " STRAIGHT_JOIN %s ON (%s) = (%s) LOCK IN SHARE MODE)) SELECT * FROM %s",
                          tree, columns, parents, keys, tree, child_table(body, last, alias),
                          columns_of(body, alias, &last->key.columns), columns_of(body, tree, columns), tree);
}

/* A condition for the rows, under the alias `row`, that the chain's last action changes. */
static const char *is_affected(PathSearch *s, const KeyAction *const *chain, size_t length, const char *row)
{
    const TriggerBody *body = s->body;
    const ForeignKey *key = &chain[length - 1]->key;
    const char *children = columns_of(body, row, &key->columns);
    return length == 1 && !is_self_cascade(chain[0])
               ? arena_format(body->arena, "(%s) = (%s)", children,
                              columns_of(body, "OLD", &key->parent_columns))
               : arena_format(body->arena, "(%s) IN (SELECT * FROM (%s) AS dpr_keys)", children,
                              affected_keys(s, chain, length));
}

/* The FROM clause and WHERE clause that read those rows and no others. */
static const char *affected_rows(PathSearch *s, const KeyAction *const *chain, size_t length, const char *row)
{
    const TriggerBody *body = s->body;
    const KeyAction *last = chain[length - 1];
    const char *children = child_table(body, last, row);
    if (length == 1 && !is_self_cascade(last))
        return arena_format(body->arena, "%s WHERE %s", children, is_affected(s, chain, length, row));
    return arena_format(body->arena, "(%s) AS dpr_keys STRAIGHT_JOIN %s WHERE (%s) = (%s)",
                        affected_keys(s, chain, length), children, columns_of(body, row, &last->key.columns),
                        columns_of(body, "dpr_keys", &last->key.parent_columns));
}

static const CascadeAssignment *find_assignment(const CascadePath *path, const char *column)
{
    for (size_t i = 0; i < path->assignments.count; i++)
        if (text_equal_fold(path->assignments.items[i].column, column))
            return &path->assignments.items[i];
    return NULL;
}

/* The update that fired the trigger, as assignments to the columns that this key refers to. */
static CascadePath triggering_update(const TriggerBody *body, const ForeignKey *key)
{
    CascadePath path = {0};
    for (size_t i = 0; i < key->parent_columns.count; i++) {
        const char *name = key->parent_columns.items[i];
        const char *new = session_format(body->session, body->arena, "NEW.%I", name);
        const char *old = session_format(body->session, body->arena, "OLD.%I", name);
        *LIST_PUSH(body->arena, path.assignments) = (CascadeAssignment){
            name, new,
            arena_format(body->arena, "(%s OR %s)", mariadb_body_differs(body, new, old, false),
                         mariadb_body_differs(body, new, old, true))};
    }
    return path;
}

/*
 * What the action does to its child rows, given what happens to their parent. `when` becomes the condition
 * under which it acts.
 */
static CascadePath apply_action(const TriggerBody *body, const KeyAction *action, const CascadePath *parent,
                                const char **when)
{
    const ForeignKey *key = &action->key;
    const bool cascades = mariadb_key_action_rule(action) == ACTION_CASCADE;
    CascadePath path = {.deletes = action->on_delete && cascades};
    TextList changed = {0};
    for (size_t i = 0; !action->on_delete && i < key->columns.count; i++) {
        const CascadeAssignment *given = find_assignment(parent, key->parent_columns.items[i]);
        if (given)
            texts_add(body->arena, &changed, given->when);
        if (given && cascades)
            *LIST_PUSH(body->arena, path.assignments) =
                (CascadeAssignment){key->columns.items[i], given->value, given->when};
    }
    *when = action->on_delete ? "TRUE"
            : changed.count   ? arena_format(body->arena, "(%s)", texts_join(body->arena, &changed, " OR "))
                              : "FALSE";
    for (size_t i = 0; !cascades && i < key->columns.count; i++)
        *LIST_PUSH(body->arena, path.assignments) = (CascadeAssignment){key->columns.items[i], "NULL", *when};
    return path;
}

/* The new value of a generated column is not known before the server has computed it. */
static bool feeds_generated(const Table *table, const CascadePath *path)
{
    for (size_t i = 0; i < table->columns.count; i++)
        for (size_t a = 0; table->columns.items[i].generated && a < path->assignments.count; a++)
            if (text_contains_fold(table->columns.items[i].generated, path->assignments.items[a].column))
                return true;
    return false;
}

/* Adds every path that continues the chain and ends at the captured table. */
static void follow_actions(PathSearch *s, const KeyAction **chain, size_t length, const CascadePath *parent)
{
    const TriggerBody *body = s->body;
    const KeyAction *last = chain[length - 1];
    const char *when = NULL;
    CascadePath path = apply_action(body, last, parent, &when);
    s->gap_only = s->gap_only || ++s->steps > MOST_STEPS || s->paths.count > MOST_PATHS;
    if (!s->gap_only && name_equal(&last->key.child, &body->table->name)) {
        path.when = when;
        path.rows = affected_rows(s, chain, length, "c");
        path.match = arena_format(body->arena, "%s AND %s", when, is_affected(s, chain, length, "c"));
        *LIST_PUSH(body->arena, s->paths) = path;
        s->gap_only = feeds_generated(body->table, &path);
    }
    for (size_t i = 0; !s->gap_only && i < s->actions->count; i++) {
        const KeyAction *next = &s->actions->items[i];
        if (!key_action_sets_off(last, next) || (next == last && is_self_cascade(next)))
            continue;
        s->gap_only = s->used[i];
        if (s->gap_only)
            return;
        s->used[i] = true;
        chain[length] = next;
        follow_actions(s, chain, length + 1, &path);
        s->used[i] = false;
    }
}

static const char *value_after(const PathSearch *s, size_t first, const char *column, const char *old)
{
    const TriggerBody *body = s->body;
    Sql sql = session_sql(body->session);
    for (size_t i = first; i < s->paths.count; i++) {
        const CascadeAssignment *assignment = find_assignment(&s->paths.items[i], column);
        if (assignment)
            sql_add(&sql, " WHEN %s AND %s THEN %s", assignment->when,
                    i == first ? "TRUE" : s->paths.items[i].match, assignment->value);
    }
    const char *cases = sql_finish(&sql, body->arena);
    return *cases ? arena_format(body->arena, "CASE%s ELSE %s END", cases, old) : old;
}

/*
 * The FROM clause for the rows that this path logs. It leaves out the row that fired the trigger, which the
 * table's ordinary triggers log.
 */
static const char *rows_of_path(const PathSearch *s, size_t index)
{
    const TriggerBody *body = s->body;
    Sql sql = session_sql(body->session);
    sql_add(&sql, " FROM %s AND %s", s->paths.items[index].rows, s->paths.items[index].when);
    for (size_t i = 0; i < s->paths.count; i++) {
        const CascadePath *other = &s->paths.items[i];
        if (other->deletes == s->paths.items[index].deletes ? i < index : other->deletes)
            sql_add(&sql, "\n        AND (%s) IS NOT TRUE", other->match);
    }
    if (name_equal(body->trigger_table, &body->table->name)) {
        const TextList key = index_columns(table_key(body->table), body->arena);
        sql_add(&sql, " AND NOT (%s) <=> (%s)", columns_of(body, "c", &key), columns_of(body, "OLD", &key));
    }
    sql_add(&sql, " LOCK IN SHARE MODE");
    return sql_finish(&sql, body->arena);
}

static void log_path(const PathSearch *s, size_t index)
{
    TriggerBody *body = s->body;
    const Recording *recording = body->recording;
    const bool deletes = s->paths.items[index].deletes;
    TextList old = {0};
    TextList new = {0};
    bool is_logged = deletes || !recording->changes_only;
    for (size_t i = 0; i < recording->columns.count; i++) {
        const char *name = recording->columns.items[i].origin;
        texts_add(body->arena, &old, session_format(body->session, body->arena, "c.%I", name));
        texts_add(body->arena, &new, value_after(s, index, name, old.items[i]));
        is_logged = is_logged || new.items[i] != old.items[i];
    }
    const char *rows = rows_of_path(s, index);
    if (is_logged && (deletes || recording->update_as_pair))
        mariadb_body_log(body, OPERATION_DELETE, &old, NULL, rows);
    if (is_logged && !deletes)
        mariadb_body_log(body, recording->update_as_pair ? OPERATION_INSERT : OPERATION_UPDATE, &new,
                         recording->update_as_pair ? NULL : &old, rows);
}

static bool starts_here(const TriggerBody *body, const KeyAction *action, bool on_delete)
{
    return action->on_delete == on_delete && name_equal(&action->key.parent, body->trigger_table);
}

static CascadePath triggering_change(const TriggerBody *body, const KeyAction *action)
{
    return action->on_delete ? (CascadePath){.deletes = true} : triggering_update(body, &action->key);
}

/*
 * Adds an ELSEIF for each action, which runs the statement if the action has rows to change. `after` the
 * update, those that have the new key already do not count. The conditions are apart so that each opens the
 * table only once.
 */
static void add_child_tests(TriggerBody *body, const KeyActionList *actions, bool on_delete, bool after,
                            const char *statement)
{
    for (size_t i = 0; i < actions->count; i++) {
        const KeyAction *action = &actions->items[i];
        const ForeignKey *key = &action->key;
        const char *when = NULL;
        if (!starts_here(body, action, on_delete))
            continue;
        const CascadePath change = triggering_change(body, action);
        apply_action(body, action, &change, &when);
        sql_add(&body->sql, "  ELSEIF if(%s, EXISTS (SELECT 1 FROM %s WHERE (%s) = (%s)", when,
                child_table(body, action, "c"), columns_of(body, "c", &key->columns),
                columns_of(body, "OLD", &key->parent_columns));
        for (size_t c = 0; after && key->on_update == ACTION_CASCADE && c < key->columns.count; c++)
            sql_add(&body->sql, "%sNOT BINARY c.%I <=> BINARY NEW.%I%s", c == 0 ? " AND (" : " OR ",
                    key->columns.items[c], key->parent_columns.items[c],
                    c + 1 == key->columns.count ? ")" : "");
        sql_add(&body->sql, " LOCK IN SHARE MODE), FALSE) THEN %s;\n", statement);
    }
}

void mariadb_body_confirm(TriggerBody *body, const KeyActionList *actions, bool on_delete,
                          const char *variable)
{
    sql_add(&body->sql, "  IF %s IS NULL THEN DO 0;\n", variable);
    if (!on_delete)
        add_child_tests(body, actions, false, true, "DO 0");
    sql_add(&body->sql, "  ELSE DELETE FROM %s WHERE IBMSNAP_INTENTSEQ = CAST(%s AS SIGNED);\n  END IF;\n",
            mariadb_body_table(body, &body->recording->changes), variable);
}

void mariadb_body_cascades(TriggerBody *body, const KeyActionList *actions, bool on_delete,
                           const char *variable)
{
    PathSearch search = {
        .body = body, .actions = actions, .used = ARENA_ARRAY(body->arena, bool, actions->count)};
    const KeyAction **chain = ARENA_ARRAY(body->arena, const KeyAction *, actions->count + 1);
    search.gap_only = name_equal(body->trigger_table, &body->table->name) && !table_key(body->table);
    for (size_t i = 0; i < actions->count; i++) {
        chain[0] = &actions->items[i];
        if (!starts_here(body, chain[0], on_delete))
            continue;
        const CascadePath change = triggering_change(body, chain[0]);
        search.used[i] = true;
        follow_actions(&search, chain, 1, &change);
        search.used[i] = false;
    }

    sql_add(&body->sql, "  SET %s = NULL;\n  IF NOT @@foreign_key_checks THEN DO 0;\n", variable);
    add_child_tests(body, actions, on_delete, false, arena_format(body->arena, "SET %s = 0", variable));
    sql_add(&body->sql, "  END IF;\n  IF %s IS NOT NULL THEN\n", variable);
    if (search.gap_only) {
        sql_add(&body->sql, "  SET %s = NULL;\n", variable);
        mariadb_body_gap(body, MARIADB_CLOCK_NUMBER);
    } else {
        sql_add(&body->sql, "  SET %s = %s;\n", variable, mariadb_body_next_number(body));
        mariadb_body_gap(body, variable);
        for (size_t i = 0; i < search.paths.count; i++)
            log_path(&search, i);
    }
    sql_add(&body->sql, "  END IF;\n");
}

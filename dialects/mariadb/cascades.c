/*
 * What the actions of foreign keys do to a captured table, logged from a BEFORE trigger on the table where
 * they start.
 *
 * A path is a chain of actions from that table to the captured one. Its rows are found by following the keys
 * down from OLD, and their new values follow from the actions. A row that several paths reach is logged once,
 * by the first; those that delete come first. A table's cascade to itself is one step, followed by a
 * recursive query.
 *
 * The parent may yet survive, as under DELETE IGNORE. So the changes stand under a gap marker, which the
 * AFTER trigger takes away. Where the paths are too many, or run in a circle, a marker is all that is logged,
 * and it stays.
 */
#include "dialects/mariadb/capture.h"

enum {
    MOST_PATHS = 12,
    MOST_STEPS = 2000
};

/* The column gets this value where the condition holds. */
typedef struct Assignment {
    const char *column;
    const char *value;
    const char *when;
} Assignment;

typedef struct Path {
    const char *match; /* a condition for the rows c */
    bool deletes;
    struct {
        Assignment *items;
        size_t count;
    } assignments;
} Path;

typedef struct Search {
    Body *body;
    const HopList *hops;
    bool *used;
    struct {
        Path *items;
        size_t count;
    } paths;
    size_t steps;
    size_t aliases;
    bool inexact;
} Search;

static const char *columns_of(const Body *body, const char *row, const TextList *columns)
{
    Sql sql = session_sql(body->session);
    for (size_t i = 0; i < columns->count; i++)
        sql_add_item(&sql, i, ", ", "%s.%I", row, columns->items[i]);
    return sql_finish(&sql, body->arena);
}

static bool is_self_cascade(const Hop *hop)
{
    return hop->on_delete && hop->key.on_delete == ACTION_CASCADE &&
           name_equal(&hop->key.child, &hop->key.parent);
}

/* A condition for the child rows `row` that the last of the hops reaches. Locking reads see what InnoDB will.
 */
static const char *reach(Search *s, const Hop *const *chain, size_t length, const char *row)
{
    const Body *body = s->body;
    const ForeignKey *key = &chain[length - 1]->key;
    const char *children = columns_of(body, row, &key->columns);
    const char *alias = arena_format(body->arena, "p%zu", ++s->aliases);
    const char *parent = mariadb_body_table(body, &key->parent);
    const char *old = columns_of(body, "OLD", &key->parent_columns);
    if (length == 1 && !is_self_cascade(chain[0]))
        return arena_format(body->arena, "(%s) = (%s)", children, old);

    const char *keys = columns_of(body, alias, &key->parent_columns);
    const char *parents =
        length == 1 ? arena_format(body->arena, "SELECT %s", old)
                    : arena_format(body->arena, "SELECT %s FROM %s AS %s WHERE %s LOCK IN SHARE MODE", keys,
                                   parent, alias, reach(s, chain, length - 1, alias));
    if (!is_self_cascade(chain[length - 1]))
        return arena_format(body->arena, "(%s) IN (%s)", children, parents);
    const char *tree = arena_format(body->arena, "dpr_tree_%s", alias);
    return session_format(body->session, body->arena,
                          "(%s) IN (WITH RECURSIVE %s (%N) AS ((%s) UNION (SELECT %s FROM %s STRAIGHT_JOIN "
                          "%s AS %s ON (%s) = (%s)"
                          " LOCK IN SHARE MODE)) SELECT * FROM %s)",
                          children, tree, &key->parent_columns, parents, keys, tree, parent, alias,
                          columns_of(body, alias, &key->columns),
                          columns_of(body, tree, &key->parent_columns), tree);
}

static const Assignment *find_assignment(const Path *path, const char *column)
{
    for (size_t i = 0; i < path->assignments.count; i++)
        if (text_equal_fold(path->assignments.items[i].column, column))
            return &path->assignments.items[i];
    return NULL;
}

/* The host's own update, as far as this key refers to it. */
static Path update_of_host(const Body *body, const ForeignKey *key)
{
    Path path = {0};
    for (size_t i = 0; i < key->parent_columns.count; i++) {
        const char *name = key->parent_columns.items[i];
        const char *new = session_format(body->session, body->arena, "NEW.%I", name);
        const char *old = session_format(body->session, body->arena, "OLD.%I", name);
        *LIST_PUSH(body->arena, path.assignments) =
            (Assignment){name, new,
                         arena_format(body->arena, "(%s OR %s)", mariadb_body_differs(body, new, old, false),
                                      mariadb_body_differs(body, new, old, true))};
    }
    return path;
}

/* What the hop does to its child, given what happens to its parent. `when` becomes the condition that it acts
 * at all. */
static Path carry(const Body *body, const Hop *hop, const Path *parent, const char **when)
{
    const ForeignKey *key = &hop->key;
    const bool cascades = mariadb_hop_action(hop) == ACTION_CASCADE;
    Path path = {.deletes = hop->on_delete && cascades};
    TextList changed = {0};
    for (size_t i = 0; !hop->on_delete && i < key->columns.count; i++) {
        const Assignment *given = find_assignment(parent, key->parent_columns.items[i]);
        if (given)
            texts_add(body->arena, &changed, given->when);
        if (given && cascades)
            *LIST_PUSH(body->arena, path.assignments) =
                (Assignment){key->columns.items[i], given->value, given->when};
    }
    *when = hop->on_delete  ? "TRUE"
            : changed.count ? arena_format(body->arena, "(%s)", texts_join(body->arena, &changed, " OR "))
                            : "FALSE";
    for (size_t i = 0; !cascades && i < key->columns.count; i++)
        *LIST_PUSH(body->arena, path.assignments) = (Assignment){key->columns.items[i], "NULL", *when};
    return path;
}

/* The new value of a generated column is not known before the server has computed it. */
static bool feeds_generated(const Table *table, const Path *path)
{
    for (size_t i = 0; i < table->columns.count; i++)
        for (size_t a = 0; table->columns.items[i].generated && a < path->assignments.count; a++)
            if (text_contains_fold(table->columns.items[i].generated, path->assignments.items[a].column))
                return true;
    return false;
}

static void follow(Search *s, const Hop **chain, size_t length, const Path *parent)
{
    const Body *body = s->body;
    const Hop *last = chain[length - 1];
    const char *when = NULL;
    Path path = carry(body, last, parent, &when);
    s->inexact = s->inexact || ++s->steps > MOST_STEPS || s->paths.count > MOST_PATHS;
    if (!s->inexact && name_equal(&last->key.child, &body->table->name)) {
        path.match = arena_format(body->arena, "%s AND %s", when, reach(s, chain, length, "c"));
        *LIST_PUSH(body->arena, s->paths) = path;
        s->inexact = feeds_generated(body->table, &path);
    }
    for (size_t i = 0; !s->inexact && i < s->hops->count; i++) {
        const Hop *next = &s->hops->items[i];
        if (!mariadb_hop_leads_to(last, next) || (next == last && is_self_cascade(next)))
            continue;
        s->inexact = s->used[i];
        if (s->inexact)
            return;
        s->used[i] = true;
        chain[length] = next;
        follow(s, chain, length + 1, &path);
        s->used[i] = false;
    }
}

static const char *value_after(const Search *s, size_t first, const char *column, const char *old)
{
    const Body *body = s->body;
    Sql sql = session_sql(body->session);
    for (size_t i = first; i < s->paths.count; i++) {
        const Assignment *assignment = find_assignment(&s->paths.items[i], column);
        if (assignment)
            sql_add(&sql, " WHEN %s AND %s THEN %s", assignment->when,
                    i == first ? "TRUE" : s->paths.items[i].match, assignment->value);
    }
    const char *cases = sql_finish(&sql, body->arena);
    return *cases ? arena_format(body->arena, "CASE%s ELSE %s END", cases, old) : old;
}

/* The host's own row has its own trigger. */
static const char *rows_of_path(const Search *s, size_t index)
{
    const Body *body = s->body;
    Sql sql = session_sql(body->session);
    sql_add(&sql, " FROM %s AS c WHERE %s", mariadb_body_table(body, &body->table->name),
            s->paths.items[index].match);
    for (size_t i = 0; i < s->paths.count; i++) {
        const Path *other = &s->paths.items[i];
        if (other->deletes == s->paths.items[index].deletes ? i < index : other->deletes)
            sql_add(&sql, "\n        AND (%s) IS NOT TRUE", other->match);
    }
    if (name_equal(body->host, &body->table->name)) {
        const TextList key = index_columns(table_key(body->table), body->arena);
        sql_add(&sql, " AND NOT (%s) <=> (%s)", columns_of(body, "c", &key), columns_of(body, "OLD", &key));
    }
    sql_add(&sql, " LOCK IN SHARE MODE;\n");
    return sql_finish(&sql, body->arena);
}

static void log_path(const Search *s, size_t index)
{
    Body *body = s->body;
    const Recording *recording = body->recording;
    const bool deletes = s->paths.items[index].deletes;
    TextList old = {0};
    TextList new = {0};
    bool touches = deletes || !recording->changes_only;
    for (size_t i = 0; i < recording->columns.count; i++) {
        const char *name = recording->columns.items[i].origin;
        texts_add(body->arena, &old, session_format(body->session, body->arena, "c.%I", name));
        texts_add(body->arena, &new, value_after(s, index, name, old.items[i]));
        touches = touches || new.items[i] != old.items[i];
    }
    const char *rows = rows_of_path(s, index);
    if (touches && (deletes || recording->update_as_pair)) {
        mariadb_body_log(body, OPERATION_DELETE, &old, NULL);
        sql_add(&body->sql, "%s", rows);
    }
    if (touches && !deletes) {
        mariadb_body_log(body, recording->update_as_pair ? OPERATION_INSERT : OPERATION_UPDATE, &new,
                         recording->update_as_pair ? NULL : &old);
        sql_add(&body->sql, "%s", rows);
    }
}

void mariadb_body_cascades(Body *body, const HopList *hops, bool on_delete, const char *variable)
{
    Search search = {.body = body, .hops = hops, .used = ARENA_ARRAY(body->arena, bool, hops->count)};
    const Hop **chain = ARENA_ARRAY(body->arena, const Hop *, hops->count + 1);
    TextList acts = {0};
    search.inexact = name_equal(body->host, &body->table->name) && !table_key(body->table);
    for (size_t i = 0; i < hops->count; i++) {
        const Hop *hop = chain[0] = &hops->items[i];
        if (hop->on_delete != on_delete || !name_equal(&hop->key.parent, body->host))
            continue;
        const Path host = on_delete ? (Path){.deletes = true} : update_of_host(body, &hop->key);
        const char *when = NULL;
        carry(body, hop, &host, &when);
        texts_add(
            body->arena, &acts,
            arena_format(body->arena,
                         "if(%s, EXISTS (SELECT 1 FROM %s AS c WHERE (%s) = (%s) LOCK IN SHARE MODE), FALSE)",
                         when, mariadb_body_table(body, &hop->key.child),
                         columns_of(body, "c", &hop->key.columns),
                         columns_of(body, "OLD", &hop->key.parent_columns)));
        search.used[i] = true;
        follow(&search, chain, 1, &host);
        search.used[i] = false;
    }

    sql_add(&body->sql, "  SET %s = NULL;\n  IF @@foreign_key_checks AND (%s) THEN\n", variable,
            texts_join(body->arena, &acts, "\n    OR "));
    if (search.inexact) {
        mariadb_body_gap(body, MARIADB_CLOCK_NUMBER);
    } else {
        sql_add(&body->sql, "  SET %s = %s;\n", variable,
                mariadb_next_number(body->session, body->host->schema, body->arena));
        mariadb_body_gap(body, variable);
        for (size_t i = 0; i < search.paths.count; i++)
            log_path(&search, i);
    }
    sql_add(&body->sql, "  END IF;\n");
}

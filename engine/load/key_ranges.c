#include "engine/load/key_ranges.h"

#include "base/clock.h"
#include "dialects/statements.h"

#define RANGE_TIME (100 * MILLISECOND)

enum {
    FIRST_ROWS = 5000,
    MOST_ROWS = INT32_MAX
};

typedef enum Side {
    AFTER_BOUND,
    THROUGH_BOUND
} Side;

typedef struct SplitKey {
    Session *session;
    const Table *table;
    const TextList *names;
    TextList columns; /* as SQL */
    const char *from;
    Arena *arena;
} SplitKey;

static void add_equal_prefix(Sql *sql, const SplitKey *key, const TextList *bound, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sql_add(sql, "%s = %s AND ", key->columns.items[i], bound->items[i]);
}

static void add_list(Sql *sql, const TextList *items, size_t first)
{
    for (size_t i = first; i < items->count; i++)
        sql_add_item(sql, i - first, ", ", "%s", items->items[i]);
}

/* Compares the key with the bound, from the column `first` on. */
static void add_comparison(Sql *sql, const SplitKey *key, const TextList *bound, size_t first, Side side)
{
    const size_t last = bound->count - 1;
    const char *const final = side == AFTER_BOUND ? ">" : "<=";
    if (first < last && key->session->dialect->rows->indexes_row_comparisons) {
        sql_add(sql, "(");
        add_list(sql, &key->columns, first);
        sql_add(sql, ") %s (", final);
        add_list(sql, bound, first);
        sql_add(sql, ")");
        return;
    }
    for (size_t i = first; i < last; i++)
        sql_add(sql, "(%s %s %s OR %s = %s AND ", key->columns.items[i], side == AFTER_BOUND ? ">" : "<",
                bound->items[i], key->columns.items[i], bound->items[i]);
    sql_add(sql, "%s %s %s", key->columns.items[last], final, bound->items[last]);
    for (size_t i = first; i < last; i++)
        sql_add(sql, ")");
}

static size_t count_common(const TextList *a, const TextList *b)
{
    size_t count = 0;
    while (count < a->count && count < b->count && text_equal(a->items[count], b->items[count]))
        count++;
    return count;
}

/* The columns in which the bounds agree are compared for equality, or an index scan may not stop at the end.
 */
static const char *between(const SplitKey *key, const TextList *after, const TextList *through)
{
    if (after->count == 0 && through->count == 0)
        return NULL;
    const size_t common = count_common(after, through);
    Sql sql = session_sql(key->session);
    add_equal_prefix(&sql, key, after, common);
    if (after->count > 0)
        add_comparison(&sql, key, after, common, AFTER_BOUND);
    sql_add(&sql, after->count > 0 && through->count > 0 ? " AND " : "");
    if (through->count > 0)
        add_comparison(&sql, key, through, common, THROUGH_BOUND);
    return sql_finish(&sql, key->arena);
}

/* Leaves the bound empty where there are not so many rows, or the key has no literals. */
static bool find_bound(const SplitKey *key, const TextList *after, int64_t rows, TextList *bound,
                       Error *error)
{
    Session *session = key->session;
    const RowOps *ops = session->dialect->rows;
    TextList literals = {0};
    for (size_t i = 0; i < key->columns.count; i++) {
        const Column *column = table_column(key->table, key->names->items[i]);
        const char *literal =
            ops->literal_of ? ops->literal_of(session, column, key->columns.items[i], key->arena) : NULL;
        if (!literal)
            return true;
        texts_add(key->arena, &literals, literal);
    }
    const char *columns = texts_join(key->arena, &key->columns, ", ");
    const char *condition = between(key, after, &(TextList){0});
    Rows found;
    if (!session_query(session, key->arena, &found, error,
                       "SELECT %s FROM (SELECT %s FROM %s WHERE %s ORDER BY %s%s) AS %I",
                       texts_join(key->arena, &literals, ", "), columns, key->from,
                       condition ? condition : "1 = 1", columns,
                       statement_one_row(session, rows - 1, key->arena), key->table->name.name))
        return false;
    for (size_t i = 0; found.count > 0 && i < found.width; i++)
        texts_add(key->arena, bound, rows_text(&found, 0, i) ? rows_text(&found, 0, i) : "NULL");
    /* A bound that is less than its key may not move. */
    if (count_common(after, bound) == key->columns.count)
        bound->count = 0;
    return true;
}

/* A key is on neither side of the bound if it agrees with it up to a NULL. */
static bool find_nulls(const SplitKey *key, KeyRange *range, Error *error)
{
    for (size_t i = 0; !range->misses_nulls && i < range->bound.count; i++) {
        if (table_column(key->table, key->names->items[i])->not_null)
            continue;
        int64_t any = 0;
        Sql prefix = session_sql(key->session);
        add_equal_prefix(&prefix, key, &range->bound, i);
        if (!session_query_first(key->session, &any, error, "SELECT 1 FROM %s WHERE %s%s IS NULL", key->from,
                                 sql_finish(&prefix, key->arena), key->columns.items[i]))
            return false;
        range->misses_nulls = any != 0;
    }
    return true;
}

bool key_range_next(Session *session, const Table *table, const TextList *key, const TextList *after,
                    int64_t rows, Arena *arena, KeyRange *range, Error *error)
{
    const char *alias = table->name.name;
    SplitKey split = {.session = session,
                      .table = table,
                      .names = key,
                      .from = session_format(session, arena, "%s %I",
                                             session->dialect->rows->own_rows(session, table, arena), alias),
                      .arena = arena};
    for (size_t i = 0; i < key->count; i++)
        texts_add(arena, &split.columns, session_format(session, arena, "%I.%I", alias, key->items[i]));
    *range = (KeyRange){0};
    if (key->count == 0)
        return true;
    if (!find_bound(&split, after, rows, &range->bound, error))
        return false;
    range->condition = between(&split, after, &range->bound);
    return find_nulls(&split, range, error);
}

RangePace range_pace_make(size_t most_rows)
{
    const int64_t most = most_rows > 0 ? (int64_t)most_rows : MOST_ROWS;
    return (RangePace){.rows = most < FIRST_ROWS ? most : FIRST_ROWS, .most_rows = most};
}

/*
 * A range may take long whatever its size, on a slow link or where no index has the key's order. So ranges
 * also grow for as long as twice the rows take little more time, and they shrink only where one had to give
 * way.
 */
void range_pace_note_time(RangePace *pace, int64_t took)
{
    const bool grows =
        3 * took < 2 * RANGE_TIME ||
        (pace->smaller_took >= 0 && (pace->smaller_took == 0 || 4 * took < 5 * pace->smaller_took));
    pace->smaller_took = grows ? took + 1 : -1;
    if (grows)
        pace->rows = pace->rows < pace->most_rows / 2 ? 2 * pace->rows : pace->most_rows;
}

void range_pace_note_loss(RangePace *pace)
{
    pace->rows = (pace->rows + 3) / 4;
    pace->smaller_took = 0;
}

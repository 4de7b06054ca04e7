/*
 * Netting a block. A random history changes a model of a table, and a fake source hands out its row images in
 * a random order. Writing the net changes must have the same result as the history had.
 */
#include "tests/unit/memory_database.h"

#include "engine/apply/net_changes.h"

enum {
    ROUNDS = 400,
    KEYS = 6,
    VALUES = 3, /* so few that many histories end where they began */
    MOST_CHANGES = 30,
    NO_ROW = 0
};

/* The last two are metadata columns, which only a CCD has. */
enum {
    ID,
    VALUE,
    LAST_OPERATION,
    LAST_UNIT,
    MOST_COLUMNS
};

/* What a condensed CCD should record of one key. */
typedef struct {
    char operation; /* 0 for a key that the history has not changed */
    int64_t value;
    int64_t unit;
} LastChange;

typedef struct {
    int64_t states[MOST_CHANGES + 1][KEYS]; /* each key's value, at the start and after each change */
    size_t changes;
    LastChange last[KEYS];
    bool truncated;
    bool has_gap; /* after the last truncation */
    bool moved_key;
    ChangePos pos;
    struct {
        Image *items;
        size_t count;
    } images;
} History;

typedef struct {
    Context ctx;
    WriteSet write_set;
    TableWrite *table_write;
    bool ok;
} Netted;

static History history;

static bool read_history(const ChangeRequest *request, ImageVisitor *visit, void *context, Error *error)
{
    (void)request;
    Image *images = history.images.items;
    for (size_t left = history.images.count; left > 0; left--) {
        const size_t pick = unit_random_below(left);
        const Image image = images[pick];
        images[pick] = images[left - 1];
        images[left - 1] = image;
        if (!visit(context, &image, error))
            return false;
    }
    return true;
}

static void begin_change(void)
{
    history.pos.unit += history.pos.unit == 0 || unit_random_below(3) == 0;
    history.pos.sequence++;
}

static void add_image(Operation operation, Sign sign, size_t key, int64_t value)
{
    Value *row = ARENA_ARRAY(unit_arena, Value, MOST_COLUMNS);
    row[ID] = value_integer((int64_t)key);
    row[VALUE] = value_integer(value);
    row[LAST_UNIT] = value_integer(history.pos.unit);
    *LIST_PUSH(unit_arena, history.images) =
        (Image){history.pos, history.pos.sequence, operation, sign, row, false};
}

static void change_row(int64_t *rows)
{
    const size_t key = unit_random_below(KEYS);
    const size_t other = unit_random_below(KEYS);
    const int64_t old = rows[key];
    const int64_t value = 1 + (int64_t)unit_random_below(VALUES);
    const int64_t unit = history.pos.unit;
    if (old == NO_ROW) {
        add_image(OPERATION_INSERT, PLUS, key, value);
        rows[key] = value;
        history.last[key] = (LastChange){'I', value, unit};
        return;
    }
    rows[key] = NO_ROW;
    history.last[key] = (LastChange){'D', old, unit};
    if (unit_random_below(3) == 0) {
        add_image(OPERATION_DELETE, MINUS, key, old);
        return;
    }
    const size_t new_key = rows[other] == NO_ROW && unit_random_below(3) == 0 ? other : key;
    add_image(OPERATION_UPDATE, MINUS, key, old);
    add_image(OPERATION_UPDATE, PLUS, new_key, value);
    rows[new_key] = value;
    history.last[new_key] = (LastChange){new_key == key ? 'U' : 'I', value, unit};
    history.moved_key = history.moved_key || new_key != key;
}

static void truncate_table(int64_t *rows)
{
    add_image(OPERATION_TRUNCATE, PLUS, 0, 0);
    for (size_t key = 0; key < KEYS; key++) {
        rows[key] = NO_ROW;
        history.last[key].operation = history.last[key].operation ? 'D' : 0;
    }
    history.truncated = true;
    history.has_gap = false;
}

static void make_history(bool with_gaps)
{
    history = (History){.changes = unit_random_below(MOST_CHANGES + 1)};
    for (size_t key = 0; key < KEYS; key++)
        history.states[0][key] = (int64_t)unit_random_below(VALUES + 1);
    for (size_t i = 1; i <= history.changes; i++) {
        const size_t kind = unit_random_below(40);
        memcpy(history.states[i], history.states[i - 1], sizeof history.states[i]);
        begin_change();
        if (kind == 0) {
            truncate_table(history.states[i]);
        } else if (kind == 1 && with_gaps) {
            add_image(OPERATION_GAP, PLUS, 0, 0);
            history.has_gap = true;
        } else {
            change_row(history.states[i]);
        }
    }
}

/* One time in eight, the sorters have so little memory that they spill to a file. */
static void net(Netted *netted, const Mapping *mapping, SourceKind kind, bool loaded_by_hand)
{
    static const SourceOps fake_source = {.read = read_history};
    const SourceTable table = {.kind = kind, .table = mapping->from};
    const Member member = {
        .structure = STRUCTURE_USER_COPY, .condensed = CONDENSED_YES, .complete = true, .key_change = true};
    netted->ctx = (Context){.limits.sort_bytes = unit_random_below(8) == 0 ? 1024 : 65536};
    netted->write_set = write_set_make(&netted->ctx, mapping->target, unit_arena);
    netted->table_write = write_set_add(&netted->write_set, mapping);
    netted->ok = net_changes(&(MemberChanges){.source = &fake_source,
                                              .request = {.table = &table, .mapping = mapping},
                                              .member = &member,
                                              .loaded_by_hand = loaded_by_hand,
                                              .write_set = &netted->write_set,
                                              .table_write = netted->table_write},
                             unit_error);
}

/* Visits the net changes, and frees them. */
static void write_netted(Netted *netted, DeltaVisitor *visit, void *target)
{
    const TableWrite *table_write = netted->table_write;
    assert_ok(netted->ok);
    assert_int_equal(table_write->truncated, history.truncated);
    assert_ok(delta_each(&table_write->delta, &netted->write_set.spool, table_write->mapping->row_desc.width,
                         ALL_KINDS, visit, target, unit_error));
    write_set_free(&netted->write_set);
}

typedef struct {
    int64_t rows[KEYS];
    bool written[KEYS];
    bool upserts;
} Copy;

/* Each key is written at most once. Unless the changes are upserts, each must be needed and of the right
 * kind. */
static bool write_copy(void *context, const DeltaRow *row, Error *error)
{
    (void)error;
    Copy *copy = context;
    const int64_t key = (row->after ? row->after : row->before)[ID].integer;
    const int64_t value = row->after ? row->after[VALUE].integer : NO_ROW;
    assert_false(copy->written[key]);
    if (!copy->upserts) {
        assert_int_not_equal(copy->rows[key], value);
        assert_int_equal(row->kind, copy->rows[key] == NO_ROW ? DELTA_INSERT
                                    : value == NO_ROW         ? DELTA_DELETE
                                                              : DELTA_UPDATE);
    }
    copy->written[key] = true;
    copy->rows[key] = value;
    return true;
}

/* The target starts as the source was after `loaded_after` changes. */
static void assert_copy_ends_equal(Netted *netted, size_t loaded_after, bool upserts)
{
    Copy copy = {.upserts = upserts};
    assert_int_equal(netted->table_write->upserts, upserts);
    if (!history.truncated)
        memcpy(copy.rows, history.states[loaded_after], sizeof copy.rows);
    write_netted(netted, write_copy, &copy);
    assert_memory_equal(copy.rows, history.states[history.changes], sizeof copy.rows);
}

static void assert_gap(Netted *netted)
{
    assert_false(netted->ok);
    assert_int_equal(unit_error->id, MSG_GAP);
    assert_non_null(netted->table_write->gap);
    error_clear(unit_error);
    write_set_free(&netted->write_set);
}

static Mapping *open_table(const char *columns, const char *key)
{
    Session *session = memory_database_open();
    assert_ok(session_execute(session, unit_error, "CREATE TABLE item (%s)", columns));
    return memory_database_map(session, "item", key);
}

#define KEYED "id integer PRIMARY KEY, value integer"

UNIT_TEST(a_copy_gets_only_the_writes_that_it_needs_or_else_a_gap)
{
    const Mapping *mapping = open_table(KEYED, "id");
    for (size_t round = 0; round < ROUNDS; round++) {
        Netted netted;
        make_history(true);
        net(&netted, mapping, SOURCE_CAPTURED, false);
        if (history.has_gap) {
            assert_gap(&netted);
            continue;
        }
        assert_int_equal(netted.table_write->rekeys, history.moved_key);
        assert_copy_ends_equal(&netted, 0, false);
    }
    session_close(mapping->source);
}

UNIT_TEST(a_copy_that_was_loaded_by_hand_at_any_moment_ends_equal)
{
    const Mapping *mapping = open_table(KEYED, "id");
    for (size_t round = 0; round < ROUNDS; round++) {
        Netted netted;
        make_history(false);
        net(&netted, mapping, SOURCE_CAPTURED, true);
        assert_copy_ends_equal(&netted, unit_random_below(history.changes + 1), true);
    }
    session_close(mapping->source);
}

UNIT_TEST(the_last_change_of_each_key_decides_for_a_ccd_source)
{
    const Mapping *mapping = open_table(KEYED, "id");
    for (size_t round = 0; round < ROUNDS; round++) {
        Netted netted;
        make_history(false);
        net(&netted, mapping, SOURCE_CCD, false);
        assert_copy_ends_equal(&netted, 0, true);
    }
    session_close(mapping->source);
}

static bool write_ccd(void *context, const DeltaRow *row, Error *error)
{
    (void)error;
    assert_non_null(row->after);
    LastChange *last = (LastChange *)context + row->after[ID].integer;
    assert_int_equal(last->operation, 0);
    *last = (LastChange){row->after[LAST_OPERATION].data[0], row->after[VALUE].integer,
                         row->after[LAST_UNIT].integer};
    return true;
}

UNIT_TEST(a_condensed_ccd_gets_the_last_change_of_each_key)
{
    Mapping *mapping = open_table(KEYED ", operation text, unit integer", "id");
    mapping->keeps = KEEP_LAST;
    mapping->columns.items[LAST_OPERATION].fill = FILL_OPERATION;
    mapping->columns.items[LAST_UNIT].fill = FILL_UNIT;
    for (size_t round = 0; round < ROUNDS; round++) {
        Netted netted;
        LastChange ccd[KEYS] = {{0}};
        make_history(false);
        net(&netted, mapping, SOURCE_CAPTURED, false);
        write_netted(&netted, write_ccd, ccd);
        for (size_t key = 0; key < KEYS; key++) {
            assert_int_equal(ccd[key].operation, history.last[key].operation);
            assert_int_equal(ccd[key].value, history.last[key].value);
            assert_int_equal(ccd[key].unit, history.last[key].unit);
        }
    }
    session_close(mapping->source);
}

static bool write_bag(void *context, const DeltaRow *row, Error *error)
{
    (void)error;
    int64_t *change = (int64_t *)context + (row->after ? row->after : row->before)[ID].integer;
    assert_int_equal(row->kind, row->after ? DELTA_ADD : DELTA_REMOVE);
    assert_int_equal(*change, 0);
    *change = row->after ? row->copies : -row->copies;
    return true;
}

UNIT_TEST(a_table_without_a_key_gets_the_difference_in_copies_of_each_row)
{
    const Mapping *mapping = open_table("id integer, value integer", NULL);
    for (size_t round = 0; round < ROUNDS; round++) {
        Netted netted;
        int64_t expected[KEYS] = {0};
        int64_t written[KEYS] = {0};
        history = (History){0};
        for (size_t left = unit_random_below(MOST_CHANGES); left > 0; left--) {
            const size_t id = unit_random_below(KEYS);
            const bool inserts = unit_random_below(2) == 0;
            begin_change();
            add_image(inserts ? OPERATION_INSERT : OPERATION_DELETE, inserts ? PLUS : MINUS, id, 1);
            expected[id] += inserts ? 1 : -1;
        }
        net(&netted, mapping, SOURCE_CAPTURED, false);
        write_netted(&netted, write_bag, written);
        assert_memory_equal(written, expected, sizeof expected);
    }
    session_close(mapping->source);
}

UNIT_TEST(a_table_without_a_key_that_was_loaded_by_hand_is_a_gap)
{
    const Mapping *mapping = open_table("id integer, value integer", NULL);
    Netted netted;
    history = (History){0};
    begin_change();
    add_image(OPERATION_INSERT, PLUS, 1, 1);
    net(&netted, mapping, SOURCE_CAPTURED, true);
    assert_gap(&netted);
    session_close(mapping->source);
}

UNIT_TEST(two_inserts_of_one_key_are_a_gap)
{
    const Mapping *mapping = open_table(KEYED, "id");
    Netted netted;
    history = (History){0};
    for (int64_t value = 1; value <= 2; value++) {
        begin_change();
        add_image(OPERATION_INSERT, PLUS, 1, value);
    }
    net(&netted, mapping, SOURCE_CAPTURED, false);
    assert_gap(&netted);
    session_close(mapping->source);
}

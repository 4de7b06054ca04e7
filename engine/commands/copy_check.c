#include "engine/commands/copy_check.h"

#include "engine/load/column_types.h"
#include "engine/load/table_design.h"
#include "engine/load/table_load.h"
#include "engine/reader.h"
#include "engine/sql/expression.h"

#include <string.h>

enum {
    MAX_SHOWN = 20
};

static const char SKIP_OPTION[] = "--skip-bad-rows";

typedef struct TableChecker {
    WriteSet *write_set;
    CheckReport *report;
    TableWrite *table_write;
    const Mapping *mapping;
    size_t first_finding; /* the index of this table's first finding */
    Net *keys;            /* NULL without a key */
    Value *fitted;
    const Rows *rows;  /* the rows that are being looked up */
    const char *cause; /* the cause to record for the rows that a query finds */
    Progress progress;
} TableChecker;

static CheckFinding *find_or_add_finding(const TableChecker *checker, const char *column, const char *cause,
                                         const char *remedy)
{
    Arena *arena = checker->write_set->arena;
    CheckReport *report = checker->report;
    for (size_t i = checker->first_finding; i < report->findings.count; i++) {
        CheckFinding *finding = &report->findings.items[i];
        if (text_equal(finding->column, column) && text_equal(finding->cause, cause) &&
            text_equal(finding->remedy, remedy))
            return finding;
    }
    CheckFinding *finding = LIST_PUSH(arena, report->findings);
    *finding = (CheckFinding){.table = checker->mapping->label,
                              .column = column,
                              .cause = arena_text(arena, cause),
                              .remedy = arena_text(arena, remedy)};
    return finding;
}

/*
 * Counts a row under its cause. `index` is the column's, or NOT_FOUND. Returns NULL if the row is not one of
 * those shown.
 */
static struct CheckFindingRow *note_row(const TableChecker *checker, const Value *row, size_t index,
                                        const char *cause, const char *remedy)
{
    Arena *arena = checker->write_set->arena;
    const bool whole = index == NOT_FOUND;
    CheckFinding *finding = find_or_add_finding(
        checker, whole ? NULL : checker->mapping->row_desc.columns[index].column->name, cause, remedy);
    if (finding->rows++ >= MAX_SHOWN)
        return NULL;
    Buffer value = {0};
    if (!whole)
        mapping_show_value(checker->mapping, &value, row[index], arena);
    *LIST_PUSH(arena, finding->first) = (struct CheckFindingRow){
        mapping_show_key(checker->mapping, row, arena), whole ? NULL : buffer_finish(&value, arena)};
    return &finding->first.items[finding->first.count - 1];
}

/* Turns the error into a finding about the table. A server's failure is no finding, and ends the check. */
static bool note_table(const TableChecker *checker, Error *error)
{
    if (error->sqlstate[0] || error->kind != ERROR_OTHER || error->id == MSG_INTERRUPTED ||
        error->id == MSG_SYSTEM)
        return false;
    find_or_add_finding(checker, NULL, buffer_text(&error->text),
                        error->advice.size > 0 ? error->advice.data : NULL);
    error_clear(error);
    return true;
}

static bool fit_row(const TableChecker *checker, const Value *row, Arena *arena)
{
    const Mapping *mapping = checker->mapping;
    bool fits = true;
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        checker->fitted[i] = row[i];
        const char *why = mapping_fit_value(mapping, i, &checker->fitted[i], arena);
        if (!why)
            continue;
        const char *remedy = mapping_find_remedy(mapping, i, &row[i], arena);
        note_row(checker, row, i,
                 arena_format(arena, "the value %s, %s", why,
                              mapping_show_target_type(mapping, i, &row[i], arena)),
                 remedy ? remedy : SKIP_OPTION);
        fits = false;
    }
    return fits;
}

/* The server does not say which row it refuses, so the rows are halved until one is left. */
static bool validate_on_server(const TableChecker *checker, const Rows *rows, Error *error)
{
    Session *target = checker->write_set->target;
    Arena arena = {0};
    if (!session_begin(target, ACCESS_READ, error))
        return false;
    const bool fits = session_end(
        target, target->dialect->rows->validate(target, &checker->mapping->row_desc, rows, &arena, error),
        error);
    arena_free(&arena);
    if (fits || !error_is_caused_by_rows(error) || !log_may_continue(target->log, error))
        return fits;
    struct CheckFindingRow *shown =
        rows->count == 1
            ? note_row(checker, rows->values, NOT_FOUND,
                       "the target's server cannot read a value as its column's type", SKIP_OPTION)
            : NULL;
    if (shown)
        shown->value = arena_text(checker->write_set->arena, buffer_text(&error->text));
    error_clear(error);
    const Rows first = rows_slice(rows, 0, rows->count / 2);
    const Rows second = rows_slice(rows, first.count, rows->count - first.count);
    return rows->count == 1 ||
           (validate_on_server(checker, &first, error) && validate_on_server(checker, &second, error));
}

static bool note_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)found;
    (void)error;
    const TableChecker *checker = context;
    if (!same_key)
        note_row(checker, rows_at(checker->rows, index), NOT_FOUND,
                 "the target has the key in another spelling", SKIP_OPTION);
    else if (checker->table_write->loading == LOAD_APPEND)
        note_row(checker, rows_at(checker->rows, index), NOT_FOUND,
                 "the target has a row with this key already", "--upsert");
    return true;
}

static bool note_violation(void *context, Value *row, Error *error)
{
    (void)error;
    const TableChecker *checker = context;
    note_row(checker, rows_at(checker->rows, (size_t)row[0].integer), NOT_FOUND, checker->cause, SKIP_OPTION);
    return true;
}

/*
 * Selects the rows that violate the condition. They are given the target table's name, which the condition
 * may use.
 */
static Selection select_violations(const Mapping *mapping, const char *condition, const Rows *rows,
                                   Arena *arena)
{
    const Column **columns = ARENA_ARRAY(arena, const Column *, rows->width);
    Selection selection = {0};
    Sql sql = session_sql(mapping->target);
    selection_add(&selection, arena, session_format(mapping->target, arena, "%I", "dpr$row"),
                  (Type){.kind = TYPE_INTEGER});
    sql_add(&sql, "(SELECT v.n AS %I", "dpr$row");
    for (size_t i = 0; i < rows->width; i++) {
        if (!expression_mentions(condition, mapping->target->dialect->token_rules,
                                 mapping->row_desc.columns[i].column->name))
            continue;
        columns[i] = mapping->row_desc.columns[i].column;
        sql_add(&sql, ", v.c%z AS %I", i, columns[i]->name);
    }
    sql_add(&sql, " FROM ");
    mapping->target->dialect->rows->add_source(
        &sql, &(RowSource){.rows = rows, .columns = columns, .numbered = true, .table = mapping->to}, arena,
        &selection.parameters);
    sql_add(&sql, " v) %I WHERE NOT %s", mapping->to->name.name, condition);
    selection.from = sql_finish(&sql, arena);
    return selection;
}

/*
 * Returns the condition of a check constraint. Returns NULL if it names a column that the copy does not
 * fill, or one with a collation, which the rows would lack.
 */
static const char *condition_of(const Mapping *mapping, const Definition *check, Arena *arena)
{
    const TokenRules rules = mapping->target->dialect->token_rules;
    const Token opening = token_next(token_first(check->sql, rules));
    for (size_t c = 0; c < mapping->to->columns.count; c++) {
        const Column *column = &mapping->to->columns.items[c];
        bool filled = false;
        for (size_t i = 0; i < mapping->row_desc.width; i++)
            filled = filled || mapping->row_desc.columns[i].column == column;
        if ((!filled || column->collation) && expression_mentions(check->sql, rules, column->name))
            return NULL;
    }
    return token_is(opening, "(") ? token_span(opening, token_next(token_closing(opening)), arena) : NULL;
}

/* A condition that the server will not evaluate on these rows is left to the copy. */
static bool try_condition(TableChecker *checker, const char *condition, const Rows *rows, Arena *arena,
                          Error *error)
{
    Session *target = checker->write_set->target;
    const Selection selection = select_violations(checker->mapping, condition, rows, arena);
    checker->rows = rows;
    if (!session_begin(target, ACCESS_READ, error))
        return false;
    if (session_end(target,
                    cursor_each(target, &selection, checker->write_set->ctx->limits.batch, note_violation,
                                checker, error),
                    error))
        return true;
    if (!error_is_sql_failure(error) || error->kind == ERROR_CONNECTION)
        return false;
    error_clear(error);
    return true;
}

static bool ask_target(TableChecker *checker, const Rows *rows, Error *error)
{
    const Mapping *mapping = checker->mapping;
    Arena arena = {0};

    checker->rows = rows;
    bool ok = (!mapping->target->dialect->rows->validate || validate_on_server(checker, rows, error)) &&
              (!mapping->keyed || checker->table_write->loading == LOAD_REPLACE ||
               lookup_rows(table_write_lookup(checker->write_set, checker->table_write, true), rows,
                           note_present, checker, error));
    for (size_t i = 0; ok && i < mapping->to->checks.count; i++) {
        const char *condition = condition_of(mapping, &mapping->to->checks.items[i], &arena);
        checker->cause =
            arena_format(&arena, "the row breaks the target's %s", mapping->to->checks.items[i].sql);
        for (size_t first = 0; ok && condition && first < rows->count;) {
            const Rows slice = rows_for_statement(mapping->target, rows, first);
            ok = try_condition(checker, condition, &slice, &arena, error);
            first += slice.count;
        }
    }
    arena_free(&arena);
    return ok;
}

static bool check_batch(void *context, Batch *batch, Error *error)
{
    TableChecker *checker = context;
    const Mapping *mapping = checker->mapping;
    Rows fitting = rows_slice(&batch->rows, 0, 0);
    for (size_t r = 0; r < batch->rows.count; r++) {
        if (!fit_row(checker, rows_at(&batch->rows, r), &batch->arena))
            continue;
        memcpy(rows_at(&fitting, fitting.count++), checker->fitted, fitting.width * sizeof(Value));
        /* A minus row keeps only its key, which is all that the sort needs. */
        if (checker->keys && !net_add(checker->keys, checker->fitted, mapping->to_types, MINUS, error))
            return false;
    }
    checker->progress.done += (int64_t)batch->rows.count;
    log_progress(mapping->target->log, checker->progress);
    return mapping->creates || fitting.count == 0 || ask_target(checker, &fitting, error);
}

static bool find_repeated_keys(const TableChecker *checker, Error *error)
{
    for (NetChange change; net_next(checker->keys, &change, error) &&
                           log_may_continue(checker->write_set->target->log, error);) {
        if (!change.key.data)
            return true;
        for (int64_t more = 1; !change.keyless && more < change.minuses; more++)
            note_row(checker, change.before, NOT_FOUND,
                     "another row of the source has this key, as the target compares keys", NULL);
    }
    return false;
}

static bool read_rows(TableChecker *checker, Error *error)
{
    WriteSet *write_set = checker->write_set;
    const Mapping *mapping = checker->mapping;
    const Limits *limits = &write_set->ctx->limits;
    const Selection selection = mapping_select_source(mapping, write_set->arena);
    const ReadRequest reading = {.session = write_set->reader,
                                 .selection = &selection,
                                 .limits = limits->batch,
                                 .consume = check_batch,
                                 .context = checker,
                                 .consumer_needs_session = write_set->reader == write_set->target};
    checker->fitted = ARENA_ARRAY(write_set->arena, Value, mapping->row_desc.width);
    checker->progress = (Progress){.activity = "checking", .table = mapping->label};
    if (mapping->keyed && !mapping->distinct_key)
        checker->keys = net_new(mapping_rules(mapping, NET_VERIFY, write_set->arena), limits->sort_bytes);
    const bool ok = table_load_estimate(write_set->reader, mapping, &checker->progress.expected, error) &&
                    reader_run(&reading, error) && (!checker->keys || find_repeated_keys(checker, error));
    net_free(checker->keys);
    checker->report->rows += checker->progress.done;
    return ok;
}

/* Designs a missing table as the copy would create it, so that the rows can be checked against that. */
static bool design_missing_table(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    Type *types = column_types_declared(mapping, write_set->arena);
    bool widened = false;

    return (!column_types_need_scan(mapping, false) ||
            column_types_scan(write_set, mapping, types, &widened, error)) &&
           table_design_make(write_set, table_write, types, false, error) &&
           table_write_bind(write_set, table_write, table_write->table_design, error);
}

static TableChecker checker_for(WriteSet *write_set, TableWrite *table_write, CheckReport *report)
{
    return (TableChecker){.write_set = write_set,
                          .report = report,
                          .table_write = table_write,
                          .mapping = table_write->mapping,
                          .first_finding = report->findings.count};
}

/* A target that already has rows can still be checked. One whose columns do not match cannot. */
static bool plan_tables(WriteSet *write_set, Session *source, const CopyRequest *request,
                        const SelectedTables *selected_tables, CheckReport *report, Error *error)
{
    for (size_t i = 0; i < selected_tables->count; i++) {
        TableWrite *table_write = NULL;
        const bool planned =
            copy_plan(write_set, source, request, &selected_tables->items[i], &table_write, error);
        const bool suits = planned && copy_check_target(request, table_write, error);
        const TableChecker checker = checker_for(write_set, table_write, report);
        if (!suits && !note_table(&checker, error))
            return false;
        if (!suits && !(planned && table_write->mapping->to))
            write_set->writes.count--;
    }
    return true;
}

static bool check_all(WriteSet *write_set, CheckReport *report, Summary *summary, Error *error)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        const bool has_table =
            table_write->mapping->to || design_missing_table(write_set, table_write, error);
        TableChecker checker = checker_for(write_set, table_write, report);
        const bool ok = has_table ? read_rows(&checker, error) : note_table(&checker, error);
        if (!ok)
            return FAIL_IN(error, "table %s", table_write->mapping->label);
        for (size_t n = 0; n < table_write->notes.count; n++)
            summary_note(summary, table_write->notes.items[n]);
    }
    return true;
}

bool copy_check_run(Context *ctx, const CopyRequest *request, CheckReport *report, Summary *summary,
                    Error *error)
{
    Session *source = NULL;
    Session *target = NULL;
    SelectedTables selected_tables;
    *report = (CheckReport){0};
    if (!context_open(ctx, request->table_selection.source, OPEN_EXISTING, &source, error) ||
        !context_open(ctx, request->table_selection.target,
                      request->data_only ? OPEN_EXISTING : OPEN_OR_PRETEND, &target, error) ||
        !table_selection_resolve(source, target, &request->table_selection, &ctx->arena, &selected_tables,
                                 summary, error))
        return false;

    WriteSet write_set = write_set_make(ctx, target, &ctx->arena);
    write_set.reader = source;
    report->tables = selected_tables.count;
    bool ok = plan_tables(&write_set, source, request, &selected_tables, report, error) &&
              lock_watch_begin(ctx, source, WATCH_REPORT, &write_set.watch, error);
    if (ok) {
        ok = table_load_lock_all(write_set.watch, source,
                                 table_writes_mappings(&write_set.writes, write_set.arena), error) &&
             session_begin(target, ACCESS_READ, error) &&
             session_end(target, check_all(&write_set, report, summary, error), error);
        ok = lock_watch_end(write_set.watch, ok, error);
    }
    write_set_free(&write_set);
    return ok;
}

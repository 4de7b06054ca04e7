#include "engine/load/check.h"

#include "engine/expression.h"
#include "engine/load/blueprint.h"
#include "engine/load/load.h"
#include "engine/load/reader.h"
#include "engine/load/remedy.h"
#include "engine/load/snapshot.h"
#include "engine/load/survey.h"
#include "engine/load/writer.h"

#include <string.h>

enum {
    MOST_SHOWN = 20
};

static const char SKIPPING[] = "--skip-bad-rows";

typedef struct Checker {
    Job *job;
    CheckReport *report;
    Transfer *transfer;
    const Mapping *mapping;
    size_t first_misfit; /* of this table */
    Net *keys;           /* NULL without a key */
    Value *fitted;
    const Rows *rows;  /* that are being looked up */
    const char *cause; /* of the rows that a query finds */
    Progress progress;
} Checker;

static Misfit *find_misfit(const Checker *c, const char *column, const char *cause, const char *remedy)
{
    Arena *arena = c->job->arena;
    CheckReport *report = c->report;
    for (size_t i = c->first_misfit; i < report->misfits.count; i++) {
        Misfit *misfit = &report->misfits.items[i];
        if (text_equal(misfit->column, column) && text_equal(misfit->cause, cause) &&
            text_equal(misfit->remedy, remedy))
            return misfit;
    }
    Misfit *misfit = LIST_PUSH(arena, report->misfits);
    *misfit = (Misfit){.table = c->mapping->label,
                       .column = column,
                       .cause = arena_text(arena, cause),
                       .remedy = arena_text(arena, remedy)};
    return misfit;
}

/* `index` is that of the column, or NOT_FOUND. Returns NULL where the row is only counted. */
static struct MisfitRow *note_row(const Checker *c, const Value *row, size_t index, const char *cause,
                                  const char *remedy)
{
    Arena *arena = c->job->arena;
    const bool whole = index == NOT_FOUND;
    Misfit *misfit =
        find_misfit(c, whole ? NULL : c->mapping->layout.slots[index].column->name, cause, remedy);
    if (misfit->rows++ >= MOST_SHOWN)
        return NULL;
    Buffer value = {0};
    if (!whole)
        mapping_show_value(c->mapping, &value, row[index], arena);
    *LIST_PUSH(arena, misfit->first) = (struct MisfitRow){mapping_show_key(c->mapping, row, arena),
                                                          whole ? NULL : buffer_finish(&value, arena)};
    return &misfit->first.items[misfit->first.count - 1];
}

/* Trouble with a server is no finding, and ends the check. */
static bool note_table(const Checker *c, Error *error)
{
    if (error->sqlstate[0] || error->kind != ERROR_OTHER || error->id == MSG_INTERRUPTED ||
        error->id == MSG_SYSTEM)
        return false;
    find_misfit(c, NULL, buffer_text(&error->text), error->advice.size > 0 ? error->advice.data : NULL);
    error_clear(error);
    return true;
}

static bool fit_row(const Checker *c, const Value *row, Arena *arena)
{
    const Mapping *mapping = c->mapping;
    bool fits = true;
    for (size_t i = 0; i < mapping->layout.width; i++) {
        c->fitted[i] = row[i];
        const char *why = mapping_fit_value(mapping, i, &c->fitted[i], arena);
        if (!why)
            continue;
        const char *remedy = remedy_find(mapping, i, &row[i], arena);
        note_row(c, row, i,
                 arena_format(arena, "the value %s, %s", why, mapping_show_goal(mapping, i, &row[i], arena)),
                 remedy ? remedy : SKIPPING);
        fits = false;
    }
    return fits;
}

/* As in a write, the server does not say which row it minds, so the rows are halved until it is one. */
static bool vet(const Checker *c, const Rows *rows, Error *error)
{
    Session *target = c->job->target;
    Arena arena = {0};
    if (!session_begin(target, ACCESS_READ, error))
        return false;
    const bool fits = session_end(
        target, target->dialect->rows->vet(target, &c->mapping->layout, rows, &arena, error), error);
    arena_free(&arena);
    if (fits || !error_blames_rows(error) || !log_may_continue(target->log, error))
        return fits;
    struct MisfitRow *shown =
        rows->count == 1 ? note_row(c, rows->values, NOT_FOUND,
                                    "the target's server cannot read a value as its column's type", SKIPPING)
                         : NULL;
    if (shown)
        shown->value = arena_text(c->job->arena, buffer_text(&error->text));
    error_clear(error);
    const Rows first = rows_slice(rows, 0, rows->count / 2);
    const Rows second = rows_slice(rows, first.count, rows->count - first.count);
    return rows->count == 1 || (vet(c, &first, error) && vet(c, &second, error));
}

static bool note_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)found;
    (void)error;
    const Checker *c = context;
    if (!same_key)
        note_row(c, rows_at(c->rows, index), NOT_FOUND, "the target has the key in another spelling",
                 SKIPPING);
    else if (c->transfer->loading == LOADING_APPEND)
        note_row(c, rows_at(c->rows, index), NOT_FOUND, "the target has a row with this key already",
                 "--upsert");
    return true;
}

static bool note_broken(void *context, Value *row, Error *error)
{
    (void)error;
    const Checker *c = context;
    note_row(c, rows_at(c->rows, (size_t)row[0].integer), NOT_FOUND, c->cause, SKIPPING);
    return true;
}

/* The rows stand in for the table, under its name. */
static Selection select_breakers(const Mapping *mapping, const char *condition, const Rows *rows,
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
                                 mapping->layout.slots[i].column->name))
            continue;
        columns[i] = mapping->layout.slots[i].column;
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

/* The condition of a check constraint; NULL where it names a column that the copy does not fill, or one whose
 * collation the rows would lack. */
static const char *condition_of(const Mapping *mapping, const Definition *check, Arena *arena)
{
    const TokenRules rules = mapping->target->dialect->token_rules;
    const Token opening = token_next(token_first(check->sql, rules));
    for (size_t c = 0; c < mapping->to->columns.count; c++) {
        const Column *column = &mapping->to->columns.items[c];
        bool filled = false;
        for (size_t i = 0; i < mapping->layout.width; i++)
            filled = filled || mapping->layout.slots[i].column == column;
        if ((!filled || column->collation) && expression_mentions(check->sql, rules, column->name))
            return NULL;
    }
    return token_is(opening, "(") ? token_span(opening, token_next(token_closing(opening)), arena) : NULL;
}

/* A condition that the server will not evaluate on these rows is left to the copy. */
static bool try_condition(Checker *c, const char *condition, const Rows *rows, Arena *arena, Error *error)
{
    Session *target = c->job->target;
    const Selection selection = select_breakers(c->mapping, condition, rows, arena);
    c->rows = rows;
    if (!session_begin(target, ACCESS_READ, error))
        return false;
    if (session_end(target,
                    cursor_each(target, &selection, c->job->workspace->limits.batch, note_broken, c, error),
                    error))
        return true;
    if (error->id != MSG_SQL || error->kind == ERROR_CONNECTION)
        return false;
    error_clear(error);
    return true;
}

static bool ask_target(Checker *c, const Rows *rows, Error *error)
{
    const Mapping *mapping = c->mapping;
    Arena arena = {0};
    Writer writer = {.job = c->job};
    c->rows = rows;
    bool ok = (!mapping->target->dialect->rows->vet || vet(c, rows, error)) &&
              (!mapping->keyed || c->transfer->loading == LOADING_REPLACE ||
               writer_look_up(&writer, c->transfer, rows, true, note_present, c, error));
    for (size_t i = 0; ok && i < mapping->to->checks.count; i++) {
        const char *condition = condition_of(mapping, &mapping->to->checks.items[i], &arena);
        c->cause = arena_format(&arena, "the row breaks the target's %s", mapping->to->checks.items[i].sql);
        for (size_t first = 0; ok && condition && first < rows->count;) {
            const Rows slice = rows_slice(rows, first, writer_slice(&writer, rows, first));
            ok = try_condition(c, condition, &slice, &arena, error);
            first += slice.count;
        }
    }
    arena_free(&arena);
    return ok;
}

static bool check_batch(void *context, Batch *batch, Error *error)
{
    Checker *c = context;
    const Mapping *mapping = c->mapping;
    Rows fitting = rows_slice(&batch->rows, 0, 0);
    for (size_t r = 0; r < batch->rows.count; r++) {
        if (!fit_row(c, rows_at(&batch->rows, r), &batch->arena))
            continue;
        memcpy(rows_at(&fitting, fitting.count++), c->fitted, fitting.width * sizeof(Value));
        /* A minus row keeps only its key, which is all that the sort needs. */
        if (c->keys && !net_add(c->keys, c->fitted, mapping->to_types, MINUS, error))
            return false;
    }
    c->progress.done += (int64_t)batch->rows.count;
    log_progress(mapping->target->log, c->progress);
    return mapping->creates || fitting.count == 0 || ask_target(c, &fitting, error);
}

static bool find_repeated_keys(const Checker *c, Error *error)
{
    for (NetChange change;
         net_next(c->keys, &change, error) && log_may_continue(c->job->target->log, error);) {
        if (!change.key.data)
            return true;
        for (int64_t more = 1; !change.whole && more < change.minuses; more++)
            note_row(c, change.before, NOT_FOUND,
                     "another row of the source has this key, as the target compares keys", NULL);
    }
    return false;
}

static bool read_rows(Checker *c, Error *error)
{
    Job *job = c->job;
    const Mapping *mapping = c->mapping;
    const Limits *limits = &job->workspace->limits;
    const Selection selection = mapping_select_source(mapping, job->arena);
    const Reading reading = {.session = job->reader,
                             .selection = &selection,
                             .limits = limits->batch,
                             .consume = check_batch,
                             .context = c,
                             .consumer_needs_session = job->reader == job->target};
    c->fitted = ARENA_ARRAY(job->arena, Value, mapping->layout.width);
    c->progress = (Progress){.activity = "checking", .table = mapping->label};
    if (mapping->keyed && !mapping->distinct_key)
        c->keys = net_new(mapping_rules(mapping, NET_VERIFY, job->arena), limits->sort_bytes);
    const bool ok = load_estimate(job->reader, mapping, &c->progress.expected, error) &&
                    reader_run(&reading, error) && (!c->keys || find_repeated_keys(c, error));
    net_free(c->keys);
    c->report->rows += c->progress.done;
    return ok;
}

/* A missing table is drawn as the copy would create it, and the rows are fitted to the drawing. */
static bool imagine_table(const Job *job, Transfer *transfer, Error *error)
{
    Mapping *mapping = &transfer->mapping;
    Type *types = survey_declared(mapping, job->arena);
    bool widened = false;
    mapping->creates = true;
    return (!survey_may_help(mapping, false) || survey_run(job, mapping, types, &widened, error)) &&
           blueprint_draw(job, transfer, types, false, error) &&
           mapping_bind(mapping, transfer->blueprint, job->arena, error);
}

static Checker checker_for(Job *job, Transfer *transfer, CheckReport *report)
{
    return (Checker){.job = job,
                     .report = report,
                     .transfer = transfer,
                     .mapping = &transfer->mapping,
                     .first_misfit = report->misfits.count};
}

/* A table that has rows can still be checked. One whose columns do not match cannot. */
static bool plan(Job *job, Session *source, const CopyRequest *request, const RouteList *routes,
                 CheckReport *report, Error *error)
{
    for (size_t i = 0; i < routes->count; i++) {
        Transfer *transfer = NULL;
        const bool planned = copy_plan(job, source, request, &routes->items[i], &transfer, error);
        const bool suits = planned && copy_check_target(request, transfer, error);
        const Checker checker = checker_for(job, transfer, report);
        if (!suits && !note_table(&checker, error))
            return false;
        if (suits || (planned && transfer->mapping.to))
            *LIST_PUSH(job->arena, job->transfers) = transfer;
    }
    return true;
}

static bool check_all(Job *job, CheckReport *report, Summary *summary, Error *error)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        Checker checker = checker_for(job, transfer, report);
        const bool ok = (transfer->mapping.to || imagine_table(job, transfer, error))
                            ? read_rows(&checker, error)
                            : note_table(&checker, error);
        if (!ok)
            return FAIL_IN(error, "table %s", transfer->mapping.label);
        for (size_t n = 0; n < transfer->notes.count; n++)
            summary_note(summary, transfer->notes.items[n]);
    }
    return true;
}

bool check_run(Workspace *workspace, const CopyRequest *request, CheckReport *report, Summary *summary,
               Error *error)
{
    Session *source = NULL;
    Session *target = NULL;
    RouteList routes;
    *report = (CheckReport){0};
    if (!workspace_open(workspace, request->choice.source, OPEN_EXISTING, &source, error) ||
        !workspace_open(workspace, request->choice.target,
                        request->data_only ? OPEN_EXISTING : OPEN_OR_PRETEND, &target, error) ||
        !routes_choose(source, target, &request->choice, &workspace->arena, &routes, summary, error))
        return false;

    Job job = job_make(workspace, target, &workspace->arena);
    job.reader = source;
    report->tables = routes.count;
    bool ok =
        plan(&job, source, request, &routes, report, error) && snapshot_begin(source, &job.transfers, error);
    if (ok) {
        ok = session_begin(target, ACCESS_READ, error) &&
             session_end(target, check_all(&job, report, summary, error), error);
        session_rollback(source);
    }
    job_free(&job);
    return ok;
}

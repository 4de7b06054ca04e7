#include "engine/verify/verify.h"

#include "engine/load/load.h"
#include "engine/load/reader.h"
#include "engine/load/snapshot.h"
#include "engine/verify/excuses.h"

typedef struct Side {
    Net *net;
    const Type *types;
    Sign sign;
    const Log *log;
    Progress progress;
} Side;

static bool add_rows(void *context, Batch *batch, Error *error)
{
    Side *side = context;
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!net_add(side->net, rows_at(&batch->rows, r), side->types, side->sign, error))
            return false;
    side->progress.done += (int64_t)batch->rows.count;
    log_progress(side->log, side->progress);
    return true;
}

static bool read_side(const Workspace *workspace, Session *session, const Selection *selection, Side *side,
                      Error *error)
{
    return reader_run(&(Reading){.session = session,
                                 .selection = selection,
                                 .limits = workspace->limits.batch,
                                 .consume = add_rows,
                                 .context = side},
                      error);
}

static bool report_differences(const Mapping *mapping, Net *net, const Excuses *excuses,
                               const Verifier *verifier, Comparison *comparison, Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (NetChange change; ok && (ok = net_next(net, &change, error)) && change.key.data;) {
        if (change.after && excuses_cover(excuses, mapping, change.after)) {
            comparison->skipped += change.pluses;
            continue;
        }
        const int64_t changed = change.pluses < change.minuses ? change.pluses : change.minuses;
        const int64_t rows[DIFFERENCE_KINDS] = {change.pluses - changed, change.minuses - changed, changed};
        for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++) {
            comparison->counts[kind] += rows[kind];
            if (rows[kind] > 0)
                verifier->difference(verifier->context, mapping->label, (DifferenceKind)kind,
                                     mapping_show_key(mapping, change.any, &arena), rows[kind]);
        }
        arena_reset(&arena);
        ok = log_may_continue(mapping->target->log, error);
    }
    arena_free(&arena);
    return ok;
}

static bool compare(const Workspace *workspace, const Mapping *mapping, const Excuses *excuses,
                    const Verifier *verifier, Comparison *comparison, Error *error)
{
    Arena arena = {0};
    const Selection from = mapping_select_source(mapping, &arena);
    const Selection to = mapping_select_target(mapping, &arena);
    Side side = {.net = net_new(mapping_rules(mapping, NET_VERIFY, &arena), workspace->limits.sort_bytes),
                 .types = mapping->from_types,
                 .sign = PLUS,
                 .log = workspace->log,
                 .progress = {.activity = "comparing", .table = mapping->label}};
    bool ok = load_estimate(mapping->source, mapping, &side.progress.expected, error);
    side.progress.expected *= 2;
    ok = ok && read_side(workspace, mapping->source, &from, &side, error);

    comparison->source_rows = side.progress.done;
    side.types = mapping->to_types;
    side.sign = MINUS;
    ok = ok && read_side(workspace, mapping->target, &to, &side, error) &&
         report_differences(mapping, side.net, excuses, verifier, comparison, error);
    net_free(side.net);
    arena_free(&arena);
    return ok;
}

static bool compare_all(const Workspace *workspace, const TransferList *transfers, const Excuses *excuses,
                        const Verifier *verifier, Error *error)
{
    for (size_t i = 0; i < transfers->count; i++) {
        const Mapping *mapping = &transfers->items[i]->mapping;
        Comparison comparison = {.table = mapping->label, .table_missing = !mapping->to};
        if (mapping->to && !compare(workspace, mapping, excuses, verifier, &comparison, error))
            return FAIL_IN(error, "table %s", mapping->label);
        verifier->compared(verifier->context, &comparison);
    }
    return true;
}

bool verify_run(Workspace *workspace, const Choice *choice, const Verifier *verifier, Error *error)
{
    Arena *arena = &workspace->arena;
    Session *source = NULL;
    Session *target = NULL;
    RouteList routes;
    TransferList transfers = {0};
    if (!workspace_open(workspace, choice->source, OPEN_EXISTING, &source, error) ||
        !workspace_open(workspace, choice->target, OPEN_EXISTING, &target, error) ||
        !routes_choose(source, target, choice, arena, &routes, NULL, error))
        return false;
    for (size_t i = 0; i < routes.count; i++)
        if (!route_plan(source, target, &routes.items[i], choice->lower_names, false, arena,
                        LIST_PUSH(arena, transfers), error))
            return false;

    Excuses excuses;
    if (!excuses_read(target, choice, &transfers, arena, &excuses, error) ||
        !snapshot_begin(source, &transfers, error))
        return false;
    const bool ok = session_begin(target, ACCESS_READ, error) &&
                    session_end(target, compare_all(workspace, &transfers, &excuses, verifier, error), error);
    session_rollback(source);
    return ok;
}

/* A future source: which of its tables could be captured. */
#include "engine/capture/registration.h"
#include "engine/doctor/checks.h"

static bool check_candidate(Session *source, const Name *name, Remarks *remarks, TextList *keyless,
                            Error *error)
{
    const size_t before = remarks->raised;
    Table *table = NULL;
    if (!check_table_rights(source, name, RIGHT_READ, true, remarks, error))
        return false;
    if (remarks->raised > before)
        return true;
    if (!session_describe(source, name, remarks->arena, &table, error) ||
        !registration_check(source, table, error))
        remarks_take_error(remarks, GRADE_PROBLEM, error);
    else if (!table_key(table))
        texts_add(remarks->arena, keyless, session_show(source, name, remarks->arena));
    return true;
}

bool check_capturable(Session *session, const Registrations *registered, Remarks *remarks, Error *error)
{
    Listing listing = {0};
    TextList keyless = {0};
    size_t all = 0;
    size_t fit = 0;
    if (!session->dialect->capture || !session->dialect->capture->install) {
        remarks_note(remarks, MSG_CANNOT_CAPTURE,
                     "Use 'dpr copy', or members that are loaded in full at each cycle.",
                     "dpr cannot capture the changes of a generic server");
        return true;
    }
    if (!session->dialect->schema->list(session, remarks->arena, &listing, error))
        return false;
    for (size_t i = 0; i < listing.count; i++) {
        const Listed *each = &listing.items[i];
        const size_t before = remarks->raised;
        if (each->kind == TABLE_VIEW || each->kind == TABLE_PARTITION ||
            (listing.spans_databases && !text_equal(each->name.schema, session->default_schema)))
            continue;
        if (!registrations_find(registered, &each->name) &&
            !check_candidate(session, &each->name, remarks, &keyless, error))
            return false;
        all++;
        fit += remarks->raised == before;
    }
    if (all == 0)
        remarks_note(remarks, MSG_NO_TABLE, "Check that it is the right database.",
                     "this login sees no tables there");
    else if (fit > 0)
        remarks_pass(remarks, "the changes of %zu of its %zu table%s can be captured", fit, all,
                     text_plural((int64_t)all));
    if (keyless.count > 0)
        remarks_note(remarks, MSG_NO_TABLE_KEY,
                     "Their rows are matched by all columns, which is slower, and they cannot have replicas.",
                     "these tables have no key: %s", texts_join(remarks->arena, &keyless, ", "));
    if (registered->count == 0)
        note_caveats(session, remarks);
    return true;
}

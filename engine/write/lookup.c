#include "engine/write/lookup.h"

#include "base/sorter.h"
#include "dialects/cursor.h"
#include "dialects/statements.h"

Rows rows_for_statement(const Session *session, const Rows *rows, size_t first)
{
    const size_t most = session->dialect->rows->most_values / (rows->width > 0 ? rows->width : 1);
    const size_t left = rows->count - first;
    return rows_slice(rows, first, most == 0 ? 1 : most < left ? most : left);
}

typedef struct Matcher {
    const Mapping *mapping;
    NetRules rules;
    const Rows *rows;
    size_t first;
    MatchVisitor *visit;
    void *context;
} Matcher;

static bool visit_match(void *context, Value *row, Error *error)
{
    const Matcher *matcher = context;
    const size_t index = matcher->first + (size_t)row[0].integer;
    Buffer wanted = {0};
    Buffer found = {0};
    net_key(matcher->rules, rows_at(matcher->rows, index), matcher->mapping->to_types, &wanted);
    net_key(matcher->rules, row + 1, matcher->mapping->to_types, &found);
    const bool same_key =
        record_compare((Record){wanted.data, wanted.size}, (Record){found.data, found.size}) == 0;
    buffer_free(&wanted);
    buffer_free(&found);
    return matcher->visit(matcher->context, index, row + 1, same_key, error);
}

bool lookup_rows(Lookup lookup, const Rows *rows, MatchVisitor *visit, void *context, Error *error)
{
    const Mapping *mapping = lookup.mapping;
    bool ok = true;
    for (size_t first = 0; ok && first < rows->count;) {
        Arena arena = {0};
        const Rows slice = rows_for_statement(lookup.session, rows, first);
        Matcher matcher = {mapping, mapping_rules(mapping, NET_CHANGES, &arena), rows, first, visit, context};
        Selection selection = {0};
        selection_add(&selection, &arena, "v.n", (Type){.kind = TYPE_INTEGER});
        mapping_add_target_fields(mapping, "t", lookup.key_only, &arena, &selection);
        statement_match(lookup.session, &mapping->row_desc, &slice, NULL, NULL, &arena, &selection);
        if (lookup.filter)
            selection.from = arena_format(&arena, "%s %s", selection.from, lookup.filter);
        ok = cursor_each(lookup.session, &selection, lookup.limits, visit_match, &matcher, error);
        arena_free(&arena);
        first += slice.count;
    }
    return ok;
}

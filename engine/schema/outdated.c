#include "engine/schema/outdated.h"

#include "engine/schema/reshape.h"

#include <string.h>

typedef struct Mender {
    const Drift *drift;
    Arena *arena;
    TextList changes; /* for the message */
    TextList columns;
    TextList renamed;
    TextList calculated;
    TextList key;
    bool other_columns;
    bool other_calculated;
    bool other_key;
    bool lacks_key;
} Mender;

static const Strand *find_named(const Drift *drift, Token token)
{
    if ((token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED_NAME) || token_is(token_next(token), "(") ||
        token_is(token_next(token), "."))
        return NULL;
    const char *name = token_value(token, drift->arena);
    const Strand *exact = lineage_find(&drift->earlier, name);
    for (size_t i = 0; !exact && i < drift->earlier.count; i++)
        if (text_equal_fold(drift->earlier.items[i].name, name))
            return &drift->earlier.items[i];
    return exact;
}

static void note_change(Mender *m, const char *was, const char *now)
{
    const char *change = now ? arena_format(m->arena, "%s is now called %s", was, now)
                             : arena_format(m->arena, "%s is gone", was);
    if (!text_equal(was, now) && texts_find(&m->changes, change) == NOT_FOUND)
        texts_add(m->arena, &m->changes, change);
}

static const char *rename_in(Mender *m, const char *sql)
{
    const Session *source = m->drift->source.session;
    Buffer text = {0};
    const char *rest = sql;
    bool lost = false;
    for (Token token = token_first(sql, source->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token)) {
        const Strand *strand = find_named(m->drift, token);
        const char *now = strand ? drift_new_name(m->drift, strand->name) : NULL;
        if (!strand || text_equal(strand->name, now))
            continue;
        note_change(m, strand->name, now);
        lost = lost || !now;
        buffer_append(&text, rest, (size_t)(token.start - rest));
        buffer_add(&text, now ? session_format(source, m->arena, "%I", now) : "");
        rest = token.end;
    }
    buffer_add(&text, rest);
    const char *renamed = buffer_finish(&text, m->arena);
    return lost ? NULL : renamed;
}

const char *outdated_rename_in(const Drift *drift, const char *sql)
{
    return rename_in(&(Mender){.drift = drift, .arena = drift->arena}, sql);
}

static const char *as_typed(const Mender *m, const char *name)
{
    return name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")]
               ? sql_format(m->arena, &(SqlSyntax){0}, "%I", name)
               : name;
}

/* A before image is called after its column. */
static const char *follow_column(Mender *m, const MemberColumn *row, const char *prefix)
{
    const Lineage *earlier = &m->drift->earlier;
    if (text_equal(row->type, COLUMN_AFTER)) {
        const char *now = drift_new_name(m->drift, row->expression);
        note_change(m, row->expression, now);
        return now;
    }
    for (size_t i = 0; prefix && text_equal(row->type, COLUMN_BEFORE) && i < earlier->count; i++) {
        if (!text_equal(changes_before_name(prefix, earlier->items[i].name, m->arena), row->expression))
            continue;
        const char *now = drift_new_name(m->drift, earlier->items[i].name);
        note_change(m, earlier->items[i].name, now);
        return now ? changes_before_name(prefix, now, m->arena) : NULL;
    }
    return row->expression;
}

static void recall_column(Mender *m, const MemberColumn *row, const char *prefix)
{
    const bool calculated =
        text_equal(row->type, COLUMN_CALCULATED) || text_equal(row->type, COLUMN_FUNCTION);
    const char *now = calculated ? rename_in(m, row->expression) : follow_column(m, row, prefix);
    const char *target = as_typed(m, row->target_name);
    const bool changed = !text_equal(now, row->expression);
    m->other_columns = m->other_columns || (changed && !calculated);
    m->other_calculated = m->other_calculated || (changed && calculated);
    if (text_equal(row->is_key, YES)) {
        m->other_key = m->other_key || changed;
        m->lacks_key = m->lacks_key || !now;
        texts_add(m->arena, &m->key, target);
    }
    if (now && calculated)
        texts_add(m->arena, &m->calculated, arena_format(m->arena, "%s=%s", target, now));
    if (!now || calculated)
        return;
    texts_add(m->arena, &m->columns, as_typed(m, now));
    if (!text_equal(now, row->target_name))
        texts_add(m->arena, &m->renamed, arena_format(m->arena, "%s=%s", as_typed(m, now), target));
}

static void add_option(const Mender *m, Buffer *command, const char *option, const char *value)
{
    buffer_format(command, " --%s %s", option, text_shell_word(m->arena, value));
}

static const char *write_command(const Mender *m, const char *where)
{
    const Member *member = &m->drift->rows.member;
    Buffer command = {0};
    buffer_add(&command, subscription_member_command(m->drift->subscription, "alter", member, m->arena));
    if (m->other_columns)
        add_option(m, &command, "columns",
                   m->columns.count ? texts_join(m->arena, &m->columns, ",") : "*NONE");
    if (m->other_columns && m->renamed.count > 0)
        add_option(m, &command, "rename", texts_join(m->arena, &m->renamed, ","));
    for (size_t i = 0; m->other_calculated && i < m->calculated.count; i++)
        add_option(m, &command, "calc", m->calculated.items[i]);
    if (m->other_calculated && m->calculated.count == 0)
        add_option(m, &command, "calc", "*NONE");
    if (m->other_key)
        add_option(m, &command, "key",
                   !m->lacks_key                       ? texts_join(m->arena, &m->key, ",")
                   : table_key(m->drift->source.table) ? "*SRCTBL"
                                                       : "*ROW");
    if (!text_equal(where, member->predicates))
        add_option(m, &command, "where", where ? where : "*ALL");
    return buffer_finish(&command, m->arena);
}

static bool warn_of_types(Drift *drift, Error *error)
{
    Ddl asker = {.target = drift->subscription->target, .arena = drift->arena, .only_asks = true};
    if (!drift->to || drift->to->kind == TABLE_VIEW || !asker.target->dialect->schema->revise)
        return true;
    if (!reshape_widen(drift, &asker, error))
        return false;
    if (asker.statements.count > 0 && !asker.target->dialect->single_writer)
        log_warning(asker.target->log, MSG_MEMBER_OUTDATED,
                    "The source of %s can now hold values that would stop the set. So that %s, run: %s",
                    drift->label, texts_join(drift->arena, &drift->news, " and "), ddl_command(&asker));
    return true;
}

bool outdated_check_member(Drift *drift, Error *error)
{
    Mender m = {.drift = drift, .arena = drift->arena};
    const Member *member = &drift->rows.member;
    Origin origin;
    if (!origin_read(drift->source.session, &member->source, drift->arena, &origin, error))
        return false;
    for (size_t i = 0; i < drift->rows.columns.count; i++) {
        const MemberColumn *row = &drift->rows.columns.items[i];
        if (!text_equal(row->type, COLUMN_TAG) && !text_equal(row->type, COLUMN_OLD_KEY))
            recall_column(&m, row, origin.registration->before_prefix);
    }
    const char *where = member->predicates ? rename_in(&m, member->predicates) : NULL;
    if (m.changes.count == 0)
        return warn_of_types(drift, error);
    error_set(error, MSG_MEMBER_OUTDATED, "the member %s names columns of %s that have changed: %s",
              drift->label, session_show(drift->source.session, &member->source, drift->arena),
              texts_join(drift->arena, &m.changes, "; "));
    return FAIL_ADVISING(error, "Undo that, or run: %s", write_command(&m, where));
}

bool outdated_retire_columns(const Subscription *subscription, const MemberRows *old, const MemberRows *rows,
                             const Source *source, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    Ddl ddl = {.target = subscription->target, .arena = arena};
    Drift drift;
    if (!drift_start(subscription, old, arena, &drift, error))
        return false;
    drift.source = *source;
    for (size_t i = 0; i < old->columns.count; i++) {
        const MemberColumn *row = &old->columns.items[i];
        bool lost = text_equal(row->type, COLUMN_AFTER) && !table_column(source->table, row->expression);
        for (size_t r = 0; lost && r < rows->columns.count; r++)
            lost = !text_equal_fold(rows->columns.items[r].target_name, row->target_name);
        if (lost)
            *LIST_PUSH(arena, drift.shifts) = (Shift){.was = row->expression, .old_name = row->target_name};
    }
    return drift.shifts.count == 0 || !drift_may_alter(&drift) || reshape_fit(&drift, &ddl, error);
}

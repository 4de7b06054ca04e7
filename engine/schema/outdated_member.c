#include "engine/schema/outdated_member.h"

#include "engine/capture/change.h"
#include "engine/schema/alter_target.h"
#include "engine/schema/ddl.h"

#include <string.h>

typedef struct Mender {
    const SchemaDiff *diff;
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

static const LineageColumn *find_named(const SchemaDiff *diff, Token token)
{
    if ((token.kind != TOKEN_WORD && token.kind != TOKEN_QUOTED_NAME) || token_is(token_next(token), "(") ||
        token_is(token_next(token), "."))
        return NULL;
    const char *name = token_value(token, diff->arena);
    const LineageColumn *exact = lineage_find(&diff->earlier, name);
    for (size_t i = 0; !exact && i < diff->earlier.count; i++)
        if (text_equal_fold(diff->earlier.items[i].name, name))
            return &diff->earlier.items[i];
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
    const Session *source = m->diff->source.session;
    Buffer text = {0};
    const char *rest = sql;
    bool lost = false;
    for (Token token = token_first(sql, source->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token)) {
        const LineageColumn *strand = find_named(m->diff, token);
        const char *now = strand ? schema_diff_new_name(m->diff, strand->name) : NULL;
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

const char *outdated_member_rewrite_sql(const SchemaDiff *diff, const char *sql)
{
    return rename_in(&(Mender){.diff = diff, .arena = diff->arena}, sql);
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
    const Lineage *earlier = &m->diff->earlier;
    if (row->type == COLUMN_AFTER) {
        const char *now = schema_diff_new_name(m->diff, row->expression);
        note_change(m, row->expression, now);
        return now;
    }
    for (size_t i = 0; prefix && row->type == COLUMN_BEFORE && i < earlier->count; i++) {
        if (!text_equal(changes_before_name(prefix, earlier->items[i].name, m->arena), row->expression))
            continue;
        const char *now = schema_diff_new_name(m->diff, earlier->items[i].name);
        note_change(m, earlier->items[i].name, now);
        return now ? changes_before_name(prefix, now, m->arena) : NULL;
    }
    return row->expression;
}

static void recall_column(Mender *m, const MemberColumn *row, const char *prefix)
{
    const bool calculated = row->type == COLUMN_CALCULATED || row->type == COLUMN_FUNCTION;
    const char *now = calculated ? rename_in(m, row->expression) : follow_column(m, row, prefix);
    const char *target = as_typed(m, row->target_name);
    const bool changed = !text_equal(now, row->expression);
    m->other_columns = m->other_columns || (changed && !calculated);
    m->other_calculated = m->other_calculated || (changed && calculated);
    if (row->is_key) {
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
    const Member *member = &m->diff->rows.member;
    Buffer command = {0};
    buffer_add(&command, subscription_member_command(m->diff->subscription, "alter", member, m->arena));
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
                   !m->lacks_key                      ? texts_join(m->arena, &m->key, ",")
                   : table_key(m->diff->source.table) ? "*SRCTBL"
                                                      : "*ROW");
    if (!text_equal(where, member->predicates))
        add_option(m, &command, "where", where ? where : "*ALL");
    return buffer_finish(&command, m->arena);
}

static bool warn_of_types(SchemaDiff *diff, Error *error)
{
    Ddl asker = {.target = diff->subscription->target, .arena = diff->arena, .only_asks = true};
    if (!diff->to || diff->to->kind == TABLE_VIEW || !asker.target->dialect->alters_tables)
        return true;
    if (!alter_target_widen(diff, &asker, error))
        return false;
    if (asker.statements.count > 0 && !asker.target->dialect->single_writer)
        log_warning(asker.target->log, MSG_MEMBER_OUTDATED,
                    "The source of %s can now hold values that would stop the set. So that %s, run: %s",
                    diff->label, texts_join(diff->arena, &diff->notices, " and "), ddl_command(&asker));
    return true;
}

bool outdated_member_check(SchemaDiff *diff, Error *error)
{
    Mender m = {.diff = diff, .arena = diff->arena};
    const Member *member = &diff->rows.member;
    Registered origin;
    if (!registered_read(diff->source.session, &member->source, diff->arena, &origin, error))
        return false;
    for (size_t i = 0; i < diff->rows.columns.count; i++) {
        const MemberColumn *row = &diff->rows.columns.items[i];
        if (row->type != COLUMN_TAG && row->type != COLUMN_OLD_KEY)
            recall_column(&m, row, origin.registration->before_prefix);
    }
    const char *where = member->predicates ? rename_in(&m, member->predicates) : NULL;
    if (m.changes.count == 0)
        return warn_of_types(diff, error);
    error_set(error, MSG_MEMBER_OUTDATED, "the member %s names columns of %s that have changed: %s",
              diff->label, session_show(diff->source.session, &member->source, diff->arena),
              texts_join(diff->arena, &m.changes, "; "));
    return FAIL_ADVISING(error, "Undo that, or run: %s", write_command(&m, where));
}

bool outdated_member_relax_target(const Subscription *subscription, const MemberRows *old,
                                  const MemberRows *rows, const SourceTable *source, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    Ddl ddl = {.target = subscription->target, .arena = arena};
    SchemaDiff diff;
    if (!schema_diff_start(subscription, old, arena, &diff, error))
        return false;
    diff.source = *source;
    for (size_t i = 0; i < old->columns.count; i++) {
        const MemberColumn *row = &old->columns.items[i];
        bool lost = row->type == COLUMN_AFTER && !table_column(source->table, row->expression);
        for (size_t r = 0; lost && r < rows->columns.count; r++)
            lost = !text_equal_fold(rows->columns.items[r].target_name, row->target_name);
        if (lost)
            *LIST_PUSH(arena, diff.changes) =
                (ColumnChange){.was = row->expression, .old_name = row->target_name};
    }
    return diff.changes.count == 0 || !schema_diff_may_alter(&diff) ||
           alter_target_add_columns(&diff, &ddl, error);
}

#include "engine/schema/refusing_translation.h"

#include "dialects/revision.h"
#include "dialects/translation.h"
#include "engine/load/column_types.h"
#include "engine/schema/ddl.h"
#include "engine/schema/elements.h"

#include <string.h>

#define TEXT_TOO_LONG "22001"
#define NUMBER_OUT_OF_RANGE "22003"

static bool names(const Error *refusal, const char *name)
{
    const char *text = buffer_text(&refusal->text);
    for (const char *at = strstr(text, name); at && *name; at = strstr(at + 1, name))
        if ((at == text || !char_is_word(at[-1])) && !char_is_word(at[strlen(name)]))
            return true;
    return false;
}

/* The column's NOT NULL comes from its type at the source, which does not always enforce it. */
static bool refuses_null(const TableMatch *match, const Element *wanted, const Error *refusal)
{
    const MappedColumn *mapped = &match->mapping->columns.items[wanted->position];
    return !mapped->from->not_null && !mapped->is_key && names(refusal, "NULL") &&
           names(refusal, arena_format(match->arena, "column %s", mapped->target_name));
}

static const char *drop_element(const TableMatch *match, const Error *refusal, Table *revised)
{
    for (size_t i = 0; i < match->wanted_elements.count; i++) {
        const Element *wanted = &match->wanted_elements.items[i];
        const Element *present = element_find_present(match, wanted);
        if (present && (wanted->kind == ELEMENT_CHECK
                            ? present->name && names(refusal, present->name)
                            : wanted->kind == ELEMENT_NOT_NULL && refuses_null(match, wanted, refusal))) {
            element_drop(present, revised);
            return present->label;
        }
    }
    return NULL;
}

static bool fails_range_check(const TableMatch *match, const char *column, const Error *refusal)
{
    const DefinitionList *checks = &match->present->checks;
    for (size_t i = 0; i < checks->count; i++)
        if (limit_check_is_one(&checks->items[i]) && names(refusal, checks->items[i].name) &&
            limit_check_is_on(&checks->items[i], match->present, column,
                              match->job->target->dialect->token_rules))
            return true;
    return false;
}

/* A server need not say which column's value did not fit. */
static const char *drop_generation(const TableMatch *match, const Error *refusal, Table *revised)
{
    const bool overflows =
        text_equal(refusal->sqlstate, TEXT_TOO_LONG) || text_equal(refusal->sqlstate, NUMBER_OUT_OF_RANGE);
    TextList columns = {0};
    for (size_t i = 0; i < revised->columns.count; i++) {
        Column *column = &revised->columns.items[i];
        const Column *wanted = table_column(match->wanted, column->name);
        if (!column->generated || !wanted || !wanted->generated ||
            !(overflows || fails_range_check(match, column->name, refusal)))
            continue;
        column->generated = NULL;
        texts_add(match->arena, &columns, column->name);
    }
    return columns.count > 0 ? arena_format(match->arena, "the expression of %s",
                                            texts_join(match->arena, &columns, " or "))
                             : NULL;
}

static bool drop(const WriteSet *job, const Error *refusal, bool *dropped, Error *error)
{
    DdlRunner ddl = {.target = job->target, .arena = job->arena};
    TableMatch match;
    if (!table_match_design(job, 0, NULL, NULL, &match, error) || !table_match_describe(&match, error))
        return false;
    if (!match.present)
        return true;
    Table *revised = revision_start(match.present, job->arena);
    const char *label = drop_element(&match, refusal, revised);
    if (!label && job->reader->dialect->expressions->clips_values)
        label = drop_generation(&match, refusal, revised);
    if (!label)
        return true;
    if (!ddl_revise(&ddl, match.present, revised, error))
        return false;
    log_warning(job->target->log, MSG_SCHEMA_FOLLOWED,
                "%s no longer has %s, which refused a row that the source has accepted.",
                match.mapping->label, label);
    *dropped = ddl.statements.count > 0;
    return true;
}

bool refusing_translation_drop(const Subscription *subscription, const Mapping *mapping, const Error *refusal,
                               bool *dropped, Error *error)
{
    Arena arena = {0};
    if (refusal->kind != ERROR_VALUE || mapping->creation != CREATION_FULL ||
        !translation_is_possible(mapping->source, mapping->target) || !names(refusal, mapping->label))
        return true;
    const bool ok =
        drop(table_match_job(subscription->ctx, (Mappings){&mapping, 1}, &arena), refusal, dropped, error);
    arena_free(&arena);
    return ok;
}

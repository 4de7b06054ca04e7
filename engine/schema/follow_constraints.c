#include "engine/schema/follow_constraints.h"

#include "dialects/revision.h"
#include "engine/load/sequences.h"
#include "engine/schema/ddl.h"
#include "engine/schema/elements.h"
#include "engine/schema/schema_diff.h"

#include <inttypes.h>
#include <xxhash.h>

/* ---- A member's record ---- */

typedef enum EntryState {
    ENTRY_DONE = 'D',
    ENTRY_NOT_VALID = 'V', /* done, while older rows of the source may break it */
    ENTRY_PENDING = 'P',   /* the target may or may not have it */
    ENTRY_NOTE = 'N'       /* no element, but a column, or something that was reported as not carried */
} EntryState;

typedef struct Entry {
    EntryState state;
    ElementKind kind;
    const char *identity; /* a hash of the whole element */
    const char *outline;  /* a hash of its outline */
    const char *name;     /* or NULL. For an index without one, its columns: see name_by_columns(). */
} Entry;

typedef struct Followed {
    const char *digest; /* of the source's definition, once that has been followed in full; else NULL */
    Entry *items;
    size_t count;
} Followed;

static const char *hash(const char *text, Arena *arena)
{
    const Value value = value_string(text);
    return arena_format(arena, "%016" PRIx64, (uint64_t)XXH3_64bits(value.data, value.size));
}

/* The packed form: 'digest', and then for each entry its state and kind, the two hashes, and 'name'. */
static const char *pack(const Followed *record, Arena *arena)
{
    static const SqlSyntax packing = {0};
    Sql text = sql_make(&packing);
    sql_add(&text, "%L", record->digest ? record->digest : "");
    for (size_t i = 0; i < record->count; i++) {
        const Entry *entry = &record->items[i];
        sql_add(&text, " %s %s %s %L", arena_format(arena, "%c%d", (char)entry->state, (int)entry->kind),
                entry->identity, entry->outline, entry->name ? entry->name : "");
    }
    return sql_finish(&text, arena);
}

/* NULL, or a damaged text, is the empty record. */
static Followed unpack(const char *packed, Arena *arena)
{
    Token token = token_first(packed ? packed : "", TOKENS_BRACKETS);
    if (token.kind != TOKEN_STRING)
        return (Followed){0};
    Followed record = {.digest = token_value(token, arena)};
    for (token = token_next(token); token.kind != TOKEN_END; token = token_next(token)) {
        const Token identity = token_next(token);
        const Token outline = token_next(identity);
        const char *codes = token_value(token, arena);
        token = token_next(outline);
        if (token.kind != TOKEN_STRING || !codes[0] || codes[1] < '0' || codes[1] > '0' + ELEMENT_FOREIGN_KEY)
            return (Followed){0};
        const char *name = token_value(token, arena);
        *LIST_PUSH(arena, record) =
            (Entry){(EntryState)codes[0], (ElementKind)(codes[1] - '0'), token_value(identity, arena),
                    token_value(outline, arena), *name ? name : NULL};
    }
    return record;
}

static const Entry *find_entry(const Followed *record, const char *identity)
{
    for (size_t i = 0; i < record->count; i++)
        if (text_equal(record->items[i].identity, identity))
            return &record->items[i];
    return NULL;
}

/* ---- The members that have work ---- */

typedef struct Work {
    const PlannedTable *planned;
    TableMatch match;
    Followed earlier;
    Followed now;     /* an entry for each wanted element, in their order, and then the notes */
    Followed pending; /* as it stands while the DDL runs */
    TextList added;
    TextList dropped;
} Work;

typedef struct Follower {
    const Subscription *subscription;
    const PlannedTables *tables;
    Arena arena;
    WriteSet *job;
    struct {
        Work *items;
        size_t count;
    } works;
} Follower;

/* A replica's table is altered only by a refresh, because it has changes of its own. */
static bool is_followed(const PlannedTable *planned)
{
    const Mapping *mapping = &planned->plan->mapping;
    return mapping->creation == CREATION_FULL && mapping->target->dialect->alters_tables &&
           planned->member->structure != STRUCTURE_REPLICA && planned->plan->source.kind != SOURCE_CCD &&
           mapping->from->kind != TABLE_VIEW && !(mapping->to && mapping->to->kind == TABLE_VIEW);
}

/* Such a table is as the user wants it, or as the load is about to make it. */
static bool starts_as_it_is(const PlannedTable *planned)
{
    return !planned->plan->mapping.to || text_equal(planned->member->constraints, CONSTRAINTS_AS_FOUND);
}

static void add_parent(const PlannedTables *tables, const ForeignKey *key, Buffer *text)
{
    for (size_t i = 0; i < tables->count; i++) {
        const Mapping *parent = &tables->items[i].plan->mapping;
        if (name_equal(&parent->from->name, &key->parent))
            buffer_format(text, "%s %d%d\n", parent->target_name.name, parent->where != NULL,
                          table_is_unique_on(parent->from, &key->parent_columns));
    }
}

/* A translation depends on the exact types and collations, and takes in the checks of a column's type. */
static void add_translated(const Mapping *mapping, Buffer *text)
{
    const Table *from = mapping->from;
    if (mapping->source->dialect == mapping->target->dialect)
        return;
    for (size_t i = 0; i < from->columns.count; i++)
        buffer_format(text, "%s %s\n", from->columns.items[i].declared,
                      from->columns.items[i].collation ? from->columns.items[i].collation : "");
    for (size_t i = 0; i < from->types.count; i++)
        buffer_format(text, "%s\n", from->types.items[i].sql);
}

/* A hash of all that the table's design depends on. */
static const char *digest_source(const PlannedTables *tables, const Mapping *mapping, Arena *arena)
{
    Arena scratch = {0};
    const Elements elements = table_match_source_elements(mapping, &scratch);
    Buffer text = {0};
    for (size_t i = 0; i < elements.count; i++) {
        const Element *element = &elements.items[i];
        buffer_format(&text, "%d%d %s %s\n", (int)element->kind, element->not_valid, element->outline,
                      element->native ? element->native : "");
    }
    for (size_t i = 0; i < mapping->columns.count; i++)
        buffer_format(&text, "%s %d\n", mapping->columns.items[i].from->name,
                      (int)mapped_type(&mapping->columns.items[i]).kind);
    add_translated(mapping, &text);
    for (size_t i = 0; i < mapping->from->foreign_keys.count; i++)
        add_parent(tables, &mapping->from->foreign_keys.items[i], &text);
    const char *digest = hash(buffer_text(&text), arena);
    buffer_free(&text);
    arena_free(&scratch);
    return digest;
}

/* Another engine gets a foreign key only if no row breaks it, so it is tried again once it is validated. */
static bool is_not_valid(const TableMatch *match, const Element *element)
{
    const ForeignKeyList *keys = &match->mapping->from->foreign_keys;
    for (size_t i = 0; element->kind == ELEMENT_FOREIGN_KEY && element->name && i < keys->count; i++)
        if (text_equal_fold(keys->items[i].name, element->name))
            return keys->items[i].not_valid;
    return element->not_valid;
}

/* An index is known by this even after the source has dropped its columns, which changes its outline. */
static const char *name_by_columns(const Index *index, Arena *arena)
{
    const TextList columns = index_columns(index, arena);
    return arena_format(arena, "(%s)", texts_join(arena, &columns, ","));
}

static bool has_own_name(const Entry *entry)
{
    return entry->name && *entry->name != '(';
}

static const char *hash_column(const TableMatch *match, const char *name)
{
    return hash(arena_format(match->arena, "column %s", table_match_column_key(match, name)), match->arena);
}

static void list_entries(Work *work, Arena *arena)
{
    const TableMatch *match = &work->match;
    for (size_t i = 0; i < match->wanted_elements.count; i++) {
        const Element *element = &match->wanted_elements.items[i];
        Entry entry = {is_not_valid(match, element) ? ENTRY_NOT_VALID : ENTRY_DONE, element->kind,
                       hash(arena_format(arena, "%d%d %s %s", (int)element->kind, element->optional,
                                         element->outline, element->native ? element->native : ""),
                            arena),
                       hash(element->outline, arena), element->name};
        if (element->kind == ELEMENT_INDEX && !element->name)
            entry.name = name_by_columns(&match->stored->indexes.items[element->position], arena);
        *LIST_PUSH(arena, work->now) = entry;
    }
    for (size_t i = 0; i < match->wanted->columns.count; i++)
        *LIST_PUSH(arena, work->now) =
            (Entry){.state = ENTRY_NOTE,
                    .identity = hash_column(match, match->wanted->columns.items[i].name),
                    .outline = "0"};
    for (size_t i = 0; i < match->notes.count; i++)
        *LIST_PUSH(arena, work->now) =
            (Entry){.state = ENTRY_NOTE, .identity = hash(match->notes.items[i], arena), .outline = "0"};
}

/* An element that the source has only renamed keeps its entry, with the name that the target knows. */
static Followed merge_records(const Work *work, bool is_done, Arena *arena)
{
    Followed merged = {.digest = is_done ? work->now.digest : NULL};
    for (size_t i = 0; i < work->earlier.count; i++) {
        Entry entry = work->earlier.items[i];
        const Entry *now = find_entry(&work->now, entry.identity);
        if (now && !has_own_name(&entry) && !has_own_name(now))
            entry.name = now->name;
        if (is_done && now)
            entry.state = now->state;
        else if (entry.state != ENTRY_NOTE && (!now || now->state != entry.state))
            entry.state = ENTRY_PENDING;
        if (now || !is_done)
            *LIST_PUSH(arena, merged) = entry;
    }
    for (size_t i = 0; i < work->now.count; i++) {
        Entry entry = work->now.items[i];
        if (find_entry(&work->earlier, entry.identity) || (!is_done && entry.state == ENTRY_NOTE))
            continue;
        entry.state = is_done ? entry.state : ENTRY_PENDING;
        *LIST_PUSH(arena, merged) = entry;
    }
    return merged;
}

static bool find_work(Follower *follower, bool with_new_tables, Error *error)
{
    const PlannedTables *tables = follower->tables;
    Arena *arena = &follower->arena;
    Mappings mappings = {0};
    for (size_t i = 0; i < tables->count; i++)
        *LIST_PUSH(arena, mappings) = &tables->items[i].plan->mapping;
    for (size_t i = 0; i < tables->count; i++) {
        const PlannedTable *planned = &tables->items[i];
        const bool is_new = starts_as_it_is(planned);
        if (!is_followed(planned) || (is_new && !with_new_tables))
            continue;
        Work work = {.planned = planned,
                     .earlier = unpack(planned->member->constraints, arena),
                     .now = {.digest = digest_source(tables, mappings.items[i], arena)}};
        if (text_equal(work.earlier.digest, work.now.digest))
            continue;
        if (!follower->job)
            follower->job = table_match_job(follower->subscription->ctx, mappings, arena);
        if (!table_match_design(follower->job, i, NULL, planned->lineage, &work.match, error) ||
            (!is_new && !table_match_describe(&work.match, error)))
            return false;
        list_entries(&work, arena);
        work.pending = merge_records(&work, false, arena);
        *LIST_PUSH(arena, follower->works) = work;
    }
    return true;
}

static bool store_records(Follower *follower, bool is_done, Error *error)
{
    Session *control = follower->subscription->control;
    Arena *arena = &follower->arena;
    if (follower->works.count == 0)
        return true;
    if (!session_begin(control, ACCESS_WRITE, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < follower->works.count; i++) {
        const Work *work = &follower->works.items[i];
        const Followed record =
            starts_as_it_is(work->planned) ? work->now : merge_records(work, is_done, arena);
        const char *packed = pack(&record, arena);
        ok = text_equal(packed, work->planned->member->constraints) ||
             member_write_constraints(control, work->planned->member, packed, error);
    }
    return session_end(control, ok, error);
}

static void report(Follower *follower)
{
    const Log *log = follower->subscription->ctx->log;
    for (size_t i = 0; i < follower->works.count; i++) {
        const Work *work = &follower->works.items[i];
        const char *table = work->match.mapping->label;
        if (work->dropped.count > 0)
            log_notice(log, MSG_SCHEMA_FOLLOWED, "%s follows its source, and no longer has %s.", table,
                       texts_join(&follower->arena, &work->dropped, "; "));
        if (work->added.count > 0)
            log_notice(log, MSG_SCHEMA_FOLLOWED, "%s follows its source, and now has %s.", table,
                       texts_join(&follower->arena, &work->added, "; "));
    }
}

/* ---- Dropping ---- */

static bool is_pending(const Work *work, size_t wanted)
{
    return find_entry(&work->pending, work->now.items[wanted].identity)->state == ENTRY_PENDING;
}

/* Whether the element was made for an entry that has not been followed to its end. */
static bool is_in_question(const Work *work, const Element *present)
{
    const TableMatch *match = &work->match;
    const char *outline = hash(present->outline, match->arena);
    const char *columns =
        present->kind == ELEMENT_INDEX && present->restricts
            ? name_by_columns(&match->present->indexes.items[present->position], match->arena)
            : NULL;
    for (size_t i = 0; i < work->pending.count; i++) {
        const Entry *entry = &work->pending.items[i];
        if (entry->state != ENTRY_PENDING || entry->kind != present->kind)
            continue;
        const Entry *now = find_entry(&work->now, entry->identity);
        const bool is_alike = text_equal(entry->outline, outline);
        if (now ? is_alike && now->state == ENTRY_NOT_VALID
            : has_own_name(entry) && present->name
                ? element_names_agree(match, entry->name, present->name)
                : is_alike || (columns && text_equal_fold(entry->name, columns)))
            return true;
    }
    return false;
}

/* A column that dpr has just added may have the default that filled its rows, which no entry tells of. */
static bool is_default_of_new_column(const Work *work, const Element *present)
{
    const TableMatch *match = &work->match;
    const char *name =
        present->kind == ELEMENT_DEFAULT ? match->present->columns.items[present->position].name : NULL;
    bool knows_columns = false;
    if (!name || !table_column(match->wanted, name) || find_entry(&work->earlier, hash_column(match, name)))
        return false;
    for (size_t i = 0; !knows_columns && i < match->wanted->columns.count; i++)
        knows_columns =
            find_entry(&work->earlier, hash_column(match, match->wanted->columns.items[i].name)) != NULL;
    return knows_columns;
}

/* Two conditions can differ only in their parentheses, so a new one must be spelled exactly as the old. */
static bool is_obsolete(const Work *work, const Element *present)
{
    const TableMatch *match = &work->match;
    if (present->kind == ELEMENT_CHECK && text_equal(present->name, REVISION_TEMPORARY_CHECK))
        return true;
    if (!is_in_question(work, present) && !is_default_of_new_column(work, present))
        return false;
    if (present->kind == ELEMENT_NOT_NULL)
        return !element_is_wanted(match, present);
    for (size_t i = 0; i < match->wanted_elements.count; i++) {
        const Element *wanted = &match->wanted_elements.items[i];
        if (element_matches(match, wanted, present) &&
            (!is_pending(work, i) || ((!wanted->native || text_equal(wanted->native, present->native)) &&
                                      (!wanted->not_valid || present->not_valid))))
            return false;
    }
    return true;
}

/* Whether the index is on columns that stay unique. It then refuses no row that the source takes. */
static bool stays_unique(const TableMatch *match, const Element *present)
{
    const Index *index =
        present->kind == ELEMENT_INDEX ? &match->present->indexes.items[present->position] : NULL;
    if (!index || !index->unique || !index_is_plain(index) || index->nulls_equal)
        return false;
    const TextList columns = index_columns(index, match->arena);
    for (size_t i = 0; i < match->wanted->indexes.count; i++)
        if (match->wanted->indexes.items[i].deferrable && !index->deferrable)
            return false;
    return match->mapping->source->dialect != match->mapping->target->dialect
               ? table_is_unique_on(match->wanted, &columns)
               : table_is_unique_on(match->wanted, &columns) && index_is_referred_to(match->present, index);
}

static bool is_replaced_default(const Work *work, const Element *present)
{
    const Elements *wanted = &work->match.wanted_elements;
    for (size_t i = 0; i < wanted->count; i++)
        if (is_pending(work, i) && element_find_other_default(&work->match, &wanted->items[i]) == present)
            return true;
    return false;
}

typedef enum DropStage {
    DROP_FOREIGN_KEYS, /* of all tables first, since they need the keys that they refer to */
    DROP_KEYS_AND_CHECKS,
    DROP_NOT_NULLS, /* after the primary keys that imply them */
    DROP_THE_REST   /* all that refuses no row */
} DropStage;

static bool is_dropped_at(const Work *work, const Element *present, DropStage stage)
{
    const TableMatch *match = &work->match;
    const bool is_harmless = !present->restricts || stays_unique(match, present);
    const DropStage own = is_harmless                            ? DROP_THE_REST
                          : present->kind == ELEMENT_FOREIGN_KEY ? DROP_FOREIGN_KEYS
                          : present->kind == ELEMENT_NOT_NULL    ? DROP_NOT_NULLS
                                                                 : DROP_KEYS_AND_CHECKS;
    if (own != stage || !is_obsolete(work, present))
        return false;
    if (stage == DROP_THE_REST && present->kind == ELEMENT_INDEX)
        return !index_is_referred_to(match->present, &match->present->indexes.items[present->position]);
    return !is_replaced_default(work, present);
}

static bool describe_all(Follower *follower, Error *error)
{
    for (size_t i = 0; i < follower->works.count; i++)
        if (follower->works.items[i].match.present &&
            !table_match_describe(&follower->works.items[i].match, error))
            return false;
    return true;
}

/* A foreign key cannot stay without the unique key that it refers to. */
static bool drop_dependents(Work *work, DdlRunner *ddl, Error *error)
{
    const Table *table = work->match.present;
    const Elements *elements = &work->match.present_elements;
    const size_t done = ddl->statements.count;
    Table *revised = revision_start(table, ddl->arena);
    for (size_t i = elements->count; i-- > 0;)
        if (is_dropped_at(work, &elements->items[i], DROP_KEYS_AND_CHECKS))
            element_drop(&elements->items[i], revised);
    for (size_t i = 0; i < table->referenced_by.count; i++) {
        const ForeignKey *key = &table->referenced_by.items[i];
        if (table_is_unique_on(table, &key->parent_columns) &&
            !table_is_unique_on(revised, &key->parent_columns) &&
            !ddl_drop_foreign_keys(ddl, &key->child, &table->name, &key->parent_columns, error))
            return false;
    }
    return ddl->statements.count == done || table_match_describe(&work->match, error);
}

static bool drop_elements(Work *work, DropStage stage, DdlRunner *ddl, Error *error)
{
    TableMatch *match = &work->match;
    TextList labels = {0};
    if (stage == DROP_KEYS_AND_CHECKS && !drop_dependents(work, ddl, error))
        return false;
    Table *revised = revision_start(match->present, match->arena);
    for (size_t i = match->present_elements.count; i-- > 0;) {
        const Element *present = &match->present_elements.items[i];
        if (!is_dropped_at(work, present, stage))
            continue;
        element_drop(present, revised);
        texts_add(match->arena, &labels, present->label);
    }
    if (labels.count == 0)
        return true;
    if (!ddl_revise(ddl, match->present, revised, error))
        return false;
    for (size_t i = labels.count; i-- > 0;)
        texts_add(match->arena, &work->dropped, labels.items[i]);
    return table_match_describe(match, error);
}

static bool is_refusal(const Error *error)
{
    return error->id == MSG_TARGET_NOT_ALTERED && error->kind != ERROR_BUSY;
}

/* Once a foreign key is gone, its parent's description is out of date too. */
static bool drop_stage(Follower *follower, DropStage stage, Error *error)
{
    DdlRunner ddl = {.target = follower->subscription->target, .arena = &follower->arena};
    for (size_t i = 0; i < follower->works.count; i++) {
        Work *work = &follower->works.items[i];
        if (!work->match.present || drop_elements(work, stage, &ddl, error))
            continue;
        if (stage != DROP_THE_REST || !is_refusal(error))
            return false;
        log_error(ddl.target->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return stage > DROP_KEYS_AND_CHECKS || ddl.statements.count == 0 || describe_all(follower, error);
}

static bool drop_constraints(Follower *follower, Error *error)
{
    return drop_stage(follower, DROP_FOREIGN_KEYS, error) &&
           drop_stage(follower, DROP_KEYS_AND_CHECKS, error) && drop_stage(follower, DROP_NOT_NULLS, error);
}

/* The control tables of the previous release have no place for the records. */
static bool check_control(const Subscription *subscription, const PlannedTables *tables, bool *may_follow,
                          Error *error)
{
    bool any = false;
    for (size_t i = 0; i < tables->count; i++)
        any = any || is_followed(&tables->items[i]);
    if (any && !subscription_upgrade_control(subscription, may_follow, error))
        return false;
    if (any && !*may_follow)
        log_warning(
            subscription->ctx->log, MSG_NOT_CARRIED,
            "New indexes and constraints are not followed until the owner of the control tables has run "
            "'dpr init' for %s.",
            subscription->control->address.label);
    return true;
}

bool follow_constraints_loosen(const Subscription *subscription, const PlannedTables *tables,
                               bool *unfinished, Error *error)
{
    bool may_follow = false;
    *unfinished = false;
    if (!check_control(subscription, tables, &may_follow, error))
        return false;
    Follower follower = {.subscription = subscription, .tables = tables};
    const bool ok =
        !may_follow || (find_work(&follower, true, error) && store_records(&follower, false, error) &&
                        drop_constraints(&follower, error));
    for (size_t i = 0; i < follower.works.count; i++)
        *unfinished = *unfinished || !starts_as_it_is(follower.works.items[i].planned);
    report(&follower);
    arena_free(&follower.arena);
    return ok;
}

/* ---- Adding ---- */

/* Gives the columns of a new key the types that a first load gives them, where the engine needs that. */
static bool prepare_key_columns(TableMatch *match, const TextList *columns, DdlRunner *ddl, Error *error)
{
    if (!ddl->target->dialect->schema->joins_equal_types_only ||
        match->mapping->source->dialect == ddl->target->dialect)
        return true;
    Table *revised = revision_start(match->present, match->arena);
    bool any = false;
    for (size_t i = 0; i < columns->count; i++) {
        const Column *stored = table_column(match->stored, columns->items[i]);
        const Column *present = table_column(match->present, columns->items[i]);
        Type both;
        if (!stored || !present || stored->type.kind != present->type.kind ||
            (widening_needed(present, stored, &both) != WIDENING_WANTED &&
             !table_match_is_too_long(match, present)))
            continue;
        table_match_retype(match, stored, revised);
        any = true;
    }
    return !any || (ddl_revise(ddl, match->present, revised, error) && table_match_describe(match, error));
}

/* The target has the source's rows by now, so it is asked whether they break the key, and not the source. */
static bool prepare_foreign_key(Work *work, const ForeignKey *key, DdlRunner *ddl, const char **why,
                                Error *error)
{
    const WriteSet *job = work->match.job;
    const SchemaOps *schema = ddl->target->dialect->schema;
    TableMatch parent;
    size_t index = 0;
    while (!name_equal(&job->writes.items[index]->mapping->target_name, &key->parent))
        index++;
    if (!table_match_design(job, index, NULL, NULL, &parent, error) || !table_match_describe(&parent, error))
        return false;
    if (!parent.present || !(key->temporal || table_is_unique_on(parent.present, &key->parent_columns))) {
        *why = "the columns that it refers to are not unique";
        return true;
    }
    return (!schema->check_foreign_key || key->not_valid ||
            schema->check_foreign_key(ddl->target, key, why, error)) &&
           (*why || (prepare_key_columns(&parent, &key->parent_columns, ddl, error) &&
                     table_match_describe(&work->match, error) &&
                     prepare_key_columns(&work->match, &key->columns, ddl, error)));
}

static bool prepare(Work *work, const Element *wanted, DdlRunner *ddl, const char **why, Error *error)
{
    TableMatch *match = &work->match;
    const Table *table = match->wanted;
    if (wanted->restricts && match->mapping->tag.column) {
        *why = "other sources write this table too, and may not have it";
    } else if (wanted->restricts && work->planned->member->reads_ccd) {
        *why = "the CCD that it reads may have older changes, which break it";
    } else if (wanted->kind == ELEMENT_FOREIGN_KEY) {
        return prepare_foreign_key(work, &table->foreign_keys.items[wanted->position], ddl, why, error);
    } else if (wanted->kind == ELEMENT_INDEX && table->indexes.items[wanted->position].primary) {
        const TextList columns = index_columns(&table->indexes.items[wanted->position], match->arena);
        return prepare_key_columns(match, &columns, ddl, error);
    } else if (wanted->kind == ELEMENT_DEFAULT && table->columns.items[wanted->position].sequence) {
        return sequences_carry(match->mapping->source, ddl->target, match->sequences, false, match->arena,
                               &match->notes, error);
    }
    return true;
}

/* A key whose values are too long for an ordinary index gets the kind that takes any length. */
static bool run_addition(TableMatch *match, const Element *wanted, DdlRunner *ddl, Error *error)
{
    Table *revised = revision_start(match->present, match->arena);
    if (!element_add(match, wanted, &(NameList){0}, &(NameList){0}, revised, error))
        return false;
    if (ddl_revise(ddl, match->present, revised, error))
        return true;
    Index *index = wanted->kind == ELEMENT_INDEX ? &revised->indexes.items[revised->indexes.count - 1] : NULL;
    if (!index || !index->is_key || !index->any_length || !is_refusal(error) || error->kind == ERROR_UNIQUE ||
        !ddl->target->dialect->schema->replace_short_indexes)
        return false;
    error_clear(error);
    index->is_key = false;
    return ddl_revise(ddl, match->present, revised, error);
}

static bool add_element(Work *work, const Element *wanted, Error *error)
{
    TableMatch *match = &work->match;
    DdlRunner ddl = {.target = match->job->target, .arena = match->arena};
    const char *why = NULL;
    if (!prepare(work, wanted, &ddl, &why, error) || (!why && !run_addition(match, wanted, &ddl, error))) {
        if (!is_refusal(error) && !error_is_bad_statement(error))
            return false;
        why = arena_text(match->arena, buffer_text(&error->text));
        error_clear(error);
    } else if (!why && ddl.statements.count == 0) {
        why = "the target's engine has no such thing";
    }
    if (ddl.statements.count > 0 && !table_match_describe(match, error))
        return false;
    /* Another Apply may have been faster, or the server may have finished the statement of a killed one. */
    if (why && match->present && element_is_missing(match, wanted))
        log_warning(ddl.target->log, MSG_NOT_CARRIED, "%s: %s is not carried: %s%s", match->mapping->label,
                    wanted->label, why, text_ends_fold(why, ".") ? "" : ".");
    else if (!why)
        texts_add(match->arena, &work->added, wanted->label);
    return true;
}

static bool add_elements(Work *work, bool foreign_keys, Error *error)
{
    const TableMatch *match = &work->match;
    for (size_t i = 0; match->present && i < match->wanted_elements.count; i++) {
        const Element *wanted = &match->wanted_elements.items[i];
        const Element *other = element_find_other_default(match, wanted);
        if ((wanted->kind == ELEMENT_FOREIGN_KEY) != foreign_keys || !is_pending(work, i) ||
            !element_is_missing(match, wanted) || (other && !is_obsolete(work, other)))
            continue;
        if (!log_may_continue(match->job->target->log, error) || !add_element(work, wanted, error))
            return false;
    }
    return true;
}

static bool add_stage(Follower *follower, bool foreign_keys, Error *error)
{
    for (size_t i = 0; i < follower->works.count; i++)
        if (!add_elements(&follower->works.items[i], foreign_keys, error))
            return false;
    return true;
}

/* A member without a record was told of these by its first load. */
static void report_new_notes(const Follower *follower)
{
    const Log *log = follower->subscription->ctx->log;
    for (size_t i = 0; log->message && i < follower->works.count; i++) {
        const Work *work = &follower->works.items[i];
        const TextList *notes = &work->match.notes;
        for (size_t n = 0; work->earlier.count > 0 && n < notes->count; n++)
            if (!find_entry(&work->earlier, hash(notes->items[n], work->match.arena)))
                log->message(log->context, SEVERITY_WARNING, notes->items[n]);
    }
}

bool follow_constraints_finish(const Subscription *subscription, const PlannedTables *tables, Error *error)
{
    Follower follower = {.subscription = subscription, .tables = tables};
    const bool ok = find_work(&follower, false, error) && drop_constraints(&follower, error) &&
                    drop_stage(&follower, DROP_THE_REST, error) && add_stage(&follower, false, error) &&
                    add_stage(&follower, true, error) && store_records(&follower, true, error);
    report(&follower);
    if (ok)
        report_new_notes(&follower);
    arena_free(&follower.arena);
    return ok;
}

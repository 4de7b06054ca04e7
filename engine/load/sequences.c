#include "engine/load/sequences.h"

#include "engine/context.h"

#include <inttypes.h>
#include <string.h>

static const char *target_schema(const Session *source, const Session *target, const TableMove *move,
                                 const char *schema)
{
    const bool keeps_schemas = text_equal(move->from.schema, move->to.schema) ||
                               (text_equal(move->from.schema, source->default_schema) &&
                                text_equal(move->to.schema, target->default_schema));
    if (text_equal(schema, move->from.schema) || !keeps_schemas)
        return move->to.schema;
    return text_equal(schema, source->default_schema) ? target->default_schema : schema;
}

static void add_pair(const Session *source, const Session *target, const TableMove *move,
                     const Sequence *from, SequenceCreation creation, Arena *arena, SequencePairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (name_equal(&pairs->items[i].from.name, &from->name))
            return;
    SequencePair *pair = LIST_PUSH(arena, *pairs);
    *pair = (SequencePair){*from, *from,
                           creation == CREATE_ALL_SEQUENCES ||
                               (creation == CREATE_UNOWNED_SEQUENCES && !from->owner)};
    pair->to.name = (Name){target_schema(source, target, move, from->name.schema),
                           move->lower_names ? text_lower(arena, from->name.name) : from->name.name};
    if (target->dialect->sequences)
        target->dialect->sequences->spell(target, &pair->to, arena);
}

static bool is_wanted(const Mapping *mapping, const Sequence *sequence)
{
    /* Within one engine a table keeps its own sequence, unless that would make two tables share it. */
    const bool keeps_own = mapping->source->dialect == mapping->target->dialect &&
                           !same_database(mapping->source, mapping->target) &&
                           text_equal_fold(mapping->from->name.name, mapping->target_name.name);
    for (size_t i = 0; i < sequence->columns.count; i++) {
        const Column *column = table_column(mapping->from, sequence->columns.items[i]);
        if (!column || mapping_find(mapping, column->name) == NOT_FOUND)
            continue;
        if (column->identity == IDENTITY_NONE || (mapping->target->dialect->sequences && sequence->readable &&
                                                  (column->odd_sequence || keeps_own)))
            return true;
    }
    return sequence->columns.count == 0;
}

bool sequences_of_table(const Mapping *mapping, bool lower_names, SequenceCreation creation, Arena *arena,
                        SequencePairs *pairs, Error *error)
{
    const SequenceOps *ops = mapping->source->dialect->sequences;
    const TableMove move = {mapping->from->name, mapping->target_name, lower_names};
    SequenceList used;
    if (!ops || mapping->is_query || mapping->tag.column)
        return true;
    if (!ops->list(mapping->source, &move.from, arena, &used, error))
        return false;
    for (size_t i = 0; i < used.count; i++)
        if (is_wanted(mapping, &used.items[i]))
            add_pair(mapping->source, mapping->target, &move, &used.items[i], creation, arena, pairs);
    return true;
}

bool sequences_of_no_table(Session *source, Session *target, const TableMoves *moves,
                           SequenceCreation creation, Arena *arena, SequencePairs *pairs, Error *error)
{
    const SequenceOps *ops = source->dialect->sequences;
    SequenceList all;
    if (!ops || moves->count == 0)
        return true;
    if (!ops->list(source, NULL, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        size_t m = moves->count - 1;
        while (m > 0 && !text_equal(moves->items[m].from.schema, all.items[i].name.schema))
            m--;
        add_pair(source, target, &moves->items[m], &all.items[i], creation, arena, pairs);
    }
    return true;
}

static const char *replace_all(const char *text, const char *old, const char *now, Arena *arena)
{
    Buffer out = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        buffer_append(&out, text, (size_t)(at - text));
        buffer_add(&out, now);
    }
    buffer_add(&out, text);
    return buffer_finish(&out, arena);
}

const char *sequences_translate_default(const SequencePairs *pairs, const Column *column, bool same_engine,
                                        Arena *arena)
{
    const char *translated = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        const SequencePair *pair = &pairs->items[i];
        if (texts_find(&pair->from.columns, column->name) == NOT_FOUND)
            continue;
        if (column->identity != IDENTITY_NONE || text_equal(column->default_sql, pair->from.call))
            return pair->to.call;
        if (same_engine && column->default_sql)
            translated = replace_all(translated ? translated : column->default_sql, pair->from.reference,
                                     pair->to.reference, arena);
    }
    return translated;
}

/* A sequence that cycles has no ahead or behind, and simply takes the source's value. */
static bool is_behind(const Sequence *to, const Sequence *from)
{
    if (to->value == from->value)
        return from->is_called && !to->is_called;
    return from->cycles || (from->increment > 0) == (from->value > to->value);
}

static bool fail_unreadable(const Session *session, Error *error)
{
    error_set(error, MSG_NO_PRIVILEGE, "the login may not read it on %s", session->address.label);
    error->kind = ERROR_PERMISSION;
    return FAIL_ADVISING(error, "Grant it SELECT on the sequence.");
}

/* A sequence that started again would give numbers out twice, so none is created unless its value can be
 * read. */
static bool carry(const Session *source, Session *target, const SequencePair *pair, Arena *arena,
                  Error *error)
{
    const SequenceOps *ops = target->dialect->sequences;
    Sequence *present = NULL;
    if (!ops->find(target, &pair->to.name, arena, &present, error))
        return false;
    if (!present && !pair->creates)
        return true;
    if (!pair->from.readable)
        return fail_unreadable(source, error);
    if (!present)
        return ops->create(target, &pair->to, error) && ops->set(target, &pair->to, error);
    if (!present->readable)
        return fail_unreadable(target, error);
    if (!is_behind(present, &pair->from))
        return true;
    present->value = pair->from.value;
    present->is_called = pair->from.is_called;
    present->cycles = pair->from.cycles;
    return ops->set(target, present, error);
}

static const char *describe_lost(const Session *source, const Session *target, const Sequence *sequence,
                                 Arena *arena)
{
    return arena_format(
        arena, "%s The sequence %s is not carried, because %s has no sequences.%s",
        message_code(MSG_NOT_CARRIED), session_show(source, &sequence->name, arena), target->address.label,
        sequence->readable ? arena_format(arena, " Its %s value is %" PRId64 ".",
                                          sequence->is_called ? "last" : "next", sequence->value)
                           : "");
}

bool sequences_carry(Session *source, Session *target, const SequencePairs *pairs, bool must_carry,
                     Arena *arena, TextList *notes, Error *error)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const SequencePair *pair = &pairs->items[i];
        const char *shown = session_show(source, &pair->from.name, arena);
        if (!target->dialect->sequences) {
            if (pair->creates)
                texts_add(arena, notes, describe_lost(source, target, &pair->from, arena));
            continue;
        }
        if (session_begin(target, ACCESS_WRITE, error) &&
            session_end(target, carry(source, target, pair, arena, error), error))
            continue;
        if (must_carry || !error_is_bad_statement(error))
            return FAIL_IN(error, "the sequence %s", shown);
        texts_add(arena, notes,
                  arena_format(arena, "%s The sequence %s is not carried: %s.", message_code(MSG_NOT_CARRIED),
                               shown, buffer_text(&error->text)));
        error_clear(error);
    }
    return true;
}

/* Whether the column holds the sequence's numbers as they are, without being an identity. */
static bool holds_numbers_of(const Column *column, const Sequence *sequence)
{
    return column && column->identity == IDENTITY_NONE && sequence->readable && !sequence->cycles &&
           (column->type.kind == TYPE_INTEGER || column->type.kind == TYPE_DECIMAL) &&
           text_equal(column->default_sql, sequence->call);
}

/* The sequence moves by whole steps, so that one that gives out odd numbers goes on doing so. */
static bool advance_past_column(Session *session, const Table *table, const Column *column,
                                Sequence *sequence, Arena *arena, Error *error)
{
    const bool rises = sequence->increment > 0;
    Rows rows;
    if (!session_query(session, arena, &rows, error, "SELECT %s(%I)) FROM %T WHERE %I BETWEEN %q AND %q",
                       rises ? "floor(max" : "ceil(min", column->name, &table->name, column->name,
                       sequence->minimum, sequence->maximum))
        return false;
    if (!rows_text(&rows, 0, 0))
        return true;
    Sequence used = *sequence;
    used.value = rows_integer(&rows, 0, 0);
    used.is_called = true;
    if (!is_behind(sequence, &used))
        return true;
    /* The distance between two values of 64 bits always fits an unsigned one. */
    const uint64_t last = (uint64_t)sequence->value;
    const uint64_t step = rises ? (uint64_t)sequence->increment : 0 - (uint64_t)sequence->increment;
    const uint64_t distance = rises ? (uint64_t)used.value - last : last - (uint64_t)used.value;
    const uint64_t steps = distance - distance % step;
    sequence->value = (int64_t)(rises ? last + steps : last - steps);
    sequence->is_called = true;
    return session->dialect->sequences->set(session, sequence, error);
}

bool sequences_advance_by_rows(Session *session, const Table *table, Arena *arena, Error *error)
{
    const SequenceOps *ops = session->dialect->sequences;
    SequenceList sequences = {0};
    if (ops && !ops->list(session, &table->name, arena, &sequences, error))
        return false;
    for (size_t s = 0; s < sequences.count; s++) {
        Sequence *sequence = &sequences.items[s];
        for (size_t i = 0; i < sequence->columns.count; i++) {
            const Column *column = table_column(table, sequence->columns.items[i]);
            if (holds_numbers_of(column, sequence) &&
                !advance_past_column(session, table, column, sequence, arena, error))
                return FAIL_IN(error, "the sequence %s", session_show(session, &sequence->name, arena));
        }
    }
    return true;
}

static bool shows_in_rows(const Table *table, const Sequence *sequence)
{
    for (size_t i = 0; table && i < sequence->columns.count; i++) {
        const Column *column = table_column(table, sequence->columns.items[i]);
        if ((column && column->identity != IDENTITY_NONE) || holds_numbers_of(column, sequence))
            return true;
    }
    return false;
}

bool sequences_beyond_rows(Session *session, const NameList *tables, Arena *arena, TextList *names,
                           Error *error)
{
    const SequenceOps *ops = session->dialect->sequences;
    for (size_t t = 0; ops && t <= tables->count; t++) {
        const Name *name = t < tables->count ? &tables->items[t] : NULL;
        Table *table = NULL;
        SequenceList sequences;
        if (!ops->list(session, name, arena, &sequences, error) ||
            (name && sequences.count > 0 && !session_describe(session, name, arena, &table, error)))
            return false;
        for (size_t i = 0; i < sequences.count; i++) {
            const char *shown = session_show(session, &sequences.items[i].name, arena);
            if (!shows_in_rows(table, &sequences.items[i]) && texts_find(names, shown) == NOT_FOUND)
                texts_add(arena, names, shown);
        }
    }
    return true;
}

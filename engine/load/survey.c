#include "engine/load/survey.h"

#include "base/convert.h"
#include "base/moment.h"

/* From the narrowest. Each holds a value only as what it is: '12' is no number, and no time gets a zone that
 * it lacks. */
static const TypeKind candidates[] = {TYPE_TIMESTAMP, TYPE_INSTANT, TYPE_INTEGER, TYPE_FLOAT,
                                      TYPE_DECIMAL,   TYPE_TEXT,    TYPE_BYTES};

typedef struct Finding {
    Column declared; /* at the target */
    bool declared_fails;
    bool fails[COUNT_OF(candidates)];
    bool any_value;
    bool any_bytes;
} Finding;

typedef struct Survey {
    const Mapping *mapping;
    Finding *findings;
    Arena arena;
} Survey;

Type *survey_declared(const Mapping *mapping, Arena *arena)
{
    Type *types = ARENA_ARRAY(arena, Type, mapping->columns.count);
    for (size_t i = 0; i < mapping->columns.count; i++)
        types[i] = mapped_is_cast(&mapping->columns.items[i]) ? mapping->columns.items[i].cast
                                                              : mapping->columns.items[i].from->type;
    return types;
}

bool survey_may_help(const Mapping *mapping, bool certain)
{
    bool untyped = false;
    for (size_t i = 0; i < mapping->columns.count; i++)
        untyped = untyped || mapped_type(&mapping->columns.items[i]).kind == TYPE_ANY;
    /* A row is not skipped for want of a type that dpr could have chosen. */
    return mapping->source->dialect != mapping->target->dialect && (untyped || mapping->skips || !certain);
}

static bool holds(TypeKind kind, const Type *from, Value value, Arena *arena)
{
    Moment moment;
    switch (kind) {
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return from->kind >= TYPE_DATE && from->kind <= TYPE_INSTANT && value.class == VALUE_TEXT &&
               moment_parse(value.data, value.size, &moment) && moment.has_date &&
               moment.has_offset == (kind == TYPE_INSTANT);
    case TYPE_INTEGER:
        return value.class == VALUE_INTEGER;
    case TYPE_FLOAT:
    case TYPE_DECIMAL:
        return !value_has_data(&value) && !convert_value(from, &(Type){.kind = kind}, &value, arena);
    default:
        return kind == TYPE_BYTES || value.class != VALUE_BYTES;
    }
}

static bool examine(void *context, Value *row, Error *error)
{
    (void)error;
    Survey *survey = context;
    const Mapping *mapping = survey->mapping;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const Type *from = &mapping->columns.items[i].from->type;
        Finding *finding = &survey->findings[i];
        Value value = row[i];
        if (value.class == VALUE_NULL)
            continue;
        finding->any_value = true;
        finding->any_bytes = finding->any_bytes || value.class == VALUE_BYTES;
        for (size_t c = 0; from->is_hint && c < COUNT_OF(candidates); c++)
            finding->fails[c] = finding->fails[c] || !holds(candidates[c], from, value, &survey->arena);
        finding->declared_fails =
            finding->declared_fails ||
            mapping->target->dialect->rows->fit(&finding->declared, from, &value, &survey->arena);
    }
    arena_reset(&survey->arena);
    return true;
}

/* Text is never made bytes for its own sake: text that the target cannot hold is refused. */
static TypeKind choose(const Finding *finding, const Type *from)
{
    if (!finding->any_value || (!finding->declared_fails && from->kind != TYPE_ANY))
        return from->kind;
    if (!from->is_hint)
        return finding->declared.type.is_hint ? TYPE_ANY : from->kind;
    for (size_t c = 0; c < COUNT_OF(candidates); c++)
        if (!finding->fails[c] && (candidates[c] != TYPE_BYTES || finding->any_bytes))
            return candidates[c];
    return from->kind;
}

bool survey_run(const Job *job, const Mapping *mapping, Type *types, bool *widened, Error *error)
{
    Survey survey = {.mapping = mapping,
                     .findings = ARENA_ARRAY(job->arena, Finding, mapping->columns.count)};
    for (size_t i = 0; i < mapping->columns.count; i++)
        job->target->dialect->schema->declare(job->target, &survey.findings[i].declared,
                                              &mapping->columns.items[i].from->type, job->arena);

    const Selection selection = mapping_select_source(mapping, job->arena);
    const bool ok =
        cursor_each(job->reader, &selection, job->workspace->limits.batch, examine, &survey, error);
    arena_free(&survey.arena);

    *widened = false;
    for (size_t i = 0; ok && i < mapping->columns.count; i++) {
        const TypeKind kind = choose(&survey.findings[i], &mapping->columns.items[i].from->type);
        if (kind != types[i].kind && !mapped_is_cast(&mapping->columns.items[i])) {
            types[i] = (Type){.kind = kind};
            *widened = true;
        }
    }
    return ok;
}

#include "dialects/definitions.h"

void definition_add_terms(Sql *sql, const Index *index)
{
    for (size_t i = 0; i < index->terms.count; i++) {
        const IndexTerm *term = &index->terms.items[i];
        if (term->column)
            sql_add_item(sql, i, ", ", "%I", term->column);
        else
            sql_add_item(sql, i, ", ", "(%s)", term->expression);
        if (term->collation)
            sql_add(sql, " COLLATE %s", term->collation);
        if (term->descending)
            sql_add(sql, " DESC");
    }
}

void definition_add_index(Sql *sql, const Index *index)
{
    if (index->definition) {
        sql_add(sql, "%s", index->definition);
        return;
    }
    sql_add(sql, "(");
    definition_add_terms(sql, index);
    sql_add(sql, ")");
    if (index->where)
        sql_add(sql, " WHERE %s", index->where);
}

static void add_key_columns(Sql *sql, const TextList *columns, bool temporal)
{
    sql_add(sql, "(");
    for (size_t i = 0; i < columns->count; i++)
        sql_add_item(sql, i, ", ", temporal && i + 1 == columns->count ? "PERIOD %I" : "%I",
                     columns->items[i]);
    sql_add(sql, ")");
}

void definition_add_foreign_key(Sql *sql, const ForeignKey *key)
{
    static const char *const actions[] = {
        [ACTION_RESTRICT] = "RESTRICT",
        [ACTION_CASCADE] = "CASCADE",
        [ACTION_SET_NULL] = "SET NULL",
        [ACTION_SET_DEFAULT] = "SET DEFAULT",
    };
    if (key->name)
        sql_add(sql, "CONSTRAINT %I ", key->name);
    sql_add(sql, "FOREIGN KEY ");
    add_key_columns(sql, &key->columns, key->temporal);
    sql_add(sql, " REFERENCES %T ", &key->parent);
    add_key_columns(sql, &key->parent_columns, key->temporal);
    if (key->match_full)
        sql_add(sql, " MATCH FULL");
    if (key->on_delete != ACTION_NONE)
        sql_add(sql, " ON DELETE %s", actions[key->on_delete]);
    if (key->set_columns.count > 0)
        sql_add(sql, " (%N)", &key->set_columns);
    if (key->on_update != ACTION_NONE)
        sql_add(sql, " ON UPDATE %s", actions[key->on_update]);
    if (key->deferrable)
        sql_add(sql, key->deferred ? " DEFERRABLE INITIALLY DEFERRED" : " DEFERRABLE");
    if (key->not_enforced || key->not_valid)
        sql_add(sql, key->not_enforced ? " NOT ENFORCED" : " NOT VALID");
}

void definition_add_check(Sql *sql, const Definition *check)
{
    if (check->name)
        sql_add(sql, "CONSTRAINT %I ", check->name);
    sql_add(sql, "%s", check->sql);
}

const char *definition_label_condition(const Session *session, const Column *column, Arena *arena)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "%I IN (", column->name);
    for (size_t i = 0; i < column->limits.labels.count; i++)
        sql_add_item(&sql, i, ", ", "%L", column->limits.labels.items[i]);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

const char *definition_show_index(const Index *index, Arena *arena)
{
    const TextList columns = index_columns(index, arena);
    const char *kind = index->primary ? "primary key" : index->unique ? "unique index" : "index";
    if (index->name)
        return arena_format(arena, "the %s %s", kind, index->name);
    return arena_format(arena, "the %s on (%s)", kind, texts_join(arena, &columns, ", "));
}

const char *definition_show_foreign_key(const ForeignKey *key, Arena *arena)
{
    return arena_format(arena, "the foreign key (%s) to %s", texts_join(arena, &key->columns, ", "),
                        key->parent.name);
}

Step *steps_add(StepList *steps, Phase phase, Sql *sql, Arena *arena)
{
    Step *step = LIST_PUSH(arena, *steps);
    *step = (Step){.phase = phase, .sql = sql_finish(sql, arena)};
    return step;
}

void steps_add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena)
{
    for (size_t i = 0; i < table->properties.count; i++) {
        const Property *property = &table->properties.items[i];
        Sql sql = session_sql(session);
        sql_add(&sql, "%s%T%s", property->head, &table->name, property->tail);
        steps_add(steps, PHASE_REFERENCES, &sql, arena)->optional = property->label;
    }
}

/* A float only comes near a decimal fraction, so the condition allows for the error of its type. */
const char *definition_float_digits_condition(const Session *session, const Column *column, Arena *arena)
{
    const ValueLimits *limits = &column->limits;
    const char *name = column->name;
    const char *scaled = session_format(session, arena, "%I * 1e%d", name, limits->fraction_digits);
    return session_format(session, arena,
                          "abs(%I) <= 1e%d AND abs(%s - round(%s)) <= (abs(%I) + 1) * 1e%d * %s", name,
                          limits->whole_digits, scaled, scaled, name, limits->fraction_digits,
                          limits->source_type.bytes ? "2e-7" : "1e-15");
}

/*
 * Builds the statements that create a table, and holds the dialect's other schema operations. Keys, indexes
 * and constraints are added after the rows, when they are cheaper and can fail one by one.
 */
#include "dialects/postgresql/table_copy.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

enum {
    MILLISECOND_COARSENESS = 3,
    SECOND_COARSENESS = 6
};

typedef struct TableBuilder {
    const Session *session;
    const Table *table;
    Arena *arena;
    StepList *steps;
} TableBuilder;

static bool exists(Session *session, const Name *name, bool *found, Error *error)
{
    int64_t count = 0;
    const bool ok =
        session_query_integer(session, &count, error,
                              "SELECT count(*) FROM pg_class AS c JOIN pg_namespace AS n"
                              " ON n.oid = c.relnamespace WHERE n.nspname = %L AND c.relname = %L",
                              name->schema, name->name);
    *found = count > 0;
    return ok;
}

/* A catalog row's xmin changes with every change to it. Foreign keys show as triggers on both of their
 * tables. The user's triggers count only by being there, since dpr disables and enables them as it writes. */
static bool stamp(Session *session, const NameList *names, Arena *arena, const char **text, Error *error)
{
    Sql list = session_sql(session);
    for (size_t i = 0; i < names->count; i++)
        sql_add_item(&list, i, ", ", "to_regclass(%L)",
                     session_format(session, arena, "%T", &names->items[i]));
    const char *sql = session_format(
        session, arena,
        "SELECT md5(coalesce(string_agg(part, ' ' ORDER BY part), ''))"
        " FROM pg_catalog.unnest(ARRAY[%s]::oid[]) AS t (id), LATERAL ("
        "  SELECT concat(id, 'a', attnum, ':', xmin) FROM pg_attribute WHERE attrelid = id"
        "  UNION ALL SELECT concat('i', indexrelid, indisvalid) FROM pg_index WHERE indrelid = id"
        "  UNION ALL SELECT concat('g', oid, ':', CASE WHEN tgisinternal AND tgconstraint <> 0 THEN xmin END)"
        "   FROM pg_trigger WHERE tgrelid = ANY (id || ARRAY(SELECT relid::oid FROM pg_partition_tree(id)))"
        "  UNION ALL SELECT concat('k', oid, convalidated) FROM pg_constraint WHERE conrelid = id"
        "  UNION ALL SELECT concat('d', oid) FROM pg_attrdef WHERE adrelid = id"
        "  UNION ALL SELECT concat('r', oid) FROM pg_rewrite WHERE ev_class = id"
        ") AS parts (part)",
        sql_finish(&list, arena));
    Rows rows;
    if (!postgresql_query_prepared(session, sql, arena, &rows, error))
        return false;
    *text = rows_text(&rows, 0, 0);
    return true;
}

/*
 * Other engines truncate fractional seconds and PostgreSQL would round them, so the default truncates
 * explicitly. A UTC default that gives no precision has whole seconds.
 */
static const char *clock_default(const Column *column, Arena *arena)
{
    const TypeKind kind = column->type.kind;
    const bool local = column->default_is_local;
    const char *clock = kind == TYPE_INSTANT ? "CURRENT_TIMESTAMP"
                        : local              ? "LOCALTIMESTAMP"
                                             : "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')";
    if (column->default_kind == DEFAULT_CURRENT_DATE)
        return local ? "CURRENT_DATE" : "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')::date";
    const int dropped_digits = column->default_dropped_digits > column->type.dropped_digits
                                   ? column->default_dropped_digits
                                   : column->type.dropped_digits;
    if (dropped_digits == SECOND_COARSENESS || (kind != TYPE_INSTANT && !local && dropped_digits == 0))
        clock = arena_format(arena, "date_trunc('second', %s)", clock);
    else if (dropped_digits >= MILLISECOND_COARSENESS)
        clock = arena_format(arena, "date_trunc('milliseconds', %s)", clock);
    return column->default_kind == DEFAULT_CURRENT_TIME ? arena_format(arena, "%s::time", clock) : clock;
}

static void add_literal_default(Sql *sql, const Column *column)
{
    Buffer text = {0};
    if (column->default_value.class == VALUE_REAL)
        value_show(&text, &column->default_value);
    else
        postgresql_encode(&text, &column->default_value);
    sql_add(sql, " DEFAULT %L", buffer_text(&text));
    buffer_free(&text);
}

void postgresql_add_column(Sql *sql, const Column *column)
{
    sql_add(sql, "%I %s", column->name, column->declared);
    if (column->collation)
        sql_add(sql, " COLLATE %s", column->collation);
    if (column->not_null)
        sql_add(sql, " NOT NULL");

    if (column->generated)
        sql_add(sql, " GENERATED ALWAYS AS (%s)%s", column->generated, column->stored ? " STORED" : "");
    else if (column->identity != IDENTITY_NONE)
        sql_add(sql, " GENERATED %s AS IDENTITY",
                column->identity == IDENTITY_ALWAYS ? "ALWAYS" : "BY DEFAULT");
    else if (column->default_kind == DEFAULT_LITERAL && column->default_sql)
        sql_add(sql, " DEFAULT %s", column->default_sql);
    else if (column->default_kind == DEFAULT_LITERAL)
        add_literal_default(sql, column);
}

void postgresql_add_default(Sql *sql, const Column *column, Arena *arena)
{
    if (column->default_kind == DEFAULT_LITERAL && !column->default_sql)
        add_literal_default(sql, column);
    else
        sql_add(sql, " DEFAULT %s", column->default_sql ? column->default_sql : clock_default(column, arena));
}

static void create_schema(const TableBuilder *builder, const char *schema)
{
    Sql sql = session_sql(builder->session);
    sql_add(&sql, "CREATE SCHEMA %I", schema);
    steps_add(builder->steps, PHASE_TABLE, &sql, builder->arena)->unless = session_format(
        builder->session, builder->arena, "SELECT 1 FROM pg_namespace WHERE nspname = %L", schema);
}

static void create_type(const TableBuilder *builder, const Definition *type)
{
    const Token first = token_first(type->name, TOKENS_DOLLARS);
    if (token_is(token_next(first), "."))
        create_schema(builder, token_value(first, builder->arena));
    *LIST_PUSH(builder->arena, *builder->steps) =
        (Step){.phase = PHASE_TABLE,
               .sql = type->sql,
               .unless = session_format(builder->session, builder->arena,
                                        "SELECT 1 WHERE to_regtype(%L) IS NOT NULL", type->name)};
}

static const char *create_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    if (!index->is_key && postgresql_exceeds_btree(table, index))
        return postgresql_create_long_index(session, table, index, arena);
    Sql sql = session_sql(session);
    if (!index->is_constraint) {
        sql_add(&sql, "CREATE %sINDEX %I ON %T ", index->unique ? "UNIQUE " : "", index->name, &table->name);
        definition_add_index(&sql, index);
        return sql_finish(&sql, arena);
    }

    sql_add(&sql, "ALTER TABLE %T ADD ", &table->name);
    if (index->name)
        sql_add(&sql, "CONSTRAINT %I ", index->name);
    const TextList columns = index_columns(index, arena);
    if (index->definition)
        sql_add(&sql, "%s", index->definition);
    else
        sql_add(&sql, "%s (%N)%s", index->primary ? "PRIMARY KEY" : "UNIQUE", &columns,
                index->deferrable ? " DEFERRABLE" : "");
    return sql_finish(&sql, arena);
}

static Sql alter(const TableBuilder *builder)
{
    Sql sql = session_sql(builder->session);
    sql_add(&sql, "ALTER TABLE %T ", &builder->table->name);
    return sql;
}

static void add_computed_defaults(const TableBuilder *builder)
{
    for (size_t i = 0; i < builder->table->columns.count; i++) {
        const Column *column = &builder->table->columns.items[i];
        if (column->default_kind == DEFAULT_NONE || column->default_kind == DEFAULT_LITERAL ||
            column->generated || column->identity != IDENTITY_NONE)
            continue;
        Sql sql = alter(builder);
        sql_add(&sql, "ALTER %I SET", column->name);
        postgresql_add_default(&sql, column, builder->arena);
        steps_add(builder->steps, PHASE_INDEXES, &sql, builder->arena)->optional =
            arena_format(builder->arena, "the default of %s", column->name);
    }
}

/*
 * Adds a unique index on digests if the key's ordinary index could not be built. This fails too if two rows
 * are equal.
 */
static void add_key_on_digests(const TableBuilder *builder, const Index *index)
{
    const char *unless =
        postgresql_find_ordinary_index(builder->session, builder->table, index, builder->arena);
    *LIST_PUSH(builder->arena, *builder->steps) = (Step){
        PHASE_INDEXES, postgresql_create_long_index(builder->session, builder->table, index, builder->arena),
        unless, index->primary ? NULL : definition_show_index(index, builder->arena)};
    const char *lookup =
        postgresql_create_lookup_index(builder->session, builder->table, index, builder->arena);
    if (lookup)
        *LIST_PUSH(builder->arena, *builder->steps) = (Step){PHASE_INDEXES, lookup, unless, NULL};
}

/* These come after the other indexes, so that a name which the server chooses cannot take one of theirs. */
static void add_lookup_indexes(const TableBuilder *builder)
{
    for (size_t i = 0; i < builder->table->indexes.count; i++) {
        const Index *index = &builder->table->indexes.items[i];
        if (!index->unique || index->only_restricts || !postgresql_exceeds_btree(builder->table, index))
            continue;
        if (index->is_key) {
            add_key_on_digests(builder, index);
            continue;
        }
        const char *shown = definition_show_index(index, builder->arena);
        const char *lookup =
            postgresql_create_lookup_index(builder->session, builder->table, index, builder->arena);
        *LIST_PUSH(builder->arena, *builder->steps) =
            (Step){.phase = PHASE_INDEXES,
                   .optional = arena_format(
                       builder->arena,
                       "%s is on digests, as its values may be too long for a B-tree, so its use in"
                       " ON CONFLICT and REFERENCES",
                       shown)};
        if (lookup)
            *LIST_PUSH(builder->arena, *builder->steps) =
                (Step){.phase = PHASE_INDEXES,
                       .sql = lookup,
                       .optional = arena_format(builder->arena, "the search by %s", shown)};
    }
}

bool postgresql_is_range_check(const Definition *check)
{
    return check->name && text_starts(check->name, "dpr_limit_");
}

/* All range checks are added in one statement, which scans the rows once. */
static void add_range_checks(const TableBuilder *builder)
{
    Sql sql = alter(builder);
    size_t count = 0;
    for (size_t i = 0; i < builder->table->checks.count; i++) {
        if (!postgresql_is_range_check(&builder->table->checks.items[i]))
            continue;
        sql_add_item(&sql, count++, ", ", "ADD ");
        definition_add_check(&sql, &builder->table->checks.items[i]);
    }
    if (count > 0)
        steps_add(builder->steps, PHASE_INDEXES, &sql, builder->arena)->optional =
            "the range of the source's types";
    else
        sql_free(&sql);
}

static void add_constraints(const TableBuilder *builder)
{
    const Table *table = builder->table;
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        *LIST_PUSH(builder->arena, *builder->steps) =
            (Step){.phase = PHASE_INDEXES,
                   .sql = create_index(builder->session, table, index, builder->arena),
                   .optional = index->primary && !postgresql_exceeds_btree(table, index)
                                   ? NULL
                                   : definition_show_index(index, builder->arena)};
    }
    add_lookup_indexes(builder);
    add_range_checks(builder);
    for (size_t i = 0; i < table->checks.count; i++) {
        if (postgresql_is_range_check(&table->checks.items[i]))
            continue;
        Sql sql = alter(builder);
        sql_add(&sql, "ADD ");
        definition_add_check(&sql, &table->checks.items[i]);
        steps_add(builder->steps, PHASE_INDEXES, &sql, builder->arena)->optional = table->checks.items[i].sql;
    }
    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        Sql sql = alter(builder);
        sql_add(&sql, "ADD ");
        definition_add_foreign_key(&sql, &table->foreign_keys.items[i]);
        steps_add(builder->steps, PHASE_REFERENCES, &sql, builder->arena)->optional =
            definition_show_foreign_key(&table->foreign_keys.items[i], builder->arena);
    }
    for (size_t i = 0; i < table->parents.count; i++) {
        Sql sql = alter(builder);
        sql_add(&sql, "INHERIT %T", &table->parents.items[i]);
        steps_add(builder->steps, PHASE_REFERENCES, &sql, builder->arena)->optional =
            arena_format(builder->arena, "the inheritance from %s", table->parents.items[i].name);
    }
}

/*
 * psqlODBC takes the operators ?, ?| and ?& for parameter markers, and has no escape for them. It leaves
 * strings alone, so such a statement is run from a string in a DO block.
 */
static const char *protect_question_marks(const TableBuilder *builder, const char *statement)
{
    for (Token token = token_first(statement ? statement : "", TOKENS_DOLLARS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token_is(token, "?"))
            return session_format(
                builder->session, builder->arena, "DO %L",
                session_format(builder->session, builder->arena, "BEGIN EXECUTE %L; END", statement));
    return statement;
}

const char *postgresql_protect_question_marks(const Session *session, const char *statement, Arena *arena)
{
    return protect_question_marks(&(TableBuilder){.session = session, .arena = arena}, statement);
}

void postgresql_create_type(const Session *session, const Definition *type, Arena *arena, StepList *steps)
{
    const TableBuilder builder = {.session = session, .arena = arena, .steps = steps};
    create_type(&builder, type);
    steps->items[steps->count - 1].sql = protect_question_marks(&builder, type->sql);
}

void postgresql_add_prerequisites(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    const TableBuilder builder = {session, table, arena, steps};
    for (size_t i = 0; i < table->prerequisites.count; i++) {
        const Prerequisite *needed = &table->prerequisites.items[i];
        *LIST_PUSH(arena, *steps) = (Step){PHASE_TABLE, protect_question_marks(&builder, needed->sql),
                                           needed->unless, needed->optional};
    }
}

static const char *statement_of(const TableBuilder *builder, const Property *property)
{
    const Name *table = &builder->table->name;
    if (property->ends_in_index)
        return session_format(builder->session, builder->arena, "%s%T%s%I", property->head, table,
                              property->tail, property->index);
    return session_format(builder->session, builder->arena, "%s%T%s", property->head,
                          property->index ? &(Name){table->schema, property->index} : table, property->tail);
}

static void add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena)
{
    const TableBuilder builder = {session, table, arena, steps};
    TextList labels = {0};
    TextList statements = {0};
    for (size_t i = 0; i < table->properties.count; i++) {
        const Property *property = &table->properties.items[i];
        const char *sql = statement_of(&builder, property);
        if (!property->all_or_none) {
            *LIST_PUSH(arena, *steps) =
                (Step){.phase = property->before_rows ? PHASE_TABLE : PHASE_REFERENCES,
                       .sql = protect_question_marks(&builder, sql),
                       .optional = property->label};
            continue;
        }
        texts_add(arena, &labels, property->label);
        texts_add(arena, &statements, session_format(session, arena, "EXECUTE %L;", sql));
        if (i + 1 == table->properties.count || !table->properties.items[i + 1].all_or_none)
            *LIST_PUSH(arena, *steps) =
                (Step){.phase = PHASE_REFERENCES,
                       .sql = session_format(
                           session, arena, "DO %L",
                           arena_format(arena, "BEGIN %s END", texts_join(arena, &statements, " "))),
                       .optional = texts_join(arena, &labels, " with ")};
    }
}

/*
 * Gives a query for the rows that violate a foreign key, using the key's own operators and the parent's
 * collations. A foreign key does not apply to inheritance children.
 */
static const char orphans_query[] =
    "SELECT format('SELECT 1 FROM %%s AS c WHERE %%s AND NOT EXISTS (SELECT FROM %%s AS p WHERE %%s)',"
    " min(concat(CASE WHEN child.relkind <> 'p' THEN 'ONLY ' END, conrelid::regclass)),"
    " string_agg(format('num_nulls(c.%%I) = 0', c.attname), ' AND '),"
    " min(concat(CASE WHEN parent.relkind <> 'p' THEN 'ONLY ' END, confrelid::regclass)),"
    " string_agg(format(CASE WHEN l.typtype = 'p' THEN 'ARRAY[p.%%I::%%s] = ARRAY[c.%%5$I::%%2$s]'"
    " ELSE 'p.%%I::%%s OPERATOR(%%s.%%s) c.%%I::%%s%%s' END, p.attname,"
    "  format_type(CASE WHEN l.typtype = 'p' THEN p.atttypid ELSE oprleft END, -1),"
    " oprnamespace::regnamespace, oprname, c.attname,"
    "  format_type(oprright, -1),"
    "  ' COLLATE ' || nullif(p.attcollation, 0)::regcollation), ' AND '))"
    " FROM pg_constraint CROSS JOIN unnest(conkey, confkey, conpfeqop) AS u (own, referred, equals)"
    " JOIN pg_class AS child ON child.oid = conrelid JOIN pg_class AS parent ON parent.oid = confrelid"
    " JOIN pg_attribute AS c ON c.attrelid = conrelid AND c.attnum = own"
    " JOIN pg_attribute AS p ON p.attrelid = confrelid AND p.attnum = referred"
    " JOIN pg_operator AS o ON o.oid = equals JOIN pg_type AS l ON l.oid = oprleft"
    " WHERE conrelid = to_regclass(%L) AND conname = %L HAVING count(*) > 0";

/* Rows can violate a foreign key that is NOT VALID, or whose triggers were disabled. */
static bool check_foreign_key(Session *session, const ForeignKey *key, const char **why, Error *error)
{
    int64_t broken = 0;
    *why = NULL;
    if (key->temporal || !(key->not_valid || key->suspect))
        return true;
    Arena arena = {0};
    const char *query = NULL;
    const bool ok = session_query_text(session, &arena, &query, error, orphans_query,
                                       session_format(session, &arena, "%T", &key->child), key->name) &&
                    (!query || session_query_first(session, &broken, error, "%s", query));
    arena_free(&arena);
    if (broken)
        *why = key->not_valid ? "it is NOT VALID, and rows of the source break it"
                              : "rows of the source break it";
    return ok;
}

static void create(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    const TableBuilder builder = {session, table, arena, steps};
    create_schema(&builder, table->name.schema);
    postgresql_add_prerequisites(session, table, arena, steps);

    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE TABLE %T (", &table->name);
    for (size_t i = 0; i < table->columns.count; i++) {
        sql_add_item(&sql, i, ",", "\n    ");
        postgresql_add_column(&sql, &table->columns.items[i]);
    }
    sql_add(&sql, "\n)");
    steps_add(steps, PHASE_TABLE, &sql, arena);

    add_computed_defaults(&builder);
    add_constraints(&builder);
    for (size_t i = 0; i < steps->count; i++)
        steps->items[i].sql = protect_question_marks(&builder, steps->items[i].sql);
}

/*
 * The index is on a hash of the row, because a B-tree cannot hold long values and cannot be searched with IS
 * NOT DISTINCT FROM.
 */
static bool row_index(const Session *session, const Table *table, const TextList *columns, Arena *arena,
                      Index *index)
{
    *index = (Index){0};
    LIST_PUSH(arena, index->terms)->expression = postgresql_row_hash(session, table, columns, NULL, arena);
    return index->terms.items[0].expression != NULL;
}

/* A standby cannot read an unlogged table, and the server's own error would not name the table. */
static bool check_readable(Session *session, const Table *table, Error *error)
{
    int64_t absent = 0;
    if (!session_query_first(
            session, &absent, error,
            "SELECT 1 FROM pg_class WHERE pg_is_in_recovery() AND relpersistence = 'u' AND relkind = 'r'"
            " AND (oid = %q OR oid IN (SELECT relid FROM pg_partition_tree('%q'::regclass)))",
            table->id, table->id))
        return false;
    if (!absent)
        return true;
    error_set(error, MSG_UNREADABLE, "%s is a standby, which lacks the rows of the unlogged table %s",
              session->address.label, table->name.name);
    return FAIL_ADVISING(error, "Read from the primary, or leave the table out with --exclude.");
}

static bool lock(Session *session, const Table *table, LockPurpose purpose, Error *error)
{
    static const char *const modes[] = {
        [LOCK_TO_READ] = "ACCESS SHARE",
        [LOCK_TO_LOAD] = "EXCLUSIVE",
        [LOCK_TO_SEQUENCE] = "EXCLUSIVE",
        [LOCK_TO_CAPTURE] = "SHARE ROW EXCLUSIVE",
    };
    if (table->kind == TABLE_VIEW || table->kind == TABLE_EXTERNAL)
        return true;
    if (purpose == LOCK_TO_READ && table->uncapturable && !check_readable(session, table, error))
        return false;
    if (purpose == LOCK_TO_CAPTURE && !session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT))
        return false;
    return session_execute(session, error, "LOCK TABLE %s%T IN %s MODE",
                           table->kind == TABLE_PARTITIONED ? "" : "ONLY ", &table->name, modes[purpose]);
}

static bool claim(Session *session, int64_t number, bool shared, bool *granted, Error *error)
{
    int64_t got = 0;
    const bool ok = session_query_integer(session, &got, error, "SELECT pg_try_advisory_xact_lock%s(%q)::int",
                                          shared ? "_shared" : "", number);
    *granted = got != 0;
    return ok;
}

const SchemaOps postgresql_schema = {
    .list = postgresql_list,
    .describe = postgresql_describe,
    .describe_for_copy = postgresql_describe_for_copy,
    .list_other_objects = postgresql_list_other_objects,
    .view_sources = postgresql_view_sources,
    .exists = exists,
    .schema_version = stamp,
    .type_expressions = postgresql_type_expressions,
    .declare = postgresql_declare,
    .limit_condition = postgresql_limit_condition,
    .create = create,
    .predict = postgresql_predict,
    .add_properties = add_properties,
    .check_foreign_key = check_foreign_key,
    .revise = postgresql_revise,
    .rename_table = revision_rename_table,
    .create_index = create_index,
    .row_index = row_index,
    .replace_short_indexes = postgresql_replace_short_indexes,
    .find_stricter_constraint = postgresql_find_stricter_constraint,
    .advance_counter = postgresql_advance_counter,
    .lock = lock,
    .try_advisory_lock = claim,
    .system_columns = (const char *const[]){"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", NULL},
};

/*
 * Reads a table's remaining clauses from SHOW CREATE TABLE. Each is either known to be described elsewhere,
 * or becomes an attribute or a property. So even a clause of a newer server is copied within MariaDB, and
 * listed as not copied for other engines.
 */
#include "dialects/mariadb/show_create.h"

#include <string.h>

#define ALTER_TABLE "ALTER TABLE "

typedef struct PropertyReader {
    const Session *session;
    Table *table;
    Arena *arena;
} PropertyReader;

/* `clause` is the ALTER TABLE clause that sets the property; NULL for one that is listed and never copied. */
static Property *add_property(const PropertyReader *r, const char *label, const char *clause)
{
    Property *property = LIST_PUSH(r->arena, r->table->properties);
    *property = (Property){.label = label,
                           .head = clause ? ALTER_TABLE : NULL,
                           .tail = clause ? arena_format(r->arena, " %s", clause) : NULL,
                           .reads = clause};
    return property;
}

static void add_implied(const PropertyReader *r, const char *label)
{
    add_property(r, label, NULL)->implied = true;
}

static void read_type_attributes(const PropertyReader *r, const Column *column)
{
    if (column->type.kind != TYPE_TEXT && strstr(column->declared, " zerofill"))
        add_property(r, arena_format(r->arena, "the ZEROFILL of %s", column->name), NULL)->type_of =
            column->name;
    if (text_ends_fold(column->declared, "COMPRESSED*/"))
        add_property(r, arena_format(r->arena, "the attribute COMPRESSED of %s", column->name), NULL)
            ->type_of = column->name;
}

static bool mentions(const char *sql, const char *word)
{
    Token token = token_first(sql, TOKENS_BACKTICKS);
    while (token.kind != TOKEN_END && !token_is(token, word))
        token = token_next(token);
    return token.kind != TOKEN_END;
}

static Index *find_index(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (text_equal(table->indexes.items[i].name, name))
            return &table->indexes.items[i];
    return NULL;
}

/* False where the item is no index that the table's description has. */
static bool read_index(const PropertyReader *r, const char *item)
{
    const Token first = token_first(item, TOKENS_BACKTICKS);
    const Token key = token_is(first, "KEY") ? first : token_next(first);
    const bool primary = token_is(first, "PRIMARY");
    const char *name = primary ? NULL : token_value(token_next(key), r->arena);
    const Token terms = primary ? token_next(key) : token_next(token_next(key));
    Index *index = token_is(key, "KEY") ? find_index(r->table, name) : NULL;
    if (!index)
        return primary;
    const char *shown = primary ? "the primary key" : arena_format(r->arena, "the index %s", name);
    const char *rest = token_closing(terms).end;
    /* The server makes a unique index on long columns a hash by itself. */
    if (*rest && !(text_equal(rest, " USING HASH") && mariadb_needs_hash(r->table, index, r->arena)))
        index->attributes = text_trim(r->arena, rest, strlen(rest));
    /* Without FORCE the server finds the columns unchanged, and keeps the index as it is. */
    if (mentions(item, "OVERLAPS"))
        add_property(r, arena_format(r->arena, "WITHOUT OVERLAPS in %s", shown),
                     session_format(r->session, r->arena, "DROP INDEX %I, ADD %s, FORCE",
                                    primary ? "PRIMARY" : name, item))
            ->restricts = true;
    else if (index->unique && index->definition)
        add_implied(r, arena_format(r->arena, "the uniqueness of column prefixes in %s", shown));
    return true;
}

static void read_constraint(const PropertyReader *r, const char *item)
{
    const Token first = token_first(item, TOKENS_BACKTICKS);
    const Token third = token_next(token_next(first));
    const char *clause = arena_format(r->arena, "ADD %s", item);
    if (token_is(first, "PERIOD") && third.kind == TOKEN_QUOTED_NAME) {
        const char *name = token_value(third, r->arena);
        Property *period = add_property(r, arena_format(r->arena, "the period %s", name), clause);
        period->restricts = true;
        period->undo = session_format(r->session, r->arena, " DROP PERIOD FOR %I", name);
    } else if (!(token_is(first, "PERIOD") && token_is(third, "SYSTEM_TIME")) &&
               !(token_is(first, "CONSTRAINT") && (token_is(third, "CHECK") || token_is(third, "FOREIGN"))) &&
               !read_index(r, item)) {
        add_property(r, item, clause);
    }
}

/*
 * Whether the period has explicit columns. Those must hold the source's values, which a system-versioned
 * table would not accept.
 */
static bool names_system_period(const Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (mariadb_is_system_period(&table->columns.items[i]))
            return true;
    return false;
}

static void add_option(const PropertyReader *r, const char *option)
{
    r->table->options =
        r->table->options ? arena_format(r->arena, "%s %s", r->table->options, option) : option;
}

static void read_versioning(const PropertyReader *r, const char *option)
{
    if (names_system_period(r->table)) {
        add_property(r, "WITH SYSTEM VERSIONING, whose period becomes two ordinary columns,", NULL);
    } else {
        add_option(r, option);
        add_implied(r, option);
    }
    add_property(r, "the history that system versioning has kept", NULL);
}

/* A label leaves out the value, which for CONNECTION holds a password. */
static void read_option(const PropertyReader *r, const char *option)
{
    const char *name = arena_copy(r->arena, option, strcspn(option, "="));
    const char *label = arena_format(r->arena, "the table option %s", name);
    if (text_equal(option, "ENGINE=InnoDB") || text_equal(name, "AUTO_INCREMENT") ||
        text_equal(name, "COMMENT"))
        return;
    if (text_equal(name, "DEFAULT CHARSET") || text_equal(name, "COLLATE") ||
        text_equal(option, "ROW_FORMAT=DYNAMIC"))
        add_option(r, option);
    else if (text_equal(option, "WITH SYSTEM VERSIONING"))
        read_versioning(r, option);
    else if (text_equal(name, "ENGINE"))
        add_property(r, arena_format(r->arena, "the table option %s", option), NULL);
    else if (text_ends_fold(name, "DIRECTORY") || text_equal(name, "CONNECTION") || text_equal(name, "UNION"))
        add_property(r, label, NULL);
    else
        add_property(r, label, option)->reads = "";
}

/* The partitions get the new table's engine, and lie where the target keeps its files. */
static void read_partitioning(const PropertyReader *r, const char *text)
{
    Buffer clause = {0};
    const char *copied = text;
    for (Token at = token_first(text, TOKENS_BACKTICKS); at.kind != TOKEN_END; at = token_next(at)) {
        const bool is_directory = token_is(token_next(at), "DIRECTORY");
        const Token sign = is_directory ? token_next(token_next(at)) : token_next(at);
        if (!token_is(sign, "=") || !(is_directory || token_is(at, "ENGINE") || token_is(at, "CONNECTION")))
            continue;
        buffer_append(&clause, copied, (size_t)(at.start - copied));
        at = token_next(sign);
        copied = at.end;
    }
    buffer_add(&clause, copied);
    const char *sql = buffer_finish(&clause, r->arena);
    const bool by_system_time = mentions(text, "SYSTEM_TIME");
    Property *property =
        add_property(r, "the partitioning", by_system_time && names_system_period(r->table) ? NULL : sql);
    property->restricts = !by_system_time;
    property->undo = " REMOVE PARTITIONING";
    if (mentions(text, "DIRECTORY"))
        add_property(r, "the DATA DIRECTORY of its partitions", NULL);
}

void mariadb_read_properties(const Session *session, const CreateText *text, Table *table, Arena *arena)
{
    const PropertyReader r = {session, table, arena};
    if (!text->readable)
        add_property(&r, "what only SHOW CREATE TABLE tells, which takes a right on the whole table,", NULL);
    for (size_t i = 0; i < table->columns.count; i++)
        read_type_attributes(&r, &table->columns.items[i]);
    for (size_t i = 0; i < text->constraints.count; i++)
        read_constraint(&r, text->constraints.items[i]);
    for (size_t i = 0; i < text->options.count; i++)
        read_option(&r, text->options.items[i]);
    if (text->partitioning)
        read_partitioning(&r, text->partitioning);
    /* The comment is last, because it replaces the one that marks a new table as unfinished. */
    for (size_t i = 0; i < text->options.count; i++) {
        const char *option = text->options.items[i];
        if (!text_starts(option, "COMMENT=") ||
            text_equal(option, "COMMENT='" MARIADB_UNFINISHED_COMMENT "'"))
            continue;
        Property *comment = add_property(&r, "the table's comment", option);
        comment->reads = "";
        comment->comment = token_value(token_first(option + strlen("COMMENT="), TOKENS_BACKTICKS), arena);
    }
}

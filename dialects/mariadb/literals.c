/*
 * Reads enum and set labels and constant defaults exactly. The catalog prints them in utf8mb3, with a
 * question mark for a character that this lacks and one spelling for a character that has two in the column's
 * character set. It prints a float with six digits. Where any of that may have happened, the server is asked
 * for the values themselves.
 *
 * Labels that the column's collation cannot tell apart are written by their numbers.
 */
#include "dialects/mariadb/mariadb.h"

#include <string.h>
#include <strings.h>

/*
 * An expression for "stored bytes/UTF-8", both in hexadecimal. The second part is valid UTF-8 only if the
 * conversion is exact.
 */
static const char *bytes_and_utf8(const Column *column, const char *sql, Arena *arena)
{
    const Field text = {.sql = sql, .type = {.kind = TYPE_TEXT, .encoding = column->type.encoding}};
    return arena_format(arena, "concat(hex(%s), '/', hex(%s))", sql, mariadb_select(&text, arena));
}

/*
 * Whether the catalog's text may be inexact. In ASCII only the backslash and the tilde have second spellings,
 * and in armscii8 some punctuation.
 */
static bool may_be_misprinted(const Column *column, const char *sql)
{
    for (const char *c = sql; column->type.encoding && *c; c++)
        if ((*c & 0x80) || strchr("\\~", *c) || text_starts(column->collation, "armscii8"))
            return true;
    return strchr(sql, '?') != NULL;
}

static size_t count_question_marks(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '?';
    return count;
}

/* A quoted string where the conversion to UTF-8 has substituted nothing, else the bytes. */
static const char *exact_literal(const Session *session, const char *forms, bool is_text, Arena *arena)
{
    const size_t digits = strcspn(forms, "/");
    const char *second = forms + digits + (forms[digits] == '/');
    const size_t size = strcspn(second, ",") / 2;
    char *bytes = arena_copy(arena, forms, digits);
    char *text = arena_copy(arena, second, 2 * size);
    const bool decoded = hex_decode(bytes, digits, bytes) && hex_decode(text, 2 * size, text);
    text[size] = '\0';
    if (is_text && decoded && strlen(text) == size && utf8_is_valid(text, size) &&
        count_question_marks(text, size) <= count_question_marks(bytes, digits / 2))
        return session_format(session, arena, "%L", text);
    return arena_format(arena, "x'%.*s'", (int)digits, forms);
}

/*
 * Switches to the DDL session inside a transaction, which would otherwise keep a metadata lock that blocks
 * its own DDL.
 */
static bool choose_session(Session **session, Error *error)
{
    return !session_in_transaction(*session) || mariadb_ddl_session(*session, session, error);
}

bool mariadb_may_misprint_labels(const Column *column)
{
    return (mariadb_is_type(column, "enum") || mariadb_is_type(column, "set")) &&
           may_be_misprinted(column, column->declared);
}

/* A variable of the column's type takes each label by its number. */
bool mariadb_read_labels(Session *session, const Table *table, Column *column, Arena *arena, Error *error)
{
    if (!mariadb_may_misprint_labels(column))
        return true;
    const bool many = mariadb_is_type(column, "set");
    size_t count = 0;
    for (Token at = token_first(column->declared, TOKENS_BACKTICKS); at.kind != TOKEN_END;
         at = token_next(at))
        count += at.kind == TOKEN_STRING;
    const char *labels = NULL;
    Rows none;
    const char *block = session_format(session, arena,
                                       "BEGIN NOT ATOMIC DECLARE label TYPE OF %T.%I; SET @dpr_labels = '';"
                                       " FOR n IN 1 .. %z DO SET label = %s;"
                                       " SET @dpr_labels = concat(@dpr_labels, %s, ','); END FOR; END",
                                       &table->name, column->name, count, many ? "1 << (n - 1)" : "n",
                                       bytes_and_utf8(column, "label", arena));
    /* Strict mode would refuse the variable if its collation takes two labels for equal. */
    if (!choose_session(&session, error) ||
        !session_query(session, arena, &none, error,
                       "SET STATEMENT sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES' FOR EXECUTE IMMEDIATE %L",
                       block) ||
        !session_query_text(session, arena, &labels, error, "SELECT @dpr_labels"))
        return false;
    TextList spelled = {0};
    for (const char *at = labels; at && strchr(at, ','); at = strchr(at, ',') + 1)
        texts_add(arena, &spelled, exact_literal(session, at, true, arena));
    column->declared = arena_format(arena, "%s(%s)", many ? "set" : "enum", texts_join(arena, &spelled, ","));
    return true;
}

static bool has_duplicate_ignoring_case(Token label)
{
    const size_t size = (size_t)(label.end - label.start);
    for (Token other = token_next(label); other.kind != TOKEN_END; other = token_next(other))
        if (other.kind == TOKEN_STRING && strncasecmp(label.start, other.start, size) == 0)
            return true;
    return false;
}

/* Only the server knows which characters beyond ASCII a collation takes for equal. */
bool mariadb_may_confuse_labels(const Column *column)
{
    if (!column->collation || text_ends_fold(column->collation, "_bin") ||
        (!mariadb_is_type(column, "enum") && !mariadb_is_type(column, "set")))
        return false;
    bool may_be_equal = utf8_length(column->declared, strlen(column->declared)) < strlen(column->declared);
    for (Token at = token_first(column->declared, TOKENS_BACKTICKS); at.kind != TOKEN_END;
         at = token_next(at)) {
        if (token_is(at, "x"))
            return false;
        may_be_equal = may_be_equal || (at.kind == TOKEN_STRING && has_duplicate_ignoring_case(at));
    }
    return may_be_equal;
}

const char *mariadb_label_number(const Session *session, const Column *column, const char *sql, Arena *arena)
{
    if (!mariadb_may_confuse_labels(column))
        return sql;
    const char *text = arena_format(arena, "CONVERT(%s USING utf8mb4) COLLATE " MARIADB_EXACT_COLLATION, sql);
    const bool many = mariadb_is_type(column, "set");
    Sql number = session_sql(session);
    size_t count = 0;
    sql_add(&number, many ? "IF(%s IS NULL, NULL, 0" : "IF(%s IS NULL, NULL, field(%s", sql, text);
    for (Token at = token_first(column->declared, TOKENS_BACKTICKS); at.kind != TOKEN_END;
         at = token_next(at))
        if (at.kind == TOKEN_STRING)
            sql_add(&number, many ? " | (find_in_set(%L, %s) > 0) << %z" : ", %L", token_value(at, arena),
                    text, count++);
    sql_add(&number, many ? ")" : "))");
    return sql_finish(&number, arena);
}

/* The outer join gives DEFAULT() a row to be asked in, whatever the table holds. */
bool mariadb_read_exact_default(Session *session, const Table *table, const Column *column, const char **sql,
                                Arena *arena, Error *error)
{
    const Token first = token_first(*sql, TOKENS_BACKTICKS);
    const bool is_float = mariadb_is_type(column, "float") && char_is_digit((*sql)[**sql == '-']) &&
                          !strchr(column->declared, ',');
    const bool is_string = first.kind == TOKEN_STRING && !*first.end;
    if (!is_float && !(is_string && may_be_misprinted(column, *sql)))
        return true;
    const char *value = session_format(session, arena, "DEFAULT(t.%I)", column->name);
    const char *exact = NULL;
    if (!choose_session(&session, error) ||
        !session_query_text(
            session, arena, &exact, error,
            "SELECT %s FROM (SELECT 1) AS one LEFT JOIN (SELECT %I FROM %T LIMIT 0) AS t ON false",
            is_float ? arena_format(arena, "CAST(CAST(%s AS DOUBLE) AS CHAR)", value)
                     : bytes_and_utf8(column, value, arena),
            column->name, &table->name))
        return false;
    if (!exact)
        return FAIL(error, MSG_UNREADABLE, "%s: the default of %s.%s cannot be read exactly",
                    session->address.label, table->name.name, column->name);
    *sql = is_float ? exact : exact_literal(session, exact, column->type.kind != TYPE_BYTES, arena);
    return true;
}

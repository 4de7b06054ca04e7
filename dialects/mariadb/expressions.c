/*
 * What MariaDB's functions and comparisons mean, for translation.h, and how it is given a comment or a unique
 * index on expressions.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/translation.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum {
    LONGEST_COLUMN_COMMENT = 1024,
    LONGEST_TABLE_COMMENT = 2048
};

/* No collation changes the case of ASCII letters alone. */
#define REPLACE_13                                                                                           \
    "replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace("       \
    "replace("
#define EACH_LETTER(PAIR)                                                                                    \
    REPLACE_13 REPLACE_13 "$1" PAIR(A, a) PAIR(B, b) PAIR(C, c) PAIR(D, d) PAIR(E, e) PAIR(F, f) PAIR(G, g)  \
        PAIR(H, h) PAIR(I, i) PAIR(J, j) PAIR(K, k) PAIR(L, l) PAIR(M, m) PAIR(N, n) PAIR(O, o) PAIR(P, p)   \
            PAIR(Q, q) PAIR(R, r) PAIR(S, s) PAIR(T, t) PAIR(U, u) PAIR(V, v) PAIR(W, w) PAIR(X, x)          \
                PAIR(Y, y) PAIR(Z, z)
#define TO_LOWER(upper, lower) ", '" #upper "', '" #lower "')"
#define TO_UPPER(upper, lower) ", '" #lower "', '" #upper "')"

/* uuid() is made of the time and the host, and so can be guessed. */
#define RANDOM_UUID                                                                                          \
    "lower(concat(hex(random_bytes(4)), '-', hex(random_bytes(2)), '-4', substr(hex(random_bytes(2)), 2), "  \
    "'-',"                                                                                                   \
    " hex(8 + ascii(random_bytes(1)) % 4), substr(hex(random_bytes(2)), 2), '-', hex(random_bytes(6))))"

static const char CLOCKS_DIFFER[] = "it depends on the clock and on time zones";

static const Function functions[] = {
    {"abs", OP_ABS, "abs($1)", NULL},
    {NULL, OP_ADD_DAYS, "$1 + INTERVAL $2 DAY", NULL},
    {NULL, OP_ASCII_LOWER, EACH_LETTER(TO_LOWER), NULL},
    {NULL, OP_ASCII_UPPER, EACH_LETTER(TO_UPPER), NULL},
    {NULL, OP_BY_CODE_POINT, "$*", NULL},
    {"coalesce", OP_COALESCE, "coalesce($*)", NULL},
    {"ifnull", OP_COALESCE, NULL, NULL},
    {"concat", OP_CONCAT, "concat($*)", NULL},
    {"concat_ws", OP_CONCAT_WITH_SEPARATOR, NULL, NULL},
    {"div", OP_DIVIDE, "$1 DIV $2", NULL},
    {NULL, OP_HAS_NUL, "(coalesce(locate(unhex('00'), CAST($* AS BINARY)), 0) > 0)", NULL},
    {"if", OP_IF, NULL, NULL},
    {"left", OP_LEFT, "left($*)", NULL},
    {"char_length", OP_LENGTH, "char_length($1)", NULL},
    {"like", OP_LIKE, "$1 LIKE $2", NULL},
    {"lcase", OP_LOWER, "lower($1)", NULL},
    {"lower", OP_LOWER, NULL, NULL},
    {"ltrim", OP_LTRIM, "ltrim($1)", NULL},
    {"nullif", OP_NULLIF, NULL, NULL},
    {NULL, OP_RANDOM_HEX, "lower(hex(random_bytes(16)))", NULL},
    {"uuid", OP_RANDOM_UUID, RANDOM_UUID, NULL},
    {"uuid_v4", OP_RANDOM_UUID, NULL, NULL},
    {"replace", OP_REPLACE, "replace($*)", NULL},
    {"round", OP_ROUND, "round($*)", NULL},
    {"rtrim", OP_RTRIM, "rtrim($1)", NULL},
    {NULL, OP_SAME, "$1 <=> $2", NULL},
    {"substr", OP_SUBSTRING, "substr($*)", NULL},
    {NULL, OP_TO_DECIMAL, "CAST($* AS DECIMAL(65,0))", NULL},
    {NULL, OP_TO_NUMBER, "CAST($* AS SIGNED)", NULL},
    {NULL, OP_TO_TEXT, "concat($1)", NULL},
    {"curdate", OP_TODAY, "curdate()", NULL},
    {"trim", OP_TRIM, "trim($1)", NULL},
    {"ucase", OP_UPPER, "upper($1)", NULL},
    {"upper", OP_UPPER, NULL, NULL},
    {"/", OP_NONE, NULL, "the engines round a quotient to different numbers of digits"},
    {"octet_length", OP_NONE, NULL, "it counts bytes, which depend on the character set"},
    {"regexp", OP_NONE, NULL, "the engines have different regular expressions"},
    {"current_timestamp", OP_NONE, NULL, CLOCKS_DIFFER},
    {"unix_timestamp", OP_NONE, NULL, CLOCKS_DIFFER},
    {"greatest", OP_NONE, NULL, "the engines differ on NULL in greatest()"},
    {"least", OP_NONE, NULL, "the engines differ on NULL in least()"},
};

/* A collation for one language may tell I from i, or cH from ch, and so is not listed. */
static Folding folding_of(const char *collation)
{
    const Token name = token_first(collation, TOKENS_BACKTICKS);
    const char *rest = collation + strcspn(collation, "_");
    const Token variant = token_first(rest, TOKENS_BACKTICKS);
    if (text_ends_fold(collation, "_bin"))
        return FOLDS_NOTHING;
    if (token_is_among(name, "latin1_swedish_ci latin1_swedish_nopad_ci ascii_general_ci") ||
        (text_starts(collation, "utf8") && token_is_among(variant, "_general_ci _general_nopad_ci")))
        return FOLDS_LETTERS;
    return token_is(name, "latin1_general_ci") ||
                   token_is_among(variant,
                                  "_unicode_ci _unicode_nopad_ci _unicode_520_ci _unicode_520_nopad_ci"
                                  " _uca1400_ai_ci _uca1400_as_ci _uca1400_nopad_ai_ci"
                                  " _uca1400_nopad_as_ci _0900_ai_ci _0900_as_ci")
               ? FOLDS_LANGUAGE
               : FOLDS_UNKNOWN;
}

/* A column that dpr declares has its collation in its type. */
static Comparison compares(const Session *session, const Column *column)
{
    (void)session;
    const char *collation = column->collation ? column->collation : MARIADB_EXACT_COLLATION;
    const bool is_exact = text_equal(collation, MARIADB_EXACT_COLLATION);
    if (column->type.kind != TYPE_TEXT)
        return (Comparison){.storage = mariadb_is_type(column, "bit") ? STORED_ANYHOW : STORED_AS_DECLARED,
                            .has_own_digits =
                                mariadb_is_type(column, "year") || strstr(column->declared, " zerofill")};
    return (Comparison){.folding = folding_of(collation),
                        .pads = !strstr(collation, "_nopad") && !strstr(collation, "_0900_"),
                        .has_own_case = strstr(collation, "turkish") != NULL,
                        .by_code_point = is_exact,
                        .can_sort_by_code_point = is_exact};
}

/* The table's comment must be its last property. */
static const char *add_comment(const Session *session, Table *table, Column *column, const char *comment,
                               Arena *arena)
{
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)comment; *c; c++) {
        length += (*c & 0xC0) != 0x80;
        if (*c >= 0xF0)
            return "MariaDB's comments cannot hold characters of four bytes";
    }
    if (length > (column ? LONGEST_COLUMN_COMMENT : LONGEST_TABLE_COMMENT))
        return "it is too long for MariaDB";
    if (column ? column->type.kind == TYPE_INSTANT || text_equal(comment, MARIADB_UTC_COMMENT)
               : text_equal(comment, MARIADB_UNFINISHED_COMMENT) ||
                     text_starts(comment, MARIADB_CHANGE_TABLE_COMMENT))
        return "dpr uses that comment as a mark";
    if (column)
        column->attributes = session_format(session, arena, "COMMENT %L", comment);
    else
        *LIST_PUSH(arena, table->properties) =
            (Property){.label = "the table's comment",
                       .head = session->dialect->formats->alter_table,
                       .tail = session_format(session, arena, " COMMENT=%L", comment)};
    return NULL;
}

const ExpressionRules mariadb_expressions = {
    .functions = functions,
    .count = COUNT_OF(functions),
    .compares = compares,
    .add_comment = add_comment,
    .holds_nul = true,
    .keeps_collations = true,
    .misprints_literals = true,
    .checks_are_optional = true,
    .clips_values = true,
    .has_day_intervals = true,
};

/*
 * ---- Unique indexes on expressions ----
 *
 * An expression becomes an invisible virtual column that holds its digest. A condition becomes a last column
 * that is NULL where the condition does not hold, so that those rows never collide.
 */

#define DIGEST_START "unhex(sha2("
#define DIGEST_END ",256))"
#define CONDITION_START "if("
#define CONDITION_END ",1,NULL)"

static const char *term_column(const Index *index, size_t position, Arena *arena)
{
    return arena_format(arena, MARIADB_TERM_PREFIX "%08" PRIx32 "_%zu",
                        (uint32_t)XXH3_64bits(index->name, strlen(index->name)), position + 1);
}

TextList mariadb_term_columns(const Index *index, Arena *arena)
{
    TextList names = {0};
    for (size_t i = 0; index->name && i <= index->terms.count; i++)
        if (i < index->terms.count ? !index->terms.items[i].column : index->where != NULL)
            texts_add(arena, &names, term_column(index, i, arena));
    return names;
}

const char *mariadb_create_computed_index(const Session *session, const Table *table, const Index *index,
                                          Arena *arena)
{
    TextList columns = {0};
    Sql sql = session_sql(session);
    sql_add(&sql, "ALTER TABLE %T ", &table->name);
    for (size_t i = 0; i < index->terms.count; i++) {
        const IndexTerm *term = &index->terms.items[i];
        const char *name = term->column ? term->column : term_column(index, i, arena);
        texts_add(arena, &columns, name);
        if (!term->column)
            sql_add(&sql, "ADD %I binary(32) AS (" DIGEST_START "%s" DIGEST_END ") VIRTUAL INVISIBLE, ", name,
                    term->expression);
    }
    if (index->where) {
        const char *name = term_column(index, index->terms.count, arena);
        texts_add(arena, &columns, name);
        sql_add(&sql, "ADD %I tinyint AS (" CONDITION_START "%s" CONDITION_END ") VIRTUAL INVISIBLE, ", name,
                index->where);
    }
    sql_add(&sql, "ADD UNIQUE INDEX %I (%N)", index->name, &columns);
    return sql_finish(&sql, arena);
}

static const char *between(const char *text, const char *start, const char *end, Arena *arena)
{
    return text_starts(text, start) && text_ends_fold(text + strlen(start), end)
               ? arena_copy(arena, text + strlen(start), strlen(text) - strlen(start) - strlen(end))
               : NULL;
}

void mariadb_read_term_column(const char *generated, Index *index, Arena *arena)
{
    const char *condition = between(generated, CONDITION_START, CONDITION_END, arena);
    const char *expression = between(generated, DIGEST_START, DIGEST_END, arena);
    if (condition)
        index->where = condition;
    else
        LIST_PUSH(arena, index->terms)->expression = expression ? expression : generated;
}

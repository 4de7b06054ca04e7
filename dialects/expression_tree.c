#include "dialects/expression_tree.h"

#include "base/number.h"

#include <string.h>

enum {
    DEEPEST = 60,     /* levels of nesting */
    MOST_NODES = 2000 /* an operand that is used twice counts twice */
};

typedef struct Reader {
    Token at;
    Arena *arena;
    int depth;
    size_t nodes;
    bool failed;
} Reader;

static const Node *read_or(Reader *r);

bool node_is_call(const Node *node, const char *name)
{
    return node->kind == NODE_CALL && text_equal(node->text, name);
}

/* ---- Tokens and nodes ---- */

/* After a failure there are no more tokens, so every loop ends. */
static void fail(Reader *r)
{
    r->failed = true;
    r->at = token_first("", r->at.rules);
}

static Node *make(Reader *r, NodeKind kind, const char *text)
{
    Node *node = ARENA_NEW(r->arena, Node);
    *node = (Node){.kind = kind, .text = text};
    if (++r->nodes > MOST_NODES)
        fail(r);
    return node;
}

static void add(const Reader *r, Node *node, const Node *argument)
{
    *LIST_PUSH(r->arena, node->arguments) = argument;
}

static Node *call(Reader *r, const char *name, const Node *first, const Node *second)
{
    Node *node = make(r, NODE_CALL, name);
    if (first)
        add(r, node, first);
    if (second)
        add(r, node, second);
    return node;
}

static const Node *reuse(Reader *r, const Node *node)
{
    for (size_t i = 0; i < node->arguments.count && !r->failed; i++)
        reuse(r, node->arguments.items[i]);
    if (++r->nodes > MOST_NODES)
        fail(r);
    return node;
}

static const char *take_text(Reader *r)
{
    const char *text = token_value(r->at, r->arena);
    r->at = token_next(r->at);
    return text;
}

/* Takes a word, or an operator of one or more symbols. */
static bool take(Reader *r, const char *text)
{
    if (char_is_word(*text) ? !token_is(r->at, text)
                            : r->at.kind != TOKEN_SYMBOL || !text_starts(r->at.start, text))
        return false;
    r->at = token_first(r->at.start + strlen(text), r->at.rules);
    return true;
}

static void expect(Reader *r, const char *text)
{
    if (!take(r, text))
        fail(r);
}

/* ---- Operands ---- */

static const Node *read_number(Reader *r)
{
    const char *start = r->at.start;
    const char *end = start + strspn(start, "0123456789.");
    Decimal decimal;
    if (char_is_word(*end) || !decimal_parse(start, (size_t)(end - start), &decimal))
        fail(r);
    else
        r->at = token_first(end, r->at.rules);
    return make(r, NODE_NUMBER, arena_copy(r->arena, start, (size_t)(end - start)));
}

/* A size or a pair of brackets stays in the name, so that such a cast is not taken for a plain one. */
static const Node *read_cast(Reader *r, const Node *operand)
{
    const char *name = text_lower(r->arena, take_text(r));
    while (take(r, "."))
        name = text_lower(r->arena, take_text(r));
    while (token_is_among(r->at, "varying precision with without time zone charset binary utf8mb4 ( [")) {
        const Token end = token_next(token_is(r->at, "[") ? token_next(r->at) : token_closing(r->at));
        name = arena_format(r->arena, "%s %s", name, text_lower(r->arena, token_span(r->at, end, r->arena)));
        r->at = end;
    }
    const Node *cast = call(r, arena_format(r->arena, "::%s", name), operand, NULL);
    if (!node_is_call(operand, "array") || !text_ends_fold(name, " []"))
        return cast;
    Node *array = call(r, "array", NULL, NULL);
    const char *element = arena_copy(r->arena, cast->text, strlen(cast->text) - strlen(" []"));
    for (size_t i = 0; i < operand->arguments.count; i++)
        add(r, array, call(r, element, operand->arguments.items[i], NULL));
    return array;
}

static Node *read_list(Reader *r, Node *node, const char *closing)
{
    if (take(r, closing))
        return node;
    do
        add(r, node, read_or(r));
    while (take(r, ","));
    expect(r, closing);
    return node;
}

static const Node *read_case(Reader *r)
{
    Node *node = call(r, "case", NULL, NULL);
    const Node *subject = token_is(r->at, "WHEN") ? NULL : read_or(r);
    while (take(r, "WHEN")) {
        const Node *condition = read_or(r);
        add(r, node, subject ? call(r, "=", reuse(r, subject), condition) : condition);
        expect(r, "THEN");
        add(r, node, read_or(r));
    }
    add(r, node, take(r, "ELSE") ? read_or(r) : call(r, "null", NULL, NULL));
    expect(r, "END");
    return node;
}

/* Only the form that removes blanks. */
static const Node *read_trim(Reader *r)
{
    const char *name = take(r, "LEADING") ? "ltrim" : take(r, "TRAILING") ? "rtrim" : "trim";
    take(r, "BOTH");
    take(r, "FROM");
    return read_list(r, call(r, name, NULL, NULL), ")");
}

static const Node *read_function(Reader *r, const char *name)
{
    if (text_equal(name, "trim"))
        return read_trim(r);
    if (text_equal(name, "count") && take(r, "*"))
        return read_list(r, call(r, name, NULL, NULL), ")");
    if (!text_equal(name, "cast"))
        return read_list(r, call(r, name, NULL, NULL), ")");
    const Node *operand = read_or(r);
    expect(r, "AS");
    const Node *cast = read_cast(r, operand);
    expect(r, ")");
    return cast;
}

/* A function keeps its schema in its name. */
static const Node *read_name(Reader *r)
{
    const char *qualifier = NULL;
    const char *name = take_text(r);
    while (take(r, ".")) {
        qualifier = name;
        name = take_text(r);
    }
    if (take(r, "("))
        return read_function(
            r, text_lower(r->arena, qualifier ? arena_format(r->arena, "%s.%s", qualifier, name) : name));
    Node *node = make(r, NODE_NAME, name);
    node->qualifier = qualifier;
    return node;
}

static const Node *read_primary(Reader *r)
{
    if (take(r, "(")) {
        const Node *inner = read_or(r);
        expect(r, ")");
        return inner;
    }
    if (token_is_among(r->at, "_utf8mb4 _utf8mb3") && *r->at.end == '\'')
        r->at = token_next(r->at);
    if (r->at.kind == TOKEN_STRING && *r->at.start == '\'')
        return make(r, NODE_STRING, take_text(r));
    if (char_is_digit(*r->at.start) || token_is(r->at, "."))
        return read_number(r);
    if (take(r, "CASE"))
        return read_case(r);
    if (token_is(token_next(r->at), "[") && take(r, "ARRAY") && take(r, "["))
        return read_list(r, call(r, "array", NULL, NULL), "]");
    if (r->at.rules == TOKENS_BACKTICKS && take(r, "INTERVAL")) {
        const Node *amount = read_or(r);
        return call(r, arena_format(r->arena, "interval %s", text_lower(r->arena, take_text(r))), amount,
                    NULL);
    }
    if (token_is_among(r->at, "NULL TRUE FALSE CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIMESTAMP") &&
        !token_is(token_next(r->at), "("))
        return call(r, text_lower(r->arena, take_text(r)), NULL, NULL);
    if ((r->at.kind != TOKEN_WORD && r->at.kind != TOKEN_QUOTED_NAME) ||
        token_is_among(r->at, "SELECT DISTINCT NOT"))
        fail(r);
    return read_name(r);
}

static const Node *read_unary(Reader *r)
{
    const Node *node = NULL;
    if (++r->depth > DEEPEST)
        fail(r);
    if (take(r, "-")) {
        node = read_unary(r);
        node = node->kind == NODE_NUMBER && *node->text != '-' && strpbrk(node->text, "123456789")
                   ? make(r, NODE_NUMBER, arena_format(r->arena, "-%s", node->text))
                   : call(r, "negate", node, NULL);
    } else if (take(r, "!")) {
        node = call(r, "not", read_unary(r), NULL);
    } else {
        node = read_primary(r);
    }
    while (token_is_among(r->at, ": COLLATE")) {
        if (take(r, "::"))
            node = read_cast(r, node);
        else if (take(r, "COLLATE"))
            node = call(r, "collate", node, make(r, NODE_STRING, take_text(r)));
        else
            fail(r);
    }
    r->depth--;
    return node;
}

/* ---- Operators ---- */

typedef struct Operator {
    const char *spelling;
    const char *name;
} Operator;

/* The list ends with a NULL spelling. A spelling comes before those that it starts with. */
static const char *take_operator(Reader *r, const Operator *operators)
{
    while (operators->spelling && !take(r, operators->spelling))
        operators++;
    return operators->name;
}

/* Where || binds less tightly, the server prints parentheses round an operand that is a sum or a product. */
static const Node *read_arithmetic(Reader *r, size_t level)
{
    static const Operator levels[][6] = {
        {{"->>", "->>"}, {"->", "->"}, {"+", "+"}, {"-", "-"}},
        {{"*", "*"}, {"/", "/"}, {"%", "%"}, {"DIV", "div"}, {"MOD", "%"}},
        {{"||", "||"}},
    };
    if (level == COUNT_OF(levels))
        return read_unary(r);
    const Node *node = read_arithmetic(r, level + 1);
    for (const char *name = NULL; (name = take_operator(r, levels[level])) != NULL;)
        node = call(r, name, node, read_arithmetic(r, level + 1));
    return node;
}

static const Node *negated_if(Reader *r, bool negated, const Node *node)
{
    return negated ? call(r, "not", node, NULL) : node;
}

static const Node *read_is(Reader *r, const Node *left)
{
    const bool negated = take(r, "NOT");
    if (token_is_among(r->at, "NULL TRUE FALSE")) {
        const char *name = arena_format(r->arena, "is %s", text_lower(r->arena, take_text(r)));
        return negated_if(r, negated, call(r, name, left, NULL));
    }
    const bool distinct = take(r, "DISTINCT");
    if (distinct)
        expect(r, "FROM");
    return negated_if(r, negated != distinct, call(r, "<=>", left, read_arithmetic(r, 0)));
}

/* = ANY (ARRAY[...]) is IN, and <> ALL (ARRAY[...]) is NOT IN. */
static const Node *compare(Reader *r, const char *name, const Node *left, const Node *right)
{
    const bool is_all = node_is_call(right, "all") && text_equal(name, "<>");
    if ((!is_all && !(node_is_call(right, "any") && text_equal(name, "="))) || right->arguments.count != 1 ||
        !node_is_call(right->arguments.items[0], "array"))
        return *name == '!' ? call(r, "not", call(r, name + 1, left, right), NULL)
                            : call(r, name, left, right);
    Node *in = call(r, "in", left, NULL);
    for (size_t i = 0; i < right->arguments.items[0]->arguments.count; i++)
        add(r, in, right->arguments.items[0]->arguments.items[i]);
    return negated_if(r, is_all, in);
}

/* Returns `left` if no comparison follows. */
static const Node *read_one_comparison(Reader *r, const Node *left)
{
    static const Operator operators[] = {
        {"<=>", "<=>"},     {"<=", "<="},      {"<>", "<>"},    {"<", "<"},         {">=", ">="},
        {">", ">"},         {"==", "="},       {"=", "="},      {"!=", "<>"},       {"~~*", "ilike"},
        {"~~", "like"},     {"~*", "regexp"},  {"~", "regexp"}, {"!~~*", "!ilike"}, {"!~~", "!like"},
        {"!~*", "!regexp"}, {"!~", "!regexp"}, {NULL, NULL}};
    const char *name = take_operator(r, operators);
    if (name) {
        const Node *right = read_arithmetic(r, 0);
        const bool binds_closer =
            r->at.rules == TOKENS_BACKTICKS && token_is_among(r->at, "LIKE IN NOT BETWEEN");
        return compare(r, name, left, binds_closer ? read_one_comparison(r, right) : right);
    }
    if (take(r, "IS"))
        return read_is(r, left);
    const bool negated = take(r, "NOT");
    if (token_is_among(r->at, "LIKE GLOB REGEXP")) {
        name = text_lower(r->arena, take_text(r));
        return negated_if(r, negated, call(r, name, left, read_arithmetic(r, 0)));
    }
    if (take(r, "IN")) {
        expect(r, "(");
        return negated_if(r, negated, read_list(r, call(r, "in", left, NULL), ")"));
    }
    if (take(r, "BETWEEN")) {
        const Node *low = call(r, ">=", left, read_arithmetic(r, 0));
        expect(r, "AND");
        const Node *high = call(r, "<=", reuse(r, left), read_arithmetic(r, 0));
        if (token_is_among(r->at, "= < > ! IS"))
            fail(r);
        return negated_if(r, negated, call(r, "and", low, high));
    }
    if (negated)
        fail(r);
    return left;
}

/* Engines agree on how comparisons without parentheses group only if the later ones test for equality. */
static const Node *read_comparison(Reader *r)
{
    const Node *first = read_arithmetic(r, 0);
    const Node *node = read_one_comparison(r, first);
    while (node != first && (token_is_among(r->at, "= IS") || text_starts(r->at.start, "<>") ||
                             text_starts(r->at.start, "!=") || text_starts(r->at.start, "<=>")))
        node = read_one_comparison(r, node);
    return node;
}

static const Node *read_and(Reader *r)
{
    const Node *node = NULL;
    do {
        bool negated = false;
        size_t nots = 0;
        for (; take(r, "NOT"); nots++)
            negated = !negated;
        const Node *term = read_comparison(r);
        term = negated_if(r, nots > 0, negated_if(r, nots > 0 && !negated, term));
        node = node ? call(r, "and", node, term) : term;
    } while (take(r, "AND"));
    return node;
}

static const Node *read_or(Reader *r)
{
    const Node *node = read_and(r);
    while (take(r, "OR"))
        node = call(r, "or", node, read_and(r));
    return node;
}

const Node *expression_tree_read(Token *at, Arena *arena)
{
    Reader r = {.at = *at, .arena = arena};
    const Node *node = read_or(&r);
    *at = r.at;
    return r.failed ? NULL : node;
}

const Node *expression_tree_parse(const char *sql, TokenRules rules, Arena *arena)
{
    Token at = token_first(sql, rules);
    if (token_is(at, "CHECK"))
        at = token_next(at);
    const Node *node = expression_tree_read(&at, arena);
    return at.kind == TOKEN_END ? node : NULL;
}

/* ---- Outlines ---- */

typedef struct Outliner {
    NodeSpeller *spell;
    const void *context;
    Arena *arena;
} Outliner;

/* A server may quote a number, change its scale, and shorten the offset of a time. */
static const char *outline_constant(const Outliner *o, const char *text)
{
    Decimal decimal;
    size_t size = strlen(text);
    if (!decimal_parse(text, size, &decimal))
        return arena_format(o->arena, "'%.*s'", (int)(size - (text_ends_fold(text, "+00:00") ? 3 : 0)), text);
    while (strchr(text, '.') && text[size - 1] == '0')
        size--;
    return arena_copy(o->arena, text, size - (text[size - 1] == '.'));
}

static const char *opposite_of(const char *name)
{
    static const char *const pairs[][2] = {{"=", "<>"}, {"<", ">="}, {">", "<="}, {"and", "or"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (size_t side = 0; side < 2; side++)
            if (text_equal(pairs[i][side], name))
                return pairs[i][1 - side];
    return NULL;
}

/* `within` is the AND or OR that the node is an operand of, or NULL. */
static const char *outline(const Outliner *o, const Node *node, bool negated, const char *within)
{
    const char *prefix = negated ? "not " : "";
    if (node->kind != NODE_CALL)
        return arena_format(o->arena, "%s%s", prefix,
                            node->kind == NODE_NAME ? o->spell(o->context, node)
                                                    : outline_constant(o, node->text));
    if (text_starts(node->text, "::") || node_is_call(node, "collate") || node_is_call(node, "not"))
        return outline(o, node->arguments.items[0], negated != node_is_call(node, "not"), within);

    const char *name = node_is_call(node, "in") && node->arguments.count == 2 ? "=" : node->text;
    const bool joins = text_equal(name, "and") || text_equal(name, "or");
    const char *opposite = opposite_of(name);
    name = !opposite ? o->spell(o->context, node) : negated ? opposite : name;
    TextList arguments = {0};
    for (size_t i = 0; i < node->arguments.count; i++)
        texts_add(o->arena, &arguments,
                  outline(o, node->arguments.items[i], joins && negated, joins ? name : NULL));
    const char *list = texts_join(o->arena, &arguments, ", ");
    return text_equal(name, within) ? list
                                    : arena_format(o->arena, "%s%s(%s)", opposite ? "" : prefix, name, list);
}

const char *expression_tree_outline(const Node *node, NodeSpeller *spell, const void *context, Arena *arena)
{
    return outline(&(Outliner){spell, context, arena}, node, false, NULL);
}

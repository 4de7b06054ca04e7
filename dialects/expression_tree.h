/*
 * Reads an SQL expression of any dialect into a tree. It knows syntax only: what an operator or a function
 * means is for translation.h to say.
 */
#ifndef DPR_DIALECTS_EXPRESSION_TREE_H
#define DPR_DIALECTS_EXPRESSION_TREE_H

#include "base/token.h"

typedef enum NodeKind {
    NODE_NAME,
    NODE_NUMBER,
    NODE_STRING,
    /*
     * A function, an operator or a keyword, in lower case. A cast is called "::type". BETWEEN is read as two
     * comparisons. The arguments of "case" are each condition and its result, and last the ELSE.
     */
    NODE_CALL
} NodeKind;

typedef struct Node Node;

struct Node {
    NodeKind kind;
    const char *text;
    const char *qualifier; /* of a name: the table before it, or NULL */
    struct {
        const Node **items;
        size_t count;
    } arguments;
};

/* Reads the expression that starts at `at`, and leaves `at` after it. NULL if it cannot be read. */
const Node *expression_tree_read(Token *at, Arena *arena);
/* The same for a text that is one expression, or CHECK and one expression. */
const Node *expression_tree_parse(const char *sql, TokenRules rules, Arena *arena);
bool node_is_call(const Node *node, const char *name);

/* Gives the text that stands for a name or for a function. */
typedef const char *NodeSpeller(const void *context, const Node *node);

/*
 * A text that is the same for an expression and for what a server prints back for it. It has no casts, and
 * NOT is moved down to the comparisons. It is only for comparing.
 */
const char *expression_tree_outline(const Node *node, NodeSpeller *spell, const void *context, Arena *arena);

#endif

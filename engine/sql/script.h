/*
 * Reads users' SQL scripts. It splits them into statements as the lines arrive, and keeps only the unfinished
 * statement in memory. It also translates IBM's spellings.
 */
#ifndef DPR_ENGINE_SQL_SCRIPT_H
#define DPR_ENGINE_SQL_SCRIPT_H

#include "base/token.h"
#include "dialects/dialect.h"

/* How far the unfinished statement has been read. Positions are offsets into the script's text. */
typedef struct ScriptScan {
    size_t tokens;
    size_t first;    /* the start of the first token */
    size_t last;     /* the start of the latest token */
    size_t end;      /* the end of the latest token */
    size_t depth;    /* of parentheses */
    size_t blocks;   /* open BEGIN ... END blocks, in which a semicolon does not end the statement */
    bool is_create;  /* it can have blocks: it is a CREATE, or BEGIN NOT ATOMIC */
    bool has_closed; /* the latest token has ended a block */
} ScriptScan;

/* A zeroed Script is empty. Set `rules` before the first script_next(). */
typedef struct Script {
    TokenRules rules;
    Buffer text;
    size_t taken; /* how much of the text has been handed out */
    size_t lines; /* the number of lines that have been handed out */
    bool may_end; /* a semicolon has arrived since the last search */
    ScriptScan scan;
} Script;

typedef struct ScriptStatement {
    const char *sql; /* from its first token to its last, without the semicolon */
    size_t line;
} ScriptStatement;

/* Takes whole lines; only a script's last line may lack its line feed. Outside quotes, a lone CR ends a line
 * too. */
void script_add(Script *script, const char *lines);
/* False where no further statement is complete. Once the script has `ended`, the last needs no semicolon. */
MUST_CHECK bool script_next(Script *script, bool ended, Arena *arena, ScriptStatement *statement);
/* The first token that has not been handed out. It lasts until the next script_add(). */
Token script_peek(Script *script);
void script_free(Script *script);

/* Whether the statement is BEGIN NOT ATOMIC, which starts no transaction. */
bool script_is_block(Token first);

/*
 * Turns the spellings of IBM's manuals into SQL that every engine reads. Quotes and comments are left alone.
 *
 *   ASN.IBMSNAP_X        loses its library on an engine that keeps control tables in no schema
 *   CURRENT TIMESTAMP    becomes CURRENT_TIMESTAMP
 *   x'00000000000000ff'  becomes 255 where it is a synchpoint; a value for a user's table stays as it is
 */

MUST_CHECK bool script_translate_ibm_syntax(const Dialect *dialect, const char *statement, Arena *arena,
                                            const char **sql, Error *error);

#endif

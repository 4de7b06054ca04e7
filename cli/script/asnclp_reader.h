/*
 * The ASNCLP tokenizer, the helpers that match a statement's words, and the state that SET statements keep.
 */
#ifndef DPR_CLI_SCRIPT_ASNCLP_READER_H
#define DPR_CLI_SCRIPT_ASNCLP_READER_H

#include "cli/script/script.h"

typedef enum Role {
    ROLE_CAPTURE,
    ROLE_CONTROL,
    ROLE_TARGET,
    ROLE_COUNT
} Role;

typedef struct Word {
    const char *text; /* as typed, with its quotes; a semicolon ends the statement */
    Location location;
} Word;

typedef struct Words {
    Word *items;
    size_t count;
} Words;

/*
 * After the first failure nothing matches and nothing is run, so a statement's parser needs no error checks
 * and can follow its syntax diagram.
 */
typedef struct Asnclp {
    ScriptExecutor *executor;
    Error *error;
    bool failed;
    bool has_quit;

    Arena *arena; /* for one statement */
    Words words;
    size_t at;
    TextList expected; /* the keywords that were tried at that word */
    struct {
        Arguments **items;
        size_t count;
    } commands; /* the dpr commands that the statement translates to */

    Arena script_arena;
    Login servers[ROLE_COUNT]; /* a NULL server is *LOCAL */
    bool dry_run;
    bool continues_on_error;
    bool drops_targets;
} Asnclp;

typedef void StatementReader(Asnclp *reader);

/* Reads the next statement's words, and moves `text` and `location` past it. There are none at the file's
 * end.
 */
void asnclp_read_words(Asnclp *reader, const char **text, Location *location);

const Word *asnclp_here(const Asnclp *reader);
/* If all the blank-separated keywords come next, consumes them and returns true. */
bool asnclp_accept(Asnclp *reader, const char *keywords);
void asnclp_expect(Asnclp *reader, const char *keywords);
/*
 * Consumes one of the |-separated alternatives and returns its index. If none matches, fails and returns 0.
 */
size_t asnclp_choose(Asnclp *reader, const char *alternatives);
bool asnclp_on_or_off(Asnclp *reader);
/* These never return NULL. A name keeps its double quotes, and a text loses them. */
const Word *asnclp_name(Asnclp *reader, const char *what);
const Word *asnclp_text(Asnclp *reader, const char *what);
/* ( name, ... ) */
Words asnclp_names(Asnclp *reader, const char *what);

/* Fails with a message that lists what was expected at this word. */
void asnclp_refuse_word(Asnclp *reader);
void asnclp_refuse(Asnclp *reader, const Word *word, const char *why, const char *advice);
/* A notice that the words from `first` up to here have no effect. */
void asnclp_ignore(Asnclp *reader, const Word *first, const char *why);
/* IN [DB d] tablespace ..., if that comes next. */
void asnclp_skip_space(Asnclp *reader);
/* Skips the rest of a statement that has only storage clauses left. */
void asnclp_skip_storage(Asnclp *reader);

/* Adds a dpr command to the statement, with its server parameters filled in. */
Arguments *asnclp_command(Asnclp *reader, CommandId id);
void asnclp_set(Asnclp *reader, Arguments *arguments, ParameterId id, const Word *value);
void asnclp_set_item(Asnclp *reader, Arguments *arguments, ParameterId id, const ClItem *value);
void asnclp_set_special(Asnclp *reader, Arguments *arguments, ParameterId id, const char *special);
void asnclp_set_flag(Asnclp *reader, Arguments *arguments, ParameterId id, bool on);
/* SETNAME s APPLYQUAL q */
void asnclp_read_set_name(Asnclp *reader, Arguments *arguments);

/* ---- asnclp_statements.c ---- */
StatementReader asnclp_create_control_tables, asnclp_drop_control_tables;
StatementReader asnclp_create_registration, asnclp_alter_registration, asnclp_drop_registration;
/* FORWARDING or STOP ON ERROR, if one comes next. */
bool asnclp_skip_capture_option(Asnclp *reader);

StatementReader asnclp_create_set, asnclp_alter_set, asnclp_drop_set;
StatementReader asnclp_create_statement, asnclp_drop_statement, asnclp_offline_load;

StatementReader asnclp_create_member, asnclp_alter_member, asnclp_drop_member;

#endif

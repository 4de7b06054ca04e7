/* What the parts of the ASNCLP reader share: one statement's words, and what the SET statements have set. */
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
    Place place;
} Word;

typedef struct Words {
    Word *items;
    size_t count;
} Words;

/*
 * The first failure sticks. After it nothing matches and nothing is performed, so a statement's reader can be
 * written as its syntax diagram is.
 */
typedef struct Asnclp {
    Performer *performer;
    Error *error;
    bool failed;
    bool has_quit;

    Arena *arena; /* for one statement */
    Words words;
    size_t at;
    TextList expected; /* what has been looked for at that word */
    struct {
        Arguments **items;
        size_t count;
    } commands; /* that the statement comes to */

    Arena lasting;
    Login servers[ROLE_COUNT]; /* a NULL server is *LOCAL */
    bool runs_later;
    bool goes_on;
    bool drops_targets;
} Asnclp;

typedef void StatementReader(Asnclp *reader);

/* Reads the next statement's words, and moves `text` and `place` past it. There are none at the file's end.
 */
void asnclp_read_words(Asnclp *reader, const char **text, Place *place);

const Word *asnclp_here(const Asnclp *reader);
/* Passes the keywords, which have blanks between them, if they all come next. */
bool asnclp_accept(Asnclp *reader, const char *keywords);
void asnclp_expect(Asnclp *reader, const char *keywords);
/* Which of the alternatives, with bars between them, comes next. One must; after a failure it is 0. */
size_t asnclp_choose(Asnclp *reader, const char *alternatives);
bool asnclp_on_or_off(Asnclp *reader);
/* These never return NULL. A name keeps its double quotes, and a text loses them. */
const Word *asnclp_name(Asnclp *reader, const char *what);
const Word *asnclp_text(Asnclp *reader, const char *what);
/* ( name, ... ) */
Words asnclp_names(Asnclp *reader, const char *what);

/* Fails with what has been looked for at this word. */
void asnclp_refuse_word(Asnclp *reader);
void asnclp_refuse(Asnclp *reader, const Word *word, const char *why, const char *advice);
/* A notice that the words from `first` up to here have no effect. */
void asnclp_ignore(Asnclp *reader, const Word *first, const char *why);
/* IN [DB d] tablespace ..., if that comes next. */
void asnclp_skip_space(Asnclp *reader);
/* The rest of a statement that has nothing but storage clauses left. */
void asnclp_skip_storage(Asnclp *reader);

/* One more command for the statement, with the servers that it takes. */
Arguments *asnclp_command(Asnclp *reader, CommandId id);
void asnclp_give(Asnclp *reader, Arguments *arguments, ParameterId id, const Word *value);
void asnclp_give_item(Asnclp *reader, Arguments *arguments, ParameterId id, const ClItem *value);
void asnclp_give_special(Asnclp *reader, Arguments *arguments, ParameterId id, const char *special);
void asnclp_give_flag(Asnclp *reader, Arguments *arguments, ParameterId id, bool on);
/* SETNAME s APPLYQUAL q */
void asnclp_give_set(Asnclp *reader, Arguments *arguments);

/* asnclp_sources.c */
StatementReader asnclp_create_control_tables, asnclp_drop_control_tables;
StatementReader asnclp_create_registration, asnclp_alter_registration, asnclp_drop_registration;
/* FORWARDING or STOP ON ERROR, if one comes next. */
bool asnclp_skip_capture_option(Asnclp *reader);

/* asnclp_sets.c */
StatementReader asnclp_create_set, asnclp_alter_set, asnclp_drop_set;
StatementReader asnclp_create_statement, asnclp_drop_statement, asnclp_offline_load;

/* asnclp_members.c */
StatementReader asnclp_create_member, asnclp_alter_member, asnclp_drop_member;

#endif

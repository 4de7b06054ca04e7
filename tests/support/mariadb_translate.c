/* Scenarios are written in the SQL that SQLite and PostgreSQL share. These few words of it mean something
 * else to MariaDB. Lower case marks them: TEXT and TIMESTAMP stay MariaDB's own types. */
#include "tests/support/engine.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *start;
    size_t size;
} Word;

static bool is_word_part(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool is(Word word, const char *spelling)
{
    return word.size == strlen(spelling) && strncmp(word.start, spelling, word.size) == 0;
}

/* A column is indexed if the rest of its definition says so, or a later list of columns in the statement
 * names it. */
static bool is_indexed(Word column, const char *rest)
{
    const char *own = text("%.*s", (int)strcspn(rest, ",;"), rest);
    const char *statement = text("%.*s", (int)strcspn(rest, ";"), rest);
    const char *lists =
        strstr(statement, "KEY (") ? strstr(statement, "KEY (") : strstr(statement, "UNIQUE (");
    const char *name = text("%.*s", (int)column.size, column.start);
    for (const char *at = lists; at && (at = strstr(at + 1, name));)
        if (!is_word_part(at[-1]) && !is_word_part(at[column.size]))
            return true;
    return strstr(own, "PRIMARY KEY") || strstr(own, "UNIQUE") || strstr(own, "REFERENCES");
}

static const char *own_word(Word previous, Word word)
{
    const char *rest = word.start + word.size;
    if (is(word, "text"))
        return is(previous, "AS") ? "char" : is_indexed(previous, rest) ? "varchar(190)" : "longtext";
    if (is(word, "longblob") && is_indexed(previous, rest))
        return "varbinary(190)";
    if (is(word, "RELEASE"))
        return "RELEASE SAVEPOINT";
    if (is(word, "precision") && is(previous, "double"))
        return "";
    if (is(word, "timestamp"))
        return *rest == '(' ? "datetime" : "datetime(6)";
    if (is(word, "numeric") && *rest != '(')
        return "decimal(65,30)";
    if (is(word, "bigint") && is(previous, "AS"))
        return "signed";
    if (is(word, "lines") || is(word, "sqlstate"))
        return text("\"%.*s\"", (int)word.size, word.start);
    if (strncmp(word.start, "ibmsnap_", strlen("ibmsnap_")) != 0)
        return NULL;
    char *upper = text("%.*s", (int)word.size, word.start);
    /* A change table is named after its source, in that one's spelling. */
    const size_t own =
        strncmp(upper, "ibmsnap_cd_", strlen("ibmsnap_cd_")) ? word.size : strlen("ibmsnap_cd_");
    for (char *c = upper; c < upper + own; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

const char *mariadb_translate(const char *sql)
{
    Builder *out = builder_open();
    Word previous = {sql, 0};
    for (Word word = {sql, 0}; *(word.start += word.size);) {
        const char *at = word.start;
        const char *own = NULL;
        word.size = 1;
        if (*at == '\'' || *at == '"' || *at == '`') {
            const char *end = strchr(at + 1, *at);
            word.size = end ? (size_t)(end + 1 - at) : strlen(at);
            previous = word;
        } else if (is_word_part(*at)) {
            while (is_word_part(at[word.size]))
                word.size++;
            own = own_word(previous, word);
            previous = word;
        } else if (strncmp(at, "/ ", 2) == 0 && isdigit((unsigned char)at[2]) &&
                   at[2 + strspn(at + 2, "0123456789")] != '.') {
            own = "DIV";
        }
        fwrite(own ? own : at, 1, own ? strlen(own) : word.size, out->out);
    }
    return builder_close(out);
}

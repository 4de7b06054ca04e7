/*
 * Random schemas and edge values, by a load and by capture. Each value arrives exactly, or is refused by
 * table, column and key; and only a value that the target's column may be unable to hold is ever refused.
 */
#include "tests/support/scenario.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_COLUMNS = 9,
    FIRST_ID = 1000,
    ROWS = 24,
    NARROW_ROWS = 2,
    MOST_DOUBTS = 2 /* in each phase of a table that dpr creates: each may cost a run */
};

typedef enum {
    INTEGER,
    DECIMAL,
    FLOAT,
    TEXT,
    BYTES,
    BOOLEAN,
    DATE,
    TIMESTAMP,
    TIME
} Kind;

typedef struct {
    const char *sql;
    Kind kind;
    int size; /* bits, digits or characters */
    int scale;
} Sort;

static const Sort sorts[] = {
    {"smallint", INTEGER, 16, 0},
    {"integer", INTEGER, 32, 0},
    {"bigint", INTEGER, 64, 0},
    {"numeric(9,2)", DECIMAL, 9, 2},
    {"numeric(15,15)", DECIMAL, 15, 15},
    {"numeric(38,0)", DECIMAL, 38, 0},
    {"numeric(38,19)", DECIMAL, 38, 19},
    {"float(24)", FLOAT, 32, 0},
    {"double precision", FLOAT, 64, 0},
    {"varchar(3)", TEXT, 3, 0},
    {"text", TEXT, 12, 0},
    {"{bytes}", BYTES, 12, 0},
    {"boolean", BOOLEAN, 0, 0},
    {"date", DATE, 0, 0},
    {"timestamp(0)", TIMESTAMP, 0, 0},
    {"timestamp(6)", TIMESTAMP, 0, 6},
    {"time(6)", TIME, 0, 6},
};

typedef struct {
    const char *sql;
    unsigned holders; /* the engines that must take it */
} Literal;

typedef struct {
    const char *name;
    size_t width;
    const Sort *from[MOST_COLUMNS];
    const Sort *to[MOST_COLUMNS]; /* NULL where dpr creates the table */
    int rows;
    const char *doubts; /* " c1, row id=1000:" for each value that may be refused */
} Sample;

static Random rng;
static bool generic_target;

#define PICK(array) ((array)[random_below(&rng, LENGTH(array))])

static bool from(unsigned engines)
{
    return source->engine->id & engines;
}

static uint64_t random_bits(void)
{
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 16 | (uint64_t)random_below(&rng, 1 << 16);
    return bits;
}

static Literal integer_literal(int bits)
{
    const int64_t most = (int64_t)(UINT64_MAX >> (65 - bits));
    const int64_t edges[] = {most,
                             -most - 1,
                             most - 1,
                             -most,
                             0,
                             -1,
                             (int64_t)random_bits() >> (64 - bits),
                             (int64_t)random_bits() >> (64 - 1 - random_below(&rng, bits))};
    return (Literal){text("%" PRId64, PICK(edges)), ANY};
}

static const char *digits(int count, int style)
{
    char *all = allocate((size_t)count + 1);
    for (int i = 0; i < count; i++)
        all[i] = (char)('0' + (style == 0 ? 9 : style == 1 ? i == count - 1 : random_below(&rng, 10)));
    return all;
}

static Literal decimal_literal(const Sort *sort)
{
    const int style = random_below(&rng, 5);
    const char *whole = digits(
        style == 4 ? random_below(&rng, sort->size - sort->scale + 1) : sort->size - sort->scale, style);
    whole += strspn(whole, "0");
    const char *fraction = digits(sort->scale, style);
    const bool negative = random_below(&rng, 2) && (*whole || fraction[strspn(fraction, "0")]);
    return (Literal){
        text("'%s%s%s%s'", negative ? "-" : "", *whole ? whole : "0", *fraction ? "." : "", fraction), ANY};
}

static Literal float_literal(int bits)
{
    static const double edges[] = {0,         0.1,       0.30000000000000004,
                                   1e15,      1e22,      9007199254740992.0,
                                   16777215,  0x1p63,    -0x1p63,
                                   0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023};
    static const char *const specials[] = {"'Infinity'", "'-Infinity'", "'NaN'", "'-0'"};
    if (from(SQLITE | POSTGRESQL) && random_below(&rng, 8) == 0) {
        const int which = random_below(&rng, from(SQLITE) ? 2 : LENGTH(specials));
        return (Literal){from(SQLITE) ? (which ? "-9e999" : "9e999") : specials[which],
                         which == 3 ? POSTGRESQL : SQLITE | POSTGRESQL};
    }
    const uint64_t pattern = random_bits();
    double real = 0;
    float single = 0;
    memcpy(&real, &pattern, sizeof real);
    memcpy(&single, &pattern, sizeof single);
    real = bits == 32 ? single : random_below(&rng, 3) ? real : PICK(edges);
    return (Literal){text("%.17e", isfinite(real) && real != 0 ? real : 0), ANY};
}

static Literal text_literal(int longest)
{
    static const char *const pieces[] = {"a",
                                         "A",
                                         " ",
                                         "''",
                                         "\"",
                                         "?",
                                         ";",
                                         "%",
                                         "\t",
                                         "\n",
                                         "\r",
                                         "é",
                                         "馬",
                                         "🐎",
                                         "0",
                                         "7",
                                         ",",
                                         "(",
                                         ")",
                                         "{",
                                         "}",
                                         "\xEF\xBB\xBF",
                                         "\xF4\x8F\xBF\xBF"};
    static const char *const wholes[] = {"''", "' '", "'1e3'", "'007'", "'-0'", "'NaN'", "'Inf'", "'1.0'"};
    const int style = random_below(&rng, 12);
    if (style == 0 && !from(POSTGRESQL))
        return (Literal){from(SQLITE) ? "CAST(x'610062' AS TEXT)" : "x'610062'", ANY & ~POSTGRESQL};
    if (style == 1 && from(SQLITE))
        return (Literal){"CAST(x'61c328' AS TEXT)", SQLITE};
    if (style == 2)
        return (Literal){from(POSTGRESQL) ? "chr(92) || 'N'"
                         : from(SQLITE)   ? "char(92, 78)"
                                          : "x'5c4e'",
                         ANY};
    if (style < 5)
        return (Literal){PICK(wholes), ANY};
    const char *all = "";
    for (int count = 1 + random_below(&rng, longest); count > 0; count--)
        all = text("%s%s", all, PICK(pieces));
    return (Literal){text("'%s'", all), ANY};
}

static Literal bytes_literal(int longest)
{
    static const char *const pieces[] = {"00", "ff", "5c", "27", "0a", "41", "c3", "30"};
    const char *all = "";
    for (int count = random_below(&rng, 3) ? random_below(&rng, longest) : 0; count > 0; count--)
        all = text("%s%s", all, PICK(pieces));
    return (Literal){text("{x}'%s'", all), ANY};
}

static const char *time_of_day(int scale)
{
    static const char *const fractions[] = {"", ".000001", ".999999", ".5", ".12345"};
    const char *seconds = random_below(&rng, 3)   ? text("%02d:%02d:%02d", random_below(&rng, 24),
                                                         random_below(&rng, 60), random_below(&rng, 60))
                          : random_below(&rng, 2) ? "23:59:59"
                                                  : "00:00:00";
    return text("%s%s", seconds, scale ? PICK(fractions) : "");
}

static Literal datetime_literal(const Sort *sort)
{
    static const char *const days[] = {"0001-01-01", "9999-12-31", "1582-10-10",
                                       "1969-12-31", "2032-02-29", "2038-01-19"};
    static const char *const far[] = {"'infinity'", "'-infinity'", "'0044-03-15 BC'", "'12345-06-07'"};
    if (sort->kind == TIME)
        return (Literal){text("'%s'", time_of_day(sort->scale)), ANY};
    if (from(POSTGRESQL) && random_below(&rng, 8) == 0)
        return (Literal){PICK(far), SQLITE | POSTGRESQL};
    const char *day = random_below(&rng, 2) ? PICK(days)
                                            : text("%04d-%02d-%02d", 1 + random_below(&rng, 9999),
                                                   1 + random_below(&rng, 12), 1 + random_below(&rng, 28));
    return (Literal){sort->kind == DATE ? text("'%s'", day) : text("'%s %s'", day, time_of_day(sort->scale)),
                     ANY};
}

static Literal literal(const Sort *sort)
{
    if (random_below(&rng, 8) == 0)
        return (Literal){"NULL", ANY};
    switch (sort->kind) {
    case INTEGER:
        return integer_literal(sort->size);
    case DECIMAL:
        return decimal_literal(sort);
    case FLOAT:
        return float_literal(sort->size);
    case TEXT:
        return text_literal(sort->size);
    case BYTES:
        return bytes_literal(sort->size);
    case BOOLEAN:
        return (Literal){random_below(&rng, 2) ? "TRUE" : "FALSE", ANY};
    default:
        return datetime_literal(sort);
    }
}

static Kind family(const Sort *sort)
{
    return sort->kind <= FLOAT ? INTEGER : sort->kind == TIMESTAMP ? DATE : sort->kind;
}

static void create(Db *db, const Sample *sample, const Sort *const *columns)
{
    const char *list = "";
    for (size_t i = 0; i < sample->width; i++) {
        const char *type = columns[i]->sql;
        /* A SQLite column keeps more than 15 digits only as text, and MariaDB's timestamp ends in 2038. */
        if (db->engine->id == SQLITE && columns[i]->kind == DECIMAL && columns[i]->size > 15 && db == source)
            type = "DECIMAL_TEXT";
        if (db->engine->id == MARIADB && columns[i]->kind == TIMESTAMP)
            type = text("datetime(%d)", columns[i]->scale);
        list = text("%s, c%zu %s", list, i, type);
    }
    sql(db, text("CREATE TABLE %s (id integer PRIMARY KEY%s)", sample->name, list));
}

static Sample new_sample(const char *name, bool narrow)
{
    Sample sample = {
        .name = name, .width = narrow ? 3 : 4 + (size_t)random_below(&rng, MOST_COLUMNS - 3), .doubts = ""};
    for (size_t i = 0; i < sample.width; i++) {
        sample.from[i] = &PICK(sorts);
        while (narrow && (!sample.to[i] || family(sample.to[i]) != family(sample.from[i])))
            sample.to[i] = &PICK(sorts);
    }
    create(source, &sample, sample.from);
    if (narrow)
        create(target, &sample, sample.to);
    return sample;
}

static void add_rows(Sample *sample)
{
    int doubts = 0;
    const char *rows = "";
    for (int count = sample->to[0] ? NARROW_ROWS : ROWS; count > 0; count--) {
        const int id = FIRST_ID + sample->rows++;
        rows = text("%s%s(%d", rows, *rows ? ", " : "", id);
        for (size_t i = 0; i < sample->width; i++) {
            Literal value = literal(sample->from[i]);
            /* A generic target gives SQLite's decimals ten places. */
            const bool doubtful = generic_target
                                      ? value.holders != ANY || (from(SQLITE) && sample->from[i]->scale > 10)
                                      : !(value.holders & target->engine->id);
            if (doubtful && doubts++ >= MOST_DOUBTS)
                value.sql = "NULL";
            else if (doubtful || (sample->to[i] && sample->to[i] != sample->from[i]) ||
                     (sample->to[i] && sample->to[i]->kind == DECIMAL && target->engine->id == SQLITE))
                sample->doubts = text("%s c%zu, row id=%d:", sample->doubts, i, id);
            rows = text("%s, %s", rows, value.sql);
        }
        rows = text("%s)", rows);
    }
    sql(source, text("INSERT INTO %s VALUES %s", sample->name, rows));
}

/* The value that the message names must be one that the target may be unable to hold. It is removed from the
 * source. */
static void withdraw(const char *message, Sample *samples, size_t count)
{
    for (Sample *sample = samples; sample < samples + count; sample++) {
        const char *start = text("table %s, column", sample->name);
        const char *at = strstr(message, start);
        if (!at || !strstr(message, "DPR0205"))
            continue;
        at += strlen(start);
        const char *place = text("%.*s", (int)strcspn(at, ":") + 1, at);
        char *doubt = strstr(sample->doubts, place);
        if (!doubt)
            break;
        doubt[1] = '-';
        sql(source, text("UPDATE %s SET %.*s = NULL WHERE id = %ld", sample->name, (int)strcspn(place, ","),
                         place, strtol(strchr(place, '=') + 1, NULL, 10)));
        return;
    }
    give_up("this refuses no doubtful value by name: %s", message);
}

static void send(Sample *samples, size_t count)
{
    const char *name = generic_target ? text("generic:%s", target->name) : target->name;
    for (;;) {
        Process *run = dpr_in_background("replicate", source->name, name, "--once", "--name", "Q");
        eventually(has_ended(run));
        if (run->status == DONE)
            break;
        assert_int_equal(run->status, FAILED);
        withdraw(run->err, samples, count);
    }
    dpr(DONE, "verify", source->name, name);
}

static const char *without_ending(const char *cell, const char *ending)
{
    const size_t size = strlen(cell);
    return size >= strlen(ending) && strcmp(cell + size - strlen(ending), ending) == 0
               ? text("%.*s", (int)(size - strlen(ending)), cell)
               : cell;
}

static const char *without_idle_zeros(const char *cell)
{
    while (strchr(cell, '.') && !strchr(cell, 'e') && cell != without_ending(cell, "0"))
        cell = without_ending(cell, "0");
    return without_ending(cell, ".");
}

/* A float stands for its own bits, or for the decimal that it is printed as. */
static bool same_number(const char *a, const char *b, bool floats)
{
    if (strcmp(without_idle_zeros(a), without_idle_zeros(b)) == 0)
        return true;
    char *ends[2] = {0};
    const double first = strtod(a, &ends[0]);
    const double second = strtod(b, &ends[1]);
    if (*ends[0] || *ends[1] || signbit(first) != signbit(second) ||
        (first != second && !(isnan(first) && isnan(second))))
        return false;
    const long double exact[] = {strtold(a, NULL), strtold(b, NULL)};
    return floats || exact[0] == exact[1] || exact[0] == first || exact[1] == first;
}

static bool same_value(const Sample *sample, size_t column, const char *a, const char *b)
{
    const Sort *sort = sample->from[column];
    if (family(sort) == INTEGER)
        return same_number(a, b, sort->kind == FLOAT);
    if (sort->kind >= DATE)
        return strcmp(without_ending(without_idle_zeros(a), " 00:00:00"),
                      without_ending(without_idle_zeros(b), " 00:00:00")) == 0;
    return strcmp(a, b) == 0;
}

/* MariaDB prints a single with six digits. */
static char *read_column(Db *db, const Sample *sample, size_t column, const Sort *sort)
{
    const bool widened = db->engine->id == MARIADB && sort->kind == FLOAT;
    return text("%s", query(db, text(widened ? "SELECT CAST(c%zu AS DOUBLE) FROM %s ORDER BY id"
                                             : "SELECT c%zu FROM %s ORDER BY id",
                                     column, sample->name)));
}

static void assert_exact(const Sample *sample)
{
    for (size_t i = 0; i < sample->width; i++) {
        char *sent = read_column(source, sample, i, sample->from[i]);
        char *arrived = read_column(target, sample, i, sample->to[i] ? sample->to[i] : sample->from[i]);
        while (sent || arrived) {
            const char *a = strsep(&sent, ";");
            const char *b = strsep(&arrived, ";");
            if (!a || !b || !same_value(sample, i, a, b))
                give_up("%s.c%zu, of the type %s: '%s' arrived as '%s'", sample->name, i,
                        sample->from[i]->sql, a ? a : "no row", b ? b : "no row");
        }
    }
}

static void send_random_values(unsigned stream)
{
    rng = random_seeded(stream + 8 * source->engine->id + 64 * target->engine->id);
    Sample samples[3];
    for (size_t i = 0; i < LENGTH(samples); i++)
        samples[i] = new_sample(text("sample%zu", i), i == 2);
    for (int phase = 0; phase < 2; phase++) {
        for (size_t i = 0; i < LENGTH(samples); i++) {
            if (phase > 0)
                sql(source, text("UPDATE %s SET id = id - %d WHERE id %% 2 = 0", samples[i].name, FIRST_ID));
            add_rows(&samples[i]);
        }
        send(samples, LENGTH(samples));
        for (size_t i = 0; i < LENGTH(samples); i++)
            assert_exact(&samples[i]);
    }
    assert_rows(target,
                text("SELECT count(*) FROM %sibmsnap_applytrail WHERE full_refresh = 'Y' AND status = 0",
                     generic_target ? "" : "{asn}"),
                "1");
}

SCENARIO(random_values_arrive_exactly_or_are_refused_by_name, ANY, ANY)
{
    generic_target = false;
    send_random_values(0);
}

SCENARIO(random_values_through_the_generic_dialect, SQLITE | POSTGRESQL, POSTGRESQL | MARIADB)
{
    generic_target = true;
    send_random_values(1);
}

/* SQL for 21 MB, made of a piece whose length divides no buffer's. */
static const char *huge(const Db *db, bool as_bytes)
{
    enum {
        PIECE = 4999,
        PIECES = 4200
    };
    Random letters = random_seeded(2);
    char *piece = allocate(PIECE + 1);
    for (size_t i = 0; i < PIECE; i++)
        piece[i] = "abcdefgh \",()"[random_below(&letters, 13)];
    const char *all =
        text("replace('%s', 'x', '🐎%s')", (char *)memset(allocate(PIECES + 1), 'x', PIECES), piece);
    return !as_bytes ? all
                     : text(db->engine->id == POSTGRESQL ? "convert_to(%s, 'UTF8')"
                            : db->engine->id == SQLITE   ? "CAST(%s AS BLOB)"
                                                         : "CAST(%s AS BINARY)",
                            all);
}

/* Text is loaded and bytes are captured, or the other way round. */
SCENARIO(a_value_of_twenty_megabytes, ANY, ANY)
{
    rng = random_seeded(3 + source->engine->id + target->engine->id);
    sql(source, from(SQLITE | POSTGRESQL)
                    ? "CREATE TABLE vast (id integer PRIMARY KEY, c0 text, c1 {bytes})"
                    : "CREATE TABLE vast (id integer PRIMARY KEY, c0 longtext, c1 longblob)");
    for (int id = 0, as_bytes = random_below(&rng, 2); id < 2; id++, as_bytes = !as_bytes) {
        sql(source, text("INSERT INTO vast (id, c%d) VALUES (%d, %s)", as_bytes, id, huge(source, as_bytes)));
        replicate_with(NULL);
        assert_rows(target, text("SELECT id FROM vast WHERE c%d = %s", as_bytes, huge(target, as_bytes)),
                    text("%d", id));
    }
    assert_int_equal(refreshes(), 1);
}

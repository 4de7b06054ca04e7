/* Finds out what the server is like: from its driver, and by a few statements that change nothing. */
#include "dialects/generic/generic.h"

#include "dialects/statements.h"

#include <string.h>

enum {
    USUAL_LONGEST_NAME = 128
};

/* A failure is an answer here. No transaction is open that it could spoil. */
static const char *try_query(Session *session, const char *sql, const char *tail)
{
    Error ignored = {0};
    const char *text = NULL;
    if (!session_query_text(session, &session->arena, &text, &ignored, "%s%s", sql, tail))
        error_clear(&ignored);
    return text;
}

/* What must follow a SELECT of constants; NULL where nothing will do. */
static const char *find_one_row(Session *session)
{
    static const char *const tails[] = {"", " FROM DUAL", " FROM SYSIBM.SYSDUMMY1", " FROM RDB$DATABASE"};
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        if (try_query(session, "SELECT 1", tails[i]))
            return tails[i];
    return NULL;
}

/* The driver manager converts for a driver without wide functions, and loses what Latin-1 lacks. */
static void choose_characters(Session *session, const char *one_row, DriverOptions *use)
{
    static const char sample[] = "\u00E9\u99AC";
    static const DriverOptions ways[] = {
        {.wide_values = true, .wide_statements = true}, {.wide_values = true}, {0}};
    const bool wide = generic_of(session)->facts.wide;
    const char *sql = session_format(session, &session->arena, "SELECT %L", sample);
    use->wide_values = use->wide_statements = wide;
    for (size_t i = 0; one_row && wide && i < COUNT_OF(ways); i++) {
        driver_set_options(&session->connection, &ways[i]);
        if (text_equal(try_query(session, sql, one_row), sample)) {
            *use = ways[i];
            return;
        }
    }
}

/* Whether the driver gives another float than the one that the server has. False where that cannot be tried.
 */
static bool rounds(Session *session, const char *one_row, const char *sql, Type type, double expected)
{
    Error ignored = {0};
    Result *result = NULL;
    bool done = false;
    Batch batch = batch_make(1, (BatchLimits){1, SIZE_MAX});
    const Statement query = {.sql = arena_format(&session->arena, "SELECT %s%s", sql, one_row)};
    const bool read =
        session_open_bound(session, &query, &(Binding){.runs = 1, .results = &type}, &result, &ignored) &&
        session_fetch(session, result, &batch, &done, &ignored) && batch.rows.count == 1;
    const bool differs =
        read && batch.rows.values->class == VALUE_REAL && batch.rows.values->real != expected;
    session_finish(session, result);
    batch_free(&batch);
    error_clear(&ignored);
    return differs;
}

/* These have more digits than the 15 and 6 that a driver keeps if it passes floats through text. */
static void try_floats(Session *session, const char *one_row)
{
    Generic *generic = generic_of(session);
    generic->rounds_doubles = rounds(session, one_row, "CAST(9007199254740991 AS DOUBLE PRECISION)",
                                     (Type){.kind = TYPE_FLOAT}, 9007199254740991.0);
    generic->rounds_singles = rounds(session, one_row, "CAST(16777215 AS REAL)",
                                     (Type){.kind = TYPE_FLOAT, .bytes = 4}, 16777215.0);
}

static bool has_standard_savepoints(Session *session)
{
    Error ignored = {0};
    if (!session_begin(session, ACCESS_WRITE, &ignored)) {
        error_clear(&ignored);
        return false;
    }
    const bool has = session_execute(session, &ignored, "SAVEPOINT dpr") &&
                     session_execute(session, &ignored, "ROLLBACK TO SAVEPOINT dpr");
    session_rollback(session);
    error_clear(&ignored);
    return has;
}

static void choose_transactions(Session *session, DriverOptions *use)
{
    static const Savepoints standard = {.set = {"SAVEPOINT"}, .undo = {"ROLLBACK TO SAVEPOINT"}};
    Generic *generic = generic_of(session);
    const Quirks *product = generic->product;
    if (!generic->facts.has_transactions)
        return;
    use->savepoints = product->savepoints.set[0]         ? &product->savepoints
                      : has_standard_savepoints(session) ? &standard
                                                         : NULL;
    if (!product->snapshot_query || text_equal(try_query(session, product->snapshot_query, ""), "1"))
        use->reading = product->snapshot;
    use->arrays = product->arrays;
    use->ddl_commits = generic->dialect.ddl_commits;
    generic->has_snapshot = use->reading != ISOLATION_DEFAULT;
}

static const char *find_default_schema(Session *session, const char *one_row)
{
    const Generic *generic = generic_of(session);
    const char *query = generic->product->schema_query;
    if (!generic->facts.has_schemas)
        return "main";
    const char *schema = query     ? try_query(session, query, "")
                         : one_row ? try_query(session, "SELECT CURRENT_SCHEMA", one_row)
                                   : NULL;
    return schema ? schema : generic->facts.user ? generic->facts.user : "";
}

static void take_facts(Generic *generic)
{
    const DriverInfo *facts = &generic->facts;
    Dialect *dialect = &generic->dialect;
    dialect->syntax.has_schemas = facts->has_schemas;
    dialect->syntax.backticks = facts->quote == '`';
    dialect->syntax.national_literals = generic->product->national_literals;
    dialect->longest_name = facts->longest_name ? facts->longest_name : USUAL_LONGEST_NAME;
    dialect->folds_to_lower = facts->unquoted == CASE_LOWER;
    dialect->folds_to_upper = facts->unquoted == CASE_UPPER;
    dialect->names_ignore_case = facts->names_ignore_case;
    dialect->has_procedures = facts->has_procedures;
    dialect->ddl_commits = facts->ddl_commits || generic->product->ddl_commits;
    dialect->session = dialect->ddl_commits ? &generic_committing_ddl : NULL;
    generic->schema = generic_schema;
    generic->schema.describe_for_copy = generic->product->describe_for_copy;
    generic->schema.joins_equal_types_only = generic->product->joins_equal_types_only;
    generic->schema.finishes_first = dialect->ddl_commits;
    dialect->schema = &generic->schema;
    dialect->lacks_aliases = !facts->has_aliases;
}

static bool start(Session *session, Error *error)
{
    Generic *generic = ARENA_NEW(&session->arena, Generic);
    *generic = (Generic){.dialect = generic_dialect, .product = generic_quirks(session->connection.product)};
    /* No name of a type is known to work in a CAST on every server. */
    generic->formats = common_formats;
    generic->formats.as_text = "%s";
    generic->formats.as_bigint = "%q";
    generic->dialect.formats = &generic->formats;
    session->dialect = &generic->dialect;
    /* These come first, because a driver may answer questions by queries, which the settings would limit. */
    const Quirks *product = generic->product;
    for (size_t i = 0; i < COUNT_OF(product->settings) && product->settings[i]; i++)
        if (!session_execute(session, error, "%s", product->settings[i]))
            return false;
    if (!driver_start_typed(&session->connection, &session->arena, &generic->facts, &generic->types, error))
        return false;
    take_facts(generic);

    /* Drivers for plain files know little SQL, and are never written to. */
    const char *one_row = generic->facts.has_transactions ? find_one_row(session) : NULL;
    DriverOptions use = {0};
    if (one_row) {
        SqlSyntax *syntax = &generic->dialect.syntax;
        syntax->backslash_escapes = text_equal(try_query(session, "SELECT '\\\\'", one_row), "\\");
        syntax->empty_is_null =
            text_equal(try_query(session, "SELECT CASE WHEN '' IS NULL THEN 'Y' END", one_row), "Y");
    }
    choose_characters(session, one_row, &use);
    driver_set_options(&session->connection, &use);
    if (one_row && product->reading == READING_PLAIN)
        try_floats(session, one_row);
    choose_transactions(session, &use);
    driver_set_options(&session->connection, &use);

    session->default_schema = find_default_schema(session, one_row);
    /* Nothing that ODBC reports tells two servers on one host apart, and taking them for one would be fatal.
     */
    session->database = session->address.name;
    session->login = "";
    session->readers_block = !generic->has_snapshot;
    session->codec = &generic_codec;
    return true;
}

void generic_warn_of_reading(const Session *session)
{
    Generic *generic = generic_of(session);
    if (generic->has_snapshot || generic->warned)
        return;
    generic->warned = true;
    log_warning(
        session->log, MSG_NO_SNAPSHOT,
        "%s offers dpr no snapshot, so rows that change while it is read may not arrive as of one moment.%s",
        session->address.label,
        generic->product->snapshot_query ? " ALLOW_SNAPSHOT_ISOLATION gives the database one." : "");
}

bool generic_check_writable(const Session *session, Error *error)
{
    if (generic_of(session)->facts.has_transactions)
        return true;
    error_set(error, MSG_UNSUPPORTED_ENGINE,
              "the driver of %s has no transactions, so dpr only reads from it", session->address.label);
    return FAIL_ADVISING(error, "It can be the source of 'dpr copy' and 'dpr verify'.");
}

const Dialect generic_dialect = {
    .token_rules = TOKENS_BRACKETS,
    .lacks_limit = true,
    .lacks_multirow_insert = true,
    .begin = {[ACCESS_READ] = DRIVER_BEGIN_READ, [ACCESS_WRITE] = DRIVER_BEGIN_WRITE},
    .start = start,
    .classify = generic_classify,
    .schema = &generic_schema,
    .rows = &generic_rows,
    .capture = &generic_capture,
};

/*
 * Starts a session of the generic dialect. It learns the server's capabilities from the driver, and from a
 * few test statements that change nothing.
 */
#include "dialects/generic/generic.h"

#include "dialects/statements.h"

#include <string.h>

enum {
    USUAL_LONGEST_NAME = 128
};

/* Returns the query's one value, or NULL if it fails. No transaction is open that a failure could abort. */
static const char *try_query(Session *session, const char *sql, const char *tail)
{
    Error ignored = {0};
    const char *text = NULL;
    if (!session_query_text(session, &session->arena, &text, &ignored, "%s%s", sql, tail))
        error_clear(&ignored);
    return text;
}

/* The FROM clause that a SELECT of constants needs, which may be empty; NULL if none works. */
static const char *find_dummy_table(Session *session)
{
    static const char *const tails[] = {"", " FROM DUAL", " FROM SYSIBM.SYSDUMMY1", " FROM RDB$DATABASE"};
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        if (try_query(session, "SELECT 1", tails[i]))
            return tails[i];
    return NULL;
}

/*
 * Chooses between ODBC's wide and narrow functions by a round trip. For a driver without wide functions the
 * driver manager converts, and loses what Latin-1 lacks.
 */
static void choose_wide_functions(Session *session, const char *from_dummy, DriverOptions *options)
{
    static const char sample[] = "\u00E9\u99AC";
    static const DriverOptions choices[] = {
        {.wide_values = true, .wide_statements = true}, {.wide_values = true}, {0}};
    const bool wide = generic_of(session)->driver_info.wide;
    const char *sql = session_format(session, &session->arena, "SELECT %L", sample);
    options->wide_values = options->wide_statements = wide;
    for (size_t i = 0; from_dummy && wide && i < COUNT_OF(choices); i++) {
        driver_set_options(&session->connection, &choices[i]);
        if (text_equal(try_query(session, sql, from_dummy), sample)) {
            *options = choices[i];
            return;
        }
    }
}

/* Whether the driver returns a different float than the server has. False if the test query fails. */
static bool driver_rounds(Session *session, const char *from_dummy, const char *sql, Type type,
                          double expected)
{
    Error ignored = {0};
    Result *result = NULL;
    bool done = false;
    Batch batch = batch_make(1, (BatchLimits){1, SIZE_MAX});
    const Statement query = {.sql = arena_format(&session->arena, "SELECT %s%s", sql, from_dummy)};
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

/* The test values have more than the 15 and 6 digits that a driver keeps if it passes floats through text. */
static void test_floats(Session *session, const char *from_dummy)
{
    GenericDialect *generic = generic_of(session);
    generic->rounds_doubles = driver_rounds(session, from_dummy, "CAST(9007199254740991 AS DOUBLE PRECISION)",
                                            (Type){.kind = TYPE_FLOAT}, 9007199254740991.0);
    generic->rounds_singles = driver_rounds(session, from_dummy, "CAST(16777215 AS REAL)",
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

static void choose_transactions(Session *session, DriverOptions *options)
{
    static const Savepoints standard = {.set = {"SAVEPOINT"}, .undo = {"ROLLBACK TO SAVEPOINT"}};
    GenericDialect *generic = generic_of(session);
    const Quirks *quirks = generic->quirks;
    if (!generic->driver_info.has_transactions)
        return;
    options->savepoints = quirks->savepoints.set[0]          ? &quirks->savepoints
                          : has_standard_savepoints(session) ? &standard
                                                             : NULL;
    if (!quirks->snapshot_query || text_equal(try_query(session, quirks->snapshot_query, ""), "1"))
        options->reading = quirks->snapshot;
    options->arrays = quirks->arrays;
    options->ddl_commits = generic->dialect.ddl_commits;
    generic->has_snapshot = options->reading != ISOLATION_DEFAULT;
}

static const char *find_default_schema(Session *session, const char *from_dummy)
{
    const GenericDialect *generic = generic_of(session);
    const char *query = generic->quirks->schema_query;
    if (!generic->driver_info.has_schemas)
        return "main";
    const char *schema = query        ? try_query(session, query, "")
                         : from_dummy ? try_query(session, "SELECT CURRENT_SCHEMA", from_dummy)
                                      : NULL;
    return schema ? schema : generic->driver_info.user ? generic->driver_info.user : "";
}

static void set_capabilities(GenericDialect *generic)
{
    const DriverInfo *driver_info = &generic->driver_info;
    Dialect *dialect = &generic->dialect;
    dialect->syntax.has_schemas = driver_info->has_schemas;
    dialect->syntax.backticks = driver_info->quote == '`';
    dialect->syntax.national_literals = generic->quirks->national_literals;
    dialect->longest_name = driver_info->longest_name ? driver_info->longest_name : USUAL_LONGEST_NAME;
    dialect->folds_to_lower = driver_info->unquoted == CASE_LOWER;
    dialect->folds_to_upper = driver_info->unquoted == CASE_UPPER;
    dialect->names_ignore_case = driver_info->names_ignore_case;
    dialect->has_procedures = driver_info->has_procedures;
    dialect->ddl_commits = driver_info->ddl_commits || generic->quirks->ddl_commits;
    dialect->session = dialect->ddl_commits ? &generic_committing_ddl : NULL;
    generic->schema = generic_schema;
    generic->schema.describe_for_copy = generic->quirks->describe_for_copy;
    generic->schema.joins_equal_types_only = generic->quirks->joins_equal_types_only;
    generic->schema.finishes_first = dialect->ddl_commits;
    dialect->schema = &generic->schema;
    dialect->lacks_aliases = !driver_info->has_aliases;
}

static bool start(Session *session, Error *error)
{
    GenericDialect *generic = ARENA_NEW(&session->arena, GenericDialect);
    *generic =
        (GenericDialect){.dialect = generic_dialect, .quirks = generic_quirks(session->connection.product)};
    /* No name of a type is known to work in a CAST on every server. */
    generic->formats = common_formats;
    generic->formats.as_text = "%s";
    generic->formats.as_bigint = "%q";
    generic->dialect.formats = &generic->formats;
    session->dialect = &generic->dialect;
    /*
     * The settings come first, because a driver may answer SQLGetInfo with queries that the server's defaults
     * would limit.
     */
    const Quirks *quirks = generic->quirks;
    for (size_t i = 0; i < COUNT_OF(quirks->settings) && quirks->settings[i]; i++)
        if (!session_execute(session, error, "%s", quirks->settings[i]))
            return false;
    if (!driver_start_typed(&session->connection, &session->arena, &generic->driver_info, &generic->types,
                            error))
        return false;
    set_capabilities(generic);

    /* Drivers for plain files know little SQL, and are never written to. */
    const char *from_dummy = generic->driver_info.has_transactions ? find_dummy_table(session) : NULL;
    DriverOptions options = {0};
    if (from_dummy) {
        SqlSyntax *syntax = &generic->dialect.syntax;
        syntax->backslash_escapes = text_equal(try_query(session, "SELECT '\\\\'", from_dummy), "\\");
        syntax->empty_is_null =
            text_equal(try_query(session, "SELECT CASE WHEN '' IS NULL THEN 'Y' END", from_dummy), "Y");
    }
    choose_wide_functions(session, from_dummy, &options);
    driver_set_options(&session->connection, &options);
    if (from_dummy && quirks->read_method == READ_PLAIN)
        test_floats(session, from_dummy);
    choose_transactions(session, &options);
    driver_set_options(&session->connection, &options);

    session->default_schema = find_default_schema(session, from_dummy);
    /*
     * The database is identified by the name that the user gave. Nothing that ODBC reports tells two servers
     * on one host apart, and they must never be taken for one.
     */
    session->database = session->address.name;
    session->login = "";
    session->readers_block = !generic->has_snapshot;
    session->codec = &generic_codec;
    return true;
}

void generic_warn_if_no_snapshot(const Session *session)
{
    GenericDialect *generic = generic_of(session);
    if (generic->has_snapshot || generic->warned)
        return;
    generic->warned = true;
    log_warning(
        session->log, MSG_NO_SNAPSHOT,
        "%s offers dpr no snapshot, so rows that change while it is read may not arrive as of one moment.%s",
        session->address.label,
        generic->quirks->snapshot_query ? " ALLOW_SNAPSHOT_ISOLATION gives the database one." : "");
}

bool generic_check_writable(const Session *session, Error *error)
{
    if (generic_of(session)->driver_info.has_transactions)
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

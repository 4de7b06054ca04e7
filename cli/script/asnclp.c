/*
 * Runs an ASNCLP script: recognises each statement, handles SET, and runs the dpr commands that the others
 * translate to.
 */
#include "cli/script/asnclp_reader.h"

#include <string.h>

static void set_server(Asnclp *reader)
{
    enum {
        ALL = ROLE_COUNT,
        REMOTE
    };
    const Word *first = asnclp_here(reader);
    const size_t role = asnclp_choose(reader, "CAPTURE|CONTROL|TARGET|ALL|REMOTE SOURCE");
    Login login = {0};
    if (role == REMOTE)
        asnclp_ignore(reader, first, "changes are captured on the source itself");
    asnclp_expect(reader, "TO");
    if (asnclp_choose(reader, "NULLS|DB|DBALIAS") > 0) {
        const Word *server = asnclp_text(reader, "a server");
        login.server = arena_text(&reader->script_arena, server->text);
        if (!*login.server)
            asnclp_refuse(reader, server, "the server's name is empty", NULL);
    }
    while (login.server) {
        const Word *clause = asnclp_here(reader);
        if (asnclp_accept(reader, "ID")) {
            login.user = arena_text(&reader->script_arena, asnclp_text(reader, "a user")->text);
        } else if (asnclp_accept(reader, "PASSWORD")) {
            login.password = arena_text(&reader->script_arena, asnclp_text(reader, "a password")->text);
        } else if (asnclp_accept(reader, "AS400 HOSTNAME") || asnclp_accept(reader, "DBNAME")) {
            asnclp_text(reader, "a name");
            asnclp_ignore(reader, clause, "the name after DB says where the server is");
        } else {
            break;
        }
    }
    for (size_t each = 0; each < ROLE_COUNT; each++)
        if (role == each || role == ALL)
            reader->servers[each] = login;
}

static void set_capture_schema(Asnclp *reader)
{
    asnclp_choose(reader, "SOURCE|TARGET");
    if (asnclp_accept(reader, "TO"))
        asnclp_choose(reader, "DEFAULT|NULLS");
    else if (!text_equal_fold(asnclp_text(reader, "a schema")->text, "ASN"))
        asnclp_ignore(reader, reader->words.items, "a server has one set of control tables, in ASN");
}

static void set_run_script(Asnclp *reader)
{
    reader->dry_run = asnclp_choose(reader, "NOW|LATER") == 1;
    reader->continues_on_error =
        !reader->dry_run && asnclp_accept(reader, "STOP ON SQL ERROR") && !asnclp_on_or_off(reader);
}

static void set_drop_target(Asnclp *reader)
{
    reader->drops_targets = asnclp_choose(reader, "NEVER|ALWAYS") == 1;
}

static void set_output(Asnclp *reader)
{
    while (asnclp_accept(reader, "CAPTURE SCRIPT") || asnclp_accept(reader, "CONTROL SCRIPT") ||
           asnclp_accept(reader, "TARGET SCRIPT") || asnclp_accept(reader, "MONITOR SCRIPT"))
        asnclp_text(reader, "a file");
    asnclp_ignore(reader, reader->words.items, "a dry run prints its SQL on standard output");
}

static void set_log(Asnclp *reader)
{
    asnclp_text(reader, "a file");
    asnclp_ignore(reader, reader->words.items, "messages go to standard error");
}

static void set_trace(Asnclp *reader)
{
    if (asnclp_on_or_off(reader))
        asnclp_ignore(reader, reader->words.items, "--dry-run shows the SQL");
}

static void set_profile(Asnclp *reader)
{
    asnclp_name(reader, "a profile");
    asnclp_ignore(reader, reader->words.items, "the server chooses where a table is stored");
    asnclp_skip_storage(reader);
}

static void set_session(Asnclp *reader)
{
    asnclp_expect(reader, "SQL REPLICATION");
}

static void quit(Asnclp *reader)
{
    reader->has_quit = true;
}

static const struct {
    const char *keywords;
    StatementReader *read;
} statements[] = {
    {"ASNCLP SESSION SET TO", set_session},
    {"SET SERVER", set_server},
    {"SET CAPTURE SCHEMA", set_capture_schema},
    {"SET RUN SCRIPT", set_run_script},
    {"SET DROP TARGET", set_drop_target},
    {"SET OUTPUT", set_output},
    {"SET LOG", set_log},
    {"SET TRACE", set_trace},
    {"SET PROFILE", set_profile},
    {"CREATE CONTROL TABLES FOR", asnclp_create_control_tables},
    {"CREATE REGISTRATION", asnclp_create_registration},
    {"CREATE SUBSCRIPTION SET", asnclp_create_set},
    {"CREATE MEMBER IN", asnclp_create_member},
    {"CREATE STMT IN", asnclp_create_statement},
    {"ALTER REGISTRATION", asnclp_alter_registration},
    {"ALTER SUBSCRIPTION SET", asnclp_alter_set},
    {"ALTER MEMBER ADD COLS IN", asnclp_alter_member},
    {"DROP CONTROL TABLES ON", asnclp_drop_control_tables},
    {"DROP REGISTRATION", asnclp_drop_registration},
    {"DROP SUBSCRIPTION SET", asnclp_drop_set},
    {"DROP MEMBER FROM", asnclp_drop_member},
    {"DROP STMT FROM", asnclp_drop_statement},
    {"OFFLINE LOAD", asnclp_offline_load},
    {"QUIT", quit},
};

bool asnclp_starts_statement(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (strcspn(statements[i].keywords, " ") == strlen(word) &&
            text_starts_fold(statements[i].keywords, word))
            return true;
    return false;
}

static void read_statement(Asnclp *reader)
{
    size_t which = 0;
    if (text_equal(asnclp_here(reader)->text, ";"))
        return;
    while (which < COUNT_OF(statements) && !asnclp_accept(reader, statements[which].keywords))
        which++;
    if (which == COUNT_OF(statements)) {
        asnclp_refuse_word(reader);
        return;
    }
    statements[which].read(reader);
    if (!reader->has_quit || *asnclp_here(reader)->text)
        asnclp_expect(reader, ";");
    for (size_t i = 0; !reader->failed && i < reader->commands.count; i++)
        reader->failed = !(arguments_complete(reader->commands.items[i], reader->error) ||
                           cl_fail_at(reader->words.items[0].location, reader->error));
}

static bool execute_statement(Asnclp *reader)
{
    ScriptExecutor *executor = reader->executor;
    Login logins[ROLE_COUNT];
    ScriptCommand command = {
        .location = reader->words.items[0].location, .dry_run = reader->dry_run, .logins = logins};
    for (size_t role = 0; role < ROLE_COUNT; role++)
        if (reader->servers[role].user || reader->servers[role].password)
            logins[command.login_count++] = reader->servers[role];
    for (size_t i = 0; i < reader->commands.count; i++) {
        command.arguments = reader->commands.items[i];
        if (executor_submit(executor, &command, reader->error))
            continue;
        if (!reader->continues_on_error || !executor->execute || executor->ended)
            return false;
        log_error(executor->log, SEVERITY_WARNING, reader->error);
        error_clear(reader->error);
        executor->tolerated++;
        /* A set is not activated for a member that could not be added. */
        if (command.arguments->command == &commands[COMMAND_MEMBER_ADD])
            break;
    }
    return true;
}

static bool execute_all(Asnclp *reader, const ScriptText *script)
{
    const char *text = script->text;
    Location location = {1, 1, script->name};
    if (script->arguments.count > 0)
        return FAIL_AT(reader->error, location, "an ASNCLP script takes no arguments");
    for (size_t count = 0; !reader->has_quit; count++) {
        arena_reset(reader->arena);
        reader->at = reader->commands.count = 0;
        reader->expected = (TextList){0};
        asnclp_read_words(reader, &text, &location);
        if (reader->words.count == 0)
            return true;
        if (count == MOST_SCRIPT_STATEMENTS)
            return FAIL_AT(reader->error, reader->words.items[0].location,
                           "a script has at most %d statements", MOST_SCRIPT_STATEMENTS);
        read_statement(reader);
        if (reader->failed || !execute_statement(reader))
            return false;
    }
    return true;
}

bool asnclp_execute(const ScriptText *script, ScriptExecutor *executor, Error *error)
{
    Arena arena = {0};
    Asnclp reader = {.executor = executor, .error = error, .arena = &arena};
    const bool ok = execute_all(&reader, script);
    arena_free(&reader.script_arena);
    arena_free(&arena);
    return ok;
}

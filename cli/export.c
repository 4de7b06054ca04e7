/* dpr export: puts the steps of a deployment into the words of a CL script. */
#include "cli/duration.h"
#include "cli/handlers.h"
#include "cli/script/cl_writer.h"
#include "cli/timetable.h"
#include "engine/admin/deployment.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_SERVER_VARIABLES = 250 /* the others are named where they are used */
};

typedef struct Export {
    const Deployment *deployment;
    ClWriter *writer;
    Arena *arena;
    TextList servers; /* as the script spells each of the deployment's */
} Export;

static const char heading[] =
    "/* Written by 'dpr export'. 'dpr run FILE' makes this deployment again, on servers that have the\n"
    "   source tables. Arguments after FILE take the place of the servers, in the order of PARM. */\n";

static void put_server(const Export *export, ParameterId id, const DeployedServer *server)
{
    for (size_t i = 0; i < export->servers.count; i++)
        if (export->deployment->servers.items[i] == server)
            cl_put_spelled(export->writer, id, export->servers.items[i]);
}

static void put_control(const Export *export)
{
    put_server(export, P_CTLSVR, export->deployment->servers.items[0]);
}

/* In double quotes, unless the server would make just that of it anyway. */
static const char *spell_name(const DeployedServer *server, const char *name, Arena *arena)
{
    const bool is_plain = *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
                          text_equal(session_fold(server->session, name, arena), name);
    return is_plain ? name : cl_quote(name, '"', arena);
}

static bool is_at_home(const DeployedServer *server, const Name *table)
{
    return text_equal(table->schema, server->session->default_schema);
}

/* Without the default schema, which may be another where the script is run. */
static const char *spell_table(const DeployedServer *server, const Name *table, Arena *arena)
{
    const char *name = spell_name(server, table->name, arena);
    if (is_at_home(server, table))
        return name;
    return arena_format(
        arena, "%s.%s",
        *name == '"' ? cl_quote(table->schema, '"', arena) : spell_name(server, table->schema, arena), name);
}

static TextList spell_names(const DeployedServer *server, const TextList *names, Arena *arena)
{
    TextList spelled = {0};
    for (size_t i = 0; i < names->count; i++)
        texts_add(arena, &spelled, spell_name(server, names->items[i], arena));
    return spelled;
}

static const char *level_special(ConflictLevel level)
{
    return level == CONFLICT_ENHANCED ? "*ENHANCED" : level == CONFLICT_STANDARD ? "*STANDARD" : "*NONE";
}

/* The level of a table that 'dpr replicate' has made a replica of comes with that command. */
static bool has_level_already(const Export *export, const DeployedSource *source)
{
    const DeployedMembers *members = &export->deployment->members;
    for (size_t i = 0; source->is_implied && i < members->count; i++)
        if (members->items[i]->source == source && members->items[i]->by_replicate &&
            members->items[i]->rows.member.structure == STRUCTURE_REPLICA)
            return true;
    return false;
}

static void put_capture(const Export *export, const DeployedSource *source)
{
    ClWriter *writer = export->writer;
    const RegistrationOptions *options = &source->options;
    const TextList columns = spell_names(source->server, &options->columns, export->arena);
    cl_put_special(writer, P_CAPCOL, options->refresh_only ? "*NONE" : NULL);
    cl_put_list(writer, P_CAPCOL, &columns);
    cl_put_flag(writer, P_CAPRRN, options->record_numbers);
    cl_put_special(writer, P_IMAGE, options->before_prefix ? "*BOTH" : NULL);
    cl_put(writer, P_PREFIX,
           text_equal(options->before_prefix, DEFAULT_PREFIX) ? NULL : options->before_prefix);
    cl_put_flag(writer, P_UPDDELINS, options->update_as_pair);
    cl_put_special(writer, P_GENCDROW, options->changes_only ? "*REGCOLCHG" : NULL);
    cl_put_special(writer, P_CONFLICT,
                   has_level_already(export, source) ? NULL : level_special(options->conflict));
    cl_put_flag(writer, P_REFRESH, !options->disable_refresh);
    cl_put(writer, P_TEXT, options->description);
}

static void write_source(const Export *export, const DeployedSource *source)
{
    ClWriter *writer = export->writer;
    const RegistrationOptions *options = &source->options;
    const Name *changes = &options->changes;
    cl_begin(writer, source->is_implied ? COMMAND_REGISTER_ALTER : COMMAND_REGISTER_ADD);
    cl_put(writer, P_SRCTBL, spell_table(source->server, &source->registration->source, export->arena));
    put_server(export, P_SRCSVR, source->server);
    if (source->is_implied) {
        cl_expect_more(writer);
    } else {
        cl_put_special(writer, P_SRCTYPE, structure_special(options->structure));
        cl_put_special(writer, P_CONDENSED,
                       options->structure == STRUCTURE_CCD && options->uncondensed ? "*NO" : NULL);
        cl_put_flag(writer, P_SOURCE_COMPLETE, options->structure != STRUCTURE_CCD || !options->incomplete);
        cl_put(writer, P_CDLIB,
               changes->schema ? spell_name(source->server, changes->schema, export->arena) : NULL);
        cl_put(writer, P_CDNAME,
               changes->name ? spell_name(source->server, changes->name, export->arena) : NULL);
    }
    put_capture(export, source);
}

static void put_set_name(const Export *export, const DeployedSet *set)
{
    cl_put(export->writer, P_APYQUAL, set->row.qualifier);
    cl_put(export->writer, P_SETNAME, set->row.name);
}

static void put_number(const Export *export, ParameterId id, int64_t number)
{
    cl_put(export->writer, id, number == NO_NUMBER ? NULL : arena_format(export->arena, "%" PRId64, number));
}

static void put_span(const Export *export, ParameterId id, Span span)
{
    const int64_t length = span_length(span);
    cl_put(export->writer, id, length == NO_NUMBER ? NULL : duration_exact(length, export->arena));
}

static void write_statement(const Export *export, const DeployedSet *set, const SetStatement *statement)
{
    const TextList states = statement_states(statement->accepted, export->arena);
    const char *sql = statement_as_typed(statement, export->arena);
    cl_begin(export->writer, COMMAND_STATEMENT_ADD);
    put_control(export);
    put_number(export, P_NUMBER, statement->number);
    cl_put(export->writer, P_WHEN, statement_place(statement));
    cl_put_list(export->writer, P_STATES, &states);
    if (*sql == '-')
        cl_put_word(export->writer, "'--'");
    put_set_name(export, set);
    cl_put(export->writer, P_STATEMENT, sql);
}

static void write_set(const Export *export, const DeployedSet *set)
{
    ClWriter *writer = export->writer;
    const SetRow *row = &set->row;
    const bool by_interval = !text_equal(row->timing.type, TIMING_EVENT);
    const bool by_event = !text_equal(row->timing.type, TIMING_INTERVAL);
    cl_begin(writer, set->is_implied ? COMMAND_SET_ALTER : COMMAND_SET_ADD);
    put_set_name(export, set);
    put_control(export);
    if (set->is_implied) {
        cl_expect_more(writer);
    } else {
        put_server(export, P_SRCSVR, set->source);
        put_server(export, P_TGTSVR, set->target);
        cl_put_special(writer, P_ACTIVATE, row->activate == ACTIVATE_ONCE ? "*ONCE" : NULL);
    }
    cl_put_flag(writer, P_ACTIVATE, row->activate != ACTIVATE_OFF);
    if (by_interval)
        put_span(export, P_INTERVAL, row->timing.interval);
    cl_put(writer, P_EVENT, by_event ? row->timing.event : NULL);
    put_number(export, P_CMTCNT, row->timing.commit_count);
    put_span(export, P_MAXSYNCH, row->timing.block_span);
    cl_put_special(writer, P_RESOLVE, row->resolve ? arena_format(export->arena, "*%s", row->resolve) : NULL);
    for (size_t i = 0; i < set->statements.count; i++)
        write_statement(export, set, &set->statements.items[i]);
    if (!set->is_implied || row->activate != ACTIVATE_ONCE)
        return;
    cl_begin(writer, COMMAND_SET_ACTIVATE);
    put_set_name(export, set);
    put_control(export);
    cl_put_flag(writer, P_ONCE, true);
}

static MemberRequest spell_columns(const DeployedMember *member, Arena *arena)
{
    MemberRequest request = {0};
    for (size_t i = 0; i < member->rows.columns.count; i++) {
        const MemberColumn *column = &member->rows.columns.items[i];
        const char *target = spell_name(member->set->target, column->target_name, arena);
        const char *name = spell_name(member->set->source, column->expression, arena);
        if (text_equal(column->is_key, YES))
            texts_add(arena, &request.key_columns, target);
        if (text_equal(column->type, COLUMN_CALCULATED) || text_equal(column->type, COLUMN_FUNCTION)) {
            *LIST_PUSH(arena, request.calculated) = (NamedText){target, column->expression};
        } else if (!text_equal(column->type, COLUMN_OLD_KEY)) {
            texts_add(arena, &request.columns, name);
            if (!text_equal(column->target_name, column->expression))
                *LIST_PUSH(arena, request.renamed) = (NamedText){name, target};
        }
    }
    return request;
}

static void put_shape(const Export *export, const DeployedMember *member)
{
    ClWriter *writer = export->writer;
    const Member *row = &member->rows.member;
    const MemberRequest request = spell_columns(member, export->arena);
    const bool is_aggregate = text_equal(row->condensed, AGGREGATED);
    if (row->structure != STRUCTURE_REPLICA) {
        if (!member->has_all_columns || is_aggregate || member->is_reshaped)
            cl_put_list(writer, P_COLUMN, &request.columns);
        cl_put_special(writer, P_COLUMN, request.columns.count == 0 ? "*NONE" : NULL);
        cl_put_pairs(writer, P_TGTCOL, &request.renamed);
        cl_put_pairs(writer, P_CALCCOL, &request.calculated);
    }
    cl_put_list(writer, P_KEYCOL, &request.key_columns);
    if (request.key_columns.count == 0 && !is_aggregate)
        cl_put_special(writer, P_KEYCOL, row->structure == STRUCTURE_USER_COPY ? "*ROW" : "*NONE");
    cl_put_flag(writer, P_TGTKEYCHG, text_equal(row->key_change, YES));
}

static void write_member(const Export *export, const DeployedMember *member)
{
    ClWriter *writer = export->writer;
    const Member *row = &member->rows.member;
    cl_begin(writer, member->is_reshaped ? COMMAND_MEMBER_ALTER : COMMAND_MEMBER_ADD);
    if (!member->is_reshaped)
        cl_put(writer, P_SRCTBL, spell_table(member->set->source, &row->source, export->arena));
    cl_put(writer, P_TGTTBL, spell_table(member->set->target, &row->target, export->arena));
    put_set_name(export, member->set);
    put_control(export);
    if (!member->is_reshaped) {
        cl_put_special(writer, P_TGTTYPE, structure_special((Structure)row->structure));
        cl_put_flag(writer, P_UNIQUE, !text_equal(row->condensed, NO));
        cl_put_flag(writer, P_COMPLETE, row->structure != STRUCTURE_CCD || text_equal(row->complete, YES));
        cl_put_flag(writer, P_INTERNAL, member->is_internal);
        cl_put_flag(writer, P_ADDREG, member->registers_target);
        cl_put_flag(writer, P_CRTTGTTBL, !text_equal(row->create_target, CREATE_NEVER));
        cl_put(writer, P_ROWSLT, row->predicates);
    }
    put_shape(export, member);
}

static void put_table(const Export *export, const DeployedMember *member)
{
    Arena *arena = export->arena;
    const Member *row = &member->rows.member;
    const DeployedServer *source = member->set->source;
    const char *from = spell_table(source, &row->source, arena);
    const bool keeps_name =
        is_at_home(source, &row->source) && is_at_home(member->set->target, &row->target) &&
        text_equal(row->target.name, text_equal(row->lower_names, YES) ? text_lower(arena, row->source.name)
                                                                       : row->source.name);
    cl_put(export->writer, P_TABLES,
           keeps_name
               ? from
               : arena_format(arena, "%s=%s", from, spell_table(member->set->target, &row->target, arena)));
    for (size_t i = 0; i < member->rows.columns.count; i++) {
        const MemberColumn *column = &member->rows.columns.items[i];
        if (column->cast)
            cl_put(export->writer, P_CAST,
                   arena_format(arena, "%s.%s=%s", is_at_home(source, &row->source) ? row->source.name : from,
                                spell_name(source, column->expression, arena), column->cast));
    }
}

static void write_replication(const Export *export, const DeployedMembers *members)
{
    ClWriter *writer = export->writer;
    const DeployedMember *first = members->items[0];
    const Member *row = &first->rows.member;
    const TextList chosen = deployed_columns(first, export->arena);
    const TextList columns = spell_names(first->set->source, &chosen, export->arena);
    cl_begin(writer, COMMAND_REPLICATE);
    put_server(export, P_FROM, first->set->source);
    put_server(export, P_TO, first->set->target);
    cl_put(writer, P_APYQUAL, row->qualifier);
    put_control(export);
    cl_put_flag(writer, P_ONCE, true);
    cl_put_flag(writer, P_TWO_WAY, row->structure == STRUCTURE_REPLICA);
    if (row->structure == STRUCTURE_REPLICA && first->source)
        cl_put_special(writer, P_CONFLICT, level_special(first->source->options.conflict));
    else if (row->structure != STRUCTURE_USER_COPY && row->structure != STRUCTURE_REPLICA)
        cl_put_special(writer, P_TGTTYPE,
                       text_equal(row->condensed, NO) ? "*HISTORY"
                                                      : structure_special((Structure)row->structure));
    cl_put_special(writer, P_NAMES, text_equal(row->lower_names, YES) ? "*LOWER" : NULL);
    cl_put_special(writer, P_ZERO_DATES, text_equal(row->zero_dates, YES) ? "*NULL" : NULL);
    cl_put_flag(writer, P_SKIP_BAD_ROWS, text_equal(row->skips, YES));
    cl_put_flag(writer, P_DATA_ONLY, text_equal(row->create_target, CREATE_NEVER));
    if (first->tag.column)
        cl_put(writer, P_TAG,
               arena_format(export->arena, "%s=%s",
                            spell_name(first->set->target, first->tag.column, export->arena),
                            first->tag.value));
    cl_put_list(writer, P_COLUMN, &columns);
    cl_put(writer, P_ROWSLT, row->predicates);
    for (size_t i = 0; i < members->count; i++)
        put_table(export, members->items[i]);
}

static void write_step(const Export *export, const DeploymentStep *step)
{
    if (step->kind == STEP_SOURCE)
        write_source(export, step->source);
    else if (step->kind == STEP_SET)
        write_set(export, step->set);
    else if (step->kind == STEP_MEMBER)
        write_member(export, step->members.items[0]);
    else
        write_replication(export, &step->members);
}

static void write_settings(const Export *export, const DeployedServer *server)
{
    if (server->retention_minutes != NO_NUMBER) {
        cl_begin(export->writer, COMMAND_CAPTURE);
        put_server(export, P_SERVER, server);
        cl_put_flag(export->writer, P_ONCE, true);
        put_span(export, P_RETAIN, (Span){server->retention_minutes, 0});
    }
    if (server->has_row_units) {
        cl_begin(export->writer, COMMAND_INIT);
        put_server(export, P_SERVER, server);
        cl_put_special(export->writer, P_UNITS, "*ROW");
    }
}

static void declare_servers(Export *export)
{
    DeployedServer *const *servers = export->deployment->servers.items;
    const size_t count = export->deployment->servers.count;
    const size_t named = count < MOST_SERVER_VARIABLES ? count : MOST_SERVER_VARIABLES;
    cl_begin_named(export->writer, "PGM");
    for (size_t i = 0; i < count; i++) {
        size_t number = 1;
        for (size_t j = 0; i < named && j < i; j++)
            number += text_equal(servers[j]->role, servers[i]->role);
        const char *name = i >= named    ? cl_spell(servers[i]->label, export->arena)
                           : number == 1 ? arena_format(export->arena, "&%s", servers[i]->role)
                                         : arena_format(export->arena, "&%s%zu", servers[i]->role, number);
        texts_add(export->arena, &export->servers, name);
        if (i < named)
            cl_put_word(export->writer, arena_format(export->arena, "%s%s%s", i == 0 ? "PARM(" : "", name,
                                                     i + 1 == named ? ")" : ""));
    }
    for (size_t i = 0; i < named; i++) {
        cl_begin_named(export->writer, "DCL");
        cl_put_word(export->writer,
                    arena_format(export->arena, "VAR(%s) TYPE(*CHAR) VALUE(%s)", export->servers.items[i],
                                 cl_spell(servers[i]->label, export->arena)));
    }
}

bool run_export(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    Deployment deployment;
    if (!deployment_read(call->workspace, argument_text(arguments, P_CTLSVR),
                         argument_text(arguments, P_APYQUAL), &deployment, error))
        return false;
    ClWriter writer = {.arena = arguments->arena};
    Export export = {.deployment = &deployment, .writer = &writer, .arena = arguments->arena};
    buffer_add(&writer.text, heading);
    declare_servers(&export);
    if (deployment.steps.count == 0) {
        cl_begin(&writer, COMMAND_INIT);
        put_server(&export, P_SERVER, deployment.servers.items[0]);
    }
    for (size_t i = 0; i < deployment.steps.count; i++)
        write_step(&export, &deployment.steps.items[i]);
    for (size_t i = 0; i < deployment.servers.count; i++)
        write_settings(&export, deployment.servers.items[i]);
    cl_begin_named(&writer, "ENDPGM");
    cl_end(&writer);
    terminal_write(call->terminal, buffer_finish(&writer.text, export.arena));
    return true;
}

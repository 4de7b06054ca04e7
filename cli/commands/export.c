/* dpr export: writes the registrations, sets and members of a control server as a CL script. */
#include "engine/commands/export.h"
#include "cli/args/duration.h"
#include "cli/args/schedule.h"
#include "cli/commands/handlers.h"
#include "cli/script/cl_writer.h"

#include <inttypes.h>
#include <string.h>

typedef struct Export {
    const ExportPlan *deployment;
    ClWriter *writer;
    Arena *arena;
    TextList servers; /* each server's variable or name in the script */
} Export;

enum {
    MOST_SERVER_VARIABLES = 250 /* further servers are written out where they are used */
};

static const char heading[] =
    "/* Written by 'dpr export'. 'dpr run FILE' makes this deployment again, on servers that have the\n"
    "   source tables. Arguments after FILE take the place of the servers, in the order of PARM. */\n";

static void export_put_server(const Export *export, ParameterId id, const ExportedServer *server)
{
    for (size_t i = 0; i < export->servers.count; i++)
        if (export->deployment->servers.items[i] == server)
            cl_put_spelled(export->writer, id, export->servers.items[i]);
}

static void export_put_control(const Export *export)
{
    export_put_server(export, P_CTLSVR, export->deployment->servers.items[0]);
}

/* Double-quotes the name, unless the server would read it the same way without quotes. */
static const char *export_name(const ExportedServer *server, const char *name, Arena *arena)
{
    const bool is_plain = *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
                          text_equal(session_fold(server->session, name, arena), name);
    return is_plain ? name : cl_quote(name, '"', arena);
}

static bool is_in_default_schema(const ExportedServer *server, const Name *table)
{
    return text_equal(table->schema, server->session->default_schema);
}

/* Omits the default schema, which may differ where the script is run. */
static const char *export_table(const ExportedServer *server, const Name *table, Arena *arena)
{
    const char *name = export_name(server, table->name, arena);
    if (is_in_default_schema(server, table))
        return name;
    return arena_format(
        arena, "%s.%s",
        *name == '"' ? cl_quote(table->schema, '"', arena) : export_name(server, table->schema, arena), name);
}

static TextList export_names(const ExportedServer *server, const TextList *names, Arena *arena)
{
    TextList spelled = {0};
    for (size_t i = 0; i < names->count; i++)
        texts_add(arena, &spelled, export_name(server, names->items[i], arena));
    return spelled;
}

static const char *export_level(ConflictLevel level)
{
    return level == CONFLICT_ENHANCED ? "*ENHANCED" : level == CONFLICT_STANDARD ? "*STANDARD" : "*NONE";
}

static void export_put_set(const Export *export, const ExportedSet *set)
{
    cl_put(export->writer, P_APYQUAL, set->row.qualifier);
    cl_put(export->writer, P_SETNAME, set->row.name);
}

/* ---- Members ---- */

static MemberRequest spell_columns(const ExportedMember *member, Arena *arena)
{
    MemberRequest request = {0};
    for (size_t i = 0; i < member->rows.columns.count; i++) {
        const MemberColumn *column = &member->rows.columns.items[i];
        const char *target = export_name(member->set->target, column->target_name, arena);
        const char *name = export_name(member->set->source, column->expression, arena);
        if (column->is_key)
            texts_add(arena, &request.key_columns, target);
        if (column->type == COLUMN_CALCULATED || column->type == COLUMN_FUNCTION) {
            *LIST_PUSH(arena, request.calculated) = (NamedText){target, column->expression};
        } else if (column->type != COLUMN_OLD_KEY) {
            texts_add(arena, &request.columns, name);
            if (!text_equal(column->target_name, column->expression))
                *LIST_PUSH(arena, request.renamed) = (NamedText){name, target};
        }
    }
    return request;
}

static void put_shape(const Export *export, const ExportedMember *member)
{
    ClWriter *writer = export->writer;
    const Member *row = &member->rows.member;
    const MemberRequest request = spell_columns(member, export->arena);
    const bool is_aggregate = row->condensed == CONDENSED_AGGREGATE;
    if (row->structure != STRUCTURE_REPLICA) {
        if (!member->has_all_columns || is_aggregate || member->is_altered)
            cl_put_list(writer, P_COLUMN, &request.columns);
        cl_put_special(writer, P_COLUMN, request.columns.count == 0 ? "*NONE" : NULL);
        cl_put_pairs(writer, P_TGTCOL, &request.renamed);
        cl_put_pairs(writer, P_CALCCOL, &request.calculated);
    }
    cl_put_list(writer, P_KEYCOL, &request.key_columns);
    if (request.key_columns.count == 0 && !is_aggregate)
        cl_put_special(writer, P_KEYCOL, row->structure == STRUCTURE_USER_COPY ? "*ROW" : "*NONE");
    cl_put_flag(writer, P_TGTKEYCHG, row->key_change);
}

static void export_member(const Export *export, const ExportedMember *member)
{
    ClWriter *writer = export->writer;
    const Member *row = &member->rows.member;
    cl_begin(writer, member->is_altered ? COMMAND_MEMBER_ALTER : COMMAND_MEMBER_ADD);
    if (!member->is_altered)
        cl_put(writer, P_SRCTBL, export_table(member->set->source, &row->source, export->arena));
    cl_put(writer, P_TGTTBL, export_table(member->set->target, &row->target, export->arena));
    export_put_set(export, member->set);
    export_put_control(export);
    if (!member->is_altered) {
        cl_put_special(writer, P_TGTTYPE, structure_special((Structure)row->structure));
        cl_put_flag(writer, P_UNIQUE, row->condensed != CONDENSED_NO);
        cl_put_flag(writer, P_COMPLETE, row->structure != STRUCTURE_CCD || row->complete);
        cl_put_flag(writer, P_INTERNAL, member->is_internal);
        cl_put_flag(writer, P_ADDREG, member->registers_target);
        cl_put_flag(writer, P_CRTTGTTBL, row->create_target != CREATION_NONE);
        cl_put(writer, P_ROWSLT, row->predicates);
    }
    put_shape(export, member);
}

/* A table's name as --cast and --exclude take it. */
static const char *spell_as_glob(const ExportedServer *server, const Name *table, Arena *arena)
{
    return is_in_default_schema(server, table) ? table->name : export_table(server, table, arena);
}

static void put_table(const Export *export, const ExportedMember *member)
{
    Arena *arena = export->arena;
    const Member *row = &member->rows.member;
    const ExportedServer *source = member->set->source;
    const char *from = export_table(source, &row->source, arena);
    const bool keeps_name =
        is_in_default_schema(source, &row->source) &&
        is_in_default_schema(member->set->target, &row->target) &&
        text_equal(row->target.name,
                   row->lower_names ? text_lower(arena, row->source.name) : row->source.name);
    cl_put(export->writer, P_TABLES,
           keeps_name
               ? from
               : arena_format(arena, "%s=%s", from, export_table(member->set->target, &row->target, arena)));
    for (size_t i = 0; i < member->rows.columns.count; i++) {
        const MemberColumn *column = &member->rows.columns.items[i];
        if (column->cast)
            cl_put(export->writer, P_CAST,
                   arena_format(arena, "%s.%s=%s", spell_as_glob(source, &row->source, arena),
                                export_name(source, column->expression, arena), column->cast));
        if (column->type == COLUMN_AFTER && row->structure != STRUCTURE_REPLICA &&
            !text_equal(column->target_name,
                        row->lower_names ? text_lower(arena, column->expression) : column->expression))
            cl_put(export->writer, P_RENAME,
                   arena_format(arena, "%s.%s=%s", spell_as_glob(source, &row->source, arena),
                                export_name(source, column->expression, arena),
                                export_name(member->set->target, column->target_name, arena)));
    }
}

/* Writes a replicate command up to its tables and casts. */
static void begin_replicate(const Export *export, const ExportedSet *set, ParameterId how,
                            const TableRule *table_rule)
{
    ClWriter *writer = export->writer;
    const TableSelection *table_selection = &table_rule->table_selection;
    cl_begin(writer, COMMAND_REPLICATE);
    export_put_server(export, P_FROM, set->source);
    export_put_server(export, P_TO, set->target);
    cl_put(writer, P_APYQUAL, set->row.qualifier);
    export_put_control(export);
    cl_put_flag(writer, how, true);
    cl_put_flag(writer, P_TWO_WAY, table_rule->structure == STRUCTURE_REPLICA);
    if (table_rule->structure != STRUCTURE_USER_COPY && table_rule->structure != STRUCTURE_REPLICA)
        cl_put_special(writer, P_TGTTYPE,
                       table_rule->history ? "*HISTORY" : structure_special(table_rule->structure));
    cl_put_special(writer, P_NAMES, table_selection->lower_names ? "*LOWER" : NULL);
    cl_put_special(writer, P_ZERO_DATES, table_selection->zero_dates == OPTION_ON ? "*NULL" : NULL);
    cl_put_flag(writer, P_SKIP_BAD_ROWS, table_selection->skips == OPTION_ON);
    cl_put_flag(writer, P_BEFORE_IMAGES, table_rule->before_images);
    cl_put_flag(writer, P_DATA_ONLY, table_rule->data_only);
    if (set->row.target_triggers && how == P_ONCE)
        cl_put_special(writer, P_TGTTRG,
                       arena_format(export->arena, "*%s", trigger_mode_codes.text[set->row.target_triggers]));
    cl_put(writer, P_INTO, table_selection->into);
    cl_put(writer, P_TAG, table_selection->tag);
    cl_put_list(writer, P_COLUMN, &table_selection->columns);
    cl_put(writer, P_ROWSLT, table_selection->where);
}

static void export_replication(const Export *export, const ExportedMembers *members)
{
    Arena *arena = export->arena;
    const ExportedMember *first = members->items[0];
    const Member *row = &first->rows.member;
    const TextList chosen = export_member_columns(first, arena);
    TableRule table_rule = {.table_selection = {.lower_names = row->lower_names,
                                                .where = row->predicates,
                                                .zero_dates = row->zero_dates ? OPTION_ON : OPTION_NOT_GIVEN,
                                                .skips = row->skips ? OPTION_ON : OPTION_NOT_GIVEN},
                            .structure = (Structure)row->structure,
                            .history = row->condensed == CONDENSED_NO,
                            .before_images =
                                row->all_columns && member_has_before_images(&first->rows.columns),
                            .data_only = row->create_target == CREATION_NONE};
    if (row->structure != STRUCTURE_REPLICA)
        table_rule.table_selection.columns = export_names(first->set->source, &chosen, arena);
    if (first->tag.column)
        table_rule.table_selection.tag = arena_format(
            arena, "%s=%s", export_name(first->set->target, first->tag.column, arena), first->tag.value);
    begin_replicate(export, first->set, P_ONCE, &table_rule);
    if (row->structure == STRUCTURE_REPLICA && first->source)
        cl_put_special(export->writer, P_CONFLICT, export_level(first->source->options.conflict));
    for (size_t i = 0; i < members->count; i++)
        put_table(export, members->items[i]);
}

/* A table whose member was removed by hand must not be taken for a new one. */
static void export_table_rule(const Export *export, const ExportedSet *set, const TableRule *table_rule)
{
    const TableSelection *table_selection = &table_rule->table_selection;
    const NameList *withheld = &set->table_rules.notes[NOTE_REMOVED_MEMBER];
    begin_replicate(export, set, P_CHOOSE_ONLY, table_rule);
    cl_put_list(export->writer, P_CAST, &table_selection->casts);
    cl_put_list(export->writer, P_RENAME, &table_selection->renames);
    cl_put_list(export->writer, P_EXCLUDE, &table_selection->excluded);
    for (size_t i = 0; i < withheld->count; i++) {
        const char *glob = spell_as_glob(set->source, &withheld->items[i], export->arena);
        if (texts_find(&table_selection->excluded, glob) == NOT_FOUND)
            cl_put(export->writer, P_EXCLUDE, glob);
    }
    cl_put_list(export->writer, P_TABLES, &table_selection->tables);
}

/* ---- Registrations and sets ---- */

/* If 'dpr replicate' made the replica, that command sets the table's conflict level. */
static bool has_level_already(const Export *export, const ExportedSource *source)
{
    const ExportedMembers *members = &export->deployment->members;
    for (size_t i = 0; source->is_implied && i < members->count; i++)
        if (members->items[i]->source == source && members->items[i]->by_replicate &&
            members->items[i]->rows.member.structure == STRUCTURE_REPLICA)
            return true;
    return false;
}

static void put_capture(const Export *export, const ExportedSource *source)
{
    ClWriter *writer = export->writer;
    const RegistrationOptions *options = &source->options;
    const TextList columns = export_names(source->server, &options->columns, export->arena);
    cl_put_special(writer, P_CAPCOL, options->refresh_only ? "*NONE" : NULL);
    cl_put_list(writer, P_CAPCOL, &columns);
    cl_put_flag(writer, P_CAPRRN, options->record_numbers);
    cl_put_special(writer, P_IMAGE, options->before_prefix ? "*BOTH" : NULL);
    cl_put(writer, P_PREFIX,
           text_equal(options->before_prefix, DEFAULT_PREFIX) ? NULL : options->before_prefix);
    cl_put_flag(writer, P_UPDDELINS, options->update_as_pair);
    cl_put_special(writer, P_GENCDROW, options->changes_only ? "*REGCOLCHG" : NULL);
    cl_put_special(writer, P_CONFLICT,
                   has_level_already(export, source) ? NULL : export_level(options->conflict));
    cl_put_flag(writer, P_REFRESH, !options->disable_refresh);
    cl_put(writer, P_TEXT, options->description);
}

static void write_source(const Export *export, const ExportedSource *source)
{
    ClWriter *writer = export->writer;
    const RegistrationOptions *options = &source->options;
    const Name *changes = &options->changes;
    cl_begin(writer, source->is_implied ? COMMAND_REGISTER_ALTER : COMMAND_REGISTER_ADD);
    cl_put(writer, P_SRCTBL, export_table(source->server, &source->registration->source, export->arena));
    export_put_server(export, P_SRCSVR, source->server);
    if (source->is_implied) {
        cl_expect_more(writer);
    } else {
        cl_put_special(writer, P_SRCTYPE, structure_special(options->structure));
        cl_put_special(writer, P_CONDENSED,
                       options->structure == STRUCTURE_CCD && options->uncondensed ? "*NO" : NULL);
        cl_put_flag(writer, P_SOURCE_COMPLETE, options->structure != STRUCTURE_CCD || !options->incomplete);
        cl_put(writer, P_CDLIB,
               changes->schema ? export_name(source->server, changes->schema, export->arena) : NULL);
        cl_put(writer, P_CDNAME,
               changes->name ? export_name(source->server, changes->name, export->arena) : NULL);
    }
    put_capture(export, source);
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

static void write_statement(const Export *export, const ExportedSet *set, const SetStatement *statement)
{
    const TextList states = statement_states(statement->accepted, export->arena);
    const char *sql = statement_as_typed(statement, export->arena);
    cl_begin(export->writer, COMMAND_STATEMENT_ADD);
    export_put_control(export);
    put_number(export, P_NUMBER, statement->number);
    cl_put(export->writer, P_WHEN, statement_place(statement));
    cl_put_list(export->writer, P_STATES, &states);
    if (*sql == '-')
        cl_put_word(export->writer, "'--'");
    export_put_set(export, set);
    cl_put(export->writer, P_STATEMENT, sql);
}

static void write_set(const Export *export, const ExportedSet *set)
{
    ClWriter *writer = export->writer;
    const SetRow *row = &set->row;
    const bool by_interval = row->timing.type != TIMING_EVENT;
    const bool by_event = row->timing.type != TIMING_INTERVAL;
    cl_begin(writer, set->is_implied ? COMMAND_SET_ALTER : COMMAND_SET_ADD);
    export_put_set(export, set);
    export_put_control(export);
    if (set->is_implied) {
        cl_expect_more(writer);
    } else {
        export_put_server(export, P_SRCSVR, set->source);
        export_put_server(export, P_TGTSVR, set->target);
        cl_put_special(writer, P_ACTIVATE, row->activate == ACTIVATE_ONCE ? "*ONCE" : NULL);
    }
    cl_put_flag(writer, P_ACTIVATE, row->activate != ACTIVATE_OFF);
    if (by_interval)
        put_span(export, P_INTERVAL, row->timing.interval);
    cl_put(writer, P_EVENT, by_event ? row->timing.event : NULL);
    put_number(export, P_CMTCNT, row->timing.commit_count);
    put_span(export, P_MAXSYNCH, row->timing.block_span);
    cl_put_special(writer, P_RESOLVE,
                   row->resolve ? arena_format(export->arena, "*%s", resolve_policy_codes.text[row->resolve])
                                : NULL);
    cl_put_special(writer, P_TGTTRG,
                   row->target_triggers
                       ? arena_format(export->arena, "*%s", trigger_mode_codes.text[row->target_triggers])
                       : NULL);
    for (size_t i = 0; i < set->statements.count; i++)
        write_statement(export, set, &set->statements.items[i]);
    for (size_t i = 0; set->is_implied && i < set->table_rules.count; i++)
        export_table_rule(export, set, &set->table_rules.items[i]);
    if (!set->is_implied || row->activate != ACTIVATE_ONCE)
        return;
    cl_begin(writer, COMMAND_SET_ACTIVATE);
    export_put_set(export, set);
    export_put_control(export);
    cl_put_flag(writer, P_ONCE, true);
}

/* ---- The script ---- */

static void write_step(const Export *export, const ExportStep *step)
{
    if (step->kind == STEP_SOURCE)
        write_source(export, step->source);
    else if (step->kind == STEP_SET)
        write_set(export, step->set);
    else if (step->kind == STEP_MEMBER)
        export_member(export, step->members.items[0]);
    else
        export_replication(export, &step->members);
}

static void write_settings(const Export *export, const ExportedServer *server)
{
    if (server->retention_minutes != NO_NUMBER) {
        cl_begin(export->writer, COMMAND_CAPTURE);
        export_put_server(export, P_SERVER, server);
        cl_put_flag(export->writer, P_ONCE, true);
        put_span(export, P_RETAIN, (Span){server->retention_minutes, 0});
    }
    if (server->has_row_units) {
        cl_begin(export->writer, COMMAND_INIT);
        export_put_server(export, P_SERVER, server);
        cl_put_special(export->writer, P_UNITS, "*ROW");
    }
}

static void declare_servers(Export *export)
{
    ExportedServer *const *servers = export->deployment->servers.items;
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
    ExportPlan deployment;
    if (!export_read(call->ctx, argument_text(arguments, P_CTLSVR), argument_text(arguments, P_APYQUAL),
                     &deployment, error))
        return false;
    ClWriter writer = {.arena = arguments->arena};
    Export export = {.deployment = &deployment, .writer = &writer, .arena = arguments->arena};
    buffer_add(&writer.text, heading);
    declare_servers(&export);
    if (deployment.steps.count == 0) {
        cl_begin(&writer, COMMAND_INIT);
        export_put_server(&export, P_SERVER, deployment.servers.items[0]);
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

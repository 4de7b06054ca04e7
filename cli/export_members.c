/* The commands of an export that make members. */
#include "cli/export.h"

#include "cli/handlers.h"

static MemberRequest spell_columns(const DeployedMember *member, Arena *arena)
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

static void put_shape(const Export *export, const DeployedMember *member)
{
    ClWriter *writer = export->writer;
    const Member *row = &member->rows.member;
    const MemberRequest request = spell_columns(member, export->arena);
    const bool is_aggregate = row->condensed == CONDENSED_AGGREGATE;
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
    cl_put_flag(writer, P_TGTKEYCHG, row->key_change);
}

void export_member(const Export *export, const DeployedMember *member)
{
    ClWriter *writer = export->writer;
    const Member *row = &member->rows.member;
    cl_begin(writer, member->is_reshaped ? COMMAND_MEMBER_ALTER : COMMAND_MEMBER_ADD);
    if (!member->is_reshaped)
        cl_put(writer, P_SRCTBL, export_table(member->set->source, &row->source, export->arena));
    cl_put(writer, P_TGTTBL, export_table(member->set->target, &row->target, export->arena));
    export_put_set(export, member->set);
    export_put_control(export);
    if (!member->is_reshaped) {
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

/* As --cast and --exclude take it. */
static const char *spell_as_glob(const DeployedServer *server, const Name *table, Arena *arena)
{
    return export_is_at_home(server, table) ? table->name : export_table(server, table, arena);
}

static void put_table(const Export *export, const DeployedMember *member)
{
    Arena *arena = export->arena;
    const Member *row = &member->rows.member;
    const DeployedServer *source = member->set->source;
    const char *from = export_table(source, &row->source, arena);
    const bool keeps_name =
        export_is_at_home(source, &row->source) && export_is_at_home(member->set->target, &row->target) &&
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

/* All but the tables and their casts. */
static void begin_replicate(const Export *export, const DeployedSet *set, ParameterId how,
                            const TableRule *table_rule)
{
    ClWriter *writer = export->writer;
    const Choice *choice = &table_rule->choice;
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
    cl_put_special(writer, P_NAMES, choice->lower_names ? "*LOWER" : NULL);
    cl_put_special(writer, P_ZERO_DATES, choice->zero_dates == SETTING_ON ? "*NULL" : NULL);
    cl_put_flag(writer, P_SKIP_BAD_ROWS, choice->skips == SETTING_ON);
    cl_put_flag(writer, P_DATA_ONLY, table_rule->data_only);
    if (set->row.target_triggers && how == P_ONCE)
        cl_put_special(writer, P_TGTTRG,
                       arena_format(export->arena, "*%s", trigger_mode_codes.text[set->row.target_triggers]));
    cl_put(writer, P_INTO, choice->into);
    cl_put(writer, P_TAG, choice->tag);
    cl_put_list(writer, P_COLUMN, &choice->columns);
    cl_put(writer, P_ROWSLT, choice->where);
}

void export_replication(const Export *export, const DeployedMembers *members)
{
    Arena *arena = export->arena;
    const DeployedMember *first = members->items[0];
    const Member *row = &first->rows.member;
    const TextList chosen = deployed_columns(first, arena);
    TableRule table_rule = {.choice = {.lower_names = row->lower_names,
                                       .where = row->predicates,
                                       .zero_dates = row->zero_dates ? SETTING_ON : SETTING_UNSAID,
                                       .skips = row->skips ? SETTING_ON : SETTING_UNSAID},
                            .structure = (Structure)row->structure,
                            .history = row->condensed == CONDENSED_NO,
                            .data_only = row->create_target == CREATION_NONE};
    if (row->structure != STRUCTURE_REPLICA)
        table_rule.choice.columns = export_names(first->set->source, &chosen, arena);
    if (first->tag.column)
        table_rule.choice.tag = arena_format(
            arena, "%s=%s", export_name(first->set->target, first->tag.column, arena), first->tag.value);
    begin_replicate(export, first->set, P_ONCE, &table_rule);
    if (row->structure == STRUCTURE_REPLICA && first->source)
        cl_put_special(export->writer, P_CONFLICT, export_level(first->source->options.conflict));
    for (size_t i = 0; i < members->count; i++)
        put_table(export, members->items[i]);
}

/* A table whose member was removed by hand must not be taken for a new one. */
void export_table_rule(const Export *export, const DeployedSet *set, const TableRule *table_rule)
{
    const Choice *choice = &table_rule->choice;
    const NameList *withheld = &set->table_rules.notes[NOTE_WITHHELD];
    begin_replicate(export, set, P_CHOOSE_ONLY, table_rule);
    cl_put_list(export->writer, P_CAST, &choice->casts);
    cl_put_list(export->writer, P_RENAME, &choice->renames);
    cl_put_list(export->writer, P_EXCLUDE, &choice->excluded);
    for (size_t i = 0; i < withheld->count; i++) {
        const char *glob = spell_as_glob(set->source, &withheld->items[i], export->arena);
        if (texts_find(&choice->excluded, glob) == NOT_FOUND)
            cl_put(export->writer, P_EXCLUDE, glob);
    }
    cl_put_list(export->writer, P_TABLES, &choice->tables);
}

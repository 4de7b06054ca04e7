/*
 * This is format 2. A column or table that a later format adds names that format (see TYPED and TABLE_SINCE),
 * and catalog_upgrade() then adds it. Such a column must be optional. Any other change needs a migration of
 * its own from every released format.
 */
#include "catalog/tables.h"

#include "dialects/dialect.h"

#define COLUMN_WITH(row, name, type, role, field, domain)                                                    \
    {                                                                                                        \
        name, CONTROL_##type, ROLE_##role, offsetof(row, field), {domain}, 0                                 \
    }
#define COLUMN(row, name, type, role, field) COLUMN_WITH(row, name, type, role, field, 0)
#define TYPED(row, name, type, role, member, format, ...)                                                    \
    {                                                                                                        \
        name, CONTROL_##type, ROLE_##role, offsetof(row, member), {__VA_ARGS__}, format                      \
    }
#define CODED(row, name, role, member, list)                                                                 \
    TYPED(row, name, TEXT, role, member, 0, .field = FIELD_ENUM, .codes = &(list))
#define NUMBERED(row, name, member, list)                                                                    \
    TYPED(row, name, NUMBER, REQUIRED, member, 0, .field = FIELD_ENUM, .allowed = (list))
#define FLAG(row, name, role, member)                                                                        \
    TYPED(row, name, TEXT, role, member, 0, .field = FIELD_BOOL, .allowed = "Y N")
#define SQL_COLUMN(name, type, role)                                                                         \
    {                                                                                                        \
        name, CONTROL_##type, ROLE_##role, 0, {0}, 0                                                         \
    }

#define TABLE_SINCE(format, name, columns, row_size)                                                         \
    {                                                                                                        \
        name, columns, COUNT_OF(columns), row_size, format                                                   \
    }
#define TABLE(name, columns, row_size) TABLE_SINCE(0, name, columns, row_size)

#define STRUCTURES "1 3 4 5 6 7 8"

static const ControlColumn server_columns[] = {
    COLUMN(ServerRow, "FORMAT_VERSION", NUMBER, REQUIRED, format_version),
    COLUMN(ServerRow, "SERVER_ID", TEXT, KEY, id),
    CODED(ServerRow, "ADDED_BY", REQUIRED, added_by, added_by_codes),
};
const ControlTable server_table = TABLE(SERVER_TABLE, server_columns, sizeof(ServerRow));

static const ControlColumn register_columns[] = {
    COLUMN(Registration, "SOURCE_OWNER", TEXT, KEY, source.schema),
    COLUMN(Registration, "SOURCE_TABLE", TEXT, KEY, source.name),
    COLUMN(Registration, "SOURCE_VIEW_QUAL", NUMBER, KEY, view_qualifier),
    FLAG(Registration, "GLOBAL_RECORD", REQUIRED, global_record),
    COLUMN(Registration, "SOURCE_STRUCTURE", NUMBER, REQUIRED, structure),
    CODED(Registration, "SOURCE_CONDENSED", REQUIRED, condensed, condensed_codes),
    FLAG(Registration, "SOURCE_COMPLETE", REQUIRED, complete),
    COLUMN(Registration, "CD_OWNER", TEXT, OPTIONAL, changes.schema),
    COLUMN(Registration, "CD_TABLE", TEXT, OPTIONAL, changes.name),
    COLUMN(Registration, "CD_OLD_SYNCHPOINT", NUMBER, OPTIONAL, old_synchpoint),
    COLUMN(Registration, "CD_NEW_SYNCHPOINT", NUMBER, OPTIONAL, new_synchpoint),
    TYPED(Registration, "DISABLE_REFRESH", NUMBER, REQUIRED, disable_refresh, 0, .field = FIELD_BOOL,
          .allowed = "0 1"),
    COLUMN(Registration, "CCD_OWNER", TEXT, OPTIONAL, ccd.schema),
    COLUMN(Registration, "CCD_TABLE", TEXT, OPTIONAL, ccd.name),
    COLUMN(Registration, "CCD_OLD_SYNCHPOINT", NUMBER, OPTIONAL, ccd_old_synchpoint),
    COLUMN(Registration, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN(Registration, "SYNCHTIME", TIME, OPTIONAL, synchtime),
    CODED(Registration, "CCD_CONDENSED", OPTIONAL, ccd_condensed, condensed_codes),
    CODED(Registration, "CCD_COMPLETE", OPTIONAL, ccd_complete, answer_codes),
    COLUMN(Registration, "DESCRIPTION", TEXT, OPTIONAL, description),
    COLUMN(Registration, "BEFORE_IMG_PREFIX", TEXT, OPTIONAL, before_prefix),
    FLAG(Registration, "CHG_UPD_TO_DEL_INS", OPTIONAL, update_as_pair),
    FLAG(Registration, "CHGONLY", OPTIONAL, changes_only),
    CODED(Registration, "CONFLICT_LEVEL", OPTIONAL, conflict_level, conflict_level_codes),
    COLUMN(Registration, "STATE", TEXT, REQUIRED, state),
};
const ControlTable register_table = TABLE(REGISTER_TABLE, register_columns, sizeof(Registration));

static const ControlColumn extension_columns[] = {
    COLUMN(RegistrationExt, "SOURCE_OWNER", TEXT, KEY, source.schema),
    COLUMN(RegistrationExt, "SOURCE_TABLE", TEXT, KEY, source.name),
    COLUMN(RegistrationExt, "SHAPE", TEXT, REQUIRED, shape),
    COLUMN(RegistrationExt, "LINEAGE", TEXT, OPTIONAL, lineage),
    CODED(RegistrationExt, "ADDED_BY", REQUIRED, added_by, added_by_codes),
    CODED(RegistrationExt, "CAPTURE", REQUIRED, capture, capture_kind_codes),
    COLUMN(RegistrationExt, "CAPTURED_COLUMNS", TEXT, OPTIONAL, columns),
    COLUMN(RegistrationExt, "BASE_TABLES", TEXT, OPTIONAL, base_tables),
    COLUMN(RegistrationExt, "KEY_COLUMNS", TEXT, OPTIONAL, key_columns),
    COLUMN(RegistrationExt, "WITHDRAWN_COLUMNS", TEXT, OPTIONAL, withdrawn),
    FLAG(RegistrationExt, "CAPTURE_RRN", OPTIONAL, record_numbers),
    COLUMN(RegistrationExt, "FED_BY", TEXT, OPTIONAL, fed_by),
    TYPED(RegistrationExt, "REWRITE_SYNCHPOINT", NUMBER, OPTIONAL, rewrite_synchpoint, 2, 0),
    TYPED(RegistrationExt, "UNSETTLED", NUMBER, OPTIONAL, unsettled, 2, 0),
    TYPED(RegistrationExt, "PLAIN_THROUGH", NUMBER, OPTIONAL, plain_through, 2, 0),
};
const ControlTable extension_table = TABLE(EXTENSION_TABLE, extension_columns, sizeof(RegistrationExt));

static const ControlColumn pass_columns[] = {
    COLUMN(Pass, "SYNCHPOINT", NUMBER, KEY, synchpoint),
    COLUMN(Pass, "SYNCHTIME", TIME, REQUIRED, synchtime),
    COLUMN(Pass, "TOKEN", TEXT, REQUIRED, token),
    COLUMN(Pass, "HORIZON", TEXT, REQUIRED, horizon),
    COLUMN(Pass, "INCARNATION", TEXT, REQUIRED, incarnation),
};
const ControlTable pass_table = TABLE(PASS_TABLE, pass_columns, sizeof(Pass));

static const ControlColumn prune_control_columns[] = {
    COLUMN(PruneControl, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(PruneControl, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(PruneControl, "SET_NAME", TEXT, KEY, set.name),
    COLUMN(PruneControl, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(PruneControl, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(PruneControl, "SOURCE_OWNER", TEXT, REQUIRED, source.schema),
    COLUMN(PruneControl, "SOURCE_TABLE", TEXT, REQUIRED, source.name),
    COLUMN_WITH(PruneControl, "CNTL_SERVER", TEXT, REQUIRED, control_server, .is_copied_name = true),
    COLUMN_WITH(PruneControl, "TARGET_SERVER", TEXT, REQUIRED, target_server, .is_copied_name = true),
    NUMBERED(PruneControl, "TARGET_STRUCTURE", target_structure, STRUCTURES),
    COLUMN(PruneControl, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN(PruneControl, "SYNCHTIME", TIME, OPTIONAL, synchtime),
    FLAG(PruneControl, "JOINED", REQUIRED, joined),
    FLAG(PruneControl, "READS_CCD", REQUIRED, reads_ccd),
    TYPED(PruneControl, "PLAIN_COPY", TEXT, OPTIONAL, plain_copy, 2, .field = FIELD_BOOL, .allowed = "Y N"),
};
const ControlTable prune_control_table =
    TABLE(PRUNE_CONTROL_TABLE, prune_control_columns, sizeof(PruneControl));

static const ControlColumn subscriber_columns[] = {
    COLUMN(Subscriber, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(Subscriber, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(Subscriber, "SET_NAME", TEXT, KEY, set.name),
    COLUMN_WITH(Subscriber, "CNTL_SERVER", TEXT, REQUIRED, control_server, .is_copied_name = true),
    COLUMN_WITH(Subscriber, "TARGET_SERVER", TEXT, REQUIRED, target_server, .is_copied_name = true),
    COLUMN(Subscriber, "SYNCHPOINT", NUMBER, REQUIRED, synchpoint),
    COLUMN(Subscriber, "SYNCHTIME", TIME, OPTIONAL, synchtime),
};
const ControlTable subscriber_table = TABLE(SUBSCRIBER_TABLE, subscriber_columns, sizeof(Subscriber));

static const ControlColumn set_columns[] = {
    COLUMN(SetRow, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(SetRow, "SET_NAME", TEXT, KEY, name),
    CODED(SetRow, "WHOS_ON_FIRST", KEY, whos_on_first, direction_codes),
    CODED(SetRow, "SET_TYPE", REQUIRED, type, set_type_codes),
    NUMBERED(SetRow, "ACTIVATE", activate, "0 1 2"),
    COLUMN(SetRow, "SOURCE_SERVER", TEXT, REQUIRED, source_server),
    COLUMN(SetRow, "TARGET_SERVER", TEXT, REQUIRED, target_server),
    NUMBERED(SetRow, "STATUS", status, "-1 0 1 2"),
    COLUMN(SetRow, "LASTRUN", TIME, OPTIONAL, last_run),
    COLUMN(SetRow, "LASTSUCCESS", TIME, OPTIONAL, position.last_success),
    COLUMN(SetRow, "SYNCHPOINT", NUMBER, OPTIONAL, position.synchpoint),
    COLUMN(SetRow, "SYNCHTIME", TIME, OPTIONAL, position.synchtime),
    COLUMN(SetRow, "REPORTED_LASTSUCCESS", TIME, OPTIONAL, reported.last_success),
    COLUMN(SetRow, "REPORTED_SYNCHPOINT", NUMBER, OPTIONAL, reported.synchpoint),
    COLUMN(SetRow, "REPORTED_SYNCHTIME", TIME, OPTIONAL, reported.synchtime),
    COLUMN(SetRow, "ORDER_NUMBER", NUMBER, REQUIRED, order_number),
    CODED(SetRow, "ORDER_KIND", OPTIONAL, order_kind, order_kind_codes),
    COLUMN(SetRow, "ORDER_SYNCHPOINT", NUMBER, OPTIONAL, order_synchpoint),
    COLUMN(SetRow, "SOURCE_ID", TEXT, REQUIRED, source_id),
    COLUMN(SetRow, "TARGET_ID", TEXT, REQUIRED, target_id),
    CODED(SetRow, "REFRESH_TYPE", REQUIRED, timing.type, refresh_type_codes),
    COLUMN_WITH(SetRow, "SLEEP_MINUTES", NUMBER, OPTIONAL, timing.interval.minutes, .is_clamped = true),
    COLUMN_WITH(SetRow, "SLEEP_MILLISECONDS", NUMBER, OPTIONAL, timing.interval.milliseconds,
                .is_clamped = true),
    COLUMN(SetRow, "EVENT_NAME", TEXT, OPTIONAL, timing.event),
    COLUMN(SetRow, "LAST_EVENT_TIME", TIME, OPTIONAL, last_event),
    COLUMN_WITH(SetRow, "COMMIT_COUNT", NUMBER, OPTIONAL, timing.commit_count, .is_clamped = true),
    COLUMN_WITH(SetRow, "MAX_SYNCH_MINUTES", NUMBER, OPTIONAL, timing.block_span.minutes, .is_clamped = true),
    COLUMN_WITH(SetRow, "MAX_SYNCH_MILLISECONDS", NUMBER, OPTIONAL, timing.block_span.milliseconds,
                .is_clamped = true),
    COLUMN(SetRow, "AUX_STMTS", NUMBER, REQUIRED, statements),
    COLUMN_WITH(SetRow, "LAST_ERROR", TEXT, OPTIONAL, last_error, .is_report = true),
    COLUMN(SetRow, "BLOCKED_OWNER", TEXT, OPTIONAL, blocked_table.schema),
    COLUMN(SetRow, "BLOCKED_TABLE", TEXT, OPTIONAL, blocked_table.name),
    COLUMN(SetRow, "BLOCKED_ROW", TEXT, OPTIONAL, blocked_row),
    CODED(SetRow, "RESOLVE", OPTIONAL, resolve, resolve_policy_codes),
    CODED(SetRow, "ADDED_BY", REQUIRED, added_by, added_by_codes),
    TYPED(SetRow, "TARGET_TRIGGERS", TEXT, OPTIONAL, target_triggers, 2, .field = FIELD_ENUM,
          .codes = &trigger_mode_codes),
};
const ControlTable set_table = TABLE(SET_TABLE, set_columns, sizeof(SetRow));

static const ControlColumn member_columns[] = {
    COLUMN(Member, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(Member, "SET_NAME", TEXT, KEY, set_name),
    CODED(Member, "WHOS_ON_FIRST", KEY, whos_on_first, direction_codes),
    COLUMN(Member, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(Member, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(Member, "SOURCE_OWNER", TEXT, REQUIRED, source.schema),
    COLUMN(Member, "SOURCE_TABLE", TEXT, REQUIRED, source.name),
    COLUMN(Member, "SOURCE_VIEW_QUAL", NUMBER, REQUIRED, view_qualifier),
    CODED(Member, "TARGET_CONDENSED", REQUIRED, condensed, condensed_codes),
    FLAG(Member, "TARGET_COMPLETE", REQUIRED, complete),
    NUMBERED(Member, "TARGET_STRUCTURE", structure, STRUCTURES),
    COLUMN(Member, "PREDICATES", TEXT, OPTIONAL, predicates),
    CODED(Member, "MEMBER_STATE", REQUIRED, state, member_status_codes),
    FLAG(Member, "TARGET_KEY_CHG", REQUIRED, key_change),
    FLAG(Member, "READS_CCD", REQUIRED, reads_ccd),
    FLAG(Member, "ALL_COLUMNS", REQUIRED, all_columns),
    CODED(Member, "CREATE_TARGET", REQUIRED, create_target, creation_codes),
    FLAG(Member, "LOWER_NAMES", REQUIRED, lower_names),
    FLAG(Member, "ZERO_DATES", OPTIONAL, zero_dates),
    FLAG(Member, "SKIP_BAD_ROWS", OPTIONAL, skips),
    COLUMN(Member, "TICKET", TEXT, OPTIONAL, ticket),
    COLUMN(Member, "LINEAGE", TEXT, OPTIONAL, lineage),
    TYPED(Member, "FOLLOWED", TEXT, OPTIONAL, constraints, 2, 0),
    TYPED(Member, "COLUMN_CHOICE", TEXT, OPTIONAL, column_choice, 2, .field = FIELD_ENUM,
          .codes = &column_choice_codes),
};
const ControlTable member_table = TABLE(MEMBER_TABLE, member_columns, sizeof(Member));

static const ControlColumn column_columns[] = {
    COLUMN(MemberColumn, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(MemberColumn, "SET_NAME", TEXT, KEY, set_name),
    CODED(MemberColumn, "WHOS_ON_FIRST", KEY, whos_on_first, direction_codes),
    COLUMN(MemberColumn, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(MemberColumn, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(MemberColumn, "TARGET_NAME", TEXT, KEY, target_name),
    TYPED(MemberColumn, "COL_TYPE", TEXT, REQUIRED, type, 0, .field = FIELD_ENUM, .codes = &column_kind_codes,
          .takes_unknown = true),
    FLAG(MemberColumn, "IS_KEY", REQUIRED, is_key),
    COLUMN(MemberColumn, "COLNO", NUMBER, REQUIRED, number),
    COLUMN(MemberColumn, "EXPRESSION", TEXT, REQUIRED, expression),
    COLUMN(MemberColumn, "CAST_TYPE", TEXT, OPTIONAL, cast),
};
const ControlTable column_table = TABLE(COLUMN_TABLE, column_columns, sizeof(MemberColumn));

static const ControlColumn choice_columns[] = {
    COLUMN(ChoiceRow, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(ChoiceRow, "SET_NAME", TEXT, KEY, set_name),
    CODED(ChoiceRow, "WHOS_ON_FIRST", KEY, whos_on_first, direction_codes),
    COLUMN(ChoiceRow, "ITEM_NO", NUMBER, KEY, number),
    COLUMN(ChoiceRow, "ITEM_KIND", TEXT, REQUIRED, kind),
    COLUMN(ChoiceRow, "ITEM_OWNER", TEXT, OPTIONAL, value.schema),
    COLUMN(ChoiceRow, "ITEM_VALUE", TEXT, OPTIONAL, value.name),
};
const ControlTable choice_table = TABLE(CHOICE_TABLE, choice_columns, sizeof(ChoiceRow));

static const ControlColumn trail_columns[] = {
    COLUMN(TrailRow, "APPLY_QUAL", TEXT, REQUIRED, qualifier),
    COLUMN(TrailRow, "SET_NAME", TEXT, REQUIRED, set_name),
    CODED(TrailRow, "WHOS_ON_FIRST", REQUIRED, whos_on_first, direction_codes),
    CODED(TrailRow, "FULL_REFRESH", OPTIONAL, full_refresh, answer_codes),
    COLUMN(TrailRow, "EFFECTIVE_MEMBERS", NUMBER, OPTIONAL, effective_members),
    COLUMN(TrailRow, "SET_INSERTED", NUMBER, REQUIRED, inserted),
    COLUMN(TrailRow, "SET_DELETED", NUMBER, REQUIRED, deleted),
    COLUMN(TrailRow, "SET_UPDATED", NUMBER, REQUIRED, updated),
    COLUMN(TrailRow, "SET_REWORKED", NUMBER, REQUIRED, reworked),
    COLUMN(TrailRow, "SET_REJECTED_TRXS", NUMBER, REQUIRED, rejected),
    NUMBERED(TrailRow, "STATUS", status, "-1 0 1 2"),
    COLUMN(TrailRow, "LASTRUN", TIME, REQUIRED, last_run),
    COLUMN(TrailRow, "LASTSUCCESS", TIME, OPTIONAL, position.last_success),
    COLUMN(TrailRow, "SYNCHPOINT", NUMBER, OPTIONAL, position.synchpoint),
    COLUMN(TrailRow, "SYNCHTIME", TIME, OPTIONAL, position.synchtime),
    COLUMN_WITH(TrailRow, "SOURCE_SERVER", TEXT, REQUIRED, source_server, .is_copied_name = true),
    COLUMN(TrailRow, "SOURCE_OWNER", TEXT, OPTIONAL, source.schema),
    COLUMN(TrailRow, "SOURCE_TABLE", TEXT, OPTIONAL, source.name),
    COLUMN_WITH(TrailRow, "TARGET_SERVER", TEXT, REQUIRED, target_server, .is_copied_name = true),
    COLUMN(TrailRow, "TARGET_OWNER", TEXT, OPTIONAL, target.schema),
    COLUMN(TrailRow, "TARGET_TABLE", TEXT, OPTIONAL, target.name),
    COLUMN(TrailRow, "ENDTIME", TIME, REQUIRED, end_time),
    COLUMN(TrailRow, "SQLSTATE", TEXT, OPTIONAL, sqlstate),
    COLUMN_WITH(TrailRow, "APPERRM", TEXT, OPTIONAL, message, .is_report = true),
    COLUMN(TrailRow, "WRITE_METHOD", TEXT, OPTIONAL, write_method),
    COLUMN_WITH(TrailRow, "REFRESH_REASON", TEXT, OPTIONAL, refresh_reason, .is_report = true),
    CODED(TrailRow, "ASNLOAD", OPTIONAL, load_exit, answer_codes),
    COLUMN(TrailRow, "EVENT_NAME", TEXT, OPTIONAL, event),
};
const ControlTable trail_table = TABLE(TRAIL_TABLE, trail_columns, sizeof(TrailRow));

static const ControlColumn statement_columns[] = {
    COLUMN(SetStatement, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(SetStatement, "SET_NAME", TEXT, KEY, set_name),
    CODED(SetStatement, "WHOS_ON_FIRST", KEY, whos_on_first, direction_codes),
    CODED(SetStatement, "BEFORE_OR_AFTER", KEY, when, statement_place_codes),
    COLUMN_WITH(SetStatement, "STMT_NUMBER", NUMBER, KEY, number, .is_signed = true),
    CODED(SetStatement, "EI_OR_CALL", REQUIRED, how, statement_form_codes),
    COLUMN(SetStatement, "SQL_STMT", TEXT, REQUIRED, sql),
    COLUMN(SetStatement, "ACCEPT_SQLSTATES", TEXT, OPTIONAL, accepted),
};
const ControlTable statement_table = TABLE(STATEMENT_TABLE, statement_columns, sizeof(SetStatement));

static const ControlColumn event_columns[] = {
    COLUMN(Event, "EVENT_NAME", TEXT, KEY, name),
    COLUMN(Event, "EVENT_TIME", TIME, KEY, time),
    COLUMN(Event, "END_SYNCHPOINT", NUMBER, OPTIONAL, end_synchpoint),
    COLUMN(Event, "END_OF_PERIOD", TIME, OPTIONAL, end_of_period),
};
const ControlTable event_table = TABLE(EVENT_TABLE, event_columns, sizeof(Event));

static const ControlColumn lease_columns[] = {
    COLUMN(LeaseRow, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(LeaseRow, "HOLDER", TEXT, OPTIONAL, holder),
    COLUMN(LeaseRow, "HOST_NAME", TEXT, OPTIONAL, host),
    COLUMN_WITH(LeaseRow, "PROCESS_ID", NUMBER, OPTIONAL, process, .is_clamped = true),
    COLUMN(LeaseRow, "HEARTBEAT", TIME, OPTIONAL, heartbeat),
    COLUMN(LeaseRow, "CHALLENGE", TEXT, OPTIONAL, challenge),
    COLUMN(LeaseRow, "STOP_COUNT", NUMBER, REQUIRED, stops),
};
const ControlTable lease_table = TABLE(LEASE_TABLE, lease_columns, sizeof(LeaseRow));

static const ControlColumn parameter_columns[] = {
    COLUMN_WITH(CaptureParameters, "RETENTION_LIMIT", NUMBER, OPTIONAL, retention_minutes,
                .is_clamped = true),
};
const ControlTable parameter_table = TABLE(PARAMETER_TABLE, parameter_columns, sizeof(CaptureParameters));

static const ControlColumn skipped_columns[] = {
    COLUMN(Skipped, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(Skipped, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(Skipped, "SET_NAME", TEXT, KEY, set.name),
    COLUMN(Skipped, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(Skipped, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(Skipped, "ROW_HASH", TEXT, KEY, row),
    COLUMN(Skipped, "SKIP_ID", TEXT, REQUIRED, id),
    COLUMN(Skipped, "SKIP_TIME", TIME, REQUIRED, time),
    COLUMN_WITH(Skipped, "APPERRM", TEXT, OPTIONAL, message, .is_report = true),
    COLUMN(Skipped, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN_WITH(Skipped, "COPIES", NUMBER, OPTIONAL, copies, .is_signed = true),
    COLUMN_WITH(Skipped, "ROW_KEY", TEXT, OPTIONAL, key, .is_report = true),
    COLUMN_WITH(Skipped, "ROW_IMAGE", TEXT, OPTIONAL, image, .is_report = true),
};
const ControlTable skipped_table = TABLE(SKIPPED_TABLE, skipped_columns, sizeof(Skipped));

static const ControlColumn progress_columns[] = {
    COLUMN(ProgressRow, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(ProgressRow, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(ProgressRow, "SET_NAME", TEXT, KEY, set.name),
    COLUMN(ProgressRow, "VERSION", NUMBER, REQUIRED, version),
    COLUMN(ProgressRow, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN(ProgressRow, "SYNCHTIME", TIME, OPTIONAL, synchtime),
    COLUMN(ProgressRow, "SOURCE_ID", TEXT, OPTIONAL, source_id),
    COLUMN(ProgressRow, "INCARNATION", TEXT, OPTIONAL, mark.incarnation),
    COLUMN(ProgressRow, "PASS_SYNCHPOINT", NUMBER, OPTIONAL, mark.pass),
    COLUMN(ProgressRow, "PASS_TOKEN", TEXT, OPTIONAL, mark.token),
    COLUMN(ProgressRow, "ORDER_NUMBER", NUMBER, REQUIRED, order_number),
    COLUMN(ProgressRow, "TICKETS", TEXT, OPTIONAL, tickets),
    COLUMN(ProgressRow, "LAST_EVENT_TIME", TIME, OPTIONAL, last_event),
    COLUMN(ProgressRow, "SETTLED_SYNCHPOINT", NUMBER, OPTIONAL, settled),
};
const ControlTable progress_table = TABLE(PROGRESS_TABLE, progress_columns, sizeof(ProgressRow));

static const ControlColumn conflict_columns[] = {
    COLUMN(Conflict, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(Conflict, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(Conflict, "SET_NAME", TEXT, KEY, set.name),
    COLUMN(Conflict, "CONFLICT_NUMBER", NUMBER, KEY, sequence),
    COLUMN(Conflict, "CONFLICT_ID", TEXT, KEY, id),
    COLUMN(Conflict, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    NUMBERED(Conflict, "REJ_CODE", code, "0 1 2 3 4"),
    COLUMN(Conflict, "LOGMARKER", TIME, OPTIONAL, made),
    COLUMN(Conflict, "FOUND_TIME", TIME, REQUIRED, found),
    COLUMN_WITH(Conflict, "APPERRM", TEXT, REQUIRED, message, .is_report = true),
};
const ControlTable conflict_table = TABLE(CONFLICT_TABLE, conflict_columns, sizeof(Conflict));

static const ControlColumn conflict_row_columns[] = {
    COLUMN(ConflictRow, "CONFLICT_ID", TEXT, KEY, id),
    COLUMN(ConflictRow, "ROW_NO", NUMBER, KEY, number),
    COLUMN(ConflictRow, "SOURCE_OWNER", TEXT, REQUIRED, table.schema),
    COLUMN(ConflictRow, "SOURCE_TABLE", TEXT, REQUIRED, table.name),
    COLUMN(ConflictRow, "ROW_HASH", TEXT, REQUIRED, row),
    COLUMN_WITH(ConflictRow, "ROW_KEY", TEXT, REQUIRED, key, .is_report = true),
    FLAG(ConflictRow, "CLASHES", REQUIRED, clash),
    COLUMN_WITH(ConflictRow, "BEFORE_IMAGE", TEXT, OPTIONAL, before, .is_report = true),
    COLUMN_WITH(ConflictRow, "REPLICA_IMAGE", TEXT, OPTIONAL, replica, .is_report = true),
    COLUMN_WITH(ConflictRow, "MASTER_IMAGE", TEXT, OPTIONAL, master, .is_report = true),
};
const ControlTable conflict_row_table = TABLE(CONFLICT_ROW_TABLE, conflict_row_columns, sizeof(ConflictRow));

/*
 * These tables have no structs, and are used by SQL alone. The first exists to be locked, and the second
 * gives numbers to triggers that have no other source of them.
 */
static const ControlColumn lock_columns[] = {
    SQL_COLUMN("LOCK_NAME", TEXT, OPTIONAL),
};
static const ControlTable lock_table = TABLE(LOCK_TABLE, lock_columns, 0);

static const ControlColumn counter_columns[] = {
    SQL_COLUMN("INTENTSEQ", NUMBER, REQUIRED),
    SQL_COLUMN("UOWID", NUMBER, REQUIRED),
    SQL_COLUMN("ORIGIN", TEXT, OPTIONAL),
    SQL_COLUMN("ROW_UNITS", TEXT, OPTIONAL),
};
static const ControlTable counter_table = TABLE(COUNTER_TABLE, counter_columns, 0);

static const ControlColumn checksum_columns[] = {
    SQL_COLUMN("CD_TABLE", TEXT, KEY),
    SQL_COLUMN("SCHEMA_VERSION", NUMBER, REQUIRED),
    SQL_COLUMN("SCHEMA_OBJECTS", NUMBER, OPTIONAL),
    SQL_COLUMN("TABLE_OBJECTS", NUMBER, OPTIONAL),
    SQL_COLUMN("ROOT_PAGE", NUMBER, OPTIONAL),
    SQL_COLUMN("GENERATION", NUMBER, OPTIONAL),
    SQL_COLUMN("SUMS", TEXT, OPTIONAL),
    SQL_COLUMN("NEXT_CHECK", NUMBER, OPTIONAL),
    SQL_COLUMN("REWRITES", NUMBER, OPTIONAL),
    SQL_COLUMN("REPLACES", NUMBER, OPTIONAL),
};
static const ControlTable checksum_table = TABLE_SINCE(2, CHECKSUM_TABLE, checksum_columns, 0);

static const ControlColumn units_columns[] = {
    SQL_COLUMN("IBMSNAP_COMMITSEQ", NUMBER, KEY),
    SQL_COLUMN("IBMSNAP_UOWID", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_LOGMARKER", TIME, REQUIRED),
    SQL_COLUMN("IBMSNAP_FIRST_INTENTSEQ", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_LAST_INTENTSEQ", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_CHANGES", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_REJ_CODE", TEXT, REQUIRED),
    {"IBMSNAP_FIRST_COMMITSEQ", CONTROL_NUMBER, ROLE_OPTIONAL, 0, {0}, 2},
};
static const ControlTable units_table = TABLE(UNITS_TABLE, units_columns, 0);

const ControlTable *const control_tables[] = {
    &server_table,     &register_table, &extension_table,    &pass_table,    &prune_control_table,
    &subscriber_table, &set_table,      &member_table,       &column_table,  &statement_table,
    &event_table,      &lease_table,    &parameter_table,    &skipped_table, &trail_table,
    &progress_table,   &conflict_table, &conflict_row_table, &lock_table,    &counter_table,
    &checksum_table,   &units_table,    &choice_table,       NULL,
};

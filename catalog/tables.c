/* This is format 1. Any change here needs a new FORMAT_VERSION, and a migration from every released one. */
#include "catalog/tables.h"

#include "dialects/changes.h"

#define COLUMN(row, name, type, role, field)                                                                 \
    {                                                                                                        \
        name, CONTROL_##type, ROLE_##role, offsetof(row, field)                                              \
    }
#define SQL_COLUMN(name, type, role)                                                                         \
    {                                                                                                        \
        name, CONTROL_##type, ROLE_##role, 0                                                                 \
    }
#define TABLE(name, columns, row_size)                                                                       \
    {                                                                                                        \
        name, columns, COUNT_OF(columns), row_size                                                           \
    }

static const ControlColumn server_columns[] = {
    COLUMN(ServerRow, "FORMAT_VERSION", NUMBER, REQUIRED, format_version),
    COLUMN(ServerRow, "SERVER_ID", TEXT, KEY, id),
    COLUMN(ServerRow, "ADDED_BY", TEXT, REQUIRED, added_by),
};
const ControlTable server_table = TABLE(SERVER_TABLE, server_columns, sizeof(ServerRow));

static const ControlColumn register_columns[] = {
    COLUMN(Registration, "SOURCE_OWNER", TEXT, KEY, source.schema),
    COLUMN(Registration, "SOURCE_TABLE", TEXT, KEY, source.name),
    COLUMN(Registration, "SOURCE_VIEW_QUAL", NUMBER, KEY, view_qualifier),
    COLUMN(Registration, "GLOBAL_RECORD", TEXT, REQUIRED, global_record),
    COLUMN(Registration, "SOURCE_STRUCTURE", NUMBER, REQUIRED, structure),
    COLUMN(Registration, "SOURCE_CONDENSED", TEXT, REQUIRED, condensed),
    COLUMN(Registration, "SOURCE_COMPLETE", TEXT, REQUIRED, complete),
    COLUMN(Registration, "CD_OWNER", TEXT, OPTIONAL, changes.schema),
    COLUMN(Registration, "CD_TABLE", TEXT, OPTIONAL, changes.name),
    COLUMN(Registration, "CD_OLD_SYNCHPOINT", NUMBER, OPTIONAL, old_synchpoint),
    COLUMN(Registration, "CD_NEW_SYNCHPOINT", NUMBER, OPTIONAL, new_synchpoint),
    COLUMN(Registration, "DISABLE_REFRESH", NUMBER, REQUIRED, disable_refresh),
    COLUMN(Registration, "CCD_OWNER", TEXT, OPTIONAL, ccd.schema),
    COLUMN(Registration, "CCD_TABLE", TEXT, OPTIONAL, ccd.name),
    COLUMN(Registration, "CCD_OLD_SYNCHPOINT", NUMBER, OPTIONAL, ccd_old_synchpoint),
    COLUMN(Registration, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN(Registration, "SYNCHTIME", TIME, OPTIONAL, synchtime),
    COLUMN(Registration, "CCD_CONDENSED", TEXT, OPTIONAL, ccd_condensed),
    COLUMN(Registration, "CCD_COMPLETE", TEXT, OPTIONAL, ccd_complete),
    COLUMN(Registration, "DESCRIPTION", TEXT, OPTIONAL, description),
    COLUMN(Registration, "BEFORE_IMG_PREFIX", TEXT, OPTIONAL, before_prefix),
    COLUMN(Registration, "CHG_UPD_TO_DEL_INS", TEXT, OPTIONAL, update_as_pair),
    COLUMN(Registration, "CHGONLY", TEXT, OPTIONAL, changes_only),
    COLUMN(Registration, "CONFLICT_LEVEL", TEXT, OPTIONAL, conflict_level),
    COLUMN(Registration, "STATE", TEXT, REQUIRED, state),
};
const ControlTable register_table = TABLE(REGISTER_TABLE, register_columns, sizeof(Registration));

static const ControlColumn extension_columns[] = {
    COLUMN(Extension, "SOURCE_OWNER", TEXT, KEY, source.schema),
    COLUMN(Extension, "SOURCE_TABLE", TEXT, KEY, source.name),
    COLUMN(Extension, "SHAPE", TEXT, REQUIRED, shape),
    COLUMN(Extension, "LINEAGE", TEXT, OPTIONAL, lineage),
    COLUMN(Extension, "ADDED_BY", TEXT, REQUIRED, added_by),
    COLUMN(Extension, "CAPTURE", TEXT, REQUIRED, capture),
    COLUMN(Extension, "CAPTURED_COLUMNS", TEXT, OPTIONAL, columns),
    COLUMN(Extension, "BASE_TABLES", TEXT, OPTIONAL, base_tables),
    COLUMN(Extension, "KEY_COLUMNS", TEXT, OPTIONAL, key_columns),
    COLUMN(Extension, "WITHDRAWN_COLUMNS", TEXT, OPTIONAL, withdrawn),
    COLUMN(Extension, "CAPTURE_RRN", TEXT, OPTIONAL, record_numbers),
    COLUMN(Extension, "FED_BY", TEXT, OPTIONAL, fed_by),
};
const ControlTable extension_table = TABLE(EXTENSION_TABLE, extension_columns, sizeof(Extension));

static const ControlColumn pass_columns[] = {
    COLUMN(Pass, "SYNCHPOINT", NUMBER, KEY, synchpoint),
    COLUMN(Pass, "SYNCHTIME", TIME, REQUIRED, synchtime),
    COLUMN(Pass, "TOKEN", TEXT, REQUIRED, token),
    COLUMN(Pass, "HORIZON", TEXT, REQUIRED, horizon),
    COLUMN(Pass, "INCARNATION", TEXT, REQUIRED, incarnation),
};
const ControlTable pass_table = TABLE(PASS_TABLE, pass_columns, sizeof(Pass));

static const ControlColumn interest_columns[] = {
    COLUMN(Interest, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(Interest, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(Interest, "SET_NAME", TEXT, KEY, set.name),
    COLUMN(Interest, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(Interest, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(Interest, "SOURCE_OWNER", TEXT, REQUIRED, source.schema),
    COLUMN(Interest, "SOURCE_TABLE", TEXT, REQUIRED, source.name),
    COLUMN(Interest, "CNTL_SERVER", TEXT, REQUIRED, control_server),
    COLUMN(Interest, "TARGET_SERVER", TEXT, REQUIRED, target_server),
    COLUMN(Interest, "TARGET_STRUCTURE", NUMBER, REQUIRED, target_structure),
    COLUMN(Interest, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN(Interest, "SYNCHTIME", TIME, OPTIONAL, synchtime),
    COLUMN(Interest, "JOINED", TEXT, REQUIRED, joined),
    COLUMN(Interest, "READS_CCD", TEXT, REQUIRED, reads_ccd),
};
const ControlTable interest_table = TABLE(INTEREST_TABLE, interest_columns, sizeof(Interest));

static const ControlColumn subscriber_columns[] = {
    COLUMN(Subscriber, "CNTL_ID", TEXT, KEY, set.control_id),
    COLUMN(Subscriber, "APPLY_QUAL", TEXT, KEY, set.qualifier),
    COLUMN(Subscriber, "SET_NAME", TEXT, KEY, set.name),
    COLUMN(Subscriber, "CNTL_SERVER", TEXT, REQUIRED, control_server),
    COLUMN(Subscriber, "TARGET_SERVER", TEXT, REQUIRED, target_server),
    COLUMN(Subscriber, "SYNCHPOINT", NUMBER, REQUIRED, synchpoint),
    COLUMN(Subscriber, "SYNCHTIME", TIME, OPTIONAL, synchtime),
};
const ControlTable subscriber_table = TABLE(SUBSCRIBER_TABLE, subscriber_columns, sizeof(Subscriber));

static const ControlColumn set_columns[] = {
    COLUMN(SetRow, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(SetRow, "SET_NAME", TEXT, KEY, name),
    COLUMN(SetRow, "WHOS_ON_FIRST", TEXT, KEY, whos_on_first),
    COLUMN(SetRow, "SET_TYPE", TEXT, REQUIRED, type),
    COLUMN(SetRow, "ACTIVATE", NUMBER, REQUIRED, activate),
    COLUMN(SetRow, "SOURCE_SERVER", TEXT, REQUIRED, source_server),
    COLUMN(SetRow, "TARGET_SERVER", TEXT, REQUIRED, target_server),
    COLUMN(SetRow, "STATUS", NUMBER, REQUIRED, status),
    COLUMN(SetRow, "LASTRUN", TIME, OPTIONAL, last_run),
    COLUMN(SetRow, "LASTSUCCESS", TIME, OPTIONAL, position.last_success),
    COLUMN(SetRow, "SYNCHPOINT", NUMBER, OPTIONAL, position.synchpoint),
    COLUMN(SetRow, "SYNCHTIME", TIME, OPTIONAL, position.synchtime),
    COLUMN(SetRow, "REPORTED_LASTSUCCESS", TIME, OPTIONAL, reported.last_success),
    COLUMN(SetRow, "REPORTED_SYNCHPOINT", NUMBER, OPTIONAL, reported.synchpoint),
    COLUMN(SetRow, "REPORTED_SYNCHTIME", TIME, OPTIONAL, reported.synchtime),
    COLUMN(SetRow, "ORDER_NUMBER", NUMBER, REQUIRED, order_number),
    COLUMN(SetRow, "ORDER_KIND", TEXT, OPTIONAL, order_kind),
    COLUMN(SetRow, "ORDER_SYNCHPOINT", NUMBER, OPTIONAL, order_synchpoint),
    COLUMN(SetRow, "SOURCE_ID", TEXT, REQUIRED, source_id),
    COLUMN(SetRow, "TARGET_ID", TEXT, REQUIRED, target_id),
    COLUMN(SetRow, "REFRESH_TYPE", TEXT, REQUIRED, timing.type),
    COLUMN(SetRow, "SLEEP_MINUTES", NUMBER, OPTIONAL, timing.interval.minutes),
    COLUMN(SetRow, "SLEEP_MILLISECONDS", NUMBER, OPTIONAL, timing.interval.milliseconds),
    COLUMN(SetRow, "EVENT_NAME", TEXT, OPTIONAL, timing.event),
    COLUMN(SetRow, "LAST_EVENT_TIME", TIME, OPTIONAL, last_event),
    COLUMN(SetRow, "COMMIT_COUNT", NUMBER, OPTIONAL, timing.commit_count),
    COLUMN(SetRow, "MAX_SYNCH_MINUTES", NUMBER, OPTIONAL, timing.block_span.minutes),
    COLUMN(SetRow, "MAX_SYNCH_MILLISECONDS", NUMBER, OPTIONAL, timing.block_span.milliseconds),
    COLUMN(SetRow, "AUX_STMTS", NUMBER, REQUIRED, statements),
    COLUMN(SetRow, "LAST_ERROR", TEXT, OPTIONAL, last_error),
    COLUMN(SetRow, "BLOCKED_OWNER", TEXT, OPTIONAL, blocked_table.schema),
    COLUMN(SetRow, "BLOCKED_TABLE", TEXT, OPTIONAL, blocked_table.name),
    COLUMN(SetRow, "BLOCKED_ROW", TEXT, OPTIONAL, blocked_row),
    COLUMN(SetRow, "RESOLVE", TEXT, OPTIONAL, resolve),
    COLUMN(SetRow, "ADDED_BY", TEXT, REQUIRED, added_by),
};
const ControlTable set_table = TABLE(SET_TABLE, set_columns, sizeof(SetRow));

static const ControlColumn member_columns[] = {
    COLUMN(Member, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(Member, "SET_NAME", TEXT, KEY, set_name),
    COLUMN(Member, "WHOS_ON_FIRST", TEXT, KEY, whos_on_first),
    COLUMN(Member, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(Member, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(Member, "SOURCE_OWNER", TEXT, REQUIRED, source.schema),
    COLUMN(Member, "SOURCE_TABLE", TEXT, REQUIRED, source.name),
    COLUMN(Member, "SOURCE_VIEW_QUAL", NUMBER, REQUIRED, view_qualifier),
    COLUMN(Member, "TARGET_CONDENSED", TEXT, REQUIRED, condensed),
    COLUMN(Member, "TARGET_COMPLETE", TEXT, REQUIRED, complete),
    COLUMN(Member, "TARGET_STRUCTURE", NUMBER, REQUIRED, structure),
    COLUMN(Member, "PREDICATES", TEXT, OPTIONAL, predicates),
    COLUMN(Member, "MEMBER_STATE", TEXT, REQUIRED, state),
    COLUMN(Member, "TARGET_KEY_CHG", TEXT, REQUIRED, key_change),
    COLUMN(Member, "READS_CCD", TEXT, REQUIRED, reads_ccd),
    COLUMN(Member, "ALL_COLUMNS", TEXT, REQUIRED, all_columns),
    COLUMN(Member, "CREATE_TARGET", TEXT, REQUIRED, create_target),
    COLUMN(Member, "LOWER_NAMES", TEXT, REQUIRED, lower_names),
    COLUMN(Member, "ZERO_DATES", TEXT, OPTIONAL, zero_dates),
    COLUMN(Member, "SKIP_BAD_ROWS", TEXT, OPTIONAL, skips),
    COLUMN(Member, "TICKET", TEXT, OPTIONAL, ticket),
    COLUMN(Member, "LINEAGE", TEXT, OPTIONAL, lineage),
};
const ControlTable member_table = TABLE(MEMBER_TABLE, member_columns, sizeof(Member));

static const ControlColumn column_columns[] = {
    COLUMN(MemberColumn, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(MemberColumn, "SET_NAME", TEXT, KEY, set_name),
    COLUMN(MemberColumn, "WHOS_ON_FIRST", TEXT, KEY, whos_on_first),
    COLUMN(MemberColumn, "TARGET_OWNER", TEXT, KEY, target.schema),
    COLUMN(MemberColumn, "TARGET_TABLE", TEXT, KEY, target.name),
    COLUMN(MemberColumn, "TARGET_NAME", TEXT, KEY, target_name),
    COLUMN(MemberColumn, "COL_TYPE", TEXT, REQUIRED, type),
    COLUMN(MemberColumn, "IS_KEY", TEXT, REQUIRED, is_key),
    COLUMN(MemberColumn, "COLNO", NUMBER, REQUIRED, number),
    COLUMN(MemberColumn, "EXPRESSION", TEXT, REQUIRED, expression),
    COLUMN(MemberColumn, "CAST_TYPE", TEXT, OPTIONAL, cast),
};
const ControlTable column_table = TABLE(COLUMN_TABLE, column_columns, sizeof(MemberColumn));

static const ControlColumn choice_columns[] = {
    COLUMN(ChoiceRow, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(ChoiceRow, "SET_NAME", TEXT, KEY, set_name),
    COLUMN(ChoiceRow, "WHOS_ON_FIRST", TEXT, KEY, whos_on_first),
    COLUMN(ChoiceRow, "ITEM_NO", NUMBER, KEY, number),
    COLUMN(ChoiceRow, "ITEM_KIND", TEXT, REQUIRED, kind),
    COLUMN(ChoiceRow, "ITEM_OWNER", TEXT, OPTIONAL, value.schema),
    COLUMN(ChoiceRow, "ITEM_VALUE", TEXT, OPTIONAL, value.name),
};
const ControlTable choice_table = TABLE(CHOICE_TABLE, choice_columns, sizeof(ChoiceRow));

static const ControlColumn trail_columns[] = {
    COLUMN(TrailRow, "APPLY_QUAL", TEXT, REQUIRED, qualifier),
    COLUMN(TrailRow, "SET_NAME", TEXT, REQUIRED, set_name),
    COLUMN(TrailRow, "WHOS_ON_FIRST", TEXT, REQUIRED, whos_on_first),
    COLUMN(TrailRow, "FULL_REFRESH", TEXT, OPTIONAL, full_refresh),
    COLUMN(TrailRow, "EFFECTIVE_MEMBERS", NUMBER, OPTIONAL, effective_members),
    COLUMN(TrailRow, "SET_INSERTED", NUMBER, REQUIRED, inserted),
    COLUMN(TrailRow, "SET_DELETED", NUMBER, REQUIRED, deleted),
    COLUMN(TrailRow, "SET_UPDATED", NUMBER, REQUIRED, updated),
    COLUMN(TrailRow, "SET_REWORKED", NUMBER, REQUIRED, reworked),
    COLUMN(TrailRow, "SET_REJECTED_TRXS", NUMBER, REQUIRED, rejected),
    COLUMN(TrailRow, "STATUS", NUMBER, REQUIRED, status),
    COLUMN(TrailRow, "LASTRUN", TIME, REQUIRED, last_run),
    COLUMN(TrailRow, "LASTSUCCESS", TIME, OPTIONAL, position.last_success),
    COLUMN(TrailRow, "SYNCHPOINT", NUMBER, OPTIONAL, position.synchpoint),
    COLUMN(TrailRow, "SYNCHTIME", TIME, OPTIONAL, position.synchtime),
    COLUMN(TrailRow, "SOURCE_SERVER", TEXT, REQUIRED, source_server),
    COLUMN(TrailRow, "SOURCE_OWNER", TEXT, OPTIONAL, source.schema),
    COLUMN(TrailRow, "SOURCE_TABLE", TEXT, OPTIONAL, source.name),
    COLUMN(TrailRow, "TARGET_SERVER", TEXT, REQUIRED, target_server),
    COLUMN(TrailRow, "TARGET_OWNER", TEXT, OPTIONAL, target.schema),
    COLUMN(TrailRow, "TARGET_TABLE", TEXT, OPTIONAL, target.name),
    COLUMN(TrailRow, "ENDTIME", TIME, REQUIRED, end_time),
    COLUMN(TrailRow, "SQLSTATE", TEXT, OPTIONAL, sqlstate),
    COLUMN(TrailRow, "APPERRM", TEXT, OPTIONAL, message),
    COLUMN(TrailRow, "WRITE_METHOD", TEXT, OPTIONAL, write_method),
    COLUMN(TrailRow, "REFRESH_REASON", TEXT, OPTIONAL, refresh_reason),
    COLUMN(TrailRow, "ASNLOAD", TEXT, OPTIONAL, load_exit),
    COLUMN(TrailRow, "EVENT_NAME", TEXT, OPTIONAL, event),
};
const ControlTable trail_table = TABLE(TRAIL_TABLE, trail_columns, sizeof(TrailRow));

static const ControlColumn statement_columns[] = {
    COLUMN(SetStatement, "APPLY_QUAL", TEXT, KEY, qualifier),
    COLUMN(SetStatement, "SET_NAME", TEXT, KEY, set_name),
    COLUMN(SetStatement, "WHOS_ON_FIRST", TEXT, KEY, whos_on_first),
    COLUMN(SetStatement, "BEFORE_OR_AFTER", TEXT, KEY, when),
    COLUMN(SetStatement, "STMT_NUMBER", NUMBER, KEY, number),
    COLUMN(SetStatement, "EI_OR_CALL", TEXT, REQUIRED, how),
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
    COLUMN(LeaseRow, "PROCESS_ID", NUMBER, OPTIONAL, process),
    COLUMN(LeaseRow, "HEARTBEAT", TIME, OPTIONAL, heartbeat),
    COLUMN(LeaseRow, "CHALLENGE", TEXT, OPTIONAL, challenge),
    COLUMN(LeaseRow, "STOP_COUNT", NUMBER, REQUIRED, stops),
};
const ControlTable lease_table = TABLE(LEASE_TABLE, lease_columns, sizeof(LeaseRow));

static const ControlColumn parameter_columns[] = {
    COLUMN(CaptureParameters, "RETENTION_LIMIT", NUMBER, OPTIONAL, retention_minutes),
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
    COLUMN(Skipped, "APPERRM", TEXT, OPTIONAL, message),
    COLUMN(Skipped, "SYNCHPOINT", NUMBER, OPTIONAL, synchpoint),
    COLUMN(Skipped, "COPIES", NUMBER, OPTIONAL, copies),
    COLUMN(Skipped, "ROW_KEY", TEXT, OPTIONAL, key),
    COLUMN(Skipped, "ROW_IMAGE", TEXT, OPTIONAL, image),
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
    COLUMN(ProgressRow, "INCARNATION", TEXT, OPTIONAL, incarnation),
    COLUMN(ProgressRow, "PASS_SYNCHPOINT", NUMBER, OPTIONAL, pass),
    COLUMN(ProgressRow, "PASS_TOKEN", TEXT, OPTIONAL, pass_token),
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
    COLUMN(Conflict, "REJ_CODE", NUMBER, REQUIRED, code),
    COLUMN(Conflict, "LOGMARKER", TIME, OPTIONAL, made),
    COLUMN(Conflict, "FOUND_TIME", TIME, REQUIRED, found),
    COLUMN(Conflict, "APPERRM", TEXT, REQUIRED, message),
};
const ControlTable conflict_table = TABLE(CONFLICT_TABLE, conflict_columns, sizeof(Conflict));

static const ControlColumn conflict_row_columns[] = {
    COLUMN(ConflictRow, "CONFLICT_ID", TEXT, KEY, id),
    COLUMN(ConflictRow, "ROW_NO", NUMBER, KEY, number),
    COLUMN(ConflictRow, "SOURCE_OWNER", TEXT, REQUIRED, table.schema),
    COLUMN(ConflictRow, "SOURCE_TABLE", TEXT, REQUIRED, table.name),
    COLUMN(ConflictRow, "ROW_HASH", TEXT, REQUIRED, row),
    COLUMN(ConflictRow, "ROW_KEY", TEXT, REQUIRED, key),
    COLUMN(ConflictRow, "CLASHES", TEXT, REQUIRED, clash),
    COLUMN(ConflictRow, "BEFORE_IMAGE", TEXT, OPTIONAL, before),
    COLUMN(ConflictRow, "REPLICA_IMAGE", TEXT, OPTIONAL, replica),
    COLUMN(ConflictRow, "MASTER_IMAGE", TEXT, OPTIONAL, master),
};
const ControlTable conflict_row_table = TABLE(CONFLICT_ROW_TABLE, conflict_row_columns, sizeof(ConflictRow));

/* These three are used by SQL alone. The first exists to be locked, and the second serves triggers that have
 * no other source of numbers. */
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

static const ControlColumn units_columns[] = {
    SQL_COLUMN("IBMSNAP_COMMITSEQ", NUMBER, KEY),
    SQL_COLUMN("IBMSNAP_UOWID", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_LOGMARKER", TIME, REQUIRED),
    SQL_COLUMN("IBMSNAP_FIRST_INTENTSEQ", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_LAST_INTENTSEQ", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_CHANGES", NUMBER, REQUIRED),
    SQL_COLUMN("IBMSNAP_REJ_CODE", TEXT, REQUIRED),
};
static const ControlTable units_table = TABLE(UNITS_TABLE, units_columns, 0);

const ControlTable *const control_tables[] = {
    &server_table,
    &register_table,
    &extension_table,
    &pass_table,
    &interest_table,
    &subscriber_table,
    &set_table,
    &member_table,
    &column_table,
    &statement_table,
    &event_table,
    &lease_table,
    &parameter_table,
    &skipped_table,
    &trail_table,
    &progress_table,
    &conflict_table,
    &conflict_row_table,
    &lock_table,
    &counter_table,
    &units_table,
    &choice_table,
    NULL,
};

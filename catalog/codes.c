#include "catalog/codes.h"

const Codes added_by_codes = {
    {[ADDED_BY_ADMIN] = "ADMIN", [ADDED_BY_REPLICATE] = "REPLICATE", [ADDED_BY_VIEW] = "VIEW"}};
const Codes answer_codes = {{[ANSWER_YES] = "Y", [ANSWER_NO] = "N"}};
const Codes condensed_codes = {{[CONDENSED_YES] = "Y", [CONDENSED_NO] = "N", [CONDENSED_AGGREGATE] = "A"}};
const Codes capture_kind_codes = {
    {[CAPTURE_TRIGGERS] = "T", [CAPTURE_VIEW] = "V", [CAPTURE_CCD] = "C", [CAPTURE_NOTHING] = "N"}};
const Codes set_type_codes = {{[READ_ONLY_SET] = "R", [TWO_WAY_SET] = "U"}};
const Codes direction_codes = {{[SOURCE_FIRST] = "S", [REPLICA_FIRST] = "F"}};
const Codes trigger_mode_codes = {
    {[TRIGGERS_AUTO] = "AUTO", [TRIGGERS_FIRE] = "FIRE", [TRIGGERS_SKIP] = "SKIP"}};
const Codes resolve_policy_codes = {
    {[RESOLVE_MASTER] = "MASTER", [RESOLVE_REPLICA] = "REPLICA", [RESOLVE_MERGE] = "MERGE"}};
const Codes order_kind_codes = {{[ORDER_REFRESH] = "R", [ORDER_START] = "S"}};
const Codes refresh_type_codes = {{[TIMING_INTERVAL] = "R", [TIMING_EVENT] = "E", [TIMING_BOTH] = "B"}};
const Codes statement_place_codes = {{[AT_SOURCE] = "S", [BEFORE_CHANGES] = "B", [AFTER_CHANGES] = "A"}};
const Codes statement_form_codes = {{[RUN_AS_SQL] = "E", [RUN_AS_CALL] = "C"}};
const Codes member_status_codes = {
    {[MEMBER_NEW] = "N", [MEMBER_LOADED] = "L", [MEMBER_IN_STEP] = "S", [MEMBER_DISABLED] = "D"}};
const Codes creation_codes = {{[CREATION_NONE] = "N", [CREATION_BARE] = "K", [CREATION_FULL] = "Y"}};
const Codes column_choice_codes = {{[COLUMNS_ALL] = "ALL", [COLUMNS_LISTED] = "LIST"}};
const Codes column_kind_codes = {{[COLUMN_UNKNOWN] = "?",
                                  [COLUMN_AFTER] = "A",
                                  [COLUMN_BEFORE] = "B",
                                  [COLUMN_CALCULATED] = "C",
                                  [COLUMN_FUNCTION] = "F",
                                  [COLUMN_OLD_KEY] = "P",
                                  [COLUMN_RECORD_NUMBER] = "R",
                                  [COLUMN_TAG] = "T"}};
const Codes conflict_level_codes = {
    {[CONFLICT_NONE] = "0", [CONFLICT_STANDARD] = "1", [CONFLICT_ENHANCED] = "2"}};

const char *flag_code(bool flag)
{
    return flag ? "Y" : "N";
}

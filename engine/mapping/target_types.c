#include "engine/mapping/target_types.h"

#define MARKERS                                                                                              \
    {                                                                                                        \
        {"IBMSNAP_LLOGMARKER", FILL_TIME, "min"},                                                            \
        {                                                                                                    \
            "IBMSNAP_HLOGMARKER", FILL_TIME, "max"                                                           \
        }                                                                                                    \
    }

static const TargetType types[] = {
    {"user copy", STRUCTURE_USER_COPY, .always_unique = true, .not_unique = MSG_UNIQUE_USER_COPY},
    {"replica", STRUCTURE_REPLICA, .always_unique = true, .not_unique = MSG_UNIQUE_REPLICA},
    {"point-in-time table", STRUCTURE_POINT_IN_TIME, .always_unique = true,
     .not_unique = MSG_UNIQUE_POINT_IN_TIME, .takes_record_numbers = true,
     .overhead = {{TIME_COLUMN, FILL_TIME, NULL}}},
    {"CCD", STRUCTURE_CCD, .takes_record_numbers = true,
     .overhead = {{UNIT_COLUMN, FILL_UNIT, NULL},
                  {SEQUENCE_COLUMN, FILL_SEQUENCE, NULL},
                  {OPERATION_COLUMN, FILL_OPERATION, NULL},
                  {TIME_COLUMN, FILL_TIME, NULL}}},
    {"base aggregate", STRUCTURE_BASE_AGGREGATE, .aggregate = true, .overhead = MARKERS},
    {"change aggregate", STRUCTURE_CHANGE_AGGREGATE, .aggregate = true, .overhead = MARKERS},
};

const TargetType *target_type(int64_t structure)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].structure == structure)
            return &types[i];
    return NULL;
}

bool target_type_reserves(const TargetType *type, const char *column)
{
    for (size_t i = 0; type && type->overhead[i].name; i++)
        if (text_equal_fold(type->overhead[i].name, column))
            return true;
    return false;
}

Column overhead_column(const Session *session, const char *name, Fill fill, Arena *arena)
{
    const Type type = fill == FILL_TIME        ? (Type){.kind = TYPE_INSTANT}
                      : fill == FILL_OPERATION ? (Type){.kind = TYPE_TEXT, .length = 1}
                                               : (Type){.kind = TYPE_INTEGER};
    Column column = {.name = name};
    session->dialect->schema->declare(session, &column, &type, arena);
    return column;
}

Retention member_retention(const Member *member)
{
    if (member->condensed != CONDENSED_YES)
        return KEEP_ALL;
    return member->structure == STRUCTURE_CCD ? KEEP_LAST : KEEP_CURRENT;
}

bool member_has_history(const Member *member)
{
    return member->structure != STRUCTURE_BASE_AGGREGATE &&
           (member_retention(member) == KEEP_ALL || !member->complete);
}

#include "engine/setup/authority.h"

#include "base/text.h"
#include "catalog/tables.h"
#include "dialects/rights.h"
#include "engine/capture/source.h"

#define READ RIGHT_READ
#define UPDATE (RIGHT_READ | RIGHT_UPDATE)
#define APPEND (RIGHT_READ | RIGHT_INSERT)
#define DELETE (RIGHT_READ | RIGHT_DELETE)
#define APPEND_DELETE (APPEND | DELETE)
#define WRITE RIGHT_WRITE

/*
 * The rights are in the order of Authority. All four put changes in commit order, so all write the tables
 * that record it.
 */
static const struct {
    const char *table;
    unsigned rights[AUTHORITY_COUNT];
} needs[] = {
    {SERVER_TABLE, {READ | RIGHT_CREATE_BESIDE, READ, READ, READ}},
    {LOCK_TABLE, {UPDATE, UPDATE, UPDATE, UPDATE}},
    {PASS_TABLE, {APPEND_DELETE, APPEND_DELETE, APPEND_DELETE, APPEND_DELETE}},
    {UNITS_TABLE, {WRITE, WRITE, WRITE, WRITE}},
    {REGISTER_TABLE, {WRITE, UPDATE, UPDATE, UPDATE}},
    {EXTENSION_TABLE, {WRITE, UPDATE, UPDATE, UPDATE}},
    {PRUNE_CONTROL_TABLE, {UPDATE, WRITE, UPDATE, UPDATE | RIGHT_INSERT}},
    {SUBSCRIBER_TABLE, {READ, WRITE, READ, UPDATE | RIGHT_INSERT}},
    {PARAMETER_TABLE, {READ, READ, APPEND_DELETE, READ}},
    {LEASE_TABLE, {0, READ, UPDATE | RIGHT_INSERT, UPDATE | RIGHT_INSERT}},
    {SET_TABLE, {0, WRITE, 0, UPDATE}},
    {MEMBER_TABLE, {0, WRITE, 0, UPDATE}},
    {COLUMN_TABLE, {0, WRITE, 0, READ}},
    {CHOICE_TABLE, {0, WRITE, 0, READ}},
    {STATEMENT_TABLE, {0, WRITE, 0, READ}},
    {EVENT_TABLE, {0, WRITE, 0, APPEND}},
    {TRAIL_TABLE, {0, DELETE, 0, APPEND_DELETE}},
    {PROGRESS_TABLE, {0, WRITE, 0, UPDATE | RIGHT_INSERT}},
    {SKIPPED_TABLE, {0, WRITE, 0, WRITE}},
    {CONFLICT_TABLE, {0, WRITE, 0, WRITE}},
    {CONFLICT_ROW_TABLE, {0, WRITE, 0, WRITE}},
};

const char *authority_control_table(size_t index)
{
    return index < COUNT_OF(needs) ? needs[index].table : NULL;
}

unsigned authority_needs(Authority authority, const char *table)
{
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (text_equal(needs[i].table, table))
            return needs[i].rights[authority];
    return 0;
}

#include "engine/setup/authority.h"

#include "base/text.h"
#include "catalog/tables.h"
#include "dialects/rights.h"
#include "engine/capture/change.h"

#define READ RIGHT_READ
#define EDIT (RIGHT_READ | RIGHT_UPDATE)
#define POST (RIGHT_READ | RIGHT_INSERT)
#define PRUNE (RIGHT_READ | RIGHT_DELETE)
#define KEEP (POST | PRUNE)
#define WRITE RIGHT_WRITE

/* In the order of Authority. Each of the four puts changes into commit order, and so writes passes and units.
 */
static const struct {
    const char *table;
    unsigned rights[AUTHORITY_COUNT];
} needs[] = {
    {SERVER_TABLE, {READ | RIGHT_CREATE_BESIDE, READ, READ, READ}},
    {LOCK_TABLE, {EDIT, EDIT, EDIT, EDIT}},
    {PASS_TABLE, {KEEP, KEEP, KEEP, KEEP}},
    {UNITS_TABLE, {WRITE, WRITE, WRITE, WRITE}},
    {REGISTER_TABLE, {WRITE, EDIT, EDIT, EDIT}},
    {EXTENSION_TABLE, {WRITE, EDIT, EDIT, EDIT}},
    {PRUNE_CONTROL_TABLE, {EDIT, WRITE, EDIT, EDIT | RIGHT_INSERT}},
    {SUBSCRIBER_TABLE, {READ, WRITE, READ, EDIT | RIGHT_INSERT}},
    {PARAMETER_TABLE, {READ, READ, KEEP, READ}},
    {LEASE_TABLE, {0, READ, EDIT | RIGHT_INSERT, EDIT | RIGHT_INSERT}},
    {SET_TABLE, {0, WRITE, 0, EDIT}},
    {MEMBER_TABLE, {0, WRITE, 0, EDIT}},
    {COLUMN_TABLE, {0, WRITE, 0, READ}},
    {CHOICE_TABLE, {0, WRITE, 0, READ}},
    {STATEMENT_TABLE, {0, WRITE, 0, READ}},
    {EVENT_TABLE, {0, WRITE, 0, POST}},
    {TRAIL_TABLE, {0, PRUNE, 0, KEEP}},
    {PROGRESS_TABLE, {0, WRITE, 0, EDIT | RIGHT_INSERT}},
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

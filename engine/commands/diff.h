/* dpr diff: compares the definitions of the tables that 'dpr verify' would compare. */
#ifndef DPR_ENGINE_COMMANDS_DIFF_H
#define DPR_ENGINE_COMMANDS_DIFF_H

#include "engine/schema/differences.h"
#include "engine/verify/verify.h"

MUST_CHECK bool diff_command_tables(Context *ctx, const TableSelection *table_selection,
                                    SchemaDifferences *differences, Error *error);
MUST_CHECK bool diff_command_sets(Context *ctx, const SetChoice *choice, SchemaDifferences *differences,
                                  Error *error);

#endif

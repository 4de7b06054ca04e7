/* What dpr verify has found, for people and as JSON. Neither holds more than a page of rows in memory. */
#ifndef DPR_CLI_FINDINGS_H
#define DPR_CLI_FINDINGS_H

#include "cli/terminal.h"
#include "engine/verify/findings.h"

/* The rows that differ, then a line for each table. With --quiet, only the tables that are not equal. */
MUST_CHECK bool findings_print(Terminal *terminal, const Findings *findings, bool with_skipped, Error *error);
MUST_CHECK bool findings_print_json(Terminal *terminal, const Findings *findings, Error *error);

#endif

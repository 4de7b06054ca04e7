/*
 * What dpr adds to each connection of the system's libsqlite3, over either transport. An ODBC driver that has
 * a copy of SQLite of its own goes without.
 *
 * A file may name collations that only its application defines. SQLite then refuses statements that would
 * compare nothing, such as a scan of a WITHOUT ROWID table. So each gets a stub, which lets a statement be
 * compiled, and makes it fail if it does compare two values. No index is ever written in a wrong order.
 */
#ifndef DPR_DRIVERS_LIBSQLITE_EXTENSION_H
#define DPR_DRIVERS_LIBSQLITE_EXTENSION_H

#include "base/error.h"

/* An SQL function: a 30-bit hash of its arguments, so that a sum of them cannot overflow. */
#define SQLITE_HASH_FUNCTION "dpr_hash"

/* An SQL function: whether its argument is one valid statement. It does not run it. */
#define SQLITE_COMPILES_FUNCTION "dpr_compiles"

/* Only a stub finds these two texts equal, and comparing them is no failure. */
#define SQLITE_STUB_PROBE_LEFT "dpr: is this collation a stub"
#define SQLITE_STUB_PROBE_RIGHT "only a stub says yes"

/* Call it before this thread opens a connection. Do without stubs where the user loads an extension, as a
 * stub could hide one of its collations. */
void sqlite_extension_install(bool with_stubs);
/* After each call that ran a statement: fails if a stub was asked to compare, or the VFS has refused a read.
 * It replaces any earlier error. */
MUST_CHECK bool sqlite_extension_check(Error *error);
/* Runs the statements on a new connection with SQLite's default settings. Returns whether all of them ran. */
bool sqlite_extension_run(const char *file, const char *statements);
/* NULL where the library is not the system's. */
const char *sqlite_extension_library_version(void);

#endif

/* Checks the drivers, odbc.ini and dpr.conf. It connects to nothing, and must be alone in reading those
 * files. */
#ifndef DPR_DRIVERS_INSTALLATION_H
#define DPR_DRIVERS_INSTALLATION_H

#include "base/remarks.h"

void installation_check(Remarks *remarks);

#endif

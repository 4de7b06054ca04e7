/*
 * Reads the changes of a table whose triggers do not record the row that an insert replaces under its key
 * (see Recording.plain), and adds the images that make their sum right.
 */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_REPLACED_H
#define DPR_ENGINE_CAPTURE_CHANGE_REPLACED_H

#include "engine/capture/source.h"

/* As SourceOps.read, for a plain copy. An insert that is left may find its key at the target. */
MUST_CHECK bool change_replaced_read(const ChangeRequest *request, ImageVisitor *visit, void *context,
                                     Error *error);

#endif

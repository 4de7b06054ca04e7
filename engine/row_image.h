/*
 * A row as text that can be stored and read back exactly: a JSON object by the target's column names. NULL,
 * integers and plain text are themselves. The rest are {"real": "0.1"}, {"bytes": HEX}, and {"text": HEX} for
 * text that JSON cannot hold.
 */
#ifndef DPR_ENGINE_ROW_IMAGE_H
#define DPR_ENGINE_ROW_IMAGE_H

#include "engine/load/mapping.h"

const char *row_image_write(const Mapping *mapping, const Value *row, Arena *arena);
/* NULL where the text is damaged, or is of a member with other columns. */
Value *row_image_read(const Mapping *mapping, const char *image, Arena *arena);

#endif

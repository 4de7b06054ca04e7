/*
 * Changes that stand as rows in CCD tables, which another set or another program fills. A position is the
 * IBMSNAP_COMMITSEQ of those rows, and the CCD's registration says how far it is filled. A condensed CCD is
 * whole only at that very position, so a backlog is never cut into blocks.
 */
#ifndef DPR_ENGINE_CAPTURE_CCD_SOURCE_H
#define DPR_ENGINE_CAPTURE_CCD_SOURCE_H

#include "engine/capture/source.h"

extern const SourceOps ccd_source;

#endif

/*
 * The change source for CCD tables, which another set or another program fills. A position is the
 * IBMSNAP_COMMITSEQ of their rows, and a CCD's registration says how far it is filled. A condensed CCD is
 * consistent only at exactly that position, so a backlog is never cut into blocks.
 */
#ifndef DPR_ENGINE_CAPTURE_CCD_SOURCE_H
#define DPR_ENGINE_CAPTURE_CCD_SOURCE_H

#include "engine/capture/source.h"

extern const SourceOps ccd_source;

#endif

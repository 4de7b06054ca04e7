/* The progress bar: one line of a terminal on standard error, drawn over and over. */
#ifndef DPR_CLI_OUTPUT_PROGRESS_BAR_H
#define DPR_CLI_OUTPUT_PROGRESS_BAR_H

#include "base/log.h"

/* A zeroed ProgressBar is not on the screen. */
typedef struct ProgressBar {
    Buffer title;
    size_t width; /* of the line on the screen */
    int64_t drawn_at;
} ProgressBar;

/* Draws a new activity or table at once, and the same one a few times a second. */
void progress_bar_show(ProgressBar *bar, const Progress *progress);
/* Leaves the cursor at the start of an empty line, and frees the bar. */
void progress_bar_erase(ProgressBar *bar);

#endif

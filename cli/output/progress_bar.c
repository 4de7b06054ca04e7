#include "cli/output/progress_bar.h"

#include "base/clock.h"
#include "cli/output/display.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_COLUMNS = 80,
    TITLE_WIDTH = 32,
    GAUGE_WIDTH = 20
};

#define REDRAW_INTERVAL (100 * MILLISECOND)

static size_t screen_columns(void)
{
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : DEFAULT_COLUMNS;
}

static void add_gauge(Buffer *line, const Progress *progress)
{
    /* The total is an estimate, so having passed it does not mean being done. */
    const int percent = progress->done == progress->expected ? 100
                        : progress->done > progress->expected
                            ? 99
                            : (int)(100.0 * (double)progress->done / (double)progress->expected);
    buffer_add(line, " [");
    for (int i = 0; i < GAUGE_WIDTH; i++)
        buffer_add_char(line, i < percent * GAUGE_WIDTH / 100 ? '#' : '-');
    buffer_format(line, "] %3d%%", percent);
}

/* Blanks overwrite the old line, which works on any terminal. The line is cut so that it cannot wrap. */
static void draw(ProgressBar *bar, const Progress *progress)
{
    Buffer line = {0};
    const char *title = buffer_text(&bar->title);
    buffer_append(&line, title, display_prefix(title, TITLE_WIDTH));
    buffer_format(&line, "%*s", (int)(TITLE_WIDTH - display_width(buffer_text(&line))), "");
    if (progress->expected > 0)
        add_gauge(&line, progress);
    buffer_format(&line, "  %" PRId64 " row%s", progress->done, text_plural(progress->done));
    buffer_truncate(&line, display_prefix(buffer_text(&line), screen_columns() - 1));

    const size_t width = display_width(buffer_text(&line));
    fprintf(stderr, "\r%s%*s", buffer_text(&line), (int)(bar->width > width ? bar->width - width : 0), "");
    bar->width = width;
    bar->drawn_at = clock_ticks();
    buffer_free(&line);
}

void progress_bar_show(ProgressBar *bar, const Progress *progress)
{
    Buffer title = {0};
    buffer_format(&title, "%s ", progress->activity);
    display_escape(&title, progress->table, strlen(progress->table), ESCAPE_LINE);
    const bool due = !text_equal(buffer_text(&title), buffer_text(&bar->title)) ||
                     clock_ticks() - bar->drawn_at >= REDRAW_INTERVAL;
    buffer_free(&bar->title);
    bar->title = title;
    if (due)
        draw(bar, progress);
}

void progress_bar_erase(ProgressBar *bar)
{
    if (bar->width > 0)
        fprintf(stderr, "\r%*s\r", (int)bar->width, "");
    buffer_free(&bar->title);
    *bar = (ProgressBar){0};
}

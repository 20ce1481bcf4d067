/* Messages and the progress bar. */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "command.h"

/* In one piece, so that a console neither flickers nor meets half of a character. */
SW_PRINTF(1) static void show(const char *format, ...)
{
    char text[3 * sizeof(shapwise_error)];
    va_list list;

    va_start(list, format);
    (void)vsnprintf(text, sizeof text, format, list);
    va_end(list);
    (void)sw_write(SW_STDERR, text, strlen(text));
}

void say(const char *format, ...)
{
    unsigned char line[2 * sizeof(shapwise_error)];
    va_list list;

    va_start(list, format);
    (void)vsnprintf((char *)line, sizeof line, format, list);
    va_end(list);
    for (unsigned char *at = line; *at; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) /* the C1 controls */
            at[0] = at[1] = '?';
        else if (*at < 0x20 || *at == 0x7F)
            *at = '?';
    }
    progress_clear();
    show("shapwise: %s\n", (const char *)line);
}

enum { BAR_WIDTH = 20 };

static struct {
    bool enabled, shown;
    size_t rows_done;
    double from, to;
    double stage_began, stage_fraction, last_fraction, drawn;
} bar = {.to = 1};

int terminal_width(int descriptor)
{
    const int columns = sw_terminal_columns(descriptor);

    return columns < 0 ? 0 : columns >= 20 ? columns : 80;
}

static void describe_time_left(double fraction, double now, char *text, size_t size)
{
    const double gained = fraction - bar.stage_fraction, spent = now - bar.stage_began;

    if (bar.from < 0) {
        (void)snprintf(text, size, "%zu rows done", bar.rows_done);
    } else if (gained > 1e-6 && spent > 0.5) {
        const long left = lround(fmin(ceil(spent / gained * (1 - fraction)), 1e8));

        if (left >= 3600)
            (void)snprintf(text, size, "%ld h %ld min left", left / 3600, left / 60 % 60);
        else if (left >= 60)
            (void)snprintf(text, size, "%ld min %ld s left", left / 60, left % 60);
        else
            (void)snprintf(text, size, "%ld s left", left);
    }
}

static void draw(const char *stage, double fraction, double now)
{
    const int width = terminal_width(SW_STDERR), filled = (int)(fraction * BAR_WIDTH);
    char left[48] = "", line[256];

    describe_time_left(fraction, now, left, sizeof left);
    (void)snprintf(line, sizeof line, "%s [%.*s%*s] %3.0f%% %s", stage, filled,
                   "####################", BAR_WIDTH - filled, "", 100 * fraction, left);
    show("\r%.*s\033[K", width - 1, line);
    bar.shown = true;
    bar.drawn = now;
}

static int report(void *unused, const char *stage, double part)
{
    (void)unused;
    if (bar.enabled) {
        const double now = sw_seconds_now();
        const double whole = bar.from < 0 ? part : bar.from + part * (bar.to - bar.from);
        const double fraction = fmin(fmax(whole, 0), 1);

        if (fraction < bar.last_fraction - 0.5) { /* another stage has begun */
            bar.stage_began = now;
            bar.stage_fraction = fraction;
        }
        bar.last_fraction = fraction;
        if (now - bar.drawn > 0.1)
            draw(stage, fraction, now);
    }
    return sw_interrupted();
}

void progress_start(shapwise_options *options, bool quiet)
{
    bar.enabled = !quiet && terminal_width(SW_STDERR);
    bar.stage_began = bar.drawn = sw_seconds_now();
    shapwise_options_set_progress(options, report, NULL);
}

void progress_place(size_t rows_done, double from, double to)
{
    if (rows_done == 0) {
        bar.stage_began = sw_seconds_now();
        bar.stage_fraction = bar.last_fraction = fmax(from, 0);
    }
    bar.rows_done = rows_done;
    bar.from = from;
    bar.to = to;
}

void progress_clear(void)
{
    if (bar.shown)
        show("\r\033[K");
    bar.shown = false;
}

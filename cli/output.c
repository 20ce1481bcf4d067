#include "output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "message.h"
#include "progress.h"

enum { MOST_LINES_SAID = 10 };

static const char *format_of_extension(const char *path)
{
    static const char *const formats[][2] = {{".jsonl", "jsonl"},
                                             {".json", "jsonl"},
                                             {".csv", "csv"},
                                             {".html", "html"},
                                             {".htm", "html"},
                                             {".txt", "pretty"},
                                             /* Refused, rather than filled with something else. */
                                             {".tsv", "tsv"},
                                             {".parquet", "parquet"},
                                             {".xlsx", "xlsx"}};
    const char *extension = path ? strrchr(path, '.') : NULL;

    for (size_t i = 0; extension && i < sizeof formats / sizeof *formats; i++)
        if (strcasecmp(extension, formats[i][0]) == 0)
            return formats[i][1];
    return NULL;
}

static shapwise_status fit_terminal(const arguments *given, int width, shapwise_error *error)
{
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    const bool plain = (no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0);
    shapwise_status status = SHAPWISE_OK;
    char number[16];

    (void)snprintf(number, sizeof number, "%d", width);
    if (!option_value(given, "width"))
        status = shapwise_options_set(given->options, "width", number, error);
    if (status == SHAPWISE_OK && !option_value(given, "color") && !plain)
        status = shapwise_options_set(given->options, "color", "true", error);
    return status;
}

shapwise_status output_open(output *out, const arguments *given, const char *path,
                            const char *fallback, shapwise_error *error)
{
    *out = (output){.to = destination_at(path), .quiet = flag_value(given, FLAG_QUIET) != NULL};

    const int width = out->to.path ? 0 : terminal_width(STDOUT_FILENO);
    const char *format = option_value(given, "format");

    if (!format)
        format = format_of_extension(out->to.path);
    if (!format)
        format = fallback ? fallback : width ? "pretty" : "jsonl";
    out->format = format;
    out->shows_errors = !out->to.path && strcmp(format, "pretty") == 0;

    shapwise_status status = shapwise_options_set(given->options, "format", format, error);

    if (status == SHAPWISE_OK && width)
        status = fit_terminal(given, width, error);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_create(given->options, destination_write, &out->to, &out->writer,
                                        error);
    return status;
}

/* What would otherwise lie unseen in a file or a pipe. */
static void point_out(output *out, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_ERROR && ++out->bad_rows <= MOST_LINES_SAID &&
        !out->shows_errors)
        say("row %" PRIu64 ": %s", record->index, record->error);
    for (size_t i = 0; i < record->n_notes && !out->quiet && !out->shows_errors; i++) {
        if (++out->notes_said <= MOST_LINES_SAID)
            say("row %" PRIu64 ": %s", record->index, record->notes[i]);
        else if (out->notes_said == MOST_LINES_SAID + 1)
            say("further notes are in the results only");
    }
}

shapwise_status output_write(output *out, const shapwise_results *results, shapwise_error *error)
{
    const size_t count = shapwise_results_count(results);

    progress_clear();

    const shapwise_status status = shapwise_writer_write(out->writer, results, 0, count, error);

    for (size_t i = 0; i < count; i++)
        point_out(out, shapwise_results_get(results, i));
    return destination_status(&out->to, status, error);
}

shapwise_status output_close(output *out, shapwise_status status, shapwise_error *error)
{
    progress_clear();
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(out->writer, error);
    shapwise_writer_free(out->writer);
    return destination_close(&out->to, status, error);
}

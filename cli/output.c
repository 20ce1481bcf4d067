/* Where results go, and in which format. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"

enum { MOST_LINES_SAID = 10 };

static const char *format_of_extension(const char *path)
{
    static const char *const formats[][2] = {{".jsonl", "jsonl"},
                                             {".json", "jsonl"},
                                             {".csv", "csv"},
                                             {".html", "html"},
                                             {".htm", "html"},
                                             {".txt", "pretty"},
                                             {".parquet", "parquet"},
                                             {".pq", "parquet"},
                                             {".arrow", "arrow"},
                                             {".feather", "arrow"},
                                             /* Refused, rather than filled with something else. */
                                             {".tsv", "tsv"},
                                             {".xlsx", "xlsx"}};
    const char *extension = path ? strrchr(path, '.') : NULL;

    for (size_t i = 0; extension && i < LENGTH(formats); i++)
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

static sw_file_facts facts_of(const char *path, int stream)
{
    return path && strcmp(path, "-") != 0 ? sw_facts_of_path(path) : sw_facts_of_descriptor(stream);
}

/* Whether `input` and `output_path`, or for "-" or NULL their standard streams, are one regular
 * file. */
static bool same_file(const char *input, const char *output_path)
{
    const sw_file_facts read = facts_of(input, SW_STDIN);

    return read.kind == SW_REGULAR_FILE && sw_same_file(read, facts_of(output_path, SW_STDOUT));
}

bool can_be_read_back(const char *path)
{
    return facts_of(path, -1).kind == SW_REGULAR_FILE && !same_file(path, NULL);
}

shapwise_status check_is_no_argument(const arguments *given, const char *path,
                                     shapwise_error *error)
{
    for (size_t i = 0; i < given->n_settings; i++) {
        const shapwise_option_info *option = given->settings[i].option;

        if (option != &flags[FLAG_OUTPUT] &&
            (option_takes(option, "FILE") || option_takes(option, "MODEL")) &&
            same_file(given->settings[i].value, path))
            return fail(error, SHAPWISE_USAGE,
                        "writing %s would overwrite a file that this run reads, as --%s; choose "
                        "another output",
                        path ? path : "the standard output", option->name);
    }
    return SHAPWISE_OK;
}

static const char *obstacle_to_resuming(const output *out, const arguments *given,
                                        const char *format)
{
    const char *summary = option_value(given, "summary");

    if (!(given->command->flags >> FLAG_RESUME & 1) || !flag_value(given, FLAG_INPUT) ||
        !out->regular)
        return "needs --input, and a regular file as --output";
    if ((summary && strcmp(summary, "true") == 0) ||
        (strcmp(format, "jsonl") != 0 && strcmp(format, "csv") != 0))
        return "continues rows in JSON Lines or CSV; for a page, a summary or the pretty view, "
               "write JSON Lines and give them to `shapwise report`";
    return NULL;
}

/* Returns how many of the bytes the earlier run has written already. */
static size_t compare_with_earlier(output *out, const char *bytes, size_t size)
{
    char piece[1 << 14];
    size_t done = 0;

    while (!out->differs && done < size && out->written.size + done < out->kept) {
        const size_t wanted = size - done < sizeof piece ? size - done : sizeof piece;
        const int64_t got =
            sw_read_at(fileno(out->earlier), piece, wanted, out->written.size + done);

        out->differs = got <= 0 || memcmp(piece, bytes + done, (size_t)got) != 0;
        done += out->differs ? 0 : (size_t)got;
    }
    return done;
}

static int take_bytes(void *context, const char *bytes, size_t size)
{
    output *out = context;
    const size_t known = compare_with_earlier(out, bytes, size);

    if (out->differs)
        return 1;
    sw_interrupt_defer(out->regular); /* a pipe may never take the rest */
    out->failed = shapwise_file_write(out->file, bytes + known, size - known) != 0;
    sw_interrupt_defer(false);
    if (!out->failed && !out->obstacle)
        digest_add(&out->written, bytes, size);
    return out->failed;
}

/* The file's own failure, if it had one, or else `status`. */
static shapwise_status first_failure(output *out, shapwise_status status, shapwise_error *error)
{
    if (out->differs)
        return fail(error, SHAPWISE_INVALID,
                    "%s is not what this run writes, after byte %" PRIu64 ": it was edited, or "
                    "has other options, model or input; drop --resume to overwrite it",
                    out->path, out->written.size);
    return out->failed ? shapwise_file_finish(out->file, error) : status;
}

static shapwise_status claim(output *out, bool resume, shapwise_error *error)
{
    const shapwise_file_mode mode = resume          ? SHAPWISE_FILE_APPEND
                                    : out->obstacle ? SHAPWISE_FILE_WHOLE
                                                    : SHAPWISE_FILE_STREAM;

    if (resume && out->obstacle)
        return fail(error, SHAPWISE_USAGE, "--resume %s", out->obstacle);

    const shapwise_status status = shapwise_file_open(out->path, mode, NULL, &out->file, error);

    if (status != SHAPWISE_OK || !resume || !sw_facts_of_path(out->path).kind)
        return status;
    out->kept = sw_facts_of_path(out->path).size;
    out->earlier = sw_open_stream(out->path, SW_OPEN_READ);
    return out->earlier
               ? SHAPWISE_OK
               : fail(error, SHAPWISE_IO, "cannot read %s; check its permissions", out->path);
}

shapwise_status output_open(output *out, const arguments *given, const char *path,
                            const char *fallback, shapwise_error *error)
{
    path = path && strcmp(path, "-") != 0 ? path : NULL;

    const sw_file_kind kind = path ? sw_facts_of_path(path).kind : SW_PIPE;

    *out = (output){.path = path,
                    .regular = kind == SW_NOTHING || kind == SW_REGULAR_FILE,
                    .quiet = flag_value(given, FLAG_QUIET) != NULL};

    const int width = path ? 0 : terminal_width(SW_STDOUT);
    const char *format = option_value(given, "format");

    if (!format)
        format = format_of_extension(path);
    if (!format && !option_value(given, "reasons"))
        format = fallback;
    if (!format)
        format = width ? "pretty" : "jsonl";
    out->obstacle = obstacle_to_resuming(out, given, format);
    out->shows_errors = !path && strcmp(format, "pretty") == 0;

    shapwise_status status = shapwise_options_set(given->options, "format", format, error);

    if (status == SHAPWISE_OK && width)
        status = fit_terminal(given, width, error);
    if (status == SHAPWISE_OK)
        status = check_is_no_argument(given, path, error);
    if (status == SHAPWISE_OK) {
        arrow_hand_over(given, format);
        status = shapwise_writer_create(given->options, take_bytes, out, &out->writer, error);
    }
    if (status == SHAPWISE_OK)
        status = claim(out, flag_value(given, FLAG_RESUME) != NULL, error);
    return status;
}

shapwise_status output_check(output *out, shapwise_error *error)
{
    take_bytes(out, "", 0);
    return first_failure(out, SHAPWISE_OK, error);
}

/* What would otherwise lie unseen in a file or a pipe. */
static void point_out(output *out, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_DESCRIPTION)
        return;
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

shapwise_status output_write(void *context, const shapwise_results *results, shapwise_error *error)
{
    output *out = context;
    const size_t count = shapwise_results_count(results);

    progress_clear();

    const shapwise_status status = shapwise_writer_write(out->writer, results, 0, count, error);

    for (size_t i = 0; i < count; i++)
        point_out(out, shapwise_results_get(results, i));
    return first_failure(out, status, error);
}

shapwise_status output_close(output *out, shapwise_status status, shapwise_error *error)
{
    progress_clear();
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(out->writer, error);
    out->differs |= status == SHAPWISE_OK && out->written.size < out->kept;
    status = first_failure(out, status, error);
    sw_interrupt_defer(out->regular);
    if (status == SHAPWISE_OK)
        status = shapwise_file_finish(out->file, error);
    shapwise_file_free(out->file);
    sw_interrupt_defer(false);
    shapwise_writer_free(out->writer);
    if (out->earlier)
        (void)fclose(out->earlier);
    return status;
}

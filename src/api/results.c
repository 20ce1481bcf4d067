/* Reading result files. A line that cannot be read becomes an error record. */
#include <inttypes.h>
#include <math.h>

#include "core/options.h"
#include "formats/lines.h"
#include "formats/result_line.h"

enum { BYTES_A_BATCH = 1 << 20 };

typedef struct {
    const char *path, *bytes; /* a file, or else `size` bytes */
    size_t size;
    shapwise_results *results;
    shapwise_batch_fn take; /* NULL to keep all records */
    void *context;
    uint64_t next_index; /* for a line that names none */
    bool any_good;
} reading;

static shapwise_status add_line(const sw_line *line, reading *read, shapwise_error *error)
{
    shapwise_results *results = read->results;
    json_object *object = NULL;
    shapwise_error fault;
    shapwise_status status = sw_json_parse(line->text.bytes, line->text.size, &object, &fault);
    const shapwise_status format = sw_result_check_format(object, &fault);

    if (status == SHAPWISE_OK)
        status = format == SHAPWISE_OK ? sw_result_read(object, read->next_index, results, &fault)
                                       : format;
    json_object_put(object);
    if (status == SHAPWISE_OK) {
        read->any_good = true;
        read->next_index = results->records[results->count - 1].index + 1;
        return status;
    }
    sw_error_prefix(&fault, "line %" PRIu64, line->number);
    if (status != SHAPWISE_INVALID || format != SHAPWISE_OK)
        return sw_fail(error, status, "%s", fault.message);
    sw_results_add_error(results, &(sw_row){.index = read->next_index++}, fault.message);
    return results->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Broken lines wait for a good one, since a file without any is refused whole. */
static shapwise_status pass_on(const reading *read, shapwise_error *error)
{
    if (!read->take || !read->any_good || !read->results->count)
        return SHAPWISE_OK;

    const shapwise_status status = read->take(read->context, read->results, error);

    sw_arena_free(&read->results->arena);
    read->results->count = 0;
    return status;
}

static shapwise_status read_lines(reading *read, const shapwise_options *options,
                                  shapwise_error *error)
{
    const sw_work work = sw_options_work(sw_default_options(options), "Reading");
    sw_lines *lines = NULL;
    shapwise_status status =
        !read->results ? sw_no_memory(error)
        : read->path   ? sw_lines_open(read->path, NULL, &lines, error)
                       : sw_lines_open_memory("the input", read->bytes, read->size, &lines, error);
    size_t n_bytes = 0;
    sw_line line;

    while (status == SHAPWISE_OK &&
           (status = sw_json_lines_next(lines, &line, error)) == SHAPWISE_OK && line.text.bytes) {
        status = add_line(&line, read, error);
        if (read->any_good)
            sw_lines_remember(lines);
        if (status == SHAPWISE_INVALID)
            sw_error_prefix(error, "%s", sw_lines_name(lines));
        n_bytes += line.text.size;
        if (status == SHAPWISE_OK && n_bytes >= BYTES_A_BATCH) {
            status = pass_on(read, error);
            if (status == SHAPWISE_OK)
                status = sw_work_report(&work, fmax(sw_lines_fraction(lines), 0), error);
            n_bytes = 0;
        }
    }
    if (status == SHAPWISE_OK && !read->any_good && read->results->count)
        status = sw_fail(error, SHAPWISE_INVALID, "%s has no line of results in JSON Lines: %s",
                         sw_lines_name(lines), read->results->records[0].error);
    sw_lines_free(lines);
    return status == SHAPWISE_OK ? pass_on(read, error) : status;
}

shapwise_status shapwise_results_stream(const char *path, const shapwise_options *options,
                                        shapwise_batch_fn take, void *context,
                                        shapwise_error *error)
{
    if (!path || !take)
        return sw_fail(error, SHAPWISE_USAGE, "path and take must not be NULL");

    reading read = {.path = path, .results = sw_results_create(), .take = take, .context = context};
    const shapwise_status status = read_lines(&read, options, error);

    shapwise_results_free(read.results);
    return status;
}

shapwise_status shapwise_results_load(const char *path, const shapwise_options *options,
                                      shapwise_results **results, shapwise_error *error)
{
    if (!path || !results)
        return sw_fail(error, SHAPWISE_USAGE, "path and results must not be NULL");

    reading read = {.path = path, .results = sw_results_create()};

    return sw_results_hand_over(read.results, read_lines(&read, options, error), results, error);
}

shapwise_status shapwise_results_parse(const char *bytes, size_t size,
                                       const shapwise_options *options, shapwise_results **results,
                                       shapwise_error *error)
{
    if ((size && !bytes) || !results)
        return sw_fail(error, SHAPWISE_USAGE, "bytes and results must not be NULL");

    reading read = {.bytes = bytes, .size = size, .results = sw_results_create()};

    return sw_results_hand_over(read.results, read_lines(&read, options, error), results, error);
}

/* Reading result files. A line that cannot be read becomes an error record. */
#include <inttypes.h>
#include <math.h>

#include "core/options.h"
#include "io/json_lines.h"
#include "io/result_line.h"

enum { BYTES_A_REPORT = 1 << 20 };

static shapwise_status add_line(const sw_line *line, shapwise_results *results, size_t *n_broken,
                                shapwise_error *error)
{
    const uint64_t index = results->count ? results->records[results->count - 1].index + 1 : 0;
    json_object *object = NULL;
    shapwise_error fault;
    shapwise_status status = sw_json_parse(line->text.bytes, line->text.size, &object, &fault);
    const shapwise_status format = sw_result_check_format(object, &fault);

    if (status == SHAPWISE_OK)
        status = format == SHAPWISE_OK ? sw_result_read(object, index, results, &fault) : format;
    json_object_put(object);
    if (status == SHAPWISE_OK)
        return status;
    sw_error_prefix(&fault, "line %" PRIu64, line->number);
    if (status != SHAPWISE_INVALID || format != SHAPWISE_OK)
        return sw_fail(error, status, "%s", fault.message);
    sw_results_add_error(results, &(sw_row){.index = index}, fault.message);
    ++*n_broken;
    return results->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Takes over `lines`. */
static shapwise_status read_all(sw_lines *lines, const shapwise_options *options,
                                shapwise_results **results, shapwise_error *error)
{
    const sw_work work = sw_options_work(sw_default_options(options), "Reading");
    shapwise_results *made = sw_results_create();
    shapwise_status status = made ? SHAPWISE_OK : sw_no_memory(error);
    size_t n_broken = 0, unreported = 0;
    sw_line line;

    while (status == SHAPWISE_OK &&
           (status = sw_json_lines_next(lines, &line, error)) == SHAPWISE_OK && line.text.bytes) {
        status = add_line(&line, made, &n_broken, error);
        if (status == SHAPWISE_INVALID)
            sw_error_prefix(error, "%s", sw_lines_name(lines));
        unreported += line.text.size;
        if (status == SHAPWISE_OK && unreported >= BYTES_A_REPORT) {
            status = sw_work_report(&work, fmax(sw_lines_fraction(lines), 0), error);
            unreported = 0;
        }
    }
    if (status == SHAPWISE_OK && n_broken && n_broken == made->count)
        status = sw_fail(error, SHAPWISE_INVALID, "%s has no line of results in JSON Lines: %s",
                         sw_lines_name(lines), made->records[0].error);
    sw_lines_free(lines);
    return sw_results_hand_over(made, status, results, error);
}

shapwise_status shapwise_results_load(const char *path, const shapwise_options *options,
                                      shapwise_results **results, shapwise_error *error)
{
    sw_lines *lines = NULL;

    if (!path || !results)
        return sw_fail(error, SHAPWISE_USAGE, "path and results must not be NULL");

    const shapwise_status status = sw_lines_open(path, NULL, &lines, error);

    return status == SHAPWISE_OK ? read_all(lines, options, results, error) : status;
}

shapwise_status shapwise_results_parse(const char *bytes, size_t size,
                                       const shapwise_options *options, shapwise_results **results,
                                       shapwise_error *error)
{
    sw_lines *lines = NULL;

    if ((size && !bytes) || !results)
        return sw_fail(error, SHAPWISE_USAGE, "bytes and results must not be NULL");

    const shapwise_status status = sw_lines_open_memory("the input", bytes, size, &lines, error);

    return status == SHAPWISE_OK ? read_all(lines, options, results, error) : status;
}

/* Reading a background or a corpus. */
#include <inttypes.h>

#include "api/model.h"

shapwise_status sw_check_stand_ins(const shapwise_model *model, const shapwise_rows *rows,
                                   shapwise_error *error)
{
    const char *role = model->signature.n_columns ? "background" : "corpus";

    if (rows->count == 0)
        return sw_fail(error, SHAPWISE_INVALID, "the %s is empty; give it at least one row", role);
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].error)
            return sw_fail(error, SHAPWISE_INVALID,
                           "the %s has a bad row, at index %" PRIu64 ": %s", role,
                           rows->items[i].index, rows->items[i].error);
    return sw_model_check_rows(model, rows, error);
}

shapwise_status sw_read_stand_ins(const shapwise_model *model, const char *path,
                                  const shapwise_options *options, shapwise_rows **rows,
                                  shapwise_error *error)
{
    shapwise_options reading = *sw_default_options(options);
    shapwise_reader *reader = NULL;
    shapwise_rows *all = NULL;

    /* These two describe the rows to be explained. */
    reading.keep = (sw_strings){0};
    reading.input_format = NULL;

    shapwise_status status = shapwise_reader_open(model, path, &reading, &reader, error);

    /* A corpus need not have the input's columns: it may be plain lines. */
    if ((status == SHAPWISE_USAGE || status == SHAPWISE_INVALID) &&
        (reading.text_column || reading.pair_column)) {
        reading.text_column = reading.pair_column = NULL;
        if (shapwise_reader_open(model, path, &reading, &reader, NULL) == SHAPWISE_OK)
            status = SHAPWISE_OK;
    }
    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(reader, SIZE_MAX, &all, error);
    if (status == SHAPWISE_OK)
        status = sw_check_stand_ins(model, all, error);
    shapwise_reader_free(reader);
    if (status == SHAPWISE_OK) {
        *rows = all;
    } else {
        sw_error_prefix(error, "--%s", model->signature.n_columns ? "background" : "corpus");
        shapwise_rows_free(all);
    }
    return status;
}

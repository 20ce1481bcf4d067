#include "support/rewritten.h"

#include <string.h>

static int append(void *context, const char *bytes, size_t size)
{
    sw_buffer_add(context, bytes, size);
    return 0;
}

shapwise_status render(const shapwise_results *results, const shapwise_options *options,
                       sw_buffer *out, shapwise_error *error)
{
    shapwise_writer *writer = NULL;
    shapwise_status status = shapwise_writer_create(options, append, out, &writer, error);

    if (status == SHAPWISE_OK)
        status = shapwise_writer_write(writer, results, 0, shapwise_results_count(results), error);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(writer, error);
    shapwise_writer_free(writer);
    return out->failed ? SHAPWISE_NO_MEMORY : status;
}

shapwise_status rewrite_results(const char *lines, const shapwise_options *options, sw_buffer *out)
{
    shapwise_results *results = NULL;
    shapwise_status status =
        shapwise_results_parse(lines, strlen(lines), NULL, &results, &test_error);

    if (status == SHAPWISE_OK)
        status = render(results, options, out, &test_error);
    shapwise_results_free(results);
    return status;
}

const char *rewritten(const char *lines, const char *settings)
{
    static sw_buffer out;
    shapwise_options *options = test_options(settings);

    sw_buffer_truncate(&out, 0);
    assert_ok(rewrite_results(lines, options, &out));
    shapwise_options_free(options);
    return sw_buffer_text(&out);
}

#include "formats/result_line.h"
#include "report/format.h"

static shapwise_status add(sw_output *output, const shapwise_record *records, size_t count,
                           size_t *taken, shapwise_error *error)
{
    (void)count, (void)error;
    sw_result_write(records, &output->text);
    sw_buffer_add_char(&output->text, '\n');
    *taken = 1;
    return SHAPWISE_OK;
}

static shapwise_status finish(sw_output *output, const sw_summary *summary, shapwise_error *error)
{
    (void)error;
    for (size_t i = 0; i < summary->count; i++) {
        sw_buffer_add_char(&output->text, '{');
        sw_summary_put(&summary->groups[i], SIZE_MAX, &output->text);
        sw_buffer_add_text(&output->text, "}\n");
    }
    return SHAPWISE_OK;
}

static bool is_settled(const void *state)
{
    (void)state;
    return true;
}

const sw_format sw_format_jsonl = {
    .name = "jsonl", .add = add, .is_settled = is_settled, .finish = finish};

#include "report/shares.h"

#include "base/pool.h"

/* A share is about 100 kB of text, unless one record is more. */
enum { SHARE_FEATURES = 1024, ALL_FEATURES = 4 * SW_MOST_SHARES * SHARE_FEATURES };

typedef struct {
    sw_shares *shares;
    const shapwise_record *records;
    const sw_format *format;
    const sw_output *output;
} formatting;

void sw_shares_cut(const shapwise_record *records, size_t count, sw_shares *shares)
{
    size_t end = 0, size = 0;

    shares->count = 0;
    while (end < count && shares->count < SW_MOST_SHARES && size < ALL_FEATURES) {
        for (const size_t full = size + SHARE_FEATURES; end < count && size < full; end++)
            size += 1 + records[end].n_features + records[end].n_pairs;
        shares->ends[shares->count++] = end;
    }
}

static shapwise_status format_share(void *context, size_t share, size_t lane, shapwise_error *error)
{
    const formatting *job = context;
    const size_t *ends = job->shares->ends;
    sw_output output = *job->output;
    shapwise_status status = SHAPWISE_OK;

    (void)lane;
    output.text = job->shares->texts[share];
    sw_buffer_truncate(&output.text, 0);
    for (size_t i = share ? ends[share - 1] : 0, taken; status == SHAPWISE_OK && i < ends[share];
         i++)
        status = job->format->add(&output, &job->records[i], 1, &taken, error);
    job->shares->texts[share] = output.text;
    return output.text.failed ? sw_no_memory(error) : status;
}

shapwise_status sw_shares_format(sw_shares *shares, const shapwise_record *records,
                                 const sw_format *format, const sw_output *output, size_t threads,
                                 shapwise_error *error)
{
    formatting job = {shares, records, format, output};

    return sw_pool_run_light(&(sw_work){.threads = threads}, shares->count, format_share, &job,
                             error);
}

void sw_shares_free(sw_shares *shares)
{
    for (size_t i = 0; i < SW_MOST_SHARES; i++)
        sw_buffer_free(&shares->texts[i]);
}

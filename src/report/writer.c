/* Passing results through a format to the caller's sink. */

#include "base/pool.h"
#include "core/options.h"

#include "base/system/threads.h"
#include "report/reasons.h"

enum { DEFAULT_WIDTH = 80, PIECE_SIZE = 1 << 16 };

/* Threads format shares of the records: about 100 kB of text each, unless one record is more. */
enum { MOST_SHARES = 32, SHARE_FEATURES = 1024, ALL_FEATURES = 4 * MOST_SHARES * SHARE_FEATURES };

_Static_assert((int)MOST_SHARES <= SW_MOST_ORDERED_TASKS, "shares are passed on in order");

static const sw_format *const formats[] = {&sw_format_jsonl, &sw_format_pretty, &sw_format_csv,
                                           &sw_format_html};

/* The format's state follows it, in the same allocation. */
struct shapwise_writer {
    const sw_format *format;
    sw_stream output;
    sw_summary summary;
    shapwise_reasons *reasons; /* NULL, unless they take the rows' place */
    sw_add_reasons_fn *add_reasons;
    sw_buffer shares[MOST_SHARES]; /* their memory is kept between uses */
    size_t threads; /* 0 until they are needed, since counting the cores reads files */
    shapwise_sink_fn sink;
    void *context;
    bool closed; /* finished or failed */
};

/* Setting the option has checked the name. */
static const sw_format *find_format(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(formats); i++)
        if (sw_chosen(name, formats[i]->name))
            return formats[i];
    return &sw_format_jsonl;
}

static shapwise_status check_format(const shapwise_options *options, shapwise_error *error)
{
    if (sw_chosen(options->format, "parquet") || sw_chosen(options->format, "arrow"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "Parquet and Arrow hold explanations of rows, and come from the Python "
                       "package (pip install \"shapwise[arrow]\") and its command; here, choose "
                       "from: pretty, jsonl, csv, html");
    if (options->layout)
        return sw_fail(error, SHAPWISE_USAGE, "--layout is for Parquet and Arrow; leave it out");
    if (options->reasons && (options->summary || sw_chosen(options->format, "html")))
        return sw_fail(error, SHAPWISE_USAGE,
                       "reasons have no page and no summary; write them as rows, as with "
                       "--format csv, or drop --reasons");
    return SHAPWISE_OK;
}

static shapwise_status expect_reasons(shapwise_writer *writer, const shapwise_options *options,
                                      shapwise_error *error)
{
    writer->add_reasons = writer->format == &sw_format_csv      ? sw_csv_add_reasons
                          : writer->format == &sw_format_pretty ? sw_pretty_add_reasons
                                                                : sw_jsonl_add_reasons;
    if (writer->format == &sw_format_csv)
        sw_csv_expect_reasons(&writer->output, options->reasons, options->wording != NULL);
    return shapwise_reasons_create(options, &writer->reasons, error);
}

shapwise_status shapwise_writer_create(const shapwise_options *options, shapwise_sink_fn sink,
                                       void *context, shapwise_writer **writer,
                                       shapwise_error *error)
{
    if (!sink || !writer)
        return sw_fail(error, SHAPWISE_USAGE, "sink and writer must not be NULL");
    options = sw_default_options(options);
    if (check_format(options, error) != SHAPWISE_OK)
        return SHAPWISE_USAGE;

    const sw_format *format = find_format(options->format);
    shapwise_writer *made = sw_calloc(1, sizeof *made + format->state_size);

    if (!made)
        return sw_no_memory(error);
    *made = (shapwise_writer){.format = format,
                              .threads = options->threads,
                              .sink = sink,
                              .context = context,
                              .output = {.width = options->width ? options->width : DEFAULT_WIDTH,
                                         .color = options->color,
                                         .summary_only = options->summary,
                                         .summary = &made->summary,
                                         .state = made + 1}};

    shapwise_status status = sw_summary_open(&made->summary, options, error);

    if (status == SHAPWISE_OK && (options->reasons || options->reasons_by || options->wording))
        status = expect_reasons(made, options, error);
    if (status == SHAPWISE_OK)
        *writer = made;
    else
        shapwise_writer_free(made);
    return status;
}

shapwise_status shapwise_writer_create_values(const shapwise_options *options,
                                              shapwise_sink_fn sink, void *context,
                                              shapwise_writer **writer, shapwise_error *error)
{
    shapwise_options own = *sw_default_options(options);

    own.format = NULL;

    const shapwise_status status = shapwise_writer_create(&own, sink, context, writer, error);

    if (status == SHAPWISE_OK)
        (*writer)->output.as_values = true;
    return status;
}

static shapwise_status pass_on(const shapwise_writer *writer, const sw_buffer *text,
                               shapwise_error *error)
{
    if (writer->sink(writer->context, text->bytes, text->size) != 0)
        return sw_fail(error, SHAPWISE_CALLBACK, "the results could not be written");
    return SHAPWISE_OK;
}

static shapwise_status check_stream(const sw_stream *output, shapwise_error *error)
{
    if (output->text.failed)
        return sw_no_memory(error);
    if (*output->refusal.message)
        return sw_fail(error, SHAPWISE_INVALID, "%s", output->refusal.message);
    return SHAPWISE_OK;
}

/* Passes the text on, if there are at least `least` bytes. It always ends with a whole record. */
static shapwise_status flush(shapwise_writer *writer, size_t least, shapwise_error *error)
{
    sw_buffer *text = &writer->output.text;
    shapwise_status status =
        writer->summary.arena.failed ? sw_no_memory(error) : check_stream(&writer->output, error);

    if (status == SHAPWISE_OK && *writer->summary.refusal.message)
        status = sw_fail(error, SHAPWISE_INVALID, "%s", writer->summary.refusal.message);
    if (status != SHAPWISE_OK || text->size < least)
        return status;
    status = pass_on(writer, text, error);
    sw_buffer_truncate(text, 0);
    return status;
}

typedef struct {
    shapwise_writer *writer;
    const shapwise_record *records;
    size_t starts[MOST_SHARES + 1];
} sharing;

static shapwise_status format_share(void *context, size_t share, size_t lane, shapwise_error *error)
{
    const sharing *job = context;
    sw_stream output = job->writer->output;

    (void)lane;
    output.text = job->writer->shares[share];
    sw_buffer_truncate(&output.text, 0);
    for (size_t i = job->starts[share]; !*output.refusal.message && i < job->starts[share + 1]; i++)
        job->writer->format->add(&output, &job->records[i], 1);
    job->writer->shares[share] = output.text;
    return check_stream(&output, error);
}

static shapwise_status pass_share_on(void *context, size_t share, size_t lane,
                                     shapwise_error *error)
{
    const shapwise_writer *writer = ((const sharing *)context)->writer;

    (void)lane;
    return writer->shares[share].size ? pass_on(writer, &writer->shares[share], error)
                                      : SHAPWISE_OK;
}

static shapwise_status take_shares(shapwise_writer *writer, const shapwise_record *records,
                                   size_t count, size_t *taken, shapwise_error *error)
{
    sharing job = {.writer = writer, .records = records};
    shapwise_status status = flush(writer, 1, error);
    size_t end = 0, n_shares = 0;

    for (size_t size = 0; end < count && n_shares < MOST_SHARES && size < ALL_FEATURES;) {
        for (const size_t full = size + SHARE_FEATURES; end < count && size < full; end++)
            size += 1 + records[end].n_features + records[end].n_pairs;
        job.starts[++n_shares] = end;
    }
    *taken = end;
    if (n_shares > 1 && writer->threads == 0)
        writer->threads = sw_usable_cores();
    if (status == SHAPWISE_OK)
        status = sw_pool_run_ordered(&(sw_work){.threads = writer->threads}, n_shares, format_share,
                                     pass_share_on, &job, error);
    return status;
}

static shapwise_status take(shapwise_writer *writer, const shapwise_record *records, size_t count,
                            size_t *taken, shapwise_error *error)
{
    const bool explains = records->kind == SHAPWISE_RECORD_EXPLANATION;
    const bool summary_only = writer->output.summary_only;

    if ((explains || records->kind == SHAPWISE_RECORD_ERROR) &&
        (summary_only || writer->format->shows_summary))
        writer->output.group = sw_summary_add(&writer->summary, records);
    *taken = 1;
    if (!summary_only || records->kind == SHAPWISE_RECORD_ERROR)
        *taken = writer->format->add(&writer->output, records, count);
    else if (!explains)
        return sw_fail(
            error, SHAPWISE_USAGE,
            writer->summary.n_sets
                ? "only explained rows can be compared; write them with `shapwise explain "
                  "--audit`, or save an audit's `rows`"
                : "only explanations have a summary; drop --summary");
    return SHAPWISE_OK;
}

static shapwise_status take_reasons(shapwise_writer *writer, const shapwise_record *record,
                                    size_t *taken, shapwise_error *error)
{
    shapwise_reason_list list;
    const shapwise_status status = shapwise_reasons_choose(writer->reasons, record, &list, error);

    if (status == SHAPWISE_OK)
        writer->add_reasons(&writer->output, record, &list);
    *taken = 1;
    return status;
}

static shapwise_status check_open(const shapwise_writer *writer, shapwise_error *error)
{
    if (!writer || writer->closed)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the writer is NULL, has finished or has failed; create another");
    return SHAPWISE_OK;
}

shapwise_status shapwise_writer_write(shapwise_writer *writer, const shapwise_results *results,
                                      size_t first, size_t count, shapwise_error *error)
{
    const size_t total = shapwise_results_count(results);
    shapwise_status status = check_open(writer, error);

    if (status != SHAPWISE_OK)
        return status;
    if (first > total || count > total - first)
        return sw_fail(error, SHAPWISE_USAGE, "the results have only %zu records", total);
    for (size_t done = 0, taken = 0; status == SHAPWISE_OK && done < count; done += taken) {
        const shapwise_record *records = results->records + first + done;

        status = writer->reasons ? take_reasons(writer, records, &taken, error)
                 : writer->output.settled && !writer->output.summary_only
                     ? take_shares(writer, records, count - done, &taken, error)
                     : take(writer, records, count - done, &taken, error);
        if (status == SHAPWISE_OK)
            status = flush(writer, done + taken < count ? PIECE_SIZE : 1, error);
    }
    writer->closed = status != SHAPWISE_OK;
    return status;
}

shapwise_status shapwise_writer_compare(shapwise_writer *writer, shapwise_error *error)
{
    const shapwise_status status = check_open(writer, error);

    if (status != SHAPWISE_OK)
        return status;
    if (!writer->output.summary_only)
        return sw_fail(error, SHAPWISE_USAGE, "a comparison is a summary; give --summary");
    sw_summary_begin_set(&writer->summary);
    return flush(writer, 1, error);
}

shapwise_status shapwise_writer_finish(shapwise_writer *writer, shapwise_error *error)
{
    shapwise_status status = check_open(writer, error);

    if (status != SHAPWISE_OK)
        return status;
    writer->closed = true;
    sw_summary_sort(&writer->summary);
    writer->format->finish(&writer->output, &writer->summary);
    return flush(writer, 1, error);
}

void shapwise_writer_free(shapwise_writer *writer)
{
    if (!writer)
        return;
    if (writer->format->clear)
        writer->format->clear(writer->output.state);
    sw_buffer_free(&writer->output.text);
    for (size_t i = 0; i < MOST_SHARES; i++)
        sw_buffer_free(&writer->shares[i]);
    shapwise_reasons_free(writer->reasons);
    sw_summary_free(&writer->summary);
    sw_free(writer);
}

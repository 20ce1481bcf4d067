/* A line for each record or summary: as JSON Lines, or as values for a caller's own language. */
#include "formats/result_line.h"
#include "report/report.h"

static sw_builder open_line(const sw_stream *output)
{
    sw_builder line = {.bytes = output->text, .json = !output->as_values};

    sw_open_object(&line, NULL);
    return line;
}

static void close_line(sw_builder *line, sw_stream *output)
{
    sw_close(line);
    sw_buffer_add(&line->bytes, "\n", line->json);
    output->text = line->bytes;
}

static size_t add(sw_stream *output, const shapwise_record *records, size_t count)
{
    sw_builder line = open_line(output);

    (void)count;
    sw_put_record(&line, records);
    close_line(&line, output);
    output->settled = true;
    return 1;
}

static void finish(sw_stream *output, const sw_summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        sw_builder line = open_line(output);

        sw_summary_put(&summary->groups[i], SIZE_MAX, &line);
        close_line(&line, output);
    }
}

const sw_format sw_format_jsonl = {.name = "jsonl", .add = add, .finish = finish};

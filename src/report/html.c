/* One self-contained page. It carries the records as JSON, and its script draws them. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "formats/result_line.h"
#include "report/report.h"

/* What a browser opens without a wait. */
enum { MOST_ROWS = 10000, MOST_BYTES = 48 << 20, MOST_SUMMARY_FEATURES = 200 };

/* The page shows the rows of lowest lot: a uniform sample, and the same in every run. */
typedef struct {
    uint64_t lot, order; /* a row's outputs share their lot */
    size_t size;
    char *json;
} entry;

typedef struct {
    size_t count, capacity, n_bytes, n_shown_rows;
    entry *entries;
    uint64_t closed_lots; /* so many of the highest lots are out of the sample */
    uint64_t n_records, n_rows, n_bad_rows, last_index;
} page;

static const char opening[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<title>shapwise report</title>\n<style>\n";

static int by_lot(const void *a, const void *b)
{
    const entry *first = a, *second = b;

    return (first->lot > second->lot) - (first->lot < second->lot);
}

static int by_order(const void *a, const void *b)
{
    const entry *first = a, *second = b;

    return (first->order > second->order) - (first->order < second->order);
}

/* Drops whole rows until the limits hold, but never the last one. */
static void trim(page *state)
{
    size_t kept = 0;

    state->n_bytes = state->n_shown_rows = 0;
    qsort(state->entries, state->count, sizeof *state->entries, by_lot);
    for (; kept < state->count; kept++) {
        const entry *next = &state->entries[kept];
        const bool new_row = kept == 0 || next->lot != next[-1].lot;

        if (new_row && (state->n_shown_rows == MOST_ROWS || state->n_bytes >= MOST_BYTES)) {
            state->closed_lots = UINT64_MAX - next->lot + 1;
            break;
        }
        state->n_shown_rows += new_row;
        state->n_bytes += next->size;
    }
    while (state->count > kept)
        sw_free(state->entries[--state->count].json);
}

static void put_wording(const sw_wording *wording, sw_builder *object)
{
    sw_open_object(object, "wording");
    sw_put_string(object, "unit", wording->unit);
    sw_put_string(object, "values", wording->values);
    sw_put_string(object, "intervals", wording->intervals);
    sw_put_string(object, "pairs", wording->pairs);
    sw_put_bool(object, "exact", wording->exact);
    sw_put_bool(object, "logOdds", wording->log_odds);
    sw_put_bool(object, "surrogate", wording->surrogate);
    sw_put_bool(object, "directed", wording->directed);
    sw_close(object);
}

static void write_entry(const shapwise_record *record, size_t group, sw_builder *object)
{
    static const char *const kinds[] = {"error",     "explanation", "prediction",
                                        "diagnosis", "evaluation",  "description"};
    sw_arena arena = {0};

    sw_open_object(object, NULL);
    sw_put_string(object, "kind", kinds[record->kind]);
    if (record->kind == SHAPWISE_RECORD_EXPLANATION) {
        const sw_wording wording = sw_wording_of(record, &arena);

        put_wording(&wording, object);
        sw_put_count(object, "group", group);
    }
    if (record->keep) /* as text, since the script's numbers would round a 64-bit id */
        sw_put_string(object, "kept", sw_report_kept(record, &arena));
    sw_open_object(object, "record");
    sw_put_record(object, record);
    sw_close(object);
    sw_close(object);
    object->bytes.failed |= arena.failed;
    sw_arena_free(&arena);
}

static void keep_entry(sw_stream *output, const shapwise_record *record, uint64_t lot)
{
    page *state = output->state;
    entry *entries = sw_grow(state->entries, &state->capacity, state->count + 1, sizeof *entries);
    sw_builder object = {.json = true};

    if (entries) {
        write_entry(record, output->group, &object);
        entries[state->count++] =
            (entry){lot, state->n_records, object.bytes.size, object.bytes.bytes};
        state->entries = entries;
        state->n_bytes += object.bytes.size;
    }
    output->text.failed |= !entries || object.bytes.failed;
}

static size_t add(sw_stream *output, const shapwise_record *record, size_t count)
{
    page *state = output->state;
    const bool is_row = sw_is_row(record);

    if (state->n_records++ == 0 || !is_row || record->index != state->last_index) {
        if (state->n_shown_rows > MOST_ROWS + MOST_ROWS / 2 ||
            state->n_bytes > MOST_BYTES + MOST_BYTES / 2)
            trim(state);
        state->n_shown_rows += sw_mix(++state->n_rows) <= UINT64_MAX - state->closed_lots;
    }
    state->last_index = record->index;
    state->n_bad_rows += record->kind == SHAPWISE_RECORD_ERROR;

    const uint64_t lot = sw_mix(state->n_rows);

    (void)count;
    if (lot <= UINT64_MAX - state->closed_lots)
        keep_entry(output, record, lot);
    return 1;
}

/* In JSON, "<" can only stand inside a string, where its escape means the same. Without it, no
 * text can close the script element or open a comment. */
static void add_inert(sw_buffer *html, const char *json)
{
    for (const char *angle; (angle = strchr(json, '<')); json = angle + 1) {
        sw_buffer_add(html, json, (size_t)(angle - json));
        sw_buffer_add_text(html, "\\u003c");
    }
    sw_buffer_add_text(html, json);
}

static void write_overview(const sw_stream *output, const sw_summary *summary, sw_builder *object)
{
    const page *state = output->state;
    sw_arena arena = {0};

    sw_open_object(object, NULL);
    sw_put_count(object, "rows", state->n_rows);
    sw_put_count(object, "shown", state->n_shown_rows);
    sw_put_count(object, "bad", state->n_bad_rows);
    sw_put_bool(object, "summaryOnly", output->summary_only);
    sw_open_list(object, "summaries");
    for (size_t i = 0; i < summary->count; i++) {
        const sw_summary_group *group = &summary->groups[i];
        const sw_wording wording = sw_summary_wording(group, &arena);

        sw_open_object(object, NULL);
        sw_summary_put(group, MOST_SUMMARY_FEATURES, object);
        sw_put_count(object, "total", group->before ? group->n_changes : group->count);
        sw_put_count(object, "group", group->number);
        sw_put_string(object, "title", group->title);
        sw_put_bool(object, "byMean", group->by_mean);
        sw_put_string(object, "key", sw_summary_key(group, &arena));
        put_wording(&wording, object);
        sw_close(object);
    }
    sw_close(object);
    object->bytes.failed |= arena.failed;
    sw_arena_free(&arena);
}

static void finish(sw_stream *output, const sw_summary *summary)
{
    page *state = output->state;
    sw_buffer *html = &output->text;
    sw_builder overview = {.json = true};

    if (state->count) {
        trim(state);
        qsort(state->entries, state->count, sizeof *state->entries, by_order);
    }
    write_overview(output, summary, &overview);
    sw_buffer_printf(
        html,
        "%s%s</style>\n</head>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n"
        "<script id=\"data\" type=\"application/json\">\n",
        opening, sw_page_style);
    add_inert(html, sw_buffer_text(&overview.bytes));
    sw_buffer_add_text(html, ", \"entries\": [");
    for (size_t i = 0; i < state->count; i++) {
        sw_buffer_add_text(html, i ? ",\n" : "\n");
        add_inert(html, state->entries[i].json);
    }
    sw_buffer_printf(html, "]}\n</script>\n<script>\n%s</script>\n</body>\n</html>\n",
                     sw_page_script);
    html->failed |= overview.bytes.failed;
    sw_buffer_free(&overview.bytes);
}

static void clear(void *context)
{
    page *state = context;

    for (size_t i = 0; i < state->count; i++)
        sw_free(state->entries[i].json);
    sw_free(state->entries);
}

const sw_format sw_format_html = {.name = "html",
                                  .state_size = sizeof(page),
                                  .shows_summary = true,
                                  .add = add,
                                  .finish = finish,
                                  .clear = clear};

/* A summary's lines, flattened to a table with a line for each feature. */
#include <string.h>

#include "formats/result_line.h"
#include "report/report.h"

/* A cell is the member of that name: the feature's, or else the line's. */
static const char *const of_summary[] = {
    "output",   "scale",    "feature",       "rows",     "count",     "mean",
    "mean_se",  "mean_abs", "mean_abs_se",   "mean_low", "mean_high", "reversed",
    "interval", "level",    "additive",      "error",    "index",     "unit",
    "unknown",  "notes",    "low",           "high",     "margin",    "p",
    "q",        "flagged",  "example_index", "example",  NULL};
static const char *const of_comparison[] = {
    "output",  "scale",  "feature", "measure", "rows_before", "rows_after",
    "paired",  "before", "after",   "change",  "change_se",   "low",
    "high",    "margin", "p",       "q",       "flagged",     "example_index",
    "example", "unit",   "notes",   "error",   "index",       NULL};

static const char *const *columns_of(const sw_summary *summary)
{
    return summary->n_sets ? of_comparison : of_summary;
}

static const shapwise_value *first_item(const shapwise_value *list)
{
    shapwise_member at = {0};

    return shapwise_value_next(list, &at) ? at.value : NULL;
}

static const shapwise_value *cell_of(const shapwise_value *line, const shapwise_value *feature,
                                     const char *column)
{
    const shapwise_value *example = first_item(sw_get(feature, "examples"));
    const struct {
        const char *column;
        const shapwise_value *object;
        const char *key;
    } elsewhere[] = {{"feature", feature, "name"},
                     {"rows", feature, "rows"},
                     {"example", example, "text"},
                     {"example_index", example, "index"},
                     {"interval", sw_get(line, "interval"), "kind"},
                     {"level", sw_get(line, "interval"), "level"}};

    for (size_t i = 0; i < SW_LENGTH(elsewhere); i++)
        if (strcmp(column, elsewhere[i].column) == 0)
            return sw_get(elsewhere[i].object, elsewhere[i].key);
    if (strcmp(column, "notes") == 0)
        return first_item(sw_get(line, column));
    return sw_get(feature, column) ? sw_get(feature, column) : sw_get(line, column);
}

static void pass_on(sw_builder *cells, sw_cells_fn *write, sw_buffer *text)
{
    sw_arena scratch = {0};

    write(sw_build(cells, &scratch), text);
    text->failed |= scratch.failed;
    sw_arena_free(&scratch);
}

static void write_line(const sw_summary *summary, const shapwise_value *line,
                       const shapwise_value *feature, sw_cells_fn *write, sw_buffer *text)
{
    sw_builder cells = {0};

    for (size_t i = 0; i < summary->by.count; i++)
        sw_put_value(&cells, "", sw_get(sw_get(line, "by"), summary->by.items[i]));
    if (summary->truth)
        sw_put_value(&cells, "", sw_get(line, "correct"));
    for (const char *const *column = columns_of(summary); *column; column++)
        sw_put_value(&cells, "", cell_of(line, feature, *column));
    pass_on(&cells, write, text);
}

void sw_summary_write_header(const sw_summary *summary, sw_cells_fn *write, sw_buffer *text)
{
    sw_builder cells = {0};
    sw_arena scratch = {0};

    for (size_t i = 0; i < summary->by.count; i++) {
        const char *name = summary->by.items[i];
        bool taken = summary->truth && strcmp(name, "correct") == 0;

        for (const char *const *column = columns_of(summary); *column; column++)
            taken |= strcmp(name, *column) == 0;
        sw_put_string(&cells, "", taken ? sw_arena_printf(&scratch, "keep_%s", name) : name);
    }
    if (summary->truth)
        sw_put_string(&cells, "", "correct");
    for (const char *const *column = columns_of(summary); *column; column++)
        sw_put_string(&cells, "", *column);
    pass_on(&cells, write, text);
    text->failed |= scratch.failed;
    sw_arena_free(&scratch);
}

void sw_summary_write_bad_row(const sw_summary *summary, const shapwise_record *record,
                              sw_cells_fn *write, sw_buffer *text)
{
    sw_builder line = {0};
    sw_arena scratch = {0};

    sw_put_record(&line, record);
    write_line(summary, sw_build(&line, &scratch), NULL, write, text);
    text->failed |= scratch.failed;
    sw_arena_free(&scratch);
}

void sw_summary_write_table(const sw_summary *summary, sw_cells_fn *write, sw_buffer *text)
{
    for (size_t g = 0; g < summary->count; g++) {
        sw_builder members = {0};
        sw_arena scratch = {0};

        sw_summary_put(&summary->groups[g], SIZE_MAX, &members);

        const shapwise_value *line = sw_build(&members, &scratch);
        const shapwise_value *features = sw_get(line, "features");

        if (!first_item(features)) /* its notes may say why */
            write_line(summary, line, NULL, write, text);
        for (shapwise_member at = {0}; shapwise_value_next(features, &at);)
            write_line(summary, line, at.value, write, text);
        text->failed |= scratch.failed;
        sw_arena_free(&scratch);
    }
}

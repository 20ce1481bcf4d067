/* The public functions that build a batch of rows. */
#include <math.h>
#include <string.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "core/rows.h"

shapwise_status shapwise_rows_create(shapwise_rows **rows, shapwise_error *error)
{
    if (!rows)
        return sw_fail(error, SHAPWISE_USAGE, "rows must not be NULL");

    shapwise_rows *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    *rows = made;
    return SHAPWISE_OK;
}

void shapwise_rows_free(shapwise_rows *rows)
{
    if (!rows)
        return;
    sw_arena_free(&rows->arena);
    sw_free(rows->items);
    sw_free(rows->cells);
    sw_free(rows);
}

size_t shapwise_rows_count(const shapwise_rows *rows)
{
    return rows ? rows->count : 0;
}

shapwise_table_row shapwise_rows_get(const shapwise_rows *rows, size_t row)
{
    if (row >= shapwise_rows_count(rows) || !rows->n_columns)
        return (shapwise_table_row){0};
    return (shapwise_table_row){rows->n_columns, rows->cells + row * rows->n_columns,
                                rows->items[row].labels, rows->items[row].error};
}

void shapwise_rows_renumber(shapwise_rows *rows, uint64_t first)
{
    for (size_t i = 0; i < shapwise_rows_count(rows); i++)
        rows->items[i].index = first + i;
}

/* Reports a failed copy once, and leaves the batch usable. */
static shapwise_status check_copies(shapwise_rows *rows, shapwise_error *error)
{
    const bool failed = rows->arena.failed;

    rows->arena.failed = false;
    return failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status shapwise_rows_add_text(shapwise_rows *rows, const char *text, const char *text_pair,
                                       shapwise_error *error)
{
    if (!rows || !text)
        return sw_fail(error, SHAPWISE_USAGE, "rows and text must not be NULL");
    if (rows->n_columns)
        return sw_fail(error, SHAPWISE_USAGE, "this batch holds table rows; start one for texts");

    sw_row *row = sw_rows_add(rows, 1);

    if (!row)
        return sw_no_memory(error);
    sw_rows_set_text(rows, row, text, strlen(text), text_pair, text_pair ? strlen(text_pair) : 0);
    rows->count -= rows->arena.failed;
    return check_copies(rows, error);
}

shapwise_status shapwise_rows_add_cells(shapwise_rows *rows, const double *cells, size_t n_rows,
                                        size_t n_columns, shapwise_error *error)
{
    if (!rows || (n_rows && !cells) || n_columns == 0)
        return sw_fail(error, SHAPWISE_USAGE, "give a batch, and cells in at least one column");
    if ((rows->count || rows->cells) && rows->n_columns != n_columns)
        return sw_fail(error, SHAPWISE_USAGE,
                       "this batch has %zu columns, not %zu; start another for these rows",
                       rows->n_columns, n_columns);
    rows->n_columns = n_columns;
    if (!sw_rows_add(rows, n_rows))
        return sw_no_memory(error);
    if (n_rows)
        memcpy(rows->cells + (rows->count - n_rows) * n_columns, cells,
               n_rows * n_columns * sizeof *cells);
    return SHAPWISE_OK;
}

static shapwise_status check_row_number(const shapwise_rows *rows, size_t row,
                                        shapwise_error *error)
{
    if (row >= shapwise_rows_count(rows))
        return sw_fail(error, SHAPWISE_USAGE, "the batch has no row %zu; add it first", row);
    return SHAPWISE_OK;
}

static bool is_utf8(const char *text)
{
    return text && !text[sw_utf8_valid_size(text, strlen(text))];
}

shapwise_status shapwise_rows_set_label(shapwise_rows *rows, size_t row, size_t column,
                                        const char *label, shapwise_error *error)
{
    const shapwise_status status = check_row_number(rows, row, error);

    if (status != SHAPWISE_OK)
        return status;
    if (column >= rows->n_columns || !is_utf8(label))
        return sw_fail(error, SHAPWISE_USAGE, "give a column of the batch, and a label in UTF-8");

    const char **labels = (const char **)rows->items[row].labels;
    const char *copy = sw_arena_strdup(&rows->arena, label);

    if (!labels)
        labels = sw_arena_alloc(&rows->arena, rows->n_columns, sizeof *labels);
    if (labels && copy) {
        labels[column] = copy;
        rows->items[row].labels = labels;
    }
    return check_copies(rows, error);
}

shapwise_status shapwise_rows_set_words(shapwise_rows *rows, size_t row, const char *const *words,
                                        size_t n_words, shapwise_error *error)
{
    shapwise_status status = check_row_number(rows, row, error);

    if (status != SHAPWISE_OK)
        return status;
    for (size_t i = 0; i < n_words; i++)
        if (!words || !is_utf8(words[i]))
            return sw_fail(error, SHAPWISE_USAGE, "word %zu is NULL or not UTF-8", i);

    const char *const *copies = sw_arena_strings(&rows->arena, words, n_words);

    status = check_copies(rows, error);
    if (status == SHAPWISE_OK) {
        rows->items[row].words = copies;
        rows->items[row].n_words = n_words;
    }
    return status;
}

shapwise_status shapwise_rows_set_keep(shapwise_rows *rows, size_t row, const char *json,
                                       shapwise_error *error)
{
    json_object *parsed = NULL;
    shapwise_status status = check_row_number(rows, row, error);

    if (status == SHAPWISE_OK && json)
        status = sw_json_parse(json, strlen(json), &parsed, error);
    if (status == SHAPWISE_OK && !json_object_is_type(parsed, json_type_object))
        status = sw_fail(error, SHAPWISE_USAGE, "what a row keeps must be a JSON object");
    if (status == SHAPWISE_OK) {
        const shapwise_value *keep = sw_value_from_json(parsed, &rows->arena);

        status = check_copies(rows, error);
        if (status == SHAPWISE_OK)
            rows->items[row].keep = keep;
    }
    json_object_put(parsed);
    return status;
}

shapwise_status shapwise_rows_set_error(shapwise_rows *rows, size_t row, const char *message,
                                        shapwise_error *error)
{
    const shapwise_status status = check_row_number(rows, row, error);

    if (status != SHAPWISE_OK)
        return status;
    if (!is_utf8(message))
        return sw_fail(error, SHAPWISE_USAGE, "the message is NULL or not UTF-8");

    const char *copy = sw_arena_strdup(&rows->arena, message);

    if (copy) {
        rows->items[row].error = copy;
        for (size_t j = 0; j < rows->n_columns; j++)
            rows->cells[row * rows->n_columns + j] = NAN;
    }
    return check_copies(rows, error);
}

/* A batch of rows, and the public functions that fill it. */
#include "core/rows.h"

#include <math.h>
#include <string.h>

#include "base/json_read.h"
#include "base/utf8.h"

/* Leaves their cells unset. */
static sw_row *extend(shapwise_rows *rows, size_t count)
{
    const size_t first = rows->count, total = first + count;
    sw_row *items = sw_grow(rows->items, &rows->capacity, total, sizeof *items);

    if (!items)
        return NULL;
    rows->items = items;
    if (rows->n_columns) {
        double *cells =
            sw_grow(rows->cells, &rows->cell_capacity, total, rows->n_columns * sizeof *cells);

        if (!cells)
            return NULL;
        rows->cells = cells;
    }
    for (size_t i = first; i < total; i++)
        items[i] = (sw_row){.index = i ? items[i - 1].index + 1 : 0, .weight = 1};
    rows->count = total;
    return items + first;
}

sw_row *sw_rows_add(shapwise_rows *rows, size_t count)
{
    const size_t first = rows->count * rows->n_columns;
    sw_row *added = extend(rows, count);

    for (size_t i = first; added && i < rows->count * rows->n_columns; i++)
        rows->cells[i] = NAN;
    return added;
}

static const char *copy_text(sw_arena *arena, sw_row *row, const char *text, size_t size)
{
    if (!text)
        return NULL;

    const size_t valid = sw_utf8_valid_size(text, size);

    if (valid < size)
        row->error = sw_arena_printf(
            arena, "the text has invalid UTF-8 at byte %zu; convert it to UTF-8", valid);
    else if (memchr(text, '\0', size))
        row->error = "the text holds a NUL character; remove it";
    else
        return sw_arena_strndup(arena, text, size);
    return NULL;
}

void sw_rows_set_text(shapwise_rows *rows, sw_row *row, const char *text, size_t text_size,
                      const char *pair, size_t pair_size)
{
    row->text = copy_text(&rows->arena, row, text, text_size);
    row->text_pair = pair_size ? copy_text(&rows->arena, row, pair, pair_size) : NULL;
}

size_t sw_rows_next_bad(const shapwise_rows *rows, size_t first, size_t end)
{
    while (first < end && !rows->items[first].error)
        first++;
    return first;
}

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
    if (!extend(rows, n_rows))
        return sw_no_memory(error);
    if (n_rows)
        memcpy(rows->cells + (rows->count - n_rows) * n_columns, cells,
               n_rows * n_columns * sizeof *cells);
    return SHAPWISE_OK;
}

static shapwise_status refuse_row(size_t row, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_USAGE, "the batch has no row %zu; add it first", row);
}

static bool is_utf8(const char *text)
{
    return text && !text[sw_utf8_valid_size(text, strlen(text))];
}

shapwise_status shapwise_rows_set_label(shapwise_rows *rows, size_t row, size_t column,
                                        const char *label, shapwise_error *error)
{
    if (row >= shapwise_rows_count(rows))
        return refuse_row(row, error);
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

shapwise_status shapwise_rows_set_span(shapwise_rows *rows, size_t row, const char *text,
                                       uint64_t start, uint64_t end, shapwise_error *error)
{
    if (row >= shapwise_rows_count(rows))
        return refuse_row(row, error);
    if (text ? !is_utf8(text) : start >= end)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a span as a text in UTF-8, or by a start that is below its end");

    const char *copy = sw_arena_strdup(&rows->arena, text);

    if (!rows->arena.failed) {
        rows->items[row].span = copy;
        rows->items[row].span_start = text ? 0 : (size_t)start;
        rows->items[row].span_end = text ? 0 : (size_t)end;
    }
    return check_copies(rows, error);
}

shapwise_status shapwise_rows_set_response(shapwise_rows *rows, size_t row, const char *query,
                                           const char *response, shapwise_error *error)
{
    if (row >= shapwise_rows_count(rows))
        return refuse_row(row, error);
    if (!is_utf8(query) || !is_utf8(response))
        return sw_fail(error, SHAPWISE_USAGE, "give the query and the response as texts in UTF-8");
    query = sw_arena_strdup(&rows->arena, query);
    response = sw_arena_strdup(&rows->arena, response);
    if (!rows->arena.failed) {
        rows->items[row].query = query;
        rows->items[row].response = response;
    }
    return check_copies(rows, error);
}

shapwise_status shapwise_rows_set_words(shapwise_rows *rows, size_t row, const char *const *words,
                                        size_t n_words, shapwise_error *error)
{
    if (row >= shapwise_rows_count(rows))
        return refuse_row(row, error);
    for (size_t i = 0; i < n_words; i++)
        if (!words || !is_utf8(words[i]))
            return sw_fail(error, SHAPWISE_USAGE, "word %zu is NULL or not UTF-8", i);

    const char *const *copies = sw_arena_strings(&rows->arena, words, n_words);

    if (!rows->arena.failed) {
        rows->items[row].words = copies;
        rows->items[row].n_words = n_words;
    }
    return check_copies(rows, error);
}

shapwise_status shapwise_rows_set_weight(shapwise_rows *rows, size_t row, double weight,
                                         shapwise_error *error)
{
    if (row >= shapwise_rows_count(rows))
        return refuse_row(row, error);
    rows->items[row].weight = weight; /* an explainer checks them all, wherever they came from */
    rows->weighted = true;
    return SHAPWISE_OK;
}

shapwise_status shapwise_rows_set_keep(shapwise_rows *rows, size_t row, const char *json,
                                       shapwise_error *error)
{
    json_object *parsed = NULL;
    shapwise_status status = row < shapwise_rows_count(rows) ? SHAPWISE_OK : refuse_row(row, error);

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
    if (row >= shapwise_rows_count(rows))
        return refuse_row(row, error);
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

shapwise_status shapwise_rows_borrow(const shapwise_rows *rows, size_t first, size_t count,
                                     shapwise_rows **part, shapwise_error *error)
{
    if (!rows || !part || first > rows->count || count > rows->count - first)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a batch, some of its rows and a place for them");

    shapwise_rows *made = sw_calloc(1, sizeof *made);

    if (made)
        *made = (shapwise_rows){.weighted = rows->weighted, .n_columns = rows->n_columns};
    if (!made || !sw_rows_add(made, count)) {
        shapwise_rows_free(made);
        return sw_no_memory(error);
    }
    if (count)
        memcpy(made->items, rows->items + first, count * sizeof *rows->items);
    if (count && rows->n_columns)
        memcpy(made->cells, rows->cells + first * rows->n_columns,
               count * rows->n_columns * sizeof *rows->cells);
    *part = made;
    return SHAPWISE_OK;
}

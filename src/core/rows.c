#include "core/rows.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

sw_row *sw_rows_add(shapwise_rows *rows, size_t count)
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
        for (size_t i = first * rows->n_columns; i < total * rows->n_columns; i++)
            cells[i] = NAN;
    }
    for (size_t i = first; i < total; i++)
        items[i] = (sw_row){.index = i ? items[i - 1].index + 1 : 0};
    rows->count = total;
    return items + first;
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

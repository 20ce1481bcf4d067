#include "core/notes.h"

#include <inttypes.h>
#include <math.h>

#include "formats/cells.h"

static void add_note(const char *note, shapwise_results *results, shapwise_record *record)
{
    if (note)
        sw_results_add_note(results, record, note);
}

void sw_note_cuts(const int64_t truncated_at[2], size_t n_tokens, shapwise_results *results,
                  shapwise_record *record)
{
    static const char *const sides[] = {"first ", "second "};

    record->truncated_at = truncated_at[0];
    record->pair_truncated_at = truncated_at[1];
    for (size_t side = 0; side < 2; side++)
        if (truncated_at[side] >= 0)
            add_note(sw_arena_printf(&results->arena,
                                     "The %stext was cut after %" PRId64 " characters, to fit %zu "
                                     "tokens; the model did not read the rest.",
                                     record->text_pair ? sides[side] : "", truncated_at[side],
                                     n_tokens),
                     results, record);
}

/* NULL if the model knows the cell's label. `place` follows the column's name. */
static const char *describe_unseen(const sw_signature *signature, const shapwise_rows *rows,
                                   size_t row, size_t j, const char *place, sw_arena *arena)
{
    const char *const *labels = rows->items[row].labels;
    const sw_column *column = &signature->columns[j];
    const double cell = rows->cells[row * rows->n_columns + j];

    if (!labels[j] || !column->n_labels || !(isnan(cell) || cell == column->unseen))
        return NULL;
    return sw_unseen_note(column, labels[j], place, arena);
}

void sw_note_unseen(const sw_signature *signature, const shapwise_rows *rows, size_t row,
                    shapwise_results *results, shapwise_record *record)
{
    for (size_t j = 0; rows->items[row].labels && j < signature->n_columns; j++)
        add_note(describe_unseen(signature, rows, row, j, "", &results->arena), results, record);
}

const char *sw_background_note(const sw_signature *signature, const shapwise_rows *background,
                               sw_arena *arena)
{
    const char *note = NULL;

    for (size_t row = 0; background && row < background->count; row++)
        for (size_t j = 0; !note && background->items[row].labels && j < signature->n_columns; j++)
            note = describe_unseen(signature, background, row, j, " of the background", arena);
    return note;
}

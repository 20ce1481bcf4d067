#include "api/notes.h"

#include <inttypes.h>
#include <math.h>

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

void sw_note_unseen(const sw_signature *signature, const shapwise_rows *rows, size_t row,
                    shapwise_results *results, shapwise_record *record)
{
    const char *const *labels = rows->items[row].labels;

    for (size_t j = 0; labels && j < signature->n_columns; j++) {
        const sw_column *column = &signature->columns[j];
        const double cell = rows->cells[row * rows->n_columns + j];

        if (labels[j] && column->n_labels && (isnan(cell) || cell == column->unseen))
            add_note(sw_arena_printf(&results->arena,
                                     "The model has not seen \"%s\" in %s, and reads it as %s; "
                                     "check the spelling.",
                                     labels[j], column->name,
                                     isnan(cell) ? "missing" : "none of its categories"),
                     results, record);
    }
}

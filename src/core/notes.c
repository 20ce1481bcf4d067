/* Warnings about a row's input. */
#include <inttypes.h>
#include <math.h>

#include <string.h>

#include "core/label_hash.h"
#include "core/results.h"

enum { COMPARED_BYTES = 48 };

static void add_note(const char *note, shapwise_results *results, shapwise_record *record)
{
    if (note)
        sw_results_add_note(results, record, note);
}

void sw_note_cuts(const int64_t truncated_at[2], const size_t read_from[2], size_t n_tokens,
                  shapwise_results *results, shapwise_record *record)
{
    static const char *const sides[] = {"first ", "second "};
    static const char *const keys[] = {"read_from", "pair_read_from"};
    sw_builder details = {0};

    record->truncated_at = truncated_at[0];
    record->pair_truncated_at = truncated_at[1];
    for (size_t side = 0; side < 2; side++) {
        const char *which = record->text_pair ? sides[side] : "";

        if (truncated_at[side] >= 0)
            add_note(sw_arena_printf(&results->arena,
                                     "The %stext was cut after %" PRId64 " characters, to fit %zu "
                                     "tokens; the model did not read the rest.",
                                     which, truncated_at[side], n_tokens),
                     results, record);
        if (!read_from[side])
            continue;
        add_note(sw_arena_printf(&results->arena,
                                 "The %stext's first %zu characters were cut, to fit %zu tokens; "
                                 "the model did not read them.",
                                 which, read_from[side], n_tokens),
                 results, record);
        sw_put_count(&details, keys[side], read_from[side]);
    }
    if (read_from[0] || read_from[1])
        record->details = sw_build(&details, &results->arena);
}

/* Levenshtein's distance, where a change of case counts half; at least `limit` if it is that far.
 */
static size_t distance(const char *a, const char *b, size_t limit)
{
    const size_t n = strnlen(b, COMPARED_BYTES);
    size_t row[COMPARED_BYTES + 1], least = 0;

    for (size_t j = 0; j <= n; j++)
        row[j] = 2 * j;
    for (size_t i = 0; a[i] && i < COMPARED_BYTES && least < limit; i++) {
        size_t diagonal = row[0];

        least = row[0] += 2;
        for (size_t j = 1; j <= n; j++) {
            const size_t change = a[i] == b[j - 1] ? 0 : (a[i] ^ b[j - 1]) == ' ' ? 1 : 2;
            const size_t next = sw_min_size(diagonal + change, sw_min_size(row[j], row[j - 1]) + 2);

            diagonal = row[j];
            least = sw_min_size(least, row[j] = next);
        }
    }
    return row[n];
}

const char *sw_unseen_note(const sw_column *column, const char *label, const char *place,
                           sw_arena *arena)
{
    if (column->hashed)
        return sw_arena_printf(
            arena, "The model has not seen \"%s\" in %s%s, and reads it as none of its categories.",
            label, column->name, place);

    const char *nearest = column->labels[0];

    for (size_t i = 0, least = SIZE_MAX; i < column->n_labels; i++) {
        const size_t edits = distance(label, column->labels[i], least);

        if (edits < least) {
            least = edits;
            nearest = column->labels[i];
        }
    }
    return sw_arena_printf(arena,
                           "The model has not seen \"%s\" in %s%s, and reads it as %s; the nearest "
                           "label that it knows is \"%s\".",
                           label, column->name, place,
                           isnan(column->unseen) ? "missing" : "none of its categories", nearest);
}

/* NULL if the model knows the cell's label. `place` follows the column's name. */
static const char *describe_unseen(const sw_signature *signature, const shapwise_rows *rows,
                                   size_t row, size_t j, const char *place, sw_arena *arena)
{
    const char *const *labels = rows->items[row].labels;
    const sw_column *column = &signature->columns[j];
    const double cell = rows->cells[row * rows->n_columns + j];
    const bool unseen = column->hashed
                            ? column->knows_all && !sw_label_hash_is_known(column, cell)
                            : column->n_labels && (isnan(cell) || cell == column->unseen);

    return labels[j] && unseen ? sw_unseen_note(column, labels[j], place, arena) : NULL;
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

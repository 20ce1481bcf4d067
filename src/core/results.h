/* Building results. Everything that a record points to is static, or lives in the arena. */
#ifndef SW_CORE_RESULTS_H
#define SW_CORE_RESULTS_H

#include "core/rows.h"
#include "core/signature.h"

struct shapwise_results {
    sw_arena arena;
    size_t count, capacity;
    shapwise_record *records;
};

/* Whether it is about one row of the input. */
static inline bool sw_is_row(const shapwise_record *record)
{
    return record->kind != SHAPWISE_RECORD_EVALUATION &&
           record->kind != SHAPWISE_RECORD_DESCRIPTION;
}

static inline const shapwise_value *sw_feature_details(const shapwise_record *record, size_t i)
{
    return record->feature_details ? record->feature_details[i] : NULL;
}

/* NULL if memory ran out. Free with shapwise_results_free. */
shapwise_results *sw_results_create(void);

/* Makes room for `count` more records at once. Check `results->arena.failed` afterwards. */
bool sw_results_reserve(shapwise_results *results, size_t count);

/* Empty results that fill the reserved room from its record `first` on, so that threads can add
 * records side by side. None may reach the next one's room. Take all back, in their order. */
shapwise_results sw_results_lend(const shapwise_results *results, size_t first);
void sw_results_take_back(shapwise_results *results, shapwise_results *part);

/* Appends a record that carries the index, kept columns and texts of `row`, which may be NULL.
 * The pointer holds until the next addition. On failure it is NULL, and the arena has failed. */
shapwise_record *sw_results_add(shapwise_results *results, shapwise_record_kind kind,
                                const sw_row *row);

/* These copy their text. Check `results->arena.failed` afterwards. */
void sw_results_add_error(shapwise_results *results, const sw_row *row, const char *message);
void sw_results_add_note(shapwise_results *results, shapwise_record *record, const char *note);

/* Moves the records and the memory of `part` to the end of `results`, and leaves it empty. Threads
 * can so build parts side by side. Check `results->arena.failed` afterwards. */
void sw_results_adopt(shapwise_results *results, shapwise_results *part);

/* Gives `results` to the caller if all went well, arena included; otherwise frees it. */
shapwise_status sw_results_hand_over(shapwise_results *results, shapwise_status status,
                                     shapwise_results **out, shapwise_error *error);

typedef struct {
    double size;
    size_t number;
} sw_ranked;

/* The `top` values of largest size, the largest first; NaN leads. NULL if memory ran out. */
const sw_ranked *sw_rank_by_size(const double *values, size_t count, size_t top, sw_arena *arena);

/* ---- Notes on a row's input, which predictions and explanations give alike. Check the arena. */

/* Says where reading a text stopped, or began, to fit `n_tokens`. */
void sw_note_cuts(const int64_t truncated_at[2], const size_t read_from[2], size_t n_tokens,
                  shapwise_results *results, shapwise_record *record);

/* Names each of a row's labels that the model was not trained on. */
void sw_note_unseen(const sw_signature *signature, const shapwise_rows *rows, size_t row,
                    shapwise_results *results, shapwise_record *record);

/* A note on the first such label of a background, which may be NULL; NULL if there is none. */
const char *sw_background_note(const sw_signature *signature, const shapwise_rows *background,
                               sw_arena *arena);

/* The sentence itself, which names the nearest known label. `place` follows the column's name. */
const char *sw_unseen_note(const sw_column *column, const char *label, const char *place,
                           sw_arena *arena);

#endif

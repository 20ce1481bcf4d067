/* A batch of input rows. */
#ifndef SW_CORE_ROWS_H
#define SW_CORE_ROWS_H

#include "core/value.h"

/* Its strings are valid UTF-8, and live in the batch's arena. */
typedef struct {
    uint64_t index;
    const char *error;          /* why the row is bad, or NULL */
    const shapwise_value *keep; /* an object, or NULL */

    const char *text, *text_pair;
    const char *const *words; /* the row's own players, or NULL */
    size_t n_words;

    /* The entity or answer to explain: by its text, or else by its offsets, if the end is not 0. */
    const char *span;
    size_t span_start, span_end;

    const char *query, *response; /* a language model's; both or neither */

    const char *const *labels; /* NULL, or [n_columns]: an unseen category's label, else NULL */
    double weight;             /* in a background; 1 unless it was given */
} sw_row;

/* What became of a row that was scored. Start from `{0}`. */
typedef struct {
    const char *failure;     /* why it has no scores, or NULL */
    size_t cut_to;           /* the tokens that were read of a text that had more; else 0 */
    int64_t truncated_at[2]; /* for such a text, by side: where reading stopped, or -1 */
    size_t read_from[2];     /* and where it began */
} sw_outcome;

struct shapwise_rows {
    sw_arena arena;
    size_t count, capacity;
    sw_row *items;

    bool weighted;    /* weights were given */
    size_t n_columns; /* 0 for texts */
    size_t cell_capacity;
    double *cells; /* [count][n_columns]; NaN is missing, and a bad row is all NaN */
};

/* Appends `count` blank rows, numbered on from the last, with NaN in any cells. Set `n_columns`
 * before the first. Returns the first of them, or NULL if memory ran out. */
sw_row *sw_rows_add(shapwise_rows *rows, size_t count);

/* The first bad row from `first` on, or `end` if there is none before it. */
size_t sw_rows_next_bad(const shapwise_rows *rows, size_t first, size_t end);

/* Copies a text and its optional pair into `row`, which becomes bad if either is not UTF-8 or
 * holds a NUL. Check `rows->arena.failed` afterwards. */
void sw_rows_set_text(shapwise_rows *rows, sw_row *row, const char *text, size_t text_size,
                      const char *pair, size_t pair_size);

#endif

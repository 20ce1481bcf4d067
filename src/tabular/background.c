#include "tabular/background.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* 8 MB of scores at a time. */
enum { MOST_SCORES = 1 << 20 };

/* Gives the mean of the weights above 0, or 0 if all rows weigh the same. */
static shapwise_status find_mean_weight(const shapwise_rows *rows, double *mean,
                                        shapwise_error *error)
{
    double count = 0;
    bool even = true;

    *mean = 0;
    for (const sw_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (!(row->weight >= 0 && isfinite(row->weight)))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the background's weight at index %" PRIu64 " is %s; give each row a "
                           "finite weight of 0 or more",
                           row->index,
                           isnan(row->weight) ? "missing, or no number"
                           : row->weight < 0  ? "negative"
                                              : "infinite");
        if (row->weight > 0)
            *mean += (row->weight - *mean) / ++count;
        even &= row->weight == rows->items[0].weight;
    }
    if (*mean == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "all of the background's weights are 0; give some row a weight");
    *mean = even ? 0 : *mean;
    return SHAPWISE_OK;
}

/* There are at most half as many again as rows. */
static size_t count_parts(double share)
{
    return share > 0 ? (size_t)fmax(round(share), 1) : 0;
}

static sw_table_background split_rows(const shapwise_rows *rows, double mean, sw_arena *arena)
{
    const size_t row_size = rows->n_columns * sizeof(double);
    size_t count = 0;
    double total = 0;

    for (size_t row = 0; row < rows->count; row++) {
        count += count_parts(rows->items[row].weight / mean);
        total += rows->items[row].weight / mean;
    }

    double *cells = sw_arena_alloc(arena, count, row_size);
    double *weights = sw_arena_alloc(arena, count, sizeof *weights);

    for (size_t row = 0, at = 0; !arena->failed && row < rows->count; row++) {
        const double share = rows->items[row].weight / mean;
        const size_t n_parts = count_parts(share);

        for (const size_t end = at + n_parts; at < end; at++) {
            memcpy(cells + at * rows->n_columns, rows->cells + row * rows->n_columns, row_size);
            weights[at] = share / (double)n_parts * (double)count / total;
        }
    }
    return (sw_table_background){count, cells, count > 1 ? weights : NULL};
}

shapwise_status sw_table_background_make(const sw_setup *setup, sw_arena *arena,
                                         sw_table_background *background, shapwise_error *error)
{
    const shapwise_rows *rows = setup->stand_ins;
    const char *column = setup->options->background_weights;
    double mean = 0;

    if (column && !rows->weighted)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the background has no column \"%s\" for --background-weights; add it",
                       column);

    const shapwise_status status =
        rows->weighted ? find_mean_weight(rows, &mean, error) : SHAPWISE_OK;

    if (status != SHAPWISE_OK)
        return status;
    *background = (sw_table_background){.count = rows->count};
    if (mean > 0)
        *background = split_rows(rows, mean, arena);
    else
        background->cells =
            sw_arena_copy(arena, rows->cells, rows->count, rows->n_columns * sizeof(double));
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_background_means(const sw_predictor *predictor, sw_scale scale,
                                    const sw_table_background *background, const sw_work *work,
                                    double *means, shapwise_error *error)
{
    const sw_signature *signature = predictor->signature;
    const size_t n = signature->n_outputs, n_rows = background->count;
    const size_t batch = sw_min_size(n_rows, sw_pieces(MOST_SCORES, n));
    double *raw = sw_calloc(batch, n * sizeof *raw), total = 0;
    shapwise_status status = raw ? SHAPWISE_OK : sw_no_memory(error);

    memset(means, 0, n * sizeof *means);
    for (size_t first = 0; status == SHAPWISE_OK && first < n_rows; first += batch) {
        const size_t count = sw_min_size(batch, n_rows - first);
        const sw_work part = sw_work_part(work, first / batch, sw_pieces(n_rows, batch));

        status =
            predictor->score(predictor->context, background->cells + first * signature->n_columns,
                             count, &part, raw, error);
        for (size_t row = 0; status == SHAPWISE_OK && row < count; row++) {
            const double weight = background->weights ? background->weights[first + row] : 1;

            total += weight;
            for (size_t k = 0; k < n; k++)
                means[k] +=
                    (sw_scale_score(signature->link, scale, raw + row * n, n, k) - means[k]) *
                    weight / total;
        }
    }
    sw_free(raw);
    return status;
}

#include "amortized/trained.h"

#include <math.h>

#include "base/memory.h"
#include "base/pool.h"

enum { ROWS_A_TASK = 48 };

void sw_trained_free(sw_trained *trained)
{
    sw_network_free(&trained->surrogate);
    for (size_t e = 0; e < SW_MAX_EXPLAINERS; e++)
        sw_network_free(&trained->explainers[e]);
    sw_arena_free(&trained->arena);
}

shapwise_status sw_trained_set_base(sw_trained *trained, shapwise_error *error)
{
    const sw_network *surrogate = &trained->surrogate;
    const size_t n_inputs = sw_encoded_size(&trained->encoding);
    double *base = sw_arena_alloc(&trained->arena, sw_score_count(&trained->heads), sizeof *base);
    float *zeros =
        base ? sw_calloc(n_inputs + sw_pass_size(surrogate, false), sizeof *zeros) : NULL;

    if (!zeros)
        return sw_no_memory(error);

    const sw_pass pass = sw_pass_over(surrogate, false, 1, zeros + n_inputs);

    sw_heads_scores(&trained->heads, sw_network_forward(surrogate, zeros, 0, 1, &pass), base);
    trained->base = base;
    sw_free(zeros);
    return SHAPWISE_OK;
}

/* A softmax's scores add up to a constant, so a column's values must cancel over the classes. */
static double class_mean(const sw_trained *trained, const float *outputs, size_t column)
{
    const sw_heads *heads = &trained->heads;
    double sum = 0;

    if (heads->kind != SW_HEAD_SOFTMAX)
        return 0;
    for (size_t k = 0; k < heads->n_outputs; k++)
        sum += outputs[k * trained->encoding.n_columns + column];
    return sum / (double)heads->n_outputs;
}

/* Additive normalisation (Jethani et al., "FastSHAP: Real-Time Shapley Value Estimation"). */
static void normalise(const sw_row_encoding *encoding, double total, double *values)
{
    for (size_t c = 0; c < encoding->n_columns; c++)
        total -= sw_column_varies(encoding, c) ? values[c] : 0;

    const double share = total / (double)encoding->n_varying;

    for (size_t c = 0; c < encoding->n_columns; c++)
        values[c] = sw_column_varies(encoding, c) ? values[c] + share : 0;
}

/* Turns one vector of an explainer's outputs into one row's values. */
static void read_vector(const sw_trained *trained, size_t vector, const float *outputs,
                        const double *scores, double *values)
{
    const sw_heads *heads = &trained->heads;
    const size_t n = trained->encoding.n_columns;

    for (size_t c = 0; c < n; c++) {
        const double mean = class_mean(trained, outputs, c);

        for (size_t k = 0; k < heads->n_outputs; k++)
            values[sw_head_score(heads, vector, k) * n + c] =
                (outputs[k * n + c] - mean) * heads->scaling[k].spread;
    }
    for (size_t k = 0; k < heads->n_outputs; k++) {
        const size_t score = sw_head_score(heads, vector, k);

        normalise(&trained->encoding, scores[score] - trained->base[score], values + score * n);
    }
}

static void explain_rows(const sw_trained *trained, const float *inputs, size_t rows, float *memory,
                         const double *scores, double *values)
{
    const sw_heads *heads = &trained->heads;
    const size_t part = heads->n_outputs * trained->encoding.n_columns;
    const size_t n_scores = sw_score_count(heads),
                 n_values = n_scores * trained->encoding.n_columns;
    const size_t vectors = heads->n_vectors / trained->n_explainers;

    for (size_t e = 0; e < trained->n_explainers; e++) {
        const sw_network *network = &trained->explainers[e];
        const sw_pass pass = sw_pass_over(network, false, rows, memory);
        const float *outputs =
            sw_network_forward(network, inputs, sw_encoded_size(&trained->encoding), rows, &pass);

        for (size_t r = 0; r < rows; r++, outputs += sw_last_layer(network)->stride)
            for (size_t v = 0; v < vectors; v++)
                read_vector(trained, e * vectors + v, outputs + v * part, scores + r * n_scores,
                            values + r * n_values);
    }
    for (size_t r = 0; heads->n_vectors == 2 && r < rows; r++, values += n_values)
        for (size_t i = 0; i < part; i++)
            values[i] = (values[SW_LOWER * part + i] + values[SW_UPPER * part + i]) / 2;
}

typedef struct {
    const sw_trained *trained;
    const double *cells;
    size_t n_rows, pass_size, lane_size;
    float *memory;
    double *scores, *values;
} batch;

static shapwise_status run_piece(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const batch *b = context;
    const sw_trained *trained = b->trained;
    const size_t first = task * ROWS_A_TASK, rows = sw_min_size(ROWS_A_TASK, b->n_rows - first);
    const size_t n = trained->encoding.n_columns, n_inputs = sw_encoded_size(&trained->encoding);
    const size_t n_scores = sw_score_count(&trained->heads);
    float *memory = b->memory + lane * b->lane_size, *inputs = memory + rows * b->pass_size;
    double *scores = b->scores + first * n_scores;
    const sw_pass pass = sw_pass_over(&trained->surrogate, false, rows, memory);

    (void)error;
    for (size_t r = 0; r < rows; r++)
        sw_encode(&trained->encoding, b->cells + (first + r) * n, NULL, inputs + r * n_inputs);

    const float *outputs = sw_network_forward(&trained->surrogate, inputs, n_inputs, rows, &pass);

    for (size_t r = 0; r < rows; r++, outputs += sw_last_layer(&trained->surrogate)->stride)
        sw_heads_scores(&trained->heads, outputs, scores + r * n_scores);
    if (b->values)
        explain_rows(trained, inputs, rows, memory, scores, b->values + first * n_scores * n);
    return SHAPWISE_OK;
}

shapwise_status sw_trained_explain(const sw_trained *trained, const double *cells, size_t n_rows,
                                   const sw_work *work, double *scores, double *values,
                                   shapwise_error *error)
{
    const size_t n_tasks = sw_pieces(n_rows, ROWS_A_TASK);
    batch b = {trained, cells, n_rows, sw_pass_size(&trained->surrogate, false),
               0,       NULL,  scores, values};

    for (size_t e = 0; e < trained->n_explainers; e++)
        b.pass_size = sw_max_size(b.pass_size, sw_pass_size(&trained->explainers[e], false));
    b.lane_size =
        sw_min_size(n_rows, ROWS_A_TASK) * (b.pass_size + sw_encoded_size(&trained->encoding));
    b.memory = sw_aligned_alloc(sw_pool_lanes(work, n_tasks), b.lane_size * sizeof(float));

    const shapwise_status status =
        b.memory ? sw_pool_run_light(work, n_tasks, run_piece, &b, error) : sw_no_memory(error);

    sw_free(b.memory);
    return status;
}

size_t sw_conformal_rank(size_t n_calibration, double level)
{
    /* The slack keeps a product such as 20 * 0.95 from rounding up past a whole number. */
    return (size_t)fmax(ceil((double)(n_calibration + 1) * level - 1e-9), 1) - 1;
}

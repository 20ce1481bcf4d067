/* Running the networks: the surrogate's scores, the explainers' values, and the surrogate's game.
 */
#include <math.h>
#include <string.h>

#include "amortized/trained.h"
#include "base/pool.h"

/* So many rows go through a network at once. Coalitions are cheaper, so a task takes several such.
 */
enum { ROWS_AT_ONCE = 48, COALITION_PASSES_A_TASK = 8 };

typedef struct {
    void (*run)(const void *context, size_t first, size_t rows, float *memory);
    const void *context;
    size_t n_rows, rows_a_task;
    size_t row_size; /* the floats of `memory` that a row needs */
    size_t lane_size;
    float *memory;
} passes;

static shapwise_status run_task(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const passes *all = context;
    const size_t end = sw_min_size((task + 1) * all->rows_a_task, all->n_rows);

    (void)error;
    for (size_t first = task * all->rows_a_task; first < end; first += ROWS_AT_ONCE)
        all->run(all->context, first, sw_min_size(ROWS_AT_ONCE, end - first),
                 all->memory + lane * all->lane_size);
    return SHAPWISE_OK;
}

static shapwise_status run_passes(passes all, const sw_work *work, shapwise_error *error)
{
    const size_t n_tasks = sw_pieces(all.n_rows, all.rows_a_task);

    all.lane_size = sw_min_size(all.n_rows, ROWS_AT_ONCE) * all.row_size;
    all.memory = sw_aligned_alloc(sw_pool_lanes(work, n_tasks), all.lane_size * sizeof(float));

    const shapwise_status status =
        all.memory ? sw_pool_run_light(work, n_tasks, run_task, &all, error) : sw_no_memory(error);

    sw_free(all.memory);
    return status;
}

static void read_scores(const sw_trained *trained, const float *outputs, size_t rows,
                        double *scores)
{
    for (size_t r = 0; r < rows; r++, outputs += sw_last_layer(&trained->surrogate)->stride)
        sw_heads_scores(&trained->heads, outputs, scores + r * sw_score_count(&trained->heads));
}

void sw_trained_set_base(sw_trained *trained)
{
    const sw_mlp *surrogate = &trained->surrogate;
    const size_t n_inputs = sw_encoded_size(&trained->encoding);
    double *base = sw_arena_alloc(&trained->arena, sw_score_count(&trained->heads), sizeof *base);
    float *zeros = sw_aligned_floats(&trained->arena, 1, n_inputs + sw_pass_size(surrogate, false));

    if (trained->arena.failed)
        return;

    const sw_pass pass = sw_pass_over(surrogate, false, 1, 0, zeros + n_inputs);

    read_scores(trained, sw_mlp_forward(surrogate, zeros, 0, 1, &pass), 1, base);
    trained->base = base;
}

/* ---- The explainers' values ---- */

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
        const sw_mlp *network = &trained->explainers[e];
        const sw_pass pass = sw_pass_over(network, false, rows, 0, memory);
        const float *outputs =
            sw_mlp_forward(network, inputs, sw_encoded_size(&trained->encoding), rows, &pass);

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
    size_t pass_size;
    double *scores, *values;
} row_batch;

static void run_rows(const void *context, size_t first, size_t rows, float *memory)
{
    const row_batch *b = context;
    const sw_trained *trained = b->trained;
    const size_t n = trained->encoding.n_columns, n_inputs = sw_encoded_size(&trained->encoding);
    const size_t at = first * sw_score_count(&trained->heads);
    const sw_pass pass = sw_pass_over(&trained->surrogate, false, rows, 0, memory);
    float *inputs = memory + rows * b->pass_size;

    for (size_t r = 0; r < rows; r++)
        sw_encode(&trained->encoding, b->cells + (first + r) * n, NULL, inputs + r * n_inputs);
    read_scores(trained, sw_mlp_forward(&trained->surrogate, inputs, n_inputs, rows, &pass), rows,
                b->scores + at);
    if (b->values)
        explain_rows(trained, inputs, rows, memory, b->scores + at, b->values + at * n);
}

shapwise_status sw_trained_explain(const sw_trained *trained, const double *cells, size_t n_rows,
                                   const sw_work *work, double *scores, double *values,
                                   shapwise_error *error)
{
    row_batch b = {trained, cells, sw_pass_size(&trained->surrogate, false), scores, values};

    for (size_t e = 0; e < trained->n_explainers; e++)
        b.pass_size = sw_max_size(b.pass_size, sw_pass_size(&trained->explainers[e], false));
    return run_passes((passes){run_rows, &b, n_rows, ROWS_AT_ONCE,
                               .row_size = b.pass_size + sw_encoded_size(&trained->encoding)},
                      work, error);
}

size_t sw_conformal_rank(size_t n_calibration, double level)
{
    /* The slack keeps a product such as 20 * 0.95 from rounding up past a whole number. */
    return (size_t)fmax(ceil((double)(n_calibration + 1) * level - 1e-9), 1) - 1;
}

/* ---- The surrogate's game ---- */

typedef struct {
    const sw_trained *trained;

    /* The surrogate, with an input for each player. An absent column's inputs are zero, so the
     * first layer only adds up what the players present give it. */
    sw_mlp network;
} surrogate_game;

typedef struct {
    const surrogate_game *game;
    const uint8_t *masks;
    double *raw;
} coalition_batch;

static void run_coalitions(const void *context, size_t first, size_t rows, float *memory)
{
    const coalition_batch *b = context;
    const sw_trained *trained = b->game->trained;
    const sw_mlp *network = &b->game->network;
    const size_t n_players = network->layers[0].n_in;
    const sw_pass pass = sw_pass_over(network, false, rows, 0, memory);
    float *present = memory + rows * sw_pass_size(network, false);

    for (size_t i = 0; i < rows * n_players; i++)
        present[i] = b->masks[first * n_players + i];
    read_scores(trained, sw_mlp_forward(network, present, n_players, rows, &pass), rows,
                b->raw + first * sw_score_count(&trained->heads));
}

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    const surrogate_game *game = context;
    const coalition_batch b = {game, coalitions->masks, raw};
    const size_t row_size = sw_pass_size(&game->network, false) + game->network.layers[0].n_in;

    return run_passes((passes){run_coalitions, &b, coalitions->count,
                               (size_t)COALITION_PASSES_A_TASK * ROWS_AT_ONCE,
                               .row_size = row_size},
                      work, error);
}

sw_game sw_surrogate_game(const sw_trained *trained, const sw_groups *groups, const double *cells,
                          sw_arena *arena)
{
    const sw_row_encoding *encoding = &trained->encoding;
    const size_t n_players = groups ? groups->n_players : encoding->n_columns;
    const sw_mlp_layer *layer = trained->surrogate.layers;
    const size_t stride = layer->stride;
    float *encoded = sw_arena_alloc(arena, sw_encoded_size(encoding), sizeof *encoded);
    float *effects = sw_arena_alloc(arena, n_players + 1, stride * sizeof *effects);
    surrogate_game *state = sw_arena_alloc(arena, 1, sizeof *state);

    if (arena->failed)
        return (sw_game){0};
    sw_encode(encoding, cells, NULL, encoded);
    for (size_t i = 0; i < sw_encoded_size(encoding); i++) {
        const size_t column =
            i < encoding->n_inputs ? encoding->inputs[i].column : i - encoding->n_inputs;
        const float *weights = layer->weights + i * stride, input = encoded[i];
        float *effect = effects + (groups ? groups->player[column] : column) * stride;

        if (trained->signature.columns[column].unused)
            continue;
        for (size_t j = 0; j < stride; j++)
            effect[j] += input * weights[j];
    }
    memcpy(effects + n_players * stride, layer->weights + layer->n_in * stride,
           stride * sizeof *effects);
    *state = (surrogate_game){trained, trained->surrogate};
    state->network.layers[0] = (sw_mlp_layer){n_players, layer->n_out, stride, .weights = effects};
    return (sw_game){.n_players = n_players,
                     .n_outputs = sw_score_count(&trained->heads),
                     .link = SW_LINK_IDENTITY,
                     .score = score,
                     .context = state};
}

#include "amortized/surrogate_game.h"

#include "base/memory.h"
#include "base/pool.h"

enum { ROWS_AT_ONCE = 48, ROWS_A_TASK = 8 * ROWS_AT_ONCE };

typedef struct {
    const sw_surrogate_game *game;
    const sw_coalitions *coalitions;
    size_t lane_size;
    float *memory;
    double *raw;
} batch;

/* An absent column's inputs are zero, so the first layer only adds up the players present. */
static void score_rows(const sw_surrogate_game *game, const uint8_t *masks, size_t rows,
                       float *memory, double *raw)
{
    const sw_network *network = &game->trained->surrogate;
    const sw_heads *heads = &game->trained->heads;
    const sw_mlp_layer *layer = &network->layers[0];
    const sw_pass pass = sw_pass_over(network, false, rows, memory);
    float *present = memory + rows * sw_pass_size(network, false);

    for (size_t i = 0; i < rows * game->n_players; i++)
        present[i] = masks[i];
    network->kernels->multiply(
        &(sw_mlp_matmul){.rows = rows,
                         .depth = game->n_players,
                         .width = layer->stride,
                         .a = present,
                         .a_stride = game->n_players,
                         .a_step = 1,
                         .b = game->effects,
                         .b_stride = layer->stride,
                         .bias = network->parameters + layer->n_in * layer->stride,
                         .c = pass.outputs[0],
                         .c_stride = layer->stride});

    const float *outputs = sw_network_finish(network, rows, &pass);

    for (size_t r = 0; r < rows; r++, outputs += sw_last_layer(network)->stride)
        sw_heads_scores(heads, outputs, raw + r * sw_score_count(heads));
}

static shapwise_status score_piece(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const batch *b = context;
    const size_t end = sw_min_size((task + 1) * ROWS_A_TASK, b->coalitions->count);

    (void)error;
    for (size_t first = task * ROWS_A_TASK; first < end; first += ROWS_AT_ONCE)
        score_rows(b->game, b->coalitions->masks + first * b->game->n_players,
                   sw_min_size(ROWS_AT_ONCE, end - first), b->memory + lane * b->lane_size,
                   b->raw + first * sw_score_count(&b->game->trained->heads));
    return SHAPWISE_OK;
}

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    const sw_surrogate_game *game = context;
    const size_t n_tasks = sw_pieces(coalitions->count, ROWS_A_TASK);
    const size_t lane_size =
        ROWS_AT_ONCE * (sw_pass_size(&game->trained->surrogate, false) + game->n_players);
    batch b = {game, coalitions, lane_size,
               sw_aligned_alloc(sw_pool_lanes(work, n_tasks), lane_size * sizeof(float)), raw};
    const shapwise_status status =
        b.memory ? sw_pool_run_light(work, n_tasks, score_piece, &b, error) : sw_no_memory(error);

    sw_free(b.memory);
    return status;
}

shapwise_status sw_surrogate_game_create(const sw_trained *trained, const sw_groups *groups,
                                         const double *cells, sw_arena *arena,
                                         sw_surrogate_game *state, sw_game *game,
                                         shapwise_error *error)
{
    const sw_row_encoding *encoding = &trained->encoding;
    const size_t n_players = groups ? groups->n_players : encoding->n_columns;
    const size_t stride = trained->surrogate.layers[0].stride;
    float *encoded = sw_arena_alloc(arena, sw_encoded_size(encoding), sizeof *encoded);
    float *effects = sw_arena_alloc(arena, n_players, stride * sizeof *effects);

    if (arena->failed)
        return sw_no_memory(error);
    sw_encode(encoding, cells, NULL, encoded);
    for (size_t i = 0; i < sw_encoded_size(encoding); i++) {
        const size_t column =
            i < encoding->n_inputs ? encoding->inputs[i].column : i - encoding->n_inputs;
        const float *weights = trained->surrogate.parameters + i * stride, input = encoded[i];
        float *effect = effects + (groups ? groups->player[column] : column) * stride;

        if (trained->signature.columns[column].unused)
            continue;
        for (size_t j = 0; j < stride; j++)
            effect[j] += input * weights[j];
    }
    *state = (sw_surrogate_game){trained, n_players, effects};
    *game = (sw_game){.n_players = n_players,
                      .n_outputs = sw_score_count(&trained->heads),
                      .link = SW_LINK_IDENTITY,
                      .score = score,
                      .context = state};
    return SHAPWISE_OK;
}

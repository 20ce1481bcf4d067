/* Mixes a row with the background's rows, and scores the mixtures in batches. */
#include "tabular/game.h"

#include <string.h>

#include "base/memory.h"

/* 8 MB: enough rows to hide a call's overhead, however wide the table. */
enum { MOST_CELLS = 1 << 20 };

static void mix_row(const sw_table_game *table, const sw_coalitions *coalitions, size_t number,
                    double *cells)
{
    const sw_groups *groups = table->groups;
    const uint8_t *mask = coalitions->masks + number * groups->n_players;
    const uint64_t draw = coalitions->draws ? coalitions->draws[number] : 0;
    const double *const sources[] = {table->background.cells + draw * groups->n_columns,
                                     table->row};

    for (size_t column = 0; column < groups->n_columns; column++)
        cells[column] = sources[mask[groups->player[column]] != 0][column];
}

/* Room for one batch of mixed rows. */
typedef struct {
    double *cells;
    size_t *sources; /* each coalition's row among the cells */
} mixtures;

/* A walk changes one player at a time, and often to the cells that it had: such a row is not
 * predicted again. */
static shapwise_status score_batch(const sw_table_game *table, const sw_coalitions *coalitions,
                                   size_t first, size_t count, const mixtures *room,
                                   const sw_work *work, double *raw, shapwise_error *error)
{
    const sw_predictor *predictor = table->predictor;
    const size_t n_columns = table->groups->n_columns, n_outputs = predictor->signature->n_outputs;
    size_t n_rows = 0;

    for (size_t i = 0; i < count; i++) {
        double *row = room->cells + n_rows * n_columns;

        mix_row(table, coalitions, first + i, row);
        n_rows += i == 0 || memcmp(row, row - n_columns, n_columns * sizeof *row) != 0;
        room->sources[i] = n_rows - 1;
    }

    const shapwise_status status =
        predictor->score(predictor->context, room->cells, n_rows, work, raw, error);

    for (size_t i = count - 1; status == SHAPWISE_OK && room->sources[i] != i; i--)
        memcpy(raw + i * n_outputs, raw + room->sources[i] * n_outputs, n_outputs * sizeof *raw);
    return status;
}

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    const sw_table_game *table = context;
    const size_t n_columns = table->groups->n_columns, count = coalitions->count;
    const size_t batch = sw_min_size(count, sw_pieces(MOST_CELLS, n_columns));
    const mixtures room = {sw_aligned_alloc(batch, n_columns * sizeof *room.cells),
                           sw_aligned_alloc(batch, sizeof *room.sources)};
    shapwise_status status = room.cells && room.sources ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t first = 0; status == SHAPWISE_OK && first < count; first += batch) {
        const sw_work part = sw_work_part(work, first / batch, sw_pieces(count, batch));

        status = score_batch(table, coalitions, first, sw_min_size(batch, count - first), &room,
                             &part, raw + first * table->predictor->signature->n_outputs, error);
    }
    sw_free(room.cells);
    sw_free(room.sources);
    return status;
}

static shapwise_status walk(void *context, const sw_game_walks *walks, double *raw,
                            shapwise_error *error)
{
    const sw_table_game *table = context;

    return table->walker->walk(table, walks, raw, error);
}

sw_game sw_table_game_view(const sw_table_game *table)
{
    const sw_signature *signature = table->predictor->signature;

    return (sw_game){.n_players = table->groups->n_players,
                     .n_outputs = signature->n_outputs,
                     .link = signature->link,
                     .n_draws = table->background.count > 1 ? table->background.count : 0,
                     .draw_weights = table->background.weights,
                     .score = score,
                     .context = (void *)table,
                     .walk = table->walker ? walk : NULL};
}

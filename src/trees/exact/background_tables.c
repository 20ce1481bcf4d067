#include "trees/exact/background_tables.h"

#include "base/pool.h"

typedef struct {
    sw_background_reader reader;
    sw_leaf_game game;
} solver;

static shapwise_status fill_table(void *context, size_t number, size_t lane, shapwise_error *error)
{
    solver *own = (solver *)context + lane;
    const sw_background *background = own->reader.background;
    const sw_plan_tree *tree = &background->plan->trees[number];
    const double share = 1 / (double)background->rows.n_rows;
    sw_table_writer writer = {.tree = tree, .table = &background->tables.trees[number]};

    (void)error;
    if (writer.table->n_entries == 0)
        return SHAPWISE_OK;
    sw_background_reader_start(&own->reader, number);
    for (size_t i = 0; i < tree->n_splits; i++) {
        const uint32_t n_patterns = sw_split_patterns(&tree->splits[i]);

        sw_table_writer_next(&writer, &tree->splits[i]);
        own->game.split = &tree->splits[i];
        own->game.background = sw_background_reader_next(&own->reader, &tree->splits[i]);
        for (size_t offset = 0; offset < tree->width; offset++) {
            own->game.leaves[0] = share * tree->scores[offset].leaves[2 * i];
            own->game.leaves[1] = share * tree->scores[offset].leaves[2 * i + 1];
            for (uint32_t pattern = 0; pattern < n_patterns; pattern++)
                if (sw_leaf_game_solve(&own->game, &(sw_patterns){1, 1, 1, &pattern, NULL}, 0))
                    sw_table_writer_put(&writer, offset, pattern, own->game.terms);
        }
    }
    return SHAPWISE_OK;
}

shapwise_status sw_background_tables_make(sw_background *background, size_t most_bytes,
                                          const sw_work *work, shapwise_error *error)
{
    const sw_plan *plan = background->plan;
    const sw_work bounded = sw_background_work(background, work);
    const size_t n_trees = plan->forest->n_trees, n_lanes = sw_pool_lanes(&bounded, n_trees);
    sw_arena arena = {0};

    background->tables = sw_tables_make(plan, most_bytes, &background->arena);
    if (background->arena.failed)
        return sw_no_memory(error);
    if (background->tables.count == 0)
        return SHAPWISE_OK;

    solver *solvers = sw_arena_alloc(&arena, n_lanes, sizeof *solvers);

    for (size_t lane = 0; solvers && lane < n_lanes; lane++)
        solvers[lane] = (solver){
            sw_background_reader_make(background, &arena),
            sw_leaf_game_make(plan, background->weights, background->rows.n_rows, false, &arena)};

    const shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : sw_pool_run_light(&bounded, n_trees, fill_table, solvers, error);

    sw_arena_free(&arena);
    return status;
}

#include "base/memory.h"
#include "support/check.h"
#include "tabular/game.h"

/* So wide that the coalitions below take several batches. */
enum { COLUMNS = 100000, COUNT = 32 };

static size_t rows_predicted, largest_batch;

/* The outputs are the first cell and the last. */
static shapwise_status score_ends(const void *context, const double *cells, size_t n_rows,
                                  const sw_work *work, double *raw, shapwise_error *error)
{
    (void)context;
    (void)work;
    (void)error;
    for (size_t row = 0; row < n_rows; row++) {
        raw[2 * row] = cells[row * COLUMNS];
        raw[2 * row + 1] = cells[row * COLUMNS + COLUMNS - 1];
    }
    rows_predicted += n_rows;
    largest_batch = n_rows > largest_batch ? n_rows : largest_batch;
    return SHAPWISE_OK;
}

static void mixes_rows_in_batches_and_skips_repeats(void **state)
{
    sw_arena arena = {0};
    uint32_t *player = sw_arena_alloc(&arena, COLUMNS, sizeof *player);
    double *rows = sw_arena_alloc(&arena, 3, COLUMNS * sizeof *rows), raw[COUNT][2];
    const sw_predictor predictor = {.signature = &(sw_signature){.n_outputs = 2},
                                    .score = score_ends};
    const sw_table_game table = {&predictor, &(sw_groups){COLUMNS, 3, player}, rows + 2 * COLUMNS,
                                 .background = {2, rows, NULL}};
    const sw_game game = sw_table_game_view(&table);
    uint8_t masks[COUNT][3];
    uint64_t draws[COUNT];

    (void)state;
    player[1] = 1; /* the same in all rows */
    player[COLUMNS - 1] = 2;
    for (size_t row = 0; row < 3; row++) {
        rows[row * COLUMNS] = (double)row;
        rows[row * COLUMNS + COLUMNS - 1] = 10 + (double)row;
    }
    for (size_t i = 0; i < COUNT; i++) {
        masks[i][1] = i & 1;
        masks[i][0] = i >> 1 & 1;
        masks[i][2] = i >> 2 & 1;
        draws[i] = i >> 3 & 1;
    }
    assert_ok(game.score(game.context, &(sw_coalitions){COUNT, *masks, draws},
                         &(sw_work){.threads = 1}, *raw, &test_error));
    for (size_t i = 0; i < COUNT; i++) {
        assert_near(raw[i][0], masks[i][0] ? 2 : (double)draws[i], 0);
        assert_near(raw[i][1], 10 + (masks[i][2] ? 2 : (double)draws[i]), 0);
    }
    assert_in_range(rows_predicted, COUNT / 2, COUNT / 2 + 2);
    assert_in_range(largest_batch, 1, 11);
    sw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mixes_rows_in_batches_and_skips_repeats)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Sampled explanations of a task's games against their enumeration, for bench/task_accuracy.py.
 *
 *     bench_task_games MODEL ROWS PLAYERS GAMES SEEDS CACHE [OPTION VALUE]...
 *
 * Takes the first GAMES rows that have exactly PLAYERS words in play. Each game's scores are kept
 * in a file that starts with CACHE, and replayed. Prints a line for each game, seed and output: the
 * row, the estimator, its calls, the relative error, and the share of intervals that hold.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "text/game.h"
#include "text/model.h"
#include "text/tasks/task.h"

static shapwise_error error;
static sw_arena arena;
static sw_game replayed;

/* A game's scores, [2^n_players][n_outputs], or each side's embeddings. Bit i of a coalition's
 * number is player i. */
static double *tables[2];

static void check(shapwise_status status)
{
    if (status == SHAPWISE_OK && !arena.failed)
        return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void look_up(const double *table, size_t width, const uint8_t *masks, size_t count, size_t n,
                    double *found)
{
    for (size_t c = 0; c < count; c++) {
        size_t number = 0;

        for (size_t i = 0; i < n; i++)
            number |= (size_t)masks[c * n + i] << i;
        memcpy(found + c * width, table + number * width, width * sizeof *found);
    }
}

static size_t players_of(size_t side)
{
    const size_t n_first = replayed.sides.n_first ? replayed.sides.n_first : replayed.n_players;

    return side ? replayed.n_players - n_first : n_first;
}

static shapwise_status replay(void *context, const sw_coalitions *coalitions, const sw_work *work,
                              double *raw, shapwise_error *unused)
{
    (void)context, (void)work, (void)unused;
    look_up(tables[0], replayed.n_outputs, coalitions->masks, coalitions->count, players_of(0),
            raw);
    return SHAPWISE_OK;
}

static shapwise_status replay_side(void *context, size_t side, const uint8_t *masks, size_t count,
                                   const sw_work *work, double *vectors, shapwise_error *unused)
{
    (void)context, (void)work, (void)unused;
    look_up(tables[side], replayed.sides.width, masks, count, players_of(side), vectors);
    return SHAPWISE_OK;
}

static void enumerate(const sw_game *game, size_t side, const char *path, const sw_work *work)
{
    const sw_sides *sides = &game->sides;
    const size_t n = players_of(side), count = (size_t)1 << n;
    const size_t size = count * (sides->n_first ? sides->width : game->n_outputs) * sizeof(double);
    uint8_t *masks = sw_arena_alloc(&arena, count, n);
    double *table = tables[side] = sw_arena_alloc(&arena, size, 1);
    sw_buffer stored = {0};

    check(sw_is_file(path) ? sw_file_read(path, &stored, &error) : SHAPWISE_OK);
    for (size_t i = 0; i < count * n; i++)
        masks[i] = i / n >> i % n & 1;
    if (stored.bytes && stored.size == size) {
        memcpy(table, stored.bytes, size);
    } else {
        check(sides->n_first ? sides->embed(game->context, side, masks, count, work, table, &error)
                             : game->score(game->context, &(sw_coalitions){count, masks, NULL},
                                           work, table, &error));
        check(sw_file_replace(path, (const char *)table, size, &error));
    }
    sw_buffer_free(&stored);
}

static void record(const sw_game *game, const char *prefix, uint64_t key, const sw_work *work)
{
    replayed = *game;
    if (game->sides.n_first)
        replayed.sides.embed = replay_side;
    else
        replayed.score = replay;
    for (size_t side = 0; side < 2 && players_of(side); side++)
        enumerate(
            game, side,
            sw_arena_printf(&arena, "%s-%016llx-%zu.f64", prefix, (unsigned long long)key, side),
            work);
}

static void compare(const sw_row *row, const sw_estimate *sampled, const sw_estimate *exact)
{
    for (size_t t = 0; t < exact->n_targets; t++) {
        const sw_series *found = &sampled->targets[t].shapley;
        const double *truth = exact->targets[t].shapley.values;
        double distance = 0, length = 0, held = 0;

        for (size_t i = 0; i < exact->n_players; i++) {
            distance = hypot(distance, found->values[i] - truth[i]);
            length = hypot(length, truth[i]);
            held += found->low[i] <= truth[i] && truth[i] <= found->high[i];
        }
        printf("%zu %s %zu %g %g\n", (size_t)row->index, sampled->estimator, (size_t)sampled->calls,
               distance / length, held / (double)exact->n_players);
    }
}

static void sample(const sw_question *question, const shapwise_options *options, size_t n_seeds)
{
    const sw_scale usual =
        sw_link_gives_probability(replayed.link) ? SW_SCALE_PROBABILITY : SW_SCALE_RAW;
    sw_request request = sw_request_from_options(options);
    sw_estimate exact, sampled;

    request.scale = sw_scale_named(options->scale, usual);
    request.n_targets = question->n_targets;
    request.outputs = question->outputs;
    request.work = sw_options_work(options, "");

    sw_request all = request;

    all.estimator = "exact";
    all.budget = 0;
    check(sw_estimate_shapley(&replayed, &all, &arena, &exact, &error));
    for (size_t seed = 0; seed < n_seeds; seed++) {
        request.seed = sw_text_seed(question->row, seed);
        check(sw_estimate_shapley(&replayed, &request, &arena, &sampled, &error));
        compare(question->row, &sampled, &exact);
    }
}

int main(int count, char **words)
{
    shapwise_options *options = NULL;
    shapwise_model *model = NULL;
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    sw_targets targets;

    if (count < 7)
        return 2;
    check(shapwise_options_create(&options, &error));
    for (int i = 7; i + 1 < count; i += 2)
        check(shapwise_options_set(options, words[i], words[i + 1], &error));
    check(shapwise_model_load(words[1], options, &model, &error));
    check(shapwise_reader_open(model, words[2], options, &reader, &error));
    check(shapwise_reader_next(reader, 1 << 16, &rows, &error));
    check(sw_choose_targets(&model->signature, options, &arena, &targets, &error));

    const sw_work work = sw_options_work(options, "");
    size_t wanted = strtoul(words[4], NULL, 10);

    for (const sw_row *row = rows->items; wanted && row < rows->items + rows->count; row++) {
        sw_question question;
        sw_text_game game;

        check(sw_question_pose(model, options, row, &targets, 0, &work, &arena, &question, &error));

        const sw_text_rules rules = {.classifier = question.classifier,
                                     .baseline = &sw_baseline_pad};
        sw_text text = {.row = row, .unit = SW_UNIT_WORD, .tokens = question.tokens};

        check(sw_players_find(row, &text.tokens, text.unit, &arena, &text.players, &error));
        if (text.players.count != strtoul(words[3], NULL, 10))
            continue;
        wanted--;
        check(sw_text_game_open(&rules, &text, 0, &game, &error));
        record(&game.game, words[6], sw_text_seed(row, text.players.count), &work);
        sample(&question, options, strtoul(words[5], NULL, 10));
        sw_text_game_close(&game);
    }
    return wanted > 0;
}

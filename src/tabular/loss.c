#include "tabular/loss.h"

#include <math.h>
#include <string.h>

/* A sure and wrong answer has an infinite log loss, which no mean survives. */
static const double LEAST_PROBABILITY = 1e-12;

/* Default budgets. An audit takes two orders, each there and back. */
enum { MOST_ENUMERATED = 8, CALLS_A_PLAYER = 32, CALLS_A_PAIR = 16 };
enum { WHOLE_WALKS = 128, AUDIT_WALKS = 4 };

/* The most numbers in one call to the game of responses. */
enum { MOST_NUMBERS = 1 << 20, MOST_WALKS = 1024 };

/* ---- The options and the labels ---- */

static const char *useless_option(const sw_setup *setup)
{
    const shapwise_options *options = setup->options;
    const sw_signature *signature = &setup->model->signature;
    const bool rivals = signature->n_outputs > 1 && sw_outputs_are_exclusive(signature);

    if (options->interval && !sw_chosen(options->interval, "none") &&
        !sw_chosen(options->interval, "sampling"))
        return "--interval";
    return options->scale                            ? "--scale"
           : sw_chosen(options->index, "asymmetric") ? "--index"
           : rivals && options->targets.count        ? "--target"
                                                     : NULL;
}

shapwise_status sw_loss_prepare(const sw_setup *setup, sw_arena *arena, sw_loss *loss,
                                shapwise_error *error)
{
    const shapwise_options *options = setup->options;
    const shapwise_model *model = setup->model;
    const char *column = options->truth ? options->truth : ""; /* only a run needs it */
    sw_targets targets;
    shapwise_status status;

    if (useless_option(setup))
        return sw_fail(error, SHAPWISE_USAGE,
                       "a loss is sampled on its own scale, against the true label; leave out %s",
                       useless_option(setup));
    if (!setup->stand_ins)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a loss is explained against a background; give 100 or so training rows "
                       "with --background");
    *loss = (sw_loss){.of_classes = sw_link_gives_probability(model->signature.link),
                      .rough = options->audit && !options->estimator && options->tolerance == 0 &&
                               !options->settle,
                      .notation = sw_notation_of(options, arena)};
    if ((status = sw_choose_targets(&model->signature, options, arena, &targets, error)) ||
        (status = sw_pose_question(model, &targets, column, &loss->asked, error)))
        return status;
    if (loss->asked.rivals && !loss->of_classes)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives its classes no probabilities, so it has no log loss; calibrate it",
                       model->name);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status read_amount(const sw_loss *loss, const shapwise_value *cell,
                                   const char *label, double *amount, shapwise_error *error)
{
    const sw_cell_reader reader = {.model = &(sw_column){0}, .notation = &loss->notation};
    bool unseen;

    if (shapwise_value_type(cell) == SHAPWISE_TYPE_STRING)
        return sw_cell_read(&reader, sw_span_of(label), amount, &unseen, error);
    *amount = sw_cell_of_number(&loss->notation, shapwise_value_number(cell));
    return SHAPWISE_OK;
}

static shapwise_status read_truth(const sw_row *row, sw_row_loss *own, shapwise_error *error)
{
    const sw_question *asked = &own->loss->asked;
    const char *label;
    size_t answer = 0;
    shapwise_status status = sw_true_label(asked, row, &label, error);

    own->output = asked->output;
    own->truth = NAN;
    if (status != SHAPWISE_OK)
        return status;
    if (label && !own->loss->of_classes) {
        status =
            read_amount(own->loss, sw_get(row->keep, asked->column), label, &own->truth, error);
        if (status != SHAPWISE_OK)
            sw_error_prefix(error, "column \"%s\"", asked->column);
    } else if (label) {
        status = sw_read_answer(asked, label, &answer, error);
        own->output = asked->rivals ? answer : asked->output;
        own->truth = asked->rivals || answer;
    }
    if (status == SHAPWISE_OK && !isfinite(own->truth))
        return sw_fail(error, SHAPWISE_INVALID,
                       "column \"%s\" gives no true label, so the row has no loss; fill it in",
                       asked->column);
    return status;
}

/* ---- The game ---- */

static size_t count_draws(const sw_game *game)
{
    return game->n_draws ? game->n_draws : 1;
}

/* Adds one draw's responses to sums[count]. Neighbours often have the same scores. */
static void add_responses(const sw_row_loss *own, uint64_t draw, const double *raw, size_t count,
                          double *sums)
{
    const sw_game *game = own->responses;
    const size_t k = game->n_outputs;
    const double weight = game->draw_weights ? game->draw_weights[draw] : 1;
    double response = 0;

    for (size_t i = 0; i < count; i++, raw += k) {
        bool changed = i == 0;

        for (const double *one = raw; !changed && one < raw + k; one++)
            changed = *one != *(one - k);
        if (changed)
            response = weight * sw_scale_score(game->link, SW_SCALE_RESPONSE, raw, k, own->output);
        sums[i] += response;
    }
}

static void turn_into_losses(const sw_row_loss *own, size_t count, double *sums)
{
    for (size_t i = 0; i < count; i++) {
        const double mean = sums[i] / (double)count_draws(own->responses);
        const double p = own->truth == 1 ? mean : 1 - mean;

        /* Unlike fmax, this keeps a NaN, which the estimator reports. */
        sums[i] = own->loss->of_classes ? 0 - log(p < LEAST_PROBABILITY ? LEAST_PROBABILITY : p)
                                        : (mean - own->truth) * (mean - own->truth);
    }
}

/* One draw's coalitions stay together, so the table's game can skip a step that changes no cell. */
static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *losses, shapwise_error *error)
{
    const sw_row_loss *own = context;
    const sw_game *game = own->responses;
    const size_t n = game->n_players, k = game->n_outputs, count = coalitions->count;
    const size_t n_draws = count_draws(game);
    const size_t batch = sw_min_size(n_draws, sw_pieces(MOST_NUMBERS, count * (n + k) + 1));
    sw_arena arena = {0};
    uint8_t *masks = sw_arena_alloc(&arena, batch * count, n);
    uint64_t *draws = sw_arena_alloc(&arena, batch * count, sizeof *draws);
    double *raw = sw_arena_alloc(&arena, batch * count, k * sizeof *raw);
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    memset(losses, 0, count * sizeof *losses);
    for (size_t d = 0; status == SHAPWISE_OK && d < batch; d++)
        memcpy(masks + d * count * n, coalitions->masks, count * n);
    for (size_t first = 0; status == SHAPWISE_OK && first < n_draws; first += batch) {
        const size_t size = sw_min_size(batch, n_draws - first);
        const sw_work part = sw_work_slice(work, (double)first / (double)n_draws,
                                           (double)(first + size) / (double)n_draws);

        for (size_t i = 0; i < size * count; i++)
            draws[i] = first + i / count;
        status = game->score(game->context, &(sw_coalitions){size * count, masks, draws}, &part,
                             raw, error);
        for (size_t d = 0; status == SHAPWISE_OK && d < size; d++)
            add_responses(own, first + d, raw + d * count * k, count, losses);
    }
    turn_into_losses(own, count, losses);
    sw_arena_free(&arena);
    return status;
}

/* Each walk is taken from every background row. */
static shapwise_status walk(void *context, const sw_game_walks *walks, double *losses,
                            shapwise_error *error)
{
    const sw_row_loss *own = context;
    const sw_game *game = own->responses;
    const size_t n = game->n_players, length = n + 1, width = length * game->n_outputs;
    const size_t n_draws = count_draws(game), total = walks->count * n_draws;
    const size_t batch =
        sw_min_size(sw_min_size(total, MOST_WALKS), sw_pieces(MOST_NUMBERS, width));
    sw_arena arena = {0};
    size_t *ranks = sw_arena_alloc(&arena, batch, n * sizeof *ranks);
    uint64_t *draws = sw_arena_alloc(&arena, batch, sizeof *draws);
    double *raw = sw_arena_alloc(&arena, batch, width * sizeof *raw);
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    memset(losses, 0, walks->count * length * sizeof *losses);
    for (size_t first = 0; status == SHAPWISE_OK && first < total; first += batch) {
        const size_t size = sw_min_size(batch, total - first);

        for (size_t i = 0; i < size; i++) {
            memcpy(ranks + i * n, walks->ranks + (first + i) / n_draws * n, n * sizeof *ranks);
            draws[i] = (first + i) % n_draws;
        }
        status = game->walk(game->context, &(sw_game_walks){size, ranks, draws}, raw, error);
        for (size_t i = 0; status == SHAPWISE_OK && i < size; i++)
            add_responses(own, draws[i], raw + i * width, length,
                          losses + (first + i) / n_draws * length);
    }
    turn_into_losses(own, walks->count * length, losses);
    sw_arena_free(&arena);
    return status;
}

static void fit_request(const sw_loss *loss, const sw_game *game, shapwise_task task,
                        sw_request *request)
{
    static const size_t only_output = 0;
    const size_t n = game->n_players, n_pairs = task == SHAPWISE_INTERACTIONS ? n * (n - 1) / 2 : 0;
    const bool unasked = !request->estimator && !request->budget && !request->samples;

    request->scale = SW_SCALE_RAW;
    request->n_targets = 1;
    request->outputs = &only_output;
    request->bases = NULL;
    request->default_budget =
        sw_max_size(CALLS_A_PLAYER * n, 1 << MOST_ENUMERATED) + CALLS_A_PAIR * n_pairs;
    if (loss->rough) {
        request->estimator = "permutation";
        request->intervals = false;
        request->samples = unasked ? AUDIT_WALKS : request->samples;
    } else if (unasked && game->walk && !n_pairs && n > MOST_ENUMERATED) {
        request->estimator = "permutation"; /* a whole walk costs about two calls */
        request->default_budget = WHOLE_WALKS * n;
    }
}

shapwise_status sw_loss_game(const sw_loss *loss, const sw_row *row, const sw_game *responses,
                             shapwise_task task, sw_row_loss *own, sw_game *game,
                             sw_request *request, shapwise_error *error)
{
    if (!*loss->asked.column)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a loss needs the true labels; name their column with --truth");
    *own = (sw_row_loss){.loss = loss, .responses = responses};
    *game = (sw_game){.n_players = responses->n_players,
                      .n_outputs = 1,
                      .link = SW_LINK_IDENTITY,
                      .score = score,
                      .context = own,
                      .walk = responses->walk ? walk : NULL};
    fit_request(loss, game, task, request);
    return read_truth(row, own, error);
}

void sw_loss_to_record(const sw_loss *loss, sw_arena *arena, shapwise_record *record)
{
    record->output = sw_arena_strdup(arena, loss->asked.column);
    record->scale = loss->of_classes ? SW_LOG_LOSS : SW_SQUARED_ERROR;
}

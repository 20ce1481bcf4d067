#include "amortized/examples.h"

#include <math.h>
#include <string.h>

#include "amortized/mixing.h"
#include "base/memory.h"

enum {
    MIN_CALIBRATION = 20, /* a 95% bar needs 19 */
    MAX_CALIBRATION = 2000,
    N_PROBES = 32,
    ROUNDS_A_DOUBLING = 3, /* the more often mixing uses a row, the more it must change it */
    NOVEL_ROUNDS = 16
};

static void cut_spans(const sw_recipe *recipe, sw_examples *e)
{
    const size_t calibration =
        sw_min_size(sw_max_size(e->n_given / 8, MIN_CALIBRATION), MAX_CALIBRATION);
    const size_t validation = sw_min_size((size_t)((double)e->n_given * recipe->validation_share),
                                          recipe->max_validation);
    const size_t held_out = calibration + validation;

    e->calibration = (sw_row_span){0, calibration};
    e->validation = (sw_row_span){calibration, validation};
    e->training = (sw_row_span){held_out, sw_max_size(e->n_given - held_out, recipe->epoch_rows)};
    e->n_rows = held_out + e->training.count;
}

static shapwise_status check_scores(const sw_predictor *model, const double *scores, size_t count,
                                    shapwise_error *error)
{
    const bool probabilities = sw_link_gives_probability(model->signature->link);

    for (size_t i = 0; i < count; i++) {
        if (!(fabs(scores[i]) < 1e30))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gave a score that is huge or not a number; it must score "
                           "the rows, and mixtures of their cells");
        if (probabilities && fabs(scores[i] - 0.5) > 0.5 + 1e-5)
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gave a probability outside 0 to 1; check its outputs");
    }
    return SHAPWISE_OK;
}

static shapwise_status score_given(const sw_predictor *model, const sw_work *work, sw_examples *e,
                                   shapwise_error *error)
{
    const size_t n_outputs = model->signature->n_outputs, count = e->n_given * n_outputs;
    shapwise_status status =
        sw_predict_responses(model, e->cells, e->n_given, work, e->responses, error);

    if (status == SHAPWISE_OK)
        status = check_scores(model, e->responses, count, error);
    if (status != SHAPWISE_OK)
        return status;
    for (size_t i = n_outputs; i < count; i++)
        if (e->responses[i] != e->responses[i - n_outputs])
            return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "the model gives every row the same prediction, so there is nothing to learn; "
                   "give more varied rows");
}

static shapwise_status score_all(const sw_predictor *model, const sw_recipe *recipe,
                                 const sw_work *work, sw_examples *e, shapwise_error *error)
{
    shapwise_status status;

    if (model->n_members > 1) {
        const sw_bounds bounds = sw_bounds_of(model, recipe->range, recipe->level);
        const sw_predictor teacher = sw_bounds_predictor(&bounds);

        status = teacher.score(teacher.context, e->cells, e->n_rows, work, e->scores, error);
    } else {
        status = sw_predict_responses(model, e->cells, e->n_rows, work, e->scores, error);
    }
    return status == SHAPWISE_OK ? check_scores(model, e->scores, e->n_rows * e->n_scores, error)
                                 : status;
}

static shapwise_status mix(const sw_predictor *model, sw_random *random, const sw_work *work,
                           sw_examples *e, shapwise_error *error)
{
    const size_t n = e->n_columns, held_out = e->training.first, donors = e->n_given - held_out;
    const double rounds = ROUNDS_A_DOUBLING * log2((double)e->training.count / (double)donors);
    const sw_work unreported = {.threads = work->threads};
    shapwise_status status =
        sw_mix_rows(model->signature, e->cells + held_out * n, donors, (size_t)ceil(rounds), random,
                    e->n_rows - e->n_given, e->cells + e->n_given * n, error);

    if (status == SHAPWISE_OK)
        status = sw_mix_rows(model->signature, e->cells, held_out, NOVEL_ROUNDS, random,
                             SW_NOVEL_ROWS, e->novel_cells, error);
    if (status == SHAPWISE_OK)
        status = sw_predict_responses(model, e->novel_cells, SW_NOVEL_ROWS, &unreported,
                                      e->novel_responses, error);
    return status;
}

shapwise_status sw_examples_gather(const sw_predictor *model, const double *cells, size_t n_rows,
                                   const sw_recipe *recipe, const sw_work *work, sw_arena *arena,
                                   sw_examples *examples, shapwise_error *error)
{
    const size_t n = model->signature->n_columns, n_outputs = model->signature->n_outputs;
    const sw_work first_part = sw_work_slice(work, 0, 0.3), rest = sw_work_slice(work, 0.3, 1);
    sw_random random = {sw_hash(recipe->seed, "rows", 4)};
    sw_examples *e = examples;

    if (n_rows < SW_MIN_TRAINING_ROWS)
        return sw_fail(error, SHAPWISE_INVALID,
                       "training needs at least %d rows, and got %zu; give more, or explain them "
                       "without a trained explainer",
                       SW_MIN_TRAINING_ROWS, n_rows);
    *e = (sw_examples){.n_given = n_rows, .n_columns = n};
    cut_spans(recipe, e);
    e->n_scores = (model->n_members > 1 ? SW_PARTS : 1) * n_outputs;
    e->cells = sw_arena_alloc(arena, e->n_rows, n * sizeof(double));
    e->responses = sw_arena_alloc(arena, n_rows, n_outputs * sizeof(double));
    e->novel_cells = sw_arena_alloc(arena, SW_NOVEL_ROWS, n * sizeof(double));
    e->novel_responses = sw_arena_alloc(arena, SW_NOVEL_ROWS, n_outputs * sizeof(double));
    e->scores = sw_arena_alloc(arena, e->n_rows, e->n_scores * sizeof(double));

    size_t *order = sw_arena_alloc(arena, n_rows, sizeof *order);

    if (arena->failed)
        return sw_no_memory(error);
    sw_random_order(&random, n_rows, order);
    for (size_t r = 0; r < n_rows; r++)
        memcpy(e->cells + r * n, cells + order[r] * n, n * sizeof *cells);

    shapwise_status status = score_given(model, &first_part, e, error);

    if (status == SHAPWISE_OK)
        status = mix(model, &random, work, e, error);
    return status == SHAPWISE_OK ? score_all(model, recipe, &rest, e, error) : status;
}

shapwise_status sw_examples_probe(const sw_examples *examples, const sw_predictor *model,
                                  const sw_work *work, sw_trained *trained, shapwise_error *error)
{
    const size_t n = examples->n_columns, count = N_PROBES * model->signature->n_outputs;
    double *cells = sw_arena_alloc(&trained->arena, N_PROBES, n * sizeof *cells);
    double *responses = sw_arena_alloc(&trained->arena, count, sizeof *responses);
    sw_random random = {0};

    if (trained->arena.failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < N_PROBES * n; i++)
        cells[i] = examples->cells[sw_random_below(&random, examples->n_given) * n + i % n];
    trained->n_probes = N_PROBES;
    trained->probe_cells = cells;
    trained->probe_responses = responses;

    const shapwise_status status =
        sw_predict_responses(model, cells, N_PROBES, work, responses, error);

    return status == SHAPWISE_OK ? check_scores(model, responses, count, error) : status;
}

/* The rows that training uses, with the model's scores for them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "amortized/training/train.h"

/* ---- Mixed rows, for the model to label: a few hundred rows alone are soon learned by heart ----
 */

enum {
    CANDIDATES = 12,
    REPLACE_ONE_IN = 8 /* large sets from one donor would still give the donor away */
};

/* Cells are compared by their places in their column, from 0 to 1. */
static const float missing_place = -0.5F, other_category = 0.5F;

typedef struct {
    const sw_signature *signature;
    size_t n_given, rounds;
    float *places;   /* [n_given][n_columns] */
    size_t *sources; /* [n_columns]: the row that gives each cell of the new row */
    uint8_t *kept;   /* [n_columns] */
} mixer;

typedef struct {
    double cell;
    size_t row;
} entry;

static int by_cell(const void *a, const void *b)
{
    const double x = ((const entry *)a)->cell, y = ((const entry *)b)->cell;

    return (x > y) - (x < y);
}

static void place_column(const mixer *m, const double *cells, size_t column, entry *entries)
{
    const size_t n = m->signature->n_columns;
    size_t count = 0;

    for (size_t r = 0; r < m->n_given; r++) {
        m->places[r * n + column] = missing_place;
        if (!isnan(cells[r * n + column]))
            entries[count++] = (entry){cells[r * n + column], r};
    }
    qsort(entries, count, sizeof *entries, by_cell);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].cell == entries[first].cell)
            end++;
        for (size_t i = first; i < end; i++)
            m->places[entries[i].row * n + column] = (float)(first + end) / (float)(2 * count);
    }
}

static float distance_in_kept(const mixer *m, size_t candidate)
{
    const size_t n = m->signature->n_columns;
    float sum = 0;

    for (size_t c = 0; c < n; c++) {
        const float gap = fabsf(m->places[candidate * n + c] - m->places[m->sources[c] * n + c]);

        sum += (float)m->kept[c] *
               (m->signature->columns[c].categorical && gap > 0 ? other_category : gap);
    }
    return sum;
}

static void replace_some(const mixer *m, sw_random *random)
{
    const size_t n = m->signature->n_columns;
    float least = INFINITY;
    size_t donor = 0;

    for (size_t c = 0; c < n; c++)
        m->kept[c] = sw_random_next(random) % REPLACE_ONE_IN != 0;
    for (size_t i = 0; i < CANDIDATES; i++) {
        const size_t candidate = sw_random_below(random, m->n_given);
        const float distance = distance_in_kept(m, candidate);

        if (distance < least) {
            least = distance;
            donor = candidate;
        }
    }
    for (size_t c = 0; c < n; c++)
        m->sources[c] = m->kept[c] ? m->sources[c] : donor;
}

static void mix_row(const mixer *m, const double *cells, sw_random *random, double *mixed)
{
    const size_t n = m->signature->n_columns, start = sw_random_below(random, m->n_given);

    for (size_t c = 0; c < n; c++)
        m->sources[c] = start;
    for (size_t round = 0; round < m->rounds; round++)
        replace_some(m, random);
    for (size_t c = 0; c < n; c++)
        mixed[c] = cells[m->sources[c] * n + c];
}

/* Fills mixed[n_mixed][n_columns] from cells[n_given][n_columns]. Each is a given row in which, in
 * every round, a few cells are replaced by those of a row that resembles it in the other cells.
 * That approximates Gibbs sampling: independent columns stay independent, and dependent ones keep
 * much of their dependence. */
static void mix_rows(const sw_signature *signature, const double *cells, size_t n_given,
                     size_t rounds, sw_random *random, size_t n_mixed, double *mixed,
                     sw_arena *arena)
{
    if (n_mixed == 0)
        return;

    const size_t n = signature->n_columns;
    const mixer m = {signature,
                     n_given,
                     rounds,
                     sw_arena_alloc(arena, n_given, n * sizeof(float)),
                     sw_arena_alloc(arena, n, sizeof(size_t)),
                     sw_arena_alloc(arena, n, 1)};
    entry *entries = sw_arena_alloc(arena, n_given, sizeof *entries);

    for (size_t c = 0; !arena->failed && c < n; c++)
        place_column(&m, cells, c, entries);
    for (size_t r = 0; !arena->failed && r < n_mixed; r++)
        mix_row(&m, cells, random, mixed + r * n);
}

/* ---- The examples ---- */

enum {
    MIN_CALIBRATION = 20, /* a 95% bar needs 19 */
    MAX_CALIBRATION = 2000,
    MOST_CHECKED = 500,
    N_PROBES = 32,
    ROUNDS_A_DOUBLING = 3, /* the more often mixing uses a row, the more it must change it */
    CHECK_ROUNDS = 16
};

static void cut_spans(const sw_preset *preset, sw_examples *e)
{
    const size_t calibration =
        sw_min_size(sw_max_size(e->n_given / 8, MIN_CALIBRATION), MAX_CALIBRATION);
    const size_t validation = sw_min_size((size_t)((double)e->n_given * preset->validation_share),
                                          preset->max_validation);
    const size_t held_out = calibration + validation;

    e->calibration = (sw_row_span){0, calibration};
    e->validation = (sw_row_span){calibration, validation};
    e->training = (sw_row_span){held_out, sw_max_size(e->n_given - held_out, preset->epoch_rows)};
    e->n_rows = held_out + e->training.count;
    e->n_reference = calibration + sw_min_size(validation, MOST_CHECKED);
}

/* Fills and checks the scores of `teacher`, which is the model or its bounds. */
static shapwise_status ask(const sw_predictor *model, const sw_predictor *teacher,
                           const double *cells, size_t n_rows, const sw_work *work, double *scores,
                           shapwise_error *error)
{
    const bool probabilities = sw_link_gives_probability(model->signature->link);
    const shapwise_status status =
        sw_predict_responses(teacher, cells, n_rows, work, scores, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < n_rows * teacher->signature->n_outputs; i++) {
        if (!(fabs(scores[i]) < 1e30))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gave a score that is huge or not a number; it must score "
                           "the rows, and mixtures of their cells");
        if (probabilities && fabs(scores[i] - 0.5) > 0.5 + 1e-5)
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gave a probability outside 0 to 1; check its outputs");
    }
    return status;
}

static shapwise_status score_given(const sw_predictor *model, const sw_work *work, sw_examples *e,
                                   shapwise_error *error)
{
    const size_t n_outputs = model->signature->n_outputs, count = e->n_given * n_outputs;
    const shapwise_status status =
        ask(model, model, e->cells, e->n_given, work, e->responses, error);

    if (status != SHAPWISE_OK)
        return status;
    for (size_t i = n_outputs; i < count; i++)
        if (e->responses[i] != e->responses[i - n_outputs])
            return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "the model gives every row the same prediction, so there is nothing to learn; "
                   "give more varied rows");
}

static shapwise_status score_all(const sw_predictor *model, const sw_preset *preset,
                                 const sw_work *work, sw_examples *e, shapwise_error *error)
{
    if (model->n_members < 2)
        return ask(model, model, e->cells, e->n_rows, work, e->scores, error);

    const sw_bounds bounds = sw_bounds_of(model, preset->range, preset->level);
    const sw_predictor teacher = sw_bounds_predictor(&bounds);

    return ask(model, &teacher, e->cells, e->n_rows, work, e->scores, error);
}

static shapwise_status mix(const sw_predictor *model, sw_random *random, const sw_work *work,
                           sw_examples *e, sw_arena *arena, shapwise_error *error)
{
    const size_t n = e->n_columns, held_out = e->training.first, donors = e->n_given - held_out;
    const double rounds = ROUNDS_A_DOUBLING * log2((double)e->training.count / (double)donors);
    const sw_work unreported = {.threads = work->threads};

    mix_rows(model->signature, e->cells + held_out * n, donors, (size_t)ceil(rounds), random,
             e->n_rows - e->n_given, e->cells + e->n_given * n, arena);
    mix_rows(model->signature, e->cells, held_out, CHECK_ROUNDS, random, SW_MIXED_CHECKS,
             e->mixed_cells, arena);
    return arena->failed ? sw_no_memory(error)
                         : sw_predict_responses(model, e->mixed_cells, SW_MIXED_CHECKS, &unreported,
                                                e->mixed_responses, error);
}

/* The probes are how a model is recognised. Each of their cells comes from a row drawn afresh, so
 * that the file holds nobody's record. */
static shapwise_status set_probes(const sw_examples *examples, const sw_predictor *model,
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
    return ask(model, model, cells, N_PROBES, work, responses, error);
}

shapwise_status sw_gather_examples(sw_trainer *trainer, shapwise_error *error)
{
    const sw_predictor *model = trainer->given->model;
    const sw_preset *preset = &trainer->given->preset;
    const size_t n = model->signature->n_columns, n_outputs = model->signature->n_outputs;
    const size_t n_rows = trainer->given->n_rows;
    const sw_work work = sw_work_stage(&trainer->given->work, "Scoring the rows");
    const sw_work first = sw_work_slice(&work, 0, 0.3), rest = sw_work_slice(&work, 0.3, 1),
                  end = sw_work_slice(&work, 1, 1);
    sw_random random = {sw_hash(preset->seed, "rows", 4)};
    sw_arena *arena = &trainer->trained.arena;
    sw_examples *e = &trainer->examples;
    shapwise_status status;

    if (n_rows < SW_MIN_TRAINING_ROWS)
        return sw_fail(error, SHAPWISE_INVALID,
                       "training needs at least %d rows, and got %zu; give more, or explain them "
                       "without a trained explainer",
                       SW_MIN_TRAINING_ROWS, n_rows);
    *e = (sw_examples){.n_given = n_rows, .n_columns = n};
    cut_spans(preset, e);
    e->n_scores = (model->n_members > 1 ? SW_PARTS : 1) * n_outputs;
    e->cells = sw_arena_alloc(arena, e->n_rows, n * sizeof(double));
    e->responses = sw_arena_alloc(arena, n_rows, n_outputs * sizeof(double));
    e->mixed_cells = sw_arena_alloc(arena, SW_MIXED_CHECKS, n * sizeof(double));
    e->mixed_responses = sw_arena_alloc(arena, SW_MIXED_CHECKS, n_outputs * sizeof(double));
    e->scores = sw_arena_alloc(arena, e->n_rows, e->n_scores * sizeof(double));

    size_t *order = sw_arena_alloc(arena, n_rows, sizeof *order);

    if (arena->failed)
        return sw_no_memory(error);
    sw_random_order(&random, n_rows, order);
    for (size_t r = 0; r < n_rows; r++)
        memcpy(e->cells + r * n, trainer->given->cells + order[r] * n, n * sizeof(double));
    if ((status = score_given(model, &first, e, error)) ||
        (status = mix(model, &random, &work, e, arena, error)) ||
        (status = score_all(model, preset, &rest, e, error)))
        return status;
    return set_probes(e, model, &end, &trainer->trained, error);
}

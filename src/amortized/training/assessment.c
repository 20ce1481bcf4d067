/* The end of training: calibrating the explainer, and saying how good it is. */
#include <math.h>
#include <stdlib.h>

#include "amortized/training/train.h"

#include "base/stats.h"

/* Beyond these, an explainer is too poor to use. */
static const double least_r2 = 0.75, most_relative_error = 0.25;

typedef struct {
    const sw_trainer *trainer;
    size_t n_rows;
    double *values; /* as sw_trained_explain gives them */
    double *misses; /* [n_rows][n_outputs][n_columns]: the values less the reference */

    double r2, mixed_r2, error, half_width_error, relative_error;
    double coverage, least_coverage, bar;
} findings;

static double reference(const sw_trainer *m, size_t row, size_t vector, size_t k, size_t column)
{
    const sw_heads *heads = &m->trained.heads;
    const size_t head = row * sw_head_count(heads) + vector * heads->n_outputs + k;

    return m->labels[head * m->examples.n_columns + column] * heads->scaling[k].spread;
}

/* Adds one row and output's L2 norms: of the misses, the half-widths' misses and the reference. */
static void compare(findings *f, size_t row, size_t k, double norms[3])
{
    const sw_heads *heads = &f->trainer->trained.heads;
    const size_t n = f->trainer->examples.n_columns, last = heads->n_vectors - 1;
    const double *values = f->values + row * sw_score_count(heads) * n;
    double squares[3] = {0};

    for (size_t c = 0; c < n; c++) {
        const double one = reference(f->trainer, row, 0, k, c);
        const double other = reference(f->trainer, row, last, k, c);
        const double width = values[sw_head_score(heads, last, k) * n + c] -
                             values[sw_head_score(heads, 0, k) * n + c];
        const double miss = values[k * n + c] - (one + other) / 2;

        f->misses[(row * heads->n_outputs + k) * n + c] = miss;
        squares[0] += miss * miss;
        squares[1] += pow((fabs(width) - fabs(other - one)) / 2, 2);
        squares[2] += pow((one + other) / 2, 2);
    }
    for (size_t i = 0; i < 3; i++)
        norms[i] += sqrt(squares[i]);
}

/* Here and below, outputs are pooled in units of their spreads, so that a large one cannot hide a
 * poor one. */
static void measure_errors(findings *f)
{
    const sw_heads *heads = &f->trainer->trained.heads;
    const double count = (double)(f->n_rows * heads->n_outputs);
    double missed = 0, size = 0;

    for (size_t k = 0; k < heads->n_outputs; k++) {
        double norms[3] = {0};

        for (size_t r = 0; r < f->n_rows; r++)
            compare(f, r, k, norms);
        f->error += norms[0] / count;
        f->half_width_error += norms[1] / count;
        missed += norms[0] / heads->scaling[k].spread;
        size += norms[2] / heads->scaling[k].spread;
    }
    f->relative_error = missed / size;
}

static double r_squared(const sw_heads *heads, const double *scores, const double *responses,
                        size_t n_rows)
{
    double unexplained = 0, variation = 0;

    for (size_t k = 0; k < heads->n_outputs; k++) {
        const double spread = heads->scaling[k].spread;
        sw_moments moments = {0};

        for (size_t r = 0; r < n_rows; r++) {
            const double truth = responses[r * heads->n_outputs + k];

            sw_moments_add(&moments, truth / spread);
            unexplained += pow((scores[r * sw_score_count(heads) + k] - truth) / spread, 2);
        }
        variation += moments.squares;
    }
    return 1 - unexplained / variation;
}

static int ascending(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;

    return (x > y) - (x < y);
}

static void calibrate(const findings *f, size_t n_lists, size_t count, float *errors)
{
    for (size_t list = 0; list < n_lists; list++, errors += count) {
        for (size_t r = 0; r < count; r++)
            errors[r] = (float)fabs(f->misses[r * n_lists + list]);
        qsort(errors, count, sizeof *errors, ascending);
    }
}

/* On the validation rows, which calibration has not seen. */
static void measure_coverage(findings *f, const sw_trained *t)
{
    const size_t n = t->encoding.n_columns, n_lists = t->heads.n_outputs * n;
    const size_t rank = sw_conformal_rank(t->n_calibration, t->level);
    sw_moments coverage = {0}, bars = {0};

    f->coverage = f->least_coverage = f->bar = NAN;
    for (size_t list = 0; rank < t->n_calibration && list < n_lists; list++) {
        const double bar = sw_trained_error(t, list / n, list % n, rank);
        sw_moments covered = {0};

        if (!sw_column_varies(&t->encoding, list % n))
            continue;
        for (size_t r = t->n_calibration; r < f->n_rows; r++)
            sw_moments_add(&covered, (float)fabs(f->misses[r * n_lists + list]) <= bar);
        sw_moments_add(&coverage, covered.mean);
        sw_moments_add(&bars, bar);
        f->least_coverage = fmin(f->least_coverage, covered.mean);
        f->coverage = coverage.mean;
        f->bar = bars.mean;
    }
}

static const char *warn(const findings *f, sw_arena *arena)
{
    const double r2 = fmax(f->r2, f->mixed_r2);
    sw_buffer text = {0};

    if (r2 >= least_r2 && f->relative_error <= most_relative_error)
        return NULL;
    sw_buffer_add_text(&text, "This explainer is too poor to use: on held-out rows, ");
    if (!(r2 >= least_r2))
        sw_buffer_printf(&text, "its surrogate matches the model with an R^2 of only %.2f", r2);
    else
        sw_buffer_printf(&text, "its values are off by %.0f%% of their size",
                         100 * f->relative_error);
    sw_buffer_add_text(&text, ". Train with more rows or --epochs, or explain the model itself.");
    return sw_buffer_move(&text, arena);
}

static void put_measure(sw_builder *object, const char *key, double number)
{
    sw_buffer digits = {0};

    if (isfinite(number))
        sw_buffer_printf(&digits, "%.4g", number);
    sw_put_digits(object, key, sw_buffer_text(&digits));
    object->bytes.failed |= digits.failed;
    sw_buffer_free(&digits);
}

static void put_fit(sw_builder *object, const char *epochs_key, const char *loss_key,
                    const sw_fit *fit)
{
    double loss = 0;

    for (size_t i = 0; i < fit->n_learners; i++)
        loss += fit->progress.learners[i].best_loss / (double)fit->n_learners;
    sw_put_number(object, epochs_key, fit->progress.epoch);
    put_measure(object, loss_key, loss);
}

static void put_settings(sw_builder *object, const sw_preset *preset, const sw_examples *e)
{
    sw_put_string(object, "version", SHAPWISE_VERSION);
    sw_put_string(object, "preset", preset->name);
    sw_put_count(object, "seed", preset->seed);
    sw_put_count(object, "training_rows", e->n_given - e->training.first);
    sw_put_count(object, "mixed_rows", e->n_rows - e->n_given);
    sw_put_count(object, "validation_rows", e->validation.count);
    sw_put_count(object, "calibration_rows", e->calibration.count);
    sw_put_count(object, "batch_size", preset->surrogate.batch);
    sw_put_number(object, "surrogate_rate", preset->surrogate.rate);
    sw_put_number(object, "explainer_rate", preset->explainer.rate);
}

static const shapwise_value *report(const findings *f, sw_trained *t)
{
    const sw_preset *preset = &f->trainer->given->preset;
    const bool exact = sw_labels_are_exact(t->encoding.n_columns, preset->reference_budget);
    sw_builder object = {0};

    put_settings(&object, preset, &f->trainer->examples);
    put_fit(&object, "surrogate_epochs", "surrogate_loss", &f->trainer->fits[SW_SURROGATE_FIT]);
    put_fit(&object, "explainer_epochs", "explainer_loss", &f->trainer->fits[SW_EXPLAINER_FIT]);
    put_measure(&object, "surrogate_r2", f->r2);
    put_measure(&object, "surrogate_r2_mixed", f->mixed_r2);
    sw_put_string(&object, "reference", exact ? "exact" : "sampled");
    put_measure(&object, "error", f->error);
    put_measure(&object, "relative_error", f->relative_error);
    if (t->heads.n_vectors == 2)
        put_measure(&object, "half_width_error", f->half_width_error);
    sw_put_number(&object, "level", t->level);
    put_measure(&object, "learned_half_width", f->bar);
    put_measure(&object, "coverage", f->coverage);
    put_measure(&object, "least_coverage", f->least_coverage);
    return sw_build(&object, &t->arena);
}

shapwise_status sw_assess(sw_trainer *trainer, shapwise_error *error)
{
    sw_trained *trained = &trainer->trained;
    const sw_examples *examples = &trainer->examples;
    const sw_work work = sw_work_stage(&trainer->given->work, "Calibrating");
    const size_t n = examples->n_columns, n_lists = trained->heads.n_outputs * n;
    findings f = {.trainer = trainer, .n_rows = examples->n_reference};
    sw_arena *arena = &trained->arena;
    float *errors = sw_arena_alloc(arena, n_lists, examples->calibration.count * sizeof *errors);
    double *scores = sw_arena_alloc(arena, f.n_rows, examples->n_scores * sizeof(double));
    double *mixed = sw_arena_alloc(arena, SW_MIXED_CHECKS, examples->n_scores * sizeof(double));
    shapwise_status status;

    f.values = sw_arena_alloc(arena, f.n_rows, examples->n_scores * n * sizeof(double));
    f.misses = sw_arena_alloc(arena, f.n_rows, n_lists * sizeof(double));
    if (arena->failed)
        return sw_no_memory(error);
    if ((status = sw_trained_explain(trained, examples->cells, f.n_rows, &work, scores, f.values,
                                     error)) ||
        (status = sw_trained_explain(trained, examples->mixed_cells, SW_MIXED_CHECKS,
                                     &(sw_work){.threads = 1}, mixed, NULL, error)))
        return status;
    measure_errors(&f);
    f.r2 = r_squared(&trained->heads, scores, examples->responses, f.n_rows);
    f.mixed_r2 = r_squared(&trained->heads, mixed, examples->mixed_responses, SW_MIXED_CHECKS);
    calibrate(&f, n_lists, examples->calibration.count, errors);
    trained->n_calibration = examples->calibration.count;
    trained->errors = errors;
    measure_coverage(&f, trained);
    trained->warning = warn(&f, arena);
    trained->report = report(&f, trained);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

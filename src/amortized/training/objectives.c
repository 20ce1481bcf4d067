/* What each network learns: its examples, and its loss. */
#include <string.h>

#include "amortized/training/train.h"

enum {
    PAIRS = 4,
    COALITIONS = 2 * PAIRS,
    LEAST_VALIDATION = 1024 /* examples: random masks make a few rows' loss too noisy */
};

static const double *cells_of(const sw_trainer *m, size_t row)
{
    return m->examples.cells + row * m->examples.n_columns;
}

static sw_objective outline(const sw_trainer *m, const char *name, sw_row_span training)
{
    const size_t epoch_rows =
        m->given->preset.epoch_rows ? m->given->preset.epoch_rows : training.count;

    return (sw_objective){.name = name,
                          .training = training,
                          .validation = m->examples.validation,
                          .epoch_size = sw_min_size(epoch_rows, training.count),
                          .validation_size = m->examples.validation.count,
                          .n_inputs = sw_encoded_size(&m->trained.encoding),
                          .seed = sw_hash(m->given->preset.seed, name, strlen(name)),
                          .context = m};
}

/* ---- The surrogate ---- */

static shapwise_status make_masked(const void *context, const size_t *rows, const uint64_t *seeds,
                                   size_t count, float *inputs, float *targets,
                                   shapwise_error *error)
{
    const sw_trainer *m = context;
    const sw_row_encoding *encoding = &m->trained.encoding;
    const size_t n = encoding->n_columns;
    uint8_t *mask = sw_calloc(n, 1);

    if (!mask)
        return sw_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        sw_random random = {seeds[i]};
        const bool whole = sw_random_uniform(&random) < m->given->preset.whole_share;

        sw_random_subset(&random, n, whole ? n : sw_random_below(&random, n + 1), mask);
        sw_encode(encoding, cells_of(m, rows[i]), mask, inputs + i * sw_encoded_size(encoding));
        sw_heads_targets(&m->trained.heads, m->examples.scores + rows[i] * m->examples.n_scores,
                         targets + i * sw_head_count(&m->trained.heads));
    }
    sw_free(mask);
    return SHAPWISE_OK;
}

static double surrogate_loss(const void *context, size_t learner, const float *outputs,
                             const float *targets, float *gradient)
{
    (void)learner;
    return sw_heads_loss(&((const sw_trainer *)context)->trained.heads, outputs, targets, gradient);
}

/* From a row with random columns absent, to the whole row's scores. */
sw_objective sw_surrogate_objective(const sw_trainer *trainer)
{
    sw_objective objective = outline(trainer, "surrogate", trainer->examples.training);

    objective.validation_size *= sw_pieces(LEAST_VALIDATION, objective.validation_size);
    objective.n_targets = sw_head_count(&trainer->trained.heads);
    objective.make = make_masked;
    objective.loss = surrogate_loss;
    return objective;
}

/* Additive normalisation leaves the outputs' mean no effect, so their gradient has none. */
static void centre(const sw_row_encoding *encoding, float *numbers)
{
    float sum = 0;

    for (size_t c = 0; c < encoding->n_columns; c++)
        sum += sw_column_varies(encoding, c) ? numbers[c] : 0;

    const float mean = sum / (float)encoding->n_varying;

    for (size_t c = 0; c < encoding->n_columns; c++)
        numbers[c] = sw_column_varies(encoding, c) ? numbers[c] - mean : 0;
}

/* ---- Explainers, from coalitions. An example's targets hold, for each coalition and then the full
 * one, the mask [n_columns] and the heads' gains over their base [sw_head_count]. ---- */

/* A size from 1 to n - 1, with a chance proportional to 1 / (size (n - size)). Since that is
 * proportional to 1 / size + 1 / (n - size), and complements are taken too, 1 / size will do. */
static size_t draw_size(sw_random *random, size_t n)
{
    double harmonic = 0;
    size_t size = 1;

    for (size_t s = 1; s < n; s++)
        harmonic += 1 / (double)s;
    for (double left = sw_random_uniform(random) * harmonic - 1; left > 0 && size + 1 < n;)
        left -= 1 / (double)++size;
    return size;
}

static void encode_coalitions(const sw_row_encoding *encoding, const double *cells, uint64_t seed,
                              uint8_t *mask, float *encoded)
{
    const size_t n = encoding->n_columns, size = sw_encoded_size(encoding);
    float *whole = encoded + COALITIONS * size;
    sw_random random = {seed};

    sw_encode(encoding, cells, NULL, whole);
    for (size_t pair = 0; pair < PAIRS; pair++, encoded += 2 * size) {
        sw_random_subset(&random, n, draw_size(&random, n), mask);
        sw_encode(encoding, cells, mask, encoded);
        for (size_t i = 0; i < size; i++)
            encoded[size + i] = whole[i] - encoded[i];
    }
}

static void store_gains(const sw_trained *trained, const float *encoded, const float *outputs,
                        double *scores, float *targets)
{
    const sw_heads *heads = &trained->heads;
    const size_t n = trained->encoding.n_columns;

    memcpy(targets, encoded + trained->encoding.n_inputs, n * sizeof *targets);
    sw_heads_scores(heads, outputs, scores);
    for (size_t h = 0; h < sw_head_count(heads); h++) {
        const size_t k = h % heads->n_outputs, at = sw_head_score(heads, h / heads->n_outputs, k);

        targets[n + h] = (float)((scores[at] - trained->base[at]) / heads->scaling[k].spread);
    }
}

static shapwise_status make_coalitions(const void *context, const size_t *rows,
                                       const uint64_t *seeds, size_t count, float *inputs,
                                       float *targets, shapwise_error *error)
{
    const sw_trainer *m = context;
    const sw_trained *t = &m->trained;
    const size_t size = sw_encoded_size(&t->encoding), total = count * (COALITIONS + 1);
    const size_t pass_size = sw_pass_size(&t->surrogate, false), n = t->encoding.n_columns;
    sw_arena arena = {0};
    float *memory = sw_aligned_floats(&arena, total, pass_size + size);
    double *scores = sw_arena_alloc(&arena, sw_score_count(&t->heads), sizeof *scores);
    uint8_t *mask = sw_arena_alloc(&arena, n, 1);
    const bool ready = !arena.failed;

    if (ready) {
        const sw_pass pass = sw_pass_over(&t->surrogate, false, total, 0, memory);
        float *encoded = memory + total * pass_size;

        for (size_t i = 0; i < count; i++) {
            float *own = encoded + i * (COALITIONS + 1) * size;

            encode_coalitions(&t->encoding, cells_of(m, rows[i]), seeds[i], mask, own);
            memcpy(inputs + i * size, own + COALITIONS * size, size * sizeof *inputs);
        }

        const float *outputs = sw_mlp_forward(&t->surrogate, encoded, size, total, &pass);

        for (size_t i = 0; i < total; i++, outputs += sw_last_layer(&t->surrogate)->stride)
            store_gains(t, encoded + i * size, outputs, scores,
                        targets + i * (n + sw_head_count(&t->heads)));
    }
    sw_arena_free(&arena);
    return ready ? SHAPWISE_OK : sw_no_memory(error);
}

static double sum_over(const float *mask, const float *values, size_t n, double shift)
{
    double sum = 0;

    for (size_t c = 0; c < n; c++)
        sum += mask[c] * (values[c] + shift);
    return sum;
}

/* n times the mean, over coalitions and outputs, of (gain - the sum of its members' values)^2. */
static double coalition_loss(const void *context, size_t learner, const float *outputs,
                             const float *targets, float *gradient)
{
    const sw_trained *t = &((const sw_trainer *)context)->trained;
    const size_t n = t->encoding.n_columns, n_outputs = t->heads.n_outputs;
    const size_t stride = n + sw_head_count(&t->heads);
    const float *full = targets + COALITIONS * stride;
    const double weight = (double)n / (double)(COALITIONS * n_outputs);
    double loss = 0;

    memset(gradient, 0, n_outputs * n * sizeof *gradient);
    for (size_t k = 0; k < n_outputs; k++, outputs += n, gradient += n) {
        const size_t gain = n + learner * n_outputs + k;
        const double shift =
            (full[gain] - sum_over(full, outputs, n, 0)) / (double)t->encoding.n_varying;

        for (const float *coalition = targets; coalition < full; coalition += stride) {
            const double miss = sum_over(coalition, outputs, n, shift) - coalition[gain];

            loss += weight * miss * miss;
            for (size_t c = 0; c < n; c++)
                gradient[c] += coalition[c] * (float)(2 * weight * miss);
        }
        centre(&t->encoding, gradient);
    }
    return loss;
}

/* FastSHAP's loss on paired coalitions of the surrogate, with a learner for each vector. */
static sw_objective coalition_objective(const sw_trainer *trainer)
{
    const sw_trained *t = &trainer->trained;
    sw_objective objective = outline(trainer, "explainer", trainer->examples.training);

    objective.validation_size *=
        sw_pieces(LEAST_VALIDATION / COALITIONS, objective.validation_size);
    objective.n_targets = (COALITIONS + 1) * (t->encoding.n_columns + sw_head_count(&t->heads));
    objective.make = make_coalitions;
    objective.loss = coalition_loss;
    return objective;
}

/* ---- The explainer, from labels ---- */

static shapwise_status make_labelled(const void *context, const size_t *rows, const uint64_t *seeds,
                                     size_t count, float *inputs, float *targets,
                                     shapwise_error *error)
{
    const sw_trainer *m = context;
    const sw_row_encoding *encoding = &m->trained.encoding;
    const size_t size = m->label_size;

    (void)seeds, (void)error;
    for (size_t i = 0; i < count; i++) {
        sw_encode(encoding, cells_of(m, rows[i]), NULL, inputs + i * sw_encoded_size(encoding));
        memcpy(targets + i * size, m->labels + rows[i] * size, size * sizeof *targets);
    }
    return SHAPWISE_OK;
}

/* The mean over heads of the squared distance. Labels add up, so normalising centres the miss. */
static double label_loss(const void *context, size_t learner, const float *outputs,
                         const float *targets, float *gradient)
{
    const sw_trained *t = &((const sw_trainer *)context)->trained;
    const size_t size = ((const sw_trainer *)context)->label_size;
    const float weight = 1 / (float)sw_head_count(&t->heads);
    double loss = 0;

    (void)learner;
    for (size_t i = 0; i < size; i++)
        gradient[i] = outputs[i] - targets[i];
    for (size_t i = 0; i < size; i += t->encoding.n_columns)
        centre(&t->encoding, gradient + i);
    for (size_t i = 0; i < size; i++) {
        loss += (double)gradient[i] * gradient[i];
        gradient[i] *= 2 * weight;
    }
    return loss * weight;
}

/* Squared distance from each row's estimated values. Up to a factor, a constant and the estimates'
 * small bias, that is the expectation of FastSHAP's loss, but it calls the surrogate in no epoch
 * (Covert et al., "Stochastic Amortization"). */
sw_objective sw_explainer_objective(const sw_trainer *trainer)
{
    if (!trainer->given->preset.label_budget)
        return coalition_objective(trainer);

    const size_t first = trainer->examples.training.first;
    sw_objective objective =
        outline(trainer, "explainer", (sw_row_span){first, trainer->n_labelled - first});

    objective.n_targets = trainer->label_size;
    objective.make = make_labelled;
    objective.loss = label_loss;
    return objective;
}

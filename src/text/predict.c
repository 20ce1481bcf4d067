#include "text/predict.h"

#include <string.h>

#include "base/memory.h"
#include "text/scorer.h"

enum { ROWS_A_BATCH = 1024 };

typedef struct {
    const sw_classifier *classifier;
    const sw_row *rows;
    double *raw;
    sw_outcome *outcomes;
    sw_arena *arena;

    sw_batch batch;
    size_t *sources; /* [ROWS_A_BATCH]: each sequence's row */
    double *scores;  /* [ROWS_A_BATCH][n_outputs] */
} prediction;

static shapwise_status add_row(prediction *job, size_t number, shapwise_error *error)
{
    const sw_row *row = &job->rows[number];
    sw_arena scratch = {0};
    shapwise_error reason;
    sw_tokens tokens;
    const shapwise_status status = job->classifier->kind->encode(
        job->classifier->state, row->text, row->text_pair, &scratch, &tokens, &reason);

    if (status == SHAPWISE_OK) {
        job->sources[job->batch.count] = number;
        sw_batch_add_text(&job->batch, &tokens);
        if (tokens.truncated_at[0] >= 0 || tokens.truncated_at[1] >= 0 || tokens.read_from[0] ||
            tokens.read_from[1]) {
            memcpy(job->outcomes[number].read_from, tokens.read_from, sizeof tokens.read_from);
            job->outcomes[number].cut_to = tokens.count;
            memcpy(job->outcomes[number].truncated_at, tokens.truncated_at,
                   sizeof tokens.truncated_at);
        }
    }
    sw_arena_free(&scratch);
    if (status == SHAPWISE_INVALID)
        job->outcomes[number].failure = sw_arena_strdup(job->arena, reason.message);
    else if (status != SHAPWISE_OK)
        return sw_fail(error, status, "%s", reason.message);
    return job->batch.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status predict_batch(prediction *job, size_t first, size_t end, const sw_work *work,
                                     shapwise_error *error)
{
    const sw_classifier *classifier = job->classifier;
    const size_t n_outputs = classifier->n_outputs;
    shapwise_status status = SHAPWISE_OK;

    sw_batch_clear(&job->batch);
    for (size_t i = first; status == SHAPWISE_OK && i < end; i++)
        if (!job->rows[i].error)
            status = add_row(job, i, error);

    const sw_sequences sequences = sw_batch_view(&job->batch);

    if (status == SHAPWISE_OK && sequences.count)
        status = classifier->kind->score(classifier->state, &sequences, work, job->scores, error);
    for (size_t i = 0; status == SHAPWISE_OK && i < sequences.count; i++) {
        const double *scores = job->scores + i * n_outputs;
        shapwise_error reason;

        memcpy(job->raw + job->sources[i] * n_outputs, scores, n_outputs * sizeof *scores);
        if (sw_check_finite_scores(scores, n_outputs, &reason) != SHAPWISE_OK)
            job->outcomes[job->sources[i]].failure = sw_arena_strdup(job->arena, reason.message);
    }
    return status;
}

shapwise_status sw_text_predict(const sw_classifier *classifier, const sw_row *rows, size_t count,
                                const sw_work *work, double *raw, sw_outcome *outcomes,
                                sw_arena *arena, shapwise_error *error)
{
    const size_t most = sw_min_size(count, ROWS_A_BATCH);
    prediction job = {.classifier = classifier->in_f32 ? classifier->in_f32 : classifier,
                      .rows = rows,
                      .raw = raw,
                      .outcomes = outcomes,
                      .arena = arena,
                      .sources = sw_calloc(most, sizeof *job.sources),
                      .scores = sw_calloc(most, classifier->n_outputs * sizeof *job.scores)};
    shapwise_status status = job.sources && job.scores ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t first = 0; status == SHAPWISE_OK && first < count; first += most) {
        const size_t end = sw_min_size(first + most, count);
        const sw_work part =
            sw_work_slice(work, (double)first / (double)count, (double)end / (double)count);

        status = predict_batch(&job, first, end, &part, error);
    }
    sw_batch_free(&job.batch);
    sw_free(job.sources);
    sw_free(job.scores);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

shapwise_status sw_text_prior(const sw_classifier *classifier, const shapwise_rows *corpus,
                              const sw_work *work, double *prior, shapwise_error *error)
{
    const size_t count = sw_min_size(corpus->count, SW_PRIOR_ROWS), k = classifier->n_outputs;
    sw_arena arena = {0};
    sw_row *rows = sw_arena_alloc(&arena, count, sizeof *rows);
    double *raw = sw_arena_alloc(&arena, count, k * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(&arena, count, sizeof *outcomes);

    for (size_t i = 0; rows && i < count; i++)
        rows[i] = corpus->items[i * corpus->count / count];

    shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : sw_text_predict(classifier, rows, count, work, raw, outcomes, &arena, error);

    memset(prior, 0, k * sizeof *prior);
    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        if (outcomes[i].failure)
            status = sw_fail(error, SHAPWISE_INVALID, "text %zu of the corpus: %s",
                             i * corpus->count / count + 1, outcomes[i].failure);
        for (size_t j = 0; j < k; j++)
            prior[j] += sw_scale_score(classifier->link, SW_SCALE_PROBABILITY, raw + i * k, k, j) /
                        (double)count;
    }
    sw_arena_free(&arena);
    return status;
}

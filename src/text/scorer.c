#include "text/scorer.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { MEMO_BYTES = 32 << 20 };

sw_scorer sw_scorer_make(const sw_classifier *classifier)
{
    return (sw_scorer){
        .classifier = classifier,
        .memo = {.value_size = classifier->n_outputs * sizeof(double), .max_bytes = MEMO_BYTES}};
}

shapwise_status sw_check_finite_scores(const double *raw, size_t count, shapwise_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(raw[i]))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gave a score that is not a finite number; check its weights");
    return SHAPWISE_OK;
}

/* Finds each sequence's entry, and gathers the sequences of the new entries, in order. */
static void look_up(sw_scorer *scorer, const sw_sequences *sequences, size_t *entries)
{
    sw_batch_clear(&scorer->unseen);
    for (size_t i = 0; i < sequences->count; i++) {
        const sw_encoder_token *tokens = sequences->tokens + sequences->starts[i];
        const size_t length = sw_sequence_length(sequences, i);
        bool is_new;

        entries[i] =
            sw_memo_entry(&scorer->memo, sw_memo_hash(tokens, length * sizeof *tokens), &is_new);
        if (!is_new)
            continue;
        for (size_t k = 0; k < length; k++)
            sw_batch_add_at(&scorer->unseen, (int32_t)tokens[k].id, (uint8_t)tokens[k].type,
                            tokens[k].position);
        sw_batch_close(&scorer->unseen);
    }
}

static shapwise_status ask_classifier(const sw_scorer *scorer, const sw_work *work, double *raw,
                                      shapwise_error *error)
{
    const sw_classifier *classifier = scorer->classifier;
    const sw_sequences unseen = sw_batch_view(&scorer->unseen);

    if (unseen.count == 0)
        return sw_work_report(work, 1, error);

    const shapwise_status status =
        classifier->kind->score(classifier->state, &unseen, work, raw, error);

    if (status != SHAPWISE_OK)
        return status;
    return sw_check_finite_scores(raw, unseen.count * classifier->n_outputs, error);
}

/* Gives each sequence an entry, and leaves those that are still to be scored in `unseen`. Unless it
 * returns NULL, for want of memory, `finish` must follow. */
static size_t *begin(sw_scorer *scorer, const sw_batch *batch)
{
    const sw_sequences sequences = sw_batch_view(batch);
    size_t *entries = sw_calloc(sequences.count, sizeof *entries);

    if (!batch->failed && entries && sw_memo_reserve(&scorer->memo, sequences.count)) {
        look_up(scorer, &sequences, entries);
        if (!scorer->unseen.failed)
            return entries;
        sw_memo_forget(&scorer->memo);
    }
    sw_free(entries);
    return NULL;
}

static double *unseen_scores(const sw_scorer *scorer)
{
    return sw_memo_value(&scorer->memo, scorer->memo.count - scorer->unseen.count);
}

/* `status` is that of scoring the unseen sequences. */
static shapwise_status finish(sw_scorer *scorer, shapwise_status status, size_t *entries,
                              size_t count, double *raw)
{
    if (status == SHAPWISE_OK)
        scorer->n_scored += scorer->unseen.count;
    else
        sw_memo_forget(&scorer->memo);
    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        memcpy(raw + i * scorer->classifier->n_outputs, sw_memo_value(&scorer->memo, entries[i]),
               scorer->memo.value_size);
    sw_free(entries);
    return status;
}

shapwise_status sw_scorer_score(sw_scorer *scorer, const sw_batch *batch, const sw_work *work,
                                double *raw, shapwise_error *error)
{
    size_t *entries = begin(scorer, batch);

    if (!entries)
        return sw_no_memory(error);

    const shapwise_status status = ask_classifier(scorer, work, unseen_scores(scorer), error);

    return finish(scorer, status, entries, batch->count, raw);
}

shapwise_status sw_scorer_score_through(sw_scorer *scorer, sw_shared_scorer *shared,
                                        const sw_batch *batch, const sw_work *work, double *raw,
                                        shapwise_error *error)
{
    if (!shared || atomic_exchange(&shared->busy, true))
        return sw_scorer_score(scorer, batch, work, raw, error);

    size_t *entries = begin(scorer, batch);
    const shapwise_status status = entries ? sw_scorer_score(&shared->scorer, &scorer->unseen, work,
                                                             unseen_scores(scorer), error)
                                           : sw_no_memory(error);

    shared->busy = false;
    return entries ? finish(scorer, status, entries, batch->count, raw) : status;
}

void sw_scorer_free(sw_scorer *scorer)
{
    sw_memo_forget(&scorer->memo);
    sw_batch_free(&scorer->unseen);
}

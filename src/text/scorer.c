#include "text/scorer.h"

#include <math.h>
#include <string.h>

enum { MEMO_BYTES = 32 << 20, ROWS_A_BATCH = 1024 };

void sw_token_batch_put(sw_token_batch *batch, sw_encoder_token token)
{
    sw_buffer_add(&batch->tokens, &token, sizeof token);
    batch->length++;
}

void sw_token_batch_add(sw_token_batch *batch, int32_t id, uint8_t type)
{
    sw_token_batch_put(batch, (sw_encoder_token){(uint32_t)id, (uint16_t)batch->length, type, 0});
}

void sw_token_batch_add_like(sw_token_batch *batch, int32_t id, const sw_token *like,
                             size_t position)
{
    sw_token_batch_put(
        batch, (sw_encoder_token){(uint32_t)id, (uint16_t)position, like->type, like->mark});
}

void sw_token_batch_close(sw_token_batch *batch)
{
    const size_t end = batch->tokens.size / sizeof(sw_encoder_token);

    if (batch->count++ == 0)
        sw_buffer_add(&batch->starts, &(size_t){0}, sizeof end);
    sw_buffer_add(&batch->starts, &end, sizeof end);
    batch->tokens.failed |= batch->starts.failed;
    batch->length = 0;
}

void sw_token_batch_add_text(sw_token_batch *batch, const sw_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        sw_token_batch_add_like(batch, tokens->items[i].id, &tokens->items[i], i);
    sw_token_batch_close(batch);
}

sw_sequences sw_token_batch_view(const sw_token_batch *batch)
{
    return (sw_sequences){batch->count, (const size_t *)batch->starts.bytes,
                          (const sw_encoder_token *)batch->tokens.bytes};
}

void sw_token_batch_free(sw_token_batch *batch)
{
    sw_buffer_free(&batch->starts);
    sw_buffer_free(&batch->tokens);
}

sw_scorer sw_scorer_make(const sw_classifier *classifier)
{
    return (sw_scorer){
        .classifier = classifier,
        .memo = {.value_size = classifier->n_outputs * sizeof(double), .max_bytes = MEMO_BYTES}};
}

shapwise_status sw_check_finite(const double *raw, size_t count, shapwise_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(raw[i]))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gave a score that is not a finite number; check its weights");
    return SHAPWISE_OK;
}

/* Finds each sequence's entry, and gathers the sequences of the new entries, in order. */
static void look_up(sw_memo *memo, sw_sequences all, size_t *entries, sw_token_batch *unseen)
{
    for (size_t i = 0; i < all.count; i++) {
        const sw_encoder_token *tokens = all.tokens + all.starts[i];
        const size_t size = (all.starts[i + 1] - all.starts[i]) * sizeof *tokens;
        bool is_new;

        entries[i] = sw_memo_entry(memo, sw_memo_hash(tokens, size), &is_new);
        if (is_new) {
            sw_buffer_add(&unseen->tokens, tokens, size);
            sw_token_batch_close(unseen);
        }
    }
}

shapwise_status sw_token_batch_score(const sw_token_batch *batch, const sw_classifier *classifier,
                                     const sw_work *work, double *raw, shapwise_error *error)
{
    const sw_sequences sequences = sw_token_batch_view(batch);

    if (batch->tokens.failed)
        return sw_no_memory(error);
    return batch->count ? classifier->kind->score(classifier, &sequences, work, raw, error)
                        : sw_work_report(work, 1, error);
}

shapwise_status sw_scorer_score(sw_scorer *scorer, const sw_token_batch *batch, const sw_work *work,
                                double *raw, shapwise_error *error)
{
    const size_t k = scorer->classifier->n_outputs;
    size_t *entries = sw_calloc(batch->count, sizeof *entries);
    sw_token_batch unseen = {0};

    if (batch->tokens.failed || !entries || !sw_memo_reserve(&scorer->memo, batch->count)) {
        sw_free(entries);
        return sw_no_memory(error);
    }

    double *fresh = sw_memo_value(&scorer->memo, scorer->memo.count);

    look_up(&scorer->memo, sw_token_batch_view(batch), entries, &unseen);

    shapwise_status status =
        scorer->backing ? sw_scorer_score(scorer->backing, &unseen, work, fresh, error)
                        : sw_token_batch_score(&unseen, scorer->classifier, work, fresh, error);

    if (status == SHAPWISE_OK)
        status = sw_check_finite(fresh, unseen.count * k, error);
    for (size_t i = 0; status == SHAPWISE_OK && i < batch->count; i++)
        memcpy(raw + i * k, sw_memo_value(&scorer->memo, entries[i]), k * sizeof *raw);
    if (status == SHAPWISE_OK)
        scorer->n_scored += unseen.count;
    else
        sw_memo_forget(&scorer->memo);
    sw_token_batch_free(&unseen);
    sw_free(entries);
    return status;
}

shapwise_status sw_scorer_score_text(sw_scorer *scorer, const sw_tokens *tokens,
                                     const sw_work *work, double *raw, shapwise_error *error)
{
    sw_token_batch batch = {0};

    sw_token_batch_add_text(&batch, tokens);

    const shapwise_status status = sw_scorer_score(scorer, &batch, work, raw, error);

    sw_token_batch_free(&batch);
    return status;
}

static shapwise_status add_row(const sw_classifier *classifier, const sw_row *row,
                               sw_token_batch *batch, sw_outcome *outcome, sw_arena *arena,
                               shapwise_error *error)
{
    sw_arena scratch = {0};
    shapwise_error reason;
    sw_tokens tokens;
    const shapwise_status status =
        classifier->kind->encode(classifier, row->text, row->text_pair, &scratch, &tokens, &reason);

    if (status == SHAPWISE_OK) {
        const int64_t *ends = tokens.truncated_at;
        const size_t *starts = tokens.read_from;
        const size_t cut_to = classifier->towers ? classifier->max_tokens : tokens.count;

        sw_token_batch_add_text(batch, &tokens);
        if (ends[0] >= 0 || ends[1] >= 0 || starts[0] || starts[1])
            *outcome = (sw_outcome){NULL, cut_to, {ends[0], ends[1]}, {starts[0], starts[1]}};
    }
    sw_arena_free(&scratch);
    if (status == SHAPWISE_INVALID)
        outcome->failure = sw_arena_strdup(arena, reason.message);
    else if (status != SHAPWISE_OK)
        return sw_fail(error, status, "%s", reason.message);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* The good rows' scores arrive side by side, and then move out to their places. */
static shapwise_status predict_some(const sw_classifier *classifier, const sw_row *rows,
                                    size_t count, const sw_work *work, double *raw,
                                    sw_outcome *outcomes, sw_arena *arena, shapwise_error *error)
{
    const size_t k = classifier->n_outputs;
    sw_token_batch batch = {0};
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        if (!rows[i].error)
            status = add_row(classifier, &rows[i], &batch, &outcomes[i], arena, error);
    if (status == SHAPWISE_OK)
        status = sw_token_batch_score(&batch, classifier, work, raw, error);
    for (size_t i = count, next = batch.count; status == SHAPWISE_OK && i-- > 0;) {
        shapwise_error reason;

        if (rows[i].error || outcomes[i].failure)
            continue;
        memmove(raw + i * k, raw + --next * k, k * sizeof *raw);
        if (sw_check_finite(raw + i * k, k, &reason) != SHAPWISE_OK)
            outcomes[i].failure = sw_arena_strdup(arena, reason.message);
    }
    sw_token_batch_free(&batch);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

shapwise_status sw_text_predict(const sw_classifier *classifier, const sw_row *rows, size_t count,
                                const sw_work *work, double *raw, sw_outcome *outcomes,
                                sw_arena *arena, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < count; first += ROWS_A_BATCH) {
        const size_t end = sw_min_size(first + ROWS_A_BATCH, count);
        const sw_work part =
            sw_work_slice(work, (double)first / (double)count, (double)end / (double)count);

        status = predict_some(sw_classifier_in_f32(classifier), rows + first, end - first, &part,
                              raw + first * classifier->n_outputs, outcomes + first, arena, error);
    }
    return status;
}

/* What a stand-in says about the class by itself: p(y | x') of "Suboptimal Shapley Value
 * Explanations", taken as the classifier's output for the stand-in alone. */
#include <math.h>

#include "text/game.h"

/* Puts a stand-in between the inserted tokens of `frame`, an encoded text. */
static void add_framed(const sw_tokens *frame, sw_stand_in stand_in, size_t max_tokens,
                       sw_token_batch *batch)
{
    size_t room = max_tokens;
    bool placed = false;

    for (size_t i = 0; i < frame->count; i++)
        room -= frame->items[i].inserted;
    for (size_t i = 0; i < frame->count; i++) {
        const sw_token *token = &frame->items[i];

        if (token->inserted) {
            sw_token_batch_add_like(batch, token->id, token, batch->length);
        } else if (!placed) {
            for (size_t k = 0; k < sw_min_size(stand_in.count, room); k++)
                sw_token_batch_add_like(batch, stand_in.ids[k], token, batch->length);
            placed = true;
        }
    }
    sw_token_batch_close(batch);
}

/* The entropy is a share of the largest possible (Eq. 23). The distance from the prior adds up all
 * classes, so that one game serves every target. */
static double merit(const double *raw, size_t n_outputs, const double *prior)
{
    double sum = 0;

    for (size_t k = 0; k < n_outputs; k++) {
        const double p = sw_scale_score(SW_LINK_SOFTMAX, SW_SCALE_PROBABILITY, raw, n_outputs, k);

        sum -= prior ? fabs(p - prior[k]) : p > 0 ? p * log(p) : 0;
    }
    return prior ? sum : sum / log((double)n_outputs);
}

/* Other texts have the same stand-ins, so their scorer is asked first, if it is free. */
static shapwise_status score_shared(sw_text_game *game, const sw_token_batch *batch,
                                    const sw_work *work, double *raw, shapwise_error *error)
{
    sw_shared_scorer *shared = game->proposer.rules->probes;

    if (!shared || atomic_exchange(&shared->busy, true))
        return sw_scorer_score(&game->scorer, batch, work, raw, error);
    game->scorer.backing = &shared->scorer;

    const shapwise_status status = sw_scorer_score(&game->scorer, batch, work, raw, error);

    game->scorer.backing = NULL;
    shared->busy = false;
    return status;
}

shapwise_status sw_probe(sw_text_game *game, const sw_stand_in *stand_ins, size_t count,
                         const double *prior, const sw_work *work, double *merits,
                         shapwise_error *error)
{
    const sw_classifier *classifier = game->scorer.classifier;
    const size_t k = classifier->n_outputs;
    sw_arena arena = {0};
    double *raw = sw_arena_alloc(&arena, count, k * sizeof *raw);
    sw_token_batch batch = {0};
    sw_tokens frame;
    shapwise_status status =
        raw ? classifier->kind->encode(classifier, "a", NULL, &arena, &frame, error)
            : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        add_framed(&frame, stand_ins[i], classifier->max_tokens, &batch);
    if (status == SHAPWISE_OK)
        status = score_shared(game, &batch, work, raw, error);
    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        merits[i] = merit(raw + i * k, k, prior);
    sw_token_batch_free(&batch);
    sw_arena_free(&arena);
    return status;
}

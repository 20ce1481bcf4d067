#include "text/probe.h"

#include <math.h>

#include "base/memory.h"

/* Puts a stand-in between the inserted tokens of `frame`, an encoded text. */
static void add_framed(const sw_tokens *frame, sw_stand_in stand_in, size_t max_tokens,
                       sw_batch *batch)
{
    size_t room = max_tokens;
    bool placed = false;

    for (size_t i = 0; i < frame->count; i++)
        room -= frame->items[i].inserted;
    for (size_t i = 0; i < frame->count; i++) {
        const sw_token *token = &frame->items[i];

        if (token->inserted) {
            sw_batch_add(batch, token->id, token->type);
        } else if (!placed) {
            for (size_t k = 0; k < sw_min_size(stand_in.count, room); k++)
                sw_batch_add(batch, stand_in.ids[k], token->type);
            placed = true;
        }
    }
    sw_batch_close(batch);
}

shapwise_status sw_probe_alone(sw_scorer *scorer, const sw_text_rules *rules,
                               const sw_stand_in *stand_ins, size_t count, const sw_work *work,
                               double *raw, shapwise_error *error)
{
    const sw_classifier *classifier = scorer->classifier;
    sw_arena arena = {0};
    sw_batch batch = {0};
    sw_tokens frame;
    shapwise_status status =
        classifier->kind->encode(classifier->state, "a", NULL, &arena, &frame, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        add_framed(&frame, stand_ins[i], classifier->max_tokens, &batch);
    if (status == SHAPWISE_OK)
        status = sw_scorer_score_through(scorer, rules->probes, &batch, work, raw, error);
    sw_batch_free(&batch);
    sw_arena_free(&arena);
    return status;
}

static double probability(const double *raw, size_t n_outputs, size_t output)
{
    return sw_scale_score(SW_LINK_SOFTMAX, SW_SCALE_PROBABILITY, raw, n_outputs, output);
}

double sw_probe_entropy(const double *raw, size_t n_outputs)
{
    double entropy = 0;

    for (size_t k = 0; k < n_outputs; k++) {
        const double p = probability(raw, n_outputs, k);

        if (p > 0)
            entropy -= p * log(p);
    }
    return entropy / log((double)n_outputs);
}

/* The distance from the prior adds up all classes, so that one game serves every target. */
static double merit(const sw_text_rules *rules, const double *raw)
{
    const size_t n_outputs = rules->classifier->n_outputs;
    double distance = 0;

    if (rules->choice == SW_CHOOSE_GREEDY)
        return sw_probe_entropy(raw, n_outputs);
    for (size_t k = 0; k < n_outputs; k++)
        distance += fabs(probability(raw, n_outputs, k) - rules->prior[k]);
    return -distance;
}

shapwise_status sw_probe_choose(sw_scorer *scorer, const sw_text_rules *rules,
                                const sw_stand_in *candidates, size_t count, size_t n_candidates,
                                const sw_work *work, sw_stand_in *chosen, shapwise_error *error)
{
    const size_t n_outputs = scorer->classifier->n_outputs, total = count * n_candidates;
    double *raw = sw_calloc(total, n_outputs * sizeof *raw);
    double best = 0;
    const shapwise_status status =
        raw ? sw_probe_alone(scorer, rules, candidates, total, work, raw, error)
            : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < total; i++) {
        const double own = merit(rules, raw + i * n_outputs);

        if (i % n_candidates == 0 || own > best) {
            best = own;
            chosen[i / n_candidates] = candidates[i];
        }
    }
    sw_free(raw);
    return status;
}

/* Between a model's scores and the surrogate's outputs. The crossed softmax is the paper's; the
 * sigmoid and linear heads are ours, for more classes and for regression. */
#include <math.h>

#include "amortized/trained.h"
#include "base/stats.h"

static bool vectors_add_up(const sw_heads *heads, const double *scores, size_t n_rows)
{
    for (size_t r = 0; r < n_rows; r++, scores += sw_score_count(heads))
        for (size_t v = 0; v < heads->n_vectors; v++) {
            double sum = 0;

            for (size_t k = 0; k < heads->n_outputs; k++)
                sum += scores[sw_head_score(heads, v, k)];
            if (fabs(sum - 1) > 1e-4)
                return false;
        }
    return true;
}

static sw_scaling standardise(const double *scores, size_t n_rows, size_t stride)
{
    sw_moments moments = {0};

    for (size_t r = 0; r < n_rows; r++)
        sw_moments_add(&moments, scores[r * stride]);
    return (sw_scaling){moments.mean,
                        moments.squares > 0 ? sqrt(moments.squares / moments.count) : 1};
}

sw_heads sw_heads_fit(const sw_signature *signature, bool bounds, const double *scores,
                      size_t n_rows, sw_arena *arena)
{
    const size_t n_outputs = signature->n_outputs;
    sw_scaling *scaling = sw_arena_alloc(arena, n_outputs, sizeof *scaling);
    sw_heads heads = {SW_HEAD_SOFTMAX, bounds ? 2 : 1, n_outputs, scaling};

    if (!sw_link_gives_probability(signature->link))
        heads.kind = SW_HEAD_LINEAR;
    else if ((bounds && n_outputs != 2) || !vectors_add_up(&heads, scores, n_rows))
        heads.kind = SW_HEAD_SIGMOID;
    for (size_t k = 0; scaling && k < n_outputs; k++)
        scaling[k] = heads.kind == SW_HEAD_LINEAR
                         ? standardise(scores + k, n_rows, sw_score_count(&heads))
                         : (sw_scaling){0, 1};
    return heads;
}

void sw_heads_targets(const sw_heads *heads, const double *scores, float *targets)
{
    for (size_t v = 0; v < heads->n_vectors; v++)
        for (size_t k = 0; k < heads->n_outputs; k++)
            *targets++ = (float)((scores[sw_head_score(heads, v, k)] - heads->scaling[k].offset) /
                                 heads->scaling[k].spread);
}

static float largest(const float *outputs, size_t count)
{
    float top = outputs[0];

    for (size_t k = 1; k < count; k++)
        top = outputs[k] > top ? outputs[k] : top;
    return top;
}

static void score_vector(const sw_heads *heads, size_t vector, const float *outputs, double *scores)
{
    const bool softmax = heads->kind == SW_HEAD_SOFTMAX;
    const float top = largest(outputs, heads->n_outputs);
    double sum = 0;

    for (size_t k = 0; k < heads->n_outputs; k++) {
        const double score = softmax ? expf(outputs[k] - top)
                             : heads->kind == SW_HEAD_SIGMOID
                                 ? sw_sigmoid(outputs[k])
                                 : heads->scaling[k].offset + heads->scaling[k].spread * outputs[k];

        scores[sw_head_score(heads, vector, k)] = score;
        sum += score;
    }
    for (size_t k = 0; softmax && k < heads->n_outputs; k++)
        scores[sw_head_score(heads, vector, k)] /= sum;
}

void sw_heads_scores(const sw_heads *heads, const float *outputs, double *scores)
{
    const size_t n = heads->n_outputs;

    for (size_t v = 0; v < heads->n_vectors; v++)
        score_vector(heads, v, outputs + v * n, scores);
    for (size_t k = 0; heads->n_vectors == 2 && k < n; k++)
        scores[SW_MIDDLE * n + k] = (scores[SW_LOWER * n + k] + scores[SW_UPPER * n + k]) / 2;
}

static double softmax_loss(const float *outputs, const float *targets, size_t count,
                           float *gradient)
{
    const double top = largest(outputs, count);
    double sum = 0, loss = 0;

    for (size_t k = 0; k < count; k++)
        sum += exp(outputs[k] - top);

    const double log_sum = top + log(sum);

    for (size_t k = 0; k < count; k++) {
        if (targets[k] > 0)
            loss += targets[k] * (logf(targets[k]) - (outputs[k] - log_sum));
        gradient[k] = (float)(exp(outputs[k] - log_sum) - targets[k]);
    }
    return loss;
}

/* A sigmoid is a softmax against a rival whose output is zero. */
static double sigmoid_loss(float output, float target, float *gradient)
{
    float both[2];
    const double loss = softmax_loss((float[]){output, 0}, (float[]){target, 1 - target}, 2, both);

    *gradient = both[0];
    return loss;
}

double sw_heads_loss(const sw_heads *heads, const float *outputs, const float *targets,
                     float *gradient)
{
    const size_t step = heads->kind == SW_HEAD_SOFTMAX ? heads->n_outputs : 1;
    double loss = 0;

    for (size_t h = 0; h < sw_head_count(heads); h += step) {
        if (heads->kind == SW_HEAD_SOFTMAX) {
            loss += softmax_loss(outputs + h, targets + h, step, gradient + h);
        } else if (heads->kind == SW_HEAD_SIGMOID) {
            loss += sigmoid_loss(outputs[h], targets[h], gradient + h);
        } else {
            const double miss = (double)outputs[h] - targets[h];

            loss += miss * miss;
            gradient[h] = (float)(2 * miss);
        }
    }
    return loss;
}

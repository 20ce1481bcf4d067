#include "trees/forest/forest.h"

#include <math.h>

#include "base/memory.h"

/* A hundred hundredths add up to a little over 1. */
static double without_overshoot(double probability)
{
    return fabs(probability - 1) < 1e-12 ? 1 : probability;
}

void sw_forest_raw(const sw_forest *forest, const double *scores, double *raw)
{
    for (size_t s = 0; s < forest->n_scores; s++)
        raw[s] = forest->signature.link == SW_LINK_PROBABILITY ? without_overshoot(scores[s])
                                                               : scores[s];
    if (forest->signature.two_classes) {
        raw[1] = raw[0];
        raw[0] = sw_forest_output(forest, 0).offset - raw[1];
    }
}

void sw_forest_free(sw_forest *forest)
{
    if (!forest)
        return;
    sw_free(forest->trees);
    sw_free(forest->nodes);
    sw_free(forest->covers);
    sw_free(forest->values);
    sw_free(forest->sets);
    sw_arena_free(&forest->arena);
    sw_free(forest);
}

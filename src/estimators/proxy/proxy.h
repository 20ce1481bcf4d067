/* The proxy estimator, our own method: a smooth model of the game, whose values cost no calls,
 * corrected by its errors on the coalitions that were scored. It has two designs, each with its own
 * sample and model: paired.c for any game, and focused.c for the words of a text. */
#ifndef SW_ESTIMATORS_PROXY_PROXY_H
#define SW_ESTIMATORS_PROXY_PROXY_H

#include "estimators/regression/regression.h"

/* ---- What both designs share: shared.c ---- */

/* Loops over so many floats become vector code, and sum in the same order everywhere. */
enum { SW_PROXY_LANES = 16 };

/* From worths to what a proxy models. A probability saturates where its log-odds are smooth. */
typedef struct {
    bool log_odds;   /* otherwise the worths themselves */
    bool logarithms; /* the worths are logarithms of probabilities */
    double trust;    /* at most 1: it tempers modelled log-odds, which are uncertain */
} sw_transform;

static inline bool sw_is_probability(const sw_job *job, size_t channel)
{
    return job->channels[channel].scale == SW_SCALE_PROBABILITY &&
           sw_link_gives_probability(job->game->link);
}

double sw_transform_apply(const sw_transform *transform, double worth);

/* Sets the trust from the model's errors on targets[count] that were left out of its fit. */
void sw_transform_temper(sw_transform *transform, const double *left_out, const double *targets,
                         size_t count);

/* The mean worth, given what was modelled. */
double sw_transform_undo(const sw_transform *transform, double modelled);

/* Turns the players' additive terms into relevances, with a mean of 1, by a `power` of each. */
void sw_terms_to_relevance(double *terms, size_t n, double power);

/* The coalitions that a proxy is fitted to: the sample's first. */
size_t sw_most_fitted(size_t n_players);

/* Kernel ridge regression, given its inverted system and centred targets[count]. Turns each of
 * those into its residual under a fit without it. `scratch` is [count]. */
void sw_ridge_solve(const double *system, size_t count, double *targets, double *scratch,
                    float *coefficients);

/* A proxy's errors at a scored coalition and at its complement; zeros if that was not scored. */
typedef struct {
    const uint8_t *mask;
    size_t size;
    double share, unseen; /* as sw_sums_add takes them */
    double fitted[2], left_out[2];
} sw_residuals;

/* Adds them to the indices, and their part for the unseen coalitions to corrections[n_players], if
 * that is not NULL. */
void sw_add_residuals(const sw_residuals *residuals, sw_sums *sums, double *corrections);

/* Adds them to the products of the watched players' errors. `scratch` is [n_players]. */
void sw_correlate_residuals(const sw_job *job, size_t channel, const sw_residuals *residuals,
                            double *scratch);

typedef struct {
    const double *sums;      /* [n_players], from sw_add_residuals */
    const double *relevance; /* [n_players] with a mean of 1, or NULL if all players err alike */
    double fitted_share;     /* the part of the sample that the proxy was fitted to */
    double inflation;        /* of the variances, if that is all of it */
    double missed_surprises; /* further terms to allow for, like the largest of a variance */
} sw_corrections;

/* Takes back from values[n] most of what noise could explain, and widens their errors by what a
 * sample may hide. The values add up to the same afterwards. */
void sw_weigh_corrections(const sw_corrections *made, size_t n, sw_statistic *values);

/* ---- The model of a paired sample: paired_model.c ---- */

typedef struct {
    size_t n_players, count; /* the fitted pairs: the sample's first, and last none and all */
    size_t stride;           /* `count`, padded to whole vectors */
    sw_transform transform;
    double *relevance; /* [n_players] */
    double *left_out;  /* [count][2]: the worths that a fit without the pair predicts */

    /* [n_players + 1][stride]: what each player adds to u, then u for the empty coalition. */
    float *steps;
    float *coefficients[2]; /* [stride]: the even and the odd ones */
    double mean;
} sw_paired_model;

bool sw_paired_model_fit(const sw_least_squares *additive, size_t channel, sw_arena *arena,
                         sw_paired_model *model);

/* Writes worths[count][2], for each of masks[count][n_players] and its complement. Small coalitions
 * are the fastest. */
void sw_paired_model_score(const sw_paired_model *model, sw_job *job, const uint8_t *masks,
                           size_t count, double *worths);

/* ---- The focused design: focused.c ---- */

/* Whether it serves this job with so many calls. Otherwise the proxy samples in pairs. */
bool sw_focused_proxy_suits(const sw_job *job, uint64_t budget);

void sw_focused_proxy_run(sw_job *job, sw_arena *arena);

/* Single coalitions. The first two are all and none. */
typedef struct {
    sw_job *job;
    size_t count;
    uint8_t *masks; /* [count][n_players] */
    size_t *sizes;  /* [count] */
    double *worths; /* [count][n_channels] */
} sw_focused_sample;

/* Whether each worth is `base` plus a term for each player. If so, those become values[n_players],
 * without error. In additive.c. */
bool sw_fit_additive(const sw_focused_sample *sample, size_t channel, double base, sw_arena *arena,
                     sw_statistic *values);

/* ---- Its model: focused_model.c ---- */

/* What a model learns of its kernel, and hands on to the next. */
typedef struct {
    /* [2 * n_players]: the entries' squares. Player i's is at 2i + 1, its link to the one before at
     * 2i, and the constant at 0. */
    double *squares;
    double ridge; /* 0 until the first fit */
} sw_focused_shape;

/* A coalition that changes one player at a time, each in `count` steps. */
typedef struct {
    uint8_t *mask;
    float *products; /* [stride]: with each fitted coalition */
    double square;   /* of its length */
} sw_focused_point;

enum { SW_FOCUSED_KNOTS = 32 };

typedef struct {
    size_t n_players, count; /* it is fitted to the sample's first `count` */
    size_t stride;           /* `count`, padded to whole vectors */
    sw_transform transform;
    sw_focused_point point; /* for predictions */

    double *squares; /* as its shape's were */
    float *steps; /* [2 * n_players][stride]: what an entry adds to the product with each fitted */
    float *coefficients; /* [stride] */
    double mean;
    double *left_out; /* [count]: what a fit without the coalition predicts for it */
    double spread;    /* of those predictions' errors */

    /* At even steps of modelled log-odds: what to add to get those of the mean probability. */
    double first_knot, knot_step, shifts[SW_FOCUSED_KNOTS];
} sw_focused_model;

/* How many of the sample a model would be fitted to. */
size_t sw_focused_model_size(const sw_focused_sample *sample);

/* If it `learns`, it leaves a better shape. */
bool sw_focused_model_fit(const sw_focused_sample *sample, size_t channel, sw_focused_shape *shape,
                          bool learns, sw_arena *arena, sw_focused_model *model);

/* Check the arena, and then clear it, which makes it the empty coalition. */
sw_focused_point sw_focused_point_open(const sw_focused_model *model, sw_arena *arena);
void sw_focused_point_clear(const sw_focused_model *model, sw_focused_point *point);
void sw_focused_point_flip(const sw_focused_model *model, sw_focused_point *point, size_t player);

/* What it models at a point, or for a mask. */
double sw_focused_model_at(const sw_focused_model *model, const sw_focused_point *point);
double sw_focused_model_predict(sw_focused_model *model, const uint8_t *mask);

/* The mean worth, given what was modelled. */
double sw_focused_model_worth(const sw_focused_model *model, double modelled);

/* ---- The model's own Shapley values: focused_values.c ---- */

/* Adds them to values[n_players], with their errors, from about `n_free` predictions. `ends` holds
 * the true worths of none and of all, which stand in for the model's. */
void sw_focused_add_values(const sw_focused_model *model, sw_job *job, const double ends[2],
                           size_t n_free, sw_statistic *values, sw_arena *arena);

/* ---- One side of a game that has two: side.c ---- */

/* Pairs of a coalition and its complement. The first is none and all. */
typedef struct {
    size_t n_players, count;
    uint8_t *masks;         /* [count][n_players] */
    size_t *sizes;          /* [count] */
    double *share, *unseen; /* by size, as sw_sums_add takes them */
    double *vectors;        /* [count][width]; the caller's to fill */

    /* NULL if the sample is whole. From a function's values[count], a row of the first gives its
     * mean over a size, and one of the second its error at a coalition that is left out. */
    double *weights;  /* [n_players + 1][count] */
    double *left_out; /* [count][count] */
} sw_side;

/* Requires `most` to be enough for two coalitions of each size, or for all. Check the arena. */
void sw_side_draw(size_t n_players, size_t most, uint64_t seed, sw_arena *arena, sw_side *side);

/* Sets the weights, in count^3 steps. */
bool sw_side_weigh(sw_job *job, sw_side *side, sw_arena *arena);

/* Fills means[n_players + 1], by size, from values[count]. */
void sw_side_means(const sw_side *side, const double *values, double *means);

/* ---- Its estimator, for which a call is an embedding: crossed.c ---- */

extern const sw_estimator sw_crossed_estimator;

bool sw_crossing_suits(const sw_job *job);

/* The calls from which it is exact, or UINT64_MAX. */
uint64_t sw_crossed_enumeration(const sw_job *job);

#endif

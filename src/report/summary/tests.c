/* Intervals and tests that count rows as observations, and the control of false discoveries. */
#include <math.h>
#include <stdlib.h>

#include "core/truth.h"
#include "report/report.h"

/* The spread of the rows' estimates already holds their sampling errors, so those are not added.
 * They are only a floor, for a few rows that happen to agree. */
double sw_row_variance(const sw_moments *moments, double noise)
{
    return moments->count < 2
               ? NAN
               : fmax(moments->squares / (moments->count - 1), noise / moments->count);
}

void sw_test_complete(sw_test *test, double tested_se, double degrees, double level)
{
    const double reach = isnan(test->se) ? NAN : sw_t_critical(level, degrees) * test->se;
    const double excess = fabs(test->estimate) - test->margin;
    const double t = excess / tested_se;

    test->low = test->estimate - reach;
    test->high = test->estimate + reach;
    test->p = isnan(excess + tested_se)       ? NAN
              : excess <= 1e-9 * test->margin ? 1
              : t > 1e100                     ? 0
                                              : sw_t_outside(t, degrees);
    test->q = NAN;
}

/* The root of the count is the usual middle way between a mean, which favours rare words, and a
 * sum, which favours "the". For a table's features, all counts are equal. */
static double weight(const sw_summary_group *group, const sw_summary_feature *feature)
{
    const double size = group->by_mean ? fabs(feature->value.mean) : feature->size.mean;
    const double weighted = size * sqrt(feature->size.count);

    return isnan(weighted) ? INFINITY : weighted;
}

/* The variance of a word's value between texts, over all of the group's words. */
static double pooled_variance(const sw_summary_group *group)
{
    double squares = group->others.squares, degrees = fmax(group->others.count - 1, 0);

    for (size_t i = 0; group->like.text && i < group->count; i++) {
        squares += group->features[i].value.squares;
        degrees += fmax(group->features[i].value.count - 1, 0);
    }
    return degrees > 0 ? squares / degrees : 0;
}

/* A word's values are skewed, so a few texts usually understate their spread: Student's interval
 * alone holds under 90% of the means. One more text of the usual spread mends that.
 *
 * With enough rows, every mean differs from zero. So a feature must do more than the average one,
 * whose size is a mean over rows too, with an error of its own. For a loss, the sign is the
 * question, so there is no such margin. */
void sw_test_means(sw_summary_group *group)
{
    const sw_summary *summary = group->summary;
    const double pooled = pooled_variance(group);
    const bool given = summary->margin > 0 || sw_is_loss(&group->like);

    for (size_t i = 0; i < group->count; i++) {
        sw_summary_feature *feature = &group->features[i];
        const double n = feature->value.count, words = (double)feature->n_words;
        const double se = sqrt((sw_row_variance(&feature->value, feature->noise) + pooled / n) / n);
        const double tested_se = given ? se : hypot(se, words * sw_moments_se(&group->size));

        feature->test =
            (sw_test){.estimate = sw_summary_mean(&feature->value),
                      .se = se,
                      .margin = given ? summary->margin : words * sw_summary_mean(&group->size),
                      .weight = weight(group, feature)};
        sw_test_complete(&feature->test, n < SW_FEWEST_TESTED ? NAN : tested_se, n - 1,
                         summary->level);
    }
}

int sw_test_order(const sw_test *a, const sw_test *b)
{
    if (a->tier != b->tier)
        return b->tier - a->tier;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

typedef struct {
    sw_test *test;
    sw_summary_group *group;
} hypothesis;

static int by_p(const void *a, const void *b)
{
    const double first = ((const hypothesis *)a)->test->p,
                 second = ((const hypothesis *)b)->test->p;

    return (first > second) - (first < second);
}

/* Benjamini and Hochberg, "Controlling the False Discovery Rate", 1995. */
void sw_flag_discoveries(sw_summary *summary)
{
    sw_buffer list = {0};
    double q = 1;

    for (size_t g = 0; g < summary->count; g++) {
        sw_summary_group *group = &summary->groups[g];

        for (size_t i = 0; i < (group->before ? group->n_changes : group->count); i++) {
            sw_test *test = group->before ? &group->changes[i].test : &group->features[i].test;

            if (!isnan(test->p))
                sw_buffer_add(&list, &(hypothesis){test, group}, sizeof(hypothesis));
        }
    }

    hypothesis *tested = (void *)list.bytes;
    const size_t count = list.size / sizeof *tested;

    if (count)
        qsort(tested, count, sizeof *tested, by_p);
    for (size_t rank = count; rank > 0; rank--) {
        const hypothesis *own = &tested[rank - 1];

        own->test->q = q = fmin(q, own->test->p * (double)count / (double)rank);
        own->test->flagged = q <= summary->fdr;
        own->test->tier = own->group->by_mean || own->group->before ? 1 + own->test->flagged : 0;
        own->group->n_tested++;
        own->group->n_flagged += own->test->flagged;
    }
    summary->arena.failed |= list.failed;
    sw_buffer_free(&list);
}

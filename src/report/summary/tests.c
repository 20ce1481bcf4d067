/* Intervals and tests that count rows as observations, and the control of false discoveries. */
#include <math.h>
#include <stdlib.h>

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
    test->p = isnan(excess + tested_se) ? NAN
              : excess <= 1e-9 * test->margin             ? 1
              : t > 1e100               ? 0
                                        : sw_t_outside(t, degrees);
    test->q = NAN;
}

/* With enough rows, every mean differs from zero. So a feature must do more than the average one,
 * whose size is a mean over rows too, with an error of its own. */
void sw_test_mean(const sw_summary_group *group, sw_summary_feature *feature)
{
    const sw_summary *summary = group->summary;
    const double n = feature->value.count, words = (double)feature->n_words;
    const double se = sqrt(sw_row_variance(&feature->value, feature->noise) / n);
    const bool given = summary->margin > 0;
    const double tested_se = given ? se : hypot(se, words * sw_moments_se(&group->size));

    feature->test = (sw_test){
        .estimate = sw_summary_mean(&feature->value),
        .se = se,
        .margin = given ? summary->margin : words * sw_summary_mean(&group->size)};
    sw_test_complete(&feature->test, n < SW_FEWEST_TESTED ? NAN : tested_se, n - 1, summary->level);
}

int sw_test_order(const sw_test *a, const sw_test *b)
{
    if (a->leads != b->leads)
        return a->leads ? -1 : 1;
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
        own->test->leads = own->test->flagged && (own->group->rough || own->group->before);
        own->group->n_tested++;
        own->group->n_flagged += own->test->flagged;
    }
    summary->arena.failed |= list.failed;
    sw_buffer_free(&list);
}

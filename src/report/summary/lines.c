/* A finished group as a line of a result file. */
#include <math.h>

#include "formats/result_line.h"
#include "report/report.h"

sw_wording sw_summary_wording(const sw_summary_group *group, sw_arena *arena)
{
    shapwise_record typical = group->like;

    typical.prediction = group->prediction.mean;
    return sw_wording_of(&typical, arena);
}

double sw_summary_mean(const sw_moments *moments)
{
    return moments->count ? moments->mean : NAN;
}

sw_summary_ends sw_summary_mean_ends(const sw_summary_feature *feature)
{
    const double lower = sw_summary_mean(&feature->lower), upper = sw_summary_mean(&feature->upper);

    return (sw_summary_ends){fmin(lower, upper), fmax(lower, upper), lower > upper};
}

static void put_test(const sw_test *test, sw_builder *object)
{
    sw_put_number(object, "low", test->low);
    sw_put_number(object, "high", test->high);
    sw_put_number(object, "margin", test->margin);
    sw_put_number(object, "p", test->p);
    sw_put_number(object, "q", test->q);
    sw_put_bool(object, "flagged", test->flagged);
}

static void put_examples(const sw_summary_feature *feature, sw_builder *object)
{
    sw_open_list(object, "examples");
    for (size_t i = 0; i < feature->n_examples; i++) {
        const sw_example *example = &feature->examples[i];

        sw_open_object(object, NULL);
        sw_put_count(object, "index", example->index);
        sw_put_number(object, "value", example->value);
        if (example->text) {
            sw_put_string(object, "text", example->text);
            sw_put_count(object, "start", example->start);
            sw_put_count(object, "end", example->end);
        }
        sw_close(object);
    }
    sw_close(object);
}

static void put_feature(const sw_summary_feature *feature, bool rough, sw_builder *object)
{
    const sw_summary_ends ends = sw_summary_mean_ends(feature);

    sw_put_string(object, "name", feature->name);
    sw_put_number(object, "rows", feature->value.count);
    sw_put_count(object, "count", feature->count);
    sw_put_number(object, "mean", feature->test.estimate);
    sw_put_number(object, "mean_se",
                  sqrt(sw_row_variance(&feature->value, feature->noise) / feature->value.count));
    put_test(&feature->test, object);
    sw_put_number(object, "mean_abs", rough ? NAN : sw_summary_mean(&feature->size));
    sw_put_number(object, "mean_abs_se", rough ? NAN : sw_moments_se(&feature->size));
    if (!isnan(ends.low)) {
        sw_put_number(object, "mean_low", ends.low);
        sw_put_number(object, "mean_high", ends.high);
    }
    if (feature->unknown)
        sw_put_bool(object, "unknown", true);
    if (ends.reversed)
        sw_put_bool(object, "reversed", true);
    put_examples(feature, object);
}

double sw_measure_of(const sw_summary_feature *feature, int measure)
{
    return sw_summary_mean(measure == SW_VALUE ? &feature->value : &feature->size);
}

static void put_change(const sw_change *change, sw_builder *object)
{
    const sw_summary_feature *before = change->before, *after = change->after;

    sw_put_string(object, "name", after->name);
    sw_put_string(object, "measure", change->measure == SW_VALUE ? "mean" : "mean_abs");
    sw_put_number(object, "rows_before", before->value.count);
    sw_put_number(object, "rows_after", after->value.count);
    sw_put_number(object, "paired", after->paired ? after->paired->change.count : 0);
    sw_put_number(object, "before", sw_measure_of(before, change->measure));
    sw_put_number(object, "after", sw_measure_of(after, change->measure));
    sw_put_number(object, "change", change->test.estimate);
    sw_put_number(object, "change_se", change->test.se);
    put_test(&change->test, object);
    put_examples(after, object);
}

static void put_run(const sw_summary_group *group, sw_builder *object)
{
    sw_put_count(object, "rows", group->n_rows);
    if (group->n_cut)
        sw_put_count(object, "cut", group->n_cut);
    sw_put_number(object, "mean_prediction", sw_summary_mean(&group->prediction));
    sw_put_number(object, "mean_base", sw_summary_mean(&group->base));
    sw_put_interval(object, &group->like);
    if (group->like.method)
        sw_put_value(object, "method", group->like.method);
}

void sw_summary_put(const sw_summary_group *group, size_t limit, sw_builder *object)
{
    const size_t count = group->before ? group->n_changes : group->count;

    sw_put_string(object, "format", SW_RESULT_FORMAT);
    sw_put_string(object, "kind", group->before ? "comparison" : "summary");
    sw_put_string(object, "output", group->like.output);
    sw_put_string(object, "scale", group->like.scale);
    sw_put_string(object, "unit", group->partial ? "sentence" : group->unit);
    if (group->by)
        sw_put_value(object, "by", group->by);
    if (group->verdict != SW_UNJUDGED)
        sw_put_bool(object, "correct", group->verdict == SW_RIGHT);
    if (group->notes)
        sw_put_strings(object, "notes", &group->notes, 1);
    sw_put_bool(object, "additive", group->like.additive);
    sw_open_object(object, "test");
    sw_put_number(object, "level", group->summary->level);
    sw_put_number(object, "fdr", group->summary->fdr);
    sw_put_count(object, "tested", group->n_tested);
    sw_put_count(object, "flagged", group->n_flagged);
    sw_close(object);
    put_run(group, object);
    if (group->before) {
        sw_open_object(object, "versus");
        put_run(group->before, object);
        sw_close(object);
    }
    if (group->before && group->summary->drift) {
        sw_open_object(object, "drift");
        sw_put_number(object, "change", group->drift.estimate);
        sw_put_number(object, "change_se", group->drift.se);
        sw_put_number(object, "low", group->drift.low);
        sw_put_number(object, "high", group->drift.high);
        sw_close(object);
    }
    sw_open_list(object, "features");
    for (size_t i = 0; i < sw_min_size(count, limit); i++) {
        sw_open_object(object, NULL);
        if (group->before)
            put_change(&group->changes[i], object);
        else
            put_feature(&group->features[i], group->rough, object);
        sw_close(object);
    }
    sw_close(object);
}

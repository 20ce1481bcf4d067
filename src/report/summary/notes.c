/* A summary in words: what its means leave out, and how to read it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/truth.h"
#include "formats/names.h"
#include "report/report.h"

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void note_other_runs(const sw_summary_group *group, sw_buffer *notes)
{
    const shapwise_value *method = group->like.method;
    const char *baseline = sw_get_string(method, "baseline", NULL);

    sw_buffer_printf(notes, " Other runs have their own summary; this is of %s%s%s%s%s.",
                     sw_get_string(method, "model", "an unnamed model"),
                     group->like.scale ? ", " : "", group->like.scale ? group->like.scale : "",
                     baseline ? ", baseline " : "", baseline ? baseline : "");
}

static void note_other_rows(const sw_summary *summary, const sw_summary_group *group,
                            sw_buffer *notes)
{
    const char *other_unit = NULL;
    bool other_output = false, other_run = false;
    uint64_t covered = summary->n_termless;

    for (const sw_summary_group *g = summary->groups; g < summary->groups + summary->count; g++) {
        if (g->family == group->family)
            covered += g->n_rows;
        else if (!same_text(g->like.output, group->like.output))
            other_output = true;
        else if (!same_text(g->unit, group->unit) || g->partial != group->partial)
            other_unit = g->partial ? "sentence" : g->unit;
        else
            other_run = true;
    }
    if (covered < summary->n_rows + summary->n_bad_rows)
        sw_buffer_printf(notes, " %s %" PRIu64 " of %" PRIu64 " rows.",
                         *group->title ? "These groups cover" : "This covers", covered,
                         summary->n_rows + summary->n_bad_rows);
    if (summary->n_bad_rows)
        sw_buffer_printf(notes, " %" PRIu64 " failed.", summary->n_bad_rows);
    if (other_output && covered < summary->n_rows)
        sw_buffer_add_text(notes, " Rows that explain another output have their own summary.");
    if (other_unit)
        sw_buffer_printf(notes, " Rows that were explained by %ss have their own summary.",
                         other_unit);
    if (other_run)
        note_other_runs(group, notes);
}

static void note_terms(sw_summary *summary, sw_buffer *notes)
{
    const sw_terms *terms = &summary->terms;
    sw_arena scratch = {0};
    const char **absent = sw_arena_alloc(&scratch, terms->count, sizeof *absent);
    size_t n_absent = 0;

    if (summary->n_termless)
        sw_buffer_printf(notes, " %" PRIu64 " of all %" PRIu64 " texts hold%s no term.",
                         summary->n_termless, summary->n_rows, summary->n_termless == 1 ? "s" : "");
    if (summary->n_cut_termless)
        sw_buffer_printf(notes, " In %" PRIu64 " of those, the model did not read all of the text.",
                         summary->n_cut_termless);
    for (size_t i = 0; absent && i < terms->count; i++) {
        size_t g = 0;

        while (g < summary->count &&
               !sw_summary_feature_named(&summary->groups[g], terms->names[i]))
            g++;
        if (g == summary->count)
            absent[n_absent++] = terms->names[i];
    }
    if (n_absent)
        sw_buffer_printf(notes, " No values were found for %s.",
                         sw_names_list(absent, n_absent, &scratch));
    notes->failed |= scratch.failed;
    sw_arena_free(&scratch);
}

static void note_uncompared(const sw_summary *summary, const sw_summary_group *group,
                            sw_buffer *notes)
{
    const size_t shared = group->n_changes / (size_t)sw_measures_compared(group);
    const size_t alone = group->count + group->before->count - 2 * shared;

    if (alone)
        sw_buffer_printf(notes, " Left out: %zu %s%s that only one side has.", alone, group->unit,
                         alone == 1 ? "" : "s");
    if (summary->n_hidden > summary->count)
        sw_buffer_printf(notes,
                         " Rows of another output, unit or group than the other side has are left "
                         "out too, in %zu summaries.",
                         summary->n_hidden - summary->count);
    if (summary->n_bad_rows)
        sw_buffer_printf(notes, " Of both sides' rows, %" PRIu64 " failed.", summary->n_bad_rows);
}

/* A loss's base moves with the true labels. */
static void note_drift(const sw_summary_group *group, sw_buffer *notes)
{
    const sw_summary_group *before = group->before;
    const double base = group->base.mean - before->base.mean;
    const bool of_loss = sw_is_loss(&group->like);

    sw_buffer_printf(notes, " The mean %s went from %.4g to %.4g: a change of %+.3g",
                     of_loss ? "loss" : "prediction", before->prediction.mean,
                     group->prediction.mean, group->drift.estimate);
    if (!isnan(group->drift.low))
        sw_buffer_printf(notes, " (%+.3g to %+.3g)", group->drift.low, group->drift.high);
    if (fabs(base) > 1e-9 * fabs(before->base.mean))
        sw_buffer_printf(notes,
                         ". Of that, %+.3g is the base's%s, and the features' changes add up "
                         "to the rest.",
                         base, of_loss ? ", which follows the true labels" : "");
    else
        sw_buffer_add_text(notes, ", to which the features' changes add up.");
}

const char *sw_summary_notes(sw_summary *summary, const sw_summary_group *group)
{
    const uint64_t n_cut = group->n_cut + (group->before ? group->before->n_cut : 0);
    sw_buffer notes = {0};

    if (group->partial)
        sw_buffer_add_text(&notes, " These long texts have words only in the sentences that "
                                   "mattered, so means of those would be too large. Audit them, or "
                                   "give --unit word.");
    if (group->before && summary->drift)
        note_drift(group, &notes);
    if (group->before) {
        note_uncompared(summary, group, &notes);
    } else {
        note_other_rows(summary, group, &notes);
        note_terms(summary, &notes);
    }
    if (n_cut)
        sw_buffer_printf(&notes,
                         " %" PRIu64 " of the texts %s cut, and what the model did not read is "
                         "left out.",
                         n_cut, n_cut == 1 ? "was" : "were");
    if (group->first_note)
        sw_buffer_printf(&notes, " %" PRIu64 " of the rows %s: %s", group->n_noted,
                         group->n_noted == 1 ? "has a note" : "have notes, the first",
                         group->first_note);

    const char *text = notes.size || notes.failed ? sw_buffer_move(&notes, &summary->arena) : NULL;

    return text ? text + 1 : NULL;
}

const char *sw_summary_key(const sw_summary_group *group, sw_arena *arena)
{
    const sw_summary *summary = group->summary;
    const char *row = group->like.text ? "text" : "row";
    sw_buffer key = {0};

    if (sw_chosen(group->unit, "term"))
        sw_buffer_add_text(&key, "Every word is a player, and a phrase has its words' sum. ");
    if (sw_is_loss(&group->like) && !group->before)
        sw_buffer_printf(&key,
                         "The mean loss is %.4g, from a base of %.4g. Negated, the means are "
                         "SAGE values. ",
                         group->prediction.mean, group->base.mean);
    if (group->by_mean || group->before)
        sw_buffer_add_text(&key, "What is flagged comes first. ");
    else if (group->like.text)
        sw_buffer_add_text(&key, "The order weighs size against frequency. ");
    if (group->before ? sw_measures_compared(group) > 1 : !group->by_mean)
        sw_buffer_add_text(&key, "Size is the mean absolute value. ");
    sw_buffer_printf(&key, "Intervals, at %g%%, count each %s as one observation%s.",
                     100 * summary->level, row,
                     summary->n_paired ? ", paired where both have it" : "");
    if (group->n_tested) {
        sw_buffer_printf(&key,
                         " * marks %zu of the %zu %s that rest on %d or more %ss, for exceeding ",
                         group->n_flagged, group->n_tested, group->before ? "changes" : "means",
                         SW_FEWEST_TESTED, row);
        if (summary->margin > 0)
            sw_buffer_printf(&key, "±%g", summary->margin);
        else if (group->before || sw_is_loss(&group->like))
            sw_buffer_add_text(&key, "the noise");
        else
            sw_buffer_printf(&key, "±%.3g, the size of the average %s", group->size.mean,
                             group->like.text ? sw_report_unit(true, group->like.method)
                                              : "feature");
        sw_buffer_printf(&key, ", at a false-discovery rate of %g%%.", 100 * summary->fdr);
    }
    if (group->rough && !group->before)
        sw_buffer_add_text(&key, " An example's own value is rough.");

    const char *text = sw_buffer_move(&key, arena);

    return text ? text : "";
}

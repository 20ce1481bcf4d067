/* Each feature's mean over the rows, gathered as they stream by. */
#include "report/report.h"

#include <inttypes.h>
#include <json-c/linkhash.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "formats/result_line.h"

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool belongs(const sw_summary_group *group, const shapwise_record *record)
{
    const shapwise_record *like = &group->like;

    return same_text(like->output, record->output) && same_text(like->scale, record->scale) &&
           same_text(like->interval, record->interval) && !like->additive == !record->additive &&
           (!like->interval || !islessgreater(like->level, record->level));
}

/* The method, without the count of calls, which is one row's. */
static const shapwise_value *shared_method(const shapwise_value *method, sw_arena *arena)
{
    sw_builder object = {0};

    sw_put_members_except(&object, method, (const char *[]){"calls"}, 1);
    return method ? sw_build(&object, arena) : NULL;
}

/* A hash of the model, and of what stands in for absent features. */
static uint64_t game_of(const shapwise_value *method)
{
    static const char *const keys[] = {"activation", "baseline",           "background",
                                       "corpus",     "language_model_id",  "reweight",
                                       "candidates", "prediction_interval"};

    /* A function has no id, so its name must do. */
    const char *model = sw_get_string(method, "model_id", sw_get_string(method, "model", ""));
    uint64_t game = sw_hash(0, model, strlen(model));

    for (size_t i = 0; i < SW_LENGTH(keys); i++) {
        const shapwise_value *value = sw_get(method, keys[i]);

        game = sw_hash(game, value ? (const void *)value : "", shapwise_value_size(value));
    }
    return game;
}

static sw_summary_group *find_group(sw_summary *summary, const shapwise_record *record)
{
    sw_arena *arena = &summary->arena;
    const uint64_t game = game_of(record->method);
    const char *unit = sw_report_unit(record->text != NULL, record->method);

    for (size_t i = 0; i < summary->count; i++)
        if (summary->groups[i].game == game && same_text(summary->groups[i].unit, unit) &&
            belongs(&summary->groups[i], record))
            return &summary->groups[i];

    sw_summary_group *groups =
        sw_grow(summary->groups, &summary->capacity, summary->count + 1, sizeof *groups);
    struct lh_table *numbers = groups ? lh_kchar_table_new(16, NULL) : NULL;

    summary->groups = groups ? groups : summary->groups;
    if (!numbers)
        return NULL;
    groups[summary->count] =
        (sw_summary_group){.unit = unit,
                           .game = game,
                           .numbers = numbers,
                           .like = {.text = record->text ? "" : NULL,
                                    .output = sw_arena_strdup(arena, record->output),
                                    .scale = sw_arena_strdup(arena, record->scale),
                                    .additive = record->additive,
                                    .interval = sw_arena_strdup(arena, record->interval),
                                    .level = record->level,
                                    .method = shared_method(record->method, arena),
                                    .details = sw_value_copy(record->details, arena)}};
    return &groups[summary->count++];
}

/* NULL if memory ran out. A table's features come in the same order in every row. */
static sw_summary_feature *find_feature(sw_summary_group *group, const char *name, size_t position,
                                        sw_arena *arena)
{
    if (position < group->count && strcmp(group->features[position].name, name) == 0)
        return &group->features[position];

    void *number;

    if (lh_table_lookup_ex(group->numbers, name, &number))
        return &group->features[(uintptr_t)number];
    name = sw_arena_strdup(arena, name);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table's values are pointers */
    if (!name || lh_table_insert(group->numbers, name, (void *)(uintptr_t)group->count) != 0) {
        arena->failed = true;
        return NULL;
    }
    group->features[group->count] = (sw_summary_feature){.name = name};
    return &group->features[group->count++];
}

static void close_row(sw_summary_feature *feature)
{
    sw_moments *const moments[] = {&feature->value, &feature->size, &feature->lower,
                                   &feature->upper};

    if (feature->row_count == 0)
        return;
    for (size_t k = 0; k < SW_LENGTH(moments); k++) {
        sw_moments_add_known(moments[k], feature->row_sums[k] / feature->row_count);
        feature->row_sums[k] = 0;
    }
    feature->row_count = 0;
}

static bool is_cut(const shapwise_record *record)
{
    const shapwise_value *details = record->text ? record->details : NULL;
    const bool late = sw_get(details, "read_from") || sw_get(details, "pair_read_from");

    return late || record->truncated_at >= 0 || record->pair_truncated_at >= 0;
}

static void count_row(sw_summary *summary, sw_summary_group *group, const shapwise_record *record)
{
    const bool cut = is_cut(record);

    /* A row's outputs are neighbours, and each is in a group of its own. */
    summary->n_rows += !summary->n_rows || record->index != summary->last_index ||
                       group->last_row == summary->n_rows;
    summary->last_index = record->index;
    group->last_row = summary->n_rows;
    group->n_rows++;
    group->n_cut += cut;
    if (record->n_notes && !cut && group->n_noted++ == 0)
        group->first_note = sw_arena_strdup(&summary->arena, record->notes[0]);
    sw_moments_add_known(&group->prediction, record->prediction);
    sw_moments_add_known(&group->base, record->base);
}

static void add_features(sw_summary *summary, sw_summary_group *group,
                         const shapwise_record *record)
{
    sw_summary_feature **found = sw_calloc(record->n_features, sizeof(void *));

    for (size_t i = 0; found && i < record->n_features; i++) {
        const sw_word_reading word = sw_word_reading_of(record, i);
        sw_summary_feature *feature = find_feature(group, word.spelling, i, &summary->arena);
        const bool reversed = record->reversed && record->reversed[i];

        if (!(found[i] = feature))
            break;
        feature->unknown |= word.unknown;
        feature->count++;
        feature->row_count++;
        feature->row_sums[0] += record->values[i];
        feature->row_sums[1] += fabs(record->values[i]);
        feature->row_sums[2 + reversed] += record->low ? record->low[i] : NAN;
        feature->row_sums[3 - reversed] += record->high ? record->high[i] : NAN;
    }
    for (size_t i = 0; found && i < record->n_features && found[i]; i++)
        close_row(found[i]);
    summary->arena.failed |= !found;
    sw_free((void *)found);
}

size_t sw_summary_add(sw_summary *summary, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_ERROR) {
        summary->n_bad_rows++;
        return 0;
    }

    sw_summary_group *group = find_group(summary, record);
    sw_summary_feature *features =
        group ? sw_grow(group->features, &group->capacity, group->count + record->n_features,
                        sizeof *features)
              : NULL;

    if (!features) {
        summary->arena.failed = true;
        return 0;
    }
    group->features = features;
    count_row(summary, group, record);
    add_features(summary, group, record);
    return (size_t)(group - summary->groups);
}

static void note_other_rows(const sw_summary *summary, const sw_summary_group *group,
                            sw_buffer *notes)
{
    const char *other_unit = NULL;
    bool other_output = false, other_run = false;

    for (const sw_summary_group *g = summary->groups; g < summary->groups + summary->count; g++) {
        if (!same_text(g->like.output, group->like.output))
            other_output = true;
        else if (!same_text(g->unit, group->unit))
            other_unit = g->unit;
        else
            other_run |= g != group;
    }
    if (group->n_rows < summary->n_rows + summary->n_bad_rows)
        sw_buffer_printf(notes, " This covers %" PRIu64 " of %" PRIu64 " rows.", group->n_rows,
                         summary->n_rows + summary->n_bad_rows);
    if (summary->n_bad_rows)
        sw_buffer_printf(notes, " %" PRIu64 " failed.", summary->n_bad_rows);
    if (other_output && group->n_rows < summary->n_rows)
        sw_buffer_add_text(notes, " Rows that explain another output have their own summary.");
    if (other_unit)
        sw_buffer_printf(notes, " Rows that were explained by %ss have their own summary.",
                         other_unit);
    if (other_run) {
        const shapwise_value *method = group->like.method;
        const char *baseline = sw_get_string(method, "baseline", NULL);

        sw_buffer_printf(notes, " Other runs have their own summary; this is of %s%s%s%s%s.",
                         sw_get_string(method, "model", "an unnamed model"),
                         group->like.scale ? ", " : "", group->like.scale ? group->like.scale : "",
                         baseline ? ", baseline " : "", baseline ? baseline : "");
    }
}

static const char *notes_of(sw_summary *summary, const sw_summary_group *group)
{
    sw_buffer notes = {0};

    note_other_rows(summary, group, &notes);
    if (group->n_cut)
        sw_buffer_printf(&notes,
                         " %" PRIu64 " of the texts %s cut, and what the model did not read is "
                         "left out.",
                         group->n_cut, group->n_cut == 1 ? "was" : "were");
    if (group->first_note)
        sw_buffer_printf(&notes, " %" PRIu64 " of the rows %s: %s", group->n_noted,
                         group->n_noted == 1 ? "has a note" : "have notes, the first",
                         group->first_note);

    const char *text = notes.size || notes.failed ? sw_buffer_move(&notes, &summary->arena) : NULL;

    return text ? text + 1 : NULL;
}

/* The root of the count is the usual middle way between a mean, which favours rare words, and a
 * sum, which favours "the". For a table's features, all counts are equal. */
static double weight(const sw_summary_feature *feature)
{
    const double weighted = feature->size.mean * sqrt(feature->size.count);

    return isnan(weighted) ? INFINITY : weighted;
}

static int heavier_first(const void *a, const void *b)
{
    const sw_summary_feature *first = a, *second = b;

    if (weight(first) != weight(second))
        return weight(first) > weight(second) ? -1 : 1;
    return strcmp(first->name, second->name);
}

void sw_summary_sort(sw_summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        sw_summary_group *group = &summary->groups[i];

        if (group->count)
            qsort(group->features, group->count, sizeof *group->features, heavier_first);
        group->notes = notes_of(summary, group);
    }
}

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

static void put_feature(const sw_summary_feature *feature, sw_builder *object)
{
    const sw_summary_ends ends = sw_summary_mean_ends(feature);

    sw_open_object(object, NULL);
    sw_put_string(object, "name", feature->name);
    sw_put_number(object, "rows", feature->value.count);
    sw_put_count(object, "count", feature->count);
    sw_put_number(object, "mean", sw_summary_mean(&feature->value));
    sw_put_number(object, "mean_se", sw_moments_se(&feature->value));
    sw_put_number(object, "mean_abs", sw_summary_mean(&feature->size));
    sw_put_number(object, "mean_abs_se", sw_moments_se(&feature->size));
    if (!isnan(ends.low)) {
        sw_put_number(object, "mean_low", ends.low);
        sw_put_number(object, "mean_high", ends.high);
    }
    if (feature->unknown)
        sw_put_bool(object, "unknown", true);
    if (ends.reversed)
        sw_put_bool(object, "reversed", true);
    sw_close(object);
}

void sw_summary_put(const sw_summary_group *group, size_t limit, sw_builder *object)
{
    const shapwise_record *like = &group->like;

    sw_put_string(object, "format", SW_RESULT_FORMAT);
    sw_put_string(object, "kind", "summary");
    sw_put_string(object, "output", like->output);
    sw_put_string(object, "scale", like->scale);
    sw_put_string(object, "unit", group->unit);
    sw_put_count(object, "rows", group->n_rows);
    if (group->n_cut)
        sw_put_count(object, "cut", group->n_cut);
    if (group->notes)
        sw_put_strings(object, "notes", &group->notes, 1);
    sw_put_number(object, "mean_prediction", sw_summary_mean(&group->prediction));
    sw_put_number(object, "mean_base", sw_summary_mean(&group->base));
    sw_put_bool(object, "additive", like->additive);
    sw_open_list(object, "features");
    for (size_t i = 0; i < sw_min_size(group->count, limit); i++)
        put_feature(&group->features[i], object);
    sw_close(object);
    sw_put_interval(object, like);
    if (like->method)
        sw_put_value(object, "method", like->method);
}

void sw_summary_free(sw_summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        sw_free(summary->groups[i].features);
        lh_table_free(summary->groups[i].numbers);
    }
    sw_free(summary->groups);

    sw_arena_free(&summary->arena);
    *summary = (sw_summary){0};
}

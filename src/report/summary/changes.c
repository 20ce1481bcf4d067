/* Comparing two sets of rows. Those that both have are paired, which takes their spread out of the
 * error; the others count as two independent samples. */
#include <json-c/linkhash.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "core/method.h"
#include "report/report.h"

/* The share of a value that arithmetic in f32 can change, between two routes of one model. */
static const double ROUNDING = 1e-4;

void sw_summary_begin_set(sw_summary *summary)
{
    if (summary->n_sets == 2 || (summary->n_sets == 0 && summary->n_rows))
        sw_summary_refuse(summary, "a comparison takes two sets of records; begin each of them");
    if (summary->n_sets++ == 0 && !(summary->first_rows = lh_kptr_table_new(16, NULL)))
        summary->arena.failed = true;
    summary->last_index = UINT64_MAX;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? sw_same_label(a, b) : a == b;
}

/* A function has no id, so its name must do. */
static const char *other_model(const shapwise_value *a, const shapwise_value *b)
{
    const char *key = sw_get(a, "model_id") || sw_get(b, "model_id") ? "model_id" : "model";

    return sw_values_equal(sw_get(a, key), sw_get(b, key)) ? NULL : key;
}

/* What keeps two groups from being compared, whatever their titles; or NULL. */
static const char *obstacle(const sw_summary_group *a, const sw_summary_group *b)
{
    const char *model = a->summary->drift ? other_model(a->like.method, b->like.method) : NULL;
    const char *rule = model ? model : sw_other_rule(a->like.method, b->like.method);

    return strcmp(a->unit, b->unit) != 0               ? "unit"
           : !same_text(a->like.scale, b->like.scale)  ? "scale"
           : !a->like.additive != !b->like.additive    ? "additive"
           : rule                                      ? rule
           : same_text(a->like.output, b->like.output) ? NULL
                                                       : "output";
}

static bool match(const sw_summary_group *a, const sw_summary_group *b)
{
    return a->second != b->second && strcmp(a->title, b->title) == 0 && !a->partial &&
           !b->partial && !obstacle(a, b);
}

/* ---- Pairing ---- */

/* A record of the first set. Those of equal rows form a chain. */
typedef struct stored_row {
    struct stored_row *next;
    size_t group, count;
    struct {
        const char *name;
        double measures[SW_MEASURES];
    } features[];
} stored_row;

/* A category's code is the model's own, so its label counts. */
static uint64_t hash_row(const shapwise_record *record)
{
    const char *const texts[] = {record->text, record->text_pair};
    uint64_t hash = 0;

    for (size_t side = 0; side < 2 && texts[side]; side++)
        hash = sw_hash(hash, texts[side], strlen(texts[side]));
    for (size_t i = 0; record->data && i < record->n_features; i++) {
        const char *label = record->labels ? record->labels[i] : NULL;
        const uint64_t name = sw_hash(0, record->names[i], strlen(record->names[i]));
        const float cell = isnan(record->data[i]) ? NAN : (float)record->data[i];

        hash += label ? sw_hash(name, label, strlen(label)) : sw_hash(name, &cell, sizeof cell);
    }
    return hash;
}

static stored_row *store(const sw_summary_group *group, sw_summary_feature *const *features,
                         size_t count, sw_arena *arena)
{
    stored_row *row = sw_arena_alloc(arena, 1, sizeof *row + count * sizeof *row->features);

    if (!row)
        return NULL;
    row->group = group->number;
    for (size_t i = 0; i < count; i++) {
        sw_summary_feature *feature = features[i];

        if (feature->row.stored)
            continue;
        feature->row.stored = true;
        row->features[row->count].name = feature->name;
        row->features[row->count].measures[SW_VALUE] = feature->row.value / feature->row.count;
        row->features[row->count++].measures[SW_SIZE] = feature->row.size / feature->row.count;
    }
    return row;
}

static void add_pairs(const stored_row *row, const sw_summary_group *group, sw_arena *arena)
{
    for (size_t i = 0; i < row->count; i++) {
        sw_summary_feature *feature = sw_summary_feature_named(group, row->features[i].name);
        const double *before = row->features[i].measures;

        if (!feature || feature->row.count == 0 || isnan(before[SW_VALUE] + feature->row.value))
            continue;
        if (!feature->paired)
            feature->paired = sw_arena_alloc(arena, SW_MEASURES, sizeof *feature->paired);
        for (int k = 0; feature->paired && k < SW_MEASURES; k++) {
            const double after =
                (k == SW_VALUE ? feature->row.value : feature->row.size) / feature->row.count;

            sw_moments_add(&feature->paired[k].before, before[k]);
            sw_moments_add(&feature->paired[k].after, after);
            sw_moments_add(&feature->paired[k].change, after - before[k]);
        }
    }
}

static bool has_group(const stored_row *chain, size_t group)
{
    while (chain && chain->group != group)
        chain = chain->next;
    return chain != NULL;
}

void sw_pair_row(sw_summary *summary, sw_summary_group *group, const shapwise_record *record,
                 sw_summary_feature *const *features, size_t count)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table's keys are pointers */
    const void *key = (const void *)(uintptr_t)(hash_row(record) >> 1);
    struct lh_entry *entry = lh_table_lookup_entry(summary->first_rows, key);
    stored_row *chain = entry ? lh_entry_v(entry) : NULL;

    if (group->second) {
        stored_row **link = &chain;

        while (*link && !match(&summary->groups[(*link)->group], group))
            link = &(*link)->next;
        if (!*link) {
            summary->n_unpaired++;
            summary->n_repeated += entry && !chain;
            return;
        }
        summary->n_unpaired--;
        summary->n_paired++;
        add_pairs(*link, group, &summary->arena);
        *link = (*link)->next;
    } else {
        stored_row *row = store(group, features, count, &summary->arena);

        if (!row)
            return;
        summary->n_unpaired++;
        summary->n_repeated += has_group(chain, group->number);
        row->next = chain;
        chain = row;
    }
    if (entry)
        entry->v = chain;
    else
        summary->arena.failed |= lh_table_insert(summary->first_rows, key, chain) != 0;
}

/* Rows of two samples can be equal by chance, and pairing those would narrow the intervals wrongly.
 * That happens about as often as a row repeats within one set. */
static void drop_chance_pairs(sw_summary *summary)
{
    enum { PAIRS_FOR_EACH_REPEAT = 50 };

    if (!summary->n_unpaired || summary->n_repeated * PAIRS_FOR_EACH_REPEAT <= summary->n_paired)
        return;
    summary->n_paired = 0;
    for (size_t i = 0; i < summary->count; i++)
        for (size_t k = 0; k < summary->groups[i].count; k++)
            summary->groups[i].features[k].paired = NULL;
}

/* ---- Testing ---- */

/* A sum of independent variances, and Satterthwaite's sum for its degrees of freedom. */
typedef struct {
    double variance, squares;
} variance_sum;

static void add_variance(variance_sum *sum, double variance, double degrees)
{
    sum->variance += variance;
    sum->squares += variance * variance / degrees;
}

/* A pair adds after / n_after - before / n_before to the change, and any other row its own part. */
static sw_change test_change(const sw_summary *summary, const sw_summary_feature *before,
                             const sw_summary_feature *after, int measure)
{
    const sw_moments *a = measure == SW_VALUE ? &before->value : &before->size;
    const sw_moments *b = measure == SW_VALUE ? &after->value : &after->size;
    const sw_paired *paired = after->paired ? &after->paired[measure] : NULL;
    const double m = paired && paired->change.count > 1 ? paired->change.count : 0;
    const double na = a->count, nb = b->count, fewest = fmin(na, nb);
    sw_change change = {.before = before, .after = after, .measure = measure};
    variance_sum sum = {0};

    if (m > 0) {
        const double uneven = (1 / na - 1 / nb) * (sw_row_variance(&paired->before, 0) / na -
                                                   sw_row_variance(&paired->after, 0) / nb);

        add_variance(&sum, m * fmax(sw_row_variance(&paired->change, 0) / (na * nb) + uneven, 0),
                     m - 1);
    }
    add_variance(&sum, (na - m) * sw_row_variance(a, before->noise) / (na * na), na - 1);
    add_variance(&sum, (nb - m) * sw_row_variance(b, after->noise) / (nb * nb), nb - 1);

    const double degrees = fmin(sum.variance * sum.variance / sum.squares, na + nb - m - 1);

    /* Sampling adds to a size, by at most its standard error. */
    const double inflation = sqrt(fmax(before->noise / na, after->noise / nb));
    const double margin = summary->margin + (measure == SW_SIZE ? inflation : 0);

    change.test = (sw_test){.estimate = sw_summary_mean(b) - sw_summary_mean(a),
                            .se = sqrt(sum.variance),
                            .margin = fmax(margin, ROUNDING * before->size.mean)};
    sw_test_complete(&change.test, fewest < SW_FEWEST_TESTED ? NAN : change.test.se,
                     fmax(degrees, 1), summary->level);
    change.test.margin = margin;
    change.test.weight =
        isfinite(change.test.estimate) ? fabs(change.test.estimate) * sqrt(fewest) : 0;
    return change;
}

/* A column's mean is near zero in any model, so its size is compared too. A word's size is not:
 * sampling errors add to it. Nor are sizes a part of drift, or of a loss. */
int sw_measures_compared(const sw_summary_group *group)
{
    const bool by_mean = group->by_mean || group->before->by_mean;

    return group->like.text || by_mean || group->summary->drift ? 1 : SW_MEASURES;
}

static void list_changes(sw_summary *summary, sw_summary_group *group)
{
    const int n_measures = sw_measures_compared(group);
    const sw_summary_feature ends[] = {{.value = group->before->prediction},
                                       {.value = group->prediction}};

    if (summary->drift)
        group->drift = test_change(summary, &ends[0], &ends[1], SW_VALUE).test;
    group->changes =
        sw_arena_alloc(&summary->arena, group->count, (size_t)n_measures * sizeof(sw_change));
    for (size_t i = 0; group->changes && i < group->count; i++) {
        const sw_summary_feature *after = &group->features[i];
        const sw_summary_feature *before = sw_summary_feature_named(group->before, after->name);

        for (int k = 0; before && k < n_measures; k++)
            group->changes[group->n_changes++] = test_change(summary, before, after, k);
    }
}

int sw_change_order(const void *a, const void *b)
{
    const sw_change *first = a, *second = b;
    const int order = sw_test_order(&first->test, &second->test);
    const int by_name = strcmp(first->after->name, second->after->name);

    return order ? order : by_name ? by_name : first->measure - second->measure;
}

/* NULL if the other set has no such group. */
static const sw_summary_group *counterpart(sw_summary *summary, const sw_summary_group *group)
{
    const sw_summary_group *found = NULL;

    for (size_t i = 0; i < summary->count + summary->n_hidden; i++) {
        if (!match(group, &summary->groups[i]))
            continue;
        if (found)
            sw_summary_refuse(summary, "one of the two results mixes models or kinds of interval; "
                                       "give each run a file of its own");
        found = &summary->groups[i];
    }
    return found;
}

static const char *aspect_of(const sw_summary_group *group, const char *aspect, sw_arena *arena)
{
    sw_builder members = {0};

    sw_summary_put(group, 0, &members);

    const shapwise_value *own = sw_get(sw_build(&members, arena), aspect);

    return sw_report_value(own ? own : sw_get(group->like.method, aspect), arena);
}

static void refuse_all(sw_summary *summary)
{
    const sw_summary_group *first = summary->groups, *last = first + summary->count - 1;
    const char *aspect = obstacle(first, last);

    if (first->partial || last->partial)
        sw_summary_refuse(summary, "long texts have words only in the sentences that mattered, so "
                                   "they cannot be compared; audit them, or give --unit word");
    else if (!aspect)
        sw_summary_refuse(summary, "the two results have no group in common; leave out --by");
    else
        sw_summary_refuse(summary,
                          "these results cannot be compared: their %s is \"%.200s\" in the first "
                          "and \"%.200s\" in the second; make both with the same",
                          aspect, aspect_of(first, aspect, &summary->arena),
                          aspect_of(last, aspect, &summary->arena));
}

void sw_find_changes(sw_summary *summary)
{
    sw_summary_group *groups = summary->groups;
    const size_t total = summary->count;
    size_t shown = 0;

    if (!total || groups[0].second || !groups[total - 1].second) {
        sw_summary_refuse(summary, "the %s of the two results has no explained row to compare",
                          !total || groups[0].second ? "first" : "second");
        return;
    }
    drop_chance_pairs(summary);
    for (size_t i = 0; i < total; i++) {
        if (counterpart(summary, &groups[i]) && groups[i].second) {
            const sw_summary_group moved = groups[i];

            groups[i] = groups[shown];
            groups[shown++] = moved;
        }
    }
    if (!shown)
        refuse_all(summary);
    summary->count = shown;
    summary->n_hidden = total - shown;
    for (size_t i = 0; i < shown; i++) {
        groups[i].before = counterpart(summary, &groups[i]);
        list_changes(summary, &groups[i]);
    }
}

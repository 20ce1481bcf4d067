/* Gathering each feature's means and examples, in memory that only the vocabulary bounds. */
#include <json-c/linkhash.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "report/report.h"

enum {
    CONTEXT = 48,
    LONGEST_QUOTE = 200
}; /* code points: on either side of an example, and in it */

shapwise_status sw_summary_open(sw_summary *summary, const shapwise_options *options,
                                shapwise_error *error)
{
    sw_arena *arena = &summary->arena;

    summary->by = (sw_strings){options->by.count,
                               sw_arena_strings(arena, options->by.items, options->by.count)};
    summary->truth = options->loss ? NULL : sw_arena_strdup(arena, options->truth);
    summary->drift = options->drift;
    summary->level = options->level;
    summary->fdr = options->fdr > 0 ? options->fdr : 0.05;
    summary->margin = options->margin;
    return arena->failed ? sw_no_memory(error)
                         : sw_terms_read(&options->terms, arena, &summary->terms, error);
}

/* ---- One row ---- */

/* An audit's own mentions, or else those of the options' terms. False if neither has terms. */
static bool find_terms(sw_summary *summary, const shapwise_record *record, sw_arena *scratch,
                       sw_mentions *mentions)
{
    const shapwise_value *list = record->text ? sw_get(record->details, "terms") : NULL;
    const sw_terms *terms = &summary->terms;
    size_t room = 0;

    if (terms->count && !record->text)
        sw_summary_refuse(summary, "a table's results have no words; leave out --terms");
    if (!list) {
        if (terms->count)
            *mentions = sw_terms_find(terms, record, scratch);
        return terms->count > 0;
    }
    for (shapwise_member at = {0}; shapwise_value_next(list, &at);)
        room++;
    mentions->items = sw_arena_alloc(scratch, room, sizeof *mentions->items);
    for (shapwise_member at = {0}; mentions->items && shapwise_value_next(list, &at);) {
        const char *name = sw_get_string(at.value, "name", "");
        const double first = sw_get_number(at.value, "first", -1);
        const double count = sw_get_number(at.value, "count", 0);
        const int32_t term = terms->count ? sw_terms_number(terms, name, scratch) : 0;

        if (term >= 0 && first >= 0 && count >= 1 && first + count <= (double)record->n_features)
            mentions->items[mentions->count++] = (sw_mention){
                terms->count ? terms->names[term] : name, (size_t)first, (size_t)count};
    }
    return true;
}

sw_summary_feature *sw_summary_feature_named(const sw_summary_group *group, const char *name)
{
    void *number;

    return lh_table_lookup_ex(group->numbers, name, &number) ? &group->features[(uintptr_t)number]
                                                             : NULL;
}

/* NULL if memory ran out. A table's features come in the same order in every row. */
static sw_summary_feature *find_feature(sw_summary_group *group, const char *name, size_t position,
                                        sw_arena *arena)
{
    if (position < group->count && strcmp(group->features[position].name, name) == 0)
        return &group->features[position];

    sw_summary_feature *known = sw_summary_feature_named(group, name);

    if (known)
        return known;
    name = sw_arena_strdup(arena, name);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table's values are pointers */
    if (!name || lh_table_insert(group->numbers, name, (void *)(uintptr_t)group->count) != 0) {
        arena->failed = true;
        return NULL;
    }
    group->features[group->count] = (sw_summary_feature){.name = name};
    return &group->features[group->count++];
}

/* False if memory ran out. */
static bool quote(const shapwise_record *record, const sw_mention *mention, sw_example *example)
{
    const size_t first = mention->first;
    const char *text = record->side && record->side[first] ? record->text_pair : record->text;

    if (!text || !record->start)
        return true;

    const size_t start = record->start[first], before = sw_min_size(start, CONTEXT);
    const size_t end = sw_max_size(record->end[first + mention->count - 1], start);
    const size_t length = sw_min_size(end - start, LONGEST_QUOTE);
    const char *from = text + sw_utf8_skip(text, start - before);
    const size_t size = sw_utf8_skip(from, before + length + CONTEXT);
    sw_buffer passage = {0};

    sw_buffer_printf(&passage, "%s%.*s%s", from > text ? "…" : "", (int)size, from,
                     from[size] ? "…" : "");
    example->text = passage.bytes;
    example->start = (uint32_t)(before + (from > text));
    example->end = (uint32_t)(example->start + length);
    return !passage.failed;
}

/* Keeps the strongest occurrences, at most one from a row. */
static void offer_example(sw_summary *summary, sw_summary_feature *feature,
                          const shapwise_record *record, const sw_mention *mention, double value)
{
    sw_example *examples = feature->examples;
    size_t at = 0;

    while (at < feature->n_examples && at < SW_EXAMPLES - 1 && examples[at].row != summary->n_rows)
        at++;
    if (isnan(value) || (at < feature->n_examples && fabs(value) <= fabs(examples[at].value)))
        return;
    feature->n_examples += at == feature->n_examples;
    sw_free(examples[at].text);
    for (; at > 0 && fabs(value) > fabs(examples[at - 1].value); at--)
        examples[at] = examples[at - 1];
    examples[at] = (sw_example){.index = record->index, .row = summary->n_rows, .value = value};
    summary->arena.failed |= !quote(record, mention, &examples[at]);
}

/* The details of an audit's "rest of the text", or NULL. */
static const shapwise_value *rest_of(const shapwise_record *record)
{
    const size_t n = record->n_features;
    const shapwise_value *last = record->text && n ? sw_feature_details(record, n - 1) : NULL;

    return sw_chosen(sw_get_string(last, "unit", NULL), "rest") ? last : NULL;
}

/* The mean absolute value of a row's players. For the rest of a text, one of them stands in. */
static double average_size(const shapwise_record *record)
{
    const size_t n = record->n_features;
    const shapwise_value *last = rest_of(record);
    const bool has_rest = last != NULL;
    const double others = has_rest ? sw_get_number(last, "words", 0) : 0;
    double sum = has_rest ? others * fabs(sw_get_number(last, "sample", NAN)) : 0;

    for (size_t i = 0; i < n - has_rest; i++)
        sum += fabs(record->values[i]);
    return sum / ((double)(n - has_rest) + others);
}

/* Returns the sum of its players' values. Their intervals do not add up, so a phrase has none. */
static double add_mention(sw_summary_feature *feature, const shapwise_record *record,
                          const sw_mention *mention)
{
    const size_t i = mention->first;
    const bool single = mention->count == 1, reversed = record->reversed && record->reversed[i];
    const double low = single && record->low ? record->low[i] : NAN;
    const double high = single && record->high ? record->high[i] : NAN;
    double value = 0;

    for (size_t k = i; k < i + mention->count; k++) {
        value += record->values[k];
        feature->unknown |= sw_word_reading_of(record, k).unknown;
    }
    feature->count++;
    feature->row.count++;
    feature->row.value += value;
    feature->row.size += fabs(value);
    feature->row.lower += reversed ? high : low;
    feature->row.upper += reversed ? low : high;
    feature->n_words = sw_max_size(feature->n_words, mention->count);
    if (single && record->se && record->se[i] > 0 && sw_chosen(record->interval, "sampling"))
        feature->row.se = hypot(feature->row.se, record->se[i]);
    return value;
}

static void close_row(sw_summary_feature *feature)
{
    const double count = feature->row.count, value = feature->row.value / count;

    if (count > 0 && !isnan(value)) {
        sw_moments_add(&feature->value, value);
        sw_moments_add(&feature->size, feature->row.size / count);
        sw_moments_add_known(&feature->lower, feature->row.lower / count);
        sw_moments_add_known(&feature->upper, feature->row.upper / count);
        feature->noise += feature->row.se * feature->row.se / (count * count);
    }
    memset(&feature->row, 0, sizeof feature->row);
}

/* `mentions` is NULL to take each feature by itself. */
static void add_features(sw_summary *summary, sw_summary_group *group,
                         const shapwise_record *record, const sw_mentions *mentions)
{
    const size_t count = mentions ? mentions->count : record->n_features;
    sw_summary_feature **found = sw_calloc(count, sizeof(void *));
    sw_summary_feature *features =
        sw_grow(group->features, &group->capacity, group->count + count, sizeof *features);

    group->features = features ? features : group->features;
    summary->arena.failed |= !found || !features;
    for (size_t i = 0; !summary->arena.failed && i < count; i++) {
        const sw_mention mention = mentions
                                       ? mentions->items[i]
                                       : (sw_mention){sw_word_reading_of(record, i).spelling, i, 1};

        if ((found[i] = find_feature(group, mention.name, i, &summary->arena)))
            offer_example(summary, found[i], record, &mention,
                          add_mention(found[i], record, &mention));
    }
    if (summary->n_sets && !summary->drift && !summary->arena.failed)
        sw_pair_row(summary, group, record, found, count);
    for (size_t i = 0; !summary->arena.failed && i < count; i++)
        close_row(found[i]);
    sw_free((void *)found);
}

static bool is_cut(const shapwise_record *record)
{
    const shapwise_value *details = record->text ? record->details : NULL;
    const bool late = sw_get(details, "read_from") || sw_get(details, "pair_read_from");

    return late || record->truncated_at >= 0 || record->pair_truncated_at >= 0;
}

/* A row's outputs are neighbours, and each is in a group of its own. `group` may be NULL. */
static bool count_row(sw_summary *summary, sw_summary_group *group, const shapwise_record *record)
{
    const bool is_new = !summary->n_rows || record->index != summary->last_index ||
                        (group && group->last_row == summary->n_rows);

    summary->n_rows += is_new;
    summary->last_index = record->index;
    summary->n_cut_termless += is_new && !group && is_cut(record);
    if (!group)
        return is_new;
    group->last_row = summary->n_rows;
    group->n_rows++;
    group->n_cut += is_cut(record);
    if (record->n_notes && !is_cut(record) && group->n_noted++ == 0)
        group->first_note = sw_arena_strdup(&summary->arena, record->notes[0]);
    sw_moments_add_known(&group->prediction, record->prediction);
    sw_moments_add_known(&group->base, record->base);
    sw_moments_add_known(&group->size, average_size(record));
    sw_moments_add_known(&group->others, sw_get_number(rest_of(record), "sample", NAN));
    return is_new;
}

size_t sw_summary_add(sw_summary *summary, const shapwise_record *record)
{
    sw_summary_group *group = NULL;
    sw_mentions mentions = {0};
    sw_arena scratch = {0};

    if (record->kind == SHAPWISE_RECORD_ERROR) {
        summary->n_bad_rows++;
        return 0;
    }

    if (summary->drift && (!summary->n_sets || record->text || !record->additive))
        sw_summary_refuse(summary, "--drift compares two tables' values, which must add up to "
                                   "their predictions; leave it out");

    const bool of_terms = find_terms(summary, record, &scratch, &mentions);

    summary->arena.failed |= scratch.failed;
    if (of_terms && !mentions.count && !sw_is_partial(record, of_terms)) {
        summary->n_termless += count_row(summary, NULL, record);
    } else if ((group = sw_summary_find_group(summary, record, of_terms))) {
        count_row(summary, group, record);
        if (!group->partial)
            add_features(summary, group, record, of_terms ? &mentions : NULL);
    }
    sw_arena_free(&scratch);
    return group ? group->number : SIZE_MAX;
}

/* ---- The end ---- */

static int heavier_first(const void *a, const void *b)
{
    const sw_summary_feature *first = a, *second = b;
    const int order = sw_test_order(&first->test, &second->test);

    return order ? order : strcmp(first->name, second->name);
}

/* As strcmp, but "9" comes before "10". After a leading zero, as in "1.05", digits are letters. */
static int compare_numbered(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    size_t at = 0, start = 0;

    for (; a[at] && a[at] == b[at]; at++)
        start = strchr(digits, a[at]) ? start : at + 1;

    const size_t in_a = a[start] == '0' ? 0 : strspn(a + start, digits);
    const size_t in_b = b[start] == '0' ? 0 : strspn(b + start, digits);

    return in_a && in_b && in_a != in_b ? (in_a < in_b ? -1 : 1) : strcmp(a + at, b + at);
}

static int by_family(const void *a, const void *b)
{
    const sw_summary_group *first = a, *second = b;

    if (first->family != second->family)
        return first->family < second->family ? -1 : 1;
    return compare_numbered(first->title, second->title);
}

void sw_summary_sort(sw_summary *summary)
{
    if (summary->arena.failed)
        return;
    sw_summary_check_labels(summary);
    if (summary->n_termless && !summary->count)
        sw_summary_refuse(summary, "no text holds any of the terms as whole words; check the list");
    if (summary->count)
        qsort(summary->groups, summary->count, sizeof *summary->groups, by_family);
    if (summary->n_sets)
        sw_find_changes(summary);
    for (size_t i = 0; i < summary->count; i++) {
        sw_summary_group *group = &summary->groups[i];

        group->notes = sw_summary_notes(summary, group);
        if (!group->before)
            sw_test_means(group);
    }
    sw_flag_discoveries(summary);
    for (size_t i = 0; i < summary->count; i++) {
        sw_summary_group *group = &summary->groups[i];

        if (group->n_changes)
            qsort(group->changes, group->n_changes, sizeof *group->changes, sw_change_order);
        else if (group->count)
            qsort(group->features, group->count, sizeof *group->features, heavier_first);
    }
}

void sw_summary_free(sw_summary *summary)
{
    for (size_t i = 0; i < summary->count + summary->n_hidden; i++) {
        const sw_summary_group *group = &summary->groups[i];

        for (size_t k = 0; k < group->count; k++)
            for (size_t e = 0; e < SW_EXAMPLES; e++)
                sw_free(group->features[k].examples[e].text);
        sw_free(group->features);
        if (group->numbers)
            lh_table_free(group->numbers);
    }
    if (summary->first_rows)
        lh_table_free(summary->first_rows);
    sw_free(summary->groups);
    sw_arena_free(&summary->arena);
    *summary = (sw_summary){0};
}

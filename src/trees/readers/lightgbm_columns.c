/* LightGBM keeps the labels of a data frame's category columns in order, but not which columns
 * those were. Ordered ones are split as numbers, and plain numbers can be declared categories, so
 * all that is sure is that a list's column saw no code beyond it.
 *
 * By LightGBM's default every declared column has a list. That is assumed only where a mistake
 * cannot pass unseen: for words, which no column of numbers takes, and for labels that equal their
 * codes. Whatever doubt remains is the user's to settle. */
#include <math.h>
#include <string.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "trees/readers/lightgbm.h"

enum { MOST_TABLE_CELLS = 1 << 24, IMPOSSIBLE = INT32_MIN / 2 };

typedef struct {
    bool constant;  /* it had one value, so no tree uses it */
    double highest; /* the largest code seen; NaN if its cells cannot be codes */
} column_range;

typedef struct {
    const json_object *lists;
    sw_column *columns;
    const column_range *ranges;
    bool by_default;         /* whether to prefer declared columns */
    size_t n_lists, n_spare; /* n_spare columns get no list */
    int32_t *best;           /* [n_lists + 1][n_spare + 1]: the best fit of all that remains */
} matching;

/* An entry of `feature_infos`: "none", "[least:most]", or codes joined by colons. */
static column_range read_range(sw_span info, sw_column *column)
{
    column_range range = {.constant = sw_span_equals(info, "none")};

    if (sw_span_opens(info, "[")) {
        info = sw_span_skip(info, 1);

        const size_t least = sw_span_count(sw_span_take(&info, ':'));
        const size_t most = sw_span_count(sw_span_take(&info, ']'));

        range.highest = least == SIZE_MAX || most == SIZE_MAX ? NAN : (double)most;
    } else if (!range.constant) {
        column->categorical = true;
        while (info.size > 0)
            range.highest = fmax(range.highest, sw_span_number(sw_span_take(&info, ':')));
    }
    return range;
}

static int32_t fit(const matching *match, size_t list, size_t column)
{
    const double n_labels = (double)sw_json_length(json_object_array_get_idx(match->lists, list));
    const column_range *range = &match->ranges[column];

    if (!range->constant && !(range->highest < n_labels))
        return IMPOSSIBLE;
    return match->by_default && match->columns[column].categorical;
}

static int32_t *best_at(const matching *match, size_t list, size_t skipped)
{
    return &match->best[list * (match->n_spare + 1) + skipped];
}

static int32_t after_taking(const matching *match, size_t list, size_t skipped)
{
    const int32_t here = fit(match, list, list + skipped),
                  rest = *best_at(match, list + 1, skipped);

    return here < 0 || rest < 0 ? IMPOSSIBLE : here + rest;
}

static int32_t after_skipping(const matching *match, size_t list, size_t skipped)
{
    return skipped < match->n_spare ? *best_at(match, list, skipped + 1) : IMPOSSIBLE;
}

static void fill_table(const matching *match)
{
    for (size_t list = match->n_lists; list-- > 0;)
        for (size_t skipped = match->n_spare + 1; skipped-- > 0;) {
            const int32_t take = after_taking(match, list, skipped),
                          skip = after_skipping(match, list, skipped);

            *best_at(match, list, skipped) = take > skip ? take : skip;
        }
}

/* A label as Python prints it. */
static const char *label_text(json_object *label)
{
    if (json_object_is_type(label, json_type_boolean))
        return json_object_get_boolean(label) ? "True" : "False";
    return label ? json_object_get_string(label) : "None";
}

static void give_labels(const json_object *list, sw_arena *arena, sw_column *column)
{
    const size_t count = sw_json_length(list);
    const char **labels = sw_arena_alloc(arena, count, sizeof *labels);

    for (size_t i = 0; labels && i < count; i++)
        labels[i] = sw_arena_strdup(arena, label_text(json_object_array_get_idx(list, i)));
    *column = (sw_column){.name = column->name,
                          .categorical = true,
                          .n_labels = count,
                          .labels = labels,
                          .unseen = NAN};
}

static bool could_pass_as_numbers(const json_object *list)
{
    bool some_number = false, all_codes = true;

    for (size_t i = 0; i < sw_json_length(list); i++) {
        json_object *label = json_object_array_get_idx(list, i);
        const double number = json_object_is_type(label, json_type_boolean)
                                  ? json_object_get_boolean(label)
                                  : sw_span_number(sw_span_of(label_text(label)));

        some_number |= !isnan(number);
        all_codes &= number == (double)i;
    }
    return some_number && !all_codes;
}

/* Among columns that no tree uses, it is all the same which gets the list. */
static bool could_matter(const matching *match, size_t list, size_t first, size_t last)
{
    for (size_t column = first; column <= last; column++)
        if (!match->ranges[column].constant && fit(match, list, column) >= 0)
            return true;
    return false;
}

/* Follows the earliest and the latest of the best matchings, which must agree. */
static shapwise_status find_owners(const matching *match, size_t *owners, shapwise_error *error)
{
    fill_table(match);
    if (*best_at(match, 0, 0) < 0)
        return sw_damaged(error, "the lists of pandas_categorical do not fit its columns");
    for (size_t list = 0, early = 0, late = 0; list < match->n_lists; list++) {
        const json_object *labels = json_object_array_get_idx(match->lists, list);

        while (after_taking(match, list, early) < *best_at(match, list, early))
            early++;
        while (after_skipping(match, list, late) == *best_at(match, list, late))
            late++;
        if (early != late && (match->by_default || could_pass_as_numbers(labels)) &&
            could_matter(match, list, list + early, list + late))
            return sw_fail(error, SHAPWISE_INVALID,
                           "LightGBM does not record whether the labels that start with "
                           "\"%.40s\" belong to column %.80s or %.80s; name all %zu of the columns "
                           "that had the dtype category in --category-columns",
                           label_text(json_object_array_get_idx(labels, 0)),
                           match->columns[list + early].name, match->columns[list + late].name,
                           match->n_lists);
        owners[list] = list + early;
    }
    return SHAPWISE_OK;
}

static shapwise_status infer_owners(matching *match, sw_arena *arena, size_t *owners,
                                    shapwise_error *error)
{
    if (match->n_lists + 1 > MOST_TABLE_CELLS / (match->n_spare + 1))
        return sw_fail(error, SHAPWISE_INVALID,
                       "it has too many category columns to match; name them in "
                       "--category-columns");
    match->best =
        sw_arena_alloc(arena, (match->n_lists + 1) * (match->n_spare + 1), sizeof(int32_t));
    if (!match->best)
        return sw_no_memory(error);

    const shapwise_status status = find_owners(match, owners, error);

    match->by_default = true;
    return status == SHAPWISE_OK ? find_owners(match, owners, error) : status;
}

/* LightGBM stores a name's spaces as underscores. */
static bool is_named(const char *stored, const sw_strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *a = stored, *b = names->items[i];

        while (*a && *a == (*b == ' ' ? '_' : *b))
            a++, b++;
        if (!*a && !*b)
            return true;
    }
    return false;
}

static shapwise_status take_owners(const matching *match, const sw_strings *names, size_t *owners,
                                   shapwise_error *error)
{
    size_t count = 0;

    for (size_t column = 0; column < match->n_lists + match->n_spare; column++) {
        if (!is_named(match->columns[column].name, names))
            continue;
        if (count < match->n_lists && fit(match, count, column) < 0)
            return sw_fail(error, SHAPWISE_USAGE,
                           "column %.80s cannot have been category column number %zu, whose labels "
                           "are too few for its cells; check --category-columns",
                           match->columns[column].name, count + 1);
        if (count < match->n_lists)
            owners[count] = column;
        count++;
    }
    if (count != match->n_lists || count != names->count)
        return sw_fail(error, SHAPWISE_USAGE,
                       "it was trained with %zu columns of the dtype category, and "
                       "--category-columns names %zu of its columns; name just those",
                       match->n_lists, count);
    return SHAPWISE_OK;
}

static shapwise_status match_lists(matching *match, size_t n_columns, const sw_strings *names,
                                   sw_arena *arena, shapwise_error *error)
{
    match->n_lists = sw_json_length(match->lists);
    if (match->n_lists > n_columns)
        return sw_damaged(error, "pandas_categorical has more lists than there are columns");
    match->n_spare = n_columns - match->n_lists;

    size_t *owners = sw_arena_alloc(arena, match->n_lists, sizeof *owners);

    if (!owners)
        return sw_no_memory(error);

    const shapwise_status status = names->count ? take_owners(match, names, owners, error)
                                                : infer_owners(match, arena, owners, error);

    for (size_t list = 0; status == SHAPWISE_OK && list < match->n_lists; list++)
        give_labels(json_object_array_get_idx(match->lists, list), arena,
                    &match->columns[owners[list]]);
    return arena->failed ? sw_no_memory(error) : status;
}

static shapwise_status read_labels(sw_span line, matching match, size_t n_columns,
                                   const sw_strings *names, sw_arena *arena, shapwise_error *error)
{
    json_object *lists = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (line.bytes && !sw_span_equals(line, "null"))
        status = sw_json_parse(line.bytes, line.size, &lists, error);
    if (status != SHAPWISE_OK) {
        sw_error_prefix(error, "pandas_categorical");
        return status;
    }
    match.lists = lists;
    status = match_lists(&match, n_columns, names, arena, error);
    json_object_put(lists);
    return status;
}

/* A constant column's range does not show that it is a category, but the parameters do. */
static void mark_declared(sw_span footer, sw_column *columns, size_t n_columns)
{
    sw_span rest = sw_span_field(footer, "[categorical_feature: ");

    for (sw_span numbers = sw_span_take(&rest, ']'); numbers.size > 0;) {
        const size_t column = sw_span_count(sw_span_take(&numbers, ','));

        if (column < n_columns)
            columns[column].categorical = true;
    }
}

shapwise_status sw_lightgbm_read_columns(sw_span header, sw_span footer,
                                         const sw_strings *category_columns, sw_arena *arena,
                                         sw_signature *signature, shapwise_error *error)
{
    const size_t count = signature->n_columns;
    const sw_span lists = sw_span_field(footer, "pandas_categorical:");
    sw_span names = sw_span_field(header, "feature_names="),
            infos = sw_span_field(header, "feature_infos=");

    if (sw_span_count_words(names) != count || sw_span_count_words(infos) != count)
        return sw_damaged(error, "feature_names or feature_infos does not list %zu columns", count);

    sw_column *columns = sw_arena_alloc(arena, count, sizeof *columns);
    column_range *ranges = sw_arena_alloc(arena, count, sizeof *ranges);

    signature->columns = columns;
    signature->unnamed = true;
    for (size_t i = 0; columns && ranges && i < count; i++) {
        const sw_span name = sw_span_word(&names);

        columns[i].name = sw_arena_strndup(arena, name.bytes, name.size);
        ranges[i] = read_range(sw_span_word(&infos), &columns[i]);
        signature->unnamed &= sw_span_count(sw_span_field(name, "Column_")) == i;
    }
    if (arena->failed)
        return sw_no_memory(error);
    mark_declared(footer, columns, count);
    return read_labels(lists, (matching){.columns = columns, .ranges = ranges}, count,
                       category_columns, arena, error);
}

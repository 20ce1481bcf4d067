/* The keys of forest.h: from cells to keys, and from thresholds and sets to tests on keys. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "trees/forest/builder.h"

/* A float's bits as an integer that sorts as floats do, with one key for both zeros. */
static int32_t key_of_float(float number)
{
    int32_t bits;

    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? -(bits & INT32_MAX) : bits;
}

static float float_of_key(int32_t key)
{
    const int32_t bits = abs(key);
    float magnitude;

    memcpy(&magnitude, &bits, sizeof magnitude);
    return key < 0 ? -magnitude : magnitude;
}

/* How many levels are below `number`. So `number <= levels[i]` exactly when this is at most i. */
static size_t rank(const sw_key_rule *rule, double number)
{
    size_t first = 0, count = rule->n_levels;

    if (count == 0)
        return 0;
    while (count > 1) {
        const size_t half = count / 2;

        first += rule->levels[first + half - 1] < number ? half : 0;
        count -= half;
    }
    return first + (rule->levels[first] < number);
}

static int32_t key_of_code(const sw_key_rule *rule, sw_code_rounding rounding, double cell)
{
    const double code = rounding == SW_CODES_FLOOR      ? floor(cell)
                        : rounding == SW_CODES_TRUNCATE ? trunc(cell)
                                                        : cell;
    const size_t at = rank(rule, code);

    if (at < rule->n_levels && rule->levels[at] == code)
        return (int32_t)at;
    return (int32_t)rule->n_levels;
}

static inline int32_t key_of_cell(const sw_input_rules *input, const sw_key_rule *rule, double cell)
{
    if (rule->kind == SW_NODE_LEAF)
        return 0;
    if (input->single)
        cell = (float)cell;

    const bool missing = isnan(cell) || (input->has_marker && cell == input->marker) ||
                         (rule->zero_is_missing && fabs(cell) <= SW_NEARLY_ZERO);

    if (rule->kind == SW_NODE_SET)
        return missing ? (int32_t)rule->n_levels + 1 : key_of_code(rule, input->codes, cell);
    if (missing)
        return SW_KEY_MISSING;
    return input->single ? key_of_float((float)cell) : (int32_t)rank(rule, cell);
}

enum { LOOKUP_ROWS = 512 };

/* Whether a column's keys tell how a part's test of its cells comes out. */
static bool keys_decide(const sw_forest *forest, size_t column)
{
    const sw_key_rule *rule = &forest->rules[column];

    return rule->kind == SW_NODE_NUMBER && !rule->zero_is_missing && forest->input.single &&
           !forest->input.has_marker;
}

/* Each step takes all the rows, so that their searches overlap. The hash is linear in its parts'
 * words, so each part adds its word times a factor. A hashed column's key is its label. */
static void look_up(const sw_forest *forest, size_t number, const double *cells, size_t n_rows,
                    int32_t *keys, size_t row_step, size_t column_step)
{
    const sw_tree_kernels *kernels = sw_tree_kernels_for(forest->isa);
    const sw_lookup lookup = forest->lookups[number];
    const size_t n_columns = forest->signature.n_columns;
    uint64_t found[LOOKUP_ROWS], factor = sw_lookup_mix(0, 1);

    memset(found, 0, n_rows * sizeof *found);
    for (size_t part = lookup.n_parts; part-- > 0; factor = sw_lookup_mix(factor, 0)) {
        const size_t column = (size_t)lookup.columns[part];
        const double operand = lookup.operands[part];
        const int32_t kind = lookup.kinds[part], *own = keys + column * column_step;
        const bool left = kind == SW_PART_ABOVE;

        if (row_step == 1 && kind == SW_PART_LABEL)
            kernels->add_words(own, n_rows, NULL, factor, found);
        else if (row_step == 1 && kind >= SW_PART_ABOVE && keys_decide(forest, column))
            kernels->add_words(
                own, n_rows,
                &(sw_node){.threshold = sw_single_threshold(operand, left), .missing_left = left},
                factor, found);
        else
            for (size_t row = 0; row < n_rows; row++)
                found[row] += factor * sw_part_word(kind, operand, cells[row * n_columns + column]);
    }
    for (size_t row = 0; row < n_rows; row++)
        found[row] = sw_lookup_find(&lookup, found[row]);
    for (size_t key = lookup.first_key; key < lookup.first_key + lookup.width; key++) {
        const float *values = sw_lookup_values(&lookup, key);

        for (size_t row = 0; row < n_rows; row++)
            keys[row * row_step + key * column_step] = key_of_float(values[found[row]]);
    }
}

void *sw_alloc_lanes(sw_arena *arena, size_t count, size_t size)
{
    size_t items;

    if (__builtin_mul_overflow(count, size, &items) || items > SIZE_MAX / 8)
        items = SIZE_MAX / 2;

    char *memory = sw_arena_alloc(arena, items + SW_ALIGNMENT / sizeof(float), sizeof(float));

    return memory ? memory + (-(uintptr_t)memory % SW_ALIGNMENT) : NULL;
}

void sw_forest_prepare(const sw_forest *forest, const double *cells, size_t n_rows, int32_t *keys,
                       size_t row_step, size_t column_step)
{
    const size_t n_columns = forest->signature.n_columns;
    const sw_input_rules input = forest->input;

    for (size_t row = 0; row < n_rows; row++)
        for (size_t column = 0; column < n_columns; column++)
            keys[row * row_step + column * column_step] =
                key_of_cell(&input, &forest->rules[column], cells[row * n_columns + column]);
    for (size_t column = 0; forest->statistics.n_lookups > 0 && column < n_columns; column++)
        for (size_t row = 0; forest->signature.columns[column].hashed && row < n_rows; row++)
            keys[row * row_step + column * column_step] =
                sw_label_of(cells[row * n_columns + column]);
    for (size_t first = 0; first < n_rows; first += LOOKUP_ROWS)
        for (size_t i = 0; i < forest->statistics.n_lookups; i++)
            look_up(forest, i, cells + first * n_columns, sw_min_size(LOOKUP_ROWS, n_rows - first),
                    keys + first * row_step, row_step, column_step);
}

int32_t sw_single_threshold(double threshold, bool missing_left)
{
    const float nearest = (float)threshold;

    /* The floats up to `threshold` end just below its nearest float, if that lies above it. */
    return key_of_float(nearest) - (nearest > threshold) + missing_left;
}

double sw_node_threshold(const sw_forest *forest, const sw_node *node)
{
    const int32_t key = node->threshold - node->missing_left;

    return forest->input.single ? float_of_key(key) : forest->rules[node->column].levels[key];
}

static bool is_pending(const sw_forest *forest, const sw_node *node)
{
    return node->kind == SW_NODE_SET || (node->kind == SW_NODE_NUMBER && !forest->input.single);
}

static int compare_numbers(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

size_t sw_sort_distinct(double *numbers, size_t count)
{
    size_t kept = 0;

    qsort(numbers, count, sizeof *numbers, compare_numbers);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || numbers[i] != numbers[kept - 1])
            numbers[kept++] = numbers[i] + 0.0; /* -0 becomes 0 */
    return kept;
}

/* On entry, each rule's n_levels counts its pending numbers. */
static bool find_levels(sw_forest *forest, const double *pending)
{
    sw_key_rule *const end = forest->rules + forest->n_keys;
    sw_arena scratch = {0};

    for (sw_key_rule *rule = forest->rules; rule < end; rule++) {
        if (rule->kind != SW_NODE_LEAF)
            rule->levels = sw_arena_alloc(&scratch, rule->n_levels, sizeof(double));
        rule->n_levels = 0;
    }
    for (size_t i = 0; i < forest->n_nodes && !scratch.failed; i++) {
        const sw_node *node = &forest->nodes[i];
        sw_key_rule *rule = &forest->rules[node->column];

        for (size_t k = 1; is_pending(forest, node) && k <= (size_t)pending[node->set]; k++)
            rule->levels[rule->n_levels++] = pending[node->set + k];
    }
    for (sw_key_rule *rule = forest->rules; rule < end; rule++) {
        rule->n_levels = rule->levels ? sw_sort_distinct(rule->levels, rule->n_levels) : 0;
        rule->levels = sw_arena_copy(&forest->arena, rule->levels, rule->n_levels, sizeof(double));
    }
    forest->arena.failed |= scratch.failed;
    sw_arena_free(&scratch);
    return !forest->arena.failed;
}

static void send_left(uint32_t *set, size_t key)
{
    set[key / 32] &= ~((uint32_t)1 << (key % 32));
}

static void fill_set(const sw_key_rule *rule, const sw_node *node, const double *list,
                     uint32_t *set)
{
    memset(set, 0xFF, sw_set_words(rule) * sizeof *set);
    for (size_t i = 1; i <= (size_t)list[0]; i++)
        send_left(set, rank(rule, list[i]));
    if (node->missing_left)
        send_left(set, rule->n_levels + 1);
}

shapwise_status sw_forest_assign_keys(sw_forest *forest, const double *pending,
                                      shapwise_error *error)
{
    sw_node *const last = forest->nodes + forest->n_nodes;
    size_t words = 0;

    if (!find_levels(forest, pending))
        return sw_no_memory(error);
    for (const sw_node *node = forest->nodes; node < last; node++)
        if (node->kind == SW_NODE_SET)
            words += sw_set_words(&forest->rules[node->column]);
    if (words > INT32_MAX / 8)
        return sw_fail(error, SHAPWISE_INVALID,
                       "its sets of categories need over 1 GB; train with fewer categories");
    if (!(forest->sets = sw_calloc(words, sizeof *forest->sets)))
        return sw_no_memory(error);

    for (sw_node *node = forest->nodes; node < last; node++) {
        const sw_key_rule *rule = &forest->rules[node->column];

        if (node->kind == SW_NODE_SET) {
            fill_set(rule, node, pending + node->set, forest->sets + forest->n_set_words);
            node->set = (uint32_t)forest->n_set_words;
            forest->n_set_words += sw_set_words(rule);
        } else if (is_pending(forest, node)) {
            node->threshold = (int32_t)rank(rule, pending[node->set + 1]) + node->missing_left;
        }
    }
    return SHAPWISE_OK;
}

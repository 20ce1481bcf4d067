#include "text/definitions.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "text/model.h"

enum { MOST_TOKENS = 128 };

typedef struct {
    size_t count;
    sw_encoder_token tokens[MOST_TOKENS];
    size_t words[MOST_TOKENS]; /* each token's word, or SIZE_MAX */
} token_list;

static char *append(char *end, const char *text)
{
    return (char *)memcpy(end, text, strlen(text) + 1) + strlen(text);
}

const char *spelled(const word_list *text)
{
    static char line[512];
    char *end = line;

    *end = '\0';
    for (size_t i = 0; i < text->count; i++) {
        if (i && i == text->pair_at)
            end = append(end, "\t");
        if (text->words[i])
            end = append(append(end, end == line || end[-1] == '\t' ? "" : " "), text->words[i]);
    }
    if (end > line && end[-1] == '\t')
        append(end, " "); /* an empty second text would be no pair */
    return line;
}

word_list mixed(const word_list *text, const word_list *others, unsigned set)
{
    word_list made = *text;

    for (size_t i = 0; i < text->count; i++)
        if (!(set >> i & 1))
            made.words[i] = others->words[i];
    return made;
}

void predict_string(const shapwise_model *model, const char *text, double *p)
{
    shapwise_rows *rows = text_rows((const char *[]){text, NULL});
    shapwise_results *results = NULL;

    assert_ok(shapwise_predict(model, rows, NULL, &results, &test_error));

    const shapwise_record *record = shapwise_results_get(results, 0);

    assert_null(record->error);
    memcpy(p, record->values, record->n_features * sizeof *p);
    shapwise_results_free(results);
    shapwise_rows_free(rows);
}

/* A token's word is found by counting the spaces before it. */
static token_list tokenised(const shapwise_model *model, const word_list *text)
{
    const sw_classifier *classifier = sw_text_model_classifier(model);
    sw_arena arena = {0};
    char *sides[2] = {sw_arena_strdup(&arena, spelled(text)), NULL};
    sw_tokens tokens;
    token_list list = {0};

    if ((sides[1] = strchr(sides[0], '\t')))
        *sides[1]++ = '\0';
    assert_ok(
        classifier->kind->encode(classifier, sides[0], sides[1], &arena, &tokens, &test_error));
    for (; list.count < tokens.count; list.count++) {
        const sw_token *token = &tokens.items[list.count];
        size_t word = token->side ? text->pair_at : 0;

        for (size_t at = 0; !token->inserted && at < token->end; at++)
            word += sides[token->side][at] == ' ';
        list.words[list.count] = token->inserted ? SIZE_MAX : word;
        list.tokens[list.count] =
            (sw_encoder_token){(uint32_t)token->id, (uint16_t)list.count, token->type, 0};
    }
    sw_arena_free(&arena);
    return list;
}

static bool is_absent(const token_list *list, size_t token, unsigned set)
{
    return list->words[token] != SIZE_MAX && !(set >> list->words[token] & 1);
}

static void predict_set(const shapwise_model *model, const token_list *list, unsigned set,
                        bool move_up, double *p)
{
    const sw_classifier *classifier = sw_text_model_classifier(model);
    sw_encoder_token kept[MOST_TOKENS];
    size_t starts[] = {0, 0};
    double raw[MOST_OUTPUTS];

    for (size_t i = 0; i < list->count; i++)
        if (!is_absent(list, i, set)) {
            kept[starts[1]] = list->tokens[i];
            kept[starts[1]].position = (uint16_t)(move_up ? starts[1] : i);
            starts[1]++;
        }
    assert_ok(classifier->kind->score(classifier, &(sw_sequences){1, starts, kept},
                                      &(sw_work){.threads = 1}, raw, &test_error));
    for (size_t k = 0; k < classifier->n_outputs; k++)
        p[k] =
            sw_scale_score(classifier->link, SW_SCALE_PROBABILITY, raw, classifier->n_outputs, k);
}

double padded_worth(const shapwise_model *model, const word_list *text, unsigned set, size_t output)
{
    const token_list list = tokenised(model, text);
    double p[MOST_OUTPUTS];

    predict_set(model, &list, set, false, p);
    return p[output];
}

double normalised_entropy(const double *p, size_t n_outputs)
{
    double bits = 0;

    for (size_t k = 0; k < n_outputs; k++)
        bits -= p[k] * log2(p[k]);
    return bits / log2((double)n_outputs);
}

sw_language_model *load_tiny_language_model(const char *name, const shapwise_model *model,
                                            sw_arena *arena)
{
    sw_language_model *loaded = sw_arena_alloc(arena, 1, sizeof *loaded);

    assert_ok(sw_language_model_load(sw_arena_printf(arena, CHECKPOINTS "%s", name),
                                     sw_text_model_classifier(model), &(sw_work){.threads = 1},
                                     arena, loaded, &test_error));
    return loaded;
}

enum { MOST_MASKED = 8, MOST_RANKS = 4, N_SPECIAL = 5 };

typedef struct {
    size_t count, places[MOST_MASKED];
    uint32_t ids[MOST_MASKED][MOST_RANKS];
    double chances[MOST_MASKED][MOST_RANKS];
} masked_tokens;

/* The tiny WordPiece vocabulary begins with its special tokens. */
static void take_top(float *logits, size_t size, size_t k, uint32_t *ids, double *chances)
{
    double total = 0;

    for (size_t rank = 0; rank < k; rank++) {
        ids[rank] = N_SPECIAL;
        for (uint32_t id = N_SPECIAL; id < size; id++)
            if (logits[id] > logits[ids[rank]])
                ids[rank] = id;
        total += chances[rank] = exp((double)logits[ids[rank]]);
        logits[ids[rank]] = -INFINITY;
    }
    for (size_t rank = 0; rank < k; rank++)
        chances[rank] /= total;
}

static masked_tokens propose(const shapwise_model *model, const sw_language_model *language_model,
                             token_list list, unsigned set, size_t k)
{
    const size_t size = sw_encoder_describe(language_model->encoder)->vocabulary_size;
    float *logits = test_calloc(MOST_MASKED * size, sizeof *logits);
    masked_tokens masked = {0};

    for (size_t i = 0; i < list.count; i++)
        if (is_absent(&list, i, set)) {
            list.tokens[i].id = (uint32_t)sw_text_model_classifier(model)->mask_id;
            masked.places[masked.count++] = i;
        }
    assert_ok(sw_encoder_fill(
        language_model->encoder, &(sw_sequences){1, (size_t[]){0, list.count}, list.tokens},
        &(sw_fill_request){.n_places = masked.count, .places = masked.places, .logits = logits},
        &(sw_work){.threads = 1}, &test_error));
    for (size_t i = 0; i < masked.count; i++)
        take_top(logits + i * size, size, k, masked.ids[i], masked.chances[i]);
    test_free(logits);
    return masked;
}

size_t list_fills(const shapwise_model *model, const sw_language_model *language_model,
                  const word_list *text, unsigned set, size_t k, language_fill fills[MOST_FILLS])
{
    token_list list = tokenised(model, text);
    const masked_tokens masked = propose(model, language_model, list, set, k);
    const size_t count = (size_t)lround(pow((double)k, (double)masked.count));

    assert_true(count <= MOST_FILLS);
    for (size_t number = 0; number < count; number++) {
        language_fill *fill = &fills[number];

        *fill = (language_fill){.chance = 1};
        for (size_t i = 0, rest = number; i < masked.count; i++, rest /= k) {
            const size_t place = masked.places[i], word = list.words[place], rank = rest % k;
            const bool opens = list.words[place - 1] != word;

            list.tokens[place].id = masked.ids[i][rank];
            fill->chance *= masked.chances[i][rank];
            fill->ranks[word] = opens || fill->ranks[word] == rank ? rank : SIZE_MAX;
        }
        predict_set(model, &list, ~0U, true, fill->whole);
        for (size_t word = 0; word < text->count; word++)
            if (!(set >> word & 1))
                predict_set(model, &list, 1U << word, true, fill->alone[word]);
    }
    return count;
}

static double factorial(size_t n)
{
    return n ? (double)n * factorial(n - 1) : 1;
}

/* The chance that just the members of `set` come before a player, among n. */
static double order_chance(size_t n, unsigned set)
{
    const size_t size = (size_t)__builtin_popcount(set);

    return factorial(size) * factorial(n - size - 1) / factorial(n);
}

double mean_marginal(size_t n, size_t i, const double *with, const double *without)
{
    double sum = 0;

    for (unsigned set = 0; set < 1U << n; set++)
        if (!(set >> i & 1))
            sum += order_chance(n, set) * (with[set | 1U << i] - without[set]);
    return sum;
}

static double second_difference(const double *g, unsigned a, unsigned b, unsigned rest)
{
    return g[rest | a | b] - g[rest | a] - g[rest | b] + g[rest];
}

double shapley_interaction(size_t n, size_t i, size_t j, const double *v)
{
    double sum = 0;

    for (unsigned rest = 0; rest < 1U << n; rest++)
        if (!(rest >> i & 1) && !(rest >> j & 1))
            sum += order_chance(n - 1, rest) * second_difference(v, 1U << i, 1U << j, rest);
    return sum;
}

double asymmetric_interaction(size_t n, size_t from, size_t to, const double *g)
{
    const unsigned head = 1U << to, tail = 1U << from, outside = ((1U << n) - 1) & ~tail;
    double first = 0, n_first = 0, second = 0, n_second = 0;

    for (unsigned rest = 0; rest < 1U << n; rest++) {
        if (rest & tail)
            continue;
        if (!(rest & head)) {
            first += second_difference(g, head, tail, rest);
            n_first++;
        }
        for (unsigned free = outside & ~rest, other = free; rest && other;
             other = (other - 1) & free) {
            second += second_difference(g, tail, other, rest);
            n_second++;
        }
    }
    return first / n_first - (n_second > 0 ? second / n_second : 0);
}

double directional_bias(size_t n, size_t i, const double *g)
{
    double bias = g[1U << i] - g[0];

    for (size_t from = 0; from < n; from++)
        if (from != i)
            bias += asymmetric_interaction(n, from, i, g);
    return bias;
}

void assert_explains(const shapwise_record *record, size_t n, const double *v)
{
    assert_int_equal(record->n_features, n);
    assert_true(record->additive);
    assert_near(record->base, v[0], 1e-9);
    assert_near(record->prediction, v[(1U << n) - 1], 1e-9);
    for (size_t i = 0; i < n; i++) {
        assert_near(record->values[i], mean_marginal(n, i, v, v), 1e-9);
        assert_near(record->high[i], record->low[i], 0);
    }
}

void assert_estimates(const shapwise_record *record, size_t n, const double *exact, double most_se)
{
    assert_int_equal(record->n_features, n);
    for (size_t i = 0; i < n; i++) {
        assert_true(record->se[i] < most_se);
        assert_near(record->values[i], exact[i], 4.5 * record->se[i] + 1e-9);
    }
}

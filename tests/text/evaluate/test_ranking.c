#include <math.h>

#include "base/random.h"
#include "support/check.h"
#include "text/evaluate/metrics.h"
#include "text/evaluate/ratings.h"

enum { N = 5, N_ORDERS = 120 };

static double mean_rank(const double *scores, size_t word)
{
    double above = 0, equal = 0;

    for (size_t i = 0; i < N; i++) {
        above += scores[i] > scores[word];
        equal += scores[i] == scores[word];
    }
    return above + (equal + 1) / 2;
}

static double pearson_of_ranks(const double *a, const double *b)
{
    double x = 0, y = 0, xx = 0, yy = 0, xy = 0;

    for (size_t i = 0; i < N; i++) {
        const double u = mean_rank(a, i), v = mean_rank(b, i);

        x += u, y += v, xx += u * u, yy += v * v, xy += u * v;
    }
    return (N * xy - x * y) / sqrt((N * xx - x * x) * (N * yy - y * y));
}

/* The top words as bits, when ties are broken by the order that has this number. */
static unsigned top_set(const double *scores, size_t top, size_t number)
{
    size_t place[N];
    unsigned set = 0;

    for (size_t i = 0; i < N; number /= ++i) {
        place[i] = i;
        place[i] = place[number % (i + 1)];
        place[number % (i + 1)] = i;
    }
    for (size_t word = 0; word < N; word++) {
        size_t ahead = 0;

        for (size_t i = 0; i < N; i++)
            ahead +=
                scores[i] > scores[word] || (scores[i] == scores[word] && place[i] < place[word]);
        set |= (unsigned)(ahead < top) << word;
    }
    return set;
}

static double mean_overlap(const double *a, const double *b, size_t top)
{
    double shared = 0;

    for (size_t i = 0; i < N_ORDERS; i++) {
        const unsigned set = top_set(a, top, i);

        for (size_t k = 0; k < N_ORDERS; k++)
            shared += __builtin_popcount(set & top_set(b, top, k));
    }
    return shared / (N_ORDERS * N_ORDERS) / (double)top;
}

static void agreement_equals_its_definitions(void **state)
{
    sw_random random = {5};
    sw_arena arena = {0};

    (void)state;
    for (size_t trial = 0; trial < 40; trial++) {
        double a[N] = {-1, 1}, b[N] = {2, 0};
        const size_t top = 1 + trial % N;

        for (size_t i = 2; i < N; i++) {
            a[i] = (double)sw_random_below(&random, 5) - 2;
            b[i] = (double)sw_random_below(&random, 3);
        }

        const sw_rank *x = sw_ranks(a, N, &arena), *y = sw_ranks(b, N, &arena);

        assert_near(sw_spearman(x, y, N), pearson_of_ranks(a, b), 1e-12);
        assert_near(sw_top_overlap(x, y, N, top), mean_overlap(a, b, top), 1e-12);
    }
    sw_arena_free(&arena);
}

static void ties_and_small_counts(void **state)
{
    sw_arena arena = {0};
    const double scores[] = {-3, 1, 0, 1}, flat[] = {0, 0, 0, 0};
    const size_t order[] = {1, 3, 2, 0};
    const sw_rank *ranks = sw_ranks(scores, 4, &arena), *none = sw_ranks(flat, 4, &arena);

    (void)state;
    assert_memory_equal(sw_rank_order(scores, 4, &arena), order, sizeof order);
    assert_true(isnan(sw_spearman(ranks, none, 4)) && isnan(sw_top_overlap(ranks, none, 4, 1)));
    assert_near(sw_top_overlap(none, ranks, 4, 1), 0.25, 1e-15);
    assert_int_equal(sw_top_count(10, 9), 1);
    assert_int_equal(sw_top_count(30, 10), 3);
    assert_int_equal(sw_top_count(50, 7), 3);
    sw_arena_free(&arena);
}

static void different_words_meet_by_offsets(void **state)
{
    /* Ours: "so", "good", ",", "a b", "c" and the pair's "d". Theirs: "good,", "a", "b", "x", "d".
     */
    sw_extent ours[] = {{0, 2, 0}, {3, 7, 0}, {7, 8, 0}, {9, 12, 0}, {13, 14, 0}, {0, 1, 1}};
    sw_extent theirs[] = {{3, 8, 0}, {9, 10, 0}, {11, 12, 0}, {15, 16, 0}, {0, 1, 1}};
    const sw_ratings ratings = {6, ours, (double[]){1, 2, 4, 8, 16, 32}};
    const sw_ratings reference = {5, theirs, (double[]){1, 0, 1, 9, 0.25}};
    const double sums[] = {6, 8, 32}, means[] = {1, 0.5, 0.25};
    sw_arena arena = {0};
    const sw_aligned_ratings aligned = sw_ratings_align(&ratings, &reference, &arena);

    (void)state;
    assert_int_equal(aligned.count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_near(aligned.scores[i], sums[i], 0);
        assert_near(aligned.reference[i], means[i], 0);
    }
    sw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agreement_equals_its_definitions),
        cmocka_unit_test(ties_and_small_counts),
        cmocka_unit_test(different_words_meet_by_offsets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

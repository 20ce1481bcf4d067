/* One side's sample, and the weights that turn any function's values on it into its mean over all
 * coalitions of a size.
 *
 * They are those of kernel quadrature, corrected by the fit's left-out errors. The kernel depends
 * only on two coalitions' sizes and overlap, so its means have a closed form, and one set of
 * weights serves every coalition of the other side. */
#include <math.h>
#include <string.h>

#include "estimators/proxy/proxy.h"

/* The first is so large that each size has an intercept of its own. */
static const double SAME_SIZE = 1e4, RIDGE = 0.02;

/* The focused model's, without its relevance and links. */
static double kernel(size_t size, size_t other, size_t overlap)
{
    const double cosine = (double)(overlap + 1) / sqrt((double)((size + 1) * (other + 1)));

    return exp(1.5 * cosine) + (size == other ? SAME_SIZE : 0);
}

static void add(sw_side *side, size_t size)
{
    const size_t n = side->n_players;
    const uint8_t *mask = side->masks + side->count * n;

    for (size_t i = 0; i < n; i++)
        side->masks[(side->count + 1) * n + i] = !mask[i];
    side->sizes[side->count++] = size;
    side->sizes[side->count++] = n - size;
}

void sw_side_draw(size_t n, size_t most, uint64_t seed, sw_arena *arena, sw_side *side)
{
    const sw_strata strata = sw_strata_open(n, seed, false, arena);

    *side = (sw_side){.n_players = n,
                      .masks = sw_arena_alloc(arena, most, n),
                      .sizes = sw_arena_alloc(arena, most, sizeof(size_t)),
                      .share = sw_arena_alloc(arena, n + 1, sizeof(double)),
                      .unseen = sw_arena_alloc(arena, n + 1, sizeof(double))};
    if (arena->failed)
        return;
    add(side, 0);
    for (size_t size; side->count + 2 <= most && (size = sw_strata_neediest(&strata));) {
        sw_strata_member(&strata, size, (uint64_t)strata.taken[size]++,
                         side->masks + side->count * n);
        add(side, size);
    }
    side->share[0] = side->share[n] = 1;
    for (size_t size = 1; size <= n / 2; size++) {
        side->share[size] = side->share[n - size] = sw_strata_share(&strata, size);
        side->unseen[size] = side->unseen[n - size] = sw_strata_unseen(&strata, size);
    }
}

/* Fills means[n + 1]: the kernel's, between a coalition of `size` and those of each size. The
 * latter grow by a player at a time, and chances[overlap] follows. */
static void find_kernel_means(size_t n, size_t size, double *chances, double *means)
{
    memset(chances, 0, (n + 2) * sizeof *chances);
    chances[0] = 1;
    for (size_t other = 0; other <= n; other++) {
        for (size_t overlap = sw_min_size(size, other) + 1; overlap-- > 0;) {
            const double grows = other < n ? (double)(size - overlap) / (double)(n - other) : 0;

            means[other] += chances[overlap] * kernel(size, other, overlap);
            chances[overlap + 1] += chances[overlap] * grows;
            chances[overlap] *= 1 - grows;
        }
    }
}

static void fill_system(sw_job *job, const sw_side *side, double *system)
{
    const size_t n = side->n_players, count = side->count;

    for (size_t p = 0; p < count && sw_job_poll(job, p); p++) {
        for (size_t q = 0; q <= p; q++) {
            unsigned overlap = 0;

            for (size_t i = 0; i < n; i++)
                overlap += side->masks[p * n + i] & side->masks[q * n + i];
            system[p * count + q] =
                kernel(side->sizes[p], side->sizes[q], overlap) + (p == q ? RIDGE : 0);
        }
    }
}

typedef struct {
    const double *system;
    sw_side *side;
} inverting;

static shapwise_status invert_row(void *context, size_t p, size_t lane, shapwise_error *error)
{
    const inverting *job = context;
    const size_t count = job->side->count;
    double *inverse = job->side->left_out;

    (void)lane, (void)error;
    for (size_t q = 0; q <= p; q++)
        inverse[p * count + q] = inverse[q * count + p] =
            sw_cholesky_inverse_at(job->system, count, p, q);
    return SHAPWISE_OK;
}

/* A row of the inverse gives a coalition's coefficient. Times the ridge that is its residual, and
 * over the diagonal its residual when left out. See sw_add_residuals for their parts. */
static void add_weights(sw_side *side, size_t p, const double *kernel_means)
{
    const size_t count = side->count, own = side->sizes[p];
    double *row = side->left_out + p * count;
    const double diagonal = row[p], unseen = side->unseen[own];
    const double correction = side->share[own] * ((1 - unseen) * RIDGE + unseen / diagonal);

    for (size_t size = 0; size <= side->n_players; size++) {
        const double factor = kernel_means[size] + (size == own ? correction : 0);

        for (size_t q = 0; q < count; q++)
            side->weights[size * count + q] += factor * row[q];
    }
    for (size_t q = 0; q < count; q++)
        row[q] /= diagonal;
}

bool sw_side_weigh(sw_job *job, sw_side *side, sw_arena *arena)
{
    const size_t n = side->n_players, count = side->count;

    if ((double)count == exp2((double)n))
        return sw_job_check(job, arena);

    sw_arena scratch = {0};
    double *system = sw_arena_alloc(&scratch, count, count * sizeof *system);
    double *means = sw_arena_alloc(&scratch, n + 1, (n + 1) * sizeof *means);
    double *chances = sw_arena_alloc(&scratch, n + 2, sizeof *chances);

    side->weights = sw_arena_alloc(arena, n + 1, count * sizeof *side->weights);
    side->left_out = sw_arena_alloc(arena, count, count * sizeof *side->left_out);
    if (sw_job_check(job, arena) && sw_job_check(job, &scratch)) {
        for (size_t size = 0; size <= n; size++)
            find_kernel_means(n, size, chances, means + size * (n + 1));
        fill_system(job, side, system);
        sw_cholesky_invert(job, system, count);
        sw_job_share(job, count, invert_row, &(inverting){system, side});
        for (size_t p = 0; p < count && sw_job_poll(job, p); p++)
            add_weights(side, p, means + side->sizes[p] * (n + 1));
    }
    sw_arena_free(&scratch);
    return job->status == SHAPWISE_OK;
}

void sw_side_means(const sw_side *side, const double *values, double *means)
{
    for (size_t size = 0; size <= side->n_players; size++)
        means[size] =
            side->weights ? sw_dot(side->weights + size * side->count, values, side->count) : 0;
    for (size_t p = 0; !side->weights && p < side->count; p++)
        means[side->sizes[p]] += side->share[side->sizes[p]] * values[p];
}

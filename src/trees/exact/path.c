/* Exact path-dependent Shapley values and pair interactions: where a split's player is absent, a
 * row goes both ways, in the shares of the training rows. The kernel `integrate` has the
 * method. A row costs the splits times half the players on a path, or less with a table. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "trees/exact/values.h"

typedef struct {
    double *points, *weights;
    float *single_points;
} rule;

typedef struct {
    size_t n_points;
    const float *points, *factors; /* as in sw_integral */
} tree_factors;

typedef struct {
    sw_tree_values base;
    const tree_factors *trees;
    const rule *rules; /* by their number of points */
} path_values;

/* ---- Quadrature ---- */

enum { NEWTON_STEPS = 6 };

/* The points needed for a product of fewer than `n_players` factors that are linear in t. Up to 16
 * players, that is the exact rule. Beyond, a rule of Q points errs by about exp(-4 Q^2 / players),
 * and this keeps that below float32's rounding. */
static size_t quadrature_size(size_t n_players)
{
    return sw_min_size(sw_pieces(n_players, 2), (size_t)ceil(2 * sqrt((double)n_players)));
}

/* The Legendre polynomial of a degree at x, and its derivative. */
static double legendre(size_t degree, double x, double *derivative)
{
    double value = 1, lower = 0;

    for (size_t n = 0; n < degree; n++) {
        const double higher =
            ((double)(2 * n + 1) * x * value - (double)n * lower) / (double)(n + 1);

        lower = value;
        value = higher;
    }
    *derivative = (double)degree * (x * value - lower) / (x * x - 1);
    return value;
}

void sw_quadrature_rule(size_t count, double *points, double *weights)
{
    for (size_t i = 0; i < count; i++) {
        double x = cos(M_PI * ((double)i + 0.75) / ((double)count + 0.5)), derivative = 1;

        for (int step = 0; step < NEWTON_STEPS; step++) {
            const double value = legendre(count, x, &derivative);

            x -= value / derivative;
        }
        points[i] = (1 - x) / 2;
        weights[i] = 1 / ((1 - x * x) * derivative * derivative);
    }
}

static void make_rule(size_t n_points, sw_arena *arena, rule *made)
{
    made->points = sw_arena_alloc(arena, n_points, sizeof *made->points);
    made->weights = sw_arena_alloc(arena, n_points, sizeof *made->weights);
    made->single_points = sw_arena_alloc(arena, n_points, sizeof *made->single_points);
    if (arena->failed)
        return;
    sw_quadrature_rule(n_points, made->points, made->weights);
    for (size_t q = 0; q < n_points; q++)
        made->single_points[q] = (float)made->points[q];
}

/* `rules` are by their number of points, and made when first needed. */
static tree_factors make_factors(const sw_tree_plan *tree, rule *rules, sw_arena *arena)
{
    const size_t n_points = quadrature_size(tree->n_places);
    float *factors = sw_arena_alloc(arena, tree->n_splits, 2 * n_points * sizeof *factors);
    rule *own = &rules[n_points];

    if (!own->points)
        make_rule(n_points, arena, own);
    for (size_t i = 0; i < tree->n_splits && !arena->failed; i++) {
        const double z = tree->splits[i].passing;

        for (size_t q = 0; q < n_points; q++) {
            const double t = own->points[q], inverse = 1 / (t + (1 - t) * z);

            factors[2 * (i * n_points + q)] = (float)(t * inverse);
            factors[2 * (i * n_points + q) + 1] = (float)(own->weights[q] * z * inverse * inverse);
        }
    }
    return (tree_factors){n_points, own->single_points, factors};
}

/* ---- A tree's table ----
 *
 * At a leaf, let z be the product of the shares of a player's edges, and o be 1 if the row passes
 * all of the player's tests and else 0. With u = t o + (1 - t) z, a player gains the leaf times the
 * integral over t of (o - z) / u times the product of all players' u. */

enum { PLACES = SW_MOST_TABLE_PLACES, POINTS = PLACES / 2 };

/* A player's u and (o - z) / u at each point, for a row that passes its tests and one that fails.
 */
typedef struct {
    double u[2][POINTS], slope[2][POINTS];
} player;

typedef struct {
    size_t n_points;
    const double *points, *weights;
    sw_table_writer writer;
    player players[PLACES]; /* by place; the split's own is not used */

    /* The split's own player, by whether the row has failed it above and by its side: the sums over
     * both leaves of the leaf times u, and times o - z. */
    double worth[2][2][POINTS], gain[2][2];
} filler;

static void describe_player(filler *f, size_t place, double z)
{
    player *own = &f->players[place];

    for (size_t q = 0; q < f->n_points; q++) {
        const double t = f->points[q];

        own->u[1][q] = (1 - t) * z;
        own->u[0][q] = t + own->u[1][q];
        own->slope[1][q] = -1 / (1 - t);
        own->slope[0][q] = (1 - z) / own->u[0][q];
    }
}

/* Splits are in depth-first order, so a split's parent is the last one before it of a lower level.
 * The last split on a place has the product of its shares. */
static void describe_path(filler *f, const sw_split *split)
{
    uint32_t described = 1U << split->place;

    for (const sw_split *child = split, *at = split; child->level > 1; child = at) {
        while (at->level >= child->level)
            at--;
        if (!(described >> at->place & 1))
            describe_player(f, at->place, (double)at->passing * at->shares[child->side]);
        described |= 1U << at->place;
    }
}

static void describe_leaves(filler *f, const float *leaves)
{
    const sw_split *split = f->writer.split;
    const double mean = split->passing * ((double)split->shares[0] * leaves[0] +
                                          (double)split->shares[1] * leaves[1]);

    for (size_t failed = 0; failed < 2; failed++) {
        for (size_t side = 0; side < 2; side++) {
            f->gain[failed][side] = (failed ? 0 : leaves[side]) - mean;
            for (size_t q = 0; q < f->n_points; q++)
                f->worth[failed][side][q] = mean + f->points[q] * f->gain[failed][side];
        }
    }
}

/* Solves both patterns that have these failures, which are bits by place. */
static void put_entries(const filler *f, size_t offset, uint32_t failures)
{
    const size_t own = f->writer.split->place, n_above = f->writer.split->n_above;
    const size_t failed = failures >> own & 1;
    double terms[2][PLACES] = {{0}}, all = 0;

    for (size_t q = 0; q < f->n_points; q++) {
        double reach = f->weights[q];

        for (size_t place = 0; place < n_above; place++)
            reach *= place == own ? 1 : f->players[place].u[failures >> place & 1][q];
        all += reach;

        const double stakes[2] = {reach * f->worth[failed][0][q], reach * f->worth[failed][1][q]};

        for (size_t place = 0; place < n_above; place++)
            for (size_t side = 0; side < 2; side++)
                terms[side][place] +=
                    stakes[side] * f->players[place].slope[failures >> place & 1][q];
    }
    for (uint32_t side = 0; side < 2; side++) {
        terms[side][own] = all * f->gain[failed][side];
        sw_table_writer_put(&f->writer, offset, 2 * failures + side, terms[side]);
    }
}

static shapwise_status fill_table(void *context, size_t number, size_t lane, shapwise_error *error)
{
    const path_values *values = context;
    const sw_tree_plan *tree = &values->base.plan->trees[number];
    const size_t n_points = values->trees[number].n_points;
    filler f = {n_points, values->rules[n_points].points, values->rules[n_points].weights,
                .writer = {.tree = tree, .table = &values->base.tables[number]}};

    (void)lane;
    (void)error;
    for (size_t i = 0; f.writer.table->n_entries > 0 && i < tree->n_splits; i++) {
        const uint32_t n_patterns = sw_split_patterns(&tree->splits[i]);

        sw_table_writer_next(&f.writer, &tree->splits[i]);
        if (n_patterns == 0)
            continue;
        describe_path(&f, &tree->splits[i]);
        for (size_t offset = 0; offset < tree->width; offset++) {
            describe_leaves(&f, tree->scores[offset].leaves + 2 * i);
            for (uint32_t failures = 0; failures < n_patterns / 2; failures++)
                put_entries(&f, offset, failures);
        }
    }
    return SHAPWISE_OK;
}

/* ---- The walk ---- */

/* A task takes several blocks through one tree after another, so that each tree is fetched once
 * and its branches are learnt. Their keys and totals should stay in the second-level cache. */
enum { MOST_TASK_BLOCKS = 16, TASK_BYTES = 256 << 10, TASKS_PER_THREAD = 4 };

/* Beyond this, a block of rows has no room for every pair, and trees add to the rows directly. */
enum { MOST_PLAYERS_WITH_BLOCKED_PAIRS = 128 };

typedef struct {
    int32_t *keys;            /* [task_blocks][n_columns][block] */
    double *totals, *squares; /* [task_blocks][n_terms][block] */
    float *sums, *frames;
    const sw_split **path;
    size_t *terms;
} task_scratch;

typedef struct {
    const path_values *values;
    const sw_values_job *job;
    size_t block, task_blocks;
    size_t n_terms, row_size; /* the terms that blocks hold, and all that a row has */
} run;

/* Adds one term's sums[n_rows], times `scale`, to the job's rows from `start` on. */
static void add_to_rows(const run *r, const float *sums, double scale, size_t term, size_t start,
                        size_t n_rows)
{
    for (size_t row = 0; row < n_rows; row++) {
        const size_t at = (start + row) * r->row_size + term;
        const double part = scale * sums[row];

        r->job->totals[at] += part;
        if (r->job->squares)
            r->job->squares[at] += part * part;
    }
}

/* Without its leaves and rows. */
static sw_integral integral_of(const run *r, const task_scratch *own, size_t number)
{
    const sw_forest_plan *plan = r->values->base.plan;
    const sw_tree_plan *tree = &plan->trees[number];
    const tree_factors *factors = &r->values->trees[number];

    return (sw_integral){.splits = tree->splits,
                         .n_splits = tree->n_splits,
                         .n_slots = tree->n_slots,
                         .sets = plan->forest->sets,
                         .n_points = factors->n_points,
                         .points = factors->points,
                         .factors = factors->factors,
                         .pairs = r->job->pairs,
                         .sums = own->sums,
                         .frames = own->frames,
                         .path = own->path};
}

static void add_tree(const run *r, const task_scratch *own, size_t number, size_t start,
                     size_t n_rows)
{
    const sw_forest_plan *plan = r->values->base.plan;
    const sw_tree_plan *tree = &plan->trees[number];
    const sw_plan_leaves *leaves = sw_plan_leaves_of(tree, r->job->score);

    if (!leaves || sw_tables_serve(&r->values->base, number, r->job))
        return;

    sw_integral integral = integral_of(r, own, number);

    integral.leaves = leaves->leaves;
    sw_plan_list_terms(plan, tree, integral.pairs, own->terms);
    for (size_t first = 0; first < n_rows; first += r->block) {
        integral.n_rows = sw_min_size(r->block, n_rows - first);
        integral.keys = own->keys + first * plan->groups->n_columns;
        plan->kernels->integrate(&integral);
        for (size_t i = 0; i < sw_term_count(tree->n_slots, integral.pairs); i++) {
            const size_t at = first * r->n_terms + own->terms[i] * r->block;
            const double scale = i < sw_tables_terms(&r->values->base, number) ? 0 : leaves->scale;
            float *sums = own->sums + i * r->block;

            if (own->terms[i] < r->n_terms) {
                plan->kernels->collect(sums, integral.n_rows, scale, own->totals + at,
                                       own->squares ? own->squares + at : NULL);
            } else {
                add_to_rows(r, sums, scale, own->terms[i], start + first, integral.n_rows);
                memset(sums, 0, r->block * sizeof *sums);
            }
        }
    }
}

/* Adds blocks[][n_terms][block] to rows[n_rows][row_size]. */
static void add_blocks(const run *r, const double *blocks, size_t n_rows, double *rows)
{
    for (size_t row = 0; row < n_rows; row++) {
        const double *own = blocks + (row - row % r->block) * r->n_terms + row % r->block;

        for (size_t term = 0; term < r->n_terms; term++)
            rows[row * r->row_size + term] += own[term * r->block];
    }
}

static task_scratch allocate_scratch(const run *r, sw_arena *arena)
{
    const sw_forest_plan *plan = r->values->base.plan;
    const size_t n_rows = r->task_blocks * r->block, n_levels = plan->forest->depth + 1;
    const size_t tree_terms = sw_term_count(plan->n_slots, r->job->pairs);
    const size_t frame = sw_frame_rows(quadrature_size(plan->n_places)) * r->block;
    task_scratch own = {0};

    own.keys = sw_alloc_lanes(arena, n_rows, plan->groups->n_columns);
    own.totals = sw_alloc_lanes(arena, 2 * n_rows, r->n_terms);
    own.squares = r->job->squares ? sw_alloc_lanes(arena, 2 * n_rows, r->n_terms) : NULL;
    own.sums = sw_alloc_lanes(arena, tree_terms, r->block);
    own.frames = sw_alloc_lanes(arena, n_levels, frame);
    own.path = sw_arena_alloc(arena, 2 * n_levels, sizeof *own.path);
    own.terms = sw_arena_alloc(arena, tree_terms, sizeof *own.terms);
    return own;
}

static shapwise_status run_task(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_values_job *job = r->job;
    const sw_forest_plan *plan = r->values->base.plan;
    const size_t start = task * r->task_blocks * r->block;
    const size_t n_rows = sw_min_size(r->task_blocks * r->block, job->n_rows - start);
    sw_arena arena = {0};
    const task_scratch own = allocate_scratch(r, &arena);

    (void)lane;
    if (!arena.failed) {
        sw_plan_prepare_blocks(plan, job->cells + start * plan->players->n_columns, n_rows,
                               own.keys);
        for (size_t t = 0; t < plan->forest->n_trees && !sw_pool_job_stopped(); t++)
            add_tree(r, &own, t, start, n_rows);
        add_blocks(r, own.totals, n_rows, job->totals + start * r->row_size);
        if (job->squares)
            add_blocks(r, own.squares, n_rows, job->squares + start * r->row_size);
    }
    return sw_end_task(&arena, error);
}

static size_t choose_task_blocks(const run *r, size_t threads)
{
    const size_t row_bytes =
        r->values->base.plan->groups->n_columns * sizeof(int32_t) + r->n_terms * sizeof(double);
    const size_t fitting = sw_min_size(MOST_TASK_BLOCKS, TASK_BYTES / (row_bytes * r->block));
    const size_t shared = r->job->n_rows / (r->block * sw_max_size(threads, 1) * TASKS_PER_THREAD);

    return sw_max_size(sw_min_size(fitting, shared), 1);
}

static shapwise_status run_walks(const sw_tree_values *base, const sw_values_job *job,
                                 const sw_work *work, shapwise_error *error)
{
    const path_values *values = (const path_values *)base;
    const size_t n_players = values->base.plan->groups->n_players;
    run r = {.values = values,
             .job = job,
             .block = values->base.plan->kernels->block,
             .n_terms = sw_term_count(n_players,
                                      job->pairs && n_players <= MOST_PLAYERS_WITH_BLOCKED_PAIRS),
             .row_size = sw_term_count(n_players, job->pairs)};

    r.task_blocks = choose_task_blocks(&r, work->threads);
    return sw_pool_run_light(work, sw_pieces(job->n_rows, r.task_blocks * r.block), run_task, &r,
                             error);
}

static shapwise_status fill_leaf_table(void *context, size_t number, size_t lane,
                                       shapwise_error *error)
{
    const path_values *values = context;
    const sw_forest_plan *plan = values->base.plan;
    const run r = {values, &(sw_values_job){0}, .block = plan->kernels->block};
    sw_arena arena = {0};
    const task_scratch own = allocate_scratch(&r, &arena);

    (void)lane;
    if (!arena.failed && values->base.tables[number].n_entries > 0)
        sw_leaf_table_fill(plan->kernels, &plan->trees[number], &values->base.tables[number],
                           integral_of(&r, &own, number), &arena);
    return sw_end_task(&arena, error);
}

shapwise_status sw_path_values_prepare(const sw_forest_plan *plan, size_t table_bytes,
                                       const sw_work *work, sw_arena *arena,
                                       const sw_tree_values **values, shapwise_error *error)
{
    const size_t n_trees = plan->forest->n_trees;
    path_values *made = sw_arena_alloc(arena, 1, sizeof *made);
    tree_factors *trees = sw_arena_alloc(arena, n_trees, sizeof *trees);
    rule *rules = sw_arena_alloc(arena, quadrature_size(plan->n_places) + 1, sizeof *rules);
    sw_tree_values base = sw_tree_values_make(plan, plan->forest->symmetric, table_bytes, arena);

    base.walk = run_walks;
    base.by_teams = plan->groups->n_players > plan->players->n_players;
    base.linear_means = sw_arena_alloc(arena, plan->forest->linear.count, sizeof(double));
    for (size_t t = 0; t < n_trees && !arena->failed; t++)
        trees[t] = make_factors(&plan->trees[t], rules, arena);
    if (arena->failed)
        return sw_no_memory(error);
    *made = (path_values){base, trees, rules};
    *values = &made->base;
    return sw_pool_run_short(work, base.n_tables ? n_trees : 0,
                             base.by_leaf ? fill_leaf_table : fill_table, made, error);
}

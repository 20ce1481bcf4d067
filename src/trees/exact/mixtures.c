/* Values against a background, for a forest with statistics of several players.
 *
 * A split on such a statistic tests all of its players together, so its outcome for a mixture of
 * two rows follows from neither row's own. Each pair of a row and a background row therefore goes
 * down each tree, and branches wherever the way depends on a player that has not yet been taken
 * from either. A leaf is then worth what leaf_game.c says. */
#include "trees/exact/values.h"

#include "base/pool.h"

/* A background row's keys are found once for so many rows. */
enum { MOST_TASK_ROWS = 16 };

typedef enum { FROM_ROW, FROM_BACKGROUND, OPEN } origin;

typedef struct {
    sw_tree_values base;
    sw_table_background background;
    const bool *joint; /* [n_keys]: whether it is a statistic of several players */
} mixture_values;

typedef struct {
    int32_t *keys;   /* [n_keys] */
    uint64_t *words; /* of all look-ups' parts */
} prepared_row;

typedef struct {
    const sw_forest *forest;
    const bool *joint;
    const uint32_t *players; /* by key */
    size_t n_players;
    bool pairs;

    prepared_row rows[2]; /* by origin */
    const double *leaves; /* the forest's values, from the score's own on */
    double *totals;

    uint8_t *origins;   /* [n_players] */
    uint32_t *taken[2]; /* the players of each origin */
    size_t n_taken[2];
} mixer;

static void add_pairs(const mixer *m, double worth)
{
    const sw_groups groups = {.n_players = m->n_players};
    const size_t p = m->n_taken[FROM_ROW], count = p + m->n_taken[FROM_BACKGROUND];

    for (size_t i = 1; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            const origin a = i >= p, b = j >= p;
            const size_t ways = m->n_taken[a] * (m->n_taken[b] - (a == b));
            const size_t pair =
                sw_groups_pair(&groups, m->taken[a][i - a * p], m->taken[b][j - b * p]);

            m->totals[m->n_players + pair] +=
                (a == b ? worth : -worth) * (double)count / (double)ways;
        }
    }
}

/* `worth` is the leaf times p! q! / (p + q)!. */
static void add_leaf(const mixer *m, double worth)
{
    for (origin from = FROM_ROW; from < OPEN; from++) {
        const double gain =
            (from == FROM_ROW ? worth : -worth) / (double)sw_max_size(m->n_taken[from], 1);

        for (size_t i = 0; i < m->n_taken[from]; i++)
            m->totals[m->taken[from][i]] += gain;
    }
    if (m->pairs)
        add_pairs(m, worth);
}

enum { LEFT = 1, RIGHT = 2, BOTH = LEFT | RIGHT };

typedef struct {
    const sw_lookup *lookup;
    const float *values;
    float threshold;
    uint32_t open; /* a player on whom the way may depend, if it does */
} joint_test;

/* The ways that the open players' mixtures go, given the hash of the parts before `part`. A player
 * with two parts may get two origins here, which at worst causes a needless branch. */
static unsigned find_ways(const mixer *m, joint_test *test, size_t part, uint64_t hash)
{
    const sw_lookup *lookup = test->lookup;

    for (; part < lookup->n_parts; part++) {
        const uint32_t player = m->players[lookup->columns[part]];
        const uint64_t own = m->rows[FROM_ROW].words[lookup->first_part + part];
        const uint64_t other = m->rows[FROM_BACKGROUND].words[lookup->first_part + part];

        if (own != other && m->origins[player] == OPEN) {
            const unsigned first = find_ways(m, test, part + 1, sw_lookup_mix(hash, own));
            const unsigned second =
                first == BOTH ? BOTH : find_ways(m, test, part + 1, sw_lookup_mix(hash, other));

            if (first != BOTH && second != BOTH && first != second)
                test->open = player;
            return first | second;
        }
        hash = sw_lookup_mix(hash, m->origins[player] == FROM_ROW ? own : other);
    }
    return test->values[sw_lookup_find(lookup, hash)] > test->threshold ? RIGHT : LEFT;
}

/* Gives the child that all open mixtures take, or else NULL and a player to branch on. */
static const sw_node *choose_child(const mixer *m, const sw_node *node, uint32_t *open)
{
    const sw_forest *forest = m->forest;
    const sw_node *children = forest->nodes + node->left;

    if (m->joint[node->column]) {
        const sw_lookup *lookup = sw_forest_lookup(forest, node->column);
        joint_test test = {lookup, sw_lookup_values(lookup, node->column),
                           .threshold = (float)sw_node_threshold(forest, node)};
        const unsigned ways = find_ways(m, &test, 0, 0);

        *open = test.open;
        return ways == BOTH ? NULL : children + (ways == RIGHT);
    }

    const bool own = sw_goes_right(forest, node, m->rows[FROM_ROW].keys[node->column]);
    const bool other = sw_goes_right(forest, node, m->rows[FROM_BACKGROUND].keys[node->column]);

    *open = m->players[node->column];
    if (own != other && m->origins[*open] == OPEN)
        return NULL;
    return children + (m->origins[*open] == FROM_ROW ? own : other);
}

static void descend(mixer *m, const sw_node *node, double weight)
{
    uint32_t player = 0;

    for (const sw_node *child; node->kind != SW_NODE_LEAF; node = child)
        if (!(child = choose_child(m, node, &player)))
            break;
    if (node->kind == SW_NODE_LEAF) {
        add_leaf(m, weight * m->leaves[node->value]);
        return;
    }

    const double share = weight / (double)(m->n_taken[0] + m->n_taken[1] + 1);

    for (origin from = FROM_ROW; from < OPEN; from++) {
        m->origins[player] = (uint8_t)from;
        m->taken[from][m->n_taken[from]++] = player;
        descend(m, node, share * (double)m->n_taken[from]);
        m->n_taken[from]--;
    }
    m->origins[player] = OPEN;
}

static prepared_row make_row(const sw_forest *forest, sw_arena *arena)
{
    return (prepared_row){sw_arena_alloc(arena, forest->n_keys, sizeof(int32_t)),
                          sw_arena_alloc(arena, forest->statistics.n_parts, sizeof(uint64_t))};
}

static void prepare_row(const sw_forest *forest, const double *cells, size_t row, prepared_row own)
{
    const sw_statistics *all = &forest->statistics;

    cells += row * forest->signature.n_columns;
    sw_forest_prepare(forest, cells, 1, own.keys, 1, 1);
    for (size_t i = 0; i < all->n_parts; i++)
        own.words[i] = sw_part_word(all->kinds[i], all->operands[i], cells[all->columns[i]]);
}

static mixer make_mixer(const mixture_values *values, bool pairs, sw_arena *arena)
{
    const sw_forest_plan *plan = values->base.plan;
    const size_t n = plan->players->n_players;
    mixer m = {plan->forest, values->joint, plan->groups->player, n, .pairs = pairs};

    m.rows[FROM_BACKGROUND] = make_row(plan->forest, arena);
    m.origins = sw_arena_alloc(arena, n, sizeof *m.origins);
    for (origin from = FROM_ROW; from < OPEN; from++)
        m.taken[from] = sw_arena_alloc(arena, n, sizeof *m.taken[from]);
    for (size_t player = 0; m.origins && player < n; player++)
        m.origins[player] = OPEN;
    return m;
}

typedef struct {
    const mixture_values *values;
    const sw_values_job *job;
    size_t task_rows;
} run;

static void add_trees(mixer *m, size_t score, double weight)
{
    const sw_forest *forest = m->forest;

    for (const sw_tree *tree = forest->trees; tree < forest->trees + forest->n_trees; tree++) {
        if (score < tree->score || score >= tree->score + tree->width)
            continue;
        m->leaves = forest->values + (score - tree->score);
        descend(m, forest->nodes + tree->root, weight);
    }
}

static shapwise_status run_task(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_table_background *background = &r->values->background;
    const size_t start = task * r->task_rows;
    const size_t n_rows = sw_min_size(r->task_rows, r->job->n_rows - start);
    sw_arena arena = {0};
    mixer m = make_mixer(r->values, r->job->pairs, &arena);
    prepared_row rows[MOST_TASK_ROWS];

    (void)lane;
    for (size_t row = 0; row < n_rows; row++) {
        rows[row] = make_row(m.forest, &arena);
        if (!arena.failed)
            prepare_row(m.forest, r->job->cells, start + row, rows[row]);
    }
    for (size_t other = 0; !arena.failed && other < background->count && !sw_pool_job_stopped();
         other++) {
        const double weight = background->weights ? background->weights[other] : 1;

        prepare_row(m.forest, background->cells, other, m.rows[FROM_BACKGROUND]);
        for (size_t row = 0; row < n_rows; row++) {
            m.rows[FROM_ROW] = rows[row];
            m.totals = r->job->totals + (start + row) * sw_term_count(m.n_players, m.pairs);
            add_trees(&m, r->job->score, weight / (double)background->count);
        }
    }
    return sw_end_task(&arena, error);
}

static shapwise_status run_rows(const sw_tree_values *base, const sw_values_job *job,
                                const sw_work *work, shapwise_error *error)
{
    const size_t even = job->n_rows / (4 * sw_max_size(work->threads, 1));
    run r = {(const mixture_values *)base, job, sw_max_size(sw_min_size(even, MOST_TASK_ROWS), 1)};

    return sw_pool_run(work, sw_pieces(job->n_rows, r.task_rows), run_task, &r, error);
}

sw_tree_values *sw_mixture_values_make(const sw_forest_plan *plan,
                                       const sw_table_background *background, sw_arena *arena)
{
    const sw_forest *forest = plan->forest;
    bool *joint = sw_arena_alloc(arena, forest->n_keys, sizeof *joint);
    mixture_values made = {{.plan = plan, .walk = run_rows}, *background, joint};

    for (size_t key = forest->signature.n_columns; joint && key < forest->n_keys; key++)
        joint[key] = sw_lookup_joins_players(sw_forest_lookup(forest, key), plan->players->player);
    made.background.cells = sw_arena_copy(arena, background->cells, background->count,
                                          forest->signature.n_columns * sizeof(double));
    made.background.weights =
        sw_arena_copy(arena, background->weights, background->count, sizeof(double));
    return sw_arena_copy(arena, &made, 1, sizeof made);
}

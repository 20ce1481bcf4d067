/* Lays each tree's splits out in depth-first order, with their players and scaled leaves. */
#include "trees/exact/values.h"

#include <math.h>

#include "base/memory.h"

/* Stands for a share of 0: too small to matter, and still signed. */
static const float least_share = 1e-20F;

/* A split on the path to the one being laid out. */
typedef struct {
    const sw_split *split;
    uint32_t children[2]; /* in the forest's nodes, by side */
    uint8_t side;         /* the one being walked */
    double reach[2];      /* the share of the root's cover on each side */
} step;

typedef struct {
    uint32_t node;
    size_t position; /* among its tree's leaves: 2 * split + side */
    double reach;
} leaf;

typedef struct {
    sw_forest_plan *plan;
    sw_arena *arena;
    double *means, *scales;

    /* Scratch, for one tree at a time. */
    const sw_tree *source;
    step *path;        /* [depth + 1], by level */
    uint32_t *sizes;   /* [nodes]: the splits at and under each */
    uint32_t *last;    /* [n_players]: the level of its last split on the path, or 0 */
    uint32_t *slots;   /* [n_players]: its slot plus 1, or 0 */
    uint32_t *players; /* by slot */
    leaf *leaves;
    size_t n_leaves, n_waiting;
} planner;

static void count_splits(const planner *p)
{
    const sw_node *nodes = p->plan->forest->nodes + p->source->root;

    for (size_t i = p->source->n_nodes; i-- > 0;) {
        const uint32_t *below = p->sizes + (nodes[i].left - p->source->root);

        p->sizes[i] = nodes[i].kind == SW_NODE_LEAF ? 0 : 1 + below[0] + below[1];
    }
}

static void copy_test(const sw_forest *forest, const sw_node *node, sw_split *split)
{
    split->column = node->column;
    split->missing_left = (uint8_t)node->missing_left;
    if (node->kind == SW_NODE_NUMBER) {
        split->kind = SW_TEST_NUMBER;
        split->threshold = node->threshold;
    } else if (sw_set_words(&forest->rules[node->column]) == 1) {
        split->kind = SW_TEST_SMALL_SET;
        split->members = forest->sets[node->set];
    } else {
        split->kind = SW_TEST_SET;
        split->set = node->set;
    }
}

/* A parent's own cover is not used: rounding may part it from the sum of its children's. */
static double share_of(const sw_forest *forest, uint32_t child, uint32_t sibling)
{
    const double own = forest->covers ? forest->covers[child] / 2 : 0;
    const double both = forest->covers ? own + forest->covers[sibling] / 2 : 0;

    return both > 0 ? own / both : 0.5;
}

static void order_children(const planner *p, const sw_node *node, sw_split *split, step *here)
{
    const uint32_t *sizes = p->sizes + (node->left - p->source->root);
    const bool right_first = sizes[1] > 0 && (sizes[0] == 0 || sizes[1] < sizes[0]);
    const step *parent = here - 1;

    *here = (step){split, {node->left + right_first, node->left + !right_first}, 0, {0, 0}};
    split->right_side = !right_first;
    split->n_inner = (uint8_t)((sizes[0] > 0) + (sizes[1] > 0));
    split->side = parent->side;
    for (size_t side = 0; side < 2; side++) {
        const double share = share_of(p->plan->forest, here->children[side], here->children[!side]);

        split->shares[side] = share > least_share ? (float)share : least_share;
        here->reach[side] = parent->reach[parent->side] * share;
    }
}

static void place_player(const planner *p, sw_tree_plan *tree, sw_split *split)
{
    const uint32_t player = p->plan->groups->player[split->column];
    const sw_split *parent = p->path[split->level - 1].split;
    const step *earlier = &p->path[p->last[player]];

    if (!p->slots[player]) {
        p->players[tree->n_slots++] = player;
        p->slots[player] = (uint32_t)tree->n_slots;
    }
    split->slot = p->slots[player] - 1;
    split->n_above = parent ? parent->n_above + !parent->earlier : 0;
    split->earlier = p->last[player];
    split->earlier_side = earlier->side;
    split->place = earlier->split ? earlier->split->place : split->n_above;
    split->passing =
        earlier->split ? earlier->split->passing * earlier->split->shares[earlier->side] : 1;
    p->last[player] = split->level;
    tree->n_places = sw_max_size(tree->n_places, split->place + 1);
}

/* Leaves the splits that end with `split`. Returns the level of the next split, or 1 at the end. */
static uint32_t climb(planner *p, sw_split *split)
{
    for (uint32_t level = split->level;; level--, split->closes++) {
        const sw_split *done = p->path[level].split;
        step *parent = &p->path[level - 1];

        p->last[p->players[done->slot]] = done->earlier;
        if (level == 1)
            return 1;
        if (parent->split->n_inner == 2 && parent->side == 0) {
            parent->side = 1;
            p->n_waiting--;
            return level;
        }
    }
}

static void lay_out_splits(planner *p, sw_tree_plan *tree, sw_split *splits)
{
    uint32_t level = 1;

    p->path[0] = (step){.children = {p->source->root}, .reach = {1}};
    p->n_leaves = 0;
    for (size_t i = 0; i < tree->n_splits; i++) {
        sw_split *split = &splits[i];
        step *here = &p->path[level];
        const sw_node *node = &p->plan->forest->nodes[here[-1].children[here[-1].side]];

        split->level = level;
        copy_test(p->plan->forest, node, split);
        order_children(p, node, split, here);
        place_player(p, tree, split);
        for (size_t side = split->n_inner; side < 2; side++)
            p->leaves[p->n_leaves++] =
                (leaf){here->children[side], 2 * i + side, here->reach[side]};
        p->n_waiting += split->n_inner == 2;
        p->plan->n_waiting = sw_max_size(p->plan->n_waiting, p->n_waiting);
        level = split->n_inner ? level + 1 : climb(p, split);
    }
    if (tree->n_splits == 0)
        p->leaves[p->n_leaves++] = (leaf){p->source->root, 0, 1};
}

static sw_plan_leaves scale_leaves(const planner *p, size_t n_splits, size_t offset)
{
    const sw_forest *forest = p->plan->forest;
    const double *values = forest->values + offset;
    float *scaled = sw_arena_alloc(p->arena, n_splits, 2 * sizeof *scaled);
    double mean = 0, scale = 0;

    for (const leaf *at = p->leaves; at < p->leaves + p->n_leaves; at++)
        mean += at->reach * values[forest->nodes[at->node].value];
    for (const leaf *at = p->leaves; at < p->leaves + p->n_leaves; at++)
        scale = fmax(scale, fabs(values[forest->nodes[at->node].value] - mean));
    for (const leaf *at = p->leaves; scaled && scale > 0 && at < p->leaves + p->n_leaves; at++)
        scaled[at->position] = (float)((values[forest->nodes[at->node].value] - mean) / scale);
    p->means[p->source->score + offset] += mean;
    p->scales[p->source->score + offset] += scale;
    return (sw_plan_leaves){scaled, scale};
}

static void plan_tree(planner *p, const sw_tree *source, sw_tree_plan *tree)
{
    p->source = source;
    count_splits(p);

    sw_split *splits = sw_arena_alloc(p->arena, p->sizes[0], sizeof *splits);
    sw_plan_leaves *scores = sw_arena_alloc(p->arena, source->width, sizeof *scores);

    if (!splits || !scores)
        return;
    *tree = (sw_tree_plan){.splits = splits,
                           .n_splits = p->sizes[0],
                           .score = source->score,
                           .width = source->width,
                           .scores = scores};
    lay_out_splits(p, tree, splits);
    for (size_t offset = 0; offset < source->width; offset++)
        scores[offset] = scale_leaves(p, tree->n_splits, offset);
    tree->players = sw_arena_copy(p->arena, p->players, tree->n_slots, sizeof *p->players);
    for (size_t slot = 0; slot < tree->n_slots; slot++)
        p->slots[p->players[slot]] = 0;
    p->plan->n_slots = sw_max_size(p->plan->n_slots, tree->n_slots);
    p->plan->n_places = sw_max_size(p->plan->n_places, tree->n_places);
}

static void allocate_scratch(planner *p, sw_arena *scratch)
{
    const sw_forest *forest = p->plan->forest;
    const size_t n_players = p->plan->groups->n_players;
    size_t most_nodes = 0;

    for (size_t t = 0; t < forest->n_trees; t++)
        most_nodes = sw_max_size(most_nodes, forest->trees[t].n_nodes);
    p->path = sw_arena_alloc(scratch, forest->depth + 1, sizeof *p->path);
    p->sizes = sw_arena_alloc(scratch, most_nodes, sizeof *p->sizes);
    p->leaves = sw_arena_alloc(scratch, most_nodes, sizeof *p->leaves);
    p->last = sw_arena_alloc(scratch, n_players, sizeof *p->last);
    p->slots = sw_arena_alloc(scratch, n_players, sizeof *p->slots);
    p->players = sw_arena_alloc(scratch, n_players, sizeof *p->players);
}

shapwise_status sw_forest_plan_make(const sw_forest *forest, const sw_groups *groups,
                                    const sw_tree_kernels *kernels, sw_arena *arena,
                                    sw_forest_plan *plan, shapwise_error *error)
{
    sw_tree_plan *trees = sw_arena_alloc(arena, forest->n_trees, sizeof *trees);
    planner p = {.plan = plan, .arena = arena};
    sw_arena scratch = {0};

    p.means = sw_arena_copy(arena, forest->base, forest->n_scores, sizeof *p.means);
    p.scales = sw_arena_alloc(arena, forest->n_scores, sizeof *p.scales);
    *plan = (sw_forest_plan){.forest = forest,
                             .players = groups,
                             .kernels = kernels,
                             .trees = trees,
                             .means = p.means,
                             .scales = p.scales};
    sw_plan_form_teams(plan, arena);
    if (arena->failed)
        return sw_no_memory(error);
    allocate_scratch(&p, &scratch);
    for (size_t t = 0; t < forest->n_trees && !arena->failed && !scratch.failed; t++)
        plan_tree(&p, &forest->trees[t], &trees[t]);

    const bool failed = arena->failed || scratch.failed;

    sw_arena_free(&scratch);
    return failed ? sw_no_memory(error) : SHAPWISE_OK;
}

const sw_plan_leaves *sw_plan_leaves_of(const sw_tree_plan *tree, size_t score)
{
    if (score < tree->score || score >= tree->score + tree->width)
        return NULL;
    return tree->scores[score - tree->score].scale > 0 ? &tree->scores[score - tree->score] : NULL;
}

void sw_plan_list_terms(const sw_forest_plan *plan, const sw_tree_plan *tree, bool pairs,
                        size_t *terms)
{
    for (size_t slot = 0; slot < tree->n_slots; slot++) {
        terms[slot] = tree->players[slot];
        for (size_t other = 0; pairs && other < slot; other++)
            terms[sw_pair_term(tree->n_slots, slot, other)] =
                plan->groups->n_players +
                sw_groups_pair(plan->groups, tree->players[slot], tree->players[other]);
    }
}

void sw_plan_prepare_blocks(const sw_forest_plan *plan, const double *cells, size_t n_rows,
                            int32_t *keys)
{
    const size_t block = plan->kernels->block, n_columns = plan->players->n_columns;

    for (size_t first = 0; first < n_rows; first += block)
        sw_forest_prepare(plan->forest, cells + first * n_columns,
                          sw_min_size(block, n_rows - first), keys + first * plan->forest->n_keys,
                          1, block);
}

#include "trees/exact/path_table.h"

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

void sw_path_table_fill(const sw_plan_tree *tree, size_t n_points, const double *points,
                        const double *weights, const sw_tree_table *table)
{
    filler f = {.n_points = n_points,
                .points = points,
                .weights = weights,
                .writer = {.tree = tree, .table = table}};

    for (size_t i = 0; i < tree->n_splits; i++) {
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
}

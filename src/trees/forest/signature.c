#include "trees/forest/signature.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

/* Copies a name, or makes one up from its number. Clears `valid` for one that is not UTF-8. */
static const char *copy_name(sw_arena *arena, const char *name, const char *prefix, size_t number,
                             bool *valid)
{
    if (!name)
        return sw_arena_printf(arena, "%s%zu", prefix, number);
    *valid &= sw_utf8_valid_size(name, strlen(name)) == strlen(name);
    return sw_arena_strdup(arena, name);
}

static const char **copy_names(sw_arena *arena, const char *const *names, size_t count, bool *valid)
{
    const char **copies = sw_arena_alloc(arena, count, sizeof *copies);

    for (size_t i = 0; copies && i < count; i++)
        copies[i] = copy_name(arena, names ? names[i] : NULL, "", i, valid);
    return copies;
}

/* The probabilities of rival classes add up to 1 in any row, such as one that always goes left.
 * Those of several targets' classes add up to the number of targets. */
static bool has_several_targets(const sw_forest *forest)
{
    double total = 0;

    for (size_t t = 0; t < forest->n_trees; t++) {
        const sw_node *node = &forest->nodes[forest->trees[t].root];

        while (node->kind != SW_NODE_LEAF)
            node = &forest->nodes[node->left];
        for (size_t k = 0; k < forest->trees[t].width; k++)
            total += forest->values[node->value + k];
    }
    return total > 1.5;
}

shapwise_status sw_forest_set_signature(sw_forest *forest, const sw_signature *given,
                                        shapwise_error *error)
{
    sw_arena *arena = &forest->arena;
    sw_signature *copy = &forest->signature;
    sw_column *columns = sw_arena_alloc(arena, given->n_columns, sizeof *columns);
    bool valid = true;

    *copy = *given;
    copy->unnamed |= !given->columns || !given->columns[0].name;
    if (given->link == SW_LINK_PROBABILITY && !given->two_classes && has_several_targets(forest))
        copy->relation = SW_OUTPUTS_SEPARATE;
    copy->columns = columns;
    copy->outputs = copy_names(arena, given->outputs, given->n_outputs, &valid);
    for (size_t i = 0; columns && i < given->n_columns; i++) {
        sw_column *column = &columns[i];

        if (given->columns)
            *column = given->columns[i];
        column->name = copy_name(arena, column->name, "x", i, &valid);
        column->unused = forest->rules[i].kind == SW_NODE_LEAF;
        if (column->derived)
            columns[column->source].unused &= column->unused;
        if (column->n_labels > 0) {
            column->labels = copy_names(arena, column->labels, column->n_labels, &valid);
        } else {
            column->labels = NULL;
            column->unseen = NAN;
        }
    }
    if (!valid)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a column's name or a label is not UTF-8; save the model again, as UTF-8");
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

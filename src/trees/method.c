#include "trees/method.h"

#include "base/memory.h"
#include "base/stats.h"
#include "core/used_players.h"
#include "tabular/methods.h"
#include "trees/model.h"

static bool applies(const sw_setup *setup)
{
    const shapwise_options *options = setup->options;

    return sw_forest_of(setup->model) && sw_table_scale_is_sum(setup) &&
           (!options->estimator || sw_chosen(options->estimator, "exact")) &&
           !sw_chosen(options->index, "asymmetric");
}

/* The trees' spread is the members' only if no member has two trees for one score. */
static bool members_are_single_trees(const sw_forest *forest, sw_arena *arena)
{
    size_t *last_member = sw_arena_alloc(arena, forest->n_scores, sizeof *last_member);

    for (size_t t = 0; last_member && t < forest->n_trees; t++) {
        const sw_tree *tree = &forest->trees[t];
        const size_t member = 1 + t / (forest->n_trees / forest->n_members);

        for (size_t score = tree->score; score < tree->score + tree->width; score++) {
            if (last_member[score] == member)
                return false;
            last_member[score] = member;
        }
    }
    return true;
}

static shapwise_status choose_interval(const sw_setup *setup, sw_exact_explainer *made,
                                       shapwise_error *error)
{
    const sw_forest *forest = sw_forest_of(setup->model);
    const char *asked = setup->options->interval;
    const bool bagged = forest->n_members > 1 && members_are_single_trees(forest, &made->arena);

    made->level = setup->options->level;
    if (sw_chosen(asked, "sampling")) {
        made->interval = SW_EXACT_SAMPLING;
    } else if (bagged && !sw_chosen(asked, "none")) {
        made->interval = SW_EXACT_ENSEMBLE;
        made->t = sw_t_critical(made->level, (double)forest->n_members - 1);
    } else if (sw_chosen(asked, "ensemble")) {
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s has no ensemble interval: %s; give several retrained models with "
                       "--model",
                       setup->model->name,
                       forest->n_trees > 1 ? "boosted trees correct one another, so their spread "
                                             "is not an error"
                                           : "one tree has no spread");
    }
    return SHAPWISE_OK;
}

static shapwise_status check_options(const sw_setup *setup, shapwise_error *error)
{
    if (setup->options->samples)
        return sw_fail(error, SHAPWISE_USAGE,
                       "exact tree values draw no samples; drop --samples, or name a sampling "
                       "--estimator");
    if (!setup->stand_ins && !sw_forest_of(setup->model)->covers)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s does not record how its training rows were split, which path-dependent "
                       "values need; give rows with --background",
                       setup->model->name);
    return SHAPWISE_OK;
}

static shapwise_status prepare_values(const sw_setup *setup, sw_exact_explainer *made,
                                      shapwise_error *error)
{
    const shapwise_rows *rows = setup->stand_ins;
    const sw_work work =
        sw_options_work(setup->options, rows ? "Reading the background" : "Preparing");

    if (!rows) {
        made->means = made->plan.means;
        return sw_path_values_prepare(&made->plan, SW_TABLE_BYTES, &work, &made->arena,
                                      &made->paths, error);
    }

    const shapwise_status status =
        sw_background_create(&made->plan, rows->cells, rows->count, SW_KEPT_PATTERN_BYTES,
                             SW_TABLE_BYTES, &work, &made->background, error);

    if (status == SHAPWISE_OK)
        made->means = made->background->means;
    return status;
}

static void free_explainer(void *state)
{
    sw_exact_explainer *explainer = state;

    sw_background_free(explainer->background);
    sw_arena_free(&explainer->arena);
    sw_free(explainer);
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    sw_exact_explainer *made = sw_calloc(1, sizeof *made);
    const sw_forest *forest = sw_forest_of(setup->model);

    if (!made)
        return sw_no_memory(error);

    shapwise_status status = sw_table_options_read(setup, &made->arena, &made->options, error);

    if (status == SHAPWISE_OK) {
        /* For the marks alone: no tree adds to an unused player. */
        sw_find_used_players(&made->options.players, &made->arena);
        status = made->arena.failed ? sw_no_memory(error) : check_options(setup, error);
    }
    if (status == SHAPWISE_OK)
        status = choose_interval(setup, made, error);
    if (status == SHAPWISE_OK)
        status = sw_plan_make(forest, &made->options.players.groups,
                              sw_tree_kernels_for(forest->isa), &made->arena, &made->plan, error);
    if (status == SHAPWISE_OK)
        status = prepare_values(setup, made, error);
    if (status == SHAPWISE_OK)
        *state = made;
    else
        free_explainer(made);
    return status;
}

const sw_method sw_exact_tree_method = {applies, prepare, sw_exact_run, free_explainer};

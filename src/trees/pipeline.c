/* A stored pipeline: a model of the source columns, around a forest whose rows also hold the
 * derived ones. Its method widens the rows, and leaves the rest to the forest's own. */
#include <math.h>
#include <string.h>

#include "formats/reader.h"
#include "trees/model.h"

static void describe(const shapwise_model *model, sw_builder *object)
{
    const shapwise_model *inner = model->state;

    inner->kind->describe(inner, object);
    sw_put_count(object, "derived_columns", sw_forest_of(inner)->recipe.n_results);
}

static void free_inner(void *state)
{
    shapwise_model_free(state);
}

static const sw_model_kind kind = {.name = "pipeline", .describe = describe, .free = free_inner};

const shapwise_model *sw_behind_pipeline(const shapwise_model *model)
{
    return model->kind == &kind ? model->state : model;
}

/* ---- Predicting ---- */

enum { CELLS_AT_ONCE = 1 << 20 };

/* A row that the pipeline refuses scores NaN. */
static shapwise_status score_with(const shapwise_model *inner, bool apart, const double *sources,
                                  size_t n_rows, const sw_work *work, double *scores,
                                  shapwise_error *error)
{
    const sw_predictor *table = &inner->predictor;
    const sw_recipe *recipe = &sw_forest_of(inner)->recipe;
    const size_t n_columns = inner->signature.n_columns, n_sources = n_columns - recipe->n_results;
    const size_t width = inner->signature.n_outputs * (apart ? table->n_members : 1);
    const size_t step = sw_min_size(n_rows, sw_pieces(CELLS_AT_ONCE, n_columns));
    sw_arena arena = {0};
    double *slots = sw_arena_alloc(&arena, n_sources + recipe->n_operations, sizeof *slots);
    double *cells = sw_arena_alloc(&arena, step, n_columns * sizeof *cells);
    size_t *refused = sw_arena_alloc(&arena, step, sizeof *refused);
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < n_rows; first += step) {
        const size_t count = sw_min_size(step, n_rows - first);
        const sw_work part = sw_work_part(work, first / step, sw_pieces(n_rows, step));
        double *own = scores + first * width;

        for (size_t row = 0; row < count; row++)
            refused[row] = sw_recipe_apply(recipe, n_sources, sources + (first + row) * n_sources,
                                           slots, cells + row * n_columns);
        status = (apart ? table->score_members : table->score)(table->context, cells, count, &part,
                                                               own, error);
        for (size_t i = 0; i < count * width; i++)
            if (refused[i / width] != SIZE_MAX)
                own[i] = NAN;
    }
    sw_arena_free(&arena);
    return status;
}

static shapwise_status score(const void *inner, const double *cells, size_t n_rows,
                             const sw_work *work, double *scores, shapwise_error *error)
{
    return score_with(inner, false, cells, n_rows, work, scores, error);
}

static shapwise_status score_members(const void *inner, const double *cells, size_t n_rows,
                                     const sw_work *work, double *scores, shapwise_error *error)
{
    return score_with(inner, true, cells, n_rows, work, scores, error);
}

shapwise_status sw_pipeline_create(shapwise_model *inner, shapwise_model **model,
                                   shapwise_error *error)
{
    shapwise_model *made = sw_model_create(&kind, inner, inner->name);

    if (!made)
        return sw_no_memory(error);
    made->id = inner->id;
    made->iterations = inner->iterations;
    made->signature = inner->signature;
    made->signature.n_columns -= sw_forest_of(inner)->recipe.n_results;
    made->predictor =
        (sw_predictor){.signature = &made->signature,
                       .score = score,
                       .n_members = inner->predictor.n_members,
                       .score_members = inner->predictor.score_members ? score_members : NULL,
                       .context = inner,
                       .native = true,
                       .additive = true};
    return sw_model_hand_over(made, SHAPWISE_OK, model, error);
}

/* ---- Explaining ---- */

static const char *describe_refusal(const sw_column *column, double cell, sw_arena *arena)
{
    const char *what = isnan(cell)        ? "a missing cell; fill it in"
                       : column->n_labels ? "a label that it was not fitted on; correct it, or fit "
                                            "the encoder with handle_unknown"
                                          : "this number; correct it";

    return sw_arena_printf(arena, "column \"%s\": the pipeline refuses %s", column->name, what);
}

/* The same rows with their derived cells. They borrow from `rows`; check the arena. */
static shapwise_rows widen(const shapwise_model *inner, const shapwise_rows *rows, sw_arena *arena)
{
    const sw_recipe *recipe = &sw_forest_of(inner)->recipe;
    const size_t n_columns = inner->signature.n_columns, n_sources = rows->n_columns;
    double *slots = sw_arena_alloc(arena, n_sources + recipe->n_operations, sizeof *slots);
    shapwise_rows wide = *rows;

    wide.n_columns = n_columns;
    wide.items = sw_arena_copy(arena, rows->items, rows->count, sizeof *rows->items);
    wide.cells = sw_arena_alloc(arena, rows->count, n_columns * sizeof *wide.cells);
    for (size_t row = 0; !arena->failed && row < rows->count; row++) {
        sw_row *item = &wide.items[row];
        double *cells = wide.cells + row * n_columns;
        const size_t refused =
            sw_recipe_apply(recipe, n_sources, rows->cells + row * n_sources, slots, cells);
        const char **labels =
            item->labels ? sw_arena_alloc(arena, n_columns, sizeof *labels) : NULL;

        if (labels)
            item->labels = memcpy(labels, item->labels, n_sources * sizeof *labels);
        if (!item->error && refused != SIZE_MAX)
            item->error =
                describe_refusal(&inner->signature.columns[refused], cells[refused], arena);
        for (size_t j = 0; item->error && j < n_columns; j++)
            cells[j] = NAN;
    }
    return wide;
}

typedef struct {
    shapwise_model inner; /* a view of it, under the pipeline's name */
    const sw_method *method;
    void *state;
} explainer;

static bool applies(const sw_setup *setup)
{
    return setup->model->kind == &kind;
}

static void free_explainer(void *state)
{
    explainer *own = state;

    if (own && own->state)
        own->method->free(own->state);
    sw_free(own);
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    explainer *made = sw_calloc(1, sizeof *made);
    sw_arena arena = {0};
    sw_setup own = *setup;
    shapwise_rows background;
    shapwise_status status = SHAPWISE_OK;

    if (!made)
        return sw_no_memory(error);
    memcpy(&made->inner, setup->model->state, sizeof made->inner);
    made->inner.name = setup->model->name;
    own.model = &made->inner;
    if (setup->stand_ins) {
        background = widen(own.model, setup->stand_ins, &arena);
        own.stand_ins = &background;
        status =
            arena.failed ? sw_no_memory(error) : sw_check_stand_ins(own.model, &background, error);
    }
    made->method = setup->method_for(&own);
    if (status == SHAPWISE_OK)
        status = made->method->prepare(&own, &made->state, error);
    if (status == SHAPWISE_OK)
        *state = made;
    else
        free_explainer(made);
    sw_arena_free(&arena);
    return status;
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    const explainer *own = state;
    sw_arena arena = {0};
    const shapwise_rows rows = widen(&own->inner, call->rows, &arena);
    sw_call wide = *call;

    wide.rows = &rows;

    const shapwise_status status =
        arena.failed ? sw_no_memory(error) : own->method->run(own->state, &wide, results, error);

    sw_arena_free(&arena);
    return status;
}

static size_t batch_size(const void *state, size_t threads)
{
    const explainer *own = state;

    return sw_min_size(own->method->batch_size(own->state, threads),
                       sw_pieces(CELLS_AT_ONCE, own->inner.signature.n_columns));
}

const sw_method sw_pipeline_method = {applies, prepare, run, free_explainer, batch_size};

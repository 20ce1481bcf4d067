#include "trees/model.h"

#include "base/file.h"
#include "trees/forest/digest.h"
#include "trees/forest/format.h"
#include "trees/readers/read.h"

static void describe(const shapwise_model *model, sw_builder *object)
{
    const sw_forest *forest = model->state;

    sw_put_string(object, "library", forest->library);
    sw_put_count(object, "trees", forest->n_trees);
    sw_put_count(object, "depth", forest->depth);
    sw_put_string(object, "sparse_absent", forest->input.absent_is_missing ? "missing" : "zero");
    if (forest->input.has_marker)
        sw_put_number(object, "missing", forest->input.marker);
    if (forest->iterations)
        sw_put_string(object, "iterations", forest->iterations);
    if (forest->note)
        sw_put_strings(object, "notes", &forest->note, 1);
}

static void free_forest(void *state)
{
    sw_forest_free(state);
}

static const sw_model_kind forest_kind = {
    .name = "trees", .describe = describe, .free = free_forest};

static shapwise_status score(const void *forest, const double *cells, size_t n_rows,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    return sw_forest_predict(forest, cells, n_rows, work, raw, error);
}

static shapwise_status score_members(const void *forest, const double *cells, size_t n_rows,
                                     const sw_work *work, double *responses, shapwise_error *error)
{
    return sw_forest_predict_members(forest, cells, n_rows, work, responses, error);
}

shapwise_status sw_forest_model_create(const char *name, sw_forest *forest, shapwise_model **model,
                                       shapwise_error *error)
{
    shapwise_model *made = sw_model_create(&forest_kind, forest, name);
    char digest[SW_DIGEST_SIZE] = "";

    if (!made)
        return sw_no_memory(error);

    shapwise_status status = sw_isa_choose(&forest->isa, error);
    const sw_link link = forest->signature.link;

    if (status == SHAPWISE_OK)
        status = sw_forest_digest(forest, digest, error);
    made->id = sw_arena_strdup(&made->arena, digest);
    made->signature = forest->signature;
    made->predictor.context = forest;
    made->predictor.score = score;

    /* Under any other link, the members' scores average to the model's, but not their responses. */
    if (forest->n_members > 0 && (link == SW_LINK_IDENTITY || link == SW_LINK_PROBABILITY)) {
        made->predictor.n_members = forest->n_members;
        made->predictor.score_members = score_members;
    }
    return sw_model_hand_over(made, status, model, error);
}

const sw_forest *sw_forest_of(const shapwise_model *model)
{
    return model->kind == &forest_kind ? model->state : NULL;
}

shapwise_status shapwise_model_parse(const char *name, const void *bytes, size_t size,
                                     const shapwise_options *options, shapwise_model **model,
                                     shapwise_error *error)
{
    sw_forest *forest = NULL;

    if (!name || !model || (!bytes && size > 0))
        return sw_fail(error, SHAPWISE_USAGE, "name, bytes and model are required");

    const shapwise_status status =
        sw_forest_read(name, bytes, size, sw_default_options(options), &forest, error);

    return status == SHAPWISE_OK ? sw_forest_model_create(name, forest, model, error) : status;
}

shapwise_status shapwise_model_save(const shapwise_model *model, const char *path,
                                    shapwise_error *error)
{
    sw_buffer bytes = {0};

    if (!model || !path)
        return sw_fail(error, SHAPWISE_USAGE, "model and path are required");
    if (!sw_forest_of(model))
        return sw_fail(error, SHAPWISE_USAGE, "%s is not one tree model, so it cannot be saved",
                       model->name);

    shapwise_status status = sw_forest_write(sw_forest_of(model), &bytes, error);

    if (status == SHAPWISE_OK)
        status = sw_file_save(path, SW_FOREST_FORMAT, bytes.bytes, bytes.size, error);
    sw_buffer_free(&bytes);
    return status;
}

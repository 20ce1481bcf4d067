#include <inttypes.h>

#include "amortized/file.h"
#include "amortized/train.h"
#include "base/file.h"
#include "core/model.h"

static shapwise_status check_request(const shapwise_model *model, const shapwise_rows *rows,
                                     const shapwise_options *options, const char *path,
                                     shapwise_error *error)
{
    if (model->signature.n_columns == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s takes texts, and only a table model can have a trained explainer; "
                       "explain it directly",
                       model->name);
    if (options->prediction_interval && model->predictor.n_members < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is a single model, so its prediction has no interval; drop "
                       "--prediction-interval, or give a bagged forest or several models",
                       model->name);
    if (!path[0] || sw_chosen(path, "-") || sw_is_folder(path))
        return sw_fail(error, SHAPWISE_USAGE,
                       "an explainer cannot be written to \"%s\"; name a file", path);
    for (size_t r = 0; r < rows->count; r++)
        if (rows->items[r].error)
            return sw_fail(error, SHAPWISE_INVALID, "training row %" PRIu64 ": %s",
                           rows->items[r].index, rows->items[r].error);
    return sw_model_check_rows(model, rows, error);
}

shapwise_status shapwise_model_train(const shapwise_model *model, const shapwise_rows *rows,
                                     const shapwise_options *options, const char *path,
                                     shapwise_error *error)
{
    if (!model || !rows || !path)
        return sw_fail(error, SHAPWISE_USAGE, "model, rows and path must not be NULL");
    options = sw_default_options(options);

    shapwise_file *claim = NULL;
    shapwise_status status = check_request(model, rows, options, path, error);

    if (status == SHAPWISE_OK)
        status =
            shapwise_file_open(path, SHAPWISE_FILE_WHOLE, sw_explainer_format.name, &claim, error);
    if (status != SHAPWISE_OK)
        return status;
    status = sw_train(
        &(sw_training){.model = &model->predictor,
                       .model_name = model->name,
                       .model_id = model->id,
                       .cells = rows->cells,
                       .n_rows = rows->count,
                       .recipe = sw_recipe_from_options(options, model->signature.n_columns),
                       .path = path,
                       .resume = options->resume,
                       .work = sw_options_work(options, "Training")},
        error);
    shapwise_file_free(claim);
    return status;
}

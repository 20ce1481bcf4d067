/* Facts about the library and a model. */
#include "core/results.h"
#include "kernels/isa.h"
#include "trees/model.h"

const char *shapwise_version(void)
{
    return SHAPWISE_VERSION;
}

static void describe_columns(const sw_signature *signature, sw_builder *object)
{
    sw_open_list(object, "features");
    for (size_t j = 0; j < signature->n_columns; j++) {
        sw_put_string(object, NULL, signature->columns[j].name);
    }
    sw_close(object);
    sw_put_bool(object, "named_features", !signature->unnamed);
    sw_open_object(object, "categories");
    for (size_t j = 0; j < signature->n_columns; j++) {
        const sw_column *column = &signature->columns[j];

        if (column->categorical || column->n_labels)
            sw_put_strings(object, column->name, column->labels, column->n_labels);
    }
    sw_close(object);
}

static void describe_model(const shapwise_model *model, sw_builder *object)
{
    const sw_signature *signature = &model->signature;

    sw_put_string(object, "model", model->name);
    sw_put_string(object, "model_id", model->id);
    sw_put_string(object, "kind", model->kind->name);
    if (model->route)
        sw_put_string(object, "route", model->route);
    sw_put_strings(object, "labels", signature->outputs, signature->n_outputs);
    sw_put_bool(object, "probabilities", sw_link_gives_probability(signature->link));
    if (signature->n_columns)
        describe_columns(signature, object);
    if (model->kind->describe)
        model->kind->describe(model, object);
}

shapwise_status shapwise_model_describe(const shapwise_model *model,
                                        const shapwise_options *options, shapwise_results **results,
                                        shapwise_error *error)
{
    sw_isa isa;
    sw_builder object = {0};

    if (!results)
        return sw_fail(error, SHAPWISE_USAGE, "results must not be NULL");

    const shapwise_status status = sw_isa_choose(&isa, error);

    if (status != SHAPWISE_OK)
        return status;

    shapwise_results *made = sw_results_create();
    shapwise_record *record = made ? sw_results_add(made, SHAPWISE_RECORD_DESCRIPTION, NULL) : NULL;

    if (record) {
        sw_put_string(&object, "version", SHAPWISE_VERSION);
        sw_put_string(&object, "kernels", sw_isa_name(isa));
        sw_put_count(&object, "threads", sw_options_work(sw_default_options(options), "").threads);
        if (model)
            describe_model(model, &object);
        record->details = sw_build(&object, &made->arena);
        if (model && sw_forest_of(model) && sw_forest_of(model)->note)
            sw_results_add_note(made, record, sw_forest_of(model)->note);
    }
    return sw_results_hand_over(made, SHAPWISE_OK, results, error);
}

/* Facts about the library and a model. */
#include "base/json_write.h"
#include "core/results.h"
#include "kernels/isa.h"
#include "trees/model.h"

const char *shapwise_version(void)
{
    return SHAPWISE_VERSION;
}

static void describe_columns(const sw_signature *signature, sw_buffer *json)
{
    sw_json_key(json, "features");
    sw_buffer_add_char(json, '[');
    for (size_t j = 0; j < signature->n_columns; j++) {
        sw_json_next(json);
        sw_json_string(json, signature->columns[j].name);
    }
    sw_buffer_add_char(json, ']');
    sw_json_put_bool(json, "named_features", !signature->unnamed);
    sw_json_key(json, "categories");
    sw_buffer_add_char(json, '{');
    for (size_t j = 0; j < signature->n_columns; j++) {
        const sw_column *column = &signature->columns[j];

        if (column->categorical || column->n_labels)
            sw_json_put_strings(json, column->name, column->labels, column->n_labels);
    }
    sw_buffer_add_char(json, '}');
}

static void describe_model(const shapwise_model *model, sw_buffer *json)
{
    const sw_signature *signature = &model->signature;

    sw_json_put_string(json, "model", model->name);
    sw_json_put_string(json, "model_id", model->id);
    sw_json_put_string(json, "kind", model->kind->name);
    if (model->route)
        sw_json_put_string(json, "route", model->route);
    sw_json_put_strings(json, "labels", signature->outputs, signature->n_outputs);
    sw_json_put_bool(json, "probabilities", sw_link_gives_probability(signature->link));
    if (signature->n_columns)
        describe_columns(signature, json);
    if (model->kind->describe)
        model->kind->describe(model, json);
}

shapwise_status shapwise_model_describe(const shapwise_model *model,
                                        const shapwise_options *options, shapwise_results **results,
                                        shapwise_error *error)
{
    sw_isa isa;
    sw_buffer json = {0};

    if (!results)
        return sw_fail(error, SHAPWISE_USAGE, "results must not be NULL");

    const shapwise_status status = sw_isa_choose(&isa, error);

    if (status != SHAPWISE_OK)
        return status;

    shapwise_results *made = sw_results_create();
    shapwise_record *record = made ? sw_results_add(made, SHAPWISE_RECORD_DESCRIPTION, NULL) : NULL;

    if (record) {
        sw_buffer_add_char(&json, '{');
        sw_json_put_string(&json, "version", SHAPWISE_VERSION);
        sw_json_put_string(&json, "kernels", sw_isa_name(isa));
        sw_json_put_count(&json, "threads",
                          sw_options_work(sw_default_options(options), "").threads);
        if (model)
            describe_model(model, &json);
        sw_buffer_add_char(&json, '}');
        record->details = sw_buffer_move(&json, &made->arena);
        if (model && sw_forest_of(model) && sw_forest_of(model)->note)
            sw_results_add_note(made, record, sw_forest_of(model)->note);
    }
    return sw_results_hand_over(made, SHAPWISE_OK, results, error);
}

/* A trained explainer as a model: loading it, describing it, and recognising the model it imitates.
 */
#include <math.h>
#include <string.h>

#include "amortized/method.h"

static void free_state(void *state)
{
    sw_trained_model *self = state;

    sw_arena_free(&self->trained.arena);
    shapwise_model_free(self->original);
    sw_free(self);
}

static void put_constant_columns(const sw_trained *trained, sw_builder *object)
{
    size_t count = 0;
    sw_buffer note = {0};

    for (size_t c = 0; c < trained->encoding.n_columns; c++)
        if (!sw_column_varies(&trained->encoding, c) && !trained->signature.columns[c].unused)
            sw_buffer_printf(&note, "%s\"%s\"", count++ ? ", " : "",
                             trained->signature.columns[c].name);
    if (count == 0)
        return;
    sw_buffer_printf(&note,
                     " %s constant in the training rows, and will always get the value 0. If the "
                     "model uses %s, train on more varied rows.",
                     count > 1 ? "are" : "is", count > 1 ? "them" : "it");
    sw_put_string(object, NULL, sw_buffer_text(&note));
    object->bytes.failed |= note.failed;
    sw_buffer_free(&note);
}

void sw_trained_put_origin(const sw_trained *trained, sw_builder *object)
{
    sw_put_string(object, "imitates", trained->model_name);
    sw_put_string(object, "imitates_id", trained->model_id);
    if (trained->heads.n_vectors == 2)
        sw_put_string(object, "prediction_interval", trained->range ? "range" : "t");
}

static void describe(const shapwise_model *model, sw_builder *object)
{
    const sw_trained *trained = &sw_trained_model_of(model)->trained;

    sw_trained_put_origin(trained, object);
    sw_put_value(object, "training", trained->report);
    sw_open_list(object, "notes");
    if (trained->warning)
        sw_put_string(object, NULL, trained->warning);
    put_constant_columns(trained, object);
    sw_close(object);
}

static const sw_model_kind kind = {
    .name = "trained explainer", .describe = describe, .free = free_state};

const sw_trained_model *sw_trained_model_of(const shapwise_model *model)
{
    return model->kind == &kind ? model->state : NULL;
}

static shapwise_status score(const void *context, const double *cells, size_t n_rows,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const sw_trained *trained = context;
    const size_t n_outputs = trained->heads.n_outputs, n_scores = sw_score_count(&trained->heads);
    double *scores = sw_calloc(n_rows, n_scores * sizeof *scores);
    const shapwise_status status =
        scores ? sw_trained_explain(trained, cells, n_rows, work, scores, NULL, error)
               : sw_no_memory(error);

    for (size_t r = 0; r < n_rows && status == SHAPWISE_OK; r++)
        memcpy(raw + r * n_outputs, scores + r * n_scores, n_outputs * sizeof *raw);
    sw_free(scores);
    return status;
}

/* Whether the model repeats the stored responses, up to single-precision rounding. */
static shapwise_status passes_probes(const sw_trained *trained, const shapwise_model *model,
                                     bool *same, shapwise_error *error)
{
    const size_t n_outputs = trained->heads.n_outputs, count = trained->n_probes * n_outputs;
    double *responses = sw_calloc(count, sizeof *responses);
    const shapwise_status status =
        responses ? sw_predict_responses(&model->predictor, trained->probe_cells, trained->n_probes,
                                         &(sw_work){.threads = 1}, responses, error)
                  : sw_no_memory(error);

    for (size_t i = 0; i < count && status == SHAPWISE_OK; i++) {
        const double stored = trained->probe_responses[i];

        *same &= fabs(responses[i] - stored) <=
                 1e-5 * (fabs(stored) + trained->heads.scaling[i % n_outputs].spread);
    }
    sw_free(responses);
    return status;
}

static shapwise_status adopt_original(sw_trained *trained, const char *path,
                                      const shapwise_model *original, shapwise_error *error)
{
    bool same = original->signature.n_columns == trained->signature.n_columns &&
                original->signature.n_outputs == trained->signature.n_outputs;
    shapwise_status status = SHAPWISE_OK;

    if (same && original->id && trained->model_id)
        same = strcmp(original->id, trained->model_id) == 0;
    else if (same)
        status = passes_probes(trained, original, &same, error);
    if (status == SHAPWISE_OK && !same)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s was trained on another model (\"%s\", as it was then), not on this %s; "
                       "give that model or none, or train again",
                       path, trained->model_name, original->name);

    /* A file need not say which columns the model never reads, but the model does. */
    for (size_t c = 0; status == SHAPWISE_OK && c < original->signature.n_columns; c++)
        trained->columns[c].unused |= original->signature.columns[c].unused;
    return status;
}

/* The probabilities of rival classes add up to 1. */
static shapwise_relation relation_of(const sw_trained *trained)
{
    const size_t n = trained->signature.n_outputs;
    bool rivals = trained->signature.link == SW_LINK_PROBABILITY;

    for (size_t probe = 0; probe < trained->n_probes; probe++) {
        double total = 0;

        for (size_t k = 0; k < n; k++)
            total += trained->probe_responses[probe * n + k];
        rivals &= fabs(total - 1) < 1e-3;
    }
    return rivals || trained->signature.two_classes ? SHAPWISE_OUTPUTS_EXCLUSIVE
                                                    : SHAPWISE_OUTPUTS_SEPARATE;
}

shapwise_status shapwise_model_load_trained(const char *path, const shapwise_model *original,
                                            shapwise_model **model, shapwise_error *error)
{
    if (!path || !model)
        return sw_fail(error, SHAPWISE_USAGE, "path and model must not be NULL");

    sw_trained_model *self = sw_calloc(1, sizeof *self);
    shapwise_model *made = self ? sw_model_create(&kind, self, path) : NULL;

    if (!made)
        return sw_no_memory(error);

    shapwise_status status = sw_trained_load(path, &self->trained, error);

    if (status == SHAPWISE_OK && original) {
        status = adopt_original(&self->trained, path, original, error);
        self->original = sw_model_retain(original);
    }
    if (status == SHAPWISE_OK)
        self->trained.signature.relation = relation_of(&self->trained);
    made->arena.failed |= self->trained.arena.failed;
    made->id = self->trained.id;
    made->signature = self->trained.signature;
    made->predictor.score = score;
    made->predictor.context = &self->trained;
    return sw_model_hand_over(made, status, model, error);
}

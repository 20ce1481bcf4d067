#include "core/model.h"

#include <math.h>

#include "base/memory.h"

shapwise_model *sw_model_create(const sw_model_kind *kind, void *state, const char *name)
{
    shapwise_model *model = sw_calloc(1, sizeof *model);

    if (!model) {
        kind->free(state);
        return NULL;
    }
    atomic_init(&model->references, 1);
    model->kind = kind;
    model->state = state;
    model->name = sw_arena_strdup(&model->arena, name);
    model->predictor.signature = &model->signature;
    return model;
}

shapwise_model *sw_model_retain(const shapwise_model *model)
{
    shapwise_model *shared = (shapwise_model *)model;

    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void shapwise_model_free(shapwise_model *model)
{
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    model->kind->free(model->state);
    sw_arena_free(&model->arena);
    sw_free(model);
}

shapwise_status sw_model_hand_over(shapwise_model *made, shapwise_status status,
                                   shapwise_model **model, shapwise_error *error)
{
    if (status == SHAPWISE_OK && (!made || made->arena.failed))
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        *model = made;
    else
        shapwise_model_free(made);
    return status;
}

size_t shapwise_model_column_count(const shapwise_model *model)
{
    return model ? model->signature.n_columns : 0;
}

shapwise_status sw_model_check_rows(const shapwise_model *model, const shapwise_rows *rows,
                                    shapwise_error *error)
{
    const size_t wanted = model->signature.n_columns;

    if (rows->count == 0 || rows->n_columns == wanted)
        return SHAPWISE_OK;
    if (wanted == 0)
        return sw_fail(error, SHAPWISE_USAGE, "%s takes texts, not table rows", model->name);
    if (rows->n_columns == 0)
        return sw_fail(error, SHAPWISE_USAGE, "%s takes table rows, not texts; give a table",
                       model->name);
    return sw_fail(error, SHAPWISE_USAGE, "%s takes %zu columns, but the rows have %zu",
                   model->name, wanted, rows->n_columns);
}

/* Bad rows are kept from the predictor, which may be a function that refuses missing cells. */
static shapwise_status score_good_rows(const sw_predictor *table, const shapwise_rows *rows,
                                       const sw_work *work, double *raw, shapwise_error *error)
{
    const double count = (double)rows->count;
    shapwise_status status = SHAPWISE_OK;

    for (size_t from = 0, to; from < rows->count && status == SHAPWISE_OK; from = to + 1) {
        to = sw_rows_next_bad(rows, from, rows->count);

        const sw_work part = sw_work_slice(work, (double)from / count, (double)to / count);

        if (to > from)
            status = table->score(table->context, rows->cells + from * rows->n_columns, to - from,
                                  &part, raw + from * table->signature->n_outputs, error);
    }
    return status;
}

shapwise_status sw_model_score(const shapwise_model *model, const shapwise_rows *rows,
                               const sw_work *work, double *raw, sw_outcome *outcomes,
                               sw_arena *arena, shapwise_error *error)
{
    const size_t n_outputs = model->signature.n_outputs;

    if (rows->count == 0)
        return SHAPWISE_OK;

    const shapwise_status status =
        model->signature.n_columns
            ? score_good_rows(&model->predictor, rows, work, raw, error)
            : model->kind->score_texts(model, rows, work, raw, outcomes, arena, error);

    for (size_t row = 0; row < rows->count && status == SHAPWISE_OK; row++) {
        if (rows->items[row].error)
            outcomes[row].failure = rows->items[row].error;
        for (size_t k = 0; k < n_outputs && !outcomes[row].failure; k++)
            if (!isfinite(raw[row * n_outputs + k]))
                outcomes[row].failure =
                    "the model's score is not finite; check the row and the model";
    }
    return status;
}

/* A table model that the caller computes. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "core/model.h"

enum { MOST_NUMBERS_A_CALL = 1 << 21 };

static size_t scores_a_row(const shapwise_table_function *function)
{
    return sw_max_size(function->n_members, 1) * function->n_outputs;
}

static size_t rows_a_call(const shapwise_table_function *function)
{
    return sw_max_size(MOST_NUMBERS_A_CALL / (function->n_columns + scores_a_row(function)), 1);
}

static shapwise_status score_as_given(const void *context, const double *cells, size_t n_rows,
                                      const sw_work *work, double *scores, shapwise_error *error)
{
    const shapwise_table_function *function = context;
    const size_t step = rows_a_call(function);
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; first < n_rows && status == SHAPWISE_OK; first += step) {
        const size_t count = sw_min_size(step, n_rows - first);

        if (function->predict(function->context, cells + first * function->n_columns, count,
                              scores + first * scores_a_row(function)))
            return sw_fail(error, SHAPWISE_CALLBACK, "the prediction function failed");
        status = sw_work_report(work, (double)(first + count) / (double)n_rows, error);
    }
    return status;
}

static shapwise_status score_mean(const void *context, const double *cells, size_t n_rows,
                                  const sw_work *work, double *scores, shapwise_error *error)
{
    const shapwise_table_function *function = context;
    const size_t step = sw_min_size(rows_a_call(function), n_rows);
    const size_t n = function->n_outputs, n_members = function->n_members;
    double *apart = sw_calloc(step, n_members * n * sizeof *apart);
    shapwise_status status = apart ? SHAPWISE_OK : sw_no_memory(error);

    memset(scores, 0, n_rows * n * sizeof *scores);
    for (size_t first = 0; first < n_rows && status == SHAPWISE_OK; first += step) {
        const size_t count = sw_min_size(step, n_rows - first);
        const sw_work part = sw_work_part(work, first / step, sw_pieces(n_rows, step));

        status = score_as_given(function, cells + first * function->n_columns, count, &part, apart,
                                error);
        for (size_t i = 0; i < count * n_members; i++)
            for (size_t k = 0; k < n; k++)
                scores[(first + i / n_members) * n + k] += apart[i * n + k] / (double)n_members;
    }
    sw_free(apart);
    return status;
}

static const sw_model_kind kind = {.name = "function", .free = sw_free};

static void fill_signature(shapwise_model *model, const shapwise_table_function *function)
{
    sw_arena *arena = &model->arena;
    sw_column *columns = sw_arena_alloc(arena, function->n_columns, sizeof *columns);
    const char **outputs = sw_arena_alloc(arena, function->n_outputs, sizeof *outputs);

    for (size_t j = 0; columns && j < function->n_columns; j++) {
        columns[j].name = function->columns ? sw_arena_strdup(arena, function->columns[j])
                                            : sw_arena_printf(arena, "x%zu", j);
        columns[j].unseen = NAN;
        columns[j].unused = function->unused && function->unused[j];
        if (function->n_labels && function->n_labels[j]) {
            columns[j].categorical = true;
            columns[j].n_labels = function->n_labels[j];
            columns[j].labels = sw_arena_strings(arena, function->labels[j], function->n_labels[j]);
        }
    }
    for (size_t k = 0; outputs && k < function->n_outputs; k++)
        outputs[k] = function->outputs ? sw_arena_strdup(arena, function->outputs[k])
                                       : sw_arena_printf(arena, "%zu", k);
    model->signature = (sw_signature){
        .n_columns = function->n_columns,
        .columns = columns,
        .unnamed = !function->columns,
        .n_outputs = function->n_outputs,
        .outputs = outputs,
        .link = function->probabilities ? SW_LINK_PROBABILITY : SW_LINK_IDENTITY,
        .relation = function->relation,
        .two_classes = function->probabilities && function->relation != SHAPWISE_OUTPUTS_SEPARATE &&
                       function->n_outputs == 2};
}

static void replace(shapwise_model *model, const shapwise_model *other, const char *reason)
{
    const sw_signature *signature = &other->signature;

    model->route = "function";
    model->reason = sw_arena_strdup(&model->arena, reason ? reason : "");
    model->id = sw_arena_strdup(&model->arena, other->id);
    model->signature.outputs =
        sw_arena_strings(&model->arena, signature->outputs, signature->n_outputs);
    model->signature.link = signature->link;
    model->signature.relation = signature->relation;
    model->signature.two_classes = signature->two_classes;
    model->signature.has_cut = signature->has_cut;
    model->signature.cut = signature->cut;
}

shapwise_status shapwise_model_from_table_function(const shapwise_table_function *function,
                                                   shapwise_model **model, shapwise_error *error)
{
    if (!function || !model)
        return sw_fail(error, SHAPWISE_USAGE, "function and model must not be NULL");
    if (function->size != sizeof *function)
        return sw_fail(error, SHAPWISE_USAGE,
                       "set function.size to sizeof(shapwise_table_function)");
    if (!function->predict || function->n_columns == 0 || function->n_outputs == 0)
        return sw_fail(error, SHAPWISE_USAGE, "give the function, and its columns and outputs");
    if (function->replaces && function->replaces->signature.n_outputs != function->n_outputs)
        return sw_fail(error, SHAPWISE_USAGE, "give as many outputs as the replaced model has");

    shapwise_table_function *kept = sw_calloc(1, sizeof *kept);

    if (!kept)
        return sw_no_memory(error);
    *kept = *function;

    shapwise_model *made = sw_model_create(&kind, kept, kept->name ? kept->name : "function");

    if (!made)
        return sw_no_memory(error);
    fill_signature(made, kept);
    if (kept->replaces)
        replace(made, kept->replaces, kept->reason);
    else
        made->reason = sw_arena_strdup(&made->arena, kept->reason);
    made->predictor.context = kept;
    made->predictor.score = kept->n_members > 1 ? score_mean : score_as_given;
    if (kept->n_members > 1) {
        made->predictor.n_members = kept->n_members;
        made->predictor.score_members = score_as_given;
    }
    return sw_model_hand_over(made, SHAPWISE_OK, model, error);
}

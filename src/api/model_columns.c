/* Matching a caller's own table to a model's columns. */
#include <math.h>
#include <string.h>

#include "api/model.h"
#include "base/number.h"
#include "io/columns.h"

shapwise_status shapwise_model_find_columns(const shapwise_model *model, const char *const *names,
                                            size_t n_names, size_t *positions,
                                            shapwise_error *error)
{
    if (!model || !model->signature.n_columns || (n_names && !names) || !positions)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a table model, names, and a place for the positions");
    for (size_t i = 0; i < n_names; i++)
        if (!names[i])
            return sw_fail(error, SHAPWISE_USAGE, "name %zu is NULL", i);

    const size_t n_columns = model->signature.n_columns;
    sw_arena arena = {0};
    const sw_names table = sw_names_index(names, n_names, &arena);
    size_t *found = sw_arena_alloc(&arena, n_columns, sizeof *found);
    const shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : sw_columns_find(&model->signature, &table, NULL, found, error);

    if (status == SHAPWISE_OK)
        memcpy(positions, found, n_columns * sizeof *found);
    sw_arena_free(&arena);
    return status;
}

shapwise_status shapwise_model_encode_label(const shapwise_model *model, size_t column,
                                            const char *label, double *cell, shapwise_error *error)
{
    if (!model || column >= model->signature.n_columns || !label || !cell)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a table model, one of its columns, a label and a place for the cell");

    const sw_column *known = &model->signature.columns[column];
    double number, code = NAN;

    if (!known->n_labels)
        return sw_fail(
            error, SHAPWISE_INVALID,
            "column \"%s\" has no labels in the model, so \"%.*s\" means nothing there; give %s",
            known->name, SW_QUOTED(sw_span_of(label)),
            known->categorical ? "the categories' codes" : "numbers");
    for (size_t i = 0; isnan(code) && i < known->n_labels; i++)
        if (strcmp(known->labels[i], label) == 0)
            code = (double)i;
    if (isnan(code) && sw_number_parse(label, strlen(label), &number))
        code = sw_column_code_of_number(known, number);
    *cell = isnan(code) ? known->unseen : code;
    return SHAPWISE_OK;
}

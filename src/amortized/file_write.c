#include <string.h>

#include "amortized/file.h"

const sw_sealed_format sw_explainer_format = {"shapwise-explainer", "1", "a trained explainer",
                                              "fetch it again, or train it again"};

enum { OTHER_TENSORS = 6 };

typedef struct {
    sw_arena arena;
    size_t count;
    sw_tensor_source items[OTHER_TENSORS + (1 + SW_MAX_EXPLAINERS) * 2 * SW_MAX_LAYERS];
} tensor_list;

static void add_table(tensor_list *list, const char *name, size_t rows, size_t columns,
                      const double *numbers)
{
    list->items[list->count++] =
        (sw_tensor_source){name, SW_DTYPE_F64, 2, {rows, columns}, numbers};
}

static void add_encoding(tensor_list *list, const sw_row_encoding *encoding)
{
    double(*inputs)[SW_INPUT_NUMBERS] =
        sw_arena_alloc(&list->arena, encoding->n_inputs, sizeof *inputs);
    double(*seen)[SW_SEEN_NUMBERS] =
        sw_arena_alloc(&list->arena, encoding->n_columns, sizeof *seen);

    if (list->arena.failed)
        return;
    for (size_t i = 0; i < encoding->n_inputs; i++) {
        const sw_input in = encoding->inputs[i];

        memcpy(inputs[i], (double[]){in.column, in.kind, in.low, in.high, in.centre, in.gain},
               sizeof *inputs);
    }
    for (size_t c = 0; c < encoding->n_columns; c++) {
        const sw_seen column = encoding->seen[c];

        memcpy(seen[c], (double[]){column.least, column.most, column.missing}, sizeof *seen);
    }
    add_table(list, "inputs", encoding->n_inputs, SW_INPUT_NUMBERS, *inputs);
    add_table(list, "seen", encoding->n_columns, SW_SEEN_NUMBERS, *seen);
}

static void add_scaling(tensor_list *list, const sw_heads *heads)
{
    double *numbers = sw_arena_alloc(&list->arena, heads->n_outputs, 2 * sizeof *numbers);

    for (size_t k = 0; numbers && k < heads->n_outputs; k++) {
        numbers[2 * k] = heads->scaling[k].offset;
        numbers[2 * k + 1] = heads->scaling[k].spread;
    }
    add_table(list, "scaling", heads->n_outputs, 2, numbers);
}

/* The file has no padding, so the layout in memory is free to change. */
static void add_network(tensor_list *list, const char *name, const sw_network *network)
{
    for (size_t l = 0; l < network->n_layers; l++) {
        const sw_mlp_layer *layer = &network->layers[l];
        const size_t n_in = layer->n_in, n_out = layer->n_out;
        float *packed = sw_arena_alloc(&list->arena, n_in + 1, n_out * sizeof *packed);

        if (list->arena.failed)
            return;
        for (size_t i = 0; i <= n_in; i++)
            memcpy(packed + i * n_out, network->parameters + layer->offset + i * layer->stride,
                   n_out * sizeof *packed);
        list->items[list->count++] =
            (sw_tensor_source){sw_arena_printf(&list->arena, "%s.%zu.weight", name, l),
                               SW_DTYPE_F32,
                               2,
                               {n_in, n_out},
                               packed};
        list->items[list->count++] =
            (sw_tensor_source){sw_arena_printf(&list->arena, "%s.%zu.bias", name, l),
                               SW_DTYPE_F32,
                               1,
                               {n_out},
                               packed + n_in * n_out};
    }
}

shapwise_status sw_trained_save(const sw_trained *trained, const char *path, shapwise_error *error)
{
    const size_t n = trained->signature.n_columns, n_outputs = trained->signature.n_outputs;
    tensor_list list = {0};
    sw_buffer json = {0};

    add_encoding(&list, &trained->encoding);
    add_scaling(&list, &trained->heads);
    add_table(&list, "probes.cells", trained->n_probes, n, trained->probe_cells);
    add_table(&list, "probes.responses", trained->n_probes, n_outputs, trained->probe_responses);
    list.items[list.count++] = (sw_tensor_source){
        "errors", SW_DTYPE_F32, 3, {n_outputs, n, trained->n_calibration}, trained->errors};
    add_network(&list, "surrogate", &trained->surrogate);
    for (size_t e = 0; e < trained->n_explainers; e++)
        add_network(&list, sw_arena_printf(&list.arena, "explainer.%zu", e),
                    &trained->explainers[e]);
    sw_description_write(trained, &json);

    const char *description = sw_buffer_move(&json, &list.arena);
    const shapwise_status status = list.arena.failed
                                       ? sw_no_memory(error)
                                       : sw_sealed_save(&sw_explainer_format, description,
                                                        list.items, list.count, path, error);

    sw_arena_free(&list.arena);
    return status;
}

/* The explainer's file: tensors, and a description in JSON. The manual specifies it. Users keep
 * these files for ever, so any change of meaning needs a new version, and a reader for the old. */
#include <math.h>
#include <string.h>

#include "amortized/file_container.h"
#include "amortized/trained.h"
#include "base/json_read.h"
#include "base/utf8.h"

static const sw_container_format format = {SW_EXPLAINER_FORMAT, '2', "a trained explainer",
                                           "fetch it again, or train it again"};

/* In the order of their enums. */
static const char *const head_names[] = {"linear", "sigmoid", "softmax", NULL};
static const char *const activation_names[] = {"relu", "smooth", "leaky", NULL};

enum { NO_INTERVAL, T_INTERVAL, RANGE };

static const char *const interval_names[] = {"none", "t", "range", NULL};

static const char *const explainer_names[SW_MAX_EXPLAINERS] = {"explainer.0", "explainer.1"};

enum { INPUT_NUMBERS = 6, SEEN_NUMBERS = 3, SCALING_NUMBERS = 2 }; /* in a row of those tensors */

/* ---- Writing ---- */

static void write_columns(const sw_signature *signature, sw_builder *json)
{
    sw_open_list(json, "columns");
    for (size_t c = 0; c < signature->n_columns; c++) {
        const sw_column *column = &signature->columns[c];

        sw_open_object(json, NULL);
        sw_put_string(json, "name", column->name);
        sw_put_bool(json, "categorical", column->categorical);
        sw_put_strings(json, "labels", column->labels, column->n_labels);
        sw_put_number(json, "unseen", column->unseen);
        if (column->unused)
            sw_put_bool(json, "unused", true);
        sw_close(json);
    }
    sw_close(json);
}

static void write_description(const sw_trained *trained, sw_builder *json)
{
    const sw_signature *signature = &trained->signature;
    const int interval = trained->heads.n_vectors == 1 ? NO_INTERVAL
                         : trained->range              ? RANGE
                                                       : T_INTERVAL;

    sw_open_object(json, NULL);
    sw_put_string(json, "model", trained->model_name);
    sw_put_string(json, "model_id", trained->model_id);
    write_columns(signature, json);
    sw_put_bool(json, "unnamed", signature->unnamed);
    sw_put_strings(json, "outputs", signature->outputs, signature->n_outputs);
    sw_put_bool(json, "two_classes", signature->two_classes);
    sw_put_bool(json, "raw_is_response", trained->raw_is_response);
    sw_put_string(json, "prediction_interval", interval_names[interval]);
    sw_put_number(json, "level", trained->level);
    sw_put_string(json, "head", head_names[trained->heads.kind]);
    sw_put_string(json, "surrogate_activation", activation_names[trained->surrogate.activation]);
    sw_put_string(json, "explainer_activation",
                  activation_names[trained->explainers[0].activation]);
    sw_put_string(json, "warning", trained->warning);
    sw_put_value(json, "report", trained->report);
    sw_close(json);
}

enum { OTHER_TENSORS = 6 };

typedef struct {
    sw_arena arena;
    size_t count;
    sw_tensor_source items[OTHER_TENSORS + (1 + SW_MAX_EXPLAINERS) * 2 * SW_MAX_LAYERS];
} tensor_list;

static void add_matrix(tensor_list *list, const char *name, sw_dtype dtype, size_t rows,
                       size_t columns, const void *numbers)
{
    list->items[list->count++] = (sw_tensor_source){name, dtype, 2, {rows, columns}, numbers};
}

static void add_inputs(tensor_list *list, const sw_row_encoding *encoding)
{
    double(*rows)[INPUT_NUMBERS] = sw_arena_alloc(&list->arena, encoding->n_inputs, sizeof *rows);

    for (size_t i = 0; rows && i < encoding->n_inputs; i++) {
        const sw_input in = encoding->inputs[i];

        memcpy(rows[i], (double[]){in.column, in.kind, in.low, in.high, in.centre, in.gain},
               sizeof *rows);
    }
    add_matrix(list, "inputs", SW_DTYPE_F64, encoding->n_inputs, INPUT_NUMBERS, rows);
}

/* The file has no padding, so the layout in memory is free to change. */
static void add_network(tensor_list *list, const char *name, const sw_mlp *network)
{
    for (size_t l = 0; l < network->n_layers; l++) {
        const sw_mlp_layer *layer = &network->layers[l];
        const size_t n_in = layer->n_in, n_out = layer->n_out;
        const char *weight = sw_arena_printf(&list->arena, "%s.%zu.weight", name, l);
        const char *bias = sw_arena_printf(&list->arena, "%s.%zu.bias", name, l);
        float *packed = sw_arena_alloc(&list->arena, n_in + 1, n_out * sizeof *packed);

        if (list->arena.failed)
            return;
        for (size_t i = 0; i <= n_in; i++)
            memcpy(packed + i * n_out, layer->weights + i * layer->stride, n_out * sizeof *packed);
        add_matrix(list, weight, SW_DTYPE_F32, n_in, n_out, packed);
        list->items[list->count++] =
            (sw_tensor_source){bias, SW_DTYPE_F32, 1, {n_out}, packed + n_in * n_out};
    }
}

shapwise_status sw_trained_save(const sw_trained *trained, const char *path, shapwise_error *error)
{
    const size_t n = trained->signature.n_columns, n_outputs = trained->signature.n_outputs;
    tensor_list list = {0};
    sw_builder json = {.json = true};
    sw_container_format oldest = format; /* that holds it, so that older releases can read it */

    oldest.version = trained->explainers[0].activation == SW_LEAKY ? '2' : '1';
    add_inputs(&list, &trained->encoding);
    add_matrix(&list, "seen", SW_DTYPE_F64, n, SEEN_NUMBERS, trained->encoding.seen);
    add_matrix(&list, "scaling", SW_DTYPE_F64, n_outputs, SCALING_NUMBERS, trained->heads.scaling);
    add_matrix(&list, "probes.cells", SW_DTYPE_F64, trained->n_probes, n, trained->probe_cells);
    add_matrix(&list, "probes.responses", SW_DTYPE_F64, trained->n_probes, n_outputs,
               trained->probe_responses);
    list.items[list.count++] = (sw_tensor_source){
        "errors", SW_DTYPE_F32, 3, {n_outputs, n, trained->n_calibration}, trained->errors};
    add_network(&list, "surrogate", &trained->surrogate);
    for (size_t e = 0; e < trained->n_explainers && e < SW_MAX_EXPLAINERS; e++)
        add_network(&list, explainer_names[e], &trained->explainers[e]);
    write_description(trained, &json);

    const char *description = sw_buffer_move(&json.bytes, &list.arena);
    const shapwise_status status =
        list.arena.failed
            ? sw_no_memory(error)
            : sw_container_save(&oldest, description, list.items, list.count, path, error);

    sw_arena_free(&list.arena);
    return status;
}

/* ---- Reading. The checksum catches accidents, but anybody can compute one: all is checked. ----
 */

enum { ANY = 0 };

/* After a fault or a failed allocation, reads give harmless values. */
typedef struct {
    const sw_safetensors *tensors;
    const sw_mlp_kernels *kernels;
    sw_arena *arena, scratch;
    bool sound;
    const char *tensor; /* the last that was read while all was sound; NULL in the description */
} reader;

static json_object *member(reader *in, const json_object *object, const char *key, json_type type)
{
    json_object *value = sw_json_get(object, key);

    in->sound &= json_object_is_type(value, type) != 0;
    return in->sound ? value : NULL;
}

static const char *text_of(reader *in, json_object *value)
{
    const char *text = json_object_get_string(value);

    in->sound &= json_object_is_type(value, json_type_string) &&
                 sw_utf8_valid_size(text, strlen(text)) == strlen(text);
    return in->sound ? sw_arena_strdup(in->arena, text) : NULL;
}

static const char *optional_text(reader *in, const json_object *object, const char *key)
{
    return sw_json_get(object, key) ? text_of(in, sw_json_get(object, key)) : NULL;
}

static const char **texts(reader *in, const json_object *object, const char *key, size_t *count)
{
    const json_object *list = member(in, object, key, json_type_array);
    const char **items = sw_arena_alloc(in->arena, *count = sw_json_length(list), sizeof *items);

    for (size_t i = 0; items && i < *count; i++)
        items[i] = text_of(in, json_object_array_get_idx(list, i));
    return items;
}

static bool flag(reader *in, const json_object *object, const char *key)
{
    return json_object_get_boolean(member(in, object, key, json_type_boolean));
}

static int choice(reader *in, const json_object *object, const char *key, const char *const *names)
{
    int number = 0;

    while (names[number] && strcmp(names[number], sw_json_get_string(object, key, "")) != 0)
        number++;
    in->sound &= names[number] != NULL;
    return in->sound ? number : 0;
}

static void read_signature(reader *in, const json_object *root, sw_trained *trained)
{
    sw_signature *signature = &trained->signature;
    const json_object *list = member(in, root, "columns", json_type_array);
    sw_column *columns = sw_arena_alloc(in->arena, sw_json_length(list), sizeof *columns);

    signature->n_columns = sw_json_length(list);
    signature->columns = trained->columns = columns;
    for (size_t c = 0; columns && c < signature->n_columns; c++) {
        const json_object *entry = json_object_array_get_idx(list, c);

        columns[c].name = text_of(in, sw_json_get(entry, "name"));
        columns[c].categorical = flag(in, entry, "categorical");
        columns[c].labels = texts(in, entry, "labels", &columns[c].n_labels);
        columns[c].unseen = sw_json_get_number(entry, "unseen", NAN);
        columns[c].unused = sw_json_get(entry, "unused") && flag(in, entry, "unused");
    }
    signature->unnamed = flag(in, root, "unnamed");
    signature->outputs = texts(in, root, "outputs", &signature->n_outputs);
    signature->two_classes = flag(in, root, "two_classes");
    in->sound &= signature->n_columns > 0 && signature->n_outputs > 0 &&
                 (!signature->two_classes || signature->n_outputs == 2);
}

static void read_heads(reader *in, const json_object *root, sw_trained *trained)
{
    const int interval = choice(in, root, "prediction_interval", interval_names);
    sw_heads *heads = &trained->heads;

    trained->range = interval == RANGE;
    trained->level = sw_json_get_number(root, "level", 0);
    heads->kind = (sw_heads_kind)choice(in, root, "head", head_names);
    heads->n_vectors = interval == NO_INTERVAL ? 1 : 2;
    heads->n_outputs = trained->signature.n_outputs;
    trained->signature.link =
        heads->kind == SW_HEAD_LINEAR ? SW_LINK_IDENTITY : SW_LINK_PROBABILITY;
    in->sound &= trained->level > 0 && trained->level < 1 &&
                 (heads->kind != SW_HEAD_SOFTMAX || heads->n_vectors == 1 || heads->n_outputs == 2);
}

static void read_description(reader *in, const char *json, sw_trained *trained)
{
    json_object *root = NULL;

    in->arena->failed |= sw_json_parse(json, strlen(json), &root, NULL) == SHAPWISE_NO_MEMORY;
    trained->model_name = text_of(in, sw_json_get(root, "model"));
    trained->model_id = optional_text(in, root, "model_id");
    read_signature(in, root, trained);
    trained->raw_is_response = flag(in, root, "raw_is_response");
    read_heads(in, root, trained);
    trained->surrogate.activation =
        (sw_mlp_activation)choice(in, root, "surrogate_activation", activation_names);
    trained->explainers[0].activation =
        (sw_mlp_activation)choice(in, root, "explainer_activation", activation_names);
    trained->warning = optional_text(in, root, "warning");
    if (member(in, root, "report", json_type_object))
        trained->report = sw_value_from_json(sw_json_get(root, "report"), in->arena);
    json_object_put(root);
}

static bool goes_on(const reader *in)
{
    return in->sound && !in->arena->failed && !in->scratch.failed;
}

/* Reads a tensor that is not empty, and has shape[n_dims]. Sizes given as ANY are filled in. */
static void *read_tensor(reader *in, const char *name, sw_dtype dtype, size_t n_dims, size_t *shape,
                         sw_arena *arena)
{
    if (!goes_on(in))
        return NULL;

    const sw_tensor *tensor = sw_safetensors_find(in->tensors, in->tensor = name);

    in->sound = tensor && tensor->dtype == dtype && tensor->n_dims == n_dims && tensor->count;
    for (size_t d = 0; in->sound && d < n_dims; d++) {
        in->sound = shape[d] == ANY || shape[d] == tensor->shape[d];
        shape[d] = tensor->shape[d];
    }

    void *items = in->sound ? sw_arena_alloc(arena, tensor->count, sw_dtype_size(dtype)) : NULL;

    if (items)
        in->sound = sw_safetensors_read(in->tensors, name, dtype, tensor->count, items, NULL) ==
                    SHAPWISE_OK;
    return in->sound ? items : NULL;
}

static void *read_table(reader *in, const char *name, size_t rows, size_t columns)
{
    return read_tensor(in, name, SW_DTYPE_F64, 2, (size_t[]){rows, columns}, in->arena);
}

static bool is_index(double number, size_t first, size_t end)
{
    return number >= (double)first && number < (double)end && number == floor(number);
}

static void read_encoding(reader *in, size_t n_columns, sw_row_encoding *encoding)
{
    size_t shape[] = {ANY, INPUT_NUMBERS};
    const sw_seen *seen = read_table(in, "seen", n_columns, SEEN_NUMBERS);
    const double *row = read_tensor(in, "inputs", SW_DTYPE_F64, 2, shape, &in->scratch);
    sw_input *inputs = row ? sw_arena_alloc(in->arena, shape[0], sizeof *inputs) : NULL;

    for (size_t i = 0; inputs && i < shape[0]; i++, row += INPUT_NUMBERS) {
        in->sound = is_index(row[0], i ? inputs[i - 1].column : 0, n_columns) &&
                    is_index(row[1], 0, SW_INPUT_KINDS) &&
                    isfinite(row[2] + row[3] + row[4] + row[5]);
        if (!in->sound)
            return;
        inputs[i] = (sw_input){(uint32_t)row[0], (uint32_t)row[1], row[2], row[3], row[4], row[5]};
    }
    *encoding = (sw_row_encoding){n_columns, shape[0], inputs, .seen = seen};
    if (inputs)
        sw_encoding_index(encoding, in->arena);
}

static void read_tables(reader *in, sw_trained *t)
{
    const size_t n = t->signature.n_columns, n_outputs = t->signature.n_outputs;
    const sw_scaling *scaling = t->heads.scaling =
        read_table(in, "scaling", n_outputs, SCALING_NUMBERS);
    size_t probes[] = {ANY, n}, errors[] = {n_outputs, n, ANY};

    for (size_t k = 0; scaling && k < n_outputs; k++)
        in->sound &= isfinite(scaling[k].offset + scaling[k].spread) && scaling[k].spread > 0;
    t->probe_cells = read_tensor(in, "probes.cells", SW_DTYPE_F64, 2, probes, in->arena);
    t->n_probes = probes[0];
    t->probe_responses = read_table(in, "probes.responses", t->n_probes, n_outputs);
    t->errors = read_tensor(in, "errors", SW_DTYPE_F32, 3, errors, in->arena);
    t->n_calibration = errors[2];
    for (size_t i = 0; t->errors && i < n_outputs * n * t->n_calibration; i++)
        in->sound &=
            isfinite(t->errors[i]) && t->errors[i] >= (i % t->n_calibration ? t->errors[i - 1] : 0);
}

/* The network has its activation already. */
static void read_network(reader *in, const char *prefix, size_t n_in, size_t n_out, sw_mlp *network)
{
    const float *weights[SW_MAX_LAYERS], *biases[SW_MAX_LAYERS];
    size_t sizes[SW_MAX_LAYERS + 1] = {n_in}, count = 0;

    for (; count < SW_MAX_LAYERS; count++) {
        const char *weight = sw_arena_printf(&in->scratch, "%s.%zu.weight", prefix, count);
        const char *bias = sw_arena_printf(&in->scratch, "%s.%zu.bias", prefix, count);

        if (!goes_on(in) || (count > 0 && !sw_safetensors_find(in->tensors, weight)))
            break;
        weights[count] = read_tensor(in, weight, SW_DTYPE_F32, 2, sizes + count, &in->scratch);
        biases[count] = read_tensor(in, bias, SW_DTYPE_F32, 1, sizes + count + 1, &in->scratch);
    }
    if (!goes_on(in))
        return;
    in->tensor = prefix;
    in->sound = sizes[count] == n_out;
    *network = sw_mlp_open(in->kernels, network->activation, sizes, count, in->arena);
    for (size_t l = 0; l < count && goes_on(in); l++) {
        const sw_mlp_layer *layer = &network->layers[l];

        for (size_t i = 0; i <= layer->n_in; i++)
            memcpy(layer->weights + i * layer->stride,
                   i < layer->n_in ? weights[l] + i * layer->n_out : biases[l],
                   layer->n_out * sizeof(float));
    }
    for (size_t i = 0; i < network->n_parameters && goes_on(in); i++)
        in->sound = isfinite(network->parameters[i]);
}

static void read_all(reader *in, const sw_container *file, sw_trained *t)
{
    t->id = sw_arena_strdup(in->arena, file->checksum);
    read_description(in, file->description, t);
    read_encoding(in, t->signature.n_columns, &t->encoding);
    read_tables(in, t);
    read_network(in, "surrogate", sw_encoded_size(&t->encoding), sw_head_count(&t->heads),
                 &t->surrogate);
    t->n_explainers =
        sw_safetensors_find(in->tensors, "explainer.1.0.weight") ? t->heads.n_vectors : 1;
    for (size_t e = 0; goes_on(in) && e < t->n_explainers && e < SW_MAX_EXPLAINERS; e++) {
        t->explainers[e].activation = t->explainers[0].activation;
        read_network(in, explainer_names[e], t->encoding.n_inputs,
                     sw_head_count(&t->heads) / t->n_explainers * t->encoding.n_columns,
                     &t->explainers[e]);
    }
    if (goes_on(in))
        sw_trained_set_base(t);
}

shapwise_status sw_trained_load(const char *path, sw_trained *trained, shapwise_error *error)
{
    sw_container file;
    sw_isa isa;
    shapwise_status status = sw_container_open(&format, path, &file, error);

    if (status == SHAPWISE_OK && (status = sw_isa_choose(&isa, error)) == SHAPWISE_OK) {
        reader in = {file.tensors, sw_mlp_kernels_for(isa), &trained->arena, .sound = true};

        read_all(&in, &file, trained);

        const char *fault =
            !in.sound && in.tensor
                ? sw_arena_printf(&in.scratch, "the tensor %s is absent or impossible", in.tensor)
                : "its description is not valid";

        if (trained->arena.failed || in.scratch.failed)
            status = sw_no_memory(error);
        else if (!in.sound)
            status = sw_container_damaged(&format, path, fault, error);
        sw_arena_free(&in.scratch);
    }
    sw_container_close(&file);
    return status;
}

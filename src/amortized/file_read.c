/* The checksum catches accidents, but anybody can compute one: every size is checked here too. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "amortized/file.h"

enum { ANY = 0, NAME_SIZE = 64 };

/* After a failure, reads give NULL. */
typedef struct {
    const char *path;
    const sw_safetensors *tensors;
    sw_trained *trained;
    sw_arena scratch;
    const sw_mlp_kernels *kernels;
    shapwise_status status;
    shapwise_error *error;
} reader;

static bool require(reader *in, bool condition, const char *tensor)
{
    char fault[2 * NAME_SIZE];

    if (!condition && in->status == SHAPWISE_OK) {
        (void)snprintf(fault, sizeof fault, "the tensor %s is absent or impossible", tensor);
        in->status = sw_sealed_damaged(&sw_explainer_format, in->path, fault, in->error);
    }
    return in->status == SHAPWISE_OK;
}

static void *allocate(reader *in, sw_arena *arena, size_t count, size_t size)
{
    void *memory = in->status == SHAPWISE_OK ? sw_arena_alloc(arena, count, size) : NULL;

    if (!memory && in->status == SHAPWISE_OK)
        in->status = sw_no_memory(in->error);
    return memory;
}

/* Reads a tensor that is not empty, and has shape[n_dims]. Sizes given as ANY are filled in. */
static void *read_tensor(reader *in, const char *name, sw_dtype dtype, size_t n_dims, size_t *shape,
                         sw_arena *arena)
{
    const sw_tensor *tensor = sw_safetensors_find(in->tensors, name);

    if (!require(in, tensor && tensor->dtype == dtype && tensor->n_dims == n_dims && tensor->count,
                 name) ||
        !tensor)
        return NULL;
    for (size_t d = 0; d < n_dims; d++) {
        require(in, shape[d] == ANY || shape[d] == tensor->shape[d], name);
        shape[d] = tensor->shape[d];
    }

    void *items = allocate(in, arena, tensor->count, sw_dtype_size(dtype));

    if (items)
        in->status = sw_safetensors_read(in->tensors, name, dtype, tensor->count, items, in->error);
    return in->status == SHAPWISE_OK ? items : NULL;
}

static bool is_index(double number, size_t first, size_t end)
{
    return number >= (double)first && number < (double)end && number == floor(number);
}

static void read_inputs(reader *in, sw_row_encoding *encoding)
{
    size_t shape[] = {ANY, SW_INPUT_NUMBERS};
    const double *row = read_tensor(in, "inputs", SW_DTYPE_F64, 2, shape, &in->scratch);
    sw_input *inputs = allocate(in, &in->trained->arena, shape[0], sizeof *inputs);

    for (size_t i = 0; row && inputs && i < shape[0]; i++, row += SW_INPUT_NUMBERS) {
        const bool placed = is_index(row[0], i ? inputs[i - 1].column : 0, encoding->n_columns);

        if (!require(in,
                     placed && is_index(row[1], 0, SW_INPUT_KINDS) &&
                         isfinite(row[2] + row[3] + row[4] + row[5]),
                     "inputs"))
            return;
        inputs[i] = (sw_input){(uint32_t)row[0], (uint32_t)row[1], row[2], row[3], row[4], row[5]};
    }
    encoding->n_inputs = shape[0];
    encoding->inputs = inputs;
}

static void read_encoding(reader *in, sw_row_encoding *encoding)
{
    const size_t n = encoding->n_columns = in->trained->signature.n_columns;
    const double *row =
        read_tensor(in, "seen", SW_DTYPE_F64, 2, (size_t[]){n, SW_SEEN_NUMBERS}, &in->scratch);
    sw_seen *seen = allocate(in, &in->trained->arena, n, sizeof *seen);

    for (size_t c = 0; row && seen && c < n; c++, row += SW_SEEN_NUMBERS)
        seen[c] = (sw_seen){row[0], row[1], row[2] != 0};
    encoding->seen = seen;
    read_inputs(in, encoding);
    if (in->status == SHAPWISE_OK)
        in->status = sw_encoding_index(encoding, &in->trained->arena, in->error);
}

static void read_scaling(reader *in, sw_heads *heads)
{
    const double *row =
        read_tensor(in, "scaling", SW_DTYPE_F64, 2, (size_t[]){heads->n_outputs, 2}, &in->scratch);
    sw_scaling *scaling = allocate(in, &in->trained->arena, heads->n_outputs, sizeof *scaling);

    for (size_t k = 0; row && scaling && k < heads->n_outputs; k++, row += 2) {
        scaling[k] = (sw_scaling){row[0], row[1]};
        require(in, isfinite(row[0] + row[1]) && row[1] > 0, "scaling");
    }
    heads->scaling = scaling;
}

static void read_checks(reader *in, sw_trained *t)
{
    const size_t n = t->signature.n_columns, n_outputs = t->signature.n_outputs;
    size_t probes[] = {ANY, n}, errors[] = {n_outputs, n, ANY};

    t->probe_cells = read_tensor(in, "probes.cells", SW_DTYPE_F64, 2, probes, &t->arena);
    t->n_probes = probes[0];
    t->probe_responses = read_tensor(in, "probes.responses", SW_DTYPE_F64, 2,
                                     (size_t[]){t->n_probes, n_outputs}, &t->arena);
    t->errors = read_tensor(in, "errors", SW_DTYPE_F32, 3, errors, &t->arena);
    t->n_calibration = errors[2];
    for (size_t i = 0; t->errors && i < n_outputs * n * t->n_calibration; i++)
        require(in,
                isfinite(t->errors[i]) &&
                    t->errors[i] >= (i % t->n_calibration ? t->errors[i - 1] : 0),
                "errors");
}

static const char *layer_name(const char *network, size_t layer, const char *part,
                              char name[NAME_SIZE])
{
    (void)snprintf(name, NAME_SIZE, "%s.%zu.%s", network, layer, part);
    return name;
}

static void unpack_layer(reader *in, const char *name, const float *weights, const float *biases,
                         const sw_mlp_layer *layer, float *parameters)
{
    for (size_t i = 0; i <= layer->n_in; i++) {
        const float *row = i < layer->n_in ? weights + i * layer->n_out : biases;

        for (size_t j = 0; j < layer->n_out; j++) {
            require(in, isfinite(row[j]), name);
            parameters[layer->offset + i * layer->stride + j] = row[j];
        }
    }
}

static void read_network(reader *in, const char *prefix, sw_activation activation, size_t n_in,
                         size_t n_out, sw_network *network)
{
    const float *weights[SW_MAX_LAYERS], *biases[SW_MAX_LAYERS];
    size_t sizes[SW_MAX_LAYERS + 1] = {n_in}, count = 0;
    char name[NAME_SIZE];

    for (; count < SW_MAX_LAYERS &&
           sw_safetensors_find(in->tensors, layer_name(prefix, count, "weight", name));
         count++) {
        weights[count] = read_tensor(in, name, SW_DTYPE_F32, 2, sizes + count, &in->scratch);
        biases[count] = read_tensor(in, layer_name(prefix, count, "bias", name), SW_DTYPE_F32, 1,
                                    sizes + count + 1, &in->scratch);
    }
    if (!require(in, count > 0 && sizes[count] == n_out, name))
        return;
    in->status = sw_network_create(in->kernels, activation, sizes, count, network, in->error);
    for (size_t l = 0; l < count && in->status == SHAPWISE_OK; l++)
        unpack_layer(in, layer_name(prefix, l, "weight", name), weights[l], biases[l],
                     &network->layers[l], network->parameters);
}

static void read_networks(reader *in, sw_trained *t)
{
    static const char *const names[SW_MAX_EXPLAINERS] = {"explainer.0", "explainer.1"};
    const size_t n_heads = sw_head_count(&t->heads);
    const sw_activation activation = t->explainers[0].activation;

    read_network(in, "surrogate", t->surrogate.activation, sw_encoded_size(&t->encoding), n_heads,
                 &t->surrogate);
    t->n_explainers =
        sw_safetensors_find(in->tensors, "explainer.1.0.weight") ? t->heads.n_vectors : 1;
    for (size_t e = 0; e < t->n_explainers && e < SW_MAX_EXPLAINERS; e++)
        read_network(in, names[e], activation, t->encoding.n_inputs,
                     n_heads / t->n_explainers * t->encoding.n_columns, &t->explainers[e]);
}

static shapwise_status read_tensors(const char *path, const sw_sealed *file, sw_trained *trained,
                                    shapwise_error *error)
{
    reader in = {.path = path, .tensors = file->tensors, .trained = trained, .error = error};
    sw_isa isa;

    in.status = sw_isa_choose(&isa, error);
    if (in.status != SHAPWISE_OK)
        return in.status;
    in.kernels = sw_mlp_kernels_for(isa);
    read_encoding(&in, &trained->encoding);
    read_scaling(&in, &trained->heads);
    read_checks(&in, trained);
    read_networks(&in, trained);
    sw_arena_free(&in.scratch);
    return in.status == SHAPWISE_OK ? sw_trained_set_base(trained, error) : in.status;
}

shapwise_status sw_trained_load(const char *path, sw_trained *trained, shapwise_error *error)
{
    const char *fault = NULL;
    sw_sealed file;
    shapwise_status status = sw_sealed_open(&sw_explainer_format, path, &file, error);

    if (status == SHAPWISE_OK) {
        trained->id = sw_arena_strdup(&trained->arena, file.checksum);
        status = sw_description_read(file.note, trained, &fault, error);
    }
    if (status == SHAPWISE_OK)
        status = fault ? sw_sealed_damaged(&sw_explainer_format, path, fault, error)
                       : read_tensors(path, &file, trained, error);
    sw_sealed_close(&file);
    return status;
}

/* The blocks that a network is loaded with: tensors are found, checked against config.json, and
 * read or listed for packing. */
#include <stdio.h>
#include <string.h>

#include "transformer/arch/arch.h"

void *sw_load_alloc(sw_loader *loader, size_t count, size_t size)
{
    if (loader->status != SHAPWISE_OK)
        return NULL;

    void *memory = sw_arena_alloc(&loader->network->arena, count, size);

    if (!memory)
        loader->status = sw_no_memory(loader->error);
    return memory;
}

sw_stored_tensor sw_load_require(sw_loader *loader, const char *module, const char *parameter,
                                 size_t n_rows, size_t n_columns)
{
    const sw_stored_tensor source = sw_load_find(loader, module, parameter);
    const sw_tensor *tensor = source.tensor;
    const size_t n_dims = n_rows ? 2 : 1;

    if (!tensor)
        sw_load_refuse(loader, "%s lacks the tensor %s.%s; download or save the whole model again",
                       loader->folder, module, parameter);
    else if (tensor->n_dims != n_dims || tensor->shape[n_dims - 1] != n_columns ||
             (n_rows && tensor->shape[0] != n_rows))
        sw_load_refuse(loader,
                       "%s: the shape of %s does not fit config.json, which implies %zu by "
                       "%zu; use the config that was saved with the weights",
                       loader->folder, tensor->name, sw_max_size(n_rows, 1), n_columns);
    else if (tensor->dtype != SW_DTYPE_F32 && tensor->dtype != SW_DTYPE_F16 &&
             tensor->dtype != SW_DTYPE_BF16)
        sw_load_refuse(loader, "%s: %s holds %s; save the model as F32, F16 or BF16",
                       loader->folder, tensor->name, sw_dtype_name(tensor->dtype));
    else
        loader->network->facts.n_parameters += tensor->count;
    return source;
}

const float *sw_load_floats(sw_loader *loader, const char *module, const char *parameter,
                            size_t n_rows, size_t n_columns)
{
    const sw_stored_tensor source = sw_load_require(loader, module, parameter, n_rows, n_columns);
    const size_t count = sw_max_size(n_rows, 1) * n_columns;
    float *floats = sw_load_alloc(loader, count, sizeof *floats);

    if (floats)
        loader->status =
            sw_safetensors_read_floats(source.file, source.tensor, 0, count, floats, loader->error);
    return floats;
}

sw_norm sw_load_norm_of(sw_loader *loader, const char *module, size_t width)
{
    const float *gain = sw_load_floats(loader, module, "weight", 0, width);

    return (sw_norm){width, gain,
                     loader->network->unbiased_norms
                         ? sw_load_alloc(loader, width, sizeof(float))
                         : sw_load_floats(loader, module, "bias", 0, width)};
}

void sw_load_find_linear(sw_loader *loader, const char *module, sw_linear_layer *layer)
{
    layer->f32_kernels = loader->network->f32_kernels;
    layer->stored = sw_load_require(loader, module, "weight", layer->n_out, layer->n_in);
    if (!layer->unbiased)
        layer->bias = sw_load_floats(loader, module, "bias", 0, layer->n_out);
}

void sw_load_add_linear(sw_loader *loader, sw_linear_layer *layer)
{
    sw_buffer_add(&loader->network->linear_layers.list, (const void *)&layer,
                  sizeof(sw_linear_layer *));
    layer->f32_kernels = loader->network->f32_kernels;
    if (layer->quantizer)
        layer->factors = sw_load_alloc(loader, layer->n_in, sizeof *layer->factors);
}

void sw_load_linear(sw_loader *loader, const char *module, sw_linear_layer *layer)
{
    sw_load_find_linear(loader, module, layer);
    sw_load_add_linear(loader, layer);
}

void sw_load_stacked(sw_loader *loader, const char *module, sw_linear_layer *const *layers,
                     size_t count)
{
    const size_t n_out = layers[0]->n_out, n_in = layers[0]->n_in;
    sw_linear_layer all = {.n_out = count * n_out, .n_in = n_in, .unbiased = layers[0]->unbiased};

    sw_load_find_linear(loader, module, &all);
    for (size_t i = 0; i < count; i++) {
        layers[i]->stored = all.stored;
        layers[i]->first = i * n_out * n_in;
        layers[i]->bias = all.bias ? all.bias + i * n_out : NULL;
        sw_load_add_linear(loader, layers[i]);
    }
}

void sw_load_transform(sw_loader *loader, const sw_transform_modules *modules,
                       sw_transform *transform)
{
    sw_network *network = loader->network;
    const size_t width = network->facts.width;
    const char *name = modules->activation;

    *transform = (sw_transform){.activation = network->activation};
    if (!modules->dense)
        return;
    if (modules->activation_key)
        name = sw_json_get_string(loader->config, modules->activation_key, name);
    if (name)
        transform->activation =
            strcmp(name, "tanh") == 0 ? SW_ACTIVATION_NONE : sw_load_activation(loader, name);
    transform->dense.n_out = transform->dense.n_in = width;
    transform->dense.unbiased =
        modules->bias_key && !sw_load_flag(loader, modules->bias_key, false);
    sw_load_linear(loader, modules->dense, &transform->dense);
    if (modules->norm)
        transform->norm = sw_load_norm(loader, modules->norm);
    network->head_cost += width * width;
}

sw_module_name sw_in_layer(const sw_network *network, size_t layer, const char *module)
{
    sw_module_name name;

    (void)snprintf(name.text, sizeof name.text, "%s.%zu.%s", network->architecture->modules->layers,
                   layer, module);
    return name;
}

void sw_load_words(sw_loader *loader, const char *module)
{
    sw_network *network = loader->network;
    const char *decoder = network->architecture->language_model.decoder;

    /* Tied weights are saved once, under either name. */
    if (decoder && sw_json_get_bool(loader->config, "tie_word_embeddings", true) &&
        !sw_load_find(loader, module, "weight").tensor &&
        sw_load_find(loader, decoder, "weight").tensor)
        module = decoder;
    network->words = sw_load_require(loader, module, "weight", network->facts.vocabulary_size,
                                     network->embedding_width);
}

/* Cuts a square layer by its outputs, into one for each attention head. */
static sw_linear_layer *cut_by_head(sw_loader *loader, const sw_linear_layer *whole,
                                    bool transposed)
{
    const size_t n_heads = loader->network->n_heads, width = whole->n_in, part = width / n_heads;
    sw_linear_layer *heads = sw_load_alloc(loader, n_heads, sizeof *heads);

    for (size_t head = 0; heads && head < n_heads; head++) {
        heads[head] = (sw_linear_layer){.n_out = transposed ? width : part,
                                        .n_in = transposed ? part : width,
                                        .stored = whole->stored,
                                        .first = head * part * width,
                                        .transposed = transposed,
                                        .bias = transposed ? NULL : whole->bias + head * part};
        sw_load_add_linear(loader, &heads[head]);
    }
    return heads;
}

void sw_load_keys_and_values(sw_loader *loader, const char *keys, const char *values,
                             sw_layer *layer)
{
    const sw_network *network = loader->network;

    sw_load_find_linear(loader, keys, &layer->key);
    sw_load_find_linear(loader, values, &layer->value);
    if (layer < network->layers + network->n_whole_layers) {
        sw_load_add_linear(loader, &layer->key);
        sw_load_add_linear(loader, &layer->value);
    } else {
        layer->head_keys = cut_by_head(loader, &layer->key, true);
        layer->head_values = cut_by_head(loader, &layer->value, false);
    }
}

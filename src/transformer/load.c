/* Loads a checkpoint: chooses its architecture and head, and reads config.json. Messages name the
 * folder. */
#include <string.h>

#include "base/file.h"
#include "transformer/heads/head.h"

static const struct {
    const char *model_type;
    const sw_architecture *architecture;
} architectures[] = {
    {"bert", &sw_bert},       {"deberta-v2", &sw_deberta},    {"distilbert", &sw_distilbert},
    {"electra", &sw_electra}, {"modernbert", &sw_modernbert}, {"mpnet", &sw_mpnet},
    {"roberta", &sw_roberta}, {"xlm-roberta", &sw_roberta},
};

/* Far beyond any real model, and small enough that products of sizes cannot overflow. */
enum { MAX_LAYERS = 256, MAX_WIDTH = 1 << 16, MAX_VOCABULARY = 1 << 24 };

enum { LEAST_QUANTIZED_WIDTH = 256 };

static void refuse_variants(sw_loader *loader)
{
    const json_object *config = loader->config;
    const char *positions = sw_json_get_string(config, "position_embedding_type", "absolute");
    const char *code = sw_json_get_string(sw_json_get(config, "auto_map"), "AutoModel", NULL);

    code = sw_json_get_string(sw_json_get(config, "auto_map"), "AutoModelForSequenceClassification",
                              code);
    if (loader->network->architecture->block->plain_attention && strcmp(positions, "absolute") != 0)
        sw_load_unsupported(loader, "position_embedding_type", positions);
    if (sw_json_get_bool(config, "is_decoder", false))
        sw_load_unsupported(loader, "setting", "is_decoder");
    if (sw_json_get(config, "quantization_config"))
        sw_load_unsupported(loader, "setting", "quantization_config");
    if (code)
        sw_load_refuse(
            loader,
            "%s has the custom code \"%.80s\", which is never run; if you trust it, load "
            "the model in Python and explain that object",
            loader->folder, code);
}

static void read_sizes(sw_loader *loader, const sw_config_keys *keys,
                       const sw_config_defaults *defaults)
{
    sw_network *network = loader->network;
    sw_encoder_facts *facts = &network->facts;

    facts->width = sw_load_size(loader, keys->width, defaults->width, MAX_WIDTH);
    facts->n_layers = sw_load_size(loader, keys->n_layers, -1, MAX_LAYERS);
    network->n_heads = sw_load_size(loader, keys->n_heads, defaults->n_heads, MAX_WIDTH);
    network->inner_width =
        sw_load_size(loader, keys->inner_width, defaults->inner_width, MAX_WIDTH);
    network->embedding_width = facts->width;
    if (keys->types)
        facts->n_types = sw_load_size(loader, keys->types, defaults->n_types, UINT16_MAX);
    facts->vocabulary_size = sw_load_size(loader, "vocab_size", -1, MAX_VOCABULARY);
    facts->max_tokens =
        sw_load_size(loader, "max_position_embeddings", defaults->max_tokens, UINT16_MAX);
    if (network->n_heads == 0 || facts->width % network->n_heads)
        sw_load_bad_setting(loader, keys->n_heads);
    else
        network->head_width = facts->width / network->n_heads;
}

static void read_functions(sw_loader *loader, const sw_config_keys *keys, double epsilon)
{
    sw_network *network = loader->network;

    if (keys->epsilon && sw_json_get(loader->config, keys->epsilon))
        epsilon = sw_json_get_number(loader->config, keys->epsilon, -1);
    if (epsilon >= 0 && epsilon <= 1)
        network->epsilon = (float)epsilon;
    else
        sw_load_bad_setting(loader, keys->epsilon);
    network->activation =
        sw_load_activation(loader, sw_json_get_string(loader->config, keys->activation, "gelu"));
}

static void choose_architecture(sw_loader *loader)
{
    sw_network *network = loader->network;
    const char *model_type = sw_json_get_string(loader->config, "model_type", NULL);

    if (!model_type) {
        sw_load_bad_setting(loader, "model_type");
        return;
    }
    if (network->head->check)
        network->head->check(loader);
    for (size_t i = 0; i < SW_LENGTH(architectures); i++) {
        if (strcmp(architectures[i].model_type, model_type) == 0) {
            network->facts.family = architectures[i].model_type;
            network->architecture = architectures[i].architecture;
        }
    }
    if (!network->architecture)
        sw_load_unsupported(loader, "architecture", model_type);
}

/* Starts a network with what config.json says. End the loader with `discard`, even on failure. */
static sw_loader read_config(const char *folder, sw_head head, shapwise_error *error)
{
    sw_network *network = sw_calloc(1, sizeof *network);
    const char *path = network ? sw_arena_printf(&network->arena, "%s/config.json", folder) : NULL;
    sw_loader loader = {.folder = folder, .network = network, .error = error};

    if (!path)
        loader.status = sw_no_memory(error);
    else if (!sw_is_file(path))
        sw_load_refuse(&loader, "%s has no config.json; name a folder that save_pretrained wrote",
                       folder);
    else
        loader.status = sw_json_load(path, &loader.config, error);
    if (loader.status != SHAPWISE_OK)
        return loader;
    network->head = sw_head_kind_of(head);
    choose_architecture(&loader);

    const sw_architecture *architecture = network->architecture;

    if (!architecture)
        return loader;
    refuse_variants(&loader);
    read_sizes(&loader, architecture->keys, architecture->defaults);
    read_functions(&loader, architecture->keys, architecture->defaults->epsilon);
    if (loader.status == SHAPWISE_OK && architecture->configure)
        architecture->configure(&loader);
    return loader;
}

static void free_network(sw_network *network)
{
    if (!network)
        return;
    for (size_t i = 0; i < network->facts.n_weight_files; i++)
        sw_safetensors_free(network->files[i]);
    sw_linear_layers_free(&network->linear_layers);
    sw_arena_free(&network->arena);
    sw_free(network);
}

static shapwise_status discard(sw_loader loader)
{
    json_object_put(loader.config);
    free_network(loader.network);
    return loader.status;
}

shapwise_status sw_encoder_check(const char *folder, sw_head head, shapwise_error *error)
{
    return discard(read_config(folder, head, error));
}

/* A narrow model spends its time outside the large matmuls, and the portable int8 is no faster. */
static sw_precision fastest_precision(const sw_encoder_facts *facts)
{
    return facts->isa != SW_ISA_SCALAR && facts->width >= LEAST_QUANTIZED_WIDTH ? SW_PRECISION_INT8
                                                                                : SW_PRECISION_F32;
}

static void read_weights(sw_loader *loader, sw_precision precision, const sw_work *work)
{
    sw_network *network = loader->network;
    sw_encoder_facts *facts = &network->facts;
    const sw_transformer_block *block = network->architecture->block;

    if (precision == SW_PRECISION_FASTEST)
        precision = fastest_precision(facts);
    network->kernels = sw_dense_kernels_for(facts->isa);
    network->f32_kernels = sw_matmul_kernels_for(facts->isa, SW_PRECISION_F32);
    if (precision != SW_PRECISION_F32)
        network->quantizer = sw_matmul_kernels_for(facts->isa, precision);
    network->n_whole_layers =
        facts->n_layers - (network->head->reads_first_token && block->plain_attention);
    network->layers = sw_load_alloc(loader, facts->n_layers, sizeof *network->layers);
    if (!network->layers)
        return;
    loader->work = sw_work_slice(work, 0, 0);
    block->load(loader);
    network->head->load(loader);
    if (loader->status == SHAPWISE_OK)
        loader->status = sw_linear_layers_pack(&network->linear_layers, work, loader->error);
    facts->weight_files = network->paths;
    facts->kernels = network->f32_kernels->name;
    network->as_loaded = network->in_f32 = (sw_encoder){network, *facts};
    network->as_loaded.facts.precision = precision;
    if (network->quantizer)
        network->as_loaded.facts.kernels = network->quantizer->name;
}

shapwise_status sw_encoder_load(const char *folder, sw_head head, sw_precision precision,
                                const sw_work *work, sw_encoder **encoder, shapwise_error *error)
{
    sw_loader loader = read_config(folder, head, error);
    sw_network *network = loader.network;

    if (loader.status == SHAPWISE_OK)
        loader.status = sw_isa_choose(&network->facts.isa, error);
    if (loader.status == SHAPWISE_OK)
        sw_load_checkpoint(&loader);
    if (loader.status == SHAPWISE_OK)
        read_weights(&loader, precision, work);
    if (loader.status == SHAPWISE_OK) {
        *encoder = &network->as_loaded;
        loader.network = NULL;
    }
    return discard(loader);
}

void sw_encoder_free(sw_encoder *encoder)
{
    free_network(encoder ? encoder->network : NULL);
}

const sw_encoder *sw_encoder_in_f32(const sw_encoder *encoder)
{
    return encoder->network->quantizer ? &encoder->network->in_f32 : encoder;
}

const sw_encoder_facts *sw_encoder_describe(const sw_encoder *encoder)
{
    return &encoder->facts;
}

/* BERT (Devlin et al., 2019): learned positions and types, plain attention, and a LayerNorm after
 * each residual sum. */
#include <stdio.h>

#include "transformer/arch/arch.h"

typedef struct {
    char text[96];
} module_name;

static module_name in_layer(const sw_layer_modules *modules, size_t layer, const char *module)
{
    module_name name;

    (void)snprintf(name.text, sizeof name.text, "%s.%zu.%s", modules->layers, layer, module);
    return name;
}

static void load_layer(sw_loader *loader, size_t number, const sw_norm *before)
{
    const sw_network *network = loader->network;
    const sw_layer_modules *modules = network->architecture->modules;
    const size_t width = network->facts.width, inner = network->inner_width;
    sw_layer *layer = &network->layers[number];

    layer->query = layer->key = layer->value = sw_large_linear(network, width, width, before);
    layer->output = sw_large_linear(network, width, width, NULL);
    layer->expand = sw_large_linear(network, inner, width, &layer->attention_norm);
    layer->contract = sw_large_linear(network, width, inner, NULL);
    sw_load_linear(loader, in_layer(modules, number, modules->query).text, &layer->query);
    sw_load_keys_and_values(loader, in_layer(modules, number, modules->key).text,
                            in_layer(modules, number, modules->value).text, layer);
    sw_load_linear(loader, in_layer(modules, number, modules->output).text, &layer->output);
    layer->attention_norm =
        sw_load_norm(loader, in_layer(modules, number, modules->attention_norm).text);
    sw_load_linear(loader, in_layer(modules, number, modules->expand).text, &layer->expand);
    sw_load_linear(loader, in_layer(modules, number, modules->contract).text, &layer->contract);
    layer->feed_forward_norm =
        sw_load_norm(loader, in_layer(modules, number, modules->feed_forward_norm).text);
}

static void load(sw_loader *loader)
{
    sw_network *network = loader->network;
    const sw_encoder_facts *facts = &network->facts;
    const char *words = "embeddings.word_embeddings";
    const char *decoder = network->architecture->language_model.decoder;

    /* Tied weights are saved once, under either name. */
    if (sw_json_get_bool(loader->config, "tie_word_embeddings", true) &&
        !sw_load_find(loader, words, "weight").tensor &&
        sw_load_find(loader, decoder, "weight").tensor)
        words = decoder;
    network->words = sw_load_require(loader, words, "weight", facts->vocabulary_size, facts->width);
    network->positions = sw_load_floats(loader, "embeddings.position_embeddings", "weight",
                                        network->first_position + facts->max_tokens, facts->width);
    if (facts->n_types)
        network->types = sw_load_floats(loader, "embeddings.token_type_embeddings", "weight",
                                        facts->n_types, facts->width);
    network->embedding_norm = sw_load_norm(loader, "embeddings.LayerNorm");
    for (size_t i = 0; i < facts->n_layers; i++)
        load_layer(loader, i,
                   i ? &network->layers[i - 1].feed_forward_norm : &network->embedding_norm);
}

static void add_row(const float *table, size_t row, size_t width, float *state)
{
    for (size_t i = 0; i < width; i++)
        state[i] += table[row * width + i];
}

static void embed(sw_batch *batch, sw_encoder_token token, float *state)
{
    const sw_network *network = batch->network;
    const size_t width = network->facts.width;

    if (batch->status == SHAPWISE_OK)
        batch->status = sw_safetensors_read_floats(network->words.file, network->words.tensor,
                                                   token.id * width, width, state, batch->error);
    if (network->types)
        add_row(network->types, token.type, width, state);
    add_row(network->positions, token.position, width, state);
    sw_normalize(batch, &network->embedding_norm, state, 1);
}

static void project(sw_batch *batch, const sw_layer *layer, const float *states, size_t n_rows,
                    sw_projections projections)
{
    const sw_linear_layer *const parts[] = {&layer->query, &layer->key, &layer->value};

    for (size_t i = 0; i < SW_LENGTH(parts); i++)
        sw_apply_linear(batch, parts[i], SW_ACTIVATION_NONE, states, n_rows,
                        projections.queries + i * projections.gap);
}

static void finish(sw_batch *batch, const sw_layer *layer, float *states, size_t n_rows)
{
    sw_add_linear(batch, &layer->output, batch->wide, n_rows, states);
    sw_normalize(batch, &layer->attention_norm, states, n_rows);
    sw_apply_linear(batch, &layer->expand, batch->network->activation, states, n_rows, batch->wide);
    sw_add_linear(batch, &layer->contract, batch->wide, n_rows, states);
    sw_normalize(batch, &layer->feed_forward_norm, states, n_rows);
}

const sw_transformer_block sw_bert_block = {load, embed, project, sw_attend, finish, true};

const sw_config_keys sw_bert_keys = {
    "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size",
    "hidden_act",  "type_vocab_size",   "layer_norm_eps"};

const sw_layer_modules sw_bert_modules = {
    .layers = "encoder.layer",
    .query = "attention.self.query",
    .key = "attention.self.key",
    .value = "attention.self.value",
    .output = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .expand = "intermediate.dense",
    .contract = "output.dense",
    .feed_forward_norm = "output.LayerNorm",
};

const sw_architecture sw_bert = {
    .prefix = "bert.",
    .keys = &sw_bert_keys,
    .modules = &sw_bert_modules,
    .block = &sw_bert_block,
    .classifier = {"pooler.dense", .labels = "classifier"},
    .language_model = {"cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm",
                       "cls.predictions.decoder", .decoder_bias = "cls.predictions"},
};

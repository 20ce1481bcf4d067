/* BERT (Devlin et al., 2019): learned positions and types, plain attention, and a LayerNorm after
 * each residual sum. */
#include "transformer/arch/arch.h"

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
    sw_load_linear(loader, sw_in_layer(network, number, modules->query).text, &layer->query);
    sw_load_keys_and_values(loader, sw_in_layer(network, number, modules->key).text,
                            sw_in_layer(network, number, modules->value).text, layer);
    sw_load_linear(loader, sw_in_layer(network, number, modules->output).text, &layer->output);
    layer->attention_norm =
        sw_load_norm(loader, sw_in_layer(network, number, modules->attention_norm).text);
    sw_load_linear(loader, sw_in_layer(network, number, modules->expand).text, &layer->expand);
    sw_load_linear(loader, sw_in_layer(network, number, modules->contract).text, &layer->contract);
    layer->feed_forward_norm =
        sw_load_norm(loader, sw_in_layer(network, number, modules->feed_forward_norm).text);
}

void sw_bert_load_embeddings(sw_loader *loader, bool has_positions)
{
    sw_network *network = loader->network;
    const sw_encoder_facts *facts = &network->facts;
    const size_t width = network->embedding_width;

    sw_load_words(loader, "embeddings.word_embeddings");
    if (has_positions)
        network->positions = sw_load_floats(loader, "embeddings.position_embeddings", "weight",
                                            network->first_position + facts->max_tokens, width);
    if (facts->n_types)
        network->types = sw_load_floats(loader, "embeddings.token_type_embeddings", "weight",
                                        facts->n_types, width);
    network->embedding_norm = sw_load_norm_of(loader, "embeddings.LayerNorm", width);
}

void sw_bert_load_layers(sw_loader *loader)
{
    const sw_network *network = loader->network;

    load_layer(loader, 0, network->widen.n_out ? NULL : &network->embedding_norm);
    for (size_t i = 1; i < network->facts.n_layers; i++)
        load_layer(loader, i, &network->layers[i - 1].feed_forward_norm);
}

static void load(sw_loader *loader)
{
    sw_bert_load_embeddings(loader, true);
    sw_bert_load_layers(loader);
}

void sw_bert_attend(sw_batch *batch, size_t layer, sw_projections projections)
{
    (void)layer;
    for (size_t head = 0; head < batch->network->n_heads; head++)
        sw_attend_head(batch, projections, head, (sw_attention){0});
}

void sw_bert_finish(sw_batch *batch, const sw_layer *layer, float *states, float *spare,
                    size_t n_rows)
{
    (void)spare;
    sw_add_linear(batch, &layer->output, batch->wide, n_rows, states);
    sw_normalize(batch, &layer->attention_norm, states, n_rows);
    sw_apply_linear(batch, &layer->expand, batch->network->activation, states, n_rows, batch->wide);
    sw_add_linear(batch, &layer->contract, batch->wide, n_rows, states);
    sw_normalize(batch, &layer->feed_forward_norm, states, n_rows);
}

const sw_transformer_block sw_bert_block = {load,           sw_embed,       sw_project,
                                            sw_bert_attend, sw_bert_finish, true};

const sw_config_defaults sw_bert_defaults = {768, 12, 3072, 2, 512, 1e-12};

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
    .defaults = &sw_bert_defaults,
    .modules = &sw_bert_modules,
    .block = &sw_bert_block,
    .classifier = {{"pooler.dense", .activation = "tanh"}, .labels = "classifier"},
    .language_model = {{"cls.predictions.transform.dense",
                        .norm = "cls.predictions.transform.LayerNorm"},
                       "cls.predictions.decoder",
                       .decoder_bias = "cls.predictions"},
};

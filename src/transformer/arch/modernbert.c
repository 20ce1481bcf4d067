/* ModernBERT (Warner et al., 2024): rotary positions, layers that see only a window between those
 * that see all, a gated feed-forward step, and a LayerNorm before each step. */
#include <math.h>
#include <string.h>

#include "transformer/arch/arch.h"

enum { GLOBAL, LOCAL, KINDS };

/* transformers 5 writes the first of each; transformers 4 wrote the second. */
static const char *const kind_names[KINDS] = {"full_attention", "sliding_attention"};
static const char *const theta_keys[KINDS] = {"global_rope_theta", "local_rope_theta"};

typedef struct {
    bool biased_attention, biased_feed_forward;
    size_t window;
    uint8_t *kinds; /* [n_layers] */
    double thetas[KINDS];
    const float *turns[KINDS]; /* [max_tokens][head_width]: the pairs' cosines, then their sines */
} layout;

static void read_kinds(sw_loader *loader, uint8_t *kinds)
{
    const size_t n_layers = loader->network->facts.n_layers;
    const json_object *listed = sw_json_get(loader->config, "layer_types");
    const size_t period = sw_load_size(loader, "global_attn_every_n_layers", 3, UINT16_MAX);

    if (listed && sw_json_length(listed) != n_layers)
        sw_load_bad_setting(loader, "layer_types");
    for (size_t i = 0; i < n_layers && loader->status == SHAPWISE_OK; i++) {
        const char *name = listed ? json_object_get_string(json_object_array_get_idx(listed, i))
                                  : kind_names[i % period ? LOCAL : GLOBAL];

        kinds[i] = name && strcmp(name, kind_names[LOCAL]) == 0 ? LOCAL : GLOBAL;
        if (!name || strcmp(name, kind_names[kinds[i]]) != 0)
            sw_load_unsupported(loader, "layer type", name ? name : "null");
    }
}

static double read_theta(sw_loader *loader, size_t kind)
{
    const json_object *config = loader->config;
    const json_object *rope = sw_json_get(sw_json_get(config, "rope_parameters"), kind_names[kind]);
    const char *type =
        sw_json_get_string(rope, "rope_type", sw_json_get_string(rope, "type", "default"));
    double theta = kind == GLOBAL ? 160000 : 10000;

    if (json_object_object_get_ex(config, theta_keys[kind], NULL))
        theta = sw_json_get_number(config, theta_keys[kind], 0);
    if (sw_json_get(rope, "rope_theta"))
        theta = sw_json_get_number(rope, "rope_theta", 0);
    if (strcmp(type, "default") != 0)
        sw_load_unsupported(loader, "rope_type", type);
    if (!(theta >= 1 && isfinite(theta)))
        sw_load_bad_setting(loader, rope ? "rope_parameters" : theta_keys[kind]);
    return theta;
}

static void configure(sw_loader *loader)
{
    sw_network *network = loader->network;
    const size_t both_sides = sw_load_size(loader, "local_attention", 128, INT32_MAX / 2);
    uint8_t *kinds = sw_load_alloc(loader, network->facts.n_layers, sizeof *kinds);
    layout *own = sw_load_alloc(loader, 1, sizeof *own);

    if (!own)
        return;
    network->mechanism = own;
    network->unbiased_norms = !sw_load_flag(loader, "norm_bias", false);
    network->room = network->inner_width; /* for the gate */
    own->biased_attention = sw_load_flag(loader, "attention_bias", false);
    own->biased_feed_forward = sw_load_flag(loader, "mlp_bias", false);
    own->window =
        1 + sw_load_size(loader, "sliding_window", (int64_t)both_sides / 2, INT32_MAX / 2);
    own->kinds = kinds;
    read_kinds(loader, kinds);
    for (size_t kind = 0; kind < KINDS; kind++)
        own->thetas[kind] = read_theta(loader, kind);
    if (sw_json_get(loader->config, "rope_scaling"))
        sw_load_unsupported(loader, "setting", "rope_scaling");
    if (network->head_width % 2)
        sw_load_bad_setting(loader, "num_attention_heads");
}

/* The angles are rounded to f32 where transformers rounds them, which shows in long texts. */
static const float *tabulate_turns(sw_loader *loader, double theta)
{
    const size_t width = loader->network->head_width, half = width / 2;
    const size_t n_positions = loader->network->facts.max_tokens;
    float *turns = sw_load_alloc(loader, n_positions, width * sizeof *turns);

    for (size_t pair = 0; turns && pair < half; pair++) {
        const float frequency = 1 / (float)pow(theta, (float)pair / (float)half);

        for (size_t position = 0; position < n_positions; position++) {
            turns[position * width + pair] = cosf((float)position * frequency);
            turns[position * width + half + pair] = sinf((float)position * frequency);
        }
    }
    return turns;
}

static void load_layer(sw_loader *loader, const layout *own, size_t number)
{
    const sw_network *network = loader->network;
    const sw_layer_modules *modules = network->architecture->modules;
    const size_t width = network->facts.width, inner = network->inner_width;
    sw_layer *layer = &network->layers[number];

    /* The first layer's input has just been normalized. */
    if (number > 0)
        layer->attention_norm =
            sw_load_norm(loader, sw_in_layer(network, number, modules->attention_norm).text);
    layer->feed_forward_norm =
        sw_load_norm(loader, sw_in_layer(network, number, modules->feed_forward_norm).text);
    layer->query = sw_large_linear(network, width, width,
                                   number ? &layer->attention_norm : &network->embedding_norm);
    layer->output = sw_large_linear(network, width, width, NULL);
    layer->expand = sw_large_linear(network, inner, width, &layer->feed_forward_norm);
    layer->contract = sw_large_linear(network, width, inner, NULL);
    layer->query.unbiased = layer->output.unbiased = !own->biased_attention;
    layer->expand.unbiased = layer->contract.unbiased = !own->biased_feed_forward;
    layer->key = layer->value = layer->query;
    layer->gate = layer->expand;
    sw_load_stacked(loader, sw_in_layer(network, number, modules->query).text,
                    (sw_linear_layer *[]){&layer->query, &layer->key, &layer->value}, 3);
    sw_load_linear(loader, sw_in_layer(network, number, modules->output).text, &layer->output);
    sw_load_stacked(loader, sw_in_layer(network, number, modules->expand).text,
                    (sw_linear_layer *[]){&layer->expand, &layer->gate}, 2);
    sw_load_linear(loader, sw_in_layer(network, number, modules->contract).text, &layer->contract);
}

static void load(sw_loader *loader)
{
    sw_network *network = loader->network;
    layout *own = network->mechanism;

    sw_load_words(loader, "embeddings.tok_embeddings");
    network->embedding_norm = sw_load_norm(loader, "embeddings.norm");
    for (size_t i = 0; i < network->facts.n_layers; i++)
        load_layer(loader, own, i);
    network->final_norm = sw_load_norm(loader, "final_norm");
    for (size_t kind = 0; kind < KINDS; kind++)
        own->turns[kind] = tabulate_turns(loader, own->thetas[kind]);
}

static const float *normalized(const sw_batch *batch, const sw_norm *norm, const float *states,
                               size_t n_rows, float *copy)
{
    const size_t width = norm->width;

    for (size_t row = 0; row < n_rows; row++)
        sw_normalize(batch, norm,
                     memcpy(copy + row * width, states + row * width, width * sizeof *copy), 1);
    return copy;
}

static void project(sw_batch *batch, const sw_layer *layer, const float *states, size_t n_rows,
                    sw_projections projections)
{
    if (layer->attention_norm.width)
        states = normalized(batch, &layer->attention_norm, states, n_rows, batch->narrow);
    sw_project(batch, layer, states, n_rows, projections);
}

/* Each number of a head's first half makes a pair with its like in the second. */
static void rotate(float *restrict first, float *restrict second, const float *restrict turn,
                   size_t half)
{
    for (size_t i = 0; i < half; i++) {
        const float x = first[i], y = second[i];

        first[i] = x * turn[i] - y * turn[half + i];
        second[i] = y * turn[i] + x * turn[half + i];
    }
}

/* Positions enter only here, so the runner can cache a word's projections wherever it stands. */
static void attend(sw_batch *batch, size_t layer, sw_projections projections)
{
    const sw_network *network = batch->network;
    const layout *own = network->mechanism;
    const size_t width = network->facts.width, part = network->head_width, kind = own->kinds[layer];

    for (size_t row = 0; row < batch->n_rows && batch->status == SHAPWISE_OK; row++) {
        const float *turn = own->turns[kind] + (size_t)batch->positions[row] * part;

        for (size_t at = row * width; at < (row + 1) * width; at += part) {
            float *query = projections.queries + at, *key = query + projections.gap;

            rotate(query, query + part / 2, turn, part / 2);
            rotate(key, key + part / 2, turn, part / 2);
        }
    }
    for (size_t head = 0; head < network->n_heads; head++)
        sw_attend_head(batch, projections, head,
                       (sw_attention){.window = kind == LOCAL ? own->window : 0});
}

static void finish(sw_batch *batch, const sw_layer *layer, float *states, float *spare,
                   size_t n_rows)
{
    const size_t count = n_rows * batch->network->inner_width;
    float *inner = batch->wide, *gates = inner + count;

    sw_add_linear(batch, &layer->output, batch->wide, n_rows, states);
    normalized(batch, &layer->feed_forward_norm, states, n_rows, spare);
    sw_apply_linear(batch, &layer->expand, batch->network->activation, spare, n_rows, inner);
    sw_apply_linear(batch, &layer->gate, SW_ACTIVATION_NONE, spare, n_rows, gates);
    for (size_t i = 0; i < count; i++)
        inner[i] *= gates[i];
    sw_add_linear(batch, &layer->contract, inner, n_rows, states);
}

static const sw_transformer_block block = {load, sw_embed, project, attend, finish, false};

static const sw_config_keys keys = {"hidden_size",       "num_hidden_layers", "num_attention_heads",
                                    "intermediate_size", "hidden_activation", NULL,
                                    "norm_eps"};

static const sw_layer_modules modules = {
    .layers = "layers",
    .query = "attn.Wqkv",
    .output = "attn.Wo",
    .attention_norm = "attn_norm",
    .expand = "mlp.Wi",
    .contract = "mlp.Wo",
    .feed_forward_norm = "mlp_norm",
};

#define TRANSFORM                                                                                  \
    {                                                                                              \
        "head.dense", "head.norm", "classifier_activation", "gelu", "classifier_bias"              \
    }

const sw_architecture sw_modernbert = {
    .prefix = "model.",
    .keys = &keys,
    .defaults = &(const sw_config_defaults){768, 12, 1152, 0, 8192, 1e-5},
    .modules = &modules,
    .block = &block,
    .configure = configure,
    .token_transform = TRANSFORM,
    .answer_module = "classifier",
    .classifier = {.transform = TRANSFORM,
                   .labels = "classifier",
                   .pooling_key = "classifier_pooling"},
    .language_model = {.before = TRANSFORM, .decoder = "decoder", .decoder_bias = "decoder"},
};

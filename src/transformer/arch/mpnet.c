/* MPNet (Song et al., 2020): RoBERTa, with a learned score for each head and bucket of distances,
 * which all layers share. */
#include <math.h>
#include <stdlib.h>

#include "transformer/arch/arch.h"

/* transformers fixes both, whatever config.json says. */
enum { PAD = 1, BUCKETS = 32 };

typedef struct {
    const uint16_t *buckets; /* points at distance 0 */
    float *scores;           /* [n_heads][BUCKETS] */
} distances;

/* Each direction has a bucket for each distance below 8, and then two for each doubling. */
static uint16_t bucket_of(int distance)
{
    const int size = abs(distance);
    const int bucket = size < 8 ? size : size < 128 ? 2 + ilogb(size * size) : BUCKETS / 2 - 1;

    return (uint16_t)(bucket + (distance < 0 ? BUCKETS / 2 : 0));
}

static void configure(sw_loader *loader)
{
    if (sw_load_size(loader, "relative_attention_num_buckets", BUCKETS, UINT16_MAX) != BUCKETS)
        sw_load_unsupported(loader, "setting", "relative_attention_num_buckets");
    sw_roberta_start_after(loader, PAD);
}

static void load(sw_loader *loader)
{
    sw_network *network = loader->network;
    const size_t n_heads = network->n_heads;
    const int reach = (int)network->facts.max_tokens;

    sw_bert_block.load(loader);

    const float *stored =
        sw_load_floats(loader, "encoder.relative_attention_bias", "weight", BUCKETS, n_heads);
    uint16_t *buckets = sw_load_alloc(loader, 2 * (size_t)reach, sizeof *buckets);
    float *scores = sw_load_alloc(loader, n_heads * BUCKETS, sizeof *scores);
    distances *own = sw_load_alloc(loader, 1, sizeof *own);

    if (!own)
        return;
    for (int distance = -reach; distance < reach; distance++)
        buckets[reach + distance] = bucket_of(distance);
    for (size_t i = 0; i < n_heads * BUCKETS; i++)
        scores[i] = stored[i % BUCKETS * n_heads + i / BUCKETS];
    *own = (distances){buckets + reach, scores};
    network->mechanism = own;
}

static void attend(sw_batch *batch, size_t layer, sw_projections projections)
{
    const distances *own = batch->network->mechanism;

    (void)layer;
    for (size_t head = 0; head < batch->network->n_heads; head++) {
        const sw_relative_scores relative = {own->buckets,
                                             .by_key = {own->scores + head * BUCKETS, 0}};

        sw_attend_head(batch, projections, head, (sw_attention){.relative = relative});
    }
}

static const sw_transformer_block block = {load,   sw_embed,       sw_project,
                                           attend, sw_bert_finish, false};

static const sw_config_keys keys = {"hidden_size",       "num_hidden_layers", "num_attention_heads",
                                    "intermediate_size", "hidden_act",        NULL,
                                    "layer_norm_eps"};

static const sw_layer_modules modules = {
    .layers = "encoder.layer",
    .query = "attention.attn.q",
    .key = "attention.attn.k",
    .value = "attention.attn.v",
    .output = "attention.attn.o",
    .attention_norm = "attention.LayerNorm",
    .expand = "intermediate.dense",
    .contract = "output.dense",
    .feed_forward_norm = "output.LayerNorm",
};

const sw_architecture sw_mpnet = {
    .prefix = "mpnet.",
    .keys = &keys,
    .defaults = &sw_bert_defaults,
    .modules = &modules,
    .block = &block,
    .configure = configure,
    .number_positions = sw_roberta_number_positions,
    .classifier = {.transform = {"classifier.dense", .activation = "tanh"},
                   .labels = "classifier.out_proj"},
    .language_model = {.before = {"lm_head.dense", "lm_head.layer_norm", .activation = "gelu"},
                       .decoder = "lm_head.decoder",
                       .decoder_bias = "lm_head"},
};

/* ELECTRA (Clark et al., 2020): BERT, with embeddings that may have a width of their own. */
#include "transformer/arch/arch.h"

enum { MAX_EMBEDDING_WIDTH = 4096 };

static void configure(sw_loader *loader)
{
    loader->network->embedding_width =
        sw_load_size(loader, "embedding_size", 128, MAX_EMBEDDING_WIDTH);
}

static void load(sw_loader *loader)
{
    sw_network *network = loader->network;

    sw_bert_load_embeddings(loader, true);
    if (network->embedding_width != network->facts.width) {
        network->widen.n_out = network->facts.width;
        network->widen.n_in = network->embedding_width;
        sw_load_linear(loader, "embeddings_project", &network->widen);
    }
    sw_bert_load_layers(loader);
}

static void embed(sw_batch *batch, sw_encoder_token token, float *state)
{
    const sw_linear_layer *widen = &batch->network->widen;
    float embedding[MAX_EMBEDDING_WIDTH];

    sw_embed(batch, token, widen->n_out ? embedding : state);
    if (widen->n_out)
        sw_apply_linear(batch, widen, SW_ACTIVATION_NONE, embedding, 1, state);
}

static const sw_transformer_block block = {load,           embed,          sw_project,
                                           sw_bert_attend, sw_bert_finish, true};

const sw_architecture sw_electra = {
    .prefix = "electra.",
    .keys = &sw_bert_keys,
    .defaults = &(const sw_config_defaults){256, 4, 1024, 2, 512, 1e-12},
    .modules = &sw_bert_modules,
    .block = &block,
    .configure = configure,
    .classifier = {.transform = {"classifier.dense", .activation = "gelu"},
                   .labels = "classifier.out_proj"},
};

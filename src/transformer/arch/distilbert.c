/* DistilBERT: BERT's block under other names, without token types. */
#include "transformer/arch/arch.h"

static const sw_layer_modules modules = {
    .layers = "transformer.layer",
    .query = "attention.q_lin",
    .key = "attention.k_lin",
    .value = "attention.v_lin",
    .output = "attention.out_lin",
    .attention_norm = "sa_layer_norm",
    .expand = "ffn.lin1",
    .contract = "ffn.lin2",
    .feed_forward_norm = "output_layer_norm",
};

const sw_architecture sw_distilbert = {
    .prefix = "distilbert.",
    .keys = &(const sw_config_keys){"dim", "n_layers", "n_heads", "hidden_dim", "activation", NULL,
                                    NULL},
    .defaults = &sw_bert_defaults,
    .modules = &modules,
    .block = &sw_bert_block,
    .classifier = {{"pre_classifier", .activation = "relu"}, .labels = "classifier"},
    .language_model = {{"vocab_transform", .norm = "vocab_layer_norm"},
                       "vocab_projector",
                       .decoder_bias = "vocab_projector"},
};

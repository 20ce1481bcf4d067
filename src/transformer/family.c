#include "transformer/family.h"

#include <string.h>

/* RoBERTa's body is BERT's. */
#define BERT_BODY                                                                                  \
    .keys = {"hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size",       \
             "hidden_act",  "type_vocab_size",   "layer_norm_eps"},                                \
    .layers = "encoder.layer", .query = "attention.self.query", .key = "attention.self.key",       \
    .value = "attention.self.value", .output = "attention.output.dense",                           \
    .attention_norm = "attention.output.LayerNorm", .expand = "intermediate.dense",                \
    .contract = "output.dense", .final_norm = "output.LayerNorm"

static const sw_family bert = {
    .prefix = "bert.",
    BERT_BODY,
    .pooler = "pooler.dense",
    .classifier = "classifier",
    .transform = "cls.predictions.transform.dense",
    .transform_norm = "cls.predictions.transform.LayerNorm",
    .decoder = "cls.predictions.decoder",
    .decoder_bias = "cls.predictions",
};

static const sw_family roberta = {
    .prefix = "roberta.",
    BERT_BODY,
    .positions_follow_pad = true,
    .pooler = "classifier.dense",
    .classifier = "classifier.out_proj",
    .transform = "lm_head.dense",
    .transform_norm = "lm_head.layer_norm",
    .decoder = "lm_head.decoder",
    .decoder_bias = "lm_head",
    .transform_uses_gelu = true,
};

static const sw_family distilbert = {
    .prefix = "distilbert.",
    .keys = {"dim", "n_layers", "n_heads", "hidden_dim", "activation", NULL, NULL},
    .layers = "transformer.layer",
    .query = "attention.q_lin",
    .key = "attention.k_lin",
    .value = "attention.v_lin",
    .output = "attention.out_lin",
    .attention_norm = "sa_layer_norm",
    .expand = "ffn.lin1",
    .contract = "ffn.lin2",
    .final_norm = "output_layer_norm",
    .pooler = "pre_classifier",
    .classifier = "classifier",
    .pooler_uses_relu = true,
    .transform = "vocab_transform",
    .transform_norm = "vocab_layer_norm",
    .decoder = "vocab_projector",
    .decoder_bias = "vocab_projector",
};

const sw_family *sw_family_find(const char *model_type)
{
    static const struct {
        const char *model_type;
        const sw_family *family;
    } families[] = {{"bert", &bert},
                    {"distilbert", &distilbert},
                    {"roberta", &roberta},
                    {"xlm-roberta", &roberta}};

    for (size_t i = 0; i < SW_LENGTH(families); i++)
        if (strcmp(families[i].model_type, model_type) == 0)
            return families[i].family;
    return NULL;
}

/* RoBERTa and XLM-RoBERTa: BERT, with positions that start after the pad token's id. */
#include "transformer/arch/arch.h"

static void configure(sw_loader *loader)
{
    sw_network *network = loader->network;
    const int64_t pad = sw_json_get_integer(loader->config, "pad_token_id", 1);

    if (pad < 0 || (uint64_t)pad + 1 >= network->facts.max_tokens) {
        sw_load_bad_setting(loader, "pad_token_id");
        return;
    }
    network->first_position = (size_t)pad + 1;
    network->facts.max_tokens -= network->first_position;
}

/* The pad token has a position of its own, and is not counted, even where a text spells it out. */
static void number_positions(const sw_network *network, sw_encoder_token *tokens, size_t count)
{
    const size_t first = network->first_position;

    for (size_t i = 0, n_pads = 0; i < count; i++) {
        const bool is_pad = tokens[i].id == first - 1;
        const size_t counted = tokens[i].position - sw_min_size(n_pads, tokens[i].position);

        tokens[i].position = (uint16_t)(is_pad ? first - 1 : first + counted);
        n_pads += is_pad;
    }
}

const sw_architecture sw_roberta = {
    .prefix = "roberta.",
    .keys = &sw_bert_keys,
    .modules = &sw_bert_modules,
    .block = &sw_bert_block,
    .configure = configure,
    .number_positions = number_positions,
    .classifier = {"classifier.dense", .labels = "classifier.out_proj"},
    .language_model = {"lm_head.dense", "lm_head.layer_norm", "lm_head.decoder", "lm_head",
                       .uses_gelu = true},
};

/* RoBERTa and XLM-RoBERTa: BERT, with positions that start after the pad token's id. */
#include "transformer/arch/arch.h"

void sw_roberta_start_after(sw_loader *loader, size_t pad)
{
    sw_network *network = loader->network;

    if (pad >= network->facts.max_tokens - 1) {
        sw_load_bad_setting(loader, "pad_token_id");
        return;
    }
    network->first_position = pad + 1;
    network->facts.max_tokens -= network->first_position;
}

static void configure(sw_loader *loader)
{
    sw_roberta_start_after(loader, (size_t)sw_json_get_integer(loader->config, "pad_token_id", 1));
}

/* The pad token has a position of its own, and is not counted, even where a text spells it out. */
void sw_roberta_number_positions(const sw_network *network, sw_encoder_token *tokens, size_t count)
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
    .defaults = &sw_bert_defaults,
    .modules = &sw_bert_modules,
    .block = &sw_bert_block,
    .configure = configure,
    .number_positions = sw_roberta_number_positions,
    .classifier = {{"classifier.dense", .activation = "tanh"}, .labels = "classifier.out_proj"},
    .language_model = {{"lm_head.dense", "lm_head.layer_norm", .activation = "gelu"},
                       "lm_head.decoder",
                       .decoder_bias = "lm_head"},
};

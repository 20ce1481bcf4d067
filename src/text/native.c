/* A text model that runs on the library's own tokenizer and transformer. */
#include <inttypes.h>

#include "text/model.h"

/* Checked for each text, so that one such text cannot fail a batch of others. */
static shapwise_status fit_token(const sw_classifier *self, sw_token *token, shapwise_error *error)
{
    const sw_encoder_facts *facts = sw_encoder_describe(self->encoder);
    const sw_type_use types = sw_tokenizer_describe(self->tokenizer)->types;

    if (types == SW_TYPES_OMITTED)
        token->type = 0;
    if (types == SW_TYPES_UNSURE && token->type && facts->n_types)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the tokenizer's files do not say whether the model gets token types; list "
                       "its \"model_input_names\" in tokenizer_config.json");
    if ((size_t)token->id >= facts->vocabulary_size)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the tokenizer gives id %" PRId32 ", but the model knows only %zu tokens; "
                       "use the tokenizer that it was trained with",
                       token->id, facts->vocabulary_size);
    if (facts->n_types && token->type >= facts->n_types)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the model has no token type for a second text; give it single texts");
    return SHAPWISE_OK;
}

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    shapwise_status status =
        sw_tokenizer_encode(self->tokenizer, text, pair, self->max_tokens, arena, tokens, error);

    if (status == SHAPWISE_OK && (tokens->count == 0 || !tokens->items[0].inserted))
        return sw_fail(error, SHAPWISE_INVALID,
                       "the tokenizer puts no [CLS] or <s> before a text, which the model needs; "
                       "use the tokenizer that it was trained with");
    for (size_t i = 0; status == SHAPWISE_OK && i < tokens->count; i++)
        status = fit_token(self, &tokens->items[i], error);
    return status;
}

static void decode(const sw_classifier *self, const int32_t *ids, size_t count, sw_buffer *text)
{
    sw_tokenizer_decode(self->tokenizer, ids, count, text);
}

static void spell(const sw_classifier *self, const char *word, sw_buffer *spelling)
{
    sw_tokenizer_spell(self->tokenizer, word, spelling);
}

const sw_encoder *sw_native_encoder(const sw_classifier *self)
{
    return self->in_f32 ? self->encoder : sw_encoder_in_f32(self->encoder);
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const size_t count =
        (self->by_token ? sw_count_marked(sequences) : sequences->count) * self->n_outputs;
    float *logits = sw_calloc(count, sizeof *logits);

    if (!logits)
        return sw_no_memory(error);

    const shapwise_status status = (self->by_token ? sw_encoder_tag : sw_encoder_classify)(
        sw_native_encoder(self), sequences, work, logits, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        raw[i] = logits[i];
    sw_free(logits);
    return status;
}

static double cost(const sw_classifier *self, size_t n_tokens)
{
    return sw_encoder_cost(sw_native_encoder(self), n_tokens);
}

const sw_classifier_kind sw_native_kind = {encode, decode, spell, score, cost};

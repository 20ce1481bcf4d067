#include "text/native_classifier.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "text/cross_encoder.h"

/* What a classifier's functions see. */
typedef struct {
    sw_tokenizer *tokenizer;
    const sw_encoder *encoder;
    size_t max_tokens;
} native;

typedef struct {
    native model; /* first, so that a classifier's state is both */
    sw_encoder *encoder;
    native twin_model;
    sw_classifier twin;
} owner;

/* Checked for each text, so that one such text cannot fail a batch of others. */
static shapwise_status fit_token(const native *model, sw_token *token, shapwise_error *error)
{
    const sw_encoder_facts *facts = sw_encoder_describe(model->encoder);
    const sw_type_use types = sw_tokenizer_describe(model->tokenizer)->types;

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

static shapwise_status encode(const void *state, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    const native *model = state;
    shapwise_status status =
        sw_tokenizer_encode(model->tokenizer, text, pair, model->max_tokens, arena, tokens, error);

    if (status == SHAPWISE_OK && (tokens->count == 0 || !tokens->items[0].inserted))
        return sw_fail(error, SHAPWISE_INVALID,
                       "the tokenizer puts no [CLS] or <s> before a text, which the model needs; "
                       "use the tokenizer that it was trained with");
    for (size_t i = 0; status == SHAPWISE_OK && i < tokens->count; i++)
        status = fit_token(model, &tokens->items[i], error);
    return status;
}

static void decode(const void *state, const int32_t *ids, size_t count, sw_buffer *text)
{
    sw_tokenizer_decode(((const native *)state)->tokenizer, ids, count, text);
}

static shapwise_status score(const void *state, const sw_sequences *sequences, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    const native *model = state;
    const size_t count = sequences->count * sw_encoder_describe(model->encoder)->n_labels;
    float *logits = sw_calloc(count, sizeof *logits);

    if (!logits)
        return sw_no_memory(error);

    const shapwise_status status =
        sw_encoder_classify(model->encoder, sequences, work, logits, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        raw[i] = logits[i];
    sw_free(logits);
    return status;
}

static double cost(const void *state, size_t n_tokens)
{
    return sw_encoder_cost(((const native *)state)->encoder, n_tokens);
}

static void free_native(void *state)
{
    owner *all = state;

    if (!all)
        return;
    sw_tokenizer_free(all->model.tokenizer);
    sw_encoder_free(all->encoder);
    sw_free(all);
}

static void spell(const void *state, const char *word, sw_buffer *spelling)
{
    sw_tokenizer_spell(((const native *)state)->tokenizer, word, spelling);
}

static const sw_classifier_kind native_kind = {encode, decode, score, cost, free_native, spell};

static shapwise_status choose_length(native *model, size_t stated, uint64_t wanted,
                                     shapwise_error *error)
{
    const size_t positions = sw_encoder_describe(model->encoder)->max_tokens;
    const size_t usual =
        stated ? stated : sw_tokenizer_describe(model->tokenizer)->model_max_length;

    if (wanted > positions)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the model reads at most %zu tokens; lower --max-length from %" PRIu64,
                       positions, wanted);
    model->max_tokens = wanted ? (size_t)wanted : sw_min_size(positions, usual);
    return SHAPWISE_OK;
}

static shapwise_status choose_link(const sw_encoder_facts *facts, const char *activation,
                                   sw_link *link, shapwise_error *error)
{
    *link = sw_activation_link(activation, facts->link);
    if (*link == SW_LINK_SOFTMAX && facts->n_labels < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a softmax over the model's one output is always 1; "
                       "use --activation sigmoid or none");
    return SHAPWISE_OK;
}

static sw_classifier describe(native *model, sw_link link)
{
    const sw_encoder_facts *facts = sw_encoder_describe(model->encoder);
    const sw_tokenizer_facts *vocabulary = sw_tokenizer_describe(model->tokenizer);

    return (sw_classifier){.kind = &native_kind,
                           .state = model,
                           .n_outputs = facts->n_labels,
                           .link = link,
                           .max_tokens = model->max_tokens,
                           .precision = sw_precision_name(facts->precision),
                           .default_baseline = "pad",
                           .reads_positions = true,
                           .mask_id = vocabulary->mask_id,
                           .vocabulary = vocabulary,
                           .family = facts->family};
}

static sw_classifier describe_with_twin(owner *all, sw_link link)
{
    sw_classifier classifier = describe(&all->model, link);

    all->twin_model = all->model;
    all->twin_model.encoder = sw_encoder_in_f32(all->encoder);
    all->twin = describe(&all->twin_model, link);
    if (all->twin_model.encoder != all->encoder)
        classifier.in_f32 = &all->twin;
    return classifier;
}

static bool is_automatic(const char *precision)
{
    return !precision || strcmp(precision, "auto") == 0;
}

shapwise_status sw_native_classifier_load(const char *folder, const shapwise_options *options,
                                          const sw_work *work, sw_classifier *classifier,
                                          shapwise_error *error)
{
    const bool automatic = is_automatic(options->precision);
    sw_precision precision = sw_precision_named(options->precision);
    owner *all = sw_calloc(1, sizeof *all);
    sw_link link = SW_LINK_IDENTITY;
    sw_cross_encoder stated;

    if (!all)
        return sw_no_memory(error);

    native *model = &all->model;
    shapwise_status status = sw_cross_encoder_read(folder, options->activation, &stated, error);

    if (status == SHAPWISE_OK && automatic)
        status = sw_encoder_fastest_precision(folder, &precision, error);
    if (status == SHAPWISE_OK)
        status = sw_encoder_load(folder, SW_HEAD_CLASSIFIER, precision, work, &all->encoder, error);
    model->encoder = all->encoder;
    if (status == SHAPWISE_OK)
        status = sw_tokenizer_load(folder, &model->tokenizer, error);
    if (status == SHAPWISE_OK)
        status = choose_length(model, stated.max_tokens, options->max_length, error);
    if (status == SHAPWISE_OK)
        status = choose_link(sw_encoder_describe(model->encoder), stated.activation, &link, error);
    if (status != SHAPWISE_OK) {
        free_native(all);
        return status;
    }
    *classifier = describe_with_twin(all, link);
    classifier->rounds_by_default = automatic && classifier->in_f32;
    return SHAPWISE_OK;
}

const sw_encoder_facts *sw_native_classifier_facts(const sw_classifier *classifier)
{
    const native *model = classifier->state;

    return classifier->kind == &native_kind ? sw_encoder_describe(model->encoder) : NULL;
}

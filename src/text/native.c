/* A text model that runs on the library's own tokenizer and transformer. */
#include <inttypes.h>

#include "text/model.h"
#include "text/pretrained.h"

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

static const sw_encoder *encoder_of(const sw_classifier *self)
{
    return self->in_f32 ? self->encoder : sw_encoder_in_f32(self->encoder);
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const size_t count = sequences->count * self->n_outputs;
    float *logits = sw_calloc(count, sizeof *logits);

    if (!logits)
        return sw_no_memory(error);

    const shapwise_status status =
        sw_encoder_classify(encoder_of(self), sequences, work, logits, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        raw[i] = logits[i];
    sw_free(logits);
    return status;
}

static double cost(const sw_classifier *self, size_t n_tokens)
{
    return sw_encoder_cost(encoder_of(self), n_tokens);
}

static const sw_classifier_kind kind = {encode, decode, spell, score, cost};

/* Completes a model whose tokenizer and encoder are loaded. */
static shapwise_status complete(shapwise_model *model, const sw_cross_encoder *stated,
                                uint64_t max_length, shapwise_error *error)
{
    sw_classifier *made = model->state;
    const sw_encoder_facts *facts = sw_encoder_describe(made->encoder);
    const sw_tokenizer_facts *vocabulary = sw_tokenizer_describe(made->tokenizer);
    const size_t usual = stated->max_tokens ? stated->max_tokens : vocabulary->model_max_length;

    made->kind = &kind;
    made->n_outputs = facts->n_labels;
    made->link = sw_activation_link(stated->activation, facts->link);
    made->max_tokens = max_length ? (size_t)max_length : sw_min_size(facts->max_tokens, usual);
    made->reads_positions = true;
    made->mask_id = vocabulary->mask_id;
    made->precision = sw_precision_name(facts->precision);
    model->route = "native";
    model->signature =
        (sw_signature){.n_outputs = made->n_outputs, .outputs = facts->labels, .link = made->link};
    if (facts->link == SW_LINK_SOFTMAX && made->link == SW_LINK_IDENTITY)
        model->signature.relation = SHAPWISE_OUTPUTS_EXCLUSIVE; /* the logits of rival classes */
    if (max_length > facts->max_tokens)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the model reads at most %zu tokens; lower --max-length from %" PRIu64,
                       facts->max_tokens, max_length);
    if (made->link == SW_LINK_SOFTMAX && made->n_outputs < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a softmax over the model's one output is always 1; "
                       "use --activation sigmoid or none");
    return SHAPWISE_OK;
}

static void add_f32(sw_classifier *reduced, bool automatic, sw_arena *arena)
{
    sw_classifier full = *reduced;

    full.precision = sw_precision_name(SW_PRECISION_F32);
    reduced->in_f32 = sw_arena_copy(arena, &full, 1, sizeof full);
    reduced->auto_precision = automatic;
}

static shapwise_status load_into(shapwise_model *model, const char *name,
                                 const shapwise_options *options, shapwise_error *error)
{
    const sw_work work = sw_options_work(options, "Loading");
    const bool automatic = !options->precision || sw_chosen(options->precision, "auto");
    const sw_precision precision =
        automatic ? SW_PRECISION_FASTEST : sw_precision_named(options->precision);
    sw_classifier *made = model->state;
    sw_cross_encoder stated;
    sw_hub_model files;
    shapwise_status status = sw_pretrained_fetch(name, options->revision, SW_HEAD_CLASSIFIER, &work,
                                                 &model->arena, &files, error);

    if (status == SHAPWISE_OK)
        status = sw_cross_encoder_read(files.folder, options->activation, &stated, error);
    if (status == SHAPWISE_OK)
        status = sw_encoder_load(files.folder, SW_HEAD_CLASSIFIER, precision, &work, &made->encoder,
                                 error);
    if (status == SHAPWISE_OK)
        status = sw_tokenizer_load(files.folder, &made->tokenizer, error);
    if (status == SHAPWISE_OK)
        status = complete(model, &stated, options->max_length, error);
    if (status != SHAPWISE_OK)
        return status;
    if (sw_encoder_in_f32(made->encoder) != made->encoder)
        add_f32(made, automatic, &model->arena);
    return sw_pretrained_identify(&files, made->encoder, &model->arena, &model->id, error);
}

shapwise_status sw_text_model_load(const char *name, const shapwise_options *options,
                                   shapwise_model **model, shapwise_error *error)
{
    shapwise_model *made = sw_text_model_create(name);

    if (!made)
        return sw_no_memory(error);
    return sw_model_hand_over(made, load_into(made, name, sw_default_options(options), error),
                              model, error);
}

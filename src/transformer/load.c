/* Which of a checkpoint's tensors make up an encoder. */
#include <stdio.h>

#include "base/memory.h"
#include "base/pool.h"
#include "transformer/config.h"
#include "transformer/twin.h"
#include "transformer/weights.h"

static const char word_embeddings[] = "embeddings.word_embeddings";

typedef struct {
    char text[96];
} module_name;

static module_name in_layer(const sw_family *family, size_t layer, const char *module)
{
    module_name name;

    (void)snprintf(name.text, sizeof name.text, "%s.%zu.%s", family->layers, layer, module);
    return name;
}

static sw_product_form form_of(const sw_encoder *encoder, sw_layer_form form)
{
    const size_t width = encoder->facts.width, inner = encoder->inner_width;

    /* The residual connections cost nothing: those products add straight into the states. */
    const sw_product_form forms[] = {
        [SW_PROJECT] = {.n_out = width, .n_in = width},
        [SW_OUTPUT] = {.n_out = width, .n_in = width, .accumulate = true},
        [SW_EXPAND] = {.n_out = inner, .n_in = width, .activation = encoder->activation},
        [SW_CONTRACT] = {.n_out = width, .n_in = inner, .accumulate = true}};

    return forms[form];
}

static shapwise_status create_onednn(void *context, size_t task, size_t lane, shapwise_error *error)
{
    sw_encoder *encoder = context;

    (void)lane;
    return sw_onednn_create(encoder->facts.isa, form_of(encoder, (sw_layer_form)task),
                            &encoder->onednn[task], error);
}

/* With AVX2 our kernels are as fast, and load sooner. Only sizes that a stored matrix confirms are
 * worth generating code for. */
static void prepare_onednn(sw_weight_plan *plan, const sw_work *work)
{
    sw_encoder *encoder = plan->encoder;
    const sw_work preparation = sw_work_slice(work, 0, 0);
    const sw_tensor *expand =
        sw_weights_find(plan, in_layer(encoder->family, 0, encoder->family->expand).text, "weight");

    if (plan->status != SHAPWISE_OK || sw_whole_layers(encoder) == 0 || encoder->rounding ||
        encoder->facts.isa != SW_ISA_AVX512 || !expand || expand->dtype == SW_DTYPE_OTHER ||
        expand->count != encoder->inner_width * encoder->facts.width)
        return;
    plan->status = sw_pool_run(&preparation, SW_N_FORMS, create_onednn, encoder, plan->error);
    for (size_t i = 0; i < SW_N_FORMS; i++)
        encoder->facts.uses_onednn |= encoder->onednn[i] != NULL;
}

static const sw_norm *norm_before(const sw_encoder *encoder, size_t layer, sw_layer_form form)
{
    if (form == SW_PROJECT)
        return layer ? &encoder->layers[layer - 1].final_norm : &encoder->embedding_norm;
    return form == SW_EXPAND ? &encoder->layers[layer].attention_norm : NULL;
}

/* A classifier's last layer has few rows, which our own kernels take without padding. */
static void plan_product(sw_weight_plan *plan, size_t layer, const char *module, sw_layer_form form,
                         sw_product *product)
{
    const sw_encoder *encoder = plan->encoder;
    const module_name name = in_layer(encoder->family, layer, module);

    *product =
        (sw_product){.form = form_of(encoder, form),
                     .kernels = encoder->kernels,
                     .rounding = encoder->rounding,
                     .onednn = layer < sw_whole_layers(encoder) ? encoder->onednn[form] : NULL,
                     .input_norm = norm_before(encoder, layer, form)};
    sw_weights_product(plan, name.text, name.text, product);
}

static void plan_layer(sw_weight_plan *plan, size_t number)
{
    sw_encoder *encoder = plan->encoder;
    const sw_family *family = encoder->family;
    sw_layer *layer = &encoder->layers[number];

    plan_product(plan, number, family->query, SW_PROJECT, &layer->query);
    if (number < sw_whole_layers(encoder)) {
        plan_product(plan, number, family->key, SW_PROJECT, &layer->key);
        plan_product(plan, number, family->value, SW_PROJECT, &layer->value);
    } else {
        sw_weights_heads(plan, in_layer(family, number, family->key).text, true,
                         encoder->head_keys);
        sw_weights_heads(plan, in_layer(family, number, family->value).text, false,
                         encoder->head_values);
    }
    plan_product(plan, number, family->output, SW_OUTPUT, &layer->output);
    sw_weights_norm(plan, in_layer(family, number, family->attention_norm).text,
                    &layer->attention_norm);
    plan_product(plan, number, family->expand, SW_EXPAND, &layer->expand);
    plan_product(plan, number, family->contract, SW_CONTRACT, &layer->contract);
    sw_weights_norm(plan, in_layer(family, number, family->final_norm).text, &layer->final_norm);
}

static void plan_body(sw_weight_plan *plan)
{
    sw_encoder *encoder = plan->encoder;
    const sw_encoder_facts *facts = &encoder->facts;

    sw_weights_table(plan, "embeddings.position_embeddings",
                     encoder->first_position + facts->max_tokens, &encoder->positions);
    if (facts->n_types)
        sw_weights_table(plan, "embeddings.token_type_embeddings", facts->n_types, &encoder->types);
    sw_weights_norm(plan, "embeddings.LayerNorm", &encoder->embedding_norm);
    for (size_t i = 0; i < facts->n_layers; i++)
        plan_layer(plan, i);
}

/* Tied weights are saved once, under either name. */
static const char *first_present(const sw_weight_plan *plan, const char *parameter,
                                 const char *module, const char *other)
{
    return !sw_weights_find(plan, module, parameter) && sw_weights_find(plan, other, parameter)
               ? other
               : module;
}

static shapwise_status plan_classifier(sw_weight_plan *plan, const json_object *config)
{
    sw_encoder *encoder = plan->encoder;
    const sw_family *family = encoder->family;
    const size_t width = encoder->facts.width;
    const sw_tensor *labels = sw_weights_find(plan, family->classifier, "weight");

    if (!labels || labels->n_dims != 2 || labels->count == 0)
        return sw_fail(plan->error, SHAPWISE_INVALID,
                       "%s has no classifier (%s.weight); use a model that was fine-tuned for "
                       "sequence classification",
                       plan->folder, family->classifier);
    encoder->decoder = (sw_product){.form = {.n_out = labels->shape[0], .n_in = width},
                                    .kernels = encoder->kernels};
    sw_weights_product(plan, family->classifier, family->classifier, &encoder->decoder);
    if (plan->status == SHAPWISE_OK)
        plan->status =
            sw_config_read_labels(config, plan->folder, labels->shape[0], encoder, plan->error);
    sw_weights_linear(plan, family->pooler, width, width, &encoder->head_dense);
    sw_weights_stored(plan, first_present(plan, "weight", word_embeddings, family->decoder),
                      encoder->facts.vocabulary_size, &encoder->words);
    return plan->status;
}

static shapwise_status plan_language_model(sw_weight_plan *plan, const json_object *config)
{
    sw_encoder *encoder = plan->encoder;
    const sw_family *family = encoder->family;
    const size_t width = encoder->facts.width, n_words = encoder->facts.vocabulary_size;
    const bool tied = sw_json_get_bool(config, "tie_word_embeddings", true) &&
                      !(sw_weights_find(plan, family->decoder, "weight") &&
                        sw_weights_find(plan, word_embeddings, "weight"));

    if (!sw_weights_find(plan, family->transform, "weight"))
        return sw_fail(plan->error, SHAPWISE_INVALID,
                       "%s has no language-model head (%s.weight); use a masked language model, "
                       "such as the classifier's base model",
                       plan->folder, family->transform);
    sw_weights_linear(plan, family->transform, width, width, &encoder->head_dense);
    sw_weights_norm(plan, family->transform_norm, &encoder->head_norm);
    encoder->decoder = (sw_product){.form = {.n_out = n_words, .n_in = width},
                                    .kernels = encoder->kernels,
                                    .rounding = encoder->rounding,
                                    .input_norm = &encoder->head_norm};
    sw_weights_product(
        plan,
        tied ? first_present(plan, "weight", word_embeddings, family->decoder) : family->decoder,
        first_present(plan, "bias", family->decoder, family->decoder_bias), &encoder->decoder);
    if (tied)
        encoder->words = encoder->decoder.stored;
    else
        sw_weights_stored(plan, word_embeddings, n_words, &encoder->words);
    return plan->status;
}

static shapwise_status read_weights(sw_weight_plan *plan, const json_object *config,
                                    const sw_work *work)
{
    sw_encoder *encoder = plan->encoder;
    sw_arena *arena = &encoder->arena;

    encoder->kernels = sw_dense_kernels_for(encoder->facts.isa);
    encoder->rounding = sw_quantized_kernels_for(encoder->facts.isa, encoder->facts.precision);
    encoder->facts.kernels =
        encoder->rounding ? encoder->rounding->name : sw_isa_name(encoder->facts.isa);
    encoder->facts.n_weight_files = encoder->checkpoint.n_files;
    encoder->facts.weight_files = encoder->checkpoint.paths;
    encoder->layers = sw_arena_alloc(arena, encoder->facts.n_layers, sizeof *encoder->layers);
    encoder->head_keys = sw_arena_alloc(arena, encoder->n_heads, sizeof *encoder->head_keys);
    encoder->head_values = sw_arena_alloc(arena, encoder->n_heads, sizeof *encoder->head_values);
    if (arena->failed)
        return sw_no_memory(plan->error);
    plan->status = encoder->head == SW_HEAD_CLASSIFIER ? plan_classifier(plan, config)
                                                       : plan_language_model(plan, config);
    prepare_onednn(plan, work);
    plan_body(plan);
    return sw_weights_read(plan, work);
}

static bool is_zero(const float *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != 0)
            return false;
    return true;
}

/* transformers starts every bias at zero. So a zero bias on a trained body is a head that was made
 * up when a base model was loaded as a classifier. But a ranking loss never moves a lone output's
 * bias: there the layer before it must be new too. */
static shapwise_status refuse_untrained_head(const sw_encoder *encoder, const char *folder,
                                             shapwise_error *error)
{
    const size_t n_labels = encoder->facts.n_labels, width = encoder->facts.width;

    if (!is_zero(encoder->decoder.bias, n_labels) || is_zero(encoder->embedding_norm.bias, width) ||
        (n_labels == 1 && !is_zero(encoder->head_dense.bias, width)))
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "the classifier of %s was never trained (its bias is still zero), so its scores "
                   "are random; use a fine-tuned model",
                   folder);
}

/* Fills what config.json says of the body. Free the draft's arena. */
static shapwise_status read_draft(const char *folder, sw_encoder *draft, shapwise_error *error)
{
    json_object *config = NULL;
    shapwise_status status = sw_config_load(folder, &draft->arena, &config, error);

    if (status == SHAPWISE_OK)
        status = sw_config_read_body(config, folder, draft, error);
    json_object_put(config);
    return status;
}

shapwise_status sw_encoder_check(const char *folder, sw_head head, shapwise_error *error)
{
    sw_encoder draft = {.head = head};
    const shapwise_status status = read_draft(folder, &draft, error);

    sw_arena_free(&draft.arena);
    return status;
}

/* A narrow model spends its time outside the large products, and the portable int8 is no faster. */
shapwise_status sw_encoder_fastest_precision(const char *folder, sw_precision *precision,
                                             shapwise_error *error)
{
    enum { LEAST_ROUNDED_WIDTH = 256 };
    sw_encoder draft = {.head = SW_HEAD_CLASSIFIER};
    shapwise_status status = sw_isa_choose(&draft.facts.isa, error);

    if (status == SHAPWISE_OK)
        status = read_draft(folder, &draft, error);
    *precision = draft.facts.isa != SW_ISA_SCALAR && draft.facts.width >= LEAST_ROUNDED_WIDTH
                     ? SW_PRECISION_INT8
                     : SW_PRECISION_F32;
    sw_arena_free(&draft.arena);
    return status;
}

shapwise_status sw_encoder_load(const char *folder, sw_head head, sw_precision precision,
                                const sw_work *work, sw_encoder **encoder, shapwise_error *error)
{
    sw_encoder *made = sw_calloc(1, sizeof *made);
    sw_weight_plan plan = {.folder = folder, .encoder = made, .error = error};
    json_object *config = NULL;

    if (!made)
        return sw_no_memory(error);
    made->head = head;
    made->facts.precision = precision;

    shapwise_status status = sw_isa_choose(&made->facts.isa, error);

    if (status == SHAPWISE_OK)
        status = sw_config_load(folder, &made->arena, &config, error);
    if (status == SHAPWISE_OK)
        status = sw_config_read_body(config, folder, made, error);
    if (status == SHAPWISE_OK)
        status = sw_checkpoint_open(folder, &made->arena, &made->checkpoint, error);
    if (status == SHAPWISE_OK)
        status = read_weights(&plan, config, work);
    if (status == SHAPWISE_OK && head == SW_HEAD_CLASSIFIER)
        status = refuse_untrained_head(made, folder, error);
    if (status == SHAPWISE_OK && made->rounding)
        status = sw_twin_create(made, error);
    json_object_put(config);
    if (status == SHAPWISE_OK)
        *encoder = made;
    else
        sw_encoder_free(made);
    return status;
}

void sw_encoder_free(sw_encoder *encoder)
{
    if (!encoder)
        return;
    for (size_t i = 0; i < SW_N_FORMS; i++)
        sw_onednn_free(encoder->onednn[i]);
    sw_checkpoint_close(&encoder->checkpoint);
    sw_twin_free(encoder->twin);
    sw_free(encoder->weights);
    sw_arena_free(&encoder->arena);
    sw_free(encoder);
}

const sw_encoder_facts *sw_encoder_describe(const sw_encoder *encoder)
{
    return &encoder->facts;
}

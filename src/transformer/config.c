#include "transformer/config.h"

#include <string.h>

#include "base/file.h"
#include "base/utf8.h"

/* Far beyond any real model, and small enough that products of sizes cannot overflow. */
enum { MAX_LAYERS = 256, MAX_WIDTH = 1 << 16, MAX_VOCABULARY = 1 << 24 };

shapwise_status sw_config_load(const char *folder, sw_arena *arena, json_object **config,
                               shapwise_error *error)
{
    const char *path = sw_arena_printf(arena, "%s/config.json", folder);

    if (!path)
        return sw_no_memory(error);
    if (!sw_is_file(path))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has no config.json; name a folder that save_pretrained wrote", folder);
    return sw_json_load(path, config, error);
}

static shapwise_status bad_setting(const char *folder, const char *key, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "%s/config.json has no usable \"%s\"; correct it, or save the model again",
                   folder, key);
}

static shapwise_status unsupported(const char *folder, const char *key, const char *value,
                                   shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "%s has the %s \"%.80s\", which is not supported natively; from Python, "
                   "route=\"torch\" explains such a model",
                   folder, key, value);
}

static shapwise_status refuse_variants(const json_object *config, const char *folder,
                                       shapwise_error *error)
{
    const char *positions = sw_json_get_string(config, "position_embedding_type", "absolute");
    const char *code = sw_json_get_string(sw_json_get(config, "auto_map"), "AutoModel", NULL);

    code = sw_json_get_string(sw_json_get(config, "auto_map"), "AutoModelForSequenceClassification",
                              code);
    if (strcmp(positions, "absolute") != 0)
        return unsupported(folder, "position_embedding_type", positions, error);
    if (sw_json_get_bool(config, "is_decoder", false))
        return unsupported(folder, "setting", "is_decoder", error);
    if (sw_json_get(config, "quantization_config"))
        return unsupported(folder, "setting", "quantization_config", error);
    if (code)
        return sw_fail(
            error, SHAPWISE_INVALID,
            "%s has the custom code \"%.80s\", which is never run; if you trust it, load "
            "the model in Python and explain that object",
            folder, code);
    return SHAPWISE_OK;
}

/* Older fine-tuned checkpoints still name the class that they were tuned from: there the tensors
 * decide. */
static bool may_classify(const char *class_name)
{
    static const char *const endings[] = {"ForSequenceClassification", "ForMaskedLM",
                                          "ForPreTraining", "BertModel", "RobertaModel"};
    const size_t size = strlen(class_name);

    for (size_t i = 0; i < SW_LENGTH(endings); i++)
        if (size >= strlen(endings[i]) &&
            strcmp(class_name + size - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

/* Another class may have a "classifier" too, whose scores mean something else. */
static shapwise_status refuse_other_tasks(const json_object *config, const char *folder,
                                          shapwise_error *error)
{
    const json_object *classes = sw_json_get(config, "architectures");

    for (size_t i = 0; i < sw_json_length(classes); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(classes, i));

        if (name && !may_classify(name))
            return sw_fail(
                error, SHAPWISE_INVALID,
                "%s is a %.80s, which is not known to classify whole texts; use a model fine-tuned "
                "for sequence classification, or from Python explain a function of strings",
                folder, name);
    }
    return SHAPWISE_OK;
}

static shapwise_status read_sizes(const json_object *config, const char *folder,
                                  sw_encoder *encoder, shapwise_error *error)
{
    const sw_family *family = encoder->family;
    sw_encoder_facts *facts = &encoder->facts;
    const struct {
        const char *key;
        int64_t fallback, most; /* the fallbacks are transformers' */
        size_t *size;
    } sizes[] = {
        {family->keys.width, 768, MAX_WIDTH, &facts->width},
        {family->keys.n_layers, 0, MAX_LAYERS, &facts->n_layers},
        {family->keys.n_heads, 12, MAX_WIDTH, &encoder->n_heads},
        {family->keys.inner_width, 3072, MAX_WIDTH, &encoder->inner_width},
        {family->keys.types, 2, UINT16_MAX, &facts->n_types},
        {"vocab_size", 0, MAX_VOCABULARY, &facts->vocabulary_size},
        {"max_position_embeddings", 512, UINT16_MAX, &facts->max_tokens},
    };

    for (size_t i = 0; i < SW_LENGTH(sizes); i++) {
        const char *key = sizes[i].key;

        if (!key)
            continue;

        const int64_t size =
            sw_json_get(config, key) ? sw_json_get_integer(config, key, 0) : sizes[i].fallback;

        if (size < 1)
            return bad_setting(folder, key, error);
        if (size > sizes[i].most)
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s/config.json has \"%s\" above the limit of %d; check the file, or "
                           "explain the model from Python",
                           folder, key, (int)sizes[i].most);
        *sizes[i].size = (size_t)size;
    }
    return facts->width % encoder->n_heads ? bad_setting(folder, family->keys.n_heads, error)
                                           : SHAPWISE_OK;
}

static shapwise_status read_first_position(const json_object *config, const char *folder,
                                           sw_encoder *encoder, shapwise_error *error)
{
    const int64_t pad = sw_json_get_integer(config, "pad_token_id", 1);

    if (!encoder->family->positions_follow_pad)
        return SHAPWISE_OK;
    if (pad < 0 || (uint64_t)pad + 1 >= encoder->facts.max_tokens)
        return bad_setting(folder, "pad_token_id", error);
    encoder->first_position = (size_t)pad + 1;
    encoder->facts.max_tokens -= encoder->first_position;
    return SHAPWISE_OK;
}

static shapwise_status read_functions(const json_object *config, const char *folder,
                                      sw_encoder *encoder, shapwise_error *error)
{
    static const struct {
        const char *name;
        sw_activation activation;
    } activations[] = {{"gelu", SW_ACTIVATION_GELU},
                       {"gelu_python", SW_ACTIVATION_GELU},
                       {"gelu_new", SW_ACTIVATION_GELU_TANH},
                       {"gelu_fast", SW_ACTIVATION_GELU_TANH},
                       {"gelu_pytorch_tanh", SW_ACTIVATION_GELU_TANH},
                       {"relu", SW_ACTIVATION_RELU}};
    const char *epsilon_key = encoder->family->keys.epsilon;
    const char *name = sw_json_get_string(config, encoder->family->keys.activation, "gelu");
    const double epsilon = epsilon_key && sw_json_get(config, epsilon_key)
                               ? sw_json_get_number(config, epsilon_key, -1)
                               : 1e-12;

    if (!(epsilon >= 0 && epsilon <= 1))
        return bad_setting(folder, epsilon_key, error);
    encoder->epsilon = (float)epsilon;
    for (size_t i = 0; i < SW_LENGTH(activations); i++)
        if (strcmp(activations[i].name, name) == 0)
            encoder->activation = activations[i].activation;
    return encoder->activation ? SHAPWISE_OK : unsupported(folder, "activation", name, error);
}

shapwise_status sw_config_read_body(const json_object *config, const char *folder,
                                    sw_encoder *encoder, shapwise_error *error)
{
    const char *model_type = sw_json_get_string(config, "model_type", NULL);

    if (!model_type)
        return bad_setting(folder, "model_type", error);
    if (encoder->head == SW_HEAD_CLASSIFIER && refuse_other_tasks(config, folder, error))
        return SHAPWISE_INVALID;
    encoder->family = sw_family_find(model_type);
    if (!encoder->family)
        return unsupported(folder, "architecture", model_type, error);
    encoder->facts.family = sw_arena_strdup(&encoder->arena, model_type);

    shapwise_status status =
        encoder->arena.failed ? sw_no_memory(error) : refuse_variants(config, folder, error);

    if (status == SHAPWISE_OK)
        status = read_sizes(config, folder, encoder, error);
    if (status == SHAPWISE_OK)
        status = read_first_position(config, folder, encoder, error);
    return status == SHAPWISE_OK ? read_functions(config, folder, encoder, error) : status;
}

static shapwise_status read_link(const json_object *config, const char *folder,
                                 sw_encoder_facts *facts, shapwise_error *error)
{
    const char *problem = sw_json_get_string(config, "problem_type", "single_label_classification");

    if (strcmp(problem, "regression") == 0)
        facts->link = SW_LINK_IDENTITY;
    else if (strcmp(problem, "multi_label_classification") == 0)
        facts->link = SW_LINK_SIGMOID;
    else if (strcmp(problem, "single_label_classification") == 0)
        facts->link = facts->n_labels == 1 ? SW_LINK_SIGMOID : SW_LINK_SOFTMAX;
    else
        return bad_setting(folder, "problem_type", error);
    return SHAPWISE_OK;
}

/* NULL if `names` lacks it. Some configs name their labels by numbers. */
static const char *label_of(const json_object *names, size_t label, sw_arena *arena)
{
    if (!names)
        return sw_arena_printf(arena, "LABEL_%zu", label);

    const char *key = sw_arena_printf(arena, "%zu", label);
    const char *name = key ? json_object_get_string(sw_json_get(names, key)) : NULL;

    if (!name || sw_utf8_valid_size(name, strlen(name)) != strlen(name))
        return NULL;
    return sw_arena_strdup(arena, name);
}

shapwise_status sw_config_read_labels(const json_object *config, const char *folder,
                                      size_t n_labels, sw_encoder *encoder, shapwise_error *error)
{
    const json_object *names = sw_json_get(config, "id2label");
    const char **labels = sw_arena_alloc(&encoder->arena, n_labels, sizeof *labels);
    bool named = !names || (json_object_is_type(names, json_type_object) &&
                            (size_t)json_object_object_length(names) == n_labels);

    for (size_t i = 0; i < n_labels && labels && named; i++)
        named = (labels[i] = label_of(names, i, &encoder->arena)) != NULL;
    if (encoder->arena.failed)
        return sw_no_memory(error);
    if (!named)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has %zu outputs, but its config.json's \"id2label\" does not name "
                       "exactly those; correct or remove it",
                       folder, n_labels);
    encoder->facts.n_labels = n_labels;
    encoder->facts.labels = labels;
    return read_link(config, folder, &encoder->facts, error);
}

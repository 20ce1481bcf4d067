#include "text/language_model.h"

#include <string.h>

#include "base/memory.h"
#include "text/native_classifier.h"

/* The vocabulary's size picks among a family's models without downloading them all. */
static const struct {
    const char *family;
    size_t vocabulary_size;
    const char *name;
} base_models[] = {
    {"bert", 30522, "google-bert/bert-base-uncased"},
    {"bert", 28996, "google-bert/bert-base-cased"},
    {"bert", 105879, "google-bert/bert-base-multilingual-uncased"},
    {"bert", 119547, "google-bert/bert-base-multilingual-cased"},
    {"bert", 21128, "google-bert/bert-base-chinese"},
    {"distilbert", 30522, "distilbert/distilbert-base-uncased"},
    {"distilbert", 28996, "distilbert/distilbert-base-cased"},
    {"distilbert", 119547, "distilbert/distilbert-base-multilingual-cased"},
    {"roberta", 50265, "FacebookAI/roberta-base"},
    {"xlm-roberta", 250002, "FacebookAI/xlm-roberta-base"},
};

const char *sw_language_model_default(const sw_classifier *classifier)
{
    for (size_t i = 0; classifier->family && i < SW_LENGTH(base_models); i++)
        if (strcmp(classifier->family, base_models[i].family) == 0 &&
            classifier->vocabulary->vocabulary_size == base_models[i].vocabulary_size)
            return base_models[i].name;
    return NULL;
}

static shapwise_status check_vocabulary(const sw_tokenizer_facts *own,
                                        const sw_tokenizer_facts *wanted, shapwise_error *error)
{
    if (own->fingerprint == wanted->fingerprint)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "its vocabulary (%s, %zu tokens) is not the classifier's (%s, %zu tokens); "
                   "give --language-model the model that the classifier was tuned from",
                   own->kind, own->vocabulary_size, wanted->kind, wanted->vocabulary_size);
}

static shapwise_status exclude_special_tokens(sw_language_model *model,
                                              const sw_tokenizer *tokenizer, shapwise_error *error)
{
    const size_t size = sw_encoder_describe(model->encoder)->vocabulary_size;

    model->excluded = sw_calloc(size, sizeof *model->excluded);
    if (!model->excluded)
        return sw_no_memory(error);
    for (size_t id = 0; id < size; id++)
        if (sw_tokenizer_is_special(tokenizer, (int32_t)id))
            model->excluded[model->n_excluded++] = (uint32_t)id;
    return SHAPWISE_OK;
}

/* Rounding changes which tokens are proposed, and so the game. No interval covers that, so it
 * happens only on request. */
static sw_precision precision_for(const sw_classifier *classifier)
{
    const sw_encoder_facts *facts = sw_native_classifier_facts(classifier);

    return facts && !classifier->rounds_by_default ? facts->precision : SW_PRECISION_F32;
}

shapwise_status sw_language_model_load(const char *folder, const sw_classifier *classifier,
                                       const sw_work *work, sw_language_model **model,
                                       shapwise_error *error)
{
    sw_tokenizer *tokenizer = NULL;
    sw_language_model *made = sw_calloc(1, sizeof *made);
    shapwise_status status =
        made ? sw_tokenizer_load(folder, &tokenizer, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        status = check_vocabulary(sw_tokenizer_describe(tokenizer), classifier->vocabulary, error);
    if (status == SHAPWISE_OK)
        status = sw_encoder_load(folder, SW_HEAD_LANGUAGE_MODEL, precision_for(classifier), work,
                                 &made->encoder, error);
    if (status == SHAPWISE_OK)
        status = exclude_special_tokens(made, tokenizer, error);
    sw_tokenizer_free(tokenizer);
    if (status == SHAPWISE_OK)
        *model = made;
    else
        sw_language_model_free(made);
    return status;
}

void sw_language_model_free(sw_language_model *model)
{
    if (!model)
        return;
    sw_encoder_free(model->encoder);
    sw_free(model->excluded);
    sw_free(model);
}

size_t sw_language_model_choices(const sw_language_model *model)
{
    return sw_encoder_describe(model->encoder)->vocabulary_size - model->n_excluded;
}

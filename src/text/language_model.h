/* A masked language model that proposes tokens for a classifier. It never changes once loaded. */
#ifndef SW_TEXT_LANGUAGE_MODEL_H
#define SW_TEXT_LANGUAGE_MODEL_H

#include "text/classifier.h"

typedef struct {
    sw_encoder *encoder;
    size_t n_excluded;
    uint32_t *excluded; /* the special tokens, which it never proposes */
} sw_language_model;

/* The hub name of the base model that should share the classifier's vocabulary, or NULL. */
const char *sw_language_model_default(const sw_classifier *classifier);

/* Refuses a checkpoint whose vocabulary is not the classifier's. */
shapwise_status sw_language_model_load(const char *folder, const sw_classifier *classifier,
                                       const sw_work *work, sw_language_model **model,
                                       shapwise_error *error);
void sw_language_model_free(sw_language_model *model);

/* How many tokens it can propose. */
size_t sw_language_model_choices(const sw_language_model *model);

#endif

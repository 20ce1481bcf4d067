/* Text classifiers as models, and the method that explains them. */
#ifndef SW_TEXT_MODEL_H
#define SW_TEXT_MODEL_H

#include "core/method.h"
#include "text/classifier.h"

extern const sw_classifier_kind sw_native_kind;

/* The encoder that a native classifier, or a wrapper of one, runs in its own precision. */
const sw_encoder *sw_native_encoder(const sw_classifier *self);

/* pretrained.c. Loads a checkpoint's folder, or a hub name. */
shapwise_status sw_text_model_load(const char *name, const shapwise_options *options,
                                   shapwise_model **model, shapwise_error *error);

/* A text model whose state is a zeroed sw_classifier, for the caller to fill in with its signature.
 * NULL if memory ran out. */
shapwise_model *sw_text_model_create(const char *name);

/* NULL unless `model` is one text classifier. */
const sw_classifier *sw_text_model_classifier(const shapwise_model *model);

/* Explains, finds interactions and diagnoses. */
extern const sw_method sw_text_method;

#endif

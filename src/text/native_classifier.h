/* A classifier that runs on the library's own tokenizer and encoder. */
#ifndef SW_TEXT_NATIVE_CLASSIFIER_H
#define SW_TEXT_NATIVE_CLASSIFIER_H

#include "core/options.h"
#include "text/classifier.h"

/* Loads a checkpoint's folder, honouring "max-length", "activation" and "precision". Free it
 * through its kind.
 */
shapwise_status sw_native_classifier_load(const char *folder, const shapwise_options *options,
                                          const sw_work *work, sw_classifier *classifier,
                                          shapwise_error *error);

/* NULL for a classifier of another kind. */
const sw_encoder_facts *sw_native_classifier_facts(const sw_classifier *classifier);

#endif

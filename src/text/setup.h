/* From a text model's options to the rules of its games. */
#ifndef SW_TEXT_SETUP_H
#define SW_TEXT_SETUP_H

#include "core/method.h"
#include "text/baselines/baseline.h"

typedef struct {
    const shapwise_model *model;
    const shapwise_options *options;
    sw_text_rules rules;
    sw_scale scale;
    bool by_entropy; /* the reweighted walk takes the estimator's place */

    /* The start of each record's "method": all that rows share. */
    const shapwise_value *method;

    sw_arena arena;
    sw_shared_scorer probes;
    sw_corpus *corpus;
    sw_language_model *language_model;
    const char *language_model_name, *language_model_id;
} sw_text_setup;

/* Refuses options that do not go together, then loads what the baseline needs. */
shapwise_status sw_text_setup_create(const sw_setup *given, sw_text_setup **setup,
                                     shapwise_error *error);
void sw_text_setup_free(sw_text_setup *setup);

/* Refuses a task that the options or the model cannot serve. */
shapwise_status sw_text_setup_check_task(const sw_text_setup *setup, shapwise_task task,
                                         shapwise_error *error);

#endif

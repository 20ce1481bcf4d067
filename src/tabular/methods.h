/* What the exact and the sampled table methods have in common. */
#ifndef SW_TABULAR_METHODS_H
#define SW_TABULAR_METHODS_H

#include "tabular/used_players.h"

/* The first member of such a method's state. All of the state lives in its arena. */
typedef struct {
    sw_arena arena;
    const shapwise_model *model;
    sw_scale scale;
    sw_table_players players;
    sw_used_players used;
    const shapwise_value *method; /* the start of "method", before the algorithm's own members */
} sw_table_explainer;

typedef shapwise_status (*sw_table_prepare_fn)(const sw_setup *setup, void *state,
                                               shapwise_error *error);

/* Makes a state of `size` bytes, reads the common options, and has `finish` fill in the rest. */
shapwise_status sw_table_explainer_make(const sw_setup *setup, size_t size,
                                        sw_table_prepare_fn finish, void **state,
                                        shapwise_error *error);
void sw_table_explainer_free(void *state);

/* Whether the chosen scale, or the default, is that on which an additive model's parts add up. */
bool sw_table_scale_is_sum(const sw_setup *setup);

shapwise_status sw_table_check_task(shapwise_task task, shapwise_error *error);

/* Sampled values of any model with a predictor, against a background. It takes what no other
 * method does, so it has no `applies`. */
extern const sw_method sw_sampled_table_method;

#endif

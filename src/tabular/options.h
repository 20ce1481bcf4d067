/* The options that the exact and the sampled table methods read alike. */
#ifndef SW_TABULAR_OPTIONS_H
#define SW_TABULAR_OPTIONS_H

#include "tabular/records.h"

typedef struct {
    sw_scale scale;
    sw_table_players players;
    const shapwise_value *method; /* the start of "method", before the algorithm's own members */
} sw_table_options;

/* Whether the chosen scale, or the default, is a tree model's sum of leaves. */
bool sw_table_scale_is_sum(const sw_setup *setup);

/* Refuses the options of other methods. What it reads lives in `arena`. */
shapwise_status sw_table_options_read(const sw_setup *setup, sw_arena *arena,
                                      sw_table_options *options, shapwise_error *error);

shapwise_status sw_table_check_task(shapwise_task task, shapwise_error *error);

#endif

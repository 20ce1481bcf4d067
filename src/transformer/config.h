/* Reading config.json. Messages name the folder. */
#ifndef SW_TRANSFORMER_CONFIG_H
#define SW_TRANSFORMER_CONFIG_H

#include "base/json_read.h"
#include "transformer/network.h"

/* Free the config with json_object_put. */
shapwise_status sw_config_load(const char *folder, sw_arena *arena, json_object **config,
                               shapwise_error *error);

/* Sets the encoder's family, sizes and functions, or refuses a variant that it cannot compute. */
shapwise_status sw_config_read_body(const json_object *config, const char *folder,
                                    sw_encoder *encoder, shapwise_error *error);

/* Sets the labels and the link of a classifier whose weights have `n_labels` outputs. */
shapwise_status sw_config_read_labels(const json_object *config, const char *folder,
                                      size_t n_labels, sw_encoder *encoder, shapwise_error *error);

#endif

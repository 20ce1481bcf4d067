/* From a text model's name to its files, and to an identity for results. */
#ifndef SW_TEXT_CHECKPOINT_H
#define SW_TEXT_CHECKPOINT_H

#include "hub/hub.h"
#include "transformer/encoder.h"

/* Finds a folder, or fetches a hub name. The strings live in `arena`. */
shapwise_status sw_checkpoint_fetch(const char *name, const char *revision, sw_head head,
                                    const sw_work *work, sw_arena *arena, sw_hub_model *checkpoint,
                                    shapwise_error *error);

/* The hub's commit or, for a plain folder, the SHA-256 of config.json, the tokenizer's files and
 * the weight files. It lives in `arena`. */
shapwise_status sw_checkpoint_identify(const sw_hub_model *checkpoint,
                                       const sw_encoder_facts *facts, sw_arena *arena,
                                       const char **id, shapwise_error *error);

#endif

/* From a text model's name to its files, to what they state, and to its parts in memory. */
#ifndef SW_TEXT_PRETRAINED_H
#define SW_TEXT_PRETRAINED_H

#include "hub/hub.h"
#include "text/classifier.h"

/* Finds a folder, or fetches a hub name. The strings live in `arena`. */
shapwise_status sw_pretrained_fetch(const char *name, const char *revision, sw_head head,
                                    const sw_work *work, sw_arena *arena, sw_hub_model *files,
                                    shapwise_error *error);

/* The hub's commit or, for a plain folder, the SHA-256 of config.json, the tokenizer's files and
 * the encoder's weight files. It lives in `arena`. */
shapwise_status sw_pretrained_identify(const sw_hub_model *files, const sw_encoder *encoder,
                                       sw_arena *arena, const char **id, shapwise_error *error);

/* What sentence-transformers stores with a checkpoint, beyond what transformers reads. */
typedef struct {
    const char *activation; /* as the option spells it; NULL leaves it to config.json */
    size_t max_tokens;      /* 0 leaves it to the tokenizer */
} sw_cross_encoder;

/* `activation` is the user's option, which may be NULL, and goes before the stored one. Refuses
 * settings that only sentence-transformers itself can follow. */
shapwise_status sw_cross_encoder_read(const char *folder, const char *activation,
                                      sw_cross_encoder *stated, shapwise_error *error);

#endif

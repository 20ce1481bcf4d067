/* What sentence-transformers stores with a checkpoint, beyond what transformers reads. */
#ifndef SW_TEXT_CROSS_ENCODER_H
#define SW_TEXT_CROSS_ENCODER_H

#include "base/error.h"

typedef struct {
    const char *activation; /* as the option spells it; NULL leaves it to config.json */
    size_t max_tokens;      /* 0 leaves it to the tokenizer */
} sw_cross_encoder;

/* `activation` is the user's option, which may be NULL, and goes before the stored one. Refuses
 * settings that only sentence-transformers itself can follow. */
shapwise_status sw_cross_encoder_read(const char *folder, const char *activation,
                                      sw_cross_encoder *stated, shapwise_error *error);

#endif

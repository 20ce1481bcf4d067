/* The f32 twin of an encoder that rounds. It shares all that was not rounded. While it only checks
 * the rounding, it reads the other weights from the checkpoint as it goes, and takes no memory.
 * Once it gets most of the calls, it keeps them. The scores are the same bits either way. */
#ifndef SW_TRANSFORMER_TWIN_H
#define SW_TRANSFORMER_TWIN_H

#include "transformer/network.h"

enum { SW_TWIN_LEAD_BEFORE_KEEPING = 6 }; /* calls more than the rounded encoder, in any stretch */

/* Sets the encoder's `twin`, which lives in its arena. */
shapwise_status sw_twin_create(sw_encoder *encoder, shapwise_error *error);
void sw_twin_free(sw_twin *twin);

/* Counts a call to any encoder. If it is a twin that keeps its weights, replaces it by the form
 * that has them. */
shapwise_status sw_twin_begin_call(const sw_encoder **encoder, shapwise_error *error);

#endif

/* The f32 twin of an encoder that rounds. It shares all that was not rounded, and reads the other
 * weights from the checkpoint as it goes. */
#ifndef SW_ENCODER_TWIN_H
#define SW_ENCODER_TWIN_H

#include "encoder/network.h"

/* Sets the encoder's `twin`, which lives in its arena. */
shapwise_status sw_twin_create(sw_encoder *encoder, shapwise_error *error);

#endif

/* The forward pass as the papers give it: plain loops in double precision, every token through
 * every layer, with weights straight from the file. It shares no code with the encoder. */
#ifndef TESTS_TRANSFORMER_REFERENCE_H
#define TESTS_TRANSFORMER_REFERENCE_H

#include "transformer/encoder.h"

/* The logits[n_labels] of the BERT classifier in `folder`. */
void reference_logits(const char *folder, const sw_encoder_token *tokens, size_t n_tokens,
                      double *logits);

#endif

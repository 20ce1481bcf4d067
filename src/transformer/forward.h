/* The forward pass that both heads share. It cuts a call's sequences into batches, and takes each
 * on one thread up to its last layer, where a head takes over and computes only the rows it needs.
 */
#ifndef SW_TRANSFORMER_FORWARD_H
#define SW_TRANSFORMER_FORWARD_H

#include "transformer/network.h"

enum { SW_BATCH_SEQUENCES = 96 }; /* at most */

/* Neighbouring sequences, with their tokens as rows, without padding. */
typedef struct {
    const sw_encoder *encoder;
    size_t first, count;  /* of the call's sequences */
    const size_t *starts; /* [count + 1], indices into the call's tokens */
    size_t n_rows;

    float *states; /* [n_rows][width]: the last layer's input */

    /* Room for a layer's projections or inner rows, and for the head's `wide_size`. A language
     * model finds the results of the last layer's attention here, as [n_rows][width]. */
    float *wide;
    float *narrow;    /* room for [n_rows][width] */
    float *attention; /* scratch for sw_attend: the longest sequence, at the full width */
} sw_batch;

typedef struct {
    /* The floats of `wide` that a batch of so many rows and sequences needs. */
    size_t (*wide_size)(const sw_encoder *encoder, size_t n_rows, size_t n_sequences);
    shapwise_status (*finish)(const sw_batch *batch, void *context, shapwise_error *error);
    void *context;
} sw_head_pass;

/* Checks the sequences, and calls `finish` for each batch, on the pool's threads. */
shapwise_status sw_forward(const sw_encoder *encoder, const sw_sequences *sequences,
                           const sw_head_pass *head, const sw_work *work, shapwise_error *error);

/* Fails unless every score is finite. */
shapwise_status sw_check_scores(const float *scores, size_t count, shapwise_error *error);

#endif

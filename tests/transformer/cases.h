/* Token sequences for the encoder's tests. */
#ifndef TESTS_TRANSFORMER_CASES_H
#define TESTS_TRANSFORMER_CASES_H

#include "base/memory.h"
#include "transformer/encoder.h"

#define CHECKPOINT(name) FIXTURES "/checkpoints/" name

/* A checkpoint's expected.json. */
typedef struct {
    sw_sequences sequences;
    size_t *places; /* language models: one in each sequence, as an index into all the tokens */
    size_t n_logits;
    double *logits; /* [sequences.count][n_logits] */
} encoder_cases;

encoder_cases read_encoder_cases(const char *folder, sw_arena *arena);

/* Sequences of 1 to `longest` tokens with gaps in their positions, and ids below `n_ids`. */
sw_sequences random_sequences(const sw_encoder *encoder, size_t count, size_t longest, size_t n_ids,
                              sw_arena *arena);

/* Fails the test if it cannot. */
sw_encoder *load_encoder(const char *folder, sw_head head);
sw_encoder *load_encoder_in(sw_precision precision, const char *folder, sw_head head);

#endif

/* Tasks on an embedder: a classifier whose outputs are one text's embedding. That is the caller's
 * function, or a sentence-transformers checkpoint. */
#ifndef SW_TEXT_TASKS_EMBEDDING_H
#define SW_TEXT_TASKS_EMBEDDING_H

#include "base/hash.h"
#include "text/tasks/task.h"
#include "transformer/heads/embedding.h"

/* ---- A checkpoint's modules: sentence_transformers.c reads them, and embedder.c runs them ---- */

/* A dense layer or, without weights, a scaling to unit length. */
typedef struct {
    size_t n_in, n_out;
    const float *weights, *bias; /* [n_out][n_in], and NULL or [n_out] */
    double (*activation)(double);
} sw_embedding_step;

typedef struct {
    size_t max_tokens; /* 0 leaves it to the tokenizer */
    bool lowers, pools_prompt;
    size_t width; /* of a token */
    sw_pooling pooling;
    size_t n_steps;
    sw_embedding_step *steps;
    size_t n_kept; /* the embedding is the first so many of the last step's outputs */

    const char *measure, *prompts[2]; /* the second is for a pair's second text */
    char digest[SW_DIGEST_SIZE];      /* of the modules' own files */
} sw_embedding_modules;

/* Fetches and reads them, into the model's arena. Refuses what it does not understand. */
shapwise_status sw_embedding_modules_read(const sw_task_source *source,
                                          sw_embedding_modules *modules, shapwise_error *error);

/* Makes an embedder of the model's native classifier. A token's mark is its side. */
shapwise_status sw_embedder_wrap(const sw_task_source *source, const sw_embedding_modules *modules,
                                 shapwise_error *error);

/* Encodes one side's text after its prompt, whose tokens count as inserted. */
shapwise_status sw_embedder_encode(const sw_classifier *self, const char *prompt, const char *text,
                                   uint8_t side, sw_arena *arena, sw_tokens *tokens,
                                   shapwise_error *error);

void sw_unit_length(double *vector, size_t count);

/* ---- similarity.c ---- */

typedef struct sw_towers {
    const char *prompts[2];
    bool normalizes; /* the measure is of unit vectors */
    double (*compare)(const double *first, const double *second, size_t width);
} sw_towers;

/* Fills vectors[count][self->inner->n_outputs], ready to compare, for one side of each sequence. */
shapwise_status sw_towers_embed(const sw_classifier *self, const sw_sequences *sequences,
                                uint8_t side, const sw_work *work, double *vectors,
                                shapwise_error *error);

#endif

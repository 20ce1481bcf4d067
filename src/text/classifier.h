/* A text model as the games see it: texts become tokens, and sequences of tokens get scores.
 * It never changes once made, so threads may share it. */
#ifndef SW_TEXT_CLASSIFIER_H
#define SW_TEXT_CLASSIFIER_H

#include "base/memory.h"
#include "tokenizer/tokenizer.h"
#include "transformer/encoder.h"

/* These run only on the thread that called the library, so they may be the caller's own. */
typedef struct {
    /* Encodes a text and its optional pair, cut to `max_tokens`, into `arena`. SHAPWISE_INVALID
     * condemns this text alone. */
    shapwise_status (*encode)(const void *state, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error);

    /* Appends the ids' text, for display. */
    void (*decode)(const void *state, const int32_t *ids, size_t count, sw_buffer *text);

    /* Fills raw[count][n_outputs]. It spreads the work itself. */
    shapwise_status (*score)(const void *state, const sw_sequences *sequences, const sw_work *work,
                             double *raw, shapwise_error *error);

    /* The floating-point operations that one sequence takes, or a guess. It sets default budgets.
     */
    double (*cost)(const void *state, size_t n_tokens);
    void (*free)(void *state);

    /* Appends a word as the tokenizer normalises it, or nothing if that is not known. */
    void (*spell)(const void *state, const char *word, sw_buffer *spelling);
} sw_classifier_kind;

typedef struct sw_classifier {
    const sw_classifier_kind *kind;
    void *state;

    size_t n_outputs;
    sw_link link;
    size_t max_tokens; /* at most 65,536 */
    const char *precision;

    /* NULL, unless this classifier rounds to less than f32: then its twin, which does not. The
     * twin is freed with it. Each of its calls reads the weights again, so make few. */
    const struct sw_classifier *in_f32;
    bool rounds_by_default; /* it has a twin, but nobody asked for its precision */

    /* What the baselines ask of a model. */
    const char *default_baseline;
    bool reads_positions;                 /* a sequence's positions may have gaps */
    int32_t mask_id;                      /* or SW_NO_TOKEN */
    const sw_tokenizer_facts *vocabulary; /* NULL if no language model can share it */
    const char *family;                   /* as the encoder names it, or NULL */
} sw_classifier;

#endif

/* A text model as the games see it: texts become tokens, and sequences of tokens get scores. It
 * never changes once made, so threads may share it. native.c and function.c are its two own kinds,
 * and a task (tasks/) wraps either in a further one. */
#ifndef SW_TEXT_CLASSIFIER_H
#define SW_TEXT_CLASSIFIER_H

#include "core/value.h"
#include "tokenizer/tokenizer.h"
#include "transformer/encoder.h"

typedef struct sw_classifier sw_classifier;
typedef struct sw_task sw_task;

/* These run only on the thread that called the library, so they may be the caller's own. */
typedef struct {
    /* Encodes a text and its optional pair, cut to `max_tokens`, into `arena`. SHAPWISE_INVALID
     * condemns this text alone. */
    shapwise_status (*encode)(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error);

    /* Appends the ids' text, for display. */
    void (*decode)(const sw_classifier *self, const int32_t *ids, size_t count, sw_buffer *text);

    /* Appends a word as the tokenizer normalises it, or nothing if that is not known. */
    void (*spell)(const sw_classifier *self, const char *word, sw_buffer *spelling);

    /* Fills raw[count][n_outputs] or, `by_token`, a row for each token that has a mark. It spreads
     * the work itself. */
    shapwise_status (*score)(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error);

    /* The floating-point operations of one sequence, or a guess. It sets default budgets. */
    double (*cost)(const sw_classifier *self, size_t n_tokens);
} sw_classifier_kind;

struct sw_classifier {
    const sw_classifier_kind *kind;
    const void *state;       /* the kind's own, in the model's arena */
    sw_tokenizer *tokenizer; /* NULL unless the library runs the model itself, */
    sw_encoder *encoder;     /* and freed with the model */
    shapwise_model *helper;  /* NULL, or a model that a task uses; freed with this one too */
    shapwise_model *lender;  /* NULL, or the owner of the tokenizer and encoder; likewise */

    const sw_task *task;
    const sw_classifier *inner;     /* NULL, or the one that it wraps, in the same precision */
    const shapwise_value *settings; /* NULL, or what it adds to a record's "method" */
    const struct sw_towers *towers; /* NULL, unless it embeds the sides of a pair apart */

    size_t n_outputs;
    bool by_token; /* it scores tokens, so games can use only a wrapper of it */
    sw_link link;
    size_t max_tokens;    /* at most 65,536 */
    bool cuts_start;      /* a long text loses its start */
    bool reads_positions; /* a sequence's positions may have gaps */
    int32_t mask_id;      /* or SW_NO_TOKEN */

    /* A classifier in reduced precision comes with the same in f32; else that is NULL. Each call in
     * f32 then reads the weights again, so make few. */
    const char *precision;
    const sw_classifier *in_f32;
    bool auto_precision; /* it is reduced, but nobody asked for that */
};

static inline const sw_classifier *sw_classifier_in_f32(const sw_classifier *classifier)
{
    return classifier->in_f32 ? classifier->in_f32 : classifier;
}

/* What a wrapper changes. */
typedef struct {
    const sw_classifier_kind *kind; /* its functions reach the model through `inner` */
    const void *state;
    const shapwise_value *settings;
    size_t n_outputs;
    sw_link link;
    size_t max_tokens; /* 0 keeps the limit */
} sw_wrapper;

/* Moves `self` into `arena`, as the `inner` of what takes its place; in f32 too. Check the arena.
 */
void sw_classifier_wrap(sw_classifier *self, const sw_wrapper *wrapper, sw_arena *arena);

/* For a wrapper's kind, where it changes nothing. */
shapwise_status sw_inner_encode(const sw_classifier *self, const char *text, const char *pair,
                                sw_arena *arena, sw_tokens *tokens, shapwise_error *error);
void sw_inner_decode(const sw_classifier *self, const int32_t *ids, size_t count, sw_buffer *text);
void sw_inner_spell(const sw_classifier *self, const char *word, sw_buffer *spelling);
double sw_inner_cost(const sw_classifier *self, size_t n_tokens);

#endif

/* A transformer checkpoint: an architecture (arch/) under a head (heads/), and the runner.
 *
 * An encoder never changes once loaded: threads may share it, and it works after fork. A
 * sequence's results are the same bits whatever else is in the call, on any number of threads.
 * Each thread's working memory is bounded, however many sequences there are. */
#ifndef SW_TRANSFORMER_ENCODER_H
#define SW_TRANSFORMER_ENCODER_H

#include "base/pool.h"
#include "core/scale.h"
#include "kernels/dense/dense.h"

typedef struct sw_encoder sw_encoder;

typedef enum {
    SW_HEAD_CLASSIFIER,
    SW_HEAD_LANGUAGE_MODEL,
    SW_HEAD_TAGS,    /* labels for each token */
    SW_HEAD_ANSWERS, /* for each token, whether an answer starts there, and whether one ends */
    SW_HEAD_EMBEDDING
} sw_head;

typedef struct {
    const char *family; /* config.json's "model_type" */
    sw_isa isa;
    sw_precision precision;
    const char *kernels; /* those of the large matmuls, such as "avx2" or "avx512-vnni" */
    size_t n_layers, width, n_parameters;
    size_t max_tokens; /* positions are below this */
    size_t vocabulary_size;
    size_t n_types; /* types are below this; 0 if the model ignores them (DistilBERT) */

    /* Heads with labels only. A classifier's link is softmax, sigmoid or identity, as the config
     * says. */
    size_t n_labels;
    const char *const *labels;
    sw_link link;

    size_t n_weight_files;
    const char *const *weight_files; /* paths, sorted */
} sw_encoder_facts;

/* Refuses what config.json alone shows to be unsupported, before any weights are downloaded. */
shapwise_status sw_encoder_check(const char *folder, sw_head head, shapwise_error *error);

/* For loading: the precision that pays for this checkpoint on this processor. */
#define SW_PRECISION_FASTEST SW_PRECISION_COUNT

/* Loads config.json and the safetensors weights in `folder`. Messages name the file or folder.
 * The weights' files stay open, and calls fail with SHAPWISE_IO once one has been overwritten. */
shapwise_status sw_encoder_load(const char *folder, sw_head head, sw_precision precision,
                                const sw_work *work, sw_encoder **encoder, shapwise_error *error);
void sw_encoder_free(sw_encoder *encoder);

/* The encoder itself if it is in f32. Otherwise its f32 fallback, which lives as long as it does.
 */
const sw_encoder *sw_encoder_in_f32(const sw_encoder *encoder);

/* The facts live as long as the encoder. */
const sw_encoder_facts *sw_encoder_describe(const sw_encoder *encoder);

/* The floating-point operations that one sequence of `n_tokens` takes, among many of one text.
 * For a language model, half of the tokens count as places. */
double sw_encoder_cost(const sw_encoder *encoder, size_t n_tokens);

/* Positions count from 0 in every family; RoBERTa's offset is added inside. Every token of a
 * sequence is attended to: to hide one, leave it out and keep the others' positions. */
typedef struct {
    uint32_t id;
    uint16_t position;
    uint8_t type;
    uint8_t mark; /* the caller's own; it changes no state */
} sw_encoder_token;

/* Sequence i is tokens[starts[i]] up to tokens[starts[i + 1]], and has 1 to `max_tokens` tokens.
 * An id, position or type that the model lacks fails the call with SHAPWISE_INVALID. */
typedef struct {
    size_t count;
    const size_t *starts; /* [count + 1] */
    const sw_encoder_token *tokens;
} sw_sequences;

/* Fills logits[count][n_labels]. Tokens that recur in one call share their first layer's work, so
 * pass many of a text's sequences at once. */
shapwise_status sw_encoder_classify(const sw_encoder *encoder, const sw_sequences *sequences,
                                    const sw_work *work, float *logits, shapwise_error *error);

/* Fills logits[tokens with a mark][n_labels], for a head of tags or of answers. */
shapwise_status sw_encoder_tag(const sw_encoder *encoder, const sw_sequences *sequences,
                               const sw_work *work, float *logits, shapwise_error *error);
size_t sw_count_marked(const sw_sequences *sequences);

/* What to ask a language model, and where its answers go. */
typedef struct {
    size_t n_places;
    const size_t *places; /* increasing indices into the sequences' `tokens` */

    size_t n_excluded;
    const uint32_t *excluded; /* ids that are never chosen, in any order */

    /* The likeliest ids at each place, likeliest first, and the lower id among equals. Their
     * probabilities are a softmax over all the ids that are not excluded. */
    size_t top_k;         /* may be 0; at most the number of those ids */
    uint32_t *ids;        /* [n_places][top_k] */
    float *probabilities; /* [n_places][top_k] */

    float *logits; /* NULL, or [n_places][vocabulary_size], excluded ids too */
} sw_fill_request;

shapwise_status sw_encoder_fill(const sw_encoder *encoder, const sw_sequences *sequences,
                                const sw_fill_request *request, const sw_work *work,
                                shapwise_error *error);

#endif

/* A head says which tokens' final states it needs, and turns them into scores. To add one, write it
 * in a file of this folder, with its call for encoder.h, and list it in head.c. */
#ifndef SW_TRANSFORMER_HEADS_HEAD_H
#define SW_TRANSFORMER_HEADS_HEAD_H

#include "transformer/arch/arch.h"

struct sw_head_kind {
    const char *name;       /* for messages */
    bool reads_first_token; /* of each sequence, and no other */

    /* Refuses what config.json alone shows to be another task. May be NULL. */
    void (*check)(sw_loader *loader);

    /* After the body. Sets the network's `head_weights` and `head_cost`, and its own facts. */
    void (*load)(sw_loader *loader);
};

extern const sw_head_kind sw_classifier_head, sw_language_model_head, sw_tags_head, sw_answers_head;

const sw_head_kind *sw_head_kind_of(sw_head head);

/* Sets the facts' labels, by config.json's "id2label". */
void sw_load_labels(sw_loader *loader, size_t n_labels);

/* transformers starts every bias at zero. So a zero bias on a trained body is a layer that was made
 * up when a base model was loaded for a task. */
bool sw_looks_untrained(const sw_network *network, const sw_linear_layer *layer);
void sw_refuse_untrained(sw_loader *loader);

/* What a head asks of the runner in one call. */
typedef struct {
    const sw_head_kind *head;
    size_t n_places;
    const size_t *places; /* the tokens that it reads: increasing indices into the sequences' */
    size_t scratch;       /* the floats that it needs of a batch's `wide` */

    /* Runs for each batch, on the pool's threads. The batch's `narrow` holds the final states of
     * `count` places from `first` on. All of its arrays may be overwritten. */
    void (*score)(sw_batch *batch, size_t first, size_t count, void *context);
    void *context;
} sw_readout;

/* Checks the sequences, and runs the network on them. */
shapwise_status sw_encoder_run(const sw_encoder *encoder, const sw_sequences *sequences,
                               const sw_readout *readout, const sw_work *work,
                               shapwise_error *error);

/* Fills best[k] with the indices of the highest scores, highest first, and the lower index among
 * equals. Requires 1 <= k <= count. Takes O(count log k) steps. */
void sw_top_k(const float *scores, size_t count, size_t k, uint32_t *best);

#endif

/* What every kind of model has in common. */
#ifndef SW_CORE_MODEL_H
#define SW_CORE_MODEL_H

#include <stdatomic.h>

#include "core/options.h"
#include "core/rows.h"
#include "core/signature.h"

typedef struct {
    const char *name;

    /* Fills raw[count][n_outputs] for good rows. A text model marks a row that it cannot read with
     * a message in outcomes[row].failure, in `arena`. NULL for a table model: its predictor serves.
     */
    shapwise_status (*score_texts)(const shapwise_model *model, const shapwise_rows *rows,
                                   const sw_work *work, double *raw, sw_outcome *outcomes,
                                   sw_arena *arena, shapwise_error *error);

    /* Adds its own members to the object that `info` shows. May be NULL. */
    void (*describe)(const shapwise_model *model, sw_builder *object);
    void (*free)(void *state);
} sw_model_kind;

struct shapwise_model {
    atomic_size_t references;
    const sw_model_kind *kind;
    void *state;    /* the kind's own */
    sw_arena arena; /* for the fields below */
    const char *name;
    const char *id;         /* a revision or a hash; NULL for the caller's function */
    const char *route;      /* text models: what computes them, such as "native" */
    const char *reason;     /* why this route replaces the usual one, or NULL */
    const char *iterations; /* a boosted model that stopped early: "best" or "all"; else NULL */
    const char *note;       /* a warning for whoever loads it, or NULL */
    sw_signature signature;
    sw_predictor predictor; /* table models; its signature is the one above */
};

/* Takes over `state`, also on failure, when it returns NULL. The kind then fills in the rest. */
shapwise_model *sw_model_create(const sw_model_kind *kind, void *state, const char *name);

/* One more reference; give it back with shapwise_model_free. */
shapwise_model *sw_model_retain(const shapwise_model *model);

/* Gives `made` to the caller if all went well, arena included; otherwise frees it. */
shapwise_status sw_model_hand_over(shapwise_model *made, shapwise_status status,
                                   shapwise_model **model, shapwise_error *error);

/* Refuses texts for a table model, and the reverse, and a wrong number of columns. */
shapwise_status sw_model_check_rows(const shapwise_model *model, const shapwise_rows *rows,
                                    shapwise_error *error);

/* Fills raw[count][n_outputs], for a model of either kind. outcomes[count] starts as zeros; a row
 * without scores gets the reason there, from the row itself or in `arena`. */
shapwise_status sw_model_score(const shapwise_model *model, const shapwise_rows *rows,
                               const sw_work *work, double *raw, sw_outcome *outcomes,
                               sw_arena *arena, shapwise_error *error);

#endif

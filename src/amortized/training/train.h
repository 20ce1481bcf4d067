/* Interval FastSHAP's training, from rows to a file: examples, then the surrogate, its values for
 * many rows, the explainers, and their calibration. */
#ifndef SW_AMORTIZED_TRAINING_TRAIN_H
#define SW_AMORTIZED_TRAINING_TRAIN_H

#include "amortized/trained.h"
#include "amortized/training/fit.h"
#include "core/options.h"

typedef struct {
    const char *name;
    sw_hyperparameters surrogate, explainer;
    size_t ramps; /* see sw_encoding_fit */

    double validation_share;
    size_t max_validation;

    /* Rows in an epoch; mixed rows make up any shortfall. 0 for the training rows as they are. */
    size_t epoch_rows;
    double whole_share; /* of the surrogate's examples, the further share with no column absent */

    /* Coalitions for each row's estimated values, which one explainer learns for both vectors.
     * 0 for FastSHAP's own loss, and an explainer for each vector. */
    size_t label_budget;
    size_t reference_budget; /* coalitions for each held-out row's values */

    bool range; /* the prediction interval's kind */
    double level;
    uint64_t seed;
} sw_preset;

/* The options' preset, with their overrides. */
sw_preset sw_preset_from_options(const shapwise_options *options, size_t n_columns);

typedef struct {
    const sw_predictor *model;
    const char *model_name, *model_id; /* the id may be NULL */
    const double *cells;               /* [n_rows][n_columns] */
    size_t n_rows;
    sw_preset preset;

    /* The checkpoint is `path` + ".checkpoint". It is written every few seconds and on cancelling,
     * and removed on success. Without one, resuming starts from the beginning. */
    const char *path;
    bool resume;
    sw_work work;
} sw_training;

shapwise_status sw_train(const sw_training *training, shapwise_error *error);

/* ---- What the stages share ---- */

enum { SW_MIN_TRAINING_ROWS = 60, SW_MIXED_CHECKS = 256 };

/* The user's rows are shuffled and cut into these spans, in this order. Mixed rows come last, and
 * belong to `training`. */
typedef struct {
    sw_row_span calibration, validation, training;
    size_t n_given, n_rows, n_columns, n_scores;
    size_t n_reference; /* the first rows get reference values: all of calibration, and some more */
    double *cells;      /* [n_rows][n_columns] */
    double *responses;  /* [n_given][n_outputs] */
    double *scores;     /* [n_rows][n_scores]: the responses, or an ensemble's bounds */

    /* SW_MIXED_CHECKS mixtures of the held-out rows. A forest often knows the given rows by heart,
     * and so treats them unlike the new rows that it will be asked about. */
    double *mixed_cells, *mixed_responses;
} sw_examples;

enum { SW_SURROGATE_FIT, SW_EXPLAINER_FIT, SW_FITS };

/* Start with only `given`, and free `trained.arena`, which holds all the rest. */
typedef struct {
    const sw_training *given;
    sw_trained trained;
    sw_examples examples;
    sw_isa isa;
    sw_fit fits[SW_FITS];

    /* The surrogate's values: [n_labelled][sw_head_count][n_columns], in units of the heads'
     * spreads. */
    float *labels;
    size_t n_labelled, label_size; /* the rows, and the floats of each */

    const char *checkpoint; /* NULL where the output is a pipe or a device */
    const char *key;        /* identifies the run */
    double saved_at;
} sw_trainer;

/* Sets the examples and the probes. Refuses too few rows, and scores that are constant or not
 * finite. */
shapwise_status sw_gather_examples(sw_trainer *trainer, shapwise_error *error);

/* Does that, and sets up untrained networks. */
shapwise_status sw_trainer_open(sw_trainer *trainer, shapwise_error *error);

/* These borrow the trainer. The explainers' needs the surrogate's base, and the labels. */
sw_objective sw_surrogate_objective(const sw_trainer *trainer);
sw_objective sw_explainer_objective(const sw_trainer *trainer);

/* Whether `budget` coalitions, or up to twice as many, give exact values. */
bool sw_labels_are_exact(size_t n_columns, size_t budget);

/* Sets the labels of the reference rows, and of those that the explainer has yet to learn. */
shapwise_status sw_label_rows(sw_trainer *trainer, shapwise_error *error);

/* Sets the errors, the report and the warning, once the networks are final. */
shapwise_status sw_assess(sw_trainer *trainer, shapwise_error *error);

/* Names the checkpoint, and resumes from it if asked to. Refuses another kind of file in its place.
 */
shapwise_status sw_checkpoint_begin(sw_trainer *trainer, shapwise_error *error);

/* Unless `now`, only if some seconds have passed. */
shapwise_status sw_checkpoint_save(sw_trainer *trainer, bool now, shapwise_error *error);
void sw_checkpoint_remove(const sw_trainer *trainer);

#endif

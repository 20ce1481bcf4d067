/* A trained explainer (Interval FastSHAP): all that its file holds. A surrogate network gives the
 * model's expected response with some columns absent, and explainer networks give that game's
 * values. */
#ifndef SW_AMORTIZED_TRAINED_H
#define SW_AMORTIZED_TRAINED_H

#include "amortized/bounds.h"
#include "amortized/network.h"
#include "core/game.h"
#include "core/value.h"
#include "tabular/groups.h"

/* ---- From a row's cells to a network's inputs: encoding.c ---- */

/* Files store these numbers. */
typedef enum {
    SW_INPUT_CLAMP = 0,   /* the cell, kept within `low` and `high`; `centre` if it is missing */
    SW_INPUT_EQUALS = 1,  /* 1 if the cell is `low`, else 0 */
    SW_INPUT_MISSING = 2, /* 1 if the cell is missing, else 0 */
    SW_INPUT_KINDS
} sw_input_kind;

/* An input is (what its kind makes of the cell - centre) * gain. */
typedef struct {
    uint32_t column, kind;
    double low, high, centre, gain;
} sw_input;

/* What training saw of a column. `least` exceeds `most` if it saw no number. */
typedef struct {
    double least, most;
    double missing; /* 1 if it had missing cells, as the file stores it */
} sw_seen;

typedef struct {
    size_t n_columns, n_inputs;
    const sw_input *inputs; /* in the order of their columns */
    const sw_seen *seen;    /* [n_columns] */

    /* From sw_encoding_index. A constant or unused column has no input, and never any value. */
    const size_t *first_input; /* [n_columns + 1] */
    size_t n_varying;
} sw_row_encoding;

/* Learns from cells[n_rows][n_columns]. With `ramps` 0, each column is only standardised.
 * Otherwise a category gets a flag, and a number a ramp between each two of its knots (Gorishniy et
 * al., "On Embeddings for Numerical Features in Tabular Deep Learning"). */
sw_row_encoding sw_encoding_fit(const sw_signature *signature, const double *cells, size_t n_rows,
                                size_t ramps, sw_arena *arena);

/* Completes an encoding whose inputs are set. After either of these, check the arena. */
void sw_encoding_index(sw_row_encoding *encoding, sw_arena *arena);

static inline bool sw_column_varies(const sw_row_encoding *encoding, size_t column)
{
    return encoding->first_input[column + 1] > encoding->first_input[column];
}

/* The surrogate reads the inputs and then the mask. The explainers read the inputs alone. */
static inline size_t sw_encoded_size(const sw_row_encoding *encoding)
{
    return encoding->n_inputs + encoding->n_columns;
}

/* Fills encoded[sw_encoded_size], with zeros for absent columns. A NULL `mask` keeps them all. */
void sw_encode(const sw_row_encoding *encoding, const double *cells, const uint8_t *mask,
               float *encoded);

/* Whether a cell is unlike any that training saw, so that the networks can only guess. */
bool sw_is_unfamiliar(const sw_row_encoding *encoding, size_t column, double cell);

/* ---- What the networks' outputs stand for: heads.c ----
 *
 * They come in vectors of one number for each of the model's outputs: one vector for a single
 * model, and two for an ensemble's bounds. */

typedef enum {
    SW_HEAD_LINEAR,  /* standardised responses, under squared error */
    SW_HEAD_SIGMOID, /* separate probabilities, under KL divergence */

    /* Probabilities that add up to 1, under KL divergence. Bounds do so only for two classes, and
     * only crossed: (lower 0, upper 1), then (upper 0, lower 1). */
    SW_HEAD_SOFTMAX
} sw_heads_kind;

/* A response is offset + spread * the head's number. */
typedef struct {
    double offset, spread;
} sw_scaling;

typedef struct {
    sw_heads_kind kind;
    size_t n_vectors, n_outputs;
    const sw_scaling *scaling; /* [n_outputs] */
} sw_heads;

static inline size_t sw_head_count(const sw_heads *heads)
{
    return heads->n_vectors * heads->n_outputs;
}

/* The number of scores in [parts][n_outputs]. */
static inline size_t sw_score_count(const sw_heads *heads)
{
    return (heads->n_vectors == 1 ? 1 : SW_PARTS) * heads->n_outputs;
}

/* Where a head's number belongs among those scores. */
static inline size_t sw_head_score(const sw_heads *heads, size_t vector, size_t output)
{
    const bool crossed = heads->kind == SW_HEAD_SOFTMAX && output == 1;
    const sw_interval_part part = heads->n_vectors == 1      ? SW_MIDDLE
                                  : (vector == 1) != crossed ? SW_UPPER
                                                             : SW_LOWER;

    return part * heads->n_outputs + output;
}

/* Chooses heads for a model's scores[n_rows][parts][n_outputs]. Check the arena. */
sw_heads sw_heads_fit(const sw_signature *signature, bool bounds, const double *scores,
                      size_t n_rows, sw_arena *arena);

/* Turns one row's scores into targets[sw_head_count]. */
void sw_heads_targets(const sw_heads *heads, const double *scores, float *targets);

/* Turns the surrogate's outputs into scores[sw_score_count]. */
void sw_heads_scores(const sw_heads *heads, const float *outputs, double *scores);

/* The surrogate's loss, summed over the vectors, and its gradient by `outputs`. */
double sw_heads_loss(const sw_heads *heads, const float *outputs, const float *targets,
                     float *gradient);

/* ---- The whole, and its use: trained.c ---- */

enum { SW_MAX_EXPLAINERS = 2 };

/* Start from `{0}`, and free its arena. */
typedef struct {
    sw_arena arena;
    const char *id; /* the file's checksum, once loaded */

    /* The model that was imitated. Its link here leads from the surrogate's scores. */
    const char *model_name, *model_id;
    sw_signature signature;
    sw_column *columns;   /* the signature's, once loaded */
    bool raw_is_response; /* the model's own link changes nothing */
    size_t n_probes;
    const double *probe_cells;     /* [n_probes][n_columns] */
    const double *probe_responses; /* [n_probes][n_outputs] */

    /* The prediction interval, if the heads have two vectors. */
    bool range;
    double level;

    sw_row_encoding encoding;
    sw_heads heads;
    sw_mlp surrogate;

    /* Their outputs, joined, are [vector][output][column]. */
    size_t n_explainers;
    sw_mlp explainers[SW_MAX_EXPLAINERS];
    const double *base; /* [sw_score_count]: the surrogate's scores when all columns are absent */

    size_t n_calibration;
    const float *errors; /* [n_outputs][n_columns][n_calibration], ascending */

    const shapwise_value *report; /* how the training went */
    const char *warning;          /* NULL, or why it is too poor to use */
} sw_trained;

/* Sets `base`, once the surrogate is final. Check the arena. */
void sw_trained_set_base(sw_trained *trained);

/* Fills scores[n_rows][sw_score_count] and, unless it is NULL,
 * values[n_rows][sw_score_count][n_columns], which add up to each score less its base. */
shapwise_status sw_trained_explain(const sw_trained *trained, const double *cells, size_t n_rows,
                                   const sw_work *work, double *scores, double *values,
                                   shapwise_error *error);

/* Which of the sorted errors bounds a new row's with probability `level` (split conformal
 * prediction), from 0. It is `n_calibration` or more if the rows are too few. */
size_t sw_conformal_rank(size_t n_calibration, double level);

static inline double sw_trained_error(const sw_trained *trained, size_t output, size_t column,
                                      size_t rank)
{
    const size_t list = output * trained->signature.n_columns + column;

    return trained->errors[list * trained->n_calibration + rank];
}

/* The game that the explainers imitate: the surrogate's scores for one row, with absent columns
 * masked. Its outputs are [parts][n_outputs], with the identity link. Without `groups`, each column
 * is a player. Unused columns are always absent. Check the arena. */
sw_game sw_surrogate_game(const sw_trained *trained, const sw_groups *groups, const double *cells,
                          sw_arena *arena);

/* ---- file.c ---- */

#define SW_EXPLAINER_FORMAT "shapwise-explainer"

shapwise_status sw_trained_save(const sw_trained *trained, const char *path, shapwise_error *error);

/* Fills an empty `trained`. Free it even after a failure. */
shapwise_status sw_trained_load(const char *path, sw_trained *trained, shapwise_error *error);

#endif

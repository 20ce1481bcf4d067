/* True labels, and whether a model's predictions agree with them. */
#ifndef SW_CORE_TRUTH_H
#define SW_CORE_TRUTH_H

#include "core/method.h"

/* A kept cell as a label: its text, digits, "true" or "false". NULL if it is empty or absent. */
const char *sw_kept_label(const shapwise_value *keep, const char *column);

/* The scales of records that explain a loss against the true label. */
#define SW_LOG_LOSS "log-loss"
#define SW_SQUARED_ERROR "squared-error"

static inline bool sw_is_loss(const shapwise_record *record)
{
    return sw_chosen(record->scale, SW_LOG_LOSS) || sw_chosen(record->scale, SW_SQUARED_ERROR);
}

/* What the labels answer: which of rival classes, or else what one output should be. */
typedef struct {
    const sw_signature *signature;
    const char *column;
    bool rivals;
    size_t output;
} sw_question;

shapwise_status sw_pose_question(const shapwise_model *model, const sw_targets *targets,
                                 const char *column, sw_question *asked, shapwise_error *error);

/* A good row's label, as sw_kept_label gives it. Refuses a row that does not keep the column. */
shapwise_status sw_true_label(const sw_question *asked, const sw_row *row, const char **label,
                              shapwise_error *error);

/* A class's number, or 1 for yes and 0 for no. Fails with SHAPWISE_INVALID for any other label. */
shapwise_status sw_read_answer(const sw_question *asked, const char *label, size_t *answer,
                               shapwise_error *error);

/* As `method->run`, but each record says whether the row's prediction is "correct" by the kept
 * column "truth". A label that the model cannot give makes a bad row. */
shapwise_status sw_run_with_truth(const sw_method *method, const void *state, const sw_call *call,
                                  const shapwise_model *model, const char *column,
                                  shapwise_results *results, shapwise_error *error);

#endif

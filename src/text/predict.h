/* Scoring whole texts. */
#ifndef SW_TEXT_PREDICT_H
#define SW_TEXT_PREDICT_H

#include "core/rows.h"
#include "text/classifier.h"

/* Fills raw[count][n_outputs] for the good rows, many at a time. A row that cannot be scored gets
 * a message in outcomes[row].failure, in `arena`. */
shapwise_status sw_text_predict(const sw_classifier *classifier, const sw_row *rows, size_t count,
                                const sw_work *work, double *raw, sw_outcome *outcomes,
                                sw_arena *arena, shapwise_error *error);

enum { SW_PRIOR_ROWS = 512 };

/* Fills prior[n_outputs] with the mean probabilities of a corpus's rows, or of SW_PRIOR_ROWS evenly
 * spaced ones if it has more. */
shapwise_status sw_text_prior(const sw_classifier *classifier, const shapwise_rows *corpus,
                              const sw_work *work, double *prior, shapwise_error *error);

#endif

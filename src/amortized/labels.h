/* Shapley values of the surrogate's game for many rows: to learn from, and to be judged by. */
#ifndef SW_AMORTIZED_LABELS_H
#define SW_AMORTIZED_LABELS_H

#include "amortized/examples.h"

/* Whether `budget` coalitions, or up to twice as many, give exact values. */
bool sw_labels_are_exact(size_t n_columns, size_t budget);

/* Fills the span's rows of labels[row][sw_head_count][n_columns], in units of the heads' spreads,
 * by enumeration or else by paired regression. */
shapwise_status sw_label_rows(const sw_trained *trained, const sw_examples *examples,
                              sw_row_span span, size_t budget, uint64_t seed, const sw_work *work,
                              float *labels, shapwise_error *error);

#endif

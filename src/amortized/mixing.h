/* New rows like the given ones, for the model to label. A few hundred rows alone are soon learned
 * by heart. */
#ifndef SW_AMORTIZED_MIXING_H
#define SW_AMORTIZED_MIXING_H

#include "base/random.h"
#include "core/signature.h"

/* Fills mixed[n_mixed][n_columns] from cells[n_given][n_columns]. Each is a given row in which, in
 * every round, a few cells are replaced by those of a row that resembles it in the other cells.
 * That approximates Gibbs sampling: independent columns stay independent, and dependent ones keep
 * much of their dependence. */
shapwise_status sw_mix_rows(const sw_signature *signature, const double *cells, size_t n_given,
                            size_t rounds, sw_random *random, size_t n_mixed, double *mixed,
                            shapwise_error *error);

#endif

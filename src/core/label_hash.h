/* Columns whose cells are the hashes of their labels, as CatBoost's are. */
#ifndef SW_CORE_LABEL_HASH_H
#define SW_CORE_LABEL_HASH_H

#include "base/utf8.h"
#include "core/signature.h"

/* The label's cell: the low 32 bits, signed, of the first version of CityHash64. */
double sw_label_hash(sw_span label);

/* Whether a cell is among the column's `hashes`. */
bool sw_label_hash_is_known(const sw_column *column, double cell);

#endif

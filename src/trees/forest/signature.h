/* The names of a forest's columns, labels and outputs. */
#ifndef SW_TREES_FOREST_SIGNATURE_H
#define SW_TREES_FOREST_SIGNATURE_H

#include "trees/forest/forest.h"

/* Gives a forest that has all its trees a copy of `given`, with names made up where it lacks them,
 * and with what the trees show: which columns are unused, and whether there are several targets. */
shapwise_status sw_forest_set_signature(sw_forest *forest, const sw_signature *given,
                                        shapwise_error *error);

#endif

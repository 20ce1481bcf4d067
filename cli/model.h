/* The model that the command line names. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "arguments.h"

/* One --model, the ensemble of several, or the surrogate of an --explainer. */
shapwise_status load_model(const arguments *given, shapwise_model **model, shapwise_error *error);

#endif

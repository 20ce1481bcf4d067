/* The two ways in which a tokenizer's files are refused. */
#ifndef SW_TOKENIZER_FAULTS_H
#define SW_TOKENIZER_FAULTS_H

#include "base/error.h"

static inline shapwise_status sw_damaged(shapwise_error *error, const char *fault)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "the tokenizer is damaged: %s; download or save it again", fault);
}

static inline shapwise_status sw_unsupported(shapwise_error *error, const char *part,
                                             const char *name)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "the tokenizer's %s \"%.100s\" is not supported; from Python, "
                   "route=\"torch\" explains such a model",
                   part, name);
}

#endif

/* From a model's raw scores to the number that is explained. */
#ifndef SW_CORE_SCALE_H
#define SW_CORE_SCALE_H

#include <stdbool.h>
#include <stddef.h>

/* How raw scores become the model's response. */
typedef enum {
    SW_LINK_IDENTITY,
    SW_LINK_PROBABILITY, /* the raw scores are probabilities already */
    SW_LINK_SIGMOID,
    SW_LINK_SOFTMAX,
    SW_LINK_EXP,
    SW_LINK_SOFTPLUS,
    SW_LINK_SIGNED_SQUARE
} sw_link;

typedef enum {
    SW_SCALE_PROBABILITY, /* the response, if it is one */
    SW_SCALE_LOG_ODDS,
    SW_SCALE_RAW,
    SW_SCALE_RESPONSE,
    SW_SCALE_LOG_PROBABILITY /* for methods that define it; users cannot choose it */
} sw_scale;

/* The names that users may choose, in the enum's order, ending with NULL. */
const char *sw_scale_choice(size_t number);
const char *sw_scale_name(sw_scale scale);

/* The choice of that name. Another name, or NULL, gives `fallback`. */
sw_scale sw_scale_named(const char *name, sw_scale fallback);

/* A link as the option "activation" spells it, and back. Another name, or NULL, gives `fallback`.
 */
const char *sw_activation_name(sw_link link);
sw_link sw_activation_link(const char *name, sw_link fallback);

/* Whether the response is a probability, so that its log-odds exist. */
bool sw_link_gives_probability(sw_link link);

/* The response is called a probability if, and only if, it is one. Other scales stay. */
sw_scale sw_scale_for_link(sw_scale scale, sw_link link);

/* One output on a scale, from raw[n_outputs]. The logarithmic scales need a probability. */
double sw_scale_score(sw_link link, sw_scale scale, const double *raw, size_t n_outputs,
                      size_t output);

/* The output of highest score; the first, among equals. */
size_t sw_top_output(const double *raw, size_t n_outputs);

double sw_sigmoid(double log_odds);

#endif

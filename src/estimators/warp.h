/* From worths to what a proxy models. A probability saturates where its log-odds are smooth. */
#ifndef SW_ESTIMATORS_WARP_H
#define SW_ESTIMATORS_WARP_H

#include "estimators/job.h"

typedef struct {
    bool log_odds;   /* otherwise the worths themselves */
    bool logarithms; /* the worths are logarithms of probabilities */
    double margin;   /* probabilities are first squeezed this far from 0 and 1 */
    double trust;    /* at most 1: it tempers modelled log-odds, which are uncertain */
} sw_warp;

/* Takes log-odds, until sw_warp_admit meets a worth that has none. */
sw_warp sw_warp_open(sw_scale scale);

/* A caller's game may give probabilities without saying so, so the worths decide. */
void sw_warp_admit(sw_warp *how, double worth);

double sw_warp_apply(const sw_warp *how, double worth);

/* Sets the trust from the mean square of the model's errors. */
void sw_warp_temper(sw_warp *how, double variance);

/* The mean worth, given what was modelled. */
double sw_warp_undo(const sw_warp *how, double modelled);

#endif

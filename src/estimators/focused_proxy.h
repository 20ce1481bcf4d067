/* The proxy for games whose small coalitions are cheap, as when absent words are left out. A pilot
 * shows where the outcome is in doubt, and the other calls go there. */
#ifndef SW_ESTIMATORS_FOCUSED_PROXY_H
#define SW_ESTIMATORS_FOCUSED_PROXY_H

#include "estimators/figures.h"

/* Whether it serves this job with so many calls. Otherwise the proxy samples in pairs. */
bool sw_focused_proxy_suits(const sw_job *job, uint64_t budget);

shapwise_status sw_focused_proxy_run(sw_job *job, sw_figures *figures, shapwise_error *error);

#endif

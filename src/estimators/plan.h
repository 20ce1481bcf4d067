/* Choosing an estimator and a budget. */
#ifndef SW_ESTIMATORS_PLAN_H
#define SW_ESTIMATORS_PLAN_H

#include "estimators/estimator.h"

typedef struct {
    const sw_estimator *estimator;
    const char *name; /* that of one which ends in enumeration, if it was asked for by name */
} sw_plan;

/* Sets the job's budget, group and noise, or refuses a request that cannot be honoured. */
shapwise_status sw_plan_job(sw_job *job, sw_plan *plan, shapwise_error *error);

#endif

/* Paired KernelSHAP as first published, which is slightly biased: the regression takes its normal
 * matrix from the sample. Covert and Lee, "Improving KernelSHAP", 2021, call it the original. */
#include "estimators/estimator.h"
#include "estimators/regression.h"

static shapwise_status run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    static const sw_sampler sampler = {.analyse = sw_regression_analyse};

    return sw_sample_run(job, &sampler, figures, error);
}

const sw_estimator sw_kernel_estimator = {
    .name = "kernel", .least_calls = sw_sample_least_calls, .run = run};

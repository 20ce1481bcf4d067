#include "base/work.h"

#include "base/pool.h"

sw_work sw_work_slice(const sw_work *work, double from, double to)
{
    sw_work slice = *work;

    slice.start = work->start + from * work->span;
    slice.span = (to - from) * work->span;
    return slice;
}

sw_work sw_work_part(const sw_work *work, size_t number, size_t count)
{
    return sw_work_slice(work, (double)number / (double)count,
                         (double)(number + 1) / (double)count);
}

sw_work sw_work_stage(const sw_work *work, const char *stage)
{
    sw_work fresh = *work;

    fresh.stage = stage;
    fresh.start = 0;
    fresh.span = 1;
    return fresh;
}

shapwise_status sw_work_report(const sw_work *work, double fraction, shapwise_error *error)
{
    const bool stop = sw_on_pool_thread()
                          ? sw_pool_job_stopped()
                          : work->progress && work->progress(work->context, work->stage,
                                                             work->start + fraction * work->span);

    return stop ? sw_fail(error, SHAPWISE_CANCELLED, "cancelled") : SHAPWISE_OK;
}

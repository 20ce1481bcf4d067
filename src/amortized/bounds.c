/* From the members' scores to a t-interval or a range. */
#include "amortized/bounds.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/stats.h"

enum { MEMBER_SCORES_AT_ONCE = 1 << 20 };

sw_bounds sw_bounds_of(const sw_predictor *ensemble, bool range, double level)
{
    sw_bounds bounds = {.ensemble = ensemble,
                        .range = range,
                        .critical = sw_t_critical(level, (double)ensemble->n_members - 1),
                        .signature = *ensemble->signature};

    bounds.signature.n_outputs *= SW_PARTS;
    bounds.signature.outputs = NULL;
    bounds.signature.link = SW_LINK_IDENTITY;
    bounds.signature.two_classes = false;
    return bounds;
}

/* Reads one output of members[n_members][n_outputs], and sets it in parts[SW_PARTS][n_outputs]. */
static void bound_output(const sw_bounds *bounds, const double *members, double *parts)
{
    const size_t n_outputs = bounds->ensemble->signature->n_outputs;
    const size_t end = bounds->ensemble->n_members * n_outputs;
    const double count = (double)bounds->ensemble->n_members;
    double sum = 0, squares = 0, lower = members[0], upper = members[0];

    for (size_t i = 0; i < end; i += n_outputs) {
        sum += members[i];
        lower = members[i] < lower ? members[i] : lower;
        upper = members[i] > upper ? members[i] : upper;
    }

    const double mean = sum / count;

    if (!bounds->range || !isfinite(mean)) {
        for (size_t i = 0; i < end; i += n_outputs)
            squares += (members[i] - mean) * (members[i] - mean);

        const double half = bounds->critical * sqrt(squares / (count - 1) / count);
        const bool clip = sw_link_gives_probability(bounds->ensemble->signature->link);

        lower = clip && mean - half < 0 ? 0 : mean - half;
        upper = clip && mean + half > 1 ? 1 : mean + half;
    }
    parts[SW_MIDDLE * n_outputs] = (lower + upper) / 2;
    parts[SW_LOWER * n_outputs] = lower;
    parts[SW_UPPER * n_outputs] = upper;
}

static shapwise_status score_bounds(const void *context, const double *cells, size_t n_rows,
                                    const sw_work *work, double *scores, shapwise_error *error)
{
    const sw_bounds *bounds = context;
    const sw_predictor *ensemble = bounds->ensemble;
    const size_t n_outputs = ensemble->signature->n_outputs;
    const size_t row_size = ensemble->n_members * n_outputs;
    const size_t piece = sw_pieces(MEMBER_SCORES_AT_ONCE, row_size);
    double *members = sw_aligned_alloc(sw_min_size(piece, n_rows), row_size * sizeof *members);
    shapwise_status status = members ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t first = 0; first < n_rows && status == SHAPWISE_OK; first += piece) {
        const size_t count = sw_min_size(piece, n_rows - first);
        const sw_work part = sw_work_part(work, first / piece, sw_pieces(n_rows, piece));

        status = ensemble->score_members(ensemble->context,
                                         cells + first * ensemble->signature->n_columns, count,
                                         &part, members, error);
        for (size_t r = 0; r < count && status == SHAPWISE_OK; r++)
            for (size_t k = 0; k < n_outputs; k++)
                bound_output(bounds, members + r * row_size + k,
                             scores + (first + r) * SW_PARTS * n_outputs + k);
    }
    sw_free(members);
    return status;
}

sw_predictor sw_bounds_predictor(const sw_bounds *bounds)
{
    return (sw_predictor){
        .signature = &bounds->signature, .score = score_bounds, .context = bounds};
}

shapwise_status sw_predict_responses(const sw_predictor *predictor, const double *cells,
                                     size_t n_rows, const sw_work *work, double *responses,
                                     shapwise_error *error)
{
    const size_t n_outputs = predictor->signature->n_outputs;
    double *raw = sw_calloc(n_outputs, sizeof *raw);
    const shapwise_status status =
        raw ? predictor->score(predictor->context, cells, n_rows, work, responses, error)
            : sw_no_memory(error);

    for (size_t r = 0; r < n_rows && status == SHAPWISE_OK; r++) {
        memcpy(raw, responses + r * n_outputs, n_outputs * sizeof *raw);
        for (size_t k = 0; k < n_outputs; k++)
            responses[r * n_outputs + k] =
                sw_scale_score(predictor->signature->link, SW_SCALE_RESPONSE, raw, n_outputs, k);
    }
    sw_free(raw);
    return status;
}

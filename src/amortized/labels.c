#include "amortized/labels.h"

#include "amortized/surrogate_game.h"
#include "base/memory.h"
#include "base/pool.h"
#include "estimators/estimate.h"

typedef struct {
    const sw_trained *trained;
    const sw_examples *examples;
    size_t first;
    sw_request request;
    float *labels;
} job;

bool sw_labels_are_exact(size_t n_columns, size_t budget)
{
    return n_columns < 32 && (size_t)1 << n_columns <= 2 * budget;
}

static shapwise_status label_row(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const job *j = context;
    const sw_heads *heads = &j->trained->heads;
    const size_t row = j->first + task, n = j->examples->n_columns;
    float *labels = j->labels + row * sw_head_count(heads) * n;
    sw_request request = j->request;
    sw_arena arena = {0};
    sw_surrogate_game state;
    sw_game game;
    sw_estimate estimate;
    shapwise_status status = sw_surrogate_game_create(
        j->trained, NULL, j->examples->cells + row * n, &arena, &state, &game, error);

    (void)lane;
    request.seed = sw_mix(sw_mix(request.seed) + row);
    if (status == SHAPWISE_OK)
        status = sw_estimate_shapley(&game, &request, &arena, &estimate, error);
    for (size_t h = 0; status == SHAPWISE_OK && h < sw_head_count(heads); h++)
        for (size_t c = 0; c < n; c++)
            labels[h * n + c] = (float)(estimate.targets[h].shapley.values[c] /
                                        heads->scaling[h % heads->n_outputs].spread);
    sw_arena_free(&arena);
    return status;
}

shapwise_status sw_label_rows(const sw_trained *trained, const sw_examples *examples,
                              sw_row_span span, size_t budget, uint64_t seed, const sw_work *work,
                              float *labels, shapwise_error *error)
{
    const sw_heads *heads = &trained->heads;
    const bool exact = sw_labels_are_exact(examples->n_columns, budget);
    size_t *outputs = sw_calloc(sw_head_count(heads), sizeof *outputs);
    job j = {trained,
             examples,
             span.first,
             {.estimator = exact ? "exact" : "regression",
              .budget = exact ? 2 * budget : budget,
              .level = 0.95,
              .cheap_calls = true,
              .seed = seed,
              .scale = SW_SCALE_RAW,
              .n_targets = sw_head_count(heads),
              .outputs = outputs,
              .work.threads = 1},
             labels};

    if (!outputs)
        return sw_no_memory(error);
    for (size_t h = 0; h < sw_head_count(heads); h++)
        outputs[h] = sw_head_score(heads, h / heads->n_outputs, h % heads->n_outputs);

    const shapwise_status status = sw_pool_run(work, span.count, label_row, &j, error);

    sw_free(outputs);
    return status;
}

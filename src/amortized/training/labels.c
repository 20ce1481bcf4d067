/* Shapley values of the surrogate's game for many rows, by enumeration or else by paired
 * regression: to learn from, and to be judged by. */
#include "amortized/training/train.h"
#include "estimators/estimate.h"

typedef struct {
    const sw_trainer *trainer;
    size_t first;
    sw_request request;
} labelling;

bool sw_labels_are_exact(size_t n_columns, size_t budget)
{
    return n_columns < 32 && (size_t)1 << n_columns <= 2 * budget;
}

static shapwise_status label_row(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const labelling *j = context;
    const sw_heads *heads = &j->trainer->trained.heads;
    const size_t row = j->first + task, n = j->trainer->examples.n_columns;
    float *labels = j->trainer->labels + row * j->trainer->label_size;
    sw_request request = j->request;
    sw_arena arena = {0};
    sw_estimate estimate;
    const sw_game game =
        sw_surrogate_game(&j->trainer->trained, NULL, j->trainer->examples.cells + row * n, &arena);

    (void)lane;
    request.seed = sw_mix(sw_mix(request.seed) + row);

    const shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : sw_estimate_shapley(&game, &request, &arena, &estimate, error);

    for (size_t h = 0; status == SHAPWISE_OK && h < sw_head_count(heads); h++)
        for (size_t c = 0; c < n; c++)
            labels[h * n + c] = (float)(estimate.targets[h].shapley.values[c] /
                                        heads->scaling[h % heads->n_outputs].spread);
    sw_arena_free(&arena);
    return status;
}

static shapwise_status label_span(sw_trainer *t, sw_row_span span, size_t budget, const char *stage,
                                  shapwise_error *error)
{
    const sw_heads *heads = &t->trained.heads;
    const bool exact = sw_labels_are_exact(t->examples.n_columns, budget);
    const sw_work work = sw_work_stage(&t->given->work, stage);
    size_t *outputs = sw_arena_alloc(&t->trained.arena, sw_head_count(heads), sizeof *outputs);
    labelling j = {t,
                   span.first,
                   {.estimator = exact ? "exact" : "regression",
                    .budget = exact ? 2 * budget : budget,
                    .level = 0.95,
                    .cheap_calls = true,
                    .seed = t->given->preset.seed,
                    .scale = SW_SCALE_RAW,
                    .n_targets = sw_head_count(heads),
                    .outputs = outputs,
                    .work.threads = 1}};

    if (t->trained.arena.failed)
        return sw_no_memory(error);

    for (size_t h = 0; h < sw_head_count(heads); h++)
        outputs[h] = sw_head_score(heads, h / heads->n_outputs, h % heads->n_outputs);

    return sw_pool_run(&work, span.count, label_row, &j, error);
}

shapwise_status sw_label_rows(sw_trainer *t, shapwise_error *error)
{
    const sw_preset *preset = &t->given->preset;
    const sw_row_span held_out = {0, t->examples.n_reference};
    const sw_row_span taught = {t->examples.training.first,
                                preset->label_budget ? preset->epoch_rows : 0};

    t->n_labelled = taught.count ? taught.first + taught.count : held_out.count;
    t->labels = sw_arena_alloc(&t->trained.arena, t->n_labelled, t->label_size * sizeof(float));
    sw_trained_set_base(&t->trained);

    const shapwise_status status =
        label_span(t, held_out, preset->reference_budget, "Explaining the held-out rows", error);

    if (status != SHAPWISE_OK || sw_fit_is_done(&t->fits[SW_EXPLAINER_FIT]))
        return status;
    return label_span(t, taught, preset->label_budget, "Explaining the training rows", error);
}

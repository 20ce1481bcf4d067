/* Times whole training steps of the paper preset, for bench/amortized.py.
 *
 *     bench_amortized_steps MODEL ROWS THREADS OUTPUT
 *
 * Trains for one epoch, and prints the seconds a step of the surrogate and then of the explainers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amortized/training/train.h"
#include "base/system/process.h"
#include "formats/reader.h"

/* The first and the last report of an epoch: between them lie only training steps. */
typedef struct {
    double start, end, share;
} stopwatch;

static int watch(void *context, const char *stage, double fraction)
{
    stopwatch *fit = (stopwatch *)context + (strstr(stage, "explainer") != NULL);

    if (!strstr(stage, "epoch"))
        return 0;
    fit->end = sw_seconds_now();
    fit->start = fraction == 0 ? fit->end : fit->start;
    fit->share = fraction;
    return 0;
}

static shapwise_status train(const shapwise_model *model, const shapwise_rows *rows, size_t threads,
                             const char *path, shapwise_error *error)
{
    const shapwise_options options = {.preset = "paper", .epochs = 1, .level = 0.95};
    stopwatch fits[SW_FITS] = {{0}};
    sw_training training = {
        .model = &model->predictor,
        .model_name = model->name,
        .cells = rows->cells,
        .n_rows = rows->count,
        .preset = sw_preset_from_options(&options, rows->n_columns),
        .path = path,
        .work = {.threads = threads, .progress = watch, .context = fits, .span = 1}};

    /* What is not timed is kept short. */
    training.preset.reference_budget = 8 * rows->n_columns;
    training.preset.max_validation = 16;

    const size_t trained_rows = rows->count - rows->count / 8 - training.preset.max_validation;
    const double steps = (double)trained_rows / (double)training.preset.surrogate.batch;
    const shapwise_status status = sw_train(&training, error);

    for (size_t f = 0; f < SW_FITS && status == SHAPWISE_OK; f++)
        printf("%g\n", (fits[f].end - fits[f].start) / (fits[f].share * steps));
    return status;
}

int main(int argc, char **argv)
{
    shapwise_error error = {"usage: bench_amortized_steps MODEL ROWS THREADS OUTPUT"};
    shapwise_model *model = NULL;
    shapwise_rows *rows = NULL;
    const bool failed =
        argc != 5 || shapwise_model_load(argv[1], NULL, &model, &error) ||
        sw_read_stand_ins(model, argv[2], sw_default_options(NULL), &rows, &error) ||
        train(model, rows, strtoul(argv[3], NULL, 10), argv[4], &error);

    if (failed)
        (void)fprintf(stderr, "%s\n", error.message);
    shapwise_rows_free(rows);
    shapwise_model_free(model);
    return failed;
}

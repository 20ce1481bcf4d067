/* Times sampled probabilities on one thread: bench_walks MODEL BACKGROUND ROWS [plain]. With
 * "plain", each step of a walk is predicted by itself, as for any other model. Prints the CPU
 * seconds, set-up included, and the sum of all values' squared standard errors. */
#include <stdio.h>
#include <time.h>

#include "core/model.h"

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static shapwise_status read_rows(const shapwise_model *model, const char *path,
                                 shapwise_rows **rows, shapwise_error *error)
{
    shapwise_reader *reader = NULL;
    shapwise_status status = shapwise_reader_open(model, path, NULL, &reader, error);

    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(reader, SIZE_MAX, rows, error);
    shapwise_reader_free(reader);
    return status;
}

static double total_variance(const shapwise_results *results)
{
    const shapwise_record *record;
    double total = 0;

    for (size_t row = 0; (record = shapwise_results_get(results, row)); row++)
        for (size_t i = 0; i < record->n_features; i++)
            total += record->se[i] * record->se[i];
    return total;
}

int main(int argc, char **argv)
{
    shapwise_error error = {"usage: bench_walks MODEL BACKGROUND ROWS [plain]"};
    shapwise_options *options = NULL;
    shapwise_model *model = NULL;
    shapwise_rows *background = NULL, *rows = NULL;
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;
    bool failed = argc < 4 || shapwise_options_create(&options, &error) ||
                  shapwise_options_set(options, "scale", "probability", &error) ||
                  shapwise_options_set(options, "threads", "1", &error) ||
                  shapwise_model_load(argv[1], NULL, &model, &error) ||
                  read_rows(model, argv[2], &background, &error) ||
                  read_rows(model, argv[3], &rows, &error);
    const double start = now();

    if (!failed && argc > 4)
        model->predictor.walker = NULL;
    failed = failed || shapwise_explainer_create(model, background, options, &explainer, &error) ||
             shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, &results, &error);
    if (failed)
        (void)fprintf(stderr, "%s\n", error.message);
    else
        printf("%g %g\n", now() - start, total_variance(results));
    shapwise_results_free(results);
    shapwise_explainer_free(explainer);
    shapwise_rows_free(rows);
    shapwise_rows_free(background);
    shapwise_model_free(model);
    shapwise_options_free(options);
    return failed;
}

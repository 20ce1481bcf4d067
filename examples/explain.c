/* Explains one text:  cc explain.c $(pkg-config --cflags --libs shapwise) && ./a.out MODEL TEXT */
#include <shapwise.h>
#include <stdio.h>

static int print_record(const shapwise_record *record)
{
    if (record->error) {
        (void)fprintf(stderr, "%s\n", record->error);
        return 1;
    }
    printf("%s: %.4f\n", record->output, record->prediction);
    for (size_t i = 0; i < record->n_features; i++)
        printf("%-16s %+.4f  [%+.4f, %+.4f]\n", record->names[i], record->values[i], record->low[i],
               record->high[i]);
    return 0;
}

int main(int argc, char **argv)
{
    shapwise_error error = {"usage: explain MODEL TEXT"};
    shapwise_model *model = NULL;
    shapwise_explainer *explainer = NULL;
    shapwise_rows *rows = NULL;
    shapwise_results *results = NULL;
    int failed = argc != 3 || shapwise_model_load(argv[1], NULL, &model, &error) ||
                 shapwise_explainer_create(model, NULL, NULL, &explainer, &error) ||
                 shapwise_rows_create(&rows, &error) ||
                 shapwise_rows_add_text(rows, argv[2], NULL, &error) ||
                 shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, &results, &error);

    if (failed)
        (void)fprintf(stderr, "%s\n", error.message);
    else
        failed = print_record(shapwise_results_get(results, 0));
    shapwise_results_free(results);
    shapwise_rows_free(rows);
    shapwise_explainer_free(explainer);
    shapwise_model_free(model);
    return failed;
}

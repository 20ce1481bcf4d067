/* A program written against release 0.1. It calls every function, and sets every option.
 * Usage: program ROOT, in a folder where it may write. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <shapwise.h>

static shapwise_error error;
static const char *root;

static void check(int holds, const char *what, int line)
{
    if (!holds) {
        (void)fprintf(stderr, "line %d: %s (%s)\n", line, what, error.message);
        exit(1);
    }
}

#define CHECK(condition) check((condition) != 0, #condition, __LINE__)
#define OK(call) CHECK((call) == SHAPWISE_OK)
#define NEAR(a, b) CHECK(fabs((a) - (b)) < 1e-6)

/* Valid until the next call. */
static const char *in_root(const char *path)
{
    static char whole[4096];

    (void)snprintf(whole, sizeof whole, "%s/%s", root, path);
    return whole;
}

static shapwise_options *option(const char *name, const char *value)
{
    shapwise_options *options = NULL;

    OK(shapwise_options_create(&options, &error));
    OK(shapwise_options_set(options, name, value, &error));
    return options;
}

static double total(const shapwise_record *record)
{
    double sum = record->base;

    for (size_t i = 0; i < record->n_features; i++)
        sum += record->values[i];
    return sum;
}

static shapwise_results *explain(const shapwise_model *model, const shapwise_rows *stand_ins,
                                 shapwise_task task, const shapwise_rows *rows)
{
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;
    shapwise_options *options = task == SHAPWISE_DIAGNOSE ? option("baseline", "mask") : NULL;

    OK(shapwise_explainer_create(model, stand_ins, options, &explainer, &error));
    shapwise_options_free(options);
    CHECK(shapwise_explainer_batch_size(explainer) > 0);
    OK(shapwise_explainer_run(explainer, task, rows, &results, &error));
    shapwise_explainer_free(explainer);
    return results;
}

static void set_every_option(void)
{
    /* A name, and then the values that it takes. */
    static const char *const settings[] = {
        "model-name m",
        "revision main",
        "max-length 64",
        "activation auto softmax sigmoid none",
        "precision f32 bf16 int8",
        "iterations best all",
        "input-format auto text csv tsv jsonl",
        "encoding windows-1250",
        "text-column t",
        "pair-column p",
        "keep a,b c",
        "missing ?",
        "decimal auto point comma",
        "target predicted all",
        "scale probability log-odds raw",
        "estimator auto exact proxy regression permutation kernel unbiased-kernel",
        "budget 100",
        "tolerance 0.01",
        "interval auto none sampling ensemble bounds learned",
        "level 0.9",
        "baseline pad delete mask random conditional",
        "corpus c.txt",
        "language-model m",
        "samples 8",
        "candidates 4",
        "reweight none entropy greedy prior",
        "unit auto word token sentence",
        "background b.csv",
        "groups g.json",
        "prediction-interval t range",
        "index shapley asymmetric",
        "top-pairs 3",
        "top 10,20",
        "remove pad delete mask random",
        "reference r.jsonl",
        "per-row true false",
        "ceiling true false",
        "preset default paper",
        "epochs 2",
        "batch-size 8",
        "learning-rate 1e-3",
        "resume true false",
        "format pretty jsonl csv html",
        "summary true false",
        "color true false",
        "width 100",
        "seed 18446744073709551615",
        "threads 2"};
    shapwise_options *options = option("top_pairs", "1");

    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        char name[32], value[32];
        const char *rest = settings[i];
        size_t number = 0;
        int used = 0;

        CHECK(sscanf(rest, "%31s%n", name, &used) == 1);
        for (rest += used; sscanf(rest, "%31s%n", value, &used) == 1; rest += used)
            OK(shapwise_options_set(options, name, value, &error));
        while (shapwise_option_at(number) && strcmp(shapwise_option_at(number)->name, name) != 0)
            number++;
        CHECK(shapwise_option_at(number) && shapwise_option_at(number)->uses);
    }
    CHECK(shapwise_options_set(options, "budget", "many", NULL) == SHAPWISE_USAGE);
    shapwise_options_free(options);
}

/* Player 0 brings 1, and players 1 and 2 bring 4 together. */
static int play(void *context, const uint8_t *masks, size_t count, double *scores)
{
    for (size_t i = 0; i < count; i++, masks += 3)
        scores[i] = masks[0] + 4.0 * masks[1] * masks[2];
    return context != NULL;
}

static int cancel(void *context, const char *stage, double fraction)
{
    *(int *)context = stage && fraction >= 0 && fraction <= 1;
    return 1;
}

static void explain_a_game(void)
{
    shapwise_options *options = option("estimator", "exact");
    shapwise_results *results = NULL;
    int reported = 0;

    OK(shapwise_shapley(play, NULL, 3, 1, SHAPWISE_INTERACTIONS, options, &results, &error));

    const shapwise_record *record = shapwise_results_get(results, 0);

    CHECK(record->kind == SHAPWISE_RECORD_EXPLANATION && record->n_pairs == 3);
    for (size_t i = 0; i < 3; i++) {
        NEAR(record->values[i], i ? 2 : 1);
        NEAR(record->pair_values[i], record->pair_from[i] && record->pair_to[i] ? 4 : 0);
    }
    CHECK(shapwise_shapley(play, &reported, 3, 1, SHAPWISE_EXPLAIN, NULL, &results, NULL) ==
          SHAPWISE_CALLBACK);
    shapwise_options_set_progress(options, cancel, &reported);
    CHECK(shapwise_shapley(play, NULL, 3, 1, SHAPWISE_EXPLAIN, options, &results, NULL) ==
          SHAPWISE_CANCELLED);
    CHECK(reported);
    shapwise_results_free(results);
    shapwise_options_free(options);
}

static int weigh(void *context, const double *cells, size_t n_rows, double *scores)
{
    for (size_t i = 0; i < n_rows; i++)
        scores[i] = *(double *)context * cells[2 * i] + cells[2 * i + 1];
    return 0;
}

static shapwise_model *linear_model(double *slope)
{
    /* The size that the struct had, as a program that was compiled then gives it. */
    const shapwise_table_function function = {
        .size = offsetof(shapwise_table_function, context) + sizeof(void *),
        .name = "linear",
        .n_columns = 2,
        .columns = (const char *const[]){"age", "job"},
        .n_labels = (const size_t[]){0, 2},
        .labels = (const char *const *const[]){NULL, (const char *const[]){"cook", "nurse"}},
        .n_outputs = 1,
        .outputs = (const char *const[]){"pay"},
        .predict = weigh,
        .context = slope};
    shapwise_model *model = NULL;

    OK(shapwise_model_from_table_function(&function, &model, &error));
    return model;
}

static void explain_functions(void)
{
    double slopes[] = {1, 3}, cells[] = {5, NAN, 0, 0};
    shapwise_model *members[] = {linear_model(slopes), linear_model(slopes + 1)}, *mean = NULL;
    shapwise_rows *rows = NULL, *background = NULL;
    size_t positions[2];

    OK(shapwise_model_ensemble((const shapwise_model *const *)members, 2, NULL, &mean, &error));
    shapwise_model_free(members[0]);
    shapwise_model_free(members[1]);
    CHECK(shapwise_model_column_count(mean) == 2);
    OK(shapwise_model_find_columns(mean, (const char *const[]){"id", "job", "age"}, 3, positions,
                                   &error));
    CHECK(positions[0] == 2 && positions[1] == 1);
    OK(shapwise_model_encode_label(mean, 1, "nurse", &cells[1], &error));
    OK(shapwise_rows_create(&background, &error));
    OK(shapwise_rows_add_cells(background, cells + 2, 1, 2, &error));
    OK(shapwise_rows_create(&rows, &error));
    OK(shapwise_rows_add_cells(rows, cells, 2, 2, &error));
    OK(shapwise_rows_set_keep(rows, 0, "{\"id\": 7}", &error));
    OK(shapwise_rows_set_label(rows, 1, 1, "pilot", &error));
    OK(shapwise_rows_set_error(rows, 1, "torn", &error));
    shapwise_rows_renumber(rows, 10);

    shapwise_results *results = explain(mean, background, SHAPWISE_EXPLAIN, rows);
    const shapwise_record *good = shapwise_results_get(results, 0);
    const shapwise_record *bad = shapwise_results_get(results, 1);

    NEAR(good->values[0], 10);
    NEAR(good->values[1], 1);
    CHECK(good->index == 10 && strstr(good->keep, "7") && !strcmp(good->output, "pay"));
    CHECK(!strcmp(good->interval, "ensemble") && good->low[0] < 10 && good->high[0] > 10);
    CHECK(good->data[0] == 5 && !good->labels[0] && !strcmp(good->labels[1], "nurse"));
    CHECK(bad->kind == SHAPWISE_RECORD_ERROR && bad->index == 11 && !strcmp(bad->error, "torn"));
    CHECK(!shapwise_results_get(results, 2));
    shapwise_results_free(results);
    shapwise_rows_free(rows);
    shapwise_rows_free(background);
    shapwise_model_free(mean);
}

/* A text model whose tokens are letters, and whose score is the number of "a"s. */
static int encode(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2])
{
    (void)context, (void)pair, (void)truncated_at;
    *count = 0;
    for (int64_t at = 0; text[at]; at++)
        if (text[at] != ' ')
            tokens[(*count)++] = (shapwise_token){text[at], 0, 0, at, at + 1};
    return 0;
}

static int score(void *context, const int64_t (*tokens)[3], const int64_t *starts, size_t count,
                 double *scores)
{
    (void)context;
    for (size_t i = 0; i < count; i++) {
        scores[i] = 0;
        for (int64_t at = starts[i]; at < starts[i + 1]; at++)
            scores[i] += tokens[at][0] == 'a';
    }
    return 0;
}

static int decode(void *context, const int64_t *ids, size_t count, char *text, size_t size)
{
    (void)context;
    return snprintf(text, size, "%c", count ? (int)ids[0] : ' ') < 0;
}

static void explain_letters(void)
{
    const shapwise_text_function function = {.size = offsetof(shapwise_text_function, context) +
                                                     sizeof(void *),
                                             .name = "letters",
                                             .n_outputs = 1,
                                             .outputs = (const char *const[]){"as"},
                                             .activation = "none",
                                             .max_tokens = 64,
                                             .mask_id = -1,
                                             .encode = encode,
                                             .score = score,
                                             .decode = decode};
    shapwise_model *model = NULL;
    shapwise_rows *rows = NULL;

    OK(shapwise_model_from_text_function(&function, &model, &error));
    OK(shapwise_rows_create(&rows, &error));
    OK(shapwise_rows_add_text(rows, "a banana split", NULL, &error));
    OK(shapwise_rows_set_words(rows, 0, (const char *const[]){"a banana", "split"}, 2, &error));

    shapwise_results *results = explain(model, NULL, SHAPWISE_EXPLAIN, rows);
    const shapwise_record *record = shapwise_results_get(results, 0);

    CHECK(record->n_features == 2 && record->start[1] == 9 && record->end[1] == 14);
    NEAR(record->values[0], 4);
    NEAR(record->values[1], 0);
    shapwise_results_free(results);
    shapwise_rows_free(rows);
    shapwise_model_free(model);
}

static int write_to(void *file, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) != size;
}

/* Writes results to a file, and reads them back. */
static shapwise_results *stored(const shapwise_results *results)
{
    FILE *file = fopen("results.jsonl", "wb");
    shapwise_writer *writer = NULL;
    shapwise_results *loaded = NULL;

    CHECK(file);
    OK(shapwise_writer_create(NULL, write_to, file, &writer, &error));
    OK(shapwise_writer_write(writer, results, 0, shapwise_results_count(results), &error));
    OK(shapwise_writer_finish(writer, &error));
    shapwise_writer_free(writer);
    CHECK(fclose(file) == 0);
    OK(shapwise_results_load("results.jsonl", NULL, &loaded, &error));
    return loaded;
}

static void explain_texts(void)
{
    static const char other[] = "{\"text\": \"plot is fun\", \"text_pair\": \"cast\", \"words\": "
                                "[\"plot\", \"is\", \"fun\", \"cast\"], \"scores\": [1, 2, 3, 4]}";
    shapwise_model *model = NULL;
    shapwise_rows *rows = NULL;
    shapwise_results *facts = NULL, *theirs = NULL, *scores = NULL;

    OK(shapwise_model_load(in_root("tests/fixtures/checkpoints/bert"), NULL, &model, &error));
    OK(shapwise_model_describe(model, NULL, &facts, &error));
    CHECK(strstr(shapwise_results_get(facts, 0)->details, shapwise_version()));
    OK(shapwise_rows_create(&rows, &error));
    OK(shapwise_rows_add_text(rows, "plot is fun", "cast", &error));

    shapwise_results *results = explain(model, NULL, SHAPWISE_EXPLAIN, rows);
    shapwise_results *diagnosis = explain(model, NULL, SHAPWISE_DIAGNOSE, rows);
    shapwise_results *loaded = stored(results);
    const shapwise_record *record = shapwise_results_get(loaded, 0);

    CHECK(record->n_features == 4 && record->side[3] == 1 && !strcmp(record->names[3], "cast"));
    CHECK(record->values[2] == shapwise_results_get(results, 0)->values[2]);
    CHECK(record->additive && record->truncated_at == -1 && record->level == 0.95);
    NEAR(total(record), record->prediction);
    CHECK(shapwise_results_get(diagnosis, 0)->kind == SHAPWISE_RECORD_DIAGNOSIS);
    OK(shapwise_results_parse(other, strlen(other), NULL, &theirs, &error));
    OK(shapwise_evaluate(model, (const shapwise_results *const[]){loaded, theirs},
                         (const char *const[]){"ours", "theirs"}, 2, NULL, NULL, &scores, &error));
    CHECK(shapwise_results_get(scores, 0)->kind == SHAPWISE_RECORD_EVALUATION);
    CHECK(strstr(shapwise_results_get(scores, 0)->details, "\"comprehensiveness\""));
    shapwise_results_free(scores);
    shapwise_results_free(theirs);
    shapwise_results_free(loaded);
    shapwise_results_free(diagnosis);
    shapwise_results_free(results);
    shapwise_results_free(facts);
    shapwise_rows_free(rows);
    shapwise_model_free(model);
}

static shapwise_model *saved_and_parsed(const shapwise_model *model)
{
    static char bytes[1 << 16];
    shapwise_model *copy = NULL;

    OK(shapwise_model_save(model, "forest.safetensors", &error));

    FILE *file = fopen("forest.safetensors", "rb");

    CHECK(file);
    OK(shapwise_model_parse("copy", bytes, fread(bytes, 1, sizeof bytes, file), NULL, &copy,
                            &error));
    CHECK(fclose(file) == 0);
    return copy;
}

static void train_an_explainer(const shapwise_model *model)
{
    shapwise_options *options = option("epochs", "1");
    shapwise_model *trained = NULL;
    shapwise_rows *rows = NULL;

    OK(shapwise_rows_create(&rows, &error));
    for (int i = 0; i < 100; i++)
        OK(shapwise_rows_add_cells(rows, (const double[]){sin(i), cos(3 * i)}, 1, 2, &error));
    OK(shapwise_model_train(model, rows, options, "explainer.safetensors", &error));
    OK(shapwise_model_load_trained("explainer.safetensors", model, &trained, &error));

    shapwise_results *results = explain(trained, NULL, SHAPWISE_EXPLAIN, rows);

    CHECK(shapwise_results_count(results) == 100);
    NEAR(total(shapwise_results_get(results, 0)), shapwise_results_get(results, 0)->prediction);
    shapwise_results_free(results);
    shapwise_model_free(trained);
    shapwise_rows_free(rows);
    shapwise_options_free(options);
}

static void explain_a_forest(void)
{
    shapwise_model *model = NULL;
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    shapwise_results *predicted = NULL;

    CHECK(shapwise_model_load("absent.json", NULL, &model, NULL) == SHAPWISE_IO);
    CHECK(shapwise_model_parse("torn", "{", 1, NULL, &model, NULL) == SHAPWISE_INVALID);
    OK(shapwise_model_load(in_root("tests/compat/stored/forest-1-bagged.safetensors"), NULL, &model,
                           &error));
    OK(shapwise_reader_open(model, in_root("tests/compat/stored/rows.csv"), NULL, &reader, &error));
    OK(shapwise_reader_next(reader, 100, &rows, &error));
    CHECK(shapwise_rows_count(rows) == 3 && shapwise_reader_fraction(reader) == 1);
    shapwise_reader_free(reader);
    OK(shapwise_predict(model, rows, NULL, &predicted, &error));

    shapwise_model *copy = saved_and_parsed(model);
    shapwise_results *results = explain(copy, NULL, SHAPWISE_EXPLAIN, rows);
    const shapwise_record *record = shapwise_results_get(results, 1);

    CHECK(shapwise_results_get(predicted, 1)->kind == SHAPWISE_RECORD_PREDICTION);
    CHECK(!strcmp(record->output, "yes") && !strcmp(record->scale, "probability"));
    CHECK(isnan(record->data[1]));
    NEAR(total(record), shapwise_results_get(predicted, 1)->values[1]);
    train_an_explainer(model);
    shapwise_results_free(results);
    shapwise_results_free(predicted);
    shapwise_rows_free(rows);
    shapwise_model_free(copy);
    shapwise_model_free(model);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    root = argv[1];
    set_every_option();
    explain_a_game();
    explain_functions();
    explain_letters();
    explain_texts();
    explain_a_forest();
    return 0;
}

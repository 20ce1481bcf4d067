/* Texts and tables. An input's first byte picks the model, the options and the file's name. */
#include <string.h>

#include "base/json_read.h"
#include "base/utf8.h"
#include "core/model.h"
#include "fuzz/harness.h"

enum { TEXTS, NAMED, UNNAMED, N_MODELS, N_OPTIONS = 4 };

static const char *const names[] = {"rows", "rows.csv", "rows.tsv", "rows.jsonl"};

void fuzz_add_seeds(void)
{
    static const char *const files[] = {
        "plot is fun\r\nbut confusing, caf\xE9\n",
        "Reviews\n\nid,Text,text_pair\n1,\"so \"\"good\"\",\nreally\",é\n2,dull,\n",
        "text\tid\n\"Jaws\" is fun\t1\nit is 5\" long\t2\n",
        "{\"text\": \"not bad\", \"words\": [\"not\", \"bad\"], \"id\": [1]}\n# c\n{\"TEXT\": "
        "\"a\"}\n",
        "sep=;\n;id;Age;job; debt\n0;a;1.200,5;cook;NA\n;;;;\n1;b;1 "
        "200;\"x;y\";1,5e3\nTotal;;1;;2\n",
        "age,job,debt,id\n\"1,200.5\",2.0,true,7\n-1e-3,?,inf,8\n",
        "{\"age\": 1, \"job\": \"cook\", \"debt\": null, \"id\": 2}\n{\"age\": \"1,5\", \"job\": "
        "2}\n",
        "1,2,3\n4,,6\n"};
    sw_buffer seed = {0};

    for (size_t i = 0; i < SW_LENGTH(files); i++) {
        for (size_t wide = 0; wide < 2; wide++) {
            sw_buffer_add_char(&seed, (char)(i < 4 ? TEXTS : i < 7 ? NAMED : UNNAMED));
            sw_buffer_add_text(&seed, wide ? "\xFF\xFE" : "");
            for (const char *at = files[i]; *at; at++)
                sw_buffer_add(&seed, (const char[]){*at, 0}, 1 + wide);
            fuzz_add_seed(&seed);
        }
    }
}

static const shapwise_model *model_for(size_t number)
{
    static const char *const jobs[] = {"cook", "2", "NA", "Café"};
    static const sw_column columns[] = {
        {.name = "age"},
        {.name = "job", .n_labels = 4, .labels = jobs, .unseen = 4, .categorical = true},
        {.name = "debt"}};
    static shapwise_model models[N_MODELS] = {
        [TEXTS] = {.references = 1},
        [NAMED] = {.references = 1, .signature = {.n_columns = 3, .columns = columns}},
        [UNNAMED] = {.references = 1,
                     .signature = {.n_columns = 3, .columns = columns, .unnamed = true}}};

    return &models[number];
}

static void require_text(const char *text)
{
    fuzz_require(!text || sw_utf8_valid_size(text, strlen(text)) == strlen(text));
}

static void check_row(const sw_row *row, size_t n_columns)
{
    json_object *kept = NULL;
    sw_buffer json = {0};

    fuzz_require(row->error || n_columns || row->text);
    require_text(row->error);
    require_text(row->text);
    require_text(row->text_pair);
    for (size_t i = 0; i < row->n_words; i++)
        require_text(row->words[i]);
    for (size_t i = 0; row->labels && i < n_columns; i++)
        require_text(row->labels[i]);
    sw_value_write(row->keep, &json);
    fuzz_require(!row->keep || !sw_json_parse(json.bytes, json.size, &kept, &fuzz_error));
    sw_buffer_free(&json);
    json_object_put(kept);
}

void fuzz_run(sw_span input)
{
    static const shapwise_options *options[N_OPTIONS];
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;

    if (!options[1]) {
        options[1] = fuzz_options("keep", "id", NULL);
        options[2] = fuzz_options("encoding", "cp932", "input-format", "tsv", NULL);
        options[3] = fuzz_options("encoding", "utf-16", NULL);
    }
    if (input.size == 0)
        return;

    const size_t choice = (uint8_t)input.bytes[0];
    const char *path = fuzz_write(names[choice / N_MODELS / N_OPTIONS % SW_LENGTH(names)],
                                  (sw_span){input.bytes + 1, input.size - 1});
    bool more = fuzz_accepted(shapwise_reader_open(model_for(choice % N_MODELS), path,
                                                   options[choice / N_MODELS % N_OPTIONS], &reader,
                                                   &fuzz_error));

    while (more && fuzz_accepted(shapwise_reader_next(reader, 7, &rows, &fuzz_error))) {
        for (size_t i = 0; i < rows->count; i++)
            check_row(&rows->items[i], rows->n_columns);
        more = rows->count > 0;
        shapwise_rows_free(rows);
    }
    shapwise_reader_free(reader);
}

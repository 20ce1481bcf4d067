/* Every reader gives the clean file's result, for each layout in each encoding and line end. */
#include <string.h>

#include "formats/reader.h"
#include "support/check.h"
#include "support/system.h"
#include "tabular/records.h"

static const char *const jobs[] = {"cook", "café"};
static const sw_column columns[] = {
    {.name = "age"},
    {.name = "net pay"},
    {.name = "métier", .categorical = true, .n_labels = 2, .labels = jobs}};

/* Reading needs only a model's signature. The spare reference keeps it from being freed. */
static shapwise_model table = {.references = 1, .signature = {.n_columns = 3, .columns = columns}};
static shapwise_model texts = {.references = 1};

/* Puts what it read into words. */
typedef shapwise_status (*reader_fn)(const char *path, sw_buffer *out);

static shapwise_status read_rows(const shapwise_model *model, const char *path, bool stand_ins,
                                 sw_buffer *out)
{
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    shapwise_status status = stand_ins
                                 ? sw_read_stand_ins(model, path, NULL, &rows, &test_error)
                                 : shapwise_reader_open(model, path, NULL, &reader, &test_error);

    if (reader)
        status = shapwise_reader_next(reader, 100, &rows, &test_error);
    for (size_t r = 0; rows && r < rows->count; r++) {
        const sw_row *row = &rows->items[r];

        sw_buffer_add_text(out, row->error ? row->error : row->text ? row->text : "");
        for (size_t c = 0; c < rows->n_columns; c++)
            sw_buffer_printf(out, "%g|", rows->cells[r * rows->n_columns + c]);
        sw_buffer_printf(out, "<%s>", row->text_pair ? row->text_pair : "");
    }
    shapwise_rows_free(rows);
    shapwise_reader_free(reader);
    return status;
}

static shapwise_status read_table(const char *path, sw_buffer *out)
{
    return read_rows(&table, path, false, out);
}

static shapwise_status read_background(const char *path, sw_buffer *out)
{
    return read_rows(&table, path, true, out);
}

static shapwise_status read_texts(const char *path, sw_buffer *out)
{
    return read_rows(&texts, path, false, out);
}

static shapwise_status read_corpus(const char *path, sw_buffer *out)
{
    return read_rows(&texts, path, true, out);
}

/* References are read by the same function. */
static shapwise_status read_results(const char *path, sw_buffer *out)
{
    shapwise_results *results = NULL;
    const shapwise_status status = shapwise_results_load(path, NULL, &results, &test_error);

    for (size_t i = 0; i < shapwise_results_count(results); i++) {
        const shapwise_record *record = shapwise_results_get(results, i);

        sw_buffer_printf(out, "%d:%s<%s>", (int)record->index,
                         record->error ? record->error : record->text,
                         record->text_pair ? record->text_pair : "");
        for (size_t k = 0; k < record->n_features; k++)
            sw_buffer_printf(out, "%s=%g|", record->names[k], record->values[k]);
    }
    shapwise_results_free(results);
    return status;
}

static shapwise_status read_groups(const char *path, sw_buffer *out)
{
    sw_arena arena = {0};
    sw_table_players players;
    const shapwise_status status =
        sw_table_players_read(&table.signature, path, &arena, &players, &test_error);

    for (size_t c = 0; status == SHAPWISE_OK && c < SW_LENGTH(columns); c++)
        sw_buffer_printf(out, "%s|", players.names[players.groups.player[c]]);
    sw_arena_free(&arena);
    return status;
}

/* The system converts, so that the product's decoders meet an independent encoder. */
static const char *save(const char *name, const char *content, const char *encoding,
                        const char *mark, const char *line_end)
{
    sw_buffer text = {0}, bytes = {0};

    sw_buffer_add_text(&text, mark);
    for (; *content; content++)
        sw_buffer_add(&text, *content == '\n' ? line_end : content,
                      *content == '\n' ? strlen(line_end) : 1);
    encode_text(sw_buffer_text(&text), encoding, &bytes);

    const char *path = scratch_file(name, bytes.bytes, bytes.size);

    sw_buffer_free(&text);
    sw_buffer_free(&bytes);
    return path;
}

static void check(reader_fn read, const char *name, const char *content, const char *expected)
{
    static const char *const encodings[][2] = {{"UTF-8", ""},
                                               {"UTF-8", "\uFEFF"},
                                               {"UTF-16LE", "\uFEFF"},
                                               {"UTF-16BE", "\uFEFF"},
                                               {"UTF-32LE", "\uFEFF"}};
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};

    for (size_t e = 0; e < SW_LENGTH(encodings); e++) {
        for (size_t l = 0; l < SW_LENGTH(line_ends); l++) {
            sw_buffer out = {0};

            if (read(save(name, content, encodings[e][0], encodings[e][1], line_ends[l]), &out))
                sw_buffer_add_text(&out, test_error.message);
            if (strcmp(sw_buffer_text(&out), expected) != 0)
                fail_msg("%s\nas %s, with line end %zu, gives: %s", content, encodings[e][0], l,
                         sw_buffer_text(&out));
            sw_buffer_free(&out);
        }
    }
}

static void tables_and_backgrounds(void **state)
{
    static const char *const files[][2] = {
        {"a.csv", "age,net pay,métier\n30,1200.5,cook\n41,,café\n"},
        {"a.csv", "age;net pay;métier\n30;1200,5;cook\n41;;café\n"},
        {"a.txt", "age\tnet pay\tmétier\n30\t1.200,5\tcook\n41\t\tcafé"},
        {"a.csv", "note,age,\"net\npay\",métier\n\"a\n\nb\",30,1200.5,cook\n,41,,café\n"},
        {"a.tsv", "note\tage\tnet pay\tmétier\n\"a\t30\t1200.5\tcook\n5\"\t41\t\tcafé\n"},
        {"a.csv", "Staff in März,,\n\nage,net pay,métier\n\n30,1200.5,cook\n,,\n41,,café\n\n"},
        {"a.csv", " AGE,Net  Pay ,MÉTIER\n30,1200.5,cook\n41,,café\n"},
        {"a.csv", ",age,net pay,métier\n0,30,1200.5,cook\n1,41,,café\n"},
        {"a.csv", "Staff\n\n;Age ;NET PAY;Métier\n0;30;1 200,5;cook\n;;;\n1;41;;café\n"},
        {"a.jsonl", "Staff\n\n{\"Age\": 30, \"net pay\": \"1200,5\", \"métier\": \"cook\"}\n\n"
                    "{\"age\": 41, \"Net Pay \": null, \"métier\": \"café\"}\n"}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(files); i++) {
        check(read_table, files[i][0], files[i][1], "30|1200.5|0|<>41|nan|1|<>");
        check(read_background, files[i][0], files[i][1], "30|1200.5|0|<>41|nan|1|<>");
    }
}

#define PAIRS "it’s a café, no<yes; sure>\"Jaws\" is 5€<>"

static void texts_and_corpora(void **state)
{
    static const char *const files[][3] = {
        {"a.txt", "\nit’s a café, no\n\n\"Jaws\" is 5€", "it’s a café, no<>\"Jaws\" is 5€<>"},
        {"a.csv", "text,text_pair\n\"it’s a café, no\",yes; sure\n\"\"\"Jaws\"\" is 5€\",\n",
         PAIRS},
        {"a.csv", "text;text_pair\nit’s a café, no;\"yes; sure\"\n\"\"\"Jaws\"\" is 5€\";\n",
         PAIRS},
        {"a.tsv", "text\ttext_pair\nit’s a café, no\tyes; sure\n\"Jaws\" is 5€\t\n", PAIRS},
        {"a.tsv", "\"text\"\n\"a café\"\n\"so so\"\n", "a café<>so so<>"},
        {"a.csv", "Made on,2024-01-02\ntext,label\na café,yes\nso so,no\n", "a café<>so so<>"},
        {"a.tsv", "Year\t2024\n\ttext\n0\ta café\n1\tso so\n", "a café<>so so<>"},
        {"a.txt", "# ours; new\nid;text\n0;a café\n1;so so\n", "a café<>so so<>"},
        {"a.txt", "Reviews\nText ,id\na café,0\n", "a café<>"},
        {"a.csv", "Reviews,\n,Text\n0,a café\n1,so so\n", "a café<>so so<>"},
        {"a.csv", "id,text\n1,text\n2,a café\n3,so so\n", "text<>a café<>so so<>"},
        {"a.tsv",
         "Reviews\n\n\t Text\tTEXT PAIR\n0\tit’s a café, no\tyes; sure\n\t\t\n"
         "1\t\"Jaws\" is 5€\t\n",
         PAIRS},
        {"a.jsonl",
         "Reviews\n{\"Text\": \"it’s a café, no\", \"Text Pair\": \"yes; sure\"}\n\n"
         "{\"text \": \"\\\"Jaws\\\" is 5€\"}\n",
         PAIRS}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(files); i++) {
        check(read_texts, files[i][0], files[i][1], files[i][2]);
        check(read_corpus, files[i][0], files[i][1], files[i][2]);
    }
}

static void a_doubtful_header_is_refused(void **state)
{
    static const char *const files[] = {"great film,yes\nbad plot,no\nso much fun,yes\n",
                                        "这部电影非常好看\n我不喜欢这个故事\n",
                                        "Made on,2024-01-02\nreview,label\na café,yes\nso so,no\n",
                                        "Reviews\nid, Text\n0, a café\n",
                                        "id,review\n1,text\n2,a café\n3,so so\n",
                                        "Reviews, 2024\n\nreview\na café\nso so\n"};
    sw_buffer out = {0};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(files); i++)
        assert_fails(read_texts(scratch_text("a.csv", files[i]), &out), SHAPWISE_INVALID,
                     "--header no");
}

#define OURS                                                                                       \
    "{\"text\": \"a café\", \"features\": [{\"name\": \"café\", \"start\": 2, \"end\": 6, "      \
    "\"value\": 0.5}]}"
#define RATED "{\"text\": \"no\", \"text_pair\": \"né\", \"words\": [\"né\"], \"scores\": [2]}"

static void results_and_references(void **state)
{
    static const char *const files[] = {
        OURS "\n" RATED "\n", "Ratings of 3 March, by model\n\n" OURS "\n \n" RATED,
        "[\n" OURS ",\n" RATED "\n]\n",
        OURS
        "\n{\"Text\": \"no\", \"Text Pair\": \"né\", \" words\": [\"né\"], \"SCORES\": [2]}\n"};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(files); i++)
        check(read_results, "a.jsonl", files[i], "0:a café<>café=0.5|1:no<né>né=2|");
}

static void a_damaged_first_line_is_no_title(void **state)
{
    sw_buffer out = {0};

    (void)state;
    assert_ok(read_results(scratch_text("a.jsonl", "0.5}]}\n" RATED), &out));
    assert_contains(out.bytes, "0:line 1: invalid JSON");
    assert_fails(read_results(scratch_text("a.jsonl", "only\nwords\n"), &out), SHAPWISE_INVALID,
                 "no line of results");
    sw_buffer_free(&out);
}

static void groups(void **state)
{
    sw_buffer out = {0};

    (void)state;
    check(read_groups, "a.json", "{\n \"rôle\": [\"net pay\",\n\n \"métier\"]\n}\n",
          "age|rôle|rôle|");
    check(read_groups, "a.json", "{\"rôle\": [\" Net_Pay\", \"MÉTIER\"]}", "age|rôle|rôle|");
    assert_fails(read_groups("{\"a\": [0], \"a\": [1]}", &out), SHAPWISE_USAGE, "the same name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_and_backgrounds),
                                       cmocka_unit_test(texts_and_corpora),
                                       cmocka_unit_test(a_doubtful_header_is_refused),
                                       cmocka_unit_test(results_and_references),
                                       cmocka_unit_test(a_damaged_first_line_is_no_title),
                                       cmocka_unit_test(groups)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

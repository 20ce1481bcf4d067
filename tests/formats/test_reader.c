/* Each case is a file, and its rows in short: fields between "|", each row ending in ";". */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "formats/reader.h"
#include "support/check.h"
#include "support/system.h"

static const char *const jobs[] = {"cook", "NA", "café", "2"};
static const sw_column columns[] = {
    {.name = "age"},
    {.name = "net_pay"},
    {.name = "job", .categorical = true, .n_labels = 4, .labels = jobs, .unseen = 99}};
static const sw_column made_up[] = {{.name = "x0"}, {.name = "x1"}, {.name = "x2"}};

/* Reading needs only a model's signature. The spare reference keeps it from being freed. */
static shapwise_model table = {.references = 1, .signature = {.n_columns = 3, .columns = columns}};
static shapwise_model unnamed = {
    .references = 1, .signature = {.n_columns = 3, .columns = made_up, .unnamed = true}};
static shapwise_model texts = {.references = 1};

typedef struct {
    const char *name, *content, *settings;
    const char *expected; /* the rows; a bad one is "!". After "^", words from a message */
} reading;

static void describe(const shapwise_rows *rows, sw_buffer *out, sw_buffer *messages)
{
    for (size_t r = 0; r < rows->count; r++) {
        const sw_row *row = &rows->items[r];

        if (row->error)
            sw_buffer_printf(messages, "%s\n", row->error);
        sw_buffer_add_text(out, row->error ? "!" : row->text ? row->text : "");
        for (size_t c = 0; !row->error && c < rows->n_columns; c++)
            sw_buffer_printf(out, "%s%.10g", c ? "|" : "", rows->cells[r * rows->n_columns + c]);
        if (row->text_pair || row->labels)
            sw_buffer_printf(out, "|%s", row->labels ? row->labels[2] : row->text_pair);
        for (size_t w = 0; w < row->n_words; w++)
            sw_buffer_printf(out, "[%s]", row->words[w]);
        sw_buffer_printf(out, "%s;", row->keep ? json_of(row->keep) : "");
    }
}

static bool prefetching;

static shapwise_status read_rows(const shapwise_model *model, const char *path,
                                 const shapwise_options *options, sw_buffer *out,
                                 sw_buffer *messages)
{
    shapwise_reader *reader = NULL;
    shapwise_status status = shapwise_reader_open(model, path, options, &reader, &test_error);

    for (size_t count = 1, total = 0; status == SHAPWISE_OK && count; total += count) {
        shapwise_rows *rows = NULL;

        status = shapwise_reader_next(reader, 2, &rows, &test_error);
        if (prefetching)
            shapwise_reader_prefetch(reader, 1 + total % 4 / 2); /* all of a batch, or a part */
        if ((count = shapwise_rows_count(rows))) {
            assert_int_equal(rows->items[0].index, total);
            describe(rows, out, messages);
        }
        shapwise_rows_free(rows);
    }
    shapwise_reader_free(reader);
    return status;
}

static void check_file(const shapwise_model *model, const char *path, const char *settings,
                       const char *expected)
{
    shapwise_options *options = test_options(settings ? settings : "");
    const char *words = strchr(expected, '^');
    sw_buffer out = {0}, messages = {0};

    assert_ok(shapwise_options_set(options, "threads", "2", &test_error));
    if (read_rows(model, path, options, &out, &messages) != SHAPWISE_OK)
        sw_buffer_add_text(&messages, test_error.message);
    if (words && strstr(sw_buffer_text(&messages), words + 1))
        sw_buffer_add_text(&out, words);
    else if (messages.size)
        sw_buffer_printf(&out, "^%s", messages.bytes);
    assert_string_equal(sw_buffer_text(&out), expected);
    sw_buffer_free(&out);
    sw_buffer_free(&messages);
    shapwise_options_free(options);
}

static const char *pipe_of(const char *content)
{
    feed_standard_input(content, strlen(content));
    return "-";
}

static void check_all(const shapwise_model *model, const reading *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const reading *at = &cases[i];

        check_file(model, scratch_text(at->name, at->content), at->settings, at->expected);
        if (at->expected[0] != '^') /* only a refusal may rest on the file's name */
            check_file(model, pipe_of(at->content), at->settings, at->expected);
    }
}

#define HEAD "age,net_pay,job\n"
#define CLEAN "30|1200.5|0;41|nan|2;"

static const reading same_table[] = {
    {"a.csv", HEAD "30,1200.5,cook\n41,,café\n", NULL, CLEAN},
    {"a.csv", "\uFEFFage,net_pay,job\r\n30,1200.5,cook\r\n41,?,café", NULL, CLEAN},
    {"a.csv", "age,net_pay,job\r30,1200.5,cook\r41,NA,café\r\x1A", NULL, CLEAN},
    {"a.csv", "sep=;\nage;net_pay;job\n30;1.200,5;cook\n;;\n41;#N/A;café\n", NULL, CLEAN},
    {"a.txt", "age\tnet_pay\tjob\n30\t1 200,5\tcook\n41\t\tcafé\n", NULL, CLEAN},
    {"a", "job|id|net_pay|age\ncook|a|1'200.5|+30\ncafé|b|null|4.1e1\n", NULL, CLEAN},
    {"a.csv", "Age\nMade on,Monday,\n\n" HEAD "\n30,\"1,200.5\",cook\n  \n41,,café\n\n", NULL,
     CLEAN},
    {"a.csv", " AGE , Net  Pay,Job\n30 , 1200.5,cook\n41, ,café\n", NULL, CLEAN},
    {"a.csv", "," HEAD "0,30,1200.5,cook\n1,41,,café\n", NULL, CLEAN},
    {"a.csv", "\"age\",\"net_pay\",\"job\"\n\"1\",30,1200.5,\"cook\"\n\"2\",41,NA,\"café\"\n", NULL,
     CLEAN},
    {"a.csv", HEAD "30,1200.5,cook,\n41,,café,\n", NULL, CLEAN},
    {"a.csv", "```csv\n" HEAD "30,1200.5,cook\n\uFEFF" HEAD "41,,café\n```\n", NULL, CLEAN},
    {"a.csv", HEAD "30,1200.5,cook\n41,-999.0,café\n", "missing=-999", CLEAN},
    {"a.csv", HEAD "30,1200.5,cook\n41,-,café\n", "missing=-", CLEAN},
    {"a",
     "{\"age\": 30, \"net_pay\": \"1200.5\", \"job\": \"cook\"}\n# note\n\n{\"job\": "
     "\"caf\\u00e9\", \"age\": 41, \"net_pay\": null}",
     NULL, CLEAN},
    {"a.json",
     "[\n{\"Age\": 30, \"Net pay\": 1200.5, \"job\": \"cook\"},\n{\"Age\": 41, \"Net pay\": NaN, "
     "\"job\": \"café\"}\n]",
     NULL, CLEAN},
    {"a.csv", "age, net_pay, job\n30, 1200.5, cook\n41, , café\n", NULL, CLEAN},
    {"a.csv", "_age,net__pay_,job\n30,1200.5,cook\n41,,café\n", NULL, CLEAN},
    {"a.jsonl", HEAD "30,1200.5,cook\n# checked, twice\n41,,café\n\nSource: our staff\n", NULL,
     CLEAN},
    {"a.csv", HEAD "30,1200.5,cook\n41,,café\n,,\nMade on 3 May, by us\n(2 rows)\n", NULL, CLEAN},
    {"a.csv", "id," HEAD "a,30,1200.5,cook\nb,41,,café\nTotal:,71,1200.5,\n\nend\n", NULL, CLEAN},
    {"a.csv", "job,age,net_pay\ncook,30,1200.5\ncafé,41,\n\nGrand Total,71,\n", NULL, CLEAN}};

static void a_table_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    check_all(&table, same_table, SW_LENGTH(same_table));
}

static void nothing_in_a_table_is_guessed(void **state)
{
    static const reading cases[] = {
        {"a.csv", HEAD "1,\"1,234\",cook\n2,3,cook\n", NULL, "!;2|3|0;^--decimal"},
        {"a.csv", HEAD "1,\"1,234\",cook\n", "decimal=comma", "1|1.234|0;"},
        {"a.csv", HEAD "1,\"1,234\",cook\n", "decimal=point", "1|1234|0;"},
        {"a.csv", HEAD "1,\"1,234\",cook\n2,0.5,cook\n", NULL, "1|1234|0;2|0.5|0;"},
        {"a.csv", HEAD "1,1.234,cook\n", NULL, "1|1.234|0;"},
        {"a.csv", HEAD "1,1.234,cook\n2,\"0,5\",cook\n", NULL, "!;2|0.5|0;^--decimal"},
        {"a.csv", "age;net_pay;job\n1;1.234;cook\n", NULL, "!;^--decimal"},
        {"a.csv", "age;net_pay;job\n0,5;1.234;cook\n1,234;0;cook\n", NULL, "0.5|1234|0;1.234|0|0;"},
        {"a.tsv", "age\tnet_pay\tjob\n1\t42.600\tcook\n", NULL,
         "!;^42.6 with --decimal point, and 42600 with"},
        {"a.tsv", "age\tnet_pay\tjob\tr\n1\t42.600\tcook\t4,5\n", NULL, "!;^--decimal"},
        {"a.tsv", "age\tnet_pay\tjob\tr\n1\t42.600\tcook\t4.5\n", NULL, "1|42.6|0;"},
        {"a.csv", "age;net_pay;job;r\n1;42.600;cook;4,5\n", NULL, "1|42600|0;"},
        {"a.csv", HEAD "1,2,Cook\n1,2,cook \n", NULL, "1|2|99|Cook;1|2|99|cook ;"},
        {"a.csv", "id," HEAD "a,1,2,cook\nTotal:,1,2,\nb,3,4,cook\n", NULL,
         "1|2|0;!;3|4|0;^totals"},
        {"a.csv", HEAD "1,2,2\n1,2,2\n1,2,2\n1,2,2\n4,8,\n", NULL,
         "1|2|3;1|2|3;1|2|3;1|2|3;!;^totals"},
        {"a.csv", "id," HEAD "Ann Lee,,,\na,1,2,cook\nb,,,\n", NULL,
         "nan|nan|nan;1|2|0;nan|nan|nan;"},
        {"a.csv", "id," HEAD "a,1,2,cook\n\nAnn van Lee,,,\n", NULL, "1|2|0;!;^may be a footer"},
        {"a.csv", "id," HEAD "a,1,2,cook\nAnn van Lee\n", NULL, "1|2|0;!;^may be a footer"},
        {"a.csv", "id," HEAD "a,1,2,cook\nb,1,2,cook\nTotal,2,9,cook\n", NULL,
         "1|2|0;1|2|0;!;^totals"},
        {"a.csv", "id," HEAD "a,1,2,cook\nTotal,1,2,cook\n", NULL, "1|2|0;!;^totals"},
        {"a.csv", "r1,1,,cook\nid," HEAD "r2,3,4,cook\n", NULL, "^a row above the header"},
        {"a.csv", "id," HEAD "a,1,2,cook\n\nAnn Lee,,,\n", NULL, "1|2|0;!;^may be a footer"},
        {"a.csv", "id," HEAD "a,1,2,cook\nb\n", NULL, "1|2|0;!;^1 field, not 4"},
        {"a.csv", "id," HEAD "a,1,2,cook\nSum of all,7,7,\nMade,today\n", NULL,
         "1|2|0;!;!;^totals"},
        {"a.csv", "1,2,cook\n" HEAD "3,4,cook\n", NULL, "^a row above the header on line 2"},
        {"a.csv", "1,2,cook\n3,4,cook\n", "header=no", "1|2|0;3|4|0;"},
        {"a.csv", "id," HEAD "\" a\r\nb\r\",1,2,cook\n", "keep=id",
         "1|2|0{\"id\": \" a\\u000d\\nb\\u000d\"};"},
        {"a", "{\"id\": [-1180591620717411303425, 0.10], \"age\": 1, \"net_pay\": 2, \"job\": 2.0}",
         "keep=id", "1|2|3{\"id\": [-1180591620717411303425, 0.10]};"},
        {"a.csv", HEAD "1,lots,cook\nTRUE,\u22122,cook\n", NULL,
         "!;1|-2|0;^line 2: column \"net_pay\": \"lots\""},
        {"a.csv", HEAD "1,2,NA\n1,2,na\n1,2,2.0\n1,2,pilot\n", NULL,
         "1|2|1;1|2|nan;1|2|3;1|2|99|pilot;"},
        {"a.csv", HEAD "1,2,5,\n3,4,cook\n5,6\n7,8,cook\n", NULL,
         "!;3|4|0;!;7|8|0;^4 fields, not 3"},
        {"a.csv", HEAD "1,\"2,cook\n3,4,cook\n5,6,\"cook\"\n", NULL, "!;3|4|0;5|6|0;^line 2"},
        {"a.csv", "id," HEAD "Total,1,2,cook\nb,1,2,cook\nTotal,3,5,\n", NULL,
         "1|2|0;1|2|0;!;^totals"},
        {"a.csv", "id," HEAD "007,1,2,cook\n008,x,2,cook\n", "keep=id",
         "1|2|0{\"id\": \"007\"};!{\"id\": \"008\"};^\"x\""},
        {"a.csv", HEAD "1,2,cook\n", "keep=id", "^no column \"id\" for --keep"},
        {"a.csv", "age,job\n1,cook\n", NULL, "^\"net_pay\" is missing"},
        {"a.csv", "age," HEAD "0,1,2,cook\n", NULL, "^several columns are named \"age\""},
        {"a.csv", "AGE," HEAD "0,1,2,cook\n", NULL, "1|2|0;"},
        {"a.csv", "1,2,cook\n3,4,cook\n", NULL, "^no header"},
        {"a.txt", "|age|net_pay|job|\n| 1 | 2 | cook |\n", NULL, "1|2|0;"},
        {"a.csv", HEAD "1,2,cook\n3,4,\"co", NULL, "1|2|0;!;^ends inside quotes"},
        {"a.csv", HEAD, NULL, ""},
        {"a.csv", "\n", NULL, "^is empty"},
        {"a.csv", "PK\3\4", NULL, "^spreadsheet"},
        {"a.jsonl",
         "{\"age\": 1, \"net_pay\": 2, \"job\": \"a:{\"}\n{\"age\": 1, \"net_pay\": 2, \"job\": 2, "
         "\"age\": 3}",
         NULL, "1|2|99|a:{;!;^two members of one name"},
        {"a.json", "[\n {\n  \"age\": 1\n }\n]", NULL, "^not JSON Lines"},
        {"a.jsonl",
         "{\"age\": 1, \"net_pay\": 2, \"job\": 2}\n{\"age\": 1, \"net\n{\"age\": 1, \"job\": "
         "null}\n"
         "{\"age\": [], \"net_pay\": 2, \"job\": 2}\n{\"age\": 100000000000000000000, \"net_pay\": "
         "2, \"job\": 2}\n",
         NULL, "1|2|3;!;!;!;1e+20|2|3;^line 2: invalid JSON"}};

    (void)state;
    check_all(&table, cases, SW_LENGTH(cases));
}

static void a_model_without_names_takes_columns_in_order(void **state)
{
    static const reading cases[] = {
        {"a.csv", "a,b,c\n1,2,3\n", NULL, "1|2|3;"},
        {"a.csv", "1,2,3\n4,,6\n", NULL, "1|2|3;4|nan|6;"},
        {"a.csv", "1,5;2,5;3\n4,5;5,5;6\n", NULL, "1.5|2.5|3;4.5|5.5|6;"},
        {"a.csv", "Title,,\na,b,c\n1,2,3\n", NULL, "1|2|3;"},
        {"a.csv", ",0,1,2\n0,7,8,9\n", NULL, "7|8|9;"},
        {"a.csv", ",0,1\n0,7,8\n", NULL, "^has 2 beside an unnamed index"},
        {"a.csv", ",a,b\n0,7,8\n", NULL, "^has 2 beside an unnamed index"},
        {"a.csv", ",2,3\n4,5,6\n", NULL, "nan|2|3;4|5|6;"},
        {"a.csv", "NA,NA,NA\n4,5,6\n", NULL, "nan|nan|nan;4|5|6;"},
        {"a.csv", "1,2\n3,4,5\n6,7,8\n", NULL, "^the table has 2"},
        {"a.txt", "1 2 3\n4 5 6\n", NULL, "^separate its cells by commas"},
        {"a.csv", "1,2,3,\n4,5,6,\n", NULL, "1|2|3;4|5|6;"},
        {"a.csv", "Our data\n\n1,2,3\n", NULL, "1|2|3;"},
        {"a.csv", "0,1,2\n3,4,5\n", NULL, "^--header yes or --header no"},
        {"a.csv", "0,1,2\n3,4,5\n", "header=no", "0|1|2;3|4|5;"},
        {"a.csv", "2019,2020,2021\n3,4,5\n", "header=yes", "3|4|5;"},
        {"a.csv", "-,-,-\n3,4,5\n", "missing=-", "nan|nan|nan;3|4|5;"},
        {"a.csv", "a,b,c\nd,e,f\n3,4,5\n", NULL, "^--header yes or --header no"},
        {"a.csv", "x2,y,x1,x0\n1,2,3,4\n", NULL, "4|3|1;"},
        {"a.csv", "a,b,c,y\n1,2,3,4\n", "keep=y", "1|2|3{\"y\": \"4\"};"},
        {"a.csv", "a,b,c,y\n1,2,3,4\n", NULL, "^3 columns without names, and the table has 4"}};

    (void)state;
    check_all(&unnamed, cases, SW_LENGTH(cases));
}

static const reading text_files[] = {
    {"a.txt", "good, very\n\n\"bad\", very\r\n", NULL, "good, very;\"bad\", very;"},
    {"a.txt", "one, two\nnice, text\nthree, four\n", NULL, "one, two;nice, text;three, four;"},
    {"a.txt", "text\nfine\n", "input-format=text", "text;fine;"},
    {"a.txt", "[SEP] a\n{b}\n", NULL, "[SEP] a;{b};"},
    {"a.txt", "it\x92s a caf\xE9\n\x93Gru\xDF\x94 \x80 5\n", NULL, "!;!;^--encoding windows-1252"},
    {"a.txt", "caf\xE9\ncafé\n", NULL, "!;café;^line 1: it is not valid UTF-8"},
    {"a.txt", "good\nbad \xFF\xFE\ncut caf\xC3\nfine\n", NULL, "good;!;!;fine;^not valid UTF-8"},
    {"a.txt", "\xEF\xF0\xE8\xE2\xE5\xF2 \xEC\xE8\xF0\n", NULL, "!;^--encoding"},
    {"a", "id,text\n1,\"a, \"\"b\"\"\r\n\r\nc\"\n2,\n3,5\" nail\n", NULL,
     "a, \"b\"\r\n\r\nc;;5\" nail;"},
    {"a.csv", "text\nyes, sure\n\"\"\n\"a, b\"\n", NULL, "yes, sure;;a, b;"},
    {"a.csv", "Text\n\nText ;label\na, b;1\n", NULL, "a, b;"},
    {"a.csv", "review,kind\nvery good,text\nvery bad,image\n", NULL,
     "^one of \"review\", \"kind\""},
    {"a.csv", "review,kind\nvery good,text\nvery bad,image\n", "text-column=review",
     "very good;very bad;"},
    {"a.csv", "id,shop,note\n1,North Side,great\n2,Old Town,dull\n", NULL,
     "^one of \"id\", \"shop\", \"note\""},
    {"a", "title,text,year\nUp,good,2009\nMean Girls,fun,2004\n", NULL, "good;fun;"},
    {"a", "rating,text\nNice,good\nAverage,so so\n", NULL, "good;so so;"},
    {"a", "nice, text, really\nbad film\nfun, yes, ok\n", NULL, "^may be a header or a text"},
    {"a", "text,n\n(sigh) no,\nfun,1\n", NULL, "(sigh) no;fun;"},
    {"a", "id,text\n# 1,\n# 2,fun\n# all\n", NULL, "!;fun;^or a comment"},
    {"a", "text\n```\nfun\n", NULL, "```;fun;"},
    {"a", "good,yes\nbad,1\n", NULL, "^or if that is a row, --header no"},
    {"a", "good,yes\nbad,1\n", "header=no text-column=1", "good;bad;"},
    {"a", "Kommentar\nso gut\nsehr schlecht\nna ja\n", NULL, "^line 1 may be a header or a row"},
    {"a", "great\nso good\ndull\nnot bad\n", NULL, "great;so good;dull;not bad;"},
    {"a", "```\ntext\nso good\n```\n", NULL, "so good;"},
    {"a", "id,text,price\n,,EUR\n1,fun,5\n2,,4\n", NULL,
     "!;fun;;^line 2: it looks like a row of units"},
    {"a", "text,stars\n(free text),(1-5)\nfun,5\n", NULL, "!;fun;^units"},
    {"a", "text,stars\nfun,unrated\ndull,5\n", NULL, "fun;dull;"},
    {"a", "text,stars\nfun,5\n\nnot rated at all\n", NULL, "fun;!;^may be a footer"},
    {"a", "id,text,stars\n1,fun,1\n2,dull,4\nTotal,great fuel,5\n", NULL, "fun;dull;!;^totals"},
    {"a", "Survey\n\nreview\ngreat film\n", NULL, "^line 3 may be a header or a row"},
    {"a", "Survey\n\nreview\ngreat film\n", "text-column=review", "great film;"},
    {"a.csv", "great film\n\"so, so\"\n", "header=no", "great film;so, so;"},
    {"a.csv", "great film,1\ndull,2\n", "header=no text-column=1 keep=2",
     "great film{\"2\": \"1\"};dull{\"2\": \"2\"};"},
    {"a", "id,text,stars\n1,fun,5\n2,dull,4\nTotal,,9\nMade by us\n", NULL, "fun;dull;"},
    {"a", "\ttext\n0\tso good\n", NULL, "so good;"},
    {"a", "Text\n\n,text\n0,so good\n", NULL, "so good;"},
    {"a", "a\n\ntext\n\nb\n", NULL, "^line 3 may be a header or a row"},
    {"a", "id,text\n1,fun\nTotal,1 review\n", NULL, "fun;!;^totals"},
    {"a", "text,stars\nfun,5\naverage,3\nnot rated at all,\n", NULL,
     "fun;average;not rated at all;"},
    {"a.csv", "id,评论\n1,这部电影很好看\n", "text-column=评论", "这部电影很好看;"},
    {"a.csv", ",label\n1,good\n", "header=yes", "^give --text-column, one of \"\", \"label\""},
    {"a.csv", ",label\n1,good\n", "text-column=label", "good;"},
    {"a.csv", "id\n1\n2\n", NULL, "^--text-column"},
    {"a.csv", "word\ngood\n2\nbad\n", "header=yes", "good;2;bad;"},
    {"a.csv", "p,h\na b,c d\n", "header=yes", "^give --text-column, one of \"p\", \"h\""},
    {"a.csv", "p,h\na b,c d\n", "text-column=p pair-column=h", "a b|c d;"},
    {"a.csv", "this is the first text,1\nand a second,0\n", NULL, "^--header no"},
    {"a.tsv", "text\ttext_pair\n\"open\ta\nclose\"\tb\n\"whole\"\t\n", NULL,
     "\"open|a;close\"|b;\"whole\";"},
    {"a.tsv", "text\tlabel\n\"Great\" film\t1\n\"a, b\"\t0\nsaid \"no\"\t0\n", NULL,
     "\"Great\" film;a, b;said \"no\";"},
    {"a.tsv", "text\tlabel\n\"said \"\"no\"\"\"\t1\n\"two\nlines\"\t0\n", NULL,
     "said \"no\";two\nlines;"},
    {"a", "Reviews of May\n# all\n{\"Text\": \"a b\"}\n{\"Text\": \"c\"}\n", NULL, "a b;c;"},
    {"a", "it printed\n{\"code\": 1}\n", NULL, "it printed;{\"code\": 1};"},
    {"a.txt", "Reviews of May\n\nId\tText Body\n1\tso good\n2\tno, dull\n", "text-column=text_body",
     "so good;no, dull;"},
    {"a", "Reviews of May\n\nreview id,text\n1,so good\n2,not good\n", NULL, "so good;not good;"},
    {"a", "review id,review text\n1,so good\n2,not good\n", NULL, "^give --text-column"},
    {"a", "it is 1,000 times\nI won 2,000 games\nit is 3,000 m\n", NULL, "^--input-format text"},
    {"a", "fine\ngood,so\nbad,so\nno,so\n", NULL, "^--input-format text"},
    {"a.txt", "a Mac's caf\x8E\n", NULL, "!;^--encoding"},
    {"a", "sentence\tlabel\nso good\t1\n", "text-column=sentence", "so good;"},
    {"a",
     "{\"text\": \"a b c\", \"words\": [\"a b\", \"c\"], \"id\": 7}\n{\"text\": 5}\n{\"text\": "
     "\"a\\u0000\"}\n{\"text\": \"a\", \"text_pair\": \"b\"}",
     "keep=id",
     "a b c[a b][c]{\"id\": 7};!{\"id\": null};!{\"id\": null};a|b{\"id\": null};^not a string"}};

static void texts_come_through_unchanged(void **state)
{
    (void)state;
    check_all(&texts, text_files, SW_LENGTH(text_files));
}

static void a_named_encoding_is_obeyed(void **state)
{
    static const reading cases[] = {
        {"a.txt", "\xEF\xF0\xE8\xE2\xE5\xF2\n\x98\n", "encoding=windows-1251",
         "^line 2 is damaged"},
        {"a.csv", "id,text\n1,\x83\x5C\x83\x7C\n2,\x83", "encoding=cp932", "^line 3"},
        {"a.csv", "id,text\n1,\x83\x5C\x83\x7C\n", "encoding=cp932", "ソポ;"},
        {"a.txt", "skv\xECle\n", "encoding=windows-1250", "skvěle;"},
        {"a.txt", "\xE5\x65\x2C\x67\x01\xD8\xE5\x65", "encoding=utf-16le", "^line 1"},
        {"a.txt", "\xE5\x65\x2C\x67", "encoding=utf-16le", "日本;"},
        {"a.txt", "ca", "encoding=windows-1258", "ca;"},
        {"a.txt", "caf\xE9\n", "encoding=utf-8", "!;^not valid UTF-8"},
        {"a.txt", "\uFEFFcafé\n", "encoding=windows-1251", "^byte-order mark of UTF-8"},
        {"a.txt", "a\n", "encoding=klingon", "^no encoding \"klingon\""},
        {"a.txt", "a\n", "encoding=cp932//IGNORE", "^no encoding"}};

    (void)state;
    check_all(&texts, cases, SW_LENGTH(cases));
}

static void wide_encodings_are_read_across_pieces(void **state)
{
    static const uint16_t line[] = {'a', 0xE9, 0xD83D, 0xDE00, 'b', '\r', '\n'};

    (void)state;
    for (unsigned form = 0; form < 4; form++) {
        const unsigned first = form & 1 ? 8 : 0, second = 8 - first; /* the shift of each byte */
        sw_buffer file = {0}, expected = {0};

        sw_buffer_add(&file, first ? "\xFE\xFF" : "\xFF\xFE", form & 2);
        for (size_t i = 0; i < 10000 * SW_LENGTH(line); i++) {
            sw_buffer_add_char(&file, (char)(line[i % SW_LENGTH(line)] >> first));
            sw_buffer_add_char(&file, (char)(line[i % SW_LENGTH(line)] >> second));
            sw_buffer_add_text(&expected, i % SW_LENGTH(line) ? "" : "aé😀b;");
        }
        check_file(&texts, scratch_file("wide.txt", file.bytes, file.size),
                   form & 2 ? NULL
                   : first  ? "encoding=utf-16be"
                            : "encoding=utf-16le",
                   expected.bytes);
        sw_buffer_free(&file);
        sw_buffer_free(&expected);
    }
    check_file(&texts, scratch_file("a.txt", "\xFF\xFE\0\0a\0\0\0", 8), NULL, "a;");
    check_file(&texts, scratch_file("a.txt", "\xFF\xFEz\0", 4), "encoding=utf-16", "z;");
    check_file(&texts, scratch_file("a.txt", "a\0b\0", 4), NULL, "^--encoding utf-16le");
    check_file(&texts, scratch_file("a.txt", "PK\3\4\n\0 \0 \0", 10), NULL, "^spreadsheet");
}

static void a_long_table_streams_past_its_sample(void **state)
{
    sw_buffer file = {0}, expected = {0};

    (void)state;
    sw_buffer_add_text(&file, "note," HEAD);
    for (int i = 0; i < 30000; i++) {
        sw_buffer_printf(&file, "\"a\r\nb\",%d,0.5,%s\r\n", i, i < 29000 ? "cook" : "café");
        sw_buffer_printf(&expected, "%d|0.5|%d;", i, i < 29000 ? 0 : 2);
    }
    sw_buffer_add_text(&file, "c,1,\"0,5\",cook\r\n");
    sw_buffer_add_text(&expected, "!;^another decimal mark");
    check_file(&table, scratch_text("long.csv", file.bytes), NULL, expected.bytes);
    sw_buffer_free(&file);
    sw_buffer_free(&expected);
}

static void a_corpus_is_read_once_and_need_not_have_the_inputs_columns(void **state)
{
    shapwise_options *options = test_options("text-column=review");
    shapwise_rows *rows = NULL;

    (void)state;
    assert_ok(sw_read_stand_ins(&texts, pipe_of("so good\nso bad\n"), options, &rows, &test_error));
    assert_int_equal(rows->count, 2);
    shapwise_rows_free(rows);
    shapwise_options_free(options);
}

static void a_callers_own_table_is_matched(void **state)
{
    const char *const names[] = {"Job", "id", "net pay", "age"};
    size_t positions[3];
    double cell;

    (void)state;
    assert_ok(shapwise_model_find_columns(&table, names, 4, positions, &test_error));
    assert_memory_equal(positions, ((size_t[]){3, 2, 0}), sizeof positions);
    assert_fails(shapwise_model_find_columns(&table, names, 3, positions, &test_error),
                 SHAPWISE_INVALID, "\"age\" is missing");
    assert_ok(shapwise_model_encode_label(&table, 2, "NA", &cell, &test_error));
    assert_near(cell, 1, 0);
    assert_ok(shapwise_model_encode_label(&table, 2, "Cook", &cell, &test_error));
    assert_near(cell, 99, 0);
    assert_fails(shapwise_model_encode_label(&table, 0, "a", &cell, &test_error), SHAPWISE_INVALID,
                 "no labels");
}

static void add_remark(void *remarks, size_t position, shapwise_status status, const char *message)
{
    sw_buffer_printf(remarks, "%zu %s: %s\n", position, status ? "bad" : "unseen", message);
}

static void a_callers_own_cells_are_read_as_a_files_are(void **state)
{
    const char *const numbers[] = {"1,234", "0,5", " n/a", "lots"}, *const labels[] = {"2.0",
                                                                                       "cafe"};
    sw_buffer remarks = {0};
    double cells[4];

    (void)state;
    assert_ok(shapwise_model_read_cells(&table, 0, numbers, 4, NULL, add_remark, &remarks, cells,
                                        &test_error));
    assert_true(cells[0] == 1.234 && cells[1] == 0.5 && isnan(cells[2]) && isnan(cells[3]));
    assert_contains(remarks.bytes, "3 bad: column \"age\": \"lots\" is not a number");
    assert_ok(shapwise_model_read_cells(&table, 2, labels, 2, NULL, add_remark, &remarks, cells,
                                        &test_error));
    assert_true(cells[0] == 3 && cells[1] == 99);
    assert_contains(remarks.bytes, "1 unseen: The model has not seen \"cafe\" in job");
    assert_contains(remarks.bytes, "knows is \"café\"");
    sw_buffer_free(&remarks);
}

static void a_short_row_is_refused_before_a_wide_models_names_are_read(void **state)
{
    shapwise_model wide = {.references = 1, .signature = {.n_columns = 4000000, .unnamed = true}};

    (void)state;
    check_file(&wide, scratch_text("a.csv", "1,2,3\n"), NULL, "^too short for the model's 4000000");
}

static shapwise_status read_quietly(const shapwise_model *model, const char *path)
{
    sw_buffer out = {0}, messages = {0};
    const shapwise_status status = read_rows(model, path, NULL, &out, &messages);

    sw_buffer_free(&out);
    sw_buffer_free(&messages);
    return status;
}

static shapwise_status read_table(void *path)
{
    return read_quietly(&table, path);
}

static shapwise_status read_texts(void *path)
{
    return read_quietly(&texts, path);
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    assert_survives_allocation_failures(read_table,
                                        (void *)scratch_text("a", same_table[6].content));
    assert_survives_allocation_failures(read_table,
                                        (void *)scratch_text("a", same_table[14].content));
    assert_survives_allocation_failures(read_texts,
                                        (void *)scratch_text("a", text_files[4].content));
    assert_survives_allocation_failures(read_texts,
                                        (void *)scratch_text("a", text_files[8].content));
}

static void damaged_files_are_read_or_refused(void **state)
{
    static const char marks[] = "\"\n\r\t,;{}[]\\ .0\xC3\xFF"; /* and its NUL */
    const shapwise_model *const models[] = {&table, &texts, &unnamed};
    sw_random random = {3};
    char content[512];

    (void)state;
    for (size_t i = 0; i < 3000; i++) {
        const reading *seed = i % 3 == 1 ? &text_files[i / 3 % SW_LENGTH(text_files)]
                                         : &same_table[i / 3 % SW_LENGTH(same_table)];
        const size_t size = strlen(seed->content);

        memcpy(content, seed->content, size + 1);
        for (size_t k = 0; k <= i % 4; k++)
            content[sw_random_below(&random, size)] = marks[sw_random_below(&random, sizeof marks)];

        const shapwise_status status =
            read_quietly(models[i % 3], scratch_file(seed->name, content, size));

        assert_true(status == SHAPWISE_OK || status == SHAPWISE_INVALID);
    }
}

static void prefetching_changes_no_row(void **state)
{
    prefetching = true;
    a_table_reads_the_same_however_it_was_saved(state);
    nothing_in_a_table_is_guessed(state);
    a_long_table_streams_past_its_sample(state);
    prefetching = false;
}

static void a_prefetched_batch_cannot_shrink(void **state)
{
    shapwise_options *options = test_options("threads=2");
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;

    (void)state;
    assert_ok(shapwise_reader_open(&unnamed, scratch_text("a.csv", "1,2,3\n4,5,6\n7,8,9\n"),
                                   options, &reader, &test_error));

    const double fraction = shapwise_reader_fraction(reader);

    shapwise_reader_prefetch(reader, 2);
    assert_near(shapwise_reader_fraction(reader), fraction, 0);
    assert_fails(shapwise_reader_next(reader, 1, &rows, &test_error), SHAPWISE_USAGE,
                 "2 rows were prefetched");
    shapwise_reader_free(reader);
    shapwise_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(nothing_in_a_table_is_guessed),
        cmocka_unit_test(a_model_without_names_takes_columns_in_order),
        cmocka_unit_test(texts_come_through_unchanged),
        cmocka_unit_test(a_named_encoding_is_obeyed),
        cmocka_unit_test(wide_encodings_are_read_across_pieces),
        cmocka_unit_test(a_long_table_streams_past_its_sample),
        cmocka_unit_test(prefetching_changes_no_row),
        cmocka_unit_test(a_prefetched_batch_cannot_shrink),
        cmocka_unit_test(a_corpus_is_read_once_and_need_not_have_the_inputs_columns),
        cmocka_unit_test(a_callers_own_table_is_matched),
        cmocka_unit_test(a_callers_own_cells_are_read_as_a_files_are),
        cmocka_unit_test(a_short_row_is_refused_before_a_wide_models_names_are_read),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(damaged_files_are_read_or_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

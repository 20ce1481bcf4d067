/* Result lines, read back and written in each format. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "base/random.h"
#include "report/terminal.h"
#include "support/rewritten.h"

#define ROW(output, features)                                                                      \
    "{\"output\": \"" output "\", \"additive\": true, \"features\": [" features "]}\n"
#define WORDS(words, scores) "{\"text\": \"\", \"words\": [" words "], \"scores\": [" scores "]}\n"

static const char *const formats[] = {"format=jsonl",
                                      "format=pretty width=30",
                                      "format=html",
                                      "format=pretty color=true",
                                      "format=csv",
                                      "format=csv summary=true",
                                      "format=pretty summary=true"};
static sw_buffer kinds;

/* One line of the fixture; it lives until the next call. */
static const char *kind_line(size_t number)
{
    static char line[2048];
    const char *start = kinds.bytes;

    while (number--)
        start = strchr(start, '\n') + 1;
    memset(line, 0, sizeof line);
    return memcpy(line, start, strcspn(start, "\n") + 1);
}

static void loading_and_writing_loses_nothing(void **state)
{
    static const shapwise_record_kind expected[] = {
        SHAPWISE_RECORD_EXPLANATION, SHAPWISE_RECORD_EXPLANATION, SHAPWISE_RECORD_ERROR,
        SHAPWISE_RECORD_PREDICTION,  SHAPWISE_RECORD_DIAGNOSIS,   SHAPWISE_RECORD_EVALUATION,
        SHAPWISE_RECORD_DESCRIPTION};
    shapwise_results *results = NULL;

    (void)state;
    assert_string_equal(rewritten(kinds.bytes, ""), kinds.bytes);
    assert_ok(shapwise_results_load(FIXTURES "/results/kinds.jsonl", NULL, &results, &test_error));
    for (size_t i = 0; i < SW_LENGTH(expected); i++)
        assert_int_equal(shapwise_results_get(results, i)->kind, expected[i]);

    const shapwise_record *text = shapwise_results_get(results, 0),
                          *row = shapwise_results_get(results, 1);

    assert_true(text->side[3] == 1 && text->end[2] == 13 && text->pair_from[0] == 1 &&
                text->low[1] == -0.35);
    assert_true(row->reversed[0] && row->data[1] == 2 && isnan(row->data[2]));
    assert_string_equal(row->labels[1], "cook");
    shapwise_results_free(results);
}

static void another_tools_lines_become_explanations(void **state)
{
    (void)state;
    assert_string_equal(
        rewritten("{\"text\": \"a b\", \"words\": [\"b\"], \"scores\": [1], \"label\": 0}", ""),
        "{\"format\": \"shapwise/1\", \"index\": 0, \"text\": \"a b\", \"additive\": false, "
        "\"features\": "
        "[{\"name\": \"b\", \"value\": 1}], \"interval\": null, \"label\": 0}\n");
}

static void a_broken_line_spares_the_others(void **state)
{
    static const char *const broken[][2] = {
        {"{\"index\": 1, \"feat", "line 2: invalid JSON"},
        {WORDS("\"a\"", "1, 2"), "as long as"},
        {"{\"text\": \"a\", \"features\": [{\"name\": \"a\", \"start\": 0, \"end\": 2, \"value\": "
         "1}]}",
         "range"},
        {"{\"features\": [], \"pairs\": [{\"from\": 0, \"to\": 1, \"value\": 1}]}", "range"},
        {ROW("a", "{\"name\": \"a\", \"value\": 1, \"low\": 0}"), "together"},
        {ROW("a", "{\"name\": \"a\"}"), "must be given"}};
    sw_buffer lines = {0}, out = {0};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(broken); i++) {
        sw_buffer_truncate(&lines, 0);
        sw_buffer_printf(&lines, "%s%s\n%s", ROW("first", ""), broken[i][0], ROW("last", ""));
        assert_contains(rewritten(lines.bytes, ""), broken[i][1]);
        assert_contains(rewritten(lines.bytes, ""), "\"index\": 2, \"output\": \"last\"");
    }
    sw_buffer_free(&lines);
    assert_fails(rewrite_results(ROW("a", "") "{\"format\": \"shapwise/2\"}", NULL, &out),
                 SHAPWISE_INVALID, "upgrade");
    assert_fails(rewrite_results("a,b\n1,2\n", NULL, &out), SHAPWISE_INVALID, "no line of results");
}

static void csv_has_a_line_for_each_feature_and_pair(void **state)
{
    sw_buffer lines = {0}, out = {0};
    shapwise_options *options = test_options("format=csv");

    (void)state;
    sw_buffer_add_text(&lines, kind_line(2));
    sw_buffer_add_text(&lines, kind_line(0));
    assert_contains(
        rewritten(lines.bytes, "format=csv"),
        "index,id,output,prediction,base,scale,additive,feature,position,side,start,"
        "end,unknown,to_feature,to_position,value,se,low,high,details,interval,level,notes,error\n"
        "2,009,,,,,,,,,,,,,,,,,,,,,,\"line 4: it has 1 field, not 2\"\n"
        "0,007,NEGATIVE,0.75,0.25,probability,true,plot,0,0,0,4,,,,0.5,0.05,0.4,0.6,"
        "\"{\"\"mine\"\": [1, 2]}\",sampling,0.95,The text was cut.,\n");
    assert_contains(rewritten(lines.bytes, "format=csv"),
                    "log-probability,false,fun,1,0,8,11,,plot,0,-0.125,,-0.2,-0.05,,sampling");
    assert_contains(rewritten(kind_line(1), "format=csv"),
                    "true,job,cook,-0.2,,-0.3,-0.1,false,bounds,,,\n");
    assert_string_equal(rewritten(kind_line(3), "format=csv"),
                        "index,output,prediction,notes,error\n3,no,0.25,,\n3,yes,0.75,,\n");
    assert_string_equal(rewritten(kind_line(5), "format=csv"),
                        "file,top,remove,texts,log_odds\na.jsonl,10,pad,5,-2.5\n");
    assert_fails(rewrite_results(kinds.bytes, options, &out), SHAPWISE_INVALID,
                 "other CSV columns");
    shapwise_options_free(options);
    sw_buffer_free(&lines);
    sw_buffer_free(&out);
}

static void text_stays_text(void **state)
{
    static const char line[] =
        "{\"keep\": {\"=id\": \"-5\"}, \"text\": \"\\u001b[2J \\u202e \\u009b\", \"output\": "
        "\"@a\\u0007\", \"notes\": [\"\\u001b]0;\"], \"words\": "
        "[\"=cmd()\", \" +1+1\", \"\\u001b[2J\", \"</script><!--\", \"a;=b\", \"שלום\"], "
        "\"scores\": [1, 2, 3, 4, 5, 6]}";
    static const char *const cells[] = {",'=id,", "\n0,-5,'@a\\x07,", ",'=cmd(),", ",' +1+1,",
                                        ",\"a;=b\","};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cells); i++)
        assert_contains(rewritten(line, "format=csv"), cells[i]);
    for (size_t i = 0; i < SW_LENGTH(formats); i++) {
        const char *out = rewritten(line, formats[i]);

        assert_true(!strstr(out, "\x1b[2J") && !strstr(out, "\x1b]") && !strstr(out, "\xC2\x9B") &&
                    !strchr(out, '\a'));
    }
    assert_contains(rewritten(line, "format=pretty"), "\\x1b[2J \\u202e \\x9b");
    assert_contains(rewritten(line, "format=pretty"), "שלום\u200E ");
    assert_null(strstr(rewritten(line, "format=html"), "<!--"));
}

static void check_summary(const char *lines, size_t group, const char *key, double expected)
{
    const char *line = rewritten(lines, "summary=true");
    json_object *summary = NULL;

    while (group--)
        line = strchr(line, '\n') + 1;
    assert_ok(sw_json_parse(line, strcspn(line, "\n"), &summary, &test_error));
    assert_near(sw_json_get_number(json_object_array_get_idx(sw_json_get(summary, "features"), 0),
                                   key, NAN),
                expected, 1e-12);
    json_object_put(summary);
}

static void summaries_average_over_rows_and_keep_outputs_apart(void **state)
{
    static const char rows[] = ROW("a", "{\"name\": \"x\", \"value\": 1, \"low\": 0, \"high\": 2}")
        ROW("b", "{\"name\": \"x\", \"value\": 100}") ROW(
            "a", "{\"name\": \"x\", \"value\": -3, \"low\": -6, \"high\": 0, \"reversed\": true}");
    static const char words[] =
        WORDS("\"a\", \"b\", \"a\"", "1, 0.5, 3") WORDS("\"c\", \"a\"", "0, 6");

    (void)state;
    check_summary(rows, 0, "mean", -1);
    check_summary(rows, 0, "mean_se", 2);
    check_summary(rows, 0, "mean_abs", 2);
    check_summary(rows, 0, "mean_abs_se", 1);
    check_summary(rows, 0, "mean_low", -2); /* the upper game's: (2 - 6) / 2 */
    check_summary(rows, 0, "mean_high", 0);
    check_summary(rows, 1, "mean", 100);
    check_summary(words, 0, "count", 3);
    check_summary(words, 0, "mean", 4);
    check_summary(words, 0, "mean_se", 2);
    assert_contains(rewritten(rows, "summary=true format=csv"),
                    "\na,,x,2,2,-1,2,2,1,-2,0,true,,,true,,,feature,,This covers 2 of 3 rows. Rows "
                    "that explain another output have their own summary.,");
    assert_contains(rewritten(rows, "summary=true format=csv"), "\nb,,x,1,1,100,,100,,,,,,,true,");
    assert_contains(rewritten(rows, "summary=true format=pretty"), "-1.00  -26.41 to +24.41");
}

static void summaries_join_spellings_and_lose_no_row(void **state)
{
    static const char lines[] =
        "{\"text\": \"\", \"truncated_at\": 0, \"features\": [{\"name\": \"Zork\", \"value\": 1, "
        "\"spelling\": \"zork\", \"unknown\": true}]}\n"
        "{\"text\": \"\", \"features\": [{\"name\": \"zork\", \"value\": 3}]}\n"
        "{\"error\": \"torn\"}\n"
        "{\"text\": \"\", \"features\": [{\"name\": \"zork\", \"value\": 50}], \"method\": "
        "{\"unit\": \"sentence\"}}\n";
    static const char *const views[] = {"summary=true", "summary=true format=csv", "format=html",
                                        "summary=true format=pretty width=400"};

    (void)state;
    check_summary(lines, 1, "mean", 2); /* after the bad row's line */
    check_summary(lines, 2, "mean", 50);
    for (size_t i = 0; i < SW_LENGTH(views); i++)
        assert_contains(rewritten(lines, views[i]),
                        "This covers 2 of 4 rows. 1 failed. Rows that were explained by sentences "
                        "have their own summary. 1 of the texts was cut");
    assert_contains(rewritten(lines, "summary=true format=csv"), ",torn,2,");
    assert_contains(rewritten(lines, "summary=true format=pretty"), "zork [unknown]");
    assert_contains(rewritten(lines, "format=pretty"), "Zork [unknown]");
    assert_contains(rewritten(lines, "format=csv"), ",Zork,0,0,,,true,1,");
}

static void pretty_output_keeps_different_things_apart(void **state)
{
    static const char line[] =
        "{\"output\": \"y\", \"additive\": true, \"base\": 1e9, \"prediction\": 1000000000.5, "
        "\"features\": [{\"name\": \"balance_over_the_last_ninety_days_in_euros\", \"data\": "
        "1700000051, \"value\": 0.5, \"low\": 0.49998, \"high\": 0.50002}, {\"name\": "
        "\"balance_over_the_last_ninety_days_in_pounds\", \"data\": 1.0000001, \"value\": 3e-7, "
        "\"low\": 3e-7, \"high\": 3e-7}]}";
    static const char *const shown[] = {"days_in_euros", "days_in_pounds",      "1700000051",
                                        "1.0000001",     "1000000000.5",        "1000000000.0",
                                        "+3e-07",        "+0.49998 to +0.50002"};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(shown); i++)
        assert_contains(rewritten(line, "format=pretty"), shown[i]);
    assert_contains(rewritten(line, "format=pretty summary=true width=60"), "days_in_pounds");
}

static void pretty_output_says_what_the_numbers_are(void **state)
{
    static const char *const words[] = {"Row 0 · id 007",
                                        "NEGATIVE  0.750",
                                        "\n  plot is fun 😀   ",
                                        "│  好 [5 characters, unread]\n  ++++    ---   ",
                                        "~ +0.050  -0.150 to +0.250",
                                        "95% confidence",
                                        "→ plot",
                                        "Note: The text was cut.",
                                        "the surrogate's probability",
                                        "the model gives 0.625",
                                        "+0.300 to +0.500 ↔",
                                        "missing",
                                        "x, y",
                                        "Error: line 4",
                                        "yes  0.750",
                                        "labels   no, yes"};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(words); i++)
        assert_contains(rewritten(kinds.bytes, "format=pretty width=100"), words[i]);
    assert_null(strchr(rewritten(kinds.bytes, "format=pretty"), '\x1b'));
    assert_contains(rewritten(kind_line(0), "format=pretty color=true"), "48;5;208mplot\x1b[0m");
    assert_contains(rewritten(kind_line(1), "format=pretty width=100"), "reversed bounds");
    assert_contains(rewritten(WORDS("\"a\"", "1"), "format=pretty"), "ranking scores");
}

static void pretty_lines_fit_and_line_up(void **state)
{
    static const struct {
        const char *text;
        size_t width;
    } samples[] = {{"好", 2}, {"e\u0301", 1},  {"👩\u200D💻", 2}, {"❤\uFE0F", 2},
                   {"🇩🇪", 2}, {"👍🏽", 2}, {"한", 2}};
    static const struct {
        const char *settings;
        size_t width;
    } screens[] = {
        {"format=pretty width=32", 32}, {"format=pretty width=50", 50}, {"format=pretty", 80}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(samples); i++)
        assert_int_equal(sw_glyphs_width(samples[i].text, strlen(samples[i].text)),
                         samples[i].width);
    for (size_t i = 0; i < 2 * SW_LENGTH(screens); i++) {
        const char *line = rewritten(kind_line(i % 2), screens[i / 2].settings);

        for (; *line; line = strchr(line, '\n') + 1)
            assert_in_range(sw_glyphs_width(line, strcspn(line, "\n")), 0, screens[i / 2].width);
    }
    assert_contains(rewritten(kind_line(0), "format=pretty"), "\n  好      +0.200  ");
    assert_contains(rewritten(kind_line(0), "format=pretty"), "\n  fun     -0.250  ");
}

static shapwise_status write_first_line(void *options)
{
    sw_buffer out = {0};
    const shapwise_status status = rewrite_results(kind_line(0), options, &out);

    sw_buffer_free(&out);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(formats); i++) {
        shapwise_options *options = test_options(formats[i]);

        assert_survives_allocation_failures(write_first_line, options);
        shapwise_options_free(options);
    }
}

static void damaged_lines_are_written_or_refused(void **state)
{
    static const char marks[] = "0199-e.x\"";
    sw_random random = {4};
    sw_buffer line = {0}, out = {0};

    (void)state;
    for (size_t i = 0; i < 4000; i++) {
        shapwise_options *options =
            test_options(formats[sw_random_below(&random, SW_LENGTH(formats))]);

        sw_buffer_add_text(&line, kind_line(i % 3 ? i % 2 : i % 7));
        for (size_t k = 0; k <= i % 2; k++)
            line.bytes[sw_random_below(&random, line.size)] =
                marks[sw_random_below(&random, sizeof marks - 1)];
        assert_in_range(rewrite_results(line.bytes, options, &out), SHAPWISE_OK, SHAPWISE_INVALID);
        shapwise_options_free(options);
        sw_buffer_free(&line);
        sw_buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_and_writing_loses_nothing),
        cmocka_unit_test(another_tools_lines_become_explanations),
        cmocka_unit_test(a_broken_line_spares_the_others),
        cmocka_unit_test(csv_has_a_line_for_each_feature_and_pair),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(summaries_average_over_rows_and_keep_outputs_apart),
        cmocka_unit_test(summaries_join_spellings_and_lose_no_row),
        cmocka_unit_test(pretty_output_keeps_different_things_apart),
        cmocka_unit_test(pretty_output_says_what_the_numbers_are),
        cmocka_unit_test(pretty_lines_fit_and_line_up),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(damaged_lines_are_written_or_refused)};

    if (sw_file_read(FIXTURES "/results/kinds.jsonl", &kinds, NULL) != SHAPWISE_OK)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

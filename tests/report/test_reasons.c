/* Reason codes through the public functions. tests/python/test_reasons.py has the views. */
#include <string.h>

#include "base/memory.h"
#include "support/check.h"

static const char lines[] =
    "{\"index\": 0, \"error\": \"line 2: no number\", \"keep\": {\"id\": \"-x\"}}\n"
    "{\"index\": 1, \"keep\": {\"id\": \"b\"}, \"output\": \"y\", \"scale\": \"raw\", "
    "\"prediction\": 1, \"base\": 0, \"interval\": {\"kind\": \"sampling\", \"level\": 0.95}, "
    "\"features\": [{\"name\": \"a\", \"data\": 5, \"value\": 1, \"low\": 0.9, \"high\": 1.1}, "
    "{\"name\": \"b\", \"data\": \"car\", \"value\": -3, \"low\": -3.1, \"high\": -2.9}, "
    "{\"name\": \"c\", \"data\": null, \"value\": 3, \"low\": 2.9, \"high\": 3.1}]}\n";

typedef struct {
    shapwise_options *options;
    shapwise_results *results;
    sw_buffer text;
} job;

static int collect(void *text, const char *bytes, size_t size)
{
    sw_buffer_add(text, bytes, size);
    return ((sw_buffer *)text)->failed;
}

static int ignore(void *text, const char *bytes, size_t size)
{
    (void)text, (void)bytes, (void)size;
    return 0;
}

static shapwise_status write_to(job *work, shapwise_sink_fn sink)
{
    shapwise_writer *writer = NULL;
    shapwise_status status =
        shapwise_writer_create(work->options, sink, &work->text, &writer, &test_error);

    if (status == SHAPWISE_OK)
        status = shapwise_writer_write(writer, work->results, 0, 2, &test_error);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(writer, &test_error);
    shapwise_writer_free(writer);
    return status;
}

static shapwise_status attempt(void *work)
{
    return write_to(work, ignore);
}

static void each_format_holds_the_reasons_and_survives_any_failed_allocation(void **state)
{
    static const char *const cases[][3] = {
        {"format=csv reasons=3 reasons-by=positive", "Feature;Wording\nA;=A\n",
         "index,id,output,prediction,base,scale,reason_1,wording_1,data_1,value_1,reason_2,"
         "wording_2,data_2,value_2,reason_3,wording_3,data_3,value_3,could_change,notes,error\n"
         "0,'-x,,,,,,,,,,,,,,,,,,,line 2: no number\n"
         "1,b,y,1,0,raw,c,,,3,a,'=A,5,1,,,,,false,,\n"},
        {"format=jsonl reasons=1", "{\"b\": \"B\"}",
         "\"wording\": \"B\", \"could_swap\": true}], \"could_change\": true"},
        {"format=pretty reasons=1 reasons-by=negative",
         "{\"feature\": \"b\", \"wording\": \"B\"}\n"
         "{\"feature\": \"a\", \"wording\": \"A\"}\n",
         "1  B  car"}};

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        job work = {.options = test_options(cases[i][0])};

        assert_ok(shapwise_results_parse(lines, strlen(lines), NULL, &work.results, &test_error));
        assert_ok(shapwise_options_set(work.options, "wording",
                                       scratch_text("wording", cases[i][1]), &test_error));
        assert_ok(write_to(&work, collect));
        assert_contains(work.text.bytes, cases[i][2]);
        assert_survives_allocation_failures(attempt, &work);
        sw_buffer_free(&work.text);
        shapwise_results_free(work.results);
        shapwise_options_free(work.options);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_holds_the_reasons_and_survives_any_failed_allocation)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

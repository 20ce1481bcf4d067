#include <string.h>

#include "base/json_read.h"
#include "core/value.h"
#include "support/check.h"

static void assert_rewritten(const char *given, const char *expected)
{
    json_object *value = NULL;
    sw_builder text = {.json = true};

    assert_ok(sw_json_parse(given, strlen(given), &value, &test_error));
    sw_put_json(&text, NULL, value);
    assert_string_equal(sw_buffer_text(&text.bytes), expected);
    json_object_put(value);
    sw_buffer_free(&text.bytes);
}

static void values_come_back_as_strict_json(void **state)
{
    (void)state;
    assert_rewritten("\xEF\xBB\xBF{\"a\":[1,0.1,NaN,true],\"b\":{}}\n",
                     "{\"a\": [1, 0.1, null, true], \"b\": {}}");
    assert_rewritten("[\"\\\"\\\\\\n\\u001b\x7F\xC2\x9B\xC2\xA3\"]",
                     "[\"\\\"\\\\\\n\\u001b\\u007f\\u009b\xC2\xA3\"]");
}

static void every_escaped_pair_is_its_character(void **state)
{
    (void)state;
    assert_rewritten("[\"\\ud876\\udc00\\uD83D\\uDE00\"]", "[\"\U0002D800\U0001F600\"]");
    assert_rewritten("[\"\\\\ud876\\\\udc00\"]", "[\"\\\\ud876\\\\udc00\"]");
}

static void damage_is_named(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"{\"a\": [1", "ends too early"},
                                    {"{} {}", "more text follows"},
                                    {"\"a\" ", "not an object"},
                                    {"[\"\xFF\"]", "invalid UTF-8 at byte 2"}};
    json_object *value = NULL;

    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_fails(sw_json_parse(cases[i][0], strlen(cases[i][0]), &value, &test_error),
                     SHAPWISE_INVALID, cases[i][1]);
    assert_null(value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_back_as_strict_json),
        cmocka_unit_test(every_escaped_pair_is_its_character),
        cmocka_unit_test(damage_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

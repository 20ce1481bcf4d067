/* Values: built, looked up, and turned into JSON and back. */
#include <math.h>
#include <string.h>

#include "base/json_read.h"
#include "core/value.h"
#include "support/check.h"

static const char sample[] =
    "{\"name\": \"a\\\"b\", \"Long Key\": null, \"rows\": 3, \"on\": true, "
    "\"parts\": [0.25, {\"deep\": []}, null], \"empty\": {}}";

static void put_sample(sw_builder *builder)
{
    sw_put_string(builder, "name", "a\"b");
    sw_put_string(builder, "Long Key", NULL);
    sw_put_count(builder, "rows", 3);
    sw_put_bool(builder, "on", true);
    sw_open_list(builder, "parts");
    sw_put_number(builder, NULL, 0.25);
    sw_open_object(builder, NULL);
    sw_put_strings(builder, "deep", NULL, 0);
    sw_close(builder);
    sw_put_number(builder, NULL, INFINITY);
    sw_close(builder);
    sw_open_object(builder, "empty");
    sw_close(builder);
}

static const shapwise_value *read_json(const char *text, sw_arena *arena)
{
    json_object *json = NULL;

    assert_ok(sw_json_parse(text, strlen(text), &json, &test_error));

    const shapwise_value *value = sw_value_from_json(json, arena);

    json_object_put(json);
    return value;
}

static void the_same_calls_give_a_value_or_its_json(void **state)
{
    sw_builder object = {0}, again = {0}, json = {.json = true};
    sw_arena arena = {0};

    (void)state;
    put_sample(&object);
    put_sample(&again);
    sw_open_object(&json, NULL);
    put_sample(&json);
    sw_close(&json);

    const shapwise_value *value = sw_build(&object, &arena);

    assert_string_equal(json.bytes.bytes, sample);
    assert_string_equal(json_of(value), sample);
    assert_true(sw_values_equal(value, read_json(sample, &arena)));
    assert_false(sw_values_equal(value, sw_get(value, "empty")));
    assert_ptr_equal(sw_build_shared(&again, value, &arena), value);
    sw_buffer_free(&json.bytes);
    sw_arena_free(&arena);
}

static void lookups_tell_absent_from_null_and_mind_the_type(void **state)
{
    sw_arena arena = {0};
    const shapwise_value *value = read_json(sample, &arena);
    char cut[5];

    (void)state;
    assert_non_null(shapwise_value_get(value, "Long Key"));
    assert_null(sw_get(value, "Long Key"));
    assert_null(shapwise_value_get(value, "deep"));
    assert_null(shapwise_value_get(sw_get(value, "parts"), "deep"));
    assert_null(shapwise_value_get(NULL, "rows"));
    assert_near(sw_get_number(value, "rows", 0), 3, 0);
    assert_near(sw_get_number(value, "on", -1), -1, 0);
    assert_string_equal(sw_get_string(value, "rows", "no"), "no");
    assert_true(sw_get_flag(value, "on") && !sw_get_flag(value, "rows"));
    assert_int_equal(shapwise_value_json(value, cut, sizeof cut), strlen(sample));
    assert_string_equal(cut, "{\"na");
    sw_arena_free(&arena);
}

static void what_json_gave_is_kept_exactly(void **state)
{
    static const char text[] = "{\"id\": 123456789012345678901234567890, \"big\": "
                               "18446744073709551615, \"x\": 1.50, \"far\": 1e999, "
                               "\"nul\": \"a\\u0000b\"}";
    enum { DEPTH = SW_JSON_MAX_DEPTH - 2 };
    char deep[2 * DEPTH + 32] = "{\"a\": ";
    sw_arena arena = {0};

    (void)state;
    assert_string_equal(json_of(read_json(text, &arena)), text);
    memset(deep + 6, '[', DEPTH);
    memset(deep + 6 + DEPTH, ']', DEPTH);
    memcpy(deep + strlen(deep), ", \"b\": 1}", sizeof ", \"b\": 1}");
    assert_string_equal(json_of(read_json(deep, &arena)), deep);
    sw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_calls_give_a_value_or_its_json),
        cmocka_unit_test(lookups_tell_absent_from_null_and_mind_the_type),
        cmocka_unit_test(what_json_gave_is_kept_exactly)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <math.h>
#include <string.h>

#include "base/system/files.h"
#include "formats/safetensors.h"
#include "support/check.h"

static const uint8_t flags[] = {1, 0, 7};
static const double weights[] = {0.1, -2, 3e300, 4, 5, 6};
static const float gain = 2.5F;

static shapwise_status write_example(sw_buffer *bytes)
{
    const sw_tensor_source tensors[] = {{"flags", SW_DTYPE_U8, 1, {3}, flags},
                                        {"none", SW_DTYPE_I32, 2, {0, 4}, NULL},
                                        {"gain", SW_DTYPE_F32, 0, {0}, &gain},
                                        {"a \"b\": {", SW_DTYPE_F64, 2, {2, 3}, weights}};
    const sw_metadata_entry metadata = {"format", "example/1"};

    return sw_safetensors_write(tensors, SW_LENGTH(tensors), &metadata, 1, bytes, &test_error);
}

static void check_example(sw_safetensors *file)
{
    const sw_tensor *matrix = sw_safetensors_at(file, 0);
    double read_weights[6];
    uint8_t read_flags[3];
    float read_gain;

    assert_string_equal(sw_safetensors_metadata(file, "format"), "example/1");
    assert_null(sw_safetensors_metadata(file, "other"));
    assert_null(sw_safetensors_at(file, 4));
    assert_true(matrix->n_dims == 2 && matrix->shape[1] == 3 && matrix->offset % 8 == 0);
    assert_ok(sw_safetensors_read(file, matrix->name, SW_DTYPE_F64, 6, read_weights, &test_error));
    assert_memory_equal(read_weights, weights, sizeof weights);
    assert_ok(sw_safetensors_read(file, "flags", SW_DTYPE_U8, 3, read_flags, &test_error));
    assert_memory_equal(read_flags, flags, sizeof flags);
    assert_ok(sw_safetensors_read(file, "none", SW_DTYPE_I32, 0, NULL, &test_error));
    assert_ok(sw_safetensors_read_floats(file, sw_safetensors_find(file, "gain"), 0, 1, &read_gain,
                                         &test_error));
    assert_near(read_gain, gain, 0);
    assert_fails(sw_safetensors_read(file, "flags", SW_DTYPE_U8, 2, read_flags, &test_error),
                 SHAPWISE_INVALID, "no tensor flags of 2 U8");
    assert_fails(sw_safetensors_read_floats(file, matrix, 0, 1, &read_gain, &test_error),
                 SHAPWISE_INVALID, "holds F64");
    assert_fails(sw_safetensors_read_floats(file, matrix, 6, 1, &read_gain, &test_error),
                 SHAPWISE_INVALID, "only 6 items");
    sw_safetensors_free(file);
}

static void reads_what_it_wrote_from_memory_and_from_disk(void **state)
{
    sw_buffer bytes = {0};
    sw_safetensors *file = NULL;

    (void)state;
    assert_ok(write_example(&bytes));
    assert_true(sw_safetensors_sniff(bytes.bytes, 9));
    assert_ok(sw_safetensors_parse("example", bytes.bytes, bytes.size, &file, &test_error));
    check_example(file);
    assert_ok(sw_safetensors_open(scratch_file("a", bytes.bytes, bytes.size), &file, &test_error));
    check_example(file);
    sw_buffer_free(&bytes);
}

/* IEEE 754's definition, for a format with this many bits of fraction in its 16. */
static double value_of(unsigned bits, int fraction_bits)
{
    const int top = (1 << (15 - fraction_bits)) - 1, exponent = (int)(bits >> fraction_bits) & top;
    const double fraction = ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
    const double sign = bits >> 15 ? -1 : 1;

    if (exponent == top)
        return fraction > 0 ? NAN : sign * INFINITY;
    return sign *
           (exponent ? ldexp(1 + fraction, exponent - top / 2) : ldexp(fraction, 1 - top / 2));
}

static void converts_every_half_precision_number(void **state)
{
    enum { COUNT = 1 << 16 };
    static uint16_t halves[COUNT];
    static float floats[COUNT];
    const sw_tensor_source tensors[] = {{"a", SW_DTYPE_F16, 1, {COUNT}, halves},
                                        {"b", SW_DTYPE_BF16, 1, {COUNT}, halves}};
    sw_buffer bytes = {0};
    sw_safetensors *file = NULL;

    (void)state;
    for (unsigned i = 0; i < COUNT; i++)
        halves[i] = (uint16_t)i;
    assert_ok(sw_safetensors_write(tensors, 2, NULL, 0, &bytes, &test_error));
    assert_ok(sw_safetensors_parse("halves", bytes.bytes, bytes.size, &file, &test_error));
    for (size_t t = 0; t < 2; t++) {
        assert_ok(sw_safetensors_read_floats(file, sw_safetensors_at(file, t), 1, COUNT - 1,
                                             floats + 1, &test_error));
        for (unsigned i = 1; i < COUNT; i++) {
            const double expected = value_of(i, t == 0 ? 10 : 7);

            assert_true(isnan(expected) ? isnan(floats[i]) : floats[i] == expected);
        }
    }
    sw_safetensors_free(file);
    sw_buffer_free(&bytes);
}

static void refuses_a_file_cut_anywhere(void **state)
{
    sw_buffer bytes = {0};
    sw_safetensors *file = NULL;
    uint8_t read_flags[3];

    (void)state;
    assert_ok(write_example(&bytes));
    for (size_t size = 0; size < bytes.size; size++)
        assert_fails(sw_safetensors_parse("x", bytes.bytes, size, &file, &test_error),
                     SHAPWISE_INVALID, "x is cut off");

    const char *path = scratch_file("shrinks", bytes.bytes, bytes.size);
    const int other = sw_open(path, SW_OPEN_WRITE);

    assert_ok(sw_safetensors_open(path, &file, &test_error));
    assert_true(sw_resize(other, bytes.size - 1) && sw_close_descriptor(other));
    assert_fails(sw_safetensors_read(file, "flags", SW_DTYPE_U8, 3, read_flags, &test_error),
                 SHAPWISE_INVALID, "cut off");
    sw_safetensors_free(file);
    sw_buffer_free(&bytes);
}

#define BYTES(name, shape, offsets)                                                                \
    "\"" name "\":{\"dtype\":\"U8\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

static void refuses_headers_that_misdescribe_the_data(void **state)
{
    static const char *const cases[][2] = {
        {"{" BYTES("a", "3", "0,4") "}", "do not agree for a"},
        {"{" BYTES("a", "-4", "0,4") "}", "do not agree"},
        {"{" BYTES("a", "4.0", "0,4") "}", "do not agree"},
        {"{" BYTES("a", "4", "4,0") "}", "do not agree"},
        {"{" BYTES("a", "4,4611686018427387905", "0,4") "}", "do not agree"},
        {"{" BYTES("a", "4,1,1,1,1,1,1,1,1", "0,4") "}", "do not agree"},
        {"{\"a\":null}", "do not agree"},
        {"{" BYTES("a", "3", "1,4") "}", "gap"},
        {"{" BYTES("a", "4", "0,4") "," BYTES("b", "2", "2,4") "}", "overlap"},
        {"{" BYTES("a", "4", "0,4") "," BYTES("a", "2,2", "0,4") "}", "repeats a name"},
        {"{" BYTES("a", "3", "0,3") "}", "bytes follow"},
        {"{\"a\":", "not a JSON object"},
        {"[]", "not a safetensors file"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        const uint64_t size = strlen(cases[i][0]);
        sw_buffer bytes = {0};
        sw_safetensors *file = NULL;

        sw_buffer_add(&bytes, &size, sizeof size);
        sw_buffer_printf(&bytes, "%sdata", cases[i][0]);
        assert_fails(sw_safetensors_parse("x", bytes.bytes, bytes.size, &file, &test_error),
                     SHAPWISE_INVALID, cases[i][1]);
        sw_buffer_free(&bytes);
    }
}

static shapwise_status write_and_parse(void *unused)
{
    sw_buffer bytes = {0};
    sw_safetensors *file = NULL;
    shapwise_status status = write_example(&bytes);

    (void)unused;
    if (status == SHAPWISE_OK)
        status = sw_safetensors_parse("example", bytes.bytes, bytes.size, &file, &test_error);
    sw_safetensors_free(file);
    sw_buffer_free(&bytes);
    return status;
}

static void survives_allocation_failures(void **state)
{
    (void)state;
    assert_survives_allocation_failures(write_and_parse, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_it_wrote_from_memory_and_from_disk),
        cmocka_unit_test(converts_every_half_precision_number),
        cmocka_unit_test(refuses_a_file_cut_anywhere),
        cmocka_unit_test(refuses_headers_that_misdescribe_the_data),
        cmocka_unit_test(survives_allocation_failures),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

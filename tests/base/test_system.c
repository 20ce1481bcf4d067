/* The system layer, and safe replacement over it: what must hold on every system. The command's
 * part is in tests/platforms. */
#include <errno.h>
#include <locale.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "base/number.h"
#include "base/system/decoder.h"
#include "base/system/process.h"
#include "support/check.h"
#include "support/system.h"

static sw_arena arena;

static void assert_holds(const char *path, const char *text)
{
    const int file = sw_open(path, SW_OPEN_READ);
    char content[64] = "";

    assert_int_equal(sw_read_at(file, content, sizeof content, 0), strlen(text));
    assert_string_equal(content, text);
    assert_true(sw_close_descriptor(file));
}

static size_t count_names(const char *folder)
{
    const char *const *names = names_in(folder);
    size_t count = 0;

    while (names[count])
        count++;
    return count;
}

static void a_path_may_be_long_and_in_any_script(void **state)
{
    const char *name = "donn\u00E9es-\u65E5\u672C-\U0001F600", *folder = name;
    char resolved[SW_PATH_SIZE];

    (void)state;
    while (strlen(folder) < 600) /* over the 260 letters of Windows's plain paths */
        folder = sw_arena_printf(&arena, "%s/%s", folder, name);

    const char *path =
        scratch_text(sw_arena_printf(&arena, "%s/%s", folder, name), "a\nb\r\n\x1A.");

    assert_holds(path, "a\nb\r\n\x1A.");
    assert_string_equal(names_in(scratch_path(folder))[0], name);
    assert_int_equal(count_names(scratch_path(folder)), 1);
    assert_true(sw_path_resolve(path, resolved));
    assert_string_equal(sw_path_leaf(resolved), name);
    assert_true(sw_same_file(sw_facts_of_path(resolved), sw_facts_of_path(path)));
    assert_false(sw_same_file(sw_facts_of_path(scratch_text("other", "")), sw_facts_of_path(path)));
    assert_int_equal(sw_facts_of_path(scratch_path("absent")).kind, SW_NOTHING);
    assert_int_equal(errno, ENOENT);
}

static void offsets_have_64_bits_and_leave_the_position_alone(void **state)
{
    const int64_t far = (INT64_C(1) << 32) + 5;
    const int file = sw_open(scratch_text("sparse", "start"), SW_OPEN_READ | SW_OPEN_WRITE);
    char found[8] = "";

    (void)state;
    assert_true(sw_seek(file, far, SEEK_SET) == far && sw_write(file, "end", 3));
    assert_true(sw_facts_of_descriptor(file).size == (uint64_t)far + 3);
    assert_true(sw_seek(file, 2, SEEK_SET) == 2);
    assert_int_equal(sw_read_at(file, found, sizeof found, (uint64_t)far), 3);
    assert_string_equal(found, "end");
    assert_true(sw_seek(file, 0, SEEK_CUR) == 2);
    assert_true(sw_resize(file, 4) && sw_close_descriptor(file));
    assert_holds(scratch_path("sparse"), "star");
}

static shapwise_file *begun(const char *path, shapwise_file_mode mode, const char *text)
{
    shapwise_file *file = NULL;

    assert_ok(shapwise_file_open(path, mode, NULL, &file, &test_error));
    assert_int_equal(shapwise_file_write(file, text, strlen(text)), 0);
    return file;
}

static void finish(shapwise_file *file)
{
    assert_ok(shapwise_file_finish(file, &test_error));
    shapwise_file_free(file);
}

static void a_file_is_replaced_whole_or_not_at_all(void **state)
{
    const char *path = scratch_text("whole/file", "old"), *other = scratch_path("whole/link");
    const int reader = sw_open(path, SW_OPEN_READ);
    shapwise_file *file = begun(path, SHAPWISE_FILE_WHOLE, "dropped");
    char seen[8] = "";

    (void)state;
    shapwise_file_free(file);
    assert_holds(path, "old");
    finish(begun(path, SHAPWISE_FILE_WHOLE, "newer"));
    assert_holds(path, "newer");
    assert_int_equal(sw_read_at(reader, seen, sizeof seen, 0), 3);
    assert_string_equal(seen, "old");
    assert_true(sw_close_descriptor(reader));
    assert_int_equal(count_names(scratch_path("whole")), 1);

    make_hard_link(path, other);
    finish(begun(path, SHAPWISE_FILE_WHOLE, "new"));
    assert_holds(other, "new");
    finish(begun(path, SHAPWISE_FILE_APPEND, "\n"));
    assert_holds(other, "new\n");
    finish(begun(path, SHAPWISE_FILE_STREAM, "a"));
    assert_holds(other, "a");
    assert_int_equal(count_names(scratch_path("whole")), 2);
}

static void assert_claimed(const char *path)
{
    shapwise_file *second = NULL;

    assert_fails(shapwise_file_open(path, SHAPWISE_FILE_STREAM, NULL, &second, &test_error),
                 SHAPWISE_IO, "another run is writing");
}

static void a_claim_keeps_writers_out_but_not_readers(void **state)
{
    const char *path = scratch_path("claimed"), *other = scratch_path("claimed too");
    shapwise_file *file = begun(path, SHAPWISE_FILE_STREAM, "");

    (void)state;
    assert_claimed(path); /* before there is a file */
    assert_int_equal(shapwise_file_write(file, "row", 3), 0);
    make_hard_link(path, other);
    assert_claimed(other);
    assert_holds(path, "row");
    finish(file);
    finish(begun(other, SHAPWISE_FILE_STREAM, "free"));
}

static void variables_are_utf8(void **state)
{
    static const char *const names[] = {"HOME", "USERPROFILE"};
    const char *folder = scratch_path("Jos\u00E9 \u0416");

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(names); i++)
        set_variable(names[i], folder);
    assert_string_equal(sw_home_folder(&arena), folder);
    assert_null(sw_variable("SHAPWISE_IS_NOT_SET", &arena));
}

static void blocks_are_aligned_and_grow(void **state)
{
    size_t capacity = 3;
    char *text = memcpy(sw_calloc(3, 1), "ab", 2);

    (void)state;
    for (size_t size = 1; size < 1 << 22; size *= 3) {
        void *block = memset(sw_aligned_alloc(size, 1), 1, size);

        assert_int_equal((uintptr_t)block % SW_ALIGNMENT, 0);
        text = sw_grow(text, &capacity, size, 1);
        assert_string_equal(text, "ab");
        sw_free(block);
    }
    sw_free(text);
}

static void numbers_ignore_a_decimal_comma(void **state)
{
    sw_buffer text = {0};
    json_object *parsed = NULL;
    char shown[SW_NUMBER_SIZE];
    double number = 0;

    (void)state;
    if (!setlocale(LC_ALL, "de_DE.UTF-8") && !setlocale(LC_ALL, "German"))
        skip();
    sw_buffer_printf(&text, "%.1f", 1.5);
    assert_string_equal(sw_buffer_text(&text), "1.5");
    sw_number_format(1.5e300, shown);
    assert_string_equal(shown, "1.5e+300");
    assert_true(sw_number_parse("2.5e1", 5, &number) && number == 25);
    assert_ok(sw_json_parse("[0.5]", 5, &parsed, &test_error));
    assert_near(json_object_get_double(json_object_array_get_idx(parsed, 0)), 0.5, 0);
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_ALL, "C"));
    json_object_put(parsed);
    sw_buffer_free(&text);
}

/* The bytes are Python's encoding of each text. */
static void text_is_decoded_wherever_it_is_cut(void **state)
{
    static const struct {
        const char *encoding, *text, *bytes;
        size_t size;
    } cases[] = {{"windows-1252", "\u20AC\u00E9", "\x80\xE9", 2},
                 {"ISO-8859-2", "\u0142", "\xB3", 1},
                 {"latin1", "\u00FF", "\xFF", 1},
                 {"koi8-r", "\u0416", "\xF6", 1},
                 {"shift_jis", "\u65E5a\u672C", "\x93\xFA\x61\x96\x7B", 5},
                 {"gbk", "\u4E2D", "\xD6\xD0", 2},
                 {"utf-16", "\U0001F600a", "\xFE\xFF\xD8\x3D\xDE\x00\x00\x61", 8},
                 {"UTF-32BE", "\U0001F600", "\x00\x01\xF6\x00", 4}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        for (size_t cut = 0; cut <= cases[i].size; cut++) {
            sw_decoder *decoder = NULL;
            char text[64] = "";

            assert_ok(sw_decoder_open(cases[i].encoding, &decoder, &test_error));

            const sw_decoded first = sw_decode(decoder, cases[i].bytes, cut, false, text);
            const sw_decoded second =
                sw_decode(decoder, cases[i].bytes + first.taken, cases[i].size - first.taken, true,
                          text + first.written);

            assert_false(first.broken || second.broken);
            assert_string_equal(text, cases[i].text);
            sw_decoder_free(decoder);
        }
    }
}

static void the_clock_counts_seconds(void **state)
{
    const double before = sw_seconds_now();

    (void)state;
    sw_sleep(50);
    assert_true(sw_seconds_now() - before > 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_may_be_long_and_in_any_script),
        cmocka_unit_test(offsets_have_64_bits_and_leave_the_position_alone),
        cmocka_unit_test(a_file_is_replaced_whole_or_not_at_all),
        cmocka_unit_test(a_claim_keeps_writers_out_but_not_readers),
        cmocka_unit_test(variables_are_utf8),
        cmocka_unit_test(blocks_are_aligned_and_grow),
        cmocka_unit_test(numbers_ignore_a_decimal_comma),
        cmocka_unit_test(text_is_decoded_wherever_it_is_cut),
        cmocka_unit_test(the_clock_counts_seconds)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    sw_arena_free(&arena);
    return failures;
}

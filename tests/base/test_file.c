/* What a whole file's last step, and the memory of inputs, do where Python cannot reach. */
#include "base/file.h"
#include "support/check.h"
#include "support/system.h"

static void assert_holds(const char *path, const char *text)
{
    sw_buffer content = {0};

    assert_ok(sw_file_read(path, &content, &test_error));
    assert_string_equal(sw_buffer_text(&content), text);
    sw_buffer_free(&content);
}

static void a_hard_linked_file_survives_a_disk_that_fills_after_the_draft(void **state)
{
    static const char fresh[5000] = "fresh";
    const char *path = scratch_text("linked", "old"), *other = scratch_path("other name");
    shapwise_file *file = NULL;

    (void)state;
    if (!limit_file_size(0))
        skip();
    make_hard_link(path, other);
    assert_ok(shapwise_file_open(path, SHAPWISE_FILE_WHOLE, NULL, &file, &test_error));
    assert_int_equal(shapwise_file_write(file, fresh, sizeof fresh), 0);
    limit_file_size(sizeof fresh / 2);

    const shapwise_status status = shapwise_file_finish(file, &test_error);

    limit_file_size(0);
    assert_fails(status, SHAPWISE_IO, "free some space");
    shapwise_file_free(file);
    assert_holds(path, "old");
    assert_holds(other, "old");
}

static void many_files_of_rows_do_not_push_out_the_model(void **state)
{
    const char *model = scratch_text("model", "trees");
    const int rows = sw_open(scratch_text("rows", ""), SW_OPEN_WRITE);

    (void)state;
    assert_holds(model, "trees");
    for (int i = 0; i < 5000; i++) { /* with each size, it counts as another file */
        assert_true(sw_write(rows, "1", 1));
        sw_file_remember_rows(rows);
    }
    assert_true(sw_close_descriptor(rows));
    assert_fails(sw_file_save(model, NULL, "new", 3, &test_error), SHAPWISE_USAGE,
                 "would overwrite");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hard_linked_file_survives_a_disk_that_fills_after_the_draft),
        cmocka_unit_test(many_files_of_rows_do_not_push_out_the_model)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

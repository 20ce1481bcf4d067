#include "support/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "core/value.h"
#include "support/system.h"

shapwise_error test_error;

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (!text || !strstr(text, words)) {
        print_error("\"%s\" is not in: %s\n", words, text ? text : "NULL");
        _fail(file, line);
    }
}

void check_status(shapwise_status actual, shapwise_status expected, const char *words,
                  const char *file, int line)
{
    if (actual != expected) {
        print_error("status %d, not %d: %s\n", actual, expected, actual ? test_error.message : "");
        _fail(file, line);
    }
    if (words)
        check_contains(test_error.message, words, file, line);
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(actual == expected || fabs(actual - expected) <= tolerance)) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

shapwise_options *test_options(const char *settings)
{
    shapwise_options *options = NULL;
    char name[64], value[1024];
    int used;

    assert_ok(shapwise_options_create(&options, &test_error));
    for (; sscanf(settings, " %63[^=]=%1023s%n", name, value, &used) == 2; settings += used)
        assert_ok(shapwise_options_set(options, name, value, &test_error));
    assert_string_equal(settings + strspn(settings, " "), "");
    return options;
}

static struct {
    sw_arena paths;
    const char *folder;
} scratch;

static void add_name(void *names, const char *name)
{
    sw_buffer_add_text(names, name);
    sw_buffer_add_char(names, '\0');
}

const char *const *names_in(const char *folder)
{
    sw_buffer all = {0};

    assert_true(sw_list_folder(folder, add_name, &all));

    const char **names = sw_arena_alloc(&scratch.paths, all.size + 1, sizeof *names);

    for (size_t at = 0, count = 0; at < all.size; at += strlen(all.bytes + at) + 1)
        names[count++] = sw_arena_strdup(&scratch.paths, all.bytes + at);
    sw_buffer_free(&all);
    return names;
}

static const char *path_in(const char *folder, const char *name)
{
    return sw_arena_printf(&scratch.paths, "%s/%s", folder, name);
}

static void remove_all(const char *path)
{
    if (sw_facts_of_name(path).kind != SW_FOLDER) {
        (void)sw_remove(path);
        return;
    }
    for (const char *const *name = names_in(path); *name; name++)
        remove_all(path_in(path, *name));
    remove_empty_folder(path);
}

static void remove_scratch(void)
{
    remove_all(scratch.folder);
    sw_arena_free(&scratch.paths);
}

const char *scratch_path(const char *name)
{
    if (!scratch.folder) { /* no code page has both letters */
        scratch.folder = make_temporary_folder("shapwise-\u00E9\u0416-", &scratch.paths);
        assert_int_equal(atexit(remove_scratch), 0);
    }
    return path_in(scratch.folder, name);
}

void copy_all(const char *from, const char *to)
{
    sw_buffer content = {0};

    if (sw_is_folder(from)) {
        for (const char *const *name = names_in(from); *name; name++)
            copy_all(path_in(from, *name), path_in(to, *name));
        return;
    }
    assert_ok(sw_file_read(from, &content, &test_error));
    assert_ok(sw_make_parents(to, &test_error));
    assert_ok(sw_file_replace(to, content.bytes, content.size, &test_error));
    sw_buffer_free(&content);
}

const char *json_of(const shapwise_value *value)
{
    static sw_arena texts;
    const size_t size = shapwise_value_json(value, NULL, 0) + 1;
    char *text = sw_arena_alloc(&texts, size, 1);

    assert_int_equal(shapwise_value_json(value, text, size), size - 1);
    return value ? text : NULL;
}

const char *scratch_file(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_path(name);

    assert_ok(sw_make_parents(path, &test_error));
    assert_ok(sw_file_replace(path, bytes, size, &test_error));
    return path;
}

const char *scratch_text(const char *name, const char *text)
{
    return scratch_file(name, text, strlen(text));
}

void assert_survives_allocation_failures(shapwise_status (*attempt)(void *context), void *context)
{
    for (int64_t allowed = 0;; allowed += ALLOCATION_STRIDE) {
        sw_fail_allocation_after(allowed);

        const shapwise_status status = attempt(context);
        const bool none_failed = sw_fail_allocation_after(-1);

        if (none_failed || status != SHAPWISE_NO_MEMORY)
            assert_ok(status);
        if (none_failed)
            return;
    }
}

shapwise_model *test_model(const char *path, const char *settings)
{
    shapwise_options *options = test_options(settings);
    shapwise_model *model = NULL;

    assert_ok(shapwise_model_load(path, options, &model, &test_error));
    shapwise_options_free(options);
    return model;
}

#include "support/check.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "core/value.h"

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
    char *folder;
    pid_t owner;
} scratch;

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    if (scratch.owner == getpid())
        nftw(scratch.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    sw_arena_free(&scratch.paths);
}

const char *scratch_path(const char *name)
{
    if (!scratch.folder) {
        const char *root = getenv("TMPDIR");

        scratch.folder =
            sw_arena_printf(&scratch.paths, "%s/shapwise-XXXXXX", root ? root : "/tmp");
        assert_non_null(mkdtemp(scratch.folder));
        scratch.owner = getpid();
        assert_int_equal(atexit(remove_scratch), 0);
    }
    return sw_arena_printf(&scratch.paths, "%s/%s", scratch.folder, name);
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

    assert_ok(sw_file_replace(path, bytes, size, &test_error));
    return path;
}

const char *scratch_text(const char *name, const char *text)
{
    return scratch_file(name, text, strlen(text));
}

void assert_survives_allocation_failures(shapwise_status (*attempt)(void *context), void *context)
{
    for (int64_t allowed = 0;; allowed++) {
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

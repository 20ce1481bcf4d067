/* cmocka, and the assertions that it lacks. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "shapwise.h"

/* Pass `&test_error` to a call, so that a failed assertion can show the message. */
extern shapwise_error test_error;

#define assert_ok(call) check_status((call), SHAPWISE_OK, NULL, __FILE__, __LINE__)

/* The call fails with `status`, and its message holds `words`. */
#define assert_fails(call, status, words) check_status((call), status, words, __FILE__, __LINE__)

/* Fails for NaN too. */
#define assert_near(actual, expected, tolerance)                                                   \
    check_near(actual, expected, tolerance, __FILE__, __LINE__)

#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

void check_status(shapwise_status actual, shapwise_status expected, const char *words,
                  const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

/* A value as JSON, or NULL for NULL. It lives until the program ends. */
const char *json_of(const shapwise_value *value);

/* Options from "name=value" words: "budget=100 seed=3". Free with shapwise_options_free. */
shapwise_options *test_options(const char *settings);

/* Loads a model with such options. Free with shapwise_model_free. */
shapwise_model *test_model(const char *path, const char *settings);

/* A path in a folder that is removed when the program ends; the string lives until then. */
const char *scratch_path(const char *name);

/* The same, for a file with this content. Its folders are made. */
const char *scratch_file(const char *name, const void *bytes, size_t size);
const char *scratch_text(const char *name, const char *text);

/* A file, or a folder's files. The folders on the way are made. */
void copy_all(const char *from, const char *to);

/* The list ends with NULL, and lives until the program ends. */
const char *const *names_in(const char *folder);

/* Runs `attempt` with its first allocation failing, then its second, and so on. Each run must
 * end in SHAPWISE_NO_MEMORY or succeed; the sanitizers find leaks. An emulated run takes only some.
 */
void assert_survives_allocation_failures(shapwise_status (*attempt)(void *context), void *context);

#endif

/* Windows gives a program one line, which it splits by itself. This program starts itself, and the
 * copy says which words arrived. */
#include <string.h>

#include "base/system/console.h"
#include "support/check.h"

static void words_reach_another_program_as_they_are(void **state)
{
    char self[SW_PATH_SIZE], line[64];
    const char *const words[] = {self,         "two words",   "",
                                 "\"quoted\"", "end\\",       "a\\\\\"b",
                                 "*",          "C:\\a b\\\\", "\u00E9\u0416\U0001F600",
                                 NULL};
    FILE *requests = NULL, *answers = NULL;

    (void)state;
    assert_true(sw_program_path("", self));
    self[strlen(self) - strlen(".exe")] = '\0';
    assert_true(sw_start_helper(words, &requests, &answers));
    for (const char *const *word = words + 1; *word; word++) {
        assert_non_null(fgets(line, sizeof line, answers));
        line[strlen(line) - 1] = '\0';
        assert_string_equal(line, *word);
    }
    assert_null(fgets(line, sizeof line, answers));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_reach_another_program_as_they_are)};

    if (!sw_console_start(&argc, &argv))
        return 1;
    for (int i = 1; i < argc; i++)
        printf("%s\n", argv[i]);
    return argc > 1 ? 0 : cmocka_run_group_tests(tests, NULL, NULL);
}

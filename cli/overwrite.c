#include "overwrite.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "message.h"

static bool is_file(const char *path, const struct stat *file)
{
    struct stat other;

    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) == 0 &&
           other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

shapwise_status check_output_is_no_input(const arguments *given, shapwise_error *error)
{
    const char *path = flag_value(given, FLAG_OUTPUT);
    struct stat file;

    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return SHAPWISE_OK;
    for (size_t i = 0; i < given->n_settings; i++) {
        const shapwise_option_info *option = given->settings[i].option;
        const bool is_read = option != flag_at(FLAG_OUTPUT) &&
                             (option_takes(option, "FILE") || option_takes(option, "MODEL"));

        if (is_read && is_file(given->settings[i].value, &file))
            return fail(error, SHAPWISE_USAGE,
                        "--output %s would overwrite a file that this run reads; choose another",
                        path);
    }
    return SHAPWISE_OK;
}

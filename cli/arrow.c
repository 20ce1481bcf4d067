/* Parquet and Arrow need pyarrow, so such a run goes to the Python package. Its installer puts a
 * second script beside the command. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

void find_script(const arguments *given, const char *name, char path[SW_PATH_SIZE])
{
    /* If this program cannot be found, the name stays bare, and PATH finds it. */
    if (!sw_program_path(given->program, path))
        *path = '\0';

    const size_t folder = (size_t)(sw_path_leaf(path) - path);

    (void)snprintf(path + folder, SW_PATH_SIZE - folder, "%s", name);
}

/* By its first bytes, or as a folder of parts. A pipe is left unread. */
static bool holds_arrow(const char *path)
{
    const sw_file_kind kind = strcmp(path, "-") == 0 ? SW_PIPE : sw_facts_of_path(path).kind;
    char start[6] = "";

    if (kind != SW_REGULAR_FILE)
        return kind == SW_FOLDER;

    const int file = sw_open(path, SW_OPEN_READ);

    if (file >= 0) {
        (void)sw_read_at(file, start, sizeof start, 0);
        (void)sw_close_descriptor(file);
    }
    return memcmp(start, "PAR1\x15", 5) == 0 || memcmp(start, "ARROW1", 6) == 0 ||
           memcmp(start, "\xFF\xFF\xFF\xFF", 4) == 0;
}

static bool needs_arrow(const arguments *given, const char *format)
{
    static const char *const tables[] = {"input", "background", "corpus"};
    bool needed = strcmp(format, "parquet") == 0 || strcmp(format, "arrow") == 0;

    for (const setting *each = given->settings; each < given->settings + given->n_settings; each++)
        for (size_t i = 0; i < LENGTH(tables); i++)
            needed |= strcmp(each->option->name, tables[i]) == 0 && holds_arrow(each->value);
    return needed;
}

void arrow_hand_over(const arguments *given, const char *format)
{
    char script[SW_PATH_SIZE];

    if (!needs_arrow(given, format))
        return;

    const char **words = calloc(2 * given->n_settings + 4, sizeof *words), **word = words;

    if (!words)
        return;
    find_script(given, "shapwise-arrow", script);
    *word++ = script;
    *word++ = given->command->name;
    *word++ = format;
    for (size_t i = 0; i < given->n_settings; i++) {
        *word++ = given->settings[i].option->name;
        *word++ = given->settings[i].value;
    }
    sw_hand_over(words);
    free((void *)words);
}

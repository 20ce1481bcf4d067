/* Parquet and Arrow need pyarrow, so such a run goes to the Python package. Its installer puts a
 * second script beside the command. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

#define SCRIPT "shapwise-arrow"

/* By its first bytes, or as a folder of parts. A pipe is left unread. */
static bool holds_arrow(const char *path)
{
    struct stat facts;
    char start[6] = "";

    if (strcmp(path, "-") == 0 || stat(path, &facts) != 0)
        return false;
    if (!S_ISREG(facts.st_mode))
        return S_ISDIR(facts.st_mode);

    const int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file >= 0) {
        (void)!read(file, start, sizeof start);
        (void)close(file);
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
    char script[PATH_MAX + sizeof SCRIPT] = "";

    if (!needs_arrow(given, format))
        return;

    /* A wheel keeps the program elsewhere, and starts it under its launcher's path. Failing both,
     * the name stays bare, and PATH finds it. */
    if (!realpath(strchr(given->program, '/') ? given->program : "/proc/self/exe", script))
        *script = '\0';

    char *slash = strrchr(script, '/');
    const char **words = calloc(2 * given->n_settings + 4, sizeof *words), **word = words;

    if (!words)
        return;
    memcpy(slash ? slash + 1 : script, SCRIPT, sizeof SCRIPT);
    *word++ = script;
    *word++ = given->command->name;
    *word++ = format;
    for (size_t i = 0; i < given->n_settings; i++) {
        *word++ = given->settings[i].option->name;
        *word++ = given->settings[i].value;
    }
    execvp(script, (char *const *)words);
    free((void *)words);
}

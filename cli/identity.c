#include "identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "digest.h"
#include "message.h"

/* Takes over `sum`. */
static void add_line(identity *found, const char *prefix, const char *name, digest *sum)
{
    const size_t used = strlen(found->text), room = sizeof found->text - used;
    const int size = snprintf(found->text + used, room, "%s%s\t%016" PRIx64 "\n", prefix, name,
                              digest_value(sum));

    found->known &= !sum->failed && (size_t)size < room;
    digest_free(sum);
}

/* Adds a file's content, wherever it lies. False if there is no such file. */
static bool add_content(digest *sum, const char *path)
{
    const bool standard = strcmp(path, "-") == 0;
    struct stat facts;

    if ((standard ? fstat(STDIN_FILENO, &facts) : stat(path, &facts)) != 0)
        return false;

    const int descriptor = !S_ISREG(facts.st_mode) ? -1
                           : standard              ? dup(STDIN_FILENO)
                                                   : open(path, O_RDONLY);

    sum->failed |= descriptor < 0;
    digest_add_file(sum, descriptor, 0, (uint64_t)facts.st_size);
    if (descriptor >= 0)
        close(descriptor);
    return true;
}

/* A checkpoint's id covers its weights and its config, but not these. */
static void add_tokenizer(digest *sum, const char *folder)
{
    static const char *const names[] = {"tokenizer.json",
                                        "tokenizer_config.json",
                                        "special_tokens_map.json",
                                        "added_tokens.json",
                                        "vocab.txt",
                                        "vocab.json",
                                        "merges.txt"};
    char path[PATH_MAX];

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (snprintf(path, sizeof path, "%s/%s", folder, names[i]) < PATH_MAX)
            add_content(sum, path);
}

static bool leaves_results_alone(const shapwise_option_info *option)
{
    static const char *const names[] = {"output", "resume", "quiet", "threads", "color", "width"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(option->name, names[i]) == 0)
            return true;
    return false;
}

static void add_option(identity *found, const arguments *given, const shapwise_option_info *option)
{
    digest sum = {0};

    for (size_t i = 0; i < given->n_settings; i++) {
        const char *value = given->settings[i].value;

        if (given->settings[i].option != option)
            continue;
        if (!option_takes(option, "FILE") || !add_content(&sum, value))
            digest_add_text(&sum, value);
        if (option_takes(option, "MODEL"))
            add_tokenizer(&sum, value);
    }
    add_line(found, "--", option->name, &sum);
}

/* What `info` says, but for the threads. */
static void add_description(identity *found, const char *name, const shapwise_model *model)
{
    shapwise_options *options = NULL;
    shapwise_results *facts = NULL;
    digest sum = {0};

    if (shapwise_options_create(&options, NULL) ||
        shapwise_options_set(options, "threads", "1", NULL) ||
        shapwise_model_describe(model, options, &facts, NULL))
        sum.failed = true;
    else
        digest_add_text(&sum, shapwise_results_get(facts, 0)->details);
    add_line(found, "", name, &sum);
    shapwise_results_free(facts);
    shapwise_options_free(options);
}

void identity_find(const arguments *given, const shapwise_model *model, identity *found)
{
    digest name = {0};

    *found = (identity){.known = true};
    add_description(found, "shapwise's release, or the kernels for this processor,", NULL);
    digest_add_text(&name, given->command->name);
    add_line(found, "", "the command", &name);
    for (size_t i = 0; option_of(given->command, i); i++)
        if (!leaves_results_alone(option_of(given->command, i)))
            add_option(found, given, option_of(given->command, i));
    add_description(found, "the model", model);
}

shapwise_status identity_compare(const identity *now, const char *earlier, const char *path,
                                 shapwise_error *error)
{
    for (const char *line = now->text; *line;) {
        const size_t size = strcspn(line, "\n") + 1;

        if (strncmp(line, earlier, size) != 0)
            return fail(error, SHAPWISE_USAGE,
                        "%.*s has changed since %s was begun; repeat that run, or drop --resume to "
                        "overwrite it",
                        (int)strcspn(line, "\t"), line, path);
        line += size;
        earlier += size;
    }
    return SHAPWISE_OK;
}

/* The command line, parsed. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

const shapwise_option_info flags[FLAG_COUNT] = {
    [FLAG_MODEL] = {"model", "MODEL", "A hub name, a folder or a file; several form an ensemble", 0,
                    NULL},
    [FLAG_EXPLAINER] = {"explainer", "FILE", "A file from `shapwise train`", 0, NULL},
    [FLAG_TEXT] = {"text", "TEXT", "One text, in place of --input", 0, NULL},
    [FLAG_TEXT_PAIR] = {"text-pair", "TEXT", "Its second text, for a model of pairs", 0, NULL},
    [FLAG_INPUT] = {"input", "FILE", "The file to read; - is standard input", 0, NULL},
    [FLAG_OUTPUT] = {"output", "FILE", "The file to write", 0, NULL},
    [FLAG_RESUME] = {"resume", NULL, "Continue the --output of an interrupted run", 0, NULL},
    [FLAG_QUIET] = {"quiet", NULL, "Show no progress and no notes", 0, NULL},
};

const shapwise_option_info *option_of(const command *chosen, size_t number)
{
    for (size_t i = 0; i < FLAG_COUNT; i++)
        if ((chosen->flags >> i & 1) && number-- == 0)
            return &flags[i];
    for (size_t i = 0; shapwise_option_at(i); i++)
        if ((shapwise_option_at(i)->uses & chosen->uses) && number-- == 0)
            return shapwise_option_at(i);
    return NULL;
}

const char *flag_value(const arguments *given, flag which)
{
    return given->flags[which].count ? given->flags[which].items[0] : NULL;
}

const char *option_value(const arguments *given, const char *name)
{
    for (size_t i = given->n_settings; i-- > 0;)
        if (strcmp(given->settings[i].option->name, name) == 0)
            return given->settings[i].value;
    return NULL;
}

bool option_takes(const shapwise_option_info *option, const char *placeholder)
{
    return option->argument && strcmp(option->argument, placeholder) == 0;
}

enum { LONGEST_NAME = 32 };

/* Levenshtein's distance, between the first LONGEST_NAME bytes. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t n = strnlen(b, LONGEST_NAME);
    size_t costs[LONGEST_NAME + 1];

    for (size_t j = 0; j <= n; j++)
        costs[j] = j;
    for (size_t i = 0; i < LONGEST_NAME && a[i]; i++) {
        size_t diagonal = costs[0]++;

        for (size_t j = 1; j <= n; j++) {
            const size_t replaced = diagonal + (a[i] != b[j - 1]);
            const size_t skipped = 1 + (costs[j] < costs[j - 1] ? costs[j] : costs[j - 1]);

            diagonal = costs[j];
            costs[j] = replaced < skipped ? replaced : skipped;
        }
    }
    return costs[n];
}

const shapwise_option_info *find_option(const command *chosen, const char *name)
{
    for (size_t i = 0; option_of(chosen, i); i++)
        if (strcmp(option_of(chosen, i)->name, name) == 0)
            return option_of(chosen, i);
    return NULL;
}

static shapwise_status refuse_option(const command *chosen, const char *name, shapwise_error *error)
{
    const char *nearest = NULL;
    size_t least = 3;

    for (size_t i = 0; option_of(chosen, i); i++) {
        const size_t distance = edit_distance(name, option_of(chosen, i)->name);

        if (distance < least) {
            least = distance;
            nearest = option_of(chosen, i)->name;
        }
    }
    if (nearest)
        return fail(error, SHAPWISE_USAGE, "%s has no option --%s; did you mean --%s?",
                    chosen->name, name, nearest);
    return fail(error, SHAPWISE_USAGE, "%s has no option --%s; see `shapwise %s --help`",
                chosen->name, name, chosen->name);
}

static shapwise_status store_flag(arguments *parsed, flag which, const char *value,
                                  shapwise_error *error)
{
    const shapwise_option_info *option = &flags[which];
    const bool repeats =
        which == FLAG_MODEL || (which == FLAG_INPUT && parsed->command->many_inputs);
    values *list = &parsed->flags[which];

    if (option->argument && list->count && !repeats)
        return fail(error, SHAPWISE_USAGE, "--%s is given twice; give it once", option->name);
    if (option->argument || strcmp(value, "true") == 0)
        list->items[list->count++] = value;
    else if (strcmp(value, "false") == 0)
        list->count = 0;
    else
        return fail(error, SHAPWISE_USAGE, "--%s cannot be \"%s\"; give true or false",
                    option->name, value);
    return SHAPWISE_OK;
}

static shapwise_status store(arguments *parsed, const shapwise_option_info *option,
                             const char *value, shapwise_error *error)
{
    parsed->settings[parsed->n_settings++] = (setting){option, value};
    for (flag which = 0; which < FLAG_COUNT; which++)
        if (option == &flags[which])
            return store_flag(parsed, which, value, error);

    const bool names_columns =
        strcmp(option->name, "by") == 0 || strcmp(option->name, "truth") == 0;
    const shapwise_status status =
        shapwise_options_set(parsed->options, option->name, value, error);

    return status == SHAPWISE_OK && names_columns
               ? shapwise_options_set(parsed->options, "keep", value, error)
               : status;
}

enum { WORD = -2, HELP = 'h', SET = 256, UNSET, MOST_OPTIONS = 256 };

typedef struct {
    struct option entries[MOST_OPTIONS];
    char negations[MOST_OPTIONS][LONGEST_NAME];
} option_table;

/* Adds a command's options, after those that need no command. A switch may be `--no-NAME`. */
static void add_options(option_table *table, const command *chosen)
{
    size_t n = 0;

    while (table->entries[n].name)
        n++;
    for (size_t i = 0; option_of(chosen, i) && n + 2 < MOST_OPTIONS; i++) {
        const shapwise_option_info *option = option_of(chosen, i);

        table->entries[n++] = (struct option){
            option->name, option->argument ? required_argument : optional_argument, NULL, SET};
        (void)snprintf(table->negations[i], LONGEST_NAME, "no-%s", option->name);
        if (!option->argument)
            table->entries[n++] = (struct option){table->negations[i], no_argument, NULL, UNSET};
    }
}

static shapwise_status imply_switches(arguments *parsed, shapwise_error *error)
{
    const command *chosen = parsed->command;
    shapwise_status status = SHAPWISE_OK;

    if (chosen->audits || chosen->compares)
        status = shapwise_options_set(parsed->options, "summary", "true", error);
    if (chosen->audits && status == SHAPWISE_OK)
        status = shapwise_options_set(parsed->options, "audit", "true", error);
    if (chosen->run == run_drift && status == SHAPWISE_OK)
        status = shapwise_options_set(parsed->options, "drift", "true", error);
    return status;
}

/* A word that is no option and no option's value. */
static shapwise_status take_word(arguments *parsed, option_table *table, const char *word,
                                 shapwise_error *error)
{
    if (parsed->command && parsed->command->many_inputs && parsed->n_settings &&
        parsed->settings[parsed->n_settings - 1].option == &flags[FLAG_INPUT])
        return store(parsed, &flags[FLAG_INPUT], word, error);
    if (parsed->command)
        return fail(error, SHAPWISE_USAGE,
                    "\"%s\" follows no option; put a text in quotes, after --text, or see "
                    "`shapwise %s --help`",
                    word, parsed->command->name);
    if (strcmp(word, "help") == 0) {
        parsed->help = true;
        return SHAPWISE_OK;
    }
    for (const command *each = commands; each->name; each++) {
        if (strcmp(each->name, word) == 0) {
            parsed->command = each;
            add_options(table, parsed->command);
            return imply_switches(parsed, error);
        }
    }
    return fail(error, SHAPWISE_USAGE, "\"%s\" is not a command; `shapwise --help` lists them",
                word);
}

/* Looks the name up again, since getopt_long takes an abbreviation, which a new option might
 * make ambiguous in a script. */
static shapwise_status take_option(arguments *parsed, const char *word, int code,
                                   shapwise_error *error)
{
    char name[2 * LONGEST_NAME];

    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);

    const bool negated = code == UNSET && strncmp(name, "no-", 3) == 0;
    const shapwise_option_info *option = find_option(parsed->command, name + (negated ? 3 : 0));

    if (!option)
        return refuse_option(parsed->command, name, error);
    if (!option->argument)
        return store(parsed, option, negated ? "false" : optarg ? optarg : "true", error);
    if (code != SET || !optarg ||
        (!strchr(word, '=') && strncmp(optarg, "--", 2) == 0 &&
         find_option(parsed->command, optarg + 2)))
        return fail(error, SHAPWISE_USAGE, "--%s needs a value: --%s %s", name, name,
                    option->argument);
    return store(parsed, option, optarg, error);
}

static shapwise_status take_all(arguments *parsed, int argc, char **argv, shapwise_error *error)
{
    option_table table = {.entries = {{"help", no_argument, NULL, HELP},
                                      {"version", no_argument, NULL, PRINT_VERSION},
                                      {"manual", no_argument, NULL, PRINT_MANUAL},
                                      {"completion", no_argument, NULL, PRINT_COMPLETION}}};
    shapwise_status status = SHAPWISE_OK;

    while (status == SHAPWISE_OK && optind < argc) {
        const char *word = argv[optind];

        /* Only -h is short, so any other word is passed over whole. */
        const bool is_option = strncmp(word, "--", 2) == 0 || strcmp(word, "-h") == 0;
        const int code = is_option ? getopt_long(argc, argv, "+:h", table.entries, NULL) : WORD;

        optind += !is_option;
        if (code == HELP)
            parsed->help = true;
        else if (code >= PRINT_VERSION && code <= PRINT_COMPLETION)
            parsed->print = code;
        else if (code == WORD || !parsed->command)
            status = take_word(parsed, &table, word, error);
        else
            status = take_option(parsed, word, code, error);
    }
    return status;
}

shapwise_status arguments_parse(int argc, char **argv, arguments *parsed, shapwise_error *error)
{
    *parsed = (arguments){0};

    const shapwise_status status = shapwise_options_create(&parsed->options, error);

    /* One block holds every flag's list, each with room for every word. */
    parsed->flags[0].items = calloc((size_t)argc + 1, FLAG_COUNT * sizeof(const char *));
    parsed->settings = calloc((size_t)argc + 1, sizeof *parsed->settings);
    if (!parsed->flags[0].items || !parsed->settings)
        return fail(error, SHAPWISE_NO_MEMORY, "out of memory");
    for (size_t i = 1; i < FLAG_COUNT; i++)
        parsed->flags[i].items = parsed->flags[i - 1].items + argc;
    return status == SHAPWISE_OK ? take_all(parsed, argc, argv, error) : status;
}

void arguments_free(arguments *parsed)
{
    free((void *)parsed->flags[0].items);
    free(parsed->settings);
    shapwise_options_free(parsed->options);
}

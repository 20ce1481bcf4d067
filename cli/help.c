#include "help.h"

enum { HELP_COLUMN = 28, KINDS = SHAPWISE_TEXTS_ONLY | SHAPWISE_TABLES_ONLY };

static void print_option(FILE *file, const shapwise_option_info *option)
{
    const int used =
        fprintf(file, "  --%s %s", option->name, option->argument ? option->argument : "");

    if (used >= HELP_COLUMN)
        (void)fputc('\n', file);
    (void)fprintf(file, "%*s%s\n", HELP_COLUMN - (used < HELP_COLUMN ? used : 0), "", option->help);
    for (size_t i = 0; option->choice && option->choice(i); i++)
        (void)fprintf(file, "%*s%s%s", i ? 0 : HELP_COLUMN + 2, "", option->choice(i),
                      option->choice(i + 1) ? " | " : "\n");
}

static void print_section(FILE *file, const command *chosen, const char *title, uint32_t kind)
{
    for (size_t i = 0; option_of(chosen, i); i++) {
        if ((option_of(chosen, i)->uses & KINDS) != kind)
            continue;
        if (title)
            (void)fprintf(file, "\n%s:\n", title);
        title = NULL;
        print_option(file, option_of(chosen, i));
    }
}

static void print_commands(FILE *file)
{
    (void)fputs("Shapley explanations with error bars, for text classifiers and tree ensembles.\n\n"
                "Usage: shapwise COMMAND [options]\n\nCommands:\n",
                file);
    for (size_t i = 0; command_at(i); i++)
        (void)fprintf(file, "  %-14s%s\n", command_at(i)->name, command_at(i)->summary);
    (void)fprintf(file,
                  "\nExample:\n  shapwise %s %s\n\n"
                  "`shapwise COMMAND --help` lists a command's options.\n"
                  "--version, --manual and --completion print the version, the manual page and a "
                  "bash script.\n"
                  "The exit status is 0 on success, 1 on failure or a bad row, 2 on wrong usage.\n",
                  command_at(0)->name, command_at(0)->example);
}

void print_help(FILE *file, const command *chosen)
{
    if (!chosen) {
        print_commands(file);
        return;
    }
    (void)fprintf(file, "%s.\n\nUsage: shapwise %s %s [options]\n", chosen->summary, chosen->name,
                  chosen->usage);
    print_section(file, chosen, "Options", 0);
    print_section(file, chosen, "For texts", SHAPWISE_TEXTS_ONLY);
    print_section(file, chosen, "For tables", SHAPWISE_TABLES_ONLY);
    (void)fprintf(file, "\nExample:\n  shapwise %s %s\n", chosen->name, chosen->example);
}

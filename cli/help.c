/* --help, the manual page and shell completion, from the tables of commands and options. */
#include "command.h"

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

void print_version(void)
{
    printf("shapwise %s\n", shapwise_version());
}

static void print_roff(const char *text)
{
    for (; *text; text++)
        printf(*text == '-' || *text == '\\' ? "\\%c" : "%c", *text);
}

static bool takes(const command *chosen, const shapwise_option_info *option)
{
    for (size_t i = 0; option_of(chosen, i); i++)
        if (option_of(chosen, i) == option)
            return true;
    return false;
}

static void print_roff_option(const shapwise_option_info *option)
{
    const char *separator = ".\n.br\nFor: ";

    printf(".TP\n\\fB\\-\\-");
    print_roff(option->name);
    printf("\\fR \\fI%s\\fR\n", option->argument ? option->argument : "");
    print_roff(option->help);
    for (size_t i = 0; option->choice && option->choice(i); i++) {
        printf(i ? ", " : ". One of: ");
        print_roff(option->choice(i));
    }
    for (size_t i = 0; command_at(i); i++) {
        if (takes(command_at(i), option)) {
            printf("%s%s", separator, command_at(i)->name);
            separator = ", ";
        }
    }
    printf("%s.\n", option->uses & SHAPWISE_TEXTS_ONLY    ? " (texts)"
                    : option->uses & SHAPWISE_TABLES_ONLY ? " (tables)"
                                                          : "");
}

void print_manual(void)
{
    printf(".TH SHAPWISE 1 \"\" \"shapwise %s\"\n.SH NAME\n"
           "shapwise \\- Shapley explanations with error bars\n.SH COMMANDS\n",
           shapwise_version());
    for (size_t i = 0; command_at(i); i++) {
        printf(".TP\n\\fBshapwise %s\\fR ", command_at(i)->name);
        print_roff(command_at(i)->usage);
        printf("\n%s.\n", command_at(i)->summary);
    }
    printf(".SH OPTIONS\n");
    for (size_t i = 0; flag_at(i); i++)
        print_roff_option(flag_at(i));
    for (size_t i = 0; shapwise_option_at(i); i++)
        print_roff_option(shapwise_option_at(i));
    printf(".SH ENVIRONMENT\n"
           ".TP\n.B SHAPWISE_ISA\nForces the kernels: scalar, avx2 or avx512.\n"
           ".TP\n.B HF_HOME, HF_HUB_CACHE, HF_HUB_OFFLINE, HF_TOKEN, HF_ENDPOINT\n"
           "As for huggingface_hub, whose cache shapwise shares.\n"
           ".SH EXIT STATUS\n0 on success, 1 on failure or a bad row, 2 on wrong usage.\n");
}

static void print_choices(const shapwise_option_info *option)
{
    printf("    --%s) words=\"", option->name);
    for (size_t i = 0; option->choice(i); i++)
        printf(" %s", option->choice(i));
    printf("\" ;;\n");
}

/* For bash, and for zsh after bashcompinit. Where no word fits, the shell offers file names. */
void print_completion(void)
{
    printf("_shapwise() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
           "    [[ $word == -* ]] && case ${COMP_WORDS[1]} in\n");
    for (size_t c = 0; command_at(c); c++) {
        printf("    %s) words=\"--help", command_at(c)->name);
        for (size_t i = 0; option_of(command_at(c), i); i++)
            printf(" --%s", option_of(command_at(c), i)->name);
        printf("\" ;;\n");
    }
    printf("    esac\n    case ${COMP_WORDS[COMP_CWORD - 1]} in\n");
    for (size_t i = 0; shapwise_option_at(i); i++)
        if (shapwise_option_at(i)->choice)
            print_choices(shapwise_option_at(i));
    printf("    esac\n    ((COMP_CWORD == 1)) && words=\"--help --version");
    for (size_t c = 0; command_at(c); c++)
        printf(" %s", command_at(c)->name);
    printf("\"\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
           "complete -o default -F _shapwise shapwise\n");
}

/* The table of commands, what it says of itself, and the process around it. */
#include "command.h"

enum {
    MODEL = 1 << FLAG_MODEL,
    EXPLAINER = 1 << FLAG_EXPLAINER,
    INPUT = 1 << FLAG_INPUT,
    ROWS = INPUT | 1 << FLAG_TEXT | 1 << FLAG_TEXT_PAIR | 1 << FLAG_RESUME,
    OUTPUT = 1 << FLAG_OUTPUT | 1 << FLAG_QUIET,
    LOAD_WRITE = SHAPWISE_FOR_LOAD | SHAPWISE_FOR_WRITE,
    STREAM = LOAD_WRITE | SHAPWISE_FOR_READ
};

#define ROWS_USAGE "--model MODEL (--text TEXT [--text-pair TEXT] | --input FILE)"
#define SENTIMENT "--model distilbert/distilbert-base-uncased-finetuned-sst-2-english"
#define PLOT "--text \"plot is fun but confusing\""

const command commands[] = {
    {"explain", "Give each word or column its Shapley value, with an interval", ROWS_USAGE,
     SENTIMENT " " PLOT, MODEL | EXPLAINER | ROWS | OUTPUT, STREAM | SHAPWISE_FOR_EXPLAIN,
     .run = run_stream, .task = &(const shapwise_task){SHAPWISE_EXPLAIN}},
    {"predict", "Give the model's outputs", ROWS_USAGE, "--model model.json --input rows.csv",
     MODEL | EXPLAINER | ROWS | OUTPUT, STREAM | SHAPWISE_FOR_PREDICT, .run = run_stream},
    {"interactions", "Find the pairs of words or columns that act together", ROWS_USAGE,
     SENTIMENT " " PLOT " --index asymmetric", MODEL | EXPLAINER | ROWS | OUTPUT,
     STREAM | SHAPWISE_FOR_INTERACTIONS, .run = run_stream,
     .task = &(const shapwise_task){SHAPWISE_INTERACTIONS}},
    {"diagnose", "Show which stand-ins for absent words distort an explanation", ROWS_USAGE,
     SENTIMENT " " PLOT " --baseline random --corpus reviews.txt", MODEL | ROWS | OUTPUT,
     STREAM | SHAPWISE_FOR_DIAGNOSE, .run = run_stream,
     .task = &(const shapwise_task){SHAPWISE_DIAGNOSE}},
    {"audit", "Find the words or columns that move a model over many rows",
     "--model MODEL --input FILE", SENTIMENT " --input reviews.csv --terms names.txt --by source",
     MODEL | EXPLAINER | INPUT | OUTPUT, STREAM | SHAPWISE_FOR_EXPLAIN, .run = run_stream,
     .task = &(const shapwise_task){SHAPWISE_EXPLAIN}, .needs = INPUT, .audits = true},
    {"compare", "Find the words or columns whose effects differ between two results",
     "--input BEFORE AFTER", "--input may.jsonl june.jsonl", INPUT | OUTPUT,
     SHAPWISE_FOR_WRITE | SHAPWISE_FOR_REPORT, .run = run_report, .needs = INPUT,
     .many_inputs = true, .compares = true},
    {"drift", "Find the columns that moved the mean prediction between two tables",
     "--model MODEL --input BEFORE AFTER", "--model model.json --input may.csv june.csv",
     MODEL | EXPLAINER | INPUT | OUTPUT, STREAM | SHAPWISE_FOR_EXPLAIN, .run = run_drift,
     .task = &(const shapwise_task){SHAPWISE_EXPLAIN}, .needs = INPUT, .many_inputs = true,
     .audits = true, .compares = true},
    {"evaluate", "Measure how faithful explanations of texts are",
     "--model MODEL --input RESULTS...", SENTIMENT " --input pad.jsonl mask.jsonl --top 20",
     MODEL | INPUT | OUTPUT, LOAD_WRITE | SHAPWISE_FOR_EVALUATE, .run = run_evaluate,
     .needs = INPUT, .many_inputs = true},
    {"train", "Learn an explainer that serves a table row in microseconds",
     "--model MODEL --input ROWS --output EXPLAINER",
     "--model forest.safetensors --input rows.csv --output explainer.safetensors",
     MODEL | INPUT | OUTPUT, STREAM | SHAPWISE_FOR_TRAIN, .run = run_train,
     .needs = INPUT | 1 << FLAG_OUTPUT},
    {"report", "Turn results into one HTML page, or another format",
     "--input RESULTS... --output PAGE.html", "--input results.jsonl --output report.html",
     INPUT | OUTPUT, SHAPWISE_FOR_WRITE | SHAPWISE_FOR_REPORT, .run = run_report, .needs = INPUT,
     .many_inputs = true},
    {"info", "Show the version, kernels and threads, and what a model takes and gives",
     "[--model MODEL]", "--model model.json", MODEL | EXPLAINER | OUTPUT, LOAD_WRITE,
     .run = run_info},
    {0},
};

/* ---- --help, the manual page and shell completion ---- */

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
    (void)fputs("Shapley explanations with error bars, for text models and tree ensembles.\n\n"
                "Usage: shapwise COMMAND [options]\n\nCommands:\n",
                file);
    for (const command *each = commands; each->name; each++)
        (void)fprintf(file, "  %-14s%s\n", each->name, each->summary);
    (void)fprintf(file,
                  "\nExample:\n  shapwise %s %s\n\n"
                  "`shapwise COMMAND --help` lists a command's options.\n"
                  "--version, --manual and --completion print the version, the manual page and a "
                  "bash script.\n"
                  "The exit status is 0 on success, 1 on failure or a bad row, 2 on wrong usage.\n",
                  commands->name, commands->example);
}

static void print_help(FILE *file, const command *chosen)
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

static void print_version(void)
{
    printf("shapwise %s\n", shapwise_version());
}

static void print_roff(const char *text)
{
    for (; *text; text++)
        printf(*text == '-' || *text == '\\' ? "\\%c" : "%c", *text);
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
    for (const command *each = commands; each->name; each++) {
        if (find_option(each, option->name)) {
            printf("%s%s", separator, each->name);
            separator = ", ";
        }
    }
    printf("%s.\n", option->uses & SHAPWISE_TEXTS_ONLY    ? " (texts)"
                    : option->uses & SHAPWISE_TABLES_ONLY ? " (tables)"
                                                          : "");
}

static void print_manual(void)
{
    printf(".TH SHAPWISE 1 \"\" \"shapwise %s\"\n.SH NAME\n"
           "shapwise \\- Shapley explanations with error bars\n.SH COMMANDS\n",
           shapwise_version());
    for (const command *each = commands; each->name; each++) {
        printf(".TP\n\\fBshapwise %s\\fR ", each->name);
        print_roff(each->usage);
        printf("\n%s.\n", each->summary);
    }
    printf(".SH OPTIONS\n");
    for (size_t i = 0; i < FLAG_COUNT; i++)
        print_roff_option(&flags[i]);
    for (size_t i = 0; shapwise_option_at(i); i++)
        print_roff_option(shapwise_option_at(i));
    printf(".SH ENVIRONMENT\n"
           ".TP\n.B SHAPWISE_ISA\nForces the kernels: scalar, dotprod, avx2 or avx512.\n"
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
static void print_completion(void)
{
    printf("_shapwise() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
           "    [[ $word == -* ]] && case ${COMP_WORDS[1]} in\n");
    for (const command *each = commands; each->name; each++) {
        printf("    %s) words=\"--help", each->name);
        for (size_t i = 0; option_of(each, i); i++)
            printf(" --%s", option_of(each, i)->name);
        printf("\" ;;\n");
    }
    printf("    esac\n    case ${COMP_WORDS[COMP_CWORD - 1]} in\n");
    for (size_t i = 0; shapwise_option_at(i); i++)
        if (shapwise_option_at(i)->choice)
            print_choices(shapwise_option_at(i));
    printf("    esac\n    ((COMP_CWORD == 1)) && words=\"--help --version");
    for (const command *each = commands; each->name; each++)
        printf(" %s", each->name);
    printf("\"\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
           "complete -o default -F _shapwise shapwise\n");
}

/* ---- The process ---- */

enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* After Ctrl-C: time for the library to notice, and for training to write its checkpoint. */
enum { GRACE_MILLISECONDS = 800 };

static int report_failure(shapwise_status status, const shapwise_error *error)
{
    say("%s", error->message);
    return status == SHAPWISE_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

static int run(const arguments *given)
{
    shapwise_error error;
    size_t bad_rows = 0;

    sw_interrupt_watch(GRACE_MILLISECONDS);
    progress_start(given->options, flag_value(given, FLAG_QUIET) != NULL);
    download_through_python(given);

    const shapwise_status status = run_command(given, &bad_rows, &error);

    if (sw_interrupted() && status != SHAPWISE_OK)
        sw_interrupt_end();
    if (status != SHAPWISE_OK)
        return report_failure(status, &error);
    if (bad_rows > 1)
        say("%zu rows failed; the results give the reason for each", bad_rows);
    return bad_rows ? EXIT_FAILED : EXIT_OK;
}

int main(int argc, char **argv)
{
    static void (*const printers[])(void) = {[PRINT_VERSION] = print_version,
                                             [PRINT_MANUAL] = print_manual,
                                             [PRINT_COMPLETION] = print_completion};
    shapwise_error error;
    arguments given;

    if (!sw_console_start(&argc, &argv))
        return report_failure(fail(&error, SHAPWISE_NO_MEMORY, "out of memory"), &error);

    const shapwise_status status = arguments_parse(argc, argv, &given, &error);
    int code = EXIT_OK;

    given.program = argc ? argv[0] : "";
    if (status != SHAPWISE_OK) {
        code = report_failure(status, &error);
    } else if (given.print) {
        printers[given.print]();
    } else if (given.help || !given.command) {
        print_help(given.help ? stdout : stderr, given.command);
        code = given.help ? EXIT_OK : EXIT_USAGE;
    } else {
        code = run(&given);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write the output; check the free space");
        code = EXIT_FAILED;
    }
    arguments_free(&given);
    return code;
}

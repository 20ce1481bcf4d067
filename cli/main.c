/* The table of commands, and the process around them. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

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

static const command commands[] = {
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
};

const command *command_at(size_t number)
{
    return number < LENGTH(commands) ? &commands[number] : NULL;
}

enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

static int report_failure(shapwise_status status, const shapwise_error *error)
{
    say("%s", error->message);
    return status == SHAPWISE_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

static int run(const arguments *given)
{
    const command *chosen = given->command;
    shapwise_error error;
    size_t bad_rows = 0;

    for (flag which = 0; which < FLAG_COUNT; which++) {
        if ((chosen->needs >> which & 1) && !flag_value(given, which)) {
            say("%s needs --%s; usage: shapwise %s %s", chosen->name, flag_at(which)->name,
                chosen->name, chosen->usage);
            return EXIT_USAGE;
        }
    }
    interrupt_watch();
    progress_start(given->options, flag_value(given, FLAG_QUIET) != NULL);

    const shapwise_status status = chosen->run(given, &bad_rows, &error);

    if (interrupted() && status != SHAPWISE_OK) {
        progress_clear();
        interrupt_end();
    }
    if (status != SHAPWISE_OK)
        return report_failure(status, &error);
    if (bad_rows > 1)
        say("%zu rows failed; the results give the reason for each", bad_rows);
    return bad_rows ? EXIT_FAILED : EXIT_OK;
}

/* The next file to be opened would take a closed stream's place. What is put there still fails. */
static void hold_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && errno == EBADF)
            (void)(stream == STDIN_FILENO ? open("/dev/null", O_WRONLY) : open("/", O_RDONLY));
}

int main(int argc, char **argv)
{
    shapwise_error error;
    arguments given;
    const shapwise_status status = arguments_parse(argc, argv, &given, &error);
    int code = EXIT_OK;

    hold_closed_streams();
    (void)signal(SIGPIPE, SIG_DFL); /* a closed pipe ends the run quietly, whoever started it */
    (void)signal(SIGXFSZ, SIG_IGN); /* a limit on a file's size is reported as a full disk is */
    if (status != SHAPWISE_OK) {
        code = report_failure(status, &error);
    } else if (given.print) {
        given.print();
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

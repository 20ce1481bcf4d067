#include <signal.h>

#include "help.h"
#include "interrupt.h"
#include "message.h"
#include "overwrite.h"
#include "progress.h"

enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

static int report_failure(shapwise_status status, const shapwise_error *error)
{
    say("%s", error->message);
    return status == SHAPWISE_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

static int run(const arguments *given)
{
    shapwise_error error;
    size_t bad_rows = 0;
    shapwise_status status = check_output_is_no_input(given, &error);

    interrupt_watch();
    progress_start(given->options, flag_value(given, FLAG_QUIET) != NULL);
    if (status == SHAPWISE_OK)
        status = given->command->run(given, &bad_rows, &error);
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

int main(int argc, char **argv)
{
    shapwise_error error;
    arguments given;
    const shapwise_status status = arguments_parse(argc, argv, &given, &error);
    int code = EXIT_OK;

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

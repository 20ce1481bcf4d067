#include "base/system/console.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

/* The next file to be opened would take a closed stream's place. What is put there still fails. */
static void hold_closed_streams(void)
{
    for (int stream = SW_STDIN; stream <= SW_STDERR; stream++)
        if (fcntl(stream, F_GETFD) < 0 && errno == EBADF)
            (void)(stream == SW_STDIN ? open("/dev/null", O_WRONLY) : open("/", O_RDONLY));
}

bool sw_console_start(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    hold_closed_streams();
    (void)signal(SIGPIPE, SIG_DFL); /* whoever started us may have ignored it */
    (void)signal(SIGXFSZ, SIG_IGN);
    return true;
}

int sw_terminal_columns(int descriptor)
{
    struct winsize size;

    if (!isatty(descriptor))
        return -1;
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* ---- Ctrl-C ---- */

static volatile sig_atomic_t asked;
static struct itimerval grace;

void sw_interrupt_end(void)
{
    (void)!write(SW_STDERR, SW_INTERRUPTED_LINE, sizeof SW_INTERRUPTED_LINE - 1);
    (void)signal(SIGINT, SIG_DFL);
    (void)raise(SIGINT);
}

static void take_signal(int number)
{
    (void)number;
    if (asked)
        sw_interrupt_end();
    asked = 1;
    (void)setitimer(ITIMER_REAL, &grace, NULL);
}

void sw_interrupt_watch(int grace_milliseconds)
{
    /* Without SA_RESTART, so that a wait for standard input ends too. */
    const struct sigaction action = {.sa_handler = take_signal};

    grace.it_value.tv_sec = grace_milliseconds / 1000;
    grace.it_value.tv_usec = (suseconds_t)(grace_milliseconds % 1000) * 1000;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
}

bool sw_interrupted(void)
{
    return asked != 0;
}

void sw_interrupt_defer(bool defer)
{
    sigset_t both;

    sigemptyset(&both);
    sigaddset(&both, SIGINT);
    sigaddset(&both, SIGALRM);
    pthread_sigmask(defer ? SIG_BLOCK : SIG_UNBLOCK, &both, NULL);
}

/* ---- Other programs ---- */

bool sw_program_path(const char *called, char path[SW_PATH_SIZE])
{
    char own[SW_PATH_SIZE] = "/proc/self/exe";

#ifdef __APPLE__
    (void)_NSGetExecutablePath(own, &(uint32_t){sizeof own});
#endif
    return sw_path_resolve(strchr(called, '/') ? called : own, path);
}

void sw_hand_over(const char *const *words)
{
    execvp(words[0], (char *const *)words);
}

bool sw_start_helper(const char *const *words, FILE **requests, FILE **answers)
{
    int to[2], from[2];

    if (pipe(to) != 0 || pipe(from) != 0)
        return false;
    for (int end = 0; end < 2; end++) {
        (void)fcntl(to[end], F_SETFD, FD_CLOEXEC);
        (void)fcntl(from[end], F_SETFD, FD_CLOEXEC);
    }

    const pid_t helper = fork();

    if (helper == 0) {
        if (dup2(to[0], SW_STDIN) >= 0 && dup2(from[1], SW_STDOUT) >= 0)
            sw_hand_over(words);
        _exit(1);
    }
    (void)close(from[1]); /* to[0] stays open, so that the pipe always has a reader */
    return helper > 0 && (*requests = fdopen(to[1], "w")) && (*answers = fdopen(from[0], "r"));
}

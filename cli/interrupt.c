#include "interrupt.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

/* Time for the library to notice, and for training to write its checkpoint. */
enum { GRACE_MICROSECONDS = 800 * 1000 };

static volatile sig_atomic_t asked;

void interrupt_end(void)
{
    static const char line[] = "shapwise: interrupted\n";

    (void)!write(STDERR_FILENO, line, sizeof line - 1);
    (void)signal(SIGINT, SIG_DFL);
    (void)raise(SIGINT);
}

static void take_signal(int number)
{
    (void)number;
    if (asked)
        interrupt_end();
    asked = 1;
    (void)setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = GRACE_MICROSECONDS}, NULL);
}

void interrupt_watch(void)
{
    /* Without SA_RESTART, so that a wait for standard input ends too. */
    const struct sigaction action = {.sa_handler = take_signal};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
}

bool interrupted(void)
{
    return asked != 0;
}

void interrupt_defer(bool defer)
{
    sigset_t both;

    sigemptyset(&both);
    sigaddset(&both, SIGINT);
    sigaddset(&both, SIGALRM);
    pthread_sigmask(defer ? SIG_BLOCK : SIG_UNBLOCK, &both, NULL);
}

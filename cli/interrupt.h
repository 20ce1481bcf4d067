/* Ctrl-C. The first asks the run to stop; a second, or a run that is slow to obey, ends it. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

void interrupt_watch(void);
bool interrupted(void);

/* Puts off the end, while something is written that should be whole. */
void interrupt_defer(bool defer);

/* Says so, and ends the process by the signal, so that a shell's loop stops too. */
void interrupt_end(void);

#endif

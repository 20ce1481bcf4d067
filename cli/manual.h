/* What the command says of itself: its version, manual page and shell completion. */
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

/* These write to standard output. */
void print_version(void);
void print_manual(void);
void print_completion(void);

#endif

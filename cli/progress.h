/* The progress bar on standard error. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>

#include "shapwise.h"

/* Connects the bar and Ctrl-C to `options`. The bar shows only on a terminal. */
void progress_start(shapwise_options *options, bool quiet);

/* Says where the next call lies in the whole input: after `rows_done` rows, between two shares of
 * it. The shares are negative if the input's size is unknown. With no rows done, the clock starts.
 */
void progress_place(size_t rows_done, double from, double to);

/* Wipes the bar, before something else is written. */
void progress_clear(void);

/* The columns of the terminal at `descriptor`; 0 if it is not one. */
int terminal_width(int descriptor);

#endif

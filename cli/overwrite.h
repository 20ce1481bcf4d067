/* Guards the files that a run reads. */
#ifndef CLI_OVERWRITE_H
#define CLI_OVERWRITE_H

#include "arguments.h"

/* Refuses an --output that is also one of the files to be read. */
shapwise_status check_output_is_no_input(const arguments *given, shapwise_error *error);

#endif

/* --help, from the tables of commands and options. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "arguments.h"

/* A command's help, or with NULL the list of commands. */
void print_help(FILE *file, const command *chosen);

#endif

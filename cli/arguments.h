/* The command line, parsed. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <stdbool.h>

#include "shapwise.h"

/* The flags that belong to the command and not to the library. */
typedef enum {
    FLAG_MODEL,
    FLAG_EXPLAINER,
    FLAG_TEXT,
    FLAG_TEXT_PAIR,
    FLAG_INPUT,
    FLAG_OUTPUT,
    FLAG_RESUME,
    FLAG_QUIET,
    FLAG_COUNT
} flag;

typedef struct arguments arguments;

typedef struct {
    const char *name, *summary, *usage, *example;
    unsigned flags; /* a bit for each flag that it takes */
    uint32_t uses;  /* the library's options that it takes */
    bool many_inputs;

    /* Sets `bad_rows` to the number of rows that it could not serve. */
    shapwise_status (*run)(const arguments *given, size_t *bad_rows, shapwise_error *error);
} command;

typedef struct {
    size_t count;
    const char **items;
} values;

typedef struct {
    const shapwise_option_info *option;
    const char *value;
} setting;

struct arguments {
    const command *command; /* NULL if none was named */
    bool help;
    void (*print)(void); /* what --version or its like asks for, in place of a command */
    values flags[FLAG_COUNT];
    size_t n_settings;
    setting *settings; /* the flags and the library's options, as given */
    shapwise_options *options;
};

/* These list the commands and the flags, ending with NULL. */
const command *command_at(size_t number);
const shapwise_option_info *flag_at(size_t number);

/* Lists the flags and options that a command takes, ending with NULL. */
const shapwise_option_info *option_of(const command *chosen, size_t number);

/* Call arguments_free afterwards, also on failure. */
shapwise_status arguments_parse(int argc, char **argv, arguments *parsed, shapwise_error *error);
void arguments_free(arguments *parsed);

/* A flag's first value, or NULL. */
const char *flag_value(const arguments *given, flag which);

/* The last value that was given for one of the library's options, or NULL. */
const char *option_value(const arguments *given, const char *name);

/* Whether the option's value is of this kind: "FILE", "MODEL". */
bool option_takes(const shapwise_option_info *option, const char *placeholder);

#endif

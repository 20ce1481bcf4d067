/* An input file as rows of named fields, whether it is CSV, TSV, JSON Lines or lines of text. */
#ifndef SW_IO_TABLE_H
#define SW_IO_TABLE_H

#include "base/json_read.h"
#include "io/layout.h"

typedef enum { SW_TABLE_TEXT, SW_TABLE_DELIMITED, SW_TABLE_JSON } sw_table_kind;

typedef struct {
    const char *format;       /* the option "input-format", or NULL */
    const char *encoding;     /* or NULL */
    const sw_names *expected; /* columns, by which the header is recognised */
    bool may_be_text;         /* lines of text would do */
} sw_table_request;

typedef struct {
    sw_table_kind kind;
    sw_lines *lines;
    sw_arena arena;
    sw_names columns; /* the header's; for JSON, the members of the first rows */
    sw_layout layout;
    bool may_have_totals; /* set by the caller, for a table of numbers */

    /* The current row. */
    bool ended;
    uint64_t line;
    const char *fault; /* NULL, or why it cannot be read */
    sw_arena scratch;  /* emptied with each row */
    sw_delimited splitter;
    sw_line text;
    json_object *object;
    const sw_names *strangers; /* its members that are no column; NULL until one is looked for */
    shapwise_error message;
} sw_table;

/* A column to read. A JSON row may have a member that the first rows lacked. */
typedef struct {
    const char *name;
    size_t position; /* among the table's columns, or SW_NO_COLUMN */
} sw_table_column;

#define SW_NO_COLUMN SIZE_MAX

typedef struct {
    bool present;
    sw_span text;      /* a cell or a JSON string; `bytes` is NULL for anything else */
    json_object *json; /* NULL for a cell, and for JSON's null */
} sw_field;

/* Start from `{0}`, and free it also after a failure. */
shapwise_status sw_table_open(sw_table *table, const char *path, const sw_table_request *request,
                              shapwise_error *error);

/* Moves to the next row that is not blank, or sets `ended`. */
shapwise_status sw_table_next(sw_table *table, shapwise_error *error);

/* A field of the current row, which lives until the next. A faulty row may have some. */
sw_field sw_table_field(sw_table *table, sw_table_column column);

/* Calls `visit` at each of the first good rows, and comes back to where it was. */
shapwise_status sw_table_sample(sw_table *table, void (*visit)(void *context, sw_table *table),
                                void *context, shapwise_error *error);

/* Refuses a doubled column and, if it is `required`, a missing one. `option` is what named it. */
shapwise_status sw_table_find(sw_table *table, const char *name, bool required, const char *option,
                              sw_table_column *column, shapwise_error *error);
void sw_table_free(sw_table *table);

#endif

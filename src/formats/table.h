/* An input file as rows of named fields, whether it is CSV, TSV, JSON Lines or lines of text. */
#ifndef SW_FORMATS_TABLE_H
#define SW_FORMATS_TABLE_H

#include "base/json_read.h"
#include "core/options.h"
#include "formats/lines.h"
#include "formats/names.h"

/* ---- csv.c: lines to records ---- */

enum { SW_MOST_FIELDS = 1 << 23 }; /* a wider record is cut to one more than this */

/* Set the first group, and zero the rest. */
typedef struct {
    sw_lines *lines;
    char separator; /* NUL for a file of one column */
    bool sparing;   /* quotes wrap a field only if it needs them: many TSV files have no quoting */

    /* The last record, which lives until the next. */
    size_t count; /* 0 at the end of the input */
    sw_span *fields;
    uint64_t line;
    bool after_blank;  /* a blank one stood above it */
    bool damaged;      /* it is not valid UTF-8 */
    bool wrapped;      /* some field stood between quotes */
    bool cut;          /* the file ends inside its quotes */
    bool stray_quotes; /* some quote wrapped nothing */

    size_t capacity;
    sw_buffer text;                  /* its failure ends the input */
    uint64_t failed_from, failed_to; /* the lines of the last long record that did not hold up */
} sw_csv;

/* Reads the next record that is not blank, if any. A quote that is never properly closed is an
 * ordinary character, so that it cannot swallow the lines after it. */
bool sw_csv_next(sw_csv *csv);

/* ---- header.c: what kind of table a file is ---- */

typedef struct {
    enum { SW_TABLE_TEXT, SW_TABLE_CSV, SW_TABLE_JSON } kind;
    sw_lines *lines;
    sw_arena arena;
    sw_names columns; /* the header's; "1", "2" without one; for JSON, the first rows' members */

    /* Of a CSV file. */
    bool headless;
    bool titled;         /* something stands above the table, such as a Markdown fence */
    bool padded;         /* a space follows each separator */
    bool row_names;      /* each row starts with one more field, as R writes them */
    bool texts_first;    /* set by the caller: a lone first cell may be a whole row */
    size_t width;        /* of most rows, which a separator at the line's end may set off */
    uint64_t units_line; /* of a first row that has no number, above one that has; or 0 */

    /* The current row. */
    uint64_t line;
    const char *fault; /* NULL, or why it cannot be read */
    sw_arena scratch;  /* emptied with each row */
    sw_csv csv;
    sw_line text;
    json_object *object;
} sw_table;

/* Start from `{0}` with open `lines`; check sw_table_status, and free it in any case. A background
 * or corpus (`stand_ins`) follows the input's options only where it needs them. */
shapwise_status sw_table_open(sw_table *table, const sw_signature *signature,
                              const shapwise_options *options, bool stand_ins,
                              shapwise_error *error);

/* ---- table.c: its rows and fields ---- */

enum { SW_SAMPLE_ROWS = 50 }; /* those that show a file's members, or its decimal mark */

#define SW_NO_COLUMN SIZE_MAX

/* A column to read. A JSON row may have a member that the first rows lacked. */
typedef struct {
    const char *name;
    size_t position; /* among the table's columns, or SW_NO_COLUMN */
} sw_table_column;

typedef struct {
    bool present;
    sw_span text;      /* a cell or a JSON string; `bytes` is NULL for anything else */
    json_object *json; /* NULL for a cell, and for JSON's null */
} sw_field;

/* Moves to the next row, past blank lines and comments. False at the end, and after a failure. */
bool sw_table_next(sw_table *table);

/* Any failure to read or to allocate so far; or else `status`, which may only be its effect. */
shapwise_status sw_table_status(const sw_table *table, shapwise_status status,
                                shapwise_error *error);

/* Whether the current CSV row is words alone on their line, as in a comment or a footer. */
bool sw_table_is_note(const sw_table *table);

/* A field of the current row, which lives until the next. A faulty row may have some. */
sw_field sw_table_field(sw_table *table, sw_table_column column);

/* Refuses a doubled column and, if an `option` named it, a missing one. */
shapwise_status sw_table_find(sw_table *table, const char *name, const char *option,
                              sw_table_column *column, shapwise_error *error);
void sw_table_free(sw_table *table);

#endif

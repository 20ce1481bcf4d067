/* An output format. api/writer.c lists them. */
#ifndef SW_REPORT_FORMAT_H
#define SW_REPORT_FORMAT_H

#include "base/memory.h"
#include "report/summary.h"

typedef struct {
    sw_buffer text; /* the writer passes it on and empties it; its failure fails the write */
    size_t width;
    bool color;
    bool as_values;    /* "jsonl" gives values, not text */
    bool summary_only; /* the only records that arrive are bad rows */
    size_t group;      /* the summary's group of the explanation being added, if it is shown */
    void *state;       /* the format's own: zeroed at first */
} sw_output;

typedef struct {
    const char *name;
    size_t state_size;
    bool shows_summary; /* also when it was not asked for */

    /* Takes one or more of the `count` records, and says how many. */
    shapwise_status (*add)(sw_output *output, const shapwise_record *records, size_t count,
                           size_t *taken, shapwise_error *error);

    /* Whether from now on `add` takes one record and only reads the state, so that threads can
     * share the records. NULL means never. */
    bool (*is_settled)(const void *state);

    /* The summary is sorted, and is empty unless it was asked for or is always shown. */
    shapwise_status (*finish)(sw_output *output, const sw_summary *summary, shapwise_error *error);

    /* Frees what the state points to. May be NULL. */
    void (*clear)(void *state);
} sw_format;

extern const sw_format sw_format_jsonl, sw_format_pretty, sw_format_csv, sw_format_html;

#endif

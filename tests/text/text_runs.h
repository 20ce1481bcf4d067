/* Running the tiny checkpoints through the public API. */
#ifndef TESTS_TEXT_TEXT_RUNS_H
#define TESTS_TEXT_TEXT_RUNS_H

#include "base/json_read.h"
#include "support/check.h"

#define CHECKPOINTS FIXTURES "/checkpoints/"

shapwise_model *load_tiny(const char *name);

/* `texts` ends with NULL. A tab in a text begins its pair. */
shapwise_rows *text_rows(const char *const *texts);

/* One run. `language_model` is a tiny checkpoint's name; it and `corpus` may be NULL. */
typedef struct {
    const shapwise_model *model;
    const char *settings;
    const char *const *corpus;
    const char *language_model;
    shapwise_task task;
} text_run;

/* Failures leave their message in `test_error`. */
shapwise_status try_rows(const text_run *run, const shapwise_rows *rows,
                         shapwise_results **results);
shapwise_status try_text(const text_run *run, const char *text, shapwise_results **results);

/* The run must succeed, and the first record must be no error. */
shapwise_results *run_text(const text_run *run, const char *text);

/* A JSON object's text, parsed. Free it with json_object_put. */
json_object *parsed(const char *json);

/* A number in a record's "method". */
double method_number(const shapwise_record *record, const char *key);

#endif

/* Running shapwise_evaluate on JSON Lines, and reading its records. */
#ifndef TESTS_TEXT_EVALUATE_EVALUATIONS_H
#define TESTS_TEXT_EVALUATE_EVALUATIONS_H

#include "base/memory.h"
#include "text/text_runs.h"

enum { MOST_FILES = 3 };

/* The files are named "a", "b" and "c". Unused members are NULL. */
typedef struct {
    const shapwise_model *model;
    const char *settings;
    const char *files[MOST_FILES], *reference;
    const char *const *corpus;
} evaluation;

shapwise_status try_evaluation(const evaluation *run, shapwise_results **scores);
shapwise_results *run_evaluation(const evaluation *run);

/* A number of the record's line; NaN if it is null or absent. */
double line_number(const shapwise_results *scores, size_t line, const char *key);

/* The results as the writer gives them, with these settings. Free the buffer. */
sw_buffer written(const shapwise_results *results, const char *settings);

#endif

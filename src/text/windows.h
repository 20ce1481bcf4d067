/* A text past the model's limit, read in overlapping windows whose raw scores are joined. The
 * windows are those of transformers' `stride`. They wrap the classifier, so all that scores a text
 * gets them. */
#ifndef SW_TEXT_WINDOWS_H
#define SW_TEXT_WINDOWS_H

#include "text/scorer.h"
#include "text/tasks/task.h"

/* Wraps a finished model's classifier, if the options ask for windows. Check the model's arena. */
shapwise_status sw_windows_adapt(const sw_task_source *source, shapwise_error *error);

/* The most tokens that the model reads at once. */
size_t sw_window_length(const sw_classifier *classifier);

/* How many windows a text takes, that this classifier has encoded; 1 without windows. */
size_t sw_windows_count(const sw_classifier *classifier, const sw_tokens *tokens);

typedef struct {
    bool by_maximum;
    size_t overlap;
    sw_scorer *scorer; /* NULL, or of single windows, from call to call */
} sw_windowing;

/* One row's own copy of a classifier, by precision. Start from `{0}`. It must not move. */
typedef struct {
    sw_classifier classifiers[2];
    sw_windowing states[2];
    sw_scorer scorers[2];
} sw_window_memory;

/* The same classifier, for one thread, but it scores no window twice: a hidden word then costs only
 * its own windows. */
const sw_classifier *sw_windows_remember(const sw_classifier *classifier, sw_window_memory *memory);
void sw_windows_forget(sw_window_memory *memory);

#endif

/* Results, through a writer. */
#ifndef TESTS_SUPPORT_REWRITTEN_H
#define TESTS_SUPPORT_REWRITTEN_H

#include "base/memory.h"
#include "support/check.h"

/* Appends what a writer with these options makes of the results. Any thread may call it. */
shapwise_status render(const shapwise_results *results, const shapwise_options *options,
                       sw_buffer *out, shapwise_error *error);

/* The same, for JSON Lines. */
shapwise_status rewrite_results(const char *lines, const shapwise_options *options, sw_buffer *out);

/* The same, for test_options' settings. It must succeed. The text lives until the next call. */
const char *rewritten(const char *lines, const char *settings);

#endif

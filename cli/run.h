/* What each command does. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "arguments.h"

typedef shapwise_status run_fn(const arguments *given, size_t *bad_rows, shapwise_error *error);

/* run_rows.c: these stream rows. */
run_fn run_explain, run_predict, run_interactions, run_diagnose;

/* run_whole.c: these take their input whole. */
run_fn run_evaluate, run_train, run_report, run_info;

#endif

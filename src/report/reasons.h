/* Reason codes: the few features that a row's output owes most to. */
#ifndef SW_REPORT_REASONS_H
#define SW_REPORT_REASONS_H

#include "core/options.h"
#include "report/report.h"

/* ---- reasons_wording.c: what the user calls each feature ---- */

/* Reads the option "wording" as an object of strings, which lives in `arena`. */
shapwise_status sw_wording_read(const shapwise_options *options, sw_arena *arena,
                                const shapwise_value **wording, shapwise_error *error);

/* Fills texts[record->n_features], with NULL for a feature that has no wording. */
shapwise_status sw_wording_match(const shapwise_value *wording, const shapwise_record *record,
                                 const char **texts, shapwise_error *error);

/* ---- view_reasons.c and csv.c: in the place of a format's `add`. A bad row's list is empty ----
 */

typedef void sw_add_reasons_fn(sw_stream *output, const shapwise_record *record,
                               const shapwise_reason_list *list);

sw_add_reasons_fn sw_jsonl_add_reasons, sw_pretty_add_reasons, sw_csv_add_reasons;

/* Sets the columns, before the first record. */
void sw_csv_expect_reasons(sw_stream *output, size_t count, bool worded);

#endif

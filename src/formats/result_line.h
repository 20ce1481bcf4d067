/* A record as one line of JSON, and back.  */
#ifndef SW_FORMATS_RESULT_LINE_H
#define SW_FORMATS_RESULT_LINE_H

#include "base/json_read.h"
#include "core/results.h"

#define SW_RESULT_FORMAT "shapwise/1"

/* The members of the record's line; those of one feature; and just its "interval". */
void sw_put_record(sw_builder *line, const shapwise_record *record);
void sw_put_feature(sw_builder *line, const shapwise_record *record, size_t i);
void sw_put_interval(sw_builder *line, const shapwise_record *record);

/* Whether a line names a format that this version cannot read. */
shapwise_status sw_result_check_format(const json_object *line, shapwise_error *error);

/* Adds the record that `line` holds, whose row is `index` unless it says otherwise. It uses up the
 * line's members. A failure adds nothing. */
shapwise_status sw_result_read(json_object *line, uint64_t index, shapwise_results *results,
                               shapwise_error *error);

#endif

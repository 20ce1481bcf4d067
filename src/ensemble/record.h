/* One explanation from the members' explanations of the same row and output. */
#ifndef SW_ENSEMBLE_RECORD_H
#define SW_ENSEMBLE_RECORD_H

#include "core/method.h"

typedef struct {
    const shapwise_model *model;
    size_t n_members;
    const char *interval; /* "ensemble", "sampling" or NULL */
    double level, t;
    const shapwise_value *const *player_details; /* a table's, in the results' arena; may be NULL */

    /* Table rows share their "method", so the last one is kept, and what it was joined from. */
    const shapwise_value *last_method;
    const shapwise_value **last_own_methods; /* [n_members] */
} sw_averaging;

/* Whether the members split the row into the same features and pairs. */
bool sw_records_line_up(const shapwise_record *const *members, size_t count);

/* Adds the mean to `results`, whose arena it may fail. It shares names and texts with members[0].
 */
void sw_average_records(sw_averaging *averaging, const shapwise_record *const *members,
                        shapwise_results *results);

#endif

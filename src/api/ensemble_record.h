/* One explanation from the members' explanations of the same row and output. */
#ifndef SW_API_ENSEMBLE_RECORD_H
#define SW_API_ENSEMBLE_RECORD_H

#include "api/method.h"

typedef struct {
    const shapwise_model *model;
    size_t n_members;
    const char *interval; /* "ensemble", "sampling" or NULL */
    double level, t;

    /* Table rows share their "method", so the last one is kept. */
    const char *last_first_method, *last_method;
} sw_averaging;

/* Whether the members split the row into the same features and pairs. */
bool sw_records_line_up(const shapwise_record *const *members, size_t count);

/* Its new parts live in `arena`, which it may fail; the rest is shared with members[0]. */
shapwise_record sw_average_records(sw_averaging *averaging, const shapwise_record *const *members,
                                   sw_arena *arena);

#endif

/* Formatting many records on several threads. */
#ifndef SW_REPORT_SHARES_H
#define SW_REPORT_SHARES_H

#include "report/format.h"

enum { SW_MOST_SHARES = 32 };

/* Consecutive runs of records, and their text. Start from `{0}`. */
typedef struct {
    size_t count;
    size_t ends[SW_MOST_SHARES];     /* in the records */
    sw_buffer texts[SW_MOST_SHARES]; /* their memory is kept between uses */
} sw_shares;

/* Cuts the first of the `count` records into shares that are each worth a task. */
void sw_shares_cut(const shapwise_record *records, size_t count, sw_shares *shares);

/* Fills the texts. The format must be settled. */
shapwise_status sw_shares_format(sw_shares *shares, const shapwise_record *records,
                                 const sw_format *format, const sw_output *output, size_t threads,
                                 shapwise_error *error);

void sw_shares_free(sw_shares *shares);

#endif

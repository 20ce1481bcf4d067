/* A file's rows, read into what a model takes: cells, or texts. */
#ifndef SW_FORMATS_READER_H
#define SW_FORMATS_READER_H

#include "core/model.h"
#include "core/rows.h"
#include "formats/cells.h"
#include "formats/table.h"

/* A column's numbers since the last row of totals. */
typedef struct {
    double sum, largest;
} sw_running_sum;

typedef struct {
    const sw_signature *signature;
    sw_work work;
    sw_table table;
    uint64_t next_index;

    sw_notation notation;
    sw_cell_reader *cells;    /* [the model's columns] */
    sw_table_column *sources; /* the same */
    sw_table_column weight;   /* a background's, if it has a name */
    sw_table_column truth;    /* true amounts for a loss, if it has a name */
    sw_cell_reader amounts;   /* which reads them */
    sw_table_column text, pair, span;

    size_t n_kept;
    sw_table_column *kept;
    const char **kept_names; /* as the option spells them */

    size_t n_sums;
    sw_running_sum *sums; /* of a table model's columns, or of all beside texts */
    bool spaced;          /* a blank line stood above the last row */
    bool in_footer;       /* the last row was left out, or may be no row */
} sw_reader;

/* Start from `{0}`, and free its table also after a failure. It borrows `signature`. */
shapwise_status sw_reader_open(sw_reader *reader, const sw_signature *signature, const char *path,
                               const shapwise_options *options, bool stand_ins,
                               shapwise_error *error);

/* Adds rows until there are `max_rows`, or the file ends. After a failure, the earlier ones stay.
 */
shapwise_status sw_reader_read(sw_reader *reader, size_t max_rows, shapwise_rows *rows,
                               shapwise_error *error);

/* totals.c. Says whether the CSV row that was just added is to be left out; it may instead get a
 * `fault`. The table's current row may be gone afterwards. */
bool sw_judge_row(sw_reader *reader, const shapwise_rows *rows, const char **fault);

/* Refuses a background or corpus that is empty, has a bad row, or does not suit the model. */
shapwise_status sw_check_stand_ins(const shapwise_model *model, const shapwise_rows *rows,
                                   shapwise_error *error);

/* Reads a whole background or corpus, and checks it. */
shapwise_status sw_read_stand_ins(const shapwise_model *model, const char *path,
                                  const shapwise_options *options, shapwise_rows **rows,
                                  shapwise_error *error);

#endif

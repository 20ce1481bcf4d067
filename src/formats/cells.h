/* What a cell's text means to a model: a number, a missing cell or a category's code. Files and
 * data frames are both read through this, so they agree. */
#ifndef SW_FORMATS_CELLS_H
#define SW_FORMATS_CELLS_H

#include "base/number.h"
#include "core/options.h"
#include "core/signature.h"
#include "formats/names.h"

/* Decimal marks, as bits. */
enum { SW_MARK_POINT = 1, SW_MARK_COMMA = 2, SW_MARK_EITHER = 3 };

/* The decimal marks under which a cell is a number; 0 for text. */
unsigned sw_cell_marks(sw_span text);

/* The one decimal mark that a cell shows beyond doubt, or 0. */
unsigned sw_cell_evidence(sw_span text);

/* Whether a cell is empty, or a usual marker such as NA or ?. */
bool sw_cell_is_missing(sw_span text);

/* How a table writes its cells. */
typedef struct {
    sw_strings missing;
    double *missing_numbers; /* NaN for a marker that is not a number */
    unsigned allowed;        /* the decimal marks that the option "decimal" leaves */

    /* Set by the caller, where there is evidence. */
    char separator;        /* 0 unless it is a file of several columns */
    bool padded;           /* a space follows each separator */
    unsigned read, unread; /* the evidence of the model's columns of numbers, and of the others */
} sw_notation;

typedef struct {
    const sw_column *model;
    const sw_notation *notation;
    sw_names labels;
    double *numbers;   /* each label's, or NaN */
    unsigned evidence; /* of this column's cells; set by the caller */
} sw_cell_reader;

/* Whether a column's cells are written as labels, not as numbers. */
static inline bool sw_column_has_labels(const sw_column *column)
{
    return column->n_labels > 0 || column->hashed;
}

/* Check `arena->failed` after these two. The reader borrows both arguments. */
sw_notation sw_notation_of(const shapwise_options *options, sw_arena *arena);
sw_cell_reader sw_cell_reader_of(const sw_column *model, const sw_notation *notation,
                                 sw_arena *arena);

/* Fails with SHAPWISE_INVALID for a bad cell. `unseen` is set for a label that the model lacks. */
shapwise_status sw_cell_read(const sw_cell_reader *reader, sw_span text, double *cell, bool *unseen,
                             shapwise_error *error);

/* The label that a hashed column's cell stands for: its text, unless the model knows it only
 * without a table's padding, or as the whole number that it is. That is written in `digits`. */
sw_span sw_cell_spelling(const sw_cell_reader *reader, sw_span text, char digits[SW_NUMBER_SIZE]);

/* A number that needs no reading, or NaN if the option "missing" names it. */
double sw_cell_of_number(const sw_notation *notation, double number);

#endif

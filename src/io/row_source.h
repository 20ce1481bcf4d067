/* Turning a table's current row into what a model takes: cells, or texts. */
#ifndef SW_IO_ROW_SOURCE_H
#define SW_IO_ROW_SOURCE_H

#include "core/options.h"
#include "core/rows.h"
#include "core/signature.h"
#include "io/table.h"

/* Both kinds live in the table's arena. Reading fills the batch's last row, or fails with
 * SHAPWISE_INVALID and says why that row is bad. */

typedef struct sw_cell_source sw_cell_source;

/* `signature` must outlive the source. kept[table's columns] marks those that "keep" names. */
shapwise_status sw_cell_source_open(sw_table *table, const sw_signature *signature,
                                    const shapwise_options *options, const bool *kept,
                                    sw_cell_source **source, shapwise_error *error);
shapwise_status sw_cell_source_read(const sw_cell_source *source, sw_table *table,
                                    shapwise_rows *rows, shapwise_error *error);

typedef struct {
    sw_table_column text, pair, words;
} sw_text_source;

shapwise_status sw_text_source_open(sw_table *table, const shapwise_options *options,
                                    sw_text_source *source, shapwise_error *error);
shapwise_status sw_text_source_read(const sw_text_source *source, sw_table *table,
                                    shapwise_rows *rows, shapwise_error *error);

#endif

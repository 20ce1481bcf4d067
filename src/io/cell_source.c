#include <math.h>
#include <string.h>

#include "base/number.h"
#include "io/cell.h"
#include "io/columns.h"
#include "io/row_source.h"

typedef struct {
    const sw_column *model;
    sw_table_column table;
    sw_names labels;
    unsigned marks; /* the decimal marks that the sample shows beyond doubt */
} source_column;

struct sw_cell_source {
    size_t count;
    source_column *columns;
    unsigned allowed, marks; /* by the option "decimal"; and seen in any column */
    char separator;
    sw_strings missing;
    double *missing_numbers; /* NaN for a marker that is not a number */
};

static void note_marks(void *context, sw_table *table)
{
    sw_cell_source *source = context;

    for (size_t c = 0; c < source->count; c++) {
        source_column *column = &source->columns[c];
        const unsigned marks =
            sw_cell_readings(sw_span_trim(sw_table_field(table, column->table).text)).marks;

        if (!column->labels.count && marks != SW_MARK_EITHER) {
            column->marks |= marks;
            source->marks |= marks;
        }
    }
}

static void copy_markers(sw_cell_source *source, const sw_strings *missing, sw_arena *arena)
{
    source->missing =
        (sw_strings){missing->count, sw_arena_strings(arena, missing->items, missing->count)};
    source->missing_numbers = sw_arena_alloc(arena, missing->count, sizeof(double));
    for (size_t i = 0; source->missing_numbers && i < missing->count; i++)
        if (!sw_number_parse(missing->items[i], strlen(missing->items[i]),
                             &source->missing_numbers[i]))
            source->missing_numbers[i] = NAN;
}

shapwise_status sw_cell_source_open(sw_table *table, const sw_signature *signature,
                                    const shapwise_options *options, const bool *kept,
                                    sw_cell_source **source, shapwise_error *error)
{
    sw_arena *arena = &table->arena;
    sw_cell_source *made = *source = sw_arena_alloc(arena, 1, sizeof *made);
    source_column *columns = sw_arena_alloc(arena, signature->n_columns, sizeof *columns);
    size_t *positions = sw_arena_alloc(arena, signature->n_columns, sizeof *positions);

    if (arena->failed)
        return sw_no_memory(error);
    if (table->layout.headless && !signature->unnamed)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it has no header; start it with the columns' names, such as \"%s\"",
                       signature->columns[0].name);

    const shapwise_status status =
        sw_columns_find(signature, &table->columns, kept, positions, error);

    if (status != SHAPWISE_OK)
        return status;
    *made = (sw_cell_source){.count = signature->n_columns,
                             .columns = columns,
                             .allowed = !options->decimal                      ? SW_MARK_EITHER
                                        : sw_chosen(options->decimal, "comma") ? SW_MARK_COMMA
                                                                               : SW_MARK_POINT,
                             .separator = table->layout.separator};
    copy_markers(made, &options->missing, arena);
    table->may_have_totals = true;
    for (size_t c = 0; c < made->count; c++) {
        const sw_column *model = &signature->columns[c];
        const char *name =
            table->layout.headless ? model->name : table->columns.names[positions[c]];

        columns[c] =
            (source_column){.model = model,
                            .table = {name, positions[c]},
                            .labels = sw_names_index(model->labels, model->n_labels, arena)};
        table->may_have_totals &= positions[c] != 0; /* there, "Total" is a label or a fault */
    }
    return arena->failed ? sw_no_memory(error) : sw_table_sample(table, note_marks, made, error);
}

/* The mark for a cell such as 1,234 or 1.234, which is a number with either; 0 if it is in doubt.
 * The column's other cells decide, then the other columns. Without any hint a point is a decimal
 * point, except between semicolons, which suggest a country of decimal commas. */
static unsigned settle_mark(const sw_cell_source *source, const source_column *column, sw_span cell)
{
    const unsigned seen = column->marks ? column->marks : source->marks;
    const bool has_point = memchr(cell.bytes, '.', cell.size) != NULL;

    if (seen == 0)
        return has_point && source->separator != ';' ? SW_MARK_POINT : 0;
    if (has_point && seen == SW_MARK_COMMA && (source->separator == ',' || source->marks != seen))
        return 0;
    return seen == SW_MARK_EITHER ? 0 : seen;
}

static shapwise_status read_number(const sw_cell_source *source, const source_column *column,
                                   sw_span cell, double *number, shapwise_error *error)
{
    const sw_readings found = sw_cell_readings(cell);
    unsigned marks = found.marks & source->allowed;

    if (!marks && column->model->categorical)
        return sw_fail(error, SHAPWISE_INVALID,
                       "\"%.*s\" is not a number, and the model does not store its categories' "
                       "labels; give their codes",
                       SW_QUOTED(cell));
    if (!marks)
        return sw_fail(error, SHAPWISE_INVALID, "\"%.*s\" is not a number; correct it, or %s",
                       SW_QUOTED(cell), found.marks ? "change --decimal" : "name it in --missing");
    if (marks == SW_MARK_EITHER && islessgreater(found.with_point, found.with_comma))
        marks = settle_mark(source, column, cell);
    if (!marks)
        return sw_fail(error, SHAPWISE_INVALID,
                       "\"%.*s\" could have a decimal mark or a thousands separator; give "
                       "--decimal point or --decimal comma",
                       SW_QUOTED(cell));
    *number = marks == SW_MARK_COMMA ? found.with_comma : found.with_point;
    return SHAPWISE_OK;
}

static bool is_marked_missing(const sw_cell_source *source, sw_span cell, double number)
{
    for (size_t i = 0; i < source->missing.count; i++)
        if (number == source->missing_numbers[i] ||
            (cell.size && sw_span_equals(cell, source->missing.items[i])))
            return true;
    return false;
}

/* A marker such as NA is a label only where the model has it letter for letter. */
static bool is_spelt(const char *label, sw_span cell)
{
    const sw_span bare = sw_span_trim(sw_span_of(label));

    return bare.size == cell.size && memcmp(bare.bytes, cell.bytes, cell.size) == 0;
}

/* Gives a category's code, and says whether it is a label that the model has never seen. */
static bool read_category(const sw_cell_source *source, const source_column *column, sw_span text,
                          sw_arena *scratch, double *code)
{
    const sw_span cell = sw_span_trim(text);
    sw_match match = sw_names_find_exact(&column->labels, text);
    double number = NAN;

    if (!match.count)
        match = sw_names_find(&column->labels, cell, scratch);
    if (!match.count && read_number(source, column, cell, &number, NULL) != SHAPWISE_OK)
        number = NAN;
    *code = NAN;
    if (is_marked_missing(source, cell, number))
        return false;

    if (sw_old_is_missing(cell) &&
        !(match.count && is_spelt(column->labels.names[match.position], cell)))
        return false;
    *code = match.exact || match.count == 1 ? (double)match.position
                                            : sw_column_code_of_number(column->model, number);
    if (!isnan(*code))
        return false;
    *code = column->model->unseen;
    return true;
}

static void note_unseen(shapwise_rows *rows, size_t column, sw_span label)
{
    sw_row *row = &rows->items[rows->count - 1];
    const char **labels = (const char **)row->labels;

    if (!labels)
        row->labels = labels = sw_arena_alloc(&rows->arena, rows->n_columns, sizeof *labels);
    if (labels)
        labels[column] = sw_arena_strndup(&rows->arena, label.bytes, label.size);
}

/* json-c gives the nearest 64-bit integer, without a word. */
static bool is_clipped(const json_object *value)
{
    return json_object_is_type(value, json_type_int) &&
           (json_object_get_uint64(value) == UINT64_MAX ||
            json_object_get_int64(value) == INT64_MIN);
}

static shapwise_status read_cell(const sw_cell_source *source, size_t c, sw_table *table,
                                 shapwise_rows *rows, shapwise_error *error)
{
    const source_column *column = &source->columns[c];
    double *cell = &rows->cells[(rows->count - 1) * source->count + c];
    sw_field field = sw_table_field(table, column->table);
    const bool scalar =
        sw_json_is_number(field.json) || json_object_is_type(field.json, json_type_boolean);
    shapwise_status status = SHAPWISE_OK;

    if (!field.present)
        return sw_fail(error, SHAPWISE_INVALID, "the row lacks it; write null for a missing cell");
    if (field.json && !field.text.bytes && !scalar)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it is a list or an object; give a number or a label");
    if (is_clipped(field.json))
        return sw_fail(error, SHAPWISE_INVALID,
                       "it is a whole number beyond 64 bits; write it with an exponent");
    if (scalar && column->labels.count)
        field.text = sw_span_of(json_object_get_string(field.json));

    const sw_span text = sw_span_trim(field.text);

    if (column->labels.count) {
        if (field.text.bytes && read_category(source, column, field.text, &table->scratch, cell))
            note_unseen(rows, c, text);
        return SHAPWISE_OK;
    }
    if (scalar)
        *cell = json_object_get_double(field.json);
    else if (!sw_old_is_missing(text) && !is_marked_missing(source, text, NAN))
        status = read_number(source, column, text, cell, error);
    if (is_marked_missing(source, (sw_span){0}, *cell))
        *cell = NAN;
    return status;
}

shapwise_status sw_cell_source_read(const sw_cell_source *source, sw_table *table,
                                    shapwise_rows *rows, shapwise_error *error)
{
    for (size_t c = 0; c < source->count; c++) {
        const shapwise_status status = read_cell(source, c, table, rows, error);

        if (status != SHAPWISE_OK) {
            sw_error_prefix(error, "column \"%s\"", source->columns[c].table.name);
            while (c--)
                rows->cells[(rows->count - 1) * source->count + c] = NAN;
            return status;
        }
    }
    return SHAPWISE_OK;
}

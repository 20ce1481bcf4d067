/* The rows of a table, and their fields. */
#include "formats/table.h"

#include <string.h>

#include "formats/cells.h"

/* Their commas may have split them. */
bool sw_table_is_note(const sw_table *table)
{
    const sw_csv *row = &table->csv;
    const bool sentence = row->count < table->width && !table->padded;

    for (size_t i = 1; i < row->count; i++)
        if (sw_span_trim(row->fields[i]).size && !(sentence && row->fields[i].bytes[0] == ' '))
            return false;
    return row->separator && row->count && !sw_cell_marks(row->fields[0]) &&
           !sw_cell_is_missing(row->fields[0]);
}

/* A comment, a Markdown fence, or the header again, where files were joined. */
static bool is_no_row(const sw_table *table)
{
    const sw_csv *row = &table->csv;

    if (row->count == 1 && sw_span_equals(row->fields[0], "```"))
        return table->titled;
    if (row->count && !table->texts_first && sw_span_opens(row->fields[0], "# "))
        return sw_table_is_note(table) && row->count < table->width;
    if (table->headless || row->count < 2 || table->row_names + row->count != table->columns.count)
        return false;
    for (size_t i = 0; i < row->count; i++)
        if (!sw_span_equals(row->fields[i], table->columns.names[table->row_names + i]))
            return false;
    return !sw_cell_marks(row->fields[1]);
}

/* A row of another width has lost or gained a separator, and its cells may have shifted. */
static bool has_right_width(const sw_table *table)
{
    const size_t count = table->csv.count, width = table->columns.count;

    return count == width || (count == table->width &&
                              (count < width || !sw_span_trim(table->csv.fields[width]).size));
}

static bool next_record(sw_table *table)
{
    sw_csv *row = &table->csv;

    while (sw_csv_next(row) && is_no_row(table))
        continue;
    table->line = row->line;
    table->fault = row->damaged ? SW_NOT_UTF8
                   : row->cut   ? "the file ends inside quotes; close them, or export it again"
                                : NULL;
    if (row->count && !table->fault && !has_right_width(table))
        table->fault =
            sw_arena_printf(&table->scratch, "it has %zu field%s, not %zu; %s", row->count,
                            row->count == 1 ? "" : "s", table->columns.count,
                            row->stray_quotes ? "close its quotes, and double those inside a field"
                            : row->count > table->columns.count
                                ? "put quotes around a field that holds the separator"
                                : "give each column a field, even an empty one");
    return row->count > 0;
}

/* Returns why the line is no row, or NULL. */
static const char *parse_object(sw_table *table, sw_span text)
{
    shapwise_error reason;

    if (!sw_span_opens(text, "{"))
        return "it is not a JSON object; write each row as {\"column\": value, ...}";

    const shapwise_status status = sw_json_parse(text.bytes, text.size, &table->object, &reason);

    table->scratch.failed |= status == SHAPWISE_NO_MEMORY;
    if (status != SHAPWISE_OK)
        return sw_arena_strdup(&table->scratch, reason.message);
    return sw_json_repeats_key(text.bytes, text.size, table->object)
               ? "it has two members of one name; remove or rename one"
               : NULL;
}

static bool next_line(sw_table *table)
{
    sw_line *line = &table->text;

    if (table->kind == SW_TABLE_JSON)
        (void)sw_json_lines_next(table->lines, line, NULL);
    else
        do
            *line = sw_lines_next(table->lines);
        while (line->text.bytes && !sw_span_trim(line->text).size);
    table->line = line->number;
    table->fault = line->damaged ? SW_NOT_UTF8 : NULL;
    if (table->kind == SW_TABLE_JSON && line->text.bytes && !table->fault)
        table->fault = parse_object(table, line->text);
    return line->text.bytes != NULL;
}

bool sw_table_next(sw_table *table)
{
    table->arena.failed |= table->scratch.failed;
    sw_arena_free(&table->scratch);
    json_object_put(table->object);
    table->object = NULL;
    return !table->arena.failed &&
           (table->kind == SW_TABLE_CSV ? next_record(table) : next_line(table)) &&
           !table->scratch.failed;
}

shapwise_status sw_table_status(const sw_table *table, shapwise_status status,
                                shapwise_error *error)
{
    if (table->arena.failed || table->scratch.failed || table->csv.text.failed)
        return sw_no_memory(error);

    const shapwise_status reading = sw_lines_status(table->lines, error);

    return reading ? reading : status;
}

/* Rows from different sources may spell a member differently. */
static bool find_member(sw_table *table, const char *name, json_object **member)
{
    const char *key = NULL;
    size_t count = 0;

    if (json_object_object_get_ex(table->object, name, member))
        return true;
    for (sw_json_member at = {0}; sw_json_each(table->object, &at);) {
        if (sw_names_find_exact(&table->columns, sw_span_of(at.key)).count)
            continue;
        key = key ? key : sw_name_key(sw_span_of(name), &table->scratch);
        if (strcmp(sw_name_key(sw_span_of(at.key), &table->scratch), key) == 0)
            *member = count++ ? NULL : at.value;
    }
    return count == 1;
}

sw_field sw_table_field(sw_table *table, sw_table_column column)
{
    sw_field field = {0};

    if (table->kind == SW_TABLE_JSON) {
        field.present = find_member(table, column.name, &field.json);
        if (json_object_is_type(field.json, json_type_string))
            field.text = (sw_span){json_object_get_string(field.json),
                                   (size_t)json_object_get_string_len(field.json)};
    } else if (table->kind == SW_TABLE_TEXT) {
        if (column.position == 0 && !table->fault)
            field = (sw_field){.present = true, .text = table->text.text};
    } else if (column.position < table->csv.count) {
        const sw_span text = table->csv.fields[column.position];

        if (!table->fault ||
            (has_right_width(table) && sw_utf8_valid_size(text.bytes, text.size) == text.size))
            field = (sw_field){.present = true, .text = text};
    }
    return field;
}

shapwise_status sw_table_find(sw_table *table, const char *name, const char *option,
                              sw_table_column *column, shapwise_error *error)
{
    const sw_names *columns = &table->columns;
    const sw_match match = sw_names_find(columns, sw_span_of(name), &table->arena);

    *column = match.count ? (sw_table_column){columns->names[match.position], match.position}
                          : (sw_table_column){sw_arena_strdup(&table->arena, name), SW_NO_COLUMN};
    if (match.count > 1)
        return sw_fail(error, SHAPWISE_INVALID,
                       "several columns are named \"%s\"; rename all but one", name);
    if (!match.count && option)
        return sw_fail(error, SHAPWISE_INVALID, "there is no column \"%s\" for %s; choose among %s",
                       name, option, sw_names_list(columns->names, columns->count, &table->arena));
    return SHAPWISE_OK;
}

void sw_table_free(sw_table *table)
{
    json_object_put(table->object);
    sw_free(table->csv.fields);
    sw_buffer_free(&table->csv.text);
    sw_lines_free(table->lines);
    sw_arena_free(&table->scratch);
    sw_arena_free(&table->arena);
}

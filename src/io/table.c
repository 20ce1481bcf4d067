/* Reading a table's rows. table_open.c finds out what kind of file it is. */
#include "io/table.h"

#include <string.h>

#include "base/utf8.h"
#include "io/cell.h"
#include "io/json_lines.h"

static const char damaged[] = "it has invalid UTF-8, or is in another encoding; mend it, or give "
                              "--encoding, such as windows-1252";

static shapwise_status next_line(sw_table *table, shapwise_error *error)
{
    shapwise_status status;

    do
        status = table->kind == SW_TABLE_JSON
                     ? sw_json_lines_next(table->lines, &table->text, error)
                     : sw_lines_next(table->lines, &table->text, error);
    while (status == SHAPWISE_OK && table->text.text.bytes && !sw_span_trim(table->text.text).size);
    table->ended = !table->text.text.bytes;
    table->line = table->text.number;
    table->fault = table->text.damaged ? damaged : NULL;
    return status;
}

static shapwise_status parse_object(sw_table *table, shapwise_error *error)
{
    const sw_span text = table->text.text;
    const shapwise_status status =
        sw_json_parse(text.bytes, text.size, &table->object, &table->message);

    if (status == SHAPWISE_NO_MEMORY)
        return sw_no_memory(error);
    if (status != SHAPWISE_OK)
        table->fault = table->message.message;
    else if (!json_object_is_type(table->object, json_type_object))
        table->fault = "it is not a JSON object; write each row as {\"column\": value, ...}";
    else if (sw_json_repeats_key(text.bytes, text.size, table->object))
        table->fault = "it has two members of one name; remove or rename one";
    return SHAPWISE_OK;
}

/* Where files were joined, the header comes again. */
static bool repeats_header(const sw_table *table)
{
    const sw_delimited *row = &table->splitter;

    if (table->layout.headless || row->count < 2 || row->count != table->columns.count)
        return false;
    for (size_t i = 0; i < row->count; i++)
        if (!sw_span_equals(row->fields[i], table->columns.names[i]))
            return false;
    return sw_cell_readings(row->fields[1]).marks == 0;
}

/* A row of another width has lost or gained a separator, and its cells may have shifted. */
static bool has_right_width(const sw_table *table)
{
    const sw_layout *layout = &table->layout;
    const size_t count = table->splitter.count, width = table->columns.count;

    if (count == width + 1 && layout->n_overhanging > layout->n_fitting)
        return sw_span_trim(table->splitter.fields[width]).size == 0;
    if (count + 1 == width && 2 * layout->n_fitting <= layout->n_rows)
        return sw_span_trim(sw_span_of(table->columns.names[count])).size == 0;
    return count == width;
}

static bool is_fence(const sw_delimited *row)
{
    return row->count == 1 && row->separator && sw_span_equals(row->fields[0], "```");
}

static bool starts_with_total(const sw_delimited *row)
{
    const sw_span first = row->count > 1 ? sw_span_trim(row->fields[0]) : (sw_span){0};

    return sw_span_is_like(first, "total") || sw_span_is_like(first, "totals") ||
           sw_span_is_like(first, "grand total");
}

/* Reads a record, and says whether it is the row of totals that ends a spreadsheet. */
static shapwise_status read_record(sw_table *table, bool *totals, shapwise_error *error)
{
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status = sw_delimited_next(&table->splitter, error);

    if (status == SHAPWISE_OK && table->may_have_totals && starts_with_total(&table->splitter)) {
        status = sw_delimited_next(&table->splitter, error);
        *totals = table->splitter.count == 0;
        sw_lines_return(table->lines, start);
        if (status == SHAPWISE_OK)
            status = sw_delimited_next(&table->splitter, error);
    }
    sw_lines_release(table->lines);
    return status;
}

static shapwise_status next_record(sw_table *table, shapwise_error *error)
{
    const sw_delimited *row = &table->splitter;
    shapwise_status status;
    bool totals = false;

    do
        status = read_record(table, &totals, error);
    while (status == SHAPWISE_OK && (repeats_header(table) || is_fence(row)));
    table->ended = row->count == 0;
    table->line = row->line;
    table->fault = row->damaged ? damaged
                   : totals     ? "it looks like a row of totals; remove it"
                                : NULL;
    if (status == SHAPWISE_OK && !table->ended && !has_right_width(table)) {
        sw_error_set(&table->message, "it has %zu field%s, not %zu; %s", row->count,
                     row->count == 1 ? "" : "s", table->columns.count,
                     row->stray_quotes ? "close its quotes, and double those inside a field"
                     : row->count > table->columns.count
                         ? "put quotes around a field that holds the separator"
                         : "give each column a field, even an empty one");
        table->fault = table->message.message;
    }
    return status;
}

shapwise_status sw_table_next(sw_table *table, shapwise_error *error)
{
    if (table->scratch.failed)
        return sw_no_memory(error);
    sw_arena_free(&table->scratch);
    json_object_put(table->object);
    table->object = NULL;
    table->strangers = NULL;
    if (table->kind == SW_TABLE_DELIMITED)
        return next_record(table, error);

    const shapwise_status status = next_line(table, error);

    if (status == SHAPWISE_OK && table->kind == SW_TABLE_JSON && !table->ended && !table->fault)
        return parse_object(table, error);
    return status;
}

static const sw_names *index_strangers(sw_table *table)
{
    const size_t n_members = (size_t)json_object_object_length(table->object);
    const char **names = sw_arena_alloc(&table->scratch, n_members, sizeof *names);
    size_t count = 0;

    for (sw_json_member at = {0}; names && sw_json_each(table->object, &at);)
        if (!sw_names_find_exact(&table->columns, sw_span_of(at.key)).count)
            names[count++] = at.key;

    const sw_names index = sw_names_index(names, count, &table->scratch);

    return sw_arena_copy(&table->scratch, &index, 1, sizeof index);
}

/* Rows from different sources may spell a member differently. */
static bool find_member(sw_table *table, const char *name, json_object **member)
{
    if (!json_object_is_type(table->object, json_type_object))
        return false;
    if (json_object_object_get_ex(table->object, name, member))
        return true;
    if (!table->strangers)
        table->strangers = index_strangers(table);
    if (!table->strangers || !table->strangers->count)
        return false;

    const sw_match match = sw_names_find(table->strangers, sw_span_of(name), &table->scratch);

    return match.count == 1 && json_object_object_get_ex(
                                   table->object, table->strangers->names[match.position], member);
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
    } else if (column.position < table->splitter.count) {
        const sw_span text = table->splitter.fields[column.position];

        if (!table->fault ||
            (has_right_width(table) && sw_utf8_valid_size(text.bytes, text.size) == text.size))
            field = (sw_field){.present = true, .text = text};
    }
    return field;
}

shapwise_status sw_table_sample(sw_table *table, void (*visit)(void *context, sw_table *table),
                                void *context, shapwise_error *error)
{
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status = SHAPWISE_OK;

    for (size_t n_rows = 0;
         status == SHAPWISE_OK && sw_sample_wants_more(table->lines, start, n_rows); n_rows++) {
        status = sw_table_next(table, error);
        if (table->ended)
            break;
        if (status == SHAPWISE_OK && !table->fault)
            visit(context, table);
    }
    sw_lines_return(table->lines, start);
    sw_lines_release(table->lines);
    table->ended = false;
    return status == SHAPWISE_OK && table->scratch.failed ? sw_no_memory(error) : status;
}

shapwise_status sw_table_find(sw_table *table, const char *name, bool required, const char *option,
                              sw_table_column *column, shapwise_error *error)
{
    const sw_names *columns = &table->columns;
    const sw_match match = sw_names_find(columns, sw_span_of(name), &table->arena);

    *column = match.count ? (sw_table_column){columns->names[match.position], match.position}
                          : (sw_table_column){sw_arena_strdup(&table->arena, name), SW_NO_COLUMN};
    if (table->arena.failed)
        return sw_no_memory(error);
    if (match.count > 1)
        return sw_fail(error, SHAPWISE_INVALID, "%zu columns are named \"%s\"; rename all but one",
                       match.count, name);
    if (!match.count && required)
        return sw_fail(error, SHAPWISE_INVALID, "there is no column \"%s\" for %s; choose among %s",
                       name, option, sw_names_list(columns->names, columns->count, &table->arena));
    return SHAPWISE_OK;
}

void sw_table_free(sw_table *table)
{
    json_object_put(table->object);
    sw_delimited_free(&table->splitter);
    sw_lines_free(table->lines);
    sw_arena_free(&table->scratch);
    sw_arena_free(&table->arena);
}

#include "formats/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "formats/cells.h"

/* A sample is at least so many rows, and so many bytes. */
enum { SAMPLE_ROWS = 50, SAMPLE_BYTES = 1 << 17 };

/* ---- The rows of a CSV file ---- */

static bool is_among(sw_span text, const char *const *words, size_t count)
{
    while (count && !sw_span_is_like(text, words[count - 1]))
        count--;
    return count > 0;
}

/* By its first or last word: "Total:", "Sum of all", and Excel's "Grand Total" or "East Total". */
static bool is_totals_label(sw_span text)
{
    static const char *const words[] = {"total",   "totals", "subtotal", "sum",
                                        "average", "mean",   "totale",   "totaal",
                                        "summe",   "gesamt", "合计",     "合計"};
    const char *end = text.bytes + text.size - (text.bytes[text.size - 1] == ':');
    const char *first = memchr(text.bytes, ' ', text.size),
               *last = memrchr(text.bytes, ' ', text.size);

    first = first ? first - (first[-1] == ':') : end;
    return is_among((sw_span){text.bytes, (size_t)(first - text.bytes)}, words, SW_LENGTH(words)) ||
           (last && sw_span_is_like((sw_span){last + 1, (size_t)(end - last - 1)}, "total"));
}

/* The label is the first cell that holds anything, or follows an index. */
static size_t find_totals_label(const sw_csv *row)
{
    for (size_t i = 0; row->count > 1 && i < row->count; i++) {
        const sw_span text = sw_span_trim(row->fields[i]);

        if (text.size && (i || !isdigit((unsigned char)text.bytes[0])))
            return is_totals_label(text) ? i : SW_NO_COLUMN;
    }
    return SW_NO_COLUMN;
}

/* Words alone on a line of a table, as in a footer. Their commas may have split them. */
static bool is_note(const sw_table *table)
{
    const sw_csv *row = &table->csv;
    const bool sentence = row->count < table->layout.width && !table->layout.padded;

    for (size_t i = 1; i < row->count; i++)
        if (sw_span_trim(row->fields[i]).size && !(sentence && row->fields[i].bytes[0] == ' '))
            return false;
    return row->separator && row->count && !sw_cell_marks(row->fields[0]) &&
           !sw_cell_is_missing(row->fields[0]);
}

/* More than an id or a name would be. */
static bool is_prose(sw_span text)
{
    const char *space = memchr(text.bytes, ' ', text.size);

    return space && (space != memrchr(text.bytes, ' ', text.size) || text.bytes[0] == '(' ||
                     memchr(text.bytes, ':', text.size));
}

/* A comment, a Markdown fence, or the header again, where files were joined. */
static bool is_no_row(const sw_table *table)
{
    const sw_csv *row = &table->csv;
    const size_t first = table->layout.row_names;

    if (row->count && (sw_span_equals(row->fields[0], "```") ||
                       (!table->texts_first && sw_span_opens(row->fields[0], "# "))))
        return is_note(table);
    if (table->headless || row->count < 2 || first + row->count != table->columns.count)
        return false;
    for (size_t i = 0; i < row->count; i++)
        if (!sw_span_equals(row->fields[i], table->columns.names[first + i]))
            return false;
    return !sw_cell_marks(row->fields[1]);
}

/* A row of another width has lost or gained a separator, and its cells may have shifted. */
static bool has_right_width(const sw_table *table)
{
    const size_t count = table->csv.count, width = table->columns.count;

    return count == width || (count == table->layout.width &&
                              (count < width || !sw_span_trim(table->csv.fields[width]).size));
}

/* Whether the record has the cells of a row, as against a footer's few. */
static bool is_full(const sw_table *table)
{
    size_t n_filled = 0;

    for (size_t i = 0; i < table->csv.count; i++)
        n_filled += sw_span_trim(table->csv.fields[i]).size > 0;
    return has_right_width(table) && 2 * n_filled >= table->csv.count && !is_note(table) &&
           find_totals_label(&table->csv) == SW_NO_COLUMN;
}

shapwise_status sw_table_is_last(sw_table *table, bool *last, shapwise_error *error)
{
    shapwise_status status;
    size_t n_below = 0;

    do
        status = sw_csv_next(&table->csv, error);
    while (status == SHAPWISE_OK && table->csv.count && n_below++ < SW_MOST_TITLES &&
           !is_full(table));
    *last = table->csv.count == 0;
    sw_lines_return(table->lines, table->start);
    return status == SHAPWISE_OK ? sw_csv_next(&table->csv, error) : status;
}

/* Words below the last row are a footer if they stand apart, or are a short line of prose. If they
 * might also be a row that lacks its other cells, they are a bad row. */
static shapwise_status judge_note(sw_table *table, shapwise_error *error)
{
    const bool prose = !table->texts_first && is_prose(table->csv.fields[0]);
    const bool narrow = !has_right_width(table), below_totals = table->totals_at != SW_NO_COLUMN;
    bool last = false;
    const shapwise_status status =
        table->apart || prose ? sw_table_is_last(table, &last, error) : SHAPWISE_OK;

    table->in_footer = last && (below_totals || (prose && (narrow || table->apart)) ||
                                (narrow && !table->texts_first));
    if (last && !table->in_footer)
        table->fault = "it may be a footer, or a row that lacks its other cells; remove it, or "
                       "write NA in one of them";
    return status;
}

static shapwise_status next_record(sw_table *table, shapwise_error *error)
{
    sw_csv *row = &table->csv;
    shapwise_status status;
    bool skipped;

    do {
        const bool was_spaced = row->after_blank;

        sw_lines_release(table->lines);
        table->start = sw_lines_hold(table->lines);
        status = sw_csv_next(row, error);
        table->fault = NULL;
        table->apart = (row->after_blank && !was_spaced) || table->totals_at != SW_NO_COLUMN;
        skipped = is_no_row(table);
        if (status == SHAPWISE_OK && !skipped && is_note(table)) {
            if (!table->in_footer)
                status = judge_note(table, error);
            skipped = table->in_footer;
        }
    } while (status == SHAPWISE_OK && skipped);
    table->ended = row->count == 0;
    table->line = row->line;
    table->totals_at = find_totals_label(row);
    if (row->damaged) {
        table->fault = SW_NOT_UTF8;
    } else if (status == SHAPWISE_OK && !table->ended && !table->fault && !has_right_width(table)) {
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

/* ---- Rows and fields of any kind ---- */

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
    table->fault = table->text.damaged ? SW_NOT_UTF8 : NULL;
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

shapwise_status sw_table_next(sw_table *table, shapwise_error *error)
{
    if (table->scratch.failed)
        return sw_no_memory(error);
    sw_arena_free(&table->scratch);
    json_object_put(table->object);
    table->object = NULL;
    if (table->kind == SW_TABLE_CSV)
        return next_record(table, error);

    const shapwise_status status = next_line(table, error);

    if (status == SHAPWISE_OK && table->kind == SW_TABLE_JSON && !table->ended && !table->fault)
        return parse_object(table, error);
    return status;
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

static void visit_fields(sw_table *table, sw_visit_fn visit, void *context)
{
    for (size_t i = 0; table->kind == SW_TABLE_CSV && i < table->columns.count; i++)
        visit(context, i, sw_table_field(table, (sw_table_column){.position = i}).text);
    for (sw_json_member at = {0}; sw_json_each(table->object, &at);) {
        const sw_match match = sw_names_find(&table->columns, sw_span_of(at.key), &table->scratch);

        if (match.count && json_object_is_type(at.value, json_type_string))
            visit(context, match.position, sw_span_of(json_object_get_string(at.value)));
    }
}

/* Comes back from a look ahead that began with a hold. */
static void go_back(sw_table *table, sw_place start)
{
    sw_lines_return(table->lines, start);
    sw_lines_release(table->lines);
    table->ended = table->in_footer = table->csv.after_blank = false;
    table->totals_at = SW_NO_COLUMN;
}

shapwise_status sw_table_sample(sw_table *table, sw_visit_fn visit, void *context,
                                shapwise_error *error)
{
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status = SHAPWISE_OK;

    for (size_t n_rows = 0; status == SHAPWISE_OK && !table->ended &&
                            (n_rows < SAMPLE_ROWS ||
                             sw_lines_place(table->lines).offset - start.offset < SAMPLE_BYTES);
         n_rows++)
        if ((status = sw_table_next(table, error)) == SHAPWISE_OK && !table->ended &&
            !table->fault && table->totals_at == SW_NO_COLUMN)
            visit_fields(table, visit, context);
    go_back(table, start);
    return status == SHAPWISE_OK && table->scratch.failed ? sw_no_memory(error) : status;
}

shapwise_status sw_table_find(sw_table *table, const char *name, const char *option,
                              sw_table_column *column, shapwise_error *error)
{
    const sw_names *columns = &table->columns;
    const sw_match match = sw_names_find(columns, sw_span_of(name), &table->arena);

    *column = match.count ? (sw_table_column){columns->names[match.position], match.position}
                          : (sw_table_column){sw_arena_strdup(&table->arena, name), SW_NO_COLUMN};
    if (table->arena.failed)
        return sw_no_memory(error);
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
    sw_csv_free(&table->csv);
    sw_lines_free(table->lines);
    sw_arena_free(&table->scratch);
    sw_arena_free(&table->arena);
}

/* ---- Opening ---- */

/* Adds the row's members to the columns, but for other spellings of those that are there. */
static void add_members(sw_table *table)
{
    const sw_names known = table->columns;
    const size_t most = known.count + (size_t)json_object_object_length(table->object);
    const char **names = sw_arena_alloc(&table->scratch, most, sizeof *names);
    size_t count = 0;

    for (; names && count < known.count; count++)
        names[count] = known.names[count];
    for (sw_json_member at = {0}; names && sw_json_each(table->object, &at);)
        if (!sw_names_find(&known, sw_span_of(at.key), &table->scratch).count)
            names[count++] = at.key;
    if (count > known.count)
        table->columns =
            sw_names_index(sw_arena_strings(&table->arena, names, count), count, &table->arena);
}

static shapwise_status open_json(sw_table *table, shapwise_error *error)
{
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status = SHAPWISE_OK;
    bool damaged = false;

    table->kind = SW_TABLE_JSON;
    for (size_t n_rows = 0; status == SHAPWISE_OK && !table->ended && n_rows < SAMPLE_ROWS;
         n_rows++) {
        status = sw_table_next(table, error);
        damaged |= table->text.damaged;
        if (json_object_is_type(table->object, json_type_object))
            add_members(table);
    }
    go_back(table, start);
    if (status == SHAPWISE_OK && !table->columns.count)
        return sw_fail(error, SHAPWISE_INVALID, "%s",
                       damaged ? SW_NOT_UTF8
                               : "it is not JSON Lines; write one object on each line, as pandas "
                                 "does with orient=\"records\", lines=True");
    return status;
}

/* What the first lines show, whatever their separator. */
typedef struct {
    size_t n_lines, longest;
    bool json;
    uint64_t heading; /* a line that is only a usual name of a column of texts, or 0 */
} preview;

static bool is_heading(sw_span line)
{
    static const char *const words[] = {
        "text",    "texts", "review",   "reviews", "comment", "comments",    "sentence",
        "message", "tweet", "feedback", "content", "body",    "review_text", "review text"};

    return is_among(line, words, SW_LENGTH(words));
}

/* Whether `text` starts with `opening` and then, after any space, ends or has one of `next`. */
static bool opens_with(sw_span text, char opening, const char *next)
{
    if (text.bytes[0] != opening)
        return false;
    text = sw_span_trim((sw_span){text.bytes + 1, text.size - 1});
    return text.size == 0 || strchr(next, text.bytes[0]);
}

/* Lines above an object might be texts, so they are titles only if it has an expected column. */
static shapwise_status look(sw_table *table, const sw_names *expected, preview *seen,
                            shapwise_error *error)
{
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status;

    *seen = (preview){0};
    while ((status = sw_table_next(table, error)) == SHAPWISE_OK && !table->ended &&
           seen->n_lines <= SW_MOST_TITLES) {
        sw_span text = sw_span_trim(table->text.text);

        seen->longest = sw_max_size(seen->longest, text.size);
        if (seen->n_lines++ == 0)
            seen->json = opens_with(text, '{', "\"}") || opens_with(text, '[', "{") ||
                         sw_span_opens(text, "```json");
        if (seen->n_lines <= 4 && !seen->heading && is_heading(text))
            seen->heading = table->line;
        text.size -= text.bytes[text.size - 1] == ',';
        if (!seen->json && text.bytes[0] == '{') {
            table->scratch.failed |=
                sw_json_parse(text.bytes, text.size, &table->object, NULL) == SHAPWISE_NO_MEMORY;
        }
        for (sw_json_member at = {0}; !seen->json && sw_json_each(table->object, &at);)
            seen->json = sw_names_find(expected, sw_span_of(at.key), &table->scratch).count;
    }
    go_back(table, start);
    return status;
}

static shapwise_status open_csv(sw_table *table, shapwise_error *error)
{
    const sw_layout *layout = &table->layout;
    sw_csv *header = &table->csv;

    table->kind = SW_TABLE_CSV;
    *header =
        (sw_csv){.lines = table->lines, .separator = layout->separator, .sparing = layout->sparing};
    sw_lines_return(table->lines, layout->start);
    sw_lines_hold(table->lines); /* the current row is always held, to look past it */

    const shapwise_status status = sw_csv_next(header, error);
    const size_t first = layout->row_names, count = first + header->count;
    const char **names = sw_arena_alloc(&table->arena, count, sizeof *names);

    if (status == SHAPWISE_OK && header->damaged && !table->headless)
        return sw_fail(error, SHAPWISE_INVALID, "line %" PRIu64 ": " SW_NOT_UTF8, header->line);
    for (size_t i = 0; names && i < count; i++) {
        const sw_span name = i < first ? sw_span_of("") : header->fields[i - first];

        names[i] = table->headless && (name.size || i + 1 < count)
                       ? sw_arena_printf(&table->arena, "%zu", i + 1)
                       : sw_arena_strndup(&table->arena, name.bytes, name.size);
    }
    table->columns = sw_names_index(names, count, &table->arena);
    if (table->headless)
        sw_lines_return(table->lines, layout->start);
    header->after_blank = false;
    return status;
}

static shapwise_status open_text(sw_table *table)
{
    static const char *const names[] = {"text"};

    table->layout = (sw_layout){0};
    table->columns = sw_names_index(names, 1, &table->arena);
    return SHAPWISE_OK;
}

/* Settles a file in which no line names an expected column. A file's name never chooses between
 * two readings, so that a pipe cannot give another result; it can only raise a doubt. */
static shapwise_status open_unnamed(sw_table *table, const sw_signature *signature,
                                    const shapwise_options *options, bool stand_ins,
                                    uint64_t heading, shapwise_error *error)
{
    static const char *const extensions[] = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson"};
    const char *extension = strrchr(sw_lines_name(table->lines), '.');
    sw_layout *layout = &table->layout;
    const bool texts = !signature->n_columns;
    const bool names_columns = !stand_ins && (options->text_column || options->pair_column);
    const bool evident = layout->header == SW_HEADER_LIKELY ||
                         (layout->header == SW_HEADER_NONE && signature->unnamed);
    const char *answer = stand_ins && evident ? NULL : options->header;

    if (texts && !layout->tabular && !options->input_format && !names_columns && !heading &&
        !(extension && is_among(sw_span_of(extension), extensions, SW_LENGTH(extensions))) &&
        (stand_ins || !answer))
        return open_text(table);
    if (layout->damaged && !answer && !evident)
        return sw_fail(error, SHAPWISE_INVALID, "line %" PRIu64 ": " SW_NOT_UTF8, layout->damaged);
    if (!answer && !texts && !signature->unnamed && layout->header == SW_HEADER_NONE)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it has no header; start it with the columns' names, such as \"%s\", or "
                       "give --header no if they stand in the model's order",
                       signature->columns[0].name);
    if (!answer && !evident && !names_columns && (texts || signature->unnamed))
        return sw_fail(error, SHAPWISE_INVALID,
                       "line %" PRIu64 " may be a header or a row; give --header yes or --header "
                       "no%s",
                       heading && !layout->tabular ? heading : layout->line,
                       !texts      ? ""
                       : stand_ins ? ", or name its column of texts \"text\""
                                   : ", name the column of texts in --text-column, or give "
                                     "--input-format text if each whole line is a text");
    table->headless = answer ? sw_chosen(answer, "no") : layout->header == SW_HEADER_NONE && !texts;
    if (table->headless && (texts || !layout->separator)) /* then no line is a title either */
        layout->start = sw_lines_place(table->lines);
    return open_csv(table, error);
}

static sw_names index_expected(const sw_signature *signature, const shapwise_options *options,
                               bool stand_ins, sw_arena *arena)
{
    const char *const texts[] = {options->text_column ? options->text_column : "text",
                                 options->pair_column ? options->pair_column : "text_pair", "text"};
    const size_t first = signature->n_columns ? signature->n_columns : 2 + (size_t)stand_ins;
    const size_t count = first + options->keep.count;
    const char **names = sw_arena_alloc(arena, count, sizeof *names);

    for (size_t i = 0; names && i < count; i++)
        names[i] = i >= first             ? options->keep.items[i - first]
                   : signature->n_columns ? signature->columns[i].name
                                          : texts[i];
    return sw_names_index(names, count, arena);
}

shapwise_status sw_table_open(sw_table *table, const sw_signature *signature,
                              const shapwise_options *options, bool stand_ins,
                              shapwise_error *error)
{
    enum { WIDE = 1 << 12 };
    const char *format = options->input_format;
    const bool numbered = sw_chosen(options->header, "no") && !stand_ins &&
                          (!signature->n_columns || signature->unnamed);
    sw_names expected = {0};
    sw_layout *layout = &table->layout;
    preview seen;
    shapwise_status status = look(table, &expected, &seen, error);

    if (status == SHAPWISE_OK && !seen.n_lines)
        return sw_fail(error, SHAPWISE_INVALID, "it is empty; give it at least one row");

    /* A tiny file may declare millions of columns, which are not worth indexing for a short row. */
    if (status == SHAPWISE_OK && signature->n_columns > seen.longest + WIDE)
        return sw_fail(error, SHAPWISE_INVALID,
                       "its lines are too short for the model's %zu columns; give a cell for each",
                       signature->n_columns);
    if (!numbered)
        expected = index_expected(signature, options, stand_ins, &table->arena);
    if (status == SHAPWISE_OK)
        status = table->arena.failed ? sw_no_memory(error) : look(table, &expected, &seen, error);
    if (status != SHAPWISE_OK || sw_chosen(format, "text"))
        return status == SHAPWISE_OK ? open_text(table) : status;
    if (format ? sw_chosen(format, "jsonl") : seen.json)
        return open_json(table, error);

    const sw_layout_request request = {.expected = &expected,
                                       .by_default = !signature->n_columns &&
                                                     (stand_ins || !options->text_column),
                                       .n_numbers = signature->n_columns,
                                       .tabs = sw_chosen(format, "tsv")};

    sw_lines_hold(table->lines);
    status = sw_layout_find(table->lines, &request, layout, error);
    if (status == SHAPWISE_OK && layout->header != SW_HEADER_NAMED)
        status = open_unnamed(table, signature, options, stand_ins, seen.heading, error);
    else if (status == SHAPWISE_OK && layout->row_above && !sw_chosen(options->header, "yes"))
        status = sw_fail(error, SHAPWISE_INVALID,
                         "line %" PRIu64 " may be a title, or a row above the header on line "
                         "%" PRIu64 "; move the header up, or give --header yes to start there",
                         layout->row_above, layout->line);
    else if (status == SHAPWISE_OK)
        status = open_csv(table, error);
    sw_lines_release(table->lines);
    return status;
}

#include "io/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "io/cells.h"

/* A sample is at least so many rows, and so many bytes. */
enum { SAMPLE_ROWS = 50, SAMPLE_BYTES = 1 << 17 };

/* ---- The rows of a CSV file ---- */

static bool is_among(sw_span text, const char *const *words, size_t count)
{
    while (count && !sw_span_is_like(text, words[count - 1]))
        count--;
    return count > 0;
}

static bool is_totals_label(sw_span text)
{
    static const char *const words[] = {"total",   "totals", "subtotal", "sum",
                                        "average", "mean",   "totale",   "totaal",
                                        "summe",   "gesamt", "合计",     "合計"};
    const char *last;

    /* "Total:", "Total (3 rows)", and Excel's "Grand Total" and "East Total". */
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] == ':' || text.bytes[i] == '(')
            text = sw_span_trim((sw_span){text.bytes, i});
    last = text.bytes + text.size - sw_min_size(text.size, 6);
    return is_among(text, words, SW_LENGTH(words)) ||
           (text.size > 6 && strncasecmp(last, " total", 6) == 0);
}

/* The label is the first cell that holds anything, or follows an index. */
static size_t find_totals_label(const sw_csv *row)
{
    for (size_t i = 0; row->count > 1 && i < row->count; i++) {
        const sw_span text = sw_span_trim(row->fields[i]);

        if (text.size && (i || !isdigit((unsigned char)text.bytes[0])))
            return !isdigit((unsigned char)text.bytes[text.size - 1]) && is_totals_label(text)
                       ? i
                       : SW_NO_COLUMN;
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

    if (row->separator && row->count &&
        (sw_span_opens(row->fields[0], "# ") || sw_span_equals(row->fields[0], "```")))
        return !table->texts_first ? row->count != table->layout.width || is_note(table)
                                   : sw_span_equals(row->fields[0], "```");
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

shapwise_status sw_table_is_last(sw_table *table, bool *last, shapwise_error *error)
{
    shapwise_status status;
    size_t n_below = 0;

    do
        status = sw_csv_next(&table->csv, error);
    while (status == SHAPWISE_OK && n_below++ < SW_MOST_TITLES &&
           (is_note(table) || is_no_row(table) || find_totals_label(&table->csv) != SW_NO_COLUMN));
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
    table->strangers = NULL;
    if (table->kind == SW_TABLE_CSV)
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

static bool wants_more(const sw_table *table, sw_place start, size_t n_rows)
{
    return !table->ended && (n_rows < SAMPLE_ROWS ||
                             sw_lines_place(table->lines).offset - start.offset < SAMPLE_BYTES);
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

    for (size_t n_rows = 0; status == SHAPWISE_OK && wants_more(table, start, n_rows); n_rows++)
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
        return sw_fail(error, SHAPWISE_INVALID, "%zu columns are named \"%s\"; rename all but one",
                       match.count, name);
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

/* ---- Opening JSON Lines ---- */

static bool set_string(json_object *object, const char *key, const char *text)
{
    json_object *value = json_object_new_string(text);

    if (value && json_object_object_add(object, key, value) == 0)
        return true;
    json_object_put(value);
    return false;
}

/* Adds a row's members to `names`. `spellings` has the first spelling of each sw_name_key: two
 * spellings are two columns only where one row has both. */
static void gather_members(sw_table *table, json_object *names, json_object *spellings)
{
    for (sw_json_member at = {0}; sw_json_each(table->object, &at);) {
        if (json_object_object_get_ex(names, at.key, NULL))
            continue;

        const char *key = sw_name_key(sw_span_of(at.key), &table->scratch);
        const char *first = sw_json_get_string(spellings, key, NULL);

        if (!first || json_object_object_get_ex(table->object, first, NULL))
            table->arena.failed |= json_object_object_add(names, at.key, NULL) != 0;
        if (!first)
            table->arena.failed |= !set_string(spellings, key, at.key);
    }
}

static shapwise_status open_json(sw_table *table, shapwise_error *error)
{
    json_object *members = json_object_new_object(), *spellings = json_object_new_object();
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status = members && spellings ? SHAPWISE_OK : sw_no_memory(error);
    bool damaged = false;

    table->kind = SW_TABLE_JSON;
    for (size_t n_rows = 0; status == SHAPWISE_OK && wants_more(table, start, n_rows); n_rows++) {
        status = sw_table_next(table, error);
        damaged |= table->text.damaged;
        gather_members(table, members, spellings);
    }
    go_back(table, start);

    const size_t count = members ? (size_t)json_object_object_length(members) : 0;
    const char **names = sw_arena_alloc(&table->arena, count, sizeof *names);
    sw_json_member at = {0};

    for (size_t i = 0; names && sw_json_each(members, &at); i++)
        names[i] = sw_arena_strdup(&table->arena, at.key);
    table->columns = sw_names_index(names, count, &table->arena);
    json_object_put(members);
    json_object_put(spellings);
    if (status == SHAPWISE_OK && !count && !table->arena.failed)
        return sw_fail(error, SHAPWISE_INVALID, "%s",
                       damaged ? SW_NOT_UTF8
                               : "it is not JSON Lines; write one object on each line, as pandas "
                                 "does with orient=\"records\", lines=True");
    return status;
}

/* ---- Opening a file of any kind ---- */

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

static bool has_expected_member(const json_object *object, const sw_names *expected,
                                sw_arena *scratch)
{
    for (sw_json_member at = {0}; sw_json_each((json_object *)object, &at);)
        if (sw_names_find(expected, sw_span_of(at.key), scratch).count)
            return true;
    return false;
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
            seen->json = has_expected_member(table->object, expected, &table->scratch);
        }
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
        (sw_csv){.lines = table->lines, .separator = layout->separator, .quotes = layout->quotes};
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

static bool has_extension(const sw_table *table, const char *const *extensions, size_t count)
{
    const char *extension = strrchr(sw_lines_name(table->lines), '.');

    return extension && is_among(sw_span_of(extension), extensions, count);
}

/* Settles a file in which no line names an expected column. A file's name never chooses between
 * two readings, so that a pipe cannot give another result; it can only raise a doubt. */
static shapwise_status open_unnamed(sw_table *table, const sw_signature *signature,
                                    const shapwise_options *options, bool stand_ins,
                                    uint64_t heading, shapwise_error *error)
{
    static const char *const extensions[] = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson"};
    sw_layout *layout = &table->layout;
    const bool texts = !signature->n_columns;
    const bool names_columns = !stand_ins && (options->text_column || options->pair_column);
    const bool evident = layout->header == SW_HEADER_LIKELY ||
                         (layout->header == SW_HEADER_NONE && signature->unnamed);
    const char *answer = stand_ins && evident ? NULL : options->header;

    if (texts && !layout->tabular && !options->input_format && !names_columns && !heading &&
        !has_extension(table, extensions, SW_LENGTH(extensions)) && (stand_ins || !answer))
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
                               sw_arena *arena)
{
    const size_t first = signature->n_columns ? signature->n_columns : 2;
    const size_t count = first + options->keep.count;
    const char **names = sw_arena_alloc(arena, count, sizeof *names);

    if (names && !signature->n_columns) {
        names[0] = options->text_column ? options->text_column : "text";
        names[1] = options->pair_column ? options->pair_column : "text_pair";
    }
    for (size_t i = 0; names && i < count; i++)
        if (!names[i])
            names[i] = i < first ? signature->columns[i].name : options->keep.items[i - first];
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
        expected = index_expected(signature, options, &table->arena);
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

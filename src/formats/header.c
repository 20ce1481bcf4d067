/* What kind of table a file is. The header is the line that names the columns which the model or
 * the options ask for; that gives the separator too, and what lies above it is titles. Without such
 * a line, only plain lines of text and plain tables of numbers are taken. The rest is a question.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "formats/cells.h"
#include "formats/table.h"

enum {
    HEAD_RECORDS = SW_MOST_TITLES + 24,
    WIDE = 1 << 12,    /* columns that cost too little to check */
    LONGEST_NAME = 500 /* a longer field is not worth normalising */
};

#define HEADER_OR_ROW "line %" PRIu64 " may be a header or a row; give --header yes or --header no"

/* What matters of a record near the top of the file. Data are numbers and missing markers. */
typedef struct {
    sw_place start;
    uint64_t line;
    size_t width, n_filled, n_data, n_known;
    size_t n_spaced; /* fields that follow a separator and a space */
    bool after_blank, comment, wrapped, damaged, has_digit, opens_empty, ends_empty;
    bool counts;     /* 0, 1, 2 and so on, as pandas heads a frame without names */
    bool one_word;   /* and nothing else */
    bool usual_name; /* of a column of texts */
} outline;

/* The top of the file, under one separator. */
typedef struct {
    char separator;
    size_t count;
    outline records[HEAD_RECORDS + 1]; /* an empty one follows the last */
    size_t width, n_alike;             /* the commonest width, and how many records have it */
} head;

typedef struct {
    sw_table *table;
    const sw_signature *signature;
    const shapwise_options *options;
    bool stand_ins;
    sw_names expected;
} request;

static void outline_field(const request *wanted, sw_span field, outline *record)
{
    static const char *const usual[] = {
        "text",    "texts", "review",   "reviews", "comment", "comments",    "sentence",
        "message", "tweet", "feedback", "content", "body",    "review text", NULL};
    bool data = sw_cell_is_missing(field) || sw_cell_marks(field);
    double number;

    for (size_t i = 0; i < wanted->options->missing.count; i++)
        data |= sw_span_equals(field, wanted->options->missing.items[i]);
    for (const unsigned char *at = (const void *)field.bytes, *end = at + field.size; at < end;
         at++) {
        record->has_digit |= isdigit(*at) != 0;
        record->one_word &= !data && (*at >= 0x80 || *at == '_' || isalnum(*at));
    }
    record->counts &= sw_number_parse(field.bytes, field.size, &number) &&
                      number == (double)record->n_filled && !memchr(field.bytes, '.', field.size);
    record->n_filled++;
    record->usual_name = record->width == 1 && sw_span_is_among(field, usual);
    record->n_data += data;
    record->n_known += (data || field.size > LONGEST_NAME
                            ? sw_names_find_exact(&wanted->expected, field)
                            : sw_names_find(&wanted->expected, field, &wanted->table->scratch))
                           .count > 0;
}

static outline outline_record(const request *wanted, const sw_csv *csv, sw_place start)
{
    outline record = {.start = start,
                      .line = csv->line,
                      .width = csv->count,
                      .after_blank = csv->after_blank,
                      .comment = sw_span_opens(csv->fields[0], "# ") ||
                                 sw_span_opens(csv->fields[0], "```"),
                      .wrapped = csv->wrapped && !csv->stray_quotes,
                      .damaged = csv->damaged,
                      .opens_empty = !sw_span_trim(csv->fields[0]).size,
                      .counts = true,
                      .one_word = csv->count == 1};

    for (size_t i = 0; i < csv->count; i++) {
        const sw_span field = sw_span_trim(csv->fields[i]);

        record.n_spaced += i && sw_span_opens(csv->fields[i], " ");
        record.ends_empty = !field.size;
        record.counts &= field.size || i == 0;
        if (field.size)
            outline_field(wanted, field, &record);
    }
    wanted->table->arena.failed |= wanted->table->scratch.failed;
    sw_arena_free(&wanted->table->scratch);
    return record;
}

static size_t count_as_wide(const head *top, const outline *from, size_t width)
{
    size_t count = 0;

    for (; from < top->records + top->count; from++)
        count += from->width == width;
    return count;
}

static void start_csv(sw_csv *csv, sw_place start, char separator, bool sparing)
{
    sw_lines_return(csv->lines, start);
    csv->separator = separator;
    csv->sparing = sparing;
    csv->failed_to = 0;
}

static shapwise_status read_head(const request *wanted, sw_place start, head *top,
                                 shapwise_error *error)
{
    sw_csv *csv = &wanted->table->csv;

    start_csv(csv, start, top->separator, false);
    for (; top->count < HEAD_RECORDS && sw_csv_next(csv); start = sw_lines_place(csv->lines)) {
        if (csv->count > SW_MOST_FIELDS)
            return sw_fail(error, SHAPWISE_INVALID,
                           "line %" PRIu64 " has over %d fields; give one row a line", csv->line,
                           SW_MOST_FIELDS);
        top->records[top->count++] = outline_record(wanted, csv, start);
    }
    for (size_t i = 0; i < top->count; i++) {
        const size_t width = top->records[i].width, count = count_as_wide(top, top->records, width);

        if ((width > 1 || !top->separator) && count >= top->n_alike) {
            top->n_alike = count;
            top->width = width;
        }
    }
    return sw_table_status(wanted->table, SHAPWISE_OK, error);
}

/* Sets the table up to start at `first`, which is its header unless it is headless. */
static shapwise_status open_csv(const request *wanted, const head *top, const outline *first,
                                shapwise_error *error)
{
    sw_table *table = wanted->table;
    const size_t width = first->width, n_fitting = count_as_wide(top, first + 1, width);
    const bool tabs = top->separator == '\t' ||
                      (!top->separator && sw_chosen(wanted->options->input_format, "tsv"));
    size_t n_wider = 0, n_overhanging = 0;

    if (first->damaged && !table->headless)
        return sw_fail(error, SHAPWISE_INVALID, "line %" PRIu64 ": " SW_NOT_UTF8, first->line);
    for (const outline *row = first + 1; row->width; row++) {
        n_wider += row->width == width + 1;
        n_overhanging += row->width == width + 1 && row->ends_empty;
    }
    table->kind = SW_TABLE_CSV;
    table->titled = first != top->records;
    table->padded = width > 1 && first->n_spaced + 1 == width;
    table->row_names = first->wrapped && !n_fitting && n_overhanging < n_wider;
    table->width = width;
    if (table->row_names || n_overhanging > n_fitting)
        table->width++;
    else if (first->ends_empty && count_as_wide(top, first + 1, width - 1) > n_fitting)
        table->width--;
    if (first[1].width && !first[1].n_data && first[2].n_data)
        table->units_line = first[1].line;
    start_csv(&table->csv, first->start, top->separator, tabs && !first->wrapped);
    sw_csv_next(&table->csv);

    const size_t count = table->row_names + table->csv.count;
    const char **names = sw_arena_alloc(&table->arena, count, sizeof *names);

    for (size_t i = 0; names && i < count; i++) {
        const sw_span name =
            i < table->row_names ? sw_span_of("") : table->csv.fields[i - table->row_names];

        names[i] = table->headless && (name.size || i + 1 < count)
                       ? sw_arena_printf(&table->arena, "%zu", i + 1)
                       : sw_arena_strndup(&table->arena, name.bytes, name.size);
    }
    table->columns = sw_names_index(names, count, &table->arena);
    if (table->headless)
        sw_lines_return(table->lines, first->start);
    return SHAPWISE_OK;
}

static shapwise_status open_text(sw_table *table, sw_place start)
{
    static const char *const names[] = {"text"};

    sw_lines_return(table->lines, start);
    table->columns = sw_names_index(names, 1, &table->arena);
    return SHAPWISE_OK;
}

/* ---- A line that names the columns ---- */

static bool heads_most_rows(const head *top, const outline *record)
{
    return 2 * (count_as_wide(top, record + 1, record->width) +
                count_as_wide(top, record + 1, record->width + 1)) >=
           (size_t)(top->records + top->count - record);
}

/* One name below the first line may be a cell that happens to read so. The default "text" may also
 * be a whole line, or the end of a sentence. */
static bool is_by_chance(const request *wanted, const head *top, const outline *record)
{
    if (record == top->records || record->n_known > 1)
        return false;

    const outline *above = record - 1;
    const size_t width = record->width;
    const bool among_rows = !record->after_blank && !above->comment && above->width == width &&
                            above->n_filled >= record->n_filled + record->opens_empty;

    if (record->comment || (among_rows && record->n_data))
        return true;
    if (wanted->signature->n_columns || (wanted->options->text_column && !wanted->stand_ins))
        return false;
    if (width == 1)
        return among_rows || record[1].after_blank || !record[1].width;
    return (among_rows && (record->has_digit || !above->has_digit)) || record->n_spaced ||
           !heads_most_rows(top, record);
}

/* A title such as "Age" or "Text" may name a column too, but it has fewer cells. */
static bool is_better(const outline *record, const outline *best)
{
    if (!best || record->n_known != best->n_known)
        return record->n_known > (best ? best->n_known : 0);
    if (record->line == best->line)
        return record->width > best->width;
    return best->n_filled + best->opens_empty == 1 && record->n_filled + record->opens_empty > 1;
}

static shapwise_status open_named(const request *wanted, const head *top, const outline *header,
                                  shapwise_error *error)
{
    const shapwise_options *options = wanted->options;

    if (!wanted->signature->n_columns && header->n_spaced && header[1].width &&
        !heads_most_rows(top, header) && !options->header && !options->text_column &&
        !options->input_format)
        return sw_fail(error, SHAPWISE_INVALID,
                       "line %" PRIu64
                       " may be a header or a text; give --header yes or --input-format text",
                       header->line);
    for (const outline *row = top->records; row < header; row++)
        if (row->width == header->width && !row->comment && row->n_data &&
            (row->n_filled > 2 || row->n_data == 2) && !sw_chosen(options->header, "yes"))
            return sw_fail(error, SHAPWISE_INVALID,
                           "line %" PRIu64 " may be a title, or a row above the header on line "
                           "%" PRIu64 "; move the header up, or give --header yes to start there",
                           row->line, header->line);
    return open_csv(wanted, top, header, error);
}

/* ---- No such line ---- */

/* A title holds no data, and has too few cells for a header. */
static const outline *skip_titles(const head *top, bool numbers)
{
    const outline *line = top->records;

    for (; line[1].width; line++) {
        const bool lone = line->n_filled == 1 && (line->width == 1 || line->ends_empty);
        const bool too_few = top->width > 1
                                 ? lone || line->width + 1 < top->width
                                 : line[1].after_blank && (numbers || line[1].usual_name);

        if (!line->comment && (line->n_data || !too_few))
            break;
    }
    return line;
}

/* Words above numbers are a header, and so is pandas' count beside its index. */
static shapwise_status open_numbers(const request *wanted, const head *top, shapwise_error *error)
{
    const outline *first = skip_titles(top, true);
    const bool unnamed = wanted->signature->unnamed, is_row = first->n_data && !first->counts;
    const bool is_header =
        first->counts ? first->opens_empty : !is_row && (first[1].n_data || !first[1].width);
    const bool evident = is_header || (is_row && unnamed);
    const char *answer = wanted->stand_ins && evident ? NULL : wanted->options->header;

    if (!top->separator && wanted->signature->n_columns > 1)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it has one column, not the model's %zu; separate its cells by commas, "
                       "semicolons, tabs or bars",
                       wanted->signature->n_columns);
    if (!answer && is_row && !unnamed)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it has no header; start it with the columns' names, such as \"%s\", or "
                       "give --header no if they stand in the model's order",
                       wanted->signature->columns[0].name);
    if (!answer && !evident && unnamed)
        return sw_fail(error, SHAPWISE_INVALID, HEADER_OR_ROW, first->line);
    wanted->table->headless = answer ? sw_chosen(answer, "no") : is_row;
    return open_csv(wanted, top, first, error);
}

/* Sentences have commas too, but seldom as many in each, with no space or number beside them. */
static bool is_tabular(const head *top)
{
    const bool tabs = top->separator == '\t';
    size_t count = 0;

    for (const outline *row = top->records; row->width; row++)
        count +=
            row->width == top->width && (row->n_spaced + 1 < row->width || row->n_data || tabs);
    return top->width > 1 && count > (top->width == 2 && !tabs) &&
           2 * count >= top->count + (count < 2);
}

/* A usual name near the top, or the only lone word above several texts, may head a column. */
static bool has_heading(const head *top)
{
    size_t n_words = 0;

    for (size_t i = 0; i < top->count; i++) {
        if (i < 4 && top->records[i].usual_name)
            return true;
        n_words += top->records[i].one_word;
    }
    return n_words == 1 && top->count > 3 &&
           top->records[top->records[1].after_blank && top->records[1].one_word].one_word;
}

/* A file's name never chooses between two readings, so that a pipe cannot give other rows. It can
 * only raise a doubt. */
static shapwise_status open_texts(const request *wanted, const head *top, shapwise_error *error)
{
    static const char *const extensions[] = {".csv",   ".tsv",    ".tab", ".json",
                                             ".jsonl", ".ndjson", NULL};
    const shapwise_options *options = wanted->options;
    sw_table *table = wanted->table;
    const char *extension = strrchr(sw_lines_name(table->lines), '.');
    const bool names_columns = !wanted->stand_ins && (options->text_column || options->pair_column);
    const outline *first = skip_titles(top, false);

    if (!top->separator && !options->input_format && !names_columns && !has_heading(top) &&
        !(extension && sw_span_is_among(sw_span_of(extension), extensions)) &&
        (wanted->stand_ins || !options->header))
        return open_text(table, top->records[0].start);
    if (!options->header && !names_columns && first->n_filled < 2) /* else the reader asks */
        return sw_fail(error, SHAPWISE_INVALID, HEADER_OR_ROW "%s", first->line,
                       wanted->stand_ins ? ", or name its column of texts \"text\""
                                         : ", name the column of texts in --text-column, or give "
                                           "--input-format text if each whole line is a text");
    table->headless = sw_chosen(options->header, "no");
    return open_csv(wanted, top, table->headless ? top->records : first, error);
}

static shapwise_status open_separated(const request *wanted, sw_place start, shapwise_error *error)
{
    /* Commas also stand in numbers and sentences, so a later separator wins a tie of widths. */
    static const char separators[] = {'\0', ',', '|', ';', '\t'};
    const size_t n_columns = wanted->signature->n_columns;
    head heads[sizeof separators] = {0};
    const head *named = NULL, *even = heads; /* the latter gives most lines one width */
    const outline *header = NULL;

    for (head *top = heads; top < heads + sizeof separators; top++) {
        top->separator = separators[top - heads];

        const shapwise_status status = read_head(wanted, start, top, error);
        const size_t to_beat = even->separator || n_columns == 1 ? even->n_alike : 1;

        if (status != SHAPWISE_OK)
            return status;
        for (size_t i = 0; i < top->count && i <= SW_MOST_TITLES; i++) {
            if (is_better(&top->records[i], header) &&
                !is_by_chance(wanted, top, &top->records[i])) {
                header = &top->records[i];
                named = top;
            }
        }
        if (top->n_alike >= to_beat && (n_columns || is_tabular(top)))
            even = top;
        if (header && header->n_known > 1 && header->n_known >= wanted->expected.count)
            break; /* no other separator can do better */
    }
    return header      ? open_named(wanted, named, header, error)
           : n_columns ? open_numbers(wanted, even, error)
                       : open_texts(wanted, even, error);
}

/* ---- JSON Lines ---- */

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

/* Lines above the first object are titles only if that object has an expected column. Otherwise
 * they may be texts or CSV. */
static bool first_object_is_row(const request *wanted)
{
    sw_table *table = wanted->table;
    bool known = false;

    table->kind = SW_TABLE_JSON;
    sw_table_next(table);
    table->kind = SW_TABLE_TEXT;
    for (sw_json_member at = {0}; !known && sw_json_each(table->object, &at);)
        known = sw_names_find(&wanted->expected, sw_span_of(at.key), &table->scratch).count;
    return known;
}

static shapwise_status open_json(sw_table *table, sw_place start, shapwise_error *error)
{
    bool damaged = false;

    table->kind = SW_TABLE_JSON;
    sw_lines_return(table->lines, start);
    for (size_t n_rows = 0; n_rows < SW_SAMPLE_ROWS && sw_table_next(table); n_rows++) {
        damaged |= table->text.damaged;
        if (table->object)
            add_members(table);
    }
    sw_lines_return(table->lines, start);
    if (table->columns.count)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID, "%s",
                   damaged ? SW_NOT_UTF8
                           : "it is not JSON Lines; write one object on each line, as pandas "
                             "does with orient=\"records\", lines=True");
}

/* Whether `text` starts with `opening` and then, after any space, ends or has one of `next`. */
static bool opens_with(sw_span text, char opening, const char *next)
{
    const sw_span rest = sw_span_trim((sw_span){text.bytes + 1, text.size - 1});

    return text.bytes[0] == opening && (rest.size == 0 || strchr(next, rest.bytes[0]));
}

/* ---- The whole ---- */

/* Returns the size of the longest of the first lines, and says whether they open as JSON does. */
static size_t preview(sw_table *table, bool *json)
{
    const sw_place start = sw_lines_hold(table->lines);
    size_t longest = 0;

    while (sw_table_next(table) && (!longest || table->line <= HEAD_RECORDS)) {
        const sw_span text = sw_span_trim(table->text.text);

        *json |= !longest && (opens_with(text, '{', "\"}") || opens_with(text, '[', "{") ||
                              sw_span_opens(text, "```json"));
        longest = sw_max_size(longest, text.size);
    }
    sw_lines_release(table->lines, start);
    return longest;
}

static sw_names index_expected(const request *wanted, sw_arena *arena)
{
    const shapwise_options *options = wanted->options;
    const sw_signature *signature = wanted->signature;
    const char *const texts[] = {options->text_column ? options->text_column : "text",
                                 options->pair_column ? options->pair_column : "text_pair", "text"};
    const size_t first = signature->n_columns ? signature->n_columns : 2U + wanted->stand_ins;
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
    const char *format = options->input_format;
    const bool numbered = sw_chosen(options->header, "no") && !stand_ins &&
                          (!signature->n_columns || signature->unnamed);
    request wanted = {table, signature, options, stand_ins, {0}};
    bool json = false;
    const size_t longest = preview(table, &json);

    if (!longest)
        return sw_fail(error, SHAPWISE_INVALID, "it is empty; give it at least one row");

    /* A tiny file may declare millions of columns, which are not worth indexing for a short row. */
    if (signature->n_columns > longest + WIDE)
        return sw_fail(error, SHAPWISE_INVALID,
                       "its lines are too short for the model's %zu columns; give a cell for each",
                       signature->n_columns);
    if (!numbered)
        wanted.expected = index_expected(&wanted, &table->arena);
    table->csv.lines = table->lines;

    const sw_place start = sw_lines_hold(table->lines);

    json = format ? sw_chosen(format, "jsonl") : json || first_object_is_row(&wanted);

    const shapwise_status status = json ? open_json(table, start, error)
                                   : sw_chosen(format, "text")
                                       ? open_text(table, start)
                                       : open_separated(&wanted, start, error);

    sw_lines_release(table->lines, sw_lines_place(table->lines));
    return status;
}

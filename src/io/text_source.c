#include <string.h>

#include "base/utf8.h"
#include "io/cell.h"
#include "io/row_source.h"

enum { MOST_SPACES_IN_NAME = 1, SHORTEST_UNSPACED_PHRASE = 15, LONGEST_UNSPACED_NAME = 18 };

/* What the sample holds in one column. */
typedef struct {
    size_t n_filled, n_phrases, n_numbers;
    bool has_own_name;
} tally;

static size_t count_spaces(sw_span text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.size; i++)
        count += text.bytes[i] == ' ';
    return count;
}

/* A fair stretch of a script that needs no spaces. */
static bool is_unspaced(sw_span text, size_t shortest)
{
    return text.size >= shortest && 2 * sw_utf8_count(text.bytes, text.size) < text.size;
}

static bool is_phrase(sw_span cell)
{
    return !sw_cell_readings(cell).marks &&
           (count_spaces(cell) || is_unspaced(cell, SHORTEST_UNSPACED_PHRASE));
}

static void tally_cell(sw_table *table, size_t column, tally *tallies)
{
    const sw_table_column place = {table->columns.names[column], column};
    const sw_span cell = sw_span_trim(sw_table_field(table, place).text);

    tallies[column].n_filled += cell.size > 0;
    tallies[column].n_phrases += is_phrase(cell);
    tallies[column].n_numbers += sw_cell_readings(cell).marks != 0;
    tallies[column].has_own_name |= cell.size && sw_span_equals(cell, place.name);
}

/* A JSON row may have just a few of very many columns. */
static void tally_row(void *tallies, sw_table *table)
{
    for (sw_json_member at = {0}; sw_json_each(table->object, &at);) {
        const sw_match match = sw_names_find_exact(&table->columns, sw_span_of(at.key));

        if (match.count)
            tally_cell(table, match.position, tallies);
    }
    for (size_t i = 0; table->kind != SW_TABLE_JSON && i < table->columns.count; i++)
        tally_cell(table, i, tallies);
}

/* The one column that mostly holds phrases. Single words are more likely labels or ids. */
static size_t only_text_column(const tally *tallies, size_t count, size_t pair)
{
    size_t n_found = 0, found = 0;

    for (size_t i = 0; i < count; i++) {
        if (i != pair && 2 * tallies[i].n_phrases > tallies[i].n_filled) {
            found = i;
            n_found++;
        }
    }

    const bool is_alone =
        count == 1 && pair != 0 && 2 * tallies[0].n_numbers <= tallies[0].n_filled;

    return n_found == 1 || is_alone ? found : SW_NO_COLUMN;
}

static bool reads_like_text(const char *name)
{
    const sw_span text = sw_span_trim(sw_span_of(name));

    return count_spaces(text) > MOST_SPACES_IN_NAME ||
           is_unspaced(text, LONGEST_UNSPACED_NAME + 1) || strstr(name, ", ") ||
           (text.size && strchr(".!", text.bytes[text.size - 1]));
}

/* Taking a first row for a header would lose it, and taking a title would add one. */
static bool doubts_header(const sw_table *table, const tally *tallies, size_t text_column)
{
    if (table->kind != SW_TABLE_DELIMITED)
        return false;
    for (size_t i = 0; i < table->columns.count; i++)
        if (tallies[i].has_own_name)
            return true;
    return table->layout.unlikely || reads_like_text(table->columns.names[text_column]);
}

static shapwise_status find_text_column(sw_table *table, sw_text_source *source,
                                        shapwise_error *error)
{
    const sw_names *columns = &table->columns;
    tally *tallies = sw_arena_alloc(&table->arena, columns->count, sizeof *tallies);
    const shapwise_status status =
        tallies ? sw_table_sample(table, tally_row, tallies, error) : sw_no_memory(error);

    if (status != SHAPWISE_OK)
        return status;

    const size_t found = only_text_column(tallies, columns->count, source->pair.position);

    if (table->layout.headless || (found != SW_NO_COLUMN && doubts_header(table, tallies, found)))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "it seems to have no header; add one that names the column \"text\", or give "
            "--text-column, or --input-format text for one text a line");
    if (found == SW_NO_COLUMN)
        return sw_fail(error, SHAPWISE_INVALID,
                       "no column is named \"text\"; give --text-column, one of %s; or "
                       "--input-format text for one text a line",
                       sw_names_list(columns->names, columns->count, &table->arena));
    source->text = (sw_table_column){columns->names[found], found};
    return SHAPWISE_OK;
}

shapwise_status sw_text_source_open(sw_table *table, const shapwise_options *options,
                                    sw_text_source *source, shapwise_error *error)
{
    const char *text = options->text_column, *pair = options->pair_column;
    shapwise_status status = sw_table_find(table, text ? text : "text", text != NULL,
                                           "--text-column", &source->text, error);

    source->words = (sw_table_column){"words", SW_NO_COLUMN};
    if (status == SHAPWISE_OK)
        status = sw_table_find(table, pair ? pair : "text_pair", pair != NULL, "--pair-column",
                               &source->pair, error);
    if (status == SHAPWISE_OK && source->text.position == SW_NO_COLUMN)
        status = find_text_column(table, source, error);
    if (status == SHAPWISE_OK && !pair && source->pair.position == source->text.position)
        source->pair = (sw_table_column){NULL, SW_NO_COLUMN};
    return status;
}

static shapwise_status read_words(const json_object *list, shapwise_rows *rows, sw_row *row,
                                  shapwise_error *error)
{
    const size_t count = sw_json_length(list);
    const char **words = sw_arena_alloc(&rows->arena, count, sizeof *words);

    for (size_t i = 0; words && i < count; i++) {
        json_object *word = json_object_array_get_idx(list, i);

        if (!json_object_is_type(word, json_type_string))
            return sw_fail(error, SHAPWISE_INVALID, "\"words\" must be a list of strings");
        words[i] = sw_arena_strdup(&rows->arena, json_object_get_string(word));
    }
    row->words = words;
    row->n_words = count;
    return SHAPWISE_OK;
}

shapwise_status sw_text_source_read(const sw_text_source *source, sw_table *table,
                                    shapwise_rows *rows, shapwise_error *error)
{
    sw_row *row = &rows->items[rows->count - 1];
    const sw_field text = sw_table_field(table, source->text);
    const sw_field pair = source->pair.name ? sw_table_field(table, source->pair) : (sw_field){0};
    const sw_field words = sw_table_field(table, source->words);

    if (!text.text.bytes || (pair.json && !pair.text.bytes))
        return sw_fail(error, SHAPWISE_INVALID, "\"%s\" is %s; give each row its text as a string",
                       text.text.bytes ? source->pair.name : source->text.name,
                       text.json ? "not a string" : "missing");
    sw_rows_set_text(rows, row, text.text.bytes, text.text.size,
                     pair.text.size ? pair.text.bytes : NULL, pair.text.size);
    if (row->error)
        return sw_fail(error, SHAPWISE_INVALID, "%s", row->error);

    /* A "words" that is no list is some other column, such as a count. */
    return json_object_is_type(words.json, json_type_array)
               ? read_words(words.json, rows, row, error)
               : SHAPWISE_OK;
}

/* Telling a table's totals and footer from its rows, so that no real row is lost. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "core/label_hash.h"
#include "formats/reader.h"

/* What may be no row, but may also be real, is doubtful: a bad row, neither explained nor lost. */
typedef enum { A_ROW, DOUBTFUL_IF_LAST, DOUBTFUL, LEFT_OUT_IF_LAST } verdict;

static bool ends_in_total(sw_span text)
{
    const size_t size = strlen(" total"), end = text.size - (text.bytes[text.size - 1] == ':');

    return end > size && sw_span_is_like((sw_span){text.bytes + end - size, size}, " total");
}

/* The cell that says "Total:", "Sum of all" or "East Total": the first that holds anything, or one
 * behind an index. */
static size_t find_totals_label(const sw_csv *row)
{
    static const char *const words[] = {"total", "totals", "subtotal", "sum",   "average",
                                        "mean",  "totale", "totaal",   "summe", "gesamt",
                                        "合计",  "合計",   NULL};

    for (size_t i = 0; row->count > 1 && i < row->count; i++) {
        const sw_span text = sw_span_trim(row->fields[i]);
        size_t size = 0;

        if (!text.size || (i == 0 && isdigit((unsigned char)text.bytes[0])))
            continue;
        while (size < text.size && text.bytes[size] != ' ' && text.bytes[size] != ':')
            size++;
        return ends_in_total(text) || sw_span_is_among((sw_span){text.bytes, size}, words)
                   ? i
                   : SW_NO_COLUMN;
    }
    return SW_NO_COLUMN;
}

/* A word such as "Average" may also be a text, or a label that the model knows. */
static bool means_totals(const sw_reader *reader, const sw_row *row, size_t at)
{
    static const char *const texts[] = {"total", "total:", "grand total", NULL};

    for (size_t c = 0; c < reader->signature->n_columns; c++) {
        const sw_column *column = reader->cells[c].model;

        if (reader->sources[c].position != at || !sw_column_has_labels(column))
            continue;
        if (!row->labels || !row->labels[c] || !column->hashed)
            return row->labels && row->labels[c];
        return column->knows_all &&
               !sw_label_hash_is_known(column, sw_label_hash(sw_span_of(row->labels[c])));
    }
    return reader->signature->n_columns || at != reader->text.position ||
           sw_span_is_among(reader->table.csv.fields[at], texts);
}

/* Adds the row to the running sums. Returns how many of its numbers are the sums of several above
 * them, or 0 if any number is not its column's sum. */
static size_t count_sums(sw_reader *reader, const shapwise_rows *rows)
{
    const sw_csv *csv = &reader->table.csv;
    size_t count = 0;
    bool all = true;

    for (size_t i = 0; i < reader->n_sums; i++) {
        sw_running_sum *column = &reader->sums[i];
        double number = NAN;

        if (rows->n_columns && !sw_column_has_labels(reader->cells[i].model))
            number = rows->cells[(rows->count - 1) * rows->n_columns + i];
        else if (!rows->n_columns && i < csv->count && *reader->table.columns.names[i])
            (void)sw_number_parse(csv->fields[i].bytes, csv->fields[i].size, &number);
        if (isnan(number))
            continue;
        all = all && fabs(number - column->sum) <= 1e-6 * fabs(number);
        if (fabs(number) > column->largest) {
            column->largest = fabs(number);
            count++;
        }
        column->sum += number;
    }
    return all ? count : 0;
}

/* Whether no ordinary row follows the current one, which is gone afterwards. */
static bool is_last(sw_table *table)
{
    const sw_place start = sw_lines_hold(table->lines);
    bool more = sw_table_next(table);

    for (size_t n_below = 0; more && n_below < SW_MOST_TITLES &&
                             (table->fault || sw_table_is_note(table) ||
                              find_totals_label(&table->csv) != SW_NO_COLUMN);
         n_below++)
        more = sw_table_next(table);
    sw_lines_release(table->lines, start);
    return !more;
}

/* Totals are left out only if they say so, add up, and hold no text to explain. */
static verdict judge_totals(sw_reader *reader, const shapwise_rows *rows)
{
    enum { BEYOND_CHANCE = 6 };
    const sw_row *row = &rows->items[rows->count - 1];
    const size_t at = find_totals_label(&reader->table.csv), n_sums = count_sums(reader, rows);

    if (at == SW_NO_COLUMN || !means_totals(reader, row, at))
        return n_sums > 1 && n_sums + reader->next_index >= BEYOND_CHANCE ? DOUBTFUL_IF_LAST
                                                                          : A_ROW;

    const bool has_text = row->text && *row->text && at != reader->text.position;

    if (n_sums)
        return has_text ? DOUBTFUL : LEFT_OUT_IF_LAST;

    const sw_csv *csv = &reader->table.csv;
    const sw_span label = sw_span_trim(csv->fields[at]);

    /* Mean Girls, or Average beside a review. */
    bool is_name = (has_text || memchr(label.bytes, ' ', label.size)) && !ends_in_total(label) &&
                   !sw_span_is_like(label, "total");

    if (label.bytes[label.size - 1] == ':' || sw_span_is_like(label, "subtotal"))
        return DOUBTFUL;
    for (size_t i = 0; i < csv->count; i++)
        is_name &= csv->fields[i].size > 0;
    return is_name ? A_ROW : DOUBTFUL_IF_LAST;
}

/* Words are left out only if they stand apart, have too few fields for a row, and are no text. */
static verdict judge_footer(const sw_table *table, bool apart)
{
    const sw_span words = table->csv.fields[0];

    if (!sw_table_is_note(table))
        return A_ROW;
    if (!table->texts_first && sw_span_opens(words, "# "))
        return DOUBTFUL;
    if (apart)
        return table->fault && !table->texts_first ? LEFT_OUT_IF_LAST : DOUBTFUL_IF_LAST;
    return !table->texts_first && memchr(words.bytes, ' ', words.size) ? DOUBTFUL_IF_LAST : A_ROW;
}

bool sw_judge_row(sw_reader *reader, const shapwise_rows *rows, const char **fault)
{
    sw_table *table = &reader->table;
    const bool apart = reader->in_footer || (table->csv.after_blank && !reader->spaced);
    const verdict totals = table->fault ? A_ROW : judge_totals(reader, rows);
    const verdict found = totals != A_ROW ? totals : judge_footer(table, apart);

    reader->spaced = table->csv.after_blank;
    reader->in_footer = found != A_ROW && is_last(table);
    if (!reader->in_footer && found != DOUBTFUL && totals != LEFT_OUT_IF_LAST)
        return false;
    *fault = totals != A_ROW
                 ? "it looks like a row of totals; remove it or, if it is real, rename or move it"
                 : "it may be a footer or a comment, or a row that lacks its other cells; remove "
                   "it, or write NA in one of them";
    if (totals != A_ROW)
        memset(reader->sums, 0, reader->n_sums * sizeof *reader->sums);
    return reader->in_footer && found == LEFT_OUT_IF_LAST;
}

#include "formats/cells.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "core/label_hash.h"

enum { LONGEST_CELL = 400, GROUP = 3 };

/* ---- Numbers, as people and spreadsheets write them ---- */

/* What a cell is worth under each decimal mark; the other mark may group thousands. */
typedef struct {
    unsigned marks; /* those under which it is a number */
    double with_point, with_comma;
} readings;

static bool is_digit(sw_span text, size_t at)
{
    return at < text.size && text.bytes[at] >= '0' && text.bytes[at] <= '9';
}

/* The size of whichever of `options` stands at `at`, or 0. */
static size_t match_any(sw_span text, size_t at, const char *const *options, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sw_span_opens((sw_span){text.bytes + at, text.size - at}, options[i]))
            return strlen(options[i]);
    return 0;
}

/* Copies the digits before the decimal mark, without the marks between groups of three. */
static void copy_whole_part(sw_span cell, const char *grouping, size_t *at, char **end)
{
    const char *const marks[] = {grouping, " ", "'", "\u00A0", "\u2009", "\u202F", "\u2019"};
    const size_t first = *at;

    while (is_digit(cell, *at))
        *(*end)++ = cell.bytes[(*at)++];
    if (*at == first || *at - first > GROUP || cell.bytes[first] == '0')
        return;
    for (size_t size; (size = match_any(cell, *at, marks, SW_LENGTH(marks)));) {
        size_t digits = 0;

        while (is_digit(cell, *at + size + digits))
            digits++;
        if (digits != GROUP)
            return;
        memcpy(*end, cell.bytes + *at + size, GROUP);
        *end += GROUP;
        *at += size + GROUP;
    }
}

static bool parse_with(sw_span cell, char mark, double *number)
{
    static const char *const minuses[] = {"-", "\u2212", "\u2013"};
    char plain[LONGEST_CELL], *end = plain;
    size_t at = match_any(cell, 0, minuses, SW_LENGTH(minuses));

    if (cell.size > sizeof plain)
        return false;
    if (at)
        *end++ = '-';
    else
        at = cell.bytes[0] == '+';
    copy_whole_part(cell, mark == '.' ? "," : ".", &at, &end);
    if (at < cell.size && cell.bytes[at] == mark) {
        *end++ = '.';
        at++;
    }
    for (; at < cell.size; at++) {
        if (!is_digit(cell, at) && !strchr("eE+-", cell.bytes[at]))
            return false;
        *end++ = cell.bytes[at];
    }
    return sw_number_parse(plain, (size_t)(end - plain), number);
}

/* Requires a trimmed cell. True and false are 1 and 0. */
static readings read_number(sw_span cell)
{
    readings found = {0};

    if (sw_number_parse(cell.bytes, cell.size, &found.with_point)) {
        const char *point = memchr(cell.bytes, '.', cell.size);
        const bool may_group = point && cell.bytes + cell.size - point == GROUP + 1;

        found.with_comma = found.with_point;
        found.marks = !point || (may_group && parse_with(cell, ',', &found.with_comma))
                          ? SW_MARK_EITHER
                          : SW_MARK_POINT;
    } else if (sw_span_is_like(cell, "true") || sw_span_is_like(cell, "false")) {
        found.with_point = found.with_comma = sw_span_is_like(cell, "true");
        found.marks = SW_MARK_EITHER;
    } else if (cell.size) {
        found.marks = (parse_with(cell, '.', &found.with_point) ? SW_MARK_POINT : 0) |
                      (parse_with(cell, ',', &found.with_comma) ? SW_MARK_COMMA : 0);
    }
    return found;
}

unsigned sw_cell_marks(sw_span text)
{
    return read_number(sw_span_trim(text)).marks;
}

unsigned sw_cell_evidence(sw_span text)
{
    const bool marked =
        text.size && (memchr(text.bytes, '.', text.size) || memchr(text.bytes, ',', text.size));
    const unsigned marks = marked ? sw_cell_marks(text) : 0;

    return marks == SW_MARK_EITHER ? 0 : marks;
}

/* The mark for 1,234 or 1.234, which is a number with either; 0 if it stays in doubt. The column's
 * other cells decide, then the model's other columns. An unread column might hold lists or dates,
 * so it can only confirm the mark that goes with the separator, or raise a doubt. */
static unsigned settle_mark(const sw_notation *table, unsigned seen, sw_span cell)
{
    const unsigned usual = table->separator == ';' ? SW_MARK_COMMA : SW_MARK_POINT;
    const bool has_point = memchr(cell.bytes, '.', cell.size) != NULL;

    if (!seen && table->unread)
        return table->unread == usual ? usual : 0;
    if (!seen)
        return has_point && (!table->separator || table->separator == ',') ? SW_MARK_POINT : 0;
    if (has_point && seen == SW_MARK_COMMA && (table->separator == ',' || table->read != seen))
        return 0;
    return seen == SW_MARK_EITHER ? 0 : seen;
}

static shapwise_status settle_number(const sw_cell_reader *reader, sw_span cell, double *number,
                                     shapwise_error *error)
{
    const readings found = read_number(cell);
    const unsigned seen = reader->evidence ? reader->evidence : reader->notation->read;
    unsigned marks = found.marks & reader->notation->allowed;

    if (!marks && reader->model->categorical)
        return sw_fail(error, SHAPWISE_INVALID,
                       "\"%.*s\" is not a number, and the model does not store its categories' "
                       "labels; give their codes",
                       SW_QUOTED(cell));
    if (!marks)
        return sw_fail(error, SHAPWISE_INVALID, "\"%.*s\" is not a number; correct it, or %s",
                       SW_QUOTED(cell), found.marks ? "change --decimal" : "name it in --missing");
    if (seen && !(seen & marks) && reader->notation->allowed == SW_MARK_EITHER &&
        !sw_column_has_labels(reader->model))
        return sw_fail(error, SHAPWISE_INVALID,
                       "\"%.*s\" has another decimal mark than the first rows; write all with one, "
                       "and name it in --decimal",
                       SW_QUOTED(cell));
    if (marks == SW_MARK_EITHER && islessgreater(found.with_point, found.with_comma))
        marks = settle_mark(reader->notation, seen, cell);
    if (!marks) {
        char point[SW_NUMBER_SIZE], comma[SW_NUMBER_SIZE];

        sw_number_format(found.with_point, point);
        sw_number_format(found.with_comma, comma);
        return sw_fail(error, SHAPWISE_INVALID,
                       "\"%.*s\" is %s with --decimal point, and %s with --decimal comma; give one",
                       SW_QUOTED(cell), point, comma);
    }
    *number = marks == SW_MARK_COMMA ? found.with_comma : found.with_point;
    return SHAPWISE_OK;
}

/* ---- Missing cells ---- */

bool sw_cell_is_missing(sw_span text)
{
    static const char *const markers[] = {"",    "?",    "na",   "n/a", "#n/a", "<na>",
                                          "nan", "null", "none", "\\n", NULL};

    return !is_digit(text, 0) && sw_span_is_among(sw_span_trim(text), markers);
}

static bool is_named_missing(const sw_notation *notation, sw_span cell, double number)
{
    for (size_t i = 0; i < notation->missing.count; i++)
        if (number == notation->missing_numbers[i] ||
            (cell.size && sw_span_equals(cell, notation->missing.items[i])))
            return true;
    return false;
}

double sw_cell_of_number(const sw_notation *notation, double number)
{
    return is_named_missing(notation, (sw_span){0}, number) ? NAN : number;
}

sw_notation sw_notation_of(const shapwise_options *options, sw_arena *arena)
{
    const size_t count = options->missing.count;
    const sw_notation notation = {
        .missing = {count, sw_arena_strings(arena, options->missing.items, count)},
        .missing_numbers = sw_arena_alloc(arena, count, sizeof(double)),
        .allowed = !options->decimal                      ? SW_MARK_EITHER
                   : sw_chosen(options->decimal, "comma") ? SW_MARK_COMMA
                                                          : SW_MARK_POINT};

    for (size_t i = 0; !arena->failed && i < count; i++)
        if (!sw_number_parse(notation.missing.items[i], strlen(notation.missing.items[i]),
                             &notation.missing_numbers[i]))
            notation.missing_numbers[i] = NAN;
    return notation;
}

/* ---- Labels ---- */

/* The number that a label stands for. "007" stands for none, nor do digits that a double rounds. */
static double number_of_label(const char *label)
{
    const sw_span text = sw_span_of(label);
    double number;

    if (strcmp(label, "True") == 0 || strcmp(label, "False") == 0)
        return label[0] == 'T';
    if ((label[0] == '0' && is_digit(text, 1)) || !sw_number_parse(label, text.size, &number))
        return NAN;
    return fabs(number) < 0x1p53 ? number : NAN;
}

sw_cell_reader sw_cell_reader_of(const sw_column *model, const sw_notation *notation,
                                 sw_arena *arena)
{
    sw_cell_reader reader = {.model = model, .notation = notation};

    if (model->n_labels) {
        reader.labels = sw_names_index(model->labels, model->n_labels, arena);
        reader.numbers = sw_arena_alloc(arena, model->n_labels, sizeof(double));
    }
    for (size_t i = 0; reader.numbers && i < model->n_labels; i++)
        reader.numbers[i] = number_of_label(model->labels[i]);
    return reader;
}

/* pandas writes dates without the time that their labels have, if all are at midnight. */
static sw_match find_midnight(const sw_names *labels, sw_span date)
{
    char label[] = "YYYY-MM-DD 00:00:00";

    if (date.size != strlen("YYYY-MM-DD"))
        return (sw_match){0};
    memcpy(label, date.bytes, date.size);
    return sw_names_find_exact(labels, sw_span_of(label));
}

/* A label matches letter for letter, as in the model's library; or as the same number or date. */
static double read_label(const sw_cell_reader *reader, sw_span text, bool *unseen)
{
    const sw_span bare = sw_span_trim(text);
    sw_match match = sw_names_find_exact(&reader->labels, text);
    double number = NAN;

    if (!match.count && reader->notation->separator == '|') /* drawn tables line their cells up */
        match = sw_names_find_exact(&reader->labels, bare);
    if (!match.count && reader->notation->padded && sw_span_opens(text, " "))
        match = sw_names_find_exact(&reader->labels, (sw_span){text.bytes + 1, text.size - 1});
    if (!match.count)
        match = find_midnight(&reader->labels, bare);
    if (!match.count || reader->notation->missing.count)
        (void)settle_number(reader, bare, &number, NULL);
    if (is_named_missing(reader->notation, bare, number) ||
        (!match.count && sw_cell_is_missing(bare)))
        return NAN;
    for (size_t i = 0; !match.exact && !isnan(number) && i < reader->model->n_labels; i++)
        if (reader->numbers[i] == number)
            match = (sw_match){.count = match.count + 1, .position = i};
    *unseen = !match.exact && match.count != 1;
    return *unseen ? reader->model->unseen : (double)match.position;
}

static bool knows(const sw_cell_reader *reader, sw_span label)
{
    return sw_label_hash_is_known(reader->model, sw_label_hash(label));
}

sw_span sw_cell_spelling(const sw_cell_reader *reader, sw_span text, char digits[SW_NUMBER_SIZE])
{
    const sw_span bare = sw_span_trim(text);
    const bool padded = reader->notation->padded && sw_span_opens(text, " ");
    double number = NAN;

    if (knows(reader, text))
        return text;
    if (reader->notation->separator == '|')
        text = bare;
    else if (padded)
        text = (sw_span){text.bytes + 1, text.size - 1};
    if (knows(reader, text) || (is_digit(bare, 1) && bare.bytes[0] == '0') ||
        settle_number(reader, bare, &number, NULL) || !(fabs(number) < 0x1p53) ||
        number != floor(number))
        return text;
    (void)snprintf(digits, SW_NUMBER_SIZE, "%lld", (long long)number);
    return knows(reader, sw_span_of(digits)) ? sw_span_of(digits) : text;
}

shapwise_status sw_cell_read(const sw_cell_reader *reader, sw_span text, double *cell, bool *unseen,
                             shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;
    char digits[SW_NUMBER_SIZE];

    if (reader->model->hashed) {
        *cell = sw_label_hash(sw_cell_spelling(reader, text, digits));
        *unseen = reader->model->knows_all && !sw_label_hash_is_known(reader->model, *cell);
        return SHAPWISE_OK;
    }
    *unseen = false;
    *cell = reader->model->n_labels ? read_label(reader, text, unseen) : NAN;
    if (reader->model->n_labels || sw_cell_is_missing(text))
        return status;
    text = sw_span_trim(text);
    if (!is_named_missing(reader->notation, text, NAN))
        status = settle_number(reader, text, cell, error);
    *cell = sw_cell_of_number(reader->notation, *cell);
    return status;
}

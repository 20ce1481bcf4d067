/* Streaming a file's rows into batches of what a model takes: cells, or texts. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/options.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "base/number.h"
#include "core/model.h"
#include "formats/cells.h"
#include "formats/table.h"

/* A small batch reports nothing: its caller knows better how far the whole work is. */
enum { CELLS_A_REPORT = 1 << 20, CELLS_LIKE_A_ROW = 64 };

/* A column's numbers since the last row of totals. */
typedef struct {
    double sum, largest;
} running_sum;

struct shapwise_reader {
    shapwise_model *model;
    sw_work work;
    sw_table table;

    sw_notation notation;
    sw_cell_reader *cells;    /* [the model's columns] */
    sw_table_column *sources; /* the same */
    sw_table_column text, pair;

    size_t n_sums, n_summed;
    running_sum *sums; /* of a table model's columns, or of all beside texts */

    size_t n_kept;
    sw_table_column *kept;
    const char **kept_names; /* as the option spells them */
    uint64_t next_index;
    shapwise_status status; /* a failure that waits until the rows before it have been given */
    shapwise_error failure;
};

/* ---- Cells ---- */

static void note_marks(void *evidence, size_t position, sw_span text)
{
    ((unsigned *)evidence)[position] |= sw_cell_evidence(text);
}

static shapwise_status find_cells(shapwise_reader *reader, const shapwise_options *options,
                                  const bool *kept, shapwise_error *error)
{
    sw_signature signature = reader->model->signature;
    sw_table *table = &reader->table;
    sw_arena *arena = &table->arena;
    size_t *positions = sw_arena_alloc(arena, signature.n_columns, sizeof *positions);
    unsigned *evidence = sw_arena_alloc(arena, table->columns.count, sizeof *evidence);

    reader->cells = sw_arena_alloc(arena, signature.n_columns, sizeof *reader->cells);
    reader->sources = sw_arena_alloc(arena, signature.n_columns, sizeof *reader->sources);
    reader->notation = sw_notation_of(options, arena);
    reader->notation.separator = table->layout.separator;
    reader->notation.padded = table->layout.padded;
    signature.unnamed |= table->headless;
    if (arena->failed)
        return sw_no_memory(error);

    const sw_names *names = &table->columns;
    shapwise_status status = sw_columns_find(&signature, names, kept, positions, error);

    if (status == SHAPWISE_OK)
        status = sw_table_sample(table, note_marks, evidence, error);
    for (size_t c = 0; status == SHAPWISE_OK && c < signature.n_columns; c++) {
        const sw_column *column = &signature.columns[c];
        const size_t at = positions[c];

        reader->sources[c] =
            (sw_table_column){table->headless ? column->name : names->names[at], at};
        reader->cells[c] = sw_cell_reader_of(column, &reader->notation, arena);
        if (!column->n_labels)
            reader->notation.read |= reader->cells[c].evidence = evidence[at];
        evidence[at] = 0;
    }
    for (size_t i = 0; i < names->count; i++)
        reader->notation.unread |= evidence[i];
    return status;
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

static shapwise_status read_cell(shapwise_reader *reader, size_t c, shapwise_rows *rows,
                                 shapwise_error *error)
{
    double *cell = &rows->cells[(rows->count - 1) * rows->n_columns + c];
    sw_field field = sw_table_field(&reader->table, reader->sources[c]);
    bool unseen;

    if (!field.present)
        return sw_fail(error, SHAPWISE_INVALID, "the row lacks it; write null for a missing cell");
    if (!field.text.bytes) {
        if (!field.json)
            return SHAPWISE_OK;
        if (!sw_json_is_number(field.json) && !json_object_is_type(field.json, json_type_boolean))
            return sw_fail(error, SHAPWISE_INVALID,
                           "it is a list or an object; give a number or a label");
        if (!reader->cells[c].model->n_labels) {
            *cell = sw_cell_of_number(&reader->notation, json_object_get_double(field.json));
            return SHAPWISE_OK;
        }

        const char *text = sw_json_text(field.json, &reader->table.scratch);

        field.text = sw_span_of(text ? text : "");
    }

    const shapwise_status status =
        sw_cell_read(&reader->cells[c], field.text, cell, &unseen, error);

    if (unseen)
        note_unseen(rows, c, field.text);
    return status;
}

/* Reads on past a bad cell, which may be the label of a row of totals. */
static shapwise_status read_cells(shapwise_reader *reader, shapwise_rows *rows,
                                  shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t c = 0; c < rows->n_columns && (!status || reader->n_sums); c++) {
        if (read_cell(reader, c, rows, status ? NULL : error) != SHAPWISE_OK && !status) {
            sw_error_prefix(error, "column \"%s\"", reader->sources[c].name);
            status = SHAPWISE_INVALID;
        }
    }
    return status;
}

/* ---- Texts ---- */

/* Words, as against numbers, dates and ids such as L17. */
static void note_words(void *has_words, size_t position, sw_span text)
{
    bool letter = false, digit = false, space = false;

    text = sw_span_trim(text);
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char byte = (unsigned char)text.bytes[i];

        letter |= (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        digit |= byte >= '0' && byte <= '9';
        space |= byte == ' ';
        if (byte >= 0x80) /* its script may need no spaces */
            letter = space = true;
    }
    ((bool *)has_words)[position] |=
        letter && (space || !digit) && !sw_cell_is_missing(text) && !sw_cell_marks(text);
}

/* The only column with words. */
static shapwise_status find_only_text(shapwise_reader *reader, shapwise_error *error)
{
    sw_table *table = &reader->table;
    const sw_names *columns = &table->columns;
    bool *has_words = sw_arena_alloc(&table->arena, columns->count, sizeof *has_words);
    const char **names = sw_arena_alloc(&table->arena, columns->count, sizeof *names);
    const shapwise_status status = table->arena.failed
                                       ? sw_no_memory(error)
                                       : sw_table_sample(table, note_words, has_words, error);
    size_t count = 0;

    for (size_t i = 0; status == SHAPWISE_OK && i < columns->count; i++)
        if (has_words[i] && i != reader->pair.position)
            reader->text = (sw_table_column){names[count++] = columns->names[i], i};
    if (status != SHAPWISE_OK || count == 1)
        return status;
    if (!count && table->layout.damaged)
        return sw_fail(error, SHAPWISE_INVALID, "line %" PRIu64 ": " SW_NOT_UTF8,
                       table->layout.damaged);
    return sw_fail(error, SHAPWISE_INVALID,
                   "no column is named \"text\"; give --text-column, one of %s; or --input-format "
                   "text if each whole line is a text",
                   sw_names_list(count ? names : columns->names, count ? count : columns->count,
                                 &table->arena));
}

/* A corpus need not have the input's columns. */
static shapwise_status find_text_column(sw_table *table, const char *given, const char *usual,
                                        const char *option, sw_table_column *column,
                                        shapwise_error *error)
{
    const shapwise_status status =
        given ? sw_table_find(table, given, option, column, error) : SHAPWISE_OK;

    return status == SHAPWISE_OK && (!given || column->position == SW_NO_COLUMN)
               ? sw_table_find(table, usual, NULL, column, error)
               : status;
}

static shapwise_status find_texts(shapwise_reader *reader, const shapwise_options *options,
                                  bool corpus, shapwise_error *error)
{
    sw_table *table = &reader->table;
    shapwise_status status = find_text_column(
        table, options->text_column, "text", corpus ? NULL : "--text-column", &reader->text, error);

    if (status == SHAPWISE_OK)
        status = find_text_column(table, options->pair_column, "text_pair",
                                  corpus ? NULL : "--pair-column", &reader->pair, error);
    if (status == SHAPWISE_OK && reader->text.position == SW_NO_COLUMN)
        status = find_only_text(reader, error);
    if (!options->pair_column && reader->pair.position == reader->text.position)
        reader->pair = (sw_table_column){NULL, SW_NO_COLUMN};
    table->texts_first = reader->text.position == 0;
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

static sw_field text_field(sw_table *table, sw_table_column column)
{
    sw_field field = column.name ? sw_table_field(table, column) : (sw_field){0};

    if (table->layout.padded && column.position && sw_span_opens(field.text, " "))
        field.text = (sw_span){field.text.bytes + 1, field.text.size - 1};
    return field;
}

static shapwise_status read_texts(shapwise_reader *reader, shapwise_rows *rows,
                                  shapwise_error *error)
{
    sw_table *table = &reader->table;
    sw_row *row = &rows->items[rows->count - 1];
    const sw_field text = text_field(table, reader->text), pair = text_field(table, reader->pair);
    const sw_field words = sw_table_field(table, (sw_table_column){"words", SW_NO_COLUMN});

    if (!text.text.bytes || (pair.json && !pair.text.bytes))
        return sw_fail(error, SHAPWISE_INVALID, "\"%s\" is %s; give each row its text as a string",
                       text.text.bytes ? reader->pair.name : reader->text.name,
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

/* ---- Totals ---- */

typedef enum { A_ROW, PERHAPS_TOTALS, TOTALS } row_kind;

static double number_at(const shapwise_reader *reader, const shapwise_rows *rows, size_t i)
{
    const sw_csv *csv = &reader->table.csv;
    double number = NAN;

    if (rows->n_columns && !reader->cells[i].model->n_labels)
        number = rows->cells[(rows->count - 1) * rows->n_columns + i];
    else if (!rows->n_columns && i < csv->count)
        (void)sw_number_parse(csv->fields[i].bytes, csv->fields[i].size, &number);
    return number;
}

/* A word such as "Average" may also be a text, or a label that the model knows. */
static bool has_totals_label(const shapwise_reader *reader, const shapwise_rows *rows)
{
    const size_t at = reader->table.totals_at;
    const char *const *unseen = rows->items[rows->count - 1].labels;

    for (size_t c = 0; at != SW_NO_COLUMN && c < rows->n_columns; c++)
        if (reader->sources[c].position == at && reader->cells[c].model->n_labels)
            return unseen && unseen[c];
    if (at == SW_NO_COLUMN || rows->n_columns || at != reader->text.position)
        return at != SW_NO_COLUMN;

    const sw_span text = reader->table.csv.fields[at];

    return sw_span_is_like(text, "total") || sw_span_is_like(text, "total:") ||
           sw_span_is_like(text, "grand total");
}

/* A last row is surely totals if it says so and adds up. If it only does one or the other, or
 * stands among the rows, it may be real: then it is a bad row, neither explained nor lost. */
static shapwise_status judge_totals(shapwise_reader *reader, const shapwise_rows *rows,
                                    row_kind *kind, shapwise_error *error)
{
    enum { BEYOND_CHANCE = 6 };
    sw_table *table = &reader->table;
    const bool labelled = has_totals_label(reader, rows);
    size_t n_numbers = 0, n_sums = 0;
    bool last = false;

    for (size_t i = 0; i < reader->n_sums; i++) {
        const double number = number_at(reader, rows, i), size = fabs(number);
        running_sum *column = &reader->sums[i];

        if (!(size > 0))
            continue;
        n_numbers++;
        if (size > column->largest) {
            n_sums += fabs(number - column->sum) <= 1e-6 * size;
            column->largest = size;
        }
        column->sum += number;
    }

    const bool adds_up =
        2 * n_sums >= n_numbers &&
        (labelled ? n_sums > 0 : n_sums > 1 && n_sums + reader->n_summed >= BEYOND_CHANCE);

    reader->n_summed++;
    if (!labelled)
        table->totals_at = SW_NO_COLUMN;
    if (!labelled && !adds_up)
        return SHAPWISE_OK;

    const sw_span label =
        labelled ? sw_span_trim(table->csv.fields[table->totals_at]) : sw_span_of("-");
    const bool plain = label.bytes[label.size - 1] == ':' || sw_span_is_like(label, "subtotal");
    const shapwise_status status = sw_table_is_last(table, &last, error);

    *kind = labelled && adds_up && last              ? TOTALS
            : last || plain || (labelled && adds_up) ? PERHAPS_TOTALS
                                                     : A_ROW;
    if (*kind != A_ROW)
        memset(reader->sums, 0, reader->n_sums * sizeof *reader->sums);
    return status;
}

/* ---- The reader ---- */

/* Marks the kept columns in is_kept[table's columns]. */
static shapwise_status find_kept(shapwise_reader *reader, const sw_strings *names, bool *is_kept,
                                 shapwise_error *error)
{
    sw_table *table = &reader->table;

    reader->kept = sw_arena_alloc(&table->arena, names->count, sizeof *reader->kept);
    reader->kept_names = sw_arena_alloc(&table->arena, names->count, sizeof *reader->kept_names);
    if (table->arena.failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < names->count; i++) {
        sw_table_column *column = &reader->kept[reader->n_kept];
        const shapwise_status status =
            sw_table_find(table, names->items[i], "--keep", column, error);

        if (status != SHAPWISE_OK)
            return status;
        if (!is_kept[column->position])
            reader->kept_names[reader->n_kept++] = sw_arena_strdup(&table->arena, names->items[i]);
        is_kept[column->position] = true;
    }
    return table->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status open_table(shapwise_reader *reader, const shapwise_options *options,
                                  bool stand_ins, shapwise_error *error)
{
    const sw_signature *signature = &reader->model->signature;
    sw_table *table = &reader->table;
    shapwise_status status = sw_table_open(table, signature, options, stand_ins, error);
    bool *is_kept = sw_arena_alloc(&table->arena, table->columns.count, sizeof *is_kept);

    if (status == SHAPWISE_OK)
        status = find_kept(reader, &options->keep, is_kept, error);
    if (status == SHAPWISE_OK)
        status = signature->n_columns ? find_cells(reader, options, is_kept, error)
                                      : find_texts(reader, options, stand_ins, error);
    if (status == SHAPWISE_OK && table->kind == SW_TABLE_CSV) {
        reader->n_sums = signature->n_columns ? signature->n_columns : table->columns.count;
        reader->sums = sw_arena_alloc(&table->arena, reader->n_sums, sizeof *reader->sums);
    }
    if (status == SHAPWISE_INVALID)
        sw_error_prefix(error, "%s", sw_lines_name(table->lines));
    return table->arena.failed ? sw_no_memory(error) : status;
}

static shapwise_status create(const shapwise_model *model, const char *path,
                              const shapwise_options *options, bool stand_ins,
                              shapwise_reader **reader, shapwise_error *error)
{
    if (model->signature.n_columns && sw_chosen(options->input_format, "text"))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "a table model cannot read lines of text; give --input-format csv, tsv or jsonl");

    shapwise_reader *made = sw_calloc(1, sizeof *made);
    shapwise_status status =
        made ? sw_options_check_kind(options, &model->signature, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK) {
        made->model = sw_model_retain(model);
        made->work = sw_options_work(options, "Reading");
        status = sw_lines_open(path, options->encoding, &made->table.lines, error);
    }
    if (status == SHAPWISE_OK)
        status = open_table(made, options, stand_ins, error);
    if (status == SHAPWISE_OK)
        *reader = made;
    else
        shapwise_reader_free(made);
    return status;
}

shapwise_status shapwise_reader_open(const shapwise_model *model, const char *path,
                                     const shapwise_options *options, shapwise_reader **reader,
                                     shapwise_error *error)
{
    if (!model || !path || !reader)
        return sw_fail(error, SHAPWISE_USAGE, "model, path and reader must not be NULL");
    return create(model, path, sw_default_options(options), false, reader, error);
}

/* A cell stays a string, so that an id keeps its leading zeros. */
static const char *kept_object(shapwise_reader *reader, sw_arena *arena)
{
    sw_table *table = &reader->table;
    sw_buffer json = {0};

    sw_buffer_add_char(&json, '{');
    for (size_t i = 0; i < reader->n_kept; i++) {
        const sw_field field = sw_table_field(table, reader->kept[i]);
        json_object *cell =
            field.json || !field.text.bytes
                ? NULL
                : json_object_new_string_len(field.text.bytes, (int)field.text.size);
        const char *value = sw_json_text(cell ? cell : field.json, &table->scratch);

        json.failed |= !value || (field.text.bytes && !field.json && !cell);
        sw_json_key(&json, reader->kept_names[i]);
        sw_buffer_add_text(&json, value ? value : "");
        json_object_put(cell);
    }
    sw_buffer_add_char(&json, '}');
    return sw_buffer_move(&json, arena);
}

static shapwise_status add_row(shapwise_reader *reader, shapwise_rows *rows, shapwise_error *error)
{
    sw_table *table = &reader->table;
    sw_row *row = sw_rows_add(rows, 1);
    const char *fault = table->fault;
    shapwise_status status = SHAPWISE_OK;
    shapwise_error reason;
    row_kind kind = A_ROW;

    if (!row)
        return sw_no_memory(error);
    if (!fault && (rows->n_columns ? read_cells : read_texts)(reader, rows, &reason) != SHAPWISE_OK)
        fault = reason.message;
    if (reader->n_sums && !table->fault)
        status = judge_totals(reader, rows, &kind, error);
    if (kind == PERHAPS_TOTALS)
        fault = "it looks like a row of totals; remove it or, if it is real, rename or move it";
    if (fault) {
        *row = (sw_row){
            .error = sw_arena_printf(&rows->arena, "line %" PRIu64 ": %s", table->line, fault)};
        for (size_t c = 0; c < rows->n_columns; c++)
            rows->cells[(rows->count - 1) * rows->n_columns + c] = NAN;
    }
    if (kind == TOTALS)
        rows->count--;
    else
        row->index = reader->next_index++;
    if (reader->n_kept)
        row->keep = kept_object(reader, &rows->arena);
    return rows->arena.failed || table->scratch.failed ? sw_no_memory(error) : status;
}

static shapwise_status read_row(shapwise_reader *reader, shapwise_rows *rows, shapwise_error *error)
{
    const size_t rows_a_report = sw_pieces(CELLS_A_REPORT, rows->n_columns + CELLS_LIKE_A_ROW);
    shapwise_status status = SHAPWISE_OK;

    if (rows->count && rows->count % rows_a_report == 0)
        status = sw_work_report(&reader->work, fmax(shapwise_reader_fraction(reader), 0), error);
    if (status == SHAPWISE_OK)
        status = sw_table_next(&reader->table, error);
    return status == SHAPWISE_OK && !reader->table.ended ? add_row(reader, rows, error) : status;
}

shapwise_status shapwise_reader_next(shapwise_reader *reader, size_t max_rows, shapwise_rows **rows,
                                     shapwise_error *error)
{
    shapwise_rows *made = NULL;

    if (!reader || !rows || max_rows == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a reader, a place for the rows, and max_rows above 0");
    if (shapwise_rows_create(&made, error) != SHAPWISE_OK)
        return SHAPWISE_NO_MEMORY;
    made->n_columns = reader->model->signature.n_columns;
    while (reader->status == SHAPWISE_OK && made->count < max_rows && !reader->table.ended)
        reader->status = read_row(reader, made, &reader->failure);

    /* A caller who asks for all rows at once may not ask again. */
    const bool can_wait = made->count && max_rows < SIZE_MAX &&
                          reader->status != SHAPWISE_NO_MEMORY &&
                          reader->status != SHAPWISE_CANCELLED;

    if (reader->status == SHAPWISE_OK || can_wait) {
        *rows = made;
        return SHAPWISE_OK;
    }
    shapwise_rows_free(made);
    return sw_fail(error, reader->status, "%s", reader->failure.message);
}

double shapwise_reader_fraction(const shapwise_reader *reader)
{
    return reader ? sw_lines_fraction(reader->table.lines) : -1;
}

void shapwise_reader_free(shapwise_reader *reader)
{
    if (!reader)
        return;
    sw_table_free(&reader->table);
    shapwise_model_free(reader->model);
    sw_free(reader);
}

/* ---- A background or a corpus ---- */

shapwise_status sw_check_stand_ins(const shapwise_model *model, const shapwise_rows *rows,
                                   shapwise_error *error)
{
    const char *role = model->signature.n_columns ? "background" : "corpus";

    if (rows->count == 0)
        return sw_fail(error, SHAPWISE_INVALID, "the %s is empty; give it at least one row", role);
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].error)
            return sw_fail(error, SHAPWISE_INVALID,
                           "the %s has a bad row, at index %" PRIu64 ": %s", role,
                           rows->items[i].index, rows->items[i].error);
    return sw_model_check_rows(model, rows, error);
}

shapwise_status sw_read_stand_ins(const shapwise_model *model, const char *path,
                                  const shapwise_options *options, shapwise_rows **rows,
                                  shapwise_error *error)
{
    shapwise_options reading = *sw_default_options(options);
    shapwise_reader *reader = NULL;
    shapwise_rows *all = NULL;

    /* These two describe the rows to be explained. */
    reading.keep = (sw_strings){0};
    reading.input_format = NULL;

    shapwise_status status = create(model, path, &reading, true, &reader, error);

    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(reader, SIZE_MAX, &all, error);
    if (status == SHAPWISE_OK)
        status = sw_check_stand_ins(model, all, error);
    shapwise_reader_free(reader);
    if (status == SHAPWISE_OK) {
        *rows = all;
    } else {
        sw_error_prefix(error, "--%s", model->signature.n_columns ? "background" : "corpus");
        shapwise_rows_free(all);
    }
    return status;
}

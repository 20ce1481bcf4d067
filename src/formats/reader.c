#include "formats/reader.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/utf8.h"

/* ---- Cells ---- */

/* Notes which decimal marks each column shows in the first rows. */
static void sample_marks(sw_table *table, unsigned *evidence)
{
    enum { SAMPLE_BYTES = 1 << 17 };
    const sw_place start = sw_lines_hold(table->lines);

    for (size_t n_rows = 1; sw_table_next(table); n_rows++) {
        for (size_t i = 0; !table->fault && i < table->columns.count; i++)
            evidence[i] |= sw_cell_evidence(
                sw_table_field(table, (sw_table_column){table->columns.names[i], i}).text);
        if (n_rows >= SW_SAMPLE_ROWS &&
            sw_lines_place(table->lines).offset - start.offset >= SAMPLE_BYTES)
            break;
    }
    sw_lines_release(table->lines, start);
}

/* A loss's true amounts are kept as numbers, since only the file shows what 1.234 means. */
static void find_truth(sw_reader *reader, const shapwise_options *options, const unsigned *evidence)
{
    static const sw_column plain = {0};
    const bool of_amounts = options->loss && !sw_link_gives_probability(reader->signature->link);

    for (size_t i = 0; of_amounts && i < reader->n_kept; i++) {
        if (!sw_chosen(options->truth, reader->kept_names[i]))
            continue;
        reader->truth = reader->kept[i];
        reader->amounts = (sw_cell_reader){&plain, &reader->notation,
                                           .evidence = evidence[reader->truth.position]};
    }
}

static shapwise_status find_cells(sw_reader *reader, const shapwise_options *options,
                                  const bool *kept, shapwise_error *error)
{
    sw_signature signature = *reader->signature;
    sw_table *table = &reader->table;
    sw_arena *arena = &table->arena;
    size_t *positions = sw_arena_alloc(arena, signature.n_columns, sizeof *positions);
    unsigned *evidence = sw_arena_alloc(arena, table->columns.count, sizeof *evidence);

    reader->cells = sw_arena_alloc(arena, signature.n_columns, sizeof *reader->cells);
    reader->sources = sw_arena_alloc(arena, signature.n_columns, sizeof *reader->sources);
    reader->notation = sw_notation_of(options, arena);
    reader->notation.separator = table->csv.separator;
    reader->notation.padded = table->padded;
    signature.unnamed |= table->headless;
    if (arena->failed)
        return sw_no_memory(error);

    const sw_names *names = &table->columns;
    const shapwise_status status = sw_columns_find(&signature, names, kept, positions, error);

    if (status == SHAPWISE_OK) {
        sample_marks(table, evidence);
        find_truth(reader, options, evidence);
    }
    for (size_t c = 0; status == SHAPWISE_OK && c < signature.n_columns; c++) {
        const sw_column *column = &signature.columns[c];
        const size_t at = positions[c];

        reader->sources[c] =
            (sw_table_column){table->headless ? column->name : names->names[at], at};
        reader->cells[c] = sw_cell_reader_of(column, &reader->notation, arena);
        if (!sw_column_has_labels(column))
            reader->notation.read |= reader->cells[c].evidence = evidence[at];
        evidence[at] = 0;
    }
    for (size_t i = 0; i < names->count; i++)
        reader->notation.unread |= evidence[i];
    return status;
}

static void keep_label(shapwise_rows *rows, size_t column, sw_span label)
{
    sw_row *row = &rows->items[rows->count - 1];
    const char **labels = (const char **)row->labels;

    if (!labels)
        row->labels = labels = sw_arena_alloc(&rows->arena, rows->n_columns, sizeof *labels);
    if (labels)
        labels[column] = sw_arena_strndup(&rows->arena, label.bytes, label.size);
}

static shapwise_status read_cell(sw_reader *reader, size_t c, shapwise_rows *rows,
                                 shapwise_error *error)
{
    double *cell = &rows->cells[(rows->count - 1) * rows->n_columns + c];
    sw_field field = sw_table_field(&reader->table, reader->sources[c]);
    bool unseen;

    if (!field.present)
        return sw_fail(error, SHAPWISE_INVALID, "the row lacks it; write null for a missing cell");
    if (!field.text.bytes) {
        if (!field.json && reader->cells[c].model->hashed)
            return sw_fail(error, SHAPWISE_INVALID,
                           "CatBoost has no missing category; give the label that stood for one in "
                           "training");
        if (!field.json)
            return SHAPWISE_OK;
        if (!sw_json_is_number(field.json) && !json_object_is_type(field.json, json_type_boolean))
            return sw_fail(error, SHAPWISE_INVALID,
                           "it is a list or an object; give a number or a label");
        if (!sw_column_has_labels(reader->cells[c].model)) {
            *cell = sw_cell_of_number(&reader->notation, json_object_get_double(field.json));
            return SHAPWISE_OK;
        }

        sw_buffer digits = {0};

        sw_json_digits(field.json, &digits);

        const char *text = sw_buffer_move(&digits, &reader->table.scratch);

        field.text = sw_span_of(text ? text : "");
    }

    const shapwise_status status =
        sw_cell_read(&reader->cells[c], field.text, cell, &unseen, error);
    char spelling[SW_NUMBER_SIZE];

    if (reader->cells[c].model->hashed)
        keep_label(rows, c, sw_cell_spelling(&reader->cells[c], field.text, spelling));
    else if (unseen)
        keep_label(rows, c, field.text);
    return status;
}

/* NaN unless it is a number. That is a fault only in a background, where it is checked. */
static double read_weight(sw_reader *reader)
{
    const sw_field field = sw_table_field(&reader->table, reader->weight);
    const sw_cell_reader cells = {&(sw_column){0}, .notation = &reader->notation};
    double weight = sw_json_is_number(field.json) ? json_object_get_double(field.json) : NAN;
    bool unseen;

    if (field.text.bytes)
        (void)sw_cell_read(&cells, field.text, &weight, &unseen, NULL);
    return weight;
}

/* NaN unless the row's true amount is written as text. */
static shapwise_status read_truth(sw_reader *reader, double *amount, shapwise_error *error)
{
    const sw_span text = sw_table_field(&reader->table, reader->truth).text;
    bool unseen;

    *amount = NAN;
    if (!text.bytes || sw_cell_read(&reader->amounts, text, amount, &unseen, error) == SHAPWISE_OK)
        return SHAPWISE_OK;
    sw_error_prefix(error, "column \"%s\"", reader->truth.name);
    return SHAPWISE_INVALID;
}

/* Reads on past a bad cell, which may be the label of a row of totals. */
static shapwise_status read_cells(sw_reader *reader, shapwise_rows *rows, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t c = 0; c < rows->n_columns && (!status || reader->n_sums); c++) {
        if (read_cell(reader, c, rows, status ? NULL : error) != SHAPWISE_OK && !status) {
            sw_error_prefix(error, "column \"%s\"", reader->sources[c].name);
            status = SHAPWISE_INVALID;
        }
    }
    return !status && reader->truth.name ? read_truth(reader, &(double){0}, error) : status;
}

/* ---- Texts ---- */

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

static shapwise_status find_texts(sw_reader *reader, const shapwise_options *options, bool corpus,
                                  shapwise_error *error)
{
    sw_table *table = &reader->table;
    shapwise_status status = find_text_column(
        table, options->text_column, "text", corpus ? NULL : "--text-column", &reader->text, error);

    if (status == SHAPWISE_OK)
        status = find_text_column(table, options->pair_column, "text_pair",
                                  corpus ? NULL : "--pair-column", &reader->pair, error);
    if (status == SHAPWISE_OK && reader->text.position == SW_NO_COLUMN) {
        if (table->columns.count != 1 || reader->pair.position == 0)
            return sw_fail(
                error, SHAPWISE_INVALID,
                "no column is named \"text\"; give --text-column, one of %s%s; or --input-format "
                "text if each whole line is a text",
                sw_names_list(table->columns.names, table->columns.count, &table->arena),
                table->kind != SW_TABLE_CSV || table->headless
                    ? ""
                    : "; or if that is a row, --header no and the column's number");
        reader->text = (sw_table_column){table->columns.names[0], 0};
    }
    if (!options->pair_column && reader->pair.position == reader->text.position)
        reader->pair = (sw_table_column){NULL, SW_NO_COLUMN};
    if (sw_table_find(table, "span", NULL, &reader->span, NULL) != SHAPWISE_OK ||
        reader->span.position == reader->text.position ||
        (reader->pair.name && reader->span.position == reader->pair.position))
        reader->span = (sw_table_column){NULL, SW_NO_COLUMN};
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

/* A text, or the offsets that results give. To other tasks it is just some column, so anything else
 * becomes an empty text, which a task with spans refuses. */
static void read_span(sw_field span, shapwise_rows *rows, sw_row *row)
{
    const int64_t start = sw_json_get_integer(span.json, "start", -1);
    const int64_t end = sw_json_get_integer(span.json, "end", -1);
    const sw_span text = span.text;

    if (start >= 0 && end > start) {
        row->span_start = (size_t)start;
        row->span_end = (size_t)end;
    } else if (text.size && !memchr(text.bytes, 0, text.size) &&
               sw_utf8_valid_size(text.bytes, text.size) == text.size) {
        row->span = sw_arena_strndup(&rows->arena, text.bytes, text.size);
    } else if (text.size || span.json) {
        row->span = "";
    }
}

static sw_field text_field(sw_table *table, sw_table_column column)
{
    sw_field field = column.name ? sw_table_field(table, column) : (sw_field){0};

    if (table->padded && column.position && sw_span_opens(field.text, " "))
        field.text = (sw_span){field.text.bytes + 1, field.text.size - 1};
    return field;
}

/* What a row of units has in the column of texts: nothing, a dash, or something in brackets. */
static bool is_unit(sw_span text)
{
    return !text.size || sw_span_equals(text, "-") ||
           (strchr("([", text.bytes[0]) && strchr(")]", text.bytes[text.size - 1]));
}

static shapwise_status read_texts(sw_reader *reader, shapwise_rows *rows, shapwise_error *error)
{
    sw_table *table = &reader->table;
    sw_row *row = &rows->items[rows->count - 1];
    const sw_field text = text_field(table, reader->text), pair = text_field(table, reader->pair);
    const sw_field words = sw_table_field(table, (sw_table_column){"words", SW_NO_COLUMN});

    if (!text.text.bytes || (pair.json && !pair.text.bytes))
        return sw_fail(error, SHAPWISE_INVALID, "\"%s\" is %s; give each row its text as a string",
                       text.text.bytes ? reader->pair.name : reader->text.name,
                       text.json ? "not a string" : "missing");
    if (table->line == table->units_line && is_unit(text.text))
        return sw_fail(error, SHAPWISE_INVALID,
                       "it looks like a row of units; remove it or, if it is real, move it down");
    sw_rows_set_text(rows, row, text.text.bytes, text.text.size,
                     pair.text.size ? pair.text.bytes : NULL, pair.text.size);
    if (row->error)
        return sw_fail(error, SHAPWISE_INVALID, "%s", row->error);
    read_span(text_field(table, reader->span), rows, row);

    /* A "words" that is no list is some other column, such as a count. */
    return json_object_is_type(words.json, json_type_array)
               ? read_words(words.json, rows, row, error)
               : SHAPWISE_OK;
}

/* ---- Rows ---- */

/* Marks the kept columns in is_kept[table's columns]. */
static shapwise_status find_kept(sw_reader *reader, const sw_strings *names, bool *is_kept,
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

/* The rows to be explained need not have the column. */
static shapwise_status find_weight(sw_reader *reader, const char *name, bool *is_spare,
                                   shapwise_error *error)
{
    const shapwise_status status =
        sw_table_find(&reader->table, name, NULL, &reader->weight, error);

    if (reader->weight.position == SW_NO_COLUMN)
        reader->weight.name = NULL;
    else
        is_spare[reader->weight.position] = true;
    return status;
}

shapwise_status sw_reader_open(sw_reader *reader, const sw_signature *signature, const char *path,
                               const shapwise_options *options, bool stand_ins,
                               shapwise_error *error)
{
    sw_table *table = &reader->table;
    shapwise_status status = sw_lines_open(path, options->encoding, &table->lines, error);

    if (status != SHAPWISE_OK)
        return status;
    reader->signature = signature;
    reader->work = sw_options_work(options, "Reading");
    status =
        sw_table_status(table, sw_table_open(table, signature, options, stand_ins, error), error);

    bool *is_kept = sw_arena_alloc(&table->arena, table->columns.count, sizeof *is_kept);

    if (status == SHAPWISE_OK)
        status = find_kept(reader, &options->keep, is_kept, error);
    if (status == SHAPWISE_OK && signature->n_columns && options->background_weights)
        status = find_weight(reader, options->background_weights, is_kept, error);
    if (status == SHAPWISE_OK)
        status = signature->n_columns ? find_cells(reader, options, is_kept, error)
                                      : find_texts(reader, options, stand_ins, error);
    if (status == SHAPWISE_OK && table->kind == SW_TABLE_CSV) {
        reader->n_sums = signature->n_columns ? signature->n_columns : table->columns.count;
        reader->sums = sw_arena_alloc(&table->arena, reader->n_sums, sizeof *reader->sums);
    }
    status = sw_table_status(table, status, error);
    if (status == SHAPWISE_OK)
        sw_lines_remember(table->lines);
    if (status == SHAPWISE_INVALID)
        sw_error_prefix(error, "%s", sw_lines_name(table->lines));
    return status;
}

/* A cell stays a string, so that an id keeps its leading zeros. */
static const shapwise_value *kept_object(sw_reader *reader, sw_arena *arena)
{
    sw_builder object = {0};

    for (size_t i = 0; i < reader->n_kept; i++) {
        const sw_field field = sw_table_field(&reader->table, reader->kept[i]);
        double amount;

        if (reader->truth.name && reader->kept[i].position == reader->truth.position &&
            read_truth(reader, &amount, NULL) == SHAPWISE_OK && isfinite(amount))
            sw_put_number(&object, reader->kept_names[i], amount);
        else if (field.json || !field.text.bytes)
            sw_put_json(&object, reader->kept_names[i], field.json);
        else
            sw_put_bytes(&object, reader->kept_names[i], field.text.bytes, field.text.size);
    }
    return sw_build(&object, arena);
}

static shapwise_status add_row(sw_reader *reader, shapwise_rows *rows, shapwise_error *error)
{
    sw_table *table = &reader->table;
    sw_row *row = sw_rows_add(rows, 1);
    const uint64_t line = table->line;
    shapwise_error reason;

    if (!row)
        return sw_no_memory(error);
    if (table->fault) /* a look ahead would overwrite it */
        sw_error_set(&reason, "%s", table->fault);
    if (reader->n_kept)
        row->keep = kept_object(reader, &rows->arena);
    if ((rows->weighted = reader->weight.name != NULL))
        row->weight = read_weight(reader);

    const bool bad =
        table->fault || (rows->n_columns ? read_cells : read_texts)(reader, rows, &reason);
    const char *fault = bad ? reason.message : NULL;

    if (reader->n_sums && sw_judge_row(reader, rows, &fault)) {
        rows->count--;
        return SHAPWISE_OK;
    }
    if (fault) {
        *row = (sw_row){.error = sw_arena_printf(&rows->arena, "line %" PRIu64 ": %s", line, fault),
                        .keep = row->keep};
        for (size_t c = 0; c < rows->n_columns; c++)
            rows->cells[(rows->count - 1) * rows->n_columns + c] = NAN;
    }
    row->index = reader->next_index++;
    return SHAPWISE_OK;
}

shapwise_status sw_reader_read(sw_reader *reader, size_t max_rows, shapwise_rows *rows,
                               shapwise_error *error)
{
    /* A small batch reports nothing: its caller knows better how far the whole work is. */
    enum { CELLS_A_REPORT = 1 << 20, CELLS_LIKE_A_ROW = 64 };
    const size_t n_columns = rows->n_columns = reader->signature->n_columns;
    const size_t rows_a_report = sw_pieces(CELLS_A_REPORT, n_columns + CELLS_LIKE_A_ROW);
    sw_table *table = &reader->table;
    shapwise_status status = SHAPWISE_OK;

    while (status == SHAPWISE_OK && !rows->arena.failed && rows->count < max_rows &&
           sw_table_next(table)) {
        if (rows->count && rows->count % rows_a_report == 0)
            status = sw_work_report(&reader->work, fmax(sw_lines_fraction(table->lines), 0), error);
        if (status == SHAPWISE_OK)
            status = add_row(reader, rows, error);
    }
    return rows->arena.failed ? sw_no_memory(error) : sw_table_status(table, status, error);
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
    sw_reader reader = {0};
    shapwise_rows *all = NULL;

    /* These two describe the rows to be explained. */
    reading.keep = (sw_strings){0};
    reading.input_format = NULL;

    shapwise_status status = shapwise_rows_create(&all, error);

    if (status == SHAPWISE_OK)
        status = sw_reader_open(&reader, &model->signature, path, &reading, true, error);
    if (status == SHAPWISE_OK)
        status = sw_reader_read(&reader, SIZE_MAX, all, error);
    if (status == SHAPWISE_OK)
        status = sw_check_stand_ins(model, all, error);
    sw_table_free(&reader.table);
    if (status == SHAPWISE_OK) {
        *rows = all;
    } else {
        sw_error_prefix(error, "--%s", model->signature.n_columns ? "background" : "corpus");
        shapwise_rows_free(all);
    }
    return status;
}

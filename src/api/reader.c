/* Streaming a file's rows into batches. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/model.h"
#include "api/options.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "io/columns.h"
#include "io/row_source.h"

/* A small batch reports nothing: its caller knows better how far the whole work is. */
enum { CELLS_A_REPORT = 1 << 20, CELLS_LIKE_A_ROW = 64 };

struct shapwise_reader {
    shapwise_model *model;
    sw_work work;
    sw_table table;
    sw_cell_source *cells; /* NULL for a text model */
    sw_text_source texts;

    size_t n_kept;
    sw_table_column *kept;
    const char **kept_names; /* as the option spells them */
    uint64_t next_index;
    shapwise_status status; /* a failure that waits until the rows before it have been given */
    shapwise_error failure;
};

static shapwise_status open_table(shapwise_reader *reader, const char *path,
                                  const shapwise_options *options, shapwise_error *error)
{
    const sw_signature *signature = &reader->model->signature;
    const char *const text_columns[] = {options->text_column ? options->text_column : "text",
                                        options->pair_column ? options->pair_column : "text_pair"};
    sw_arena *arena = &reader->table.arena;
    const sw_names expected = signature->n_columns ? sw_columns_index(signature, arena)
                                                   : sw_names_index(text_columns, 2, arena);
    const sw_table_request request = {.format = options->input_format,
                                      .encoding = options->encoding,
                                      .expected = &expected,
                                      .may_be_text = !signature->n_columns &&
                                                     !options->text_column &&
                                                     !options->pair_column && !options->keep.count};

    if (signature->n_columns && sw_chosen(options->input_format, "text"))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "a table model cannot read lines of text; give --input-format csv, tsv or jsonl");
    return arena->failed ? sw_no_memory(error)
                         : sw_table_open(&reader->table, path, &request, error);
}

/* Marks the kept columns in is_kept[table's columns]. */
static shapwise_status find_kept(shapwise_reader *reader, const sw_strings *names, bool *is_kept,
                                 shapwise_error *error)
{
    sw_table *table = &reader->table;

    reader->kept = sw_arena_alloc(&table->arena, names->count, sizeof *reader->kept);
    reader->kept_names = sw_arena_alloc(&table->arena, names->count, sizeof *reader->kept_names);
    if (table->arena.failed)
        return sw_no_memory(error);
    if (names->count && table->layout.headless)
        return sw_fail(error, SHAPWISE_INVALID,
                       "--keep needs a header; start the file with the columns' names");
    for (size_t i = 0; i < names->count; i++) {
        sw_table_column *column = &reader->kept[reader->n_kept];
        const shapwise_status status =
            sw_table_find(table, names->items[i], true, "--keep", column, error);

        if (status != SHAPWISE_OK)
            return status;
        if (!is_kept[column->position])
            reader->kept_names[reader->n_kept++] = sw_arena_strdup(&table->arena, names->items[i]);
        is_kept[column->position] = true;
    }
    return table->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status find_columns(shapwise_reader *reader, const shapwise_options *options,
                                    shapwise_error *error)
{
    const sw_signature *signature = &reader->model->signature;
    sw_table *table = &reader->table;
    bool *is_kept = sw_arena_alloc(&table->arena, table->columns.count, sizeof *is_kept);
    shapwise_status status = find_kept(reader, &options->keep, is_kept, error);

    if (status == SHAPWISE_OK)
        status = signature->n_columns ? sw_cell_source_open(table, signature, options, is_kept,
                                                            &reader->cells, error)
                                      : sw_text_source_open(table, options, &reader->texts, error);
    if (status == SHAPWISE_INVALID)
        sw_error_prefix(error, "%s", sw_lines_name(table->lines));
    return status;
}

shapwise_status shapwise_reader_open(const shapwise_model *model, const char *path,
                                     const shapwise_options *options, shapwise_reader **reader,
                                     shapwise_error *error)
{
    if (!model || !path || !reader)
        return sw_fail(error, SHAPWISE_USAGE, "model, path and reader must not be NULL");
    options = sw_default_options(options);

    shapwise_reader *made = sw_calloc(1, sizeof *made);
    shapwise_status status =
        made ? sw_options_check_kind(options, &model->signature, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK) {
        made->model = sw_model_retain(model);
        made->work = sw_options_work(options, "Reading");
        status = open_table(made, path, options, error);
    }
    if (status == SHAPWISE_OK)
        status = find_columns(made, options, error);
    if (status == SHAPWISE_OK)
        *reader = made;
    else
        shapwise_reader_free(made);
    return status;
}

/* A cell stays a string, so that an id keeps its leading zeros. */
static const char *kept_object(shapwise_reader *reader, sw_arena *arena)
{
    sw_table *table = &reader->table;
    sw_buffer json = {0};

    sw_buffer_add_char(&json, '{');
    for (size_t i = 0; i < reader->n_kept; i++) {
        const sw_field field = sw_table_field(table, reader->kept[i]);
        const char *value = field.json ? sw_json_text(field.json, &table->scratch) : NULL;

        sw_json_key(&json, reader->kept_names[i]);
        if (value)
            sw_buffer_add_text(&json, value);
        else
            sw_json_string(&json,
                           sw_arena_strndup(&table->scratch, field.text.bytes, field.text.size));
    }
    sw_buffer_add_char(&json, '}');
    return sw_buffer_move(&json, arena);
}

static shapwise_status add_row(shapwise_reader *reader, shapwise_rows *rows, shapwise_error *error)
{
    sw_table *table = &reader->table;
    sw_row *row = sw_rows_add(rows, 1);
    const char *fault = table->fault;
    shapwise_error reason;

    if (!row)
        return sw_no_memory(error);
    if (!fault &&
        (reader->cells ? sw_cell_source_read(reader->cells, table, rows, &reason)
                       : sw_text_source_read(&reader->texts, table, rows, &reason)) != SHAPWISE_OK)
        fault = reason.message;
    if (fault)
        *row = (sw_row){
            .error = sw_arena_printf(&rows->arena, "line %" PRIu64 ": %s", table->line, fault)};
    row->index = reader->next_index++;
    if (reader->n_kept)
        row->keep = kept_object(reader, &rows->arena);
    return rows->arena.failed || table->scratch.failed ? sw_no_memory(error) : SHAPWISE_OK;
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

/* Reading a model's input: a file's rows, or the names and cells of a caller's own table. */
#include <string.h>

#include "core/model.h"
#include "core/results.h"
#include "formats/reader.h"

struct shapwise_reader {
    shapwise_model *model;
    sw_reader file;
    shapwise_status status; /* a failure that waits until the rows before it have been given */
    shapwise_error failure;

    /* While there is an errand, all of the above is its own. */
    sw_errand *errand;
    shapwise_rows *ahead; /* NULL, or the next batch */
    size_t max_ahead;
    double fraction; /* before that batch */
};

shapwise_status shapwise_reader_open(const shapwise_model *model, const char *path,
                                     const shapwise_options *options, shapwise_reader **reader,
                                     shapwise_error *error)
{
    if (!model || !path || !reader)
        return sw_fail(error, SHAPWISE_USAGE, "model, path and reader must not be NULL");
    options = sw_default_options(options);
    if (model->signature.n_columns && sw_chosen(options->input_format, "text"))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "a table model cannot read lines of text; give --input-format csv, tsv or jsonl");

    shapwise_reader *made = sw_calloc(1, sizeof *made);
    shapwise_status status =
        made ? sw_options_check_kind(options, &model->signature, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK) {
        made->model = sw_model_retain(model);
        status = sw_reader_open(&made->file, &model->signature, path, options, false, error);
    }
    if (status == SHAPWISE_OK)
        *reader = made;
    else
        shapwise_reader_free(made);
    return status;
}

static shapwise_status read_ahead(void *context, size_t task, size_t lane, shapwise_error *error)
{
    shapwise_reader *reader = context;

    (void)task, (void)lane, (void)error;
    reader->status =
        sw_reader_read(&reader->file, reader->max_ahead, reader->ahead, &reader->failure);
    return SHAPWISE_OK;
}

/* A pipe could keep the thread waiting, and with it whoever frees the reader. */
void shapwise_reader_prefetch(shapwise_reader *reader, size_t max_rows)
{
    if (!reader || reader->ahead || reader->status != SHAPWISE_OK || max_rows == 0 ||
        reader->file.work.threads < 2 || !reader->model->signature.n_columns)
        return;
    reader->max_ahead = max_rows;
    reader->fraction = sw_lines_fraction(reader->file.table.lines);
    if (reader->fraction < 0 || shapwise_rows_create(&reader->ahead, NULL) != SHAPWISE_OK)
        return;
    reader->errand = sw_errand_start(read_ahead, reader);
}

shapwise_status shapwise_reader_next(shapwise_reader *reader, size_t max_rows, shapwise_rows **rows,
                                     shapwise_error *error)
{
    shapwise_rows *made = NULL;

    if (!reader || !rows || max_rows == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a reader, a place for the rows, and max_rows above 0");
    if (reader->ahead && max_rows < reader->max_ahead)
        return sw_fail(error, SHAPWISE_USAGE, "%zu rows were prefetched; ask for at least as many",
                       reader->max_ahead);
    sw_errand_finish(reader->errand);
    made = reader->ahead;
    reader->errand = NULL;
    reader->ahead = NULL;
    if (!made && shapwise_rows_create(&made, error) != SHAPWISE_OK)
        return SHAPWISE_NO_MEMORY;
    if (reader->status == SHAPWISE_OK)
        reader->status = sw_reader_read(&reader->file, max_rows, made, &reader->failure);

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
    if (!reader)
        return -1;
    return reader->ahead ? reader->fraction : sw_lines_fraction(reader->file.table.lines);
}

void shapwise_reader_free(shapwise_reader *reader)
{
    if (!reader)
        return;
    sw_errand_finish(reader->errand);
    shapwise_rows_free(reader->ahead);
    sw_table_free(&reader->file.table);
    shapwise_model_free(reader->model);
    sw_free(reader);
}

shapwise_status shapwise_model_find_columns(const shapwise_model *model, const char *const *names,
                                            size_t n_names, size_t *positions,
                                            shapwise_error *error)
{
    if (!model || !model->signature.n_columns || (n_names && !names) || !positions)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a table model, names, and a place for the positions");
    for (size_t i = 0; i < n_names; i++)
        if (!names[i])
            return sw_fail(error, SHAPWISE_USAGE, "name %zu is NULL", i);

    const size_t n_columns = model->signature.n_columns;
    sw_arena arena = {0};
    const sw_names table = sw_names_index(names, n_names, &arena);
    size_t *found = sw_arena_alloc(&arena, n_columns, sizeof *found);
    const shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : sw_columns_find(&model->signature, &table, NULL, found, error);

    if (status == SHAPWISE_OK)
        memcpy(positions, found, n_columns * sizeof *found);
    sw_arena_free(&arena);
    return status;
}

shapwise_status shapwise_model_read_cells(const shapwise_model *model, size_t column,
                                          const char *const *texts, size_t count,
                                          const shapwise_options *options,
                                          shapwise_remark_fn remark, void *context, double *cells,
                                          shapwise_error *error)
{
    if (!model || column >= model->signature.n_columns || (count && (!texts || !cells)))
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a table model, one of its columns, texts and a place for the cells");
    for (size_t i = 0; i < count; i++)
        if (!texts[i])
            return sw_fail(error, SHAPWISE_USAGE, "text %zu is NULL", i);

    sw_arena arena = {0};
    sw_notation notation = sw_notation_of(sw_default_options(options), &arena);
    sw_cell_reader reader = sw_cell_reader_of(&model->signature.columns[column], &notation, &arena);
    double *read = sw_arena_alloc(&arena, count, sizeof *read);
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; !sw_column_has_labels(reader.model) && i < count; i++)
        notation.read |= sw_cell_evidence(sw_span_of(texts[i]));
    for (size_t i = 0; status == SHAPWISE_OK && !arena.failed && i < count; i++) {
        shapwise_error fault;
        bool unseen;

        if (sw_cell_read(&reader, sw_span_of(texts[i]), &read[i], &unseen, &fault) != SHAPWISE_OK) {
            sw_error_prefix(&fault, "column \"%s\"", reader.model->name);
            if (remark)
                remark(context, i, SHAPWISE_INVALID, fault.message);
            else
                status = sw_fail(error, SHAPWISE_INVALID, "%s", fault.message);
        } else if (unseen && remark) {
            const char *note = sw_unseen_note(reader.model, texts[i], "", &arena);

            if (note)
                remark(context, i, SHAPWISE_OK, note);
        }
    }
    if (arena.failed)
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK && count)
        memcpy(cells, read, count * sizeof *cells);
    sw_arena_free(&arena);
    return status;
}

shapwise_status shapwise_model_encode_label(const shapwise_model *model, size_t column,
                                            const char *label, double *cell, shapwise_error *error)
{
    const sw_column *known =
        model && column < model->signature.n_columns ? &model->signature.columns[column] : NULL;

    if (known && label && !sw_column_has_labels(known))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "column \"%s\" has no labels in the model, so \"%.*s\" means nothing there; give %s",
            known->name, SW_QUOTED(sw_span_of(label)),
            known->categorical ? "the categories' codes" : "numbers");
    return shapwise_model_read_cells(model, column, &label, 1, NULL, NULL, NULL, cell, error);
}

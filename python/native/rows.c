/* Batches of rows: building them, reading them from a file, and looking into them. */
#include "native.h"

static bool add_text(native_call *call, shapwise_rows *rows, PyObject *item)
{
    const size_t row = shapwise_rows_count(rows);
    const char *text;
    PyObject *pair;
    native_list words;

    if (!PyArg_ParseTuple(item, "yOO&", &text, &pair, as_texts, &words))
        return false;

    const char *second = pair == Py_None ? NULL : PyBytes_AsString(pair);

    return succeeded(call, shapwise_rows_add_text(rows, text, second, &call->error)) &&
           (!words.items || succeeded(call, shapwise_rows_set_words(rows, row, words.items,
                                                                    words.count, &call->error)));
}

static PyObject *text_rows(native_call *call, PyObject *arguments)
{
    PyObject *list;
    shapwise_rows *rows = NULL;
    bool ok = PyArg_ParseTuple(arguments, "O", &list) &&
              succeeded(call, shapwise_rows_create(&rows, &call->error));

    for (Py_ssize_t i = 0; ok && i < PyList_Size(list); i++)
        ok = add_text(call, rows, PyList_GetItem(list, i));
    return handle_new(ROWS, rows, NULL);
}

static PyObject *set_span(native_call *call, PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t row;
    const char *text;
    unsigned long long start, end;

    if (!PyArg_ParseTuple(arguments, "O&nzKK", as_rows, &rows, &row, &text, &start, &end))
        return NULL;
    succeeded(call, shapwise_rows_set_span(rows, (size_t)row, text, start, end, &call->error));
    Py_RETURN_NONE;
}

static PyObject *cell_rows(native_call *call, PyObject *arguments)
{
    PyObject *array;
    Py_buffer view;
    shapwise_rows *rows = NULL;

    if (!PyArg_ParseTuple(arguments, "O", &array) ||
        PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
        return NULL;
    if (view.ndim != 2 || strcmp(view.format, "d") != 0)
        PyErr_SetString(PyExc_TypeError, "cells must be a two-dimensional array of float64");
    else if (succeeded(call, shapwise_rows_create(&rows, &call->error)))
        succeeded(call, shapwise_rows_add_cells(rows, view.buf, (size_t)view.shape[0],
                                                (size_t)view.shape[1], &call->error));
    PyBuffer_Release(&view);
    return handle_new(ROWS, rows, NULL);
}

static PyObject *set_labels(native_call *call, PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t column;
    native_list labels;
    Py_buffer view;

    if (!PyArg_ParseTuple(arguments, "O&nO&y*", as_rows, &rows, &column, as_texts, &labels, &view))
        return NULL;

    const char *const *texts = labels.items;
    const uint64_t *positions = view.buf; /* -1 is none */
    bool ok = true;

    for (size_t row = 0; ok && row < (size_t)view.len / sizeof *positions; row++)
        if (positions[row] < labels.count)
            ok = succeeded(call, shapwise_rows_set_label(rows, row, (size_t)column,
                                                         texts[positions[row]], &call->error));
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

static PyObject *set_weights(native_call *call, PyObject *arguments)
{
    shapwise_rows *rows;
    Py_buffer view;

    if (!PyArg_ParseTuple(arguments, "O&y*", as_rows, &rows, &view))
        return NULL;

    const double *weights = view.buf;
    bool ok = true;

    for (size_t row = 0; ok && row < (size_t)view.len / sizeof *weights; row++)
        ok = succeeded(call, shapwise_rows_set_weight(rows, row, weights[row], &call->error));
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

static PyObject *unpack_rows(native_call *Py_UNUSED(call), PyObject *arguments)
{
    shapwise_rows *rows;

    if (!PyArg_ParseTuple(arguments, "O&", as_rows, &rows))
        return NULL;

    const size_t count = shapwise_rows_count(rows), width = shapwise_rows_get(rows, 0).n_columns;
    const size_t size = width * sizeof(double);
    PyObject *cells = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size));
    PyObject *labels = cells ? PyList_New(0) : NULL;

    for (size_t i = 0; labels && width && i < count; i++) {
        const shapwise_table_row row = shapwise_rows_get(rows, i);

        memcpy(PyByteArray_AsString(cells) + i * size, row.cells, size);
        for (size_t j = 0; row.labels && j < width; j++)
            if (row.labels[j])
                list_append(labels,
                            Py_BuildValue("nns", (Py_ssize_t)i, (Py_ssize_t)j, row.labels[j]));
    }
    return Py_BuildValue("NN", cells, labels);
}

static void add_remark(void *list, size_t position, shapwise_status status, const char *message)
{
    list_append(list,
                Py_BuildValue("nOs", (Py_ssize_t)position, status ? Py_True : Py_False, message));
}

static PyObject *read_cells(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    shapwise_options *options;
    Py_ssize_t column;
    native_list texts;

    if (!PyArg_ParseTuple(arguments, "O&nO&O&", as_model, &model, &column, as_texts, &texts,
                          as_options, &options))
        return NULL;

    PyObject *cells = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(texts.count * sizeof(double)));
    PyObject *remarks = cells ? PyList_New(0) : NULL;

    if (remarks)
        succeeded(call, shapwise_model_read_cells(model, (size_t)column, texts.items, texts.count,
                                                  options, add_remark, remarks,
                                                  (void *)PyBytes_AsString(cells), &call->error));
    return Py_BuildValue("NN", cells, remarks);
}

typedef shapwise_status row_setter(shapwise_rows *, size_t, const char *, shapwise_error *);

static PyObject *set_text(native_call *call, row_setter *set, PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t row;
    const char *text;

    if (PyArg_ParseTuple(arguments, "O&ns", as_rows, &rows, &row, &text))
        succeeded(call, set(rows, (size_t)row, text, &call->error));
    Py_RETURN_NONE;
}

static PyObject *set_keep(native_call *call, PyObject *arguments)
{
    return set_text(call, shapwise_rows_set_keep, arguments);
}

static PyObject *set_error(native_call *call, PyObject *arguments)
{
    return set_text(call, shapwise_rows_set_error, arguments);
}

static PyObject *renumber(native_call *Py_UNUSED(call), PyObject *arguments)
{
    shapwise_rows *rows;
    unsigned long long first;

    if (!PyArg_ParseTuple(arguments, "O&K", as_rows, &rows, &first))
        return NULL;
    shapwise_rows_renumber(rows, first);
    Py_RETURN_NONE;
}

static PyObject *borrow_rows(native_call *call, PyObject *arguments)
{
    shapwise_rows *rows, *part = NULL;
    Py_ssize_t first, count;

    if (PyArg_ParseTuple(arguments, "O&nn", as_rows, &rows, &first, &count))
        succeeded(call,
                  shapwise_rows_borrow(rows, (size_t)first, (size_t)count, &part, &call->error));
    return handle_new(ROWS, part, arguments);
}

static PyObject *count_rows(native_call *Py_UNUSED(call), PyObject *arguments)
{
    shapwise_rows *rows;

    return PyArg_ParseTuple(arguments, "O&", as_rows, &rows)
               ? PyLong_FromSize_t(shapwise_rows_count(rows))
               : NULL;
}

static PyObject *open_reader(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    const char *path;
    shapwise_options *options;
    shapwise_reader *reader = NULL;

    if (!PyArg_ParseTuple(arguments, "O&yO&", as_model, &model, &path, as_options, &options))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_reader_open(model, path, options, &reader, &call->error));
    return handle_new(READER, reader, NULL);
}

static PyObject *next_rows(native_call *call, PyObject *arguments)
{
    Py_ssize_t most;
    shapwise_reader *reader;
    shapwise_rows *rows = NULL;

    if (!PyArg_ParseTuple(arguments, "O&n", as_reader, &reader, &most))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_reader_next(reader, (size_t)most, &rows, &call->error));
    return Py_BuildValue("Nd", handle_new(ROWS, rows, NULL), shapwise_reader_fraction(reader));
}

const native_function row_functions[] = {
    {"text_rows", text_rows},     {"cell_rows", cell_rows},   {"open_reader", open_reader},
    {"next_rows", next_rows},     {"read_cells", read_cells}, {"unpack_rows", unpack_rows},
    {"set_labels", set_labels},   {"set_span", set_span},     {"set_weights", set_weights},
    {"set_keep", set_keep},       {"set_error", set_error},   {"renumber", renumber},
    {"borrow_rows", borrow_rows}, {"count_rows", count_rows}, {0}};

/* Batches of rows: building them, reading them from a file, and looking into them. */
#include "native.h"

/* Takes over both. NULL if an exception is set. */
static PyObject *pair_of(PyObject *first, PyObject *second)
{
    PyObject *pair = PyErr_Occurred() ? NULL : PyTuple_Pack(2, first, second);

    Py_DecRef(first);
    Py_DecRef(second);
    return pair;
}

static bool add_text(shapwise_rows *rows, PyObject *item)
{
    const char *text;
    PyObject *pair, *words;
    size_t n_words;
    shapwise_error error;

    if (!PyArg_ParseTuple(item, "yOO", &text, &pair, &words))
        return false;

    const char *second = pair == Py_None ? NULL : PyBytes_AsString(pair);

    if (PyErr_Occurred() || !succeeded(shapwise_rows_add_text(rows, text, second, &error), &error))
        return false;
    if (words == Py_None)
        return true;

    const char **own = pointers_of(words, as_text, &n_words);
    const size_t row = shapwise_rows_count(rows) - 1;
    const bool ok =
        own && succeeded(shapwise_rows_set_words(rows, row, own, n_words, &error), &error);

    PyMem_Free(own);
    return ok;
}

static PyObject *text_rows(PyObject *Py_UNUSED(module), PyObject *list)
{
    shapwise_rows *rows = NULL;
    shapwise_error error;
    bool ok = succeeded(shapwise_rows_create(&rows, &error), &error);

    for (Py_ssize_t i = 0; ok && i < PyList_Size(list); i++)
        ok = add_text(rows, PyList_GetItem(list, i));
    return handle_new(ROWS, rows, NULL);
}

static PyObject *cell_rows(PyObject *Py_UNUSED(module), PyObject *array)
{
    Py_buffer view;
    shapwise_rows *rows = NULL;
    shapwise_error error;

    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
        return NULL;
    if (view.ndim != 2 || strcmp(view.format, "d") != 0)
        PyErr_SetString(PyExc_TypeError, "cells must be a two-dimensional array of float64");
    else if (succeeded(shapwise_rows_create(&rows, &error), &error))
        succeeded(shapwise_rows_add_cells(rows, view.buf, (size_t)view.shape[0],
                                          (size_t)view.shape[1], &error),
                  &error);
    PyBuffer_Release(&view);
    return handle_new(ROWS, rows, NULL);
}

static PyObject *set_labels(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t column;
    PyObject *tuple;
    Py_buffer view;
    size_t count = 0;
    shapwise_error error;

    if (!PyArg_ParseTuple(arguments, "O&nO!y*", as_rows, &rows, &column, &PyTuple_Type, &tuple,
                          &view))
        return NULL;

    const char **labels = pointers_of(tuple, as_text, &count);
    const uint64_t *positions = view.buf; /* -1 is none */
    bool ok = labels != NULL;

    for (size_t row = 0; ok && row < (size_t)view.len / sizeof *positions; row++)
        if (positions[row] < count)
            ok = succeeded(
                shapwise_rows_set_label(rows, row, (size_t)column, labels[positions[row]], &error),
                &error);
    PyMem_Free(labels);
    PyBuffer_Release(&view);
    return none_if(ok);
}

static PyObject *unpack_rows(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_rows *rows;

    if (!as_rows(capsule, &rows))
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
    return pair_of(cells, labels);
}

static void add_remark(void *list, size_t position, shapwise_status status, const char *message)
{
    list_append(list,
                Py_BuildValue("nOs", (Py_ssize_t)position, status ? Py_True : Py_False, message));
}

static PyObject *read_cells(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    shapwise_options *options;
    Py_ssize_t column;
    PyObject *tuple;
    size_t count = 0;
    shapwise_error error;

    if (!PyArg_ParseTuple(arguments, "O&nO!O&", as_model, &model, &column, &PyTuple_Type, &tuple,
                          as_options, &options))
        return NULL;

    const char **texts = pointers_of(tuple, as_text, &count);
    const Py_ssize_t size = (Py_ssize_t)(count * sizeof(double));
    PyObject *cells = texts ? PyBytes_FromStringAndSize(NULL, size) : NULL;
    PyObject *remarks = cells ? PyList_New(0) : NULL;

    if (remarks)
        succeeded(shapwise_model_read_cells(model, (size_t)column, texts, count, options,
                                            add_remark, remarks, (void *)PyBytes_AsString(cells),
                                            &error),
                  &error);
    PyMem_Free(texts);
    return pair_of(cells, remarks);
}

typedef shapwise_status row_setter(shapwise_rows *, size_t, const char *, shapwise_error *);

static PyObject *set_text(row_setter *set, PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t row;
    const char *text;
    shapwise_error error;

    return none_if(PyArg_ParseTuple(arguments, "O&ns", as_rows, &rows, &row, &text) &&
                   succeeded(set(rows, (size_t)row, text, &error), &error));
}

static PyObject *set_keep(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return set_text(shapwise_rows_set_keep, arguments);
}

static PyObject *set_error(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return set_text(shapwise_rows_set_error, arguments);
}

static PyObject *renumber(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_rows *rows;
    unsigned long long first;

    if (!PyArg_ParseTuple(arguments, "O&K", as_rows, &rows, &first))
        return NULL;
    shapwise_rows_renumber(rows, first);
    Py_RETURN_NONE;
}

static PyObject *borrow_rows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_rows *rows, *part = NULL;
    Py_ssize_t first, count;
    shapwise_error error;

    if (PyArg_ParseTuple(arguments, "O&nn", as_rows, &rows, &first, &count))
        succeeded(shapwise_rows_borrow(rows, (size_t)first, (size_t)count, &part, &error), &error);
    return handle_new(ROWS, part, arguments);
}

static PyObject *count_rows(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_rows *rows;

    return as_rows(capsule, &rows) ? PyLong_FromSize_t(shapwise_rows_count(rows)) : NULL;
}

static PyObject *open_reader(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    const char *path;
    shapwise_options *options;
    shapwise_reader *reader = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&yO&", as_model, &model, &path, as_options, &options))
        return NULL;
    call_begin(&call, Py_None);
    call_end(&call, shapwise_reader_open(model, path, options, &reader, &call.error));
    return handle_new(READER, reader, NULL);
}

static PyObject *next_rows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_ssize_t most;
    shapwise_reader *reader;
    shapwise_rows *rows = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&n", as_reader, &reader, &most))
        return NULL;
    call_begin(&call, Py_None);
    call_end(&call, shapwise_reader_next(reader, (size_t)most, &rows, &call.error));
    return Py_BuildValue("Nd", handle_new(ROWS, rows, NULL), shapwise_reader_fraction(reader));
}

PyMethodDef row_functions[] = {{"text_rows", text_rows, METH_O, NULL},
                               {"cell_rows", cell_rows, METH_O, NULL},
                               {"open_reader", open_reader, METH_VARARGS, NULL},
                               {"next_rows", next_rows, METH_VARARGS, NULL},
                               {"read_cells", read_cells, METH_VARARGS, NULL},
                               {"unpack_rows", unpack_rows, METH_O, NULL},
                               {"set_labels", set_labels, METH_VARARGS, NULL},
                               {"set_keep", set_keep, METH_VARARGS, NULL},
                               {"set_error", set_error, METH_VARARGS, NULL},
                               {"renumber", renumber, METH_VARARGS, NULL},
                               {"borrow_rows", borrow_rows, METH_VARARGS, NULL},
                               {"count_rows", count_rows, METH_O, NULL},
                               {0}};

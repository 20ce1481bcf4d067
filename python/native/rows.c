/* Building batches of rows. */
#include "native.h"

static PyObject *none_if(bool ok)
{
    return ok ? Py_NewRef(Py_None) : NULL;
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

static PyObject *set_label(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t row, column;
    const char *label;
    shapwise_error error;

    return none_if(
        PyArg_ParseTuple(arguments, "O&nns", as_rows, &rows, &row, &column, &label) &&
        succeeded(shapwise_rows_set_label(rows, (size_t)row, (size_t)column, label, &error),
                  &error));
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
    return none_if(true);
}

static PyObject *count_rows(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_rows *rows;

    return as_rows(capsule, &rows) ? PyLong_FromSize_t(shapwise_rows_count(rows)) : NULL;
}

static PyObject *read_rows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    const char *path;
    shapwise_options *options;
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&sO&", as_model, &model, &path, as_options, &options))
        return NULL;
    call_begin(&call, Py_None);

    shapwise_status status = shapwise_reader_open(model, path, options, &reader, &call.error);

    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(reader, SIZE_MAX, &rows, &call.error);
    shapwise_reader_free(reader);
    call_end(&call, status);
    return handle_new(ROWS, rows, NULL);
}

PyMethodDef row_functions[] = {{"text_rows", text_rows, METH_O, NULL},
                               {"cell_rows", cell_rows, METH_O, NULL},
                               {"read_rows", read_rows, METH_VARARGS, NULL},
                               {"set_label", set_label, METH_VARARGS, NULL},
                               {"set_keep", set_keep, METH_VARARGS, NULL},
                               {"set_error", set_error, METH_VARARGS, NULL},
                               {"renumber", renumber, METH_VARARGS, NULL},
                               {"count_rows", count_rows, METH_O, NULL},
                               {0}};

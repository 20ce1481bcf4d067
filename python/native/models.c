/* Making, saving and asking models, and writing files. */
#include "native.h"

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    shapwise_options *options;
    shapwise_model *model = NULL;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "sO&O", &name, as_options, &options, &progress))
        return NULL;
    call_begin(&call, progress);
    call_end(&call, shapwise_model_load(name, options, &model, &call.error));
    return handle_new(MODEL, model, NULL);
}

static PyObject *parse(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    Py_buffer bytes;
    shapwise_options *options;
    shapwise_model *model = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "sy*O&", &name, &bytes, as_options, &options))
        return NULL;
    call_begin(&call, Py_None);
    call_end(&call, shapwise_model_parse(name, bytes.buf, (size_t)bytes.len, options, &model,
                                         &call.error));
    PyBuffer_Release(&bytes);
    return handle_new(MODEL, model, NULL);
}

static PyObject *load_trained(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path;
    shapwise_model *original, *model = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "sO&", &path, as_model, &original))
        return NULL;
    call_begin(&call, Py_None);
    call_end(&call, shapwise_model_load_trained(path, original, &model, &call.error));
    return handle_new(MODEL, model, arguments);
}

static PyObject *ensemble(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *members;
    shapwise_options *options;

    if (!PyArg_ParseTuple(arguments, "OO&", &members, as_options, &options))
        return NULL;

    size_t count;
    const shapwise_model **models = pointers_of(members, as_model, &count);
    shapwise_model *model = NULL;
    shapwise_error error;

    if (!models)
        return NULL;
    succeeded(shapwise_model_ensemble(models, count, options, &model, &error), &error);
    PyMem_Free(models);
    return handle_new(MODEL, model, members);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    const char *path;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&s", as_model, &model, &path))
        return NULL;
    call_begin(&call, Py_None);
    return call_end(&call, shapwise_model_save(model, path, &call.error)) ? Py_NewRef(Py_None)
                                                                          : NULL;
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_model *model;
    shapwise_results *facts = NULL;
    shapwise_error error;

    if (!as_model(capsule, &model) ||
        !succeeded(shapwise_model_describe(model, NULL, &facts, &error), &error))
        return NULL;

    PyObject *json = PyUnicode_FromString(shapwise_results_get(facts, 0)->details);

    shapwise_results_free(facts);
    return json;
}

static PyObject *find_columns(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    PyObject *tuple;
    size_t count;
    shapwise_error error;

    if (!PyArg_ParseTuple(arguments, "O&O", as_model, &model, &tuple))
        return NULL;

    const char **names = pointers_of(tuple, as_text, &count);
    const size_t size = shapwise_model_column_count(model) * sizeof(size_t);
    PyObject *positions = names ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size) : NULL;

    if (positions &&
        !succeeded(shapwise_model_find_columns(model, names, count,
                                               (size_t *)PyByteArray_AsString(positions), &error),
                   &error))
        Py_CLEAR(positions);
    PyMem_Free(names);
    return positions;
}

static PyObject *encode_label(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    Py_ssize_t column;
    const char *label;
    double cell;
    shapwise_error error;

    if (!PyArg_ParseTuple(arguments, "O&ns", as_model, &model, &column, &label) ||
        !succeeded(shapwise_model_encode_label(model, (size_t)column, label, &cell, &error),
                   &error))
        return NULL;
    return PyFloat_FromDouble(cell);
}

#define FILE_NAME "shapwise.file"

static PyObject *open_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path, *format;
    shapwise_file *file = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "yz", &path, &format))
        return NULL;
    call_begin(&call, Py_None);
    if (!call_end(&call, shapwise_file_open(path, SHAPWISE_FILE_WHOLE, format, &file, &call.error)))
        return NULL;

    PyObject *capsule = PyCapsule_New(file, FILE_NAME, NULL); /* close_file frees it */

    if (!capsule)
        shapwise_file_free(file);
    return capsule;
}

static int as_file(PyObject *capsule, void *out)
{
    return (*(void **)out = PyCapsule_GetPointer(capsule, FILE_NAME)) != NULL;
}

static PyObject *write_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    void *file;
    Py_buffer bytes;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&y*", as_file, &file, &bytes))
        return NULL;
    call_begin(&call, Py_None);

    const bool written = call_end(&call, shapwise_file_write(file, bytes.buf, (size_t)bytes.len)
                                             ? shapwise_file_finish(file, &call.error)
                                             : SHAPWISE_OK);

    PyBuffer_Release(&bytes);
    return written ? Py_NewRef(Py_None) : NULL;
}

static PyObject *close_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    void *file;
    int complete;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "Op", &capsule, &complete) || !as_file(capsule, &file))
        return NULL;
    PyCapsule_SetName(capsule, "a closed file");
    call_begin(&call, Py_None);

    const shapwise_status status = complete ? shapwise_file_finish(file, &call.error) : SHAPWISE_OK;

    shapwise_file_free(file);
    return call_end(&call, status) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef model_functions[] = {{"load", load, METH_VARARGS, NULL},
                                 {"parse", parse, METH_VARARGS, NULL},
                                 {"load_trained", load_trained, METH_VARARGS, NULL},
                                 {"ensemble", ensemble, METH_VARARGS, NULL},
                                 {"open_file", open_file, METH_VARARGS, NULL},
                                 {"write_file", write_file, METH_VARARGS, NULL},
                                 {"close_file", close_file, METH_VARARGS, NULL},
                                 {"save", save, METH_VARARGS, NULL},
                                 {"describe", describe, METH_O, NULL},
                                 {"find_columns", find_columns, METH_VARARGS, NULL},
                                 {"encode_label", encode_label, METH_VARARGS, NULL},
                                 {0}};

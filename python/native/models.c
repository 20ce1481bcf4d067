/* Making, saving and asking models. */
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

static int predict_in_python(void *scorer, const double *cells, size_t count, double *scores)
{
    return call_scorer(scorer, cells, count, scores);
}

static PyObject *table_function(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_table_function f = {.size = sizeof f, .predict = predict_in_python};
    PyObject *columns, *labels, *outputs;
    Py_ssize_t counts_size;
    size_t n_labels, n_named;
    int probabilities, separate, exclusive;
    shapwise_model *model = NULL;
    shapwise_error error;

    if (!PyArg_ParseTuple(arguments, "sOOy#Onpppy#O&zO", &f.name, &columns, &labels, &f.n_labels,
                          &counts_size, &outputs, &f.n_members, &probabilities, &separate,
                          &exclusive, &f.unused, &f.n_columns, as_model, &f.replaces, &f.reason,
                          &f.context))
        return NULL;
    f.probabilities = (uint64_t)probabilities;
    f.relation = separate    ? SHAPWISE_OUTPUTS_SEPARATE
                 : exclusive ? SHAPWISE_OUTPUTS_EXCLUSIVE
                             : SHAPWISE_OUTPUTS_BY_LINK;

    const char **all = pointers_of(labels, as_text, &n_labels);
    const char *const **by_column = PyMem_Calloc(f.n_columns + 1, sizeof *by_column);

    f.labels = by_column;
    f.outputs = all ? pointers_of(outputs, as_text, &f.n_outputs) : NULL;
    f.columns = f.outputs && columns != Py_None ? pointers_of(columns, as_text, &n_named) : NULL;
    if (!by_column) {
        PyErr_NoMemory();
    } else if (!PyErr_Occurred()) {
        for (size_t j = 0, first = 0; j < f.n_columns; first += f.n_labels[j++])
            by_column[j] = all + first;
        succeeded(shapwise_model_from_table_function(&f, &model, &error), &error);
    }
    PyMem_Free(all);
    PyMem_Free((void *)by_column);
    PyMem_Free((void *)f.columns);
    PyMem_Free((void *)f.outputs);
    return handle_new(MODEL, model, arguments);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    const char *path;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&s", as_model, &model, &path))
        return NULL;
    call_begin(&call, Py_None);
    return none_if(call_end(&call, shapwise_model_save(model, path, &call.error)));
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_model *model;
    shapwise_results *facts = NULL;
    shapwise_error error;

    if (as_model(capsule, &model))
        succeeded(shapwise_model_describe(model, NULL, &facts, &error), &error);
    return handle_new(RESULTS, facts, NULL);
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

PyMethodDef model_functions[] = {{"load", load, METH_VARARGS, NULL},
                                 {"parse", parse, METH_VARARGS, NULL},
                                 {"load_trained", load_trained, METH_VARARGS, NULL},
                                 {"ensemble", ensemble, METH_VARARGS, NULL},
                                 {"save", save, METH_VARARGS, NULL},
                                 {"describe", describe, METH_O, NULL},
                                 {"find_columns", find_columns, METH_VARARGS, NULL},
                                 {"table_function", table_function, METH_VARARGS, NULL},
                                 {0}};

/* Reading, writing and looking into results. */
#include "native.h"

#include <math.h>

/* The order of _records.Field. */
enum { PREDICTION, BASE, VALUES, SE, LOW, HIGH, DATA, FIELD_COUNT };

static const double *numbers_of(const shapwise_record *record, int field, size_t *count)
{
    const double *const fields[] = {&record->prediction, &record->base, record->values, record->se,
                                    record->low,         record->high,  record->data};

    *count = field < VALUES ? 1 : record->n_features;
    return fields[field];
}

static PyObject *gather(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_results *results;
    int field;
    size_t count, total = 0;
    bool present = false;

    if (!PyArg_ParseTuple(arguments, "O&i", as_results, &results, &field))
        return NULL;
    if (field < 0 || field >= FIELD_COUNT)
        return PyErr_Format(PyExc_ValueError, "there is no field %d", field);

    const size_t n_records = shapwise_results_count(results);

    for (size_t i = 0; i < n_records; i++) {
        present |= numbers_of(shapwise_results_get(results, i), field, &count) != NULL;
        total += count;
    }
    if (total && !present)
        return Py_NewRef(Py_None);

    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(total * sizeof(double)));
    double *out = bytes ? (double *)PyByteArray_AsString(bytes) : NULL;

    for (size_t i = 0; out && i < n_records; i++) {
        const double *numbers = numbers_of(shapwise_results_get(results, i), field, &count);

        for (size_t j = 0; j < count; j++)
            *out++ = numbers ? numbers[j] : NAN;
    }
    return bytes;
}

/* Fills matrix[size][size], which is NaN at first. */
static bool fill_pairs(const shapwise_record *record, size_t size, double *matrix)
{
    if (!record || record->n_features > size) {
        PyErr_SetString(PyExc_ValueError,
                        "these rows have different features; take them one by one");
        return false;
    }
    if (size > 1 && !record->pair_values && !record->error) {
        PyErr_SetString(PyExc_ValueError,
                        "these results hold no pairs; call explainer.interactions()");
        return false;
    }

    const bool directed = record->method && strstr(record->method, "\"index\": \"asymmetric\"");

    for (size_t i = 0; record->pair_values && i < record->n_pairs; i++) {
        matrix[record->pair_from[i] * size + record->pair_to[i]] = record->pair_values[i];
        if (!directed)
            matrix[record->pair_to[i] * size + record->pair_from[i]] = record->pair_values[i];
    }
    return true;
}

static PyObject *gather_pairs(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_results *results;
    Py_buffer numbers, matrices;
    Py_ssize_t size;

    if (!PyArg_ParseTuple(arguments, "O&y*nw*", as_results, &results, &numbers, &size, &matrices))
        return NULL;

    const int64_t *number = numbers.buf;
    const size_t count = (size_t)numbers.len / sizeof *number, area = (size_t)size * (size_t)size;
    bool ok = (size_t)matrices.len == count * area * sizeof(double);

    if (!ok)
        PyErr_SetString(PyExc_TypeError, "there must be a square of float64 for each record");
    for (size_t i = 0; ok && i < count; i++)
        ok = fill_pairs(shapwise_results_get(results, (size_t)number[i]), (size_t)size,
                        (double *)matrices.buf + i * area);
    PyBuffer_Release(&numbers);
    PyBuffer_Release(&matrices);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *census(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_results *results;
    Py_ssize_t errors = 0, texts = 0;

    if (!as_results(capsule, &results))
        return NULL;
    for (size_t i = 0; i < shapwise_results_count(results); i++) {
        errors += shapwise_results_get(results, i)->error != NULL;
        texts += shapwise_results_get(results, i)->text != NULL;
    }
    return Py_BuildValue("nnn", (Py_ssize_t)shapwise_results_count(results), errors, texts);
}

static PyObject *headers(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    shapwise_results *results;
    PyObject *list = as_results(capsule, &results)
                         ? PyList_New((Py_ssize_t)shapwise_results_count(results))
                         : NULL;

    for (size_t i = 0; list && i < shapwise_results_count(results); i++) {
        const shapwise_record *record = shapwise_results_get(results, i);
        PyObject *header = Py_BuildValue("Knzzzz", (unsigned long long)record->index,
                                         (Py_ssize_t)record->n_features, record->output,
                                         record->error, record->text, record->keep);

        if (!header || PyList_SetItem(list, (Py_ssize_t)i, header) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *parse_results(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *bytes;
    Py_ssize_t size;
    shapwise_options *options;
    shapwise_results *results = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "y#O&", &bytes, &size, as_options, &options))
        return NULL;
    call_begin(&call, Py_None);
    call_end(&call, shapwise_results_parse(bytes, (size_t)size, options, &results, &call.error));
    return handle_new(RESULTS, results, NULL);
}

static int write_in_python(void *sink, const char *bytes, size_t size)
{
    if (callback_enter())
        Py_DecRef(PyObject_CallFunction(sink, "y#", bytes, (Py_ssize_t)size));
    return callback_leave();
}

static shapwise_status write_runs(const shapwise_results *results, const Py_buffer *runs,
                                  const shapwise_options *options, PyObject *sink,
                                  shapwise_error *error)
{
    const int64_t(*run)[2] = (const int64_t(*)[2])runs->buf;
    shapwise_writer *writer = NULL;
    shapwise_status status = shapwise_writer_create(options, write_in_python, sink, &writer, error);

    for (size_t i = 0; i < (size_t)runs->len / sizeof *run && status == SHAPWISE_OK; i++)
        status =
            shapwise_writer_write(writer, results, (size_t)run[i][0], (size_t)run[i][1], error);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(writer, error);
    shapwise_writer_free(writer);
    return status;
}

static PyObject *write_results(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_results *results;
    Py_buffer runs;
    shapwise_options *options;
    PyObject *sink;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&y*O&O", as_results, &results, &runs, as_options, &options,
                          &sink))
        return NULL;
    call_begin(&call, Py_None);

    const bool ok = call_end(&call, write_runs(results, &runs, options, sink, &call.error));

    PyBuffer_Release(&runs);
    return ok ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef result_functions[] = {{"gather", gather, METH_VARARGS, NULL},
                                  {"gather_pairs", gather_pairs, METH_VARARGS, NULL},
                                  {"census", census, METH_O, NULL},
                                  {"headers", headers, METH_O, NULL},
                                  {"parse_results", parse_results, METH_VARARGS, NULL},
                                  {"write", write_results, METH_VARARGS, NULL},
                                  {0}};

/* A Python function as a table model. */
#include "native.h"

typedef struct {
    PyObject *function;
    size_t n_columns, n_scores;
} table_callback;

static int predict_in_python(void *context, const double *cells, size_t n_rows, double *scores)
{
    const table_callback *callback = context;

    return call_with_bytes(callback->function, cells, n_rows * callback->n_columns * sizeof *cells,
                           scores, n_rows * callback->n_scores * sizeof *scores);
}

/* Points `function` at a tuple of label tuples. Call free_labels afterwards, also on failure. */
static bool borrow_labels(PyObject *tuples, shapwise_table_function *function)
{
    size_t *counts = PyMem_Calloc(function->n_columns + 1, sizeof *counts);
    const char *const **labels = PyMem_Calloc(function->n_columns + 1, sizeof *labels);

    function->n_labels = counts;
    function->labels = labels;
    if (!counts || !labels)
        return PyErr_NoMemory() != NULL;
    for (size_t j = 0; j < function->n_columns; j++) {
        PyObject *column = PyTuple_GetItem(tuples, (Py_ssize_t)j);

        labels[j] = column ? pointers_of(column, as_text, &counts[j]) : NULL;
        if (!labels[j])
            return false;
    }
    return true;
}

static void free_labels(const shapwise_table_function *function)
{
    for (size_t j = 0; function->labels && j < function->n_columns; j++)
        PyMem_Free((void *)function->labels[j]);
    PyMem_Free((void *)function->labels);
    PyMem_Free((void *)function->n_labels);
}

static PyObject *wrap_function(shapwise_table_function *function, PyObject *predict)
{
    const table_callback callback = {predict, function->n_columns,
                                     function->n_members * function->n_outputs};
    PyObject *needed = context_new(&callback, sizeof callback, predict, &function->context);
    shapwise_model *model = NULL;
    shapwise_error error;

    if (needed) {
        function->predict = predict_in_python;
        succeeded(shapwise_model_from_table_function(function, &model, &error), &error);
    }

    PyObject *handle = handle_new(MODEL, model, needed);

    Py_DecRef(needed);
    return handle;
}

static PyObject *table_function(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_table_function function = {.size = sizeof function};
    PyObject *columns, *labels, *outputs, *predict, *handle = NULL;
    Py_ssize_t n_members, n_unused;
    const char *relation;
    int probabilities;

    if (!PyArg_ParseTuple(arguments, "sOO!Onpzy#O&zO", &function.name, &columns, &PyTuple_Type,
                          &labels, &outputs, &n_members, &probabilities, &relation,
                          &function.unused, &n_unused, as_model, &function.replaces,
                          &function.reason, &predict))
        return NULL;
    if (n_unused != PyTuple_Size(labels))
        return PyErr_Format(PyExc_TypeError, "give labels and a byte of `unused` for each column");
    function.separate = relation && strcmp(relation, "separate") == 0;
    function.exclusive = relation && strcmp(relation, "exclusive") == 0;
    function.n_members = n_members > 1 ? (size_t)n_members : 1;
    function.probabilities = (uint64_t)probabilities;
    function.n_columns = (size_t)PyTuple_Size(labels);
    function.outputs = pointers_of(outputs, as_text, &function.n_outputs);
    if (function.outputs && columns != Py_None)
        function.columns = pointers_of(columns, as_text, &function.n_columns);
    if (!PyErr_Occurred() && borrow_labels(labels, &function))
        handle = wrap_function(&function, predict);
    free_labels(&function);
    PyMem_Free((void *)function.columns);
    PyMem_Free((void *)function.outputs);
    return handle;
}

PyMethodDef table_function_functions[] = {{"table_function", table_function, METH_VARARGS, NULL},
                                          {0}};

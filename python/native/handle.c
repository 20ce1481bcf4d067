#include "native.h"

static const char *const names[] = {"shapwise.options", "shapwise.model", "shapwise.rows",
                                    "shapwise.explainer", "shapwise.results"};

static void free_object(const char *name, void *object)
{
    if (name == names[OPTIONS])
        shapwise_options_free(object);
    else if (name == names[MODEL])
        shapwise_model_free(object);
    else if (name == names[ROWS])
        shapwise_rows_free(object);
    else if (name == names[EXPLAINER])
        shapwise_explainer_free(object);
    else
        shapwise_results_free(object);
}

static void destroy(PyObject *capsule)
{
    const char *name = PyCapsule_GetName(capsule);

    free_object(name, PyCapsule_GetPointer(capsule, name));
    Py_DecRef(PyCapsule_GetContext(capsule));
}

PyObject *handle_new(handle_kind kind, void *object, PyObject *needed)
{
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(object, names[kind], destroy);

    if (capsule)
        PyCapsule_SetContext(capsule, Py_XNewRef(needed));
    else
        free_object(names[kind], object);
    return capsule;
}

PyObject *context_new(const void *callback, size_t size, PyObject *callee, void **context)
{
    PyObject *store = PyByteArray_FromStringAndSize(callback, (Py_ssize_t)size);

    if (!store)
        return NULL;
    *context = PyByteArray_AsString(store);
    return Py_BuildValue("(NO)", store, callee);
}

static int unwrap(PyObject *capsule, handle_kind kind, void *out)
{
    void *object = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, names[kind]);

    memcpy(out, (const void *)&object, sizeof object);
    return object || capsule == Py_None;
}

int as_options(PyObject *capsule, void *out)
{
    return unwrap(capsule, OPTIONS, out);
}

int as_model(PyObject *capsule, void *out)
{
    return unwrap(capsule, MODEL, out);
}

int as_rows(PyObject *capsule, void *out)
{
    return unwrap(capsule, ROWS, out);
}

int as_explainer(PyObject *capsule, void *out)
{
    return unwrap(capsule, EXPLAINER, out);
}

int as_results(PyObject *capsule, void *out)
{
    return unwrap(capsule, RESULTS, out);
}

int as_text(PyObject *string, void *out)
{
    return PyArg_Parse(string, "s", out);
}

void *pointers_of(PyObject *tuple, int (*convert)(PyObject *, void *), size_t *count)
{
    const Py_ssize_t size = PyTuple_Size(tuple);

    if (size < 0)
        return NULL;

    void **pointers = PyMem_Calloc((size_t)size + 1, sizeof *pointers);

    if (!pointers)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < size; i++) {
        if (!convert(PyTuple_GetItem(tuple, i), &pointers[i])) {
            PyMem_Free(pointers);
            return NULL;
        }
    }
    *count = (size_t)size;
    return pointers;
}

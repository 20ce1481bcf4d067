/* The module, and what all of its functions use: calls, handles, files and options. */
#include "native.h"

#include <time.h>

/* ---- Calls ---- */

/* The library calls back only on the thread that called it. */
static _Thread_local native_call *current;

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void call_begin(native_call *call, PyObject *progress)
{
    call->outer = current;
    call->progress = progress;
    call->reported_at = seconds_now();
    current = call;
    call->thread = PyEval_SaveThread();
}

bool call_end(native_call *call, shapwise_status status)
{
    PyEval_RestoreThread(call->thread);
    current = call->outer;
    return succeeded(status, &call->error);
}

bool succeeded(shapwise_status status, shapwise_error *error)
{
    if (status != SHAPWISE_OK && !PyErr_Occurred()) {
        shapwise_error_respell(error);
        PyErr_SetString(status == SHAPWISE_NO_MEMORY ? PyExc_MemoryError
                        : status == SHAPWISE_IO      ? PyExc_OSError
                                                     : PyExc_ValueError,
                        error->message);
    }
    return !PyErr_Occurred();
}

PyObject *none_if(bool ok)
{
    return ok ? Py_NewRef(Py_None) : NULL;
}

void list_append(PyObject *list, PyObject *item)
{
    if (item)
        PyList_Append(list, item);
    Py_DecRef(item);
}

bool callback_enter(void)
{
    PyEval_RestoreThread(current->thread);
    return !PyErr_Occurred() && PyErr_CheckSignals() == 0;
}

int callback_leave(void)
{
    const bool failed = PyErr_Occurred() != NULL;

    current->thread = PyEval_SaveThread();
    return failed;
}

static int report_progress(void *unused, const char *stage, double fraction)
{
    const double now = seconds_now();

    (void)unused;
    if (!current || now - current->reported_at < 0.1) /* taking the GIL can mean a wait */
        return 0;
    current->reported_at = now;
    if (callback_enter() && current->progress != Py_None)
        Py_DecRef(PyObject_CallFunction(current->progress, "sd", stage, fraction));
    return callback_leave();
}

size_t copy_answer(PyObject *answer, void *output, size_t least, size_t most)
{
    Py_buffer view;
    size_t size = 0;

    if (answer && PyObject_GetBuffer(answer, &view, PyBUF_SIMPLE) == 0) {
        size = (size_t)view.len;
        if (size >= least && size <= most)
            memcpy(output, view.buf, size);
        else
            PyErr_Format(PyExc_ValueError, "the function gave %zu bytes, not %zu", size, most);
        PyBuffer_Release(&view);
    }
    Py_DecRef(answer);
    return PyErr_Occurred() ? 0 : size;
}

int call_scorer(PyObject *scorer, const void *inputs, size_t count, double *scores)
{
    PyObject *function;
    size_t width, n_scores;

    if (callback_enter() && PyArg_ParseTuple(scorer, "Onn", &function, &width, &n_scores)) {
        /* A copy, since the function may keep or change what it is given. */
        PyObject *copy = PyByteArray_FromStringAndSize(inputs, (Py_ssize_t)(count * width));
        const size_t size = count * n_scores * sizeof *scores;

        copy_answer(PyObject_CallFunction(function, "N", copy), scores, size, size);
    }
    return callback_leave();
}

/* ---- Handles ---- */

static const char *const names[] = {"shapwise.options", "shapwise.model",     "shapwise.rows",
                                    "shapwise.reader",  "shapwise.explainer", "shapwise.results"};

static void free_object(const char *name, void *object)
{
    if (name == names[OPTIONS])
        shapwise_options_free(object);
    else if (name == names[MODEL])
        shapwise_model_free(object);
    else if (name == names[ROWS])
        shapwise_rows_free(object);
    else if (name == names[READER])
        shapwise_reader_free(object);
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

int as_reader(PyObject *capsule, void *out)
{
    return unwrap(capsule, READER, out);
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

/* ---- Files ---- */

static PyObject *write_bytes(PyObject *capsule, PyObject *arguments)
{
    shapwise_file *file = PyCapsule_GetPointer(capsule, "an open file");
    const char *bytes;
    Py_ssize_t size;
    native_call call;

    if (!file || !PyArg_ParseTuple(arguments, "y#", &bytes, &size))
        return NULL;
    call_begin(&call, Py_None);
    return none_if(call_end(&call, shapwise_file_write(file, bytes, (size_t)size)
                                       ? shapwise_file_finish(file, &call.error)
                                       : SHAPWISE_OK));
}

static PyObject *write_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    static PyMethodDef sink = {"sink", write_bytes, METH_VARARGS, NULL};
    const char *path, *format;
    PyObject *fill;
    shapwise_file *file = NULL;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "yzO", &path, &format, &fill))
        return NULL;
    call_begin(&call, Py_None);
    if (!call_end(&call, shapwise_file_open(path, SHAPWISE_FILE_WHOLE, format, &file, &call.error)))
        return NULL;

    PyObject *capsule = PyCapsule_New(file, "an open file", NULL);

    if (capsule) {
        Py_DecRef(PyObject_CallFunction(fill, "N", PyCFunction_New(&sink, capsule)));
        PyCapsule_SetName(capsule, "a closed file"); /* a traceback may keep the sink */
        Py_DecRef(capsule);
    }
    if (!PyErr_Occurred()) {
        call_begin(&call, Py_None);
        call_end(&call, shapwise_file_finish(file, &call.error));
    }
    shapwise_file_free(file);
    return none_if(!PyErr_Occurred());
}

/* ---- Options ---- */

static PyObject *make_options(PyObject *Py_UNUSED(module), PyObject *settings)
{
    size_t count = 0;
    const char **words = pointers_of(settings, as_text, &count);
    shapwise_options *options = NULL;
    shapwise_error error;

    if (!words)
        return NULL;

    shapwise_status status = shapwise_options_create(&options, &error);

    for (size_t i = 0; i + 1 < count && status == SHAPWISE_OK; i += 2)
        status = shapwise_options_set(options, words[i], words[i + 1], &error);
    PyMem_Free(words);
    shapwise_options_set_progress(options, report_progress, NULL);
    succeeded(status, &error);
    return handle_new(OPTIONS, options, NULL);
}

static PyObject *option_uses(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    PyObject *uses = PyDict_New();

    for (size_t i = 0; uses && shapwise_option_at(i); i++) {
        PyObject *bits = PyLong_FromUnsignedLong(shapwise_option_at(i)->uses);

        if (!bits || PyDict_SetItemString(uses, shapwise_option_at(i)->name, bits) != 0)
            Py_CLEAR(uses);
        Py_DecRef(bits);
    }
    return uses;
}

static PyObject *respell(PyObject *Py_UNUSED(module), PyObject *string)
{
    const char *text;
    shapwise_error error;

    if (!as_text(string, (void *)&text))
        return NULL;
    PyOS_snprintf(error.message, sizeof error.message, "%s", text);
    shapwise_error_respell(&error);
    return PyUnicode_DecodeUTF8(error.message, (Py_ssize_t)strlen(error.message), "replace");
}

static PyMethodDef own_functions[] = {{"write_file", write_file, METH_VARARGS, NULL},
                                      {"respell", respell, METH_O, NULL},
                                      {"options", make_options, METH_O, NULL},
                                      {"option_uses", option_uses, METH_NOARGS, NULL},
                                      {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "shapwise._native",
                                 .m_methods = own_functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);

    if (module && (PyModule_AddFunctions(module, model_functions) ||
                   PyModule_AddFunctions(module, text_function_functions) ||
                   PyModule_AddFunctions(module, row_functions) ||
                   PyModule_AddFunctions(module, explain_functions) ||
                   PyModule_AddFunctions(module, result_functions) ||
                   PyModule_AddStringConstant(module, "VERSION", shapwise_version()) ||
                   PyModule_AddIntConstant(module, "EXPLAIN", SHAPWISE_EXPLAIN) ||
                   PyModule_AddIntConstant(module, "INTERACTIONS", SHAPWISE_INTERACTIONS) ||
                   PyModule_AddIntConstant(module, "DIAGNOSE", SHAPWISE_DIAGNOSE)))
        Py_CLEAR(module);
    return module;
}

/* The module, and what all of its functions use: calls, handles, files and options. */
#include "native.h"

#include "base/system/process.h"

/* ---- Calls ---- */

/* The library calls back only on the thread that called it. */
static _Thread_local native_call *current;

static void call_open(native_call *call, PyObject *arguments)
{
    *call = (native_call){
        .outer = current, .progress = Py_None, .memory = Py_BuildValue("[O]", arguments)};
    current = call;
}

static PyObject *call_close(native_call *call, PyObject *answer)
{
    current = call->outer;
    if (PyErr_Occurred())
        Py_CLEAR(answer);
    Py_DecRef(call->memory);
    return answer;
}

static PyObject *dispatch(PyObject *capsule, PyObject *arguments)
{
    const native_function *function = PyCapsule_GetPointer(capsule, NULL);
    native_call call;

    call_open(&call, arguments);
    return call_close(&call, call.memory ? function->run(&call, arguments) : NULL);
}

void *call_alloc(native_call *call, size_t count, size_t size)
{
    if (count >= PY_SSIZE_T_MAX / size)
        return PyErr_NoMemory();

    PyObject *store = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((count + 1) * size));
    const bool held = store && PyList_Append(call->memory, store) == 0;

    Py_DecRef(store);
    return held ? memset(PyByteArray_AsString(store), 0, count * size) : NULL;
}

void call_begin(native_call *call)
{
    call->reported_at = sw_seconds_now();
    call->thread = PyEval_SaveThread();
}

bool call_end(native_call *call, shapwise_status status)
{
    PyEval_RestoreThread(call->thread);
    call->thread = NULL;
    return succeeded(call, status);
}

bool succeeded(native_call *call, shapwise_status status)
{
    if (status != SHAPWISE_OK && !PyErr_Occurred()) {
        shapwise_error_respell(&call->error);
        PyErr_SetString(status == SHAPWISE_NO_MEMORY ? PyExc_MemoryError
                        : status == SHAPWISE_IO      ? PyExc_OSError
                                                     : PyExc_ValueError,
                        call->error.message);
    }
    return !PyErr_Occurred();
}

bool call_shows_progress(void)
{
    return current->progress != Py_None;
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
    const double now = sw_seconds_now();

    (void)unused;
    if (!current || !current->thread || now - current->reported_at < 0.1)
        return 0; /* taking the GIL can mean a wait */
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

static int as_text(PyObject *string, void *out)
{
    return PyArg_Parse(string, "s", out);
}

static int as_list(PyObject *tuple, int (*convert)(PyObject *, void *), native_list *list)
{
    const Py_ssize_t size = tuple == Py_None ? -1 : PyTuple_Size(tuple);
    void **items = size < 0 ? NULL : call_alloc(current, (size_t)size, sizeof *items);

    *list = (native_list){items, 0};
    while (items && list->count < (size_t)size &&
           convert(PyTuple_GetItem(tuple, (Py_ssize_t)list->count), &items[list->count]))
        list->count++;
    return !PyErr_Occurred();
}

int as_texts(PyObject *tuple, void *out)
{
    return as_list(tuple, as_text, out);
}

int as_models(PyObject *tuple, void *out)
{
    return as_list(tuple, as_model, out);
}

int as_result_sets(PyObject *tuple, void *out)
{
    return as_list(tuple, as_results, out);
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
    call_open(&call, arguments);
    call_begin(&call);
    call_end(&call, shapwise_file_write(file, bytes, (size_t)size)
                        ? shapwise_file_finish(file, &call.error)
                        : SHAPWISE_OK);
    return call_close(&call, Py_NewRef(Py_None));
}

static PyObject *write_file(native_call *call, PyObject *arguments)
{
    static PyMethodDef sink = {"sink", write_bytes, METH_VARARGS, NULL};
    const char *path, *format;
    PyObject *fill;
    shapwise_file *file = NULL;

    if (!PyArg_ParseTuple(arguments, "yzO", &path, &format, &fill))
        return NULL;
    call_begin(call);
    if (!call_end(call, shapwise_file_open(path, SHAPWISE_FILE_WHOLE, format, &file, &call->error)))
        return NULL;

    PyObject *capsule = PyCapsule_New(file, "an open file", NULL);

    if (capsule) {
        Py_DecRef(PyObject_CallFunction(fill, "N", PyCFunction_New(&sink, capsule)));
        PyCapsule_SetName(capsule, "a closed file"); /* a traceback may keep the sink */
        Py_DecRef(capsule);
    }
    if (!PyErr_Occurred()) {
        call_begin(call);
        call_end(call, shapwise_file_finish(file, &call->error));
    }
    shapwise_file_free(file);
    Py_RETURN_NONE;
}

static PyObject *remember_file(native_call *Py_UNUSED(call), PyObject *arguments)
{
    const char *path;

    if (PyArg_ParseTuple(arguments, "y", &path))
        shapwise_file_remember(path);
    Py_RETURN_NONE;
}

/* ---- Options ---- */

static PyObject *make_options(native_call *call, PyObject *arguments)
{
    native_list settings;
    shapwise_options *options = NULL;
    bool ok = PyArg_ParseTuple(arguments, "O&", as_texts, &settings) &&
              succeeded(call, shapwise_options_create(&options, &call->error));

    for (size_t i = 0; ok && i + 1 < settings.count; i += 2) {
        const char *const *words = settings.items;

        ok = succeeded(call, shapwise_options_set(options, words[i], words[i + 1], &call->error));
    }
    shapwise_options_set_progress(options, report_progress, NULL);
    return handle_new(OPTIONS, options, NULL);
}

static PyObject *option_uses(native_call *Py_UNUSED(call), PyObject *Py_UNUSED(arguments))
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

static PyObject *respell(native_call *call, PyObject *arguments)
{
    char *message = call->error.message;
    const char *text;

    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    PyOS_snprintf(message, sizeof call->error.message, "%s", text);
    shapwise_error_respell(&call->error);
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

static const native_function own_functions[] = {
    {"write_file", write_file}, {"remember_file", remember_file}, {"respell", respell},
    {"options", make_options},  {"option_uses", option_uses},     {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "shapwise._native"};

static int add_functions(PyObject *module, const native_function *functions)
{
    static PyMethodDef method = {"shapwise._native", dispatch, METH_VARARGS, NULL};

    for (const native_function *at = functions; at->name && !PyErr_Occurred(); at++) {
        PyObject *capsule = PyCapsule_New((void *)at, NULL, NULL);
        PyObject *function = capsule ? PyCFunction_New(&method, capsule) : NULL;

        PyModule_AddObjectRef(module, at->name, function);
        Py_DecRef(function);
        Py_DecRef(capsule);
    }
    return PyErr_Occurred() != NULL;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);

    shapwise_set_downloader(download_in_python);
    if (module &&
        (add_functions(module, own_functions) || add_functions(module, model_functions) ||
         add_functions(module, text_function_functions) || add_functions(module, row_functions) ||
         add_functions(module, explain_functions) || add_functions(module, result_functions) ||
         add_functions(module, reason_functions) || add_functions(module, sparse_functions) ||
         PyModule_AddStringConstant(module, "VERSION", shapwise_version()) ||
         PyModule_AddIntConstant(module, "EXPLAIN", SHAPWISE_EXPLAIN) ||
         PyModule_AddIntConstant(module, "INTERACTIONS", SHAPWISE_INTERACTIONS) ||
         PyModule_AddIntConstant(module, "DIAGNOSE", SHAPWISE_DIAGNOSE)))
        Py_CLEAR(module);
    return module;
}

#include "native.h"

static PyObject *make_options(PyObject *Py_UNUSED(module), PyObject *settings)
{
    size_t count;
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

static PyMethodDef option_functions[] = {
    {"options", make_options, METH_O, NULL}, {"option_uses", option_uses, METH_NOARGS, NULL}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "shapwise._native",
                                 .m_methods = option_functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);

    if (module && (PyModule_AddFunctions(module, model_functions) ||
                   PyModule_AddFunctions(module, table_function_functions) ||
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

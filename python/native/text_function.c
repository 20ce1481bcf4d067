/* A Python object that tokenises and scores, as a text model; and what any text model reads. */
#include "native.h"

#include <stdio.h>

typedef struct {
    PyObject *scorer;
    size_t n_outputs, max_tokens;
} text_callback;

static int encode(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2])
{
    const text_callback *callback = context;

    if (callback_enter()) {
        PyObject *answer = PyObject_CallMethod(callback->scorer, "encode", "sz", text, pair);
        PyObject *array;
        long long cuts[2];

        if (answer && PyArg_ParseTuple(answer, "OLL", &array, &cuts[0], &cuts[1])) {
            *count =
                copy_answer(Py_NewRef(array), tokens, 0, callback->max_tokens * sizeof *tokens) /
                sizeof *tokens;
            truncated_at[0] = cuts[0];
            truncated_at[1] = cuts[1];
        }
        Py_DecRef(answer);
    }
    return callback_leave();
}

static int score(void *context, const int64_t (*tokens)[3], const int64_t *starts, size_t count,
                 double *scores)
{
    const text_callback *callback = context;
    const size_t size = count * callback->n_outputs * sizeof *scores;

    if (callback_enter())
        copy_answer(
            PyObject_CallMethod(callback->scorer, "score_bytes", "y#y#", (const char *)tokens,
                                (Py_ssize_t)((size_t)starts[count] * sizeof *tokens),
                                (const char *)starts, (Py_ssize_t)((count + 1) * sizeof *starts)),
            scores, size, size);
    return callback_leave();
}

/* Takes over `answer`, a string or NULL, and writes as much of it as fits. */
static void copy_text(PyObject *answer, char *text, size_t size)
{
    const char *bytes = answer ? PyUnicode_AsUTF8AndSize(answer, NULL) : NULL;

    snprintf(text, size, "%s", bytes ? bytes : "");
    Py_DecRef(answer);
}

static int decode(void *context, const int64_t *ids, size_t count, char *text, size_t size)
{
    const text_callback *callback = context;

    if (callback_enter())
        copy_text(PyObject_CallMethod(callback->scorer, "decode_bytes", "y#", (const char *)ids,
                                      (Py_ssize_t)(count * sizeof *ids)),
                  text, size);
    return callback_leave();
}

static int spell(void *context, const char *word, char *text, size_t size)
{
    const text_callback *callback = context;

    if (callback_enter())
        copy_text(PyObject_CallMethod(callback->scorer, "spell", "s", word), text, size);
    return callback_leave();
}

static PyObject *text_function(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_text_function function = {.size = sizeof function,
                                       .encode = encode,
                                       .score = score,
                                       .decode = decode,
                                       .spell = spell};
    PyObject *scorer, *outputs;
    Py_ssize_t max_tokens;
    long long mask_id;
    int hides_tokens, separate, exclusive, cuts_start;
    shapwise_model *model = NULL;
    shapwise_error error;

    if (!PyArg_ParseTuple(arguments, "OszszOsnLpdpppz", &scorer, &function.name, &function.id,
                          &function.route, &function.precision, &outputs, &function.activation,
                          &max_tokens, &mask_id, &hides_tokens, &function.operations_per_token,
                          &separate, &exclusive, &cuts_start, &function.reason))
        return NULL;
    function.outputs = pointers_of(outputs, as_text, &function.n_outputs);
    function.max_tokens = (size_t)max_tokens;
    function.mask_id = mask_id;
    function.hides_tokens = (uint64_t)hides_tokens;
    function.relation = separate    ? SHAPWISE_OUTPUTS_SEPARATE
                        : exclusive ? SHAPWISE_OUTPUTS_EXCLUSIVE
                                    : SHAPWISE_OUTPUTS_BY_LINK;
    function.cuts_start = (uint64_t)cuts_start;

    const text_callback callback = {scorer, function.n_outputs, function.max_tokens};
    PyObject *needed = function.outputs
                           ? context_new(&callback, sizeof callback, scorer, &function.context)
                           : NULL;

    if (needed)
        succeeded(shapwise_model_from_text_function(&function, &model, &error), &error);
    PyMem_Free((void *)function.outputs);

    PyObject *handle = handle_new(MODEL, model, needed);

    Py_DecRef(needed);
    return handle;
}

static PyObject *tokenize(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    const char *text, *pair;
    Py_ssize_t room;
    size_t count = 0;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&szn", as_model, &model, &text, &pair, &room))
        return NULL;

    shapwise_token *tokens = PyMem_New(shapwise_token, (size_t)room);
    PyObject *bytes = NULL;

    if (!tokens)
        return PyErr_NoMemory();
    call_begin(&call, Py_None);
    if (call_end(&call, shapwise_model_tokenize(model, text, pair, (size_t)room, tokens, &count,
                                                &call.error)))
        bytes =
            PyBytes_FromStringAndSize((const char *)tokens, (Py_ssize_t)(count * sizeof *tokens));
    PyMem_Free(tokens);
    return bytes;
}

PyMethodDef text_function_functions[] = {{"text_function", text_function, METH_VARARGS, NULL},
                                         {"tokenize", tokenize, METH_VARARGS, NULL},
                                         {0}};

/* Python objects that score, as text models and language models; and what a text model reads. */
#include "native.h"

#include <stdio.h>
#include <string.h>

/* These get a copy of the shapwise_text_function, whose own `context` is the Python scorer. */
static int encode(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2])
{
    const shapwise_text_function *callback = context;

    if (callback_enter()) {
        PyObject *answer = PyObject_CallMethod(callback->context, "encode", "sz", text, pair);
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
    const shapwise_text_function *callback = context;
    const bool by_token = callback->task && (strcmp(callback->task, "entities") == 0 ||
                                             strcmp(callback->task, "answers") == 0);
    const size_t size =
        (by_token ? (size_t)starts[count] : count) * callback->n_outputs * sizeof *scores;

    if (callback_enter())
        copy_answer(
            PyObject_CallMethod(callback->context, "score_bytes", "y#y#", (const char *)tokens,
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
    const shapwise_text_function *callback = context;

    if (callback_enter())
        copy_text(PyObject_CallMethod(callback->context, "decode_bytes", "y#", (const char *)ids,
                                      (Py_ssize_t)(count * sizeof *ids)),
                  text, size);
    return callback_leave();
}

static int spell(void *context, const char *word, char *text, size_t size)
{
    const shapwise_text_function *callback = context;

    if (callback_enter())
        copy_text(PyObject_CallMethod(callback->context, "spell", "s", word), text, size);
    return callback_leave();
}

/* A text that is read in windows may have more tokens than a sequence. */
static void allow_windows(native_call *call, const shapwise_model *model,
                          shapwise_text_function *callback)
{
    shapwise_results *facts = NULL;

    if (succeeded(call, shapwise_model_describe(model, NULL, &facts, &call->error)) &&
        shapwise_value_get(shapwise_results_get(facts, 0)->details, "windows"))
        callback->max_tokens = 1 << 16;
    shapwise_results_free(facts);
}

static PyObject *text_function(native_call *call, PyObject *arguments)
{
    shapwise_text_function function = {.size = sizeof function,
                                       .encode = encode,
                                       .score = score,
                                       .decode = decode,
                                       .spell = spell};
    native_list outputs;
    long long mask_id;
    int hides_tokens, separate, exclusive, cuts_start;
    shapwise_model *model = NULL;

    if (!PyArg_ParseTuple(arguments, "OszszO&snLpdpppzzzO&", &function.context, &function.name,
                          &function.id, &function.route, &function.precision, as_texts, &outputs,
                          &function.activation, &function.max_tokens, &mask_id, &hides_tokens,
                          &function.operations_per_token, &separate, &exclusive, &cuts_start,
                          &function.reason, &function.task, &function.measure, as_options,
                          &function.options))
        return NULL;
    function.outputs = outputs.items;
    function.n_outputs = outputs.count;
    function.mask_id = mask_id;
    function.hides_tokens = (uint64_t)hides_tokens;
    function.relation = separate    ? SHAPWISE_OUTPUTS_SEPARATE
                        : exclusive ? SHAPWISE_OUTPUTS_EXCLUSIVE
                                    : SHAPWISE_OUTPUTS_BY_LINK;
    function.cuts_start = (uint64_t)cuts_start;

    shapwise_text_function *callback = call_alloc(call, 1, sizeof *callback);

    if (!callback)
        return NULL;
    *callback = function;
    function.context = callback;
    call_begin(call); /* a task may tokenise */
    if (call_end(call, shapwise_model_from_text_function(&function, &model, &call->error)))
        allow_windows(call, model, callback);
    return handle_new(MODEL, model, call->memory);
}

static int score_prompts(void *function, const shapwise_prompts *prompts, double *scores)
{
    const size_t size = prompts->n_contexts * prompts->n_spans * sizeof *scores;

    if (callback_enter()) {
        PyObject *contexts = PyList_New(0);

        for (size_t i = 0; contexts && !PyErr_Occurred() && i < prompts->n_contexts; i++)
            list_append(contexts, PyUnicode_FromString(prompts->contexts[i]));
        if (!PyErr_Occurred())
            copy_answer(
                PyObject_CallFunction(function, "Ossy#", contexts, prompts->query,
                                      prompts->response, (const char *)prompts->spans,
                                      (Py_ssize_t)(prompts->n_spans * sizeof *prompts->spans)),
                scores, size, size);
        Py_DecRef(contexts);
    }
    return callback_leave();
}

static PyObject *language_function(native_call *call, PyObject *arguments)
{
    shapwise_language_function function = {.size = sizeof function, .score = score_prompts};
    shapwise_model *model = NULL;

    if (!PyArg_ParseTuple(arguments, "Oszszsz", &function.context, &function.name, &function.id,
                          &function.route, &function.precision, &function.prompt_template,
                          &function.chat_template))
        return NULL;
    succeeded(call, shapwise_model_from_language_function(&function, &model, &call->error));
    return handle_new(MODEL, model, call->memory);
}

static PyObject *set_response(native_call *call, PyObject *arguments)
{
    shapwise_rows *rows;
    Py_ssize_t row;
    const char *query, *response;

    if (!PyArg_ParseTuple(arguments, "O&nss", as_rows, &rows, &row, &query, &response))
        return NULL;
    succeeded(call, shapwise_rows_set_response(rows, (size_t)row, query, response, &call->error));
    Py_RETURN_NONE;
}

static PyObject *tokenize(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    const char *text, *pair;
    Py_ssize_t room;
    size_t count = 0;

    if (!PyArg_ParseTuple(arguments, "O&szn", as_model, &model, &text, &pair, &room))
        return NULL;

    shapwise_token *tokens = call_alloc(call, (size_t)room, sizeof *tokens);

    if (!tokens)
        return NULL;
    call_begin(call);
    call_end(call, shapwise_model_tokenize(model, text, pair, (size_t)room, tokens, &count,
                                           &call->error));
    return PyBytes_FromStringAndSize((const char *)tokens, (Py_ssize_t)(count * sizeof *tokens));
}

const native_function text_function_functions[] = {{"text_function", text_function},
                                                   {"language_function", language_function},
                                                   {"set_response", set_response},
                                                   {"tokenize", tokenize},
                                                   {0}};

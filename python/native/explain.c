/* The long calls: explaining, predicting, evaluating and training. */
#include "native.h"

static PyObject *make_explainer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *stand_ins;
    shapwise_options *options;
    shapwise_explainer *explainer = NULL;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&O&O&O", as_model, &model, as_rows, &stand_ins, as_options,
                          &options, &progress))
        return NULL;
    call_begin(&call, progress);
    call_end(&call, shapwise_explainer_create(model, stand_ins, options, &explainer, &call.error));
    return handle_new(EXPLAINER, explainer, PyTuple_GetItem(arguments, 0));
}

static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_explainer *explainer;
    int task;
    shapwise_rows *rows;
    shapwise_results *results = NULL;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&iO&O", as_explainer, &explainer, &task, as_rows, &rows,
                          &progress))
        return NULL;
    call_begin(&call, progress);
    call_end(&call,
             shapwise_explainer_run(explainer, (shapwise_task)task, rows, &results, &call.error));
    return handle_new(RESULTS, results, NULL);
}

static PyObject *predict(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *rows;
    shapwise_options *options;
    shapwise_results *results = NULL;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&O&O&O", as_model, &model, as_rows, &rows, as_options,
                          &options, &progress))
        return NULL;
    call_begin(&call, progress);
    call_end(&call, shapwise_predict(model, rows, options, &results, &call.error));
    return handle_new(RESULTS, results, NULL);
}

static PyObject *train(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *rows;
    shapwise_options *options;
    const char *path;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&O&O&sO", as_model, &model, as_rows, &rows, as_options,
                          &options, &path, &progress))
        return NULL;
    call_begin(&call, progress);
    return none_if(call_end(&call, shapwise_model_train(model, rows, options, path, &call.error)));
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *corpus;
    shapwise_options *options;
    shapwise_results *scores = NULL;
    PyObject *set_tuple, *name_tuple, *progress;
    size_t n_sets = 0, n_names = 0;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&OOO&O&O", as_model, &model, &set_tuple, &name_tuple,
                          as_rows, &corpus, as_options, &options, &progress))
        return NULL;

    const shapwise_results **sets = pointers_of(set_tuple, as_results, &n_sets);
    const char **names = sets ? pointers_of(name_tuple, as_text, &n_names) : NULL;

    if (names) {
        call_begin(&call, progress);
        call_end(&call, shapwise_evaluate(model, sets, names, n_sets < n_names ? n_sets : n_names,
                                          corpus, options, &scores, &call.error));
    }
    PyMem_Free(names);
    PyMem_Free(sets);
    return handle_new(RESULTS, scores, NULL);
}

static int play_in_python(void *scorer, const uint8_t *masks, size_t count, double *scores)
{
    return call_scorer(scorer, masks, count, scores);
}

static PyObject *shapley(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    size_t n_players, n_outputs;
    int task;
    shapwise_options *options;
    shapwise_results *results = NULL;
    PyObject *function, *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "(Onn)iO&O", &function, &n_players, &n_outputs, &task,
                          as_options, &options, &progress))
        return NULL;
    call_begin(&call, progress);
    call_end(&call,
             shapwise_shapley(play_in_python, PyTuple_GetItem(arguments, 0), n_players, n_outputs,
                              (shapwise_task)task, options, &results, &call.error));
    return handle_new(RESULTS, results, NULL);
}

PyMethodDef explain_functions[] = {{"explainer", make_explainer, METH_VARARGS, NULL},
                                   {"run", run, METH_VARARGS, NULL},
                                   {"predict", predict, METH_VARARGS, NULL},
                                   {"train", train, METH_VARARGS, NULL},
                                   {"evaluate", evaluate, METH_VARARGS, NULL},
                                   {"shapley", shapley, METH_VARARGS, NULL},
                                   {0}};

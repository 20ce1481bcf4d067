/* The long calls: explaining, predicting, evaluating and training. */
#include "native.h"

static PyObject *make_explainer(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *stand_ins;
    shapwise_options *options;
    shapwise_explainer *explainer = NULL;

    if (!PyArg_ParseTuple(arguments, "O&O&O&O", as_model, &model, as_rows, &stand_ins, as_options,
                          &options, &call->progress))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_explainer_create(model, stand_ins, options, &explainer, &call->error));
    return handle_new(EXPLAINER, explainer, PyTuple_GetItem(arguments, 0));
}

static PyObject *run(native_call *call, PyObject *arguments)
{
    shapwise_explainer *explainer;
    int task;
    shapwise_rows *rows;
    shapwise_results *results = NULL;

    if (!PyArg_ParseTuple(arguments, "O&iO&O", as_explainer, &explainer, &task, as_rows, &rows,
                          &call->progress))
        return NULL;
    call_begin(call);
    call_end(call,
             shapwise_explainer_run(explainer, (shapwise_task)task, rows, &results, &call->error));
    return handle_new(RESULTS, results, NULL);
}

static PyObject *predict(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *rows;
    shapwise_options *options;
    shapwise_results *results = NULL;

    if (!PyArg_ParseTuple(arguments, "O&O&O&O", as_model, &model, as_rows, &rows, as_options,
                          &options, &call->progress))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_predict(model, rows, options, &results, &call->error));
    return handle_new(RESULTS, results, NULL);
}

static PyObject *train(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *rows;
    shapwise_options *options;
    const char *path;

    if (!PyArg_ParseTuple(arguments, "O&O&O&sO", as_model, &model, as_rows, &rows, as_options,
                          &options, &path, &call->progress))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_model_train(model, rows, options, path, &call->error));
    Py_RETURN_NONE;
}

static PyObject *evaluate(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *corpus;
    shapwise_options *options;
    shapwise_results *scores = NULL;
    native_list sets, names;

    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O", as_model, &model, as_result_sets, &sets,
                          as_texts, &names, as_rows, &corpus, as_options, &options,
                          &call->progress))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_evaluate(model, sets.items, names.items,
                                     sets.count < names.count ? sets.count : names.count, corpus,
                                     options, &scores, &call->error));
    return handle_new(RESULTS, scores, NULL);
}

static int play_in_python(void *scorer, const uint8_t *masks, size_t count, double *scores)
{
    return call_scorer(scorer, masks, count, scores);
}

static PyObject *shapley(native_call *call, PyObject *arguments)
{
    size_t n_players, n_outputs;
    int task;
    shapwise_options *options;
    shapwise_results *results = NULL;
    PyObject *function;

    if (!PyArg_ParseTuple(arguments, "(Onn)iO&O", &function, &n_players, &n_outputs, &task,
                          as_options, &options, &call->progress))
        return NULL;
    call_begin(call);
    call_end(call,
             shapwise_shapley(play_in_python, PyTuple_GetItem(arguments, 0), n_players, n_outputs,
                              (shapwise_task)task, options, &results, &call->error));
    return handle_new(RESULTS, results, NULL);
}

const native_function explain_functions[] = {{"explainer", make_explainer},
                                             {"run", run},
                                             {"predict", predict},
                                             {"train", train},
                                             {"evaluate", evaluate},
                                             {"shapley", shapley},
                                             {0}};

/* The long calls: explaining, predicting, evaluating and training. */
#include "native.h"

#include <math.h>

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

static void add_text(PyObject *list, const shapwise_record *record, const char *text)
{
    PyObject *item = Py_BuildValue("Ks", (unsigned long long)record->index, text);

    if (item)
        PyList_Append(list, item);
    Py_DecRef(item);
}

/* Takes over `results`. */
static PyObject *scores_of(shapwise_results *results, size_t n_outputs)
{
    const size_t count = shapwise_results_count(results);
    PyObject *bytes =
        PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * n_outputs * sizeof(double)));
    PyObject *errors = PyList_New(0), *notes = PyList_New(0);

    for (size_t i = 0; !PyErr_Occurred() && i < count; i++) {
        const shapwise_record *record = shapwise_results_get(results, i);
        double *scores = (double *)PyByteArray_AsString(bytes) + i * n_outputs;

        for (size_t k = 0; k < n_outputs; k++)
            scores[k] = k < record->n_features ? record->values[k] : NAN;
        if (record->error)
            add_text(errors, record, record->error);
        else if (record->n_notes)
            add_text(notes, record, record->notes[0]);
    }
    shapwise_results_free(results);

    PyObject *answer = PyErr_Occurred() ? NULL : PyTuple_Pack(3, bytes, errors, notes);

    Py_DecRef(bytes);
    Py_DecRef(errors);
    Py_DecRef(notes);
    return answer;
}

static PyObject *predict(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    shapwise_model *model;
    shapwise_rows *rows;
    shapwise_options *options;
    shapwise_results *results = NULL;
    Py_ssize_t n_outputs;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "O&nO&O&O", as_model, &model, &n_outputs, as_rows, &rows,
                          as_options, &options, &progress))
        return NULL;
    call_begin(&call, progress);
    if (call_end(&call, shapwise_predict(model, rows, options, &results, &call.error)))
        return scores_of(results, (size_t)n_outputs);
    shapwise_results_free(results);
    return NULL;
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
    if (!call_end(&call, shapwise_model_train(model, rows, options, path, &call.error)))
        return NULL;
    return Py_NewRef(Py_None);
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

typedef struct {
    PyObject *function;
    Py_ssize_t n_players, n_outputs;
} python_game;

static int play_in_python(void *context, const uint8_t *masks, size_t count, double *scores)
{
    const python_game *game = context;

    return call_with_bytes(game->function, masks, count * (size_t)game->n_players, scores,
                           count * (size_t)game->n_outputs * sizeof *scores);
}

static PyObject *shapley(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    python_game game;
    int task;
    shapwise_options *options;
    shapwise_results *results = NULL;
    PyObject *progress;
    native_call call;

    if (!PyArg_ParseTuple(arguments, "OnniO&O", &game.function, &game.n_players, &game.n_outputs,
                          &task, as_options, &options, &progress))
        return NULL;
    call_begin(&call, progress);
    call_end(&call,
             shapwise_shapley(play_in_python, &game, (size_t)game.n_players, (size_t)game.n_outputs,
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

/* Making, saving and asking models. */
#include "native.h"

static PyObject *load(native_call *call, PyObject *arguments)
{
    const char *name;
    shapwise_options *options;
    shapwise_model *model = NULL;

    if (!PyArg_ParseTuple(arguments, "sO&O", &name, as_options, &options, &call->progress))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_model_load(name, options, &model, &call->error));
    return handle_new(MODEL, model, NULL);
}

static PyObject *parse(native_call *call, PyObject *arguments)
{
    const char *name;
    Py_buffer bytes;
    shapwise_options *options;
    shapwise_model *model = NULL;

    if (!PyArg_ParseTuple(arguments, "sy*O&", &name, &bytes, as_options, &options))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_model_parse(name, bytes.buf, (size_t)bytes.len, options, &model,
                                        &call->error));
    PyBuffer_Release(&bytes);
    return handle_new(MODEL, model, NULL);
}

static PyObject *load_trained(native_call *call, PyObject *arguments)
{
    const char *path;
    shapwise_model *original, *model = NULL;

    if (!PyArg_ParseTuple(arguments, "sO&", &path, as_model, &original))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_model_load_trained(path, original, &model, &call->error));
    return handle_new(MODEL, model, arguments);
}

static PyObject *ensemble(native_call *call, PyObject *arguments)
{
    native_list members;
    shapwise_options *options;
    shapwise_model *model = NULL;

    if (PyArg_ParseTuple(arguments, "O&O&", as_models, &members, as_options, &options))
        succeeded(call, shapwise_model_ensemble(members.items, members.count, options, &model,
                                                &call->error));
    return handle_new(MODEL, model, arguments);
}

static PyObject *with_head(native_call *call, PyObject *arguments)
{
    shapwise_model *encoder, *head, *model = NULL;

    if (PyArg_ParseTuple(arguments, "O&O&", as_model, &encoder, as_model, &head))
        succeeded(call, shapwise_model_with_head(encoder, head, &model, &call->error));
    return handle_new(MODEL, model, arguments);
}

static int predict_in_python(void *scorer, const double *cells, size_t count, double *scores)
{
    return call_scorer(scorer, cells, count, scores);
}

static PyObject *table_function(native_call *call, PyObject *arguments)
{
    shapwise_table_function f = {.size = sizeof f, .predict = predict_in_python};
    native_list columns, labels, outputs;
    Py_ssize_t counts_size;
    int probabilities, separate, exclusive;
    shapwise_model *model = NULL;

    if (!PyArg_ParseTuple(arguments, "sO&O&y#O&npppy#O&zO", &f.name, as_texts, &columns, as_texts,
                          &labels, &f.n_labels, &counts_size, as_texts, &outputs, &f.n_members,
                          &probabilities, &separate, &exclusive, &f.unused, &f.n_columns, as_model,
                          &f.replaces, &f.reason, &f.context))
        return NULL;
    f.probabilities = (uint64_t)probabilities;
    f.relation = separate    ? SHAPWISE_OUTPUTS_SEPARATE
                 : exclusive ? SHAPWISE_OUTPUTS_EXCLUSIVE
                             : SHAPWISE_OUTPUTS_BY_LINK;

    const char *const **by_column = call_alloc(call, f.n_columns, sizeof *by_column);

    if (!by_column)
        return NULL;
    for (size_t j = 0, first = 0; j < f.n_columns; first += f.n_labels[j++])
        by_column[j] = (const char **)labels.items + first;
    f.labels = by_column;
    f.columns = columns.items;
    f.outputs = outputs.items;
    f.n_outputs = outputs.count;
    succeeded(call, shapwise_model_from_table_function(&f, &model, &call->error));
    return handle_new(MODEL, model, arguments);
}

static PyObject *save(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    const char *path;

    if (!PyArg_ParseTuple(arguments, "O&s", as_model, &model, &path))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_model_save(model, path, &call->error));
    Py_RETURN_NONE;
}

static PyObject *describe(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    shapwise_results *facts = NULL;

    if (PyArg_ParseTuple(arguments, "O&", as_model, &model))
        succeeded(call, shapwise_model_describe(model, NULL, &facts, &call->error));
    return handle_new(RESULTS, facts, NULL);
}

static PyObject *find_columns(native_call *call, PyObject *arguments)
{
    shapwise_model *model;
    native_list names;

    if (!PyArg_ParseTuple(arguments, "O&O&", as_model, &model, as_texts, &names))
        return NULL;

    const size_t size = shapwise_model_column_count(model) * sizeof(size_t);
    PyObject *positions = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size);

    if (positions)
        succeeded(call, shapwise_model_find_columns(model, names.items, names.count,
                                                    (size_t *)PyByteArray_AsString(positions),
                                                    &call->error));
    return positions;
}

const native_function model_functions[] = {{"load", load},
                                           {"parse", parse},
                                           {"load_trained", load_trained},
                                           {"ensemble", ensemble},
                                           {"with_head", with_head},
                                           {"save", save},
                                           {"describe", describe},
                                           {"find_columns", find_columns},
                                           {"table_function", table_function},
                                           {0}};

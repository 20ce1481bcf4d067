/* Reason codes, as arrays. */
#include "native.h"

#include <math.h>

static PyObject *read_wording(native_call *call, PyObject *arguments)
{
    shapwise_options *options;
    shapwise_reasons *reasons = NULL;

    if (!PyArg_ParseTuple(arguments, "O&", as_options, &options))
        return NULL;
    call_begin(call);
    if (!call_end(call, shapwise_reasons_create(options, &reasons, &call->error)))
        return NULL;

    const shapwise_value *wording = shapwise_reasons_wording(reasons);
    PyObject *bytes = PyBytes_FromStringAndSize(
        (const char *)wording, wording ? (Py_ssize_t)shapwise_value_size(wording) : 0);

    shapwise_reasons_free(reasons);
    return bytes;
}

enum { N_MEMOS = 509 };

typedef struct {
    PyObject *codes; /* a dict, from a text to its place */
    struct {
        const char *text;
        int32_t place;
    } memos[N_MEMOS]; /* a batch's records share their texts */
} coder;

/* Its place in the dict, which gains it if need be; -1 for NULL. */
static int32_t code_of(const char *text, coder *known)
{
    const size_t slot = (uintptr_t)text % N_MEMOS;

    if (!text || PyErr_Occurred())
        return -1;
    if (known->memos[slot].text != text) {
        PyObject *code =
            PyObject_CallMethod(known->codes, "setdefault", "sn", text, PyDict_Size(known->codes));

        known->memos[slot].text = text;
        known->memos[slot].place = code ? (int32_t)PyLong_AsLong(code) : -1;
        Py_DecRef(code);
    }
    return known->memos[slot].place;
}

/* The arrays' first axes, as _reasons.py has them. Each of the latter runs over the records. */
enum { OUTPUT, SCALE, COULD_CHANGE, RECORD_CODES };
enum { FEATURE, NAME, WORDING, LABEL, COULD_SWAP, REASON_CODES };
enum { INDEX, PREDICTION, BASE, RECORD_NUMBERS };
enum { DATA, VALUE, REASON_NUMBERS };

/* Fills one record's column of each array. What it leaves stays -1 and NaN. */
static void pack_list(const shapwise_record *record, const shapwise_reason_list *list, coder *known,
                      int32_t *codes, double *numbers, size_t stride)
{
    codes[OUTPUT * stride] = code_of(record->output, known);
    codes[SCALE * stride] = code_of(record->scale, known);
    codes[COULD_CHANGE * stride] = list->could_change;
    numbers[INDEX * stride] = (double)record->index;
    numbers[PREDICTION * stride] = record->prediction;
    numbers[BASE * stride] = record->base;
    codes += RECORD_CODES * stride;
    numbers += RECORD_NUMBERS * stride;
    for (size_t k = 0; k < list->count; k++) {
        const size_t i = list->items[k].feature;

        codes[FEATURE * stride] = (int32_t)i;
        codes[NAME * stride] = code_of(record->names[i], known);
        codes[WORDING * stride] = code_of(list->items[k].wording, known);
        codes[LABEL * stride] = code_of(record->labels ? record->labels[i] : NULL, known);
        codes[COULD_SWAP * stride] = list->items[k].could_swap;
        numbers[DATA * stride] = record->data ? record->data[i] : NAN;
        numbers[VALUE * stride] = record->values[i];
        codes += REASON_CODES * stride;
        numbers += REASON_NUMBERS * stride;
    }
}

static PyObject *choose_reasons(native_call *call, PyObject *arguments)
{
    shapwise_results *results;
    shapwise_options *options;
    shapwise_reasons *reasons = NULL;
    coder known = {0};
    Py_buffer codes, numbers;
    size_t first, stride;

    if (!PyArg_ParseTuple(arguments, "O&O&O!w*w*nn", as_results, &results, as_options, &options,
                          &PyDict_Type, &known.codes, &codes, &numbers, &first, &stride))
        return NULL;

    bool ok = succeeded(call, shapwise_reasons_create(options, &reasons, &call->error));

    for (size_t r = 0; ok && r < shapwise_results_count(results); r++) {
        const shapwise_record *record = shapwise_results_get(results, r);
        shapwise_reason_list list;

        ok = succeeded(call, shapwise_reasons_choose(reasons, record, &list, &call->error));
        if (ok)
            pack_list(record, &list, &known, (int32_t *)codes.buf + first + r,
                      (double *)numbers.buf + first + r, stride);
    }
    shapwise_reasons_free(reasons);
    PyBuffer_Release(&codes);
    PyBuffer_Release(&numbers);
    Py_RETURN_NONE;
}

const native_function reason_functions[] = {
    {"read_wording", read_wording}, {"choose_reasons", choose_reasons}, {0}};

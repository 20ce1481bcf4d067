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

/* Its place in `codes`, which gains it if need be; -1 for NULL. */
static int64_t code_of(const char *text, PyObject *codes)
{
    PyObject *key = text ? PyUnicode_FromString(text) : NULL;
    PyObject *known = key ? PyDict_GetItem(codes, key) : NULL;
    PyObject *code = known ? Py_NewRef(known) : key ? PyLong_FromSsize_t(PyDict_Size(codes)) : NULL;
    const bool held = code && (known || PyDict_SetItem(codes, key, code) == 0);
    const int64_t place = held ? PyLong_AsLongLong(code) : -1;

    Py_DecRef(key);
    Py_DecRef(code);
    return place;
}

/* As _reasons.py's dtype has it. */
typedef struct {
    int64_t feature, name, wording, label, could_swap;
    double data, value;
} packed_reason;

static packed_reason pack_reason(const shapwise_record *record, const shapwise_reason *item,
                                 PyObject *codes)
{
    const size_t i = item->feature;

    return (packed_reason){.feature = (int64_t)i,
                           .name = code_of(record->names[i], codes),
                           .wording = code_of(item->wording, codes),
                           .label = code_of(record->labels ? record->labels[i] : NULL, codes),
                           .could_swap = item->could_swap,
                           .data = record->data ? record->data[i] : NAN,
                           .value = record->values[i]};
}

static PyObject *choose_reasons(native_call *call, PyObject *arguments)
{
    shapwise_results *results;
    shapwise_options *options;
    shapwise_reasons *reasons = NULL;
    PyObject *codes;
    Py_buffer table, doubts;

    if (!PyArg_ParseTuple(arguments, "O&O&O!w*w*", as_results, &results, as_options, &options,
                          &PyDict_Type, &codes, &table, &doubts))
        return NULL;

    const size_t count = (size_t)doubts.len;
    const size_t most = count ? (size_t)table.len / sizeof(packed_reason) / count : 0;
    bool ok = succeeded(call, shapwise_reasons_create(options, &reasons, &call->error));

    for (size_t r = 0; ok && r < count; r++) {
        const shapwise_record *record = shapwise_results_get(results, r);
        packed_reason *row = (packed_reason *)table.buf + r * most;
        shapwise_reason_list list = {0};

        ok = succeeded(call, shapwise_reasons_choose(reasons, record, &list, &call->error));
        for (size_t k = 0; ok && k < most; k++)
            row[k] = k < list.count ? pack_reason(record, &list.items[k], codes)
                                    : (packed_reason){-1, -1, -1, -1, -1, NAN, NAN};
        ((int8_t *)doubts.buf)[r] = (int8_t)list.could_change;
    }
    shapwise_reasons_free(reasons);
    PyBuffer_Release(&table);
    PyBuffer_Release(&doubts);
    Py_RETURN_NONE;
}

const native_function reason_functions[] = {
    {"read_wording", read_wording}, {"choose_reasons", choose_reasons}, {0}};

/* The records of wide sparse rows, held as their differences from a typical record of the same
 * output. An absent cell may have a value, but it mostly has the same one in every row.
 * A thin record has only the features that differ, with their positions in `start`. */
#include "native.h"

typedef struct {
    size_t offset, size;
    enum { BITS, TEXT, VALUE } kind;
} array;

#define ARRAY(name, type, kind)                                                                    \
    {                                                                                              \
        offsetof(shapwise_record, name), sizeof(type), kind                                        \
    }

static const array arrays[] = {ARRAY(names, char *, TEXT),
                               ARRAY(values, double, BITS),
                               ARRAY(se, double, BITS),
                               ARRAY(low, double, BITS),
                               ARRAY(high, double, BITS),
                               ARRAY(data, double, BITS),
                               ARRAY(reversed, uint8_t, BITS),
                               ARRAY(labels, char *, TEXT),
                               ARRAY(feature_details, void *, VALUE)};

enum { N_ARRAYS = sizeof arrays / sizeof *arrays };

static const char *items_of(const shapwise_record *record, const array *which)
{
    const char *items;

    memcpy((void *)&items, (const char *)record + which->offset, sizeof items);
    return items;
}

static char *give_items(native_call *call, shapwise_record *record, const array *which)
{
    char *items = call_alloc(call, record->n_features, which->size);

    memcpy((char *)record + which->offset, (const void *)&items, sizeof items);
    return items;
}

static bool same_pointee(const void *a, const void *b, bool text)
{
    if (a == b || !a || !b)
        return a == b;
    return text ? strcmp(a, b) == 0
                : shapwise_value_size(a) == shapwise_value_size(b) &&
                      memcmp(a, b, shapwise_value_size(a)) == 0;
}

/* An array that the typical record lacks counts as zeros. */
static void mark_differences(const array *which, const char *own, const char *typical, size_t count,
                             uint8_t *differs)
{
    static const char zeros[8];
    const void *equal[2] = {0}; /* the last such pair, since unused columns share their details */

    for (size_t i = 0; own && i < count; i++) {
        const char *a = own + i * which->size, *b = typical ? typical + i * which->size : zeros;
        const void *first, *second;

        if (which->kind == BITS) {
            differs[i] |= which->size == 1 ? *a != *b : memcmp(a, b, sizeof(double)) != 0;
        } else {
            memcpy((void *)&first, a, sizeof first);
            memcpy((void *)&second, b, sizeof second);
            if (first == equal[0] && second == equal[1])
                continue;
            if (same_pointee(first, second, which->kind == TEXT))
                equal[0] = first, equal[1] = second;
            else
                differs[i] = 1;
        }
    }
}

static void keep_marked(native_call *call, const uint8_t *marks, shapwise_record *record)
{
    const shapwise_record whole = *record;

    record->n_features = 0;
    for (size_t i = 0; i < whole.n_features; i++)
        record->n_features += marks[i];

    uint64_t *places = call_alloc(call, record->n_features, sizeof *places);

    for (size_t i = 0, k = 0; places && i < whole.n_features; i++)
        if (marks[i])
            places[k++] = i;
    record->start = places;
    for (const array *which = arrays; places && which < arrays + N_ARRAYS; which++) {
        const char *from = items_of(&whole, which);
        char *to = from ? give_items(call, record, which) : NULL;

        for (size_t k = 0; to && k < record->n_features; k++)
            memcpy(to + k * which->size, from + places[k] * which->size, which->size);
    }
}

static void thin(native_call *call, const shapwise_record *typical, shapwise_record *record)
{
    if (!typical || typical->n_features != record->n_features)
        return;

    uint8_t *differs = call_alloc(call, record->n_features, 1);

    record->names = NULL;
    for (const array *which = arrays; differs && which < arrays + N_ARRAYS; which++)
        mark_differences(which, items_of(record, which), items_of(typical, which),
                         record->n_features, differs);
    if (differs)
        keep_marked(call, differs, record);
}

static void drop_zeros(native_call *call, const shapwise_record *Py_UNUSED(typical),
                       shapwise_record *record)
{
    uint8_t *counts = call_alloc(call, record->n_features, 1);

    for (size_t i = 0; counts && i < record->n_features; i++)
        counts[i] = record->values[i] != 0 || (record->low && record->low[i] < record->high[i]);
    if (counts)
        keep_marked(call, counts, record);
}

static void fill(native_call *call, const shapwise_record *typical, shapwise_record *record)
{
    const shapwise_record few = *record;

    if (!typical || !few.start)
        return;
    record->n_features = typical->n_features;
    record->names = typical->names;
    record->start = NULL;
    for (const array *which = arrays; which < arrays + N_ARRAYS; which++) {
        const char *from = items_of(&few, which), *usual = items_of(typical, which);
        char *to = from ? give_items(call, record, which) : NULL;

        if (to && usual)
            memcpy(to, usual, record->n_features * which->size);
        for (size_t k = 0; to && k < few.n_features; k++)
            memcpy(to + few.start[k] * which->size, from + k * which->size, which->size);
    }
}

static const shapwise_record *typical_of(const shapwise_record *record, native_list typicals)
{
    for (size_t i = 0; record->output && i < typicals.count; i++) {
        const shapwise_record *one = shapwise_results_get(((void **)typicals.items)[i], 0);

        if (strcmp(one->output, record->output) == 0)
            return one;
    }
    return NULL;
}

typedef void change_fn(native_call *call, const shapwise_record *typical, shapwise_record *record);

static PyObject *convert(native_call *call, PyObject *arguments, change_fn *change)
{
    shapwise_results *results, *converted = NULL;
    native_list typicals = {0};

    if (!PyArg_ParseTuple(arguments, "O&|O&", as_results, &results, as_result_sets, &typicals))
        return NULL;

    const size_t count = shapwise_results_count(results);
    shapwise_record *records = call_alloc(call, count, sizeof *records);

    for (size_t r = 0; !PyErr_Occurred() && r < count; r++) {
        records[r] = *shapwise_results_get(results, r);
        change(call, typical_of(&records[r], typicals), &records[r]);
    }
    if (!PyErr_Occurred())
        succeeded(call, shapwise_results_borrow(records, count, &converted, &call->error));
    return handle_new(RESULTS, converted, call->memory);
}

static PyObject *thin_results(native_call *call, PyObject *arguments)
{
    return convert(call, arguments, thin);
}

static PyObject *fill_results(native_call *call, PyObject *arguments)
{
    return convert(call, arguments, fill);
}

static PyObject *results_without_zeros(native_call *call, PyObject *arguments)
{
    return convert(call, arguments, drop_zeros);
}

const native_function sparse_functions[] = {
    {"drop_zeros", results_without_zeros}, {"thin", thin_results}, {"fill", fill_results}, {0}};

/* Results as Python holds them: packed into blocks of bytes, and lent back to the library. */
#include "native.h"

#include <math.h>

typedef enum { U8, U32, I64, F64, TEXT, VALUE } item_type;

static const size_t item_sizes[] = {1, 4, 8, 8, sizeof(char *), sizeof(void *)};

typedef struct {
    const char *name;
    item_type type;
    size_t offset;
    size_t length; /* for an array, the offset of its length; else 0 */
} member;

#define AT(name) offsetof(shapwise_record, name)
#define ONE(name, type) (#name), type, AT(name), 0
#define MANY(name, type, length) (#name), type, AT(name), AT(length)
#define SIZE (sizeof(size_t) == 8 ? I64 : U32)

/* All of shapwise_record. A length comes before its arrays. */
static const member members[] = {
    {ONE(kind, U32)},
    {ONE(additive, U32)},
    {ONE(index, I64)},
    {ONE(error, TEXT)},
    {ONE(text, TEXT)},
    {ONE(text_pair, TEXT)},
    {ONE(truncated_at, I64)},
    {ONE(pair_truncated_at, I64)},
    {ONE(output, TEXT)},
    {ONE(scale, TEXT)},
    {ONE(prediction, F64)},
    {ONE(base, F64)},
    {ONE(n_features, SIZE)},
    {MANY(names, TEXT, n_features)},
    {MANY(values, F64, n_features)},
    {MANY(se, F64, n_features)},
    {MANY(low, F64, n_features)},
    {MANY(high, F64, n_features)},
    {MANY(reversed, U8, n_features)},
    {MANY(start, I64, n_features)},
    {MANY(end, I64, n_features)},
    {MANY(side, U8, n_features)},
    {MANY(data, F64, n_features)},
    {MANY(labels, TEXT, n_features)},
    {MANY(feature_details, VALUE, n_features)},
    {ONE(n_pairs, SIZE)},
    {MANY(pair_from, U32, n_pairs)},
    {MANY(pair_to, U32, n_pairs)},
    {MANY(pair_values, F64, n_pairs)},
    {MANY(pair_low, F64, n_pairs)},
    {MANY(pair_high, F64, n_pairs)},
    {MANY(pair_details, VALUE, n_pairs)},
    {ONE(interval, TEXT)},
    {ONE(level, F64)},
    {ONE(interval_details, VALUE)},
    {ONE(n_notes, SIZE)},
    {MANY(notes, TEXT, n_notes)},
    {ONE(method, VALUE)},
    {ONE(keep, VALUE)},
    {ONE(details, VALUE)},
};

enum { N_MEMBERS = sizeof members / sizeof *members };

_Static_assert(N_MEMBERS <= 64, "a bit for each member");
_Static_assert(offsetof(shapwise_record, details) + sizeof(char *) == sizeof(shapwise_record),
               "list the record's new members above");

static bool is_pointer(const member *m)
{
    return m->length || m->type >= TEXT;
}

static size_t size_of(const void *pointer, item_type type)
{
    return type == TEXT ? strlen(pointer) + 1 : shapwise_value_size(pointer);
}

static const void *pointer_at(const void *base, size_t offset)
{
    const void *pointer;

    memcpy((void *)&pointer, (const char *)base + offset, sizeof pointer);
    return pointer;
}

static size_t length_of(const shapwise_record *record, const member *m)
{
    return m->length ? *(const size_t *)((const char *)record + m->length) : 1;
}

/* With constant sizes, neither copy is a call. */
static void copy_scalar(void *to, const void *from, item_type type)
{
    (void)(type == U32 ? memcpy(to, from, 4) : memcpy(to, from, 8));
}

/* NULL for an array that the record lacks. */
static const void *items_of(const shapwise_record *record, const member *m)
{
    return m->length ? pointer_at(record, m->offset) : (const char *)record + m->offset;
}

/* ---- Packing ----
 * A block is an array of 64-bit words, in which a place stands for a pointer, and 0 for NULL. It
 * starts with a typical record, a word for each member, and then the place of each record. A record
 * is a mask of the members in which it differs from the typical one, and then those members.
 * Some arrays of numbers lie apart, end to end in a column that all blocks share, so that Python
 * can return them without a copy. A column starts with one spare word. */

typedef struct {
    const void *pointer;
    size_t size;
    uint64_t place;
} memo;

enum { N_MEMOS = 509 };

typedef struct {
    PyObject *columns[N_MEMBERS]; /* bytearrays, or NULL */
    memo latest[N_MEMBERS];
    memo waiting[N_MEMBERS]; /* arrays that lie end to end go to their column in one piece */
    size_t n_features;       /* of all records */
    PyObject *block;         /* a bytearray */
    PyObject *texts;         /* a dict, from bytes to their place */
    memo memos[N_MEMOS];     /* what records share is stored once */
} packer;

static uint64_t *words_of(PyObject *block)
{
    return (uint64_t *)PyByteArray_AsString(block);
}

static void find_columns(PyObject *dict, PyObject *columns[N_MEMBERS])
{
    for (size_t i = 0; i < N_MEMBERS; i++)
        columns[i] = members[i].type == F64 ? PyDict_GetItemString(dict, members[i].name) : NULL;
}

/* These return a place, or 0 with an exception set. */
static uint64_t append(PyObject *block, const void *bytes, size_t size)
{
    const size_t used = (size_t)PyByteArray_Size(block);

    if (PyByteArray_Resize(block, (Py_ssize_t)(used + (size + 7) / 8 * 8)) != 0)
        return 0;
    memcpy(PyByteArray_AsString(block) + used, bytes, size);
    return used / 8;
}

static uint64_t append_once(const packer *p, const void *bytes, size_t size)
{
    PyObject *key = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    PyObject *known = key ? PyDict_GetItem(p->texts, key) : NULL;
    uint64_t place = known ? PyLong_AsUnsignedLongLong(known)
                     : key ? append(p->block, bytes, size)
                           : 0;

    if (place && !known) {
        PyObject *value = PyLong_FromUnsignedLongLong(place);

        if (!value || PyDict_SetItem(p->texts, key, value) != 0)
            place = 0;
        Py_DecRef(value);
    }
    Py_DecRef(key);
    return place;
}

static uint64_t store(packer *p, const void *pointer, item_type type, size_t count, bool many);

static uint64_t append_texts(packer *p, const char *const *texts, item_type type, size_t count)
{
    uint32_t *places = PyMem_Calloc(count + 1, sizeof *places);
    uint64_t place = 0;

    for (size_t i = 0; places && i < count && !PyErr_Occurred(); i++)
        places[i] = (uint32_t)store(p, texts[i], type, 1, false);
    if (!places || PyByteArray_Size(p->block) / 8 > UINT32_MAX)
        PyErr_NoMemory();
    else if (!PyErr_Occurred())
        place = append_once(p, places, count * sizeof *places);
    PyMem_Free(places);
    return place;
}

static uint64_t store(packer *p, const void *pointer, item_type type, size_t count, bool many)
{
    if (!pointer)
        return 0;

    memo *seen = &p->memos[(uintptr_t)pointer % N_MEMOS];
    const size_t size = many ? count * item_sizes[type] : SIZE_MAX;

    if (seen->pointer != pointer || seen->size != size) {
        const uint64_t place = type < TEXT ? append(p->block, pointer, size)
                               : many ? append_texts(p, (const char *const *)pointer, type, count)
                                      : append_once(p, pointer, size_of(pointer, type));

        *seen = (memo){pointer, size, place};
    }
    return seen->place;
}

static bool flush_column(packer *p, size_t i)
{
    const memo run = p->waiting[i];

    p->waiting[i] = (memo){0};
    return !run.pointer || append(p->columns[i], run.pointer, run.size);
}

static uint64_t append_to_column(packer *p, size_t i, const void *numbers, size_t size)
{
    memo *run = &p->waiting[i];

    if (!run->pointer || (const char *)run->pointer + run->size != numbers) {
        if (!flush_column(p, i))
            return 0;
        *run = (memo){numbers, 0, (uint64_t)PyByteArray_Size(p->columns[i]) / 8};
    }
    run->size += size;
    return run->place + (run->size - size) / 8;
}

static bool store_member(packer *p, const shapwise_record *record, size_t i, uint64_t *word)
{
    const member *m = &members[i];
    const void *pointer = is_pointer(m) ? pointer_at(record, m->offset) : NULL;

    *word = 0;
    if (!is_pointer(m)) {
        copy_scalar(word, items_of(record, m), m->type);
    } else if (pointer && p->columns[i]) {
        const size_t size = length_of(record, m) * sizeof(double);

        if (p->latest[i].pointer != pointer || p->latest[i].size != size)
            p->latest[i] = (memo){pointer, size, append_to_column(p, i, pointer, size)};
        *word = p->latest[i].place;
    } else {
        *word = store(p, pointer, m->type, length_of(record, m), m->length);
    }
    return !pointer || *word;
}

static const uint64_t all_members = UINT64_MAX >> (64 - N_MEMBERS);

/* Neighbours share most of their members. These are the others, or an array's new length. */
static uint64_t changed_members(const shapwise_record *before, const shapwise_record *record)
{
    uint64_t mask = 0;

    if (before->n_features != record->n_features || before->n_pairs != record->n_pairs ||
        before->n_notes != record->n_notes)
        return all_members;
#pragma GCC unroll 64
    for (size_t i = 0; i < N_MEMBERS; i++) {
        const member *m = &members[i];
        const size_t size = is_pointer(m) ? sizeof(void *) : item_sizes[m->type];

        if (memcmp((const char *)before + m->offset, (const char *)record + m->offset, size) != 0)
            mask |= (uint64_t)1 << i;
    }
    return mask;
}

/* Returns a mask of the members that any record has. */
static uint64_t store_records(packer *p, const shapwise_results *results)
{
    const size_t count = shapwise_results_count(results);
    uint64_t typical[N_MEMBERS] = {0}, words[N_MEMBERS], changes[1 + N_MEMBERS] = {0}, present = 0;
    size_t good = 0;

    while (good + 1 < count && shapwise_results_get(results, good)->error)
        good++;
    for (size_t i = 0; count && i < N_MEMBERS; i++)
        if (!store_member(p, shapwise_results_get(results, good), i, &typical[i]))
            return 0;
    memcpy(words_of(p->block), typical, sizeof typical);
    for (size_t r = 0; r < count; r++) {
        const shapwise_record *record = shapwise_results_get(results, r);
        uint64_t left =
            r ? changed_members(shapwise_results_get(results, r - 1), record) : all_members;
        size_t used = 1;

        for (; left; left &= left - 1) {
            const size_t i = (size_t)__builtin_ctzll(left);
            const uint64_t bit = (uint64_t)1 << i;

            if (!store_member(p, record, i, &words[i]))
                return 0;
            present |= words[i] ? bit : 0;
            changes[0] = words[i] != typical[i] ? changes[0] | bit : changes[0] & ~bit;
        }
        for (left = changes[0]; left; left &= left - 1)
            changes[used++] = words[__builtin_ctzll(left)];
        p->n_features += record->n_features;

        const uint64_t place = append(p->block, changes, used * sizeof *changes);

        if (!place)
            return 0;
        words_of(p->block)[N_MEMBERS + r] = place;
    }
    for (size_t i = 0; i < N_MEMBERS; i++)
        if (!flush_column(p, i))
            return 0;
    return present;
}

static PyObject *names_in(uint64_t mask)
{
    PyObject *names = PySet_New(NULL);

    for (; names && mask; mask &= mask - 1) {
        PyObject *name = PyUnicode_FromString(members[__builtin_ctzll(mask)].name);

        if (!name || PySet_Add(names, name) != 0)
            Py_CLEAR(names);
        Py_DecRef(name);
    }
    return names;
}

static PyObject *pack_results(const shapwise_results *results, PyObject *columns)
{
    PyObject *answer = NULL;
    const Py_ssize_t count = (Py_ssize_t)shapwise_results_count(results);
    packer p = {.block = PyByteArray_FromStringAndSize(NULL, 8 * (N_MEMBERS + count))};

    find_columns(columns, p.columns);
    p.texts = p.block ? PyDict_New() : NULL;

    const uint64_t present = p.texts ? store_records(&p, results) : 0;

    if (!PyErr_Occurred())
        answer = Py_BuildValue("OnnN", p.block, count, (Py_ssize_t)p.n_features, names_in(present));
    Py_DecRef(p.texts);
    Py_DecRef(p.block);
    return answer;
}

static PyObject *pack(native_call *Py_UNUSED(call), PyObject *arguments)
{
    shapwise_results *results;
    PyObject *columns;

    if (!PyArg_ParseTuple(arguments, "O&O!", as_results, &results, &PyDict_Type, &columns))
        return NULL;
    return pack_results(results, columns);
}

/* Lists of texts point to their places until `point_to_texts`. Returns their total length. */
static size_t restore(const uint64_t *block, PyObject *const *columns, size_t number,
                      shapwise_record *record)
{
    const uint64_t *changes = block + block[N_MEMBERS + number];
    const uint64_t mask = *changes++;
    size_t n_texts = 0;

    for (size_t i = 0; i < N_MEMBERS; i++) {
        const member *m = &members[i];
        const uint64_t word = mask >> i & 1 ? *changes++ : block[i];

        if (!is_pointer(m)) {
            copy_scalar((char *)record + m->offset, &word, m->type);
        } else if (word) {
            const void *pointer = (columns[i] ? words_of(columns[i]) : block) + word;

            memcpy((char *)record + m->offset, (const void *)&pointer, sizeof pointer);
            n_texts += m->length && m->type >= TEXT ? length_of(record, m) : 0;
        }
    }
    return n_texts;
}

static const char **point_to_texts(const uint64_t *block, shapwise_record *record,
                                   const char **room)
{
    for (const member *m = members; m < members + N_MEMBERS; m++) {
        const uint32_t *places = m->length && m->type >= TEXT ? items_of(record, m) : NULL;

        if (!places)
            continue;
        memcpy((char *)record + m->offset, (const void *)&room, sizeof room);
        for (size_t i = 0; i < length_of(record, m); i++)
            *room++ = places[i] ? (const char *)(block + places[i]) : NULL;
    }
    return room;
}

static PyObject *unpack_records(native_call *call, PyObject *blocks, PyObject *dict, bool respelt,
                                const int64_t (*chosen)[2], size_t count)
{
    shapwise_record *records = call_alloc(call, count, sizeof *records);
    shapwise_results *results = NULL;
    PyObject *columns[N_MEMBERS];
    size_t n_texts = 0;

    if (!records)
        return NULL;
    find_columns(dict, columns);
    for (size_t r = 0; r < count; r++)
        n_texts += restore(words_of(PyTuple_GetItem(blocks, (Py_ssize_t)chosen[r][0])), columns,
                           (size_t)chosen[r][1], &records[r]);

    PyObject *lists =
        PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((n_texts + 1) * sizeof(char *)));
    PyObject *needed = lists ? Py_BuildValue("(OON)", blocks, dict, lists) : NULL;
    const char **room = needed ? (const char **)PyByteArray_AsString(lists) : NULL;

    for (size_t r = 0; room && r < count; r++)
        room = point_to_texts(words_of(PyTuple_GetItem(blocks, (Py_ssize_t)chosen[r][0])),
                              &records[r], room);
    if (needed &&
        succeeded(call, shapwise_results_borrow(records, count, &results, &call->error)) && respelt)
        succeeded(call, shapwise_results_respell(results, &call->error));

    PyObject *handle = handle_new(RESULTS, results, needed);

    Py_DecRef(needed);
    return handle;
}

static PyObject *unpack(native_call *call, PyObject *arguments)
{
    PyObject *blocks, *columns;
    Py_buffer chosen;
    int respelt;

    if (!PyArg_ParseTuple(arguments, "O!O!y*p", &PyTuple_Type, &blocks, &PyDict_Type, &columns,
                          &chosen, &respelt))
        return NULL;

    PyObject *handle =
        unpack_records(call, blocks, columns, respelt, (const int64_t(*)[2])chosen.buf,
                       (size_t)chosen.len / sizeof(int64_t[2]));

    PyBuffer_Release(&chosen);
    return handle;
}

/* ---- Arrays ---- */

/* The number of a text, or of a value's bytes, in the dict `codes`, which gains it if need be. */
static double code_of(const char *text, item_type type, PyObject *codes, memo memos[N_MEMOS])
{
    memo *seen = &memos[(uintptr_t)text % N_MEMOS];

    if (seen->pointer != text && !PyErr_Occurred()) {
        PyObject *code = PyObject_CallMethod(codes, "setdefault", type == TEXT ? "s#n" : "y#n",
                                             text, (Py_ssize_t)size_of(text, type) - (type == TEXT),
                                             PyDict_Size(codes));

        *seen = (memo){.pointer = text, .place = code ? PyLong_AsUnsignedLongLong(code) : 0};
        Py_DecRef(code);
    }
    return (double)seen->place;
}

static double item_at(const void *items, size_t i, item_type type, PyObject *codes,
                      memo memos[N_MEMOS])
{
    const char *text = type >= TEXT ? ((const char *const *)items)[i] : NULL;

    return type == F64   ? ((const double *)items)[i]
           : type == I64 ? (double)((const int64_t *)items)[i]
           : type == U32 ? (double)((const uint32_t *)items)[i]
           : type == U8  ? (double)((const uint8_t *)items)[i]
           : text        ? code_of(text, type, codes, memos)
                         : NAN;
}

static PyObject *gather(native_call *Py_UNUSED(call), PyObject *arguments)
{
    shapwise_results *results;
    const char *name;
    PyObject *codes;
    const member *m = members;
    memo memos[N_MEMOS] = {0};
    size_t total = 0;

    if (!PyArg_ParseTuple(arguments, "O&sO!", as_results, &results, &name, &PyDict_Type, &codes))
        return NULL;
    while (strcmp(m->name, name) != 0)
        if (++m == members + N_MEMBERS)
            return PyErr_Format(PyExc_ValueError, "a record has no member %s", name);

    const size_t count = shapwise_results_count(results);

    for (size_t r = 0; r < count; r++)
        total += length_of(shapwise_results_get(results, r), m);

    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(total * sizeof(double)));
    double *out = bytes ? (double *)PyByteArray_AsString(bytes) : NULL;

    for (size_t r = 0; out && r < count; r++) {
        const shapwise_record *record = shapwise_results_get(results, r);
        const void *items = items_of(record, m);

        for (size_t i = 0; i < length_of(record, m); i++)
            *out++ = items ? item_at(items, i, m->type, codes, memos) : NAN;
    }
    return bytes;
}

/* ---- Values ---- */

static PyObject *value_to_python(const shapwise_value *value);

static PyObject *container_to_python(const shapwise_value *value, bool list)
{
    PyObject *made = list ? PyList_New(0) : PyDict_New();

    for (shapwise_member at = {0}; made && shapwise_value_next(value, &at);) {
        PyObject *item = value_to_python(at.value);

        if (!item || (list ? PyList_Append(made, item) : PyDict_SetItemString(made, at.key, item)))
            Py_CLEAR(made);
        Py_DecRef(item);
    }
    return made;
}

static PyObject *value_to_python(const shapwise_value *value)
{
    const shapwise_type type = shapwise_value_type(value);
    size_t size;
    const char *text = shapwise_value_text(value, &size);

    switch (type) {
    case SHAPWISE_TYPE_NULL:
        return Py_NewRef(Py_None);
    case SHAPWISE_TYPE_BOOL:
        return PyBool_FromLong(shapwise_value_number(value) != 0);
    case SHAPWISE_TYPE_NUMBER:
        return strpbrk(text, ".eE") ? PyFloat_FromDouble(shapwise_value_number(value))
                                    : PyLong_FromString(text, NULL, 10);
    case SHAPWISE_TYPE_STRING:
        return PyUnicode_FromStringAndSize(text, (Py_ssize_t)size);
    default:
        return container_to_python(value, type == SHAPWISE_TYPE_LIST);
    }
}

static PyObject *values(native_call *Py_UNUSED(call), PyObject *arguments)
{
    const char *bytes;
    Py_ssize_t size;
    PyObject *list = PyArg_ParseTuple(arguments, "y#", &bytes, &size) ? PyList_New(0) : NULL;

    for (size_t at = 0; list && !PyErr_Occurred() && at < (size_t)size;) {
        const shapwise_value *value = (const shapwise_value *)(bytes + at);

        list_append(list, value_to_python(value));
        at += shapwise_value_size(value);
    }
    return list;
}

/* ---- Files ---- */

typedef struct {
    PyObject *blocks, *columns;
} loading;

static shapwise_status pack_batch(void *context, const shapwise_results *batch,
                                  shapwise_error *error)
{
    const loading *into = context;

    (void)error;
    if (callback_enter())
        list_append(into->blocks, pack_results(batch, into->columns));
    return callback_leave() ? SHAPWISE_CALLBACK : SHAPWISE_OK;
}

static PyObject *load_results(native_call *call, PyObject *arguments)
{
    const char *path;
    shapwise_options *options;
    loading into;

    if (!PyArg_ParseTuple(arguments, "yO&O!", &path, as_options, &options, &PyDict_Type,
                          &into.columns) ||
        !(into.blocks = PyList_New(0)))
        return NULL;
    call_begin(call);
    call_end(call, shapwise_results_stream(path, options, pack_batch, &into, &call->error));
    return into.blocks;
}

static int write_in_python(void *sink, const char *bytes, size_t size)
{
    if (callback_enter())
        Py_DecRef(PyObject_CallFunction(sink, "y#", bytes, (Py_ssize_t)size));
    return callback_leave();
}

/* Frees `*batch`, and takes the next, which is NULL for None. False at the end, and on failure. */
static bool next_batch(PyObject *batches, PyObject **batch, shapwise_results **results)
{
    const bool ok = callback_enter();

    Py_CLEAR(*batch);
    *results = NULL;
    if (ok && (*batch = PyIter_Next(batches)) && *batch != Py_None)
        as_results(*batch, (void *)results);
    return !callback_leave() && *batch;
}

static PyObject *write_results(native_call *call, PyObject *arguments)
{
    PyObject *batches, *sink, *batch = NULL;
    shapwise_options *options;
    shapwise_results *results = NULL;
    shapwise_writer *writer = NULL;
    int as_values = 0;

    if (!PyArg_ParseTuple(arguments, "OO&O|p", &batches, as_options, &options, &sink, &as_values))
        return NULL;
    call_begin(call);

    shapwise_status status = (as_values ? shapwise_writer_create_values : shapwise_writer_create)(
        options, write_in_python, sink, &writer, &call->error);

    while (status == SHAPWISE_OK && next_batch(batches, &batch, &results))
        status = results ? shapwise_writer_write(writer, results, 0,
                                                 shapwise_results_count(results), &call->error)
                         : shapwise_writer_compare(writer, &call->error);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(writer, &call->error);
    shapwise_writer_free(writer);
    call_end(call, status);
    Py_DecRef(batch);
    Py_RETURN_NONE;
}

const native_function result_functions[] = {{"pack", pack},
                                            {"unpack", unpack},
                                            {"gather", gather},
                                            {"values", values},
                                            {"load_results", load_results},
                                            {"write", write_results},
                                            {0}};

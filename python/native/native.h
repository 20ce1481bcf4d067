/* shapwise._native: the C library for the Python package. _native.pyi documents each function. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <string.h>

#include "shapwise.h"

/* ---- module.c: a call from Python ---- */

typedef struct native_call {
    struct native_call *outer; /* a callback may call the library again */
    PyThreadState *thread;     /* NULL unless the GIL has been released */
    PyObject *progress;        /* None, or called with (stage, fraction) */
    double reported_at;
    PyObject *memory; /* a list: the arguments, and what call_alloc gave */
    shapwise_error error;
} native_call;

/* If `run` leaves an exception set, what it returns is dropped. */
typedef struct {
    const char *name;
    PyObject *(*run)(native_call *call, PyObject *arguments);
} native_function;

/* Zeroed memory that lasts as long as `call->memory`. NULL, with an exception set, on failure. */
void *call_alloc(native_call *call, size_t count, size_t size);

/* False, with an exception set, on failure. A callback's own exception comes out unchanged. */
bool succeeded(native_call *call, shapwise_status status);

/* Long work runs between these, without the GIL. The answer is that of `succeeded`. */
void call_begin(native_call *call);
bool call_end(native_call *call, shapwise_status status);

/* Whether the running call was given a function for its progress. */
bool call_shows_progress(void);

void list_append(PyObject *list, PyObject *item); /* takes over `item`, which may be NULL */

/* The library's callbacks run between these. `enter` is false if an earlier one failed. */
bool callback_enter(void);
int callback_leave(void);

/* Copies a buffer of `least` to `most` bytes, and returns its size. Takes over `answer`, which may
 * be NULL. On failure an exception is set. */
size_t copy_answer(PyObject *answer, void *output, size_t least, size_t most);

/* `scorer` is a tuple: a function from bytes to scores, an input's size, and its count of scores.
 */
int call_scorer(PyObject *scorer, const void *inputs, size_t count, double *scores);

/* ---- module.c: the library's objects, as capsules ---- */

typedef enum { OPTIONS, MODEL, ROWS, READER, EXPLAINER, RESULTS } handle_kind;

/* Takes over `object`, and keeps `needed`, which may be NULL, alive as long. */
PyObject *handle_new(handle_kind kind, void *object, PyObject *needed);

/* "O&" converters. None gives NULL, which the library refuses where it needs the object. */
int as_options(PyObject *capsule, void *out);
int as_model(PyObject *capsule, void *out);
int as_rows(PyObject *capsule, void *out);
int as_reader(PyObject *capsule, void *out);
int as_explainer(PyObject *capsule, void *out);
int as_results(PyObject *capsule, void *out);

typedef struct {
    void *items; /* pointers, which last as long as the call's memory */
    size_t count;
} native_list;

/* From a tuple to a native_list. None gives NULL items. */
int as_texts(PyObject *tuple, void *out);
int as_models(PyObject *tuple, void *out);
int as_result_sets(PyObject *tuple, void *out);

shapwise_status download_in_python(shapwise_download *job, shapwise_error *error);

/* Each file's functions, ending with an empty entry. */
extern const native_function model_functions[], text_function_functions[], row_functions[],
    explain_functions[], result_functions[], reason_functions[], sparse_functions[];

#endif

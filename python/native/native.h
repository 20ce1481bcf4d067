/* shapwise._native: the C library for the Python package. _native.pyi documents each function. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <string.h>

#include "shapwise.h"

/* ---- module.c: a call into the library, with the GIL released ---- */

typedef struct native_call {
    struct native_call *outer; /* a callback may call the library again */
    PyThreadState *thread;
    PyObject *progress; /* None, or called with (stage, fraction) */
    double reported_at;
    shapwise_error error;
} native_call;

void call_begin(native_call *call, PyObject *progress);

/* False, with an exception set, on failure. A callback's own exception comes out unchanged. */
bool call_end(native_call *call, shapwise_status status);

/* The same, for a quick call that kept the GIL. */
bool succeeded(shapwise_status status, shapwise_error *error);
PyObject *none_if(bool ok);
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

/* Points `context` at a copy of a callback's struct. The result keeps it and `callee` alive. */
PyObject *context_new(const void *callback, size_t size, PyObject *callee, void **context);

/* "O&" converters. None gives NULL, which the library refuses where it needs the object. */
int as_options(PyObject *capsule, void *out);
int as_model(PyObject *capsule, void *out);
int as_rows(PyObject *capsule, void *out);
int as_reader(PyObject *capsule, void *out);
int as_explainer(PyObject *capsule, void *out);
int as_results(PyObject *capsule, void *out);
int as_text(PyObject *string, void *out);

/* A tuple's items, each through a converter that gives a pointer. They live as long as the tuple.
 * NULL on failure; free with PyMem_Free. */
void *pointers_of(PyObject *tuple, int (*convert)(PyObject *, void *), size_t *count);

/* Each file's functions, ending with an empty entry. */
extern PyMethodDef model_functions[], text_function_functions[], row_functions[],
    explain_functions[], result_functions[];

#endif

#include "native.h"

#include <time.h>

/* The library calls back only on the thread that called it. */
static _Thread_local native_call *current;

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void call_begin(native_call *call, PyObject *progress)
{
    call->outer = current;
    call->progress = progress;
    call->reported_at = seconds_now();
    current = call;
    call->thread = PyEval_SaveThread();
}

bool call_end(native_call *call, shapwise_status status)
{
    PyEval_RestoreThread(call->thread);
    current = call->outer;
    return succeeded(status, &call->error);
}

bool succeeded(shapwise_status status, const shapwise_error *error)
{
    if (PyErr_Occurred())
        return false;
    if (status != SHAPWISE_OK)
        PyErr_SetString(status == SHAPWISE_NO_MEMORY ? PyExc_MemoryError
                        : status == SHAPWISE_IO      ? PyExc_OSError
                                                     : PyExc_ValueError,
                        error->message);
    return status == SHAPWISE_OK;
}

bool callback_enter(void)
{
    PyEval_RestoreThread(current->thread);
    return !PyErr_Occurred() && PyErr_CheckSignals() == 0;
}

int callback_leave(void)
{
    const bool failed = PyErr_Occurred() != NULL;

    current->thread = PyEval_SaveThread();
    return failed;
}

int report_progress(void *unused, const char *stage, double fraction)
{
    const double now = seconds_now();

    (void)unused;
    if (!current || now - current->reported_at < 0.1) /* taking the GIL can mean a wait */
        return 0;
    current->reported_at = now;
    if (callback_enter() && current->progress != Py_None)
        Py_DecRef(PyObject_CallFunction(current->progress, "sd", stage, fraction));
    return callback_leave();
}

size_t copy_answer(PyObject *answer, void *output, size_t least, size_t most)
{
    Py_buffer view;
    size_t size = 0;

    if (answer && PyObject_GetBuffer(answer, &view, PyBUF_SIMPLE) == 0) {
        size = (size_t)view.len;
        if (size >= least && size <= most)
            memcpy(output, view.buf, size);
        else
            PyErr_Format(PyExc_ValueError, "the function gave %zu bytes, not %zu", size, most);
        PyBuffer_Release(&view);
    }
    Py_DecRef(answer);
    return PyErr_Occurred() ? 0 : size;
}

int call_with_bytes(PyObject *function, const void *input, size_t input_size, void *output,
                    size_t output_size)
{
    if (callback_enter()) {
        /* A copy, since the function may keep or change what it is given. */
        PyObject *copy = PyByteArray_FromStringAndSize(input, (Py_ssize_t)input_size);
        PyObject *answer = copy ? PyObject_CallFunctionObjArgs(function, copy, NULL) : NULL;

        copy_answer(answer, output, output_size, output_size);
        Py_DecRef(copy);
    }
    return callback_leave();
}

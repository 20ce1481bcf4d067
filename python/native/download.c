/* Lends the library the package's downloader. */
#include "native.h"

static void ask_package(shapwise_download *job, shapwise_error *error)
{
    PyObject *module = PyImport_ImportModule("shapwise._download");
    PyObject *answer =
        module ? PyObject_CallMethod(module, "fetch", "sNsssii", job->endpoint,
                                     PyUnicode_DecodeFSDefault(job->cache), job->model,
                                     job->revision, job->file, job->hurry, !call_shows_progress())
               : NULL;
    const char *commit, *refusal, *failure;

    if (answer && PyArg_ParseTuple(answer, "isss", &job->status, &commit, &refusal, &failure)) {
        PyOS_snprintf(job->commit, sizeof job->commit, "%s", commit);
        PyOS_snprintf(job->refusal, sizeof job->refusal, "%s", refusal);
        PyOS_snprintf(error->message, sizeof error->message, "%s", failure);
    }
    Py_DecRef(answer);
    Py_DecRef(module);
}

shapwise_status download_in_python(shapwise_download *job, shapwise_error *error)
{
    if (callback_enter())
        ask_package(job, error);
    return callback_leave() ? SHAPWISE_CANCELLED : *error->message ? SHAPWISE_IO : SHAPWISE_OK;
}

#include "amortized/checkpoint.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "amortized/sealed.h"
#include "base/file.h"

enum { MAX_TENSORS = SW_FITS * (1 + 2 * SW_MAX_LEARNERS) };

static const sw_sealed_format format = {"shapwise-checkpoint", "1", "a checkpoint",
                                        "train without --resume to start again"};

shapwise_status sw_checkpoint_name(const char *output, sw_arena *arena, const char **path,
                                   shapwise_error *error)
{
    char real[PATH_MAX];
    struct stat facts;
    const bool linked = lstat(output, &facts) == 0 && S_ISLNK(facts.st_mode);

    *path = NULL;
    if (access(output, F_OK) == 0 && !sw_is_file(output))
        return SHAPWISE_OK;

    /* Beside the file itself, and not beside a link such as /dev/stdout. */
    const char *place =
        sw_arena_printf(arena, "%s.checkpoint", linked && realpath(output, real) ? real : output);

    if (!place)
        return sw_no_memory(error);
    if (lstat(place, &facts) == 0 && !sw_file_has_format(place, format.name))
        return sw_fail(error, SHAPWISE_IO,
                       "%s is not a checkpoint, and training needs its name for one; move it, or "
                       "choose another output",
                       place);
    *path = place;
    return SHAPWISE_OK;
}

void sw_checkpoint_remove(const char *path)
{
    if (path && sw_file_has_format(path, format.name))
        (void)unlink(path);
}

static size_t list_tensors(const sw_fit *fits, sw_arena *arena, sw_tensor_source *tensors)
{
    size_t count = 0;

    for (size_t f = 0; f < SW_FITS; f++) {
        tensors[count++] = (sw_tensor_source){sw_arena_printf(arena, "%zu.clock", f),
                                              SW_DTYPE_F64,
                                              1,
                                              {sizeof(sw_fit_clock) / sizeof(double)},
                                              &fits[f].clock};
        for (size_t i = 0; i < fits[f].n_learners; i++) {
            const sw_network *network = &fits[f].networks[i];

            tensors[count++] =
                (sw_tensor_source){sw_arena_printf(arena, "%zu.%zu.parameters", f, i),
                                   SW_DTYPE_F32,
                                   1,
                                   {network->n_parameters},
                                   network->parameters};
            tensors[count++] = (sw_tensor_source){sw_arena_printf(arena, "%zu.%zu.memories", f, i),
                                                  SW_DTYPE_F32,
                                                  1,
                                                  {SW_MEMORY_KINDS * network->n_parameters},
                                                  fits[f].memories[i]};
        }
    }
    return count;
}

shapwise_status sw_checkpoint_save(const sw_fit fits[SW_FITS], const char *key, const char *path,
                                   shapwise_error *error)
{
    if (!path)
        return SHAPWISE_OK;

    sw_arena arena = {0};
    sw_tensor_source tensors[MAX_TENSORS];
    const size_t count = list_tensors(fits, &arena, tensors);
    const shapwise_status status = arena.failed
                                       ? sw_no_memory(error)
                                       : sw_sealed_save(&format, key, tensors, count, path, error);

    sw_arena_free(&arena);
    return status;
}

static bool is_count(double number)
{
    return number >= 0 && number < 0x1p53;
}

shapwise_status sw_checkpoint_load(const char *path, const char *key, sw_fit fits[SW_FITS],
                                   shapwise_error *error)
{
    sw_arena arena = {0};
    sw_tensor_source tensors[MAX_TENSORS];
    sw_sealed file;
    const size_t count = list_tensors(fits, &arena, tensors);
    shapwise_status status = sw_sealed_open(&format, path, &file, error);

    if (status == SHAPWISE_OK && arena.failed)
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK && strcmp(file.note, key) != 0)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "%s comes from a run with another model, rows, options, release or "
                         "processor; repeat that run, or train without --resume",
                         path);
    for (size_t i = 0; i < count && status == SHAPWISE_OK; i++)
        status = sw_safetensors_read(file.tensors, tensors[i].name, tensors[i].dtype,
                                     tensors[i].shape[0], (void *)tensors[i].items, error);
    for (size_t f = 0; f < SW_FITS && status == SHAPWISE_OK; f++)
        if (!is_count(fits[f].clock.epoch) || !is_count(fits[f].clock.position))
            status = sw_sealed_damaged(&format, path, "its clock is impossible", error);
    sw_sealed_close(&file);
    sw_arena_free(&arena);
    return status;
}

#include "amortized/checkpoint.h"

#include <string.h>

#include "amortized/sealed.h"

enum { MAX_TENSORS = SW_FITS * (1 + 2 * SW_MAX_LEARNERS) };

static const sw_sealed_format format = {"shapwise-checkpoint", "1", "a checkpoint",
                                        "train without --resume to start again"};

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

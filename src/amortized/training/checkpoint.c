/* Saving and restoring the fits. A checkpoint serves only the run and the release that wrote it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amortized/file_container.h"
#include "amortized/training/train.h"
#include "base/file.h"
#include "base/system/process.h"

enum { MAX_TENSORS = SW_FITS * (1 + 2 * SW_MAX_LEARNERS), SECONDS_A_CHECKPOINT = 5 };

static const sw_container_format format = {"shapwise-checkpoint", '1', "a checkpoint",
                                           "train without --resume to start again"};

static shapwise_status name_checkpoint(sw_trainer *t, shapwise_error *error)
{
    const char *output = t->given->path;
    char real[SW_PATH_SIZE];
    const bool linked = sw_facts_of_name(output).kind == SW_LINK;

    if (sw_facts_of_path(output).kind && !sw_is_file(output))
        return SHAPWISE_OK;

    /* Beside the file itself, and not beside a link such as /dev/stdout. */
    const char *place = sw_arena_printf(&t->trained.arena, "%s.checkpoint",
                                        linked && sw_path_resolve(output, real) ? real : output);

    if (!place)
        return sw_no_memory(error);
    if (sw_facts_of_name(place).kind && !sw_file_has_format(place, format.name))
        return sw_fail(error, SHAPWISE_IO,
                       "%s is not a checkpoint, and training needs its name for one; move it, or "
                       "choose another output",
                       place);
    t->checkpoint = place;
    return SHAPWISE_OK;
}

void sw_checkpoint_remove(const sw_trainer *trainer)
{
    if (trainer->checkpoint && sw_file_has_format(trainer->checkpoint, format.name))
        (void)sw_remove(trainer->checkpoint);
}

typedef struct {
    size_t count;
    sw_tensor_source items[MAX_TENSORS];
    char names[MAX_TENSORS][sizeof "255"]; /* their numbers */
} tensor_list;

static void add_tensor(tensor_list *list, sw_dtype dtype, size_t size, const void *numbers)
{
    char *name = list->names[list->count];

    (void)snprintf(name, sizeof *list->names, "%d", (uint8_t)list->count);
    list->items[list->count++] = (sw_tensor_source){name, dtype, 1, {size}, numbers};
}

static void list_tensors(const sw_fit *fits, tensor_list *list)
{
    for (const sw_fit *fit = fits; fit < fits + SW_FITS; fit++) {
        add_tensor(list, SW_DTYPE_F64, sizeof fit->progress / sizeof(double), &fit->progress);
        for (size_t i = 0; i < fit->n_learners; i++) {
            const size_t size = fit->networks[i].n_parameters;

            add_tensor(list, SW_DTYPE_F32, size, fit->networks[i].parameters);
            add_tensor(list, SW_DTYPE_F32, SW_OPTIMISER_ARRAYS * size, fit->optimiser[i]);
        }
    }
}

shapwise_status sw_checkpoint_save(sw_trainer *t, bool now, shapwise_error *error)
{
    tensor_list list = {0};

    if (!t->checkpoint || (!now && sw_seconds_now() - t->saved_at < SECONDS_A_CHECKPOINT))
        return SHAPWISE_OK;
    t->saved_at = sw_seconds_now();
    list_tensors(t->fits, &list);
    return sw_container_save(&format, t->key, list.items, list.count, t->checkpoint, error);
}

static bool is_count(double number)
{
    return number >= 0 && number < 0x1p53;
}

/* Overwrites new fits. */
static shapwise_status load(const char *path, const char *key, sw_fit fits[SW_FITS],
                            shapwise_error *error)
{
    tensor_list list = {0};
    sw_container file;
    shapwise_status status = sw_container_open(&format, path, &file, error);

    list_tensors(fits, &list);
    if (status == SHAPWISE_OK && strcmp(file.description, key) != 0)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "%s comes from a run with another model, rows, options, release or "
                         "processor; repeat that run, or train without --resume",
                         path);
    for (const sw_tensor_source *at = list.items;
         at < list.items + list.count && status == SHAPWISE_OK; at++)
        status = sw_safetensors_read(file.tensors, at->name, at->dtype, at->shape[0],
                                     (void *)at->items, error);
    for (size_t f = 0; f < SW_FITS && status == SHAPWISE_OK; f++)
        if (!is_count(fits[f].progress.epoch) || !is_count(fits[f].progress.position))
            status = sw_container_damaged(&format, path, "its epoch is impossible", error);
    sw_container_close(&file);
    return status;
}

/* All that decides the result. Scores are rounded, since a function's last bits may wander. */
static const char *identify_run(sw_trainer *t)
{
    const sw_preset *r = &t->given->preset;
    const sw_examples *e = &t->examples;
    const double settings[] = {(double)r->surrogate.epochs,
                               (double)r->surrogate.batch,
                               r->surrogate.rate,
                               (double)r->explainer.epochs,
                               r->explainer.rate,
                               (double)r->explainer.width,
                               r->level};
    uint64_t hash = sw_hash(r->seed, settings, sizeof settings);

    hash = sw_hash(hash, e->cells, e->n_rows * e->n_columns * sizeof *e->cells);
    for (size_t i = 0; i < e->n_rows * e->n_scores; i++)
        hash = sw_hash(hash, &(float){(float)e->scores[i]}, sizeof(float));
    return sw_arena_printf(&t->trained.arena, "%s %s %s %016" PRIx64, SHAPWISE_VERSION,
                           sw_isa_name(t->isa), r->name, hash);
}

shapwise_status sw_checkpoint_begin(sw_trainer *t, shapwise_error *error)
{
    const shapwise_status status = name_checkpoint(t, error);

    if (status != SHAPWISE_OK)
        return status;
    t->key = identify_run(t);
    t->saved_at = sw_seconds_now();
    if (!t->key)
        return sw_no_memory(error);
    if (!t->checkpoint || !sw_is_file(t->checkpoint))
        return sw_checkpoint_save(t, true, error);
    return t->given->resume ? load(t->checkpoint, t->key, t->fits, error) : SHAPWISE_OK;
}

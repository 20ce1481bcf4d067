/* From a model's name to a local folder, through huggingface_hub's cache and variables.
 * It takes two steps, so that an unsuitable model is refused before its weights are fetched. */
#ifndef SW_HUB_HUB_H
#define SW_HUB_HUB_H

#include "base/memory.h"
#include "base/pool.h"

typedef struct {
    const char *name, *folder;
    const char *revision, *commit; /* NULL for a plain folder */
    bool online;                   /* whether the hub answered */
} sw_hub_model;

/* Finds a folder or a hub name, and fetches config.json alone. `revision` may be NULL. Without the
 * network, the cache serves. The strings live in `arena`. */
shapwise_status sw_hub_find(const char *name, const char *revision, const sw_work *work,
                            sw_arena *arena, sw_hub_model *model, shapwise_error *error);

/* Fetch what the folder still lacks. They do nothing for a plain folder. The settings are those
 * that say what a checkpoint is: an adapter's, and sentence-transformers'. */
shapwise_status sw_hub_fetch_settings(const sw_hub_model *model, const sw_work *work,
                                      shapwise_error *error);
shapwise_status sw_hub_fetch_tokenizer(const sw_hub_model *model, const sw_work *work,
                                       shapwise_error *error);
shapwise_status sw_hub_fetch_weights(const sw_hub_model *model, const sw_work *work,
                                     shapwise_error *error);

/* The same for one file, which may lie in a subfolder. It is no failure if the model has none. */
shapwise_status sw_hub_fetch_file(const sw_hub_model *model, const char *file, const sw_work *work,
                                  shapwise_error *error);

#endif

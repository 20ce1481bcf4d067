#include "text/checkpoint.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

/* transformers applies an adapter that it finds, so the weights alone would be another model. */
static shapwise_status refuse_adapter(const char *name, const char *folder, sw_arena *arena,
                                      shapwise_error *error)
{
    const char *path = sw_arena_printf(arena, "%s/adapter_config.json", folder);

    if (path && sw_is_file(path))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s holds a PEFT adapter; save the result of its merge_and_unload() in a "
                       "new folder, or explain the loaded model from Python",
                       name);
    return path ? SHAPWISE_OK : sw_no_memory(error);
}

shapwise_status sw_checkpoint_fetch(const char *name, const char *revision, sw_head head,
                                    const sw_work *work, sw_arena *arena, sw_hub_model *checkpoint,
                                    shapwise_error *error)
{
    shapwise_status status = sw_hub_find(name, revision, work, arena, checkpoint, error);

    if (status == SHAPWISE_OK)
        status = refuse_adapter(name, checkpoint->folder, arena, error);
    if (status == SHAPWISE_OK)
        status = sw_encoder_check(checkpoint->folder, head, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_tokenizer(checkpoint, work, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_weights(checkpoint, work, error);
    return status;
}

static shapwise_status digest_checkpoint(const char *folder, const sw_encoder_facts *facts,
                                         sw_arena *arena, sw_buffer *text, shapwise_error *error)
{
    static const char *const settings[] = {"config.json",
                                           "tokenizer.json",
                                           "tokenizer_config.json",
                                           "special_tokens_map.json",
                                           "added_tokens.json",
                                           "vocab.txt",
                                           "vocab.json",
                                           "merges.txt",
                                           "config_sentence_transformers.json",
                                           "sentence_bert_config.json"};
    char digest[SW_DIGEST_SIZE];
    sw_sha256 sum = {0};
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(settings); i++) {
        const char *path = sw_arena_printf(arena, "%s/%s", folder, settings[i]);

        if (path && sw_is_file(path))
            status = sw_sha256_add_file(&sum, path, error);
    }
    for (size_t i = 0; status == SHAPWISE_OK && i < facts->n_weight_files; i++)
        status = sw_sha256_add_file(&sum, facts->weight_files[i], error);

    const shapwise_status finished = sw_sha256_finish(&sum, digest, error);

    sw_buffer_add_text(text, digest);
    return status == SHAPWISE_OK ? finished : status;
}

shapwise_status sw_checkpoint_identify(const sw_hub_model *checkpoint,
                                       const sw_encoder_facts *facts, sw_arena *arena,
                                       const char **id, shapwise_error *error)
{
    sw_buffer text = {0};
    shapwise_status status = SHAPWISE_OK;

    if (checkpoint->commit)
        sw_buffer_add_text(&text, checkpoint->commit);
    else
        status = digest_checkpoint(checkpoint->folder, facts, arena, &text, error);
    *id = sw_buffer_move(&text, arena);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

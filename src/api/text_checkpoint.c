#include "api/text_checkpoint.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"

shapwise_status sw_checkpoint_fetch(const char *name, const char *revision, sw_head head,
                                    const sw_work *work, sw_arena *arena, sw_hub_model *checkpoint,
                                    shapwise_error *error)
{
    shapwise_status status = sw_hub_find(name, revision, work, arena, checkpoint, error);

    if (status == SHAPWISE_OK)
        status = sw_encoder_check(checkpoint->folder, head, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_tokenizer(checkpoint, work, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_weights(checkpoint, work, error);
    return status;
}

/* Piece by piece, so that the weights are not in memory twice. */
static shapwise_status digest_file(EVP_MD_CTX *digest, const char *path, shapwise_error *error)
{
    char piece[1 << 15];
    FILE *file = fopen(path, "rb");
    shapwise_status status = SHAPWISE_OK;

    if (!file)
        return sw_fail_io(error, "read", path);
    while (status == SHAPWISE_OK && !feof(file)) {
        const size_t size = fread(piece, 1, sizeof piece, file);

        if (ferror(file))
            status = sw_fail_io(error, "read", path);
        else if (!EVP_DigestUpdate(digest, piece, size))
            status = sw_no_memory(error);
    }
    fclose(file);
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
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    shapwise_status status =
        digest && EVP_DigestInit(digest, EVP_sha256()) ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(settings); i++) {
        const char *path = sw_arena_printf(arena, "%s/%s", folder, settings[i]);

        if (path && sw_is_file(path))
            status = digest_file(digest, path, error);
    }
    for (size_t i = 0; status == SHAPWISE_OK && i < facts->n_weight_files; i++)
        status = digest_file(digest, facts->weight_files[i], error);
    if (status == SHAPWISE_OK && !EVP_DigestFinal(digest, sum, &length))
        status = sw_no_memory(error);
    EVP_MD_CTX_free(digest);
    sw_buffer_add_text(text, "sha256:");
    for (unsigned i = 0; i < length; i++)
        sw_buffer_printf(text, "%02x", sum[i]);
    return status;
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

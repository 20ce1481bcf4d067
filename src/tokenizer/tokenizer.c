/* Loading a tokenizer, and what it can tell of ids. */
#include <string.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "tokenizer/parts.h"

/* Older files leave the type out, so it is told by the model's members. */
static const char *model_type(const sw_tokenizer_loader *loader)
{
    const json_object *settings = sw_json_get(loader->pipeline, "model");
    const char *type = "WordLevel";

    if (loader->merges)
        type = sw_bpe.name;
    else if (json_object_is_type(loader->vocab, json_type_array))
        type = sw_unigram.name;
    else if (sw_json_get(settings, "continuing_subword_prefix"))
        type = sw_wordpiece.name;
    return sw_json_get_string(settings, "type", type);
}

static bool read_model(sw_tokenizer_loader *loader)
{
    static const sw_subword_model *const models[] = {&sw_wordpiece, &sw_bpe, &sw_unigram};
    sw_tokenizer *tokenizer = loader->tokenizer;
    const char *type = model_type(loader);

    if (!loader->vocab)
        return sw_damaged(loader, "it has no vocabulary");
    for (size_t i = 0; i < SW_LENGTH(models); i++)
        if (strcmp(type, models[i]->name) == 0)
            tokenizer->model = models[i];
    if (!tokenizer->model)
        return sw_unsupported(loader, "model", type);

    const bool byte_level = tokenizer->pre_tokenizer.second == SW_SPLIT_BYTE_LEVEL;

    if (byte_level != (tokenizer->model == &sw_bpe))
        return sw_unsupported(loader, byte_level ? "byte-level model" : "character-level model",
                              type);
    return sw_vocabulary_read(loader) &&
           tokenizer->model->load(loader, sw_json_get(loader->pipeline, "model"));
}

/* NULL if no piece has this id. */
static const char *piece_of(const sw_tokenizer *tokenizer, int32_t id)
{
    if (id < 0 || (size_t)id >= tokenizer->facts.vocabulary_size)
        return NULL;
    if (tokenizer->added_by_id[id])
        return tokenizer->added_by_id[id]->content;
    return (size_t)id < tokenizer->vocabulary.size ? tokenizer->vocabulary.pieces[id] : NULL;
}

static int32_t find_unknown(const sw_tokenizer *tokenizer, const sw_tokenizer_loader *loader)
{
    const json_object *settings = sw_json_get(loader->pipeline, "model");
    const char *piece = sw_json_get_string(settings, "unk_token", NULL);

    return piece ? sw_vocabulary_find(&tokenizer->vocabulary, piece)
                 : (int32_t)sw_json_get_integer(settings, "unk_id",
                                                tokenizer->added.roles[SW_ROLE_UNK]);
}

static void find_facts(sw_tokenizer *tokenizer, const sw_tokenizer_loader *loader)
{
    const double limit = sw_json_get_number(loader->config, "model_max_length",
                                            sw_json_get_number(loader->config, "max_len", 0));
    const json_object *truncation = sw_json_get(loader->pipeline, "truncation");
    const char *side = sw_json_get_string(loader->config, "truncation_side",
                                          sw_json_get_string(truncation, "direction", "right"));
    sw_tokenizer_facts *facts = &tokenizer->facts;

    facts->cuts_start = strcmp(side, "left") == 0 || strcmp(side, "Left") == 0;
    tokenizer->unknown_id = find_unknown(tokenizer, loader);
    facts->kind = tokenizer->model->name;
    facts->mask_id = tokenizer->added.roles[SW_ROLE_MASK];
    facts->model_max_length = limit >= 1 && limit <= INT32_MAX ? (size_t)limit : SIZE_MAX;
    for (size_t pair = 0; pair < 2; pair++)
        for (size_t i = 0; i < tokenizer->templates[pair].count; i++)
            facts->n_types =
                sw_max_size(facts->n_types, tokenizer->templates[pair].slots[i].type + 1U);
    for (size_t id = 0; id < facts->vocabulary_size; id++) {
        const char *piece = piece_of(tokenizer, (int32_t)id);

        facts->fingerprint =
            sw_hash(facts->fingerprint, piece ? piece : "", piece ? strlen(piece) + 1 : 0);
    }
}

shapwise_status sw_tokenizer_load(const char *folder, sw_tokenizer **tokenizer,
                                  shapwise_error *error)
{
    sw_tokenizer *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);

    sw_tokenizer_loader loader = {folder, made, &made->arena, .error = error};

    if (sw_tokenizer_files_read(&loader) && sw_normalizer_read(&loader) &&
        sw_pre_tokenizer_read(&loader) && read_model(&loader) && sw_added_read(&loader) &&
        sw_templates_read(&loader)) {
        find_facts(made, &loader);
        *tokenizer = made;
    } else {
        sw_tokenizer_free(made);
    }
    sw_tokenizer_files_free(&loader);
    return loader.status;
}

void sw_tokenizer_free(sw_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    sw_pre_tokenizer_free(&tokenizer->pre_tokenizer);
    sw_arena_free(&tokenizer->arena);
    sw_free(tokenizer);
}

const sw_tokenizer_facts *sw_tokenizer_describe(const sw_tokenizer *tokenizer)
{
    return &tokenizer->facts;
}

bool sw_tokenizer_is_special(const sw_tokenizer *tokenizer, int32_t id)
{
    return !piece_of(tokenizer, id) ||
           (tokenizer->added_by_id[id] && tokenizer->added_by_id[id]->special);
}

/* Appends `whole` without the white space at its ends, and frees it. */
static void move_trimmed(sw_buffer *whole, sw_buffer *text)
{
    const char *bytes = sw_buffer_text(whole);
    const size_t start = sw_skip_spaces(bytes, 0, whole->size);

    sw_buffer_add(text, bytes + start, sw_skip_spaces_back(bytes, start, whole->size) - start);
    text->failed |= whole->failed;
    sw_buffer_free(whole);
}

void sw_tokenizer_spell(const sw_tokenizer *tokenizer, const char *word, sw_buffer *spelling)
{
    sw_buffer normal = {0};

    sw_normalizer_spell(tokenizer->normalizer, word, &normal);
    move_trimmed(&normal, spelling);
}

/* Appends `bytes`, with U+FFFD for each run that is not UTF-8. */
static void add_mended(sw_buffer *text, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        const size_t valid = sw_utf8_valid_size(bytes + at, size - at);

        sw_buffer_add(text, bytes + at, valid);
        at += valid;
        if (at < size)
            sw_buffer_add_text(text, "\xEF\xBF\xBD");
        do
            at++;
        while (at < size && sw_utf8_continues(bytes[at]));
    }
}

void sw_tokenizer_decode(const sw_tokenizer *tokenizer, const int32_t *ids, size_t count,
                         sw_buffer *text)
{
    sw_buffer bytes = {0}, mended = {0};

    for (size_t i = 0; i < count; i++) {
        const char *piece = piece_of(tokenizer, ids[i]);

        if (piece && tokenizer->added_by_id[ids[i]])
            sw_buffer_printf(&bytes, " %s", piece);
        else if (piece)
            tokenizer->model->decode(tokenizer->state, piece, &bytes);
    }
    add_mended(&mended, sw_buffer_text(&bytes), bytes.size);
    move_trimmed(&mended, text);
    text->failed |= bytes.failed;
    sw_buffer_free(&bytes);
}

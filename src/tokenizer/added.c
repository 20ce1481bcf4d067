/* Added tokens, such as [SEP]: gathering them from the files, and finding them in a text. */
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/parts.h"

enum { MAX_ADDED_TOKENS = 1 << 18 };

static const char *const role_names[SW_N_ROLES] = {"unk_token", "sep_token", "pad_token",
                                                   "cls_token", "mask_token"};
static const char *const other_roles[] = {"bos_token", "eos_token"};
static const char *const role_lists[] = {"additional_special_tokens", "extra_special_tokens"};

/* Four files can name a token. Each is gathered once, by its content. */
typedef struct {
    const sw_tokenizer_loader *loader;
    const sw_vocabulary *vocabulary;
    sw_added_tokens *added;
    sw_map places;
    int64_t next_id, end_of_ids; /* the first after all that are known so far, and the limit */
    bool damaged;
} gathering;

static sw_added_token *find_gathered(const gathering *job, const char *content)
{
    const int32_t place = sw_map_get(&job->places, content, strlen(content));

    return place >= 0 ? &job->added->items[place] : NULL;
}

/* Adds or redefines a token. `id` counts only for content that the vocabulary lacks. */
static sw_added_token *define(gathering *job, const char *content, int64_t id,
                              const json_object *flags, bool special)
{
    const size_t size = strlen(content);
    const int32_t known = sw_vocabulary_find(job->vocabulary, content);
    sw_added_token *token = find_gathered(job, content);

    id = known >= 0 ? known : id;
    if (id < 0 || id >= job->end_of_ids || size > SW_MAX_PIECE_SIZE ||
        sw_utf8_valid_size(content, size) < size) {
        job->damaged = true;
        return NULL;
    }
    if (!token) {
        sw_map_set(&job->places, content, size, (int32_t)job->added->count);
        token = &job->added->items[job->added->count++];
    }
    job->next_id = id < job->next_id ? job->next_id : id + 1;
    special = sw_json_get_bool(flags, "special", special);
    *token = (sw_added_token){.content = sw_arena_strdup(job->loader->arena, content),
                              .id = (int32_t)id,
                              .special = special,
                              .normalized = sw_json_get_bool(flags, "normalized", !special),
                              .single_word = sw_json_get_bool(flags, "single_word", false),
                              .lstrip = sw_json_get_bool(flags, "lstrip", false),
                              .rstrip = sw_json_get_bool(flags, "rstrip", false)};
    return token;
}

/* Makes special the token that a setting names. Gives its id, or -1 if it has none. As in
 * transformers, one that is named, but known from nowhere else, gets the next free id. */
static int32_t define_role(gathering *job, json_object *setting, const char *usual)
{
    const char *content = sw_token_content(setting, usual);

    if (!content || !*content)
        return -1;

    const int64_t id =
        sw_json_get_integer(job->loader->added_ids, content, setting ? job->next_id : -1);
    sw_added_token *token = find_gathered(job, content);

    if (!token && (id >= 0 || sw_vocabulary_find(job->vocabulary, content) >= 0))
        token = define(job, content, id, setting, true);
    if (!token)
        return -1;
    token->special = true;
    return token->id;
}

/* DeBERTa spells them as BERT does, and MPNet all but one as RoBERTa does. */
static const char *usual_token(const sw_tokenizer_loader *loader, size_t role)
{
    if (loader->family == SW_FAMILY_DEBERTA)
        return sw_wordpiece.usual[role];
    if (loader->family == SW_FAMILY_MPNET && role != SW_ROLE_UNK)
        return sw_bpe.usual[role];
    return loader->tokenizer->model->usual[role];
}

static void gather_roles(gathering *job)
{
    const sw_tokenizer_loader *loader = job->loader;

    for (size_t i = 0; i < SW_LENGTH(other_roles); i++)
        define_role(job, sw_role_setting(loader, other_roles[i]), NULL);
    for (size_t role = 0; role < SW_N_ROLES; role++) {
        /* A tokenizer of no family has only the special tokens that its files add. */
        const char *usual = usual_token(loader, role);
        const bool assumed = loader->family != SW_FAMILY_OTHER || find_gathered(job, usual);

        job->added->roles[role] =
            define_role(job, sw_role_setting(loader, role_names[role]), assumed ? usual : NULL);
    }
    for (size_t i = 0; i < SW_LENGTH(role_lists); i++) {
        json_object *list = sw_role_setting(loader, role_lists[i]);

        for (sw_json_member at = {0}; sw_json_each(list, &at);) /* they may have names */
            define_role(job, at.value, NULL);
        for (size_t k = 0; k < sw_json_length(list); k++)
            define_role(job, json_object_array_get_idx(list, k), NULL);
    }
}

static void gather(gathering *job)
{
    const sw_tokenizer_loader *loader = job->loader;
    const json_object *listed = sw_json_get(loader->pipeline, "added_tokens");
    json_object *by_id = sw_json_get(loader->config, "added_tokens_decoder");

    for (size_t i = 0; i < sw_json_length(listed); i++) {
        json_object *token = json_object_array_get_idx(listed, i);

        define(job, sw_token_content(token, ""), sw_json_get_integer(token, "id", -1), token,
               false);
    }
    for (sw_json_member at = {0}; sw_json_each(by_id, &at);)
        define(job, sw_token_content(at.value, ""), strtoll(at.key, NULL, 10), at.value, false);
    for (sw_json_member at = {0}; sw_json_each(loader->added_ids, &at);) {
        const int64_t id = sw_json_get_integer(loader->added_ids, at.key, -1);

        if (id >= job->next_id && id < job->end_of_ids)
            job->next_id = id + 1;
    }
    gather_roles(job);
    for (sw_json_member at = {0}; sw_json_each(loader->added_ids, &at);)
        if (!find_gathered(job, at.key))
            define(job, at.key, sw_json_get_integer(loader->added_ids, at.key, -1), NULL, false);
}

static size_t count_mentions(sw_tokenizer_loader *loader)
{
    size_t count = SW_N_ROLES + SW_LENGTH(other_roles) + sw_count_entries(loader->added_ids) +
                   sw_count_entries(sw_json_get(loader->config, "added_tokens_decoder")) +
                   sw_json_length(sw_json_get(loader->pipeline, "added_tokens"));

    for (size_t i = 0; i < SW_LENGTH(role_lists); i++)
        count += sw_count_entries(sw_role_setting(loader, role_lists[i]));
    return count;
}

static void make_pattern(sw_added_token *token, const sw_normalizer *normalizer, sw_arena *arena)
{
    sw_buffer pattern = {0};

    if (token->normalized)
        sw_normalizer_spell(normalizer, token->content, &pattern);
    else
        sw_buffer_add_text(&pattern, token->content);
    token->size = pattern.size;
    token->pattern = sw_buffer_move(&pattern, arena);
}

static int compare_patterns(const void *a, const void *b)
{
    const sw_added_token *first = a, *second = b;

    if (first->pattern[0] != second->pattern[0])
        return (uint8_t)first->pattern[0] - (uint8_t)second->pattern[0];
    if (first->size != second->size)
        return first->size > second->size ? -1 : 1;
    return first->id - second->id;
}

static void index_patterns(sw_added_tokens *added)
{
    qsort(added->items, added->count, sizeof *added->items, compare_patterns);
    for (size_t i = 0; i < added->count; i++)
        added->by_first_byte[(uint8_t)added->items[i].pattern[0] + 1]++;
    for (size_t byte = 1; byte < SW_LENGTH(added->by_first_byte); byte++)
        added->by_first_byte[byte] += added->by_first_byte[byte - 1];
}

static bool index_ids(sw_tokenizer_loader *loader)
{
    sw_tokenizer *tokenizer = loader->tokenizer;
    const sw_added_tokens *added = &tokenizer->added;
    size_t size = tokenizer->vocabulary.size;

    for (size_t i = 0; i < added->count; i++)
        size = sw_max_size(size, (size_t)added->items[i].id + 1);
    tokenizer->facts.vocabulary_size = size;
    tokenizer->added_by_id =
        sw_arena_alloc(&tokenizer->arena, size, sizeof *tokenizer->added_by_id);
    if (!tokenizer->added_by_id)
        return sw_out_of_memory(loader);
    for (size_t i = 0; i < added->count; i++)
        tokenizer->added_by_id[added->items[i].id] = &added->items[i];
    return true;
}

bool sw_added_read(sw_tokenizer_loader *loader)
{
    sw_tokenizer *tokenizer = loader->tokenizer;
    const sw_vocabulary *vocabulary = &tokenizer->vocabulary;
    sw_arena *arena = &tokenizer->arena;
    sw_added_tokens *added = &tokenizer->added;
    const size_t room = count_mentions(loader);
    const size_t n_ids =
        sw_min_size(vocabulary->size + room + SW_MAX_UNUSED_IDS, SW_MAX_VOCABULARY);
    gathering job = {.loader = loader,
                     .vocabulary = vocabulary,
                     .added = added,
                     .next_id = (int64_t)vocabulary->size,
                     .end_of_ids = (int64_t)n_ids};

    if (room > MAX_ADDED_TOKENS)
        return sw_damaged(loader, "it has far too many added tokens");
    added->items = sw_arena_alloc(arena, room, sizeof *added->items);
    added->split_special = sw_json_get_bool(loader->config, "split_special_tokens", false);
    if (!added->items || !sw_map_create(&job.places, room, arena))
        return sw_out_of_memory(loader);
    gather(&job);
    if (job.damaged)
        return sw_damaged(loader, "an added token has a wrong id or content");
    for (size_t i = 0; i < added->count && !arena->failed; i++)
        make_pattern(&added->items[i], tokenizer->normalizer, arena);
    if (arena->failed)
        return sw_out_of_memory(loader);
    index_patterns(added);
    return index_ids(loader);
}

static const sw_added_token *longest_at(const sw_added_tokens *added, bool normalized,
                                        sw_slice text, size_t at)
{
    const size_t *bounds = &added->by_first_byte[(uint8_t)text.bytes[at]];

    for (size_t i = bounds[0]; i < bounds[1]; i++) {
        const sw_added_token *token = &added->items[i];

        if (token->normalized == normalized && token->size <= text.size - at &&
            memcmp(token->pattern, text.bytes + at, token->size) == 0)
            return token;
    }
    return NULL;
}

static bool touches_word(sw_slice text, size_t start, size_t end)
{
    return (start > 0 && sw_char_is(sw_char_previous(text.bytes, &start), SW_CHAR_WORD)) ||
           (end < text.size && sw_char_is(sw_char_next(text.bytes, &end), SW_CHAR_WORD));
}

sw_added_match sw_added_find(const sw_added_tokens *added, bool normalized, sw_slice text,
                             size_t from)
{
    for (size_t start = from, end; start < text.size; start = end) {
        const sw_added_token *token = longest_at(added, normalized, text, start);

        end = start + (token ? token->size : 1);
        if (!token || (token->special && added->split_special) ||
            (token->single_word && touches_word(text, start, end)))
            continue;
        return (sw_added_match){
            token->id, token->lstrip ? sw_skip_spaces_back(text.bytes, from, start) : start,
            token->rstrip ? sw_skip_spaces(text.bytes, end, text.size) : end};
    }
    return (sw_added_match){-1, text.size, text.size};
}

#include "tokenizer/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "tokenizer/characters.h"
#include "tokenizer/faults.h"

/* GPT-2's pattern. It runs on an ASCII shadow of the text, a byte for a character, so that its
 * classes are those of characters.h and not of whichever Unicode version PCRE2 was built with. */
static const char byte_level_pattern[] =
    "'(?:[stmd]|re|ve|ll)| ?[A-Za-z]++| ?[0-9]++| ?[^\\sA-Za-z0-9]++|\\s+(?!\\S)|\\s";

typedef struct {
    const sw_splitter *splitter;
    const sw_subword_model *model;
    const void *state;
    sw_token_list *tokens;
    sw_traced marked;
    sw_buffer shadow;
    pcre2_match_data *match;
} splitting;

static shapwise_status read_byte_level(const sw_recipe *recipe, const json_object *part,
                                       sw_splitter *splitter, shapwise_error *error)
{
    const json_object *source = recipe->family == SW_FAMILY_ROBERTA ? recipe->config : part;
    PCRE2_SIZE place;
    int code;

    splitter->second = SW_SPLIT_BYTE_LEVEL;
    splitter->prefix =
        sw_json_get_bool(source, "add_prefix_space", false) ? SW_PREFIX_ALWAYS : SW_PREFIX_NEVER;
    splitter->whole = !sw_json_get_bool(part, "use_regex", true);
    splitter->pattern = pcre2_compile((PCRE2_SPTR)byte_level_pattern, PCRE2_ZERO_TERMINATED,
                                      PCRE2_ANCHORED, &code, &place, NULL);
    return splitter->pattern ? SHAPWISE_OK : sw_no_memory(error);
}

static shapwise_status read_metaspace(const sw_recipe *recipe, const json_object *part,
                                      sw_splitter *splitter, shapwise_error *error)
{
    const char *replacement = sw_json_get_string(part, "replacement", "");
    const char *scheme = sw_json_get_string(part, "prepend_scheme", "always");

    if (strcmp(replacement, SW_METASPACE) != 0)
        return sw_unsupported(error, "mark for a space", replacement);
    splitter->second = SW_SPLIT_METASPACE;
    splitter->whole = !sw_json_get_bool(part, "split", true);
    if (strcmp(scheme, "never") != 0 && sw_json_get_bool(part, "add_prefix_space", true) &&
        (recipe->family != SW_FAMILY_XLM_ROBERTA ||
         sw_json_get_bool(recipe->config, "add_prefix_space", true)))
        splitter->prefix = strcmp(scheme, "first") == 0 ? SW_PREFIX_FIRST : SW_PREFIX_ALWAYS;
    return SHAPWISE_OK;
}

static shapwise_status read_part(const sw_recipe *recipe, const json_object *part,
                                 sw_splitter *splitter, shapwise_error *error)
{
    const char *type = sw_json_get_string(part, "type", "");

    if (sw_part_is(part, "Sequence")) {
        const json_object *parts = sw_json_get(part, "pretokenizers");
        shapwise_status status = SHAPWISE_OK;

        for (size_t i = 0; status == SHAPWISE_OK && i < sw_json_length(parts); i++)
            status = read_part(recipe, json_object_array_get_idx(parts, i), splitter, error);
        return status;
    }
    if (splitter->second != SW_SPLIT_NO_FURTHER)
        return sw_unsupported(error, "further pre-tokenizer", type);
    if (sw_part_is(part, "ByteLevel"))
        return read_byte_level(recipe, part, splitter, error);
    if (sw_part_is(part, "Metaspace"))
        return read_metaspace(recipe, part, splitter, error);
    if (sw_part_is(part, "BertPreTokenizer"))
        splitter->at_punctuation = true;
    else if (!sw_part_is(part, "WhitespaceSplit"))
        return sw_unsupported(error, "pre-tokenizer", type);
    splitter->at_spaces = true;
    return SHAPWISE_OK;
}

shapwise_status sw_splitter_read(const sw_recipe *recipe, sw_splitter *splitter,
                                 shapwise_error *error)
{
    const json_object *part = sw_json_get(recipe->pipeline, "pre_tokenizer");

    return part ? read_part(recipe, part, splitter, error) : SHAPWISE_OK;
}

void sw_splitter_free(sw_splitter *splitter)
{
    pcre2_code_free(splitter->pattern);
}

static void encode_word(const splitting *job, sw_slice word)
{
    if (word.size > 0 && sw_token_list_is_open(job->tokens))
        job->model->encode(job->state, word, job->tokens);
}

/* Copies `part` with `space` for each of its spaces, and one before it if that is wanted. */
static sw_slice mark_spaces(splitting *job, sw_slice part, const char *space)
{
    const size_t size = strlen(space);
    const bool has_prefix =
        part.bytes[0] == ' ' || (part.size >= size && memcmp(part.bytes, space, size) == 0);
    const bool wants_prefix = job->splitter->prefix == SW_PREFIX_ALWAYS ||
                              (job->splitter->prefix == SW_PREFIX_FIRST && part.origins[0] == 0);

    sw_traced_clear(&job->marked);
    if (wants_prefix && !has_prefix)
        sw_traced_add(&job->marked, space, size, part.origins[0]);
    for (size_t start = 0; start < part.size;) {
        const char *found = memchr(part.bytes + start, ' ', part.size - start);
        const size_t end = found ? (size_t)(found - part.bytes) : part.size;

        sw_traced_add_slice(&job->marked, sw_slice_part(part, start, end));
        if (found)
            sw_traced_add(&job->marked, space, size, part.origins[end]);
        start = end + 1;
    }
    return sw_traced_slice(&job->marked);
}

static void split_before_marks(const splitting *job, sw_slice text)
{
    for (size_t start = 0, end; start < text.size; start = end) {
        const char *mark = memmem(text.bytes + start + 1, text.size - start - 1, SW_METASPACE,
                                  strlen(SW_METASPACE));

        end = mark ? (size_t)(mark - text.bytes) : text.size;
        encode_word(job, sw_slice_part(text, start, end));
    }
}

static char shadow_of(int32_t code)
{
    if (code <= '~')
        return (char)code;
    if (sw_char_is(code, SW_CHAR_LETTER))
        return 'x';
    if (sw_char_is(code, SW_CHAR_NUMBER))
        return '0';
    return sw_char_is(code, SW_CHAR_SPACE) ? '\t' : '#';
}

static void split_by_pattern(splitting *job, sw_slice text)
{
    sw_buffer *shadow = &job->shadow;

    sw_buffer_truncate(shadow, 0);
    for (size_t at = 0; at < text.size;)
        sw_buffer_add_char(shadow, shadow_of(sw_char_next(text.bytes, &at)));
    if (!job->match)
        job->match = pcre2_match_data_create(1, NULL);
    job->tokens->failed |= shadow->failed || !job->match;

    for (size_t read = 0, start = 0, end = 0;
         start < text.size && sw_token_list_is_open(job->tokens); start = end) {
        /* Every character starts a match, so only a lack of memory can fail it. */
        if (pcre2_match(job->splitter->pattern, (PCRE2_SPTR)shadow->bytes, shadow->size, read, 0,
                        job->match, NULL) < 0) {
            job->tokens->failed = true;
            return;
        }
        for (const size_t stop = pcre2_get_ovector_pointer(job->match)[1]; read < stop; read++)
            sw_char_next(text.bytes, &end);
        encode_word(job, sw_slice_part(text, start, end));
    }
}

static void split_further(splitting *job, sw_slice part)
{
    const sw_splitter *splitter = job->splitter;

    if (part.size == 0 || splitter->second == SW_SPLIT_NO_FURTHER) {
        encode_word(job, part);
        return;
    }
    part = mark_spaces(job, part, splitter->second == SW_SPLIT_METASPACE ? SW_METASPACE : " ");
    if (splitter->whole)
        encode_word(job, part);
    else if (splitter->second == SW_SPLIT_METASPACE)
        split_before_marks(job, part);
    else
        split_by_pattern(job, part);
}

void sw_splitter_encode(const sw_splitter *splitter, const sw_subword_model *model,
                        const void *state, sw_slice text, sw_token_list *tokens)
{
    splitting job = {.splitter = splitter, .model = model, .state = state, .tokens = tokens};
    size_t start = 0;

    for (size_t at = 0, end = 0; splitter->at_spaces && at < text.size; at = end) {
        const int32_t code = sw_char_next(text.bytes, &end);
        const bool alone = splitter->at_punctuation && sw_char_is(code, SW_CHAR_PUNCTUATION);

        if (alone || sw_char_is(code, SW_CHAR_SPACE)) {
            split_further(&job, sw_slice_part(text, start, at));
            start = end;
        }
        if (alone)
            split_further(&job, sw_slice_part(text, at, end));
    }
    split_further(&job, sw_slice_part(text, start, text.size));
    tokens->failed |= job.marked.text.failed;
    sw_traced_free(&job.marked);
    sw_buffer_free(&job.shadow);
    pcre2_match_data_free(job.match);
}

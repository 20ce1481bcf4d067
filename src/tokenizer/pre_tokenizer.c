/* Cuts normalised text into words: at spaces and punctuation, then by GPT-2's pattern or at
 * SentencePiece's marks. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "base/system/process.h"
#include "tokenizer/parts.h"

/* GPT-2's pattern. It runs on an ASCII shadow of the text, a byte for a character, so that its
 * classes are those of characters.h and not of whichever Unicode version PCRE2 was built with. */
static const char byte_level_pattern[] =
    "'(?:[stmd]|re|ve|ll)| ?[A-Za-z]++| ?[0-9]++| ?[^\\sA-Za-z0-9]++|\\s+(?!\\S)|\\s";

typedef struct {
    const sw_tokenizer *tokenizer;
    sw_token_list *tokens;
    sw_traced marked;
    sw_buffer shadow;
    pcre2_match_data *match;
} splitting;

static bool read_byte_level(sw_tokenizer_loader *loader, const json_object *part,
                            sw_pre_tokenizer *pre)
{
    const json_object *source = loader->family == SW_FAMILY_ROBERTA ? loader->config : part;
    PCRE2_SIZE place;
    int code;

    pre->second = SW_SPLIT_BYTE_LEVEL;
    pre->prefix =
        sw_json_get_bool(source, "add_prefix_space", false) ? SW_PREFIX_ALWAYS : SW_PREFIX_NEVER;
    pre->whole = !sw_json_get_bool(part, "use_regex", true);
    pre->pattern = pcre2_compile((PCRE2_SPTR)byte_level_pattern, PCRE2_ZERO_TERMINATED,
                                 PCRE2_ANCHORED, &code, &place, NULL);
    return pre->pattern || sw_out_of_memory(loader);
}

static bool read_metaspace(sw_tokenizer_loader *loader, const json_object *part,
                           sw_pre_tokenizer *pre)
{
    const char *replacement = sw_json_get_string(part, "replacement", "");
    const char *scheme = sw_json_get_string(part, "prepend_scheme", "always");

    if (strcmp(replacement, SW_METASPACE) != 0)
        return sw_unsupported(loader, "mark for a space", replacement);
    pre->second = SW_SPLIT_METASPACE;
    pre->whole = !sw_json_get_bool(part, "split", true);
    if (strcmp(scheme, "never") != 0 && sw_json_get_bool(part, "add_prefix_space", true) &&
        (loader->family != SW_FAMILY_XLM_ROBERTA ||
         sw_json_get_bool(loader->config, "add_prefix_space", true)))
        pre->prefix = strcmp(scheme, "first") == 0 ? SW_PREFIX_FIRST : SW_PREFIX_ALWAYS;
    return true;
}

static bool read_part(sw_tokenizer_loader *loader, const json_object *part, sw_pre_tokenizer *pre)
{
    const char *type = sw_json_get_string(part, "type", "");

    if (sw_part_is(part, "Sequence")) {
        const json_object *parts = sw_json_get(part, "pretokenizers");

        for (size_t i = 0; i < sw_json_length(parts); i++)
            if (!read_part(loader, json_object_array_get_idx(parts, i), pre))
                return false;
        return true;
    }
    if (pre->second != SW_SPLIT_NO_FURTHER)
        return sw_unsupported(loader, "further pre-tokenizer", type);
    if (sw_part_is(part, "ByteLevel"))
        return read_byte_level(loader, part, pre);
    if (sw_part_is(part, "Metaspace"))
        return read_metaspace(loader, part, pre);

    const bool both = sw_part_is(part, "BertPreTokenizer");
    const bool at_spaces = both || sw_part_is(part, "WhitespaceSplit");
    const bool at_punctuation =
        both || (sw_part_is(part, "Punctuation") &&
                 strcmp(sw_json_get_string(part, "behavior", "Isolated"), "Isolated") == 0);

    pre->at_spaces |= at_spaces;
    pre->at_punctuation |= at_punctuation;
    return at_spaces || at_punctuation || sw_unsupported(loader, "pre-tokenizer", type);
}

bool sw_pre_tokenizer_read(sw_tokenizer_loader *loader)
{
    const json_object *part = sw_json_get(loader->pipeline, "pre_tokenizer");
    sw_pre_tokenizer *pre = &loader->tokenizer->pre_tokenizer;

    if (loader->family != SW_FAMILY_DEBERTA)
        return !part || read_part(loader, part, pre);

    /* transformers builds DeBERTa's itself. */
    pre->at_punctuation = sw_json_get_bool(loader->config, "split_by_punct", false);
    pre->second = SW_SPLIT_METASPACE;
    pre->prefix = sw_json_get_bool(loader->config, "add_prefix_space", true) ? SW_PREFIX_ALWAYS
                                                                             : SW_PREFIX_FIRST;
    return true;
}

void sw_pre_tokenizer_free(sw_pre_tokenizer *pre)
{
    pcre2_code_free(pre->pattern);
}

static void encode_word(const splitting *job, sw_slice word)
{
    if (word.size > 0 && sw_token_list_is_open(job->tokens))
        job->tokenizer->model->encode(job->tokenizer->state, word, job->tokens);
}

/* Copies `part` with `space` for each of its spaces, and one before it if that is wanted. */
static sw_slice mark_spaces(splitting *job, sw_slice part, const char *space)
{
    const size_t size = strlen(space);
    const bool has_prefix =
        part.bytes[0] == ' ' || (part.size >= size && memcmp(part.bytes, space, size) == 0);
    const bool wants_prefix =
        job->tokenizer->pre_tokenizer.prefix == SW_PREFIX_ALWAYS ||
        (job->tokenizer->pre_tokenizer.prefix == SW_PREFIX_FIRST && part.origins[0] == 0);

    sw_buffer_truncate(&job->marked.text, 0);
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
        const char *mark = sw_find_bytes(text.bytes + start + 1, text.size - start - 1,
                                         SW_METASPACE, strlen(SW_METASPACE));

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
        if (pcre2_match(job->tokenizer->pre_tokenizer.pattern, (PCRE2_SPTR)shadow->bytes,
                        shadow->size, read, 0, job->match, NULL) < 0) {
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
    const sw_pre_tokenizer *pre = &job->tokenizer->pre_tokenizer;

    if (part.size == 0 || pre->second == SW_SPLIT_NO_FURTHER) {
        encode_word(job, part);
        return;
    }
    part = mark_spaces(job, part, pre->second == SW_SPLIT_METASPACE ? SW_METASPACE : " ");
    if (pre->whole)
        encode_word(job, part);
    else if (pre->second == SW_SPLIT_METASPACE)
        split_before_marks(job, part);
    else
        split_by_pattern(job, part);
}

void sw_pre_tokenize(const sw_tokenizer *tokenizer, sw_slice text, sw_token_list *tokens)
{
    const sw_pre_tokenizer *pre = &tokenizer->pre_tokenizer;
    splitting job = {.tokenizer = tokenizer, .tokens = tokens};
    size_t start = 0;

    for (size_t at = 0, end = 0; (pre->at_spaces || pre->at_punctuation) && at < text.size;
         at = end) {
        const int32_t code = sw_char_next(text.bytes, &end);
        const bool alone = pre->at_punctuation && sw_char_is(code, SW_CHAR_PUNCTUATION);

        if (alone || (pre->at_spaces && sw_char_is(code, SW_CHAR_SPACE))) {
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

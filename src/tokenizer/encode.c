/* From texts to tokens: added tokens, normalising, splitting, cutting to a limit, framing. */
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "tokenizer/characters.h"
#include "tokenizer/parts.h"

typedef struct {
    const sw_tokenizer *tokenizer;
    sw_token_list *tokens;
    sw_traced spare[2];
} encoding;

/* Runs twice: on the raw text, then on the normalised stretches between the tokens found there. */
static void encode_around_added(encoding *job, bool normalized, sw_slice text)
{
    const sw_tokenizer *tokenizer = job->tokenizer;

    for (size_t at = 0; at < text.size && sw_token_list_is_open(job->tokens);) {
        const sw_added_match match = sw_added_find(&tokenizer->added, normalized, text, at);
        const sw_slice before = sw_slice_part(text, at, match.start);

        if (normalized)
            sw_splitter_encode(&tokenizer->splitter, tokenizer->model, tokenizer->state, before,
                               job->tokens);
        else
            encode_around_added(job, true,
                                sw_normalizer_apply(&tokenizer->normalizer, before, job->spare));
        if (match.id >= 0)
            sw_token_list_add(job->tokens, match.id, text, match.start, match.end);
        at = match.end;
    }
}

static shapwise_status encode_text(const sw_tokenizer *tokenizer, const char *text,
                                   sw_token_list *tokens, shapwise_error *error)
{
    const size_t size = strlen(text);
    encoding job = {.tokenizer = tokenizer, .tokens = tokens};
    sw_traced original = {0};

    if (sw_utf8_valid_size(text, size) < size)
        return sw_fail(error, SHAPWISE_INVALID, "the text is not valid UTF-8; save it as UTF-8");
    sw_traced_add_original(&original, text);
    encode_around_added(&job, false, sw_traced_slice(&original));
    tokens->failed |= original.text.failed || job.spare[0].text.failed || job.spare[1].text.failed;
    sw_traced_free(&original);
    sw_traced_free(&job.spare[0]);
    sw_traced_free(&job.spare[1]);
    return tokens->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* The "longest_first" rule: the shorter text keeps up to half of the room, the longer the rest. */
static void share_room(const sw_token_list sides[2], size_t room, size_t kept[2])
{
    const size_t shorter = sides[0].count > sides[1].count;

    kept[shorter] = sw_min_size(sides[shorter].count, room / 2);
    kept[!shorter] = sw_min_size(sides[!shorter].count, room - kept[shorter]);
}

static shapwise_status fill_frame(const sw_tokenizer *tokenizer, const sw_frame *frame,
                                  const sw_token_list sides[2], const size_t kept[2],
                                  sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    sw_tokens made = {.truncated_at = {-1, -1}};

    made.items = sw_arena_alloc(arena, frame->count + kept[0] + kept[1], sizeof *made.items);
    if (!made.items)
        return sw_no_memory(error);
    for (const sw_token *slot = frame->slots; slot < frame->slots + frame->count; slot++) {
        if (slot->inserted) {
            made.items[made.count++] = *slot;
            continue;
        }

        const sw_token *all = sides[slot->side].items;
        const size_t n_kept = kept[slot->side], n_cut = sides[slot->side].count - n_kept;
        const size_t first = tokenizer->cuts_start ? n_cut : 0;

        for (size_t i = first; i < first + n_kept; i++) {
            sw_token *token = &made.items[made.count++];

            *token = all[i];
            token->side = slot->side;
            token->type = slot->type;
            token->unknown = token->id == tokenizer->unknown_id;
        }
        if (n_cut && n_kept && tokenizer->cuts_start)
            made.read_from[slot->side] = all[first].start;
        else if (n_cut)
            made.truncated_at[slot->side] = n_kept ? (int64_t)all[n_kept - 1].end : 0;
    }
    *tokens = made;
    return SHAPWISE_OK;
}

static shapwise_status encode_in_frame(const sw_tokenizer *tokenizer, const sw_frame *frame,
                                       const char *text, const char *pair, size_t room,
                                       sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    /* A pair is read whole, since the longer text gets the odd token. */
    sw_token_list sides[2] = {{.wanted = pair || tokenizer->cuts_start ? SIZE_MAX : room},
                              {.wanted = SIZE_MAX}};
    shapwise_status status = encode_text(tokenizer, text, &sides[0], error);
    size_t kept[2];

    if (status == SHAPWISE_OK && pair)
        status = encode_text(tokenizer, pair, &sides[1], error);
    share_room(sides, room, kept);
    if (status == SHAPWISE_OK)
        status = fill_frame(tokenizer, frame, sides, kept, arena, tokens, error);
    sw_token_list_free(&sides[0]);
    sw_token_list_free(&sides[1]);
    return status;
}

shapwise_status sw_tokenizer_encode(const sw_tokenizer *tokenizer, const char *text,
                                    const char *pair, size_t max_tokens, sw_arena *arena,
                                    sw_tokens *tokens, shapwise_error *error)
{
    const sw_frame *frame = &tokenizer->frames[pair != NULL];
    const size_t n_texts = pair ? 2 : 1;

    if (frame->count == 0)
        return sw_fail(error, SHAPWISE_INVALID, "this tokenizer takes no pairs; give one text");
    if (max_tokens < frame->count)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a limit of %zu tokens leaves no room for the text; raise max-length to at "
                       "least %zu",
                       max_tokens, frame->count);
    return encode_in_frame(tokenizer, frame, text, pair, max_tokens - (frame->count - n_texts),
                           arena, tokens, error);
}

void sw_tokenizer_spell(const sw_tokenizer *tokenizer, const char *word, sw_buffer *spelling)
{
    sw_traced texts[3] = {0};

    sw_traced_add_original(&texts[2], word);

    const sw_slice normal =
        sw_normalizer_apply(&tokenizer->normalizer, sw_traced_slice(&texts[2]), texts);
    const size_t start = sw_skip_spaces(normal.bytes, 0, normal.size);

    if (start < normal.size)
        sw_buffer_add(spelling, normal.bytes + start,
                      sw_skip_spaces_back(normal.bytes, start, normal.size) - start);
    for (size_t i = 0; i < SW_LENGTH(texts); i++) {
        spelling->failed |= texts[i].text.failed;
        sw_traced_free(&texts[i]);
    }
}

/* From texts to tokens: through the other parts, then cut to a limit, and set in the
 * post-processor's template. */
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/parts.h"

/* The count runs on past the room, and an unusable id becomes -1, for is_sound to find. */
static void add_slot(sw_template *layout, sw_token slot)
{
    if (layout->count < SW_MAX_TEMPLATE_SLOTS)
        layout->slots[layout->count] = slot;
    layout->count++;
}

static void insert(sw_template *layout, int64_t id, uint8_t type)
{
    add_slot(layout, (sw_token){.id = id >= 0 && id < SW_MAX_VOCABULARY ? (int32_t)id : -1,
                                .type = type,
                                .inserted = true});
}

static int64_t id_at(const json_object *list, size_t place)
{
    const json_object *id =
        place < sw_json_length(list) ? json_object_array_get_idx(list, place) : NULL;

    return json_object_is_type(id, json_type_int) ? json_object_get_int64(id) : -1;
}

/* BERT: [CLS] A [SEP] B [SEP], of type 1 from B on. RoBERTa: <s> A </s></s> B </s>. */
static void make_usual(bool bert, int64_t cls, int64_t sep, sw_template templates[2])
{
    insert(&templates[0], cls, 0);
    add_slot(&templates[0], (sw_token){.side = 0});
    insert(&templates[0], sep, 0);
    templates[1] = templates[0];
    if (!bert)
        insert(&templates[1], sep, 0);
    add_slot(&templates[1], (sw_token){.side = 1, .type = bert});
    insert(&templates[1], sep, bert);
}

static void read_template(const json_object *processor, const char *name, sw_template *layout)
{
    const json_object *items = sw_json_get(processor, name);

    for (size_t i = 0; i < sw_json_length(items); i++) {
        const json_object *item = json_object_array_get_idx(items, i);
        const json_object *text = sw_json_get(item, "Sequence");
        const json_object *slot = text ? text : sw_json_get(item, "SpecialToken");
        const char *id = sw_json_get_string(slot, "id", "");
        const int64_t type = sw_json_get_integer(slot, "type_id", 0);
        const json_object *ids =
            sw_json_get(sw_json_get(sw_json_get(processor, "special_tokens"), id), "ids");

        if (type < 0 || type > UINT8_MAX || (!text && !ids))
            insert(layout, -1, 0);
        else if (text)
            add_slot(layout, (sw_token){.side = strcmp(id, "A") != 0, .type = (uint8_t)type});
        else
            for (size_t k = 0; k < sw_json_length(ids); k++)
                insert(layout, id_at(ids, k), (uint8_t)type);
    }
}

/* Whether it starts with the token that a classifier reads, and holds each text once, in order. */
static bool is_sound(const sw_template *layout, size_t n_texts, size_t vocabulary_size)
{
    size_t seen = 0;

    if (layout->count > SW_MAX_TEMPLATE_SLOTS || !layout->slots[0].inserted)
        return false;
    for (size_t i = 0; i < layout->count; i++) {
        const sw_token *slot = &layout->slots[i];

        if (slot->inserted ? slot->id < 0 || (size_t)slot->id >= vocabulary_size
                           : slot->side != seen++)
            return false;
    }
    return seen == n_texts;
}

bool sw_templates_read(sw_tokenizer_loader *loader)
{
    const size_t vocabulary_size = loader->tokenizer->facts.vocabulary_size;
    const int32_t *roles = loader->tokenizer->added.roles;
    sw_template *templates = loader->tokenizer->templates;

    /* transformers builds these two families' itself. */
    const bool is_deberta = loader->family == SW_FAMILY_DEBERTA;
    const json_object *processor = is_deberta || loader->family == SW_FAMILY_MPNET
                                       ? NULL
                                       : sw_json_get(loader->pipeline, "post_processor");
    const char *type = sw_json_get_string(processor, "type", "none");

    if (sw_part_is(processor, "TemplateProcessing")) {
        read_template(processor, "single", &templates[0]);
        read_template(processor, "pair", &templates[1]);
    } else if (sw_part_is(processor, "BertProcessing") ||
               sw_part_is(processor, "RobertaProcessing")) {
        make_usual(sw_part_is(processor, "BertProcessing"), id_at(sw_json_get(processor, "cls"), 1),
                   id_at(sw_json_get(processor, "sep"), 1), templates);
    } else if (!processor && loader->family != SW_FAMILY_OTHER) {
        make_usual(is_deberta || loader->family == SW_FAMILY_BERT, roles[SW_ROLE_CLS],
                   roles[SW_ROLE_SEP], templates);
        if (!is_sound(&templates[0], 1, vocabulary_size))
            return sw_damaged(loader, "its vocabulary lacks the tokens that open and close a text");
    }
    if (!is_sound(&templates[0], 1, vocabulary_size))
        return sw_unsupported(loader, "post-processor, as it is set up,", type);
    if (!is_sound(&templates[1], 2, vocabulary_size))
        templates[1].count = 0;
    return true;
}

void sw_token_list_add(sw_token_list *list, int32_t id, sw_slice slice, size_t from, size_t to)
{
    sw_token *items = sw_grow(list->items, &list->capacity, list->count + 1, sizeof *items);

    if (!items) {
        list->failed = true;
        return;
    }
    list->items = items;
    items[list->count++] =
        (sw_token){.id = id, .start = slice.origins[from], .end = slice.origins[to - 1] + 1};
}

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
            sw_pre_tokenize(tokenizer, before, job->tokens);
        else
            encode_around_added(job, true,
                                sw_normalizer_apply(tokenizer->normalizer, before, job->spare));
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

static shapwise_status fill_template(const sw_tokenizer *tokenizer, const sw_template *layout,
                                     const sw_token_list sides[2], const size_t kept[2],
                                     sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    sw_tokens made = {.truncated_at = {-1, -1}};

    made.items = sw_arena_alloc(arena, layout->count + kept[0] + kept[1], sizeof *made.items);
    if (!made.items)
        return sw_no_memory(error);
    for (const sw_token *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
        if (slot->inserted) {
            made.items[made.count++] = *slot;
            continue;
        }

        const sw_token *all = sides[slot->side].items;
        const size_t n_kept = kept[slot->side], n_cut = sides[slot->side].count - n_kept;
        const size_t first = tokenizer->facts.cuts_start ? n_cut : 0;

        for (size_t i = first; i < first + n_kept; i++) {
            sw_token *token = &made.items[made.count++];

            *token = all[i];
            token->side = slot->side;
            token->type = slot->type;
            token->unknown = token->id == tokenizer->unknown_id;
        }
        if (n_cut && n_kept && tokenizer->facts.cuts_start)
            made.read_from[slot->side] = all[first].start;
        else if (n_cut)
            made.truncated_at[slot->side] = n_kept ? (int64_t)all[n_kept - 1].end : 0;
    }
    *tokens = made;
    return SHAPWISE_OK;
}

shapwise_status sw_tokenizer_encode(const sw_tokenizer *tokenizer, const char *text,
                                    const char *pair, size_t max_tokens, sw_arena *arena,
                                    sw_tokens *tokens, shapwise_error *error)
{
    const sw_template *layout = &tokenizer->templates[pair != NULL];
    const size_t room = max_tokens - (layout->count - (pair ? 2 : 1));

    if (layout->count == 0)
        return sw_fail(error, SHAPWISE_INVALID, "this tokenizer takes no pairs; give one text");
    if (max_tokens < layout->count)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a limit of %zu tokens leaves no room for the text; raise max-length to at "
                       "least %zu",
                       max_tokens, layout->count);

    /* A pair is read whole, since the longer text gets the odd token. */
    sw_token_list sides[2] = {{.wanted = pair || tokenizer->facts.cuts_start ? SIZE_MAX : room},
                              {.wanted = SIZE_MAX}};
    shapwise_status status = encode_text(tokenizer, text, &sides[0], error);
    size_t kept[2];

    if (status == SHAPWISE_OK && pair)
        status = encode_text(tokenizer, pair, &sides[1], error);
    share_room(sides, room, kept);
    if (status == SHAPWISE_OK)
        status = fill_template(tokenizer, layout, sides, kept, arena, tokens, error);
    sw_free(sides[0].items);
    sw_free(sides[1].items);
    return status;
}

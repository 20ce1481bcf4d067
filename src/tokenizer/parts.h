/* A tokenizer's parts, in the order in which a text meets them. Each is read from the files into
 * the tokenizer, and may use those before it. */
#ifndef SW_TOKENIZER_PARTS_H
#define SW_TOKENIZER_PARTS_H

#include "base/json_read.h"
#include "base/map.h"
#include "tokenizer/characters.h"
#include "tokenizer/tokenizer.h"

/* ---- files.c: what a checkpoint says about its tokenizer, in the terms of tokenizer.json ---- */

/* The class that transformers would load, which decides what tokenizer_config.json overrides. */
typedef enum {
    SW_FAMILY_OTHER,
    SW_FAMILY_BERT,
    SW_FAMILY_DEBERTA,
    SW_FAMILY_MPNET,
    SW_FAMILY_ROBERTA,
    SW_FAMILY_XLM_ROBERTA
} sw_tokenizer_family;

/* It holds a reference to each JSON value. Those of absent files are NULL. A function that takes
 * it and gives false has failed, and set `status`. */
typedef struct {
    const char *folder;
    sw_tokenizer *tokenizer;
    sw_arena *arena; /* the tokenizer's */
    shapwise_status status;
    shapwise_error *error;

    sw_tokenizer_family family;
    json_object *pipeline;                /* tokenizer.json, or what the older files imply */
    json_object *vocab, *merges;          /* the model's */
    json_object *config;                  /* tokenizer_config.json */
    json_object *special_map, *added_ids; /* the two files that a newer config replaces */
} sw_tokenizer_loader;

/* Free the files also on failure. */
bool sw_tokenizer_files_read(sw_tokenizer_loader *loader);
void sw_tokenizer_files_free(sw_tokenizer_loader *loader);

/* The setting for a role such as "mask_token": a string, an object with "content", or NULL. */
json_object *sw_role_setting(const sw_tokenizer_loader *loader, const char *role);

/* The text of such a setting, or `fallback`. */
const char *sw_token_content(json_object *token, const char *fallback);

/* Whether a part of the pipeline has this "type". */
bool sw_part_is(const json_object *part, const char *type);

/* Of an object or a list. */
static inline size_t sw_count_entries(const json_object *json)
{
    return json_object_is_type(json, json_type_object) ? (size_t)json_object_object_length(json)
                                                       : sw_json_length(json);
}

static inline bool sw_damaged(sw_tokenizer_loader *loader, const char *fault)
{
    loader->status = sw_fail(loader->error, SHAPWISE_INVALID,
                             "the tokenizer is damaged: %s; download or save it again", fault);
    return false;
}

static inline bool sw_unsupported(sw_tokenizer_loader *loader, const char *part, const char *name)
{
    loader->status = sw_fail(loader->error, SHAPWISE_INVALID,
                             "the tokenizer's %s \"%.100s\" is not supported; from Python, "
                             "route=\"torch\" explains such a model",
                             part, name);
    return false;
}

static inline bool sw_out_of_memory(sw_tokenizer_loader *loader)
{
    loader->status = sw_no_memory(loader->error);
    return false;
}

/* ---- characters.c: text whose every byte remembers which character of the original it came from.
 * After a failed allocation, `text.failed` is set and additions do nothing. ---- */

/* Valid UTF-8 that somebody else owns. */
typedef struct {
    const char *bytes;
    const size_t *origins; /* [size]: code-point offsets, never falling */
    size_t size;
} sw_slice;

/* Start from `{0}`. */
typedef struct {
    sw_buffer text;
    size_t *origins;
    size_t capacity;
} sw_traced;

static inline sw_slice sw_slice_part(sw_slice slice, size_t from, size_t to)
{
    return (sw_slice){slice.bytes + from, slice.origins + from, to - from};
}

/* Adds valid UTF-8, all of one origin. */
void sw_traced_add(sw_traced *traced, const char *bytes, size_t size, size_t origin);
void sw_traced_add_char(sw_traced *traced, int32_t code, size_t origin);
void sw_traced_add_slice(sw_traced *traced, sw_slice slice);

/* Adds a text that is its own original. */
void sw_traced_add_original(sw_traced *traced, const char *text);

/* Valid until the next addition. Empty if `text.failed`. */
sw_slice sw_traced_slice(const sw_traced *traced);
void sw_traced_free(sw_traced *traced);

/* ---- encode.c: the tokens that are cut from it ---- */

/* Start from `{.wanted = ...}`. */
typedef struct {
    size_t count, capacity;
    sw_token *items;
    size_t wanted; /* encoding may stop once there are more than this */
    bool failed;
} sw_token_list;

/* Adds a token for the bytes `from` .. `to` of `slice`. Requires from < to. */
void sw_token_list_add(sw_token_list *list, int32_t id, sw_slice slice, size_t from, size_t to);

static inline bool sw_token_list_is_open(const sw_token_list *list)
{
    return !list->failed && list->count <= list->wanted;
}

/* ---- normal_forms.c: NFD, NFKD, NFC and NFKC ---- */

typedef struct {
    bool compatible, composes;
    bool drops_accents; /* afterwards, as BERT does */
} sw_normal_form;

void sw_put_in_form(sw_normal_form form, sw_slice text, sw_traced *out);

/* ---- normalizer.c: the steps that rewrite a text before it is split ---- */

typedef struct sw_normalizer sw_normalizer;

bool sw_normalizer_read(sw_tokenizer_loader *loader);

/* The result is `text` or lies in `spare`, whose `text.failed` flags tell of a lack of memory. */
sw_slice sw_normalizer_apply(const sw_normalizer *normalizer, sw_slice text, sw_traced spare[2]);

/* Appends a whole text, normalised. */
void sw_normalizer_spell(const sw_normalizer *normalizer, const char *text, sw_buffer *spelling);

/* ---- pre_tokenizer.c: cuts normalised text into the words that the subword model sees ---- */

typedef struct {
    /* The first stage, if any. */
    bool at_spaces, at_punctuation;

    /* The second, for each part that the first leaves. */
    enum { SW_SPLIT_NO_FURTHER, SW_SPLIT_BYTE_LEVEL, SW_SPLIT_METASPACE } second;
    enum { SW_PREFIX_NEVER, SW_PREFIX_ALWAYS, SW_PREFIX_FIRST } prefix; /* a space before it */
    bool whole;    /* it marks the part, but does not cut it */
    void *pattern; /* the byte-level pattern, compiled */
} sw_pre_tokenizer;

bool sw_pre_tokenizer_read(sw_tokenizer_loader *loader);
void sw_pre_tokenizer_free(sw_pre_tokenizer *pre);

/* Splits `text`, and has the subword model add each word's tokens. */
void sw_pre_tokenize(const sw_tokenizer *tokenizer, sw_slice text, sw_token_list *tokens);

/* ---- vocabulary.c: pieces of text, and their ids ---- */

enum { SW_MAX_VOCABULARY = 1 << 24, SW_MAX_PIECE_SIZE = 4096 };

/* Tables are as long as the largest id, so one number in a small file must not be able to set it.
 */
enum { SW_MAX_UNUSED_IDS = 1 << 16 };

typedef struct {
    size_t size;         /* one more than the largest id */
    const char **pieces; /* [size]; NULL where an id is unused */
    size_t longest;      /* in bytes */
    sw_map ids;
} sw_vocabulary;

/* Reads {piece: id}, or a list of [piece, score] in the order of the ids. */
bool sw_vocabulary_read(sw_tokenizer_loader *loader);

/* -1 if `piece` is NULL or unknown. */
int32_t sw_vocabulary_find(const sw_vocabulary *vocabulary, const char *piece);

/* ---- wordpiece.c, bpe.c and unigram.c: a subword model cuts one word into tokens ---- */

/* In transformers' order, which decides new ids. */
typedef enum {
    SW_ROLE_UNK,
    SW_ROLE_SEP,
    SW_ROLE_PAD,
    SW_ROLE_CLS,
    SW_ROLE_MASK,
    SW_N_ROLES
} sw_token_role;

typedef struct {
    const char *name;
    const char *usual[SW_N_ROLES]; /* the special tokens, where the files name none */

    /* Sets the tokenizer's `state`. */
    bool (*load)(sw_tokenizer_loader *loader, const json_object *settings);

    /* `word` is not empty. */
    void (*encode)(const void *state, sw_slice word, sw_token_list *tokens);

    /* Appends the bytes that a piece stands for, with the space before it if it starts a word. */
    void (*decode)(const void *state, const char *piece, sw_buffer *text);
} sw_subword_model;

extern const sw_subword_model sw_wordpiece, sw_bpe, sw_unigram;

/* ---- added.c: tokens such as [SEP], which are found before a text is split into words ---- */

typedef struct {
    const char *content;
    const char *pattern; /* what is looked for: the content, normalised if `normalized` */
    size_t size;         /* of the pattern */
    int32_t id;
    bool special, normalized, single_word, lstrip, rstrip;
} sw_added_token;

typedef struct {
    size_t count;
    sw_added_token *items;
    size_t by_first_byte[UINT8_MAX + 2]; /* where the patterns with each start, longest first */
    int32_t roles[SW_N_ROLES];           /* ids, or -1 */
    bool split_special;                  /* special tokens' text is ordinary text */
} sw_added_tokens;

bool sw_added_read(sw_tokenizer_loader *loader);

typedef struct {
    int32_t id;
    size_t start, end; /* bytes, with the white space that the token swallows */
} sw_added_match;

/* The leftmost and then longest token from byte `from` on, among those that are `normalized` or
 * those that are not. Without one, an id of -1 at the end of the text. */
sw_added_match sw_added_find(const sw_added_tokens *added, bool normalized, sw_slice text,
                             size_t from);

/* ---- encode.c: which tokens are inserted around a text or a pair, and everybody's types ---- */

enum { SW_MAX_TEMPLATE_SLOTS = 16 };

/* A slot that is not `inserted` stands for all the tokens of its side. */
typedef struct {
    size_t count;
    sw_token slots[SW_MAX_TEMPLATE_SLOTS];
} sw_template;

/* Fills the templates of one text and of a pair. The first starts with an inserted token; the
 * second is empty if the tokenizer takes no pairs. */
bool sw_templates_read(sw_tokenizer_loader *loader);

struct sw_tokenizer {
    sw_arena arena;
    sw_tokenizer_facts facts;
    sw_added_tokens added;
    sw_normalizer *normalizer;
    sw_pre_tokenizer pre_tokenizer;
    sw_vocabulary vocabulary;
    const sw_subword_model *model;
    const void *state; /* the model's */
    sw_template templates[2];
    int32_t unknown_id; /* or SW_NO_TOKEN */

    const sw_added_token **added_by_id; /* [vocabulary_size]; NULL for the model's own pieces */
};

#endif

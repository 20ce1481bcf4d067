/* From texts and their tokens to the players of a game. units.c cuts a text into words or the
 * row's own phrases, and sentences.c into sentences; players.c gives them their tokens. */
#ifndef SW_TEXT_PLAYERS_H
#define SW_TEXT_PLAYERS_H

#include "core/rows.h"
#include "text/classifier.h"

#define SW_NO_PLAYER SIZE_MAX

typedef enum {
    SW_UNIT_WORD,
    SW_UNIT_TOKEN, /* requires tokens; those that share a character are one player */
    SW_UNIT_SENTENCE,
    SW_UNIT_GIVEN /* the row's own `words` */
} sw_unit;

typedef struct {
    const char *name;             /* the text from `start` to `end` */
    size_t start, end;            /* in code points */
    size_t byte_start, byte_end;  /* the same, in bytes */
    uint8_t side;                 /* 1 in the pair's second text */
    size_t first_token, n_tokens; /* a run of at least one token; both 0 without tokens */
    bool unknown;                 /* the model sees all of it as the unknown token */
    const char *spelling;         /* NULL, or the name as the tokenizer normalises it */
    const char *unit;             /* NULL, or what it is, where players differ in that */
} sw_player;

typedef struct {
    size_t count;
    sw_player *items; /* in text order, the first text's first; they never overlap */

    /* [n_tokens]: each token's player. SW_NO_PLAYER, which means always present, for inserted
     * tokens and for text that the row's own words leave out. NULL without tokens. */
    size_t n_tokens;
    size_t *owners;
} sw_players;

/* Splits a good row's `text` and `text_pair`. `tokens` is NULL to find the units alone.
 * Otherwise units that share a token merge; a token of white space joins the unit after it, or
 * else the one before; a unit without tokens is no player; and one that truncation cuts ends at
 * the cut. Fails with SHAPWISE_INVALID, for this row alone, if its own words do not stand in its
 * texts in order. The players live in `arena`. */
shapwise_status sw_players_find(const sw_row *row, const sw_tokens *tokens, sw_unit unit,
                                sw_arena *arena, sw_players *players, shapwise_error *error);

/* A stretch of a row's text, in code points. */
typedef struct {
    size_t start, end;
    uint8_t side;
} sw_extent;

/* The same, for units that are known by their offsets. They must be in order, and not overlap. */
shapwise_status sw_players_place(const sw_row *row, const sw_tokens *tokens,
                                 const sw_extent *extents, size_t n_extents, sw_arena *arena,
                                 sw_players *players, shapwise_error *error);

/* Gives players that have their bytes and tokens their names and code-point offsets, and the tokens
 * their owners. */
shapwise_status sw_players_complete(const sw_row *row, bool has_tokens, sw_arena *arena,
                                    sw_players *players, shapwise_error *error);

/* A row, read. */
typedef struct {
    const sw_row *row;
    sw_unit unit;
    sw_tokens tokens;
    sw_players players;
} sw_text;

/* Reads a good row, which must outlive the text, into `arena`. SHAPWISE_INVALID condemns this row
 * alone. */
shapwise_status sw_text_read(const sw_classifier *classifier, const sw_row *row, sw_unit unit,
                             sw_arena *arena, sw_text *text, shapwise_error *error);

/* A seed that depends on the user's and on the row's texts, but not on its place. */
uint64_t sw_text_seed(const sw_row *row, uint64_t seed);

/* Units before they meet any tokens, with only `side`, `byte_start` and `byte_end` set. Start from
 * `{0}`, and free `items` with sw_free. After a failed allocation, `failed` is set. */
typedef struct {
    size_t count, capacity;
    sw_player *items;
    bool failed;
} sw_units;

void sw_units_add(sw_units *units, uint8_t side, size_t byte_start, size_t byte_end);
void sw_units_add_words(sw_units *units, uint8_t side, const char *text);
void sw_units_add_sentences(sw_units *units, uint8_t side, const char *text);

/* Whether `code` is one of the characters of `list`. */
bool sw_char_is_among(int32_t code, const char *list);

/* Fails only with SHAPWISE_INVALID. */
shapwise_status sw_units_add_given(sw_units *units, const sw_row *row, shapwise_error *error);

#endif

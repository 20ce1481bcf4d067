/* A text's words, and where to cut between them for players longer than a word. A part is some
 * whole sentences, or lies within one. */
#ifndef SW_TEXT_OUTLINE_H
#define SW_TEXT_OUTLINE_H

#include "text/players.h"

/* What divides a word from the one before it. */
typedef enum { SW_GAP_WORD, SW_GAP_CLAUSE, SW_GAP_SENTENCE, SW_GAP_LINE } sw_gap;

typedef struct {
    const sw_row *row;
    sw_players words;
    uint8_t *gaps; /* [words.count + 1], of sw_gap */
} sw_outline;

/* Where parts start. Both ends of the text count as starts. */
typedef struct {
    size_t count; /* of parts */
    bool *starts; /* [words.count + 1] */
} sw_parts;

/* `text` has words, with tokens. Check the arena after this and each of the following. */
sw_outline sw_outline_make(const sw_text *text, sw_arena *arena);

size_t sw_outline_count_sentences(const sw_outline *outline);

/* The fewest parts: none holds both texts of a pair, or a token that has no player. */
sw_parts sw_outline_whole(const sw_outline *outline, sw_arena *arena);

/* Cuts further, to at most `most` parts: at every sentence's end if that fits, and then the longest
 * part near its middle, until each is within one sentence and has at most `longest` words. */
void sw_outline_divide(const sw_outline *outline, size_t most, size_t longest, sw_parts *parts);

/* Where the part that starts at word `first` ends. */
size_t sw_parts_end(const sw_parts *parts, size_t first);

void sw_parts_cut(sw_parts *parts, size_t word);

/* A player for each part. Those of several words get their `unit`. */
shapwise_status sw_outline_players(const sw_outline *outline, const sw_parts *parts,
                                   sw_arena *arena, sw_players *players, shapwise_error *error);

/* "paragraph" for several sentences, "sentence", or "span" for less. */
const char *sw_outline_unit(const sw_outline *outline, size_t first, size_t end);

#endif

/* A row, read: its tokens and its players. */
#ifndef SW_TEXT_TEXT_H
#define SW_TEXT_TEXT_H

#include "text/classifier.h"
#include "text/players.h"

typedef struct {
    const sw_row *row;
    sw_unit unit;
    sw_tokens tokens;
    sw_players players;
} sw_text;

/* The tokens that take a player's place; none, if it is simply left out. */
typedef struct {
    const int32_t *ids;
    size_t count;
} sw_stand_in;

/* Reads a good row, which must outlive the text, into `arena`. SHAPWISE_INVALID condemns this row
 * alone. */
shapwise_status sw_text_read(const sw_classifier *classifier, const sw_row *row, sw_unit unit,
                             sw_arena *arena, sw_text *text, shapwise_error *error);

/* A seed that depends on the user's and on the row's texts, but not on its place. */
uint64_t sw_text_seed(const sw_row *row, uint64_t seed);

#endif

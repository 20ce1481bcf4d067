/* Cutting a row's texts into units, before any tokens are considered. */
#ifndef SW_TEXT_PLAYERS_UNITS_H
#define SW_TEXT_PLAYERS_UNITS_H

#include "text/players.h"

/* Units in text order, with only `side`, `byte_start` and `byte_end` set. Start from `{0}`, and
 * free `items` with sw_free. After a failed allocation, `failed` is set. */
typedef struct {
    size_t count, capacity;
    sw_player *items;
    bool failed;
} sw_units;

void sw_units_add(sw_units *units, uint8_t side, size_t byte_start, size_t byte_end);
void sw_units_add_words(sw_units *units, uint8_t side, const char *text);
void sw_units_add_sentences(sw_units *units, uint8_t side, const char *text);

/* Fails only with SHAPWISE_INVALID. */
shapwise_status sw_units_add_given(sw_units *units, const sw_row *row, shapwise_error *error);

#endif

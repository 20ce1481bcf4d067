#include "text/text.h"

#include <string.h>

#include "base/hash.h"

shapwise_status sw_text_read(const sw_classifier *classifier, const sw_row *row, sw_unit unit,
                             sw_arena *arena, sw_text *text, shapwise_error *error)
{
    *text = (sw_text){.row = row, .unit = unit};

    const shapwise_status status = classifier->kind->encode(
        classifier->state, row->text, row->text_pair, arena, &text->tokens, error);

    if (status != SHAPWISE_OK)
        return status;
    return sw_players_find(row, &text->tokens, unit, arena, &text->players, error);
}

uint64_t sw_text_seed(const sw_row *row, uint64_t seed)
{
    seed = sw_hash(seed, row->text, strlen(row->text));
    return row->text_pair ? sw_hash(seed, row->text_pair, strlen(row->text_pair)) : seed;
}

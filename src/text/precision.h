/* When a text's coalitions are scored in the classifier's reduced precision, and its checks. */
#ifndef SW_TEXT_PRECISION_H
#define SW_TEXT_PRECISION_H

#include "estimators/estimate.h"
#include "text/game.h"

/* Lets a new game round, if the user asked for that, or else if sampling will err more than
 * rounding. Scores a few coalitions both ways, for the game's `rounding`. Unless the user asked, a
 * model that fails these checks stays in f32. So does every diagnosis. */
shapwise_status sw_text_choose_precision(sw_text_game *game, const sw_request *request,
                                         shapwise_task task, shapwise_error *error);

#endif

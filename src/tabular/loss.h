/* A row's loss as a game: a coalition is worth the loss of the mean response over the background
 * (Covert, Lundberg and Lee, "Understanding Global Feature Contributions With Additive Importance
 * Measures", 2020). The mean is inside the loss, so every coalition takes the whole background. */
#ifndef SW_TABULAR_LOSS_H
#define SW_TABULAR_LOSS_H

#include "core/truth.h"
#include "estimators/estimate.h"
#include "formats/cells.h"

typedef struct {
    sw_question asked;
    bool of_classes; /* log loss; or else squared error */
    bool rough;      /* a few walks for each row, whose errors cancel over the rows */
    sw_notation notation;
} sw_loss;

/* Refuses options that have no meaning for a loss. It borrows the setup's model and options. */
shapwise_status sw_loss_prepare(const sw_setup *setup, sw_arena *arena, sw_loss *loss,
                                shapwise_error *error);

typedef struct {
    const sw_loss *loss;
    const sw_game *responses;
    size_t output;
    double truth; /* what that output should be: for a class, 1 or 0 */
} sw_row_loss;

/* Makes `game` of the game `responses`, and fits `request` to it. The game borrows `own`. Fails
 * with SHAPWISE_INVALID if the row's true label is missing or bad. */
shapwise_status sw_loss_game(const sw_loss *loss, const sw_row *row, const sw_game *responses,
                             shapwise_task task, sw_row_loss *own, sw_game *game,
                             sw_request *request, shapwise_error *error);

/* Names the true labels' column as the record's output, and the loss as its scale. */
void sw_loss_to_record(const sw_loss *loss, sw_arena *arena, shapwise_record *record);

#endif

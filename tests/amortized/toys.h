/* Small models, and quick ways to train explainers of them. */
#ifndef TESTS_AMORTIZED_TOYS_H
#define TESTS_AMORTIZED_TOYS_H

#include "amortized/training/train.h"
#include "core/model.h"
#include "support/check.h"

/* The columns are independent: three uniform on [-1, 1], a colour of three, and one that is
 * uniform on [-1, 1] but missing in a fifth of the rows. */
enum { TOY_COLUMNS = 5, TOY_COLOUR = 3, TOY_GAPPY = 4 };

typedef struct {
    size_t n_classes; /* 0 for a regression that is a sum of toy_term */
    size_t n_members;
    double shift; /* added to the score, to make another model */
} toy_teacher;

/* A column's term in the regression. Each has mean zero, so it is the column's Shapley value. */
double toy_term(size_t column, double cell);

/* Borrows `teacher`. */
shapwise_model *toy_model(const toy_teacher *teacher);
shapwise_rows *toy_rows(size_t count, uint64_t seed);

/* The training that `settings` ask for, with far smaller networks and epochs. */
sw_training toy_training(const shapwise_model *model, const shapwise_rows *rows,
                         const char *settings, const char *path);

/* Trains on 1,000 rows, and loads the explainer with its original. */
shapwise_model *toy_train(const toy_teacher *teacher, const char *settings, const char *path);

shapwise_status toy_try(const shapwise_model *model, const shapwise_rows *background,
                        const shapwise_rows *rows, const char *settings,
                        shapwise_results **results);
shapwise_results *toy_explain(const shapwise_model *model, const shapwise_rows *rows,
                              const char *settings);

/* A feature's value in the lower or the upper game of a "bounds" record. */
double toy_end(const shapwise_record *record, size_t feature, bool upper);

/* The values add up: the midpoints, and both games of a "bounds" record. */
void assert_toy_adds_up(const shapwise_record *record);

#endif

#include <math.h>

#include "amortized/toys.h"
#include "support/normal.h"

enum { BATCH = 7, MOST = 400 };

/* An untrained surrogate and explainer, with random labels. */
static sw_trainer *open_trainer(const toy_teacher *teacher, const char *settings)
{
    static sw_training training;
    static sw_trainer t;
    shapwise_model *model = toy_model(teacher);
    shapwise_rows *rows = toy_rows(100, 1);
    sw_random random = {5};

    training = toy_training(model, rows, settings, NULL);
    training.preset.surrogate.width = training.preset.explainer.width = 16;
    training.preset.epoch_rows = training.preset.ramps = 0;
    for (size_t r = 0; r < rows->count; r++)
        rows->cells[r * TOY_COLUMNS + 1] = 0.5; /* normalisation must skip a constant column */
    t = (sw_trainer){.given = &training, .n_labelled = 100};
    assert_ok(sw_trainer_open(&t, &test_error));

    const size_t n_labels = t.n_labelled * sw_head_count(&t.trained.heads) * TOY_COLUMNS;

    t.labels = sw_arena_alloc(&t.trained.arena, n_labels, sizeof *t.labels);
    for (size_t i = 0; i < n_labels; i++)
        t.labels[i] = (float)random_normal(&random) / 4;
    sw_trained_set_base(&t.trained);
    shapwise_rows_free(rows);
    shapwise_model_free(model);
    return &t;
}

static sw_minibatch make_batch(const sw_objective *objective, size_t learner)
{
    static const size_t rows[BATCH] = {50, 51, 52, 53, 54, 55, 56};
    static const uint64_t seeds[BATCH] = {11, 22, 33, 44, 55, 66, 77};
    static float inputs[BATCH * MOST], targets[BATCH * MOST];

    assert_true(objective->n_inputs <= MOST && objective->n_targets <= MOST);
    assert_ok(
        objective->make(objective->context, rows, seeds, BATCH, inputs, targets, &test_error));
    return (sw_minibatch){learner, BATCH, inputs, targets};
}

static double loss_with(const sw_stepper *stepper, const sw_minibatch *batch, float *parameter,
                        float change)
{
    const float kept = *parameter;
    double sum = 0;

    *parameter += change;
    assert_ok(sw_step(stepper, batch, 0, &sum, &test_error));
    *parameter = kept;
    return sum / BATCH;
}

/* After one step, AdamW's first moment is a tenth of the gradient. */
static void check_gradient(sw_fit *fit, sw_objective objective)
{
    const sw_minibatch batch = make_batch(&objective, fit->n_learners - 1);
    const sw_mlp *network = &fit->networks[batch.learner];
    const float *means = fit->optimiser[batch.learner], h = 1e-3F;
    double sum = 0, missed = 0, size = 0;
    sw_arena arena = {0};

    const sw_stepper stepper = sw_stepper_open(fit, &objective, BATCH, 1, &arena);

    assert_ok(sw_step(&stepper, &batch, 1e-20, &sum, &test_error));
    for (size_t i = 0; i < network->n_parameters; i++) {
        /* At a ReLU's corner the two sides differ, and the gradient is between them. */
        const double right =
            (loss_with(&stepper, &batch, network->parameters + i, h) - sum / BATCH) / h;
        const double left =
            (sum / BATCH - loss_with(&stepper, &batch, network->parameters + i, -h)) / h;
        const double slope = 10 * means[i];

        missed += pow(slope - fmin(fmax(slope, fmin(left, right)), fmax(left, right)), 2);
        size += slope * slope;
    }
    assert_true(size > 1e-4);
    assert_near(sqrt(missed / size), 0, 1e-3);
    sw_arena_free(&arena);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    static const toy_teacher teachers[] = {{0, 1, 0}, {0, 4, 0}, {2, 4, 0}, {3, 1, 0}, {3, 4, 0}};
    sw_trainer *t;

    for (size_t i = 0; i < SW_LENGTH(teachers); i++) {
        t = open_trainer(&teachers[i], "");
        check_gradient(&t->fits[SW_SURROGATE_FIT], sw_surrogate_objective(t));
        check_gradient(&t->fits[SW_EXPLAINER_FIT], sw_explainer_objective(t));
        sw_arena_free(&t->trained.arena);
        t = open_trainer(&teachers[i], "preset=paper");
        check_gradient(&t->fits[SW_SURROGATE_FIT], sw_surrogate_objective(t));
        check_gradient(&t->fits[SW_EXPLAINER_FIT], sw_explainer_objective(t));
        sw_arena_free(&t->trained.arena);
    }
}

static void steps_follow_the_definition_of_adamw(void **state)
{
    (void)state;
    const double rate = 0.01;
    double mean = 0, square = 0, sum = 0;
    sw_arena arena = {0};
    sw_trainer *t;

    t = open_trainer(&(toy_teacher){0, 1, 0}, "preset=paper");

    const sw_objective objective = sw_surrogate_objective(t);
    const sw_minibatch batch = make_batch(&objective, 0);
    const sw_mlp_layer *last = sw_last_layer(&t->trained.surrogate);
    float *bias = t->trained.surrogate.parameters + last->offset + last->n_in * last->stride;
    double expected = *bias;

    const sw_stepper stepper =
        sw_stepper_open(&t->fits[SW_SURROGATE_FIT], &objective, BATCH, 1, &arena);

    for (int step = 1; step <= 10; step++) {
        /* The loss is quadratic in this bias, so a wide difference is exact. */
        const double g =
            loss_with(&stepper, &batch, bias, 0.5F) - loss_with(&stepper, &batch, bias, -0.5F);

        mean = 0.9 * mean + 0.1 * g;
        square = 0.999 * square + 0.001 * g * g;
        expected -= rate * (0.01 * expected + mean / (1 - pow(0.9, step)) /
                                                  (sqrt(square / (1 - pow(0.999, step))) + 1e-8));
        assert_ok(sw_step(&stepper, &batch, rate, &sum, &test_error));
        assert_near(*bias, expected, 1e-6);
    }
    sw_arena_free(&arena);
    sw_arena_free(&t->trained.arena);
}

static void coalitions_come_in_pairs_from_the_shapley_kernel(void **state)
{
    (void)state;
    enum { DRAWS = 4000 };
    float inputs[MOST], targets[MOST];
    double singles = 0;
    sw_trainer *t;

    t = open_trainer(&(toy_teacher){0, 1, 0}, "preset=paper");

    const sw_objective objective = sw_explainer_objective(t);
    const float *other = targets + TOY_COLUMNS + 1;

    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        assert_ok(objective.make(objective.context, &(size_t){50}, &seed, 1, inputs, targets,
                                 &test_error));
        assert_true(targets[0] + other[0] == 1 && targets[4] + other[4] == 1);
        singles += targets[0] + targets[2] + targets[3] + targets[4] == 0;
        singles += other[0] + other[2] + other[3] + other[4] == 0;
    }

    /* Sizes 1 to 4 have chances .3, .2, .2, .3; a fifth of size 1 is the constant column alone. */
    assert_near(singles / (2 * DRAWS), 0.3 / 5, 0.01);
    sw_arena_free(&t->trained.arena);
}

static shapwise_status go_on(void *context, const sw_fit *fit, const sw_objective *objective,
                             shapwise_error *error)
{
    (void)objective, (void)error;
    if (fit->progress.epoch == 1 && fit->progress.position == 0)
        *(float *)context = fit->networks->parameters[0];
    return SHAPWISE_OK;
}

static double never_gains(const void *context, size_t learner, const float *outputs,
                          const float *targets, float *gradient)
{
    (void)context, (void)learner, (void)outputs, (void)targets;
    gradient[0] = 1;
    return 1;
}

static void a_stalled_fit_halves_its_rate_stops_and_restores_its_best(void **state)
{
    (void)state;
    float after_one_epoch = NAN;
    sw_trainer *t;

    t = open_trainer(&(toy_teacher){0, 1, 0}, "preset=paper");

    sw_objective objective = sw_surrogate_objective(t);

    objective.loss = never_gains;
    assert_ok(sw_fit_run(&t->fits[SW_SURROGATE_FIT], &objective, 1, go_on, &after_one_epoch,
                         &test_error));
    assert_near(t->fits[SW_SURROGATE_FIT].progress.epoch, 21, 0);
    assert_near(t->fits[SW_SURROGATE_FIT].progress.learners[0].halvings, 1, 0);
    assert_near(t->trained.surrogate.parameters[0], after_one_epoch, 0);
    sw_arena_free(&t->trained.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(steps_follow_the_definition_of_adamw),
        cmocka_unit_test(coalitions_come_in_pairs_from_the_shapley_kernel),
        cmocka_unit_test(a_stalled_fit_halves_its_rate_stops_and_restores_its_best),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

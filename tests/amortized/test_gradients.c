#include <math.h>

#include "amortized/courses.h"
#include "amortized/pupils.h"
#include "amortized/step.h"
#include "support/normal.h"

enum { BATCH = 7, MOST = 400 };

/* An untrained surrogate and explainer, with all that their courses need. */
typedef struct {
    sw_trained trained;
    sw_recipe recipe;
    sw_examples examples;
    sw_material material;
    sw_fit surrogate, explainer;
} school;

static void open_school(const pupil_teacher *teacher, const char *settings, school *s)
{
    shapwise_model *model = pupil_model(teacher);
    shapwise_rows *rows = pupil_rows(100, 1);
    const sw_training training = pupil_training(model, rows, settings, NULL);
    sw_trained *t = &s->trained;
    sw_random random = {5};

    *s = (school){.recipe = training.recipe};
    s->recipe.surrogate.width = s->recipe.explainer.width = 16;
    s->recipe.epoch_rows = 0;
    for (size_t r = 0; r < rows->count; r++)
        rows->cells[r * PUPIL_COLUMNS + 1] = 0.5; /* normalisation must skip a constant column */
    assert_ok(sw_examples_gather(training.model, rows->cells, rows->count, &s->recipe,
                                 &training.work, &t->arena, &s->examples, &test_error));
    assert_ok(sw_encoding_fit(&model->signature, rows->cells, rows->count, 0, &t->arena,
                              &t->encoding, &test_error));
    assert_ok(sw_heads_fit(&model->signature, teacher->n_members > 1, s->examples.scores,
                           rows->count, &t->arena, &t->heads, &test_error));

    const size_t n_heads = sw_head_count(&t->heads), n_labels = 100 * n_heads * PUPIL_COLUMNS;
    const size_t n_learners = s->recipe.label_budget ? 1 : t->heads.n_vectors;
    float *labels = sw_arena_alloc(&t->arena, n_labels, sizeof *labels);

    for (size_t i = 0; i < n_labels; i++)
        labels[i] = (float)random_normal(&random) / 4;
    assert_ok(sw_fit_create(&s->recipe.surrogate, sw_encoded_size(&t->encoding), n_heads, 1,
                            &t->surrogate, 1, &s->surrogate, &test_error));
    assert_ok(sw_fit_create(&s->recipe.explainer, t->encoding.n_inputs,
                            n_heads / n_learners * PUPIL_COLUMNS, 2, t->explainers, n_learners,
                            &s->explainer, &test_error));
    assert_ok(sw_trained_set_base(t, &test_error));
    s->material = (sw_material){t, &s->examples, &s->recipe, labels, 100};
    shapwise_rows_free(rows);
    shapwise_model_free(model);
}

static void close_school(school *s)
{
    sw_fit_free(&s->surrogate);
    sw_fit_free(&s->explainer);
    sw_trained_free(&s->trained);
}

static sw_minibatch make_batch(const sw_course *course, size_t learner)
{
    static const size_t rows[BATCH] = {50, 51, 52, 53, 54, 55, 56};
    static const uint64_t seeds[BATCH] = {11, 22, 33, 44, 55, 66, 77};
    static float inputs[BATCH * MOST], targets[BATCH * MOST];

    assert_true(course->n_inputs <= MOST && course->n_targets <= MOST);
    assert_ok(course->make(course->context, rows, seeds, BATCH, inputs, targets, &test_error));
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
static void check_gradient(sw_fit *fit, sw_course course)
{
    const sw_minibatch batch = make_batch(&course, fit->n_learners - 1);
    const sw_network *network = &fit->networks[batch.learner];
    const float *means = fit->memories[batch.learner], h = 1e-3F;
    double sum = 0, missed = 0, size = 0;
    sw_stepper stepper;

    assert_ok(sw_stepper_create(fit, &course, BATCH, 1, &stepper, &test_error));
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
    sw_stepper_free(&stepper);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    static const pupil_teacher teachers[] = {{0, 1, 0}, {0, 4, 0}, {2, 4, 0}, {3, 1, 0}, {3, 4, 0}};
    school s;

    for (size_t i = 0; i < SW_LENGTH(teachers); i++) {
        open_school(&teachers[i], "", &s);
        check_gradient(&s.surrogate, sw_surrogate_course(&s.material));
        check_gradient(&s.explainer, sw_label_course(&s.material));
        close_school(&s);
        open_school(&teachers[i], "preset=paper", &s);
        check_gradient(&s.surrogate, sw_surrogate_course(&s.material));
        check_gradient(&s.explainer, sw_coalition_course(&s.material));
        close_school(&s);
    }
}

static void steps_follow_the_definition_of_adamw(void **state)
{
    (void)state;
    const double rate = 0.01;
    double mean = 0, square = 0, sum = 0;
    sw_stepper stepper;
    school s;

    open_school(&(pupil_teacher){0, 1, 0}, "preset=paper", &s);

    const sw_course course = sw_surrogate_course(&s.material);
    const sw_minibatch batch = make_batch(&course, 0);
    const sw_mlp_layer *last = sw_last_layer(&s.trained.surrogate);
    float *bias = s.trained.surrogate.parameters + last->offset + last->n_in * last->stride;
    double expected = *bias;

    assert_ok(sw_stepper_create(&s.surrogate, &course, BATCH, 1, &stepper, &test_error));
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
    sw_stepper_free(&stepper);
    close_school(&s);
}

static void coalitions_come_in_pairs_from_the_shapley_kernel(void **state)
{
    (void)state;
    enum { DRAWS = 4000 };
    float inputs[MOST], targets[MOST];
    double singles = 0;
    school s;

    open_school(&(pupil_teacher){0, 1, 0}, "preset=paper", &s);

    const sw_course course = sw_coalition_course(&s.material);
    const float *other = targets + PUPIL_COLUMNS + 1;

    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        assert_ok(
            course.make(course.context, &(size_t){50}, &seed, 1, inputs, targets, &test_error));
        assert_true(targets[0] + other[0] == 1 && targets[4] + other[4] == 1);
        singles += targets[0] + targets[2] + targets[3] + targets[4] == 0;
        singles += other[0] + other[2] + other[3] + other[4] == 0;
    }

    /* Sizes 1 to 4 have chances .3, .2, .2, .3; a fifth of size 1 is the constant column alone. */
    assert_near(singles / (2 * DRAWS), 0.3 / 5, 0.01);
    close_school(&s);
}

static shapwise_status go_on(void *context, const sw_fit *fit, const sw_course *course,
                             shapwise_error *error)
{
    (void)course, (void)error;
    if (fit->clock.epoch == 1 && fit->clock.position == 0)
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
    school s;

    open_school(&(pupil_teacher){0, 1, 0}, "preset=paper", &s);

    sw_course course = sw_surrogate_course(&s.material);

    course.loss = never_gains;
    assert_ok(sw_fit_run(&s.surrogate, &course, 1, go_on, &after_one_epoch, &test_error));
    assert_near(s.surrogate.clock.epoch, 21, 0);
    assert_near(s.surrogate.clock.standings[0].halvings, 1, 0);
    assert_near(s.trained.surrogate.parameters[0], after_one_epoch, 0);
    close_school(&s);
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

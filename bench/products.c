/* Prints the operations a second of the int8 matmuls alone, with the packing of their rows:
 * bench_products THREADS. Each task takes a batch through the six linear layers of BERT-base. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/system/process.h"
#include "kernels/dense/dense.h"

enum { WIDTH = 768, INNER = 3072, ROWS = 480, TASKS_A_THREAD = 24 };

typedef struct {
    sw_linear layers[6];
    float *x, *y; /* each lane has its own part of the second */
} products;

static shapwise_status multiply(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const products *job = context;

    (void)task, (void)error;
    for (const sw_linear *layer = job->layers; layer < job->layers + SW_LENGTH(job->layers);
         layer++)
        sw_linear_run(layer, (sw_linear_pass){ROWS, job->x, layer->n_in,
                                              .y = {job->y + lane * ROWS * INNER, layer->n_out}});
    return SHAPWISE_OK;
}

static float *random_floats(size_t count)
{
    float *values = sw_aligned_alloc(count, sizeof *values);
    sw_random random = {0};

    if (!values)
        abort();
    for (size_t i = 0; i < count; i++)
        values[i] = (float)sw_random_uniform(&random) + 0.5F;
    return values;
}

int main(int n_arguments, char **arguments)
{
    const sw_work work = {.threads = n_arguments > 1 ? strtoul(arguments[1], NULL, 10) : 1};
    const size_t n_tasks = work.threads * TASKS_A_THREAD;
    products job = {.x = random_floats(INNER * WIDTH),
                    .y = random_floats(work.threads * ROWS * INNER)};
    shapwise_error error;
    sw_isa isa = SW_ISA_SCALAR;
    const shapwise_status status = sw_isa_choose(&isa, &error);
    double operations = 0;

    for (size_t i = 0; i < SW_LENGTH(job.layers); i++) {
        sw_linear *layer = &job.layers[i];

        *layer = (sw_linear){sw_matmul_kernels_for(isa, SW_PRECISION_INT8),
                             i == 4 ? INNER : WIDTH,
                             i == 5 ? INNER : WIDTH,
                             NULL,
                             job.x,
                             job.x};
        layer->panels = random_floats(sw_linear_size(layer));
        sw_linear_pack(layer, 0, layer->n_out, job.x, job.x);
        operations += 2.0 * ROWS * (double)(layer->n_out * layer->n_in * n_tasks);
    }

    const double start = sw_seconds_now();

    if (status || sw_pool_run(&work, n_tasks, multiply, &job, &error)) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%g\n", operations / (sw_seconds_now() - start));
    return 0;
}

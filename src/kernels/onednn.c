#include "kernels/onednn.h"

#include <dlfcn.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/random.h"
#include "kernels/onednn_versions.h"

static const size_t row_counts[] = {SW_ONEDNN_MOST_ROWS, 72, SW_ONEDNN_ROW_STEP};

struct sw_onednn {
    sw_product_form form;
    bool cut_into_images; /* of SW_ONEDNN_ROW_STEP pixels; otherwise the rows are one image */
    dnnl_engine_t engine;
    dnnl_primitive_t convolutions[SW_LENGTH(row_counts)], packer;
};

typedef struct {
    int role;
    const void *data;
} argument;

enum { MAX_ARGUMENTS = 5 };

static shapwise_status report(dnnl_status_t status, shapwise_error *error)
{
    if (status == dnnl_success)
        return SHAPWISE_OK;
    if (status == dnnl_out_of_memory)
        return sw_no_memory(error);
    return sw_fail(error, SHAPWISE_INVALID,
                   "oneDNN failed with status %d; set SHAPWISE_ISA=scalar to do without it",
                   status);
}

/* OpenMP keeps its thread count for each thread, so the caller's stays as it is. The function is
 * looked up as oneDNN's own calls are, since torch brings a second OpenMP library. */
static shapwise_status keep_to_this_thread(shapwise_error *error)
{
    static _Thread_local bool done;

    if (!sw_on_pool_thread())
        return sw_fail(error, SHAPWISE_USAGE, "oneDNN must run in a task of the thread pool");
    if (!done) {
        void *symbol = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
        void (*set_threads)(int);

        memcpy(&set_threads, &symbol, sizeof set_threads);
        if (set_threads)
            set_threads(1);
        done = true;
    }
    return SHAPWISE_OK;
}

static layout_view layout_of(const_dnnl_primitive_t primitive, int role)
{
    const_dnnl_primitive_desc_t description = NULL;

    dnnl_primitive_get_primitive_desc(primitive, &description);
    return dnnl_primitive_desc_query_md(description, dnnl_query_exec_arg_md, role);
}

/* Each call has a stream and scratch memory of its own, so that threads can share a primitive. */
static dnnl_status_t execute(const sw_onednn *product, const_dnnl_primitive_t primitive,
                             const argument *given, int count)
{
    const size_t scratch_size =
        dnnl_memory_desc_get_size(layout_of(primitive, DNNL_ARG_SCRATCHPAD));
    const argument scratch = {DNNL_ARG_SCRATCHPAD, sw_aligned_alloc(scratch_size, 1)};
    const int total = count + (scratch_size > 0);
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS] = {{0}};
    dnnl_stream_t stream = NULL;
    dnnl_status_t status =
        scratch.data ? dnnl_stream_create(&stream, product->engine, dnnl_stream_default_flags)
                     : dnnl_out_of_memory;

    for (int i = 0; i < total && !status; i++) {
        const argument next = i < count ? given[i] : scratch;

        arguments[i].arg = next.role;
        status = dnnl_memory_create(&arguments[i].memory, layout_of(primitive, next.role),
                                    product->engine, (void *)next.data);
    }
    if (!status)
        status = dnnl_primitive_execute(primitive, stream, total, arguments);
    if (!status)
        status = dnnl_stream_wait(stream);
    for (int i = 0; i < total; i++)
        dnnl_memory_destroy(arguments[i].memory);
    dnnl_stream_destroy(stream);
    sw_free((void *)scratch.data);
    return status;
}

static dnnl_status_t convolve(const sw_onednn *product, size_t which, const float *packed,
                              const float *bias, const float *x, float *y)
{
    const argument given[] = {
        {DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_BIAS, bias}, {DNNL_ARG_DST, y}};

    return execute(product, product->convolutions[which], given, SW_LENGTH(given));
}

static dnnl_status_t add_final_steps(sw_product_form form, dnnl_primitive_attr_t options)
{
    static const dnnl_alg_kind_t kinds[] = {[SW_ACTIVATION_RELU] = dnnl_eltwise_relu,
                                            [SW_ACTIVATION_GELU] = dnnl_eltwise_gelu_erf,
                                            [SW_ACTIVATION_GELU_TANH] = dnnl_eltwise_gelu_tanh};
    dnnl_post_ops_t steps = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&steps);

    if (!status && form.accumulate)
        status = append_sum(steps);
    if (!status && form.activation)
        status = append_activation(steps, kinds[form.activation]);
    if (!status)
        status = dnnl_primitive_attr_set_post_ops(options, steps);
    dnnl_post_ops_destroy(steps);
    return status;
}

/* oneDNN's tuned code is generated at run time, and named for that or for its method. */
static bool is_tuned(const_dnnl_primitive_desc_t description)
{
    const char *name = "";

    dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, (void *)&name);
    return strncmp(name, "jit", 3) == 0 || strncmp(name, "brg", 3) == 0;
}

/* The first convolution chooses the weights' layout, and the others must take it. */
static dnnl_status_t create_convolution(sw_onednn *product, size_t which,
                                        const_dnnl_primitive_attr_t options)
{
    const dnnl_dim_t rows = (dnnl_dim_t)row_counts[which];
    const dnnl_dim_t pixels = product->cut_into_images ? SW_ONEDNN_ROW_STEP : rows,
                     images = rows / pixels;
    const dnnl_dim_t n_out = (dnnl_dim_t)product->form.n_out, n_in = (dnnl_dim_t)product->form.n_in;
    dnnl_memory_desc_t x = {0}, any = {0}, bias = {0}, y = {0};
    dnnl_primitive_desc_t description = NULL;
    dnnl_status_t status = layout_create(&x, 4, (dnnl_dims_t){images, n_in, 1, pixels}, dnnl_nhwc);

    if (!status)
        status = layout_create(&any, 4, (dnnl_dims_t){n_out, n_in, 1, 1}, dnnl_format_tag_any);
    if (!status)
        status = layout_create(&bias, 1, (dnnl_dims_t){n_out}, dnnl_a);
    if (!status)
        status = layout_create(&y, 4, (dnnl_dims_t){images, n_out, 1, pixels}, dnnl_nhwc);
    if (!status)
        status = describe_convolution(
            &description, product->engine, VIEW(x),
            which == 0 ? VIEW(any) : layout_of(product->convolutions[0], DNNL_ARG_WEIGHTS),
            VIEW(bias), VIEW(y), options);
    if (!status)
        status = is_tuned(description)
                     ? dnnl_primitive_create(&product->convolutions[which], description)
                     : dnnl_unimplemented;
    dnnl_primitive_desc_destroy(description);
    layout_free(&x);
    layout_free(&any);
    layout_free(&bias);
    layout_free(&y);
    return status;
}

static dnnl_status_t create_packer(sw_onednn *product, const_dnnl_primitive_attr_t options)
{
    const sw_product_form form = product->form;
    const dnnl_dims_t dims = {(dnnl_dim_t)form.n_out, (dnnl_dim_t)form.n_in, 1, 1};
    layout_view packed = layout_of(product->convolutions[0], DNNL_ARG_WEIGHTS);
    dnnl_memory_desc_t plain = {0};
    dnnl_primitive_desc_t description = NULL;
    dnnl_status_t status =
        dnnl_memory_desc_get_size(packed) == form.n_out * form.n_in * sizeof(float)
            ? layout_create(&plain, 4, dims, dnnl_oihw)
            : dnnl_unimplemented; /* the sizes are not whole blocks */

    if (!status)
        status = dnnl_reorder_primitive_desc_create(&description, VIEW(plain), product->engine,
                                                    packed, product->engine, options);
    if (!status)
        status = dnnl_primitive_create(&product->packer, description);
    dnnl_primitive_desc_destroy(description);
    layout_free(&plain);
    return status;
}

static dnnl_status_t create_primitives(sw_onednn *product)
{
    dnnl_primitive_attr_t plain = NULL, fused = NULL;
    dnnl_status_t status = dnnl_engine_create(&product->engine, dnnl_cpu, 0);

    if (!status)
        status = dnnl_primitive_attr_create(&plain);
    if (!status)
        status = dnnl_primitive_attr_set_scratchpad_mode(plain, dnnl_scratchpad_mode_user);
    if (!status) /* whatever default the environment sets */
        status = dnnl_primitive_attr_set_fpmath_mode(plain, dnnl_fpmath_mode_strict);
    if (!status)
        status = dnnl_primitive_attr_clone(&fused, plain);
    if (!status)
        status = add_final_steps(product->form, fused);
    for (size_t i = 0; i < SW_LENGTH(row_counts) && !status; i++)
        status = create_convolution(product, i, fused);
    if (!status)
        status = create_packer(product, plain);
    dnnl_primitive_attr_destroy(plain);
    dnnl_primitive_attr_destroy(fused);
    return status;
}

static void repeat_row(const float *row, size_t width, size_t n_rows, float *rows)
{
    for (size_t i = 0; i < n_rows; i++)
        memcpy(rows + i * width, row, width * sizeof *row);
}

/* oneDNN does not promise one order of summation for all rows and row counts. So this tries them
 * all on copies of a random row, where any other order shows in the last bits. */
static dnnl_status_t check_rows_agree(const sw_onednn *product)
{
    const size_t n_out = product->form.n_out, n_in = product->form.n_in;
    const size_t n_weights = n_out * n_in, size = n_out * sizeof(float);
    float *weights =
        sw_aligned_alloc(n_weights + SW_ONEDNN_MOST_ROWS * (n_in + n_out) + n_out, sizeof(float));
    sw_random random = {0};
    dnnl_status_t status = dnnl_success;

    if (!weights)
        return dnnl_out_of_memory;

    float *x = weights + n_weights, *y = x + SW_ONEDNN_MOST_ROWS * n_in;
    float *first = y + SW_ONEDNN_MOST_ROWS * n_out;

    for (size_t i = 0; i < n_weights; i++)
        weights[i] = (float)sw_random_uniform(&random) - 0.5F;
    repeat_row(x - n_in, n_in, SW_ONEDNN_MOST_ROWS, x);
    for (size_t i = 0; i < SW_LENGTH(row_counts) && !status; i++) {
        repeat_row(weights, n_out, row_counts[i], y);
        status = convolve(product, i, weights, x - n_out, x, y);
        if (i == 0)
            memcpy(first, y, size);
        for (size_t row = 0; row < row_counts[i] && !status; row++)
            if (memcmp(y + row * n_out, first, size) != 0)
                status = dnnl_unimplemented;
    }
    sw_free(weights);
    return status;
}

static bool is_best_isa(sw_isa isa)
{
    return isa != SW_ISA_SCALAR && (isa + 1 == SW_ISA_COUNT || !sw_isa_runs(isa + 1));
}

static dnnl_status_t try_to_create(sw_product_form form, bool cut_into_images, sw_onednn **product)
{
    sw_onednn *made = sw_calloc(1, sizeof *made);

    if (!made)
        return dnnl_out_of_memory;
    *made = (sw_onednn){.form = form, .cut_into_images = cut_into_images};

    dnnl_status_t status = create_primitives(made);

    if (!status)
        status = check_rows_agree(made);
    if (!status)
        *product = made;
    else
        sw_onednn_free(made);
    return status;
}

shapwise_status sw_onednn_create(sw_isa isa, sw_product_form form, sw_onednn **product,
                                 shapwise_error *error)
{
    const shapwise_status entered = keep_to_this_thread(error);

    *product = NULL;
    if (entered != SHAPWISE_OK || !is_best_isa(isa))
        return entered;

    dnnl_status_t status = try_to_create(form, false, product);

    /* Newer kernels tie the weights' layout to the image's size, so give them only one size. */
    if (status == dnnl_unimplemented)
        status = try_to_create(form, true, product);
    return status == dnnl_out_of_memory ? sw_no_memory(error) : SHAPWISE_OK;
}

void sw_onednn_free(sw_onednn *product)
{
    if (!product)
        return;
    for (size_t i = 0; i < SW_LENGTH(row_counts); i++)
        dnnl_primitive_destroy(product->convolutions[i]);
    dnnl_primitive_destroy(product->packer);
    if (product->engine)
        dnnl_engine_destroy(product->engine);
    sw_free(product);
}

shapwise_status sw_onednn_pack(const sw_onednn *product, const float *weights, float *packed,
                               shapwise_error *error)
{
    const argument given[] = {{DNNL_ARG_FROM, weights}, {DNNL_ARG_TO, packed}};
    const shapwise_status status = keep_to_this_thread(error);

    return status != SHAPWISE_OK
               ? status
               : report(execute(product, product->packer, given, SW_LENGTH(given)), error);
}

shapwise_status sw_onednn_run(const sw_onednn *product, const float *packed, const float *bias,
                              float *x, size_t n_rows, float *y, shapwise_error *error)
{
    const size_t n_out = product->form.n_out, n_in = product->form.n_in;
    const size_t room = sw_onednn_room(n_rows);
    shapwise_status status = keep_to_this_thread(error);

    /* Whatever was in the spare rows might be subnormal, and so slow. */
    memset(x + n_rows * n_in, 0, (room - n_rows) * n_in * sizeof *x);
    memset(y + n_rows * n_out, 0, (room - n_rows) * n_out * sizeof *y);
    for (size_t i = 0, row = 0; i < SW_LENGTH(row_counts); i++)
        for (; row + row_counts[i] <= room && status == SHAPWISE_OK; row += row_counts[i])
            status =
                report(convolve(product, i, packed, bias, x + row * n_in, y + row * n_out), error);
    return status;
}

#include "transformer/weights.h"

#include <stdint.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/pool.h"

enum {
    MOST_THREADS = 4, /* each may hold a whole matrix while oneDNN packs it */
    HUGE_PAGE = 2 << 20
};

typedef enum { COPY, PACK, PACK_TRANSPOSED, PRODUCT } layout;

/* Rows of a stored matrix, and their way into the block. */
struct sw_transfer {
    sw_stored_tensor source;
    size_t first_row, n_rows, n_columns;
    layout layout;

    size_t offset;       /* in the block */
    const float **table; /* COPY */
    sw_product *product; /* PRODUCT */
    sw_linear *linear;   /* otherwise */
};

static sw_stored_tensor find(const sw_weight_plan *plan, const char *module, const char *parameter)
{
    return sw_checkpoint_find(&plan->encoder->checkpoint, plan->encoder->family->prefix, module,
                              parameter);
}

const sw_tensor *sw_weights_find(const sw_weight_plan *plan, const char *module,
                                 const char *parameter)
{
    return find(plan, module, parameter).tensor;
}

/* A whole matrix or, if `n_rows` is 0, a vector, which is moved as one column. */
static sw_transfer require(sw_weight_plan *plan, const char *module, const char *parameter,
                           size_t n_rows, size_t n_columns)
{
    const sw_stored_tensor source = find(plan, module, parameter);
    const sw_tensor *tensor = source.tensor;
    const size_t n_dims = n_rows ? 2 : 1;

    if (plan->status != SHAPWISE_OK)
        return (sw_transfer){0};
    if (!tensor)
        plan->status = sw_fail(plan->error, SHAPWISE_INVALID,
                               "%s lacks the tensor %s.%s; download or save the whole model again",
                               plan->folder, module, parameter);
    else if (tensor->n_dims != n_dims || tensor->shape[n_dims - 1] != n_columns ||
             (n_rows && tensor->shape[0] != n_rows))
        plan->status = sw_fail(plan->error, SHAPWISE_INVALID,
                               "%s: the shape of %s does not fit config.json, which implies %zu by "
                               "%zu; use the config that was saved with the weights",
                               plan->folder, tensor->name, sw_max_size(n_rows, 1), n_columns);
    else if (tensor->dtype != SW_DTYPE_F32 && tensor->dtype != SW_DTYPE_F16 &&
             tensor->dtype != SW_DTYPE_BF16)
        plan->status = sw_fail(plan->error, SHAPWISE_INVALID,
                               "%s: %s holds %s; save the model as F32, F16 or BF16", plan->folder,
                               tensor->name, sw_dtype_name(tensor->dtype));
    else
        plan->encoder->facts.n_parameters += tensor->count;
    return (sw_transfer){.source = source,
                         .n_rows = n_rows ? n_rows : n_columns,
                         .n_columns = n_rows ? n_columns : 1};
}

/* Reserves `size` floats for the transfer. */
static void add(sw_weight_plan *plan, sw_transfer transfer, size_t size)
{
    if (plan->status != SHAPWISE_OK)
        return;

    sw_transfer *grown =
        sw_grow(plan->transfers, &plan->capacity, plan->n_transfers + 1, sizeof *grown);

    if (!grown) {
        plan->status = sw_no_memory(plan->error);
        return;
    }
    plan->transfers = grown;
    transfer.offset = plan->n_floats;
    grown[plan->n_transfers++] = transfer;
    plan->n_floats += sw_whole_lines(size);
}

static void add_table(sw_weight_plan *plan, sw_transfer rows, const float **table)
{
    rows.layout = COPY;
    rows.table = table;
    add(plan, rows, rows.n_rows * rows.n_columns);
}

static void add_linear(sw_weight_plan *plan, sw_transfer rows, layout packing, sw_linear *linear)
{
    const bool transposed = packing == PACK_TRANSPOSED;

    *linear = (sw_linear){.kernels = plan->encoder->kernels,
                          .n_out = transposed ? rows.n_columns : rows.n_rows,
                          .n_in = transposed ? rows.n_rows : rows.n_columns};
    rows.layout = packing;
    rows.linear = linear;
    add(plan, rows, sw_linear_size(linear));
}

void sw_weights_table(sw_weight_plan *plan, const char *module, size_t n_rows, const float **table)
{
    add_table(plan, require(plan, module, "weight", n_rows, plan->encoder->facts.width), table);
}

void sw_weights_norm(sw_weight_plan *plan, const char *module, sw_norm *norm)
{
    add_table(plan, require(plan, module, "weight", 0, plan->encoder->facts.width), &norm->gain);
    add_table(plan, require(plan, module, "bias", 0, plan->encoder->facts.width), &norm->bias);
}

void sw_weights_linear(sw_weight_plan *plan, const char *module, size_t n_out, size_t n_in,
                       sw_linear *linear)
{
    add_linear(plan, require(plan, module, "weight", n_out, n_in), PACK, linear);
    add_table(plan, require(plan, module, "bias", 0, n_out), &linear->bias);
}

void sw_weights_stored(sw_weight_plan *plan, const char *module, size_t n_rows,
                       sw_stored_tensor *table)
{
    *table = require(plan, module, "weight", n_rows, plan->encoder->facts.width).source;
}

void sw_weights_product(sw_weight_plan *plan, const char *module, const char *bias_module,
                        sw_product *product)
{
    const sw_transfer rows =
        require(plan, module, "weight", product->form.n_out, product->form.n_in);

    product->stored = rows.source;
    add(plan, (sw_transfer){.layout = PRODUCT, .product = product}, sw_product_size(product));
    add_table(plan, require(plan, bias_module, "bias", 0, product->form.n_out), &product->bias);
}

void sw_weights_heads(sw_weight_plan *plan, const char *module, bool transposed, sw_linear *heads)
{
    const size_t width = plan->encoder->facts.width;
    sw_transfer weights = require(plan, module, "weight", width, width);
    sw_transfer bias = require(plan, module, "bias", 0, width);

    weights.n_rows = bias.n_rows = sw_head_width(plan->encoder);
    for (size_t head = 0; head < plan->encoder->n_heads; head++) {
        weights.first_row = bias.first_row = head * weights.n_rows;
        add_linear(plan, weights, transposed ? PACK_TRANSPOSED : PACK, &heads[head]);
        if (!transposed)
            add_table(plan, bias, &heads[head].bias);
    }
}

static shapwise_status read_rows(const sw_transfer *transfer, float *rows, shapwise_error *error)
{
    return sw_safetensors_read_floats(transfer->source.file, transfer->source.tensor,
                                      transfer->first_row * transfer->n_columns,
                                      transfer->n_rows * transfer->n_columns, rows, error);
}

static shapwise_status pack_linear(const sw_transfer *transfer, shapwise_error *error)
{
    const sw_linear *linear = transfer->linear;
    float *rows = sw_aligned_alloc(transfer->n_rows * transfer->n_columns, sizeof *rows);
    const shapwise_status status = rows ? read_rows(transfer, rows, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK && transfer->layout == PACK)
        sw_linear_pack(linear, 0, linear->n_out, rows, linear->n_in, 1);
    else if (status == SHAPWISE_OK)
        sw_linear_pack(linear, 0, linear->n_out, rows, 1, linear->n_out);
    sw_free(rows);
    return status;
}

static shapwise_status pack(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const sw_transfer *transfer = &((const sw_weight_plan *)context)->transfers[task];

    (void)lane;
    if (transfer->layout == PRODUCT)
        return sw_product_pack(transfer->product, error);
    return transfer->layout == COPY ? SHAPWISE_OK : pack_linear(transfer, error);
}

/* Huge pages spare the load most of its page faults. The system may ignore the advice. */
static float *allocate_block(size_t n_floats)
{
    float *block = sw_aligned_alloc(n_floats, sizeof *block);

#ifdef MADV_HUGEPAGE
    const size_t size = n_floats * sizeof *block, lead = -(uintptr_t)block % HUGE_PAGE;

    if (block && size >= lead + HUGE_PAGE)
        (void)madvise((char *)block + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return block;
}

/* The tables come first, since packing looks at the norms. */
static shapwise_status fill_block(sw_weight_plan *plan, const sw_work *work)
{
    float *block = plan->encoder->weights = allocate_block(plan->n_floats);
    sw_work few = *work;
    shapwise_status status = block ? SHAPWISE_OK : sw_no_memory(plan->error);

    for (size_t i = 0; i < plan->n_transfers && status == SHAPWISE_OK; i++) {
        const sw_transfer *transfer = &plan->transfers[i];
        float *place = block + transfer->offset;

        if (transfer->layout == COPY) {
            *transfer->table = place;
            status = read_rows(transfer, place, plan->error);
        } else if (transfer->layout == PRODUCT) {
            transfer->product->packed = place;
        } else {
            transfer->linear->panels = place;
        }
    }
    few.threads = sw_min_size(work->threads, MOST_THREADS);
    return status == SHAPWISE_OK ? sw_pool_run(&few, plan->n_transfers, pack, plan, plan->error)
                                 : status;
}

shapwise_status sw_weights_read(sw_weight_plan *plan, const sw_work *work)
{
    const shapwise_status status =
        plan->status == SHAPWISE_OK ? fill_block(plan, work) : plan->status;

    sw_free(plan->transfers);
    plan->transfers = NULL;
    return status;
}

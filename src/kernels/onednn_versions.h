/* The calls that differ between oneDNN 2 and 3, under one spelling. */
#ifndef SW_KERNELS_ONEDNN_VERSIONS_H
#define SW_KERNELS_ONEDNN_VERSIONS_H

#include <oneapi/dnnl/dnnl.h>

/* A memory descriptor is a handle in version 3, and a struct in version 2. */
#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t layout_view;
#define VIEW(layout) (layout)
#else
typedef const dnnl_memory_desc_t *layout_view;
#define VIEW(layout) (&(layout))
#endif

/* Start from zero, and call layout_free even after a failure. */
static inline dnnl_status_t layout_create(dnnl_memory_desc_t *layout, int n_dims,
                                          const dnnl_dims_t dims, dnnl_format_tag_t tag)
{
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_memory_desc_create_with_tag(layout, n_dims, dims, dnnl_f32, tag);
#else
    return dnnl_memory_desc_init_by_tag(layout, n_dims, dims, dnnl_f32, tag);
#endif
}

static inline void layout_free(dnnl_memory_desc_t *layout)
{
#if DNNL_VERSION_MAJOR >= 3
    dnnl_memory_desc_destroy(*layout);
#else
    (void)layout;
#endif
}

static inline dnnl_status_t append_sum(dnnl_post_ops_t steps)
{
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_post_ops_append_sum(steps, 1, 0, dnnl_data_type_undef);
#else
    return dnnl_post_ops_append_sum(steps, 1);
#endif
}

static inline dnnl_status_t append_activation(dnnl_post_ops_t steps, dnnl_alg_kind_t kind)
{
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_post_ops_append_eltwise(steps, kind, 0, 0);
#else
    return dnnl_post_ops_append_eltwise(steps, 1, kind, 0, 0);
#endif
}

static inline dnnl_status_t describe_convolution(dnnl_primitive_desc_t *description,
                                                 dnnl_engine_t engine, layout_view x,
                                                 layout_view weights, layout_view bias,
                                                 layout_view y, const_dnnl_primitive_attr_t options)
{
    static const dnnl_dims_t ones = {1, 1}, zeros = {0, 0};

#if DNNL_VERSION_MAJOR >= 3
    return dnnl_convolution_forward_primitive_desc_create(
        description, engine, dnnl_forward_inference, dnnl_convolution_direct, x, weights, bias, y,
        ones, zeros, zeros, zeros, options);
#else
    dnnl_convolution_desc_t operation;
    const dnnl_status_t status = dnnl_convolution_forward_desc_init(
        &operation, dnnl_forward_inference, dnnl_convolution_direct, x, weights, bias, y, ones,
        zeros, zeros);

    return status ? status
                  : dnnl_primitive_desc_create(description, &operation, options, engine, NULL);
#endif
}

#endif

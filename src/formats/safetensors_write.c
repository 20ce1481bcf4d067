/* Writes safetensors files. Wider types come first, which aligns every tensor without gaps. */
#include <string.h>

#include "base/json_write.h"
#include "formats/safetensors_file.h"

enum { WIDEST_ITEM = 8 };

static size_t size_of(const sw_tensor_source *tensor)
{
    size_t size = sw_dtype_size(tensor->dtype);

    for (size_t i = 0; i < tensor->n_dims; i++)
        size *= tensor->shape[i];
    return size;
}

static void describe_tensor(const sw_tensor_source *tensor, size_t offset, sw_buffer *json)
{
    sw_json_key(json, tensor->name);
    sw_buffer_printf(json, "{\"dtype\": \"%s\", \"shape\": [", sw_dtype_name(tensor->dtype));
    for (size_t i = 0; i < tensor->n_dims; i++) {
        sw_json_next(json);
        sw_buffer_printf(json, "%zu", tensor->shape[i]);
    }
    sw_buffer_printf(json, "], \"data_offsets\": [%zu, %zu]}", offset, offset + size_of(tensor));
}

static void describe_metadata(const sw_metadata_entry *metadata, size_t count, sw_buffer *json)
{
    sw_json_key(json, SW_METADATA_KEY);
    sw_buffer_add_char(json, '{');
    for (size_t i = 0; i < count; i++)
        sw_json_put_string(json, metadata[i].key, metadata[i].value);
    sw_buffer_add_char(json, '}');
}

static void describe_tensors(const sw_tensor_source *tensors, size_t count, sw_buffer *json)
{
    size_t offset = 0;

    for (size_t item_size = WIDEST_ITEM; item_size > 0; item_size /= 2) {
        for (size_t i = 0; i < count; i++) {
            if (sw_dtype_size(tensors[i].dtype) == item_size) {
                describe_tensor(&tensors[i], offset, json);
                offset += size_of(&tensors[i]);
            }
        }
    }
}

static void add_data(const sw_tensor_source *tensors, size_t count, sw_buffer *bytes)
{
    for (size_t item_size = WIDEST_ITEM; item_size > 0; item_size /= 2)
        for (size_t i = 0; i < count; i++)
            if (sw_dtype_size(tensors[i].dtype) == item_size && size_of(&tensors[i]) > 0)
                sw_buffer_add(bytes, tensors[i].items, size_of(&tensors[i]));
}

shapwise_status sw_safetensors_write(const sw_tensor_source *tensors, size_t n_tensors,
                                     const sw_metadata_entry *metadata, size_t n_metadata,
                                     sw_buffer *bytes, shapwise_error *error)
{
    sw_buffer json = {0};

    sw_buffer_add_char(&json, '{');
    if (n_metadata)
        describe_metadata(metadata, n_metadata, &json);
    describe_tensors(tensors, n_tensors, &json);
    sw_buffer_add_char(&json, '}');
    while (json.size % WIDEST_ITEM && !json.failed)
        sw_buffer_add_char(&json, ' ');

    const uint64_t header_size = json.size;

    bytes->failed |= json.failed;
    sw_buffer_add(bytes, &header_size, sizeof header_size);
    sw_buffer_add(bytes, sw_buffer_text(&json), json.size);
    add_data(tensors, n_tensors, bytes);
    sw_buffer_free(&json);
    return bytes->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

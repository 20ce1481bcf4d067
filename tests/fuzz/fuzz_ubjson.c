/* UBJSON by itself, and as an XGBoost model. */
#include "fuzz/harness.h"
#include "trees/readers/ubjson.h"

void fuzz_add_seeds(void)
{
    fuzz_add_seed_files("trees/*.ubj");
}

/* Typed arrays stay in the file, so only reading them shows an overrun. */
static void read_numbers(json_object *value)
{
    for (size_t i = 0; i < sw_json_length(value); i++)
        read_numbers(json_object_array_get_idx(value, i));
    for (sw_json_member at = {0}; sw_json_each(value, &at);) {
        const sw_numbers numbers = sw_numbers_of(value, at.key);

        if (numbers.count) {
            sw_number_at(&numbers, numbers.count - 1);
            sw_integer_at(&numbers, numbers.count - 1);
        }
        read_numbers(at.value);
    }
}

void fuzz_run(sw_span input)
{
    json_object *value = NULL;
    shapwise_model *model = NULL;

    if (!fuzz_accepted(sw_ubjson_parse(input.bytes, input.size, &value, &fuzz_error)))
        return;
    read_numbers(value);
    json_object_put(value);
    if (fuzz_accepted(
            shapwise_model_parse("model", input.bytes, input.size, NULL, &model, &fuzz_error)))
        fuzz_use_table_model(model);
}

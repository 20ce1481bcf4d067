/* Reads single settings of config.json, and refuses them. */
#include <string.h>

#include "transformer/network.h"

void sw_load_bad_setting(sw_loader *loader, const char *key)
{
    sw_load_refuse(loader,
                   "%s/config.json has no usable \"%s\"; correct it, or save the model again",
                   loader->folder, key);
}

void sw_load_unsupported(sw_loader *loader, const char *what, const char *value)
{
    sw_load_refuse(loader,
                   "%s has the %s \"%.80s\", which is not supported natively; from Python, "
                   "route=\"torch\" explains such a model",
                   loader->folder, what, value);
}

bool sw_load_flag(sw_loader *loader, const char *key, bool fallback)
{
    const json_object *value = sw_json_get(loader->config, key);

    if (value && !json_object_is_type(value, json_type_boolean))
        sw_load_bad_setting(loader, key);
    return sw_json_get_bool(loader->config, key, fallback);
}

size_t sw_load_size(sw_loader *loader, const char *key, int64_t fallback, int most)
{
    const int64_t size =
        sw_json_get(loader->config, key) ? sw_json_get_integer(loader->config, key, -1) : fallback;

    if (size < (fallback != 0))
        sw_load_bad_setting(loader, key);
    if (size > most)
        sw_load_refuse(loader,
                       "%s/config.json has \"%s\" above the limit of %d; check the file, or "
                       "explain the model from Python",
                       loader->folder, key, most);
    return size < 0 || size > most ? 0 : (size_t)size;
}

sw_activation sw_load_activation(sw_loader *loader, const char *name)
{
    static const struct {
        const char *name;
        sw_activation activation;
    } activations[] = {{"gelu", SW_ACTIVATION_GELU},
                       {"gelu_python", SW_ACTIVATION_GELU},
                       {"gelu_new", SW_ACTIVATION_GELU_TANH},
                       {"gelu_fast", SW_ACTIVATION_GELU_TANH},
                       {"gelu_pytorch_tanh", SW_ACTIVATION_GELU_TANH},
                       {"relu", SW_ACTIVATION_RELU}};

    for (size_t i = 0; i < SW_LENGTH(activations); i++)
        if (strcmp(activations[i].name, name) == 0)
            return activations[i].activation;
    sw_load_unsupported(loader, "activation", name);
    return SW_ACTIVATION_NONE;
}

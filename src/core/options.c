#include "core/options.h"

#include <string.h>

#include "base/pool.h"

const shapwise_options *sw_default_options(const shapwise_options *options)
{
    static const shapwise_options defaults = {.level = 0.95, .ceiling = true};

    return options ? options : &defaults;
}

bool sw_chosen(const char *option, const char *value)
{
    return option && strcmp(option, value) == 0;
}

sw_work sw_options_work(const shapwise_options *options, const char *stage)
{
    return (sw_work){.threads = options->threads ? options->threads : sw_usable_cores(),
                     .progress = options->progress,
                     .context = options->progress_context,
                     .stage = stage,
                     .span = 1};
}

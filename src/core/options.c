#include "core/options.h"

#include <string.h>

#include "base/system/threads.h"

const shapwise_options *sw_default_options(const shapwise_options *options)
{
    static const shapwise_options defaults = {
        .level = 0.95, .ceiling = true, .overlap = UINT64_MAX};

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

shapwise_status sw_options_check_kind(const shapwise_options *options,
                                      const sw_signature *signature, shapwise_error *error)
{
    const bool table = signature->n_columns > 0;
    const char *wrong = table ? options->for_texts : options->for_tables;

    if (wrong)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--%s is for %s models, and this one takes %s; leave it out", wrong,
                       table ? "text" : "table", table ? "table rows" : "texts");
    return SHAPWISE_OK;
}

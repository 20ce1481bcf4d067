#include "text/baselines/baseline.h"

#include <string.h>

static const sw_baseline *const baselines[] = {&sw_baseline_pad, &sw_baseline_delete,
                                               &sw_baseline_mask, &sw_baseline_random,
                                               &sw_baseline_conditional};

const char *sw_baseline_choice(size_t number)
{
    return number < SW_LENGTH(baselines) ? baselines[number]->name : NULL;
}

shapwise_status sw_baseline_find(const char *name, const sw_classifier *classifier,
                                 const sw_baseline **baseline, shapwise_error *error)
{
    if (!name)
        name = classifier->default_baseline;
    for (size_t i = 0; i < SW_LENGTH(baselines); i++) {
        if (strcmp(name, baselines[i]->name) != 0)
            continue;

        const char *lack = baselines[i]->lack ? baselines[i]->lack(classifier) : NULL;

        if (lack)
            return sw_fail(error, SHAPWISE_USAGE,
                           "the %s baseline needs %s, which this model lacks; use %s instead", name,
                           lack, classifier->default_baseline);
        *baseline = baselines[i];
        return SHAPWISE_OK;
    }
    return sw_fail(error, SHAPWISE_USAGE, "there is no baseline \"%s\"; try %s", name,
                   classifier->default_baseline);
}

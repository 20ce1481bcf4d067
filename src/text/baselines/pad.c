/* An absent word is invisible, and the others keep their positions: what an attention mask does,
 * without computing the hidden tokens. */
#include "text/baselines/baseline.h"

static const char *lack(const sw_classifier *classifier)
{
    return classifier->reads_positions ? NULL : "a way to hide tokens from attention";
}

const sw_baseline sw_baseline_pad = {.name = "pad", .keeps_positions = true, .lack = lack};

/* An absent word is gone, and later words move up. */
#include "text/baselines/baseline.h"

const sw_baseline sw_baseline_delete = {.name = "delete"};

#include "estimators/estimate.h"

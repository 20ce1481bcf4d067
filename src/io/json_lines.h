#include "io/lines.h"

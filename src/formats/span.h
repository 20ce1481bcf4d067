#include "base/memory.h"
#include "base/utf8.h"

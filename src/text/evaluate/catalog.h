#include "text/evaluate/ratings.h"

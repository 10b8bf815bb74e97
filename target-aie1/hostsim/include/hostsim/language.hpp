// Types and annotations that AMD's kernel compiler has built in.
#pragma once

#include <stdint.h>

using int32 = int32_t;
using uint32 = uint32_t;
struct accfloat;

#define chess_prepare_for_pipelining
#define chess_loop_range(minimum, maximum)

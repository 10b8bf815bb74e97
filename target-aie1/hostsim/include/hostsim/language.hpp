// Types and annotations that AMD's kernel compiler has built in.
#pragma once

#include <stdint.h>

using int8 = int8_t;
using uint8 = uint8_t;
using int16 = int16_t;
using uint16 = uint16_t;
using int32 = int32_t;
using uint32 = uint32_t;
using int64 = int64_t;
using uint64 = uint64_t;

namespace hostsim {
template <unsigned least_bits> struct AccumulatorTag;
}

struct accauto;
struct accfloat;
using acc32 = hostsim::AccumulatorTag<32>;
using acc40 = hostsim::AccumulatorTag<40>;
using acc48 = hostsim::AccumulatorTag<48>;
using acc56 = hostsim::AccumulatorTag<56>;
using acc64 = hostsim::AccumulatorTag<64>;
using acc72 = hostsim::AccumulatorTag<72>;
using acc80 = hostsim::AccumulatorTag<80>;

#define chess_prepare_for_pipelining
#define chess_loop_range(minimum, maximum)
#define chess_loop_count(count)
#define chess_unroll_loop(count)
#define chess_flatten_loop
#define chess_storage(place)
inline void chess_separator_scheduler() {}
inline void chess_separator_scheduler_local() {}

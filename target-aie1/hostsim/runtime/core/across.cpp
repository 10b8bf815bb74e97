// Operations that take a lane's result from other lanes, or from lanes of another width.
#include "../graph.hpp"
#include "float_lane.hpp"

namespace hostsim {

// The upper half is folded onto the lower, except that 32 floats first fold each 16 onto 8.
void reduce(Op op, Element element, void* out, const void* in, unsigned count) {
  Wide values[most_lanes];
  const bool is_float = element == Element::float32;
  for (unsigned i = 0; i < count; ++i) {
    const unsigned swapped = count == 32 ? (i & 7) | (i & 8) << 1 | (i & 16) >> 1 : i;
    values[i] = is_float ? static_cast<const uint32_t*>(in)[swapped] : lane_at(element, in, i);
  }
  while (count /= 2) {
    for (unsigned i = 0; i < count; ++i) values[i] = is_float ? float_lane(op, values[i], values[i + count]) : integer_lane(op, values[i], values[i + count]);
    running->counters.vector_ops += is_float ? (count + 7) / 8 : 1;
  }
  // A bare integer cannot carry undefined bits on.
  if (values[0] == undefined_lane) fail("a reduction takes an undefined lane");
  __builtin_memcpy(out, values, bytes_of(element));
}

void filter(Element element, void* out, const void* in, unsigned count, unsigned chunk, bool odd) {
  if (!chunk || chunk & (chunk - 1) || chunk > count / 2) fail("filter_even and filter_odd take chunks of a power of two, up to half the lanes");
  if (element == Element::float32) element = Element::int32;
  Wide values[most_lanes] = {};
  for (unsigned i = 0; i < count / 2; ++i) values[i] = lane_at(element, in, (i / chunk * 2 + odd) * chunk + i % chunk);
  pack_lanes(out, element, values, count / 2);
  running->counters.vector_ops += (count * bytes_of(element) + 127) / 128;
}

void repack(void* out, Element to, const void* in, Element from, unsigned count) {
  Wide values[most_lanes];
  for (unsigned i = 0; i < count; ++i) {
    values[i] = lane_at(from, in, i);
    if (values[i] != undefined_lane && (values[i] < least(to) || values[i] > greatest(to))) {
      fail("lane %u of pack() is outside %s, and whether AIE1 saturates it is not documented", i, name_of(to));
    }
  }
  pack_lanes(out, to, values, count);
  running->counters.vector_ops += (count + 31) / 32;
}

} // namespace hostsim

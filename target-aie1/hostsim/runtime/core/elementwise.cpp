// Lane-wise operations, counted as the intrinsics into which AMD's API expands them.
#include "../graph.hpp"
#include "float_lane.hpp"

namespace hostsim {

static uint32_t lane_of(Operand operand, unsigned lane) { return static_cast<const uint32_t*>(operand.lanes)[lane * operand.step]; }

static unsigned intrinsics_for(Element element, unsigned lanes) { return element == Element::float32 ? (lanes + 7) / 8 : (lanes + 15) / 16; }

void poison(void* lanes, unsigned count) {
  for (unsigned i = 0; i < count; ++i) static_cast<uint32_t*>(lanes)[i] = poison_bits;
}

unsigned checked_index(unsigned index, unsigned count, const char* call) {
  if (index >= count) fail("index %u of a vector's %s is not below %u", index, call, count);
  return index;
}

void broadcast(void* out, const void* scalar, unsigned count) {
  for (unsigned i = 0; i < count; ++i) static_cast<uint32_t*>(out)[i] = lane_of({scalar, 0}, i);
  ++running->counters.vector_ops;
}

// Overflow wraps.
static uint32_t integer_lane(Op op, uint32_t a, uint32_t b) {
  if (is_integer_poison(a) || is_integer_poison(b)) return poison_bits;
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::min: return int32(a) < int32(b) ? a : b;
    case Op::max: return int32(a) < int32(b) ? b : a;
    case Op::neg: return -a;
    default: return int32(a) < 0 ? -a : a;
  }
}

void lanewise(Op op, Element element, void* out, Operand a, Operand b, unsigned count) {
  const auto compute = element == Element::float32 ? float_lane : integer_lane;
  for (unsigned i = 0; i < count; ++i) static_cast<uint32_t*>(out)[i] = compute(op, lane_of(a, i), lane_of(b, i));
  running->counters.vector_ops += intrinsics_for(element, count);
}

static double numeric(Element element, uint32_t bits) { return element == Element::float32 ? double(float_input(bits)) : double(int32(bits)); }

// eq is "neither is less", so it takes two intrinsics and holds for a NaN.
MaskBits compare(Op op, Element element, Operand a, Operand b, unsigned count) {
  MaskBits mask{};
  const auto undefined = element == Element::float32 ? is_poison : is_integer_poison;
  for (unsigned i = 0; i < count; ++i) {
    const double x = numeric(element, lane_of(a, i)), y = numeric(element, lane_of(b, i));
    mask.set |= uint32(op == Op::lt ? x < y : op == Op::ge ? x >= y : !(x < y || y < x)) << i;
    mask.undefined |= uint32(undefined(lane_of(a, i)) || undefined(lane_of(b, i))) << i;
  }
  running->counters.vector_ops += (op == Op::eq ? 2 : 1) * intrinsics_for(element, count);
  return mask;
}

void select(void* out, Operand if_clear, Operand if_set, MaskBits mask, unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    static_cast<uint32_t*>(out)[i] = mask.undefined >> i & 1 ? poison_bits : lane_of(mask.set >> i & 1 ? if_set : if_clear, i);
  }
  running->counters.vector_ops += (count + 15) / 16;
}

float reciprocal(float value) {
  return is_poison(to_bits(value)) ? value : to_float(flushed(to_bits(1.0f / float_input(to_bits(value)))));
}

} // namespace hostsim

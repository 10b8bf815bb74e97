// Lane-wise operations, counted as the intrinsics into which AMD's API expands them.
#include "../graph.hpp"
#include "float_lane.hpp"

namespace hostsim {

static uint32_t lane_of(Operand operand, unsigned lane) { return static_cast<const uint32_t*>(operand.lanes)[lane * operand.step]; }

static Wide integer_of(Element element, Operand operand, unsigned lane) {
  // A narrow scalar has no word around it.
  return !operand.step && bytes_of(element) < 4 ? sample_at(element, operand.lanes, 0) : lane_at(element, operand.lanes, lane * operand.step);
}

// There is no 8-bit ALU: `moves` unpack the operands to 16 bits and pack the result.
static unsigned intrinsics_for(Element element, unsigned lanes, unsigned moves) {
  if (bytes_of(element) < 4) return (lanes + 31) / 32 * (element == Element::int16 ? 1 : 1 + moves);
  return element == Element::float32 ? (lanes + 7) / 8 : (lanes + 15) / 16;
}

void poison(void* lanes, unsigned words) {
  for (unsigned i = 0; i < words; ++i) static_cast<uint32_t*>(lanes)[i] = poison_bits;
}

void poison(Wide* lanes, unsigned count) {
  for (unsigned i = 0; i < count; ++i) lanes[i] = undefined_lane;
}

void pack_lanes(void* out, Element type, const Wide* values, unsigned count) {
  const unsigned bits = bits_of(type), in_word = 32 / bits;
  for (unsigned word = 0; word < count / in_word; ++word) {
    uint32_t packed = 0;
    bool is_defined = true;
    for (unsigned i = 0; i < in_word; ++i, ++values) {
      packed |= (uint32_t(*values) & ~0u >> (32 - bits)) << bits * i;
      is_defined &= *values != undefined_lane;
    }
    static_cast<uint32_t*>(out)[word] = is_defined ? as_data(packed) : poison_bits;
  }
}

unsigned checked_index(unsigned index, unsigned count, const char* call) {
  if (index >= count) fail("index %u of a vector's %s is not below %u", index, call, count);
  return index;
}

void broadcast(Element element, void* out, const void* scalar, unsigned count) {
  const unsigned bytes = bytes_of(element);
  for (unsigned i = 0; i < count * bytes; ++i) static_cast<char*>(out)[i] = static_cast<const char*>(scalar)[i & (bytes - 1)];
  ++running->counters.vector_ops;
}

Wide integer_lane(Op op, Wide a, Wide b) {
  if (a == undefined_lane || b == undefined_lane) return undefined_lane;
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::min: return a < b ? a : b;
    case Op::max: return a < b ? b : a;
    case Op::neg: return -a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    default: return a < 0 ? -a : a;
  }
}

// Integer overflow wraps.
void lanewise(Op op, Element element, void* out, Operand a, Operand b, unsigned count) {
  if (element == Element::float32) {
    for (unsigned i = 0; i < count; ++i) static_cast<uint32_t*>(out)[i] = float_lane(op, lane_of(a, i), lane_of(b, i));
  } else {
    Wide values[most_lanes];
    for (unsigned i = 0; i < count; ++i) values[i] = integer_lane(op, integer_of(element, a, i), integer_of(element, b, i));
    pack_lanes(out, element, values, count);
  }
  // Bit operations are scalar loops.
  if (op < Op::bit_and) running->counters.vector_ops += intrinsics_for(element, count, op == Op::neg || op == Op::abs ? 2 : 3);
}

static bool is_undefined(Element element, Operand operand, unsigned lane) {
  return element == Element::float32 ? is_poison(lane_of(operand, lane)) : integer_of(element, operand, lane) == undefined_lane;
}

static double numeric(Element element, Operand operand, unsigned lane) {
  return element == Element::float32 ? double(float_input(lane_of(operand, lane))) : double(sample_at(element, operand.lanes, lane * operand.step));
}

// eq is "neither is less", so it takes two intrinsics and holds for a NaN.
MaskBits compare(Op op, Element element, Operand a, Operand b, unsigned count) {
  MaskBits mask{};
  for (unsigned i = count; i--;) {
    const double x = numeric(element, a, i), y = numeric(element, b, i);
    mask.set = mask.set << 1 | (op == Op::lt ? x < y : op == Op::ge ? x >= y : !(x < y || y < x));
    mask.undefined = mask.undefined << 1 | (is_undefined(element, a, i) || is_undefined(element, b, i));
  }
  running->counters.vector_ops += (op == Op::eq ? 2 : 1) * intrinsics_for(element, count, 2);
  return mask;
}

// A bare word cannot carry undefined bits on.
unsigned defined_bits(MaskBits mask, unsigned first, unsigned count) {
  const unsigned wanted = ~0u >> (32 - count);
  if (mask.undefined >> first & wanted) fail("a mask is read where it compared an undefined lane");
  return mask.set >> first & wanted;
}

// Floats move as their bits.
void select(Element element, void* out, Operand if_clear, Operand if_set, MaskBits mask, unsigned count) {
  if (element == Element::float32) element = Element::int32;
  Wide values[most_lanes];
  for (unsigned i = 0; i < count; ++i) values[i] = mask.undefined >> i & 1 ? undefined_lane : integer_of(element, mask.set >> i & 1 ? if_set : if_clear, i);
  pack_lanes(out, element, values, count);
  running->counters.vector_ops += intrinsics_for(element, count, 3);
}

float reciprocal(float value) {
  return is_poison(to_bits(value)) ? value : to_float(flushed(to_bits(1.0f / float_input(to_bits(value)))));
}

} // namespace hostsim

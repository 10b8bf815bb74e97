// The integer multiplier, and the schemes by which it selects its operands. Each intrinsic is one vector operation.
#include "../../include/aie_api/integer_intrinsics.hpp"
#include "../graph.hpp"
#include "float_lane.hpp"

namespace hostsim {

static unsigned nibble(uint64_t word, unsigned index) { return word >> 4 * index & 15; }

// The offset from `start` of what lane `row` takes in `column`.
static unsigned offset_of(const Selection& operand, unsigned row, unsigned column) {
  const uint64_t offsets = uint64_t(operand.offsets_high) << 32 | operand.offsets;
  if (operand.scheme == Scheme::general) return nibble(offsets, row) + unsigned(operand.step) * column;
  // A pair of offsets picks two units, whose four halves are a square of two rows and two columns.
  // With 8 bits on both sides a square serves four lanes: its rows are lanes 0, 1 and 2, 3 of x, but 0, 2 and 1, 3 of z.
  const unsigned square_row = operand.scheme == Scheme::x8 ? row / 2 : operand.scheme == Scheme::z8 ? row / 4 * 2 + row % 2 : row;
  const unsigned first = nibble(offsets, square_row & ~1), second = nibble(offsets, square_row | 1);
  const unsigned half = nibble(operand.square, 2 * (square_row % 2) + column % 2);
  const bool is_relative = operand.scheme == Scheme::x8 || operand.scheme == Scheme::x16;
  const unsigned picked = 2 * (half < 2 ? first : is_relative ? first + second + 1 : second) + half % 2;
  return (operand.scheme == Scheme::x8 ? 2 * picked + row % 2 : picked) + unsigned(operand.step) * (column / 2);
}

static void check_selection(const Selection& operand, char name) {
  if (operand.scheme == Scheme::general) return;
  const int unit = operand.scheme == Scheme::x8 ? 4 : 2;
  if (operand.start % unit || operand.step % unit) {
    fail("%cstart %d and %cstep %d must be multiples of %d for %s lanes", name, operand.start, name, operand.step, unit, name_of(operand.element));
  }
  if (operand.square & ~0x3333u) fail("%csquare 0x%x is not four digits from 0 to 3", name, operand.square);
}

static Wide selected(const Selection& operand, unsigned row, unsigned column) {
  return lane_at(operand.element, operand.lanes, (operand.start + offset_of(operand, row, column)) & (operand.count - 1));
}

Wide add_product(Wide sum, Wide a, Wide b) {
  if (!a || !b) return sum;
  return sum == undefined_lane || a == undefined_lane || b == undefined_lane ? undefined_lane : sum + a * b;
}

void accumulate(void* sum, Element accumulator, Op op, Lane a, Lane b) {
  if (accumulator == Element::accfloat) {
    const auto bits = [](Lane lane) { return static_cast<const uint32_t*>(lane.lanes)[lane.index]; };
    uint32_t& total = *static_cast<uint32_t*>(sum);
    total = float_lane(op, total, float_product(bits(a), bits(b)));
  } else {
    const Wide x = lane_at(a.element, a.lanes, a.index);
    Wide& total = *static_cast<Wide*>(sum);
    total = add_product(total, op == Op::sub ? integer_lane(Op::neg, x, x) : x, lane_at(b.element, b.lanes, b.index));
    check_overflow(&total, accumulator, 1);
  }
}

void count_vector_ops(unsigned count) { running->counters.vector_ops += count; }

void multiply(Wide* acc, Element accumulator, unsigned lanes, unsigned columns, const Selection& x, const Selection& z) {
  check_selection(x, 'x');
  check_selection(z, 'z');
  for (unsigned row = 0; row < lanes; ++row) {
    for (unsigned column = 0; column < columns; ++column) acc[row] = add_product(acc[row], selected(x, row, column), selected(z, row, column));
  }
  check_overflow(acc, accumulator, lanes);
  ++running->counters.vector_ops;
}

} // namespace hostsim

v16int32 shuffle16(const v16int32& x, int xstart, unsigned xoffsets, unsigned xoffsets_high) {
  v16int32 out;
  for (unsigned i = 0; i < 16; ++i) out.hostsim_lanes[i] = x.hostsim_lanes[(xstart + hostsim::nibble(i < 8 ? xoffsets : xoffsets_high, i % 8)) % 16];
  ++hostsim::running->counters.vector_ops;
  return out;
}

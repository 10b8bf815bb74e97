// Shifts go up into an accumulator and back down, under the tile's rounding and saturation modes.
#include "../graph.hpp"

namespace hostsim {

constexpr int most_shift = 62;

void set_rounding(Rounding mode) { running->rounding = mode; }
void set_saturation(Saturation mode) { running->saturation = mode; }
Rounding get_rounding() { return running->rounding; }
Saturation get_saturation() { return running->saturation; }

static bool rounds_up(Wide below, Wide twice_remainder, Wide divisor) {
  const Rounding mode = running->rounding;
  if (!twice_remainder || mode == Rounding::floor) return false;
  if (mode == Rounding::ceil) return true;
  if (twice_remainder != divisor) return twice_remainder > divisor;
  switch (mode) {
    case Rounding::positive_inf: return true;
    case Rounding::symmetric_inf: return below >= 0;
    case Rounding::symmetric_zero: return below < 0;
    case Rounding::conv_even: return below & 1;
    case Rounding::conv_odd: return !(below & 1);
    default: return false;
  }
}

static Wide shift_round_saturate(Element type, Wide accumulator, int down) {
  if (accumulator == undefined_lane) return accumulator;
  if (down < 0) return shift_round_saturate(type, 2 * accumulator, 0);
  const Wide divisor = Wide(1) << down, below = accumulator >> down;
  const Wide value = below + rounds_up(below, 2 * (accumulator & (divisor - 1)), divisor);
  if (running->saturation == Saturation::none) return value;
  const Wide high = greatest(type), low = running->saturation == Saturation::symmetric && least(type) ? -high : least(type);
  return value < low ? low : value > high ? high : value;
}

static void check_shift(int shift) {
  if (shift < -1 || shift > most_shift) fail("a shift of %d bits is outside -1 to %d", shift, most_shift);
}

void check_overflow(const Wide* lanes, Element accumulator, unsigned count) {
  const Wide low = least(accumulator), high = greatest(accumulator);
  for (unsigned i = 0; i < count; ++i) {
    if (lanes[i] != undefined_lane && (lanes[i] < low || lanes[i] > high)) fail("lane %u overflows its %u-bit accumulator", i, bits_of(accumulator));
  }
}

// These two have slots of their own, so they are not vector operations.
void widen(Wide* out, Element accumulator, const void* in, Element element, int shift, unsigned count) {
  check_shift(shift);
  for (unsigned i = 0; i < count; ++i) {
    const Wide lane = lane_at(element, in, i);
    out[i] = lane == undefined_lane ? lane : lane << (shift + 1) >> 1;
  }
  check_overflow(out, accumulator, count);
}

void narrow(void* out, Element element, const Wide* in, int shift, unsigned count) {
  check_shift(shift);
  Wide values[most_lanes];
  for (unsigned i = 0; i < count; ++i) values[i] = shift_round_saturate(element, in[i], shift);
  pack_lanes(out, element, values, count);
}

void shift(Element element, void* out, const void* in, unsigned up, unsigned down, unsigned count) {
  if (up > most_shift || down > most_shift) fail("a shift of %u bits is beyond the limit of %d", up | down, most_shift);
  // Four lanes use the 80-bit accumulator and more use the 48-bit one. Bits above it are lost.
  const unsigned spare_bits = 128 - (count == 4 ? 80 : 48), at_once = element == Element::int32 ? 8 : 16;
  Wide values[most_lanes];
  for (unsigned i = 0; i < count; ++i) {
    const Wide lane = lane_at(element, in, i);
    values[i] = lane == undefined_lane ? lane : lane << up << spare_bits >> spare_bits;
  }
  narrow(out, element, values, down, count);
  running->counters.vector_ops += (count + at_once - 1) / at_once;
}

} // namespace hostsim

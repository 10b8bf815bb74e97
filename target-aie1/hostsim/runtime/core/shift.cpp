// Shifts go up into an accumulator and back down, under the tile's rounding and saturation modes.
#include "../graph.hpp"
#include "../word.hpp"

namespace hostsim {

using Wide = __int128;

constexpr unsigned most_shift = 62;

void set_rounding(Rounding mode) { running->rounding = mode; }
void set_saturation(Saturation mode) { running->saturation = mode; }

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

static int32 shift_round_saturate(Wide accumulator, unsigned down) {
  const Wide divisor = Wide(1) << down, below = accumulator >> down;
  const Wide value = below + rounds_up(below, 2 * (accumulator & (divisor - 1)), divisor);
  if (running->saturation == Saturation::none) return int32(value);
  const int32 least = running->saturation == Saturation::symmetric ? -INT32_MAX : INT32_MIN;
  return value < least ? least : value > INT32_MAX ? INT32_MAX : int32(value);
}

void shift(int32* out, const int32* in, unsigned up, unsigned down, unsigned count) {
  if (up > most_shift || down > most_shift) fail("a shift of %u bits is beyond the limit of %u", up | down, most_shift);
  // Four lanes use the 80-bit accumulator and more use the 48-bit one. Bits above it are lost.
  const unsigned spare_bits = 128 - (count == 4 ? 80 : 48);
  for (unsigned i = 0; i < count; ++i) {
    const Wide accumulator = Wide(in[i]) << up << spare_bits >> spare_bits;
    out[i] = is_poison(in[i]) ? in[i] : shift_round_saturate(accumulator, down);
  }
  running->counters.vector_ops += (count + 7) / 8;
}

} // namespace hostsim

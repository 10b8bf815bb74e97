#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

#include "../weights/head_weights.hpp"

namespace gaia::aie {

void head(input_stream<float>* __restrict in, output_cascade<accfloat>* __restrict out) {
  const ::aie::vector<float, 8> x = readincr_v<8>(in);
  ::aie::vector<float, 8> sum = fpmul(::aie::load_v<8>(head_weights).grow<16>(), 0, 0x76543210, x, 0, 0);
  sum = fpmac(sum, ::aie::load_v<8>(head_weights + 8).grow<16>(), 0, 0x76543210, x, 1, 0);
  const ::aie::vector<float, 16> pair = ::aie::load_v<16>(head_weights + 16);
  sum = fpmac(fpmac(sum, pair, 0, 0x76543210, x, 2, 0), pair, 8, 0x76543210, x, 3, 0);
  writeincr(out, ::aie::accum<accfloat, 8>(sum));
}

} // namespace gaia::aie

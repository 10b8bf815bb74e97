#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

namespace gaia::aie {

alignas(32) float tail_weights[40] = {
    2, 0, 0, 0, 0, 0, 0, 0,
    0, 2, 0, 0, 0, 0, 0, 0,
    0, 0, 2, 0, 0, 0, 0, 0,
    0, 0, 0, 2, 0, 0, 0, 0,
    0, 0, 0, 0, 0.5f, 0, 0, 0};

void tail(input_stream<float>* in, input_cascade<accfloat>* partial, adf::output_buffer<float>& out) {
  readincr_v<4>(in);
  ::aie::vector<float, 8> sum = readincr_v<8>(partial).to_vector<float>();
  for (int i = 0; i < 4; ++i) chess_prepare_for_pipelining chess_loop_range(4, ) {
    ::aie::vector<float, 8> x;
    x[0] = readincr(in);
    sum = fpmac(sum, ::aie::load_v<8>(tail_weights + 8 * i).grow<16>(), 0, 0x76543210, x, 0, 0);
  }
  ::aie::store_v(out.data(), ::aie::add(sum, ::aie::load_v<8>(tail_weights + 32)));
}

} // namespace gaia::aie

#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

namespace gaia::aie {

void rectify(adf::input_buffer<float>& in, output_stream<float>* out) {
  writeincr(out, ::aie::max(::aie::load_v<8>(in.data()), ::aie::zeros<float, 8>()), true);
}

} // namespace gaia::aie

// Twice the sum of eight packed samples, then two that come one a word.
#include <aie_api/aie_adf.hpp>

alignas(32) static const int16 chess_storage(DM_bankA) weights[8] = {2, 2, 2, 2, 2, 2, 2, 2};

void first(input_stream<int16>* in, output_stream<int32>* out) {
  writeincr(out, aie::reduce_add(aie::mul(readincr_v<8>(in), aie::load_v<8>(weights)).to_vector<int32>()));
  for (int i = 0; i < 2; ++i) writeincr(out, readincr(in));
}

// Two outputs and a sample of padding, one a word. The table has the name of the other kernel's.
#include <aie_api/aie_adf.hpp>

static const int weights[3][3] = {{1, -1, 1}, {1, 0, -1}, {0, 0, 0}};

void second(input_stream<int32>* in, output_stream<int16>* out) {
  const int32 x[] = {readincr(in), readincr(in), readincr(in)};
  for (const int* row : weights) writeincr(out, row[0] * x[0] + row[1] * x[1] + row[2] * x[2]);
}

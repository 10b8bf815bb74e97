#include <adf.h>

void first(input_stream<int16>* in, output_stream<int32>* out);
void second(input_stream<int32>* in, output_stream<int16>* out);

struct Model : adf::graph {
  adf::input_plio input = adf::input_plio::create("modelInput0", adf::plio_32_bits, "testVectors/input_axi.csv");
  adf::output_plio output = adf::output_plio::create("modelOutput0", adf::plio_32_bits, "testVectors/output.csv");
  adf::kernel a = adf::kernel::create(first), b = adf::kernel::create(second);

  Model() {
    adf::source(a) = "kernels/first.cpp";
    adf::source(b) = "kernels/second.cpp";
    adf::runtime<adf::ratio>(a) = adf::runtime<adf::ratio>(b) = 0.9;
    adf::connect<adf::stream>(input.out[0], a.in[0]);
    adf::connect<adf::stream>(a.out[0], b.in[0]);
    adf::connect<adf::stream>(b.out[0], output.in[0]);
    adf::samples_per_iteration(a.in[0]) = 10;
    adf::samples_per_iteration(b.out[0]) = 3;
  }
} g;

int main() {
  g.init();
  g.run(2);
  g.end(100000);
}

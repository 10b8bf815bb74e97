// A project shaped like an emitted one: y = relu(W x + b) with 8 inputs and 5 outputs. The sum is
// split over a cascade, and the result passes through a shared buffer.
#include <adf.h>

namespace gaia::aie {

extern float head_weights[32];
extern float tail_weights[40];

void head(input_stream<float>* in, output_cascade<accfloat>* out);
void tail(input_stream<float>* in, input_cascade<accfloat>* partial, adf::output_buffer<float>& out);
void rectify(adf::input_buffer<float>& in, output_stream<float>* out);

class modelGraph : public adf::graph {
public:
  adf::input_plio input0;
  adf::output_plio output0;
  adf::kernel layer_0, layer_1, layer_2;
  adf::parameter table_0, table_1;

  modelGraph() {
    input0 = adf::input_plio::create("modelInput0", adf::plio_32_bits, "testVectors/input.txt", 312.5);
    output0 = adf::output_plio::create("modelOutput0", adf::plio_32_bits, "testVectors/output.csv", 312.5);
    layer_0 = adf::kernel::create(head);
    layer_1 = adf::kernel::create(tail);
    layer_2 = adf::kernel::create(rectify);
    adf::source(layer_0) = "kernels/head.cpp";
    adf::source(layer_1) = "kernels/tail.cpp";
    adf::source(layer_2) = "kernels/rectify.cpp";
    adf::headers(layer_0) = {"weights/head_weights.hpp"};
    int column = 6;
    for (adf::kernel k : {layer_0, layer_1, layer_2}) {
      adf::runtime<adf::ratio>(k) = 0.9;
      adf::location<adf::kernel>(k) = adf::tile(column++, 0);
    }
    adf::stack_size(layer_0) = 2048;
    adf::heap_size(layer_0) = 1024;
    adf::location<adf::stack>(layer_0) = adf::bank(6, 0, 3);

    table_0 = adf::parameter::array(head_weights);
    table_1 = adf::parameter::array(tail_weights);
    adf::connect<>(table_0, layer_0);
    adf::connect<> to_tail(table_1, layer_1);
    adf::location<adf::parameter>(table_0) = adf::address(6, 1, 0);

    adf::connect<adf::stream> to_head(input0.out[0], layer_0.in[0]);
    adf::fifo_depth(to_head) = 64;
    adf::connect<adf::stream>(input0.out[0], layer_1.in[0]);
    adf::connect<adf::cascade>(layer_0.out[0], layer_1.in[1]);
    adf::connect<>(layer_1.out[0], layer_2.in[0]);
    adf::dimensions(layer_1.out[0]) = {8};
    adf::dimensions(layer_2.in[0]) = {8};
    adf::location<adf::buffer>(layer_1.out[0]) = {adf::address(7, 0, 0), adf::address(7, 0, 8192)};
    adf::connect(layer_2.out[0], output0.in[0]);
  }
};

} // namespace gaia::aie

gaia::aie::modelGraph g;

int main() {
  g.init();
  g.run(2);
  g.end();
}

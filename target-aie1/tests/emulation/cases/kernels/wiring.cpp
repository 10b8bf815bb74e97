// Ports, tiles, connections and flow control.
#include "../cases.hpp"

using CascadeIn = input_cascade<accfloat>*;
using CascadeOut = output_cascade<accfloat>*;

static void to_cascade(In in, CascadeOut out) { writeincr(out, aie::accum<accfloat, 8>(readincr_v<8>(in))); }
static void from_cascade(CascadeIn in, Out out) { writeincr(out, readincr_v<8>(in).to_vector<float>()); }
static void summed(In a, In b, Out out) { writeincr(out, aie::add(readincr_v<8>(a), readincr_v<8>(b))); }
static void mixed(In a, BufferIn b, Out out) { writeincr(out, aie::add(readincr_v<8>(a), aie::load_v<8>(b.data()))); }

CASE(three_streams) { alone(+[](In, In, In, Out) {}); }
CASE(two_cascades) { alone(+[](In, Out, CascadeOut, CascadeOut) {}); }
CASE(unconnected) { alone(summed); }
CASE(two_sources) { adf::connect(input.out[0], alone(copy).in[0]); }
CASE(no_such_port) { adf::connect(input.out[0], alone(copy).in[1]); }
CASE(not_created) { adf::source(adf::kernel()) = "kernels/a.cpp"; }
CASE(no_source) { adf::source(alone(copy)) = nullptr; }
CASE(missing_header) { adf::headers(alone(copy)) = {"absent.hpp"}; }
CASE(no_ratio) { adf::runtime<adf::ratio>(alone(copy)) = 0; }
CASE(plio_to_plio) { adf::connect(input.out[0], output.in[0]); }

CASE(wrong_kind) {
  const adf::kernel k = at(copy, 0);
  adf::connect<adf::cascade>(input.out[0], k.in[0]);
  adf::connect(k.out[0], output.in[0]);
}

CASE(mixed_multicast) {
  const adf::kernel k = alone(mixed);
  adf::dimensions(k.in[1]) = {8};
  adf::connect(input.out[0], k.in[1]);
}

CASE(buffer_multicast) {
  const adf::kernel a = at(to_buffer, 0), b = at(mixed, 1);
  between_plios(a, b);
  adf::dimensions(a.out[0]) = {8};
  adf::dimensions(b.in[1]) = {8};
  for (int i = 0; i < 2; ++i) adf::connect(a.out[0], b.in[i]);
}

CASE(cascade) {
  const adf::kernel a = at(to_cascade, knob("A_COLUMN"), knob("A_ROW")), b = at(from_cascade, knob("B_COLUMN"), knob("B_ROW"));
  between_plios(a, b);
  adf::connect<adf::cascade>(a.out[0], b.in[0]);
}

CASE(cascade_to_stream) {
  const adf::kernel a = at(to_cascade, 0), b = at(copy, 1);
  between_plios(a, b);
  adf::connect(a.out[0], b.in[0]);
}

// The sender writes WORDS words that the receiver reads only after the event, which comes last.
static void send_word(Out out) { writeincr(out, 0.0f); }
static void send_word(CascadeOut out) { writeincr(out, aie::zeros<accfloat, 8>()); }
static void take_word(In in) { readincr(in); }
static void take_word(CascadeIn in) { readincr_v<8>(in); }

template <class Side> static void send_ahead(In in, Out out, Side side) {
  for (int i = knob("WORDS"); i; --i) send_word(side);
  copy(in, out);
}

template <class Side> static void take_late(In in, Side side, Out out) {
  copy(in, out);
  for (int i = knob("TAKEN", knob("WORDS")); i; --i) take_word(side);
}

template <class SideOut, class SideIn> static void rejoin() {
  const adf::kernel a = at(send_ahead<SideOut>, 0), b = at(take_late<SideIn>, 1);
  between_plios(a, b);
  adf::connect(a.out[0], b.in[0]);
  adf::connect side(a.out[1], b.in[1]);
  adf::fifo_depth(side) = knob("DEPTH");
}

CASE(stream_ahead) { rejoin<Out, In>(); }
CASE(cascade_ahead) { rejoin<CascadeOut, CascadeIn>(); }

// Reads all WORDS words of one branch of a multicast before the other.
static void branch_by_branch(In a, In b, Out out) {
  for (In branch : {a, b}) {
    for (int i = knob("WORDS"); i; --i) readincr(branch);
  }
  writeincr(out, aie::zeros<float, 8>());
}

CASE(stalled_multicast) { adf::connect(input.out[0], alone(branch_by_branch).in[1]); }

static void three_words(In in, Out out) {
  const Floats x = readincr_v<8>(in);
  for (int i = 0; i < 3; ++i) writeincr(out, x[i], i == 2 && knob("TLAST"));
}

CASE(short_beat) { alone(three_words); }

static void word_by_word(In in, Out out) {
  for (int i = 0; i < 3; ++i) writeincr(out, readincr(in), i == 2);
}

CASE(odd_words) {
  const adf::kernel k = at(word_by_word, 0);
  adf::connect to_kernel(input.out[0], k.in[0]);
  adf::fifo_depth(to_kernel) = knob("DEPTH");
  adf::connect(k.out[0], output.in[0]);
}

static void two_events(In in, Out out) { writeincr(out, readincr_v<16>(in)); }

CASE(round_of_two) { alone(two_events); }

CASE(sliced) {
  alone(copy);
  const adf::kernel b = at(copy, 0);
  adf::connect(adf::input_plio::create("in2", adf::plio_32_bits, "").out[0], b.in[0]);
  adf::connect(b.out[0], adf::output_plio::create("out2", adf::plio_32_bits, "").in[0]);
}

CASE(plio_at) {
  alone(copy);
  adf::location<adf::PLIO>(input) = adf::shim(knob("COLUMN"));
}

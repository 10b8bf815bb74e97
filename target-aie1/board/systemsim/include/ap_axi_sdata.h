// A beat of AXI4-Stream, and a stream of them, which the link file joins to a PLIO.
#pragma once

#include "ap_int.h"
#include "hls_stream.h"

template <int BITS, int USER, int ID, int DESTINATION> struct ap_axiu {
  static_assert(!USER && !ID && !DESTINATION, "a PLIO has no side channels");
  ap_uint<BITS> data;
  ap_uint<BITS / 8> keep, strb;
  ap_uint<1> last;
};

template <int BITS> class hls::stream<ap_axiu<BITS, 0, 0, 0>> {
public:
  explicit stream(const char* argument) : plio_(systemsim::plio_of(argument, BITS)) {}

  bool write_nb(const ap_axiu<BITS, 0, 0, 0>& beat) {
    return systemsim::send_beat(plio_, beat.data.words, beat.keep.words[0], beat.last.words[0]), true;
  }

  bool read_nb(ap_axiu<BITS, 0, 0, 0>& beat) { return systemsim::receive_beat(plio_, beat.data.words); }

private:
  systemsim::Plio& plio_;
};

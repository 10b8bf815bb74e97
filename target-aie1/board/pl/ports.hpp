// The processes of the mover that serve one PLIO, and the one that times each event.
//
// None ever blocks on a PLIO. Each takes one trip a clock, so its trips are its clock, and it gives up on a port that
// has not moved for `patience` clocks. The kernel therefore always ends, and says which port stalled.
//
// The mover is one HLS kernel. Ports share a memory port of 512 bits as far as that can feed each a beat a clock, on at
// most four memory ports. In memory, each port's part of an event starts on a multiple of 64 bytes.
#pragma once

#include <ap_axi_sdata.h>
#include <ap_int.h>
#include <hls_stream.h>

constexpr int word_bits = 512;
typedef ap_uint<word_bits> Word;

// When an event began to enter a port, or had left it.
struct Stamp {
  unsigned clock;
  bool stalled;
};

// An event has BITS bits on the wire, and starts a new word in memory.
template <int WIDTH, int BITS>
void send(hls::stream<Word>& words, hls::stream<ap_axiu<WIDTH, 0, 0, 0>>& plio, hls::stream<Stamp>& stamps, unsigned events, unsigned patience) {
  constexpr unsigned beats = (BITS + WIDTH - 1) / WIDTH, last_bytes = (BITS - (beats - 1) * WIDTH) / 8;
  Word word = 0;
  Stamp stamp = {0, false};
  bool has_word = false;
  for (unsigned event = 0, beat = 0, idle = 0, now = 0; event < events; ++now) {
#pragma HLS PIPELINE II=1
    if (!has_word) has_word = words.read_nb(word);
    if (!has_word || stamps.full()) continue;
    const bool is_last = beat == beats - 1;
    ap_axiu<WIDTH, 0, 0, 0> out;
    out.data = word.range(WIDTH - 1, 0);
    out.keep = (1u << (is_last ? last_bytes : WIDTH / 8)) - 1;
    out.strb = out.keep;
    out.last = is_last;
    if (!stamp.stalled && !plio.write_nb(out)) {
      stamp.stalled = ++idle == patience;
      continue;
    }
    idle = 0;
    word >>= WIDTH;
    if (beat == 0) stamp.clock = now;
    beat = is_last ? 0 : beat + 1;
    has_word = beat % (word_bits / WIDTH) != 0;
    if (is_last) {
      stamps.write(stamp);
      ++event;
    }
  }
}

// It counts beats, since a FIFO in the array may drop TLAST.
template <int WIDTH, int BITS>
void receive(hls::stream<ap_axiu<WIDTH, 0, 0, 0>>& plio, hls::stream<Word>& words, hls::stream<Stamp>& stamps, unsigned events, unsigned patience) {
  constexpr unsigned beats = (BITS + WIDTH - 1) / WIDTH, per_word = word_bits / WIDTH;
  Word word = 0;
  bool stalled = false;
  for (unsigned event = 0, beat = 0, idle = 0, now = 0; event < events; ++now) {
#pragma HLS PIPELINE II=1
    if (words.full() || stamps.full()) continue;
    ap_axiu<WIDTH, 0, 0, 0> in;
    in.data = 0;
    if (!stalled && !plio.read_nb(in)) {
      stalled = ++idle == patience;
      continue;
    }
    idle = 0;
    const unsigned low = beat % per_word * WIDTH;
    word.range(low + WIDTH - 1, low) = in.data;
    beat = beat == beats - 1 ? 0 : beat + 1;
    if (beat % per_word == 0) words.write(word);
    if (beat == 0) {
      stamps.write(Stamp{now, stalled});
      ++event;
    }
  }
}

// The stamps of one event. Clocks wrap, so they are compared by their differences.
struct Span {
  unsigned first = 0, last = 0, stalled_port = 0;
  bool is_empty = true;

  void add(hls::stream<Stamp>& stamps, unsigned port) {
#pragma HLS INLINE
    const Stamp stamp = stamps.read();
    if (is_empty || int(stamp.clock - first) < 0) first = stamp.clock;
    if (is_empty || int(stamp.clock - last) > 0) last = stamp.clock;
    if (stamp.stalled && !stalled_port) stalled_port = port + 1;
    is_empty = false;
  }

  // The event's latency, or with the top bit set, the number of a port that stalled.
  unsigned report() const { return stalled_port ? 1u << 31 | (stalled_port - 1) : last - first; }
};

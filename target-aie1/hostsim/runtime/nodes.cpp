// What each kind of node does with its turn.
#include "channels.hpp"
#include "ports_file.hpp"

namespace hostsim {

static void run_kernel(Node* kernel) {
  for (; kernel->iteration < graph.iterations; ++kernel->iteration) {
    for (Port* port : kernel->ports) {
      if (is_buffer(port)) acquire_buffer(port);
    }
    kernel->entry.call(kernel->entry.function, kernel->ports.items);
    for (Port* port : kernel->ports) {
      if (is_buffer(port)) release_buffer(port);
    }
  }
}

static void run_input_plio(Node* node) {
  Plio& plio = node->plio;
  const unsigned bits = bits_of(plio.slice.type);
  plio.samples.rewind();
  for (size_t left = plio.samples.size / plio.slice.samples_per_word(); left; --left) {
    uint32_t word = 0;
    for (unsigned low = 0; low < 32; low += bits) word |= (plio.samples.pop() & ~0u >> (32 - bits)) << low;
    put(node->ports[0], {as_data(word), false, false});
  }
}

// Keeps the samples that a row declares, and drops the padding.
static void keep_samples(Node* node, uint32_t word, size_t first) {
  const Slice& slice = node->plio.slice;
  const size_t event = first / slice.wire;
  for (size_t i = 0, sample = first % slice.wire; i < slice.samples_per_word() && sample < slice.count && event < graph.rows; ++i, ++sample) {
    if (slice.type == Element::float32 ? is_poison(word) : is_integer_poison(word)) {
      fail("an undefined lane reached sample %zu of event %zu on %s", sample, event, node->label);
    }
    node->plio.samples.push(word >> i * bits_of(slice.type));
  }
}

static void run_output_plio(Node* node) {
  Port* port = node->ports[0];
  const size_t beat = node->plio.bits / 32;
  size_t in_beat = 0;
  for (size_t sample = 0, end = samples_in_run(node); sample < end; sample += node->plio.slice.samples_per_word()) {
    const Word word = take(port);
    keep_samples(node, packed_bits(port, word), sample);
    in_beat = word.tlast ? 0 : (in_beat + 1) % beat;
  }
  if (in_beat) fail("the last %d-bit beat of %s has %zu of its %zu words and no TLAST", node->plio.bits, node->label, in_beat, beat);
}

[[noreturn]] static void run_dma(Node* dma) {
  for (Port *in = dma->ports[0], *out = dma->ports[1];;) {
    wait_for(in, 1);
    wait_for(out, 1);
    put(out, take(in));
  }
}

void run_node(Node* node) {
  switch (node->role) {
    case Role::kernel: return run_kernel(node);
    case Role::input_plio: return run_input_plio(node);
    case Role::output_plio: return run_output_plio(node);
    case Role::dma: run_dma(node);
  }
}

} // namespace hostsim

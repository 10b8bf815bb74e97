// What each kind of node does with its turn.
#include "channels.hpp"

namespace hostsim {

static void check_rate(Port* port) {
  if (port->rate && port->type.transport == Transport::stream && port->samples_moved != size_t(port->rate)) {
    fail("%s moved %zu samples, but its samples_per_iteration is %d", port->label, port->samples_moved, port->rate);
  }
  port->samples_moved = 0;
}

static void run_kernel(Node* kernel) {
  for (; graph.outside || kernel->iteration < graph.iterations; ++kernel->iteration) {
    while (kernel->iteration == graph.iterations) hold();
    for (Port* port : kernel->ports) {
      if (port->parameter && !port->parameter->is_updated) fail("%s would wait for ever for its first update", port->label);
      if (is_buffer(port)) acquire_buffer(port);
    }
    kernel->entry.call(kernel->entry.function, kernel->ports.items);
    for (Port* port : kernel->ports) {
      if (is_buffer(port)) release_buffer(port);
      check_rate(port);
    }
  }
}

const Node* slowest_output() {
  const Node* slowest = nullptr;
  for (const Node* node : graph.plios) {
    if (node->role == Role::output_plio && (!slowest || events_out(node) < events_out(slowest))) slowest = node;
  }
  return slowest;
}

static void run_input_plio(Node* node) {
  Plio& plio = node->plio;
  const unsigned bits = bits_of(plio.slice.type);
  plio.samples.rewind();
  for (size_t sample = 0; sample < plio.samples.size;) {
    if (graph.lockstep && sample % plio.slice.wire == 0) {
      // Beside a model with shorter iterations, the last events are only padding.
      const size_t event = plio.slice.event_of(sample), common = graph.iterations * graph.wire.events_per_iteration;
      node->awaited_results = event < common ? event : common;
      yield();
      node->awaited_results = 0;
    }
    const bool is_lone = plio.slice.is_lone(sample);
    uint32_t word = 0;
    for (unsigned low = 0; low < (is_lone ? bits : 32); low += bits, ++sample) word |= (plio.samples.pop() & ~0u >> (32 - bits)) << low;
    if (graph.lockstep && sample == plio.unpaired_end) {
      fail("stall: the last word of event %zu is held in %s, since it is unpaired and %s gives it no TLAST", plio.slice.event_of(sample - 1),
           node->label, plio.file);
    }
    put(node->ports[0], {as_data(word), false, is_lone});
  }
}

// Keeps the samples that a row declares, and drops the padding.
static void keep_samples(Node* node, uint32_t word, size_t first, size_t held) {
  const Slice& slice = node->plio.slice;
  const size_t event = slice.event_of(first);
  for (size_t i = 0, sample = first % slice.wire; i < held && sample < slice.count && event < graph.rows; ++i, ++sample) {
    if (slice.type == Element::float32 ? is_poison(word) : is_integer_poison(word)) {
      fail("an undefined lane reached sample %zu of event %zu on %s", sample, event, node->label);
    }
    node->plio.samples.push(word >> i * bits_of(slice.type));
  }
}

static void run_output_plio(Node* node) {
  Port* port = node->ports[0];
  Plio& plio = node->plio;
  for (size_t sample = 0, end = samples_in_run(node), held; sample < end; sample += held) {
    const Word word = take(port);
    const bool is_lone = word.is_lone_sample && plio.slice.is_lone(sample);
    held = is_lone ? 1 : plio.slice.samples_per_word();
    keep_samples(node, is_lone ? word.bits : packed_bits(port, word), sample, held);
    if (++plio.words_in_beat < beat_words(plio) && !word.tlast) continue;
    plio.words_in_beat = 0;
    plio.samples_out = sample + held;
  }
  // gaia-ml sets no TLAST, and relies on later events to push out an unpaired word. Only lockstep rules those out.
  if (plio.words_in_beat && (graph.lockstep || plio.bits > 32)) {
    fail("the last %zu-bit beat of %s has %zu of its %zu words and no TLAST", 32 * beat_words(plio), node->label, plio.words_in_beat, beat_words(plio));
  }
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
    case Role::input_plio: return (graph.outside ? graph.outside : run_input_plio)(node);
    case Role::output_plio: return (graph.outside ? graph.outside : run_output_plio)(node);
    case Role::dma: run_dma(node);
  }
}

} // namespace hostsim

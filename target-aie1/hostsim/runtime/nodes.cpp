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
  Port* port = node->ports[0];
  for (uint32_t bits : node->plio.words) put(port, {bits, false});
}

static void run_output_plio(Node* node) {
  Port* port = node->ports[0];
  const size_t beat = node->plio.bits / 32;
  size_t in_beat = 0;
  for (size_t left = words_in_run(node); left; --left) {
    const Word word = take(port);
    node->plio.words.push(word.bits);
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

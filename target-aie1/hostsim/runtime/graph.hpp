// The graph as its constructor described it, and its state while it runs.
#pragma once

#include "../include/hostsim/builder.hpp"
#include "../include/hostsim/core.hpp"
#include "spool.hpp"
#include "wire.hpp"

namespace hostsim {

constexpr int dma_fifo_least_words = 40;

struct Word {
  uint32_t bits;
  bool tlast;
  bool is_lone_sample; // From a scalar write to a narrow stream.
};

// Everything in flight between one output and one of its receivers.
struct Link {
  Port* from;
  Port* to;
  Transport stated;
  int fifo_depth;
  bool shares_memory; // Both ends are one ping-pong buffer, with no DMA between them.
  Word* ring;
  size_t capacity, written, read;
};

struct Port {
  Node* node;
  PortType type;
  int index;
  const char* label;
  List<Link*> links;
  BufferSettings buffer;
  int rate;             // samples_per_iteration, or 0.
  size_t samples_moved; // On a stream, in this iteration.
  uint32_t* halves[2]; // Ping and pong.
  Table* parameter;    // If the port is a run-time parameter.
};

struct Table {
  const void* data;
  size_t bytes;
  Node* kernel;
  const char* label;
  Placement placement;
  // Of a run-time parameter.
  bool is_connected, is_single, is_updated;
};

struct Counters {
  size_t vector_ops, loads, stores, stream_words_in, stream_words_out;
};

struct Plio {
  const char* file;
  int bits;
  double megahertz;
  Place shim;
  Slice slice;
  Spool samples;
  size_t words_in_beat; // That wait for more words, or for TLAST. A 32-bit PLIO is 64 bits inside.
  size_t samples_out;   // Of an output: those that have left it.
  size_t unpaired_end;  // Of an input's file: the samples up to the first event that ends in a waiting word, or 0.
};

enum class Role { kernel, input_plio, output_plio, dma };

// Anything that runs as a coroutine.
struct Node {
  Role role;
  const char* name;
  const char* label;
  List<Port*> ports;

  Entry entry;
  KernelSettings settings;
  List<const char*> headers;
  List<Table*> tables;
  Plio plio;

  Counters counters;
  Rounding rounding;
  Saturation saturation;
  size_t iteration;
  bool finished;
  bool is_held; // Until the system around the graph lets it go on.
  Port* awaited_port;
  size_t awaited_words;
  size_t awaited_results; // An input in lockstep goes on once so many events have come out whole.
};

struct Graph {
  List<Node*> nodes, kernels, plios;
  List<Link*> links;
  List<Table*> tables;
  Wire wire;
  size_t iterations;
  bool lockstep;
  size_t rows; // The events that give a row of output.
  // In a system, this is what each PLIO does, and a kernel waits for further iterations where it would end.
  void (*outside)(Node* plio);
};

extern Graph graph;
extern Node* running;

inline bool is_buffer(const Port* port) { return port->type.transport == Transport::buffer; }
inline long buffer_bytes(const Port* port) { return long(port->buffer.samples) * bytes_of(port->type.element); }
inline size_t buffer_words(const Port* port) { return buffer_bytes(port) / 4; }
// The first event that an output has yet to give whole.
inline size_t events_out(const Node* output) { return output->plio.slice.event_of(output->plio.samples_out); }
inline size_t samples_in_run(const Node* plio) { return graph.iterations * plio->plio.slice.events * plio->plio.slice.wire; }
inline size_t beat_words(const Plio& plio) { return plio.bits == 32 ? 2 : plio.bits / 32; }
inline bool is_dma_fifo(const Link* link) { return link->fifo_depth >= dma_fifo_least_words; }

Node* add_node(Role role);
Port* add_port(Node* node, PortType type);

} // namespace hostsim

// The graph as its constructor described it, and its state while it runs.
#pragma once

#include "../include/hostsim/builder.hpp"
#include "../include/hostsim/core.hpp"
#include "support.hpp"

namespace hostsim {

constexpr int dma_fifo_least_words = 40;

struct Word {
  uint32_t bits;
  bool tlast;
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
  uint32_t* halves[2]; // Ping and pong.
};

struct Table {
  const void* data;
  size_t bytes;
  Node* kernel;
  const char* label;
  Placement placement;
};

struct Counters {
  size_t vector_ops, loads, stores, stream_words_in, stream_words_out;
};

// A line of ports.txt: the PLIO carries row[offset .. offset + count], then padding up to `wire` samples.
struct Slice {
  size_t offset, count, wire;
};

struct Plio {
  const char* file;
  int bits;
  double megahertz;
  Place shim;
  Slice slice;
  List<uint32_t> words; // Of the whole run.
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
  Port* awaited_port;
  size_t awaited_words;
};

struct Graph {
  List<Node*> nodes, kernels, plios;
  List<Link*> links;
  List<Table*> tables;
  size_t iterations, events_per_iteration;
  size_t input_columns; // Of a row, including any that no PLIO carries.
  size_t test_events;   // In the test vectors, less the zeros that fill the last iteration.
};

extern Graph graph;
extern Node* running;

inline bool is_buffer(const Port* port) { return port->type.transport == Transport::buffer; }
inline bool is_dma_fifo(const Link* link) { return link->fifo_depth >= dma_fifo_least_words; }

Node* add_node(Role role);
Port* add_port(Node* node, PortType type);

} // namespace hostsim

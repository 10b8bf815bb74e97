// The calls with which adf.h describes a graph to the runtime.
#pragma once

#include "element.hpp"

namespace hostsim {

struct Node;
struct Port;
struct Link;
struct Table;

enum class Transport { unstated, stream, cascade, buffer, parameter };

struct PortType {
  Transport transport;
  bool is_input;
  Element element;
  unsigned long parameter_bytes = 0;
};

// A kernel function, and the adapter that calls it with one argument per port.
struct Entry {
  void (*function)();
  void (*call)(void (*function)(), Port** arguments);
};

// A location constraint. `value` is the bank's id or the address.
struct Place {
  enum Kind { anywhere, tile, bank, address, shim } kind;
  int column, row, value;
};

// A memory block has one place, or two if it is a ping-pong buffer.
struct Placement {
  Place places[2];
  int count;
};

struct KernelSettings {
  const char* source;
  double ratio;
  int stack_bytes, heap_bytes;
  Place tile;
  Placement stack;
};

struct BufferSettings {
  int samples;
  Placement placement;
};

Node* add_kernel(Entry entry, const PortType* arguments, unsigned count);
Node* add_plio(bool is_input, const char* name, int bits, const char* file, double megahertz);
Table* add_table(const void* data, unsigned long bytes);
Link* add_link(Port* from, Port* to, Transport stated);
void size_window(Link* link, int bytes);
void add_header(Node* kernel, const char* path);
void attach_table(Table* table, Node* kernel);
Port* port_of(Node* node, bool is_input, int index);

KernelSettings& settings_of(Node* kernel);
BufferSettings& settings_of(Port* port);
Placement& placement_of(Port* port);
int& rate_of(Port* port);
Placement& placement_of(Table* table);
Place& shim_of(Node* plio);
int& fifo_depth_of(Link* link);

// Of a run-time parameter.
void connect_parameter(Port* port);
void make_single(Port* port);
void update_parameter(Port* port, const void* words, unsigned long bytes);
const void* parameter_data(const Port* port);

void init_graph();
void run_graph(int iterations);
void end_graph();

} // namespace hostsim

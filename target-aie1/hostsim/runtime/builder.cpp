// Records the graph's constructor. Checks wait for init(), when kernels have their names.
#include <stdlib.h>
#include <string.h>

#include <initializer_list>

#include "graph.hpp"

namespace hostsim {

constinit Graph graph{};
constinit Node* running = nullptr;

template <class T> static T* created(T* object) {
  if (!object) fail("a kernel, PLIO or parameter is used before it is created");
  return object;
}

Node* add_node(Role role) {
  Node* node = new Node{};
  node->role = role;
  graph.nodes.push(node);
  return node;
}

Port* add_port(Node* node, PortType type) {
  Port* port = new Port{};
  port->node = node;
  port->type = type;
  for (Port* earlier : node->ports) port->index += earlier->type.is_input == type.is_input;
  node->ports.push(port);
  if (type.transport == Transport::parameter) {
    port->parameter = add_table(memset(aligned_alloc(32, (type.parameter_bytes + 31) / 32 * 32), 0, type.parameter_bytes), type.parameter_bytes);
    attach_table(port->parameter, node);
  }
  return port;
}

Node* add_kernel(Entry entry, const PortType* arguments, unsigned count) {
  Node* kernel = add_node(Role::kernel);
  kernel->entry = entry;
  kernel->label = format("kernel number %zu", graph.kernels.size);
  kernel->settings.stack_bytes = kernel->settings.heap_bytes = -1;
  for (unsigned i = 0; i < count; ++i) add_port(kernel, arguments[i]);
  graph.kernels.push(kernel);
  return kernel;
}

Node* add_plio(bool is_input, const char* name, int bits, const char* file, double megahertz) {
  Node* node = add_node(is_input ? Role::input_plio : Role::output_plio);
  node->name = format("%s", name);
  node->label = format("PLIO %s", name);
  node->plio.file = format("%s", file);
  node->plio.bits = bits;
  node->plio.megahertz = megahertz;
  add_port(node, {Transport::stream, !is_input, Element::none})->label = node->label;
  graph.plios.push(node);
  return node;
}

Table* add_table(const void* data, unsigned long bytes) {
  Table* table = new Table{};
  table->data = data;
  table->bytes = bytes;
  graph.tables.push(table);
  return table;
}

Link* add_link(Port* from, Port* to, Transport stated) {
  Link* link = new Link{};
  link->from = from;
  link->to = to;
  link->stated = stated;
  from->links.push(link);
  to->links.push(link);
  graph.links.push(link);
  return link;
}

void size_window(Link* link, int bytes) {
  for (Port* port : {link->from, link->to}) {
    if (is_buffer(port)) port->buffer.samples = bytes / bytes_of(port->type.element);
  }
}

void add_header(Node* kernel, const char* path) { created(kernel)->headers.push(path); }

void attach_table(Table* table, Node* kernel) {
  if (created(table)->kernel) fail("a parameter is connected twice; each kernel needs a table of its own");
  table->kernel = created(kernel);
  kernel->tables.push(table);
}

Port* port_of(Node* node, bool is_input, int index) {
  for (Port* port : created(node)->ports) {
    if (port->type.is_input == is_input && port->index == index) return port;
  }
  fail("%s has no port %s[%d]", node->settings.source ? node->settings.source : node->label, is_input ? "in" : "out", index);
}

KernelSettings& settings_of(Node* kernel) { return created(kernel)->settings; }
BufferSettings& settings_of(Port* port) { return port->buffer; }
Placement& placement_of(Port* port) { return port->parameter ? port->parameter->placement : port->buffer.placement; }
int& rate_of(Port* port) { return port->rate; }
Place& shim_of(Node* plio) {
  if (!plio) fail("a PLIO is constrained before it is created");
  return plio->plio.shim;
}

Placement& placement_of(Table* table) { return created(table)->placement; }

static Table* parameter_of(const Port* port) {
  if (!port || !port->parameter) fail("this port is not a kernel's array parameter");
  return port->parameter;
}

void connect_parameter(Port* port) { parameter_of(port)->is_connected = true; }
void make_single(Port* port) { parameter_of(port)->is_single = true; }
const void* parameter_data(const Port* port) { return port->parameter->data; }

void update_parameter(Port* port, const void* words, unsigned long bytes) {
  Table* table = parameter_of(port);
  if (bytes != table->bytes) fail("%s has %zu bytes, but its update has %lu", port->label, table->bytes, bytes);
  if (table->kernel->iteration < graph.iterations) fail("%s is updated while its kernel runs, which would mix old and new weights", port->label);
  memcpy(const_cast<void*>(table->data), words, bytes);
  for (size_t i = 0; i < bytes / 4; ++i) as_data(static_cast<const uint32_t*>(table->data)[i]);
  table->is_updated = true;
}

int& fifo_depth_of(Link* link) {
  if (!link) fail("a parameter's connection has no fifo_depth");
  return link->fifo_depth;
}

} // namespace hostsim

// Refuses kernels, ports and connections that AIE1 or its compiler would refuse.
#include <unistd.h>

#include "device.hpp"
#include "steps.hpp"

namespace hostsim {

constexpr int dma_fifo_most_words = 8188, tile_locks = 16;
constexpr double plio_most_megahertz = 625;

// Vitis looks in the folders that the Makefile gives it as --include.
static void require_file(const Node* kernel, const char* path) {
  const char* const folders[] = {"", "graph/", "kernels/", "weights/"};
  for (const char* folder : folders) {
    if (!access(format("%s%s", folder, path), R_OK)) return;
  }
  fail("%s names the file %s, which does not exist", kernel->label, path);
}

static void name_kernel(Node* kernel) {
  const char* source = kernel->settings.source;
  if (!source) fail("%s has no source()", kernel->label);
  const char* slash = strrchr(source, '/');
  const char* file = slash ? slash + 1 : source;
  const char* dot = strrchr(file, '.');
  kernel->name = format("%.*s", int(dot ? dot - file : strlen(file)), file);
  kernel->label = format("kernel %s", kernel->name);
  for (Port* port : kernel->ports) port->label = format("%s.%s[%d]", kernel->name, port->type.is_input ? "in" : "out", port->index);
  for (size_t i = 0; i < kernel->tables.size; ++i) kernel->tables[i]->label = format("parameter %zu of %s", i, kernel->name);
}

static void limit_ports(const Node* kernel, Transport transport, const char* kind, int limit) {
  int counts[2] = {};
  for (const Port* port : kernel->ports) counts[port->type.is_input] += port->type.transport == transport;
  if (counts[0] > limit || counts[1] > limit) {
    fail("%s has %d input and %d output %s; a tile has %d each way", kernel->label, counts[1], counts[0], kind, limit);
  }
}

static void check_tile(const Node* kernel) {
  const Place tile = kernel->settings.tile;
  if (tile.kind == Place::anywhere) return;
  if (!is_on_array(tile)) {
    fail("%s is on tile (%d, %d), off the %dx%d array", kernel->label, tile.column, tile.row, array_columns(), array_rows);
  }
  for (const Node* other : graph.kernels) {
    if (other == kernel) break;
    if (other->settings.tile.kind == Place::tile && same_tile(other->settings.tile, tile)) {
      fail("%s and %s are both on tile (%d, %d)", other->label, kernel->label, tile.column, tile.row);
    }
  }
}

static void check_kernel(const Node* kernel) {
  require_file(kernel, kernel->settings.source);
  for (const char* header : kernel->headers) require_file(kernel, header);
  if (!(kernel->settings.ratio > 0 && kernel->settings.ratio <= 1)) fail("%s needs a runtime<ratio> above 0 and at most 1", kernel->label);
  limit_ports(kernel, Transport::stream, "streams", stream_ports);
  limit_ports(kernel, Transport::cascade, "cascades", cascade_ports);
  check_tile(kernel);
  int locks = 0;
  for (const Port* port : kernel->ports) locks += port->parameter ? 3 : is_buffer(port) ? 2 : 0;
  if (locks > tile_locks && kernel->settings.tile.kind == Place::tile) fail("%s needs %d locks; a tile has %d", kernel->label, locks, tile_locks);
}

static void check_shim(const Node* node) {
  const Place shim = node->plio.shim;
  if (shim.kind == Place::anywhere) return;
  if (shim.column < first_pl_column || shim.column > last_pl_column()) {
    fail("%s is in column %d; PLIOs are in columns %d to %d", node->label, shim.column, first_pl_column, last_pl_column());
  }
  int channels = 0;
  for (const Node* other : graph.plios) {
    if (other->role == node->role && other->plio.shim.column == shim.column) channels += other->plio.bits == 128 ? 2 : 1;
  }
  const int limit = node->role == Role::input_plio ? pl_input_channels : pl_output_channels;
  if (channels > limit) fail("%s is in column %d, whose PLIOs need %d channels of %d", node->label, shim.column, channels, limit);
}

static void check_plio(const Node* node) {
  check_shim(node);
  if (!(node->plio.megahertz >= 0 && node->plio.megahertz <= plio_most_megahertz)) {
    fail("%s is clocked at %g MHz; the limit is %g", node->label, node->plio.megahertz, plio_most_megahertz);
  }
  for (const Node* other : graph.plios) {
    if (other != node && !strcmp(other->name, node->name)) fail("two PLIOs are named %s", node->name);
  }
  if (node->role != Role::input_plio) return;
  const List<Link*>& links = node->ports[0]->links;
  for (const Link* link : links) {
    if (link->to->node->role != Role::kernel) fail("%s feeds %s with no kernel between them", node->label, link->to->label);
    if (is_buffer(link->to) != is_buffer(links[0]->to)) fail("%s is multicast to a mix of buffers and streams", node->label);
  }
}

static void check_port(const Port* port) {
  if (port->parameter) {
    if (!port->parameter->is_connected || !port->parameter->is_single) fail("%s needs connect<parameter> with async, and single_buffer", port->label);
    return;
  }
  if (!port->links.size) fail("%s is not connected", port->label);
  if (port->links.size > 1 && port->type.is_input) fail("%s has %zu sources", port->label, port->links.size);
  if (port->links.size > 1 && port->type.transport == Transport::cascade) fail("%s is a cascade, which cannot be multicast", port->label);
  const int samples = port->buffer.samples;
  if (!is_buffer(port)) {
    if (samples || port->buffer.placement.count) fail("%s is not a buffer, so it has no dimensions or location", port->label);
  } else if (samples <= 0) {
    fail("buffer %s needs dimensions()", port->label);
  } else if (buffer_bytes(port) % 16) {
    fail("buffer %s has %ld bytes, which is not a multiple of 16", port->label, buffer_bytes(port));
  }
}

static void check_cascade(const Link* link, const char* name) {
  if (link->from->type.transport != link->to->type.transport) fail("%s joins a cascade to a port of another kind", name);
  const Element written = link->from->type.element, read = link->to->type.element;
  if (written != read) fail("%s joins a cascade of %s to one of %s", name, name_of(written), name_of(read));
  if (link->fifo_depth) fail("%s is a cascade, which has no fifo_depth", name);
  const Place from = link->from->node->settings.tile, to = link->to->node->settings.tile;
  if (from.kind == Place::anywhere || to.kind == Place::anywhere) return;
  const Place next = next_on_cascade(from);
  if (!same_tile(next, to)) {
    fail("%s: the cascade from tile (%d, %d) leads to (%d, %d), not (%d, %d)", name, from.column, from.row, next.column, next.row,
         to.column, to.row);
  }
}

static void check_link(const Link* link) {
  const char* name = format("%s -> %s", link->from->label, link->to->label);
  const Transport from = link->from->type.transport, to = link->to->type.transport;
  const char* const kinds[] = {"", "stream", "cascade", "window", "parameter"};
  if (link->stated != Transport::unstated && link->stated != from && link->stated != to) {
    fail("%s is declared connect<%s>, but its ports are of another kind", name, kinds[int(link->stated)]);
  }
  if (from == Transport::cascade || to == Transport::cascade) check_cascade(link, name);
  if (link->fifo_depth < 0 || link->fifo_depth > dma_fifo_most_words) {
    fail("%s has fifo_depth %d; a FIFO holds 0 to %d words", name, link->fifo_depth, dma_fifo_most_words);
  }
  if (is_buffer(link->from) && is_buffer(link->to) && buffer_bytes(link->from) != buffer_bytes(link->to)) {
    fail("%s joins buffers of %ld and %ld bytes; multirate graphs are not emulated", name, buffer_bytes(link->from), buffer_bytes(link->to));
  }
  if (link->from->rate && link->to->rate && link->from->rate != link->to->rate) {
    fail("%s joins %d samples an iteration to %d; multirate graphs are not emulated", name, link->from->rate, link->to->rate);
  }
}

void check_graph() {
  const size_t tiles = array_columns() * array_rows;
  if (graph.kernels.size > tiles) fail("the graph has %zu kernels and the array %zu tiles", graph.kernels.size, tiles);
  for (Node* kernel : graph.kernels) name_kernel(kernel);
  for (const Node* kernel : graph.kernels) check_kernel(kernel);
  for (const Node* plio : graph.plios) check_plio(plio);
  for (const Node* node : graph.nodes) {
    for (const Port* port : node->ports) check_port(port);
  }
  for (const Link* link : graph.links) check_link(link);
  for (const Table* table : graph.tables) {
    if (!table->kernel) fail("a parameter of %zu bytes is not connected", table->bytes);
  }
}

} // namespace hostsim

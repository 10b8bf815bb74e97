// Reads hostsim/ports.txt, and holds it against the graph.
#include <stdlib.h>
#include <string.h>

#include "steps.hpp"

namespace hostsim {

static const char* const ports_path = getenv("HOSTSIM_PORTS") ? getenv("HOSTSIM_PORTS") : "hostsim/ports.txt";

// Vitis reads and writes a PLIO's file as the type of the kernel's port.
static void check_port_line(const LineReader& line, const Slice& slice) {
  for (const Node* plio : graph.plios) {
    if (strcmp(slice.name, plio->name) || slice.is_input != (plio->role == Role::input_plio)) continue;
    for (const Link* link : plio->ports[0]->links) {
      const Port* other = slice.is_input ? link->to : link->from;
      if (other->type.element != slice.type) {
        line.refuse(format("%s is listed as %s, but %s is %s", plio->label, line.fields[2], other->label, name_of(other->type.element)));
      }
    }
    return;
  }
  line.refuse(format("the graph has no %s PLIO named %s", line.fields[0], slice.name));
}

// Each column of an event's row must come from one PLIO.
static void check_columns(size_t event) {
  for (size_t column = 0, width = graph.wire.row_width(false); column < width;) {
    const Node* found = nullptr;
    size_t end = width;
    for (const Node* node : graph.plios) {
      const Slice& slice = node->plio.slice;
      if (node->role != Role::output_plio || !slice.carries(event) || column >= slice.offset + slice.count) continue;
      const size_t change = column < slice.offset ? slice.offset : slice.offset + slice.count;
      if (change < end) end = change;
      if (column < slice.offset) continue;
      if (found) fail("%s: %s and %s both give output column %zu", ports_path, found->label, node->label, column);
      found = node;
    }
    if (!found) fail("%s: no PLIO gives output column %zu", ports_path, column);
    column = end;
  }
}

void read_ports_file() {
  LineReader line(ports_path, ' ');
  graph.wire.read(line, check_port_line);
  for (Node* node : graph.plios) {
    const Slice* slice = graph.wire.find(node->name);
    if (!slice) fail("%s does not list %s", ports_path, node->label);
    if (slice->groups > graph.plios.size) fail("%s: each of the %zu groups needs a PLIO", ports_path, slice->groups);
    node->plio.slice = *slice;
  }
  for (const Node* node : graph.plios) {
    for (size_t event = 0; node->plio.slice.group == 0 && event < node->plio.slice.groups; ++event) check_columns(event);
  }
}

} // namespace hostsim

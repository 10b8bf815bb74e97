// Reads hostsim/ports.txt, and holds it against the graph.
//
// That file maps the columns of a row to PLIOs. Each PLIO carries `count` columns from `offset`, then zeros up to
// `wire` samples. `test_events` counts the events of the test vectors, so that those that fill the last iteration give
// no rows.
//
//   gaia-ports 1
//   events_per_iteration 1
//   input_columns 16
//   test_events 8
//   input modelInput0 float32 offset 0 count 16 wire 16
//   output modelOutput0 int8 offset 0 count 5 wire 16 scale 0.0625 zero_point -3
//
// The types are `float32`, `int8`, `uint8`, `int16` and `int32`. An integer port ends in its scale and zero point, and
// its `wire` fills whole words. Its PLIO file holds decimal samples, a beat a line. After the zero point, `packed N`
// says that only the first N samples of an event are packed, and the others take a word each, as a scalar `readincr`
// needs. An output then accepts either form.
//
// A line `turn PLIO group G groups R events N` says that the port carries event n only if n mod R is G, and N events in
// an iteration. A port with no such line carries every event.
//
// Values are converted in float32:
//
// - In: `nearbyint(x / unit / scale) + zero_point`, saturated.
// - Out: `float(q - zero_point) * scale * unit`.
//
// After the ports, each further line has a key, then `offset N count N` for some columns of a row, then its values:
//
// - `input_unit` and `output_unit` have a `UNIT`, the factor on the port's scale. It is 1 elsewhere.
// - `input_range` has `SOURCE LOW HIGH covered LOW HIGH accepted LOW HIGH`, as in the manifest.
// - `input_complete` has no values. It refuses a missing value, even on a float port.
// - `input_categories` has the only values that the columns may hold.
// - `input_limits` has `whole` or `real`, and then `LOW HIGH rounded SIZE poles A B`, for integers and doubles.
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

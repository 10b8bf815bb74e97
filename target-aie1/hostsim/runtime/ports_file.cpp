// Reads hostsim/ports.txt, which maps the columns of a row to PLIOs.
#include <stdlib.h>
#include <string.h>

#include "columns.hpp"
#include "ports_file.hpp"
#include "steps.hpp"

namespace hostsim {

static const char* const ports_path = getenv("HOSTSIM_PORTS") ? getenv("HOSTSIM_PORTS") : "hostsim/ports.txt";

static Element sample_type(const LineReader& line) {
  for (Element type = Element::float32; is_sample(type); type = Element(int(type) + 1)) {
    if (line.field_is(2, name_of(type))) return type;
  }
  line.refuse("the sample types are float32, int8, uint8, int16 and int32");
}

static Slice read_slice(const LineReader& line) {
  Slice slice{line.count(4), line.count(6), line.count(8), sample_type(line), 1, 0, line.count(8)};
  if (!slice.wire || slice.count > slice.wire) line.refuse("wire must be at least 1, and at least count");
  if (slice.type == Element::float32) {
    if (line.fields.size != 9) line.refuse("a float32 port has nothing after 'wire N'");
    return slice;
  }
  const bool has_lone_samples = line.fields.size == 15 && line.field_is(13, "packed");
  if (line.fields.size != (has_lone_samples ? 15 : 13) || !line.field_is(9, "scale") || !line.field_is(11, "zero_point")) {
    line.refuse("an integer port ends in 'scale F zero_point N'");
  }
  slice.scale = line.number(10);
  slice.zero_point = line.integer(12, slice.type);
  if (!(slice.scale > 0) || __builtin_isinf(slice.scale)) line.refuse("the scale must be above 0 and finite");
  if (has_lone_samples) slice.packed = line.count(14);
  if (slice.packed > slice.wire) line.refuse("packed must be at most wire");
  if (slice.packed % slice.samples_per_word()) line.refuse(format("%s must fill whole 32-bit words", has_lone_samples ? "packed" : "wire"));
  return slice;
}

// Vitis reads and writes a PLIO's file as the type of the kernel's port.
static void check_type(const LineReader& line, const Node* plio) {
  for (const Link* link : plio->ports[0]->links) {
    const Port* other = plio->role == Role::input_plio ? link->to : link->from;
    if (other->type.element != plio->plio.slice.type) {
      line.refuse(format("%s is listed as %s, but %s is %s", plio->label, line.fields[2], other->label, name_of(other->type.element)));
    }
  }
}

static void read_port_line(const LineReader& line) {
  const bool is_input = line.field_is(0, "input");
  if (line.fields.size < 9 || !(is_input || line.field_is(0, "output")) || !line.field_is(3, "offset") || !line.field_is(5, "count") ||
      !line.field_is(7, "wire")) {
    line.refuse("expected 'input|output NAME TYPE offset N count N wire N'");
  }
  const Slice slice = read_slice(line);
  for (Node* node : graph.plios) {
    if (!line.field_is(1, node->name) || is_input != (node->role == Role::input_plio)) continue;
    if (node->plio.slice.wire) line.refuse(format("%s is listed twice", node->label));
    node->plio.slice = slice;
    node->plio.slice.events = graph.events_per_iteration;
    if (is_input && slice.type != Element::float32) refuse_missing(slice.offset, slice.count);
    return check_type(line, node);
  }
  line.refuse(format("the graph has no %s PLIO named %s", line.fields[0], line.fields[1]));
}

size_t row_width(Role role) {
  size_t width = role == Role::input_plio ? graph.input_columns : 0;
  for (const Node* node : graph.plios) {
    const Slice& slice = node->plio.slice;
    if (node->role == role && slice.offset + slice.count > width) width = slice.offset + slice.count;
  }
  return width;
}

// Each column of an event's row must come from one PLIO.
static void check_columns(size_t event) {
  for (size_t column = 0, width = row_width(Role::output_plio); column < width;) {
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

size_t samples_in_run(const Node* plio) { return graph.iterations * plio->plio.slice.events * plio->plio.slice.wire; }

static void read_turn_line(const LineReader& line) {
  if (line.fields.size != 8 || !line.field_is(2, "group") || !line.field_is(4, "groups") || !line.field_is(6, "events")) {
    line.refuse("expected 'turn NAME group N groups N events N'");
  }
  for (Node* node : graph.plios) {
    Slice& slice = node->plio.slice;
    if (!line.field_is(1, node->name) || !slice.wire) continue;
    slice.group = line.count(3);
    slice.groups = line.count(5);
    slice.events = line.count(7);
    if (slice.group >= slice.groups || slice.groups > graph.plios.size) line.refuse("group must be below groups, and each group needs a PLIO");
    if (slice.events * slice.groups < graph.events_per_iteration) line.refuse("the groups must carry all the events of an iteration");
    return;
  }
  line.refuse(format("no PLIO named %s is listed so far", line.fields[1]));
}

void read_ports_file() {
  LineReader line(ports_path, ' ');
  if (!line.next() || line.fields.size != 2 || !line.field_is(0, "gaia-ports") || !line.field_is(1, "1")) line.refuse("expected 'gaia-ports 1'");
  if (!line.next() || line.fields.size != 2 || !line.field_is(0, "events_per_iteration") || !line.count(1)) {
    line.refuse("expected 'events_per_iteration N', with N at least 1");
  }
  graph.events_per_iteration = line.count(1);
  while (line.next()) {
    if (line.fields.size == 2 && line.field_is(0, "input_columns")) graph.input_columns = line.count(1);
    else if (line.fields.size == 2 && line.field_is(0, "test_events")) graph.test_events = line.count(1);
    else if (line.field_is(0, "turn")) read_turn_line(line);
    else if (!read_columns_line(line)) read_port_line(line);
  }
  for (const Node* node : graph.plios) {
    if (!node->plio.slice.wire) fail("%s does not list %s", ports_path, node->label);
  }
  for (const Node* node : graph.plios) {
    for (size_t event = 0; node->plio.slice.group == 0 && event < node->plio.slice.groups; ++event) check_columns(event);
  }
}

} // namespace hostsim

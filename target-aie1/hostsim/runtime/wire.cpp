#include "wire.hpp"

#include <string.h>

namespace hostsim {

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

static Slice read_port_line(const LineReader& line) {
  const bool is_input = line.field_is(0, "input");
  if (line.fields.size < 9 || !(is_input || line.field_is(0, "output")) || !line.field_is(3, "offset") || !line.field_is(5, "count") ||
      !line.field_is(7, "wire")) {
    line.refuse("expected 'input|output NAME TYPE offset N count N wire N'");
  }
  Slice slice = read_slice(line);
  slice.name = format("%s", line.fields[1]);
  slice.is_input = is_input;
  return slice;
}

static void read_turn_line(const LineReader& line, const Wire& wire) {
  if (line.fields.size != 8 || !line.field_is(2, "group") || !line.field_is(4, "groups") || !line.field_is(6, "events")) {
    line.refuse("expected 'turn NAME group N groups N events N'");
  }
  Slice* slice = wire.find(line.fields[1]);
  if (!slice) line.refuse(format("no PLIO named %s is listed so far", line.fields[1]));
  slice->group = line.count(3);
  slice->groups = line.count(5);
  slice->events = line.count(7);
  if (slice->group >= slice->groups) line.refuse("group must be below groups");
  if (slice->events * slice->groups < wire.events_per_iteration) line.refuse("the groups must carry all the events of an iteration");
}

Slice* Wire::find(const char* name) const {
  for (Slice& slice : slices) {
    if (!strcmp(slice.name, name)) return &slice;
  }
  return nullptr;
}

size_t Wire::row_width(bool is_input) const {
  size_t width = is_input ? input_columns : 0;
  for (const Slice& slice : slices) {
    if (slice.is_input == is_input && slice.offset + slice.count > width) width = slice.offset + slice.count;
  }
  return width;
}

void Wire::read(LineReader& line, void (*check)(const LineReader&, const Slice&)) {
  if (!line.next() || line.fields.size != 2 || !line.field_is(0, "gaia-ports") || !line.field_is(1, "1")) line.refuse("expected 'gaia-ports 1'");
  if (!line.next() || line.fields.size != 2 || !line.field_is(0, "events_per_iteration") || !line.count(1)) {
    line.refuse("expected 'events_per_iteration N', with N at least 1");
  }
  events_per_iteration = line.count(1);
  while (line.next()) {
    if (line.fields.size == 2 && line.field_is(0, "input_columns")) input_columns = line.count(1);
    else if (line.fields.size == 2 && line.field_is(0, "test_events")) test_events = line.count(1);
    else if (line.field_is(0, "turn")) read_turn_line(line, *this);
    else if (!read_columns_line(line)) {
      Slice slice = read_port_line(line);
      slice.events = events_per_iteration;
      check(line, slice);
      if (find(slice.name)) line.refuse(format("PLIO %s is listed twice", slice.name));
      slices.push(slice);
      const bool lacks_nan = slice.is_input && slice.type != Element::float32;
      for (size_t i = 0; lacks_nan && i < slice.count; ++i) column_at(inputs, slice.offset + i).takes_missing = false;
    }
  }
}

uint32_t Wire::encoded(const Slice& slice, size_t index, float value) {
  value /= column_at(inputs, slice.offset + index).unit;
  if (slice.type == Element::float32) return to_bits(value);
  const double level = double(__builtin_nearbyintf(value / slice.scale)) + slice.zero_point;
  const double low = least(slice.type), high = greatest(slice.type);
  return int32(level < low ? low : level > high ? high : level);
}

float Wire::decoded(const Slice& slice, size_t index, uint32_t bits) {
  const bool is_float = slice.type == Element::float32;
  const float value = is_float ? to_float(bits) : float(int64_t(sample_at(slice.type, &bits, 0)) - slice.zero_point) * slice.scale;
  return value * column_at(outputs, slice.offset + index).unit;
}

} // namespace hostsim

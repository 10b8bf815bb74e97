// What hostsim/ports.txt says: how the real values of a row become the samples on each PLIO, and back.
// A board's host shares this with the emulation.
#pragma once

#include "sample.hpp"
#include "support.hpp"

namespace hostsim {

constexpr float infinity = __builtin_inff();

// The PLIO carries row[offset .. offset + count], then padding up to `wire` samples.
struct Slice {
  size_t offset, count, wire;
  Element type;
  float scale;
  int32 zero_point;
  size_t packed; // An event's later samples take a word each. On an output they may, as the kernel chooses.
  // It carries event n if n % groups is its group, and so many events an iteration.
  size_t group = 0, groups = 1, events = 0;
  const char* name = nullptr;
  bool is_input = false;

  bool carries(size_t event) const { return event % groups == group; }
  // The number of the event that a sample on it belongs to.
  size_t event_of(size_t sample) const { return sample / wire * groups + group; }
  bool is_lone(size_t sample) const { return sample % wire >= packed && samples_per_word() > 1; }
  unsigned samples_per_word() const { return 4 / bytes_of(type); }
};

enum class Source { calibration, stated, guess, port };

struct Column {
  float unit = 1;
  Source source = Source::calibration;
  float range[2] = {-infinity, infinity};
  float covered[2] = {-infinity, infinity};  // Values beyond these saturate.
  float accepted[2] = {-infinity, infinity}; // Values beyond these are refused.
  bool takes_missing = true;
  List<float> categories; // If there are any, every other value is refused.
  // Of an input that the model takes as integers or doubles.
  bool is_whole = false;
  float limits[2] = {-infinity, infinity};
  float rounded = infinity; // A greater value must be exact in float32.
  float poles[2] = {0, 0};  // So must a value near one of these.
};

struct Wire {
  // From the line `gaia-ports 1` to the end. `check` may refuse each port as it is read.
  void read(LineReader& line, void (*check)(const LineReader&, const Slice&));
  Slice* find(const char* name) const;
  size_t row_width(bool is_input) const;

  // The values of a line of CSV. It refuses one that would turn into something else.
  void read_row(const LineReader& line, List<float>& row);
  // Why a column cannot take a value, or null.
  const char* objection(size_t column, float value);
  // Of the value at this place in a slice.
  uint32_t encoded(const Slice& slice, size_t index, float value);
  float decoded(const Slice& slice, size_t index, uint32_t bits);

  // Returns false if the line is not about columns.
  bool read_columns_line(const LineReader& line);

  List<Slice> slices;
  List<Column> inputs, outputs;
  size_t events_per_iteration = 0;
  size_t input_columns = 0; // Of a row, including any that no PLIO carries.
  size_t test_events = 0;   // In the test vectors, less the zeros that fill the last iteration.
  size_t saturated = 0;     // Of the values that were read.
  bool has_ranges = false;
};

Column& column_at(List<Column>& columns, size_t index);

} // namespace hostsim

// What hostsim/ports.txt says of each column of a row: its unit, and the values that it takes.
#pragma once

#include "support.hpp"

namespace hostsim {

constexpr float infinity = __builtin_inff();

enum class Source { calibration, stated, guess, port };

struct Column {
  float unit = 1;
  Source source = Source::calibration;
  float range[2] = {-infinity, infinity};
  float covered[2] = {-infinity, infinity};  // Values beyond these saturate.
  float accepted[2] = {-infinity, infinity}; // Values beyond these are refused.
  bool takes_missing = true;
  // Of an input that the model takes as integers or doubles.
  bool is_whole = false;
  float limits[2] = {-infinity, infinity};
  float rounded = infinity; // A greater value must be exact in float32.
};

// Returns false if the line is not about columns.
bool read_columns_line(const LineReader& line);
void refuse_missing(size_t offset, size_t count);

// A field of a row in its column's unit. It refuses one that would turn into something else.
float input_value(const LineReader& line, size_t index);
float output_value(float value, size_t index);

// How many input values have saturated, or -1 if no column has a range.
long saturated_inputs();

} // namespace hostsim

// What hostsim/ports.txt says of each column of a row: its unit, and the values that it takes.
#include <stdlib.h>

#include "wire.hpp"

namespace hostsim {

Column& column_at(List<Column>& columns, size_t index) {
  while (columns.size <= index) columns.push(Column{});
  return columns[index];
}

static void read_range(const LineReader& line, size_t field, const char* key, float* range) {
  if (!line.field_is(field, key)) line.refuse(format("expected '%s LOW HIGH'", key));
  range[0] = line.number(field + 1);
  range[1] = line.number(field + 2);
  if (!(range[0] <= range[1])) line.refuse(format("'%s' must give the lesser number first", key));
}

static void read_settings(const LineReader& line, Column& column) {
  const size_t given = line.fields.size - 5;
  if ((line.field_is(0, "input_unit") || line.field_is(0, "output_unit")) && given == 1) {
    column.unit = line.number(5);
    if (!(column.unit > 0) || __builtin_isinf(column.unit)) line.refuse("the unit must be above 0 and finite");
  } else if (line.field_is(0, "input_range") && given == 9) {
    static const char* const sources[] = {"calibration", "stated", "guess", "format"};
    int source = int(Source::port);
    while (source && !line.field_is(5, sources[source])) --source;
    column.source = Source(source);
    read_range(line, 5, sources[source], column.range);
    read_range(line, 8, "covered", column.covered);
    read_range(line, 11, "accepted", column.accepted);
  } else if (line.field_is(0, "input_limits") && given == 8 && line.field_is(8, "rounded") && line.field_is(10, "poles")) {
    column.is_whole = line.field_is(5, "whole");
    read_range(line, 5, column.is_whole ? "whole" : "real", column.limits);
    column.rounded = line.number(9);
    for (size_t index = 0; index < 2; ++index) column.poles[index] = line.number(11 + index);
  } else if (line.field_is(0, "input_categories") && given > 0) {
    for (size_t field = 5; field < line.fields.size; ++field) column.categories.push(line.number(field));
  } else if (line.field_is(0, "input_complete") && given == 0) {
    column.takes_missing = false;
  } else {
    line.refuse("expected input_unit, output_unit, input_range, input_limits, input_categories or input_complete, with its values");
  }
}

bool Wire::read_columns_line(const LineReader& line) {
  if (line.fields.size < 5 || !line.field_is(1, "offset") || !line.field_is(3, "count")) return false;
  const size_t offset = line.count(2), end = offset + line.count(4);
  const bool is_output = line.field_is(0, "output_unit");
  if (end > row_width(!is_output)) line.refuse("these columns lie beyond the ports listed so far");
  for (size_t index = offset; index < end; ++index) read_settings(line, column_at(is_output ? outputs : inputs, index));
  has_ranges |= line.field_is(0, "input_range");
  return true;
}

[[noreturn]] static void refuse_field(const LineReader& line, size_t index, const char* cause) {
  line.refuse(format("column %zu, '%.40s', %s", index + 1, line.fields[index], cause));
}

// An integer or a double must not lose the digits that the model needs.
static void check_digits(const LineReader& line, size_t index, const Column& column, float sent) {
  const double value = strtod(line.fields[index], nullptr), size = __builtin_fabs(value);
  const bool is_finite = __builtin_isfinite(value);
  if (column.is_whole && !(is_finite && value == __builtin_trunc(value))) refuse_field(line, index, "is not a whole number, as this input's must be");
  if (!is_finite) return;
  if (value < column.limits[0] || value > column.limits[1]) {
    refuse_field(line, index, format("is outside %.9g to %.9g, which this input takes in float32", column.limits[0], column.limits[1]));
  }
  bool must_be_exact = __builtin_isfinite(column.rounded) && (size > column.rounded || size < 0x1p-126);
  for (const double pole : column.poles) must_be_exact |= __builtin_fabs(value - pole) < __builtin_fabs(pole) * 0x1p-14;
  if (sent != value && must_be_exact) {
    refuse_field(line, index, format("would become %.17g in float32, and this model needs the lost digits", sent));
  }
}

const char* Wire::objection(size_t index, float value) {
  const Column& column = column_at(inputs, index);
  if (value != value && !column.takes_missing) return "is a missing value, which an integer port cannot carry; fill it in, or compile in float32";
  bool is_known = column.categories.size == 0;
  for (const float category : column.categories) is_known |= value == category || (value != value && category != category);
  if (!is_known) return "is no category that the model knows";
  if (!(value < column.accepted[0] || value > column.accepted[1])) return nullptr;
  static const char* const patterns[] = {
    "is far beyond the calibrated range of %.9g to %.9g; calibrate on such events too, or compile with --input-range",
    "is outside the stated range of %.9g to %.9g; compile with a wider --input-range",
    "is outside the guessed range of %.9g to %.9g; compile with --calibration-data or --input-range",
    "is outside its port's range of %.9g to %.9g; compile with a wider --port-format"};
  return format(patterns[int(column.source)], column.range[0], column.range[1]);
}

void Wire::read_row(const LineReader& line, List<float>& row) {
  row.size = 0;
  for (size_t index = 0; index < line.fields.size; ++index) {
    const Column column = column_at(inputs, index);
    const float value = line.number(index);
    check_digits(line, index, column, value);
    if (const char* cause = objection(index, value)) refuse_field(line, index, cause);
    saturated += value < column.covered[0] || value > column.covered[1];
    row.push(value);
  }
  if (row.size != row_width(true)) line.refuse(format("found %zu values, expected %zu", row.size, row_width(true)));
}

} // namespace hostsim

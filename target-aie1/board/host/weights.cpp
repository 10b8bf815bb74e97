#include "weights.hpp"

#include <cstdarg>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "design.hpp"

void hostsim::fail(const char* pattern, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(message, sizeof message, pattern, arguments);
  va_end(arguments);
  throw std::runtime_error(message);
}

namespace gaia::board {

using hostsim::fail;
using hostsim::format;
using hostsim::LineReader;

constexpr int header_lines = 3;

// FNV-1a of all that follows the header. Carriage returns do not count.
static uint64_t checksum(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  for (int line = 0; line < header_lines; ++line) file.ignore(4096, '\n');
  uint64_t hash = 0xcbf29ce484222325;
  for (std::istreambuf_iterator<char> byte(file), end; byte != end; ++byte) {
    if (*byte != '\r') hash = (hash ^ uint8_t(*byte)) * 0x100000001b3;
  }
  return hash;
}

static const char* value_of(LineReader& line, const char* key) {
  if (!line.next() || line.fields.size != 2 || !line.field_is(0, key)) line.refuse(format("expected '%s'; is this a weights file?", key));
  return line.fields[1];
}

static void check_port(const LineReader& line, const hostsim::Slice& slice) {
  for (const Port& port : design.ports) {
    const bool is_same = design.buffers[port.buffer].is_input == slice.is_input && port.event_bits == slice.wire * bits_of(slice.type);
    if (line.field_is(1, port.plio) && is_same) return;
  }
  line.refuse("the mover has no such port");
}

Weights::Weights(const std::string& path) {
  LineReader line(path.c_str(), ' ');
  if (std::string(value_of(line, "gaia-weights")) != "1") line.refuse("this host reads version 1 of the format");
  if (std::string(value_of(line, "project")) != design.fingerprint) {
    line.refuse(format("these weights are for another project; this one is %s", design.fingerprint));
  }
  if (strtoull(value_of(line, "checksum"), nullptr, 16) != checksum(path)) fail("%s is damaged: its checksum does not match", path.c_str());
  for (const Parameter& parameter : design.parameters) {
    if (std::string(value_of(line, "parameter")) != parameter.name) line.refuse(format("expected %s", parameter.name));
    std::vector<uint32_t>& words = parameters.emplace_back();
    while (words.size() < parameter.words && line.next()) {
      for (const char* field : line.fields) words.push_back(strtoul(field, nullptr, 16));
    }
    if (words.size() != parameter.words) line.refuse(format("%s has %zu words", parameter.name, parameter.words));
  }
  wire.read(line, check_port);
  if (wire.slices.size != design.ports.size()) fail("%s does not list every port", path.c_str());
}

} // namespace gaia::board

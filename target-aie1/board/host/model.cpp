#include "model.hpp"

#include <algorithm>
#include <cstring>

#include "design.hpp"

namespace gaia::board {

using hostsim::fail;
using hostsim::Slice;
using Clock = std::chrono::steady_clock;

constexpr size_t most_buffer_bytes = size_t(256) << 20;
constexpr unsigned stall_bit = 1u << 31;
// Hardware emulation is far slower than the clock that the mover counts.
constexpr std::chrono::hours longest_launch(12);

static size_t rounds_for(size_t events) { return (events + design.unit - 1) / design.unit * design.unit / design.groups; }

static size_t bytes_for(size_t buffer, size_t rounds) {
  return rounds * (buffer < design.buffers.size() ? design.buffers[buffer].round_words * word_bytes : design.groups * sizeof(unsigned));
}

static bool is_input(size_t buffer) { return buffer < design.buffers.size() && design.buffers[buffer].is_input; }

// Visits each port of one side that carries an event, with that event's bytes in the port's buffer.
template <class Visit> static void each_port(std::vector<xrt::bo>& buffers, const hostsim::Wire& wire, bool side, size_t event, Visit visit) {
  for (size_t index = 0; index < design.ports.size(); ++index) {
    const Port& port = design.ports[index];
    const Slice& slice = wire.slices[index];
    if (slice.is_input != side || !slice.carries(event)) continue;
    visit(slice, buffers[port.buffer].map<char*>() + bytes_for(port.buffer, event / design.groups) + port.first_word * word_bytes);
  }
}

Model::Model(const std::string& xclbin, Settings settings)
    : settings_(settings), device_(settings.device), image_(device_.load_xclbin(xclbin)), kernel_(device_, image_, design.kernel) {
  if (!settings.batch || !settings.timeout_ms) fail("a batch and a time-out are at least 1");
  for (size_t buffer = 0; buffer <= design.buffers.size(); ++buffer) {
    settings_.batch = std::min(settings_.batch, std::max(most_buffer_bytes / bytes_for(buffer, 1), size_t(1)) * design.groups);
  }
  for (Slot& slot : slots_) {
    for (size_t buffer = 0; buffer <= design.buffers.size(); ++buffer) {
      slot.buffers.emplace_back(device_, bytes_for(buffer, rounds_for(settings_.batch)), kernel_.group_id(buffer));
    }
  }
  // Any other graph starts with the image, and runs for ever.
  if (!design.parameters.empty()) graph_.emplace(device_, image_, "g").reset();
}

void Model::load(const std::string& path) {
  Weights weights(path);
  for (size_t index = 0; index < design.parameters.size(); ++index) {
    design.parameters[index].update(*graph_, design.parameters[index].name, weights.parameters[index].data());
  }
  weights_ = std::move(weights);
}

hostsim::Wire& Model::wire() {
  if (!weights_) fail("no weights file has been loaded");
  return weights_->wire;
}

bool Model::fill(Slot& slot, const Source& source, size_t first_event, Times& times) {
  hostsim::Wire& formats = wire();
  const float* row;
  for (slot.events = 0; slot.events < settings_.batch && (row = source()); ++slot.events) {
    for (size_t column = 0, width = formats.row_width(true); column < width; ++column) {
      const char* cause = formats.objection(column, row[column]);
      if (cause) fail("event %zu, column %zu, %.9g, %s", first_event + slot.events + 1, column + 1, row[column], cause);
    }
    each_port(slot.buffers, formats, true, slot.events, [&](const Slice& slice, char* bytes) {
      for (size_t i = 0, size = bytes_of(slice.type); i < slice.wire; ++i) {
        const uint32_t sample = i < slice.count ? formats.encoded(slice, i, row[slice.offset + i]) : 0;
        std::memcpy(bytes + i * size, &sample, size);
      }
    });
  }
  slot.rounds = rounds_for(slot.events);
  for (size_t event = slot.events; event < slot.rounds * design.groups; ++event) {
    each_port(slot.buffers, formats, true, event, [](const Slice& slice, char* bytes) { std::memset(bytes, 0, slice.wire * bytes_of(slice.type)); });
  }
  const auto begun = Clock::now();
  for (size_t buffer = 0; slot.events && is_input(buffer); ++buffer) {
    slot.buffers[buffer].sync(XCL_BO_SYNC_BO_TO_DEVICE, bytes_for(buffer, slot.rounds), 0);
  }
  times.transfer_in += Clock::now() - begun;
  return slot.events;
}

void Model::start(Slot& slot) {
  started_ = Clock::now();
  if (graph_) graph_->run(slot.rounds * design.groups / design.unit);
  xrt::run& run = running_.emplace(kernel_);
  int argument = 0;
  for (xrt::bo& buffer : slot.buffers) run.set_arg(argument++, buffer);
  run.set_arg(argument++, unsigned(slot.rounds));
  run.set_arg(argument++, unsigned(std::min(settings_.timeout_ms * design.clock_hz / 1e3, 4e9)));
  run.start();
}

void Model::finish(Slot& slot, Times& times) {
  has_stalled_ = true;
  const bool has_ended = running_->wait(longest_launch) == ERT_CMD_STATE_COMPLETED;
  running_.reset();
  if (!has_ended) fail("the mover did not end; reset the board");
  times.run += Clock::now() - started_;
  slot.buffers.back().sync(XCL_BO_SYNC_BO_FROM_DEVICE, bytes_for(design.buffers.size(), slot.rounds), 0);
  const unsigned* clocks = slot.buffers.back().map<unsigned*>();
  for (size_t event = 0; event < slot.rounds * design.groups; ++event) {
    if (!(clocks[event] & stall_bit)) continue;
    fail("time-out: %s stalled at event %zu, and moved nothing for %u ms; reset the board", design.ports.at(clocks[event] & ~stall_bit).plio,
         times.events + event + 1, settings_.timeout_ms);
  }
  if (graph_) graph_->wait(std::chrono::milliseconds(settings_.timeout_ms));
  has_stalled_ = false;
  times.events += slot.events;
  ++times.launches;
}

void Model::empty(Slot& slot, const Sink& sink, Times& times) {
  const auto begun = Clock::now();
  for (size_t buffer = 0; buffer < design.buffers.size(); ++buffer) {
    if (!is_input(buffer)) slot.buffers[buffer].sync(XCL_BO_SYNC_BO_FROM_DEVICE, bytes_for(buffer, slot.rounds), 0);
  }
  times.transfer_out += Clock::now() - begun;
  hostsim::Wire& formats = wire();
  std::vector<float> row(formats.row_width(false));
  for (size_t event = 0; event < slot.events; ++event) {
    each_port(slot.buffers, formats, false, event, [&](const Slice& slice, const char* bytes) {
      for (size_t i = 0, size = bytes_of(slice.type); i < slice.count; ++i) {
        uint32_t sample = 0;
        std::memcpy(&sample, bytes + i * size, size);
        row[slice.offset + i] = formats.decoded(slice, i, sample);
      }
    });
    sink(row.data(), slot.buffers.back().map<unsigned*>()[event]);
  }
}

Times Model::run(const Source& source, const Sink& sink) {
  if (has_stalled_) fail("an earlier launch stalled; reset the board");
  Times times;
  Slot *current = &slots_[0], *next = &slots_[1];
  if (!fill(*current, source, 0, times)) return times;
  start(*current);
  try {
    for (bool has_more = true; has_more;) {
      has_more = current->events == settings_.batch && fill(*next, source, times.events + current->events, times);
      finish(*current, times);
      if (has_more) start(*next);
      std::swap(current, next);
      empty(*next, sink, times);
    }
  } catch (...) {
    // The graph is left idle, so that a later run starts clean.
    if (running_) finish(*current, times);
    throw;
  }
  return times;
}

std::vector<float> Model::run(const std::vector<float>& rows) {
  const size_t width = wire().row_width(true), results_width = wire().row_width(false);
  if (rows.size() % width) fail("%zu values are not whole rows of %zu", rows.size(), width);
  std::vector<float> results;
  size_t taken = 0;
  run([&] { return taken < rows.size() ? &rows[(taken += width) - width] : nullptr; },
      [&](const float* row, unsigned) { results.insert(results.end(), row, row + results_width); });
  return results;
}

} // namespace gaia::board

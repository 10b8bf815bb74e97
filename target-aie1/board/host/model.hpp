// Runs the model on a board. Every error is a std::runtime_error.
#pragma once

#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

#include <chrono>
#include <functional>
#include <optional>

#include "weights.hpp"

namespace gaia::board {

struct Settings {
  unsigned device = 0;
  size_t batch = 1024;        // The most events in one launch.
  unsigned timeout_ms = 1000; // How long a port may stand still.
};

// By the host's clock. Transfers overlap the runs, so together they can exceed the time that has passed.
struct Times {
  std::chrono::duration<double> transfer_in{}, run{}, transfer_out{};
  size_t events = 0, launches = 0;
};

class Model {
public:
  // Gives the next row of inputs, or null at the end.
  using Source = std::function<const float*()>;
  // Takes a row of outputs, and its event's latency in clocks of the PL.
  using Sink = std::function<void(const float* row, unsigned clocks)>;

  explicit Model(const std::string& xclbin, Settings settings = {});

  // Needed once before the first run. If the file is refused, the old weights stay.
  void load(const std::string& weights);
  Times run(const Source& source, const Sink& sink);
  // Of whole rows, one after another.
  std::vector<float> run(const std::vector<float>& rows);

  hostsim::Wire& wire();

private:
  // The buffers of one launch. The host fills and empties one set while the other runs.
  struct Slot {
    std::vector<xrt::bo> buffers; // The last has the clocks.
    size_t events = 0, rounds = 0;
  };

  bool fill(Slot& slot, const Source& source, size_t first_event, Times& times);
  void start(Slot& slot);
  void finish(Slot& slot, Times& times);
  void empty(Slot& slot, const Sink& sink, Times& times);

  Settings settings_;
  xrt::device device_;
  xrt::uuid image_;
  xrt::kernel kernel_;
  std::optional<xrt::graph> graph_;
  std::optional<xrt::run> running_;
  std::chrono::steady_clock::time_point started_;
  std::optional<Weights> weights_;
  Slot slots_[2];
  bool has_stalled_ = false;
};

} // namespace gaia::board

// As much of XRT as the host uses.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

enum xclBOSyncDirection { XCL_BO_SYNC_BO_TO_DEVICE, XCL_BO_SYNC_BO_FROM_DEVICE };
enum ert_cmd_state { ERT_CMD_STATE_COMPLETED = 4 };

namespace systemsim {
struct Memory;
struct Launch;
} // namespace systemsim

namespace xrt {

class uuid {};

class device {
public:
  explicit device(unsigned index);
  // It takes the link file.
  uuid load_xclbin(const std::string& path);
};

class kernel {
public:
  kernel(const device&, const uuid&, const std::string& name);
  int group_id(int argument) const { return argument; }
};

class bo {
public:
  bo(const device&, size_t bytes, int group);
  template <class Pointer> Pointer map() { return static_cast<Pointer>(host_bytes()); }
  void sync(xclBOSyncDirection direction, size_t bytes, size_t offset);

private:
  friend class run;
  void* host_bytes();
  systemsim::Memory* memory_;
};

// The mover runs only when the host waits for it, so that whatever the host does to its buffers before then shows.
class run {
public:
  explicit run(const kernel&);
  void set_arg(int index, bo& buffer);
  void set_arg(int index, unsigned value);
  void start();
  ert_cmd_state wait(std::chrono::milliseconds);

private:
  std::shared_ptr<systemsim::Launch> launch_;
};

class graph {
public:
  graph(const device&, const uuid&, const std::string& name);
  void reset() const {}
  void run(uint32_t iterations);
  void wait(std::chrono::milliseconds);
  template <class Value> void update(const std::string& port, Value&& value) { update_port(port, &value, sizeof value); }

private:
  void update_port(const std::string& port, const void* value, size_t bytes);
};

} // namespace xrt

// A buffer has one copy on the host and one on the device. Pages that must not be touched are protected.
#include "xrt.hpp"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <utility>

#include "arguments.hpp"

namespace systemsim {

struct Pages {
  char *start, *bytes;
  size_t size;

  // The bytes end where the guard begins.
  explicit Pages(size_t count) : size((count + getpagesize() - 1) / getpagesize() * getpagesize()) {
    start = static_cast<char*>(mmap(nullptr, size + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (start == MAP_FAILED) fail("out of memory");
    bytes = start + size - count;
    allow(PROT_READ | PROT_WRITE);
  }
  void allow(int access) const { mprotect(start, size, access); }
  bool holds(const void* address) const { return address >= start && address < start + size + getpagesize(); }
};

struct Memory {
  size_t size;
  int group;
  Pages host{size}, device{size};
  bool is_synced = false, is_in_use = false;
};

static std::list<Memory> memories;
static bool has_image = false, is_running = false;

static void explain_fault(int, siginfo_t* fault, void*) {
  for (const Memory& memory : memories) {
    if (memory.device.holds(fault->si_addr)) fail("the mover goes beyond the %zu bytes of its argument %d", memory.size, memory.group);
    if (!memory.host.holds(fault->si_addr)) continue;
    if (fault->si_addr >= memory.host.bytes + memory.size) fail("the host goes beyond the %zu bytes of buffer %d", memory.size, memory.group);
    fail("the host touches buffer %d without a sync from the device", memory.group);
  }
  signal(SIGSEGV, SIG_DFL);
}

Argument Launch::operator[](int index) const {
  if (!arguments.count(index)) fail("the mover's argument %d is not set", index);
  return arguments.at(index);
}

Argument::operator unsigned() const {
  if (memory) fail("buffer %d is given where the mover takes a number", memory->group);
  return value;
}

void* Argument::device_bytes(bool is_written) const {
  if (!memory) fail("a number is given where the mover takes a buffer");
  if (is_written) {
    memory->host.allow(PROT_NONE);
  } else if (!memory->is_synced || std::memcmp(memory->host.bytes, memory->device.bytes, memory->size)) {
    fail("the mover reads buffer %d, which the host has written without a sync to the device", memory->group);
  }
  return memory->device.bytes;
}

} // namespace systemsim

using systemsim::fail;

xrt::device::device(unsigned index) {
  if (index) fail("there is no device %u", index);
}

xrt::uuid xrt::device::load_xclbin(const std::string& path) {
  if (std::exchange(systemsim::has_image, true)) fail("an image is loaded twice");
  struct sigaction action = {};
  action.sa_sigaction = systemsim::explain_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  systemsim::open_array();
  systemsim::read_link_file(path.c_str());
  return {};
}

xrt::kernel::kernel(const device&, const uuid&, const std::string& name) {
  if (!systemsim::has_image || name != systemsim::kernel_name) fail("the image has no kernel %s", name.c_str());
}

xrt::bo::bo(const device&, size_t bytes, int group) : memory_(&systemsim::memories.emplace_back(bytes, group)) {}

void* xrt::bo::host_bytes() { return memory_->host.bytes; }

void xrt::bo::sync(xclBOSyncDirection direction, size_t bytes, size_t offset) {
  if (memory_->is_in_use) fail("buffer %d is synced while the mover uses it", memory_->group);
  if (offset + bytes > memory_->size) fail("a sync goes beyond the %zu bytes of buffer %d", memory_->size, memory_->group);
  char *host = memory_->host.bytes + offset, *device = memory_->device.bytes + offset;
  const bool is_sent = direction == XCL_BO_SYNC_BO_TO_DEVICE;
  memory_->host.allow(PROT_READ | PROT_WRITE);
  memory_->is_synced |= is_sent;
  std::memcpy(is_sent ? device : host, is_sent ? host : device, bytes);
}

xrt::run::run(const kernel&) : launch_(std::make_shared<systemsim::Launch>()) {}

void xrt::run::set_arg(int index, bo& buffer) {
  if (buffer.memory_->group != index) fail("argument %d is given a buffer that was made for argument %d", index, buffer.memory_->group);
  launch_->arguments[index] = {buffer.memory_};
}

void xrt::run::set_arg(int index, unsigned value) { launch_->arguments[index] = {nullptr, value}; }

static void mark_in_use(systemsim::Launch& launch, bool is_in_use) {
  systemsim::is_running = launch.is_started = is_in_use;
  for (auto& [index, argument] : launch.arguments) {
    if (argument.memory) argument.memory->is_in_use = is_in_use;
  }
}

void xrt::run::start() {
  if (systemsim::is_running) fail("the mover is started while it runs");
  mark_in_use(*launch_, true);
}

ert_cmd_state xrt::run::wait(std::chrono::milliseconds) {
  if (!launch_->is_started) fail("the host waits for a run that it has not started");
  systemsim::call_mover(*launch_);
  systemsim::check_counts();
  mark_in_use(*launch_, false);
  return ERT_CMD_STATE_COMPLETED;
}

xrt::graph::graph(const device&, const uuid&, const std::string& name) {
  if (!systemsim::has_image || name != "g") fail("the image has no graph %s", name.c_str());
}

void xrt::graph::run(uint32_t iterations) { systemsim::run_iterations(iterations); }
void xrt::graph::wait(std::chrono::milliseconds) { systemsim::await_iterations(); }
void xrt::graph::update_port(const std::string& port, const void* value, size_t bytes) { systemsim::update(port.c_str(), value, bytes); }

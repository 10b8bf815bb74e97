// The arguments of one launch of the mover.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "include/ap_axi_sdata.h"

namespace systemsim {

struct Memory;

struct Argument {
  Memory* memory = nullptr;
  unsigned value = 0;

  template <class T> operator T*() const { return static_cast<T*>(device_bytes(!std::is_const_v<T>)); }
  operator unsigned() const;
  void* device_bytes(bool is_written) const;
};

struct Launch {
  std::map<int, Argument> arguments;
  bool is_started = false;

  Argument operator[](int index) const;
};

struct StreamArgument {
  const char* name;
  std::shared_ptr<void> stream = nullptr;

  template <class Beat> operator hls::stream<Beat>&() {
    stream = std::make_shared<hls::stream<Beat>>(name);
    return *static_cast<hls::stream<Beat>*>(stream.get());
  }
};

extern const char kernel_name[];
extern const std::vector<std::string> stream_names;
void call_mover(const Launch& launch);

} // namespace systemsim

// A FIFO between two processes of the mover. They run one after another, so it has no bound, and once empty it stays so.
#pragma once

#include <deque>

#include "../array.hpp"

namespace hls {

template <class T> class stream {
public:
  explicit stream(const char* name) : name_(name) {}
  stream(const stream&) = delete;
  ~stream() {
    if (!items_.empty()) systemsim::fail("the mover ends with %zu items left in its stream %s", items_.size(), name_);
  }

  bool full() const { return false; }
  void write(const T& item) { items_.push_back(item); }
  bool read_nb(T& item) { return item = read(), true; }

  T read() {
    if (items_.empty()) systemsim::fail("the mover reads its stream %s, which is empty", name_);
    const T item = items_.front();
    items_.pop_front();
    return item;
  }

private:
  const char* name_;
  std::deque<T> items_;
};

} // namespace hls

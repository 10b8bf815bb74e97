// The parts of a graph: kernels, PLIOs, parameter tables and connections.
#pragma once

#include "signature.hpp"

namespace hostsim {

template <bool is_input> struct PortHandle {
  Port* port;
};

template <bool is_input> struct PortList {
  Node* node = nullptr;
  PortHandle<is_input> operator[](int index) const { return {port_of(node, is_input, index)}; }
};

struct AsyncPort {
  Port* port;
};

struct Connection {
  Link* link = nullptr;
};

} // namespace hostsim

namespace adf {

enum return_code { ok };
enum plio_type { plio_32_bits = 32, plio_64_bits = 64, plio_128_bits = 128 };

struct stream { static constexpr auto transport = hostsim::Transport::stream; };
struct cascade { static constexpr auto transport = hostsim::Transport::cascade; };
template <int size> struct window {
  static constexpr auto transport = hostsim::Transport::buffer;
  static constexpr int bytes = size;
};
struct inferred { static constexpr auto transport = hostsim::Transport::unstated; };

struct kernel {
  hostsim::PortList<true> in;
  hostsim::PortList<false> out;

  template <class... A> static kernel create(void (*function)(A...)) {
    hostsim::Node* node = hostsim::add_kernel(function);
    return {{node}, {node}};
  }
};

struct input_plio {
  hostsim::PortList<false> out;

  static input_plio create(const char* name, plio_type bits, const char* file, double megahertz = 0) {
    return {{hostsim::add_plio(true, name, bits, file, megahertz)}};
  }
};

struct output_plio {
  hostsim::PortList<true> in;

  static output_plio create(const char* name, plio_type bits, const char* file, double megahertz = 0) {
    return {{hostsim::add_plio(false, name, bits, file, megahertz)}};
  }
};

struct parameter {
  hostsim::Table* table = nullptr;

  template <class T, unsigned long N> static parameter array(T (&data)[N]) {
    return {hostsim::add_table(data, sizeof data)};
  }
};

struct input_port {
  hostsim::Port* port = nullptr;
};

inline hostsim::AsyncPort async(hostsim::PortHandle<true> port) { return {port.port}; }
inline void single_buffer(hostsim::PortHandle<true> port) { hostsim::make_single(port.port); }

template <class Kind = inferred> struct connect : hostsim::Connection {
  connect(hostsim::PortHandle<false> from, hostsim::PortHandle<true> to)
      : Connection{hostsim::add_link(from.port, to.port, Kind::transport)} {
    if constexpr (Kind::transport == hostsim::Transport::buffer) hostsim::size_window(link, Kind::bytes);
  }

  connect(input_port& from, hostsim::AsyncPort to) {
    static_assert(__is_same(Kind, parameter), "a run-time parameter is connected with connect<parameter>");
    hostsim::connect_parameter(from.port = to.port);
  }

  connect(const parameter& from, const kernel& to) {
    static_assert(__is_same(Kind, inferred), "a parameter is connected with connect<>");
    hostsim::attach_table(from.table, to.in.node);
  }
};

class graph {
public:
  return_code init() { return hostsim::init_graph(), ok; }
  return_code run(int iterations = -1) { return hostsim::run_graph(iterations), ok; }
  return_code update(input_port& port, const int32* words, unsigned long count) { return hostsim::update_parameter(port.port, words, 4 * count), ok; }
  return_code end() { return hostsim::end_graph(), ok; }
  // Cycles are not emulated, so the run must have finished here too.
  return_code end(unsigned /* cycles */) { return end(); }
};

} // namespace adf

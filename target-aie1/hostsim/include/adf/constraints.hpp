// Graph constraints, each written as `name(object) = value`.
#pragma once

#include <initializer_list>

#include "graph.hpp"

namespace hostsim {

struct HeadersSetter {
  Node* kernel;
  void operator=(std::initializer_list<const char*> paths) const {
    for (const char* path : paths) add_header(kernel, path);
  }
};

struct DimensionsSetter {
  int& samples;
  void operator=(std::initializer_list<int> extents) const {
    samples = 1;
    for (int extent : extents) samples *= extent;
  }
};

struct MemoryPlace {
  Place place;
};

struct ShimColumn {
  int column;
};

struct ShimSetter {
  Place& place;
  void operator=(ShimColumn shim) const { place = {Place::shim, shim.column, 0, 0}; }
};

struct PlacementSetter {
  Placement& placement;
  void operator=(MemoryPlace only) const { *this = {only}; }
  void operator=(std::initializer_list<MemoryPlace> places) const {
    placement.count = 0;
    for (MemoryPlace each : places) {
      if (placement.count < 2) placement.places[placement.count] = each.place;
      ++placement.count;
    }
  }
};

} // namespace hostsim

namespace adf {

struct ratio;
struct stack;
struct buffer;
struct PLIO;

inline const char*& source(const kernel& k) { return hostsim::settings_of(k.in.node).source; }
inline hostsim::HeadersSetter headers(const kernel& k) { return {k.in.node}; }
inline int& stack_size(const kernel& k) { return hostsim::settings_of(k.in.node).stack_bytes; }
inline int& heap_size(const kernel& k) { return hostsim::settings_of(k.in.node).heap_bytes; }
inline int& fifo_depth(const hostsim::Connection& net) { return hostsim::fifo_depth_of(net.link); }

template <class Kind> requires(__is_same(Kind, ratio))
double& runtime(const kernel& k) { return hostsim::settings_of(k.in.node).ratio; }

template <bool is_input>
hostsim::DimensionsSetter dimensions(hostsim::PortHandle<is_input> port) { return {hostsim::settings_of(port.port).samples}; }

template <bool is_input> int& samples_per_iteration(hostsim::PortHandle<is_input> port) { return hostsim::rate_of(port.port); }

inline hostsim::Place tile(int column, int row) { return {hostsim::Place::tile, column, row, 0}; }
inline hostsim::ShimColumn shim(int column) { return {column}; }
inline hostsim::MemoryPlace bank(int column, int row, int id) { return {{hostsim::Place::bank, column, row, id}}; }
inline hostsim::MemoryPlace address(int column, int row, int offset) { return {{hostsim::Place::address, column, row, offset}}; }

template <class Kind> requires(__is_same(Kind, kernel))
hostsim::Place& location(const kernel& k) { return hostsim::settings_of(k.in.node).tile; }

template <class Kind> requires(__is_same(Kind, PLIO))
hostsim::ShimSetter location(const input_plio& plio) { return {hostsim::shim_of(plio.out.node)}; }

template <class Kind> requires(__is_same(Kind, PLIO))
hostsim::ShimSetter location(const output_plio& plio) { return {hostsim::shim_of(plio.in.node)}; }

template <class Kind> requires(__is_same(Kind, stack))
hostsim::PlacementSetter location(const kernel& k) { return {hostsim::settings_of(k.in.node).stack}; }

template <class Kind> requires(__is_same(Kind, parameter))
hostsim::PlacementSetter location(const parameter& p) { return {hostsim::placement_of(p.table)}; }

template <class Kind, bool is_input> requires(__is_same(Kind, buffer))
hostsim::PlacementSetter location(hostsim::PortHandle<is_input> port) { return {hostsim::placement_of(port.port)}; }

} // namespace adf

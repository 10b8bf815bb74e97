// The rounding and saturation modes, which each tile keeps for itself.
#pragma once

#include "../hostsim/core.hpp"

namespace aie {

using rounding_mode = hostsim::Rounding;
using saturation_mode = hostsim::Saturation;
using hostsim::get_rounding;
using hostsim::get_saturation;
using hostsim::set_rounding;
using hostsim::set_saturation;

struct tile {
  static tile current() { return {}; }
  void set_rounding(rounding_mode mode) { hostsim::set_rounding(mode); }
  void set_saturation(saturation_mode mode) { hostsim::set_saturation(mode); }
};

} // namespace aie

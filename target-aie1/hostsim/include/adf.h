// Host emulation of AMD's adaptive data flow API for AIE1.
#pragma once

#include "adf/arguments.hpp"
#include "adf/constraints.hpp"
#include "adf/graph.hpp"

// Host emulation of AMD's AI Engine API for AIE1.
#pragma once

#include "accum.hpp"
#include "across.hpp"
#include "elementwise.hpp"
#include "integer_intrinsics.hpp"
#include "intrinsics.hpp"
#include "mask.hpp"
#include "memory.hpp"
#include "modes.hpp"
#include "multiply.hpp"
#include "vector.hpp"

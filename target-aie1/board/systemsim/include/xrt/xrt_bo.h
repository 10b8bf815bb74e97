#pragma once

#include "../../xrt.hpp"

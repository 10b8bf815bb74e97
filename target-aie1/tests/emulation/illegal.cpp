#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

void illegal(aie::vector<float, 8> v, aie::vector<float, 16> x, unsigned run_time, input_cascade<accfloat>* cascade, float* out) {
  aie::vector<float, 5> odd;           // error: an AIE1 vector has 128, 256, 512 or 1024 bits
  aie::vector<uint32, 8> no_unsigned;  // error: the emulated vector elements are float and int32
  aie::accum<float, 8> wrong_tag;      // error: the emulated accumulator is accfloat
  fpmac(v, x, 0, 0, v, run_time, 0);   // error: 'run_time' is not a constant expression
  fpmul(v, 0, 0, v, 0, 0);             // error: invalid initialization of reference of type 'const v16float&'
  aie::max(v, 0.0);                    // error: no matching function for call to 'max(
  aie::add(v, x);                      // error: no matching function for call to 'add(
  aie::upshift(v, 1);                  // error: no matching function for call to 'upshift(
  aie::store_v(out, fpshuffle(x, 0, 0)); // error: no matching function for call to 'store_v(
  aie::accum<accfloat, 8> implicit = v; // error: conversion from 'aie::vector<float, 8>' to non-scalar type
  v.extract<16>(0);                    // error: extract cannot widen a vector
  readincr_v<4>(cascade);              // error: a cascade transfer is 8 accfloat lanes
}

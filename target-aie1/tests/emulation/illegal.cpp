#include <adf.h>
#include <aie_api/aie.hpp>
#include <aie_api/aie_adf.hpp>

void illegal(aie::vector<float, 8> v, aie::vector<float, 16> x, unsigned run_time, input_cascade<accfloat>* cascade, float* out) {
  aie::vector<float, 5> odd;           // error: an AIE1 vector has 128, 256, 512 or 1024 bits
  aie::vector<uint32, 8> no_unsigned;  // error: the elements of an AIE1 vector are
  aie::accum<float, 8> wrong_tag;      // error: an accumulator is accfloat or acc32 to acc80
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

void illegal(aie::accum<acc48, 8> acc, aie::vector<int8, 32> z, aie::vector<int32, 16> x, unsigned at_run_time) {
  aie::vector<int16, 4> short_one;     // error: an AIE1 vector has 128, 256, 512 or 1024 bits
  aie::accum<acc48, 4> four;           // error: acc48 has 8 to 128 lanes
  acc.to_vector<int8>();               // error: an AIE1 vector has 128, 256, 512 or 1024 bits
  acc.to_vector<float>();              // error: accfloat converts to float, and only accfloat
  mac8(acc, z, 0, 0, 0, 0, z, 0, 0, 0, 0); // error: no matching function for call to 'mac8(
  mul8(z.grow<64>(), 0, 0, 0, 0, z, at_run_time, 0, 0, 0); // error: 'at_run_time' is not a constant expression
  mul8(z.grow<64>(), 0, 0, 0, 0, z, 16, 0, 0, 0); // error: only_four_bits_of_zstart_count
  lmac8(acc, x, 0, 0, x.extract<8>(0), 0, 0); // error: no matching function for call to 'lmac8(
  aie::mmul<8, 8, 8, int8> square;     // error: AIE1 has no mmul of this shape for these types
  aie::mul(z.extract<16>(0), x);       // error: AIE1 multiplies neither an integer by a float nor 8 bits by 32
  aie::mul<acc48>(x, x);               // error: int32 times int32 needs acc80
  aie::max(z, 0);                      // error: no matching function for call to 'max(
}

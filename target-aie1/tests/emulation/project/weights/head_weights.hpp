namespace gaia::aie {
alignas(32) float head_weights[32] = {
    1, 0, 0, 0, 1, 0, 0, 0,
    0, 1, 0, 0, 1, 0, 0, 0,
    0, 0, 1, 0, 1, 0, 0, 0,
    0, 0, 0, 1, 1, 0, 0, 0};
}

#include <weft/Tensor>

float totalOf(const weft::Tensor<float, 2>& x) { return x.sum({0}).sum().item(); }

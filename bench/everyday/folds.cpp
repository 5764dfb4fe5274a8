#include "operands.h"

namespace bench::everyday {
namespace {

template <class T>
void addSums() {
  CASE("sum", T, 0, x.a.sum());
  CASE("sum of columns", T, 1, x.a.sum(dims(0)));
  CASE("sum of rows", T, 1, x.a.sum(dims(1)));
  CASE("cumsum along rows", T, 2, x.a.cumsum(1));
}

template <class T>
void addExtremes() {
  CASE("maximum", T, 0, x.a.maximum());
  CASE("minimum of rows", T, 1, x.a.minimum(dims(1)));
  CASE("argmax of columns", Index, 1, x.a.argmax(0));
}

template <class T>
void addRarer() {
  CASE("dot", T, 0, (x.a * x.b).sum());
  CASE("mean of squares", T, 0, (x.a - x.b).square().mean());
  CASE("mean of two axes", T, 1, x.cube.mean(dims(0, 2)));
  CASE("prod", T, 2, x.cube.prod(dims(1)));
  CASE("sum of a chip", T, 0, x.a.chip(1, 0).sum());
  CASE("argmin", Index, 0, x.a.argmin());
  CASE("cumsum down columns", T, 2, x.a.cumsum(0));
  CASE("cumprod", T, 3, x.cube.cumprod(1));
  CASE("trace", T, 0, x.a.slice(dims(0, 0), dims(x.m, x.m)).trace());
  CASE("reduce", T, 1, x.a.reduce(dims(0), tx::internal::MaxReducer<T>()));
  CASE("a - mean", T, 2, x.a - x.a.mean(dims(0)).eval().reshape(dims(1, x.n)).broadcast(dims(x.m, 1)));
  CASE("softmax", T, 2, x.a.exp() / x.a.exp().sum(dims(0)).eval().reshape(dims(1, x.n)).broadcast(dims(x.m, 1)));
}

template <class T>
void addLogic() {
  CASE("all", T, 0, (x.a || x.b).all());
  CASE("any of rows", T, 1, (x.a && x.b).any(dims(1)));
  CASE("count", int, 0, x.a.template cast<int>().sum());
}

template <class T>
void addProducts() {
  SLOW_CASE("matrix product", T, 2, x.a.contract(x.tall, over(1, 0)));
  CASE("matrix times vector", T, 1, x.a.contract(x.row, over(1, 0)));
  CASE("vector times matrix", T, 1, x.column.contract(x.a, over(0, 0)));
  CASE("convolve by 3", T, 2, x.a.convolve(x.taps, dims(0)));
}

template <class T>
void addRarerProducts() {
  SLOW_CASE("product with a transpose", T, 2, x.a.contract(x.b, over(0, 0)));
  SLOW_CASE("tanh of a product", T, 2, (x.a.contract(x.b, over(1, 1)) * T(0.01)).tanh());
  CASE("rank 3 times a matrix", T, 3, x.cube.contract(x.window, over(1, 0)));
  CASE("outer product", T, 2, x.column.contract(x.row, tx::array<tx::IndexPair<int>, 0>{}));
  CASE("inner product", T, 0, x.row.contract(x.row, over(0, 0)));
  CASE("convolve by 3 x 3", T, 2, x.a.convolve(x.window, dims(0, 1)));
  SLOW_CASE("fft", std::complex<T>, 2, x.a.template fft<tx::BothParts, tx::FFT_FORWARD>(dims(0)));
}

template <class T>
void addNarrow() {
  CASE("sum in float", float, 0, x.a.template cast<float>().sum());
  CASE("vector times matrix in float", float, 1,
       x.column.template cast<float>().contract(x.a.template cast<float>(), over(0, 0)));
}

[[maybe_unused]] const bool isAdded = [] {
  addSums<float>(), addSums<double>(), addSums<int>(), addSums<Complex>();
  addExtremes<float>(), addExtremes<double>(), addExtremes<half>(), addExtremes<int>();
  addRarer<float>(), addLogic<bool>(), addNarrow<half>();
  addProducts<float>(), addProducts<double>(), addProducts<int>(), addProducts<Complex>();
  addRarerProducts<float>();
  return true;
}();

}  // namespace
}  // namespace bench::everyday

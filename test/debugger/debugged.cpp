// Holds the tensors that check_printers.py looks at.
#include <weft/Tensor>

void stopHere() {}

int main() try {
  weft::Tensor<float, 2> matrix(2, 3);
  matrix.setValues({{1, 2, 3}, {4, 5, 6}});
  [[maybe_unused]] const auto& reference = matrix;
  weft::Tensor<int, 2, weft::RowMajor> byRows(2, 2);
  byRows.setValues({{1, 2}, {3, 4}});
  weft::Tensor<int, 2> many(2, 50);
  many.setZero();
  weft::Tensor<double, 0> scalar;
  scalar() = 0.5;
  const weft::Tensor<float, 2> empty(2, 0);
  weft::TensorFixedSize<int, weft::Sizes<2, 1>> fixed;
  fixed.setValues({{7}, {8}});
  weft::Tensor<weft::half, 1> halves(2);
  halves.setValues({weft::half(1.5F), weft::half(-2.F)});
  weft::Tensor<weft::bfloat16, 1> brains(1);
  brains.setValues({weft::bfloat16(0.25F)});
  [[maybe_unused]] const weft::TensorMap<const weft::Tensor<float, 2>> map(matrix.data(), 1, 2);
  [[maybe_unused]] const weft::StridedMap<float, 1> backwards(matrix.data() + 5, {3}, {-2});
  [[maybe_unused]] const weft::TensorMap<weft::Tensor<float, 1>> unreadable(nullptr, 3);
  stopHere();
} catch (const std::exception&) {
  return 1;
}

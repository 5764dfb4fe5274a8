// Must not compile. Each mistake must give the sentence in the comment above it, and no other error.
#include <weft/Tensor>

void mistakes(weft::Tensor<float, 2>& matrix, const weft::Tensor<float, 3>& cube, weft::Tensor<double, 2>& doubles) {
  // weft: the destination and the expression differ in rank
  matrix = cube;
  // weft: the operands of an element-wise operation must have the same rank, or rank 0
  static_cast<void>(matrix + cube);
  // weft: this argument needs exactly one value for each axis
  matrix.shuffle({0, 1, 2});
  // weft: more axes are given than the tensor has
  matrix.sum({0, 1, 2});
  // weft: more index pairs are given than an operand has axes
  matrix.contract(cube, {{0, 0}, {1, 1}, {2, 2}});
  // weft: this tensor or view is read-only
  matrix.broadcast({1, 1}) = matrix;
  // weft: this tensor or view is read-only
  cube.chip(0, 0).device(weft::DefaultDevice()) = matrix;
  // weft: the destination's scalar type cannot hold the expression's
  matrix = doubles;
  // weft: rfft needs real numbers
  weft::rfft(weft::polar(1, matrix), 0);
  // weft: the indices of an einsum must be letters
  weft::einsum<"i1">(matrix);
  // weft: an einsum needs one term for each operand
  weft::einsum<"ij,jk">(matrix);
  // weft: a term of this einsum does not fit the rank of its operand
  weft::einsum<"ij->i">(cube);
  // weft: the result of this einsum has an index twice
  weft::einsum<"ij->ii">(matrix);
  // weft: the result of this einsum has an index that is in no operand
  weft::einsum<"ij->k">(matrix);
  // weft: indices must be integers
  weft::gather(matrix, doubles);
  // weft: the tie and the tuple differ in length
  weft::tie(matrix, doubles) = weft::tuple(matrix);
  // weft: item() needs rank 0
  static_cast<void>(doubles.item());
  // weft: these scalar types have no common type
  static_cast<void>(matrix.cast<std::uint64_t>() + matrix.cast<int>());
}

#include "operands.h"

namespace bench::everyday {
namespace {

template <class T>
void addCopies() {
  STATEMENT("chip = chip", T, 2, kAnyEdge, out.chip(1, 1) = x.a.chip(2, 1));
  CASE("slice", T, 2, x.a.slice(dims(1, 1), dims(x.m - 1, x.n - 2)));
  CASE("transpose", T, 2, x.a.shuffle(dims(1, 0)));
  CASE("pad", T, 2, x.a.pad(margins(1, 2)));
}

template <class T>
void addViews() {
  STATEMENT("row += row", T, 2, kAnyEdge, out.chip(0, 0) += x.a.chip(1, 0));
  STATEMENT("slice = slice * 2", T, 2, kAnyEdge,
            out.slice(dims(1, 0), dims(x.m / 2, x.n)) = x.a.slice(dims(0, 0), dims(x.m / 2, x.n)) * T(2));
  CASE("chip<1> of rank 3", T, 2, x.cube.template chip<1>(1));
  CASE("reshape + reshape", T, 1, x.a.reshape(dims(x.m * x.n)) + x.b.reshape(dims(x.m * x.n)));
  CASE("reshape of a slice", T, 1, x.a.slice(dims(1, 0), dims(x.m - 1, x.n)).reshape(dims((x.m - 1) * x.n)));
  CASE("a + row", T, 2, x.a + x.row.reshape(dims(1, x.n)).broadcast(dims(x.m, 1)));
  CASE("a * column", T, 2, x.a * x.column.reshape(dims(x.m, 1)).broadcast(dims(1, x.n)));
  CASE("a + transpose", T, 2, x.a + x.tall.shuffle(dims(1, 0)));
  CASE("shuffle of rank 3", T, 3, x.cube.shuffle(dims(2, 0, 1)));
  CASE("reverse", T, 2, x.a.reverse(tx::array<bool, 2>{true, false}));
  CASE("concatenate", T, 2, x.a.concatenate(x.b, 0));
}

template <class T>
void addRarer() {
  CASE("tile", T, 3, x.cube.broadcast(dims(2, 1, 2)));
  CASE("stride", T, 2, x.a.stride(dims(2, 2)));
  CASE("stridedSlice", T, 2, x.a.stridedSlice(dims(0, 1), dims(x.m, x.n), dims(1, 2)));
  CASE("swap_layout", T, 2, x.a.swap_layout().swap_layout() + x.b);
  CASE("roll", T, 2, x.a.roll(dims(1, 2)));
  CASE("inflate", T, 3, x.cube.inflate(dims(1, 1, 2)));
  CASE("eval", T, 2, (x.a + x.b).eval() * x.a);
  CASE("differences", T, 2, x.a.slice(dims(1, 0), dims(x.m - 1, x.n)) - x.a.slice(dims(0, 0), dims(x.m - 1, x.n)));
  CASE("exp of a slice", T, 2, x.a.slice(dims(1, 1), dims(x.m - 1, x.n - 2)).exp());
  CASE("pad * 2", T, 2, x.a.pad(margins(1, 1)) * T(2));
  CASE("small slice of a pad", T, 2, x.a.pad(margins(2, 2)).slice(dims(1, 1), dims(4, 4)));
  CASE("chip of a pad", T, 1, x.a.pad(margins(2, 2)).chip(3, 1));
  CASE("chip of a concatenation", T, 1, std::as_const(x.a).concatenate(std::as_const(x.b), 1).chip(x.n + 1, 1));
  CASE("one image patch", T, 3, x.image.extract_image_patches(3, 3).chip(5, 3));
  STATEMENT("extract_image_patches", T, 4, 1024, out = x.image.extract_image_patches(3, 3));
  // With AVX2, Eigen gives wrong values for patches of 2 x 2 from columns of 4.
  STATEMENT("extract_patches", T, 3, 1024, out = x.a.extract_patches(dims(3, 2)));
  SLOW_CASE("extract_volume_patches", T, 5,
            x.image.reshape(dims(1, 3, x.m, x.n / 3 + 2)).extract_volume_patches(2, 2, 2));
}

[[maybe_unused]] const bool isAdded = [] {
  addCopies<float>(), addCopies<double>(), addCopies<half>(), addCopies<bool>(), addCopies<Complex>();
  addViews<float>(), addViews<int>();
  addRarer<float>();
  return true;
}();

}  // namespace
}  // namespace bench::everyday

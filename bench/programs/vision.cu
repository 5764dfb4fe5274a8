// weft's side of the programs on points and images in networks_peer.py.
#include "arguments.h"

using Half = weft::half;
using weft::Index;

namespace {

template <class T>
void convolve(const weft::GpuDevice& device, const bench::Argument* in, Index stride) {
  auto out = in[0].as<T, 4>();
  const auto sums =
      weft::conv2d(in[1].as<T, 4>(), in[2].as<T, 4>(),
                   {.strides = {stride, stride}, .pads = {1, 1, 1, 1}, .groups = in[1].extents[3] / in[2].extents[2]});
  out.device(device) = (sums + in[3].as<T, 1>().broadcastTo(out.dimensions())).cwiseMax(T(0));
}

}  // namespace

WEFT_PROGRAM(findNearest) {
  const auto x = in[1].as<float, 2>();
  const auto y = in[2].as<float, 2>();
  const auto xx = x.square().sum({1}, weft::keepDims);
  const auto yy = y.square().sum({1}).broadcastTo({x.dimension(0), y.dimension(0)});
  in[0].as<Index, 1>().device(device) = (xx + yy - 2 * weft::einsum<"id,jd->ij">(x, y)).argmin(1);
}

WEFT_PROGRAM(convolveInHalf) { convolve<Half>(device, in, option); }
WEFT_PROGRAM(convolveInTf32) { convolve<float>(device.with(weft::Precision::Tf32), in, option); }

WEFT_PROGRAM(resizeImages) {
  auto out = in[0].as<float, 4>();
  out.device(device) =
      weft::resize(in[1].as<float, 4>(), {out.dimension(1), out.dimension(2)}, {.method = weft::ResizeMethod{option}});
}

WEFT_PROGRAM(suppressBoxes) {
  const auto kept = weft::nonMaxSuppression(device, in[1].as<float, 2>(), in[2].as<float, 1>());
  if (kept.size() == in[0].extents[0]) in[0].as<Index, 1>().device(device) = kept;
}

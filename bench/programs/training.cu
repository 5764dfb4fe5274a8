// weft's side of the backward steps in networks_peer.py.
#include "training_step.h"

using Half = weft::half;
using weft::Index;

WEFT_PROGRAM(convolveBackByInput) {
  auto out = in[0].as<Half, 4>();
  out.device(device) = weft::conv2dInputGradient(out.dimensions(), in[1].as<Half, 4>(), in[2].as<Half, 4>(),
                                                 {.strides = {option, option}, .pads = {1, 1, 1, 1}});
}

WEFT_PROGRAM(convolveBackByFilter) {
  auto out = in[0].as<Half, 4>();
  out.device(device) = weft::conv2dFilterGradient(in[1].as<Half, 4>(), out.dimensions(), in[2].as<Half, 4>(),
                                                  {.strides = {option, option}, .pads = {1, 1, 1, 1}});
}

WEFT_PROGRAM(poolBack) {
  auto out = in[0].as<Half, 4>();
  const weft::PoolOptions options{.strides = {2, 2}, .pads = {1, 1, 1, 1}};
  if (option == 0) {
    out.device(device) = weft::avgPoolGradient(out.dimensions(), in[2].as<Half, 4>(), {3, 3}, options);
  } else {
    out.device(device) = weft::maxPoolGradient(in[1].as<Half, 4>(), in[2].as<Half, 4>(), {3, 3}, options);
  }
}

WEFT_PROGRAM(resizeBack) {
  auto out = in[0].as<Half, 4>();
  out.device(device) =
      weft::resizeGradient(out.dimensions(), in[1].as<Half, 4>(), {.method = weft::ResizeMethod{option}});
}

WEFT_PROGRAM(segmentsBack) {
  const auto reduction = option == 0 ? weft::SegmentReduction::Sum : weft::SegmentReduction::Mean;
  in[0].as<float, 2>().device(device) = weft::segmentReduceGradient(in[1].as<float, 2>(), in[2].as<Index, 1>(),
                                                                    in[3].as<float, 2>(), 0, {.reduction = reduction});
}

WEFT_PROGRAM(addPatches) {
  auto out = in[0].as<float, 4>();
  const auto patches = in[1].as<float, 4>();
  out.device(device) =
      weft::col2im(out.dimensions(), patches.reshape({patches.dimension(0), -1, 3, 3, out.dimension(3)}),
                   {.padding = weft::PADDING_SAME});
}

WEFT_PROGRAM(trainNetwork) { bench::trainingStep(device.with(weft::Precision::Tf32), in); }

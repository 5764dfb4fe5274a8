// A layer's convolution by its definition, for volumes with the axes (batch, depth, row, column, channel).
#pragma once

#include "support.h"

namespace test {

struct ConvCase {
  Indices volumes;
  Indices filter;
  weft::Conv3dOptions options;

  Indices resultExtents() const {
    Indices out = with(volumes, 4, filter[4]);
    for (int i = 0; i < 3; ++i) {
      const Index room =
          volumes[1 + i] + options.pads[2 * i] + options.pads[2 * i + 1] - (filter[i] - 1) * options.dilations[i];
      out[1 + i] = (room + options.strides[i] - 1) / options.strides[i];
    }
    return out;
  }

  /// Calls `visit` with the places of each term's result, input and weight in Naive::values.
  void forEachTerm(const std::function<void(Index, Index, Index)>& visit) const {
    const Indices out = resultExtents();
    const Index outPixels = sizeOf(out) / out[4];
    const Index inPixels = sizeOf(volumes) / volumes[4];
    const Index taps = filter[0] * filter[1] * filter[2];
    Index pixel = 0;
    forEachElement({out[0], out[1], out[2], out[3]}, [&](const Indices& at) {
      for (Index tap = 0; tap < taps; ++tap) {
        Index source = at[0];
        bool isInside = true;
        for (Index i = 0, rest = tap, stride = out[0]; i < 3; rest /= filter[i], stride *= volumes[++i]) {
          const Index coordinate =
              at[1 + i] * options.strides[i] + rest % filter[i] * options.dilations[i] - options.pads[2 * i];
          isInside = isInside && coordinate >= 0 && coordinate < volumes[1 + i];
          source += coordinate * stride;
        }
        for (Index i = 0; isInside && i < filter[3] * filter[4]; ++i) {
          const Index channel = i / filter[3];
          visit(pixel + channel * outPixels,
                source + (channel / (filter[4] / options.groups) * filter[3] + i % filter[3]) * inPixels,
                tap + i * taps);
        }
      }
      ++pixel;
    });
  }

  Naive convolve(const Naive& x, const Naive& weights) const {
    Naive out(resultExtents(), [](const Indices&) { return Value(); });
    forEachTerm([&](Index result, Index input, Index weight) {
      out.values[result] += x.values[input].real() * weights.values[weight].real();
    });
    return out;
  }

  static ConvCase draw(Random& random, Index channelStep) {
    const Index groups = random.oneIn(2) ? 1 : random.oneIn(2) ? 8 : 3;
    const Index inputs = groups > 1 && random.oneIn(2) ? 1 : channelStep * random.between(1, 3);
    ConvCase drawn{{random.between(1, 3), 1, 1, 1, groups * inputs},
                   {1, 1, 1, inputs, groups * random.between(1, groups > 1 ? 2 : 40)},
                   {.groups = groups}};
    for (int i = random.oneIn(3) ? 0 : 1; i < 3; ++i) {
      drawn.filter[i] = random.between(1, 3);
      drawn.options.strides[i] = random.between(1, 3);
      drawn.options.dilations[i] = random.between(1, 2);
      for (const int side : {0, 1}) drawn.options.pads[2 * i + side] = random.between(0, 3);
      drawn.volumes[1 + i] = (drawn.filter[i] - 1) * drawn.options.dilations[i] + random.between(1, 6);
    }
    return drawn;
  }
};

inline std::ostream& operator<<(std::ostream& out, const ConvCase& c) {
  return out << testing::PrintToString(
             std::tuple(c.volumes, c.filter, c.options.strides, c.options.dilations, c.options.pads, c.options.groups));
}

}  // namespace test

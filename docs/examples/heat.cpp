// The heat equation in a unit cube whose faces stay at zero.  usage: heat [CELLS]
//
// From sin(pi x) sin(2 pi y) sin(pi z), the exact solution keeps its shape and decays by exp(-6 pi^2 t).
#include <numbers>

#include "device.h"

namespace {

using weft::Index;
using Field = weft::TensorOn<Device, double, 3>;
constexpr double kPi = std::numbers::pi;

bool solve(const Device& device, Index cells) {
  const Index points = cells + 1;
  const auto wave = [&](double humps, int axis) {
    weft::array<Index, 3> along{1, 1, 1};
    along[axis] = points;
    return weft::sin(weft::linspace(0.0, humps * kPi, points)).reshape(along).broadcastTo({points, points, points});
  };
  const Field start = weft::evaluate(device, wave(1, 0) * wave(2, 1) * wave(1, 2));

  // The explicit scheme is stable while a step is at most a sixth of the squared spacing.
  constexpr double kDuration = 0.01;
  const auto cellsSquared = static_cast<double>(cells * cells);
  const auto steps = static_cast<int>(std::ceil(8 * kDuration * cellsSquared));
  const double rate = kDuration / steps * cellsSquared;

  Field now = start;
  Field next = start;
  const weft::array<Index, 3> inner{cells - 1, cells - 1, cells - 1};
  const auto at = [&](Index x, Index y, Index z) { return now.slice({1 + x, 1 + y, 1 + z}, inner); };
  for (int step = 0; step < steps; ++step) {
    const auto neighbours = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
    next.slice({1, 1, 1}, inner).device(device) = at(0, 0, 0) * (1 - 6 * rate) + neighbours * rate;
    now.swap(next);
  }

  const double error = weft::toHost(device, (now - start * std::exp(-6 * kPi * kPi * kDuration)).abs().maximum())();
  std::cout << cells << "^3 cells, " << steps << " steps: the largest error is " << error << '\n';
  return error < 1 / cellsSquared;  // The scheme is of second order.
}

}  // namespace

int main(int count, char** arguments) {
  return runOnDevice([&](const Device& device) { return solve(device, sizeArgument(count, arguments, 32, 4)); });
}

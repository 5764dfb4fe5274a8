// One step of an LSTM, and its gradient. Matrices have a row for each item of the batch. The weights have a row for
// each input and then each cell; their columns, and the bias, hold the input gate, the candidate, the forget gate and
// the output gate. The three rows of the peepholes belong to the input, forget and output gates.
#pragma once

#include "../arrays/joining.h"
#include "../tie.h"

namespace weft {

struct LstmOptions {
  double forgetBias = 1;
  double cellClip = 0;  ///< the cell state stays within plus or minus this, if it is positive
};

/// The new state, and the activated gates, which the gradient needs.
template <class Matrix>
struct LstmStep {
  Matrix hidden;
  Matrix cell;
  Matrix inputGate;
  Matrix candidate;
  Matrix forgetGate;
  Matrix outputGate;
};

/// With respect to each argument of the step. Without peepholes, theirs has no rows.
template <class Matrix, class Vector>
struct LstmGradient {
  Matrix input;
  Matrix hidden;
  Matrix cell;
  Matrix weights;
  Vector bias;
  Matrix peepholes;
};

namespace detail {

struct NoPeepholes {};

template <class P>
concept PeepholesOrNone = TensorLike<P> || std::is_same_v<P, NoPeepholes>;

struct LstmSizes {
  template <class Peepholes>
  LstmSizes(const char* givenName, const auto& input, const auto& hidden, const auto& cell, const auto& weights,
            const Peepholes& peepholes)
      : name(givenName), batch(input.dimension(0)), inputs(input.dimension(1)), cells(hidden.dimension(1)) {
    expect("input", input, Extents<2>{batch, inputs});
    expect("hidden state", hidden, state());
    expect("cell state", cell, state());
    expect("weights", weights, Extents<2>{inputs + cells, 4 * cells});
    if constexpr (TensorLike<Peepholes>) expect("peepholes", peepholes, Extents<2>{3, cells});
  }

  template <TensorLike X, std::size_t Rank>
  void expect(const char* role, const X& x, const std::array<Index, Rank>& needed) const {
    static_assert(X::NumDimensions == Rank, "weft: an LSTM takes matrices, and a vector as its bias");
    const auto given = nodeOf(x).shape().extents;
    if (!equal(given, needed)) {
      fail(name, ": a batch of ", batch, " with ", inputs, " inputs and ", cells, " cells needs ", needed, " for the ",
           role, ", not ", given);
    }
  }

  Extents<2> state() const { return {batch, cells}; }
  auto gate(auto& gates, Index number) const { return gates.slice({0, number * cells}, state()); }

  /// `sum` plus a row of the peepholes times `state`.
  template <class Peepholes>
  static auto peeping(const auto& sum, const Peepholes& peepholes, Index row, const auto& state) {
    if constexpr (TensorLike<Peepholes>) {
      return sum + state * wrap(stretchedAlong<2>("lstmCell", nodeOf(peepholes.chip(row, 0)), 1));
    } else {
      return sum;
    }
  }

  const char* name;
  Index batch;
  Index inputs;
  Index cells;
};

template <class T>
struct ElementOfEither {
  EIGEN_DEVICE_FUNC T operator()(Index i, Index j, Index k) const {
    return j < seam ? left[grid.withLength(seam).at(i, j, k)]
                    : right[grid.withLength(grid.length - seam).at(i, j - seam, k)];
  }
  void listAddresses(AddressList& list) { list.add(left, right); }
  const T* left;
  const T* right;
  Grid grid;
  Index seam;
};

/// Two matrices side by side. A small step is bound by its launches, and `concatenate` would take two.
struct SideBySide {
  static constexpr const char* kName = "lstmCell";

  Extents<2> extents(const Extents<2>& left, const Extents<2>& right) const { return {left[0], left[1] + right[1]}; }

  template <Node Left, Node Right>
  void run(auto& context, auto& result, const Left& left, const Right& right) const {
    constexpr int kLayout = Left::kLayout;
    const Grid grid = gridAround(result.extents(), kLayout, 1);
    const ElementOfEither<typename Left::Scalar> body{context.read(left, kLayout), context.read(right, kLayout), grid,
                                                      left.shape().extents[1]};
    context.generate("join", result.open(kLayout), grid, body);
  }
};

template <class T>
T cellBound(const LstmOptions& options) {
  return convert<T>(options.cellClip > 0 ? options.cellClip : std::numeric_limits<double>::infinity());
}

}  // namespace detail
inline namespace WEFT_PUBLIC_ABI {

template <AnyDevice Device, TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, TensorLike Bias,
          detail::PeepholesOrNone Peepholes>
auto lstmCell(const Device& device, const Input& input, const Hidden& hidden, const Cell& cell, const Weights& weights,
              const Bias& bias, const Peepholes& peepholes, const LstmOptions& options = {}) {
  using T = ScalarOf<Input>;
  static_assert(detail::RealFloat<T>, "weft: an LSTM needs floating-point numbers");
  const detail::LstmSizes sizes("lstmCell", input, hidden, cell, weights, peepholes);
  sizes.expect("bias", bias, detail::Extents<1>{4 * sizes.cells});
  const auto matrix = [&](Index columns) {
    return detail::tensorOn<T, Input::Layout>(device, detail::Extents<2>{sizes.batch, columns});
  };
  const Index cells = sizes.cells;
  LstmStep<decltype(matrix(0))> step{matrix(cells), matrix(cells), matrix(cells),
                                     matrix(cells), matrix(cells), matrix(cells)};

  auto sums = matrix(4 * cells);
  const auto both = detail::wrap(detail::operationNode<T>(detail::SideBySide{}, detail::nodeOf(input),
                                                          detail::storableNode<T, 2>(detail::nodeOf(hidden))));
  sums.device(device) = both.contract(weights, {{1, 0}});
  const auto biased = sums + detail::wrap(detail::stretchedAlong<2>(sizes.name, detail::nodeOf(bias), 1));
  const auto inputGate = sizes.peeping(sizes.gate(biased, 0), peepholes, 0, cell).sigmoid();
  const auto candidate = sizes.gate(biased, 1).tanh();
  const auto forgetGate = (sizes.peeping(sizes.gate(biased, 2), peepholes, 1, cell) + options.forgetBias).sigmoid();
  const T bound = detail::cellBound<T>(options);
  weft::tie(step.inputGate, step.candidate, step.forgetGate, step.cell).device(device) =
      weft::tuple(inputGate, candidate, forgetGate, (inputGate * candidate + forgetGate * cell).clip(-bound, bound));
  const auto outputGate = sizes.peeping(sizes.gate(biased, 3), peepholes, 2, step.cell).sigmoid();
  weft::tie(step.outputGate, step.hidden).device(device) = weft::tuple(outputGate, outputGate * step.cell.tanh());
  return step;
}

template <AnyDevice Device, TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, TensorLike Bias>
auto lstmCell(const Device& device, const Input& input, const Hidden& hidden, const Cell& cell, const Weights& weights,
              const Bias& bias, const LstmOptions& options = {}) {
  return weft::lstmCell(device, input, hidden, cell, weights, bias, detail::NoPeepholes{}, options);
}

template <TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, TensorLike Bias,
          TensorLike Peepholes>
auto lstmCell(const Input& input, const Hidden& hidden, const Cell& cell, const Weights& weights, const Bias& bias,
              const Peepholes& peepholes, const LstmOptions& options = {}) {
  return weft::lstmCell(detail::homeOf(input), input, hidden, cell, weights, bias, peepholes, options);
}

template <TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, TensorLike Bias>
auto lstmCell(const Input& input, const Hidden& hidden, const Cell& cell, const Weights& weights, const Bias& bias,
              const LstmOptions& options = {}) {
  return weft::lstmCell(detail::homeOf(input), input, hidden, cell, weights, bias, options);
}

/// Takes the step's own arguments but for the bias, its result, and the gradients of its new hidden and cell states.
template <AnyDevice Device, TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights,
          detail::PeepholesOrNone Peepholes, class Matrix, TensorLike ByHidden, TensorLike ByCell>
auto lstmCellGradient(const Device& device, const Input& input, const Hidden& hidden, const Cell& cell,
                      const Weights& weights, const Peepholes& peepholes, const LstmStep<Matrix>& step,
                      const ByHidden& byHidden, const ByCell& byCell, const LstmOptions& options = {}) {
  using T = ScalarOf<Input>;
  const detail::LstmSizes sizes("lstmCellGradient", input, hidden, cell, weights, peepholes);
  sizes.expect("step", step.cell, sizes.state());
  sizes.expect("hidden state's gradient", byHidden, sizes.state());
  sizes.expect("cell state's gradient", byCell, sizes.state());
  const auto tensor = [&](auto... extents) {
    return detail::tensorOn<T, Input::Layout>(device, detail::Extents<sizeof...(extents)>{extents...});
  };
  const Index batch = sizes.batch;
  const Index inputs = sizes.inputs;
  const Index cells = sizes.cells;
  LstmGradient<decltype(tensor(batch, cells)), decltype(tensor(cells))> by{
      tensor(batch, inputs), tensor(batch, cells),
      tensor(batch, cells),  tensor(inputs + cells, 4 * cells),
      tensor(4 * cells),     tensor(Index{TensorLike<Peepholes> ? 3 : 0}, cells)};

  auto bySums = tensor(batch, 4 * cells);
  auto byUnclipped = tensor(batch, cells);
  const auto squashed = step.cell.tanh();
  const auto byOutput = byHidden * squashed * step.outputGate * (1 - step.outputGate);
  const auto byClipped =
      sizes.peeping(byCell + byHidden * step.outputGate * (1 - squashed.square()), peepholes, 2, byOutput);
  weft::tie(sizes.gate(bySums, 3), byUnclipped).device(device) =
      weft::tuple(byOutput, (step.cell.abs() >= detail::cellBound<T>(options)).select(0, byClipped));
  const auto byInput = byUnclipped * step.candidate * step.inputGate * (1 - step.inputGate);
  const auto byForget = byUnclipped * cell * step.forgetGate * (1 - step.forgetGate);
  weft::tie(sizes.gate(bySums, 0), sizes.gate(bySums, 1), sizes.gate(bySums, 2), by.cell).device(device) = weft::tuple(
      byInput, byUnclipped * step.inputGate * (1 - step.candidate.square()), byForget,
      sizes.peeping(sizes.peeping(byUnclipped * step.forgetGate, peepholes, 0, byInput), peepholes, 1, byForget));

  by.input.device(device) = bySums.contract(weights.slice({0, 0}, {inputs, 4 * cells}), {{1, 1}});
  by.hidden.device(device) = bySums.contract(weights.slice({inputs, 0}, {cells, 4 * cells}), {{1, 1}});
  by.weights.slice({0, 0}, {inputs, 4 * cells}).device(device) = input.contract(bySums, {{0, 0}});
  by.weights.slice({inputs, 0}, {cells, 4 * cells}).device(device) = hidden.contract(bySums, {{0, 0}});
  by.bias.device(device) = bySums.sum({0});
  if constexpr (TensorLike<Peepholes>) {
    by.peepholes.chip(0, 0).device(device) = (sizes.gate(bySums, 0) * cell).sum({0});
    by.peepholes.chip(1, 0).device(device) = (sizes.gate(bySums, 2) * cell).sum({0});
    by.peepholes.chip(2, 0).device(device) = (sizes.gate(bySums, 3) * step.cell).sum({0});
  }
  return by;
}

template <AnyDevice Device, TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, class Matrix,
          TensorLike ByHidden, TensorLike ByCell>
auto lstmCellGradient(const Device& device, const Input& input, const Hidden& hidden, const Cell& cell,
                      const Weights& weights, const LstmStep<Matrix>& step, const ByHidden& byHidden,
                      const ByCell& byCell, const LstmOptions& options = {}) {
  return weft::lstmCellGradient(device, input, hidden, cell, weights, detail::NoPeepholes{}, step, byHidden, byCell,
                                options);
}

template <TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, TensorLike Peepholes, class Matrix,
          TensorLike ByHidden, TensorLike ByCell>
auto lstmCellGradient(const Input& input, const Hidden& hidden, const Cell& cell, const Weights& weights,
                      const Peepholes& peepholes, const LstmStep<Matrix>& step, const ByHidden& byHidden,
                      const ByCell& byCell, const LstmOptions& options = {}) {
  return weft::lstmCellGradient(detail::homeOf(input), input, hidden, cell, weights, peepholes, step, byHidden, byCell,
                                options);
}

template <TensorLike Input, TensorLike Hidden, TensorLike Cell, TensorLike Weights, class Matrix, TensorLike ByHidden,
          TensorLike ByCell>
auto lstmCellGradient(const Input& input, const Hidden& hidden, const Cell& cell, const Weights& weights,
                      const LstmStep<Matrix>& step, const ByHidden& byHidden, const ByCell& byCell,
                      const LstmOptions& options = {}) {
  return weft::lstmCellGradient(detail::homeOf(input), input, hidden, cell, weights, step, byHidden, byCell, options);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft

// A record says what one public operation does. table.h lists them, and shared_test.cpp runs every test on each.
#pragma once

#include "references.h"

namespace test {

/// The values that sample inputs are drawn from.
enum class Domain { Any, Positive, Unit };

/// How the operand `x` reaches the operation.
enum class Operand { Strided, Aliased, Scan, Generator };

/// The operation in one scalar type.
struct Instance {
  std::string type;
  bool isFloating;
  bool isSigned;
  double largest;
  double tolerance;
  std::vector<double> extremes;
  Value (*rounded)(Value);  ///< to the result's type
  /// Nothing if this way of giving the operand does not apply.
  std::function<std::optional<Naive>(Operand, const Naive& x, const Naive& y)> run;
};

struct BadInput {
  std::string message;
  std::function<void(const Naive& x)> run;
};

struct Record {
  Record& on(Domain given) { return domain = given, *this; }
  /// For an operation that has no plain reference at the ends of a type's range.
  Record& ordinaryValuesOnly() { return takesExtremes = false, *this; }
  Record& refusesEmpty() { return takesEmpty = false, *this; }
  Record& refuses(BadInput bad) { return badInputs.push_back(std::move(bad)), *this; }

  std::string name;
  std::function<Naive(const Naive& x, const Naive& y)> reference;
  std::vector<Instance> instances;
  Domain domain = Domain::Any;
  bool takesExtremes = true;
  bool takesEmpty = true;
  std::vector<BadInput> badInputs = {};
};

template <class T>
Value roundedTo(Value value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<double>(static_cast<T>(static_cast<std::int64_t>(value.real())));
  } else {
    return toValue(fromValue<T>(value));
  }
}

template <class T>
std::vector<double> extremesOf() {
  using Limits = std::numeric_limits<weft::detail::RealOf<T>>;
  std::vector<double> values{static_cast<double>(Limits::max()), static_cast<double>(Limits::lowest()), 0};
  if (!Limits::is_integer)
    values.insert(values.end(), {static_cast<double>(Limits::min()), kInfinity, -kInfinity, kNan});
  return values;
}

/// Reads a tensor's elements, and counts the calls.
template <class T>
struct CountingGenerator {
  EIGEN_DEVICE_FUNC T operator()(Index i) const {
#if defined(__CUDA_ARCH__)
    atomicAdd(calls, 1);
#else
    ++std::atomic_ref<int>(*calls);
#endif
    return values[i];
  }
  const T* values;
  int* calls;
};

/// A custom operation.
struct Negated {
  template <class X>
  auto dimensions(const X& x) const {
    return x.dimensions();
  }
  template <class X, class Out, class Device>
  void eval(const X& x, Out& out, const Device& device) const {
    out.device(device) = -x;
  }
};

inline Index countKernels(const weft::Plan& plan, const std::string& name) {
  return std::count_if(plan.kernels.begin(), plan.kernels.end(),
                       [&](const weft::Plan::Kernel& kernel) { return kernel.name.ends_with(name); });
}

/// The operands of one run in a device's memory. `ids` has an index below 4 for each row.
template <class Device, class T>
class Inputs {
 public:
  Inputs(const Naive& x, const Naive& y)
      : x_(x, Placement::random(x.extents, random_)),
        y_(y, Placement::random(y.extents, random_)),
        ids_(idsFor(x), Placement::dense({x.extents[0]}, false)) {}

  template <class Operation>
  auto apply(const Operation& operation) const {
    return apply(operation, x_.template strided<2>());
  }
  template <class Operation, class X>
  auto apply(const Operation& operation, const X& x) const {
    return operation(deviceOf<Device>(), x, y_.template strided<2>(), ids_.template map<1>());
  }

  template <class Expression>
  Naive valueOf(const Expression& expression) {
    const Indices extents = extentsOf(expression);
    const Buffer<Device, typename Expression::CoeffReturnType> out(extents, Placement::random(extents, random_));
    out.template strided<Expression::NumDimensions>().device(deviceOf<Device>()) = expression;
    return out.fetch();
  }

  template <class Expression>
  static Index scansOf(const Expression& expression) {
    const AsIfLarge planned;
    constexpr int kRank = Expression::NumDimensions;
    const Indices extents = extentsOf(expression);
    const Buffer<Device, typename Expression::CoeffReturnType> out(extents, Placement::dense(extents, false));
    return countKernels(weft::explain(deviceOf<Device>(), out.template strided<kRank>(), expression), "scan");
  }

  /// The result starts where `x` does, in the same memory.
  template <class Operation>
  Naive overwriting(const Operation& operation, const Naive& x) const {
    const Indices extents = extentsOf(apply(operation));
    Naive memory({std::max(sizeOf(extents), sizeOf(x.extents))}, [](const Indices&) { return 0; });
    std::copy(x.values.begin(), x.values.end(), memory.values.begin());
    const Buffer<Device, T> buffer(memory, Placement::dense(memory.extents, false));
    const auto result = apply(operation, denseView<2>(buffer.data(), x.extents));
    denseView<decltype(result)::NumDimensions>(buffer.data(), extents).device(deviceOf<Device>()) = result;
    memory = buffer.fetch();
    memory.extents = extents;
    memory.values.resize(sizeOf(extents));
    return memory;
  }

  template <class Operation>
  Naive fromScan(const Operation& operation, const Naive& x) {
    const Naive steps(x.extents, [&](const Indices& at) { return x(at) - (at[0] == 0 ? 0 : x({at[0] - 1, at[1]})); });
    const Buffer<Device, T> buffer(steps, Placement::dense(x.extents, false));
    const auto scan = buffer.template map<2>().cumsum(0);
    EXPECT_LE(scansOf(apply(operation, scan)), scansOf(apply(operation)) + scansOf(scan));
    return valueOf(apply(operation, scan));
  }

  template <class Operation>
  Naive fromGenerator(const Operation& operation, const Naive& x) {
    const Buffer<Device, T> values(x, Placement::dense(x.extents, false));
    const Buffer<Device, int> calls(vectorOf({0}), Placement::dense({1}, false));
    const CountingGenerator<T> generator{values.data(), calls.data()};
    Naive result = valueOf(apply(operation, values.template map<2>().nullaryExpr(generator)));
    const Index count = indexOf(calls.fetch().values[0]);
    EXPECT_TRUE(count == sizeOf(x.extents) || count == 0) << count << " calls";
    return result;
  }

 private:
  template <int Rank>
  static weft::StridedMap<T, Rank> denseView(T* data, const Indices& extents) {
    return {data, arrayOf<Rank>(extents), arrayOf<Rank>(Placement::dense(extents, false).strides)};
  }

  Random random_{7};
  Buffer<Device, T> x_;
  Buffer<Device, T> y_;
  Buffer<Device, int> ids_;
};

/// Only an operation's first type takes computed operands, as their handling does not depend on the type.
template <class Device, class T, bool IsFirst, class Operation>
Instance instanceOf(const Operation& operation) {
  using Result = typename decltype(std::declval<Inputs<Device, T>>().apply(operation))::CoeffReturnType;
  using Limits = std::numeric_limits<weft::detail::RealOf<T>>;
  using Coarsest = std::conditional_t<Limits::is_integer, weft::detail::RealOf<Result>, weft::detail::RealOf<T>>;
  const double epsilon = static_cast<double>(std::numeric_limits<Coarsest>::epsilon());
  const auto run = [operation](Operand operand, const Naive& x, const Naive& y) -> std::optional<Naive> {
    Inputs<Device, T> inputs(x, y);
    if (operand == Operand::Strided) return inputs.valueOf(inputs.apply(operation));
    if constexpr (std::is_same_v<Result, T>) {
      if (operand == Operand::Aliased) return inputs.overwriting(operation, x);
    }
    if constexpr (IsFirst) {
      if (operand == Operand::Scan) return inputs.fromScan(operation, x);
      if (operand == Operand::Generator) return inputs.fromGenerator(operation, x);
    }
    return std::nullopt;
  };
  return {testing::internal::GetTypeName<T>(),
          !Limits::is_integer,
          Limits::is_signed,
          static_cast<double>(Limits::max()),
          epsilon * (sizeof(Coarsest) == 2 ? 2 : 64),
          extremesOf<T>(),
          &roundedTo<Result>,
          run};
}

template <class First, class... Others>
struct Types {
  template <class Device, class Operation>
  static std::vector<Instance> instancesOf(const Operation& operation) {
    return {instanceOf<Device, First, true>(operation), instanceOf<Device, Others, false>(operation)...};
  }

  template <class Device, class Operation>
  static BadInput badInput(const char* message, const Operation& operation) {
    return {message, [operation](const Naive& x) {
              Inputs<Device, First> inputs(x, x);
              inputs.valueOf(inputs.apply(operation));
            }};
  }
};

}  // namespace test

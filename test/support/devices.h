// A test is written once. The host compiler builds it for both CPU devices, and nvcc for the GPU.
#pragma once

#include <optional>
#include <weft/Tensor>

#include "naive.h"

namespace test {

#if defined(__CUDACC__)
using Devices = testing::Types<weft::GpuDevice>;
inline constexpr bool kOnGpu = true;

inline bool hasDevice() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}
#else
using Devices = testing::Types<weft::DefaultDevice, weft::ThreadPoolDevice>;
inline constexpr bool kOnGpu = false;

inline bool hasDevice() { return true; }
#endif

template <class Device>
const Device& deviceOf() {
  if constexpr (std::is_same_v<Device, weft::ThreadPoolDevice>) {
    static weft::ThreadPool pool(3);
    static const Device device(&pool, 3);
    return device;
  } else {
    static const Device device{};
    return device;
  }
}

template <class T>
T fromValue(Value value) {
  if constexpr (weft::detail::Complex<T>) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
Value toValue(T value) {
  if constexpr (weft::detail::Complex<T>) {
    return Value(value);
  } else {
    return static_cast<double>(value);
  }
}

template <std::size_t N>
std::array<Index, N> arrayOf(const Indices& values) {
  std::array<Index, N> array{};
  std::copy_n(values.begin(), N, array.begin());
  return array;
}

template <class Expression>
Indices extentsOf(const Expression& expression) {
  const auto dimensions = expression.dimensions();
  return {dimensions.begin(), dimensions.end()};
}

/// A tensor in a device's memory, among elements that nothing may write.
template <class Device, class T>
class Buffer {
 public:
  Buffer(const Naive& values, Placement placement) : Buffer(values.extents, std::move(placement), &values) {}
  Buffer(Indices extents, Placement placement, const Naive* values = nullptr)
      : extents_(std::move(extents)),
        placement_(std::move(placement)),
        data_(static_cast<T*>(device().allocate(bytes()))) {
    std::vector<unsigned char> host(bytes(), kUnused);
    for (std::size_t i = 0; const Index place : values != nullptr ? placement_.places(extents_) : Indices()) {
      const T value = fromValue<T>(values->values[i++]);
      std::memcpy(&host[place * sizeof(T)], &value, sizeof(T));
    }
    device().memcpyHostToDevice(data_, host.data(), bytes());
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { device().deallocate(data_); }

  T* data() const { return data_ + placement_.offset; }

  template <int Rank, int Layout = weft::ColMajor>
  weft::TensorMap<weft::Tensor<T, Rank, Layout>> map() const {
    return {data(), arrayOf<Rank>(extents_)};
  }

  template <int Rank>
  weft::StridedMap<T, Rank> strided() const {
    return {data(), arrayOf<Rank>(extents_), arrayOf<Rank>(placement_.strides)};
  }

  Naive fetch() const {
    std::vector<unsigned char> host(bytes());
    device().memcpyDeviceToHost(host.data(), data_, bytes());
    device().synchronize();
    Naive result;
    result.extents = extents_;
    for (const Index place : placement_.places(extents_)) {
      T value{};
      std::memcpy(static_cast<void*>(&value), &host[place * sizeof(T)], sizeof(T));
      std::memset(&host[place * sizeof(T)], kUnused, sizeof(T));
      result.values.push_back(toValue(value));
    }
    EXPECT_TRUE(host == std::vector<unsigned char>(bytes(), kUnused)) << "memory outside the tensor was written";
    return result;
  }

 private:
  static constexpr unsigned char kUnused = 0x7F;
  static const Device& device() { return deviceOf<Device>(); }
  std::size_t bytes() const { return placement_.capacity * sizeof(T); }

  Indices extents_;
  Placement placement_;
  T* data_;
};

/// While it lives, small work takes the way of large work.
class AsIfLarge {
 public:
  AsIfLarge() = default;
  AsIfLarge(const AsIfLarge&) = delete;
  ~AsIfLarge() { limit() = usual_; }

 private:
#if defined(__CUDACC__)
  static Index& limit() { return weft::detail::mostSmallGpuElements; }
#else
  static Index& limit() { return weft::detail::mostDirectElements; }
#endif

  Index usual_ = std::exchange(limit(), 0);
};

/// Small tensors test both ways: the pool takes that of large work, and so does a GPU if WEFT_TEST_AS_IF_LARGE is set.
template <class Device>
class DeviceTest : public testing::Test {
 public:
  void SetUp() override {
    if (!hasDevice()) GTEST_SKIP() << "there is no GPU";
    if (kOnGpu ? std::getenv("WEFT_TEST_AS_IF_LARGE") != nullptr : std::is_same_v<Device, weft::ThreadPoolDevice>)
      asIfLarge_.emplace();
  }

  static const Device& device() { return deviceOf<Device>(); }

  /// A dense tensor that lives until the test ends.
  template <class T, int Rank, int Layout = weft::ColMajor>
  weft::TensorMap<weft::Tensor<T, Rank, Layout>> tensor(const Naive& values) {
    const auto buffer =
        std::make_shared<Buffer<Device, T>>(values, Placement::dense(values.extents, Layout == weft::RowMajor));
    buffers_.push_back(buffer);
    return buffer->template map<Rank, Layout>();
  }

  template <class T, int Rank>
  weft::TensorMap<weft::Tensor<T, Rank>> filled(const Indices& extents, double value) {
    T* data = static_cast<T*>(device().allocate(sizeOf(extents) * sizeof(T)));
    buffers_.emplace_back(data, [](T* block) { device().deallocate(block); });
    device().fill(data, data + sizeOf(extents), fromValue<T>(value));
    return {data, arrayOf<Rank>(extents)};
  }

  /// Evaluates an expression into dense memory of its own layout.
  template <class Expression>
  static Naive valueOf(const Expression& expression) {
    const Indices extents = extentsOf(expression);
    const Buffer<Device, typename Expression::CoeffReturnType> out(
        extents, Placement::dense(extents, Expression::Layout == weft::RowMajor));
    out.template map<Expression::NumDimensions, Expression::Layout>().device(device()) = expression;
    return out.fetch();
  }

  /// Evaluates an expression into memory with random strides.
  template <class Expression>
  Naive scatteredValueOf(const Expression& expression) {
    const Indices extents = extentsOf(expression);
    const Buffer<Device, typename Expression::CoeffReturnType> out(extents, Placement::random(extents, random));
    out.template strided<Expression::NumDimensions>().device(device()) = expression;
    return out.fetch();
  }

  template <class T>
  Buffer<Device, T> scattered(const Naive& values) {
    return {values, Placement::random(values.extents, random)};
  }

  Random random{2026};

 private:
  std::vector<std::shared_ptr<void>> buffers_;
  std::optional<AsIfLarge> asIfLarge_;
};

/// Whether `work` throws an E whose message has this text.
template <class E = weft::ShapeError>
testing::AssertionResult fails(const std::string& text, const std::function<void()>& work) {
  try {
    work();
  } catch (const E& error) {
    if (std::string(error.what()).find(text) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace test

#define WEFT_DEVICE_SUITE(Name)                    \
  template <class Device>                          \
  class Name : public test::DeviceTest<Device> {}; \
  TYPED_TEST_SUITE(Name, test::Devices, )

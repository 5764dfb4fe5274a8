// How GPU kernels are launched, and the ways to override it.
#pragma once

#include <bit>
#include <charconv>
#include <cstdlib>
#include <string>
#include <string_view>

#include "../core/shape.h"

namespace weft {

enum class KernelFamily { Elementwise, Transpose, Reduce, Scan, Rows, Convolution, Contraction };

/// How a GPU multiplies floats in a contraction.
enum class Precision {
  Full,  ///< on tensor cores, as accurate as SGEMM
  Ieee,  ///< by plain fused multiply-adds
  Tf32,  ///< on tensor cores, which may round the factors to 11 significant bits
};

struct LaunchDims {
  int grid = 0;          ///< the most blocks in one launch; they loop over any further work
  int block = 0;         ///< threads in a block
  int sharedMemory = 0;  ///< the most bytes of dynamic shared memory that a block takes
};

/// NT threads in a block, each with VT items.
template <int NT, int VT>
struct ExecutionPolicy {
  static_assert(NT >= 32 && NT <= 1024 && std::has_single_bit(unsigned{NT}),
                "weft: a block has a power of two of threads, from 32 to 1024");
  static_assert(VT >= 1, "weft: a thread has at least one item");
  static constexpr int nt = NT;
  static constexpr int vt = VT;
  static constexpr int nv = NT * VT;
  EIGEN_DEVICE_FUNC static constexpr Index numBlocks(Index items) { return detail::ceilDiv(items, nv); }
};

namespace detail {

inline constexpr std::array<const char*, 7> kFamilyNames = {"ELEMENTWISE", "TRANSPOSE",   "REDUCE",     "SCAN",
                                                            "ROWS",        "CONVOLUTION", "CONTRACTION"};
inline constexpr int kWarpSize = 32;
inline constexpr int kDefaultBlock = 256;
inline constexpr int kMaxBlock = 1024;

/// The properties of a GPU that plans depend on.
struct GpuLimits {
  int multiprocessors = 0;
  int threadsPerMultiprocessor = 0;
  int sharedMemoryPerBlock = 0;
  int major = 0;
  int minor = 0;
  double clocksPerMicrosecond = 0;
  double bytesPerMicrosecond = 0;  ///< the peak of its memory

  Index residentThreads() const { return Index{multiprocessors} * threadsPerMultiprocessor; }
};

inline std::string launchVariable(const char* setting, KernelFamily family) {
  return join({"WEFT_", setting, "_SIZE_", kFamilyNames[static_cast<int>(family)]});
}

/// One family's launch settings: the device's defaults, then a policy, then the environment.
struct LaunchSettings {
  LaunchSettings() = default;
  LaunchSettings(KernelFamily givenFamily, const GpuLimits& givenLimits) : family(givenFamily), limits(givenLimits) {
    const bool isContraction = family == KernelFamily::Contraction;
    grid = read("GRID", 1, std::numeric_limits<int>::max());
    block = read("BLOCK", isContraction ? kDefaultBlock : kWarpSize, isContraction ? kDefaultBlock : kMaxBlock, true);
    sharedMemory = read("SHARED_MEM", 0, limits.sharedMemoryPerBlock);
  }

  bool areDefaults() const {
    return grid == kUnset && block == kUnset && sharedMemory == kUnset && itemsPerThread == kUnset;
  }

  int threads(int preferred = kDefaultBlock) const { return block != kUnset ? block : preferred; }

  /// Blocks that end soon keep memory busier than blocks that stay, so the default allows many waves of them.
  int maxBlocks(int blockThreads) const {
    constexpr int kWaves = 1024;
    return grid != kUnset ? grid : static_cast<int>(limits.residentThreads() / blockThreads * kWaves);
  }

  int sharedBudget() const { return sharedMemory != kUnset ? sharedMemory : limits.sharedMemoryPerBlock; }

  /// The dynamic shared memory to launch a kernel with.
  int sharedBytes(Index needed) const {
    if (needed > sharedBudget()) {
      fail<DeviceError>(launchVariable("SHARED_MEM", family).c_str(), " is ", sharedBudget(),
                        ", but this kernel needs from ", needed, " to ", limits.sharedMemoryPerBlock, " bytes");
    }
    return sharedMemory != kUnset ? sharedMemory : static_cast<int>(needed);
  }

  LaunchDims dims() const {
    const bool usesShared = family != KernelFamily::Elementwise || sharedMemory != kUnset;
    return {maxBlocks(threads()), threads(), usesShared ? sharedBudget() : 0};
  }

  static constexpr int kUnset = -1;
  KernelFamily family = KernelFamily::Elementwise;
  GpuLimits limits;
  int grid = kUnset;
  int block = kUnset;
  int sharedMemory = kUnset;
  int itemsPerThread = kUnset;

 private:
  int read(const char* setting, int lowest, int highest, bool isPowerOfTwo = false) const {
    const std::string name = launchVariable(setting, family);
    const char* given = std::getenv(name.c_str());
    if (given == nullptr) return kUnset;
    const std::string_view text = given;
    int value = kUnset;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
    if (end != text.data() + text.size() || value < lowest || value > highest ||
        (isPowerOfTwo && !std::has_single_bit(static_cast<unsigned>(value)))) {
      fail<DeviceError>(name.c_str(), " is '", given, "', but must be ", isPowerOfTwo ? "a power of two" : "an integer",
                        " from ", lowest, " to ", highest);
    }
    return value;
  }
};

}  // namespace detail
}  // namespace weft

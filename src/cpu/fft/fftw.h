// Forward transforms of one contiguous row, by FFTW or a library with its interface.
#pragma once

#include "../../core/support/host_array.h"

#if defined(WEFT_USE_FFTW)
#include <fftw3.h>

#include <complex>
#include <mutex>

namespace weft::detail::cpu {

/// FFTW's planner is not safe for threads.
inline std::mutex fftwPlanner;

/// It has the members of `RowTransform`. Plans are estimated and never timed, so that results repeat.
template <class R>
class FftwRow {
  using Z = std::complex<R>;
  static constexpr bool kIsFloat = std::is_same_v<R, float>;
  using Element = std::conditional_t<kIsFloat, fftwf_complex, fftw_complex>;

 public:
  explicit FftwRow(Index length) : length_(length) {
    const HostArray<Z> row(length);
    const std::lock_guard lock(fftwPlanner);
    if (length > std::numeric_limits<int>::max())
      fail("fft: an axis of extent ", length, " is longer than FFTW's limit, 2^31 - 1");
    plan_ = pick(fftwf_plan_dft_1d, fftw_plan_dft_1d)(static_cast<int>(length), elements(row.data()),
                                                      elements(row.data()), FFTW_FORWARD, FFTW_ESTIMATE);
    if (plan_ == nullptr) fail<DeviceError>("fft: FFTW has no plan for length ", length);
  }
  FftwRow(const FftwRow&) = delete;
  ~FftwRow() {
    const std::lock_guard lock(fftwPlanner);
    pick(fftwf_destroy_plan, fftw_destroy_plan)(plan_);
  }

  Index length() const { return length_; }
  Index room() const { return length_; }

  /// The row is aligned as a HostArray is.
  void run(Z* row, Z* /*spare*/) const {
    pick(fftwf_execute_dft, fftw_execute_dft)(plan_, elements(row), elements(row));
  }

 private:
  static Element* elements(Z* row) { return reinterpret_cast<Element*>(row); }
  static auto pick(auto forFloat, auto forDouble) { return std::get<kIsFloat ? 0 : 1>(std::pair(forFloat, forDouble)); }

  Index length_;
  std::conditional_t<kIsFloat, fftwf_plan, fftw_plan> plan_;
};

}  // namespace weft::detail::cpu
#endif

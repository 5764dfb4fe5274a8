// Tells whoever listens what runs: stderr if WEFT_LOG is 1, and a profiler if one is attached.
#pragma once

#include <cstring>

#include "error.h"

namespace weft::detail {

struct Listeners {
  bool areThere = false;
  bool wantLog = false;
  void (*beginRange)(const char* name) = nullptr;
  void (*endRange)() = nullptr;
};
inline constinit Listeners listeners;

inline const bool hasReadLogSetting = [] {
  const char* setting = std::getenv("WEFT_LOG");
  if (setting != nullptr && std::strcmp(setting, "1") == 0) listeners.areThere = listeners.wantLog = true;
  return true;
}();

WEFT_LIBRARY_COLD void logStep(const std::string& step) {
  if (listeners.wantLog) std::fprintf(stderr, "weft: %s\n", step.c_str());
}

/// For work that is too small or too plain to have a plan.
WEFT_LIBRARY_COLD void logDirectPath(const char* name, Index count) {
  if (count != 0) logStep(join({name, " [", count, "]: direct"}));
}

/// A profiler's range, which lasts until the next one begins.
class TraceRange {
 public:
  TraceRange() = default;
  TraceRange(const TraceRange&) = delete;
  ~TraceRange() {
    if (isOpen_) listeners.endRange();
  }

  WEFT_HOST_LIBRARY_COLD void begin(const std::string& name) {
    if (listeners.beginRange == nullptr) return;
    if (isOpen_) listeners.endRange();
    listeners.beginRange(("weft: " + name).c_str());
    isOpen_ = true;
  }

 private:
  bool isOpen_ = false;
};

}  // namespace weft::detail

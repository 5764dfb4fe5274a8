#pragma once

#include <concepts>

namespace weft::detail {

/// Refers to a callable without owning it, so that drivers are compiled once and not for each expression.
template <class... Args>
class FunctionRef {
 public:
  template <class F>
    requires requires(const F& callable, Args... args) { callable(args...); }
  FunctionRef(const F& callable) : callable_(&callable), call_(&call<F>) {}

  void operator()(Args... args) const { call_(callable_, args...); }

 private:
  template <class F>
  static void call(const void* callable, Args... args) {
    (*static_cast<const F*>(callable))(args...);
  }

  const void* callable_;
  void (*call_)(const void*, Args...);
};

}  // namespace weft::detail

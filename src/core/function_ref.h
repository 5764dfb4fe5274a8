#pragma once

#include <concepts>

namespace weft::detail {

/// Refers to a callable without owning it, so that drivers are compiled once and not for each expression.
template <class... Args>
class FunctionRef {
 public:
  template <std::invocable<Args...> F>
  FunctionRef(const F& callable)
      : callable_(&callable), call_([](const void* self, Args... args) { (*static_cast<const F*>(self))(args...); }) {}

  void operator()(Args... args) const { call_(callable_, args...); }

 private:
  const void* callable_;
  void (*call_)(const void*, Args...);
};

}  // namespace weft::detail

// What planning makes: steps, and the temporaries between them. `explain` prints a program and `=` runs it.
#pragma once

#include <vector>
#include "../core/support/function_ref.h"

#include "../core/support/pack.h"
#include "../core/trace.h"
#include "arena.h"
#include "report.h"
#include "temporaries.h"

namespace weft::detail {

class Program;

/// A kernel with its parameters. The program holds it until it has run.
class Step {
 public:
  virtual void listAddresses(AddressList& list) = 0;
  /// `owner` is the back end that appended it.
  virtual void run(Program& owner) = 0;

 protected:
  ~Step() = default;
};

/// What a program is planned for. Its steps are the same either way.
enum class Purpose { Run, Explain };

/// Whether more steps will be planned, which may use any temporary that there is by now.
enum class Sequel { None, Follows };

/// Each back end derives from it, and adds the way to get a workspace.
class Program {
 public:
  explicit Program(Purpose purpose)
      : purpose_(purpose), wantsDescriptions_(purpose == Purpose::Explain || listeners.areThere) {}
  Program(const Program&) = delete;
  WEFT_HOST_LIBRARY ~Program() {}  // NOLINT(modernize-use-equals-default): out of line

  /// The step lies in this program's arena.
  WEFT_HOST_LIBRARY void append(Step& step) { steps_.push(&step); }

  /// A copy that lasts as long as the steps. What is such a copy already is not copied again, so it keeps one state.
  template <class T>
  const T& hold(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      return *static_cast<const T*>(holdBytes(&value, sizeof(T), alignof(T)));
    } else {
      return arena_.contains(&value) ? value : arena_.make<T>(value);
    }
  }
  Arena& arena() { return arena_; }

  /// Descriptions take longer to make than small steps take to run, so they are made only for someone who reads them.
  bool wantsDescriptions() const { return wantsDescriptions_; }

  /// Describes the steps that are appended next.
  WEFT_HOST_LIBRARY_COLD void describe(Plan::Kernel kernel) {
    descriptions_.push_back({steps_.size(), std::move(kernel)});
  }

  /// Null if there is none.
  Plan::Kernel* lastDescription() { return descriptions_.empty() ? nullptr : &descriptions_.back().kernel; }

  /// Describes blocks that are planned only as they run. A report has the steps of the first, with the bytes and flops
  /// of so many like it. False if this program is to run.
  WEFT_HOST_LIBRARY_COLD bool tryExplainBlocks(Index count, FunctionRef<> planFirst) {
    if (wantsDescriptions_) describe({"for each block", {{count}}});
    if (purpose_ == Purpose::Run) return false;
    const std::size_t first = descriptions_.size();
    planFirst();
    for (Description& description : Span(descriptions_).subspan(first)) {
      description.kernel.bytes *= count;
      description.kernel.flops *= count;
    }
    return true;
  }

  Temporaries& temporaries() { return temporaries_; }

  /// Appends the steps of a copy.
  void copy(const Access& to, const Access& from) { from.type->copy(*this, to, from); }

  Index stepCount() const { return steps_.size(); }

 protected:
  WEFT_HOST_LIBRARY const void* holdBytes(const void* value, std::size_t size, std::size_t alignment) {
    return arena_.contains(value) ? value : std::memcpy(arena_.take(size, alignment), value, size);
  }

  /// Finds the lives of the temporaries, and returns the bytes of the workspace that holds them.
  WEFT_HOST_LIBRARY Index link(Index alignment, Sequel sequel) {
    if (temporaries_.isEmpty()) return 0;
    AddressList list;
    for (Index step = 0; step < steps_.size(); ++step, list.places.shrink(0)) {
      steps_[step]->listAddresses(list);
      for (void* place : list.places) temporaries_.noteUse(place, step);
    }
    if (sequel == Sequel::Follows) temporaries_.keepBeyond(steps_.size());
    return temporaries_.layOut(alignment);
  }

  WEFT_HOST_LIBRARY_COLD Plan report(Index alignment) {
    Plan plan;
    plan.workspaceBytes = link(alignment, Sequel::None);
    for (const Description& description : descriptions_) addKernel(plan, description.kernel);
    for (const Temporaries::Buffer& buffer : temporaries_.pending()) {
      plan.temporaries += buffer.isUsed() ? 1 : 0;
      plan.temporaryBytes += buffer.isUsed() ? buffer.bytes : 0;
    }
    return plan;
  }

  /// Runs the linked steps, and forgets them.
  WEFT_HOST_LIBRARY void runSteps(Index workspace) {
    const Span<const Temporaries::Buffer> buffers = temporaries_.settle(workspace);
    const auto hasLifecycle = [](const Temporaries::Buffer& buffer) { return buffer.lifecycle != nullptr; };
    if (wantsDescriptions_ || std::any_of(buffers.begin(), buffers.end(), hasLifecycle)) {
      runAttended(buffers);
    } else {
      for (Step* step : steps_) step->run(*this);
    }
    forgetSteps();
  }

  /// Call it before the workspace is freed.
  WEFT_HOST_LIBRARY void destroyElements() {
    for (const Temporaries::Buffer& buffer : constructed_) destroy(buffer);
  }

  /// After a failed allocation: forgets the steps, so that they can be planned again with less memory. False, with no
  /// change, if they need all that they asked for.
  WEFT_HOST_LIBRARY_COLD bool tryEconomise() {
    if (!temporaries_.tryEconomise()) return false;
    forgetSteps();
    return true;
  }

 private:
  struct Description {
    Index firstStep;
    Plan::Kernel kernel;
  };

  void forgetSteps() {
    steps_.shrink(0);
    descriptions_.clear();
  }

  static void destroy(const Temporaries::Buffer& buffer) {
    buffer.lifecycle->destroy(pointerAt<void>(buffer.address), buffer.count);
  }

  /// Tells the listeners of each step, and constructs and destroys elements that are not plain data.
  WEFT_HOST_LIBRARY_COLD void runAttended(Span<const Temporaries::Buffer> buffers) {
    std::vector<const Temporaries::Buffer*> unborn;
    for (const Temporaries::Buffer& buffer : buffers) {
      if (buffer.isUsed()) logTemporary(buffer.bytes);
      if (buffer.isUsed() && buffer.lifecycle != nullptr) unborn.push_back(&buffer);
    }
    TraceRange range;
    auto next = descriptions_.begin();
    for (Index step = 0; step < steps_.size(); ++step) {
      for (; next != descriptions_.end() && next->firstStep == step; ++next) {
        logStep(lineOf(next->kernel));
        range.begin(titleOf(next->kernel));
      }
      for (const Temporaries::Buffer* buffer : unborn) {
        if (buffer->first != step) continue;
        constructed_.reserve(constructed_.size() + 1);
        buffer->lifecycle->construct(pointerAt<void>(buffer->address), buffer->count);
        constructed_.push_back(*buffer);
        if (buffer->last == steps_.size()) constructed_.back().last = -1;
      }
      steps_[step]->run(*this);
      std::erase_if(constructed_, [step](const Temporaries::Buffer& buffer) {
        if (buffer.last == step) destroy(buffer);
        return buffer.last == step;
      });
    }
  }

  static void logTemporary(Index bytes) {
    if (listeners.wantLog) logStep(join({"temporary: ", bytes, " bytes"}));
  }

  Purpose purpose_;
  bool wantsDescriptions_;
  SmallVector<Step*, 16> steps_;
  Temporaries temporaries_;
  std::vector<Description> descriptions_;
  std::vector<Temporaries::Buffer> constructed_;
  Arena arena_;
};

/// A step that calls `function(backend, fields...)`. All that holds an address must be among the fields.
template <class Backend, class Function, class... Fields>
class CallStep final : public Step {
 public:
  explicit CallStep(const Function& function, const Fields&... fields) : function_(function), fields_{{fields}...} {}

  void listAddresses(AddressList& list) override { listEach(list, std::index_sequence_for<Fields...>{}); }
  void run(Program& owner) override {
    unpack(fields_, [&](const Fields&... fields) { function_(static_cast<Backend&>(owner), fields...); });
  }

 private:
  template <std::size_t... I>
  void listEach(AddressList& list, std::index_sequence<I...>) {
    list.add(item<I>(fields_)...);
  }

  Function function_;
  Pack<Fields...> fields_;
};

template <std::derived_from<Program> Backend, class Function, class... Fields>
void appendCall(Backend& backend, const Function& function, const Fields&... fields) {
  backend.append(backend.arena().template make<CallStep<Backend, Function, Fields...>>(function, fields...));
}

}  // namespace weft::detail

// Before data moves, the ranks compare what each is about to do. If they differ, or one has failed, all throw, and so
// none is left waiting.
#pragma once

#include <string_view>
#include <vector>

#include "../device/shared_work.h"
#include "transport.h"

namespace weft::detail {

struct Statement {
  template <class... Parts>
  void add(Parts... parts) {
    text += join({MessagePart(parts)...});
  }

  std::string text;  ///< must be the same on all ranks
  Index number = 0;  ///< may differ
};

/// A rank's statement or failure, as it travels.
struct Ballot {
  enum class Outcome { Fine, Shape, Device, Index, Other };

  void setText(std::string_view whole) {
    for (const char letter : whole) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
    whole.copy(text, sizeof(text) - 1);
  }

  void setFailure([[maybe_unused]] const std::exception_ptr& failure) {
#if defined(__cpp_exceptions)
    outcome = Outcome::Other;
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      if (dynamic_cast<const ShapeError*>(&error) != nullptr) outcome = Outcome::Shape;
      if (dynamic_cast<const DeviceError*>(&error) != nullptr) outcome = Outcome::Device;
      if (dynamic_cast<const IndexError*>(&error) != nullptr) outcome = Outcome::Index;
      setText(error.what());
    } catch (...) {
      setText("an exception that is not a std::exception");
    }
#endif
  }

  void raiseFailure(const char* operation, int rank) const {
    const std::string message = join({operation, ": on rank ", rank, ": ", text});
    if (outcome == Outcome::Shape) fail<ShapeError>(message.c_str());
    if (outcome == Outcome::Device) fail<DeviceError>(message.c_str());
    if (outcome == Outcome::Index) fail<IndexError>(message.c_str());
    if (outcome == Outcome::Other) fail<Error>(message.c_str());
  }

  std::uint64_t hash = 0xcbf29ce484222325U;  ///< FNV-1a of the text before it was cut
  Index number = 0;
  Outcome outcome = Outcome::Fine;
  char text[492]{};
};

/// Runs this rank's `work`, which communicates nothing. Returns every rank's number.
WEFT_OUTLINE inline std::vector<Index> vote(const Transport& transport, const char* operation,
                                            FunctionRef<Statement&> work) {
  Statement statement{operation};
  const std::exception_ptr failure = caught([&] { work(statement); });
  Ballot own;
  own.number = statement.number;
  failure ? own.setFailure(failure) : own.setText(statement.text);
  std::vector<Ballot> all(transport.size);
  transport.allGatherOnHost(&own, all.data(), sizeof(Ballot));

  if (failure) std::rethrow_exception(failure);
  for (int rank = 0; rank < transport.size; ++rank) all[rank].raiseFailure(operation, rank);
  std::vector<Index> numbers;
  for (int rank = 0; const Ballot& ballot : all) {
    if (ballot.hash != all[0].hash) {
      fail(operation, ": the ranks disagree: rank 0 has \"", static_cast<const char*>(all[0].text), "\", but rank ",
           rank, " has \"", static_cast<const char*>(ballot.text), "\"");
    }
    numbers.push_back(ballot.number);
    ++rank;
  }
  return numbers;
}

/// Holds the first failure of local work between collectives, which must go on for the other ranks' sake.
class DeferredFailure {
 public:
  void attempt(FunctionRef<> work) {
    if (!failure_) failure_ = caught(work);
  }
  void raise() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::exception_ptr failure_;
};

}  // namespace weft::detail

#include "output/stored_record.hpp"

#include <cstring>

#include "output/tape.hpp"
#include "parallel/errors.hpp"

namespace gaussgap {
namespace {

/// A record begins with three runs: the number of its datasets, the length of the first one's
/// path, and that path's bytes.
bool may_begin_record(std::span<const double> rest) {
  if (rest.size() < 6 || rest[0] != 1 || rest[2] != 1) return false;
  const auto length = static_cast<double>(rest.size());
  if (!(rest[1] >= 1 && rest[1] < length && rest[3] >= 1 && rest[3] < length)) return false;
  const std::size_t words = static_cast<std::size_t>(rest[3]) / sizeof(double) + 1;
  return rest[4] == static_cast<double>(words) && std::memcmp(&rest[5], "/", 1) == 0;
}

}  // namespace

Record record_at_end(const State& checkpoint) {
  const std::span contents = dynamic_cast<const Tape&>(checkpoint).contents();
  for (std::size_t run = 0; run < contents.size();
       run += 1 + static_cast<std::size_t>(contents[run])) {
    const std::span rest = contents.subspan(run);
    if (!may_begin_record(rest)) continue;
    Tape tape({rest.begin(), rest.end()}, nullptr, checkpoint.format());
    Record record;
    try {
      record.persist(tape);
    } catch (const StorageError&) {
      continue;
    }
    if (tape.exhausted()) return record;
  }
  throw StorageError("the stored state holds no record");
}

}  // namespace gaussgap

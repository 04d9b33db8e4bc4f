#include "output/checkpoint.hpp"

#include "output/spool.hpp"

namespace gaussgap {

Checkpoint::Checkpoint(Spool& spool, Tape frame) : spool_(spool), restoring_(true) {
  if (frame.format() == 1) {
    migrate_format1(frame.contents(), *this);
    return;
  }
  keep_item(frame, numbers);
  keep_item(frame, arrays);
  record.persist(frame);
}

Tape Checkpoint::frame(Record& current) {
  Tape tape;
  keep_item(tape, numbers);
  keep_item(tape, arrays);
  current.persist(tape);
  return tape;
}

bool Checkpoint::has(const std::string& name) const {
  return numbers.contains(name) || arrays.contains(name);
}

void Checkpoint::keep(const std::string& name, std::vector<double>& values) {
  if (numbers.contains(name) != restoring_) {
    throw StorageError("it has {} field {}", restoring_ ? "no" : "a second", name);
  }
  restoring_ ? values = numbers[name] : numbers[name] = values;
}

void Checkpoint::keep(const std::string& name, std::span<double> values, const Block& block) {
  if (!restoring_) arrays[name] = spool_.store(values, block);
  if (!arrays.contains(name)) throw StorageError("it has no field {}", name);
  if (restoring_) spool_.load(arrays[name], block, values);
}

}  // namespace gaussgap

#include "output/tape.hpp"

#include <cstring>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

/// So that the tape of a small member grows in a step or two.
constexpr std::size_t least_growth = 1024;

}  // namespace

void Tape::keep(std::vector<double>& values) {
  if (!restoring_) {
    // Doubling would hold a long series four times over.
    const std::size_t needed = contents_.size() + 1 + values.size();
    if (needed > contents_.capacity()) contents_.reserve(needed + needed / 8 + least_growth);
    contents_.push_back(static_cast<double>(values.size()));
    contents_.insert(contents_.end(), values.begin(), values.end());
    return;
  }
  const double count = exhausted() ? -1 : contents_[position_++];
  if (!(count >= 0 && count <= static_cast<double>(contents_.size() - position_))) {
    throw StorageError("the stored state ends too early");
  }
  const std::span stored = std::span(contents_).subspan(position_, static_cast<std::size_t>(count));
  values.assign(stored.begin(), stored.end());
  position_ += stored.size();
}

std::size_t Tape::keep_count(std::size_t count) {
  auto stored = static_cast<double>(count);
  keep(stored);
  if (restoring_ && !(stored >= 0 && stored <= static_cast<double>(contents_.size() - position_))) {
    throw StorageError("the stored state ends too early");
  }
  return static_cast<std::size_t>(stored);
}

void keep_item(Tape& tape, std::string& text) {
  std::size_t length = text.size();
  tape.keep(length);
  std::vector<double> packed(text.size() / sizeof(double) + 1);
  std::memcpy(packed.data(), text.data(), text.size());
  tape.keep(packed);
  if (length >= packed.size() * sizeof(double)) throw StorageError("a stored text ends too early");
  text.assign(reinterpret_cast<const char*>(packed.data()), length);
}

void keep_item(Tape& tape, std::vector<Index>& numbers) {
  std::vector<double> reals(numbers.begin(), numbers.end());
  tape.keep(reals);
  numbers.assign(reals.begin(), reals.end());
}

}  // namespace gaussgap

#pragma once

#include <memory>
#include <string>

#include "input/table.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// Builds a case's target, and keeps the latest: neighbours in a sweep often share one, and reading
/// its data or testing its constants can cost more than a member does.
class TargetCache {
 public:
  std::shared_ptr<const Dynamics> target_of(Document& document);

 private:
  std::string as_written_;
  Document as_read_;
  std::shared_ptr<const Dynamics> dynamics_;
};

}  // namespace gaussgap

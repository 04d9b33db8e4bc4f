#pragma once

#include "experiment/method.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {

Keys regression_keys(const RowLoss& loss);
std::shared_ptr<const Dynamics> read_regression(const RowLoss& loss, const Table& target,
                                                double beta);

/// The kind of target for one family.
template <const RowLoss& (*loss)()>
TargetKind regression_kind(std::string name, std::string description) {
  return {std::move(name), std::move(description), regression_keys(loss()),
          [](const Table& target, const Table& /*root*/, double beta) {
            return read_regression(loss(), target, beta);
          }};
}

}  // namespace gaussgap

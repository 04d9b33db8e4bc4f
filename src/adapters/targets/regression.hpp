#pragma once

#include "adapters/targets/regression_terms.hpp"
#include "experiment/method.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {

enum class Responses { successes, counts, reals };

/// The keys that every family has.
Keys regression_keys(Responses responses);

/// What those keys say. Successes become shares of their trials, which join the weights.
class RegressionCase {
 public:
  RegressionCase(const Table& target, Responses responses);

  /// A family may change these before it makes its model.
  RegressionRows& rows() { return rows_; }

  // Each of these uses up the rows.
  std::shared_ptr<const Dynamics> with_loss(const RowLoss& loss, double beta);
  std::shared_ptr<const Dynamics> with_unknown_noise(double beta);

 private:
  void read_rows(Responses responses);
  void drop_rows_without_weight();
  std::shared_ptr<const Dynamics> finish(
      const std::function<std::shared_ptr<DataModel>(Prior)>& make, double beta);

  const Table& target_;
  RegressionRows rows_;
  Names names_;
  Names terms_;
  Names remarks_;
};

/// The kind of target for a family that has no keys of its own.
template <const RowLoss& (*loss)(), Responses responses>
TargetKind regression_kind(std::string name, std::string description) {
  return {std::move(name), std::move(description), regression_keys(responses),
          [](const Table& target, const Table& /*root*/, double beta) {
            return RegressionCase(target, responses).with_loss(loss(), beta);
          }};
}

}  // namespace gaussgap

#pragma once

#include <optional>
#include <vector>

#include "bounds/bounded_flow.hpp"
#include "experiment/method.hpp"

namespace gaussgap {

/// [gaussian_flow], with /bound.
class GaussianFlowMethod final : public Method {
 public:
  static constexpr std::string_view name = "gaussian_flow";
  static bool applies(const Table& table, const Problem& /*problem*/) {
    return table.flag("enabled");
  }
  GaussianFlowMethod(const Table& table, const Problem& problem, const Group& top);

  /// Valid from construction on.
  const LambertOptions& options() const { return options_; }

  // At the time last advanced to. References last until the next advance.
  const Gaussian& gaussian() const { return gaussian_; }
  /// /bound/upper; infinite if the bounds are switched off.
  double upper() const { return bounds().upper; }
  /// Whether that rests on no estimated integral.
  bool enclosed() const { return flow_->enclosed(); }
  /// The time derivative of the Gaussian's moments.
  Moments velocity() const;

  Footprint footprint() const override;
  void start() override;
  void advance(double time) override;
  std::optional<std::string> stop_reason() override;
  void observe(const Instant& instant) override;
  void finish() override;
  void persist(State& state) override;
  std::optional<Law> law() const override;

 private:
  Bounds bounds() const { return flow_->bounds(time_, gaussian_); }
  void record_bounds();
  void summarise_bounds();
  void record_statistical_bound(double bound);

  const Problem& problem_;
  LambertOptions options_;
  std::optional<double> least_speed_;
  std::optional<double> largest_bound_;
  Group flow_output_;
  Group bound_output_;

  ExactStart exact_start_;
  std::optional<Hypotheses> hypotheses_;
  std::optional<BoundedFlow> flow_;
  double time_ = 0;
  Gaussian gaussian_;
  /// /bound/statistical exists only if something is sampled, which may begin late.
  std::vector<double> unwritten_statistical_;
};

/// Of a table whose method is a Gaussian flow.
Key flow_tolerance_key();

}  // namespace gaussgap

#include "bracket/flow_bracket.hpp"

#include "bracket/chain/chain_form.hpp"
#include "bracket/chain/chain_path.hpp"
#include "bracket/corrected_path.hpp"
#include "bracket/map_path.hpp"
#include "bracket/packing.hpp"
#include "formula/proof/geometry.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "target/independent_blocks.hpp"

namespace gaussgap::bracket {
namespace {

Gaussian marginal_of(const Gaussian& law, const std::vector<int>& axes) {
  return {law.mean()(axes), law.covariance()(axes, axes)};
}

}  // namespace

FlowBracket::FlowBracket(const Subproblem& whole, Integrals integrals, Communicator ranks)
    : ranks_(std::move(ranks)) {
  const Matrix links =
      whole.flow_start.covariance().cwiseAbs() + whole.path_start.covariance().cwiseAbs();
  // The distance from a start that is not Gaussian cannot be divided among blocks, and blocks know
  // nothing of declared constants.
  const bool small = whole.flow_start.dimension() <= most_map_dimensions;
  if (whole.start_distance == 0 && !(small && whole.dynamics->constants().declared)) {
    for (auto& [axes, dynamics] : independent_flows(*whole.dynamics, links, whole.horizon)) {
      Subproblem part{std::move(dynamics),
                      marginal_of(whole.flow_start, axes),
                      marginal_of(whole.path_start, axes),
                      0,
                      whole.horizon,
                      whole.flow_options,
                      whole.tolerance};
      parts_.push_back({axes, std::move(part)});
    }
  }
  if (parts_.empty()) {
    parts_.push_back({proof::first_indices(whole.flow_start.dimension()), whole});
  }
  for (Part& part : parts_) {
    const Dynamics& dynamics = *part.problem.dynamics;
    const Index size = dynamics.dimension();
    const bool written = dynamics.drift_formula() != nullptr;
    if (size > most_map_dimensions) {
      if (size > most_chain_sites || !chain_form(dynamics)) {
        throw InputError(
            "has no path for the {} coordinates that are coupled to x{}. Beyond three, it needs a "
            "chain of at most {}: a potential formula that is a quadratic plus terms in one "
            "coordinate each",
            size, part.axes[0], most_chain_sites);
      }
      part.chain = true;
    } else if (size == most_map_dimensions && integrals != Integrals::estimated) {
      part.chain = dynamics.constants().alpha.value_or(0) > 0 && chain_form(dynamics);
    }
    if (integrals == Integrals::enclosed && !written) {
      throw InputError("cannot enclose the integrals of a target that has no formula");
    }
    part.enclose = part.chain || integrals == Integrals::enclosed ||
                   (integrals == Integrals::automatic && written && size < most_map_dimensions);
  }
}

double FlowBracket::memory_bytes() const {
  // A map's matrices and cells, by dimension; and a chain's few dozen steps.
  constexpr std::array<double, most_map_dimensions + 1> of_map{0, 2e7, 6e7, 2e8};
  double kept = 0;
  double working = 0;
  for (const Part& part : parts_) {
    const auto size = static_cast<double>(part.axes.size());
    kept += part.chain ? 1e4 * size * (size + 30) : 1e6 * size * size;
    working = std::max(working, part.chain ? 1e7 : of_map[part.axes.size()]);
  }
  return (kept + working) * ranks_.size();
}

NearPath& FlowBracket::path(Index index) {
  Part& part = parts_[index];
  if (!part.path) {
    const Communicator ranks = dealt_out() ? Communicator::self() : ranks_;
    part.path = part.chain ? chain_path(part.problem, ranks)
                           : corrected_path(part.problem, part.enclose, ranks);
  }
  return *part.path;
}

Interval FlowBracket::distance(double time, const Gaussian& law) {
  Matrix ends = Matrix::Zero(2, std::ssize(parts_));
  ranks_.agree([&] {
    for (Index k = 0; k < ends.cols(); ++k) {
      if (!works_on(k)) continue;
      const Interval part = path(k).distance(time, marginal_of(law, parts_[k].axes));
      if (owner(k) == ranks_.rank()) ends.col(k) << part.lo, part.hi;
    }
  });
  ranks_.sum_in_place(as_span(ends));
  // The exact flow is a product, and the Gaussian is one but for the error of its solver.
  Matrix product = Matrix::Zero(law.dimension(), law.dimension());
  for (const Part& part : parts_) {
    product(part.axes, part.axes) = law.covariance()(part.axes, part.axes);
  }
  double dependence = 0;
  if (product != law.covariance()) {
    const Matrix factor = Gaussian(law.mean(), product).factor();
    dependence =
        distance_to_covariance(factor, product) + distance_to_covariance(factor, law.covariance());
  }
  const double rounding = rounding_of(ends.cols() + 4);
  return {(1 - rounding) * ends.row(0).norm(), (1 + rounding) * (ends.row(1).norm() + dependence)};
}

bool FlowBracket::enclosed() const { return std::ranges::all_of(parts_, &Part::enclose); }

std::string FlowBracket::description() {
  constexpr Index most_described = 3;
  std::string whole =
      parts_.size() > 1 ? fmt::format("{} independent blocks: ", parts_.size()) : "";
  for (Index k = 0; k < std::min<Index>(std::ssize(parts_), most_described); ++k) {
    std::string text = works_on(k) ? path(k).description() : "";
    ranks_.broadcast(text, owner(k));
    whole += (k > 0 ? "; " : "") + text;
  }
  return std::ssize(parts_) > most_described ? whole + "; and so on" : whole;
}

void FlowBracket::persist(State& state) {
  for (Index k = 0; k < std::ssize(parts_); ++k) {
    const Persist persist = [&](State& inner) { path(k).persist(inner); };
    std::vector<double> values;
    if (!state.restoring()) values = packed_by(owner(k), ranks_, persist);
    state.keep(fmt::format("block{}", k), values);
    if (!state.restoring()) continue;
    ranks_.agree([&] {
      if (works_on(k)) unpack(values, persist);
    });
  }
}

}  // namespace gaussgap::bracket

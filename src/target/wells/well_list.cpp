#include "target/wells/well_list.hpp"

#include <algorithm>
#include <cmath>

#include "target/wells/local_well.hpp"

namespace gaussgap::well_search {

bool within_width(const Well& well, const Vector& point) {
  // The error of a place stands in for a width where there is no noise.
  const double blur = std::pow(1e-9 * well.place.norm(), 2) + 1e-40;
  const auto offset = (point - well.place).array();
  if ((offset.square() > well.covariance.diagonal().array() + blur).any()) return false;
  Matrix covariance = well.covariance;
  covariance.diagonal().array() += blur;
  return offset.matrix().dot(solve(covariance, offset.matrix()).col(0)) <= 1;
}

void WellList::descend_from(const Vector& seed, const Vector& cell) {
  const Potential* potential = dynamics_.potential();
  std::optional<Well> well = potential != nullptr
                                 ? descend_to_well(*potential, dynamics_.beta(), seed, evaluations_)
                                 : stable_zero(dynamics_, time_, seed, cell, evaluations_);
  if (well) add(std::move(*well));
}

void WellList::add(Well well) {
  lowest_ = std::fmin(lowest_, well.value);
  highest_ = std::fmax(highest_, well.value);
  const auto same = std::ranges::find_if(wells_, [&](const Well& known) {
    return within_width(known, well.place) && within_width(well, known.place);
  });
  if (same == wells_.end()) {
    wells_.push_back(std::move(well));
  } else if (dynamics_.beta() * (same->value - well.value) > 1e-9) {
    *same = std::move(well);
  }
}

bool WellList::has_bottom_at(const Vector& point, double value) const {
  return std::ranges::any_of(wells_, [&](const Well& well) {
    return dynamics_.beta() * std::abs(value - well.value) < 0.01 && within_width(well, point);
  });
}

}  // namespace gaussgap::well_search

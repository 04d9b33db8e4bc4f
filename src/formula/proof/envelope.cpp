#include "formula/proof/envelope.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap::proof {

void Envelope::add(const Minorant& minorant) {
  if (!std::isfinite(minorant.slope + minorant.root + minorant.constant)) return;
  groups_[minorant.powers].push_back({minorant.slope, minorant.root, minorant.constant});
  by_octave_.clear();
}

double Envelope::operator()(double z) const {
  if (!(z > 1e-100 && z < 1e100)) return largest(groups_, z);
  const auto [entry, is_new] = by_octave_.try_emplace(std::ilogb(z));
  if (is_new) entry->second = contenders(entry->first);
  return largest(entry->second, z);
}

double Envelope::crossing(double height) const {
  double below = -80;
  double above = 80;
  for (int step = 0; step < 40; ++step) {
    const double middle = (below + above) / 2;
    (largest(groups_, std::exp(middle)) < height ? below : above) = middle;
  }
  return above;
}

bool Envelope::Parabola::covers(const Parabola& other, double least_root, double most_root) const {
  const Parabola lead{slope - other.slope, root - other.root, constant - other.constant};
  const auto leads_at = [&](double r) { return lead.at(r * r, r) >= 0; };
  return leads_at(least_root) && leads_at(most_root) &&
         (lead.slope <= 0 ||
          leads_at(std::clamp(lead.root / (2 * lead.slope), least_root, most_root)));
}

double Envelope::largest(const Groups& groups, double z) {
  const double root = std::sqrt(z);
  double best = -HUGE_VAL;
  for (const auto& [powers, parabolas] : groups) {
    double value = -HUGE_VAL;
    for (const Parabola& parabola : parabolas) value = std::max(value, parabola.at(z, root));
    for (const auto& [k, weight] : powers) value += weight * (k == 2 ? z * z : std::pow(z, k));
    best = std::max(best, value);
  }
  return best;
}

Envelope::Groups Envelope::contenders(int octave) const {
  const double z = std::ldexp(1.5, octave);
  const double root = std::sqrt(z);
  const double least_root = std::sqrt(std::ldexp(1.0, octave));
  const double most_root = std::sqrt(std::ldexp(2.0, octave));
  Groups kept;
  for (const auto& [powers, parabolas] : groups_) {
    const Parabola leader =
        std::ranges::max(parabolas, {}, [&](const Parabola& one) { return one.at(z, root); });
    std::vector<Parabola>& own = kept[powers] = {leader};
    for (const Parabola& other : parabolas) {
      if (!leader.covers(other, least_root, most_root)) own.push_back(other);
    }
  }
  return kept;
}

}  // namespace gaussgap::proof

#pragma once

#include <map>
#include <unordered_map>
#include <vector>

namespace gaussgap::proof {

/// slope z - root sqrt(z) - constant + the sum of powers[k] z^k, which is convex.
struct Minorant {
  double slope = 0;
  double root = 0;
  double constant = 0;
  std::map<int, double> powers = {};
};

/// The largest of some minorants, which is convex too.
class Envelope {
 public:
  void add(const Minorant& minorant);
  bool empty() const { return groups_.empty(); }
  double operator()(double z) const;
  /// Where it rises through `height`, which the second moment settles below.
  double crossing(double height) const;

 private:
  /// A minorant less its powers: a parabola in sqrt(z).
  struct Parabola {
    double slope;
    double root;
    double constant;

    double at(double z, double root_of_z) const { return slope * z - root * root_of_z - constant; }
    bool covers(const Parabola& other, double least_root, double most_root) const;
  };
  /// By their powers, which most minorants share.
  using Groups = std::map<std::map<int, double>, std::vector<Parabola>>;

  static double largest(const Groups& groups, double z);
  Groups contenders(int octave) const;

  Groups groups_;
  /// The bounds evaluate a profile thousands of times, and few minorants matter in one octave of z.
  mutable std::unordered_map<int, Groups> by_octave_;
};

}  // namespace gaussgap::proof

// A checkpoint of format version 1 is a list of runs of numbers, in a fixed order, and then the
// record. This file is that order. It never changes, except to follow a field that is renamed.
#include <cstring>
#include <sstream>

#include "output/checkpoint.hpp"

namespace gaussgap {
namespace {

/// A record begins with three runs: the number of its datasets, the length of the first one's
/// path, and that path's bytes.
bool may_begin_record(std::span<const double> rest) {
  if (rest.size() < 6 || rest[0] != 1 || rest[2] != 1) return false;
  const auto length = static_cast<double>(rest.size());
  if (!(rest[1] >= 1 && rest[1] < length && rest[3] >= 1 && rest[3] < length)) return false;
  const std::size_t words = static_cast<std::size_t>(rest[3]) / sizeof(double) + 1;
  return rest[4] == static_cast<double>(words) && std::memcmp(&rest[5], "/", 1) == 0;
}

/// Reads the record ahead of the fields, whose order depends on it. Returns where it begins.
std::size_t read_record_at_end(std::span<const double> frame, Record& record) {
  for (std::size_t run = 0; run < frame.size(); run += 1 + static_cast<std::size_t>(frame[run])) {
    if (!may_begin_record(frame.subspan(run))) continue;
    Tape tape({frame.begin() + static_cast<Index>(run), frame.end()}, 1);
    try {
      record.persist(tape);
    } catch (const StorageError&) {
      continue;
    }
    if (tape.exhausted()) return run;
  }
  throw StorageError("the stored state holds no record");
}

/// Names the runs. Which parts a grid's solver had is not stored, so the bits of `guess` say.
class Format1Fields {
 public:
  Format1Fields(std::span<const double> runs, unsigned guess, Checkpoint& checkpoint)
      : tape_({runs.begin(), runs.end()}, 1), guess_(guess), checkpoint_(checkpoint) {}

  /// Throws StorageError, or returns false, if the guess was wrong.
  bool read() {
    checkpoint_.numbers = {{"stamp", {0}}};
    checkpoint_.arrays.clear();
    fields("", "seconds time last");
    if (has("/gaussian_flow/mean")) {
      bounded_flow("gaussian_flow/flow/");
      fields("gaussian_flow/", "time gaussian/mean# gaussian/covariance# unwritten_statistical*");
    }
    if (has("/fokker_planck/mean")) solver("fokker_planck/solver/");
    for (const char* name : methods) {
      if (has(fmt::format("/{}/mean", name)) || has(fmt::format("/{}/upper", name))) method(name);
    }
    if (has("/fokker_planck/mean")) distances();
    if (has("/thesis/u1")) thesis();
    return tape_.exhausted();
  }

 private:
  static constexpr std::array methods{
      "bures_jko", "coupling", "forward_backward", "gradient_descent", "jko",
      "kalman",    "mala",     "mixture_flow",     "proximal_point",   "svgd",
      "ula"};

  bool has(const std::string& path) const { return checkpoint_.record.datasets.contains(path); }
  bool guessed() { return (std::exchange(guess_, guess_ / 2) & 1) != 0; }

  /// A name is a number's, or ends in # for a matrix, * for a list and @ for a divided array.
  void fields(const std::string& prefix, const std::string& names) {
    std::istringstream words(names);
    for (std::string word; words >> word;) {
      const char kind = word.back();
      const std::string name = prefix + word.substr(0, word.find_first_of("#*@"));
      if (kind == '@') {
        keep_item(tape_, checkpoint_.arrays[name]);
        if (checkpoint_.arrays[name].empty()) throw StorageError("an array has no pieces");
        continue;
      }
      std::vector<double>& values = checkpoint_.numbers[name];
      for (int part = kind == '#' ? 3 : 1; part > 0; --part) {
        std::vector<double> run;
        tape_.keep(run);
        if (run.size() != 1 && kind != '*' && !(kind == '#' && part == 1))
          throw StorageError("{} is no number", name);
        values.insert(values.end(), run.begin(), run.end());
      }
    }
  }
  bool flag(const std::string& prefix, const std::string& name) {
    fields(prefix, name);
    return checkpoint_.numbers[prefix + name][0] != 0;
  }

  void integrator(const std::string& prefix) {
    fields(prefix + "integrator/",
           "end_time step_begin step_end next_size last_error checked_time begin_state# "
           "end_state# step_error# increments# steps");
  }
  void lambert_flow(const std::string& prefix) {
    integrator(prefix);
    fields(prefix, "held_steps");
    checkpoint_.numbers[prefix + "has_error"] = {0};
  }
  void bounded_flow(const std::string& prefix) {
    lambert_flow(prefix + "flow/");
    fields(prefix, "gronwall profile stein second_moment restarted statistical shortfall sampled");
    checkpoint_.numbers[prefix + "enclosed"] = {0};
  }

  void solver(const std::string& prefix) {
    fields(prefix, "mass/values@ time settled last_look");
    if (guessed()) fields(prefix, "last_seen/values@");
    if (guessed()) return;  // Krylov's steps keep nothing.
    const bool driven = guessed();
    if (driven) fields(prefix, "propagator/wanted_length");
    fields(prefix + "propagator/exponentials/",
           "rate work total roughness slack headroom step_jumps jumps jumps_at_widening "
           "jumps_at_review planned live/intervals*");
    if (checkpoint_.numbers[prefix + "propagator/exponentials/live/intervals"].size() % 2 != 0) {
      throw StorageError("an interval has one end");
    }
    if (driven || !guessed()) return;
    fields(prefix + "propagator/implicit/", "shift origin_age span wanted_span last_terms");
    if (flag(prefix + "propagator/implicit/", "within_span"))
      fields(prefix, "propagator/implicit/origin/values@");
  }

  void method(const std::string& name) {
    const std::string own = name + "/";
    if (name == "coupling") {
      fields(own + "paths/", "time next_step steps");
      lambert_flow(own + "paths/flow/");
      fields(own + "paths/",
             "fine_exact/positions@ fine_gaussian/positions@ coarse_exact/positions@ "
             "coarse_gaussian/positions@");
      fields(own, "upper lower step_bias");
    } else if (name == "jko") {
      fields(own, "steps");
      fields(own + "scheme/", "masses* logs* arrival* departure* self* arrival_trend* self_trend*");
    } else if (name == "kalman") {
      fields(own,
             "updated_time upper worst_upper log_likelihood shortfall next sampled updated/mean# "
             "updated/covariance# current/mean# current/covariance#");
      if (flag(own, "predicting")) bounded_flow(own + "prediction/");
      checkpoint_.numbers[own + "enclosed"] = {0};
    } else if (name == "mixture_flow") {
      integrator(own + "flow/");
      for (Index k = 0;
           k < checkpoint_.record.datasets.at("/mixture_flow/component_means").shape.at(1); ++k) {
        fields(fmt::format("{}component{}/", own, k), "mean# covariance#");
      }
    } else if (name == "gradient_descent" || name == "proximal_point") {
      fields(own, "steps point#");
      integrator(own + "descent/");
    } else if (name == "bures_jko" || name == "forward_backward") {
      fields(own, name == "bures_jko" ? "steps gaussian/mean# gaussian/covariance#"
                                      : "steps gaussian/mean# gaussian/covariance# curvature");
    } else {
      fields(own + "sampler/",
             name == "ula" ? "steps"
             : name == "mala"
                 ? "steps accepted"
                 : "steps median earlier_median last_velocities# reversals speed_before");
      fields(own, name == "ula" ? "sampler/cloud/positions@ upper" : "sampler/cloud/positions@");
    }
  }

  void distances() {
    fields("kl_decay/", "initial_kl");
    if (has("/w2/time")) fields("w2/", "time");
    for (int k = 0; k < 2 && has("/w2/continuum") && !guessed(); ++k) {
      solver(fmt::format("w2/continuum/companion{}/", k));
    }
    for (const std::string name : {"grid", "fokker_planck_to_target", "gaussian_to_target",
                                   "gaussian_to_target_continuum", "continuum"}) {
      if (has("/w2/" + name)) fields("w2/last_", name + "*");
    }
    for (const char* name : methods) {
      if (!has(fmt::format("/{}/w2_to_flow", name))) continue;
      fields(fmt::format("w2_of_methods/{}/", name),
             "to_flow to_target floor most_outside out_of_reach measurements");
    }
  }

  void thesis() {
    for (int curve = 1; curve <= 3; ++curve) {
      fields(fmt::format("thesis/curves/u{}/", curve), "value source0 rate0 source1 rate1");
    }
    fields("thesis/", "curves/time0 curves/time1 curves/scale curves/step sampled_at");
  }

  Tape tape_;
  unsigned guess_;
  Checkpoint& checkpoint_;
};

}  // namespace

void migrate_format1(const std::vector<double>& frame, Checkpoint& checkpoint) {
  // Four for each of three solvers, and two for how many there are.
  constexpr unsigned guesses = 1U << 14;
  const std::span runs = std::span(frame).first(read_record_at_end(frame, checkpoint.record));
  for (unsigned guess = 0; guess < guesses; ++guess) {
    try {
      if (Format1Fields(runs, guess, checkpoint).read()) return;
    } catch (const StorageError&) {
      continue;
    }
  }
  throw StorageError("its values are not those of any case");
}

}  // namespace gaussgap

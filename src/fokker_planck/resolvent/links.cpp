#include "fokker_planck/resolvent/links.hpp"

#include <algorithm>
#include <numeric>

#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Puts a matrix's row, without its diagonal, into one rate of the links from `start` on.
void read_row(Mat matrix, PetscInt row, double Links::Link::*rate, Index start,
              std::vector<Links::Link>& links) {
  PetscInt count = 0;
  const PetscInt* columns = nullptr;
  const PetscScalar* entries = nullptr;
  check_petsc(MatGetRow(matrix, row, &count, &columns, &entries));
  for (PetscInt i = 0; i < count; ++i) {
    if (columns[i] == row) continue;
    const auto known =
        std::ranges::find(links.begin() + start, links.end(), columns[i], &Links::Link::other);
    Links::Link& link = known != links.end() ? *known : links.emplace_back(Links::Link{columns[i]});
    link.*rate = entries[i];
  }
  check_petsc(MatRestoreRow(matrix, row, &count, &columns, &entries));
}

}  // namespace

Index count_before(Index count, const Communicator& ranks) {
  const auto mine = static_cast<double>(count);
  const std::vector<double> counts = ranks.concatenate({&mine, 1});
  return static_cast<Index>(std::accumulate(counts.begin(), counts.begin() + ranks.rank(), 0.0));
}

Links::Links(Mat generator, const Communicator& ranks) : ranks_(ranks), starts_{0} {
  OwnedMat transposed;
  check_petsc(MatTranspose(generator, MAT_INITIAL_MATRIX, transposed.out()));
  PetscInt begin = 0;
  PetscInt end = 0;
  MatInfo info{};
  check_petsc(MatGetOwnershipRange(generator, &begin, &end));
  check_petsc(MatGetInfo(generator, MAT_LOCAL, &info));
  links_.reserve(static_cast<std::size_t>(info.nz_used));
  for (PetscInt row = begin; row < end; ++row) {
    read_row(generator, row, &Link::inward, starts_.back(), links_);
    read_row(transposed, row, &Link::outward, starts_.back(), links_);
    starts_.push_back(std::ssize(links_));
  }
  find_ghosts();
}

Links::Links(std::vector<Index> starts, std::vector<Link> links, Communicator ranks)
    : ranks_(std::move(ranks)), starts_(std::move(starts)), links_(std::move(links)) {
  find_ghosts();
}

void Links::find_ghosts() {
  first_ = count_before(size(), ranks_);
  const auto is_own = [&](PetscInt index) { return index >= first_ && index < first_ + size(); };
  for (const Link& link : links_) {
    if (!is_own(link.other)) ghosts_.push_back(link.other);
  }
  std::ranges::sort(ghosts_);
  ghosts_.erase(std::unique(ghosts_.begin(), ghosts_.end()), ghosts_.end());
  for (Link& link : links_) {
    link.other = static_cast<PetscInt>(
        is_own(link.other)
            ? link.other - first_
            : size() + (std::ranges::lower_bound(ghosts_, link.other) - ghosts_.begin()));
  }
  if (ranks_.size() == 1) return;
  PetscHandle<PetscLayout, PetscLayoutDestroy> layout;
  check_petsc(PetscLayoutCreateFromSizes(ranks_.get(), static_cast<PetscInt>(size()),
                                         PETSC_DETERMINE, 1, layout.out()));
  check_petsc(PetscSFCreate(ranks_.get(), to_ghosts_.out()));
  check_petsc(PetscSFSetFromOptions(to_ghosts_));
  check_petsc(PetscSFSetGraphLayout(to_ghosts_, layout, static_cast<PetscInt>(ghosts_.size()),
                                    nullptr, PETSC_COPY_VALUES, ghosts_.data()));
}

double Links::exit_rate(Index state) const {
  double sum = 0;
  for (const Link& link : of(state)) sum += link.outward;
  return sum;
}

void Links::fetch_ghosts(std::span<double> values) const {
  if (ranks_.size() == 1) return;
  double* ghosts = values.data() + size();
  check_petsc(PetscSFBcastBegin(to_ghosts_, MPIU_SCALAR, values.data(), ghosts, MPI_REPLACE));
  check_petsc(PetscSFBcastEnd(to_ghosts_, MPIU_SCALAR, values.data(), ghosts, MPI_REPLACE));
}

void Links::net_inflows(std::span<double> masses, double* inflows) const {
  fetch_ghosts(masses);
  for (Index state = 0; state < size(); ++state) {
    double sum = 0;
    double lost = 0;
    for (const Link& link : of(state)) {
      const double flow = link.inward * masses[link.other] - link.outward * masses[state];
      const double next = sum + flow;
      const double added = next - sum;
      lost += (sum - (next - added)) + (flow - added);
      sum = next;
    }
    inflows[state] = sum + lost;
  }
  log_flops(10.0 * static_cast<double>(links_.size()));
}

OwnedMat Links::shifted_matrix(double shift, std::span<const double> scales) const {
  std::vector<PetscInt> own_counts(size(), 1);
  std::vector<PetscInt> ghost_counts(size());
  for (Index state = 0; state < size(); ++state) {
    for (const Link& link : of(state)) ++(link.other < size() ? own_counts : ghost_counts)[state];
  }
  const auto rows = static_cast<PetscInt>(size());
  OwnedMat matrix;
  check_petsc(MatCreateAIJ(ranks_.get(), rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, 0,
                           own_counts.data(), 0, ghost_counts.data(), matrix.out()));
  // Smoothers would otherwise invert blocks of like rows, which may be singular to rounding.
  check_petsc(MatSetOption(matrix, MAT_USE_INODES, PETSC_FALSE));
  std::vector<PetscInt> columns;
  std::vector<double> entries;
  for (Index state = 0; state < size(); ++state) {
    columns = {static_cast<PetscInt>(global(state))};
    entries = {shift + exit_rate(state)};
    for (const Link& link : of(state)) {
      columns.push_back(static_cast<PetscInt>(global(link.other)));
      entries.push_back(-link.inward * (scales.empty() ? 1 : scales[link.other] / scales[state]));
    }
    check_petsc(MatSetValues(matrix, 1, columns.data(), static_cast<PetscInt>(columns.size()),
                             columns.data(), entries.data(), INSERT_VALUES));
  }
  check_petsc(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check_petsc(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  return matrix;
}

}  // namespace gaussgap::fokker_planck

#include <fmt/ranges.h>

#include "experiment/method.hpp"
#include "target/regression/data_model.hpp"

namespace gaussgap {
namespace {

/// Passes on what reading a regression's data showed, to `check` and to the summary.
class DataRemarks final : public Method {
 public:
  static bool applies(const Table& /*table*/, const Problem& problem, const Methods* made) {
    const DataModel* model = DataModel::of(problem.dynamics->potential());
    return model != nullptr && !model->remarks().empty() && !made->empty();
  }

  DataRemarks(const Table& /*table*/, const Problem& problem, Group top, const Methods* /*made*/)
      : remarks_(DataModel::of(problem.dynamics->potential())->remarks()), top_(std::move(top)) {}

  Footprint footprint() const override {
    return {.description = fmt::format("{}", fmt::join(remarks_, " "))};
  }

  void finish() override {
    for (const std::string& remark : remarks_) top_.note(remark);
  }

 private:
  const Names& remarks_;
  Group top_;
};

const Registration data_remarks_registration(MethodKind{.name = "data",
                                                        .stage = Stage::commentary,
                                                        .maker = maker<DataRemarks, Methods>(),
                                                        .switched = MethodKind::Switch::tableless,
                                                        .needs_time = false});

}  // namespace
}  // namespace gaussgap

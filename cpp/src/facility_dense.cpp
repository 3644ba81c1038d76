// Facility location on a dense matrix. The cover only rises, so an entry at or below it never
// counts again: once few of a row's entries survive, they are listed and the row is not read again.
#include <atomic>

#include "buffer.hpp"
#include "kernels/coverage.hpp"
#include "lazy_greedy.hpp"
#include "pollenfast/selection.hpp"
#include "selection_checks.hpp"

namespace pollenfast {
namespace selection {
namespace {

// A listed entry costs about this many swept ones, to write and to gather.
constexpr std::size_t kListedCost = 8;
// A row is listed once no more than one entry in this many survives.
constexpr std::size_t kListedShare = 16;
// At 8 bytes an entry, the lists never take more than 256 MiB.
constexpr std::size_t kMostListed = std::size_t{1} << 25;

class DenseRows {
 public:
  struct Scratch {
    std::vector<float> row;
    std::vector<std::uint64_t> marks;
    std::vector<std::int32_t> columns;
    std::vector<float> values;
  };

  DenseRows(const InputMatrix& matrix, const float* cover)
      : matrix_(matrix),
        cover_(cover),
        room_(std::min(matrix.cols() / kListedShare, kMostListed / (size() + 1))),
        lists_(size()),
        columns_(size() * room_),
        values_(size() * room_) {}

  std::size_t size() const { return matrix_.rows(); }
  std::size_t entries() const { return size() * matrix_.cols(); }
  std::size_t cost(Index i) const {
    return lists_[i].columns ? lists_[i].size * kListedCost : matrix_.cols();
  }

  double bound(Index i, Scratch& scratch) {
    Survivors& list = lists_[i];
    if (list.columns) return kernels_.prune(list, cover_);
    const float* row = matrix_.row(i, scratch.row);
    const Sweep sweep = mark(row, scratch);
    if (!sweep.finite) require_finite("similarity", {row, 1, matrix_.cols()}, i);
    if (const std::size_t needed = sweep.survivors + kSurvivorSlack; needed <= room_) {
      const std::size_t start = used_.fetch_add(needed, std::memory_order_relaxed);
      list = {&columns_[start], &values_[start]};
      kernels_.collect(row, scratch.marks.data(), matrix_.cols(), list);
    }
    return sweep.bound;
  }
  double first_bound(Index i, Scratch& scratch) { return bound(i, scratch); }

  Survivors survivors(Index i, Scratch& scratch) const {
    if (lists_[i].columns) return lists_[i];
    const float* row = matrix_.row(i, scratch.row);
    scratch.columns.resize(mark(row, scratch).survivors + kSurvivorSlack);
    scratch.values.resize(scratch.columns.size());
    Survivors list{scratch.columns.data(), scratch.values.data()};
    kernels_.collect(row, scratch.marks.data(), matrix_.cols(), list);
    return list;
  }

 private:
  Sweep mark(const float* row, Scratch& scratch) const {
    scratch.marks.resize(matrix_.cols() / kMarkBits + 1);
    return kernels_.sweep(row, cover_, matrix_.cols(), scratch.marks.data());
  }

  const CoverageKernels& kernels_ = coverage_kernels();
  const InputMatrix& matrix_;
  const float* cover_;
  std::size_t room_;  // The most that one row's list may take.
  std::vector<Survivors> lists_;
  // Lists lie end to end, so memory that none needs is never touched.
  Buffer<std::int32_t> columns_;
  Buffer<float> values_;
  std::atomic<std::size_t> used_{0};
};

}  // namespace
}  // namespace selection

Selection facility_location(const InputMatrix& similarity, std::size_t k,
                            const Execution& execution) {
  selection::check_picks("similarity", similarity.shape(), k);
  const Buffer<float> cover(similarity.cols(), 0);
  selection::DenseRows rows(similarity, cover.data());
  return selection::lazy_greedy(rows, {cover.data(), cover.size()}, k, execution);
}

}  // namespace pollenfast

// Continuous columns as a factor of a mixture. Each batch goes to the kernels for complete rows if
// it can, and to those for rows with holes if it must.
#pragma once

#include "mixture/gaussian_screen.hpp"
#include "mixture/holes_diagonal.hpp"
#include "mixture/holes_matrix.hpp"
#include "mixture/moment_accumulator.hpp"

namespace latentx {

template <class T>
class GaussianFactor : public Factor<T> {
 public:
  // With no `log_negligible`, every density is evaluated. The responsibilities go to the sums of
  // `layout`, or to the holes of `imputed`, a row-major copy of X; both may be null.
  GaussianFactor(const GaussianRows<T>& X, const GaussianParameters<T>& model,
                 Buffer<T> log_negligible, const MomentSums<T>* layout, T* imputed = nullptr)
      : X_(X.values),
        screen_(model, X_, model.degrees ? Buffer<T>() : std::move(log_negligible)),
        layout_(layout),
        imputed_(imputed) {
    this->batch = screen_.batch();
    this->row_cost = screen_.row_cost();
    this->n_sums = layout ? layout->size() : 0;
    if (model.degrees) tails_.emplace(model, screen_.density().offsets(), X.has_holes);
    if (!X.has_holes) return;
    const StudentTails<T>* const tails = tails_ ? &*tails_ : nullptr;
    if (model.shape.has_matrices()) {
      matrix_.emplace(model, screen_.density(), tails);
      this->batch = std::min(this->batch, matrix_->longest_batch());
    } else {
      diagonal_.emplace(model, screen_.density().offsets(), tails);
    }
    this->row_cost = 2 * double(model.shape.n_components) * (screen_.density().cost(X_.cols) + 30);
  }

  std::unique_ptr<typename Factor<T>::Worker> worker(Index batch) const override {
    return std::make_unique<Worker>(*this, batch);
  }

 private:
  class Worker : public Factor<T>::Worker {
   public:
    Worker(const GaussianFactor& factor, Index batch)
        : factor_(factor), batch_(factor.X_), complete_(factor.screen_, batch) {
      if (factor.layout_) accumulator_.emplace(*factor.layout_, batch);
      if (factor.matrix_) matrix_.emplace(*factor.matrix_, batch);
    }

    void evaluate(Index begin, Index count, Panel<T>& panel) override {
      begin_ = begin;
      batch_.seek(begin, count);
      holed_ = matrix_ ? matrix_->find_holes(batch_) : factor_.diagonal_ && has_nan(batch_.tile());
      if (!holed_) {
        complete_.evaluate(batch_, panel);
        if (factor_.tails_) factor_.tails_->apply(panel, count, nullptr);
      } else if (matrix_) {
        matrix_->evaluate(panel);
      } else {
        factor_.diagonal_->evaluate(batch_.tile(), panel);
      }
    }

    void accumulate(const Panel<T>& r, double* sums) override {
      if (factor_.imputed_) {
        T* const out = factor_.imputed_ + begin_ * factor_.X_.cols;
        if (holed_) matrix_ ? matrix_->impute(r, out) : factor_.diagonal_->impute(batch_, r, out);
      } else if (!holed_) {
        accumulator_->add(batch_, r, 0, r.n_components(), sums);
      } else if (matrix_) {
        matrix_->accumulate(r, *factor_.layout_, *accumulator_, sums);
      } else {
        factor_.diagonal_->accumulate(batch_.tile(), r, *factor_.layout_, sums);
      }
    }

    void flush(double* sums) override {
      if (accumulator_) accumulator_->flush(sums);
    }

   private:
    const GaussianFactor& factor_;
    Batch<T> batch_;
    typename GaussianScreen<T>::Worker complete_;
    std::optional<typename MatrixHoles<T>::Worker> matrix_;
    std::optional<MomentAccumulator<T>> accumulator_;
    Index begin_ = 0;
    bool holed_ = false;
  };

  Dense<T> X_;
  GaussianScreen<T> screen_;
  const MomentSums<T>* layout_;
  T* imputed_;
  std::optional<StudentTails<T>> tails_;
  std::optional<MatrixHoles<T>> matrix_;
  std::optional<DiagonalHoles<T>> diagonal_;
};

}  // namespace latentx

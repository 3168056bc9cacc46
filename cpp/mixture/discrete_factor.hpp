// Discrete columns as a factor of a mixture, with components in the SIMD lanes. A row's log
// density is a sum of table entries, and its statistics are additions to the same places.
//
// For each batch, a group of columns gets a table over all its codes, so one addition covers the
// group; the counts by code are folded back into counts by level. The tables of a few groups, a
// chunk, stay in the nearest cache while the batch's rows go by.
#pragma once

#include <numeric>

#include "core/parallel.hpp"
#include "mixture/binary_columns.hpp"
#include "mixture/latent_class.hpp"

namespace latentx {

class DiscreteFactor : public Factor<double> {
  using P = Pack<double>;
  static constexpr int kChunkGroups = 8;
  static constexpr Index kChunkCodes = 512;
  // A count that is found by subtraction is 0 if it is below this share of the whole.
  static constexpr double kRounding = 1e-14;

 public:
  // If it `leads`, it is the model's first factor, and brings in the weights.
  DiscreteFactor(const Answers& answers, const ClassTable& table, bool leads)
      : answers_(answers),
        groups_(answers.grouping),
        table_(table),
        leads_(leads),
        n_packs_(ceil_div(table.n_components, P::size)),
        slots_(table.n_columns + 1) {
    for (Index j = 0; j < table.n_columns; ++j) slots_[j + 1] = slots_[j] + groups_.radices[j];
    // The last slot is the whole row's: its constant term, and its count.
    n_slots_ = slots_.back() + 1;
    take_logarithms();
    double n_lookups = double(groups_.n_groups);
    if (const auto* sparse = std::get_if<SparseCells>(&answers.cells)) {
      n_lookups = double(sparse->starts[answers.n_rows]) / double(answers.n_rows);
      subtract_code_zero();
    } else {
      cut_chunks();
      if (BinaryColumns::kAvailable && is_binary()) find_slopes();
    }
    batch = std::clamp<Index>(round_up((Index(1) << 17) / table.n_components, 64), 256, 1024);
    n_sums = n_packs_ * n_slots_ * P::size;
    row_cost = 2 * (n_lookups + 8) * double(n_packs_ * P::size);
  }

  std::unique_ptr<Factor::Worker> worker(Index n_rows) const override {
    return std::make_unique<Worker>(*this, n_rows);
  }

  // From the sums of a pass to each component's weight, and its weight at each level.
  void finish(const double* sums, double* counts, double* level_counts) const {
    const bool sparse = std::holds_alternative<SparseCells>(answers_.cells);
    for (Index k = 0; k < table_.n_components; ++k) {
      const double* const own = sums + k / P::size * n_slots_ * P::size + k % P::size;
      counts[k] = own[(n_slots_ - 1) * P::size];
      for (Index j = 0; j < table_.n_columns; ++j) {
        double* const levels = level_counts + k * table_.n_levels() + table_.offsets[j];
        for (Index l = 0; l < n_levels(j); ++l) levels[l] = own[(slots_[j] + l) * P::size];
        if (!sparse) continue;
        double rest = counts[k];
        for (Index slot = slots_[j] + 1; slot < slots_[j + 1]; ++slot) rest -= own[slot * P::size];
        levels[0] = rest < kRounding * counts[k] ? 0 : rest;
      }
    }
  }

 private:
  Index n_levels(Index j) const { return table_.offsets[j + 1] - table_.offsets[j]; }
  bool is_single(Index g) const { return groups_.starts[g + 1] == groups_.starts[g] + 1; }

  // A probability of 0 counts as the least normal number, so that no row is left without a class.
  void take_logarithms() {
    const Index K = table_.n_components, L = table_.n_levels();
    logs_.resize(n_packs_ * n_slots_);
    std::vector<Index> slot_of(L);
    for (Index j = 0; j < table_.n_columns; ++j)
      std::iota(&slot_of[table_.offsets[j]], slot_of.data() + table_.offsets[j + 1], slots_[j]);
    const P least = P::all(std::numeric_limits<double>::min());
    parallel_for(Blocks(n_packs_, 1, 40.0 * double((L + 1) * P::size)), [&] {
      return [&](Index pack, Index) {
        const Index first = pack * P::size, n = std::min<Index>(P::size, K - first);
        P* const logs = &logs_[pack * n_slots_];
        transpose_matrix<double>(
            n, L,
            [&](Index k, Index l, Index lanes) LATENTX_INLINE {
              return P::load(table_.probabilities + (first + k) * L + l, lanes);
            },
            [&](Index l, Index, P p) LATENTX_INLINE { logs[slot_of[l]] = p; });
        for (const Index slot : slot_of)
          logs[slot] = log(if_less(logs[slot], least, least, logs[slot]));
        if (leads_) logs[n_slots_ - 1] = log(P::load(table_.weights + first, n));
      };
    });
  }

  // A sparse row starts as one of zeros, and each cell that it stores corrects that.
  void subtract_code_zero() {
    for (P* logs = logs_.data(); logs < logs_.data() + logs_.size(); logs += n_slots_) {
      for (Index j = 0; j < table_.n_columns; ++j) {
        const P zero = logs[slots_[j]];
        logs[n_slots_ - 1] += zero;
        for (Index slot = slots_[j]; slot < slots_[j + 1]; ++slot) logs[slot] = logs[slot] - zero;
      }
    }
  }

  bool is_binary() const {
    bool binary = table_.n_columns > 0 && answers_.n_rows >= 64;
    for (Index j = 0; j < table_.n_columns; ++j)
      binary &= groups_.radices[j] == 2 && n_levels(j) == 2;
    return binary;
  }

  // Over binary columns, a row's log density is intercept + Σ_j slope_j x_j.
  void find_slopes() {
    const Index d = table_.n_columns;
    slopes_.emplace(table_.n_components, d);
    intercepts_.resize(n_packs_ * P::size);
    Buffer<P> by_column(round_up(d, P::size));
    for (Index pack = 0; pack < n_packs_; ++pack) {
      const P* const logs = &logs_[pack * n_slots_];
      P intercept = logs[n_slots_ - 1];
      for (Index j = 0; j < d; ++j)
        intercept += logs[2 * j], by_column[j] = logs[2 * j + 1] - logs[2 * j];
      intercept.store(&intercepts_[pack * P::size]);
      slopes_->set_from_rows(pack * P::size, by_column.data(), d);
    }
  }

  void cut_chunks() {
    chunks_.push_back(0);
    Index used = 0;
    for (Index g = 0; g < groups_.n_groups; ++g) {
      const Index size = is_single(g) ? 0 : groups_.n_codes(g);
      if (g - chunks_.back() == kChunkGroups || used + size > kChunkCodes) {
        chunks_.push_back(g);
        used = 0;
      }
      places_.push_back(std::exchange(used, used + size));
    }
    chunks_.push_back(groups_.n_groups);
  }

  // codes[c] = Σ_j by_slot[the slot of digit j of c]
  void spread(Index g, const P* by_slot, P* codes) const {
    codes[0] = P{};
    Index size = 1;
    for (Index j = groups_.starts[g]; j < groups_.starts[g + 1]; size *= groups_.radices[j++]) {
      for (Index digit = groups_.radices[j] - 1; digit >= 0; --digit) {
        const P term = by_slot[slots_[j] + digit];
        for (Index c = 0; c < size; ++c) codes[digit * size + c] = codes[c] + term;
      }
    }
  }

  // The transpose of spread(), which leaves `codes` zero.
  void fold(Index g, P* codes, P* by_slot) const {
    Index size = groups_.n_codes(g);
    for (Index j = groups_.starts[g + 1] - 1; j >= groups_.starts[g]; --j) {
      size /= groups_.radices[j];
      P total{};
      for (Index c = 0; c < size; ++c) total += codes[c];
      by_slot[slots_[j]] += total;
      for (Index digit = 1; digit < groups_.radices[j]; ++digit) {
        total = P{};
        for (Index c = 0; c < size; ++c) {
          const P count = std::exchange(codes[digit * size + c], P{});
          total += count;
          codes[c] += count;
        }
        by_slot[slots_[j] + digit] += total;
      }
    }
    codes[0] = P{};
  }

  class Worker : public Factor::Worker {
   public:
    Worker(const DiscreteFactor& factor, Index batch)
        : f_(factor), by_row_(round_up(batch, P::size)), chosen_(batch) {
      for (Index g = 0; g < f_.groups_.n_groups && scratch_.empty(); ++g)
        if (!f_.is_single(g)) scratch_.resize(kChunkCodes);
      if (f_.slopes_) bits_.emplace(f_.answers_, batch);
    }

    void evaluate(Index begin, Index count, Panel<double>& panel) override {
      begin_ = begin, count_ = count;
      if (bits_) return evaluate_bits(panel);
      for (Index pack = 0; pack < f_.n_packs_; ++pack) {
        const P* const logs = &f_.logs_[pack * f_.n_slots_];
        if (f_.leads_) {
          std::fill_n(by_row_.begin(), count, logs[f_.n_slots_ - 1]);
        } else {
          panel.get_rows(pack * P::size, by_row_.data(), count);
          for (Index i = 0; i < count; ++i) by_row_[i] += logs[f_.n_slots_ - 1];
        }
        std::visit([&](const auto& cells) { add_logs(cells, logs); }, f_.answers_.cells);
        panel.set_from_rows(pack * P::size, by_row_.data(), count);
      }
    }

    void accumulate(const Panel<double>& r, double* sums) override {
      std::fill(scratch_.begin(), scratch_.end(), P{});
      for (Index pack = 0; pack < f_.n_packs_; ++pack) {
        P* const counts = reinterpret_cast<P*>(sums) + pack * f_.n_slots_;
        r.get_rows(pack * P::size, by_row_.data(), count_);
        // Only the rows in which these components have a share.
        P total{};
        Index n = 0;
        for (Index i = 0; i < count_; ++i) {
          const P shares = by_row_[i];
          total += shares;
          by_row_[n] = shares, chosen_[n] = std::int32_t(i);
          n += less_bits(P{}, shares) != 0;
        }
        if (n == 0) continue;
        counts[f_.n_slots_ - 1] += total;
        if (bits_ && count_bits(r, pack, n, total)) continue;
        std::visit([&](const auto& cells) { add_counts(cells, n, counts); }, f_.answers_.cells);
      }
    }

    void flush(double* sums) override {
      if (!ones_) return;
      const Index d = f_.table_.n_columns;
      Buffer<P> by_column(round_up(d, P::size));
      for (Index pack = 0; pack < f_.n_packs_; ++pack) {
        P* const counts = reinterpret_cast<P*>(sums) + pack * f_.n_slots_;
        ones_->get_rows(pack * P::size, by_column.data(), d);
        const P total = std::exchange(totals_[pack], P{});
        for (Index j = 0; j < d; ++j) {
          const P zeros = total - by_column[j];
          counts[2 * j] += if_less(zeros, P::all(kRounding) * total, P{}, zeros);
          counts[2 * j + 1] += by_column[j];
        }
      }
      std::fill_n((*ones_)[0], ones_->n_components() * ones_->stride(), 0.0);
    }

   private:
    void evaluate_bits(Panel<double>& panel) {
      for (Index k = 0; k < panel.n_components(); ++k) {
        const P intercept = P::all(f_.intercepts_[k]);
        for (Index i = 0; i < count_; i += P::size)
          (f_.leads_ ? intercept : intercept + P::load(panel[k] + i)).store(panel[k] + i);
      }
      bits_->seek(begin_, count_);
      bits_->add_products(*f_.slopes_, panel);
    }

    // False if so few rows have a share that adding them to the tables costs less.
    bool count_bits(const Panel<double>& r, Index pack, Index n_shared, P total) {
      const Index d = f_.table_.n_columns, first = pack * P::size;
      const Index n = std::min<Index>(P::size, r.n_components() - first);
      if (90 * (n_shared + 128) * f_.groups_.n_groups < count_ * n * d) return false;
      if (!ones_) ones_.emplace(r.n_components(), d), totals_.resize(f_.n_packs_);
      bits_->add_ones(r, first, n, *ones_);
      totals_[pack] += total;
      return true;
    }

    // Calls f(Int<N>, first group, codes, tables) on each chunk of N groups. A group of one column
    // uses its slots as its table.
    template <class Code, class Entry, class F>
    EIGEN_ALWAYS_INLINE void for_chunks(PackedCells<Code> cells, Entry* by_slot, F&& f) {
      for (std::size_t c = 0; c + 1 < f_.chunks_.size(); ++c) {
        if (c % 256 == 255) checkpoint();
        const Index first = f_.chunks_[c];
        with_size<kChunkGroups>(f_.chunks_[c + 1] - first, [&]<int N>(Int<N> size) {
          const Code* codes[N];
          Entry* tables[N];
          for (Index g = first; g < first + N; ++g) {
            codes[g - first] = cells.codes + g * f_.answers_.n_rows + begin_;
            tables[g - first] = f_.is_single(g) ? by_slot + f_.slots_[f_.groups_.starts[g]]
                                                : &scratch_[f_.places_[g]];
          }
          f(size, first, codes, tables);
        });
      }
    }

    template <class Code>
    void add_logs(PackedCells<Code> cells, const P* logs) {
      P* const by_row = by_row_.data();
      const Index count = count_;
      for_chunks(cells, logs,
                 [&]<int N>(Int<N>, Index first, auto& codes, auto& tables) LATENTX_INLINE {
                   for (Index g = first; g < first + N; ++g)
                     if (!f_.is_single(g)) f_.spread(g, logs, &scratch_[f_.places_[g]]);
                   for (Index i = 0; i < count; ++i) {
                     P sum = by_row[i];
          LATENTX_UNROLL for (int a = 0; a < N; ++a)
                       sum += tables[a][codes[a][i]];
                     by_row[i] = sum;
                   }
                 });
    }

    template <class Code>
    void add_counts(PackedCells<Code> cells, Index n, P* counts) {
      const P* const by_row = by_row_.data();
      const std::int32_t* const chosen = chosen_.data();
      for_chunks(cells, counts,
                 [&]<int N>(Int<N>, Index first, auto& codes, auto& tables) LATENTX_INLINE {
                   for (Index at = 0; at < n; ++at) {
                     const P shares = by_row[at];
                     const Index i = chosen[at];
          LATENTX_UNROLL for (int a = 0; a < N; ++a)
                       tables[a][codes[a][i]] += shares;
                   }
                   for (Index g = first; g < first + N; ++g)
                     if (!f_.is_single(g)) f_.fold(g, &scratch_[f_.places_[g]], counts);
                 });
    }

    void add_logs(SparseCells cells, const P* logs) {
      for (Index i = 0; i < count_; ++i) {
        const std::int32_t* slot = cells.slots + cells.starts[begin_ + i];
        const std::int32_t* const end = cells.slots + cells.starts[begin_ + i + 1];
        P even = by_row_[i], odd{};
        for (; slot + 1 < end; slot += 2) even += logs[slot[0]], odd += logs[slot[1]];
        by_row_[i] = slot < end ? even + odd + logs[*slot] : even + odd;
      }
    }

    void add_counts(SparseCells cells, Index n, P* counts) {
      for (Index at = 0; at < n; ++at) {
        const P shares = by_row_[at];
        const std::int64_t* const range = cells.starts + begin_ + chosen_[at];
        for (Index cell = range[0], end = range[1]; cell < end; ++cell)
          counts[cells.slots[cell]] += shares;
      }
    }

    const DiscreteFactor& f_;
    Index begin_ = 0, count_ = 0;
    Buffer<P> by_row_, scratch_;
    std::vector<std::int32_t> chosen_;
    std::optional<BinaryColumns> bits_;
    // What count_bits() has added since the last flush: by column, and in all.
    std::optional<Panel<double>> ones_;
    Buffer<P> totals_;
  };

  Answers answers_;
  Grouping groups_;
  ClassTable table_;
  bool leads_;
  Index n_packs_, n_slots_;
  std::vector<Index> slots_;   // Each column's first.
  std::vector<Index> chunks_;  // Each chunk's first group.
  std::vector<Index> places_;  // Where each group's table lies in the scratch.
  Buffer<P> logs_;             // By pack of components, by slot.
  std::optional<Panel<double>> slopes_;
  Buffer<double> intercepts_;
};

}  // namespace latentx

// The passes over the data.
#include "core/parallel.hpp"
#include "mixture/low_rank_posterior.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
using Filled = std::variant<float*, double*>;

class LowRankFactor : public Factor<double> {
 public:
  // The responsibilities go to the holes of `filled` if it is given, and otherwise to the sums.
  LowRankFactor(const LowRankRows& X, const LowRankModel& model, std::optional<Filled> filled = {})
      : X(X),
        q(model.n_factors),
        d(model.n_features),
        filled(filled),
        padded(round_up(d, P::size)),
        n_seen(X.has_holes ? triangle(q + 1) : 0),
        per_component((q + 2 + n_seen) * padded + round_up((q + 1) * (q + 1), P::size)) {
    for (Index k = 0; k < model.n_components; ++k) analysers.emplace_back(model, k, X.has_holes);
    batch = std::clamp<Index>(32768 / (d + model.n_components * n_seen) / 32, 1, 4) * 32;
    row_cost = double(model.n_components) * double((d + q) * (q + 6) + n_seen * (d + 4 * q));
    n_sums = filled ? 0 : model.n_components * per_component;
  }

  std::unique_ptr<Factor<double>::Worker> worker(Index batch) const override;

  // Where a component's sums are. Those by feature have `padded` columns.
  Index cross(Index k) const { return k * per_component; }
  Index squares(Index k) const { return cross(k) + (q + 1) * padded; }
  Index seen(Index k) const { return squares(k) + padded; }
  Index latent(Index k) const { return seen(k) + n_seen * padded; }

  const LowRankRows X;
  const Index q, d;
  const std::optional<Filled> filled;
  const Index padded, n_seen, per_component;
  std::vector<Analyser> analysers;
};

class LowRankWorker : public Factor<double>::Worker {
 public:
  LowRankWorker(const LowRankFactor& factor, Index batch)
      : posterior(factor.analysers, factor.X.has_holes, batch),
        f_(factor),
        reader_(factor.X.values, factor.X.has_holes),
        chosen_(batch) {}

  void evaluate(Index begin, Index count, Panel<double>& panel) override {
    begin_ = begin;
    rows_ = reader_.read(begin, count);
    posterior.evaluate(rows_, panel);
  }

  void accumulate(const Panel<double>& r, double* sums) override {
    residuals_.resize(rows_.count * rows_.stride);
    if (f_.filled) return impute(r);
    for (Index k = 0; k < r.n_components(); ++k) {
      const double* const shares = r[k];
      const Index n = list_rows<double>(
          rows_.count, [=](Index i) { return less_bits(P{}, P::load(shares + i)); },
          chosen_.data());
      if (n > 0) add(k, shares, n, sums);
    }
  }

  LowRankPosterior posterior;

 private:
  // The chosen rows' columns of a panel, times `shares` if those are given.
  Dense<double> gather(const Panel<double>& panel, const double* shares, Index n,
                       Buffer<double>& out) const {
    const Index height = panel.n_components(), stride = round_up(n, P::size);
    if (Index(out.size()) < height * stride) out.resize(height * stride);
    for (Index a = 0; a < height; ++a) {
      const double* const values = panel[a];
      double* const row = &out[a * stride];
      if (n == rows_.count) {
        for (Index i = 0; i < n; i += P::size)
          (P::load(values + i) * (shares ? P::load(shares + i) : P::all(1))).store(row + i);
      } else {
        for (Index i = 0; i < n; ++i)
          row[i] = values[chosen_[i]] * (shares ? shares[chosen_[i]] : 1);
      }
    }
    return row_major<double>(out.data(), height, n, stride);
  }

  void add(Index k, const double* shares, Index n, double* sums) {
    const Index q = f_.q, padded = f_.padded, stride = rows_.stride;
    f_.X.has_holes ? centre<true>(k, shares, n, sums + f_.squares(k))
                   : centre<false>(k, shares, n, sums + f_.squares(k));
    const Panel<double>& u = posterior.factors(k);
    const Dense<double> weighted = gather(u, shares, n, weighted_);
    multiply(weighted, row_major<double>(residuals_.data(), n, padded, stride), sums + f_.cross(k),
             padded, true);
    double* const latent = sums + f_.latent(k);
    if (!f_.X.has_holes)
      return multiply(weighted, gather(u, nullptr, n, plain_).transposed(), latent, q + 1, true);

    const Dense<double> moments = gather(posterior.moments(k), shares, n, plain_);
    multiply(moments, row_major<double>(seen_.data(), n, padded, stride), sums + f_.seen(k), padded,
             true);
    for (Index a = 0, at = 0; a <= q; ++a) {
      for (Index b = 0; b <= a; ++b, ++at) {
        P total{};
        for_packs<double>(n, [&](auto, Index i, auto lanes) LATENTX_INLINE {
          total += P::load(moments.data + at * moments.row_stride + i, lanes);
        });
        latent[a * (q + 1) + b] += total.sum();
      }
    }
  }

  // Makes the chosen rows' residuals, and adds their squares.
  template <bool kHasHoles>
  void centre(Index k, const double* shares, Index n, double* squares) {
    if (kHasHoles) seen_.resize(residuals_.size());
    const Rows<double> rows = rows_;
    const double* const mean = f_.analysers[k].mean;
    const std::int32_t* const chosen = chosen_.data();
    double *const residuals = residuals_.data(), *const seen = seen_.data();
    for_packs<double, 4>(f_.d, [&]<int V>(Int<V>, Index j, auto lanes) LATENTX_INLINE {
      P centre[V], totals[V] = {};
      LATENTX_UNROLL for (int v = 0; v < V; ++v)
        centre[v] = P::load(mean + j + v * P::size, lanes);
      for (Index i = 0; i < n; ++i) {
        const P share = P::all(shares[chosen[i]]);
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          const Index column = j + v * P::size, at = i * rows.stride + column;
          P residual = P::load(rows[chosen[i]] + column) - centre[v];
          if constexpr (kHasHoles) {
            if_nan(residual, P{}, P::all(1)).store(seen + at);
            residual = if_nan(residual, P{}, residual);
          }
          residual.store(residuals + at);
          totals[v] = fma(residual * share, residual, totals[v]);
        }
      }
      LATENTX_UNROLL for (int v = 0; v < V; ++v)
        totals[v].add_to(squares + j + v * P::size);
    });
  }

  void impute(const Panel<double>& r) {
    const Index q = f_.q, d = f_.d, count = rows_.count, stride = rows_.stride;
    double* const expected = residuals_.data();
    for (Index k = 0; k < r.n_components(); ++k) {
      const Dense<double> u = gather(posterior.factors(k), r[k], count, weighted_).transposed();
      const Analyser& analyser = f_.analysers[k];
      multiply(u.block(0, q, count, 1), row_major(analyser.mean, 1, d), expected, stride, k > 0);
      multiply(u.block(0, 0, count, q), row_major(analyser.loadings, q, d), expected, stride, true);
    }
    std::visit(
        [&]<class T>(T* out) {
          for (Index i = 0; i < count; ++i) {
            T* const row = out + (begin_ + i) * d;
            for (Index j = 0; j < d; ++j)
              row[j] = row[j] == row[j] ? row[j] : T(expected[i * stride + j]);
          }
        },
        *f_.filled);
  }

  const LowRankFactor& f_;
  CentredReader<double> reader_;
  Rows<double> rows_;
  Index begin_ = 0;
  std::vector<std::int32_t> chosen_;
  Buffer<double> residuals_, seen_, weighted_, plain_;
};

std::unique_ptr<Factor<double>::Worker> LowRankFactor::worker(Index batch) const {
  return std::make_unique<LowRankWorker>(*this, batch);
}

Pass<double> pass_of(const LowRankFactor& factor) {
  return {factor.X.values.rows(), Index(factor.analysers.size()), {&factor}};
}

void write_sums(const LowRankFactor& f, const double* sums, const LowRankSums<double>& out) {
  const Index q = f.q, d = f.d;
  const auto copy_rows = [&](Index from, Index n_rows, double* to) {
    for (Index a = 0; a < n_rows; ++a) std::copy_n(sums + from + a * f.padded, d, to + a * d);
  };
  for (Index k = 0; k < Index(f.analysers.size()); ++k) {
    copy_rows(f.cross(k), q + 1, out.cross + k * (q + 1) * d);
    copy_rows(f.squares(k), 1, out.squares + k * d);
    Matrix latent = copy_of(sums + f.latent(k), q + 1, q + 1);
    if (f.X.has_holes) {
      copy_rows(f.seen(k), f.n_seen, out.seen + k * f.n_seen * d);
    } else {
      const Dense<double> root = view(f.analysers[k].inverse_root);
      latent.topLeftCorner(q, q) += latent(q, q) * product(root.transposed(), root);
    }
    copy_to(latent.selfadjointView<Eigen::Lower>(), out.latent + k * latent.size());
  }
}

}  // namespace

void low_rank_scores(const LowRankRows& X, const LowRankModel& model, const Scores<double>& out) {
  pass_of(LowRankFactor(X, model)).score(out);
}

double low_rank_statistics(const LowRankRows& X, Known known, const LowRankModel& model,
                           const LowRankSums<double>& out) {
  const Index K = model.n_components;
  const LowRankFactor factor(X, model);
  const auto run = [&](bool keep_all) {
    return pass_of(factor).totals(known, negligible_shares<double>(model.weights, K, keep_all));
  };
  Pass<double>::Totals totals = run(false);
  std::vector<double> counts(K);
  for (Index k = 0; k < K; ++k)
    counts[k] = totals.sums[factor.latent(k) + factor.q * (factor.q + 2)];
  if (is_starved(counts.data(), model.weights, K)) totals = run(true);
  write_sums(factor, totals.sums.data(), out);
  return totals.log_likelihood;
}

void low_rank_impute(const Centred& X, const LowRankModel& model, Filled out) {
  const LowRankFactor factor({X, true}, model, out);
  pass_of(factor).totals({}, negligible_shares<double>(model.weights, model.n_components, true));
}

void low_rank_factors(const LowRankRows& X, const LowRankModel& model, double* out) {
  const LowRankFactor factor(X, model);
  const Blocks blocks(X.values.rows(), factor.batch, factor.row_cost);
  parallel_for(blocks, [&] {
    return [&, worker = LowRankWorker(factor, blocks.batch()),
            panel = Panel<double>(1, blocks.batch())](Index begin, Index count) mutable {
      worker.evaluate(begin, count, panel);
      const Panel<double>& z = worker.posterior.factors(0);
      columns_to_rows(z[0], z.stride(), factor.q, count, out + begin * factor.q);
    };
  });
}

}  // namespace latentx

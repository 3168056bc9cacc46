// Passes that treat each column alone.
#include "rows.cuh"

// Of the values of a column that are not NaN.
struct Spread {
  double weight, mean, scatter, n_missing;

  // Chan, Golub and LeVeque's rule. A value that is not finite makes the scatter so.
  INLINE void merge(const Spread& other) {
    const double total = weight + other.weight, gap = other.mean - mean;
    scatter += other.scatter;
    n_missing += other.n_missing;
    if (other.weight == 0) return;
    if (weight > 0) scatter += gap * gap * (weight / total * other.weight);
    mean += gap * (other.weight / total);
    weight = total;
  }

  INLINE void merge_lanes(int first) {
    for (int distance = first; distance < 32; distance *= 2)
      merge({across(weight, distance), across(mean, distance), across(scatter, distance),
             across(n_missing, distance)});
  }
};

// A warp takes `width` columns of a slice of the rows. Sums are about a lane's first value.
KERNEL column_spreads(Rows X, const double* weights, Index width, Index per_slice, Spread* parts) {
  constexpr int kAtOnce = 8;
  const Index n_blocks = (WIDTH + width - 1) / width, slice = warp_index() / n_blocks;
  const Index j = warp_index() % n_blocks * width + lane() % width, apart = 32 / width;
  const Index end = j < WIDTH ? min((slice + 1) * per_slice, X.n) : 0;
  if (slice * per_slice >= X.n) return;
  double total = 0, anchor = 0, first = 0, second = 0;
  int n_missing = 0;
  for (Index i = slice * per_slice + lane() / width; i < end; i += kAtOnce * apart) {
    T cells[kAtOnce];
    double shares[kAtOnce];
    UNROLL for (int s = 0; s < kAtOnce; ++s) {
      const Index row = min(i + s * apart, end - 1);
      cells[s] = X.cell(X.real_row(row), j);
      shares[s] = weight_of(weights, row);
    }
    UNROLL for (int s = 0; s < kAtOnce; ++s) {
      if (i + s * apart >= end) break;
      if (isnan(cells[s])) {
        ++n_missing;
        continue;
      }
      if (total == 0) anchor = cells[s];
      const double residual = cells[s] - anchor;
      total += shares[s];
      first += shares[s] * residual;
      second += shares[s] * residual * residual;
    }
  }
  const double shift = total > 0 ? first / total : 0;
  Spread spread{total, total > 0 ? anchor + shift : 0, second - first * shift, double(n_missing)};
  spread.merge_lanes(width);
  if (j < WIDTH && lane() < width) parts[slice * WIDTH + j].merge(spread);
}

KERNEL merge_spreads(const Spread* parts, Index n_parts, Index d, Spread* out) {
  if (warp_index() >= d) return;
  Spread spread = {};
  for (Index p = lane(); p < n_parts; p += 32) spread.merge(parts[p * d + warp_index()]);
  spread.merge_lanes(1);
  if (lane() == 0) out[warp_index()] = spread;
}

// `parameters` are the origins, the scales and the powers. `width` lanes share a row.
KERNEL yeo_johnson(Rows X, const double* parameters, Index width, double* transformed,
                 double* log_jacobians, int* failed) {
  const Index i = thread_index() / width;
  double sum = 0;
  for (Index j = lane() % width; j < WIDTH && i < X.n; j += width) {
    const double scale = parameters[WIDTH + j], power = parameters[2 * WIDTH + j];
    const double u = (X.cell(X.row(i), j) - parameters[j]) / scale;
    const double p = u < 0 ? 2 - power : power, size = log1p(fabs(u));
    if (isinf(u)) *failed = 1;
    transformed[i * WIDTH + j] = isnan(u) ? u : copysign(expm1(fmin(p * size, 200.0)) / p, u);
    if (!isnan(u)) sum += (p - 1) * size - log(scale);
  }
  sum = lane_sum(sum, 1, width);
  if (i < X.n && lane() % width == 0) log_jacobians[i] = sum;
}

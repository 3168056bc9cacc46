// Log densities under diagonal covariances. With HOLES, NaN is left out.
#include "distances.cuh"
#include "gaussians.cuh"

// `absences` has the term that a hole adds to the log density, for each component and feature.
KERNEL diagonal(Rows X, Gaussians model, const T* absences, Panel panel, Index per_warp,
              Outputs out) {
  const Portion portion(panel, 32, per_warp);
  const Tile tile(X, portion.first_row);
  for (int first = portion.begin; first < portion.end; first += GROUP) {
    const Index start = Index(first) * kLength;
    T squares[GROUP][4] = {}, terms[GROUP][4] = {};
    int holes[4] = {};
    for_differences(X, tile, model.means + start, portion.end - first,
                    [&](int c, int at, const Vector<CELLS>(&cells)[4], Vector<CELLS> mean) {
                      const auto scale =
                          vector_at<CELLS>(static_cast<const T*>(model.factors) + start + at);
                      const auto absence = HOLES ? vector_at<CELLS>(absences + start + at) : scale;
                      UNROLL for (int e = 0; e < 4 * CELLS; ++e) {
                        const int r = e / CELLS, v = e % CELLS;
                        const T z = (cells[r][v] - mean[v]) * scale[v];
                        if (HOLES && isnan(cells[r][v])) {
                          terms[c][r] += absence[v];
                          holes[r] += c == 0;
                        } else {
                          squares[c][r] += z * z;
                        }
                      }
                    });
    const int n_holes = HOLES ? quad_sums(holes) : 0;
    UNROLL for (int c = 0; c < GROUP; ++c) {
      const T distance = quad_sums(squares[c]), term = HOLES ? quad_sums(terms[c]) : 0;
      if (tile.own < X.n && first + c < portion.end)
        panel.at(first + c, tile.own) = log_joint(model, first + c, n_holes, distance) + term;
    }
  }
  if (portion.is_whole) out.add_total(conclude_row<1>(panel, out, tile.own));
}

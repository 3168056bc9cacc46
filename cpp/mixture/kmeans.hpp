// The kernels of k-means. Centres are float64 and row-major, whatever the data's precision.
#pragma once

#include "core/rows.hpp"

namespace latentx {

using Centers = Rows<double>;

// For each cluster, the weight of some rows and the weighted sum of their x − centre.
struct ClusterSums {
  double *masses, *residuals;
};

struct Tally {
  double inertia = 0;
  Index n_rows = 0;  // Those of positive weight.
};

// Hamerly's bound: margins[i] is at most the gap between row i's distances to its second nearest
// and its nearest centre. drifts[k] is how far centre k has moved since. Both may be null.
struct Bounds {
  float* margins = nullptr;
  const double* drifts = nullptr;
};

// Moves each row to its nearest centre; a label of −1 means that it has none yet. The sums and the
// tally are the changes that the moved rows make.
Tally kmeans_assign(const Table& X, Weights weights, const Centers& centers, std::int32_t* labels,
                    Bounds bounds, const ClusterSums& out);

// The sums and the tally of all rows under the given labels.
Tally kmeans_totals(const Table& X, Weights weights, const Centers& centers,
                    const std::int32_t* labels, const ClusterSums& out);

struct Movement {
  double squared_shift = 0;  // Σ |new − old|²
  double gain = 0;           // How much the inertia fell.
};

// Moves each centre to the mean of its cluster, and writes how far; one with no mass stays.
Movement kmeans_update(const Centers& centers, const double* masses, const double* residuals,
                       double* moved, double* drifts);

// The nearest centre of each row; of equally near ones, the first.
void kmeans_predict(const Table& X, const Centers& centers, std::int32_t* labels);

// The weighted sum of squared distances to the nearest centres.
double kmeans_inertia(const Table& X, Weights weights, const Centers& centers);

// Euclidean distances, n_rows x n_clusters, in the data's precision.
void kmeans_distances(const Table& X, const Centers& centers, std::variant<float*, double*> out);

// Up to `count` rows of positive weight that lie apart from their centres, farthest first.
std::vector<std::int64_t> kmeans_farthest(const Table& X, Weights weights, const Centers& centers,
                                          const std::int32_t* labels, Index count);

// Greedy k-means++. uniforms[0] draws the first row, and each further run of n_trials draws the
// candidates for the next, of which the one that lowers the inertia most is kept.
void kmeans_seed(const Table& X, Weights weights, const double* uniforms, Index n_clusters,
                 Index n_trials, std::int64_t* chosen);

}  // namespace latentx

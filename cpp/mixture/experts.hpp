// A softmax gate and linear experts, as factors of the mixtures' pass.
#pragma once

#include "mixture/design.hpp"
#include "mixture/pass.hpp"

namespace latentx {

// Linear maps of a design, in groups of `size`: maps is n_groups x size x width.
struct LinearMaps {
  Design design;
  const double* maps;
  Index n_groups, size;

  Index n_maps() const { return n_groups * size; }
  // Of a group under a softmax. The two of a pair are the same.
  Index n_curvatures() const { return size == 2 ? 1 : size; }
};

// Responsibilities below this count as 0, which keeps subnormal numbers out of the sums.
inline constexpr double kNegligibleShare = 1e-40;

// The weights of the components: the softmax of one group of maps. Its sums are the gradient of
// Σ r log g for each map, and then the lower triangles of Σ w g (1 − g) z zᵀ.
std::unique_ptr<Factor<double>> gate_factor(const LinearMaps& gate, bool is_first);

// log p(y | x, k) = constants[k] − ½ |maps of group k|². Its sums are those of Σ r z zᵀ.
std::unique_ptr<Factor<double>> gaussian_experts(const LinearMaps& experts,
                                                 const double* constants);

// p(y | x, k) is the softmax of group k. Its sums are as the gate's.
std::unique_ptr<Factor<double>> logistic_experts(const LinearMaps& experts,
                                                 const std::int32_t* classes);

// Writes Σ_k g_k m_k, where m_k is group k's maps or, with `softmax`, their softmax; and, unless
// null, Σ_k g_k (noise[k] + (m_k − that)²).
void blend_experts(const LinearMaps& gate, const LinearMaps& experts, bool softmax,
                   const double* noise, double* means, double* variances);

}  // namespace latentx

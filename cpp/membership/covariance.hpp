// Sweeps that raise the Gaussian likelihood of a covariance with zeros. Each step solves for one
// part exactly and updates the precision by a low rank, so it costs that part's size × d².
#pragma once

#include "membership/graph.hpp"

namespace latentx {

// Σ = Σ_c B_c, where B_c is positive semidefinite and is 0 off clique c. `blocks` holds them end to
// end, and each in turn becomes the best for the sample covariance S. Matrices are d x d.
void fit_clique_blocks(const double* sample, const double* precision, Index d, Lists cliques,
                       double* blocks);

// Iterative conditional fitting (Chaudhuri, Drton and Richardson): each variable's row in turn.
void fit_conditionally(const double* sample, const double* precision, Lists neighbours,
                       std::span<const Vertex> order, double* covariance);

}  // namespace latentx

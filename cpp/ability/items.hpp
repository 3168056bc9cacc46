// The kernels of item response models, in which answer k to item i has a chance that goes as
// exp(a_ik θ − d_ik). All that a person's answers say of θ is their total Σ a and the items asked.
#pragma once

#include "core/rows.hpp"

namespace latentx {

inline constexpr std::uint8_t kUnasked = 255;

// Writes each cell as a byte, row-major. Returns false if one is not NaN or a whole number under
// 255.
template <class T>
bool read_answers(const Dense<T>& X, std::uint8_t* out);

// Row r, a person or a group of them, was asked the items [starts[p], starts[p + 1]), p =
// of_row[r].
struct Patterns {
  Index n_rows;
  const std::int32_t* of_row;
  const std::int64_t* starts;
  const std::int32_t* items;
  double mean_length;
};

// (n_items, n_levels). An item with fewer levels has d = ∞ for the others.
struct ItemTable {
  Index n_items, n_levels;
  const double *slopes, *offsets;
};

// Row r's answers begin at firsts[r]. These give each row's Σ table[item, answer], and each item's
// and level's Σ amount.
void answer_totals(const Patterns& rows, const std::int64_t* firsts, const std::uint8_t* answers,
                   const double* table, Index n_levels, double* totals);
void answer_counts(const Patterns& rows, const std::int64_t* firsts, const std::uint8_t* answers,
                   Weights amounts, Index n_items, Index n_levels, double* counts);

// On a grid of θ whose size is a multiple of 8: each item's log normaliser (n_items, n_nodes); and
// its Σ exposure θ^m p pᵀ over the nodes, for m = 0, 1, 2 (3, n_items, n_levels, n_levels).
void grid_normalisers(const ItemTable& items, const double* grid, Index n_nodes, double* logs);
void grid_moments(const ItemTable& items, const double* grid, Index n_nodes,
                  const double* exposures, double* moments);

// On a grid of θ, with each item's log normaliser (n_items, n_nodes). For each row, writes
// log Σ exp(log_prior + total θ − Σ normalisers) and θ's posterior mean and variance (3, n_rows);
// and for each item and node, the posterior weight of those who were asked it.
void ability_posteriors(const Patterns& rows, const double* totals, Weights weights,
                        const Rows<double>& log_normalisers, const double* grid,
                        const double* log_prior, double* by_row, double* exposures);

// At one θ for each row, writes its Σ log normalisers, and the mean and variance of its total
// (3, n_rows); and for each item, unless `products` is null, Σ w p pᵀ over the chances p of its
// levels.
void item_moments(const Patterns& rows, const double* theta, Weights weights,
                  const ItemTable& items, double* by_row, double* products);

// For slopes 0, 1, 2, ..., given each row's total. `chances` (n_items, n_levels) are those at θ =
// 0. Returns Σ w log p(total), and writes each level's expected count. Rows of a pattern should be
// adjacent.
double conditional_counts(const Patterns& rows, const std::int32_t* totals, Weights weights,
                          const Rows<double>& chances, double* counts);

}  // namespace latentx

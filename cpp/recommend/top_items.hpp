// The best items for each query, from a product that is never stored.
#pragma once

#include "core/rows.hpp"

namespace latentx {

// The catalogue holds the items' vectors in panels (n_panels, width, kPanelItems).
inline constexpr Index kPanelItems = 64;

// Item j scores (query · vector_j) × scales[j] + offsets[j]. An offset of −∞ leaves it out.
struct Catalogue {
  // If this is null, each query holds the products themselves.
  const float* panels;
  Index n_items;
  // `scales` may be null.
  const float *scales, *offsets;
};

// Query i leaves out the rising items [begins[i], ends[i]) of `items`.
struct Seen {
  const std::int64_t *begins, *ends;
  const std::int32_t* items;
};

// Writes n items for each query, the best first and ties by their order, with −1 where none is
// left.
void top_items(const Rows<float>& queries, const Catalogue& catalogue, const Seen& seen, Index n,
               std::int32_t* out);

}  // namespace latentx

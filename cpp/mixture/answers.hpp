// Discrete columns, coded for the latent-class kernels.
//
// A cell's code is the rank of its level, or the number of levels if it is missing. Column j has
// radices[j] codes, so it has one for "missing" only if it needs one. Its slots in a table follow
// those of the columns before it.
#pragma once

#include "core/rows.hpp"

namespace latentx {

// Adjacent columns form a group, whose cells make one number in mixed radix, the first column
// lowest. One look-up then serves them all. Group g holds columns [starts[g], starts[g + 1]).
struct Grouping {
  Index n_columns, n_groups;
  const std::int64_t *radices, *starts;

  Index n_codes(Index g) const {
    Index product = 1;
    for (Index j = starts[g]; j < starts[g + 1]; ++j) product *= radices[j];
    return product;
  }
};

// The most codes in a group of several columns, and in one of a single column.
inline constexpr Index kMostGroupCodes = 256, kMostCodes = 65536;

// n_groups x n_rows
template <class Code>
struct PackedCells {
  const Code* codes;
};

// Row i lists the slots of its cells whose code is not 0, in slots[starts[i]], ...
struct SparseCells {
  const std::int32_t* slots;
  const std::int64_t* starts;
};

struct Answers {
  Index n_rows;
  Grouping grouping;
  std::variant<PackedCells<std::uint8_t>, PackedCells<std::uint16_t>, SparseCells> cells;
};

// Column j has the levels [offsets[j], offsets[j + 1]) of one flat list.
struct Levels {
  const double* values;
  const std::int64_t* offsets;
};

struct Survey {
  std::vector<std::vector<double>> levels;
  std::vector<char> has_holes;
  // Whether a column has more levels than were allowed; if so, the rest is incomplete.
  bool too_varied = false;
};

// Each column's distinct values, in order.
template <class T>
Survey survey_levels(const Dense<T>& X, Index most_levels);

// Writes the groups' codes. A value that is no level counts as missing if `lenient`. Returns the
// first cell that has no code, as row × n_columns + column, or −1.
template <class T>
Index pack_answers(const Dense<T>& X, const Levels& levels, const Grouping& grouping, bool lenient,
                   std::variant<std::uint8_t*, std::uint16_t*> out);

}  // namespace latentx

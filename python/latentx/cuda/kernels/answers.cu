// From a table of CELLs to the codes of the latent-class kernels, which are CODEs.
#include "warp.cuh"

struct Table {
  const CELL* values;
  Index n, d, row_step, column_step;
};

struct Codebook {
  const double* levels;
  const Index *offsets, *radices, *starts;
  Index n_groups, is_lenient;
};

// A warp takes 32 rows of four groups. `bad` gets the least flat index of a cell with no code.
KERNEL pack_answers(Table X, Codebook book, CODE* codes, Index code_step, Index first_row,
                  Index* bad) {
  const Index n_fours = (book.n_groups + 3) / 4, group = warp_index() % n_fours * 4 + place();
  const Index first = warp_index() / n_fours * 32 + quad();
  if (group >= book.n_groups || first >= X.n) return;
  const CELL* rows[4];
  UNROLL for (int r = 0; r < 4; ++r)
    rows[r] = X.values + min(first + 8 * r, X.n - 1) * X.row_step;
  int code[4] = {};
  Index fault = *bad;
  // Later cells cannot matter.
  if (fault < (first_row + first) * X.d) return;
  const Index known = fault;
  for (Index j = book.starts[group + 1] - 1; j >= book.starts[group]; --j) {
    const double* const levels = book.levels + book.offsets[j];
    const int count = book.offsets[j + 1] - book.offsets[j], radix = book.radices[j];
    const double least = levels[0], most = levels[count - 1];
    double cells[4];
    UNROLL for (int r = 0; r < 4; ++r)
      cells[r] = rows[r][j * X.column_step];
    UNROLL for (int r = 0; r < 4; ++r) {
      const double x = cells[r];
      int digit = x == least ? 0 : count - 1;
      if (x != least && x != most) {
        for (int low = 0; low < digit;) {
          const int middle = (low + digit) / 2;
          levels[middle] < x ? low = middle + 1 : digit = middle;
        }
        if (levels[digit] != x) digit = count + !(isnan(x) || book.is_lenient);
        if (digit >= radix) fault = min(fault, (first_row + min(first + 8 * r, X.n - 1)) * X.d + j);
      }
      code[r] = code[r] * radix + digit;
    }
  }
  if (fault < known) atomicMin(bad, fault);
  UNROLL for (int r = 0; r < 4; ++r)
    if (first + 8 * r < X.n) codes[group * code_step + first + 8 * r] = code[r];
}

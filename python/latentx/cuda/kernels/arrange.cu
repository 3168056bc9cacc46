// The factors of the precisions, as `whiten` reads them.
#include "product.cuh"

// Puts each block of U in the order in which lanes read it. Place p has features 2p and 2p + 1.
KERNEL arrange_factors(const T* factors, Index count, Index d, Index n_blocks, Block<T>* blocks) {
  const Index at = warp_index(), k = at / (n_blocks * n_blocks);
  const Index i = at / n_blocks % n_blocks * 8 + 2 * place(), j = at % n_blocks * 8 + quad();
  if (k >= count || i / 8 > j / 8) return;
  Fragment<T, 2> entries;
  UNROLL for (int v = 0; v < 2; ++v)
    entries.set(v, i + v <= j && j < d ? factors[(k * d + i + v) * d + j] : 0);
  blocks[at][lane()] = entries;
}

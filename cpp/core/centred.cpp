#include "core/centred.hpp"

#include <cmath>

namespace latentx {
namespace {

template <bool kHasHoles, class T, class From>
void subtract(const Rows<From> rows, const T* center, T* out, Index stride) {
  using P = Pack<T>;
  // Far enough ahead to hide the memory's latency, on rows of any width.
  constexpr Index kAhead = 4096 / sizeof(From);
  P check{};
  for (Index i = 0; i < rows.count; ++i) {
    P own{};
    for_packs<T>(rows.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      prefetch_line(reinterpret_cast<const char*>(rows[i] + j + kAhead));
      const P residual = P::convert(rows[i] + j, lanes) - P::load(center + j);
      own += (kHasHoles ? if_nan(residual, P{}, residual) : residual) * P{};
      residual.store(out + i * stride + j);
    });
    check += own;
  }
  if (!std::isfinite(check.sum())) throw NotFinite();
}

}  // namespace

template <class T>
CentredReader<T>::CentredReader(const Centred& X, bool has_holes)
    : reader_(std::visit([](const auto& rows) { return decltype(reader_)(RowReader(rows)); },
                         X.values)),
      has_holes_(has_holes),
      width_(X.cols()),
      center_(round_up(width_, kLanes<T>)) {
  if (X.center) std::copy_n(X.center, width_, center_.begin());
}

template <class T>
void CentredReader<T>::read(Index begin, Index count, T* out, Index stride) {
  std::visit(
      [&]<class From>(RowReader<From>& reader) {
        if constexpr (sizeof(From) > sizeof(T)) {
          throw std::logic_error("float64 rows cannot be read as float32");
        } else {
          const auto run = has_holes_ ? subtract<true, T, From> : subtract<false, T, From>;
          run(reader.read(begin, count), center_.data(), out, stride);
        }
      },
      reader_);
}

template <class T>
Rows<T> CentredReader<T>::read(Index begin, Index count) {
  // An odd number of packs spreads the rows over the cache sets.
  const Index stride = (ceil_div(width_, kLanes<T>) | 1) * kLanes<T>;
  if (Index(own_.size()) < count * stride) own_.resize(count * stride);
  read(begin, count, own_.data(), stride);
  return {own_.data(), count, width_, stride};
}

template class CentredReader<float>;
template class CentredReader<double>;

}  // namespace latentx

// Gates and experts, from Python objects.
#pragma once

#include "bindings/arrays.hpp"
#include "mixture/experts.hpp"

namespace latentx::bindings {

// The tuple (X or None, center, maps); and the Y that follows it in the design, or None.
struct MapsInput {
  MapsInput(const py::tuple& parts, Index n_rows, Index n_groups, Index size,
            py::handle Y = Py_None) {
    if (!parts[0].is_none()) view.design.X = tables[0].emplace(parts[0], parts[1]).view;
    if (!Y.is_none()) view.design.Y = tables[1].emplace(Y).view;
    for (const auto& table : tables)
      if (table && table->rows != n_rows) throw py::value_error("the tables differ in length");
    maps = input<double>(parts[2], {n_groups, size, view.design.width()}, "coef_");
    view.maps = maps.data(), view.n_groups = maps.shape(0), view.size = maps.shape(1);
  }

  std::optional<CentredInput> tables[2];
  Array<double> maps;
  LinearMaps view{};
};

}  // namespace latentx::bindings

// What every family's bindings use.
#pragma once

#include <functional>

#include "bindings/arrays.hpp"

namespace latentx::bindings {

// Runs a kernel with the GIL released. On the main thread, Ctrl-C stops it.
void run_released(const std::function<void()>& kernel);

void bind_cliques(py::module_& module);
void bind_gaussian(py::module_& module);
void bind_kmeans(py::module_& module);
void bind_latent_class(py::module_& module);
void bind_linear(py::module_& module);
void bind_low_rank(py::module_& module);
void bind_parzen(py::module_& module);
void bind_passes(py::module_& module);
void bind_recommend(py::module_& module);

}  // namespace latentx::bindings

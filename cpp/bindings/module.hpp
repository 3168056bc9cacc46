// What every family's bindings use.
#pragma once

#include <functional>

#include "bindings/arrays.hpp"

namespace latentx::bindings {

// Runs a kernel with the GIL released. On the main thread, Ctrl-C stops it.
void run_released(const std::function<void()>& kernel);

// Each file has a namespace of its own, since they are compiled as one.
namespace binary_features {
void bind(py::module_& module);
}
namespace cliques {
void bind(py::module_& module);
}
namespace contests {
void bind(py::module_& module);
}
namespace experts {
void bind(py::module_& module);
}
namespace gaussian {
void bind(py::module_& module);
}
namespace items {
void bind(py::module_& module);
}
namespace kmeans {
void bind(py::module_& module);
}
namespace latent_class {
void bind(py::module_& module);
}
namespace linear {
void bind(py::module_& module);
}
namespace low_rank {
void bind(py::module_& module);
}
namespace partitions {
void bind(py::module_& module);
}
namespace parzen {
void bind(py::module_& module);
}
namespace passes {
void bind(py::module_& module);
}
namespace recommend {
void bind(py::module_& module);
}
namespace topics {
void bind(py::module_& module);
}

}  // namespace latentx::bindings

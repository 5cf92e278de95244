#pragma once

#include <pybind11/pybind11.h>

namespace tactus::python {

/// In a build without DLPack's header, the functions throw an Error that says so.
void add_dlpack_functions(pybind11::module_& module);

}  // namespace tactus::python

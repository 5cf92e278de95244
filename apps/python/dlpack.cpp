#include "apps/python/dlpack.hpp"

#include <pybind11/stl.h>

#include "tactus/error.hpp"

#if TACTUS_HAS_DLPACK
#include <dlpack/dlpack.h>
#endif

namespace tactus::python {

namespace py = pybind11;

#if TACTUS_HAS_DLPACK
namespace {

constexpr const char* capsule_name = "dltensor";

struct ExportedTensor {
  DLManagedTensor managed{};
  std::vector<std::int64_t> shape;
  py::object owner;
};

void delete_tensor(DLManagedTensor* tensor) {
  // A library may let go of its last tensor after the interpreter has ended.
  if (Py_IsInitialized() != 0) {
    const py::gil_scoped_acquire gil;
    delete static_cast<ExportedTensor*>(tensor->manager_ctx);
  }
}

// Whoever takes the tensor renames the capsule, and deletes the tensor itself.
void drop_capsule(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, capsule_name) != 0) {
    delete_tensor(static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, capsule_name)));
  }
}

/// `kind` is NumPy's letter.
py::capsule export_tensor(std::uintptr_t handle, std::pair<int, int> device, char kind,
                          std::uint8_t element_bytes, std::vector<std::int64_t> shape,
                          py::object owner) {
  auto* const exported = new ExportedTensor{{}, std::move(shape), std::move(owner)};
  DLTensor& tensor = exported->managed.dl_tensor;
  tensor.data = reinterpret_cast<void*>(handle);
  tensor.device = {static_cast<DLDeviceType>(device.first), device.second};
  tensor.ndim = static_cast<int>(exported->shape.size());
  tensor.dtype.code = kind == 'f' ? kDLFloat : kind == 'u' ? kDLUInt : kDLInt;
  tensor.dtype.bits = 8 * element_bytes;
  tensor.dtype.lanes = 1;
  tensor.shape = exported->shape.data();
  exported->managed.manager_ctx = exported;
  exported->managed.deleter = delete_tensor;
  return py::capsule(&exported->managed, capsule_name, drop_capsule);
}

/// As NumPy spells it, if NumPy has it.
std::string name_of(DLDataType type) {
  const std::string bits = std::to_string(type.bits);
  switch (type.lanes == 1 ? type.code : -1) {
    case kDLInt:
      return "int" + bits;
    case kDLUInt:
      return "uint" + bits;
    case kDLFloat:
      return "float" + bits;
    case kDLBfloat:
      return "bfloat" + bits;
    default:
      return "DLPack's type " + std::to_string(type.code);
  }
}

/// The capsule stays its owner's, who keeps it for as long as the memory is used.
py::tuple describe_tensor(const py::capsule& capsule) {
  const auto* const managed =
      static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name));
  if (managed == nullptr) {
    throw py::error_already_set();
  }
  const DLTensor& tensor = managed->dl_tensor;
  const std::vector<std::int64_t> shape(tensor.shape, tensor.shape + tensor.ndim);
  // An offset cannot be added to a cl_mem.
  bool is_contiguous = tensor.byte_offset == 0 || tensor.device.device_type != kDLOpenCL;
  std::int64_t stride = 1;
  for (int axis = tensor.ndim - 1; axis >= 0 && tensor.strides != nullptr; --axis) {
    is_contiguous = is_contiguous && (shape[axis] == 1 || tensor.strides[axis] == stride);
    stride *= shape[axis];
  }
  return py::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                        name_of(tensor.dtype), shape, is_contiguous);
}

}  // namespace

void add_dlpack_functions(py::module_& module) {
  module.def("export_tensor", export_tensor);
  module.def("describe_tensor", describe_tensor);
}
#else
void add_dlpack_functions(py::module_& module) {
  for (const char* const name : {"export_tensor", "describe_tensor"}) {
    module.def(name, [](const py::args& /*arguments*/) {
      throw Error(
          "this build has no DLPack; install its header (libdlpack-dev) and build again, or pass "
          "addresses as numbers");
    });
  }
}
#endif

}  // namespace tactus::python

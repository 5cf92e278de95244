#pragma once

// Between the package's dataclasses and enumerations, and C++'s. They are Python's own, and not
// bound classes, so that a list in a description can be changed in place.

#include <pybind11/pybind11.h>

#include "apps/python/exclusive_use.hpp"
#include "apps/python/records.hpp"

namespace tactus::python {

namespace py = pybind11;

/// A class of the package, by its name.
py::object python_class(const char* name);

/// A Python function that any thread may copy, call or drop.
class SharedFunction {
 public:
  explicit SharedFunction(py::handle function);

  /// Turns what it raises into an Error. Ctrl-C is also raised again once the loop's call returns.
  template <typename... Arguments>
  void operator()(const Arguments&... arguments) const {
    const py::gil_scoped_acquire gil;
    try {
      (*function_)(arguments...);
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_Exception) && ExclusiveUse::interruption != nullptr) {
        *ExclusiveUse::interruption = std::current_exception();
      }
      throw Error(error.what());
    }
  }

 private:
  std::shared_ptr<py::object> function_;
};

/// These throw an Error that names the field, for a value of the wrong type.
LoopDescription loop_from(py::handle description);
TaskSetDescription tasks_from(py::handle description);
std::chrono::nanoseconds time_from(double seconds);

template <typename Enumeration>
Enumeration member_from(py::handle member) {
  if (!py::isinstance(member, python_class(python_name<Enumeration>))) {
    throw py::cast_error();
  }
  return static_cast<Enumeration>(member.attr("value").cast<int>());
}

template <typename Enumeration>
py::object member_of(Enumeration value) {
  return python_class(python_name<Enumeration>)(static_cast<int>(value));
}

py::object object_of(LoopDescription description);
py::object object_of(TaskSetDescription description);
py::object object_of(LoopStatistics statistics);
py::object object_of(TechniqueComparison comparison);
py::object object_of(std::vector<Sample> samples);
py::object object_of(std::vector<TaskAnalysis> analysis);

}  // namespace tactus::python

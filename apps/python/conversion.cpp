#include "apps/python/conversion.hpp"

#include <pybind11/stl.h>

#include <cmath>
#include <utility>

namespace tactus::python {
namespace {

using Callback = std::function<void(const StepQueue&)>;
using Bytes = std::vector<std::byte>;

template <typename Type, template <typename...> typename Template>
constexpr bool is_a = false;

template <template <typename...> typename Template, typename... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename Type>
concept Record = requires(Type& record) { fields_of(record); };

template <Record Type>
py::list field_names() {
  py::list names(python_class(python_name<Type>).attr("__dataclass_fields__"));
  if (names.size() != std::tuple_size_v<decltype(fields_of(std::declval<Type&>()))>) {
    throw Error(std::string(python_name<Type>) + " differs between the package and its module");
  }
  return names;
}

Number number_from(py::handle value) {
  if (PyIndex_Check(value.ptr()) == 0) {
    return value.cast<double>();
  }
  return value < py::int_(0) ? static_cast<Number>(value.cast<std::int64_t>())
                             : static_cast<Number>(value.cast<std::uint64_t>());
}

Callback callback_from(py::handle function) {
  if (function.is_none()) {
    return {};
  }
  return [shared = SharedFunction(function)](const StepQueue& step) {
    std::vector<std::uintptr_t> handles;
    for (void* const buffer : step.buffers()) {
      handles.push_back(reinterpret_cast<std::uintptr_t>(buffer));
    }
    shared(reinterpret_cast<std::uintptr_t>(step.queue()), handles);
  };
}

template <typename Type>
Type from_python(py::handle value);

template <typename Field>
void read_field(py::handle record, const std::string& name, Field& field) {
  const py::object value = record.attr(name.c_str());
  try {
    field = from_python<Field>(value);
  } catch (const py::cast_error&) {
    constexpr std::size_t longest = 80;
    throw Error(py::type::handle_of(record).attr("__name__").cast<std::string>() + "." + name +
                " cannot be " + py::repr(value)[py::slice(0, longest, 1)].cast<std::string>());
  }
}

template <Record Type>
Type record_from(py::handle value) {
  if (!py::isinstance(value, python_class(python_name<Type>))) {
    throw py::cast_error();
  }
  Type record;
  const auto names = field_names<Type>().template cast<std::vector<std::string>>();
  std::size_t index = 0;
  std::apply([&](auto&... fields) { (read_field(value, names[index++], fields), ...); },
             fields_of(record));
  return record;
}

Argument argument_from(py::handle value) {
  if (py::isinstance(value, python_class(python_name<BufferArgument>))) {
    return record_from<BufferArgument>(value);
  }
  if (py::isinstance(value, python_class(python_name<ValueArgument>))) {
    return record_from<ValueArgument>(value);
  }
  return record_from<LocalArgument>(value);
}

template <typename Type>
Type from_python(py::handle value) {
  if constexpr (Record<Type>) {
    return record_from<Type>(value);
  } else if constexpr (std::is_enum_v<Type>) {
    return member_from<Type>(value);
  } else if constexpr (std::is_same_v<Type, Argument>) {
    return argument_from(value);
  } else if constexpr (std::is_same_v<Type, Number>) {
    return number_from(value);
  } else if constexpr (std::is_same_v<Type, Callback>) {
    return callback_from(value);
  } else if constexpr (std::is_same_v<Type, std::chrono::nanoseconds>) {
    return time_from(value.cast<double>());
  } else if constexpr (std::is_pointer_v<Type>) {
    return reinterpret_cast<Type>(value.cast<std::uintptr_t>());
  } else if constexpr (std::is_same_v<Type, Bytes>) {
    const auto text = value.cast<std::string>();
    const auto bytes = std::as_bytes(std::span(text));
    return {bytes.begin(), bytes.end()};
  } else if constexpr (is_a<Type, std::optional>) {
    return value.is_none() ? Type() : Type(from_python<typename Type::value_type>(value));
  } else if constexpr (is_a<Type, std::vector>) {
    Type items;
    for (const py::object& item : value.cast<std::vector<py::object>>()) {
      items.push_back(from_python<typename Type::value_type>(item));
    }
    return items;
  } else {
    return value.cast<Type>();
  }
}

template <typename Type>
py::object to_python(Type& value) {
  if constexpr (Record<Type>) {
    return std::apply(
        [](auto&... fields) { return python_class(python_name<Type>)(to_python(fields)...); },
        fields_of(value));
  } else if constexpr (std::is_enum_v<Type>) {
    return member_of(value);
  } else if constexpr (std::is_same_v<Type, Argument>) {
    return std::visit([](auto& argument) { return to_python(argument); }, value);
  } else if constexpr (std::is_same_v<Type, Number>) {
    // A float would not hold every 64-bit integer.
    const bool is_large = std::abs(value) > 0x1p53 && value >= INT64_MIN && value <= UINT64_MAX;
    return !is_large   ? py::cast(static_cast<double>(value))
           : value < 0 ? py::cast(static_cast<std::int64_t>(value))
                       : py::cast(static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<Type, std::chrono::nanoseconds>) {
    return py::cast(std::chrono::duration<double>(value).count());
  } else if constexpr (std::is_same_v<Type, Callback> || std::is_pointer_v<Type>) {
    // A spec has neither.
    return py::none();
  } else if constexpr (std::is_same_v<Type, Bytes>) {
    return py::bytes(reinterpret_cast<const char*>(value.data()), value.size());
  } else if constexpr (is_a<Type, std::optional>) {
    return value ? to_python(*value) : py::none();
  } else if constexpr (is_a<Type, std::vector>) {
    py::list items;
    for (auto& item : value) {
      items.append(to_python(item));
    }
    return items;
  } else {
    return py::cast(value);
  }
}

}  // namespace

py::object python_class(const char* name) {
  return py::module_::import("tactus").attr(name);
}

SharedFunction::SharedFunction(py::handle function)
    : function_(new py::object(py::reinterpret_borrow<py::object>(function)),
                [](py::object* object) {
                  const py::gil_scoped_acquire gil;
                  delete object;
                }) {}

LoopDescription loop_from(py::handle description) {
  return record_from<LoopDescription>(description);
}

TaskSetDescription tasks_from(py::handle description) {
  return record_from<TaskSetDescription>(description);
}

std::chrono::nanoseconds time_from(double seconds) {
  constexpr double longest = 9e9;
  if (std::isnan(seconds) || std::abs(seconds) > longest) {
    throw Error(std::to_string(seconds) + " is no time in seconds");
  }
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

// A binary is no text, and the work's defaults are Python's own.
py::object object_of(LoopDescription description) {
  const std::string binary = std::exchange(description.binary, "");
  py::object loop = to_python(description);
  loop.attr("binary") = py::bytes(binary);
  loop.attr("work") = python_class(python_name<WorkDescription>)();
  return loop;
}

py::object object_of(TaskSetDescription description) {
  std::vector<LoopDescription> loops;
  loops.reserve(description.tasks.size());
  for (TaskDescription& task : description.tasks) {
    loops.push_back(std::exchange(task.loop, {}));
  }
  py::object set = to_python(description);
  auto loop = loops.begin();
  for (const py::handle task : set.attr("tasks")) {
    task.attr("loop") = object_of(std::move(*loop++));
  }
  return set;
}

py::object object_of(LoopStatistics statistics) {
  return to_python(statistics);
}

py::object object_of(TechniqueComparison comparison) {
  return to_python(comparison);
}

py::object object_of(std::vector<Sample> samples) {
  return to_python(samples);
}

py::object object_of(std::vector<TaskAnalysis> analysis) {
  return to_python(analysis);
}

}  // namespace tactus::python

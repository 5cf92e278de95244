// The package's native half. Whatever may wait does so without the GIL.

#include <pybind11/stl.h>

#include "apps/python/conversion.hpp"
#include "apps/python/dlpack.hpp"

namespace tactus::python {
namespace {

/// The result keeps `self`, or the first argument, alive.
using KeepsSelf = py::keep_alive<0, 1>;

auto without_gil(auto work) {
  const py::gil_scoped_release released;
  return work();
}

/// The engine cannot take an exception in the middle of a step, so it is printed.
template <typename... Arguments>
std::function<void(const Arguments&...)> reporting_errors(py::handle function) {
  if (function.is_none()) {
    return {};
  }
  return [shared = SharedFunction(function)](const Arguments&... arguments) {
    try {
      shared(arguments...);
    } catch (const Error& error) {
      if (ExclusiveUse::interruption != nullptr && *ExclusiveUse::interruption) {
        return;
      }
      const py::gil_scoped_acquire gil;
      PyErr_SetString(python_class("Error").ptr(), error.what());
      PyErr_WriteUnraisable(nullptr);
    }
  };
}

using SharedUse = std::shared_ptr<ExclusiveUse>;

struct BoundPorts {
  Ports ports;
  SharedUse use;
};

struct BoundLoop : BoundPorts {
  PreparedLoop loop;
};

struct BoundTasks {
  PreparedTasks tasks;
  SharedUse use;
};

/// A run that can be ended before Python drops it, and that refuses a second thread.
template <typename Running>
class Run {
 public:
  Run(auto& prepared, SharedUse use)
      : running_((*use)([&] { return std::make_unique<Running>(prepared.start()); })),
        use_(std::move(use)) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  ~Run() {
    try {
      stop();
    } catch (...) {
      // An interruption of a last callback, with no call left to raise it in.
      PyErr_SetInterrupt();
    }
  }

  Running& get() const {
    if (!running_) {
      throw Error("the run has ended");
    }
    return *running_;
  }

  /// The GIL guards `is_in_use_`.
  auto use(auto work) {
    Running& running = get();
    check_is_free();
    is_in_use_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> in_use(&is_in_use_,
                                                        [](bool* flag) { *flag = false; });
    return (*use_)([&] { return work(running); });
  }

  void stop() {
    check_is_free();
    std::unique_ptr<Running> ending = std::move(running_);
    (*use_)([&] { ending.reset(); });
  }

 private:
  void check_is_free() const {
    if (is_in_use_) {
      throw Error("the run is in use, by another thread or by the call that this callback is in");
    }
  }

  std::unique_ptr<Running> running_;
  SharedUse use_;
  bool is_in_use_ = false;
};

template <typename Running>
py::class_<Run<Running>> add_run(py::module_& module, const char* name) {
  using Self = Run<Running>;
  return py::class_<Self>(module, name)
      .def("resynchronise", [](Self& run) { run.use(std::mem_fn(&Running::resynchronise)); })
      .def("refusals", [](Self& run) { return run.get().refusals(); })
      .def("stop", &Self::stop)
      .def("__enter__", [](py::object run) { return run; })
      .def("__exit__", [](Self& run, const py::args& /*exception*/) { run.stop(); });
}

/// With its own copy of the reason, which in C++ lasts only as long as the loop.
struct Result : StepResult {
  explicit Result(const StepResult& result)
      : StepResult(result), reason_text(result.ok() ? "" : result.reason) {}

  std::string reason_text;
};

py::object reason_of(const Result& result) {
  // A long reason may have been cut in the middle of a character.
  return result.ok() ? py::none()
                     : py::bytes(result.reason_text).attr("decode")("utf-8", "replace");
}

void add_runs(py::module_& module) {
  py::class_<Result>(module, "StepResult")
      .def("ok", [](const Result& result) { return result.ok(); })
      .def_property_readonly("failed_call", [](const Result& result) { return result.failed_call; })
      .def_property_readonly("reason", reason_of)
      .def_property_readonly("missed_deadline",
                             [](const Result& result) { return result.missed_deadline; })
      .def_property_readonly("latency",
                             [](const Result& result) {
                               return std::chrono::duration<double>(result.latency).count();
                             })
      .def_property_readonly("outputs",
                             [](const Result& result) { return member_of(result.outputs); })
      .def_property_readonly("age", [](const Result& result) { return result.age; })
      .def("__repr__", [](py::handle result) {
        return py::str(
                   "StepResult(outputs={0.outputs}, age={0.age}, latency={0.latency}, "
                   "missed_deadline={0.missed_deadline}, reason={0.reason!r})")
            .format(result);
      });

  using LoopRun = Run<RunningLoop>;
  add_run<RunningLoop>(module, "RunningLoop")
      .def("await_release", [](LoopRun& run) { run.use(std::mem_fn(&RunningLoop::await_release)); })
      .def("step", [](LoopRun& run) { return Result(run.use(std::mem_fn(&RunningLoop::step))); })
      .def(
          "step_at",
          [](LoopRun& run, double arrival) {
            const std::chrono::steady_clock::time_point time(time_from(arrival));
            return Result(run.use([&](RunningLoop& running) { return running.step_at(time); }));
          },
          py::arg("arrival"), "`arrival` is a value of time.monotonic().")
      .def("statistics", [](LoopRun& run) { return object_of(run.get().statistics()); });

  add_run<RunningTasks>(module, "RunningTasks")
      .def(
          "run_for",
          [](Run<RunningTasks>& run, double duration) {
            const std::chrono::nanoseconds time = time_from(duration);
            return Result(run.use([&](RunningTasks& running) { return running.run_for(time); }));
          },
          py::arg("duration"));
}

struct View {
  std::span<std::byte> bytes;
};

/// Of a contiguous array.
std::span<std::byte> bytes_of(const py::buffer_info& array) {
  return {static_cast<std::byte*>(array.ptr),
          static_cast<std::size_t>(array.size * array.itemsize)};
}

std::vector<Sample> take_all_samples(Ports& ports) {
  std::vector<Sample> samples;
  for (Sample sample; ports.take_samples({&sample, 1}) == 1;) {
    samples.push_back(sample);
  }
  return samples;
}

void add_ports(py::module_& module) {
  py::class_<View>(module, "View", py::buffer_protocol()).def_buffer([](const View& view) {
    return py::buffer_info(reinterpret_cast<std::uint8_t*>(view.bytes.data()),
                           static_cast<py::ssize_t>(view.bytes.size()));
  });
  py::class_<BoundPorts>(module, "Ports")
      .def(
          "bytes",
          [](BoundPorts& self, std::string_view name, py::handle role, py::handle type) {
            return View{
                self.ports.bytes(name, member_from<Role>(role), member_from<ElementType>(type))};
          },
          KeepsSelf())
      .def(
          "fallback_bytes",
          [](BoundPorts& self, std::string_view name, py::handle type) {
            return View{self.ports.fallback_bytes(name, member_from<ElementType>(type))};
          },
          KeepsSelf())
      .def("device_side",
           [](BoundPorts& self, std::string_view name) {
             return reinterpret_cast<std::uintptr_t>(self.ports.device_side(name));
           })
      .def("read_state",
           [](BoundPorts& self, std::string_view name, py::handle type, const py::buffer& to) {
             const auto element = member_from<ElementType>(type);
             const py::buffer_info array = to.request(true);
             (*self.use)([&] { self.ports.read_state_bytes(name, element, bytes_of(array)); });
           })
      .def("write_state",
           [](BoundPorts& self, std::string_view name, py::handle type, const py::buffer& values) {
             const auto element = member_from<ElementType>(type);
             const py::buffer_info array = values.request();
             (*self.use)([&] { self.ports.write_state_bytes(name, element, bytes_of(array)); });
           })
      .def("reset_state", [](BoundPorts& self) { (*self.use)([&] { self.ports.reset_state(); }); })
      .def("set_fallback",
           [](BoundPorts& self, py::handle fallback) {
             self.ports.set_fallback(reporting_errors<>(fallback));
           })
      // With the GIL, which keeps the ring to one reader.
      .def("save_samples",
           [](BoundPorts& self, const std::string& path) { self.ports.save_samples(path); })
      .def("take_samples", [](BoundPorts& self) { return object_of(take_all_samples(self.ports)); })
      .def("statistics", [](BoundPorts& self) { return object_of(self.ports.statistics()); });
}

void add_prepared(py::module_& module) {
  py::class_<BoundLoop, BoundPorts>(module, "PreparedLoop")
      .def("technique", [](BoundLoop& self) { return member_of(self.loop.technique()); })
      .def("technique_reason", [](BoundLoop& self) { return self.loop.technique_reason(); })
      .def(
          "start",
          [](BoundLoop& self) { return std::make_unique<Run<RunningLoop>>(self.loop, self.use); },
          KeepsSelf());
  py::class_<BoundTasks>(module, "PreparedTasks")
      .def(
          "ports",
          [](BoundTasks& self, std::string_view task) {
            return BoundPorts{self.tasks.ports(task), self.use};
          },
          KeepsSelf())
      .def("set_callbacks",
           [](BoundTasks& self, std::string_view task, py::handle release, py::handle result) {
             std::function<void(const StepResult&)> on_result;
             if (const auto report = reporting_errors<Result>(result)) {
               on_result = [report](const StepResult& step) { report(Result(step)); };
             }
             self.tasks.set_callbacks(task, reporting_errors<>(release), on_result);
           })
      .def("analysis", [](BoundTasks& self) { return object_of(self.tasks.analysis()); })
      .def("is_admitted", [](BoundTasks& self) { return self.tasks.is_admitted(); })
      .def(
          "start",
          [](BoundTasks& self) {
            return std::make_unique<Run<RunningTasks>>(self.tasks, self.use);
          },
          KeepsSelf());
}

void add_functions(py::module_& module) {
  using KeepsSecond = py::keep_alive<0, 2>;
  module.def("load_loop", [](const std::string& path) { return object_of(load_loop(path)); });
  module.def("load_tasks", [](const std::string& path) { return object_of(load_tasks(path)); });
  module.def(
      "prepare",
      [](py::handle description, py::handle /*kept*/) {
        const LoopDescription loop = loop_from(description);
        const PreparedLoop prepared = without_gil([&] { return prepare(loop); });
        return BoundLoop{{prepared, std::make_shared<ExclusiveUse>()}, prepared};
      },
      KeepsSecond());
  module.def(
      "prepare_tasks",
      [](py::handle description, py::handle /*kept*/) {
        const TaskSetDescription set = tasks_from(description);
        return BoundTasks{without_gil([&] { return prepare_tasks(set); }),
                          std::make_shared<ExclusiveUse>()};
      },
      KeepsSecond());
  module.def("compare_techniques",
             [](py::handle description, std::uint64_t steps, double most_time) {
               const LoopDescription loop = loop_from(description);
               const std::chrono::nanoseconds time = time_from(most_time);
               return object_of(without_gil([&] { return compare_techniques(loop, steps, time); }));
             });
}

void translate_errors(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const DeadlineError& error) {
    PyErr_SetString(python_class("DeadlineError").ptr(), error.what());
  } catch (const Error& error) {
    PyErr_SetString(python_class("Error").ptr(), error.what());
  }
}

}  // namespace
}  // namespace tactus::python

PYBIND11_MODULE(_native, module) {
  using namespace tactus::python;
  py::register_local_exception_translator(translate_errors);
  add_runs(module);
  add_ports(module);
  add_prepared(module);
  add_functions(module);
  add_dlpack_functions(module);
}

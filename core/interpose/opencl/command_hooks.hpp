#pragma once

// Turns every OpenCL call that enqueues work on memory into a neutral Command.

#include <tuple>

#include "core/interpose/opencl/kernel_hooks.hpp"

namespace tactus::opencl {

struct WaitList {
  cl_uint count = 0;
  const cl_event* events = nullptr;
  /// Where the program wants the command's own event, or null.
  const cl_event* made = nullptr;
  /// Where it wants none, a stage may ask for one here.
  cl_event* own_event = nullptr;
};

/// `Stage` has these static members:
///   next()        the table below it
///   kernels()     its KernelTable
///   lose_track()  called when a command's uses may have been missed
///   submit(command, waits, enqueue)
///                 must call enqueue(waits) once, with the same or a longer list; that makes the
///                 real call and returns whether the driver accepted it
/// A stage that hands out stand-ins also has translate(memory), which gives the handle for the
/// driver. Its `submit` gives a code, and may refuse a command with one and not enqueue it.
template <typename Stage>
class CommandHooks {
 public:
#define TACTUS_ROUTE(call, describer) route<&Dispatch::call, describer>(table.call, #call)
  static void install(Dispatch& table) {
    KernelHooks<Stage>::install(table);
    TACTUS_ROUTE(clEnqueueNDRangeKernel, Launch);
    TACTUS_ROUTE(clEnqueueTask, Launch);
    install_without_kernels(table);
  }

  /// For a stage that follows kernels by itself, and has no KernelTable.
  static void install_without_kernels(Dispatch& table) {
    TACTUS_ROUTE(clEnqueueReadBuffer, LinearTransfer<Access::read>);
    TACTUS_ROUTE(clEnqueueReadBufferRect, Transfer<Access::read>);
    TACTUS_ROUTE(clEnqueueReadImage, Transfer<Access::read>);
    TACTUS_ROUTE(clEnqueueWriteBuffer, LinearTransfer<Access::write>);
    TACTUS_ROUTE(clEnqueueWriteBufferRect, Transfer<Access::write>);
    TACTUS_ROUTE(clEnqueueWriteImage, Transfer<Access::write>);
    TACTUS_ROUTE(clEnqueueCopyBuffer, LinearCopy);
    TACTUS_ROUTE(clEnqueueCopyBufferRect, Copy);
    TACTUS_ROUTE(clEnqueueCopyImage, Copy);
    TACTUS_ROUTE(clEnqueueCopyImageToBuffer, Copy);
    TACTUS_ROUTE(clEnqueueCopyBufferToImage, Copy);
    TACTUS_ROUTE(clEnqueueFillBuffer, LinearFill);
    TACTUS_ROUTE(clEnqueueFillImage, Fill);
    TACTUS_ROUTE(clEnqueueMapBuffer, Map);
    TACTUS_ROUTE(clEnqueueMapImage, Map);
    TACTUS_ROUTE(clEnqueueUnmapMemObject, Unmap);
    TACTUS_ROUTE(clEnqueueMigrateMemObjects, Migrate);
    TACTUS_ROUTE(clEnqueueNativeKernel, NativeLaunch);
    TACTUS_ROUTE(clEnqueueSVMMemcpy, SvmCopy);
    TACTUS_ROUTE(clEnqueueSVMMemFill, Fill);
    TACTUS_ROUTE(clEnqueueSVMMap, SvmMap);
    TACTUS_ROUTE(clEnqueueSVMUnmap, Unmap);
    TACTUS_ROUTE(clEnqueueSVMMigrateMem, Migrate);
#undef TACTUS_ROUTE
  }

 private:
  static Use use(cl_mem memory, Access access) {
    return {memory, access, false};
  }

  static Use use(const void* address, Access access) {
    return {address, access, true};
  }

  template <typename Memory>
  static void use_all(Command& command, cl_uint count, const Memory* list, Access access) {
    for (cl_uint index = 0; list != nullptr && index < count; ++index) {
      command.uses.push_back(use(list[index], access));
    }
  }

  // Each describer takes a call's arguments after the queue, and ignores those that it does not
  // need.

  template <Access Direction>
  struct Transfer {
    static void describe(Command& command, cl_mem memory, cl_bool blocking, auto... /*rest*/) {
      command.blocking = blocking != CL_FALSE;
      command.kind = Direction == Access::write ? CommandKind::upload : CommandKind::download;
      command.uses = {use(memory, Direction)};
    }
  };

  struct Copy {
    static void describe(Command& command, auto from, auto to, auto... /*rest*/) {
      command.kind = CommandKind::copy;
      command.uses = {use(from, Access::read), use(to, Access::write)};
    }
  };

  struct Fill {
    static void describe(Command& command, auto memory, auto... /*rest*/) {
      command.kind = CommandKind::fill;
      command.uses = {use(memory, Access::write)};
    }
  };

  template <Access Direction>
  struct LinearTransfer {
    static void describe(Command& command, cl_mem memory, cl_bool blocking, std::size_t offset,
                         std::size_t bytes, const void* host, auto... /*rest*/) {
      Transfer<Direction>::describe(command, memory, blocking);
      command.run = {offset, bytes, host};
    }
  };

  struct LinearCopy {
    static void describe(Command& command, cl_mem from, cl_mem to, std::size_t /*from_offset*/,
                         std::size_t offset, std::size_t bytes, auto... /*rest*/) {
      Copy::describe(command, from, to);
      command.run = {offset, bytes};
    }
  };

  struct LinearFill {
    static void describe(Command& command, cl_mem memory, const void* /*pattern*/,
                         std::size_t /*pattern_bytes*/, std::size_t offset, std::size_t bytes,
                         auto... /*rest*/) {
      Fill::describe(command, memory);
      command.run = {offset, bytes};
    }
  };

  struct Map {
    static void describe(Command& command, auto memory, cl_bool blocking, cl_map_flags flags,
                         auto... /*rest*/) {
      command.kind = CommandKind::map;
      command.blocking = blocking != CL_FALSE;
      command.uses = {use(memory, flags == CL_MAP_READ ? Access::read : Access::read_write)};
    }
  };

  struct Unmap {
    static void describe(Command& command, auto memory, auto... /*rest*/) {
      command.kind = CommandKind::unmap;
      command.uses = {use(memory, Access::none)};
    }
  };

  struct Migrate {
    static void describe(Command& command, cl_uint count, const auto* list, auto... /*rest*/) {
      use_all(command, count, list, Access::none);
    }
  };

  struct Launch {
    static void describe(Command& command, cl_kernel kernel, auto... /*rest*/) {
      Stage::kernels().describe(kernel, command);
    }
  };

  struct NativeLaunch {
    static void describe(Command& command, auto /*function*/, void* /*arguments*/,
                         std::size_t /*size*/, cl_uint count, const cl_mem* list,
                         auto... /*rest*/) {
      command.kind = CommandKind::launch;
      use_all(command, count, list, Access::read_write);
    }
  };

  struct SvmCopy {
    static void describe(Command& command, cl_bool blocking, void* to, const void* from,
                         auto... /*rest*/) {
      command.blocking = blocking != CL_FALSE;
      Copy::describe(command, from, to);
    }
  };

  struct SvmMap {
    static void describe(Command& command, cl_bool blocking, cl_map_flags flags, void* address,
                         auto... /*rest*/) {
      Map::describe(command, address, blocking, flags);
    }
  };

  static bool accepted(cl_int code) {
    return code == CL_SUCCESS;
  }

  static bool accepted(const void* mapping) {
    return mapping != nullptr;
  }

  static constexpr bool translates() {
    return requires(cl_mem memory) { Stage::translate(memory); };
  }

  template <typename Argument>
  static void translate(Argument& argument, const Command& command, std::vector<cl_mem>& list) {
    if constexpr (std::is_same_v<Argument, cl_mem>) {
      argument = Stage::translate(argument);
    } else if constexpr (std::is_same_v<Argument, const cl_mem*>) {
      // A call that has a list uses just that.
      for (std::size_t index = 0; index < list.size(); ++index) {
        list[index] =
            Stage::translate(static_cast<cl_mem>(const_cast<void*>(command.uses[index].memory)));
      }
      argument = list.empty() ? argument : list.data();
    }
  }

  template <auto Slot, typename Describer, typename Result, typename... Arguments>
  static void route(Result (*&slot)(cl_command_queue, Arguments...), const char* call) {
    static const char* name = nullptr;
    name = call;
    slot = [](cl_command_queue queue, Arguments... arguments) {
      UseSpace space;
      Command command;
      command.name = name;
      command.queue = queue;
      space.lend_to(command.uses);
      if (!attempt([&] { Describer::describe(command, arguments...); })) {
        Stage::lose_track();
      }
      // Every such call ends with the wait list's length, the list and the event; a map call adds
      // a place for its error code.
      constexpr std::size_t list_index = sizeof...(Arguments) - (std::is_pointer_v<Result> ? 3 : 2);
      std::tuple<cl_command_queue, Arguments...> forwarded(queue, arguments...);
      cl_uint& wait_count = std::get<list_index>(forwarded);
      const cl_event*& wait_events = std::get<list_index + 1>(forwarded);
      const WaitList given{wait_count, wait_events, std::get<list_index + 2>(forwarded)};
      Result result{};
      const auto enqueue = [&](WaitList waits) {
        wait_count = waits.count;
        wait_events = waits.events;
        if (waits.own_event != nullptr) {
          std::get<list_index + 2>(forwarded) = waits.own_event;
        }
        std::vector<cl_mem> list;
        if constexpr (translates()) {
          list.resize((std::is_same_v<Arguments, const cl_mem*> || ...) ? command.uses.size() : 0);
          std::apply([&](auto&... each) { (translate(each, command, list), ...); }, forwarded);
        }
        result = std::apply(Stage::next().*Slot, forwarded);
        return accepted(result);
      };
      if constexpr (!translates()) {
        Stage::submit(command, given, enqueue);
      } else if (const cl_int refusal = Stage::submit(command, given, enqueue);
                 refusal != CL_SUCCESS) {
        if constexpr (!std::is_pointer_v<Result>) {
          result = refusal;
        } else if (cl_int* const code = std::get<sizeof...(Arguments)>(forwarded)) {
          *code = refusal;
        }
      }
      return result;
    };
  }
};

}  // namespace tactus::opencl

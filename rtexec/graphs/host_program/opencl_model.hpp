#pragma once

// What OpenCL's calls do, to values that are only partly known. Every call succeeds.

#include "core/formats/host_program.hpp"
#include "rtexec/graphs/host_program/memory.hpp"

namespace tactus::host {

class OpenclModel {
 public:
  using Arguments = std::vector<Value>;

  explicit OpenclModel(Program& program) : program_(program) {}

  /// Nothing for a call that has no bearing on the graph.
  std::optional<Value> call(const std::string& name, const Arguments& arguments, Memory& memory);
  /// For code that is not followed, and may give any commands.
  void add_unknown_commands(const std::string& name);

  /// Of the call that is being made.
  std::string call_place;
  /// While it is above 0, calls change the memory but give no commands.
  int muting = 0;
  /// The options of each program whose source is not a constant.
  std::set<std::string> options_without_source;

 private:
  struct Object {
    /// A kernel's name, or a program's source.
    std::optional<std::string> text;
    std::optional<std::size_t> buffer;
    /// Of a kernel.
    std::int64_t arguments = 0;
  };

  Value make(Object object);
  Value make_buffer(const std::string& name, const Arguments& arguments, const Memory& memory);
  Value make_program(const Arguments& arguments, const Memory& memory);
  std::optional<Value> create(const std::string& name, const Arguments& arguments, Memory& memory);
  void build(const Arguments& arguments, const Memory& memory);
  void set_argument(const Value& kernel, const Value& index, const Value& value, Memory& memory);
  Use use_of(const Value& value, bool reads, bool writes) const;
  void describe_launch(const Value& kernel, const Memory& memory, Command& command) const;
  void describe_transfer(const Arguments& arguments, Command& command);
  Command describe(const std::string& name, const Arguments& arguments, const Memory& memory);
  void add_waits(const Value& count, const Value& list, const Memory& memory, Command& command);
  Value enqueue(const std::string& name, Arguments arguments, Memory& memory);
  void add(Command command);

  Program& program_;
  std::vector<Object> objects_;
  /// Each array of the host's gets a range of addresses of its own.
  std::map<Address, std::uint64_t> host_arrays_;
  /// Whether an argument has been set where we could not see.
  bool has_lost_arguments_ = false;
};

}  // namespace tactus::host

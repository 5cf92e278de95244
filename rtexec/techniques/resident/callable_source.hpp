#pragma once

// Turns a user's kernels into functions that the resident kernel can call for any work-item of any
// range. Each function that asks where it is gets a first parameter, `tactus_at`, which our id
// functions read in place of the device's own ids. A kernel's `__local` variables move into a
// structure, since only a kernel may declare them. What the rewriting misses does not compile.

#include "rtexec/step/work/word_reach.hpp"

namespace tactus::rtexec {

class CallableSource {
 public:
  /// The source must outlive it.
  explicit CallableSource(std::string_view source, std::string_view build_options = "");

  /// Whether its work-items may work together, through barriers or local memory. In doubt, yes.
  bool cooperates(const std::string& kernel) const;
  /// If so it takes a pointer to a `tactus_locals_KERNEL` after `tactus_at`.
  bool has_local_variables(const std::string& kernel) const;
  /// Whether the kernel only reads and writes elements through that pointer, so that it may point
  /// into local memory instead.
  bool only_indexes(const std::string& kernel, std::size_t parameter) const;

  /// `moved` are the parameters, by kernel and place, that are to point into local memory.
  std::string write(const std::set<std::pair<std::string, std::size_t>>& moved) const;

 private:
  using Names = WordReach::Names;

  /// Throws if the text does not spell the kernel out.
  const device::FunctionText& find_kernel(const std::string& name) const;
  /// Whether some barrier stands where its users cannot be traced.
  bool hides_cooperation(std::string_view build_options) const;
  bool is_qualifier(std::size_t place, std::string_view name) const;
  /// The first and last token of each declaration.
  std::vector<std::pair<std::size_t, std::size_t>> local_variables(
      const device::FunctionText& kernel) const;
  void demote(const device::FunctionText& kernel, device::SourceEdits& edits) const;
  void check_movable(const device::FunctionText& kernel, std::string_view variable,
                     std::size_t declaration) const;
  void move_local_variables(const device::FunctionText& kernel, device::SourceEdits& edits) const;
  void keep_line_numbers(device::SourceEdits& edits) const;
  void pass_place(device::SourceEdits& edits) const;

  std::string_view source_;
  device::Tokens tokens_;
  bool is_cuda_;
  std::vector<device::FunctionText> functions_;
  WordReach reach_;
  bool hides_cooperation_;
};

}  // namespace tactus::rtexec

#pragma once

#include <gmock/gmock.h>

#include "core/base/arithmetic.hpp"
#include "core/formats/profile_file.hpp"
#include "core/formats/trace_file.hpp"
#include "memtrace/record/content_digest.hpp"
#include "memtrace/record/opencl_stage.hpp"
#include "memtrace/report/report.hpp"
#include "tests/unit/files.hpp"

namespace tactus::memtrace {

using Bytes = std::vector<char>;

/// Acts out a program's calls to a recorder.
class Findings : public testing::Test {
 protected:
  Findings() {
    std::filesystem::create_directory(trace::parts_folder(path_));
    recorder_ = new Recorder({trace::parts_folder(path_)});
    recorder_->context_made(this, {.device_name = "test", .devices = 1});
  }

  Handle make(std::uint64_t bytes = 2 * mib, bool read_only = false, Handle parent = nullptr) {
    const auto memory = reinterpret_cast<Handle>(++handles_);
    recorder_->allocated(
        {.memory = memory,
         .context = this,
         .parent = {parent},
         .size_bytes = bytes,
         .storage = parent == nullptr ? trace::Storage::device : trace::Storage::parent,
         .kernel_access = read_only ? trace::KernelAccess::read_only : trace::KernelAccess::any,
         .lap = {.call_ns = 10}});
    return memory;
  }

  void release(std::initializer_list<Handle> buffers) {
    for (const Handle buffer : buffers) {
      recorder_->destroyed(recorder_->released(buffer));
    }
  }

  void launch(std::initializer_list<Handle> buffers, const char* name = "kernel") {
    Command command{name, CommandKind::launch};
    for (const Handle buffer : buffers) {
      command.uses.push_back({buffer});
    }
    recorder_->enqueued(command);
  }

  void transfer(CommandKind kind, Handle buffer, const Bytes& host, std::uint64_t offset = 0,
                Handle queue = nullptr) {
    const Command command{
        .name = "transfer",
        .kind = kind,
        .queue = queue,
        .uses = {{buffer, kind == CommandKind::upload ? Access::write : Access::read}},
        .run = {offset, host.size(), host.data()}};
    recorder_->enqueued(command, {{.call_ns = 100}, digest_if_repeated(command)});
  }

  void upload(Handle buffer, const Bytes& host, std::uint64_t offset = 0) {
    transfer(CommandKind::upload, buffer, host, offset);
  }

  void download(Handle buffer, const Bytes& host) {
    transfer(CommandKind::download, buffer, host);
  }

  Recorder& recorder() {
    return *recorder_;
  }

  const Report& report() {
    recorder_->process_exits();
    return report_.emplace(path_, [this](const auto&... /*any*/) { return &profile_; });
  }

  /// Summed over the call sites.
  Tally at_stake(FindingKind kind) {
    Tally total;
    for (const Finding& finding : report().findings) {
      total += finding.kind == kind ? finding.at_stake : Tally{};
    }
    return total;
  }

  bool finds(FindingKind kind) {
    return at_stake(kind).count > 0;
  }

  Bytes ones = Bytes(1000, 1);
  Bytes twos = Bytes(1000, 2);

 private:
  TemporaryDirectory folder_;
  Path path_ = folder_.path() / "trace";
  Profile profile_ = load_profiles(sample("v1.profile")).front();
  std::uintptr_t handles_ = 0;
  Recorder* recorder_;  // Never destroyed, as in the injected library.
  std::optional<Report> report_;
};

}  // namespace tactus::memtrace

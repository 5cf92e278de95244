#pragma once

#include "core/interpose/cuda/call.hpp"
#include "core/interpose/cuda/driver_facts.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// Makes each call of the CUDA driver, and records what it meant. A refused call leaves no record.
class CudaStage final : public cuda::Stage {
 public:
  CudaStage(Recorder& recorder, cuda::FindFunction find) : recorder_(recorder), facts_(find) {}

  cuda::Result serve(const cuda::Call& call) override;

  void note_unknown_version(const cuda::Entry& entry) override {
    if (!cuda::matters_only_to_a_pool(entry.meaning)) {
      recorder_.unknown_call(entry.name);
    }
  }

  void note_unknown_function(const char* name) override {
    recorder_.unknown_call(name);
  }

 private:
  cuda::Result allocate(const cuda::Call& call, MemoryKind kind);
  cuda::Result free(const cuda::Call& call, MemoryKind kind);
  cuda::Result transfer(const cuda::Call& call);
  void note_escape(const cuda::Call& call, int argument);
  void note_lifetimes(const cuda::Call& call);
  void note_success(const cuda::Call& call);

  Recorder& recorder_;
  cuda::DriverFacts facts_;
};

}  // namespace tactus::memtrace

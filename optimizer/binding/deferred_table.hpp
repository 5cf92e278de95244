#pragma once

#include <map>
#include <unordered_map>

#include "core/interpose/events.hpp"
#include "optimizer/binding/history.hpp"
#include "optimizer/binding/mirror_pattern.hpp"
#include "optimizer/pool/opencl/services.hpp"

namespace tactus::optimizer {

/// A buffer that the program knows by a **stand-in**: a driver's buffer of one byte that no command
/// is ever given. The real buffer comes and goes behind it.
struct Deferred {
  cl_mem stand_in = nullptr;
  cl_context context = nullptr;
  cl_mem_flags flags = 0;
  std::uint64_t size_bytes = 0;
  History history;
  /// Set while it is, or may become, its host array.
  std::optional<MirrorPattern> mirror;

  cl_mem real = nullptr;
  /// Our reference to `real`. Sub-buffers and images keep that alive without it.
  Shared<cl_mem> hold;
  /// Set while `real` lies over the host array: the queue that its commands are on.
  Shared<cl_command_queue> sharing_queue;
  unsigned references = 1;
  /// Those, and one for each real buffer that the driver has not yet destroyed.
  unsigned stand_in_references = 1;
  int mappings = 0;
  bool has_children = false;
  bool is_spent = false;
};

/// The buffers that get their memory late. Call it without any mutex; never destroyed.
class DeferredTable {
 public:
  DeferredTable(const opencl::Dispatch& next, const opencl::Dispatch& unpooled, Ledger& ledger)
      : next_(next), unpooled_(unpooled), ledger_(ledger) {}

  /// Null, with `code` still CL_SUCCESS, if this request is not deferred.
  cl_mem create(cl_context context, cl_mem_flags flags, std::size_t size, void* contents,
                cl_int& code);
  cl_int retain(cl_mem memory);
  cl_int release(cl_mem memory);
  cl_int get_info(cl_mem memory, cl_mem_info key, std::size_t room, void* value, std::size_t* size);

  /// The real buffer for a stand-in. Any other handle is given back.
  cl_mem translate(cl_mem memory);
  /// The reverse, for one that has sub-buffers or images.
  cl_mem stand_in_for(cl_mem real);
  /// Gives it memory for good, and replaces it by the real buffer.
  cl_int bind_parent(cl_mem& memory);

  /// A command's buffers, which stay real for as long as this does.
  using Prepared = std::vector<std::pair<std::shared_ptr<Deferred>, Shared<cl_mem>>>;
  cl_int prepare(const Command& command, Prepared& prepared);
  void note_enqueued(const Command& command, const Prepared& prepared);

  /// For when taking a buffer apart from its array later might wait for ever.
  void stop_sharing();
  /// For when commands can reach the driver past us.
  void stop_deferring();

 private:
  std::shared_ptr<Deferred> find(Handle memory);
  cl_int retain_stand_in(Deferred& buffer);
  cl_int release_stand_in(cl_mem stand_in);
  cl_int adopt(Deferred& buffer, cl_mem real, cl_int code);
  cl_int bind(Deferred& buffer);
  cl_int prepare_one(Deferred& buffer, const Command& command);
  bool is_in_order(const Command& command) const;
  cl_int share(Deferred& buffer, const Command& command);
  cl_int unshare(Deferred& buffer);
  cl_int unshare_arrays_in(std::uint64_t start, std::uint64_t bytes, Handle except);
  void note_broken();

  const opencl::Dispatch next_;
  const opencl::Dispatch unpooled_;
  Ledger& ledger_;
  /// Guards the maps and every Deferred. It is never held across a driver call.
  GuestMutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Deferred>> buffers_;
  std::unordered_map<Handle, cl_mem> stand_ins_of_parents_;
  /// The start and end of each array that is shared, by stand-in.
  std::map<Handle, std::pair<std::uint64_t, std::uint64_t>> arrays_;
  /// See MirrorStep.
  std::unordered_map<std::uint64_t, std::uint64_t> waits_;
  std::atomic<bool> may_share_{true};
  std::atomic<bool> may_defer_{true};
};

}  // namespace tactus::optimizer

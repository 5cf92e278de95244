#pragma once

// What a call of the CUDA driver asks for, whichever function it came by. A request is made before
// the driver has seen the call, so what its pointers lead to may be read only after a success.

#include <cstring>
#include <variant>

#include "core/base/memory_kinds.hpp"
#include "core/interpose/cuda/abi.hpp"

namespace tactus::cuda {

/// An address on the host or a device, or a handle of virtual memory. The driver's functions take
/// some as pointers and some as integers.
class UnifiedAddress {
 public:
  UnifiedAddress(DevicePointer number) : number_(number) {}
  UnifiedAddress(const void* pointer) : number_(reinterpret_cast<std::uintptr_t>(pointer)) {}

  DevicePointer number() const {
    return number_;
  }

  void* pointer() const {
    return reinterpret_cast<void*>(number_);
  }

 private:
  DevicePointer number_;
};

/// The program's variable for an address that the call gives back.
class AddressOutput {
 public:
  AddressOutput(DevicePointer* variable) : variable_(variable) {}
  AddressOutput(void** variable) : variable_(variable) {}

  bool is_null() const {
    return variable_ == nullptr;
  }

  UnifiedAddress read() const {
    DevicePointer number = 0;
    std::memcpy(&number, variable_, sizeof number);
    return number;
  }

  void write(DevicePointer number) const {
    std::memcpy(variable_, &number, sizeof number);
  }

 private:
  void* variable_;
};

// Memory.

struct Allocate {
  MemoryKind kind;
  AddressOutput address;
  std::size_t bytes;
  /// Those of cuMemHostAlloc.
  unsigned host_flags = 0;
};

struct AllocatePitched {
  AddressOutput address;
  std::size_t* pitch;
  std::size_t width_bytes;
  std::size_t height;
  unsigned element_bytes;
};

struct RegisterHost {
  UnifiedAddress address;
  std::size_t bytes;
};

struct Free {
  /// It frees the kinds that have this as their `freed_as`.
  MemoryKind kind;
  UnifiedAddress address;
};

struct RetainHandle {
  AddressOutput handle;
};

struct ReleaseHandle {
  UnifiedAddress handle;
};

struct Map {
  UnifiedAddress address;
  std::size_t bytes;
  UnifiedAddress handle;
};

struct Unmap {
  UnifiedAddress address;
  std::size_t bytes;
};

/// Makes memory that Tactus does not follow, such as an array.
struct UntrackedAllocation {};
struct ImportMemory {};

/// Gives another process a handle to the memory.
struct ShareAddress {
  UnifiedAddress address;
};

/// Puts the address into a tensor map, through which kernels reach it.
struct DescribeTensor {
  UnifiedAddress address;
};

struct CreateTexture {
  const TextureResource* resource;
};

struct CreateMemoryPool {
  const MemoryPoolProperties* properties;
};

struct FindVariable {
  AddressOutput address;
};

// Work for a stream.

enum class Direction { upload, download, on_device, unstated };

struct Copy {
  Direction direction;
  UnifiedAddress to;
  UnifiedAddress from;
  std::size_t bytes;
};

struct Copy2d {
  const Copy2dShape* shape;
};

struct Copy3d {
  const Copy3dShape* shape;
};

/// A copy whose ends are not decoded.
struct OpaqueCopy {};

struct Fill {
  UnifiedAddress to;
  /// Zero for a fill that is not one run of bytes.
  std::size_t bytes;
};

struct Launch {
  Opaque kernel;
  void* const* arguments;
  /// May hold the arguments as one block, in place of the list.
  void* const* extra = nullptr;
  const LaunchSettings* settings = nullptr;
};

struct LaunchGraph {};
/// Work whose only effect is on the order of other work.
struct OrderStream {};
struct OtherWork {};

// Progress and streams.

struct SynchroniseStream {};
struct SynchroniseEvent {};

struct SynchroniseContext {
  /// Null for the current one.
  Opaque context = nullptr;
};

/// Shows how far the device has come, or takes away what work in flight may need.
struct Observe {};
/// Lets other processes follow the work.
struct ShareWork {};
struct DestroyStream {};
struct BeginCapture {};
struct EndCapture {};

struct SetStreamAttribute {
  int id;
};

// Contexts and modules.

struct DestroyContext {
  Opaque context;
};

struct RetainPrimaryContext {
  const Opaque* context;
  int device;
};

/// A release or a reset, after which the context may still be active.
struct ReleasePrimaryContext {
  int device;
};

/// After it, one context's work may use another's memory.
struct JoinContexts {};
struct UnloadModule {};

// Questions about an address.

struct QueryRange {
  UnifiedAddress address;
  DevicePointer* start;
  std::size_t* bytes;
};

struct QueryAttribute {
  UnifiedAddress address;
  int key;
  void* value;
};

struct QueryAttributes {
  UnifiedAddress address;
  unsigned count;
  const int* keys;
  void* const* values;
};

struct QueryHostFlags {
  UnifiedAddress address;
  unsigned* flags;
};

using Request =
    std::variant<Allocate, AllocatePitched, RegisterHost, Free, RetainHandle, ReleaseHandle, Map,
                 Unmap, UntrackedAllocation, ImportMemory, ShareAddress, DescribeTensor,
                 CreateTexture, CreateMemoryPool, FindVariable, Copy, Copy2d, Copy3d, OpaqueCopy,
                 Fill, Launch, LaunchGraph, OrderStream, OtherWork, SynchroniseStream,
                 SynchroniseEvent, SynchroniseContext, Observe, ShareWork, DestroyStream,
                 BeginCapture, EndCapture, SetStreamAttribute, DestroyContext, RetainPrimaryContext,
                 ReleasePrimaryContext, JoinContexts, UnloadModule, QueryRange, QueryAttribute,
                 QueryAttributes, QueryHostFlags>;

template <typename Type, typename... Choices>
concept OneOf = (std::is_same_v<Type, Choices> || ...);

template <typename Type>
concept Transfer = OneOf<Type, Copy, Copy2d, Copy3d, Fill>;

/// Requests that only give a stream something to do.
template <typename Type>
concept StreamWork =
    Transfer<Type> || OneOf<Type, OpaqueCopy, Launch, LaunchGraph, OrderStream, OtherWork>;

template <typename Type>
concept Synchronisation = OneOf<Type, SynchroniseStream, SynchroniseEvent, SynchroniseContext>;

template <typename Type>
concept ContextChange =
    OneOf<Type, DestroyContext, RetainPrimaryContext, ReleasePrimaryContext, UnloadModule>;

template <typename Type>
concept AddressQuery = OneOf<Type, QueryRange, QueryAttribute, QueryAttributes, QueryHostFlags>;

}  // namespace tactus::cuda

// A program for a real card, built by its test with nvcc. With the argument "cupti" it prints what
// CUPTI saw it do, as JSON.

#include <cuda.h>
#include <cuda_runtime.h>
#include <cupti.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

std::map<std::string, unsigned long> counts;

void check(int code, int line = __builtin_LINE()) {
  if (code != 0) {
    std::fprintf(stderr, "error %d at line %d\n", code, line);
    std::exit(3);
  }
}

void count(const CUpti_Activity* record) {
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    ++counts["launch"];
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    ++counts["fill"];
  } else if (record->kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) {
    ++counts["synchronise"];
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto way = reinterpret_cast<const CUpti_ActivityMemcpy5*>(record)->copyKind;
    const char* const unless_upload = way == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "download" : "copy";
    ++counts[way == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? "upload" : unless_upload];
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
    const auto* const memory = reinterpret_cast<const CUpti_ActivityMemory3*>(record);
    const bool is_made =
        memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
    ++counts[is_made ? "allocations" : "releases"];
    counts["bytes"] += is_made ? memory->bytes : 0;
  }
}

void start_cupti() {
  const auto give = [](std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
    *bytes = 1 << 20;
    *buffer = static_cast<std::uint8_t*>(std::malloc(*bytes));
    *most_records = 0;
  };
  const auto take = [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t,
                       std::size_t used) {
    CUpti_Activity* record = nullptr;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
      count(record);
    }
    std::free(buffer);
  };
  check(cuptiActivityRegisterCallbacks(give, take));
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMSET,
                          CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMORY2,
                          CUPTI_ACTIVITY_KIND_SYNCHRONIZATION}) {
    check(cuptiActivityEnable(kind));
  }
}

struct Span {
  int count;
  float* values;
};

template <int Term>
__global__ void add(Span span) {
  if (threadIdx.x < span.count) {
    span.values[threadIdx.x] += Term;
  }
}

void work() {
  constexpr std::size_t bytes = 1 << 16;
  float* device = nullptr;
  float* pitched = nullptr;
  float* managed = nullptr;
  float* ordered = nullptr;
  float* pinned = nullptr;
  std::size_t pitch = 0;
  std::vector<float> own(bytes);
  check(cudaMalloc(&device, bytes));  // site: device
  check(cudaMallocPitch(&pitched, &pitch, 400, 8));
  check(cudaMallocManaged(&managed, bytes));
  check(cudaMallocAsync(&ordered, bytes, nullptr));
  check(cudaMallocHost(&pinned, bytes));
  check(cudaMemcpy(device, own.data(), bytes, cudaMemcpyHostToDevice));
  check(cudaMemcpy2D(pitched, pitch, own.data(), 400, 400, 8, cudaMemcpyHostToDevice));
  check(cudaMemsetAsync(ordered, 0, bytes));
  for (int step = 0; step < 10; ++step) {
    for (float* values : {device, managed, ordered}) {
      add<1><<<1, 32>>>({32, values + step});
    }
    check(cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDefault));
    check(cudaStreamSynchronize(nullptr));
  }
  check(cudaMemcpy(device, ordered, bytes, cudaMemcpyDeviceToDevice));
  check(cudaMemcpy(own.data(), device, bytes, cudaMemcpyDeviceToHost));
  check(cudaFreeAsync(ordered, nullptr));
  check(cudaDeviceSynchronize());
  check(own[9] == 10 ? 0 : -1);
  check(cudaFreeHost(pinned));
  check(cudaFree(managed));
  check(cudaFree(pitched));
  check(cudaFree(device));
}

/// The kinds that CUPTI's memory records leave out.
void other_kinds() {
  constexpr std::size_t bytes = 2 << 20;
  std::vector<char> own(bytes);
  check(cudaHostRegister(own.data(), bytes, 0));
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  check(cuMemCreate(&handle, bytes, &properties, 0));
  check(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  check(cuMemMap(address, bytes, 0, handle, 0));
  check(cuMemRelease(handle));
  check(cuMemSetAccess(address, bytes, &access, 1));
  add<2><<<1, 32>>>({32, reinterpret_cast<float*>(address)});
  check(cudaDeviceSynchronize());
  check(cuMemUnmap(address, bytes));
  check(cudaHostUnregister(own.data()));
  void* gone_with_the_context = nullptr;
  check(cudaMalloc(&gone_with_the_context, bytes));
  check(cudaMemset(gone_with_the_context, 0, bytes));
  check(cudaDeviceReset());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "other_kinds") {
    other_kinds();
    return 0;
  }
  if (mode == "cupti") {
    start_cupti();
  }
  work();
  std::thread(work).join();
  if (mode == "cupti") {
    check(cuptiActivityFlushAll(1));
    const char* separator = "{";
    for (const auto& [name, number] : counts) {
      std::printf("%s\"%s\": %lu", separator, name.c_str(), number);
      separator = ", ";
    }
    std::puts("}");
  }
}

#pragma once

// Every function of the CUDA driver that is hooked.
//   ONE(name, symbol, version, meaning)
//   TWO(name, symbol, suffix, version, meaning, stream argument)
// cuGetProcAddress gives `symbol` for `name` at that version of CUDA. TWO has a twin, with the
// suffix, for programs in which each thread has a default stream of its own.
#define TACTUS_CUDA_HOOKS(ONE, TWO)                                                            \
  ONE(cuMemAlloc, cuMemAlloc_v2, 3020, allocate_device)                                        \
  ONE(cuMemAllocPitch, cuMemAllocPitch_v2, 3020, allocate_pitched)                             \
  ONE(cuMemAllocManaged, cuMemAllocManaged, 6000, allocate_managed)                            \
  ONE(cuMemAllocHost, cuMemAllocHost_v2, 3020, allocate_pinned)                                \
  ONE(cuMemHostAlloc, cuMemHostAlloc, 2020, allocate_pinned)                                   \
  ONE(cuMemHostRegister, cuMemHostRegister_v2, 6050, register_host)                            \
  ONE(cuMemCreate, cuMemCreate, 10020, allocate_virtual)                                       \
  ONE(cuMemFree, cuMemFree_v2, 3020, free_device)                                              \
  ONE(cuMemFreeHost, cuMemFreeHost, 2000, free_pinned)                                         \
  ONE(cuMemHostUnregister, cuMemHostUnregister, 4000, unregister_host)                         \
  ONE(cuMemRelease, cuMemRelease, 10020, release_handle)                                       \
  ONE(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, 11000, retain_handle)          \
  ONE(cuMemMap, cuMemMap, 10020, map)                                                          \
  ONE(cuMemUnmap, cuMemUnmap, 10020, unmap)                                                    \
  ONE(cuCtxSynchronize, cuCtxSynchronize, 2000, synchronise_context)                           \
  ONE(cuCtxSynchronize, cuCtxSynchronize_v2, 13000, synchronise_given_context)                 \
  ONE(cuEventSynchronize, cuEventSynchronize, 2000, synchronise_event)                         \
  ONE(cuIpcGetMemHandle, cuIpcGetMemHandle, 4010, share_address)                               \
  ONE(cuTensorMapEncodeTiled, cuTensorMapEncodeTiled, 12000, describe_tensor)                  \
  ONE(cuTensorMapEncodeIm2col, cuTensorMapEncodeIm2col, 12000, describe_tensor)                \
  ONE(cuTensorMapEncodeIm2colWide, cuTensorMapEncodeIm2colWide, 12080, describe_tensor)        \
  ONE(cuTensorMapReplaceAddress, cuTensorMapReplaceAddress, 12000, redirect_tensor)            \
  ONE(cuCtxDestroy, cuCtxDestroy_v2, 4000, destroy_context)                                    \
  ONE(cuCtxDetach, cuCtxDetach, 2000, destroy_context)                                         \
  ONE(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, retain_primary_context)        \
  ONE(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, end_primary_context)         \
  ONE(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, 11000, end_primary_context)     \
  ONE(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, end_primary_context)             \
  ONE(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, 11000, end_primary_context)         \
  ONE(cuModuleUnload, cuModuleUnload, 2000, unload)                                            \
  ONE(cuLibraryUnload, cuLibraryUnload, 12000, unload)                                         \
  ONE(cuArrayCreate, cuArrayCreate_v2, 3020, unknown_allocation)                               \
  ONE(cuArray3DCreate, cuArray3DCreate_v2, 3020, unknown_allocation)                           \
  ONE(cuMipmappedArrayCreate, cuMipmappedArrayCreate, 5000, unknown_allocation)                \
  ONE(cuGraphAddMemAllocNode, cuGraphAddMemAllocNode, 11040, unknown_allocation)               \
  ONE(cuIpcOpenMemHandle, cuIpcOpenMemHandle, 4010, import_memory)                             \
  ONE(cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2, 11000, import_memory)                         \
  ONE(cuImportExternalMemory, cuImportExternalMemory, 10000, import_memory)                    \
  ONE(cuMemImportFromShareableHandle, cuMemImportFromShareableHandle, 10020, import_memory)    \
  ONE(cuMemPoolImportPointer, cuMemPoolImportPointer, 11020, import_memory)                    \
  TWO(cuMemAllocAsync, cuMemAllocAsync, ptsz, 11020, allocate_in_stream, 2)                    \
  TWO(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, ptsz, 11020, allocate_in_stream, 3)    \
  TWO(cuMemFreeAsync, cuMemFreeAsync, ptsz, 11020, free_device, 1)                             \
  TWO(cuMemcpy, cuMemcpy, ptds, 7000, copy_any, -1)                                            \
  TWO(cuMemcpyAsync, cuMemcpyAsync, ptsz, 7000, copy_any, 3)                                   \
  TWO(cuMemcpyPeer, cuMemcpyPeer, ptds, 7000, copy_peer, -1)                                   \
  TWO(cuMemcpyPeerAsync, cuMemcpyPeerAsync, ptsz, 7000, copy_peer, 5)                          \
  TWO(cuMemcpyHtoD, cuMemcpyHtoD_v2, ptds, 7000, upload, -1)                                   \
  TWO(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, ptsz, 7000, upload, 3)                          \
  TWO(cuMemcpyDtoH, cuMemcpyDtoH_v2, ptds, 7000, download, -1)                                 \
  TWO(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, ptsz, 7000, download, 3)                        \
  TWO(cuMemcpyDtoD, cuMemcpyDtoD_v2, ptds, 7000, copy, -1)                                     \
  TWO(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, ptsz, 7000, copy, 3)                            \
  TWO(cuMemcpy2D, cuMemcpy2D_v2, ptds, 7000, copy_2d, -1)                                      \
  TWO(cuMemcpy2DAsync, cuMemcpy2DAsync_v2, ptsz, 7000, copy_2d, 1)                             \
  TWO(cuMemcpy3D, cuMemcpy3D_v2, ptds, 7000, copy_3d, -1)                                      \
  TWO(cuMemcpy3DAsync, cuMemcpy3DAsync_v2, ptsz, 7000, copy_3d, 1)                             \
  TWO(cuMemcpy3DPeer, cuMemcpy3DPeer, ptds, 7000, opaque_copy, -1)                             \
  TWO(cuMemcpy3DPeerAsync, cuMemcpy3DPeerAsync, ptsz, 7000, opaque_copy, 1)                    \
  TWO(cuMemcpy2DUnaligned, cuMemcpy2DUnaligned_v2, ptds, 7000, copy_2d, -1)                    \
  TWO(cuMemcpyBatchAsync, cuMemcpyBatchAsync, ptsz, 12080, opaque_copy, 8)                     \
  TWO(cuMemcpyBatchAsync, cuMemcpyBatchAsync_v2, ptsz, 13000, opaque_copy, 7)                  \
  TWO(cuMemsetD8, cuMemsetD8_v2, ptds, 7000, fill_8, -1)                                       \
  TWO(cuMemsetD8Async, cuMemsetD8Async, ptsz, 7000, fill_8, 3)                                 \
  TWO(cuMemsetD2D8, cuMemsetD2D8_v2, ptds, 7000, fill_2d, -1)                                  \
  TWO(cuMemsetD2D8Async, cuMemsetD2D8Async, ptsz, 7000, fill_2d, 5)                            \
  TWO(cuMemsetD16, cuMemsetD16_v2, ptds, 7000, fill_16, -1)                                    \
  TWO(cuMemsetD16Async, cuMemsetD16Async, ptsz, 7000, fill_16, 3)                              \
  TWO(cuMemsetD2D16, cuMemsetD2D16_v2, ptds, 7000, fill_2d, -1)                                \
  TWO(cuMemsetD2D16Async, cuMemsetD2D16Async, ptsz, 7000, fill_2d, 5)                          \
  TWO(cuMemsetD32, cuMemsetD32_v2, ptds, 7000, fill_32, -1)                                    \
  TWO(cuMemsetD32Async, cuMemsetD32Async, ptsz, 7000, fill_32, 3)                              \
  TWO(cuMemsetD2D32, cuMemsetD2D32_v2, ptds, 7000, fill_2d, -1)                                \
  TWO(cuMemsetD2D32Async, cuMemsetD2D32Async, ptsz, 7000, fill_2d, 5)                          \
  TWO(cuLaunchKernel, cuLaunchKernel, ptsz, 7000, launch, 8)                                   \
  TWO(cuLaunchKernelEx, cuLaunchKernelEx, ptsz, 11060, launch_with_settings, -1)               \
  TWO(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel, ptsz, 9000, launch_cooperative, 8) \
  TWO(cuGraphLaunch, cuGraphLaunch, ptsz, 10000, launch_graph, 1)                              \
  TWO(cuStreamSynchronize, cuStreamSynchronize, ptsz, 7000, synchronise_stream, 0)             \
  TACTUS_CUDA_POOL_HOOKS(ONE, TWO)

// Those that only the pool needs: to answer for its buffers, and to know when a free must wait.
#define TACTUS_CUDA_POOL_HOOKS(ONE, TWO)                                                         \
  ONE(cuMemGetAddressRange, cuMemGetAddressRange_v2, 3020, address_range)                        \
  ONE(cuPointerGetAttribute, cuPointerGetAttribute, 4000, pointer_attribute)                     \
  ONE(cuPointerGetAttributes, cuPointerGetAttributes, 7000, pointer_attributes)                  \
  ONE(cuMemHostGetFlags, cuMemHostGetFlags, 2030, host_flags)                                    \
  ONE(cuModuleGetGlobal, cuModuleGetGlobal_v2, 3020, find_variable)                              \
  ONE(cuLibraryGetManaged, cuLibraryGetManaged, 12000, find_variable)                            \
  ONE(cuLibraryGetGlobal, cuLibraryGetGlobal, 12000, find_variable)                              \
  ONE(cuMemPoolCreate, cuMemPoolCreate, 11020, create_memory_pool)                               \
  ONE(cuTexObjectCreate, cuTexObjectCreate, 5000, create_texture)                                \
  ONE(cuArrayDestroy, cuArrayDestroy, 2000, observe)                                             \
  ONE(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, 5000, observe)                           \
  ONE(cuEventQuery, cuEventQuery, 2000, observe)                                                 \
  ONE(cuEventElapsedTime, cuEventElapsedTime, 2000, observe)                                     \
  ONE(cuEventElapsedTime, cuEventElapsedTime_v2, 12080, observe)                                 \
  ONE(cuCtxRecordEvent, cuCtxRecordEvent, 12050, observe)                                        \
  ONE(cuTexObjectDestroy, cuTexObjectDestroy, 5000, observe)                                     \
  ONE(cuSurfObjectDestroy, cuSurfObjectDestroy, 5000, observe)                                   \
  ONE(cuStreamDestroy, cuStreamDestroy_v2, 4000, destroy_stream)                                 \
  ONE(cuIpcGetEventHandle, cuIpcGetEventHandle, 4010, share_work)                                \
  ONE(cuMemPoolExportPointer, cuMemPoolExportPointer, 11020, share_work)                         \
  ONE(cuMemGetHandleForAddressRange, cuMemGetHandleForAddressRange, 11070, share_work)           \
  ONE(cuCtxEnablePeerAccess, cuCtxEnablePeerAccess, 4000, join_contexts)                         \
  ONE(cuGreenCtxCreate, cuGreenCtxCreate, 12040, join_contexts)                                  \
  TWO(cuStreamQuery, cuStreamQuery, ptsz, 7000, observe, 0)                                      \
  TWO(cuStreamSetAttribute, cuStreamSetAttribute, ptsz, 11000, set_stream_attribute, 0)          \
  TWO(cuStreamAttachMemAsync, cuStreamAttachMemAsync, ptsz, 7000, other_work, 0)                 \
  TWO(cuMemPrefetchAsync, cuMemPrefetchAsync, ptsz, 8000, other_work, 3)                         \
  TWO(cuMemPrefetchAsync, cuMemPrefetchAsync_v2, ptsz, 12020, other_work, 4)                     \
  TWO(cuStreamBeginCapture, cuStreamBeginCapture, ptsz, 10000, begin_capture, 0)                 \
  TWO(cuStreamBeginCapture, cuStreamBeginCapture_v2, ptsz, 10010, begin_capture, 0)              \
  TWO(cuStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph, ptsz, 12030, begin_capture, 0)   \
  TWO(cuStreamEndCapture, cuStreamEndCapture, ptsz, 10000, end_capture, 0)                       \
  TWO(cuEventRecord, cuEventRecord, ptsz, 7000, order_stream, 1)                                 \
  TWO(cuEventRecordWithFlags, cuEventRecordWithFlags, ptsz, 11010, order_stream, 1)              \
  TWO(cuStreamWaitEvent, cuStreamWaitEvent, ptsz, 7000, order_stream, 0)                         \
  TWO(cuMemcpyDtoA, cuMemcpyDtoA_v2, ptds, 7000, other_work, -1)                                 \
  TWO(cuMemcpyAtoD, cuMemcpyAtoD_v2, ptds, 7000, other_work, -1)                                 \
  TWO(cuMemcpyHtoA, cuMemcpyHtoA_v2, ptds, 7000, other_work, -1)                                 \
  TWO(cuMemcpyAtoH, cuMemcpyAtoH_v2, ptds, 7000, other_work, -1)                                 \
  TWO(cuMemcpyAtoA, cuMemcpyAtoA_v2, ptds, 7000, other_work, -1)                                 \
  TWO(cuMemcpyHtoAAsync, cuMemcpyHtoAAsync_v2, ptsz, 7000, other_work, 4)                        \
  TWO(cuMemcpyAtoHAsync, cuMemcpyAtoHAsync_v2, ptsz, 7000, other_work, 4)                        \
  TWO(cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync, ptsz, 12080, other_work, 4)                    \
  TWO(cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v2, ptsz, 13000, other_work, 3)                 \
  TWO(cuMemBatchDecompressAsync, cuMemBatchDecompressAsync, ptsz, 12060, other_work, 4)          \
  TWO(cuMemMapArrayAsync, cuMemMapArrayAsync, ptsz, 11010, other_work, 2)                        \
  TWO(cuStreamAddCallback, cuStreamAddCallback, ptsz, 7000, other_work, 0)                       \
  TWO(cuLaunchHostFunc, cuLaunchHostFunc, ptsz, 10000, other_work, 0)                            \
  TWO(cuSignalExternalSemaphoresAsync, cuSignalExternalSemaphoresAsync, ptsz, 10000, other_work, \
      3)                                                                                         \
  TWO(cuWaitExternalSemaphoresAsync, cuWaitExternalSemaphoresAsync, ptsz, 10000, other_work, 3)  \
  TWO(cuStreamWaitValue32, cuStreamWaitValue32, ptsz, 8000, other_work, 0)                       \
  TWO(cuStreamWaitValue32, cuStreamWaitValue32_v2, ptsz, 11070, other_work, 0)                   \
  TWO(cuStreamWaitValue64, cuStreamWaitValue64, ptsz, 9000, other_work, 0)                       \
  TWO(cuStreamWaitValue64, cuStreamWaitValue64_v2, ptsz, 11070, other_work, 0)                   \
  TWO(cuStreamWriteValue32, cuStreamWriteValue32, ptsz, 8000, other_work, 0)                     \
  TWO(cuStreamWriteValue32, cuStreamWriteValue32_v2, ptsz, 11070, other_work, 0)                 \
  TWO(cuStreamWriteValue64, cuStreamWriteValue64, ptsz, 9000, other_work, 0)                     \
  TWO(cuStreamWriteValue64, cuStreamWriteValue64_v2, ptsz, 11070, other_work, 0)                 \
  TWO(cuStreamBatchMemOp, cuStreamBatchMemOp, ptsz, 8000, other_work, 0)                         \
  TWO(cuStreamBatchMemOp, cuStreamBatchMemOp_v2, ptsz, 11070, other_work, 0)                     \
  TWO(cuGraphicsMapResources, cuGraphicsMapResources, ptsz, 7000, other_work, 2)                 \
  TWO(cuGraphicsUnmapResources, cuGraphicsUnmapResources, ptsz, 7000, other_work, 2)

#pragma once

// Every OpenCL function that a stage replaces, with its number of parameters. A layer sees all
// calls; the preloaded way in sees only these.
#define TACTUS_OPENCL_HOOKS(X)                   \
  X(clCloneKernel, 2)                            \
  X(clCreateBuffer, 5)                           \
  X(clCreateBufferWithProperties, 6)             \
  X(clCreateCommandQueue, 4)                     \
  X(clCreateCommandQueueWithProperties, 4)       \
  X(clCreateContext, 6)                          \
  X(clCreateContextFromType, 5)                  \
  X(clCreateFromGLBuffer, 4)                     \
  X(clCreateFromGLRenderbuffer, 4)               \
  X(clCreateFromGLTexture, 6)                    \
  X(clCreateImage, 6)                            \
  X(clCreateImage2D, 8)                          \
  X(clCreateImage3D, 10)                         \
  X(clCreateImageWithProperties, 7)              \
  X(clCreateKernel, 3)                           \
  X(clCreateKernelsInProgram, 4)                 \
  X(clCreatePipe, 6)                             \
  X(clCreateSubBuffer, 5)                        \
  X(clCreateUserEvent, 2)                        \
  X(clEnqueueCopyBuffer, 9)                      \
  X(clEnqueueCopyBufferRect, 13)                 \
  X(clEnqueueCopyBufferToImage, 9)               \
  X(clEnqueueCopyImage, 9)                       \
  X(clEnqueueCopyImageToBuffer, 9)               \
  X(clEnqueueFillBuffer, 9)                      \
  X(clEnqueueFillImage, 8)                       \
  X(clEnqueueMapBuffer, 10)                      \
  X(clEnqueueMapImage, 12)                       \
  X(clEnqueueMigrateMemObjects, 7)               \
  X(clEnqueueNDRangeKernel, 9)                   \
  X(clEnqueueNativeKernel, 10)                   \
  X(clEnqueueReadBuffer, 9)                      \
  X(clEnqueueReadBufferRect, 14)                 \
  X(clEnqueueReadImage, 11)                      \
  X(clEnqueueSVMFree, 8)                         \
  X(clEnqueueSVMMap, 8)                          \
  X(clEnqueueSVMMemFill, 8)                      \
  X(clEnqueueSVMMemcpy, 8)                       \
  X(clEnqueueSVMMigrateMem, 8)                   \
  X(clEnqueueSVMUnmap, 5)                        \
  X(clEnqueueTask, 5)                            \
  X(clEnqueueUnmapMemObject, 6)                  \
  X(clEnqueueWriteBuffer, 9)                     \
  X(clEnqueueWriteBufferRect, 14)                \
  X(clEnqueueWriteImage, 11)                     \
  X(clFinish, 1)                                 \
  X(clGetExtensionFunctionAddress, 1)            \
  X(clGetExtensionFunctionAddressForPlatform, 2) \
  X(clGetImageInfo, 5)                           \
  X(clGetMemObjectInfo, 5)                       \
  X(clReleaseCommandQueue, 1)                    \
  X(clReleaseContext, 1)                         \
  X(clReleaseKernel, 1)                          \
  X(clReleaseMemObject, 1)                       \
  X(clRetainCommandQueue, 1)                     \
  X(clRetainContext, 1)                          \
  X(clRetainKernel, 1)                           \
  X(clRetainMemObject, 1)                        \
  X(clSVMAlloc, 4)                               \
  X(clSVMFree, 2)                                \
  X(clSetKernelArg, 4)                           \
  X(clSetKernelArgSVMPointer, 3)                 \
  X(clSetKernelExecInfo, 4)                      \
  X(clSetMemObjectDestructorCallback, 3)         \
  X(clSetUserEventStatus, 2)                     \
  X(clWaitForEvents, 2)

// What stages call without replacing it.
#define TACTUS_OPENCL_CALLS(X)      \
  X(clEnqueueMarkerWithWaitList, 4) \
  X(clFlush, 1)                     \
  X(clGetCommandQueueInfo, 5)       \
  X(clGetContextInfo, 5)            \
  X(clGetDeviceInfo, 5)             \
  X(clGetEventInfo, 5)              \
  X(clGetKernelInfo, 5)             \
  X(clReleaseEvent, 1)              \
  X(clSetEventCallback, 4)

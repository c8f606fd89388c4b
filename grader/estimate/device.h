// The CPU device, changed to predict time. It says that it is the profile's GPU, and takes a
// program's calls at full size, but it runs only a sample of each launch's blocks. So its results
// are wrong, and what it gives instead is how long that GPU would have taken.
#pragma once

#include "device/device.h"
#include "estimate/contents.h"
#include "estimate/profile.h"

Device *estimating_device_new(const GpuProfile *gpu, uint64_t memory_bytes);

// Fills a whole allocation as contents_repeat() does. Neither this nor estimating_device_fill()
// takes any of the GPU's time.
void estimating_device_repeat(Device *device, DeviceAddress address, GBytes *pattern,
                              Values values);
void estimating_device_fill(Device *device, DeviceAddress address, const void *bytes);

// Whether the host has read values that only a real run would know. If so, call the entry function
// again after estimating_device_doubt(). The host is then given other values, nothing is run, and
// the estimate stands only if it makes the same launches.
bool estimating_device_misled(Device *device);
void estimating_device_doubt(Device *device);

// {"time_us", "limit"}, or {"reason"} where there is no estimate. `returned` says whether the entry
// function did. Once the device has a reason, every call fails with cudaErrorNotSupported.
json_t *estimating_device_report(Device *device, bool returned);

// The bytes of an allocation that launches and copies would have read and written.
double estimating_device_used_bytes(Device *device, DeviceAddress address);

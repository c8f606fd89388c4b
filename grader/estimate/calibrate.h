// Measures a GPU for the cost model. It takes a few seconds, and the GPU should be idle.
#pragma once

#include "estimate/profile.h"
#include "gpu/session.h"

bool calibrate(Gpu *gpu, GpuProfile *profile, GError **error);

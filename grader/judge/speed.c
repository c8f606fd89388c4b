#include "judge/speed.h"

#include "gpu/driver.h"

int speed_gpu_arch(const char *model, char **why_not)
{
    g_autoptr(GError) error = NULL;
    const GpuInfo *gpu = gpu_find(model, &error);
    if (!gpu && why_not)
        *why_not = g_strdup(error->message);
    return gpu ? gpu->arch : 0;
}

const char *speed_gpu_model(void)
{
    const GpuInfo *gpu = gpu_find(NULL, NULL);
    return gpu ? gpu->name : NULL;
}

#include "judge/speed.h"

json_t *speed_estimate(const SpeedRequest *speed G_GNUC_UNUSED)
{
    return json_pack("{s:s, s:n, s:n, s:n, s:s}", "source", "none", "speedup", "time_us",
                     "reference_time_us", "reason", "this build has no cost model");
}

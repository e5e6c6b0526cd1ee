// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stages/tuning.h"

#define DEFAULT(name, value, meaning) .name = (value),

struct bpv_tuning bpv_tuning = { BPV_TUNING(DEFAULT) BPV_WARM_TUNING(DEFAULT) };

// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "input/netlink/watch.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "input/netlink/message.h"

/* A gain goes to the kernel in millionths. */
#define GAIN_DENOMINATOR 1000000
/* A level that is a whole sample but for rounding counts as that sample. */
#define SAMPLE_TOLERANCE 1e-6

const char *bpv_watch_state_text(enum bpv_state state)
{
	static const char *const texts[] = {
		[BPV_STATE_RUNNING] = "running",
		[BPV_STATE_WAITING] = "waiting for other boots on the ADC to end",
		[BPV_STATE_SILENT] = "the ADC sends nothing",
		[BPV_STATE_STARVED] = "another reader of the ADC keeps its samples from bpv",
		[BPV_STATE_STOPPED] = "stopped",
		[BPV_STATE_GONE] = "the ADC was removed, or would not start",
		[BPV_STATE_RESCALED] = "the channel's scale or offset changed",
	};

	return state < G_N_ELEMENTS(texts) ? texts[state] : "in an unknown state";
}

static void parse_threshold(const struct bpv_reply *reply, struct bpv_watch_status *status)
{
	const struct bpv_calibration *calibration = &status->calibration;
	struct bpv_threshold threshold;

	status->has_threshold = reply->attrs[BPV_A_THRESHOLD];
	if (!status->has_threshold)
		return;
	bpv_reply_copy(reply, BPV_A_THRESHOLD, &threshold, sizeof(threshold));
	status->extraction.threshold = calibration->zero + threshold.on * calibration->step;
	status->extraction.rearm = calibration->zero + threshold.off * calibration->step;
	status->extraction.inverted = threshold.inverted != (calibration->step < 0);
}

static void parse_status(const struct bpv_reply *reply, void *context)
{
	struct bpv_watch_status *status = context;
	struct bpv_format format;

	bpv_reply_copy(reply, BPV_A_FORMAT, &format, sizeof(format));
	*status = (struct bpv_watch_status){
		.state = bpv_reply_u32(reply, BPV_A_STATE),
		.feed = bpv_reply_u32(reply, BPV_A_FEED),
		.time_source = bpv_reply_u32(reply, BPV_A_TIME_SOURCE),
		.rate_hz = bpv_reply_u32(reply, BPV_A_RATE_MILLIHZ) / 1e3,
		.measured_hz = bpv_reply_u32(reply, BPV_A_MEASURED_MILLIHZ) / 1e3,
		.average = bpv_reply_u32(reply, BPV_A_AVERAGE),
		.calibration = bpv_format_calibration(&format),
		.extraction.window_s = bpv_reply_u32(reply, BPV_A_LENGTH_US) / 1e6,
		.extraction.reduction = { bpv_reply_u32(reply, BPV_A_LEVEL_HZ),
					  reply->attrs[BPV_A_MAINS] },
		.power = bpv_reply_u32(reply, BPV_A_POWER),
		.power_since_ns = bpv_reply_u64(reply, BPV_A_POWER_SINCE_NS),
		.watching_since_ns = bpv_reply_u64(reply, BPV_A_WATCHING_SINCE_NS),
		.blind_since_ns = bpv_reply_u64(reply, BPV_A_BLIND_SINCE_NS),
		.oldest_ns = bpv_reply_u64(reply, BPV_A_OLDEST_NS),
		.newest_ns = bpv_reply_u64(reply, BPV_A_NEWEST_NS),
		.instance = bpv_reply_u64(reply, BPV_A_INSTANCE),
	};
	bpv_reply_name(reply, BPV_A_NAME, status->name);
	bpv_reply_name(reply, BPV_A_ADC, status->adc);
	bpv_reply_name(reply, BPV_A_ADC_DEVICE, status->adc_device);
	bpv_reply_name(reply, BPV_A_CHANNEL, status->channel);
	bpv_reply_copy(reply, BPV_A_COUNTERS, &status->counters, sizeof(status->counters));
	parse_threshold(reply, status);
	if (reply->attrs[BPV_A_UNREDUCED_FORMAT])
		bpv_reply_copy(reply, BPV_A_UNREDUCED_FORMAT, &format, sizeof(format));
	status->unreduced_calibration = bpv_format_calibration(&format);
	if (status->rate_hz)
		status->sample_hz =
			status->extraction.reduction.level_hz ?: status->rate_hz / status->average;
}

/* Unless it is 0, puts @value in the kernel's unit, of which @per_unit make one of the user's. */
static bool put_setting(struct nl_msg *request, enum bpv_attr type, const char *what, double value,
			double per_unit, double most, GError **error)
{
	if (value == 0)
		return true;
	if (!(round(value * per_unit) >= 1 && round(value * per_unit) <= most))
		return bpv_netlink_fail(error, ERANGE, "%s is %g, and must be from %g to %g", what,
					value, 1 / per_unit, most / per_unit);
	bpv_request_put_rounded(request, type, value * per_unit);
	return true;
}

static bool put_length(struct nl_msg *request, double length_s, GError **error)
{
	return put_setting(request, BPV_A_LENGTH_US, "the length in seconds", length_s, 1e6,
			   BPV_MAX_LENGTH_US, error);
}

static bool put_gain(struct nl_msg *request, double gain, GError **error)
{
	struct bpv_ratio ratio = { .denominator = GAIN_DENOMINATOR };

	if (gain == 0)
		return true;
	if (!(fabs(gain) >= 1e-3 && fabs(gain) <= 1e9))
		return bpv_netlink_fail(error, ERANGE,
					"the gain is %g, and its size must be from 0.001 to 1e9",
					gain);
	ratio.numerator = llround(gain * GAIN_DENOMINATOR);
	nla_put(request, BPV_A_GAIN, sizeof(ratio), &ratio);
	return true;
}

static bool check_name(const char *what, const char *name, GError **error)
{
	return !name || strlen(name) < BPV_NAME_SIZE ||
	       bpv_netlink_fail(error, ENAMETOOLONG, "the %s's name is longer than %d bytes", what,
				BPV_NAME_SIZE - 1);
}

static bool put_settings(struct nl_msg *request, const struct bpv_watch_settings *settings,
			 GError **error)
{
	if (!check_name("ADC", settings->adc, error) ||
	    !check_name("channel", settings->channel, error))
		return false;
	if (settings->adc)
		nla_put_string(request, BPV_A_ADC, settings->adc);
	if (settings->channel)
		nla_put_string(request, BPV_A_CHANNEL, settings->channel);

	return put_setting(request, BPV_A_RATE_MILLIHZ, "the rate in hertz", settings->rate_hz, 1e3,
			   BPV_MAX_RATE_MILLIHZ, error) &&
	       put_setting(request, BPV_A_AVERAGE, "the average", settings->average, 1,
			   BPV_MAX_AVERAGE, error) &&
	       put_setting(request, BPV_A_HISTORY_MS, "the history in seconds", settings->history_s,
			   1e3, BPV_MAX_HISTORY_MS, error) &&
	       put_setting(request, BPV_A_SHUNT_UOHM, "the shunt in ohms", settings->shunt_ohms,
			   1e6, UINT32_MAX, error) &&
	       put_setting(request, BPV_A_LEAD_US, "the lead in seconds", settings->lead_s, 1e6,
			   BPV_MAX_LEAD_US, error) &&
	       put_setting(request, BPV_A_BUDGET_BYTES, "the budget in bytes",
			   settings->budget_bytes, 1, UINT32_MAX, error) &&
	       put_gain(request, settings->gain, error) &&
	       put_length(request, settings->length_s, error);
}

bool bpv_netlink_set_watch(struct bpv_netlink *netlink, const char *name,
			   const struct bpv_watch_settings *settings,
			   struct bpv_watch_status *status, GError **error)
{
	struct nl_msg *request = bpv_request_new(netlink, BPV_CMD_SET_WATCH, 0, name);

	if (check_name("device", name, error) && put_settings(request, settings, error))
		return bpv_request_run(netlink, request, status ? parse_status : NULL, status,
				       error);
	nlmsg_free(request);
	return false;
}

/* The last sample that is not beyond @level. */
static int32_t to_sample(const struct bpv_calibration *calibration, double level, bool inverted)
{
	double exact = (level - calibration->zero) / calibration->step;
	double whole = inverted ? ceil(exact - SAMPLE_TOLERANCE) : floor(exact + SAMPLE_TOLERANCE);

	return fmin(fmax(whole, INT32_MIN), INT32_MAX);
}

static bool put_extraction(struct nl_msg *request, const struct bpv_calibration *calibration,
			   const struct bpv_extraction *extraction, GError **error)
{
	struct bpv_threshold threshold = {
		.inverted = extraction->inverted != (calibration->step < 0),
	};

	if (!isfinite(extraction->threshold) || !isfinite(extraction->rearm))
		return bpv_netlink_fail(error, EINVAL, "the threshold is not a number");
	if (extraction->inverted ? extraction->threshold <= calibration->clip_low :
				   extraction->threshold >= calibration->clip_high)
		return bpv_netlink_fail(
			error, ERANGE, "the threshold %g is outside the sensor's range, %g to %g",
			extraction->threshold, calibration->clip_low, calibration->clip_high);

	threshold.on = to_sample(calibration, extraction->threshold, threshold.inverted);
	threshold.off = to_sample(calibration, extraction->rearm, threshold.inverted);
	nla_put(request, BPV_A_THRESHOLD, sizeof(threshold), &threshold);
	return put_length(request, extraction->window_s, error);
}

/* It changes the format, in which the threshold is given. */
static bool set_reduction(struct bpv_netlink *netlink, struct bpv_reduction reduction,
			  struct bpv_watch_status *status, GError **error)
{
	const struct bpv_reduction *present = &status->extraction.reduction;
	struct nl_msg *request;

	if (reduction.level_hz == present->level_hz && reduction.mains == present->mains)
		return true;
	request = bpv_request_new(netlink, BPV_CMD_SET_WATCH, 0, status->name);
	nla_put_u32(request, BPV_A_LEVEL_HZ, reduction.level_hz);
	if (reduction.mains)
		nla_put_flag(request, BPV_A_MAINS);
	return bpv_request_run(netlink, request, parse_status, status, error);
}

bool bpv_netlink_set_extraction(struct bpv_netlink *netlink, const char *name,
				const struct bpv_extraction *extraction, GError **error)
{
	struct bpv_watch_status status;
	struct nl_msg *request;

	if (!bpv_netlink_get_watch(netlink, name, &status, error))
		return false;
	/* The request would attach it, to an ADC that may not be set up. */
	if (bpv_watch_is_detached(&status))
		return bpv_netlink_fail(error, ENXIO, "%s", bpv_watch_state_text(status.state));
	if (!set_reduction(netlink,
			   extraction ? extraction->reduction : (struct bpv_reduction){ 0 },
			   &status, error))
		return false;

	request = bpv_request_new(netlink, BPV_CMD_SET_WATCH, 0, name);
	if (!extraction) {
		nla_put_flag(request, BPV_A_NO_THRESHOLD);
	} else if (!put_extraction(request, &status.calibration, extraction, error)) {
		nlmsg_free(request);
		return false;
	}
	return bpv_request_run(netlink, request, NULL, NULL, error);
}

static bool remove_watch(struct bpv_netlink *netlink, enum bpv_cmd command, const char *name,
			 bool force, GError **error)
{
	struct nl_msg *request = bpv_request_new(netlink, command, 0, name);

	if (force)
		nla_put_flag(request, BPV_A_FORCE);
	return bpv_request_run(netlink, request, NULL, NULL, error);
}

bool bpv_netlink_stop_watch(struct bpv_netlink *netlink, const char *name, bool force,
			    GError **error)
{
	return remove_watch(netlink, BPV_CMD_STOP_WATCH, name, force, error);
}

bool bpv_netlink_delete_watch(struct bpv_netlink *netlink, const char *name, bool force,
			      GError **error)
{
	return remove_watch(netlink, BPV_CMD_DEL_WATCH, name, force, error);
}

bool bpv_netlink_get_watch(struct bpv_netlink *netlink, const char *name,
			   struct bpv_watch_status *status, GError **error)
{
	return bpv_request_run(netlink, bpv_request_new(netlink, BPV_CMD_GET_WATCH, 0, name),
			       parse_status, status, error);
}

static void append_status(const struct bpv_reply *reply, void *statuses)
{
	struct bpv_watch_status status;

	parse_status(reply, &status);
	g_array_append_val(statuses, status);
}

GArray *bpv_netlink_list_watches(struct bpv_netlink *netlink, GError **error)
{
	return bpv_request_list(netlink, BPV_CMD_GET_WATCH, sizeof(struct bpv_watch_status),
				append_status, error);
}

static void append_sensor(const struct bpv_reply *reply, void *sensors)
{
	struct bpv_sensor sensor = { .shunt_ohms = bpv_reply_u32(reply, BPV_A_SHUNT_UOHM) / 1e6 };
	struct bpv_ratio gain;

	bpv_reply_name(reply, BPV_A_NAME, sensor.name);
	bpv_reply_name(reply, BPV_A_ADC, sensor.adc);
	bpv_reply_name(reply, BPV_A_ADC_DEVICE, sensor.adc_device);
	bpv_reply_name(reply, BPV_A_CHANNEL, sensor.channel);
	bpv_reply_copy(reply, BPV_A_GAIN, &gain, sizeof(gain));
	sensor.gain = bpv_ratio_value(gain);
	g_array_append_val(sensors, sensor);
}

GArray *bpv_netlink_list_sensors(struct bpv_netlink *netlink, GError **error)
{
	return bpv_request_list(netlink, BPV_CMD_GET_SENSOR, sizeof(struct bpv_sensor),
				append_sensor, error);
}

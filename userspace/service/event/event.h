/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An event is a JSON object, the same in the store and on every output.
 *
 * All have id, time, gateway, device (null if it is about the gateway), code, severity and
 * message. One about a device has its "status" afterwards, and a heartbeat has all of them in
 * "devices". One about a boot has boot, boot_time, trigger and final; a verdict adds the fields of
 * bpv_verdict_to_json(), and the model's number.
 */
#ifndef BPV_EVENT_EVENT_H
#define BPV_EVENT_EVENT_H

#include <stdarg.h>
#include <stdint.h>

#include "core/json.h"

/* The codes are stable. bpv-events(7) explains each. */
#define BPV_EVENT_CODES(X)                                   \
	X(BOOT_NOMINAL, "boot.nominal", info)                \
	X(BOOT_ANOMALOUS, "boot.anomalous", critical)        \
	X(BOOT_ROLLBACK, "boot.rollback", critical)          \
	X(BOOT_INCONCLUSIVE, "boot.inconclusive", warning)   \
	X(BOOT_UPDATING, "boot.updating", warning)           \
	X(BOOT_TRAINING, "boot.training", info)              \
	X(BOOT_CANDIDATE, "boot.candidate", info)            \
	X(BOOT_LOST, "boot.lost", critical)                  \
	X(BOOT_LOOP, "boot.loop", warning)                   \
	X(ALARM_CLOSED, "alarm.closed", info)                \
	X(DEVICE_ADDED, "device.added", info)                \
	X(DEVICE_REMOVED, "device.removed", warning)         \
	X(DEVICE_OFF, "device.off", info)                    \
	X(DEVICE_DIP, "device.dip", warning)                 \
	X(DEVICE_STAYS_OFF, "device.stays_off", warning)     \
	X(DEVICE_UNPROTECTED, "device.unprotected", warning) \
	X(DEVICE_UNWATCHED, "device.unwatched", warning)     \
	X(SENSOR_THRESHOLD, "sensor.threshold", info)        \
	X(SENSOR_SILENT, "sensor.silent", critical)          \
	X(SENSOR_RESTORED, "sensor.restored", info)          \
	X(SENSOR_DRIFT, "sensor.drift", warning)             \
	X(SENSOR_SLOW, "sensor.slow", warning)               \
	X(SENSOR_RATE, "sensor.rate", warning)               \
	X(SENSOR_RESET, "sensor.reset", warning)             \
	X(MODEL_TRAINED, "model.trained", info)              \
	X(MODEL_FAILED, "model.failed", warning)             \
	X(MODEL_DAMAGED, "model.damaged", critical)          \
	X(UPDATE_READY, "update.ready", warning)             \
	X(UPDATE_DONE, "update.done", info)                  \
	X(UPDATE_EXPIRED, "update.expired", warning)         \
	X(OPERATOR_CHANGE, "operator.change", info)          \
	X(ORDER_DONE, "order.done", info)                    \
	X(ORDER_REFUSED, "order.refused", warning)           \
	X(STORE_FULL, "store.full", critical)                \
	X(STORE_FAILED, "store.failed", critical)            \
	X(CONFIG_RELOADED, "config.reloaded", info)          \
	X(CONFIG_REJECTED, "config.rejected", warning)       \
	X(GATEWAY_STARTED, "gateway.started", info)          \
	X(GATEWAY_STOPPED, "gateway.stopped", warning)       \
	X(GATEWAY_BLIND, "gateway.blind", critical)          \
	X(GATEWAY_HEARTBEAT, "gateway.heartbeat", info)      \
	X(GATEWAY_SILENT, "gateway.silent", critical)        \
	X(GATEWAY_RETURNED, "gateway.returned", info)        \
	X(GATEWAY_REFUSED, "gateway.refused", warning)       \
	X(GATEWAY_NEW_STORE, "gateway.new_store", critical)  \
	X(OUTPUT_FAILED, "output.failed", warning)           \
	X(OUTPUT_RESTORED, "output.restored", info)          \
	X(OUTPUT_REFUSED, "output.refused", warning)         \
	X(OUTPUT_DISCARDED, "output.discarded", info)        \
	X(COMMAND_FAILED, "command.failed", critical)        \
	X(ALERT_TEST, "alert.test", warning)

enum bpv_event_code {
#define BPV_EVENT_ENUMERATOR(symbol, name, severity) BPV_EVENT_##symbol,
	BPV_EVENT_CODES(BPV_EVENT_ENUMERATOR)
#undef BPV_EVENT_ENUMERATOR
};

/* A new event, dated now. @device may be NULL. */
json_t *bpv_event_new(enum bpv_event_code code, const char *gateway, const char *device,
		      const char *format, ...) G_GNUC_PRINTF(4, 5);

const char *bpv_event_code_name(enum bpv_event_code code);
bool bpv_event_is(const json_t *event, enum bpv_event_code code);

/* Whether it tells of an anomalous boot, early or finally. */
bool bpv_event_is_alarm(const json_t *event);

/* A new string for Unix time: "2027-01-02T03:04:05.678901Z". Null for 0. */
json_t *bpv_json_time(int64_t time_us);

/* The reverse, or 0. */
int64_t bpv_json_time_us(const json_t *time);

static inline int64_t bpv_time_at(const json_t *object, const char *key)
{
	return bpv_json_time_us(json_object_get(object, key));
}

#endif

// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "gateway.h"

#include <err.h>
#include <math.h>

#include "event/event.h"
#include "fleet/uplink.h"
#include "model/train.h"
#include "model/judge.h"
#include "output/kinds.h"
#include "sim/sim.h"
#include "store/pack.h"
#include "store/query.h"

#define TRAINING_BOOTS 10
/* The step of a 16-bit ADC whose range is 20 times the threshold. */
#define STEP_THRESHOLDS (20.0 / 32768)

static GError *error;

static void must(bool ok)
{
	if (!ok)
		errx(2, "%s", error->message);
}

static struct bpv_boot *measure(const struct sim_device *device, const struct sim_sensor *sensor,
				enum sim_attack attack, uint32_t seed)
{
	struct bpv_boot *boot =
		sim_boot(device, sensor, &(struct sim_start){ .attack = attack }, seed, NULL);
	double step = sim_extraction(device, sensor).threshold * STEP_THRESHOLDS;

	for (size_t i = 0; i < boot->count; i++)
		boot->samples[i] = round(boot->samples[i] / step) * step;
	return boot;
}

static struct bpv_model *train(const struct sim_device *device, const struct sim_sensor *sensor)
{
	struct bpv_train_options options = {
		.extraction = sim_extraction(device, sensor),
		.length_s = sim_device_length_s(device),
	};
	struct bpv_example examples[TRAINING_BOOTS] = {};
	g_auto(bpv_training) training = {};
	struct bpv_model *model;

	for (int i = 0; i < TRAINING_BOOTS; i++)
		examples[i].boot = measure(device, sensor, SIM_GOOD, i + 1);
	model = bpv_train(examples, TRAINING_BOOTS, &options, &training, &error);
	must(model);
	for (int i = 0; i < TRAINING_BOOTS; i++)
		bpv_boot_free((struct bpv_boot *)examples[i].boot);
	return model;
}

void fixture_init(struct fixture *fixture, const char *profile, double rate_hz)
{
	g_autoptr(sim_device) device = sim_device_new(profile, 1);
	struct sim_sensor sensor = { .rate_hz = rate_hz };
	g_autoptr(bpv_model) model = NULL;

	if (!device)
		errx(2, "there is no profile %s", profile);
	model = train(device, &sensor);
	fixture->model_record =
		json_pack("{si s{} so}", "number", 1, "about", "model", bpv_model_to_json(model));
	for (int changed = 0; changed < 2; changed++) {
		g_autoptr(bpv_boot) boot =
			measure(device, &sensor, changed ? SIM_REPLACED : SIM_GOOD, 1);
		struct bpv_verdict verdict;

		bpv_judge(model, boot, &verdict);
		fixture->samples[changed] = bpv_boot_pack(boot);
		fixture->verdicts[changed] = bpv_verdict_to_json(&verdict, model);
	}
}

static char *device_name(int index)
{
	return g_strdup_printf("device-%02d", index + 1);
}

void gateway_open(struct gateway *gateway, const struct fixture *fixture)
{
	static const struct bpv_output_kind kinds[] = {
		{ "fleet", .add = bpv_uplink_add },
		{ "journal", .add = bpv_journal_add, .always = true },
		{},
	};
	g_autofree char *config_path = g_strconcat(gateway->name, ".conf", NULL);
	g_autofree char *store_path = g_strconcat(gateway->name, ".db", NULL);
	g_autoptr(bpv_config) config = bpv_config_read(config_path, &error);

	must(config);
	gateway->outputs = bpv_outputs_new(config, BPV_ROLE_GATEWAY, kinds, &error);
	must(gateway->outputs);
	gateway->store = bpv_store_open(store_path, BPV_STORE_WRITE, &error);
	must(gateway->store && bpv_store_begin(gateway->store, &error));
	for (int i = 0; i < DEVICES; i++) {
		g_autofree char *device = device_name(i);

		must(bpv_store_put_model(gateway->store, gateway->name, device,
					 fixture->model_record, &error));
	}
	must(bpv_store_end(gateway->store, true, &error));
}

static json_t *verdict_event(const char *gateway, const char *device, const char *boot,
			     json_t *verdict)
{
	bool bad = g_str_equal(bpv_text_at(verdict, "verdict"), "anomalous");
	const char *reason = bad ? bpv_text_at(verdict, "reason") : "nominal";
	json_t *event = bpv_event_new(bad ? BPV_EVENT_BOOT_ANOMALOUS : BPV_EVENT_BOOT_NOMINAL,
				      gateway, device, "%s", reason);
	json_t *time = json_object_get(event, "time");
	json_t *status = json_pack(
		"{ss ss si si si sb sn sb ss sO sO}", "state", bad ? "anomalous" : "verified",
		"summary", bad ? "anomalous" : "verified", "learned", TRAINING_BOOTS, "needed",
		TRAINING_BOOTS, "model", 1, "provisional", false, "firmware", "updating", false,
		"last_boot", boot, "last_boot_time", time, "last_verdict",
		json_object_get(verdict, "verdict"));

	json_object_update(event, verdict);
	json_object_update_new(event, json_pack("{ss sO ss sb si so}", "boot", boot, "boot_time",
						time, "trigger", "edge", "final", true, "model", 1,
						"status", status));
	return event;
}

void gateway_boot(struct gateway *gateway, const struct fixture *fixture, int first, int end)
{
	must(bpv_store_begin(gateway->store, &error));
	for (int i = first; i < end; i++) {
		g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
		bool changed = gateway->attacked && i == DEVICES - 1;
		g_autofree char *device = device_name(i);
		g_autoptr(json_t) event =
			verdict_event(gateway->name, device, id, fixture->verdicts[changed]);

		must(bpv_store_put_boot(gateway->store, gateway->name, device, id,
					fixture->samples[changed], &error) &&
		     bpv_store_add_event(gateway->store, event, &error));
	}
	must(bpv_store_end(gateway->store, true, &error));
}

void gateway_beat(struct gateway *gateway)
{
	g_autoptr(json_t) event =
		bpv_event_new(BPV_EVENT_GATEWAY_HEARTBEAT, gateway->name, NULL, "alive");
	json_t *statuses = bpv_store_statuses(gateway->store, &(struct bpv_filter){}, &error);

	must(statuses);
	json_object_set_new(event, "devices", statuses);
	must(bpv_store_add_event(gateway->store, event, &error));
}

void gateway_start(struct gateway *gateway, struct event_base *base)
{
	struct bpv_output_host host = { .base = base,
					.store = gateway->store,
					.name = gateway->name };

	must(bpv_outputs_start(gateway->outputs, &host, &error));
}

bool gateway_done(const struct gateway *gateway, const char *output)
{
	g_autoptr(json_t) rows = bpv_outputs_status(gateway->outputs);
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (g_str_equal(bpv_text_at(row, "output"), output))
			return !bpv_integer_at(row, "backlog");
	errx(2, "%s.conf has no [fleet]", gateway->name);
}

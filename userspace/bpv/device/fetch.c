// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fetch.h"

#include "store/pack.h"

json_t *bpv_fetch_boot(const struct bpv_remote *remote, const char *id, bool samples)
{
	return bpv_remote_ask_one(
		remote, json_pack("{ss ss sb}", "command", "boot", "boot", id, "samples", samples));
}

struct bpv_boot *bpv_take_samples(json_t *event, GError **error)
{
	g_autoptr(GBytes) packed = bpv_json_to_bytes(json_object_get(event, "samples"));
	const char *id = bpv_text_at(event, "boot");

	if (!json_object_del(event, "samples"))
		return bpv_boot_unpack(packed, id, error);
	g_set_error(error, BPV_ERROR, 0, "the samples of boot %s are no longer kept", id);
	return NULL;
}

struct bpv_model *bpv_fetch_model(const struct bpv_remote *remote, const char *gateway,
				  const char *device, int64_t number, int64_t seq)
{
	g_autoptr(json_t) record =
		bpv_remote_ask_one(remote, json_pack("{ss ss* ss sI sI}", "command", "model",
						     "gateway", gateway, "device", device, "number",
						     (json_int_t)number, "seq", (json_int_t)seq));
	g_autoptr(GError) error = NULL;
	struct bpv_model *model =
		record ? bpv_model_from_json(json_object_get(record, "model"), &error) : NULL;

	if (error)
		bpv_complain("%s", error->message);
	return model;
}

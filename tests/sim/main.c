// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv-sim: writes recordings of a simulated device. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sndfile.h>

#include "core/json.h"
#include "sim/sim.h"

#define EXIT_ERROR 2
#define BLOCK_SAMPLES 8192
#define LEAD_LENGTHS 0.25
#define LEAST_LEAD_S 0.5
/* A 16-bit file's full scale, in thresholds: enough for any inrush. */
#define FULL_SCALE_THRESHOLDS 20

static const char steps_help[] =
	"Steps, played in order (by default: boot):\n"
	"  boot[:OPTION,...]   power on, after some time off unless the last step was off\n"
	"  warm[:OPTION,...]   reset without losing power\n"
	"  off:S idle:S busy:S stay so for S seconds\n"
	"A boot's options:\n"
	"  replaced rollback added skipped menu hang plugged   an attack\n"
	"  variant=N   the attack's place and size (default: from the file's seed)\n"
	"  anywhere    the attack may come among the services too\n"
	"  mode=N      0, 1, 2 or any\n"
	"  fast        a warm boot that leaves out the self-test\n"
	"  for=S       cut it short or idle on (default: the window)\n"
	"Profiles: demo (2 s, clean), mcu (1 s), sbc (15 s), pc (30 s), router (40 s),\n"
	"switch (60 s), server (120 s).\n\n"
	"Example: bpv-sim -n 10 -o good.csv; bpv-sim -s 11 -o day.wav boot busy:9 warm:replaced\n";

static char *profile = "demo", *output, *unit_name;
static int device_seed = 1, first_seed = 1, unit_number, file_count;
static gboolean reversed, aged, pcm16, print_truth, describe;
static struct sim_sensor sensor;

static const GOptionEntry entries[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
	  "A .csv or .wav file (default: CSV on standard output)", "FILE" },
	{ "count", 'n', 0, G_OPTION_ARG_INT, &file_count,
	  "Write N files, with -01, -02... before the suffix, from successive seeds", "N" },
	{ "profile", 'p', 0, G_OPTION_ARG_STRING, &profile, "The kind of device (demo)", "NAME" },
	{ "device", 'd', 0, G_OPTION_ARG_INT, &device_seed, "The device's seed (1)", "N" },
	{ "unit", 'u', 0, G_OPTION_ARG_INT, &unit_number, "Which unit of that type (0)", "N" },
	{ "seed", 's', 0, G_OPTION_ARG_INT, &first_seed, "The recording's seed (1)", "N" },
	{ "rate", 'r', 0, G_OPTION_ARG_DOUBLE, &sensor.rate_hz, "Samples a second", "HZ" },
	{ "reads", 0, 0, G_OPTION_ARG_STRING, &unit_name, "A, V, W or empty (A)", "UNIT" },
	{ "scale", 0, 0, G_OPTION_ARG_DOUBLE, &sensor.scale, "Units for each ampere (1)", "X" },
	{ "standby", 0, 0, G_OPTION_ARG_DOUBLE, &sensor.standby,
	  "A constant load, as a share of the usual draw", "SHARE" },
	{ "reversed", 0, 0, G_OPTION_ARG_NONE, &reversed, "Wire the sensor backwards", NULL },
	{ "gain-error", 0, 0, G_OPTION_ARG_DOUBLE, &sensor.gain_error, "Read high", "SHARE" },
	{ "offset", 0, 0, G_OPTION_ARG_DOUBLE, &sensor.offset, "Shift the readings", "SHARE" },
	{ "clock-error", 0, 0, G_OPTION_ARG_DOUBLE, &sensor.clock_error, "Sample fast", "SHARE" },
	{ "drift", 0, 0, G_OPTION_ARG_NONE, &aged, "Draw a year's drift for each file", NULL },
	{ "pcm16", 0, 0, G_OPTION_ARG_NONE, &pcm16, "16-bit WAV, scaled to fit (default: floats)",
	  NULL },
	{ "truth", 0, 0, G_OPTION_ARG_NONE, &print_truth, "Print each boot's times as JSON", NULL },
	{ "describe", 0, 0, G_OPTION_ARG_NONE, &describe,
	  "Only print the device's length, threshold and window as JSON", NULL },
	{},
};

struct writer {
	const char *path;
	FILE *csv;
	SNDFILE *wav;
	double rate_hz;
	uint64_t written;
};

static double parse_number(const char *text)
{
	char *end;
	double value = g_ascii_strtod(text, &end);

	if (end == text || *end || !isfinite(value) || value < 0)
		errx(EXIT_ERROR, "'%s' is not a number of at least 0", text);
	return value;
}

static enum sim_attack parse_attack(const char *name)
{
	for (enum sim_attack attack = SIM_GOOD; attack < SIM_ATTACKS; attack++) {
		if (!strcmp(name, sim_attack_name(attack)))
			return attack;
	}
	errx(EXIT_ERROR, "a boot has no option '%s'", name);
}

static void parse_boot(const char *text, struct sim_start *start, double *seconds)
{
	g_auto(GStrv) options = g_strsplit(text, ",", -1);

	for (char **option = options; *option; option++) {
		const char *equals = strchr(*option, '=');

		if (!strcmp(*option, "fast"))
			start->reset = SIM_WARM_FAST;
		else if (!strcmp(*option, "anywhere"))
			start->anywhere = true;
		else if (!strcmp(*option, "mode=any"))
			start->mode = SIM_ANY_MODE;
		else if (g_str_has_prefix(*option, "mode="))
			start->mode = (int)fmin(parse_number(equals + 1), SIM_MODES);
		else if (g_str_has_prefix(*option, "variant="))
			start->variant = (uint32_t)fmin(parse_number(equals + 1), UINT32_MAX);
		else if (g_str_has_prefix(*option, "for="))
			*seconds = parse_number(equals + 1);
		else
			start->attack = parse_attack(*option);
	}
	if (start->mode >= SIM_MODES)
		errx(EXIT_ERROR, "the last mode is %d", SIM_MODES - 1);
}

static void open_writer(struct writer *writer)
{
	static const char *const columns[] = { "value", "current_A", "voltage_V", "power_W" };

	if (writer->path && g_str_has_suffix(writer->path, ".wav")) {
		SF_INFO info = { .samplerate = (int)writer->rate_hz, .channels = 1 };

		if (info.samplerate != writer->rate_hz)
			errx(EXIT_ERROR, "a WAV file needs a whole rate");
		info.format = SF_FORMAT_WAV | (pcm16 ? SF_FORMAT_PCM_16 : SF_FORMAT_FLOAT);
		writer->wav = sf_open(writer->path, SFM_WRITE, &info);
		if (!writer->wav)
			errx(EXIT_ERROR, "%s: %s", writer->path, sf_strerror(NULL));
		sf_command(writer->wav, SFC_SET_CLIPPING, NULL, SF_TRUE);
		/* That chunk holds the date, and equal seeds should give equal files. */
		sf_command(writer->wav, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
		return;
	}
	writer->csv = writer->path ? fopen(writer->path, "we") : stdout;
	if (!writer->csv)
		err(EXIT_ERROR, "%s", writer->path);
	fprintf(writer->csv, "time_s,%s\n", columns[sensor.unit]);
}

static void drain(struct writer *writer, struct sim_recording *recording)
{
	float block[BLOCK_SAMPLES];
	size_t count;

	while ((count = sim_read(recording, block, BLOCK_SAMPLES))) {
		if (writer->wav &&
		    sf_write_float(writer->wav, block, (sf_count_t)count) != (sf_count_t)count)
			errx(EXIT_ERROR, "%s: %s", writer->path, sf_strerror(writer->wav));
		for (size_t i = 0; writer->csv && i < count; i++)
			fprintf(writer->csv, "%.6f,%.6g\n",
				(double)(writer->written + i) / writer->rate_hz, block[i]);
		writer->written += count;
	}
}

static void close_writer(struct writer *writer)
{
	if (writer->wav ? sf_close(writer->wav) : fclose(writer->csv))
		err(EXIT_ERROR, "%s", writer->path ? writer->path : "standard output");
}

static void report(const char *path, const struct sim_start *start, const struct sim_truth *truth)
{
	g_autoptr(json_t) line = json_pack(
		"{so ss ss si sf sf sf sf so so}", "file", bpv_json_text(path), "trigger",
		start->reset == SIM_COLD ? "edge" : "warm", "attack",
		sim_attack_name(start->attack), "mode", truth->mode, "start_s", truth->edge_s,
		"skipped_s", truth->skipped_s, "rom_s", truth->rom_s, "length_s", truth->length_s,
		"difference_s", bpv_json_number(truth->difference_s), "ports_s",
		bpv_json_number(truth->ports_s));

	bpv_json_print(line);
}

static void write_recording(const struct sim_device *device, const char *path, uint32_t seed,
			    const char *const *steps)
{
	g_autoptr(sim_recording) recording = sim_recording_new(device, &sensor, seed);
	struct writer writer = { .path = path, .rate_hz = sim_rate_hz(recording) };
	double lead_s = MAX(LEAD_LENGTHS * sim_device_length_s(device), LEAST_LEAD_S);

	open_writer(&writer);
	for (size_t i = 0; steps[i]; i++) {
		g_auto(GStrv) step = g_strsplit(*steps[i] ? steps[i] : ":", ":", 2);
		const char *argument = step[1] ? step[1] : "";
		bool warm = !strcmp(step[0], "warm");

		if (warm || !strcmp(step[0], "boot")) {
			struct sim_start start = { .variant = seed,
						   .reset = warm ? SIM_WARM : SIM_COLD };
			double seconds = sim_extraction(device, &sensor).window_s;
			struct sim_truth truth;

			parse_boot(argument, &start, &seconds);
			if (!warm && !(i && g_str_has_prefix(steps[i - 1], "off")))
				sim_off(recording, lead_s);
			truth = sim_play(recording, &start, seconds);
			if (print_truth)
				report(path, &start, &truth);
		} else if (!strcmp(step[0], "off")) {
			sim_off(recording, parse_number(argument));
		} else if (!strcmp(step[0], "idle")) {
			sim_idle(recording, parse_number(argument));
		} else if (!strcmp(step[0], "busy")) {
			sim_busy(recording, parse_number(argument));
		} else {
			errx(EXIT_ERROR, "there is no step '%s'", step[0]);
		}
		drain(&writer, recording);
	}
	close_writer(&writer);
}

/* "good.csv" becomes "good-01.csv". */
static char *numbered_path(int number)
{
	const char *dot = strrchr(output, '.');
	int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - output) : strlen(output));
	int digits = MAX(2, snprintf(NULL, 0, "%d", file_count));

	return g_strdup_printf("%.*s-%0*d%s", stem, output, digits, number, output + stem);
}

static void print_device(const struct sim_device *device)
{
	struct bpv_extraction extraction = sim_extraction(device, &sensor);
	g_autoptr(json_t) line =
		json_pack("{sf sf sf}", "length_s", sim_device_length_s(device), "threshold",
			  extraction.threshold, "window_s", extraction.window_s);

	bpv_json_print(line);
}

static void parse_options(int *argc, char ***argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[STEP...]");
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(context, "Write recordings of a simulated device.");
	g_option_context_set_description(context, steps_help);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, argc, argv, &error))
		errx(EXIT_ERROR, "%s", error->message);
	if (!bpv_unit_parse(unit_name ? unit_name : "A", &sensor.unit))
		errx(EXIT_ERROR, "there is no unit '%s'", unit_name);
	if (!(sensor.rate_hz >= 0) || !(sensor.clock_error > -1) || file_count < 0)
		errx(EXIT_ERROR, "the rate and the count must be positive");
	if (!output && (file_count || print_truth))
		errx(EXIT_ERROR, "--count and --truth need --output");
	sensor.reversed = reversed;
}

int main(int argc, char **argv)
{
	static const char *const one_boot[] = { "boot", NULL };
	g_autoptr(sim_device) device = NULL;

	parse_options(&argc, &argv);
	device = sim_unit_new(profile, device_seed, unit_number);
	if (!device)
		errx(EXIT_ERROR, "there is no profile '%s'", profile);
	if (pcm16 && !sensor.scale)
		sensor.scale = 1 / (FULL_SCALE_THRESHOLDS *
				    fabs(sim_extraction(device, &sensor).threshold));
	if (describe) {
		print_device(device);
		return 0;
	}
	for (int i = 0; i < MAX(file_count, 1); i++) {
		g_autofree char *path = file_count ? numbered_path(i + 1) : g_strdup(output);
		uint32_t seed = (uint32_t)first_seed + i;

		if (aged)
			sim_sensor_age(&sensor, device, seed);
		write_recording(device, path, seed,
				argc > 1 ? (const char *const *)&argv[1] : one_boot);
	}
	return 0;
}

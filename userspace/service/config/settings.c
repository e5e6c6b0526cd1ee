// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From a section's entries to typed values. */
#include <math.h>
#include <string.h>

#include "config/private.h"
#include "core/error.h"

struct unit {
	const char *suffix;
	double factor;
};

static const struct unit no_units[] = { { "", 1 }, { 0 } };
static const struct unit time_units[] = {
	{ "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 }, { 0 },
};
static const struct unit size_units[] = {
	{ "", 1 }, { "k", 1 << 10 }, { "m", 1 << 20 }, { "g", 1 << 30 }, { 0 },
};

static bool parse_quantity(const char *text, const struct unit *units, double *value)
{
	char *suffix;
	double number = g_ascii_strtod(text, &suffix);

	if (suffix == text)
		return false;
	for (suffix += strspn(suffix, " "); units->suffix; units++) {
		if (!g_ascii_strcasecmp(suffix, units->suffix)) {
			*value = number * units->factor;
			return isfinite(*value);
		}
	}
	return false;
}

bool bpv_parse_seconds(const char *text, double *seconds)
{
	return parse_quantity(text, time_units, seconds) && *seconds >= 0;
}

static bool parse_bytes(const char *text, double *bytes)
{
	return parse_quantity(text, size_units, bytes) && *bytes >= 0;
}

bool bpv_name_check(const char *name, GError **error)
{
	if (!name || !*name || strlen(name) > BPV_MAX_NAME_BYTES ||
	    !g_utf8_validate(name, -1, NULL))
		return bpv_fail(error, "a name is 1 to %d bytes of UTF-8", BPV_MAX_NAME_BYTES);
	for (; *name; name = g_utf8_next_char(name))
		if (g_unichar_iscntrl(g_utf8_get_char(name)))
			return bpv_fail(error, "a name may not hold a control character");
	return true;
}

static bool parse_flag(const char *text, bool *flag)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		if (!g_ascii_strcasecmp(text, words[i])) {
			*flag = i % 2;
			return true;
		}
	}
	return false;
}

static bool parse_number(enum bpv_setting_type type, const char *text, double *number,
			 GError **error)
{
	switch (type) {
	case BPV_SETTING_SECONDS:
		return bpv_parse_seconds(text, number) ||
		       bpv_fail(error, "\"%s\" is not a time such as 90s, 15min, 2h or 7d", text);
	case BPV_SETTING_BYTES:
		return parse_bytes(text, number) ||
		       bpv_fail(error, "\"%s\" is not a size such as 500M or 2G", text);
	case BPV_SETTING_COUNT:
		return (parse_quantity(text, no_units, number) && *number == floor(*number) &&
			*number >= 0 && *number <= G_MAXUINT) ||
		       bpv_fail(error, "\"%s\" is not a whole number", text);
	default:
		return parse_quantity(text, no_units, number) ||
		       bpv_fail(error, "\"%s\" is not a number such as 0.25", text);
	}
}

static bool is_text(const struct bpv_setting *setting)
{
	return setting->type == BPV_SETTING_TEXT || setting->type == BPV_SETTING_SECRET;
}

static bool set_value(const struct bpv_setting *setting, const char *text, void *field,
		      GError **error)
{
	/* What is not text may have a comment after it. */
	g_autofree char *word = g_strchomp(g_strndup(text, strcspn(text, "#;")));
	double number;

	if (is_text(setting)) {
		*(const char **)field = text;
		return *text || bpv_fail(error, "the value is missing");
	}
	if (setting->type == BPV_SETTING_FLAG)
		return parse_flag(word, field) || bpv_fail(error, "\"%s\" is not yes or no", word);
	if (!parse_number(setting->type, word, &number, error))
		return false;
	if ((setting->min || setting->max) && (number < setting->min || number > setting->max))
		return bpv_fail(error, "%s is not between %.15g and %.15g", word, setting->min,
				setting->max);
	if (setting->type == BPV_SETTING_COUNT)
		*(unsigned int *)field = number;
	else
		*(double *)field = number;
	return true;
}

void bpv_settings_preset(const struct bpv_setting *settings, void *values)
{
	for (; settings->key; settings++)
		if (settings->preset)
			set_value(settings, settings->preset, (char *)values + settings->offset,
				  NULL);
}

static char *section_title(const struct bpv_section *section)
{
	return g_strconcat("[", section->kind, section->name ? " " : "", section->name ?: "", "]",
			   NULL);
}

bool bpv_section_fail(const struct bpv_section *section, const char *key, GError **error,
		      const char *format, ...)
{
	const struct bpv_entry *entry = bpv_section_entry(section, key);
	g_autofree char *title = section_title(section), *cause = NULL;
	int line = entry ? entry->line : section->line;
	va_list arguments;

	va_start(arguments, format);
	cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!line)
		return bpv_fail(error, "%s: %s: %s", section->config->path, title, cause);
	return bpv_fail(error, "%s:%d: %s: %s", section->config->path, line, title, cause);
}

static bool is_family(const struct bpv_setting *setting)
{
	return g_str_has_suffix(setting->key, ".");
}

static const struct bpv_setting *find_setting(const struct bpv_section *section, const char *key,
					      GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (const struct bpv_setting *setting = section->settings; setting->key; setting++) {
		if (is_family(setting) ? g_str_has_prefix(key, setting->key) :
					 g_str_equal(key, setting->key))
			return setting;
		g_string_append_printf(known, "%s%s%s", known->len ? ", " : "", setting->key,
				       is_family(setting) ? "NAME" : "");
	}
	bpv_section_fail(section, key, error, "unknown setting \"%s\"; there are: %s", key,
			 known->str);
	return NULL;
}

static bool check_entry(struct bpv_section *section, const struct bpv_entry *entry, GError **error)
{
	const struct bpv_setting *setting = find_setting(section, entry->key, error);

	if (!setting)
		return false;
	if (entry->commented && is_text(setting))
		return bpv_section_fail(
			section, entry->key, error,
			"%s: put the comment on a line of its own, or the whole value in quotes",
			entry->key);
	if (!is_family(setting))
		return true;
	if (!json_object_get(section->families, setting->key))
		json_object_set_new(section->families, setting->key, json_object());
	json_object_set_new(json_object_get(section->families, setting->key),
			    entry->key + strlen(setting->key), json_string(entry->value));
	return true;
}

static const char *value_of(const struct bpv_section *section, const struct bpv_setting *setting)
{
	const struct bpv_entry *entry = bpv_section_entry(section, setting->key);

	return entry ? entry->value : setting->preset;
}

bool bpv_section_take(struct bpv_section *section, const struct bpv_setting *settings, void *values,
		      GError **error)
{
	section->settings = settings;
	for (size_t i = 0; i < section->entries->len; i++)
		if (!check_entry(section, &g_array_index(section->entries, struct bpv_entry, i),
				 error))
			return false;
	for (const struct bpv_setting *setting = settings; setting->key; setting++) {
		const char *text = value_of(section, setting);
		g_autoptr(GError) cause = NULL;

		if (is_family(setting)) {
			*(const json_t **)((char *)values + setting->offset) =
				json_object_get(section->families, setting->key);
			continue;
		}
		if (!text && setting->required)
			return bpv_section_fail(section, NULL, error, "\"%s\" is missing",
						setting->key);
		if (text && !set_value(setting, text, (char *)values + setting->offset, &cause))
			return bpv_section_fail(section, setting->key, error, "%s: %s",
						setting->key, cause->message);
	}
	return true;
}

const char *bpv_section_name(const struct bpv_section *section)
{
	return section->name;
}

bool bpv_config_finish(const struct bpv_config *config, GError **error)
{
	for (size_t i = 0; i < config->sections->len; i++) {
		const struct bpv_section *section = config->sections->pdata[i];

		if (!section->settings)
			return bpv_section_fail(section, NULL, error, "unknown section");
	}
	return true;
}

static void print_setting(const struct bpv_section *section, const struct bpv_setting *setting,
			  FILE *stream)
{
	const char *hidden = setting->type == BPV_SETTING_SECRET ? "(hidden)" : NULL;
	const char *text = value_of(section, setting), *name;
	const json_t *value;

	if (text)
		fprintf(stream, "%s = %s\n", setting->key, hidden ?: text);
	json_object_foreach(json_object_get(section->families, setting->key), name, value)
		fprintf(stream, "%s%s = %s\n", setting->key, name,
			hidden ?: json_string_value(value));
}

void bpv_config_print(const struct bpv_config *config, FILE *stream)
{
	for (size_t i = 0; i < config->sections->len; i++) {
		const struct bpv_section *section = config->sections->pdata[i];
		g_autofree char *title = section_title(section);

		fprintf(stream, "%s%s\n", i ? "\n" : "", title);
		for (const struct bpv_setting *setting = section->settings; setting->key; setting++)
			print_setting(section, setting, stream);
	}
}

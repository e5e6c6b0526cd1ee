// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "examples.h"

#include "cli.h"
#include "core/error.h"
#include "paths.h"

/* What the operator said of a file. */
struct role {
	char *mode;
	bool accepted, anomalous;
};

static void free_role(gpointer data)
{
	struct role *role = data;

	g_free(role->mode);
	g_free(role);
}

static bool add_file(struct bpv_examples *examples, const char *name, const struct role *said,
		     GError **error)
{
	g_autofree char *identity = bpv_file_identity(name);
	struct role *role = g_hash_table_lookup(examples->roles, identity);

	if (!role) {
		role = g_new0(struct role, 1);
		role->anomalous = said->anomalous;
		g_hash_table_insert(examples->roles, g_steal_pointer(&identity), role);
		g_ptr_array_add(said->anomalous ? examples->anomalous_names : examples->good_names,
				g_strdup(name));
	}
	if (role->anomalous && (said->mode || said->accepted))
		return bpv_fail(error, "%s is given both as good and as anomalous", name);
	if (role->mode && said->mode && !g_str_equal(role->mode, said->mode))
		return bpv_fail(error, "%s is given for the modes %s and %s", name, role->mode,
				said->mode);
	role->mode = role->mode ?: g_strdup(said->mode);
	role->accepted |= said->accepted;
	return true;
}

static bool add_argument(struct bpv_examples *examples, const char *argument,
			 const struct role *said, GError **error)
{
	g_autoptr(GPtrArray) names = bpv_names_new();

	if (!bpv_names_add(names, argument, error))
		return false;
	for (size_t i = 0; i < names->len; i++) {
		if (!add_file(examples, names->pdata[i], said, error))
			return false;
	}
	return true;
}

static bool add_arguments(struct bpv_examples *examples, char **arguments, struct role said,
			  GError **error)
{
	for (; arguments && *arguments; arguments++) {
		if (!add_argument(examples, *arguments, &said, error))
			return false;
	}
	return true;
}

static bool add_modes(struct bpv_examples *examples, char **arguments, GError **error)
{
	for (; arguments && *arguments; arguments++) {
		g_auto(GStrv) parts = g_strsplit(*arguments, "=", 2);

		if (g_strv_length(parts) != 2 || !*parts[0] || !*parts[1])
			return bpv_fail(error, "--mode: '%s' is not NAME=RECORDING", *arguments);
		if (!add_argument(examples, parts[1], &(struct role){ .mode = parts[0] }, error))
			return false;
	}
	return true;
}

/* A boot may run late, so detectors look somewhat past a given length. */
static bool collect(const GPtrArray *names, const struct bpv_read_options *read,
		    const struct bpv_extract_options *extract,
		    const struct bpv_extraction *extraction, struct bpv_collection *collection,
		    GError **error)
{
	struct bpv_extract_options generous;

	if (extraction)
		return bpv_collect_with((char **)names->pdata, read, extraction, NULL, collection,
					error);
	generous = *extract;
	generous.length_s *= 1 + BPV_SLACK;
	return bpv_collect((char **)names->pdata, read, &generous, collection, error);
}

static void append_boots(struct bpv_examples *examples, const GPtrArray *boots)
{
	for (size_t i = 0; i < boots->len; i++) {
		const struct bpv_boot *boot = boots->pdata[i];
		g_autofree char *identity = bpv_file_identity(boot->name);
		const struct role *role =
			g_hash_table_lookup(examples->roles, identity) ?: &(struct role){ 0 };
		struct bpv_example example = { boot, role->mode, role->accepted,
					       .anomalous = role->anomalous };

		g_array_append_val(examples->list, example);
	}
}

static int compare_dates(gconstpointer left, gconstpointer right)
{
	int64_t a = (*(struct bpv_boot *const *)left)->recorded_us;
	int64_t b = (*(struct bpv_boot *const *)right)->recorded_us;

	return (a > b) - (a < b);
}

static void sort_if_dated(GPtrArray *boots)
{
	for (size_t i = 0; i < boots->len; i++) {
		if (!((struct bpv_boot *)boots->pdata[i])->recorded_us)
			return;
	}
	g_ptr_array_sort(boots, compare_dates);
}

static bool add_resets(struct bpv_examples *examples, char **arguments,
		       const struct bpv_read_options *read, GError **error)
{
	g_autoptr(GPtrArray) names = bpv_names_new();

	for (; *arguments; arguments++) {
		if (!bpv_names_add(names, *arguments, error))
			return false;
	}
	if (!bpv_collect_resets((char **)names->pdata, read, &examples->good.extraction,
				&examples->resets, error))
		return false;
	for (size_t i = 0; i < examples->resets.boots->len; i++) {
		struct bpv_example example = { .boot = examples->resets.boots->pdata[i],
					       .accepted = true,
					       .from_reset = true };

		if (example.boot->trigger == BPV_TRIGGER_WARM)
			g_array_append_val(examples->list, example);
	}
	return true;
}

bool bpv_examples_read(struct bpv_examples *examples, const struct bpv_example_sources *sources,
		       const struct bpv_read_options *read,
		       const struct bpv_extract_options *extract, GError **error)
{
	*examples = (struct bpv_examples){
		.list = g_array_new(FALSE, FALSE, sizeof(struct bpv_example)),
		.good_names = bpv_names_new(),
		.anomalous_names = bpv_names_new(),
		.roles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_role),
	};
	/* Anomalies come first, so that a pattern for the good boots may match them too. */
	if (!add_arguments(examples, sources->anomalous, (struct role){ .anomalous = true },
			   error) ||
	    !add_arguments(examples, sources->good, (struct role){ 0 }, error) ||
	    !add_modes(examples, sources->modes, error) ||
	    !add_arguments(examples, sources->accepted, (struct role){ .accepted = true }, error))
		return false;
	if (!examples->good_names->len)
		return bpv_fail(error, "expected recordings of good boots");

	if (!collect(examples->good_names, read, extract, NULL, &examples->good, error))
		return false;
	sort_if_dated(examples->good.boots);
	append_boots(examples, examples->good.boots);
	if (sources->resets && !add_resets(examples, sources->resets, read, error))
		return false;
	if (!examples->anomalous_names->len)
		return true;
	if (!collect(examples->anomalous_names, read, NULL, &examples->good.extraction,
		     &examples->anomalous, error))
		return false;
	append_boots(examples, examples->anomalous.boots);
	return true;
}

/* The files that the operator said something of. A pipe cannot be read again. */
static GPtrArray *list_chosen(const struct bpv_examples *examples)
{
	const GPtrArray *lists[] = { examples->good_names, examples->anomalous_names };
	GPtrArray *names = bpv_names_new();

	for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
		for (size_t i = 0; i < lists[list]->len; i++) {
			const char *name = lists[list]->pdata[i];
			g_autofree char *identity = bpv_file_identity(name);
			const struct role *role = g_hash_table_lookup(examples->roles, identity);

			if ((role->mode || role->accepted || role->anomalous) &&
			    g_file_test(name, G_FILE_TEST_IS_REGULAR))
				g_ptr_array_add(names, g_strdup(name));
		}
	}
	return names;
}

static void remove_name(GPtrArray *names, const char *name)
{
	guint index;

	if (names && g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
		g_ptr_array_remove_index(names, index);
}

bool bpv_examples_add_warm(struct bpv_examples *examples, const struct bpv_read_options *read,
			   const struct bpv_opening *opening, GError **error)
{
	g_autoptr(GPtrArray) names = list_chosen(examples);
	GPtrArray *boots;

	if (!opening || !names->len)
		return true;
	if (!bpv_collect_with((char **)names->pdata, read, &examples->good.extraction, opening,
			      &examples->warm, error))
		return false;
	boots = examples->warm.boots;
	for (size_t i = boots->len; i--;) {
		const struct bpv_boot *boot = boots->pdata[i];

		remove_name(examples->good.empty, boot->name);
		remove_name(examples->anomalous.empty, boot->name);
		if (boot->trigger != BPV_TRIGGER_WARM)
			g_ptr_array_remove_index(boots, i);
	}
	append_boots(examples, boots);
	return true;
}

bool bpv_collect_set(const char *argument, const struct bpv_read_options *read,
		     const struct bpv_extract_options *extract,
		     const struct bpv_extraction *extraction, struct bpv_collection *collection,
		     GError **error)
{
	g_autoptr(GPtrArray) names = bpv_names_new();

	if (!bpv_names_add(names, argument, error))
		return false;
	if (!collect(names, read, extract, extraction, collection, error))
		return false;
	if (!collection->boots->len)
		return bpv_fail(error, "%s holds no boot", argument);
	for (size_t i = 0; i < collection->empty->len; i++)
		bpv_complain("left out %s: it holds no boot", (char *)collection->empty->pdata[i]);
	sort_if_dated(collection->boots);
	return true;
}

void bpv_examples_clear(struct bpv_examples *examples)
{
	if (!examples->list)
		return;
	bpv_collection_clear(&examples->good);
	bpv_collection_clear(&examples->anomalous);
	bpv_collection_clear(&examples->warm);
	bpv_collection_clear(&examples->resets);
	g_array_unref(examples->list);
	g_ptr_array_unref(examples->good_names);
	g_ptr_array_unref(examples->anomalous_names);
	g_hash_table_unref(examples->roles);
}

// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "paths.h"

#include <errno.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "core/error.h"
#include "report/page.h"

/* Both kinds of output say what they are within this many bytes. */
#define HEAD_BYTES 512

GPtrArray *bpv_names_new(void)
{
	return g_ptr_array_new_null_terminated(1, g_free, TRUE);
}

/* Anything else is read, so that a recording with an odd suffix is never passed over in silence. */
static bool lies_beside_recordings(const char *name)
{
	static const char *const suffixes[] = { ".model", ".sha256", ".json", ".html",
						".md",	  ".pdf",    ".svg",  ".png",
						".jpg",	  ".bmp",    "~" };
	g_autofree char *lower = g_ascii_strdown(name, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		if (g_str_has_suffix(lower, suffixes[i]))
			return true;
	}
	return name[0] == '.';
}

static bool list_folder(GPtrArray *found, const char *folder, GError **error)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (!lies_beside_recordings(name) && !g_file_test(path, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(found, g_steal_pointer(&path));
	}
	return dir && (found->len || bpv_fail(error, "%s: the folder holds no recording", folder));
}

static void list_matches(GPtrArray *found, const char *pattern)
{
	glob_t matches = { 0 };

	if (access(pattern, F_OK) && !glob(pattern, GLOB_NOSORT, NULL, &matches)) {
		for (size_t i = 0; i < matches.gl_pathc; i++)
			g_ptr_array_add(found, g_strdup(matches.gl_pathv[i]));
	} else {
		g_ptr_array_add(found, g_strdup(pattern));
	}
	globfree(&matches);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool bpv_names_add(GPtrArray *names, const char *argument, GError **error)
{
	g_autoptr(GPtrArray) found = bpv_names_new();

	if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
		list_matches(found, argument);
	else if (!list_folder(found, argument, error))
		return false;
	g_ptr_array_sort(found, compare_names);
	for (size_t i = 0; i < found->len; i++)
		g_ptr_array_add(names, g_strdup(found->pdata[i]));
	return true;
}

GPtrArray *bpv_names_expand(char *const *arguments, bool *failed)
{
	GPtrArray *names = bpv_names_new();

	*failed = false;
	for (; *arguments; arguments++) {
		g_autoptr(GError) error = NULL;

		if (!bpv_names_add(names, *arguments, &error))
			*failed = bpv_complain("%s", error->message);
	}
	return names;
}

bool bpv_names_in_series(const char *first, const char *second)
{
	static const char digits[] = "0123456789";

	if (strcmp(first, second) >= 0)
		return false;
	for (;; first++, second++) {
		first += strspn(first, digits);
		second += strspn(second, digits);
		if (*first != *second || !*first)
			return *first == *second;
	}
}

char *bpv_file_identity(const char *name)
{
	struct stat status;

	if (stat(name, &status))
		return g_canonicalize_filename(name, NULL);
	return g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static bool is_output(const char *path, enum bpv_file_kind kind)
{
	char head[HEAD_BYTES + 1] = "";
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	head[fread(head, 1, HEAD_BYTES, file)] = '\0';
	fclose(file);
	if (kind == BPV_OUTPUT_PAGE)
		return g_str_has_prefix(head, BPV_PAGE_DOCTYPE) && strstr(head, BPV_PAGE_GENERATOR);
	return head[0] == '{' && strstr(head, "\"bpv-model\"");
}

bool bpv_check_output(const char *path, enum bpv_file_kind kind, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat status;

	if (access(folder, W_OK | X_OK))
		return bpv_fail(error, "cannot write %s: %s", path, g_strerror(errno));
	if (stat(path, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return bpv_fail(error, "cannot write %s: it is not a regular file", path);
	if (status.st_size && !is_output(path, kind))
		return bpv_fail(error, "%s exists and is not a bpv %s; it was left as it is", path,
				kind == BPV_OUTPUT_PAGE ? "report" : "model");
	return true;
}

bool bpv_write_page(const char *path, char *page, GError **error)
{
	bool written = g_file_set_contents(path, page, -1, error);

	g_free(page);
	return written;
}

// Entries of the cache. Each is a folder, named after a hash of all that it was made from, that
// appears by one rename: a reader finds it whole or not at all.
#include "compile/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void hash_text(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

GRegex *byte_pattern(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
}

char *first_match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = byte_pattern(pattern);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool make_entry(const char *entry, bool locked, CacheFiller *fill, void *data,
                       GError **error)
{
    // With one name for each machine, the next attempt clears away what a killed one left. Locks
    // do not reach across machines on every file system.
    g_autofree char *maker = locked ? g_strdup(g_get_host_name()) : g_uuid_string_random();
    g_autofree char *partial = g_strdup_printf("%s.%08x.partial", entry, g_str_hash(maker));
    remove_tree(partial);
    bool made = mkdir(partial, 0777) == 0
                    ? fill(partial, data, error)
                    : fail_fault(error, "cannot make %s: %s", partial, g_strerror(errno));
    if (made && rename(partial, entry) != 0 && errno != ENOTEMPTY && errno != EEXIST)
        made = fail_fault(error, "cannot make %s: %s", entry, g_strerror(errno));
    remove_tree(partial);
    return made;
}

char *cache_entry(const Workshop *workshop, const char *group, const char *key, CacheFiller *fill,
                  void *data, GError **error)
{
    g_autofree char *wanted = g_build_filename(workshop->cache, group, NULL);
    g_autofree char *folder = g_mkdir_with_parents(wanted, 0777) ? NULL : realpath(wanted, NULL);
    if (!folder) {
        fail_fault(error, "cannot make the cache %s: %s. WARPGRADE_CACHE names another place.",
                   wanted, g_strerror(errno));
        return NULL;
    }
    g_autofree char *entry = g_strdup_printf("%s/%.40s", folder, key);
    if (g_file_test(entry, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&entry);

    g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666), status;
    do
        status = flock(lock, LOCK_EX);
    while (status != 0 && errno == EINTR);
    bool ready =
        g_file_test(entry, G_FILE_TEST_IS_DIR) || make_entry(entry, status == 0, fill, data, error);
    if (ready)
        unlink(lock_path); // whoever still waits for it will find the entry
    if (lock >= 0)
        close(lock);
    return ready ? g_steal_pointer(&entry) : NULL;
}

#include "cli/progress.h"

char *progress_path(const Assignment *assignment, const char *suffix)
{
    return g_strconcat(assignment->course->root, "/.warpgrade/", assignment->name, suffix, NULL);
}

json_t *progress_load(const Assignment *assignment, const char *suffix)
{
    g_autofree char *path = progress_path(assignment, suffix);
    g_autoptr(json_t) record = json_load_file(path, JSON_ALLOW_NUL, NULL);
    return member_number(record, "format") == 1 ? g_steal_pointer(&record) : NULL;
}

void progress_save(const Assignment *assignment, const char *suffix, const json_t *record)
{
    g_autofree char *path = progress_path(assignment, suffix);
    write_json(path, record, NULL);
}

typedef struct {
    JudgeRequest request;
    json_t *result;
} Task;

static void judge_task(void *data, void *unused G_GNUC_UNUSED)
{
    Task *task = data;
    g_autoptr(json_t) result = judge(&task->request);
    task->result = result_for_student(result);
}

json_t *progress_judge_all(const Course *course, DeviceChoice device)
{
    int count = course->assignment_count;
    Task *tasks = g_new0(Task, count);
    GThreadPool *pool = g_thread_pool_new(judge_task, NULL, cli_options.jobs, FALSE, NULL);
    for (int i = 0; i < count; i++) {
        const Assignment *assignment = &course->assignments[i];
        g_autoptr(GError) error = NULL;
        if (cli_own_request(course, assignment->name, NULL, &tasks[i].request, &error)) {
            tasks[i].request.device = device;
            tasks[i].request.jobs = MAX(cli_options.jobs / count, 1);
            g_thread_pool_push(pool, &tasks[i], NULL);
        } else {
            tasks[i].result = judge_without_running(assignment, "missing", error->message);
        }
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    json_t *results = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(results, tasks[i].result);
    g_free(tasks);
    return results;
}

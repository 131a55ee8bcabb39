#include "model/task.h"

#define FIRST_SLOTS 1024

void fl_pid_map_init(FlPidMap *map)
{
	*map = (FlPidMap){ g_new0(struct FlPidSlot, FIRST_SLOTS), FIRST_SLOTS - 1 };
}

void fl_pid_map_clear(FlPidMap *map)
{
	g_clear_pointer(&map->slots, g_free);
}

static void grow(FlPidMap *map)
{
	FlPidMap old = *map;

	map->mask = 2 * old.mask + 1;
	map->slots = g_new0(struct FlPidSlot, (size_t)map->mask + 1);
	for (uint32_t i = 0; i <= old.mask; i++)
		if (old.slots[i].pid)
			*fl_pid_map_find_slot(map, old.slots[i].pid) = old.slots[i];
	fl_pid_map_clear(&old);
}

void fl_pid_map_add(FlPidMap *map, FlTask *task)
{
	struct FlPidSlot *slot = fl_pid_map_find_slot(map, task->pid);
	FlTask *previous = slot->task;

	*slot = (struct FlPidSlot){ task->pid, task };
	if (!previous) {
		task->generation = 1;
		task->born_ns = INT64_MIN;
		if (++map->count > map->mask / 4)
			grow(map);
		return;
	}
	if (!previous->users) {
		previous->users = g_ptr_array_new();
		g_ptr_array_add(previous->users, previous);
	}
	task->users = g_ptr_array_ref(previous->users);
	g_ptr_array_add(task->users, task);
	task->generation = task->users->len;
}

const FlTask *fl_pid_map_find(const FlPidMap *map, int32_t pid, int64_t time_ns)
{
	const FlTask *latest = fl_pid_map_latest(map, pid);

	if (!latest || latest->born_ns <= time_ns)
		return latest;

	FlTask **users = (FlTask **)latest->users->pdata;
	for (guint count = latest->users->len; count > 1; count -= count / 2)
		if (users[count / 2]->born_ns <= time_ns)
			users += count / 2;
	return *users;
}

void fl_task_rename(FlTask *task, int64_t time_ns, uint32_t name)
{
	if (task->name && !task->names) {
		task->names = g_array_new(FALSE, FALSE, sizeof(FlTaskName));
		g_array_append_vals(task->names, &(FlTaskName){ INT64_MIN, task->name }, 1);
	}
	if (task->names)
		g_array_append_vals(task->names, &(FlTaskName){ time_ns, name }, 1);
	task->name = name;
}

uint32_t fl_task_name_at(const FlTask *task, int64_t time_ns)
{
	if (!task->names)
		return task->name;

	const FlTaskName *names = (const void *)task->names->data;
	for (guint count = task->names->len; count > 1; count -= count / 2)
		if (names[count / 2].from_ns <= time_ns)
			names += count / 2;
	return names->name;
}

void fl_task_clear(FlTask *task)
{
	fl_track_clear(&task->states);
	g_clear_pointer(&task->users, g_ptr_array_unref);
	g_clear_pointer(&task->names, g_array_unref);
}

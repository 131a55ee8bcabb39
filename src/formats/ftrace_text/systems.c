#include "formats/ftrace_text/systems.h"

#include "formats/ftrace_text/chars.h"

/* The first match wins. A name that ends in '*' stands for all that begin so. */
static const struct {
	const char *system, *events;
} systems[] = {
	{ "sched", "sched_*" },
	{ "ftrace", "print bprint bputs function func_repeats funcgraph_entry funcgraph_exit "
		    "kernel_stack user_stack wakeup context_switch hwlat osnoise timerlat" },
	{ "irq", "irq_handler_* softirq_entry softirq_exit softirq_raise tasklet_*" },
	{ "irq_vectors", "local_timer_* reschedule_* call_function_* irq_work_* x86_platform_ipi_* "
			 "error_apic_* spurious_apic_* thermal_apic_* threshold_apic_* "
			 "deferred_error_apic_* vector_*" },
	{ "irq_matrix", "irq_matrix_*" },
	{ "preemptirq", "irq_disable irq_enable preempt_disable preempt_enable" },
	{ "ipi", "ipi_*" },
	{ "csd", "csd_*" },
	{ "nmi", "nmi_handler" },
	{ "osnoise", "irq_noise softirq_noise nmi_noise thread_noise sample_threshold" },
	{ "timer", "timer_* hrtimer_* itimer_* tick_stop" },
	{ "timer_migration", "tmigr_*" },
	{ "alarmtimer", "alarmtimer_*" },
	{ "task", "task_newtask task_rename task_prctl_unknown" },
	{ "workqueue", "workqueue_*" },
	{ "raw_syscalls", "sys_enter sys_exit" },
	{ "syscalls", "sys_enter_* sys_exit_*" },
	{ "signal", "signal_generate signal_deliver" },
	{ "exceptions", "page_fault_user page_fault_kernel" },
	{ "context_tracking", "user_enter user_exit" },
	{ "lock", "contention_* lock_acquire lock_acquired lock_contended lock_release" },
	{ "rcu", "rcu_*" },
	{ "rseq", "rseq_*" },
	{ "cgroup", "cgroup_*" },
	{ "cpuhp", "cpuhp_*" },
	{ "module", "module_*" },
	{ "initcall", "initcall_*" },
	{ "printk", "console" },
	{ "bpf_trace", "bpf_trace_printk" },
	{ "x86_fpu", "x86_fpu_*" },
	{ "msr", "read_msr write_msr rdpmc" },
	{ "mce", "mce_record" },
	{ "ras", "mc_event aer_event arm_event non_standard_event extlog_mem_event "
		 "memory_failure_event" },
	{ "avc", "selinux_audited" },

	{ "power", "cpu_idle cpu_idle_miss cpu_frequency cpu_frequency_limits pstate_sample "
		   "powernv_throttle suspend_resume clock_enable clock_disable clock_set_rate "
		   "power_domain_target pm_qos_* dev_pm_qos_* device_pm_callback_* wakeup_source_* "
		   "gpu_frequency guest_halt_poll_ns" },
	{ "cpufreq_interactive", "cpufreq_interactive_*" },
	{ "devfreq", "devfreq_*" },
	{ "rpm", "rpm_*" },
	{ "clk", "clk_*" },
	{ "regulator", "regulator_*" },
	{ "thermal_power_allocator", "thermal_power_allocator*" },
	{ "thermal", "thermal_* cdev_update" },

	{ "kmem", "kmalloc kmalloc_node kfree kmem_cache_* mm_page_* rss_stat ion_heap_*" },
	{ "vmscan", "mm_vmscan_* mm_shrink_slab_*" },
	{ "compaction", "mm_compaction_*" },
	{ "filemap", "mm_filemap_* filemap_set_wb_err file_check_and_advance_wb_err" },
	{ "pagemap", "mm_lru_*" },
	{ "migrate", "mm_migrate_* set_migration_pte remove_migration_pte" },
	{ "huge_memory", "mm_khugepaged_* mm_collapse_huge_page*" },
	{ "thp", "hugepage_* set_migration_pmd remove_migration_pmd" },
	{ "mmap_lock", "mmap_lock_*" },
	{ "mmap", "vm_unmapped_area vma_store vma_mas_szero exit_mmap" },
	{ "maple_tree", "ma_op ma_read ma_write" },
	{ "percpu", "percpu_*" },
	{ "tlb", "tlb_flush" },
	{ "oom", "oom_score_adj_update mark_victim wake_reaper start_task_reaping "
		 "finish_task_reaping skip_task_reaping reclaim_retry_zone compact_retry" },
	{ "lowmemorykiller", "lowmemory_kill" },

	{ "block", "block_*" },
	{ "scsi", "scsi_*" },
	{ "nvme", "nvme_*" },
	{ "libata", "ata_*" },
	{ "mmc", "mmc_*" },
	{ "ufs", "ufshcd_*" },
	{ "wbt", "wbt_*" },
	{ "iocost", "iocost_*" },
	{ "io_uring", "io_uring_*" },
	{ "iomap", "iomap_*" },
	{ "writeback", "writeback_* wbc_writepage balance_dirty_pages bdi_dirty_ratelimit "
		       "global_dirty_state folio_wait_writeback wait_on_page_writeback "
		       "sb_mark_inode_writeback sb_clear_inode_writeback" },
	{ "filelock", "locks_* posix_lock_inode flock_lock_inode fcntl_setlk break_lease_* "
		      "generic_add_lease generic_delete_lease time_out_leases leases_conflict" },
	{ "ext4", "ext4_*" },
	{ "jbd2", "jbd2_*" },
	{ "xfs", "xfs_*" },
	{ "btrfs", "btrfs_*" },
	{ "f2fs", "f2fs_*" },
	{ "erofs", "erofs_*" },
	{ "android_fs", "android_fs_*" },
	{ "fs_dax", "dax_*" },
	{ "nfs", "nfs_*" },
	{ "nfs4", "nfs4_*" },
	{ "nfsd", "nfsd_*" },
	{ "sunrpc", "rpc_* xprt_* svc_*" },
	{ "9p", "9p_*" },
	{ "netfs", "netfs_*" },
	{ "fscache", "fscache_*" },

	{ "net", "net_dev_* netif_* napi_gro_*" },
	{ "napi", "napi_poll" },
	{ "skb", "kfree_skb consume_skb skb_copy_datagram_iovec" },
	{ "sock", "sock_* inet_sock_set_state inet_sk_error_report sk_data_ready" },
	{ "tcp", "tcp_*" },
	{ "udp", "udp_*" },
	{ "qdisc", "qdisc_*" },
	{ "neigh", "neigh_*" },
	{ "fib", "fib_table_lookup" },
	{ "fib6", "fib6_table_lookup" },
	{ "bridge", "br_fdb_* fdb_delete" },
	{ "xdp", "xdp_* mem_connect mem_disconnect mem_return_failed" },
	{ "page_pool", "page_pool_*" },
	{ "netlink", "netlink_extack" },
	{ "icmp", "icmp_send" },
	{ "mptcp", "mptcp_*" },
	{ "devlink", "devlink_*" },

	{ "kvmmmu", "kvm_mmu_* fast_page_fault mark_mmio_spte handle_mmio_page_fault "
		    "check_mmio_spte kvm_tdp_mmu_spte_changed" },
	{ "kvm", "kvm_* vcpu_match_mmio" },
	{ "xen", "xen_*" },
	{ "hyperv", "hyperv_*" },
	{ "binder", "binder_*" },
	{ "dma_fence", "dma_fence_*" },
	{ "fence", "fence_*" },
	{ "sync", "sync_timeline sync_wait sync_pt" },
	{ "gpu_scheduler", "drm_sched_* drm_run_job" },
	{ "drm", "drm_vblank_*" },
	{ "gpu_mem", "gpu_mem_total" },
	{ "i915", "i915_*" },
	{ "amdgpu", "amdgpu_*" },
	{ "kgsl", "kgsl_* adreno_*" },
	{ "mali", "mali_*" },
	{ "v4l2", "v4l2_*" },
	{ "xhci-hcd", "xhci_*" },
	{ "i2c", "i2c_*" },
	{ "smbus", "smbus_*" },
	{ "spi", "spi_*" },
	{ "gpio", "gpio_*" },
	{ "pwm", "pwm_*" },
	{ "rtc", "rtc_*" },
	{ "hwmon", "hwmon_*" },
	{ "regmap", "regmap_* regcache_*" },
	{ "swiotlb", "swiotlb_bounced" },
};

static bool lists(const char *events, FlChars event)
{
	for (FlChars list = chars_of(events); !chars_empty(list); chars_take_spaces(&list)) {
		FlChars name = chars_take_word(&list);

		if (chars_take(&list, "*") ? chars_starts_with(event, name)
					   : chars_equal(event, name))
			return true;
	}
	return false;
}

const char *fl_ftext_find_system(const char *event)
{
	for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
		if (lists(systems[i].events, chars_of(event)))
			return systems[i].system;
	}
	return NULL;
}

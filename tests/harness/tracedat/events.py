"""Kernel event types, with the fields and printed text that Linux gives them."""

from harness.tracedat.layout import EventType

HARDIRQ, SOFTIRQ = 0x08, 0x10  # common_flags
RUNNABLE, SLEEPING, BLOCKED, DEAD, IDLE_SLEEP, PREEMPTED = 0, 1, 2, 0x10, 0x80, 0x100  # prev_state


def sched_switch(letters: str, preempt_bit: int) -> EventType:
    """`letters` names the bits of prev_state from the lowest: kernels differ in both arguments."""
    table = ", ".join(f'{{ {1 << bit}, "{letter}" }}' for bit, letter in enumerate(letters))
    state = f"REC->prev_state & ({preempt_bit}-1)"
    return EventType(
        "sched/sched_switch",
        "char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state;"
        "char next_comm[16]; pid_t next_pid; int next_prio",
        '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> '
        'next_comm=%s next_pid=%d next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, '
        f'{state} ? __print_flags({state}, "|", {table}) : "R", '
        f'REC->prev_state & {preempt_bit} ? "+" : "", '
        "REC->next_comm, REC->next_pid, REC->next_prio",
    )


SWITCH = sched_switch("SDTtXZPI", PREEMPTED)
WAKING, WAKEUP = (
    EventType(
        f"sched/{name}",
        "char comm[16]; pid_t pid; int prio; int target_cpu",
        '"comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu',
    )
    for name in ("sched_waking", "sched_wakeup")
)
IRQ_ENTRY = EventType(
    "irq/irq_handler_entry",
    "int irq; __data_loc char[] name",
    '"irq=%d name=%s", REC->irq, __get_str(name)',
)
IRQ_EXIT = EventType(
    "irq/irq_handler_exit",
    "int irq; int ret",
    '"irq=%d ret=%s", REC->irq, REC->ret ? "handled" : "unhandled"',
)
SOFTIRQ_ENTRY, SOFTIRQ_EXIT = (
    EventType(
        f"irq/{name}",
        "unsigned int vec",
        '"vec=%u [action=%s]", REC->vec, '
        '__print_symbolic(REC->vec, { 1, "TIMER" }, { 3, "NET_RX" }, { 4, "BLOCK" })',
    )
    for name in ("softirq_entry", "softirq_exit")
)
SYS_ENTER = EventType(
    "raw_syscalls/sys_enter",
    "long id; unsigned long args[6]",
    '"NR %ld (%lx, %lx, %lx)", REC->id, REC->args[0], REC->args[1], REC->args[2]',
)
SYS_EXIT = EventType(
    "raw_syscalls/sys_exit", "long id; long ret", '"NR %ld = %ld", REC->id, REC->ret'
)
PRINT = EventType(
    "ftrace/print", "unsigned long ip; char buf[]", '"%ps: %s", (void *)REC->ip, REC->buf'
)
BPRINT = EventType(
    "ftrace/bprint",
    "unsigned long ip; const char * fmt; u32 buf[]",
    '"%ps: %s", (void *)REC->ip, REC->fmt',
)

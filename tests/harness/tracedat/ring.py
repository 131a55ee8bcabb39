"""Builds one CPU's ring-buffer pages, record by record."""

from harness.tracedat.layout import Machine

PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
DELTA_BITS = 27
DELTA_MASK = (1 << DELTA_BITS) - 1
MAX_SHORT_PAYLOAD = 28 * 4
LOST, LOST_COUNT_STORED = -(1 << 31), 1 << 30  # the first is sign-extended, as in the kernel
STALE = b"\xa5"  # what follows the used part of a page, which a reader must not look at


class Ring:
    def __init__(self, machine: Machine, page_size: int) -> None:
        self._machine, self._page_size = machine, page_size
        self._pages = bytearray()
        self._records = bytearray()
        self._page_time = self._now = 0
        self._loss_flags, self._loss_count = 0, b""

    def _word(self, type_len: int, delta: int) -> bytes:
        if self._machine.order == "little":
            return self._machine.pack("I", delta << 5 | type_len)
        return self._machine.pack("I", type_len << DELTA_BITS | delta)

    def _time_record(self, type_len: int, value: int) -> bytes:
        high = self._machine.integer(value >> DELTA_BITS, 4)
        return self._word(type_len, value & DELTA_MASK) + high

    def _room(self) -> int:
        header = 8 + self._machine.kernel_long
        return self._page_size - header - len(self._records) - len(self._loss_count)

    def _append(self, time: int, type_len: int, body: bytes, absolute: bool = False) -> None:
        if self._room() < 12 + len(body):
            self.end_page()
        if self._room() < 12 + len(body):
            raise ValueError(f"a record of {len(body)} bytes does not fit a page")
        if not self._records:
            self._page_time = self._now = time
        delta = time - self._now
        if absolute:
            self._records += self._time_record(TIME_STAMP, time)
            delta = 0
        elif delta > DELTA_MASK:
            self._records += self._time_record(TIME_EXTEND, delta)
            delta = 0
        self._records += self._word(type_len, delta) + body
        self._now = time

    def add(self, time: int, payload: bytes, absolute: bool = False) -> None:
        """With `absolute`, an absolute time stamp stands in for the delta."""
        if len(payload) <= MAX_SHORT_PAYLOAD:
            self._append(time, len(payload) // 4, payload, absolute)
        else:
            self._append(time, 0, self._machine.pack("I", len(payload) + 4) + payload, absolute)

    def add_discarded(self, time: int, size: int) -> None:
        """An event that a filter threw away. It must come after an earlier one on its page."""
        self._append(time, PADDING, self._machine.pack("I", size) + STALE * (size - 4))

    def pad_page(self) -> None:
        """Ends the page with a padding record that counts as used."""
        self._records += self._word(PADDING, 0).ljust(self._room(), b"\0")
        self.end_page()

    def lose(self, count: int | None) -> None:
        """Events were lost before the next one; None if the kernel could not store how many."""
        self.end_page()
        self._loss_flags = LOST
        if count is not None:
            self._loss_flags |= LOST_COUNT_STORED
            self._loss_count = self._machine.integer(count, self._machine.kernel_long)

    def end_page(self) -> None:
        if not self._records:
            return
        commit = len(self._records) | self._loss_flags
        page = self._machine.pack("Q", self._page_time)
        page += self._machine.integer(commit, self._machine.kernel_long)
        self._pages += (page + self._records + self._loss_count).ljust(self._page_size, STALE)
        self._records.clear()
        self._loss_flags, self._loss_count = 0, b""

    def pages(self) -> bytes:
        self.end_page()
        return bytes(self._pages)

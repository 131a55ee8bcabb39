"""`record --guest` and `trace-cmd record -A` on two KVM guests, which run inside an emulated host.
That takes minutes, so pytest does not collect this file unasked: `scripts/test kvm` runs it."""

import re
import shutil
import subprocess
from bisect import bisect
from pathlib import Path

import pytest

from harness.guest import CACHE, Guest, boot, copy_to_same_place, write_files

MODULES = ["arch/x86/kvm", "virt", "drivers/crypto/ccp", "drivers/vhost", "drivers/virtio"]
MODULES += ["net/vmw_vsock"]
FIRMWARE = ["seabios/bios-256k.bin", "qemu/linuxboot_dma.bin", "qemu/kvmvapic.bin"]

INNER_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
depmod; modprobe -a virtio_pci vmw_vsock_virtio_transport
while :; do usleep 200000; done &
exec /usr/bin/trace-cmd agent
"""

# trace-cmd asks virsh for a name's CID. libvirt's "test" driver answers from this, with no daemon.
DOMAINS = """<node><domain type="test">
<name>web</name><memory>262144</memory><os><type>hvm</type></os>
<devices><vsock model="virtio"><cid auto="no" address="4"/></vsock></devices>
</domain></node>"""

SCRIPT = r"""
export LIBVIRT_DEFAULT_URI=test://$PWD/domains.xml
cpio -idu -F inner.cpio 'lib/modules/*' && cp -r lib/modules /lib/ && depmod
modprobe -a kvm_amd vhost_vsock
start() {
    qemu-system-x86_64 -name guest=$1,debug-threads=on -accel kvm -cpu host -m 256 -L . \
        -nodefaults -display none -serial file:out/$1.console -kernel vmlinuz-* -initrd inner.cpio \
        -append 'console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check' \
        -device vhost-vsock-pci,guest-cid=$2 >out/$1.log 2>&1 &
    for try in 1 2 3 4 5; do until_true grep -qs listening out/$1.console && break; done
    grep -l /KVM /proc/$!/task/*/comm | cut -d/ -f5 >out/$1.vcpu
}
start db 3
start web 4
step ours flameline record --guest 3 --guest web:823 --duration 5s -o out/ours
mkdir out/theirs
cd out/theirs
step theirs trace-cmd record -e sched -e kvm -A web:823 --name guest -e sched sleep 2
"""


def make_inner_system(folder):
    """Returns the kernel and a root for it, which has the host's modules too."""
    image = next(CACHE.glob("kernel/boot/vmlinuz-*"))
    package = image.name.replace("vmlinuz", "linux-image")
    subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
    root = folder / "inner"
    for name in ("bin", "dev", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    unpack = 'dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x -C inner --wildcards "$@"'
    patterns = [f"*/kernel/{name}/*" for name in MODULES]
    subprocess.run(["sh", "-ec", unpack, "sh", *patterns], cwd=folder, check=True)

    agent = shutil.which("trace-cmd")
    for path in [agent, *re.findall(r"/\S+", subprocess.check_output(["ldd", agent], text=True))]:
        copy_to_same_place(Path(path), root)
    copy_to_same_place(Path("/lib/x86_64-linux-gnu/libgcc_s.so.1"), root)
    shutil.copy(shutil.which("busybox"), root / "bin")
    write_files(root, {"init": INNER_INIT})
    (root / "init").chmod(0o755)
    pack = "find * | cpio -o -H newc -R 0:0 --quiet >../inner.cpio"
    subprocess.run(pack, shell=True, cwd=root, check=True)
    return [image, folder / "inner.cpio"]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kvm")
    boot(Guest("true"), folder / "first")  # which fetches the kernel
    wanted = Guest(
        SCRIPT,
        programs=["trace-cmd", "qemu-system-x86_64", "virsh"],
        files={"domains.xml": DOMAINS},
        copies=[*make_inner_system(folder), *(Path("/usr/share", name) for name in FIRMWARE)],
        cpus=1,
        megabytes=2048,
        qemu_arguments="-cpu EPYC,+svm,+npt",
        limit_s=1200,
    )
    return boot(wanted, folder)


def check(flameline, view, files, threads):
    """`threads` has the host's thread of each guest's one vCPU, in the order of the files."""
    assert flameline.info(*files)["warnings"] == []
    cpus = view(*files).api("layout")["cpus"]
    assert [cpu["host_thread"]["pid"] for cpu in cpus if "host_thread" in cpu] == [
        *threads.values()
    ]

    for place, pid in enumerate(threads.values(), 1):
        turns = flameline.events(*files, "--event", "kvm_entry,kvm_exit", "--task", pid)
        times = [int(turn["time_ns"]) for turn in turns]
        own = [int(event["time_ns"]) for event in flameline.events(*files, "--cpu", f"0@{place}")]
        places = [bisect(times, time) for time in own if times[0] < time < times[-1]]
        inside = sum(turns[at - 1]["name"] == "kvm/kvm_entry" for at in places)
        assert inside > 0.9 * len(places) > 10

    found = flameline.json("explain", *files)["findings"]
    stolen = {each["text"].split(" waited")[0] for each in found if each["kind"] == "stolen"}
    assert stolen == {f"vCPU 0 of guest {name}" for name in threads}


def test_record_links_each_guest_to_its_thread(flameline, view, host):
    host.step("ours")
    threads = {"3": int(host.text("db.vcpu")), "web": int(host.text("web.vcpu"))}
    check(flameline, view, [host.out / "ours"], threads)


def test_so_does_a_recording_by_trace_cmd(flameline, view, host):
    host.step("theirs")
    files = [host.out / "theirs/trace.dat", host.out / "theirs/trace-guest.dat"]
    check(flameline, view, files, {"web": int(host.text("web.vcpu"))})

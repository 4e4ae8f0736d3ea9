//! Huge pages, and the limits on the memory of a process or container.

use std::io::Read;
use std::path::Path;

/// Asks for huge pages under memory that this process has mapped.
pub fn advise_huge_pages(start: *mut u8, bytes: usize) {
    allow_advised_huge_pages();
    // SAFETY: this advice changes no contents, and fails where nothing is mapped.
    unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
}

/// Ruby turns huge pages off for the whole process. This lets advised memory have them, and leaves Ruby's heap alone.
fn allow_advised_huge_pages() {
    const EXCEPT_ADVISED: libc::c_ulong = 1 << 1;
    static ONCE: std::sync::Once = std::sync::Once::new();
    let set_disabled = |disabled: libc::c_ulong, flags: libc::c_ulong| {
        // SAFETY: this request takes integers only.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, disabled, flags, 0 as libc::c_ulong, 0 as libc::c_ulong) == 0 }
    };
    ONCE.call_once(|| {
        let mode = || std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled").unwrap_or_default();
        if !set_disabled(1, EXCEPT_ADVISED) && mode().contains("[madvise]") {
            set_disabled(0, 0);
        }
    });
}

/// How many more bytes `ulimit -v` and `ulimit -d` let the process map, if either is set. It allocates nothing.
pub fn memory_below_caps() -> Option<usize> {
    let [whole_cap, data_cap] = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: it writes only to `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    });
    whole_cap.or(data_cap)?;
    let (whole, data_and_stack) = mapped_bytes()?;
    let data = || data_and_stack.saturating_sub(stack_bytes().unwrap_or(0));
    let left = [whole_cap.map(|cap| cap.saturating_sub(whole)), data_cap.map(|cap| cap.saturating_sub(data()))];
    left.into_iter().flatten().min()
}

/// All of them, and those of data and the main stack.
fn mapped_bytes() -> Option<(usize, usize)> {
    let mut text = [0; 160];
    let mut columns = read_start("/proc/self/statm", &mut text)?.split(|&byte| byte == b' ').map(number);
    // SAFETY: it takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    Some((columns.next()?? * page, columns.nth(4)?? * page))
}

/// Ruby maps all of the main stack at once, and `ulimit -d` does not count it.
fn stack_bytes() -> Option<usize> {
    let mut text = [0; 2048];
    let mut lines = read_start("/proc/self/status", &mut text)?.split(|&byte| byte == b'\n');
    Some(lines.find_map(|line| number(line.strip_prefix(b"VmStk:")?.strip_suffix(b"kB")?))? << 10)
}

fn read_start<'a>(path: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let length = std::fs::File::open(path).ok()?.read(buffer).ok()?;
    Some(&buffer[..length])
}

fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.trim().parse().ok()
}

/// Has threads that are yet to allocate share `malloc`'s present arenas. A new one takes 64 MiB of address space at a
/// stroke, and a thread that cannot get one maps a whole page for each allocation, however small.
pub fn stop_new_malloc_arenas() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes integers only.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Has `malloc` give its free pages back to the system.
pub fn trim_malloc() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes an integer only.
    unsafe {
        libc::malloc_trim(0);
    }
}

pub fn container_memory() -> Option<usize> {
    cgroup_memory(&std::fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// The tightest limit on the process's cgroup or any above it, under either version of cgroups.
fn cgroup_memory(memberships: &str, mount: &Path) -> Option<usize> {
    let limits = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit_of = |group: &Path| std::fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit_of).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_limit_counts() {
        let mount = std::env::temp_dir().join(format!("belay-cgroup-{}", std::process::id()));
        let files =
            [("pod/app/memory.max", "max\n"), ("pod/memory.max", "5000\n"), ("memory/memory.limit_in_bytes", "70\n")];
        for (file, text) in files.map(|(file, text)| (mount.join(file), text)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        assert_eq!(cgroup_memory("0::/pod/app\n", &mount), Some(5000));
        assert_eq!(cgroup_memory("5:cpu:/x\n4:memory:/docker/abc\n", &mount), Some(70));
        assert_eq!(cgroup_memory("0::/\n", &mount), None);
        std::fs::remove_dir_all(mount).unwrap();
    }
}

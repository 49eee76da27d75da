//! How much memory there is, so that a job which cannot fit is refused before it begins.

use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::{Error, Result};

/// Smaller requests are not checked.
const SMALL: f64 = 1e8;

/// The bytes of memory and swap that the machine has; or fewer, if the cgroup of this process has a limit, as a
/// container or a Slurm job does.
pub fn machine_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
        let (Ok(mut system), Ok(own)) = (System::new_with_specifics(wanted), sysinfo::get_current_pid())
        else {
            return u64::MAX;
        };
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[own]),
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let limits = [system.process(own).and_then(Process::cgroup_limits), system.cgroup_limits()];
        limits.into_iter().flatten().map(|limits| limits.total_memory).fold(system.total_memory(), u64::min)
            + system.total_swap()
    });
    *BYTES
}

/// Refuses something that needs at least so many bytes, if the machine lacks them or the process may not have them.
pub fn require_memory(bytes: f64, what: impl ToString) -> Result<()> {
    // Reserving tests the process's limit without touching any pages.
    let is_granted = || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes as usize).is_ok();
    if bytes < SMALL || bytes <= machine_memory() as f64 && is_granted() {
        return Ok(());
    }
    Err(Error::Memory { what: what.to_string(), gigabytes: bytes / 1e9 })
}

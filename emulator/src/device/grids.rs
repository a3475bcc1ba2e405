//! The book of a device's grids.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ptxemu_trace::Lineage;
use ptxemu_trace::activity::Caller;
use rustc_hash::FxHashMap;

use super::{GridAttribute, GridInfo, GridKind, GridStatus, GridTree, Kernel, Launch};

/// The grids of a [`Device`](super::Device): those that haven't ended, and the last 1,024 that have.
///
/// Clones share the book, so that a generator or another thread can read it while a launch runs.
#[derive(Clone, Default)]
pub struct Grids(Arc<Mutex<Book>>);

/// How the [listener](Grids::on_launch) learns of launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LaunchNotification {
    /// It is called as each grid begins.
    #[default]
    Event,
    /// It isn't called. Grids are found by asking.
    Deferred,
}

type Listener = Arc<dyn Fn(&GridInfo) + Send + Sync>;

#[derive(Default)]
struct Book {
    last_id: u64,
    live: FxHashMap<u64, GridInfo>,
    /// The latest last.
    ended: VecDeque<GridInfo>,
    notification: LaunchNotification,
    listener: Option<Listener>,
}

impl Book {
    const ENDED_KEPT: usize = 1024;

    fn find(&self, id: u64) -> Option<&GridInfo> {
        self.live.get(&id).or_else(|| self.ended.iter().rfind(|grid| grid.lineage.id == id))
    }
}

impl Grids {
    fn book(&self) -> MutexGuard<'_, Book> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives a launch its grid id. It is pending until [`Device::run_next`](super::Device::run_next) runs it.
    pub fn queue(&self, kernel: Kernel, launch: Launch) -> GridTree {
        GridTree::new(self, kernel, launch)
    }

    /// Gives a memset its grid id. It is pending until it is [run](SystemGrid::run).
    #[doc(hidden)]
    pub fn queue_memset(&self, caller: &Caller) -> SystemGrid {
        SystemGrid(self.admit(GridInfo::system(caller, None)))
    }

    /// How far a grid has got.
    pub fn status(&self, id: u64) -> GridStatus {
        let book = self.book();
        match book.find(id) {
            Some(grid) => grid.status,
            None if (1..=book.last_id).contains(&id) => GridStatus::Undetermined,
            None => GridStatus::Invalid,
        }
    }

    /// Whose code a grid runs.
    pub fn kind(&self, id: u64) -> GridKind {
        self.book().find(id).map_or(GridKind::Unknown, GridInfo::kind)
    }

    /// All about a grid, unless its status is invalid or undetermined.
    pub fn info(&self, id: u64) -> Option<GridInfo> {
        self.book().find(id).cloned()
    }

    /// The values of several attributes of a grid, unless its status is invalid or undetermined.
    pub fn attributes(&self, id: u64, attributes: &[GridAttribute]) -> Option<Vec<u64>> {
        self.book().find(id).map(|grid| attributes.iter().map(|&it| grid.attribute(it)).collect())
    }

    /// Every grid that is remembered, in order of id.
    pub fn all(&self) -> Vec<GridInfo> {
        let book = self.book();
        let mut all: Vec<_> = book.ended.iter().chain(book.live.values()).cloned().collect();
        all.sort_by_key(|grid| grid.lineage.id);
        all
    }

    /// Sets the function that hears of launches. It is called on the thread that runs the grid, which is active
    /// by then and waits for it to return.
    pub fn on_launch(&self, listener: impl Fn(&GridInfo) + Send + Sync + 'static) {
        self.book().listener = Some(Arc::new(listener));
    }

    /// Whether the listener hears of each launch.
    pub fn notification(&self) -> LaunchNotification {
        self.book().notification
    }

    /// Says whether the listener hears of each launch from now on.
    pub fn set_notification(&self, notification: LaunchNotification) {
        self.book().notification = notification;
    }

    pub(super) fn admit(&self, mut grid: GridInfo) -> Ticket {
        let mut book = self.book();
        book.last_id += 1;
        grid.lineage.id = book.last_id;
        let lineage = grid.lineage;
        book.live.insert(lineage.id, grid);
        Ticket { grids: self.clone(), lineage }
    }
}

impl fmt::Debug for Grids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grids").field("last_id", &self.book().last_id).finish_non_exhaustive()
    }
}

/// A grid that hasn't ended. Dropping it ends the grid, so that no way out leaves one in the book for ever.
#[derive(Debug)]
pub(super) struct Ticket {
    grids: Grids,
    pub lineage: Lineage,
}

impl Ticket {
    pub(super) fn set_status(&self, status: GridStatus) {
        let mut book = self.grids.book();
        let heard = status == GridStatus::Active && book.notification == LaunchNotification::Event;
        let listener = book.listener.clone().filter(|_| heard);
        let Some(grid) = book.live.get_mut(&self.lineage.id) else { return };
        grid.status = status;
        if let Some(listener) = listener {
            let grid = grid.clone();
            // The listener may well read the book.
            drop(book);
            listener(&grid);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut book = self.grids.book();
        let Some(mut grid) = book.live.remove(&self.lineage.id) else { return };
        if book.ended.len() == Book::ENDED_KEPT {
            book.ended.pop_front();
        }
        grid.status = GridStatus::Terminated;
        book.ended.push_back(grid);
    }
}

/// A pending memset. Dropping it gives it up.
#[derive(Debug)]
#[must_use]
pub struct SystemGrid(pub(super) Ticket);

impl SystemGrid {
    /// Its grid id.
    pub fn id(&self) -> u64 {
        self.0.lineage.id
    }

    /// The grid is active while `work` runs, and then terminated.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.set_status(GridStatus::Active);
        work()
    }
}

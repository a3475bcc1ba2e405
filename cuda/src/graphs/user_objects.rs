//! User objects: resources of the program's that live while it, a graph or a launch refers to them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::graph::Graph;
use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::Out;
use crate::objects::Handle;
use crate::tool::tool;

const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE: u32 = 1;

struct UserObject(Weak<Resource>);

struct Resource {
    handle: Handle<UserObject>,
    destructor: extern "C" fn(u64),
    argument: u64,
}

/// How many references one holder has to each object, by its handle.
#[derive(Clone, Default)]
pub(super) struct References(BTreeMap<u64, (Arc<Resource>, u64)>);

static OF_PROGRAM: Mutex<References> = Mutex::new(References(BTreeMap::new()));

impl Drop for Resource {
    /// The destructor gets a thread of its own, since it may want a lock that the caller holds.
    fn drop(&mut self) {
        let Self { handle, destructor, argument } = *self;
        _ = handle.remove();
        if let Err(error) = std::thread::Builder::new().spawn(move || destructor(argument)) {
            tool().warn(&format!("can't start a thread for a user object's destructor: {error}"));
        }
    }
}

impl References {
    fn add(&mut self, resource: Arc<Resource>, count: u32) {
        self.0.entry(resource.handle.bits()).or_insert((resource, 0)).1 += u64::from(count);
    }

    fn release(&mut self, object: Handle<UserObject>, count: u32) -> Result<()> {
        check_count(count)?;
        let (_, held) = self.0.get_mut(&object.bits()).ok_or(Error::INVALID_VALUE)?;
        *held = held.checked_sub(count.into()).ok_or(Error::INVALID_VALUE)?;
        if *held == 0 {
            self.0.remove(&object.bits());
        }
        Ok(())
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuUserObjectCreate cudaUserObjectCreate", create);
    table.add("cuUserObjectRetain cudaUserObjectRetain", |object, count| {
        resource(object, count).map(|resource| OF_PROGRAM.lock().add(resource, count))
    });
    table.add("cuUserObjectRelease cudaUserObjectRelease", |object, count| {
        OF_PROGRAM.lock().release(object, count)
    });
    table.add(
        "cuGraphRetainUserObject cudaGraphRetainUserObject",
        |graph: Handle<Graph>, object, count, flags: u32| {
            let (graph, resource) = (graph.argument()?, resource(object, count)?);
            if flags == MOVE { OF_PROGRAM.lock().release(object, count) } else { require(flags == 0) }?;
            graph.references.lock().add(resource, count);
            Ok(())
        },
    );
    table
        .add("cuGraphReleaseUserObject cudaGraphReleaseUserObject", |graph: Handle<Graph>, object, count| {
            graph.argument()?.references.lock().release(object, count)
        });
}

fn check_count(count: u32) -> Result<()> {
    require(count.cast_signed() > 0)
}

fn resource(object: Handle<UserObject>, count: u32) -> Result<Arc<Resource>> {
    check_count(count)?;
    object.argument()?.0.upgrade().ok_or(Error::INVALID_VALUE)
}

fn create(
    to: Out<Handle<UserObject>>,
    argument: u64,
    destructor: Option<extern "C" fn(u64)>,
    count: u32,
    flags: u32,
) -> Result<()> {
    device::ready().and(check_count(count))?;
    let destructor = destructor.filter(|_| flags == NO_DESTRUCTOR_SYNC).ok_or(Error::INVALID_VALUE)?;
    let make = |handle| {
        let resource = Arc::new(Resource { handle, destructor, argument });
        let object = UserObject(Arc::downgrade(&resource));
        OF_PROGRAM.lock().add(resource, count);
        object
    };
    to.fill(|| Ok(Handle::create(None, make).0))
}

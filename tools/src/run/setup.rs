//! Putting a launch file's modules, buffers and arguments on a device.

use std::sync::Arc;

use super::{Cursor, Host, Run};
use crate::emulator::{Device, Kernel, Launch, LoadedModule, Options};
use crate::fault::explain;
use crate::launch_file::{Buffer, Home, Plan, Referee, Step};
use crate::parser::ir::FunctionId;
use crate::{Error, LaunchFile, Ptx, Result};

impl Run {
    /// Loads the modules and fills the buffers on a new device. Nothing is launched yet.
    ///
    /// # Errors
    /// If the device refuses a module, the shape of a launch, a buffer or a tensor map.
    pub fn new(file: &LaunchFile, options: Options) -> Result<Self> {
        let (plan, mut device) = (Arc::clone(&file.plan), Device::new(options));
        let load = |ptx: &Ptx| device.load(Arc::clone(ptx.module())).map_err(|error| explain(error, ptx));
        let modules = plan.modules.iter().map(load).collect::<Result<Vec<_>>>()?;
        // Filling buffers may take gigabytes, and the launches before a refused one may take hours.
        for step in plan.steps.iter().filter(|step| step.repeat > 0) {
            let refusal =
                |error| step.place.iter().fold(explain(error, &plan.modules[step.module]), Error::at);
            step.shape.check(&kernel(step, &modules[step.module])?).map_err(refusal)?;
        }
        let place =
            |buffer: &Buffer| place(&mut device, &modules, buffer).map_err(|why| buffer.place.error(why));
        let addresses = plan.buffers.list.iter().map(place).collect::<Result<Vec<_>>>()?;
        let launches = plan.steps.iter().map(|step| prepare(step, &modules[step.module], &addresses));
        let launches = launches.collect::<Result<_>>()?;
        Ok(Self::start(plan, device, addresses, launches))
    }

    /// One launch on a device whose memory the caller manages, and takes back with `into_device`.
    #[doc(hidden)]
    pub fn on_device(device: Device, (ptx, id): (&Ptx, FunctionId), kernel: Kernel, launch: Launch) -> Self {
        let plan = Plan::single(ptx, id, launch.clone(), Vec::new());
        Self::start(Arc::new(plan), device, Vec::new(), vec![(kernel, launch)])
    }

    /// Its device, with the memory as the launches left it.
    #[doc(hidden)]
    pub fn into_device(self) -> Device {
        self.device
    }

    fn start(plan: Arc<Plan>, device: Device, addresses: Vec<u64>, launches: Vec<(Kernel, Launch)>) -> Self {
        Self {
            next: Cursor::first_from(&plan, 0),
            plan,
            device,
            addresses,
            launches,
            tree: None,
            printed: Vec::new(),
            referee: Referee::default(),
            host: Host::default(),
        }
    }
}

/// Finds or makes room for a buffer and fills it. Gives its address.
fn place(device: &mut Device, modules: &[LoadedModule], buffer: &Buffer) -> Result<u64, String> {
    let Buffer { name, contents, home, .. } = buffer;
    let address = match home {
        Home::Allocation => device.allocate(name, contents.size).map_err(|error| error.to_string())?,
        _ => modules[0].symbol(name).ok_or_else(|| format!("`{name}` is declared but not defined"))?.address,
    };
    let memory = device.bytes_mut(address, contents.size).map_err(|error| error.to_string())?;
    if *home == Home::Symbol || !contents.is_zeros() {
        contents.write(memory, 0);
    }
    Ok(address)
}

fn kernel(step: &Step, module: &LoadedModule) -> Result<Kernel> {
    let name = &module.ir()[step.kernel].name;
    module.kernel(name).ok_or_else(|| Error::new(format!("`{name}` is not a kernel")))
}

fn prepare(step: &Step, module: &LoadedModule, addresses: &[u64]) -> Result<(Kernel, Launch)> {
    let mut launch = step.shape.clone();
    launch.arguments = step.arguments.iter().map(|each| each.bytes(addresses)).collect::<Result<_>>()?;
    Ok((kernel(step, module)?, launch))
}

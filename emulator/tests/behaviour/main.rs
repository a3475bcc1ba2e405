//! The device, seen from outside: faults, waiting, limits and events.

mod children;
mod events;
mod faults;
mod grids;
mod launches;
mod textures;
mod waiting;

use std::sync::Arc;

use ptxemu_emulator::{Device, Error, Fault, Kernel, Launch, Options};
use ptxemu_trace::TraceGenerator;

/// A kernel with one parameter, `data`: a buffer of `WORDS` zeros. Its body starts on line 3, with the buffer's
/// address in `data`, `%tid.x` in `t`, `%ctaid.x` in `b`, and the address of word `t` in `mine`.
struct Bench {
    device: Device,
    kernel: Kernel,
    data: u64,
}

const WORDS: usize = 256;

impl Bench {
    fn new(body: &str) -> Self {
        Self::with("", body, |_| {})
    }

    /// `before` is one line at module scope.
    fn with(before: &str, body: &str, change: impl FnOnce(&mut Options)) -> Self {
        let text = format!(
            ".version 8.0 .target sm_90 .address_size 64 {before}
             .entry k(.param .u64 pointer) {{ .reg .b64 data, mine, w<4>; .reg .b32 t, b, r<4>; .reg .pred p, q; \
             ld.param.u64 data, [pointer]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mad.wide.u32 mine, t, 4, data;
             {body} }}"
        );
        let mut options = Options::default();
        change(&mut options);
        let mut device = Device::new(options);
        let kernel =
            device.load(Arc::new(ptxemu_parser::parse(&text).unwrap())).unwrap().kernel("k").unwrap();
        Self { data: device.allocate("data", 4 * WORDS as u64).unwrap(), device, kernel }
    }

    fn launch(
        &mut self,
        launch: Launch,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> Result<Vec<u32>, Error> {
        self.device.launch(&self.kernel, &launch.argument(self.data.to_le_bytes()), generators).result?;
        let bytes = self.device.bytes(self.data, 4 * WORDS as u64)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    fn run(&mut self, blocks: u32, threads: u32) -> Vec<u32> {
        self.launch(Launch::new(blocks, threads), &mut []).unwrap()
    }

    fn fault(&mut self, blocks: u32, threads: u32) -> Fault {
        match self.launch(Launch::new(blocks, threads), &mut []) {
            Err(Error::Fault(fault)) => *fault,
            other => panic!("no fault: {other:?}"),
        }
    }
}

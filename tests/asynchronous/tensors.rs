//! Tensor maps and the copies through them, against what a GPU and its driver did with the same ones.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use ptxemu::emulator::{Device, Error, Launch, TensorMap};
use ptxemu::parser::ir::Type;
use sha2::{Digest, Sha256};

const GLOBAL_BYTES: usize = 64 << 10;
const SHARED_BYTES: usize = 16 << 10;
/// Where the tensor starts in its buffer.
const BASE: u64 = 16 << 10;

/// One line of a table. The table's heading explains its words.
struct Case<'a> {
    operation: &'a str,
    mode: &'a str,
    element: &'a str,
    fields: HashMap<&'a str, &'a str>,
}

impl<'a> Case<'a> {
    fn parse(text: &'a str) -> Self {
        let words: Vec<_> = text.split(' ').collect();
        let fields = words[3..].iter().map(|word| word.split_once('=').unwrap()).collect();
        Self { operation: words[0], mode: words[1], element: words[2], fields }
    }

    fn list<T: std::str::FromStr<Err: std::fmt::Debug>>(&self, key: &str) -> Vec<T> {
        self.fields
            .get(key)
            .iter()
            .flat_map(|list| list.split(','))
            .map(|item| item.parse().unwrap())
            .collect()
    }

    fn number(&self, key: &str) -> u32 {
        self.list(key).first().copied().unwrap_or(0)
    }

    fn map(&self, tensor: u64) -> Result<[u8; 128], Error> {
        let (name, address) = (self.element.trim_end_matches("ftz"), tensor + u64::from(self.number("base")));
        let ty = Type::from_name(name).unwrap();
        let mut builder = TensorMap::builder(ty, address, &self.list("dims"), &self.list("strides"))
            .flush_subnormals(name != self.element)
            .interleave(self.number("interleave"))
            .swizzle(self.number("swizzle"))
            .nan_fill(self.number("nan") != 0);
        if self.fields.contains_key("steps") {
            builder = builder.element_strides(&self.list("steps"));
        }
        let sizes = self.list("box");
        let map = match self.mode {
            "zero" => return Ok([0; 128]),
            "tiled" => builder.tiled(&sizes),
            _ => builder.im2col(&self.list("lower"), &self.list("upper"), sizes[0], sizes[1]),
        };
        map.map(|map| map.to_bytes())
    }

    fn instruction(&self) -> String {
        let (rank, at) = (self.list::<i32>("at").len(), format!("[map, {{{}}}]", self.fields["at"]));
        let im2col = self.fields.get("as").unwrap_or(&self.mode) == &"im2col";
        let (load, store) = if im2col { ("im2col", "im2col_no_offs") } else { ("tile", "tile") };
        let offsets = if im2col { format!(", {{{}}}", self.fields["offsets"]) } else { String::new() };
        let (out, shared) =
            (format!("tensor.{rank}d.global.shared::cta.{store}.bulk_group"), self.number("shared"));
        match self.operation {
            "load" => format!(
                "cp.async.bulk.tensor.{rank}d.shared::cluster.global.{load}.mbarrier::complete_tx::bytes \
                 [image+{shared}], {at}, [bar]{offsets}"
            ),
            "prefetch" => format!("cp.async.bulk.prefetch.tensor.{rank}d.L2.global.{load} {at}{offsets}"),
            "store" => format!("cp.async.bulk.{out} {at}, [image+{shared}]"),
            reduction => format!("cp.reduce.async.bulk.{out}.{reduction} {at}, [image+{shared}]"),
        }
    }

    /// The kernel traps unless the copy completes that many bytes.
    fn ptx(&self, bytes: &str) -> String {
        let mut replacements = String::new();
        for replacement in self.list::<String>("replace") {
            let (name, values) = replacement.split_once(':').unwrap();
            let bits = if matches!(name, "global_address" | "global_stride") { 64 } else { 32 };
            let mut values = values.replace(':', ", ");
            if name == "global_address" {
                writeln!(replacements, "add.u64 tensor, tensor, {values};").unwrap();
                values = "tensor".into();
            }
            writeln!(replacements, "tensormap.replace.tile.{name}.global.b1024.b{bits} [map], {values};")
                .unwrap();
        }
        format!(
            ".version 8.5 .target sm_90a .address_size 64
            .entry copy(.param .u64 map_at, .param .u64 image_at, .param .u64 tensor_at) {{
                .shared .align 1024 .b8 image[{room}];
                .shared .b64 bar;
                .reg .b64 map, dump, tensor;
                .reg .pred complete;
                ld.param.u64 map, [map_at]; ld.param.u64 dump, [image_at]; ld.param.u64 tensor, [tensor_at];
                mbarrier.init.shared.b64 [bar], 1;
                cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [image], [dump], {SHARED_BYTES}, [bar];
                {replacements}
                {instruction};
                mbarrier.arrive.expect_tx.shared.b64 _, [bar], {SHARED_BYTES} + {bytes};
                mbarrier.test_wait.parity.shared.b64 complete, [bar], 0;
                @!complete trap;
                cp.async.bulk.global.shared::cta.bulk_group [dump], [image], {SHARED_BYTES};
            }}",
            room = 2 * SHARED_BYTES,
            instruction = self.instruction(),
        )
    }

    /// What happens, in the table's words.
    fn outcome(&self, data: &[u8], recorded: &str) -> String {
        let mut device = Device::default();
        let mut buffer = |name: &str, bytes: &[u8]| {
            let address = device.allocate(name, bytes.len() as u64).unwrap();
            device.bytes_mut(address, bytes.len() as u64).unwrap().copy_from_slice(bytes);
            address
        };
        let (global, image) =
            (buffer("tensor", &data[..GLOBAL_BYTES]), buffer("image", &data[GLOBAL_BYTES..]));
        let map = match self.map(global + BASE) {
            Err(_) => return "rejected".into(),
            Ok(_) if self.operation == "encode" => return "accepted".into(),
            Ok(map) => buffer("map", &map),
        };
        let bytes = recorded.split_once(' ').map_or("0", |(bytes, _)| bytes);
        let module = ptxemu::parser::parse(&self.ptx(bytes)).unwrap();
        let kernel = device.load(Arc::new(module)).unwrap().kernel("copy").unwrap();
        let arguments = [map, image, global + BASE];
        let launch = arguments.iter().fold(Launch::new(1, 1), |launch, at| launch.argument(at.to_le_bytes()));
        match device.launch(&kernel, &launch, &mut []).result {
            Err(Error::Fault(fault)) => return fault.kind.name().into(),
            other => other.unwrap(),
        };
        let (written, len) =
            if self.operation == "load" { (image, SHARED_BYTES) } else { (global, GLOBAL_BYTES) };
        let digest = Sha256::digest(device.bytes(written, len as u64).unwrap());
        format!("{bytes} {:08x}", u32::from_be_bytes(*digest.first_chunk().unwrap()))
    }
}

fn splitmix(nth: u64) -> u64 {
    let seed = (nth + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// Halves that, alone or side by side, make zeros, subnormals, ties, infinities and NaNs of every float type.
fn edgy_half(nth: u64) -> u16 {
    const EDGES: [u16; 16] = [
        0x8000, 1, 0x7f80, 0xff80, 0x7c00, 0xfc00, 0x7ff0, 0xfff0, 0x7fff, 0xffff, 0x1000, 0x3000, 0x80,
        0x7f7f, 0x10, 0x8080,
    ];
    match splitmix(nth) {
        random if random % 32 < 8 => 0,
        random => EDGES.get(random as usize % 32 - 8).copied().unwrap_or((random >> 48) as u16),
    }
}

fn check(table: &str) {
    let halves = 0..(GLOBAL_BYTES + SHARED_BYTES) as u64 / 2;
    let counting: Vec<u8> = halves.clone().flat_map(|nth| (nth as u16).to_le_bytes()).collect();
    let edgy: Vec<u8> = halves.flat_map(|nth| edgy_half(nth).to_le_bytes()).collect();
    let (mut cases, mut wrong) = (0, String::new());
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let (case, recorded) = line.split_once(" => ").unwrap();
        let case = Case::parse(case);
        let outcome =
            case.outcome(if case.fields.contains_key("data") { &edgy } else { &counting }, recorded);
        if outcome != recorded {
            writeln!(wrong, "{line}, not {outcome}").unwrap();
        }
        cases += 1;
    }
    assert!(cases != 0 && wrong.is_empty(), "{wrong}");
}

#[test]
fn copies_match_the_gpu() {
    check(include_str!("tensor_copies.txt"));
}

#[test]
fn maps_are_rejected_where_the_driver_rejects_them() {
    check(include_str!("tensor_maps.txt"));
}

/// Kernels can put anything in a map. Whatever it is, a copy ends with a result or a fault.
#[test]
fn no_map_makes_a_copy_panic() {
    const VALUES: [i64; 12] = [0, 1, 1, 2, 3, 4, 16, 16, 256, -1, 1 << 31, -(1 << 31)];
    let (data, mut draws) = (vec![0; GLOBAL_BYTES + SHARED_BYTES], (0..).map(splitmix));
    let mut below = |limit: usize| draws.next().unwrap() as usize % limit;
    let mut copied = 0;
    for _ in 0..300 {
        let mut text = ["load", "store", "add"][below(3)].to_owned();
        text += [" tiled u32 box=4,2,2", " im2col u32 box=4,9 lower=0 upper=0 offsets=1"][below(2)];
        text += " dims=8,4,3 strides=32,128 at=";
        text += &[0; 3].map(|_| [0, 0, 0, 4, -4, i32::MAX, i32::MIN][below(7)].to_string()).join(",");
        text += &format!(
            " replace=interleave_layout:{},swizzle_mode:{},elemtype:{}",
            below(3),
            below(4),
            below(13)
        );
        for _ in 0..below(5) {
            let field = ["box_dim", "global_dim", "global_stride", "element_stride"][below(4)];
            text += &format!(",{field}:{}:{}", below(3), VALUES[below(VALUES.len())]);
        }
        // A load traps after its copy, since it is told to expect no bytes.
        let outcome = Case::parse(&text).outcome(&data, "");
        let faults = ["illegal-instruction", "out-of-bounds", "misaligned"];
        assert!(
            outcome == "trap" || outcome.starts_with("0 ") || faults.contains(&&*outcome),
            "{text}: {outcome}"
        );
        copied += usize::from(!faults.contains(&&*outcome));
    }
    assert!(copied > 50, "only {copied} maps were usable");
}

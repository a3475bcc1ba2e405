//! Replays what a GPU did. The first lines of `recorded.txt` give its format.

use std::sync::Arc;

use ptxemu_emulator::texture::{AddressMode, Channel, Filter, Image, Layout, Sampler};
use ptxemu_emulator::{Device, Launch, Options};

const INPUTS: usize = 12;

#[test]
fn results_are_those_of_the_gpu() {
    let cases: Vec<_> = include_str!("recorded.txt").split("\n\n").skip(1).collect();
    assert!(cases.len() > 100);
    for fast_paths in [true, false] {
        let wrong: Vec<_> = cases.iter().filter_map(|case| replay(case, fast_paths).err()).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

fn replay(case: &str, fast_paths: bool) -> Result<(), String> {
    let mut options = Options::default();
    options.fast_paths = fast_paths;
    let (mut device, mut lines) = (Device::new(options), case.lines());
    let (name, instruction) = lines.next().unwrap().split_once(": ").unwrap();
    let mut image = image(lines.next().unwrap());
    let (mut handle, mut texels, mut after, mut threads) = (0, 0, None, Vec::new());
    for line in lines {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("level", rest) => {
                let (pitch, hex) = rest.split_once(' ').unwrap();
                texels = upload(&mut device, &bytes(hex));
                image = image.level(texels, pitch.parse().unwrap());
            }
            ("sampler", rest) => handle = device.create_texture(image.clone(), sampler(rest)).unwrap(),
            ("surface", _) => handle = device.create_surface(image.clone()).unwrap(),
            ("after", hex) => after = Some(bytes(hex)),
            _ => threads.push(line.split_once('>').unwrap()),
        }
    }
    let inputs: Vec<_> = threads.iter().flat_map(|thread| words::<INPUTS>(thread.0)).collect();
    let results = run(&mut device, instruction, handle, &inputs).map_err(|why| format!("{name}: {why}"))?;
    let wrong: Vec<_> = threads.iter().zip(results).filter(|(thread, got)| words(thread.1) != *got).collect();
    if let [((inputs, wanted), got), ..] = wrong[..] {
        let (wrong, all) = (wrong.len(), threads.len());
        return Err(format!("{name}: {wrong} of {all} differ, as {inputs}>{wanted}, not {got:x?}"));
    }
    match after {
        Some(after) if device.bytes(texels, after.len() as u64).unwrap() != after => {
            Err(format!("{name}: the surface differs"))
        }
        _ => Ok(()),
    }
}

fn run(device: &mut Device, instruction: &str, handle: u64, inputs: &[u32]) -> Result<Vec<[u32; 4]>, String> {
    let count = inputs.len() / INPUTS;
    let module = ptxemu_parser::parse(&format!(
        ".version 8.5 .target sm_90 .address_size 64
         .entry k(.param .u64 handle, .param .u64 from, .param .u64 to) {{
             .reg .b64 h, a, d<4>; .reg .b32 r<12>, o<4>, t, b; .reg .b16 s<4>; .reg .pred p;
             mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mad.lo.u32 t, b, 128, t;
             setp.ge.u32 p, t, {count}; @p ret;
             ld.param.u64 h, [handle]; ld.param.u64 a, [from]; mad.wide.u32 a, t, 48, a;
             ld.v4.b32 {{r0, r1, r2, r3}}, [a]; ld.v4.b32 {{r4, r5, r6, r7}}, [a + 16];
             ld.v4.b32 {{r8, r9, r10, r11}}, [a + 32];
             {instruction}
             ld.param.u64 a, [to]; mad.wide.u32 a, t, 16, a; st.v4.b32 [a], {{o0, o1, o2, o3}};
         }}"
    ));
    let kernel = device.load(Arc::new(module.unwrap())).unwrap().kernel("k").unwrap();
    let from = upload(device, &inputs.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    let to = upload(device, &vec![0; 16 * count]);
    let launch = Launch::new(count.div_ceil(128) as u32, 128);
    let launch = [handle, from, to].iter().fold(launch, |launch, it| launch.argument(it.to_le_bytes()));
    device.launch(&kernel, &launch, &mut []).result.map_err(|error| error.to_string())?;
    let words = device.bytes(to, 16 * count as u64).unwrap().as_chunks().0;
    Ok(words.as_chunks().0.iter().map(|four: &[_; 4]| four.map(u32::from_le_bytes)).collect())
}

fn upload(device: &mut Device, bytes: &[u8]) -> u64 {
    let address = device.allocate("data", bytes.len() as u64).unwrap();
    device.bytes_mut(address, bytes.len() as u64).unwrap().copy_from_slice(bytes);
    address
}

fn image(line: &str) -> Image {
    use Channel::*;
    use Layout::*;
    let [layout, width, height, depth, channel, channels] = line.split(' ').collect::<Vec<_>>()[..] else {
        panic!("not an image: {line}")
    };
    Image::new(
        named(layout, &[Buffer, OneD, TwoD, ThreeD, LayeredOneD, LayeredTwoD, Cube, LayeredCube]),
        [width, height, depth].map(|extent| extent.parse().unwrap()),
        named(channel, &[U8, S8, U16, S16, U32, S32, F16, F32, Unorm8, Snorm8, Unorm16, Snorm16, Srgb8]),
        channels.parse().unwrap(),
    )
}

fn sampler(line: &str) -> Sampler {
    use AddressMode::*;
    let mut sampler = Sampler::default();
    for word in line.split_whitespace() {
        match word.split_once('=').unwrap_or((word, "")) {
            (axis @ ("x" | "y" | "z"), mode) => {
                sampler.address_modes["xyz".find(axis).unwrap()] = named(mode, &[Wrap, Mirror, Border]);
            }
            ("border", bits) => sampler.border = words(&bits.replace(',', " ")),
            ("bias", value) => sampler.level_bias = value.parse().unwrap(),
            ("least", value) => sampler.least_level = value.parse().unwrap(),
            ("greatest", value) => sampler.greatest_level = value.parse().unwrap(),
            ("linear", _) => sampler.filter = Filter::Linear,
            ("linear-levels", _) => sampler.level_filter = Filter::Linear,
            ("normalized", _) => sampler.normalized = true,
            ("seamless", _) => sampler.seamless = true,
            _ => panic!("not a setting: {word}"),
        }
    }
    sampler
}

fn named<T: Copy + std::fmt::Debug>(name: &str, all: &[T]) -> T {
    *all.iter().find(|it| format!("{it:?}") == name).unwrap()
}

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn words<const N: usize>(hex: &str) -> [u32; N] {
    let mut words = hex.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap());
    [0; N].map(|_| words.next().unwrap_or(0))
}

use ptxemu_parser::image::{Error, Unit, extract, is_binary, length};

const IMAGES: [&str; 8] = [
    "zstd.fatbin",
    "lz4.fatbin",
    "newer.fatbin",
    "machine.fatbin",
    "lines.fatbin",
    "lto.fatbin",
    "lines.cubin",
    "separate.a",
];

fn image(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/parser/images/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn only_unit(name: &str) -> Unit {
    let [unit] = extract(&image(name)).unwrap().try_into().unwrap();
    assert_eq!(ptxemu_parser::parse(&unit.ptx).unwrap().functions[0].name, "answer");
    unit
}

#[test]
fn the_best_ptx_for_hopper_is_chosen() {
    assert!(only_unit("zstd.fatbin").ptx.contains(".target sm_90a"));
    let (older, newer) = (only_unit("lz4.fatbin"), only_unit("newer.fatbin"));
    assert_eq!((older.architecture, older.is_too_new()), (Some(80), false));
    assert_eq!((newer.architecture, newer.is_too_new()), (Some(100), true));
}

#[test]
fn a_cubin_gives_its_copy() {
    assert_eq!(only_unit("lines.cubin").ptx, only_unit("lines.fatbin").ptx);
    assert!(!only_unit("lines.cubin").relocatable);
}

#[test]
fn an_archive_gives_its_objects_ptx() {
    let unit = only_unit("separate.a");
    assert!(unit.relocatable && !unit.is_device_runtime());
    assert!(unit.name.unwrap().contains("answer"));
}

#[test]
fn containers_follow_one_another_and_those_without_ptx_are_passed_over() {
    let bytes = [image("lz4.fatbin"), vec![0; 24], image("machine.fatbin"), image("zstd.fatbin")].concat();
    let architectures: Vec<_> = extract(&bytes).unwrap().iter().map(|unit| unit.architecture).collect();
    assert_eq!(architectures, [Some(80), Some(90)]);
}

#[test]
fn a_lack_of_ptx_is_told_from_damage() {
    assert_eq!(extract(&image("machine.fatbin")), Err(Error::OnlyMachineCode));
    assert_eq!(extract(&image("lto.fatbin")), Err(Error::OnlyLtoIr));
    assert_eq!(extract(b"!<arch>\n"), Err(Error::NoDeviceCode));
    assert!(matches!(extract(&image("zstd.fatbin")[..100]), Err(Error::Malformed(_))));
    assert!(matches!(extract(b"int main() {}"), Err(Error::Malformed(_))));
}

#[test]
fn a_stated_size_is_not_trusted() {
    for name in ["lz4.fatbin", "zstd.fatbin"] {
        let (mut bytes, mut entry) = (image(name), 16);
        while entry < bytes.len() {
            let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
            let next = entry + word(entry + 4) + word(entry + 8);
            bytes[entry + 56..entry + 64].copy_from_slice(&(1u64 << 40).to_le_bytes());
            entry = next;
        }
        assert!(matches!(extract(&bytes), Err(Error::Malformed(_))), "{name}");
    }
}

#[test]
fn headers_give_the_length_and_nothing_beyond_it_is_read() {
    for name in &IMAGES[..7] {
        let bytes = image(name);
        assert!(is_binary(&bytes));
        assert_eq!(length(|count| &bytes[..count]), Ok(Some(bytes.len())), "{name}");
    }
    for text in [&b"\0"[..], b"P\0", b".version 8.0\0"] {
        assert_eq!(length(|count| &text[..count]), Ok(None));
    }
}

#[test]
fn damage_gives_an_error_or_units_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    for name in IMAGES {
        let (whole, mut refused) = (image(name), 0);
        for _ in 0..300 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..4) {
                // Headers are near the ends.
                let reach = random.usize(1..=bytes.len());
                let near = random.usize(..reach);
                let at = if random.bool() { near } else { bytes.len() - 1 - near };
                let end = bytes.len().min(at + random.usize(1..9));
                match random.u8(..8) {
                    0 => bytes.truncate(at + 1),
                    1..3 => bytes[at..end].fill(0xff),
                    3 => bytes[at..end].fill(0),
                    _ => bytes[at] = random.u8(..),
                }
            }
            match extract(&bytes) {
                Ok(units) => assert!(!units.is_empty()),
                Err(_) => refused += 1,
            }
            if let Ok(Some(size)) = length(|count| &bytes[..count.min(bytes.len())]) {
                assert!((16..=isize::MAX as usize).contains(&size));
            }
        }
        assert!(refused > 0, "{name}");
    }
}

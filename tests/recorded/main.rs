//! Every launch file under this folder holds results recorded on a Hopper GPU. They must come out the same however
//! the emulator runs. `PTXEMU_RECORDINGS=FOLDER` takes the files from elsewhere.

mod opcodes;

use std::path::{Path, PathBuf};

use ptxemu::{LaunchFile, Options, Policy};

fn launch_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| if path.is_dir() { launch_files(&path) } else { vec![path] };
    paths.flat_map(within).filter(|path| path.extension().is_some_and(|it| it == "toml")).collect()
}

fn check_all(change: fn(&mut Options)) {
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded");
    let paths = launch_files(&std::env::var_os("PTXEMU_RECORDINGS").map_or(here, PathBuf::from));
    assert!(!paths.is_empty());
    let mut failures = Vec::new();
    for path in paths {
        let (file, mut options) = (LaunchFile::load(&path).unwrap(), Options::default());
        assert!(file.expectation_count() > 0, "{} expects nothing", path.display());
        change(&mut options);
        match file.run(options, &mut []).and_then(|run| run.mismatches()) {
            Ok(mismatches) => failures.extend(mismatches.iter().map(ToString::to_string)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn by_default() {
    check_all(|_| {});
}

#[test]
fn with_every_fast_path_off() {
    check_all(|options| {
        (options.fast_paths, options.simd, options.gangs, options.threads) = (false, false, false, 1)
    });
}

#[test]
fn under_ipdom() {
    check_all(|options| options.policy = Policy::Ipdom);
}

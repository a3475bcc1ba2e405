use ptxemu::Options;
use ptxemu::emulator::FaultKind;

use crate::{folder, load, names};

#[test]
fn every_sample_meets_its_expectation() {
    for name in names(&folder()) {
        let file = load(&name);
        assert_eq!(file.expectation_count(), 1, "{name}");
        let mismatches = file.run(Options::default(), &mut []).unwrap().mismatches().unwrap();
        assert!(mismatches.is_empty(), "{name}: {mismatches:?}");
    }
}

#[test]
fn every_bug_faults_at_its_line() {
    let bugs = [
        ("deadlock", FaultKind::Barrier, 5),
        ("failed_assert", FaultKind::Assert, 6),
        ("misaligned_vector", FaultKind::Misaligned, 3),
        ("off_by_one", FaultKind::OutOfBounds, 5),
    ];
    assert_eq!(names(&folder().join("bugs")), bugs.map(|bug| bug.0));
    for (name, kind, line) in bugs {
        let error = load(&format!("bugs/{name}")).run(Options::default(), &mut []).expect_err(name);
        let fault = error.fault().expect(name);
        assert_eq!((fault.kind, fault.stack[0].source.last()), (kind, Some(&(format!("{name}.cu"), line))));
    }
}

#[test]
fn the_readme_lists_every_sample() {
    let readme = include_str!("../../ptx-samples/README.md");
    for name in names(&folder()).into_iter().chain(names(&folder().join("bugs"))) {
        assert!(readme.contains(&format!("| `{name}` |")), "{name}");
    }
}

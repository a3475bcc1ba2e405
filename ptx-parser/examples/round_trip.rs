//! Checks that every `.ptx` file beneath some folders parses, and survives printing and parsing again.
//!
//! ```sh
//! cargo run -p ptxemu-parser --example round_trip -- FOLDER...
//! ```

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use ptxemu_parser::parse;
use walkdir::WalkDir;

fn main() -> ExitCode {
    let (mut passed, mut failed) = (0, 0);
    for entry in std::env::args_os().skip(1).flat_map(|folder| WalkDir::new(folder).sort_by_file_name()) {
        let outcome = match entry {
            Ok(entry) if entry.path().extension().is_none_or(|extension| extension != "ptx") => continue,
            Ok(entry) => {
                round_trip(entry.path()).map_err(|error| format!("{}: {error}", entry.path().display()))
            }
            Err(error) => Err(error.to_string()),
        };
        match outcome {
            Ok(()) => passed += 1,
            Err(message) => {
                eprintln!("{message}");
                failed += 1;
            }
        }
    }
    if passed + failed == 0 {
        eprintln!("no .ptx file was found; usage: round_trip FOLDER...");
        return ExitCode::FAILURE;
    }
    println!("{passed} passed, {failed} failed");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn round_trip(path: &Path) -> Result<(), Box<dyn Error>> {
    let module = parse(&String::from_utf8_lossy(&std::fs::read(path)?))?;
    let again = parse(&module.to_string()).map_err(|error| format!("its printed form fails at {error}"))?;
    if again == module { Ok(()) } else { Err("its printed form parses to a different module".into()) }
}

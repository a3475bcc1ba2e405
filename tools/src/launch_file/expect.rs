//! Expectations, and how results are held to them.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::buffers::read_values;
use super::node::Node;
use crate::data::Number;
use crate::source::Place;
use crate::{Array, ElementType, Error, ErrorKind, LaunchFile, Result, Run};

#[derive(Debug)]
pub(super) struct Expectation {
    pub(super) buffer: usize,
    pub(super) wanted: Wanted,
    tolerance: Option<Tolerance>,
    /// The key that says what is wanted, and its value.
    pub(super) key: Place,
    pub(super) place: Place,
}

#[derive(Debug)]
pub(super) enum Wanted {
    /// Read only when it is compared, so that an update can create it.
    File(PathBuf),
    Values(Array<'static>),
    Sha256(String),
}

#[derive(Clone, Copy, Debug)]
struct Tolerance {
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    fn allows(self, got: Number, want: Number) -> bool {
        let allowed = self.absolute + self.relative * want.to_f64().abs();
        // As floats, 64-bit integers that are a little apart would be equal.
        if let (Number::Integer(got), Number::Integer(want)) = (got, want) {
            return got.abs_diff(want) as f64 <= allowed;
        }
        let (got, want) = (got.to_f64(), want.to_f64());
        let close = want.is_finite() && (got - want).abs() <= allowed;
        close || got == want || (got.is_nan() && want.is_nan())
    }
}

impl Expectation {
    pub(super) fn read(table: Node<'_>, buffer: usize, ty: ElementType) -> Result<Self> {
        table.allow_keys(&["file", "values", "sha256", "rtol", "atol"])?;
        let mut kinds = table.entries()?.filter(|entry| !matches!(entry.name, "rtol" | "atol"));
        let kind = kinds.next().ok_or_else(|| table.error("this needs `file`, `values` or `sha256`"))?;
        if let Some(second) = kinds.next() {
            return Err(second.key.error(format!("`{}` can't go with `{}`", second.name, kind.name)));
        }
        let wanted = match kind.name {
            "file" => Wanted::File(kind.value.path()?),
            "values" => Wanted::Values(read_values(kind.value, ty)?),
            _ => {
                table.refuse_keys(&["rtol", "atol"], "`sha256`")?;
                Wanted::Sha256(kind.value.string()?.to_ascii_lowercase())
            }
        };
        let bound = |node: Node<'_>| match node.number()?.to_f64() {
            bound if bound >= 0.0 => Ok(bound),
            _ => Err(node.error("a tolerance must be 0 or more")),
        };
        let (relative, absolute) = (table.optional("rtol", bound)?, table.optional("atol", bound)?);
        let tolerance = relative
            .or(absolute)
            .map(|_| Tolerance { relative: relative.unwrap_or(0.0), absolute: absolute.unwrap_or(0.0) });
        Ok(Self { buffer, wanted, tolerance, key: kind.key, place: kind.value.place() })
    }

    /// How `got` falls short, if it does.
    pub(super) fn shortfall(&self, got: &Array<'_>) -> Result<Option<String>> {
        Ok(match &self.wanted {
            Wanted::Values(want) => self.compare(got, want),
            Wanted::File(path) => {
                let want = Array::load(path).map_err(|error| error.at(&self.place))?;
                self.compare(got, &want.restoring_bf16(got.ty))
            }
            Wanted::Sha256(want) => {
                Some(sha256(got.bytes())).filter(|got| got != want).map(|got| format!("its SHA-256 is {got}"))
            }
        })
    }

    fn compare(&self, got: &Array<'_>, want: &Array<'_>) -> Option<String> {
        if got.bytes == want.bytes {
            return None;
        }
        if got.bytes.len() != want.bytes.len() {
            return Some(format!("it is {}[{}], expected {}[{}]", got.ty, got.len(), want.ty, want.len()));
        }
        let ty = want.ty;
        let matches = |got, want| {
            got == want
                || self.tolerance.is_some_and(|tolerance| tolerance.allows(ty.decode(got), ty.decode(want)))
        };
        let got = Array::new(ty, got.bytes());
        let mut wrong =
            got.bits().zip(want.bits()).enumerate().filter(|&(_, (got, want))| !matches(got, want));
        let (index, (got_bits, want_bits)) = wrong.next()?;
        let mut shown = [got_bits, want_bits].map(|bits| ty.shortest(bits).to_string());
        if shown[0] == shown[1] {
            shown = [got_bits, want_bits].map(|bits| format!("{} ({bits:#x})", ty.shortest(bits)));
        }
        let ([got, want], count, len) = (shown, 1 + wrong.count(), want.len());
        Some(format!("[{index}] is {got}, expected {want} ({count} of {len} wrong)"))
    }
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl LaunchFile {
    /// Checks that the files which hold its expectations are there, so that a long run isn't made in vain.
    ///
    /// # Errors
    /// For the first that isn't.
    #[doc(hidden)]
    pub fn check_expected_files(&self) -> Result<()> {
        let arrays = self.plan.expectations.iter().filter_map(|each| match &each.wanted {
            Wanted::File(path) => Some((path, &each.place)),
            _ => None,
        });
        let printed = self.plan.expected_stdout.iter().map(|text| (&text.path, &text.place));
        arrays.chain(printed).try_for_each(|(path, place)| {
            path.metadata().map(drop).map_err(|error| Error::reading(path, error).at(place))
        })
    }
}

impl Run {
    /// An error for each expectation that isn't met, and for each bound that a launch broke.
    ///
    /// # Errors
    /// If a file that holds an expectation can't be read.
    pub fn mismatches(&self) -> Result<Vec<Error>> {
        let (plan, mut found) = (self.plan(), self.breaches().collect::<Vec<_>>());
        let mut report = |place: &Place, what: &str, why: Option<String>| {
            let error = |why| place.error(format!("{what} is not as expected: {why}"));
            found.extend(why.map(|why| error(why).of_kind(ErrorKind::Expectation)));
        };
        for expectation in &plan.expectations {
            let name = format!("`{}`", plan.buffers.list[expectation.buffer].name);
            report(&expectation.place, &name, expectation.shortfall(&self.array(expectation.buffer))?);
        }
        if let Some(expected) = &plan.expected_stdout {
            report(&expected.place, "the printed text", expected.shortfall(self.printed())?);
        }
        Ok(found)
    }
}

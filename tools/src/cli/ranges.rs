//! `--nvtx-include`, and what each range is credited with.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::str::FromStr;
use std::time::Duration;

use super::args::RunOptions;
use super::summary::{headline, more};
use crate::timeline::{Entry, Found, Group, Totals};
use crate::trace::analyzers::{Analysis, Value};
use crate::trace::checkers::Finding;
use crate::{Error, ErrorKind, Launched, Timeline, nearest};

const MAX_RANGES: usize = 20;
const MAX_FINDINGS: usize = 5;

/// A message, in any domain or after `DOMAIN@`.
#[derive(Clone)]
pub(super) struct Pattern(String);

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl Pattern {
    /// A message may have an `@` of its own, and Nsight Compute's users end a push range's with `/`.
    fn matches(&self, domain: Option<&str>, message: &str) -> bool {
        let in_domain =
            self.0.strip_prefix(domain.unwrap_or_default()).and_then(|rest| rest.strip_prefix('@'));
        in_domain
            .into_iter()
            .chain([&*self.0])
            .any(|text| text == message || text.strip_suffix('/') == Some(message))
    }
}

/// Whether a launch is to be watched, given the domain and the message of each range that it lies in.
pub(super) fn is_included<'a>(
    patterns: &[Pattern],
    mut ranges: impl Iterator<Item = (Option<&'a str>, &'a str)>,
) -> bool {
    patterns.is_empty()
        || ranges.any(|(domain, message)| patterns.iter().any(|pattern| pattern.matches(domain, message)))
}

/// A note for each pattern that chose nothing, so that a misspelt one doesn't pass for a clean run.
pub(super) fn unmatched(patterns: &[Pattern], timeline: &Timeline) -> Vec<Error> {
    let used = || timeline.groups().iter().filter(|group| group.totals.launches > 0);
    let idle =
        patterns.iter().filter(|it| !used().any(|group| it.matches(group.domain.as_deref(), &group.message)));
    let complain = |Pattern(text): &Pattern| {
        let note =
            Error::new(format!("--nvtx-include: no launch was in a range `{text}`")).of_kind(ErrorKind::Note);
        let names: Vec<_> = used().flat_map(|group| [group.message.to_string(), name(group)]).collect();
        match nearest(text, names.iter().map(String::as_str)) {
            Some(name) => note.help(format!("did you mean `{name}`?")),
            None => note,
        }
    };
    idle.map(complain).collect()
}

/// One that keeps what the options need.
pub(super) fn timeline(options: &RunOptions) -> Timeline {
    if options.timeline.is_some() || options.report.is_some() {
        Timeline::default()
    } else {
        Timeline::of_groups()
    }
}

/// Tells what each launch adds to the checkers' findings, which they count over a whole run.
#[derive(Default)]
pub(super) struct Tally(BTreeMap<KindAndLines, u64>);

type KindAndLines = (&'static str, [Vec<(String, u32)>; 2]);

impl Tally {
    /// What a launch's ranges are to be credited with, if anything. It must be given every launch that was checked, with
    /// all the findings so far.
    pub(super) fn measure(
        &mut self,
        launched: &Launched,
        analyses: &[Analysis],
        findings: &[Finding],
    ) -> Option<Entry> {
        let mut found =
            Vec::from_iter(launched.result.as_ref().err().and_then(|error| error.fault()).map(Found::fault));
        let before = std::mem::take(&mut self.0);
        // Two checkers may find the same, so an earlier one's count can be in the sum already.
        for finding in findings.iter().filter(|finding| !finding.is_note) {
            let key = (finding.kind, finding.lines());
            let (known, sum) = (before.get(&key).copied().unwrap_or(0), self.0.entry(key).or_default());
            let new = (*sum + finding.count).saturating_sub(known.max(*sum));
            *sum += finding.count;
            found.extend((new > 0).then(|| Found::checked(finding, new)));
        }
        let caller = &launched.caller;
        (!caller.ranges.is_empty() && analyses.len() + found.len() > 0).then(|| Entry::Measured {
            process: caller.process,
            ranges: caller.ranges.iter().map(|range| range.id).collect(),
            totals: Totals::measured(launched, analyses, found),
        })
    }
}

/// The totals of the ranges that hold a launch, those of one name together.
pub(super) fn summary(timeline: &Timeline) -> String {
    let groups: Vec<_> = timeline.groups().iter().filter(|group| group.totals.launches > 0).collect();
    let shown: String = groups.iter().take(MAX_RANGES).map(|group| describe(group)).collect();
    shown + &more(groups.len(), MAX_RANGES, "", "--report lists the ranges")
}

fn name(Group { domain, message, .. }: &Group) -> String {
    domain.as_ref().map_or_else(|| message.to_string(), |domain| format!("{domain}@{message}"))
}

fn times(count: u64) -> String {
    if count > 1 { format!(", {} times", Value::Count(count)) } else { String::new() }
}

fn describe(group: &Group) -> String {
    let Totals { launches, nanoseconds, warp_instructions, analyzers, findings, .. } = &group.totals;
    let mut text = format!(
        "range {}{}: {} {}, {} warp instructions in {:.1?}\n",
        name(group).replace('\n', " "),
        times(group.ranges),
        Value::Count(*launches),
        if *launches == 1 { "launch" } else { "launches" },
        Value::Count(*warp_instructions),
        Duration::from_nanos(*nanoseconds),
    );
    for sums in analyzers {
        text += &format!("  {}: {}\n", sums.analyzer, headline(&sums.metrics()));
    }
    for Found { kind, kernel, ptx_lines, source_lines, count, .. } in findings.iter().take(MAX_FINDINGS) {
        let (whose, lines) = if source_lines.is_empty() { ("PTX ", ptx_lines) } else { ("", source_lines) };
        let (plural, lines) =
            (if lines.len() == 1 { "" } else { "s" }, Vec::from_iter(lines.iter().map(u32::to_string)));
        let place = if lines.is_empty() {
            String::new()
        } else {
            format!(" at {whose}line{plural} {}", lines.join(", "))
        };
        text += &format!("  {kind} in {}{place}{}\n", crate::demangle(kernel), times(*count));
    }
    text + &more(findings.len(), MAX_FINDINGS, "  ", "--report lists them")
}

#[test]
fn patterns_name_a_message_and_perhaps_its_domain() {
    for (pattern, domain, message, matches) in [
        ("solve", None, "solve", true),
        ("solve", Some("app"), "solve", true),
        ("solve/", Some("app"), "solve", true),
        ("app@solve", Some("app"), "solve", true),
        ("app@solve", Some("io"), "solve", false),
        ("app@solve", None, "solve", false),
        ("@solve", None, "solve", true),
        ("@solve", Some("app"), "solve", false),
        ("a@b", None, "a@b", true),
        ("sol", None, "solve", false),
    ] {
        assert_eq!(Pattern(pattern.to_owned()).matches(domain, message), matches, "{pattern} {domain:?}");
    }
}

//! Tells `exec` of the checkers' findings, which only grow, as they happen.

use std::collections::BTreeMap;

use crate::cli::console;
use crate::cli::exec::process::Process;
use crate::cli::exec::records::{Found, Group, Told};
use crate::fault::explain_finding;
use crate::trace::checkers::Finding;

/// How often each finding had happened when it was last recorded.
#[derive(Default)]
pub(super) struct Findings(BTreeMap<Group, u64>);

impl Findings {
    /// Records what is new among all the findings so far.
    pub(super) fn record(&mut self, process: &Process, (suppressed, shown): (Vec<Finding>, Vec<Finding>)) {
        let mut groups = BTreeMap::<Group, Finding>::new();
        for (is_suppressed, findings) in [(true, suppressed), (false, shown)] {
            for finding in findings {
                let group = Group { is_suppressed, lines: finding.lines(), kind: finding.kind.to_owned() };
                groups.entry(group).and_modify(|first| first.count += finding.count).or_insert(finding);
            }
        }
        for (group, finding) in groups {
            let before = self.0.insert(group.clone(), finding.count);
            let more = finding.count.saturating_sub(before.unwrap_or(0));
            if more > 0 {
                let told = (before.is_none() && !group.is_suppressed).then(|| tell(process, finding));
                process.append(&Found { group, more, told });
            }
        }
    }
}

fn tell(process: &Process, mut finding: Finding) -> Told {
    // `exec` gives the count, once it has every process's.
    finding.count = 1;
    let error = explain_finding(&finding, &process.modules.lock());
    Told::new(error.styled(), console::status_of(&error), |report| report.add_finding(&finding))
}

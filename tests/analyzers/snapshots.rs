//! All that each analyzer says of one kernel.

use ptxemu::Options;
use ptxemu::trace::analyzers::{Analysis, Settings, Value, Watchpoint, create, names};

use crate::sample;

fn text(analysis: &Analysis) -> String {
    let row = |label: &str, values: &[Value]| {
        values.iter().fold(format!("  {label}:"), |row, it| format!("{row} {it}"))
    };
    let mut lines = Vec::from_iter(analysis.headline.clone());
    lines.extend(analysis.metrics.iter().map(|(name, value)| format!("{name} = {value}")));
    lines.push(format!("lines: {}", analysis.lines.columns.join(" ")));
    lines.extend(analysis.lines.rows.iter().map(|it| row(&it.place.to_string(), &it.values)));
    for listing in &analysis.listings {
        lines.push(format!("{}: {}", listing.name, listing.columns.join(" ")));
        lines.extend(listing.entries.iter().map(|it| row(&it.label, &it.values)));
    }
    lines.extend(analysis.remarks.iter().map(|remark| format!("costs {}: {remark}", remark.cost)));
    lines.join("\n")
}

#[test]
fn of_a_reduction() {
    let mut settings = Settings::default();
    settings.watchpoints.push(Watchpoint::new(Some("sums".to_owned()), 24, None));
    settings.registers = Some(72);
    for name in names() {
        let mut analyzer = create(name, &settings).unwrap();
        let metrics = |analysis: Analysis| Vec::from_iter(analysis.metrics.into_iter().map(|(name, _)| name));
        let before = metrics(analyzer.analysis());
        sample("reduction").run(Options::default(), &mut [&mut *analyzer]).unwrap();
        insta::assert_snapshot!(name, text(&analyzer.analysis()));
        assert_eq!(before, metrics(analyzer.analysis()));
    }
}

#[test]
fn no_two_metrics_have_one_name() {
    let analyses = names().map(|name| create(name, &Settings::default()).unwrap().analysis());
    let mut seen = std::collections::HashSet::new();
    analyses.flat_map(|analysis| analysis.metrics).for_each(|(name, _)| assert!(seen.insert(name), "{name}"));
}

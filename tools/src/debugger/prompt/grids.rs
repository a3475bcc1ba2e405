//! `info grids` and `info grid`.

use super::Shell;
use super::columns::columns;
use crate::debugger::Target;
use crate::debugger::program::readable;
use crate::emulator::{GridAttribute, GridInfo, LaunchNotification};
use crate::names::unknown;
use crate::{Error, Result};

type Property = (&'static str, fn(&GridInfo) -> Option<String>);

/// Besides the id, the status and the type, which even an unknown grid has. The image is shown only on request.
const PROPERTIES: [Property; 14] = [
    ("origin", |grid| Some(grid.lineage.origin().to_string())),
    ("parent", |grid| grid.lineage.parent.map(|id| id.to_string())),
    ("function", |grid| grid.kernel.as_ref().map(|kernel| readable(&kernel.function().name))),
    ("grid", |grid| Some(grid.grid_dim.to_string())),
    ("block", |grid| Some(grid.block_dim.to_string())),
    ("cluster", |grid| Some(grid.cluster_dim.to_string())),
    ("device", |grid| Some(grid.device.to_string())),
    ("context", |grid| Some(grid.context.to_string())),
    ("stream", |grid| Some(grid.stream.to_string())),
    ("module", |grid| grid.module().map(|address| format!("{address:#x}"))),
    ("entry", |grid| grid.entry().map(|address| format!("{address:#x}"))),
    ("blocking", |grid| Some((grid.attribute(GridAttribute::LaunchBlocking) != 0).to_string())),
    ("host-thread", |grid| Some(grid.attribute(GridAttribute::HostThread).to_string())),
    ("image", |grid| grid.image().map(ToString::to_string)),
];
/// How many of them `info grids` has room for.
const LISTED: usize = 5;

fn value(grid: Option<&GridInfo>, (_, read): &Property) -> String {
    grid.and_then(read).unwrap_or_else(|| "-".to_owned())
}

pub(super) fn grids(_: &mut Shell, target: &mut Target<'_>, _: &str) -> Result<String> {
    let (grids, current) = (&target.state.grids, target.stopped.as_ref().map(|stopped| stopped.grid_id()));
    let heading =
        ["", "id", "status", "type"].into_iter().chain(PROPERTIES[..LISTED].iter().map(|(name, _)| *name));
    let rows = grids.all().into_iter().map(|grid| {
        let mark = if current == Some(grid.lineage.id) { "*" } else { "" };
        let first =
            [mark.to_owned(), grid.lineage.id.to_string(), grid.status.to_string(), grid.kind().to_string()];
        first.into_iter().chain(PROPERTIES[..LISTED].iter().map(|it| value(Some(&grid), it))).collect()
    });
    let mode = if grids.notification() == LaunchNotification::Event { "event" } else { "deferred" };
    Ok(columns([heading.map(str::to_owned).collect()].into_iter().chain(rows))
        + &format!("launch notification: {mode}\n"))
}

pub(super) fn grid(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (grids, mut words) = (&target.state.grids, text.split_whitespace().peekable());
    let id = match words.next_if(|word| word.starts_with(|it: char| it.is_ascii_digit())) {
        Some(id) => id.parse().map_err(|_| Error::new(format!("`{id}` isn't a grid's id")))?,
        None => target.stopped()?.grid_id(),
    };
    let (info, wanted) = (grids.info(id), words.collect::<Vec<_>>());
    let mut all = vec![
        ("id", id.to_string()),
        ("status", grids.status(id).to_string()),
        ("type", grids.kind(id).to_string()),
    ];
    let is_wanted = |&&(name, _): &&Property| {
        wanted.contains(&name) || wanted.is_empty() && name != "image" && info.is_some()
    };
    all.extend(PROPERTIES.iter().filter(is_wanted).map(|it| (it.0, value(info.as_ref(), it))));
    let names = || ["id", "status", "type"].into_iter().chain(PROPERTIES.iter().map(|(name, _)| *name));
    if let Some(word) = wanted.iter().find(|word| !names().any(|name| name == **word)) {
        return Err(unknown("property", word, names()));
    }
    all.retain(|(name, _)| wanted.is_empty() || wanted.contains(name));
    let image = all.pop_if(|(name, _)| *name == "image").map(|(_, text)| text.trim_end().to_owned() + "\n");
    Ok(columns(all.into_iter().map(|(name, value)| vec![name.to_owned(), value]))
        + &image.unwrap_or_default())
}
